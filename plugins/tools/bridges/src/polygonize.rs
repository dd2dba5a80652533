//! `raster_polygonize`.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::Evidence;
use geowarrant_kit::raster::outline;

use crate::patches::{self, Patches};

/// Patches this small on average, in this number, are those of a surface and not of classes.
const FEW_CELLS: u64 = 3;
const MANY_PATCHES: u64 = 1000;

/// Trace each patch of equal cells as a valid polygon, with `value`, any `class` name, `cell_count` and ground `area_m2`. Nodata is left out.
#[input]
pub struct RasterPolygonize {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: VectorTarget,
    /// Only cells with these values.
    values: Option<Vec<f64>>,
    /// 4, the default, or 8 to join cells at their corners too.
    connectivity: Option<u32>,
}

#[output]
pub struct Polygonized {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many cells the polygons hold.
    cell_count: u64,
    /// Their area on the ground; null without a CRS.
    area_m2: Option<f64>,
    /// The scale and offset that were applied.
    scaling: Scaling,
}

struct Job {
    channel: Channel,
    /// By the bits of a value.
    names: HashMap<u64, String>,
    is_whole: bool,
    has_area: bool,
    layer: Layer,
    export: Export,
}

impl Tool for RasterPolygonize {
    const INDEX_LINE: Option<&str> = Some("(uri, output): patches of equal cells as polygons");
    const DOMAINS: &[&str] = &["quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Polygonized;

    fn plan(&self) -> Result<Plan> {
        let Job { channel, is_whole, .. } = self.prepare()?;
        patches::room(&channel)?;
        let quantity = channel.quantity()?;
        let is_surface =
            !is_whole && self.values.is_none() && quantity.evidence == Evidence::Derived && quantity.role.is_some();
        let fault = match is_surface && channel.sample()?.levels(1000).is_none() {
            true => Some(
                quantity.fault("not_classes", "Hardly two cells are equal, so each would be a polygon of its own."),
            ),
            false => None,
        };
        Ok(Plan::new().unless(
            "polygonize",
            fault.map(|fault| fault.better("raster_classify first", "makes patches")),
            [channel.dataset],
        ))
    }

    fn run(&self) -> Result<Polygonized> {
        let Job { channel, names, is_whole, has_area, layer, mut export } = self.prepare()?;
        channel.warn_of_fill()?;
        let mut quantity = channel.quantity()?;
        if quantity.kind == Kind::Amount {
            quantity =
                Quantity::derived(Kind::Density, "it is the amount in each of a patch's cells").with_base("cell_count");
        }
        quantity.support = None;
        layer.set_quantity("value", &quantity);
        call::begin_step("Finding patches", 0.3);
        let footprints = has_area.then(|| channel.footprints()).transpose()?;
        let patches = Patches::find(&channel, self.connectivity == Some(8), footprints.as_ref())?;
        let (is_single, (tops, starts)) = (channel.is_single()?, patches.tops());
        let is_wanted = |value: f64| {
            self.values
                .as_ref()
                .is_none_or(|all| all.iter().any(|one| *one == value || (is_single && f64::from(*one as f32) == value)))
        };
        let wanted = || patches.all.iter().enumerate().skip(1).filter(|(_, patch)| is_wanted(patch.value));
        let range = wanted()
            .fold((0.0, 0.0), |(low, high): (f64, f64), (_, patch)| (low.min(patch.value), high.max(patch.value)));
        channel.band()?.warn_of_rounding(channel.index, range);

        call::begin_step("Tracing", 1.0);
        let (written, ()) = export.write(|sink| {
            let mut drawing = Drawing::new(&layer, None, sink, channel.grid.transform);
            for (label, patch) in wanted() {
                let own_tops = &tops[starts[label] as usize..starts[label + 1] as usize];
                let polygons =
                    outline::polygons(patches.stride, own_tops, |cell| patches.labels[cell] as usize == label);
                let mut row = vec![if is_whole { (patch.value as i64).into() } else { patch.value.into() }];
                row.extend((!names.is_empty()).then(|| names.get(&patch.value.to_bits()).cloned().into()));
                row.push(patch.cells.into());
                row.extend(has_area.then(|| patch.area.into()));
                if self.connectivity == Some(8) {
                    drawing.polygons(&polygons, row)?
                } else {
                    drawing.polygon(&polygons[0], row)?
                }
                if label % 4096 == 0 {
                    call::progress(label as f64 / patches.all.len() as f64)?;
                }
            }
            drawing.finish()
        })?;
        let cell_count: u64 = wanted().map(|(_, patch)| patch.cells).sum();
        if written.feature_count == 0 {
            call::warn("empty_output", "No cell has data, or one of the values asked for.");
        } else if written.feature_count > MANY_PATCHES
            && cell_count < FEW_CELLS * written.feature_count
            && channel.kind()? != DataKind::Categorical
        {
            call::warn(
                "not_classes",
                "Most polygons are a cell or two, as on a continuous surface. Use raster_classify first, or raster_contour.",
            );
        }
        Ok(Polygonized {
            output: OutputRef::new(self.target.output.name(), json!({"feature_count": written.feature_count})),
            written,
            cell_count,
            area_m2: has_area.then(|| wanted().fold(0.0, |sum, (_, patch)| sum + patch.area)),
            scaling: channel.scaling,
        })
    }
}

impl RasterPolygonize {
    fn prepare(&self) -> Result<Job> {
        let geometry_type = match self.connectivity {
            None | Some(4) => GeometryType::Polygon,
            Some(8) => GeometryType::MultiPolygon,
            Some(_) => bail_argument!("connectivity is 4 or 8."),
        };
        let channel = self.source.channel(self.band)?;
        let (band, crs, output) = (channel.band()?, channel.crs()?, self.target.output.name());
        let is_stored = channel.scaling == Scaling::NONE;
        let names: HashMap<_, _> = band
            .class_names()
            .into_iter()
            .filter(|_| is_stored)
            .map(|class| (class.value.to_bits(), class.name))
            .collect();
        let (is_whole, has_area) = (is_stored && !band.is_float(), crs.is_some());
        let fields = [
            Some(Field::new("value", if is_whole { "int64" } else { "float64" })),
            (!names.is_empty()).then(|| Field::new("class", "text")),
            Some(Field::new("cell_count", "int64")),
            has_area.then(|| Field::new("area_m2", "float64")),
        ];
        let layer =
            Layer::define(output, None, &fields.into_iter().flatten().collect::<Vec<_>>(), Some(geometry_type.code()))?;
        let export = Export::in_crs(output, &layer, crs)?;
        Ok(Job { channel, names, is_whole, has_area, layer, export })
    }
}
