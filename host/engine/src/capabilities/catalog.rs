//! The `catalog` import.

use chrono::{DateTime, SecondsFormat, Utc};
use geowarrant_workspace::sidecars;

use super::bindings::geowarrant::plugin::catalog::Host;
use super::{Answer, Guest};

impl Host for Guest {
    fn workspaces(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.call.host.workspace.folders().map(|folder| folder.to_string()).collect())
    }

    fn files(&mut self, _hidden: bool) -> Answer<Vec<String>> {
        Ok(self.call.host.workspace.files(&self.control)?)
    }

    fn size(&mut self, name: String) -> wasmtime::Result<Option<u64>> {
        Ok(self.call.host.workspace.named(&name).and_then(|path| path.size()))
    }

    fn modified(&mut self, name: String) -> wasmtime::Result<Option<String>> {
        let time = self.call.host.workspace.named(&name).and_then(|path| path.metadata().ok()?.modified().ok());
        Ok(time.map(|time| DateTime::<Utc>::from(time.into_std()).to_rfc3339_opts(SecondsFormat::Nanos, true)))
    }

    fn parts(&mut self, name: String) -> wasmtime::Result<Vec<String>> {
        Ok(self
            .call
            .host
            .workspace
            .named(&name)
            .iter()
            .flat_map(sidecars::belongings)
            .map(|part| part.to_string())
            .collect())
    }

    fn now(&mut self) -> wasmtime::Result<String> {
        Ok(geowarrant_workspace::store::now())
    }

    fn admit(&mut self, name: String) -> Answer<()> {
        let path = self.call.host.workspace.named(&name).ok_or_else(|| self.not_granted("read", &name))?;
        self.effects.admitted.insert(name, path);
        Ok(())
    }
}
