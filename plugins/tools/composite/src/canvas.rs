//! The output's type and description.

use geowarrant_kit::prelude::*;

use crate::frame::Frame;
use crate::groups::{Group, numbers};
use crate::units::Derived;
use crate::{RasterComposite, agreement};

const MOST_DESCRIBED_BANDS: usize = 64;

impl RasterComposite {
    /// A method that picks one of the values keeps their type and meaning, if the inputs agree on those. It then reads stored values.
    pub fn as_stored(
        &self,
        scenes: &mut [Scene],
        frame: &Frame,
        groups: &[Group],
        statistic: Statistic,
        may_have_gaps: bool,
    ) -> Result<Option<Canvas>> {
        let (first, band) = (&scenes[0], scenes[0].channels[0].band()?);
        let (dtype, mut nodata, mut may_have_gaps) = (band.dtype(), band.nodata(), may_have_gaps);
        let mut agree = matches!(
            statistic,
            Statistic::First | Statistic::Last | Statistic::Min | Statistic::Max | Statistic::Majority
        );
        if !agree {
            return Ok(None);
        }
        for (channel, like) in agreement::distinct(scenes).flat_map(|scene| scene.channels.iter().zip(&first.channels))
        {
            let own = channel.band()?;
            agree &= own.dtype() == dtype && channel.scaling == like.scaling && channel.scaling.scale > 0.0;
            nodata = nodata.filter(|value| own.nodata().map(f64::to_bits) == Some(value.to_bits()));
            may_have_gaps |= !own.masks().is_empty();
        }
        let wider = match dtype.as_str() {
            _ if !agree || dtype.ends_with("int64") => return Ok(None),
            _ if nodata.is_some() || band.is_float() || !may_have_gaps => &dtype,
            "int8" => "int16",
            "uint8" => "uint16",
            "int16" | "uint16" => "int32",
            _ => "float64",
        };
        if wider != dtype {
            warning!(
                "dtype_changed",
                "The inputs share no nodata value, so the output is {wider}, which has one to spare. Pass src_nodata to keep {dtype}."
            );
        }
        let (like, bands) =
            (&first.channels[0], first.channels.iter().map(|channel| channel.index).collect::<Vec<_>>());
        let (crs, count) = (like.crs()?, (bands.len() * groups.len()) as u32);

        let canvas = if first.is_step || self.grouping.is_asked_for() || like.raster.crs()?.is_none() {
            let canvas = self.target.canvas_on(frame.grid, crs.as_ref(), count, wider)?;
            for (place, channel) in first.channels.iter().enumerate() {
                let (own, name) = (channel.band()?, name_of(first, place)?);
                numbers(groups, place, bands.len()).for_each(|number| canvas.layout.set_classes_like(number, &own));
                self.grouping.label(
                    &canvas.layout,
                    groups,
                    [place, bands.len()],
                    &name,
                    &own.unit().unwrap_or_default(),
                );
            }
            canvas
        } else {
            let layout = RasterLayout::like(self.target.output.name(), &like.raster, &bands, wider)?;
            layout.set_grid(frame.grid);
            agreement::own_tags(scenes).iter().for_each(|name| layout.set_tag(name, ""));
            self.target.canvas_from(layout, frame.grid, crs.as_ref(), count, wider)?
        };
        for (number, channel) in (1..=count).zip(first.channels.iter().cycle()) {
            let own = channel.band()?;
            if (own.scale(), own.offset()) != (1.0, 0.0) {
                canvas.layout.set_scaling(number, channel.scaling.scale, channel.scaling.offset);
            }
        }
        let canvas =
            if nodata.is_some() || (!may_have_gaps && !band.is_float()) { canvas.with_nodata(nodata) } else { canvas };
        let quantities = like.raster.quantities(&like.dataset, &bands)?;
        scenes.iter_mut().flat_map(|scene| &mut scene.channels).for_each(|channel| channel.scaling = Scaling::NONE);
        Ok(Some(canvas.holding(for_each_group(quantities, groups))))
    }

    pub fn computed(
        &self,
        scenes: &[Scene],
        frame: &Frame,
        groups: &[Group],
        statistic: Statistic,
        derived: Derived,
    ) -> Result<Canvas> {
        let (channels, like) = (&scenes[0].channels, &scenes[0].channels[0]);
        let is_wide = agreement::distinct(scenes)
            .map(|scene| scene.channels[0].is_wide())
            .collect::<Result<Vec<_>>>()?
            .contains(&true);
        let gives_dates = matches!(statistic, Statistic::DateOfMin | Statistic::DateOfMax);
        let dtype = if statistic == Statistic::Count {
            if scenes.len() < usize::from(u16::MAX) { "uint16" } else { "uint32" }
        } else if gives_dates {
            "int32"
        } else if is_wide {
            "float64"
        } else {
            "float32"
        };
        let canvas =
            self.target.canvas_on(frame.grid, like.crs()?.as_ref(), (channels.len() * groups.len()) as u32, dtype)?;
        for (place, channel) in channels.iter().enumerate() {
            let unit = derived.of(channel.unit()?).unwrap_or_default();
            let name = if matches!(derived, Derived::None) { String::new() } else { name_of(&scenes[0], place)? };
            self.grouping.label(&canvas.layout, groups, [place, channels.len()], &name, &unit);
        }
        let reduced = |channel: &Channel| {
            let mut quantity = statistic.quantity_of(&channel.quantity()?, true);
            quantity.unit = if let Derived::Per(_) = derived { None } else { derived.of(quantity.unit) };
            Ok(quantity)
        };
        Ok(canvas.holding(for_each_group(
            channels.iter().take(MOST_DESCRIBED_BANDS).map(reduced).collect::<Result<_>>()?,
            groups,
        )))
    }
}

/// A step's own description, such as its date, does not hold for the output.
pub fn name_of(scene: &Scene, place: usize) -> Result<String> {
    let own = scene.channels[place].band()?.description().filter(|_| !scene.is_step);
    Ok(scene.names.get(place).cloned().or(own).unwrap_or_default())
}

fn for_each_group(quantities: Vec<Quantity>, groups: &[Group]) -> impl Iterator<Item = Quantity> {
    let count = if quantities.len() == 1 {
        groups.len().min(MOST_DESCRIBED_BANDS)
    } else {
        (groups.len() * quantities.len()).min(2000)
    };
    quantities.into_iter().cycle().take(count)
}
