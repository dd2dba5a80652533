//! A file together with the settings by which it is read.

use crate::bindings::geowarrant::plugin::workspace;
use crate::{Dataset, InputBand, InputRaster, InputVector, RasterSource, Result, Setting, VectorSource};

macro_rules! names_dataset {
    ($($argument:ty),*) => {
        $(impl From<&$argument> for Dataset {
            fn from(argument: &$argument) -> Self {
                argument.dataset()
            }
        })*
    };
}

names_dataset!(InputRaster, InputVector, InputBand, RasterSource, VectorSource);

impl From<&Dataset> for Dataset {
    fn from(dataset: &Dataset) -> Self {
        dataset.clone()
    }
}

impl Dataset {
    /// `name` is a file argument's display name, and `kind` is `raster` or `vector`.
    pub fn new(name: &str, kind: &str) -> Self {
        Self { name: name.to_owned(), kind: kind.to_owned(), settings: Vec::new() }
    }

    /// An output that this instance has finished, to read it back.
    pub fn written(name: &str, kind: &str) -> Self {
        Self::new(name, kind).with("staged", Some(true))
    }

    /// With a setting, such as `src_crs`, in place of any of that name. None removes it.
    #[must_use]
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.settings.retain(|setting| setting.name != name);
        self.settings.extend(value.map(|value| Setting { name: name.to_owned(), value: value.to_string() }));
        self
    }

    /// For work that only passes geometry on, and so need not know how its longest edges run.
    #[must_use]
    pub fn with_edges_kept(self) -> Self {
        if self.setting("long_edges").is_some() { self } else { self.with("long_edges", Some("kept")) }
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.as_str())
    }

    /// Whether they are the same file, read the same way.
    pub fn is_same(&self, other: &Self) -> bool {
        let pairs = |dataset: &Self| {
            dataset.settings.iter().map(|setting| (setting.name.clone(), setting.value.clone())).collect::<Vec<_>>()
        };
        self.name == other.name && pairs(self) == pairs(other)
    }

    pub fn is_raster(&self) -> bool {
        self.kind == "raster"
    }

    /// Changes with the content and the settings, and not with the name.
    pub fn fingerprint(&self) -> Result<String> {
        workspace::fingerprint(self)
    }
}
