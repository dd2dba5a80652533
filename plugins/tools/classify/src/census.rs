//! Counting and measuring the classes in the finished output, where a sieve has done its work.

use geowarrant_kit::prelude::*;

use crate::legend::Class;

#[message]
struct Census {
    /// One more than the highest code.
    length: usize,
    footprints: Option<Footprints>,
}

impl Kernel for Census {
    type Task = ();
    /// Cells and area, by code.
    type Summary = Vec<(u64, f64)>;

    fn work(&self, block: &mut Block, (): ()) -> Result<Self::Summary> {
        let (mut totals, window) = (vec![(0, 0.0); self.length], block.window);
        for (row, cells) in (window.row..).zip(block.inputs[0].chunks(window.width as usize)) {
            let mut cells = cells.iter();
            let mut add = |area: f64| {
                if let Some(total) =
                    cells.next().filter(|code| !code.is_nan()).and_then(|code| totals.get_mut(*code as usize))
                {
                    *total = (total.0 + 1, total.1 + if area.is_nan() { 0.0 } else { area });
                }
            };
            match &self.footprints {
                Some(footprints) => {
                    footprints.for_each(row, window.column..window.column + window.width, |cell| add(cell.area))
                }
                None => (0..window.width).for_each(|_| add(1.0)),
            }
        }
        Ok(totals)
    }
}

pub fn count(output: &OutputRaster, source: &Channel, classes: &mut [Class]) -> Result<()> {
    let crs = source.crs()?.map(|crs| crs.wkt());
    let written = output.written().with("src_crs", crs.as_ref()).channel(Some(1))?;
    let length = classes.last().map_or(0, |last| usize::from(last.value) + 1);
    let (census, mut totals) = (
        Census { length, footprints: crs.as_ref().map(|_| written.footprints()).transpose()? },
        vec![(0, 0.0); length],
    );
    match &census.footprints {
        None => {
            warning!("missing_crs", "{} has no CRS, so the classes have no area. State it with src_crs.", source.name())
        }
        Some(footprints) if footprints.has_gaps() => call::warn(
            "off_the_earth",
            "Part of the grid lies off the Earth. Cells at that edge add nothing to the areas.",
        ),
        Some(_) => {}
    }
    written.blocks().fold(&census, |part| {
        totals.iter_mut().zip(part).for_each(|(total, part)| *total = (total.0 + part.0, total.1 + part.1));
        Ok(())
    })?;
    let whole = totals.iter().map(|total| total.1).sum::<f64>().max(f64::MIN_POSITIVE);
    for class in classes {
        let (count, area) = totals[usize::from(class.value)];
        (class.count, class.area_fraction, class.area_m2) = (count, area / whole, crs.as_ref().map(|_| area));
    }
    Ok(())
}
