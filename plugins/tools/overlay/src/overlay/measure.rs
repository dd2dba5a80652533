//! Areas and lengths on the ellipsoid, as new fields.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Extent;

use super::sizes::measures;
use super::{Details, Job, VectorOverlay};

/// Below this many metres across, it does not matter how a shape's edges run.
const SMALL_SHAPE: f64 = 20_000.0;
const EDGES_MATTER: f64 = 0.01;

#[value]
#[derive(Clone, Copy)]
pub enum Unit {
    M,
    Km,
    Ha,
    Ft,
    Mi,
    Acre,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    Geodesic,
    Straight,
}

impl Unit {
    /// For areas and for lengths, the end of a field's name and what one is in metres.
    pub fn parts(self) -> [(&'static str, f64); 2] {
        const FOOT: f64 = LengthUnit::Ft.metres();
        const MILE: f64 = LengthUnit::Mi.metres();
        match self {
            Self::M => [("m2", 1.0), ("m", 1.0)],
            Self::Km => [("km2", 1e6), ("km", 1e3)],
            Self::Ha => [("ha", 1e4), ("m", 1.0)],
            Self::Ft => [("ft2", FOOT * FOOT), ("ft", FOOT)],
            Self::Mi => [("mi2", MILE * MILE), ("mi", MILE)],
            Self::Acre => [("acre", 43_560.0 * FOOT * FOOT), ("ft", FOOT)],
        }
    }
}

pub struct Measuring<'a> {
    call: &'a VectorOverlay,
    layer: Layer,
    crs: Crs,
    /// Each with its place among area, perimeter and length, and its unit in metres.
    columns: Vec<(String, usize, f64)>,
    combined: Combined,
    export: Export,
    fault: Option<Fault>,
}

#[derive(Default)]
struct Report {
    repairs: Repairs,
    totals: [f64; 3],
    ambiguous: Tally,
    largest_difference: f64,
}

impl<'a> Measuring<'a> {
    pub fn new(call: &'a VectorOverlay, layer: Layer) -> Result<Self> {
        let (crs, [area, length]) =
            (Crs::required(layer.crs()?, call.source.uri.name())?, call.unit.unwrap_or(Unit::M).parts());
        let mut dimensions = layer.dimensions()?;
        if layer.flat_type().and_then(GeometryType::dimension).is_none() && layer.feature_count()? > BATCH_SIZE.into() {
            dimensions.extend([1, 2]);
        }
        if dimensions == [0] {
            bail_argument!(
                "Points have no area or length. For the distances between them use vector_join, or crs_info."
            );
        }
        let all = [("area", 2, area), ("perimeter", 2, length), ("length", 1, length)].into_iter().enumerate();
        let occurring = all.filter(|(_, (_, dimension, _))| dimensions.contains(dimension));
        let columns: Vec<_> =
            occurring.map(|(place, (name, _, (unit, metres)))| (format!("{name}_{unit}"), place, metres)).collect();
        let added = columns.iter().map(|(name, ..)| Field::new(name, "float64")).collect();
        let declared =
            layer.wkb_type().filter(|own| own.flat != GeometryType::Unknown).or(Some(super::single_type(&dimensions)));
        let sources = vec![("uri", &layer, layer.column_names())];
        let (combined, export) = call.lay_out(Combination::new(sources, added, declared).keeping_ids())?;
        let fault = layer.size_fault(if dimensions.contains(&2) { Extent::Area } else { Extent::Length })?;
        Ok(Self { call, layer, crs, columns, combined, export, fault })
    }
}

impl Job for Measuring<'_> {
    fn plan(&self) -> Plan {
        Plan::new().unless("measure", self.fault.clone(), [self.call.source.dataset()])
    }

    fn run(self: Box<Self>) -> Result<(Written, Details)> {
        let Self { call: arguments, layer, crs, columns, combined, mut export, .. } = *self;
        if let Some((area, ..)) = columns.iter().find(|(_, place, _)| *place == 0)
            && layer.has_overlaps()?
        {
            combined.layer.mark_copied(std::slice::from_ref(area), Copied::Overlaps, &layer.name())?;
        }
        call::begin_step("Measuring", 1.0);
        let (written, report) = export.write(|sink| {
            let mut report = Report::default();
            layer.for_each_batch(|batch| {
                let (ids, shapes) = (batch.ids(), batch.geometries());
                let valid = report.repairs.apply(batch.geometries(), &ids)?;
                let mut sizes = sizes(&valid, &crs, arguments.edges.unwrap_or(Edges::Geodesic))?;
                if arguments.edges.is_none() {
                    report.compare_edges(&valid, &sizes, &crs, &ids)?;
                }
                sizes.iter().for_each(|size| (0..3).for_each(|place| report.totals[place] += size[place]));
                let row = |(size, is_present): ([f64; 3], bool)| {
                    columns.iter().map(|(_, place, metres)| is_present.then(|| size[*place] / metres).into()).collect()
                };
                let rows: Vec<Vec<Value>> = sizes.drain(..).zip(shapes.present()).map(row).collect();
                combined.write(sink, &[(Some(&batch), &(0..ids.len() as u32).collect::<Vec<_>>())], &rows, &shapes)
            })?;
            Ok(report)
        })?;
        if let Some(fault) = report.repairs.fault() {
            let count = report.repairs.count();
            warning!(
                "geometry_repaired",
                "{count} feature(s) are invalid ({fault}). They were measured as if repaired, and are written as they were."
            );
        }
        let difference = percent(report.largest_difference);
        let remedy = "They were measured as geodesics; if they are meant as drawn, as in a grid of parallels, pass edges: straight";
        report.ambiguous.warn(
            "long_edges",
            &format!("have edges so long that their size differs by up to {difference} with how those run. {remedy}."),
        );
        let totals = columns.into_iter().map(|(name, place, metres)| (name, report.totals[place] / metres)).collect();
        Ok((
            written,
            Details { repaired_count: report.repairs.count(), renamed: combined.renamed, totals, ..Details::default() },
        ))
    }
}

/// Area, perimeter and length.
fn sizes(shapes: &Geometries, crs: &Crs, edges: Edges) -> Result<Vec<[f64; 3]>> {
    // A collection may hold both polygons and lines, so it goes by parts. Others go whole, since a cut between parts is no edge.
    let types = shapes.flat_types();
    let [mixed, plain] =
        [true, false].map(|is_mixed| indices_where(&types, |flat| flat.dimension().is_none() == is_mixed));
    let ((parts, owners), mut sizes) = (shapes.select(&mixed)?.explode()?, vec![[0.0; 3]; types.len()]);
    let owners = plain.iter().copied().chain(owners.into_iter().map(|owner| mixed[owner as usize]));
    let parts = Geometries::join(&[&shapes.select(&plain)?, &parts])?;
    for ((Measure { area, length }, flat), owner) in
        measures(&parts, Some(crs), &spelled(edges))?.into_iter().zip(parts.flat_types()).zip(owners)
    {
        sizes[owner as usize][0] += area;
        sizes[owner as usize][if flat.dimension() == Some(2) { 1 } else { 2 }] += length;
    }
    Ok(sizes)
}

impl Report {
    fn compare_edges(&mut self, shapes: &Geometries, geodesic: &[[f64; 3]], crs: &Crs, ids: &[i64]) -> Result<()> {
        let least = SMALL_SHAPE / crs.metres_per_unit();
        let large = indices_where(shapes.bounds(), |bounds| {
            bounds.is_some_and(|bounds| bounds.width().max(bounds.height()) > least)
        });
        // A straight edge may leave the map, and then only the geodesic can be meant.
        let Ok(straight) = sizes(&shapes.select(&large)?, crs, Edges::Straight) else { return call::progress(0.0) };
        for (place, straight) in large.into_iter().zip(straight) {
            let own = geodesic[place as usize];
            let difference = [0, 2]
                .map(|part| (own[part] - straight[part]).abs() / own[part].max(straight[part]))
                .into_iter()
                .fold(0.0, f64::max);
            if difference > EDGES_MATTER {
                self.ambiguous.add(&[place], ids);
                self.largest_difference = self.largest_difference.max(difference);
            }
        }
        Ok(())
    }
}
