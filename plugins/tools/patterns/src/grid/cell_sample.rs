//! A random sample of a raster's cells with data, or of each of its classes. Each cell draws a key, which is likelier to be small
//! for a larger cell, and the smallest win (Efraimidis and Spirakis 2006).

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Put, wkb};

const MOST_CLASSES: usize = 1000;

/// A cell's key, and its column and row.
type Drawn = (f64, [u32; 2]);

#[message]
#[derive(Default)]
pub struct Sample {
    /// For each, its cells and the key that another must beat.
    classes: BTreeMap<i64, (Vec<Drawn>, f64)>,
    by_class: bool,
}

#[message]
struct Drawing {
    footprints: Footprints,
    by_class: bool,
    count: usize,
    seed: u64,
}

impl Sample {
    fn add(&mut self, class: i64, drawn: Drawn, count: usize) {
        let (cells, bar) = self.classes.entry(class).or_insert((Vec::new(), f64::INFINITY));
        cells.extend((drawn.0 < *bar).then_some(drawn));
        if cells.len() == 2 * count {
            *bar = cells.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).1.0;
            cells.truncate(count);
        }
    }

    pub fn write(&self, channel: &Channel, put: &mut Put) -> Result<()> {
        let (names, mut ids) = (channel.band()?.class_names(), 0u64..);
        for (class, some) in self
            .classes
            .iter()
            .flat_map(|(class, (cells, _))| cells.chunks(BATCH_SIZE as usize).map(move |some| (class, some)))
        {
            let name = names.iter().find(|own| own.value == *class as f64).map(|own| own.name.as_str());
            let row =
                |id: u64| if self.by_class { vec![id.into(), (*class).into(), name.into()] } else { vec![id.into()] };
            let centres = some.iter().map(|(_, [column, row])| {
                channel.grid.transform.apply(Point::new(f64::from(*column) + 0.5, f64::from(*row) + 0.5))
            });
            let points = Geometries::decode(&Vec::from_iter(centres.map(|Point { x, y }| wkb::point([x, y]))))?;
            put(&Vec::from_iter(ids.by_ref().take(some.len()).map(row)), Some(points))?;
        }
        Ok(())
    }
}

impl Kernel for Drawing {
    type Task = ();
    type Summary = Sample;

    fn work(&self, block: &mut Block, (): ()) -> Result<Sample> {
        let (Window { column: left, row: top, width, .. }, mut sample) = (block.window, Sample::default());
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..)
                ^ ((u64::from(left) << 32) | u64::from(top)).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        if self.by_class && block.inputs[0].iter().any(|cell| cell.fract().abs() > 0.0) {
            return Err(not_classes());
        }
        for (row, line) in (top..).zip(block.inputs[0].chunks(width as usize)) {
            self.footprints.for_each_run(row, left..left + width, |columns, area| {
                for (column, cell) in
                    columns.map(|column| (column, line[(column - left) as usize])).filter(|(_, cell)| !cell.is_nan())
                {
                    let (class, share) = (if self.by_class { cell as i64 } else { 0 }, random.f64());
                    // The logarithm is never less, and seldom needed.
                    if sample.classes.get(&class).is_none_or(|(_, bar)| share < bar * area) {
                        sample.add(class, (-(-share).ln_1p() / area, [column, row]), self.count);
                    }
                }
            });
        }
        Ok(sample)
    }
}

fn not_classes() -> Error {
    err_argument!("Strata are whole numbers, {MOST_CLASSES} at most. Make them with raster_classify first.")
}

pub fn draw(channel: &Channel, by_class: bool, count: usize, seed: u64) -> Result<Sample> {
    let mut all = Sample { by_class, ..Default::default() };
    channel.require_no_fill(|_| false)?;
    channel.blocks().fold(&Drawing { footprints: channel.footprints()?, by_class, count, seed }, |part| {
        part.classes
            .into_iter()
            .for_each(|(class, (cells, _))| cells.into_iter().for_each(|drawn| all.add(class, drawn, count)));
        if all.classes.len() > MOST_CLASSES { Err(not_classes()) } else { Ok(()) }
    })?;
    for (class, (cells, _)) in &mut all.classes {
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        cells.truncate(count);
        if cells.len() < count {
            let which = if by_class { format!("The class {class}") } else { channel.name().to_owned() };
            warning!("fewer_points", "{which} has only {} cell(s) with data, and each is a point.", cells.len());
        }
    }
    Ok(all)
}
