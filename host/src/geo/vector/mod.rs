//! Vector files: layers, features in batches, and new layers.

mod batch;
mod columns;
mod format;
mod geometries;
mod layer;
mod writer;

pub use batch::Batch;
pub use format::Layout;
pub use geometries::Geometries;
pub use layer::Layer;
pub use writer::Writer;

use std::sync::{Arc, Mutex};

use gdal::Dataset;
use gdal::vector::LayerAccess;

use super::ffi;
use super::open::{self, Kind, Source};
use crate::protocol::{Error, Result, clip};
use crate::workspace::CheckedPath;

pub struct Vector {
    source: Source,
    dataset: Mutex<Dataset>,
    pub driver: String,
    pub layer_names: Vec<String>,
    pub files: Vec<CheckedPath>,
}

impl Vector {
    pub fn open(source: Source) -> Result<Arc<Self>> {
        let options = source.encoding.as_deref().map(encoding_option).transpose()?;
        let open::Opened { dataset, files, .. } = open::open(&source.path, Kind::Vector, options.as_slice())?;
        let driver = dataset.driver().short_name();
        if source.encoding.is_some() && driver != "ESRI Shapefile" {
            return Err(Error::invalid_argument(format!(
                "src_encoding applies to shapefiles, and {} is {driver}. Leave it out.",
                source.path
            )));
        }
        let (layer_names, complaints) = ffi::listen(|| dataset.layers().map(|layer| layer.name()).collect::<Vec<_>>());
        if !complaints.failures.is_empty() {
            return Err(open::damaged(&source.path, &complaints.cause()));
        }
        Ok(Arc::new(Self { source, dataset: Mutex::new(dataset), driver, layer_names, files }))
    }

    pub fn layer(self: &Arc<Self>, name: Option<&str>) -> Result<Layer> {
        let (path, names) = (&self.source.path, &self.layer_names);
        let choices = || clip(&names.join(", "), 1000);
        let index = match (name.or(self.source.layer.as_deref()), names.len()) {
            (_, 0) => {
                return Err(Error::new(
                    "unknown_layer",
                    format!("{path} holds no vector layer. If it is a raster, start with raster_info."),
                ));
            }
            (None, 1) => 0,
            (None, count) => {
                return Err(Error::new(
                    "layer_required",
                    format!("{path} holds {count} layers. Pass layer as one of: {}.", choices()),
                ));
            }
            (Some(wanted), _) => {
                let exact = names.iter().position(|name| name == wanted);
                exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted))).ok_or_else(|| {
                    Error::new(
                        "unknown_layer",
                        format!("{path} has no layer {:?}. Choose one of: {}.", clip(wanted, 100), choices()),
                    )
                })?
            }
        };
        Layer::new(self.clone(), index)
    }
}

/// GDAL passes text through unconverted when it does not know the encoding, so try it first.
fn encoding_option(encoding: &str) -> Result<String> {
    let name = ffi::c_string(encoding)?;
    // SAFETY: all three are C strings, and the result is ours to free.
    let ((), complaints) = ffi::listen(|| unsafe {
        gdal_sys::VSIFree(gdal_sys::CPLRecode(c"a".as_ptr(), name.as_ptr(), c"UTF-8".as_ptr()).cast())
    });
    if encoding.is_empty() || !complaints.failures.is_empty() || !complaints.warnings.is_empty() {
        return Err(Error::invalid_argument(format!(
            "src_encoding {:?} is unknown. Use a name such as UTF-8, CP1252 or ISO-8859-1.",
            clip(encoding, 40)
        )));
    }
    Ok(format!("ENCODING={encoding}"))
}
