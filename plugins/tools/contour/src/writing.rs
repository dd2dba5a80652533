//! Turning traced chains into features.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::{BATCH_SIZE, Geometries, Sink, indices_where};

use crate::chains::{Chain, Chains, Place};
use crate::squares::Tracing;
use crate::{LINES, POLYGONS, polygons};

/// Bands are held in memory until the last block, at about 30 bytes a vertex.
const MAX_BAND_VERTICES: usize = 25_000_000;
const BATCH_BYTES: usize = 8 << 20;
/// In cells. A smaller ring goes round a single value that equals its level.
const SPECK: f64 = 1e-4;

pub struct Features<'a, 'b> {
    channel: &'a Channel,
    layer: &'a Layer,
    sink: &'a mut Sink<'b>,
    rows: Vec<Vec<Value>>,
    /// As well-known binary.
    shapes: Vec<Vec<u8>>,
    bytes: usize,
}

impl<'a, 'b> Features<'a, 'b> {
    pub fn new(channel: &'a Channel, layer: &'a Layer, sink: &'a mut Sink<'b>) -> Self {
        Self { channel, layer, sink, rows: Vec::new(), shapes: Vec::new(), bytes: 0 }
    }

    /// `levels` are as the caller spelled them, and `range` is that of the values.
    pub fn trace(mut self, tracing: &Tracing, levels: &[f64], range: (f64, f64)) -> Result<()> {
        let (channel, mut chains) = (self.channel, Chains::default());
        let (mut rings, mut vertices) = (vec![Vec::new(); levels.len() + 1], 0);
        let mut take = |chain: Chain| {
            let (line, places) = (chain.ends[0].line as usize, Vec::from(chain.places));
            if places.iter().all(|place| (0..2).all(|axis| (place[axis] - places[0][axis]).abs() < SPECK)) {
                return Ok(());
            }
            if !tracing.makes_bands {
                return self.add(LINES, &[&places], vec![json!(levels[line])]);
            }
            vertices += places.len();
            rings[line].push(places);
            let message = || {
                format!(
                    "The bands have more than {MAX_BAND_VERTICES} vertices. Use fewer levels, lines, or a coarser raster."
                )
            };
            if vertices > MAX_BAND_VERTICES { Err(Error::new("limit_exceeded", message())) } else { Ok(()) }
        };
        channel.blocks().halo(1).fold(tracing, |traced| {
            traced.into_iter().for_each(|chain| chains.add(chain));
            chains.closed.drain(..).try_for_each(&mut take)
        })?;
        chains.finish().into_iter().try_for_each(take)?;

        for (band, rings) in rings.into_iter().enumerate() {
            let limits = [
                band.checked_sub(1).map_or(range.0, |below| levels[below]),
                levels.get(band).copied().unwrap_or(range.1),
            ];
            for polygon in polygons::gather(&rings) {
                self.add(
                    POLYGONS,
                    &polygon.into_iter().map(|ring| &rings[ring][..]).collect::<Vec<_>>(),
                    limits.map(Value::from).into(),
                )?;
            }
        }
        self.flush()
    }

    /// On the map, a line has the higher ground on its right, and a shell runs anticlockwise.
    fn add(&mut self, shape: u32, paths: &[&[Place]], row: Vec<Value>) -> Result<()> {
        let transform = self.channel.grid.transform;
        let is_reversed = (transform.a * transform.e < transform.b * transform.d) == (shape == POLYGONS);
        let mut wkb = vec![1];
        wkb.extend(shape.to_le_bytes());
        wkb.extend((shape == POLYGONS).then(|| (paths.len() as u32).to_le_bytes()).into_iter().flatten());
        for path in paths {
            wkb.extend((path.len() as u32).to_le_bytes());
            for index in 0..path.len() {
                let [column, row] = path[if is_reversed { path.len() - 1 - index } else { index }];
                let place = transform.apply(Point::new(column, row));
                wkb.extend_from_slice([place.x, place.y].map(f64::to_le_bytes).as_flattened());
            }
        }
        self.bytes += wkb.len();
        self.shapes.push(wkb);
        self.rows.push(row);
        if self.rows.len() == BATCH_SIZE as usize || self.bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let mut shapes = Geometries::decode(&std::mem::take(&mut self.shapes))?;
        // A band touches itself where two missing cells meet at a corner.
        if self.layer.geometry_type() == Some(POLYGONS) {
            shapes = shapes.repair(&indices_where(shapes.faults()?, |fault| fault.is_some()), false)?;
        }
        self.bytes = 0;
        self.sink.write(&self.layer.batch_of(None, &std::mem::take(&mut self.rows))?, shapes)
    }
}
