//! `vector_clip`.

use geowarrant_kit::prelude::*;

use crate::Flattened;

/// In metres. A mask from another CRS misses a border that it shares with the layer by less than this.
const SLIVER_WIDTH: f64 = 0.01;
/// What keeps this much of a feature stands for all of it.
const WHOLE_SHARE: f64 = 0.99;

/// Cut a layer to a box, or to the polygons of a mask in any CRS. Polygons stay polygons and lines stay lines: mere contact leaves nothing.
/// Invalid geometry is repaired and reported. To select whole features, use vector_query.
#[input]
pub struct VectorClip {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// The box to cut to: [minx, miny, maxx, maxy]. Give this or mask.
    #[arg(length = 4..=4)]
    bounds: Option<Vec<f64>>,
    /// The polygons to cut to: a vector file or query:// handle.
    mask: Option<InputVector>,
    /// Which layer of the mask.
    mask_layer: Option<String>,
    /// The CRS of bounds (default: the layer's), or the mask's true CRS.
    mask_crs: Option<String>,
}

#[output]
pub struct Clipped {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many features the input has.
    input_count: u64,
    /// `bbox` or `mask`.
    clip_method: &'static str,
    /// How many geometries were invalid, and were repaired first.
    repaired_count: u64,
}

/// What cuts, in the layer's CRS.
struct Cutter {
    region: Region,
    extent: Option<Bounds>,
    /// In the CRS's unit, for a mask that was reprojected.
    sliver_width: Option<f64>,
}

#[derive(Default)]
struct Report {
    repairs: Repairs,
    flattened: Flattened,
    nowhere: Tally,
    slivers: Tally,
    /// Whether some feature has lost a part.
    is_cut: bool,
}

impl Tool for VectorClip {
    const DOMAINS: &[&str] = &["spatial_query"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Clipped;

    fn plan(&self) -> Result<Plan> {
        self.say_need()?;
        let layer = self.source.dataset().layer()?.spatial()?;
        Export::of(self.target.output.name(), &layer)?;
        match (&self.bounds, &self.mask) {
            (Some(bounds), None) => {
                self.read_box(bounds, &layer)?;
                let plan = Plan::new().decide("spatial_query", json!({"geometry": bounds}), &self.source);
                Ok(plan.with_all(facts::SpatialQuery {
                    geometry_crs: self.mask_crs.clone(),
                    crs_argument: Some("mask_crs".to_owned()),
                }))
            }
            (None, Some(mask)) => self.open_mask(mask).map(|_| Plan::new()),
            _ => Err(Error::invalid_argument("Give exactly one of bounds and mask.")),
        }
    }

    fn run(&self) -> Result<Clipped> {
        let layer = self.source.dataset().layer()?;
        let (mut export, input_count, extent) =
            (Export::of(self.target.output.name(), &layer)?, layer.feature_count()?, layer.extent()?);
        call::begin_step("Reading the mask", 0.05);
        let cutter = self.cutter(&layer, extent)?;
        cutter.extent.into_iter().for_each(|bounds| layer.narrow(bounds));
        call::begin_step("Clipping", 1.0);
        let (written, report) = export.write(|sink| {
            let mut report = Report::default();
            layer.for_each_batch(|batch| cutter.cut(&batch, &mut report, sink))?;
            let numbers = layer.fields().into_iter().filter(|field| report.is_cut && field.is_number());
            layer.mark_copied(&Vec::from_iter(numbers.map(|field| field.name)), Copied::Pieces, &layer.name())?;
            Ok(report)
        })?;
        report.warn();
        if written.feature_count == 0 {
            let [cut, data] = [cutter.extent, extent]
                .map(|bounds| bounds.map_or("nothing near it".to_owned(), |bounds| bounds.text()));
            warning!(
                "empty_output",
                "No feature lies inside. In the layer's CRS the layer covers {data}, and what cuts it covers {cut}."
            );
        }
        let clip_method = if self.mask.is_some() { "mask" } else { "bbox" };
        Ok(Clipped {
            output: OutputRef::new(
                self.target.output.name(),
                json!({"clip_method": clip_method, "feature_count": written.feature_count}),
            ),
            written,
            input_count,
            clip_method,
            repaired_count: report.repairs.count(),
        })
    }
}

impl VectorClip {
    fn read_box(&self, bounds: &[f64], layer: &Layer) -> Result<(Geometries, Option<Crs>)> {
        let crs = self.mask_crs.as_deref().map(Crs::parse).transpose()?.or(layer.crs()?);
        let bounds = Place(json!(bounds)).bounds(crs.as_ref().and_then(Crs::turn_of_longitude))?;
        if bounds.width() * bounds.height() == 0.0 {
            bail_argument!("bounds has no area. Give [minx, miny, maxx, maxy], each maximum above its minimum.");
        }
        Ok((Geometries::rectangle(&bounds)?, crs))
    }

    fn open_mask(&self, mask: &InputVector) -> Result<Layer> {
        let dataset = mask.dataset().with("layer", self.mask_layer.as_ref()).with("src_crs", self.mask_crs.as_ref());
        dataset
            .layer()
            .and_then(Layer::spatial)
            .map_err(|error| error.for_input("mask", &[("layer", "mask_layer"), ("src_crs", "mask_crs")]))
    }

    /// So that a feature service is asked only for what lies near.
    fn say_need(&self) -> Result<()> {
        let (bounds, crs) = match (self.bounds.as_deref(), &self.mask) {
            (Some(&[west, south, east, north]), None) => {
                (Some(Bounds::new(west, south, east, north)), self.mask_crs.clone())
            }
            (None, Some(mask)) if self.source.uri.name().contains("://") => {
                let layer = self.open_mask(mask)?;
                (layer.extent_if(true)?, layer.crs()?.map(|crs| crs.text()))
            }
            _ => return Ok(()),
        };
        Vector::need_only(&self.source.dataset(), bounds, crs.as_deref(), None)
    }

    fn read_mask(&self, mask: &InputVector) -> Result<(Geometries, Option<Crs>)> {
        let (layer, mut all) = (self.open_mask(mask)?, Geometries::join(&[])?);
        layer.for_each_batch(|batch| Geometries::join(&[&all, &batch.geometries()]).map(|joined| all = joined))?;
        let all = all.made_valid(&format!("The mask {mask}"))?;
        let polygons = all.select(&indices_where(all.measures(), |measure| measure.area > 0.0))?;
        match (polygons.type_codes().len(), all.bounds().iter().flatten().count()) {
            (0, _) => {
                bail_argument!("The mask {mask} holds no polygon. Buffer it first, or give bounds.");
            }
            (used, count) if used < count => warning!(
                "mask_not_polygons",
                "{} point or line feature(s) of the mask enclose nothing, and were not used.",
                count - used
            ),
            _ => {}
        }
        Ok((polygons, layer.crs()?))
    }

    fn cutter(&self, layer: &Layer, extent: Option<Bounds>) -> Result<Cutter> {
        let (shapes, own_crs) = match &self.mask {
            Some(mask) => self.read_mask(mask)?,
            None => self.read_box(self.bounds.as_deref().unwrap_or_default(), layer)?,
        };
        let crs = layer.crs()?;
        let (shapes, sliver_width) = match (own_crs, &crs) {
            (Some(own), Some(crs)) if own.text() != crs.text() => (
                shapes.brought_into(&own, crs, |is_exact| layer.extent_if(is_exact))?,
                Some(SLIVER_WIDTH / crs.metres_per_unit()),
            ),
            (Some(_), None) => return Err(Crs::missing(self.source.uri.name())),
            (None, Some(_)) => {
                bail!(
                    "missing_crs",
                    "The mask has no CRS, so it cannot be placed on the layer. State it with mask_crs."
                );
            }
            _ => (shapes, None),
        };
        let shapes = shapes.with_turns(crs.as_ref().and_then(Crs::period), extent)?;
        Ok(Cutter { region: Region::of(&shapes)?, extent: shapes.extent(), sliver_width })
    }
}

impl Cutter {
    fn cut(&self, whole: &Batch, report: &mut Report, sink: &mut Sink) -> Result<()> {
        let bounds = whole.geometries().bounds();
        report.nowhere.add(&indices_where(&bounds, Option::is_none), &whole.ids());
        let near = whole.select(&indices_where(bounds, |bounds| {
            bounds.zip(self.extent).is_some_and(|(own, cutter)| own.meets(&cutter))
        }))?;
        let ids = near.ids();
        let valid = report.repairs.apply(near.geometries(), &ids)?;
        let cut = valid.clip(&self.region)?;
        report.flattened.compare(&near, &cut, &ids);

        let slivers = self.slivers(&valid, &cut);
        report.slivers.add(&slivers, &ids);
        // One that collapsed in repair is kept, as its warning says.
        let mut kept =
            indices_where(valid.present().into_iter().zip(cut.present()), |(before, after)| after || !before);
        kept.retain(|index| slivers.binary_search(index).is_err());
        if !report.is_cut {
            let [before, after] = [&valid, &cut].map(Geometries::measures);
            let size = |measure: Measure| if measure.area > 0.0 { measure.area } else { measure.length };
            report.is_cut =
                kept.iter().any(|index| size(after[*index as usize]) < WHOLE_SHARE * size(before[*index as usize]));
        }
        sink.write(&near.select(&kept)?, cut.select(&kept)?)
    }

    /// What is left of a feature that only touches the mask, once rounding has moved the mask a little.
    fn slivers(&self, before: &Geometries, after: &Geometries) -> Vec<u32> {
        let Some(width) = self.sliver_width else { return Vec::new() };
        indices_where(before.measures().into_iter().zip(after.measures()), |(before, after)| match before.area > 0.0 {
            true => after.area > 0.0 && after.area < before.area / 100.0 && 2.0 * after.area / after.length < width,
            false => after.length > 0.0 && after.length < (before.length / 100.0).min(width),
        })
    }
}

impl Report {
    fn warn(&self) {
        self.repairs.warn();
        self.flattened.warn();
        self.nowhere.warn("without_geometry", "have no geometry, so they lie nowhere and are not in the output.");
        self.slivers.warn(
            "slivers_dropped",
            "reach less than 1 cm into the reprojected mask, which is within rounding, and were left out.",
        );
    }
}
