//! Writing layers into staging, one batch behind the plugin.

mod columns;
mod dataset;
mod format;
mod geopackage;
mod layout;
mod losses;
mod parquet;
mod spreadsheet;
mod table;
mod tiles;

pub use layout::Layout;

use std::sync::Arc;

use geowarrant_protocol::{Control, Error, Object, Result, bail_argument};
use geowarrant_workspace::{CheckedPath, Stage};

use super::Batch;
use super::layer::Layer;
use crate::Staged;
use crate::crs::Crs;
use crate::geometry::{Geometries, LongEdges};
use crate::threads::Pending;
use format::Shapes;
use losses::Losses;

/// A file being written. It has a layer begun from the start.
trait Sink: Send {
    fn next_layer(&mut self, layout: &Layout, staged: &Staged, control: &Control) -> Result<()>;
    fn write(&mut self, attributes: &Batch, geometries: &Geometries, staged: &Staged, control: &Control) -> Result<()>;
    /// Writes the quantities into the latest layer's metadata, and says whether the format has room for that.
    fn describe(&mut self, _quantities: &Object) -> Result<bool> {
        Ok(false)
    }

    fn finish(self: Box<Self>, staged: &Staged, control: &Control) -> Result<()>;
}

/// After a failure it is gone, so a partial layer cannot be finished.
pub struct Writer(Pending<Result<Output>>);

struct Output {
    // Declared before `staged`, so that the file is closed before its stage is removed.
    sink: Box<dyn Sink>,
    staged: Staged,
    like: Arc<Layer>,
    /// Of the latest layer.
    name: String,
    losses: Losses,
    /// The CRS in which long edges are to be made plain to the next reader. None where geometry is only passed on.
    drawn_in: Option<Crs>,
}

impl Writer {
    pub fn create(layout: &Layout, control: &Control) -> Result<Self> {
        let (delivery, format, path) = (layout.check()?, layout.format()?, &layout.destination.path);
        let staged = Staged {
            stage: Stage::create(path)?,
            target: path.clone(),
            delivery,
            driver: format.driver,
            layer: Some(layout.layer_name()),
            quantities: Object::new(),
        };
        staged.warn_of_extension(format.extensions, control);
        let sink: Box<dyn Sink> = match format.shapes {
            Shapes::Columns => Box::new(table::TableSink::create(layout, &staged, control)?),
            _ if format.driver == super::parquet::DRIVER => Box::new(parquet::ParquetSink::create(layout, &staged)?),
            _ if format.driver == format::TILES_DRIVER => Box::new(tiles::TileSink::create(layout, &staged, control)?),
            _ => Box::new(dataset::DatasetSink::create(
                layout,
                format,
                dataset::written_path(&staged),
                &staged,
                control,
            )?),
        };
        Ok(Self(Pending::ready(Ok(Output {
            sink,
            staged,
            like: layout.like.clone(),
            name: layout.layer_name(),
            losses: Losses::new(layout)?,
            drawn_in: drawn_in(layout),
        }))))
    }

    pub fn write(self, attributes: &Batch, geometries: &Geometries, control: &Arc<Control>) -> Result<Self> {
        let mut output = self.0.wait()?;
        if !Arc::ptr_eq(&attributes.layer, &output.like) || attributes.count() != geometries.0.len() {
            bail_argument!(
                "A batch must come from the layer that the output is like, with one geometry for each feature."
            );
        }
        let (attributes, geometries, control) = (attributes.clone(), geometries.clone(), control.clone());
        Ok(Self(Pending::start(move || {
            output.losses.look_at(&attributes)?;
            let geometries = output.drawn_in.iter().try_fold(geometries, |all, crs| all.with_long_edges_drawn(crs))?;
            output.sink.write(&attributes, &geometries, &output.staged, &control).map(|()| output)
        })))
    }

    pub fn next_layer(self, layout: &Layout, control: &Control) -> Result<Self> {
        let mut output = self.0.wait()?;
        layout.check()?;
        if layout.destination.path != output.staged.target
            || layout.driver_name()? != output.staged.driver
            || !layout.has("layers")
        {
            bail_argument!("A further layer needs the same output, in a format that holds several.");
        }
        std::mem::replace(&mut output.losses, Losses::new(layout)?).report(control);
        output.keep_quantities(false)?;
        output.name = layout.layer_name();
        output.sink.next_layer(layout, &output.staged, control)?;
        (output.like, output.staged.layer, output.drawn_in) = (layout.like.clone(), None, drawn_in(layout));
        Ok(Self(Pending::ready(Ok(output))))
    }

    pub fn finish(self, control: &Control) -> Result<Staged> {
        let mut output = self.0.wait()?;
        output.keep_quantities(output.staged.layer.is_some())?;
        let Output { sink, staged, losses, .. } = output;
        losses.report(control);
        sink.finish(&staged, control).map(|()| staged)
    }
}

impl Output {
    /// A file's only layer may be named after the file, so its records are kept under no name.
    fn keep_quantities(&mut self, is_only: bool) -> Result<()> {
        let quantities = self.like.quantities().clone();
        if !quantities.is_empty() && !self.sink.describe(&quantities)? {
            let part = if is_only { String::new() } else { self.name.to_lowercase() };
            self.staged.quantities.insert(part, quantities.into());
        }
        Ok(())
    }
}

fn drawn_in(layout: &Layout) -> Option<Crs> {
    layout.crs.clone().filter(|crs| crs.is_in_degrees() && layout.like.vector.source.long_edges != LongEdges::Kept)
}

/// One warning for all the fields that changed in one way, so that none is crowded out.
fn warn_of_changes(code: &str, opening: &str, changes: &[String], control: &Control) {
    for some in changes.chunks(10) {
        control.warn(code, &format!("{opening}: {}.", some.join("; ")));
    }
}

fn warn_of_straightening(driver: &str, control: &Control) {
    let message = format!("{driver} cannot hold curves, so they became short straight segments. A .gpkg keeps them.");
    control.warn("curves_linearised", &message);
}

fn create_file(path: &CheckedPath, staged: &Staged) -> Result<std::fs::File> {
    path.root().dir().create(path.relative()).map(|file| file.into_std()).map_err(|cause| failed(staged, cause))
}

fn failed(staged: &Staged, cause: std::io::Error) -> Error {
    Error::io(&format!("write {}", staged.target), &cause)
}

fn warn_of_renumbering(control: &Control) {
    control.warn("ids_renumbered", "The source's feature ids are not its row numbers, and the output numbers its features afresh. Copy them into a field first to keep them.");
}
