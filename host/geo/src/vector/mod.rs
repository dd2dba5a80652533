//! Vector files and tables: layers, features in batches, and new layers.

mod batch;

mod defined;
mod encoding;
mod feature;
mod layer;
mod memory;
mod paging;
mod places;
mod reader;
mod shapefile;
pub mod sql;
mod write;

pub use batch::Batch;
pub use defined::Combination;
pub use reader::Reader;
pub use write::{Layout, Writer};

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gdal::Dataset;
use gdal::vector::LayerAccess;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, Warning, bail, bail_argument, clip, err};
use geowarrant_workspace::{CheckedPath, sidecars};

use super::crs::Registry;
use super::open::{self, Kind, Source};
use super::table::{self, Sheet};
use super::{Context, ffi};
use layer::Layer;

const INCOMPLETE: &str = "incomplete_dataset";

/// An open file for as long as any of its layers or batches lives.
pub struct Vector(Option<(VectorFile, GiveBack)>);

type GiveBack = Box<dyn FnOnce(VectorFile) + Send + Sync>;

impl std::ops::Deref for Vector {
    type Target = VectorFile;

    fn deref(&self) -> &VectorFile {
        &self.0.as_ref().expect("it is taken only when dropped").0
    }
}

impl Drop for Vector {
    fn drop(&mut self) {
        let Some((file, give_back)) = self.0.take().filter(|(file, _)| !file.is_spoilt.load(Ordering::Relaxed)) else {
            return;
        };
        file.rewind();
        give_back(file);
    }
}

pub struct VectorFile {
    pub(crate) source: Source,
    registry: Arc<Registry>,
    /// It has reported damage, which a driver does only once, so the next reader must open it afresh.
    is_spoilt: AtomicBool,
    /// The indices of the layers that have been asked for.
    used: Mutex<BTreeSet<usize>>,
    /// For a table, empty layers that only define the fields.
    dataset: Mutex<Dataset>,
    /// Holds a mended copy that `dataset` reads, and is declared after it so that it goes later.
    _copy: Option<tempfile::TempDir>,
    /// One for each layer of a table.
    sheets: Option<Arc<[Sheet]>>,
    notes: Vec<Warning>,
    pub driver: String,
    /// No two differ only by letter case.
    pub layer_names: Vec<String>,
    pub files: Vec<CheckedPath>,
}

impl VectorFile {
    pub(crate) fn open(source: Source, context: &Context) -> Result<Self> {
        let path = &source.path;
        // A .txt may as well be GeoJSON or an ASCII grid.
        let is_table =
            table::is_table(path) && !(path.extension() == "txt" && open::open(path, Kind::Any, &[]).is_ok());
        let mut vector =
            if is_table { Self::of_table(source, context)? } else { Self::of_dataset(source, &context.registry)? };
        if vector.source.encoding.is_some() && !["ESRI Shapefile", "CSV"].contains(&vector.driver.as_str()) {
            bail_argument!(
                "src_encoding applies to shapefiles and CSV files, and {} is {}. Leave it out.",
                vector.source.path,
                vector.driver
            );
        }
        vector.layer_names = distinct(&vector.layer_names);
        Ok(vector)
    }

    fn of_table(source: Source, context: &Context) -> Result<Self> {
        let (sheets, dataset) = (context.sheets(&source)?, memory::dataset()?);
        for sheet in sheets.iter() {
            memory::add_layer(&dataset, sheet.columns.iter().map(|column| (column.name.as_str(), column.dtype)))?;
        }
        Ok(Self {
            dataset: Mutex::new(dataset),
            _copy: None,
            registry: context.registry.clone(),
            is_spoilt: false.into(),
            used: Mutex::default(),
            notes: Vec::new(),
            driver: if table::is_workbook(&source.path) { "XLSX" } else { "CSV" }.to_owned(),
            layer_names: sheets.iter().map(|sheet| sheet.name().to_owned()).collect(),
            files: sidecars::existing(&source.path),
            sheets: Some(sheets),
            source,
        })
    }

    fn of_dataset(source: Source, registry: &Arc<Registry>) -> Result<Self> {
        let stated = source.encoding.as_deref().map(|name| encoding::known("src_encoding", name)).transpose()?;
        let encoding = stated.or_else(|| shapefile::undeclared_encoding(&source.path));
        let options = encoding.map(|name| format!("ENCODING={name}"));
        let (dataset, files, _copy) = match shapefile::open_without_index(&source.path, options.as_slice()) {
            Some((dataset, copy)) => (dataset, sidecars::existing(&source.path), Some(copy)),
            None => open::open(&source.path, Kind::Vector, options.as_slice())
                .map(|opened| (opened.dataset, opened.files, None))?,
        };
        let (layer_names, complaints) = ffi::listen(|| dataset.layers().map(|layer| layer.name()).collect::<Vec<_>>());
        if !complaints.failures.is_empty() {
            return Err(open::damaged(&source.path, &complaints.cause()));
        }
        let (driver, mut notes) = (dataset.driver().short_name(), shapefile::notes(&source.path));
        notes.extend(paging::claim(&source.path, &driver).map(|claim| Warning {
            code: INCOMPLETE.to_owned(),
            message: format!("{} is only a part of its layer: it says that {claim}.", source.path),
        }));
        let (registry, is_spoilt, used) = (registry.clone(), false.into(), Mutex::default());
        Ok(Self {
            source,
            registry,
            is_spoilt,
            used,
            dataset: Mutex::new(dataset),
            _copy,
            sheets: None,
            notes,
            driver,
            layer_names,
            files,
        })
    }

    /// Leaves it as it was opened.
    fn rewind(&self) {
        let (dataset, used) = (self.dataset.locked(), std::mem::take(&mut *self.used.locked()));
        ffi::listen(|| {
            for mut layer in used.into_iter().filter_map(|index| dataset.layer(index).ok()) {
                layer.clear_attribute_filter();
                layer.reset_feature_reading();
            }
        });
    }
}

impl Vector {
    pub(crate) fn lent(file: VectorFile, give_back: impl FnOnce(VectorFile) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self(Some((file, Box::new(give_back)))))
    }

    pub fn layer(self: &Arc<Self>, name: Option<&str>) -> Result<Reader> {
        let (path, names) = (&self.source.path, &self.layer_names);
        let choices = || clip(&names.join(", "), 1000);
        let index = match (name.or(self.source.layer.as_deref()), names.len()) {
            (_, 0) => {
                bail!("unknown_layer", "{path} holds no vector layer. If it is a raster, start with raster_info.");
            }
            (None, 1) => 0,
            (None, _) if let Some(only) = self.only_sheet_with_coordinates() => return Ok(Reader::new(only)),
            (None, count) => {
                bail!("layer_required", "{path} holds {count} layers. Pass layer as one of: {}.", choices());
            }
            (Some(wanted), _) => names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
                err!("unknown_layer", "{path} has no layer {:?}. Choose one of: {}.", clip(wanted, 100), choices())
            })?,
        };
        Layer::new(self.clone(), index).map(Reader::new)
    }

    /// Counts, sums and overlays of one page would pass for those of the whole layer.
    fn require_whole(&self) -> Result<()> {
        let Some(note) = self.notes.iter().find(|note| note.code == INCOMPLETE && !self.source.allows_partial) else {
            return Ok(());
        };
        let remedy = "Fetch the other pages, or narrow the request until it fits in one. To work on this part alone, pass partial: true; for an input that does not take that argument, first make a copy with it in vector_convert";
        Err(Error::new(INCOMPLETE, format!("{} {remedy}.", note.message)))
    }

    /// A workbook often has a sheet of notes beside its data.
    fn only_sheet_with_coordinates(self: &Arc<Self>) -> Option<Layer> {
        let sheets = (0..self.sheets.as_ref()?.len()).filter_map(|index| Layer::new(self.clone(), index).ok());
        let mut spatial = sheets.filter(|sheet| sheet.geometry_type.is_some());
        let mut only = spatial.next().filter(|_| spatial.next().is_none())?;
        let message = format!(
            "Of the sheets in {}, only {} has coordinates, so that was read. Pass layer for another.",
            self.source.path,
            only.name()
        );
        only.notes.push(Warning { code: "layer_chosen".to_owned(), message });
        Some(only)
    }
}

/// KML folders, for one, may share a name, and only the first could be asked for.
fn distinct(names: &[String]) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let free = |name: &String| {
        let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
        candidates.find(|candidate| taken.insert(candidate.to_ascii_lowercase())).unwrap_or_default()
    };
    names.iter().map(free).collect()
}
