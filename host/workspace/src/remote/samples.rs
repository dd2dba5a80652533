//! The invented data that the binary carries, which any tool reads as `sample://NAME`.

use geowarrant_protocol::{Error, Result, bail, clip};

use super::RemoteFiles;
use crate::{CheckedPath, Origin};

pub const SCHEME: &str = "sample://";

macro_rules! fixtures {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../../../fixtures/", $name)))),*] };
}

pub const FILES: &[(&str, &[u8])] = fixtures![
    "dem.tif",
    "landcover.tif",
    "landcover.tif.aux.xml",
    "ndvi.tif",
    "sites.geojson",
    "districts.geojson",
    "gauges.geojson",
    "roads.geojson"
];

pub fn uris() -> Vec<String> {
    FILES.iter().filter(|(name, _)| !name.ends_with(".xml")).map(|(name, _)| format!("{SCHEME}{name}")).collect()
}

impl RemoteFiles {
    pub fn sample(&self, uri: &str) -> Result<CheckedPath> {
        let Some(name) = uri.strip_prefix(SCHEME).filter(|_| uris().iter().any(|known| known == uri)) else {
            bail!("not_found", "There is no {}. The samples are {}.", clip(uri, 100), uris().join(", "));
        };
        let folder = self.new_folder()?;
        for (part, content) in FILES.iter().filter(|(part, _)| part.starts_with(name)) {
            let written = folder.root().dir().write(folder.child(part).relative(), content);
            written.map_err(|cause| Error::io(&format!("lay out {uri}"), &cause))?;
        }
        Ok(folder.child(name).standing_in_for(Origin::new(uri.to_owned())))
    }
}
