//! The `provenance` import.

use geowarrant_geo::content;
use geowarrant_protocol::Result;
use geowarrant_workspace::store::fingerprint_files;
use geowarrant_workspace::store::lineage::{Parts, Tracer};
use geowarrant_workspace::{CheckedPath, sidecars};
use serde_json::{Value, json};

use super::bindings::geowarrant::plugin::provenance::{Host, Lineage};
use super::{Answer, Guest};

const MOST_STEPS: u32 = 1000;

impl Host for Guest {
    fn trace(&mut self, name: String, layer: Option<String>, most: u32) -> Answer<Lineage> {
        let mut tracer = Tracer::new(&self.call.host.workspace, &self.call.host.handles);
        self.granted(&name)?;
        if !tracer.knows(&name) {
            return Ok(Lineage { steps: Vec::new(), is_edited: false, is_cut: false });
        }
        let dataset = json!({"name": name, "layer": layer, "files": self.fingerprints(&name, sidecars::existing)?});
        let mut found = tracer.trace(&dataset, most.min(MOST_STEPS) as usize);
        for step in &mut found.steps {
            self.control.check()?;
            tracer.mark_states(step, parts)?;
        }
        let steps = found.steps.iter().map(Value::to_string).collect();
        Ok(Lineage { steps, is_edited: found.is_edited, is_cut: found.is_cut })
    }

    fn embedded(&mut self, name: String, layer: Option<String>) -> Answer<Option<String>> {
        let note = content::note(&self.granted(&name)?, layer.as_deref());
        Ok(note.filter(|text| serde_json::from_str::<Value>(text).is_ok_and(|note| note.is_object())))
    }

    fn content_digest(&mut self, name: String, layer: Option<String>) -> Answer<Option<String>> {
        Ok(content::digest(&self.granted(&name)?, layer.as_deref(), &self.control)?)
    }

    fn files(&mut self, name: String) -> Answer<String> {
        Ok(self.fingerprints(&name, parts)?.to_string())
    }
}

impl Guest {
    fn granted(&self, name: &str) -> Result<CheckedPath> {
        self.input(name).ok_or_else(|| self.not_granted("read", name))
    }

    /// The stand-in for a file that is read in parts is empty.
    fn fingerprints(&self, name: &str, parts: Parts) -> Result<Value> {
        let path = self.granted(name)?;
        if path.remote_parts().is_none() {
            return Ok(json!(fingerprint_files(&Vec::from_iter(
                parts(&path).into_iter().filter(CheckedPath::is_file)
            ))?));
        }
        let (digest, size) = self.digest(name, false)?;
        Ok(json!([{"name": path.file_name(), "size": size, "digest": digest}]))
    }
}

fn parts(path: &CheckedPath) -> Vec<CheckedPath> {
    geowarrant_geo::files_of(path).unwrap_or_else(|_| sidecars::existing(path))
}
