//! Features made of paths over a raster's columns and rows.

use super::{BATCH_SIZE, Batch, Geometries, GeometryType, Layer, Sink, indices_where, wkb};
use crate::raster::Affine;
use crate::{Point, Result, Value};

const BATCH_BYTES: usize = 8 << 20;

/// A column and a row.
type Place = [f64; 2];

/// Gathers features into batches. Each comes with the values of the layer's added columns.
pub struct Drawing<'a, 'b> {
    layer: &'a Layer,
    base: Option<&'a Batch>,
    sink: &'a mut Sink<'b>,
    transform: Affine,
    /// Whether polygons may touch themselves, and are to be made valid.
    pub repairs: bool,
    written: u32,
    rows: Vec<Vec<Value>>,
    /// As well-known binary.
    shapes: Vec<Vec<u8>>,
    bytes: usize,
}

impl<'a, 'b> Drawing<'a, 'b> {
    /// `layer` is from `define`. If it has a base, `base` holds the other attributes of all the features, in order.
    pub fn new(layer: &'a Layer, base: Option<&'a Batch>, sink: &'a mut Sink<'b>, transform: Affine) -> Self {
        Self {
            layer,
            base,
            sink,
            transform,
            repairs: false,
            written: 0,
            rows: Vec::new(),
            shapes: Vec::new(),
            bytes: 0,
        }
    }

    /// Whether what turns left in columns and rows turns right on the map, as when north is up.
    pub fn mirrors(&self) -> bool {
        self.transform.a * self.transform.e < self.transform.b * self.transform.d
    }

    pub fn line(&mut self, path: &[Place], row: Vec<Value>) -> Result<()> {
        self.add(wkb::line(path.iter().map(|place| self.placed(*place))), row)
    }

    /// Closed rings: a shell with a positive area in columns and rows, then holes. On the map a shell runs anticlockwise.
    pub fn polygon(&mut self, rings: &[impl AsRef<[Place]>], row: Vec<Value>) -> Result<()> {
        self.add(self.encode(rings), row)
    }

    /// One feature of several such polygons.
    pub fn polygons(&mut self, parts: &[Vec<impl AsRef<[Place]>>], row: Vec<Value>) -> Result<()> {
        self.add(wkb::multi(GeometryType::MultiPolygon, parts.iter().map(|rings| self.encode(rings))), row)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }

    fn encode(&self, rings: &[impl AsRef<[Place]>]) -> Vec<u8> {
        let mirrors = self.mirrors();
        wkb::polygon(rings.iter().map(AsRef::as_ref).map(|ring: &[Place]| {
            (0..ring.len()).map(move |index| self.placed(ring[if mirrors { ring.len() - 1 - index } else { index }]))
        }))
    }

    fn placed(&self, [column, row]: Place) -> Place {
        let Point { x, y } = self.transform.apply(Point::new(column, row));
        [x, y]
    }

    fn add(&mut self, wkb: Vec<u8>, row: Vec<Value>) -> Result<()> {
        self.bytes += wkb.len();
        self.shapes.push(wkb);
        self.rows.push(row);
        if self.rows.len() == BATCH_SIZE as usize || self.bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let (mut shapes, rows) =
            (Geometries::decode(&std::mem::take(&mut self.shapes))?, std::mem::take(&mut self.rows));
        if self.repairs {
            shapes = shapes.repair(&indices_where(shapes.faults()?, |fault| fault.is_some()), false)?;
        }
        let indices: Vec<u32> = (self.written..).take(rows.len()).collect();
        let base = self.base.map(|base| base.select(&indices)).transpose()?;
        (self.written, self.bytes) = (self.written + rows.len() as u32, 0);
        self.sink.write(&self.layer.batch_of(base.as_ref(), &rows)?, shapes)
    }
}
