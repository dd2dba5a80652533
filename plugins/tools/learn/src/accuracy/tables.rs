//! The result of each task, and its file.

use std::collections::BTreeSet;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Added, NewLayer, wkb};

use super::Legend;
use super::census::Shares;
use super::estimates::{Estimate, Strata};
use super::reference::Reference;
use crate::{MOST_CLASSES, finite};

/// The largest of them. The file has all.
const MOST_SHOWN: usize = 100;

#[output]
#[derive(Default)]
pub struct Judged {
    /// The classes, in the order of their codes.
    #[field(omit_if_empty)]
    classes: Vec<Class>,
    /// The share of the map's area that is right.
    #[field(omit_if_empty)]
    overall_accuracy: Option<Estimate>,
    /// For each mapped class, its reference cells of each true class, in the order of classes.
    #[field(omit_if_empty)]
    matrix: Vec<Vec<u64>>,
    /// The share of those cells that are right. It is the map's accuracy only if all cells were equally likely to be drawn.
    #[field(omit_if_empty)]
    sample_accuracy: Option<f64>,
    /// The area of the mapped classes that have no sample. The estimates leave it out.
    #[field(omit_if_empty)]
    unsampled_area_m2: Option<f64>,
    /// The largest first. from or to is null where that map has no data.
    #[field(omit_if_empty)]
    transitions: Vec<Transition>,
    /// The mapped area whose class differs. Each map's errors add to it.
    #[field(omit_if_empty)]
    changed_area_m2: Option<f64>,
    /// The file written.
    output: Option<OutputRef>,
    /// What it holds.
    written: Option<Written>,
}

#[output]
struct Class {
    /// The class's code.
    value: i32,
    name: String,
    /// On the ground, as mapped.
    mapped_area_m2: f64,
    /// The samples that are mapped as it.
    sample_count: f64,
    /// The estimate of the class's true area.
    #[field(omit_if_empty)]
    area_m2: Option<Estimate>,
    /// The share of what is mapped as it that truly is.
    #[field(omit_if_empty)]
    users_accuracy: Option<Estimate>,
    /// The share of it that is mapped as such.
    #[field(omit_if_empty)]
    producers_accuracy: Option<Estimate>,
}

#[output]
struct Transition {
    from: Option<String>,
    to: Option<String>,
    /// How many cells.
    count: u64,
    /// On the ground.
    area_m2: f64,
}

/// An area's name ends in `_m2`.
fn columns(names: &[(&str, &str)]) -> Vec<Added> {
    let area = || Quantity::derived(Kind::Amount, "it is an area on the ground").in_unit(Some("m2"));
    names.iter().map(|(name, dtype)| (Field::new(*name, dtype), name.ends_with("area_m2").then(area))).collect()
}

impl Judged {
    fn written_to(
        mut self,
        output: Option<&OutputVector>,
        names: &[(&str, &str)],
        rows: &[Vec<Value>],
        points: Option<(&[Vec<u8>], &Crs)>,
    ) -> Result<Self> {
        let Some(output) = output else { return Ok(self) };
        let layer = NewLayer::new(output, &columns(names), points.map(|(_, crs)| (GeometryType::Point, crs)))?;
        self.written =
            Some(layer.write(|put| put(rows, points.map(|(shapes, _)| Geometries::decode(shapes)).transpose()?))?);
        self.output = Some(OutputRef::new(output.name(), json!({})));
        Ok(self)
    }
}

pub fn assessment(
    shares: &Shares,
    reference: &Reference,
    legend: &Legend,
    output: Option<&OutputVector>,
) -> Result<Judged> {
    let codes = Vec::from_iter(BTreeSet::from_iter(
        shares.keys().filter_map(|key| key[0]).chain(reference.pairs.keys().map(|pair| pair[1])),
    ));
    if codes.len() > MOST_CLASSES {
        bail!(
            "not_classes",
            "The map and the reference have over {MOST_CLASSES} classes between them. Choose the field that holds the class."
        );
    }
    let pair = |mapped: &i32, truth: &i32| reference.pairs.get(&[*mapped, *truth]).copied().unwrap_or_default();
    let (matrix, counts): (Vec<Vec<u64>>, Vec<Vec<f64>>) =
        codes.iter().map(|mapped| codes.iter().map(|truth| pair(mapped, truth)).unzip()).unzip();
    let areas =
        Vec::from_iter(codes.iter().map(|code| shares.get(&[Some(*code), None]).map_or(0.0, |share| share.area)));
    let strata = Strata { counts: &counts, areas: &areas };
    let describe = |(place, code): (usize, &i32)| Class {
        value: *code,
        name: legend.name(*code),
        mapped_area_m2: areas[place],
        sample_count: counts[place].iter().sum(),
        area_m2: Some(strata.area(place)),
        users_accuracy: Some(strata.users(place)),
        producers_accuracy: Some(strata.producers(place)),
    };
    let classes = Vec::from_iter(codes.iter().enumerate().map(describe));
    if let Some(class) = classes.iter().find(|class| class.area_m2.is_some_and(|area| area.margin == Some(0.0))) {
        let bound = "In n samples without an error, up to 3 in n of a class may still be wrong";
        warning!(
            "no_errors_in_sample",
            "The sample has no error that bears on {}, so its interval comes to 0. {bound}.",
            class.name
        );
    }
    let row = |class: &Class| {
        let estimates = [class.area_m2, class.users_accuracy, class.producers_accuracy].into_iter().flatten();
        let own = [json!(class.value), json!(class.name), json!(class.mapped_area_m2), json!(class.sample_count)];
        own.into_iter().chain(estimates.flat_map(|own| [own.value, own.margin].map(Value::from))).collect()
    };
    let numbers = [
        "mapped_area_m2",
        "sample_count",
        "area_m2",
        "area_margin_m2",
        "users_accuracy",
        "users_margin",
        "producers_accuracy",
        "producers_margin",
    ];
    let names =
        Vec::from_iter([("value", "int64"), ("name", "text")].into_iter().chain(numbers.map(|name| (name, "float64"))));
    let (rows, right) =
        (Vec::from_iter(classes.iter().map(row)), (0..codes.len()).map(|class| matrix[class][class]).sum::<u64>());
    let unsampled = classes.iter().filter(|class| class.sample_count == 0.0).map(|class| class.mapped_area_m2).sum();
    let judged = Judged {
        overall_accuracy: Some(strata.overall()),
        sample_accuracy: finite(right as f64 / matrix.iter().flatten().sum::<u64>() as f64),
        unsampled_area_m2: Some(unsampled).filter(|area| *area > 0.0),
        classes,
        matrix,
        ..Judged::default()
    };
    judged.written_to(output, &names, &rows, None)
}

/// In random order, so that whoever labels the points cannot tell their class by their place in the file.
pub fn sample(
    map: &Channel,
    shares: &Shares,
    legend: &Legend,
    output: Option<&OutputVector>,
    seed: u64,
) -> Result<Judged> {
    let strata = || shares.iter().filter_map(|([code, _], share)| Some(((*code)?, share)));
    let mut drawn =
        Vec::from_iter(strata().flat_map(|(code, share)| share.drawn.iter().map(move |(_, cell)| (code, *cell))));
    fastrand::Rng::with_seed(seed).shuffle(&mut drawn);
    let point = |(_, [column, row]): &(i32, [u32; 2])| {
        let Point { x, y } = map.grid.transform.apply(Point::new(f64::from(*column) + 0.5, f64::from(*row) + 0.5));
        wkb::point([x, y])
    };
    let rows = Vec::from_iter(
        (1..)
            .zip(&drawn)
            .map(|(number, (code, _)): (u32, _)| vec![json!(number), json!(legend.name(*code)), Value::Null]),
    );
    let describe = |(code, share): (i32, &super::census::Share)| Class {
        value: code,
        name: legend.name(code),
        mapped_area_m2: share.area,
        sample_count: share.drawn.len() as f64,
        area_m2: None,
        users_accuracy: None,
        producers_accuracy: None,
    };
    let (points, crs) = (Vec::from_iter(drawn.iter().map(point)), Crs::required(map.crs()?, map.name())?);
    let names = [("sample", "int64"), ("mapped", "text"), ("reference", "text")];
    Judged { classes: strata().map(describe).collect(), ..Judged::default() }.written_to(
        output,
        &names,
        &rows,
        Some((&points, &crs)),
    )
}

/// Where both maps name their classes, those are compared by name, since their codes may differ.
pub fn transitions(shares: &Shares, legends: &[Legend; 2], output: Option<&OutputVector>) -> Result<Judged> {
    let name = |side: usize, code: i32| legends[if legends[side].0.is_empty() { 1 - side } else { side }].name(code);
    let describe = |([from, to], share): (&[Option<i32>; 2], &super::census::Share)| Transition {
        from: from.map(|code| name(0, code)),
        to: to.map(|code| name(1, code)),
        count: share.count,
        area_m2: share.area,
    };
    let mut all = Vec::from_iter(shares.iter().map(describe));
    all.sort_by(|a, b| b.area_m2.total_cmp(&a.area_m2));
    let both = || {
        all.iter().filter_map(|own| {
            Some(([own.from.as_ref()?, own.to.as_ref()?].map(|name| name.to_lowercase()), own.area_m2))
        })
    };
    let [before, after] = [0, 1].map(|side| BTreeSet::from_iter(both().map(|(names, _)| names[side].clone())));
    // Legends that share no name tell nothing of what stayed the same.
    let are_comparable = !before.is_disjoint(&after);
    let changed_area_m2 =
        are_comparable.then(|| both().filter(|([from, to], _)| from != to).fold(0.0, |sum, own| sum + own.1));
    let rows = Vec::from_iter(
        all.iter().map(|own| vec![json!(own.from), json!(own.to), json!(own.count), json!(own.area_m2)]),
    );
    if all.len() > MOST_SHOWN && output.is_none() {
        warning!(
            "truncated",
            "Only the largest {MOST_SHOWN} of {} transitions are shown. Pass output for all.",
            all.len()
        );
    }
    all.truncate(MOST_SHOWN);
    let names = [("from", "text"), ("to", "text"), ("count", "int64"), ("area_m2", "float64")];
    Judged { transitions: all, changed_area_m2, ..Judged::default() }.written_to(output, &names, &rows, None)
}
