//! Cutting two layers by each other. The second is held and indexed, and the first passes by in batches.

use geowarrant_kit::prelude::*;

use super::apportion::{self, Amounts, Apportion, ROUNDING};
use super::sizes::Size;
use super::{Details, Job, Operation, VectorOverlay, multi_type};
use crate::other::{self, Other};

const SLIVER_SHARE: f64 = 0.01;
/// A piece with this much of its feature stands for all of it.
const WHOLE_SHARE: f64 = 1.0 - SLIVER_SHARE;

/// Its name, and what it takes of a size.
type SizeColumn = (&'static str, fn(Size) -> Option<f64>);

pub struct Cut {
    work: Work,
    export: Export,
}

struct Work {
    datasets: [Dataset; 2],
    layers: [Layer; 2],
    crs: Option<Crs>,
    reconciler: Reconciler,
    apportion: Apportion,
    combined: Combined,
    keeps_shared: bool,
    /// Of each layer, what the other does not cover.
    keeps_rest: [bool; 2],
    /// Whether other's attributes are written.
    has_other: bool,
    /// The added columns of sizes.
    sizes: Vec<SizeColumn>,
}

/// Some features of one layer.
struct Side {
    batch: Batch,
    /// Valid, and in the CRS of uri.
    shapes: Geometries,
    sizes: Vec<Size>,
    amounts: Amounts,
}

#[derive(Default)]
struct Report {
    details: Details,
    repairs: Repairs,
    nowhere: Tally,
    retraced: Tally,
    slivers: u64,
    /// For each layer, the features whose pieces overlap.
    overlapping: [Tally; 2],
    /// For each of other's features, the share of it that has been written.
    other_shares: Vec<f64>,
    shared_count: u64,
    pair_count: u64,
    /// For each layer, whether some feature is in several pieces or lacks a part.
    is_cut: [bool; 2],
}

impl Cut {
    pub fn new(call: &VectorOverlay, layer: Layer, other: Other) -> Result<Self> {
        use self::Operation::*;
        let (operation, reconciler) = (call.operation, other.reconciler(&call.source, &layer)?);
        let keeps_shared = matches!(operation, Intersection | Union | Identity);
        let (keeps_rest, has_other) =
            ([operation != Intersection, matches!(operation, Union | SymmetricDifference)], operation != Difference);
        let (own, others) = (layer.dimensions()?, other.layer.dimensions()?);
        let occurs = |dimension: &u32| {
            (keeps_rest[0] && own.contains(dimension))
                || (keeps_rest[1] && others.contains(dimension))
                || (keeps_shared && own.iter().any(|own| others.iter().any(|other| own.min(other) == dimension)))
        };
        let (dimensions, crs): (Vec<u32>, _) = ((0..3).filter(occurs).collect(), layer.crs()?);
        let columns: [(u32, SizeColumn); 2] = [(2, ("area_m2", Size::area)), (1, ("length_m", Size::length))];
        let sizes: Vec<_> = columns
            .into_iter()
            .filter(|(of, _)| crs.is_some() && dimensions.contains(of))
            .map(|(_, column)| column)
            .collect();

        let layers = &[&layer, &other.layer][..1 + usize::from(has_other)];
        let apportion = Apportion::new(call.apportion.as_ref(), layers)?;
        if apportion.splits(0) && keeps_shared && !keeps_rest[0] && own.first() > others.last() && !others.is_empty() {
            bail_argument!(
                "The pieces would be of a lower dimension than uri, and so have no share of it. Buffer other first, or leave out apportion."
            );
        }
        let computed =
            sizes.iter().map(|(name, _)| *name).chain(["share"]).map(|name| Field::new(name, "float64")).collect();
        let sources = ["uri", "other"]
            .into_iter()
            .zip(layers)
            .enumerate()
            .map(|(side, (name, layer))| (name, *layer, apportion.others(side, layer)));
        let added = apportion.output_fields(computed);
        let (combined, export) = call.lay_out(Combination::new(sources.collect(), added, multi_type(&dimensions)))?;
        let (datasets, layers) = ([call.source.dataset(), other.dataset], [layer, other.layer]);
        let work =
            Work { datasets, layers, crs, reconciler, apportion, combined, keeps_shared, keeps_rest, has_other, sizes };
        Ok(Self { work, export })
    }
}

impl Job for Cut {
    fn plan(&self) -> Plan {
        self.work.apportion.plan(self.work.reconciler.plan(Plan::new()), &self.work.datasets)
    }

    fn run(self: Box<Self>) -> Result<(Written, Details)> {
        let Self { work, mut export } = *self;
        call::begin_step("Reading other", 0.1);
        let (batch, mut repairs) = (work.layers[1].read_all()?, Repairs::default());
        let mut retraced = Tally::default();
        let valid = once_each(repairs.apply(batch.geometries(), &batch.ids())?, &batch, &mut retraced)?;
        let sizes = Size::of_each(&valid, work.layers[1].crs()?.as_ref()).map_err(other::of_other)?;
        let shapes = if work.keeps_rest[1] { work.reconciler.whole(valid)? } else { work.reconciler.near(valid)?.0 };
        let amounts = work.apportion.read(1, &batch, &mut work.apportion.balances())?;
        let (index, held) = (Index::of(&shapes), Side { batch, shapes, sizes, amounts });

        call::begin_step("Overlaying", 1.0);
        let (written, report) = export.write(|sink| work.write_all(&held, &index, sink))?;
        repairs.warn_of_repairs();
        for (tally, layer) in [(&report.retraced, "uri"), (&retraced, "other")] {
            let cause = "pass twice over a stretch or a point, as a route there and back does";
            tally.warn(
                "retraced",
                &format!(
                    "of {layer} {cause}. Each place was counted once, so their pieces are less than `measure` gives."
                ),
            );
        }
        report.warn(work.keeps_rest[0]);
        if report.shared_count == 0 && (work.keeps_shared || report.pair_count == 0) {
            let cause = match report.pair_count {
                0 => format!("The layers do not meet. {}", other::extents(&work.layers[0], held.shapes.extent())?),
                count => format!(
                    "{count} pair(s) of features only touch or cross, which leaves no piece. ST_Intersection in vector_sql gives those points."
                ),
            };
            call::warn("no_overlap", cause);
        }
        let details = Details {
            repaired_count: repairs.count() + report.repairs.count(),
            renamed: work.combined.renamed,
            other_count: Some(held.sizes.len() as u64),
            sliver_count: Some(report.slivers),
            reconciled: work.reconciler.report()?,
            ..report.details
        };
        Ok((written, details))
    }
}

impl Work {
    fn write_all(&self, held: &Side, index: &Index, sink: &mut Sink) -> Result<Report> {
        let mut report = Report { other_shares: vec![0.0; held.sizes.len()], ..Report::default() };
        (report.details.apportioned, report.details.totals) =
            (self.apportion.balances(), self.sizes.iter().map(|(name, _)| (name.to_string(), 0.0)).collect());
        self.apportion.read(1, &held.batch, &mut report.details.apportioned)?;
        let mut all_shapes = Geometries::join(&[])?;
        self.layers[0].for_each_batch(|batch| {
            let shapes = report.repairs.apply(batch.geometries(), &batch.ids())?;
            let shapes = once_each(shapes, &batch, &mut report.retraced)?;
            report.nowhere.add(&indices_where(shapes.bounds(), |bounds| bounds.is_none()), &batch.ids());
            if self.keeps_rest[1] {
                all_shapes = Geometries::join(&[&all_shapes, &shapes])?;
            }
            let (sizes, amounts) = (
                Size::of_each(&shapes, self.crs.as_ref())?,
                self.apportion.read(0, &batch, &mut report.details.apportioned)?,
            );
            self.cut_batch(&Side { batch, shapes, sizes, amounts }, held, index, &mut report, sink)
        })?;
        if self.keeps_rest[1] {
            let (index, mut picks) = (Index::of(&all_shapes), Vec::new());
            let rest = index.remainders(&held.shapes, &index.pairs(&held.shapes, "intersects")?)?;
            picks.extend(kept(&held.shapes, &rest).into_iter().map(|other| [NOBODY, other]));
            let pieces = rest.select(&picks.iter().map(|pick| pick[1]).collect::<Vec<_>>())?;
            self.write(None, held, &picks, &pieces, &mut report, sink)?;
        }
        if self.apportion.splits(1) {
            report.overlapping[1]
                .add(&indices_where(&report.other_shares, |sum| *sum > 1.0 + ROUNDING), &held.batch.ids());
        }
        self.describe(&report).map(|()| report)
    }

    fn describe(&self, report: &Report) -> Result<()> {
        let repeats = [report.overlapping[0].count > 0, report.other_shares.iter().any(|sum| *sum > 1.0 + ROUNDING)];
        for (side, (is_cut, repeats)) in report.is_cut.into_iter().zip(repeats).enumerate() {
            let copied = is_cut.then_some(Copied::Pieces).or(repeats.then_some(Copied::Rows));
            copied.into_iter().try_for_each(|into| self.combined.mark_copied(side, into))?;
        }
        let share = Quantity::derived(Kind::Measure, "it is a piece's share of its feature").in_unit(Some("1"));
        self.combined.layer.set_quantity("share", &share);
        if self.layers[0].has_overlaps()? || self.layers[1].has_overlaps()? {
            self.combined.layer.mark_copied(&["area_m2".to_owned()], Copied::Overlaps, &self.layers[0].name())?;
        }
        self.apportion.describe(&self.layers.each_ref(), &self.combined.layer)
    }

    fn cut_batch(&self, own: &Side, held: &Side, index: &Index, report: &mut Report, sink: &mut Sink) -> Result<()> {
        let pairs = index.pairs(&own.shapes, "intersects")?;
        let shared = index.intersections(&own.shapes, if self.keeps_shared { &pairs } else { &[] })?;
        let mut found: Vec<([u32; 2], u32)> = Vec::new();
        let is_shared = shared.present();
        found.extend(
            (0..)
                .zip(&pairs)
                .zip(&is_shared)
                .filter(|(_, is_shared)| **is_shared)
                .map(|((piece, pair), _)| ([pair.own, pair.other], piece)),
        );
        (report.pair_count, report.shared_count) =
            (report.pair_count + pairs.len() as u64, report.shared_count + found.len() as u64);
        let rest = index.remainders(&own.shapes, if self.keeps_rest[0] { &pairs } else { &[] })?;
        if self.keeps_rest[0] {
            found.extend(
                kept(&own.shapes, &rest).into_iter().map(|place| ([place, NOBODY], is_shared.len() as u32 + place)),
            );
            found.sort_unstable();
        }
        let (picks, pieces): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        self.write(Some(own), held, &picks, &Geometries::join(&[&shared, &rest])?.select(&pieces)?, report, sink)
    }

    fn write(
        &self,
        own: Option<&Side>,
        held: &Side,
        picks: &[[u32; 2]],
        pieces: &Geometries,
        report: &mut Report,
        sink: &mut Sink,
    ) -> Result<()> {
        let (sizes, places) = (
            Size::of_each(pieces, self.crs.as_ref())?,
            [0, 1].map(|side| picks.iter().map(|pick| pick[side]).collect::<Vec<_>>()),
        );
        let mut shares = Vec::new();
        if let Some(own) = own {
            shares.extend(sizes.iter().zip(&places[0]).map(|(size, place)| size.share_of(own.sizes[*place as usize])));
            let sums = apportion::settle(&mut shares, &places[0], own.sizes.len());
            report.overlapping[0].add(&indices_where(sums, |sum| sum > 1.0 + ROUNDING), &own.batch.ids());
        }
        let mut rows = Vec::with_capacity(picks.len());
        for (piece, (size, [place, other])) in sizes.iter().zip(picks).enumerate() {
            let (share, other_share) = (
                shares.get(piece).copied(),
                held.sizes.get(*other as usize).map(|whole| size.share_of(*whole).min(1.0)),
            );
            for (is_cut, share) in report.is_cut.iter_mut().zip([share, other_share]) {
                *is_cut |= share.is_some_and(|share| share < WHOLE_SHARE);
            }
            other_share.into_iter().for_each(|share| report.other_shares[*other as usize] += share);
            report.slivers +=
                u64::from(size.is_thin() && share.into_iter().chain(other_share).all(|share| share < SLIVER_SHARE));
            let mut row: Vec<Value> = self.sizes.iter().map(|(_, of)| of(*size).into()).chain([share.into()]).collect();
            let sides = [
                own.zip(share).map(|(own, share)| (&own.amounts, *place, share)),
                other_share.map(|share| (&held.amounts, *other, share)),
            ];
            self.apportion.split(&sides, &mut report.details.apportioned, &mut row);
            rows.push(row);
        }
        for (name, of) in &self.sizes {
            *report.details.totals.entry(name.to_string()).or_default() +=
                sizes.iter().filter_map(|size| of(*size)).sum::<f64>();
        }
        let sources = [(own.map(|own| &own.batch), &places[0][..]), (Some(&held.batch), &places[1][..])];
        self.combined.write(sink, &sources[..1 + usize::from(self.has_other)], &rows, pieces)
    }
}

/// A cut merges what a line or a set of points covers twice. Merged beforehand, its pieces add up to its whole.
fn once_each(shapes: Geometries, batch: &Batch, retraced: &mut Tally) -> Result<Geometries> {
    let (types, counts, measures) = (shapes.flat_types(), shapes.vertex_counts(), shapes.measures());
    let suspects = indices_where(types.iter().zip(&counts), |(flat, count)| match flat.dimension() {
        Some(0) => *count > 1,
        Some(1) => *count > 2,
        _ => false,
    });
    // A union of one geometry would give it back as it is.
    let merged = shapes.union_by(&Vec::from_iter(suspects.iter().map(|index| vec![*index; 2])))?;
    let (mut picks, mut changed) = (Vec::from_iter(0..types.len() as u32), Vec::new());
    for (place, ((index, measure), count)) in
        suspects.iter().zip(merged.measures()).zip(merged.vertex_counts()).enumerate()
    {
        let own = *index as usize;
        if measure.length < measures[own].length * (1.0 - ROUNDING)
            || (measures[own].length == 0.0 && count < counts[own])
        {
            picks[own] = (types.len() + place) as u32;
            changed.push(*index);
        }
    }
    retraced.add(&changed, &batch.ids());
    if changed.is_empty() { Ok(shapes) } else { Geometries::join(&[&shapes, &merged])?.select(&picks) }
}

/// Those with something left, and those that had no geometry to lose.
fn kept(shapes: &Geometries, rest: &Geometries) -> Vec<u32> {
    indices_where(shapes.present().into_iter().zip(rest.present()), |(before, after)| after || !before)
}

impl Report {
    fn warn(&self, keeps_rest: bool) {
        self.repairs.warn_of_repairs();
        let fate = if keeps_rest { "keep their attributes in the output" } else { "are not in the output" };
        self.nowhere.warn(
            "without_geometry",
            &format!("of uri have no geometry, or none left after repair. They meet nothing, and {fate}."),
        );
        for (tally, [own, other]) in self.overlapping.iter().zip([["uri", "other"], ["other", "uri"]]) {
            let cause = format!("of {own} lie where features of {other} overlap, or on a border between them");
            tally.warn("pieces_overlap", &format!("{cause}, so their pieces add up to more than the whole. To count them once, dissolve {other} first."));
        }
        if self.slivers > 0 {
            let cause = "as where two layers draw one border differently. They are kept; vector_query can leave them out by area_m2";
            warning!("slivers", "{} piece(s) are thin and under 1% of their features, {cause}.", self.slivers);
        }
    }
}
