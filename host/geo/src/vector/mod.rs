//! Vector files and tables: layers, features in batches, and new layers.

mod angles;
mod batch;
mod defined;
mod degrees;
mod encoding;
mod feature;
mod fidelity;
mod field;
mod layer;
mod locating;
mod memory;
mod opening;
mod paging;
pub(crate) mod parquet;
mod places;
mod points;
mod quantities;
mod reader;
mod scan;
mod service;
mod shapefile;
pub mod sql;
mod write;

pub use batch::Batch;
pub use defined::Combination;
pub use field::Field;
use field::distinct;
pub use reader::Reader;
pub use write::{Layout, Writer};

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gdal::Dataset;

use geowarrant_protocol::{Error, Result, Warning, bail, clip, err};
use geowarrant_workspace::CheckedPath;

use super::Context;
use super::crs::{Crs, Registry};
use super::open::Source;
use super::open::archive::Unpacked;
use super::table::Sheet;
use layer::Layer;

const INCOMPLETE: &str = "incomplete_dataset";

/// An open file for as long as any of its layers or batches lives.
pub struct Vector(Option<(VectorFile, GiveBack)>);

/// A file in an archive, and which of its layers if it has several.
type Member = (String, Option<String>);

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

        give_back(file);
    }
}

pub struct VectorFile {
    pub(crate) source: Source,
    registry: Arc<Registry>,
    /// It has reported damage, which a driver does only once, so the next reader must open it afresh.
    is_spoilt: AtomicBool,
    store: Store,
    /// The unpacked or mended copies that it is read from, declared after `store` so that they go later.
    copies: Vec<Arc<Unpacked>>,
    /// For an archive of several datasets, where each layer lies.
    members: Option<(Arc<Context>, Vec<Member>)>,
    /// The name under which the features' ids are kept, where the driver gives them none.
    key: Option<String>,
    /// What GDAL has warned of while reading, and nobody has been told yet.
    warnings: Mutex<Vec<String>>,

    notes: Vec<Warning>,
    /// In place of the one that GDAL gives the layer.
    crs: Option<Option<Crs>>,
    pub driver: String,
    /// No two differ only by letter case.
    pub layer_names: Vec<String>,
    pub files: Vec<CheckedPath>,
}

/// Where the features are.
enum Store {
    Gdal(Mutex<Dataset>),
    /// One for each layer.
    Sheets(Arc<[Sheet]>),
    Parquet(Arc<parquet::Table>),
    /// For a layer that a plugin defines, and an archive whose members have not been opened.
    Nothing,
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
            (None, _) if let Some(only) = self.only_sheet_with_coordinates() => return Ok(Reader::new(only.into())),
            (None, count) => {
                bail!("layer_required", "{path} holds {count} layers. Pass layer as one of: {}.", choices());
            }
            (Some(wanted), _)
                if self.members.is_some()
                    && let Some(index) = self.member_named(wanted) =>
            {
                index
            }
            (Some(wanted), _) => names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
                err!("unknown_layer", "{path} has no layer {:?}. Choose one of: {}.", clip(wanted, 100), choices())
            })?,
        };
        if let Some((context, members)) = &self.members {
            let (member, layer) = &members[index];
            return Self::lent(VectorFile::of_member(&self.source, member, context)?, drop).layer(layer.as_deref());
        }
        Layer::new(self.clone(), index).map(|layer| Reader::new(layer.into()))
    }

    fn member_named(&self, wanted: &str) -> Option<usize> {
        let is_it = |(member, layer): &Member| {
            layer.is_none() && (member == wanted || member.rsplit('/').next() == Some(wanted))
        };
        self.members.as_ref()?.1.iter().position(is_it)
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
        let Store::Sheets(sheets) = &self.store else { return None };
        let sheets = (0..sheets.len()).filter_map(|index| Layer::new(self.clone(), index).ok());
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
