//! `vector_simplify`.

mod arcs;
mod douglas_peucker;
mod network;
mod points;
mod shapes;
mod thinning;
mod visvalingam;

use std::collections::HashMap;

use geowarrant_kit::prelude::*;

use crate::Flattened;
use crate::length::Length;
use thinning::{Simplification, Topology};

/// A coverage is held in memory, at about 130 bytes for each distinct vertex.
const MAX_COVERAGE_VERTICES: u64 = 20_000_000;
/// Each takes two handles, of which a plugin has about a thousand.
const MAX_COVERAGE_BATCHES: usize = 450;
const COVERAGE_BATCH: u32 = 2 * BATCH_SIZE;
/// How many are looked at for a shared border.
const SAMPLED_VERTICES: usize = 50_000;

/// Drop vertices from lines and polygons. No feature disappears, and Z and M stay. Polygons that share borders go on sharing them.
#[input]
pub struct VectorSimplify {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// How far a line may move; for visvalingam, bends smaller than its square go.
    tolerance: f64,
    /// Makes the tolerance true on the ground. Default: the CRS's, which may be degrees.
    unit: Option<LengthUnit>,
    /// The algorithm. Default douglas-peucker.
    method: Option<Method>,
    /// gdal-mcp's name for method.
    algorithm: Option<Method>,
    /// Keep each feature from crossing itself. Default true.
    preserve_topology: Option<bool>,
    /// Simplify each shared border once, so that no gap or overlap opens. Default: if polygons share one.
    coverage: Option<bool>,
}

#[value]
#[derive(Clone, Copy)]
pub enum Method {
    #[arg(rename = "douglas-peucker")]
    DouglasPeucker,
    Visvalingam,
}

#[output]
pub struct Simplified {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// The tolerance as given.
    tolerance: f64,
    /// What it is in: the `unit` given, or else the CRS's.
    unit: String,
    /// The method used.
    method: Method,
    /// Whether features were kept from crossing themselves.
    preserve_topology: bool,
    /// Whether shared borders were kept together.
    coverage: bool,
    /// The number of vertices in the input.
    vertices_before: u64,
    /// The number of vertices in the output.
    vertices_after: u64,
    /// How many geometries were invalid, and were repaired first.
    repaired_count: u64,
}

struct Job<'a> {
    how: Simplification,
    layer: &'a Layer,
    length: &'a Length,
    repairs: Repairs,
    /// Those that simplifying made invalid.
    spoilt: Tally,
    flattened: Flattened,
    vertices: [u64; 2],
}

impl Tool for VectorSimplify {
    const DOMAINS: &[&str] = &["distance"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Simplified;

    fn plan(&self) -> Result<Plan> {
        Ok(self.prepare()?.1.plan(&self.source))
    }

    fn run(&self) -> Result<Simplified> {
        let (layer, length, mut export) = self.prepare()?;
        let coverage = self.coverage.map_or_else(
            || Ok::<_, Error>(self.preserve_topology != Some(false) && has_shared_borders(&self.source)?),
            Ok,
        )?;
        let topology = match self.preserve_topology {
            _ if coverage => Topology::Coverage,
            Some(false) => Topology::Free,
            _ => Topology::Feature,
        };
        let (method, preserve_topology) =
            (self.method.or(self.algorithm).unwrap_or(Method::DouglasPeucker), topology != Topology::Free);
        let how = Simplification { method, tolerance: length.amount, topology };
        call::begin_step("Simplifying", 1.0);
        let (written, job) = export.write(|sink| {
            let mut job = Job {
                how,
                layer: &layer,
                length: &length,
                repairs: Repairs::default(),
                spoilt: Tally::default(),
                flattened: Flattened::default(),
                vertices: [0; 2],
            };
            if coverage { job.together(&layer, sink) } else { job.one_by_one(&layer, sink) }.map(|()| job)
        })?;
        job.repairs.warn();
        job.flattened.warn();
        let remedy = if preserve_topology { "" } else { " Leave preserve_topology on to prevent that." };
        job.spoilt.warn("geometry_repaired", &format!("came to cross themselves and were repaired.{remedy}"));

        let meta = json!({"tolerance": self.tolerance, "method": method, "preserve_topology": preserve_topology});
        Ok(Simplified {
            output: OutputRef::new(self.target.output.name(), meta),
            written,
            tolerance: self.tolerance,
            unit: length.unit_name.clone(),
            method,
            preserve_topology,
            coverage,
            vertices_before: job.vertices[0],
            vertices_after: job.vertices[1],
            repaired_count: job.repairs.count(),
        })
    }
}

impl VectorSimplify {
    fn prepare(&self) -> Result<(Layer, Length, Export)> {
        if self.tolerance <= 0.0 {
            bail_argument!("tolerance must be more than 0.");
        }
        let layer = self.source.dataset().layer()?.spatial()?;
        let (length, export) = (
            Length::new(self.tolerance, self.unit, &layer, &self.source)?,
            Export::of(self.target.output.name(), &layer)?,
        );
        Ok((layer, length, export))
    }
}

impl Job<'_> {
    fn one_by_one(&mut self, layer: &Layer, sink: &mut Sink) -> Result<()> {
        layer.for_each_batch(|batch| {
            let valid = self.take(&batch)?;
            self.give(&batch, self.how.each(&valid, self.length.ground.as_ref())?, sink)
        })
    }

    fn together(&mut self, layer: &Layer, sink: &mut Sink) -> Result<()> {
        let mut batches = Vec::new();
        layer.rewind();
        while let Some(batch) = layer.next_batch(COVERAGE_BATCH)? {
            batches.push((self.take(&batch)?, batch));
            if self.vertices[0] > MAX_COVERAGE_VERTICES || batches.len() > MAX_COVERAGE_BATCHES {
                bail!(
                    "limit_exceeded",
                    "A coverage is held in memory, and may have {MAX_COVERAGE_VERTICES} vertices in 3 million features. Simplify a part at a time, or pass coverage: false."
                );
            }
        }
        let (how, ground, shapes) =
            (self.how, self.length.ground.as_ref(), Vec::from_iter(batches.iter().map(|own| &own.0)));
        how.together(&shapes, self.vertices[0] as usize, ground, |number, simplified| {
            self.give(&batches[number].1, simplified, sink)
        })
    }

    fn take(&mut self, batch: &Batch) -> Result<Geometries> {
        self.vertices[0] += vertex_count(&batch.geometries());
        self.repairs.apply(batch.geometries(), &batch.ids())
    }

    fn give(&mut self, batch: &Batch, simplified: Geometries, sink: &mut Sink) -> Result<()> {
        let (ids, invalid) = (batch.ids(), indices_where(simplified.faults()?, |fault| fault.is_some()));
        let valid = if invalid.is_empty() { simplified } else { simplified.repair(&invalid, true)? };
        self.spoilt.add(&invalid, &ids);
        self.flattened.compare(batch, &valid, &ids);
        if self.vertices[1] == 0 {
            self.layer.mark_changed([&batch.geometries(), &valid], "vector_simplify");
        }
        self.vertices[1] += vertex_count(&valid);
        sink.write(batch, valid)
    }
}

fn vertex_count(geometries: &Geometries) -> u64 {
    geometries.vertex_counts().into_iter().map(u64::from).sum()
}

/// Whether two of the first polygons have a segment in common.
fn has_shared_borders(source: &VectorSource) -> Result<bool> {
    let Some(batch) = source.dataset().layer()?.next_batch(BATCH_SIZE)? else { return Ok(false) };
    let geometries = batch.geometries();
    let mut owners = HashMap::new();
    for index in indices_where(geometries.measures(), |measure| measure.area > 0.0) {
        for ends in geometries.paths(index)?.iter().flat_map(|ring| ring.windows(2)) {
            let [from, to] = [ends[0], ends[1]].map(|end| [end.x.to_bits(), end.y.to_bits()]);
            if from != to && *owners.entry((from.min(to), from.max(to))).or_insert(index) != index {
                return Ok(true);
            }
        }
        if owners.len() > SAMPLED_VERTICES {
            break;
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests;
