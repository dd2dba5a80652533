//! The output's layout, and what the result says of its classes and bands.

use geowarrant_kit::prelude::*;
use geowarrant_kit::sensors::Source;

use super::holdout::HeldOut;
use super::model::{Learner, Model, Subject};
use crate::finite;

/// Tableau's ten, and then the same darker.
const COLORS: [[u8; 3]; 10] = [
    [78, 121, 167],
    [242, 142, 44],
    [225, 87, 89],
    [118, 183, 178],
    [89, 161, 79],
    [237, 201, 73],
    [175, 122, 161],
    [255, 157, 167],
    [156, 117, 95],
    [186, 176, 171],
];

#[output]
pub struct Mapped {
    /// The class's code in the output.
    value: i32,
    name: String,
    /// How many cells of the output have it.
    count: u64,
    /// Of the held-out cells that were given this class, the share that were right.
    #[field(omit_if_empty)]
    users_accuracy: Option<f64>,
    /// Of the held-out cells of this class, the share that were found.
    #[field(omit_if_empty)]
    producers_accuracy: Option<f64>,
    /// For kmeans, its mean in each band.
    #[field(omit_if_empty)]
    centre: Vec<f64>,
}

#[output]
pub struct Importance {
    band: u32,
    name: Option<String>,
    /// Its share of the forest's fall in impurity.
    importance: f64,
}

pub fn canvas(target: &RasterTarget, channels: &[Channel], date: Option<Date>, subject: &Subject) -> Result<Canvas> {
    let (like, last) = (&channels[0], subject.classes.iter().map(|class| class.code).max());
    let dtype = last.map_or("float32", |last| if last < 255 { "uint8" } else { "uint16" });
    let crs = like.crs()?.map(|crs| crs.horizontal()).transpose()?;
    let canvas = target.canvas_on(like.grid, crs.as_ref(), 2, dtype)?;
    subject.training.iter().for_each(|training| training.keep(&canvas.layout));
    date.iter().for_each(|date| canvas.layout.set_tag("ACQUISITION_DATE", &date.to_string()));
    Source::keep(Source::of([(like, date)]), &canvas.layout)?;
    let Some(last) = last else {
        let value = subject
            .quantity
            .as_ref()
            .and_then(|own| from_json::<Quantity>(&own.to_string()).ok())
            .unwrap_or_else(Quantity::unknown);
        let spread = Quantity::derived(Kind::Measure, "it is the deviation among the trees")
            .in_unit(value.unit.clone())
            .with_role("spread");
        for (number, name) in (1..).zip([subject.field.as_deref().unwrap_or("value"), "deviation"]) {
            canvas.layout.set_label(number, name, value.unit.as_deref().unwrap_or_default());
        }
        return Ok(canvas.holding([value, spread]));
    };
    let (mut names, mut colors) = (vec![String::new(); last as usize + 1], vec![(0, 0, 0, 255); last as usize + 1]);
    for (place, class) in subject.classes.iter().enumerate() {
        let [red, green, blue] = COLORS[place % COLORS.len()]
            .map(|part| (f64::from(part) * 0.75f64.powi((place / COLORS.len()) as i32)) as u8);
        (names[class.code as usize], colors[class.code as usize]) = (class.name.clone(), (red, green, blue, 255));
    }
    canvas.layout.set_classes(&names, &colors);
    canvas.layout.set_label(1, "class", "");
    canvas.layout.set_label(2, "confidence", "%");
    Ok(canvas.holding([
        Quantity::derived(Kind::Class, "a classifier made it"),
        Quantity::derived(Kind::Score, "it is a classifier's confidence").in_unit(Some("%")),
    ]))
}

pub fn classes(model: &Model, counts: &[u64], held_out: Option<&HeldOut>) -> Vec<Mapped> {
    let describe = |(place, class): (usize, &crate::Class)| {
        let share = |all: &dyn Fn(&[Vec<u64>]) -> u64| {
            held_out.and_then(|own| finite(own.matrix[place][place] as f64 / all(&own.matrix) as f64))
        };
        Mapped {
            value: class.code,
            name: class.name.clone(),
            count: counts[place],
            users_accuracy: share(&|matrix| matrix[place].iter().sum()),
            producers_accuracy: share(&|matrix| matrix.iter().map(|row| row[place]).sum()),
            centre: match &model.learner {
                Learner::Clusters(own) if own.centres.len() * own.weights.len() <= 1000 => own.centres[place].clone(),
                _ => Vec::new(),
            },
        }
    };
    model.subject.classes.iter().enumerate().map(describe).collect()
}

pub fn importances(channels: &[Channel], subject: &Subject, shares: Vec<f64>) -> Vec<Importance> {
    let describe = |((channel, band), share): ((&Channel, &facts::BandProfile), f64)| Importance {
        band: channel.index,
        name: band.name.as_deref().map(|name| clip(name, 30)),
        importance: share,
    };
    channels.iter().zip(&subject.bands).zip(shares).map(describe).collect()
}
