//! Groups of arguments that tools flatten into their own.

use super::{Missing, Selection};
use crate::raster::DataKind;
use crate::report::spelled;
use crate::{Dataset, InputRaster, InputVector, OutputVector, input, value};

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
#[derive(Clone)]
#[non_exhaustive]
pub struct RasterSource {
    /// The raster: a path or query:// handle.
    pub uri: InputRaster,
    /// Which raster of a cube or archive.
    pub variable: Option<String>,
    /// Values of a cube's dimensions, as {"level": 850}.
    pub select: Option<Selection>,
    /// The true CRS, if missing or wrong. Never converts.
    pub src_crs: Option<String>,
    /// The true nodata value(s).
    pub src_nodata: Option<Missing>,
    /// What the values are; count is an amount per cell. Remembered.
    pub data_kind: Option<DataKind>,
}

impl RasterSource {
    /// A file, read as it describes itself.
    pub fn new(uri: InputRaster) -> Self {
        Self { uri, variable: None, select: None, src_crs: None, src_nodata: None, data_kind: None }
    }

    /// The file with these settings.
    pub fn dataset(&self) -> Dataset {
        self.uri
            .dataset()
            .with("variable", self.variable.as_ref())
            .with("src_crs", self.src_crs.as_ref())
            .with("select", self.select.as_ref())
            .with("src_nodata", self.src_nodata.as_ref())
            .with("data_kind", self.data_kind)
    }
}

/// One band of a raster.
#[input]
pub struct InputBand {
    /// The raster.
    pub uri: InputRaster,
    /// The band to read. Default 1.
    pub band: Option<u32>,
    /// Which raster of a cube or archive.
    variable: Option<String>,
    /// Values of a cube's dimensions, as {"level": 850}.
    select: Option<Selection>,
    /// The raster's true CRS, if missing or wrong.
    src_crs: Option<String>,
    /// The raster's true nodata value(s).
    src_nodata: Option<Missing>,
    /// What the values are; count is an amount per cell. Remembered.
    data_kind: Option<DataKind>,
}

impl InputBand {
    pub fn dataset(&self) -> Dataset {
        self.source().dataset()
    }

    pub fn source(&self) -> RasterSource {
        let Self { uri, variable, select, src_crs, src_nodata, data_kind, .. } = self;
        RasterSource {
            uri: uri.clone(),
            variable: variable.clone(),
            src_crs: src_crs.clone(),
            select: select.clone(),
            src_nodata: src_nodata.clone(),
            data_kind: *data_kind,
        }
    }
}

/// `uri` and the arguments that say how to read it. Flatten it into a tool's arguments.
#[input]
#[non_exhaustive]
pub struct VectorSource {
    /// A vector file, table or query:// handle.
    pub uri: InputVector,
    /// Which layer of the input.
    pub layer: Option<String>,
    /// The true CRS, if missing or wrong. Never converts.
    pub src_crs: Option<String>,
    /// How edges that span over 180° run.
    pub long_edges: Option<LongEdges>,
    /// Accept one page of a longer input.
    pub partial: Option<bool>,
    /// For one that does not describe itself.
    #[arg(flatten)]
    pub table: TableReading,
}

/// How an edge that spans over 180 degrees of longitude runs.
#[value]
#[derive(Clone, Copy)]
pub enum LongEdges {
    Short,
    Drawn,
}

/// What a table or shapefile may not say of itself. Flatten it into a tool's arguments.
#[value]
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TableReading {
    /// The text's encoding, as CP1252.
    pub src_encoding: Option<String>,
    /// A table's decimal mark.
    pub src_decimal: Option<DecimalMark>,
    /// A table's lon or x column.
    pub x_field: Option<String>,
    /// A table's lat or y column.
    pub y_field: Option<String>,
    /// The geometry or WKT column.
    pub geometry_field: Option<String>,
}

impl TableReading {
    /// The dataset, read this way.
    pub fn applied_to(&self, dataset: Dataset) -> Dataset {
        dataset
            .with("src_encoding", self.src_encoding.as_ref())
            .with("src_decimal", self.src_decimal.map(spelled))
            .with("x_field", self.x_field.as_ref())
            .with("y_field", self.y_field.as_ref())
            .with("geometry_field", self.geometry_field.as_ref())
    }
}

/// What parts a number from its decimals in a table.
#[value]
#[derive(Clone, Copy)]
pub enum DecimalMark {
    Dot,
    Comma,
}

impl VectorSource {
    /// A file, read as it describes itself.
    pub fn new(uri: InputVector) -> Self {
        Self { uri, layer: None, src_crs: None, long_edges: None, partial: None, table: TableReading::default() }
    }

    /// The file with these settings.
    pub fn dataset(&self) -> Dataset {
        self.table
            .applied_to(self.uri.dataset().with("layer", self.layer.as_ref()).with("src_crs", self.src_crs.as_ref()))
            .with("long_edges", self.long_edges.map(spelled))
            .with("partial", self.partial)
    }
}

/// `output`, for a layer. Flatten it into a tool's arguments.
#[input]
#[non_exhaustive]
pub struct VectorTarget {
    /// The file to write, in its extension's format.
    pub output: OutputVector,
    /// The new layer's name.
    pub output_layer: Option<String>,
}
