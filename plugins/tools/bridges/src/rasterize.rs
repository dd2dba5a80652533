//! `vector_rasterize`.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::prelude::*;
use geowarrant_kit::report::fit;

use crate::burning::{Burner, Merge};

const MAX_CLASSES: usize = 65_534;
const DTYPES: &[(&str, f64, f64)] = &[
    ("uint8", 0.0, 254.0),
    ("int16", -32_767.0, 32_767.0),
    ("uint16", 0.0, 65_534.0),
    ("int32", -2_147_483_647.0, 2_147_483_647.0),
];

/// Burn features into a raster, on the grid of `like` in any CRS or on a new one. A polygon marks the cells whose centres it holds.
#[input]
pub struct VectorRasterize {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: RasterTarget,
    /// A raster whose grid to use. Give this or resolution.
    like: Option<InputRaster>,
    /// A cell's side in the unit of the layer's CRS, which may be degrees.
    resolution: Option<f64>,
    /// The field to burn. Texts become named classes.
    field: Option<String>,
    /// One value to burn for all features, in place of field. Default 1.
    value: Option<f64>,
    /// How to combine features that share a cell. Default last.
    merge: Option<Merge>,
    /// Mark every cell that a feature touches.
    all_touched: Option<bool>,
    /// The value of unmarked cells. Default: nodata, or 0 for sum and count.
    fill: Option<f64>,
    /// The output's data type. Default: the smallest that fits.
    dtype: Option<Dtype>,
    /// The output's nodata value. Default: one that no feature has.
    nodata: Option<Nodata>,
}

#[output]
pub struct Rasterized {
    #[field(flatten)]
    produced: Produced,
    /// How many features the layer has.
    input_count: u64,
    /// How many cells they mark.
    marked_count: u64,
    /// How many of them show in no cell.
    missed_count: u64,
    /// For a field of texts, the name of each code, as far as they fit here.
    class_names: BTreeMap<String, String>,
    /// How the layer was brought into the CRS of like; null if it was in it.
    reconciled: Option<Reconciled>,
}

struct Job {
    layer: Layer,
    field: Option<Field>,
    grid: Grid,
    crs: Option<Crs>,
    reconciler: Option<Reconciler>,
}

impl Tool for VectorRasterize {
    const INDEX_LINE: Option<&str> = Some("(uri, output, like or resolution, field): burn features into a raster");
    const DOMAINS: &[&str] = &["crs_datum", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Rasterized;

    fn plan(&self) -> Result<Plan> {
        let job = self.prepare(false)?;
        self.target.canvas_on(job.grid, job.crs.as_ref(), 1, &self.dtype_for(&[], 1))?;
        let added = job.field.as_ref().filter(|_| self.merge == Some(Merge::Sum));
        let fault = added
            .map(|field| job.layer.quantity(&field.name))
            .transpose()?
            .and_then(|added| added.check(Operation::Total));
        let fault = if added.is_some() { fault } else { self.overwriting(&job)? };
        let plan = Plan::new().unless("burning", fault, [self.source.dataset()]);
        Ok(job.reconciler.iter().fold(plan, |plan, reconciler| reconciler.plan(plan)))
    }

    fn run(&self) -> Result<Rasterized> {
        call::begin_step("Measuring the layer", 0.1);
        let (job, merge) = (self.prepare(true)?, self.merge.unwrap_or(Merge::Last));
        call::begin_step("Reading", 0.3);
        let (shapes, cells, ids) = job.read()?;
        let (values, names) = self.values(job.field.as_ref(), &cells)?;
        let mut without_value = Tally::default();
        without_value.add(&indices_where(&values, |value| value.is_nan()), &ids);

        let fill = self.fill.or(merge.adds().then_some(0.0));
        let burnt: Vec<f64> = values.iter().copied().chain(fill).filter(|value| !value.is_nan()).collect();
        let mut canvas = self.target.canvas_on(
            job.grid,
            job.crs.as_ref(),
            1,
            &self.dtype_for(&burnt, if merge.adds() { values.len() } else { 1 }),
        )?;
        if self.nodata.is_some() || fill.is_some() {
            canvas = canvas.with_nodata(self.nodata.map(|nodata| nodata.0));
        }
        if !names.is_empty() {
            canvas.layout.set_classes(&[vec![String::new()], names.clone()].concat(), &[]);
        }
        let quantity = self.quantity(&job, merge)?;
        quantity.unit.iter().for_each(|unit| canvas.layout.set_label(1, "", unit));
        let canvas = canvas.holding([quantity]);

        call::begin_step("Burning", 1.0);
        let mut burner = Burner::new(&shapes, &values, merge, self.all_touched == Some(true), job.grid.size)?;
        let produced = canvas.try_fill(|window, cells| burner.burn(window, fill.unwrap_or(f64::NAN), cells))?;
        let mut missed = Tally::default();
        missed.add(&burner.missed(), &ids);
        without_value.warn("null_values", "have no value in the field, and mark no cell.");
        let remedy = "They lie outside the grid, under other features, or between cell centres; for the last, pass all_touched or a finer grid";
        missed.warn("features_missed", &format!("show in no cell. {remedy}."));
        if merge == Merge::Sum && job.field.is_some() && job.layer.dimensions()?.iter().any(|dimension| *dimension > 0)
        {
            call::warn(
                "counts_not_conserved",
                "Each cell of a line or polygon gets its whole value, so the cells add up to more than the features do.",
            );
        }
        let mut classes: Vec<_> =
            names.iter().zip(1..).map(|(name, code)| (code.to_string(), clip(name, 100))).collect();
        fit(&mut classes, &mut (report::RESULT_BYTES / 2));
        Ok(Rasterized {
            produced,
            input_count: ids.len() as u64,
            marked_count: burner.marked,
            missed_count: missed.count,
            class_names: classes.into_iter().collect(),
            reconciled: job.reconciler.as_ref().map(Reconciler::report).transpose()?.flatten(),
        })
    }
}

impl VectorRasterize {
    fn prepare(&self, is_exact: bool) -> Result<Job> {
        let (dataset, merge) = (self.source.dataset(), self.merge.unwrap_or(Merge::Last));
        let layer = dataset.layer()?.spatial()?;
        let field = self.field.as_ref().map(|name| layer.field(name)).transpose()?;
        match &field {
            Some(_) if self.value.is_some() => bail_argument!("Give field or value, not both."),
            _ if merge == Merge::Count && (field.is_some() || self.value.is_some()) => {
                bail_argument!("count takes no field or value. To add those up, use merge: sum.");
            }
            Some(field) if !field.is_number() && !matches!(merge, Merge::First | Merge::Last) => {
                bail_argument!("{} is {}, so its classes merge only as first or last.", field.name, field.dtype);
            }
            _ => {}
        }
        let (grid, crs, reconciler) = match (&self.like, self.resolution) {
            (Some(like), None) => {
                let channel = like.dataset().channel(Some(1))?;
                (channel.grid, channel.crs()?, Some(Reconciler::onto_raster(&dataset, &layer, &channel)?))
            }
            (None, Some(side)) if side > 0.0 => {
                (self.grid_over(layer.extent_if(is_exact)?, side, &layer)?, layer.crs()?, None)
            }
            _ => bail_argument!("Give exactly one of like, and a resolution above 0."),
        };
        Ok(Job { layer, field, grid, crs, reconciler })
    }

    /// The fault of keeping one amount of several points in a cell.
    fn overwriting(&self, job: &Job) -> Result<Option<Fault>> {
        let keeps_one = matches!(self.merge, None | Some(Merge::First | Merge::Last));
        let Some(field) = job.field.as_ref().filter(|field| keeps_one && field.is_number()) else { return Ok(None) };
        let (quantity, mut taken) = (job.layer.quantity(&field.name)?, std::collections::HashSet::new());
        if quantity.kind != Kind::Amount || job.layer.dimensions()? != [0] {
            return Ok(None);
        }
        let cells =
            job.read()?.0.bounds().into_iter().flatten().map(|at| [at.min_x, at.min_y].map(|at| at.floor() as i64));
        let lost = cells.filter(|cell| !taken.insert(*cell)).count();
        let fault = quantity
            .fault("counts_not_conserved", &format!("{lost} point(s) share a cell with another, and would be lost."));
        Ok((lost > 0).then(|| fault.better("merge: sum", "keeps the total")))
    }

    fn quantity(&self, job: &Job, merge: Merge) -> Result<Quantity> {
        let are_points = job.layer.dimensions()? == [0];
        let burnt = match &job.field {
            None if merge.adds() && are_points => return Ok(Quantity::derived(Kind::Amount, "it counts points")),
            None if merge.adds() => {
                return Ok(Quantity::derived(Kind::Measure, "it counts the features that meet each cell"));
            }
            None if self.value.is_none_or(|value| value == 1.0) && self.fill.is_none_or(|fill| fill == 0.0) => {
                return Ok(Quantity::derived(Kind::Mask, "it marks where features lie"));
            }
            None => return Ok(Quantity::unknown()),
            Some(field) if !field.is_number() => {
                return Ok(Quantity::derived(Kind::Class, "its values stand for texts"));
            }
            Some(field) => job.layer.quantity(&field.name)?,
        };
        Ok(match burnt.kind {
            _ if are_points && merge.adds() => burnt.after(Operation::Total),
            Kind::Amount | Kind::Measure if !are_points && (burnt.kind == Kind::Amount || burnt.is_tentative) => {
                burnt.copied(Copied::Cells, &job.layer.name())
            }
            _ => self.fill.into_iter().fold(burnt, Quantity::filled_with),
        })
    }

    /// Its edges are multiples of the side, so that grids of different layers line up.
    fn grid_over(&self, extent: Option<Bounds>, side: f64, layer: &Layer) -> Result<Grid> {
        let extent = extent
            .ok_or_else(|| err!("no_data", "{} has no geometry to make a grid over. Pass like.", self.source.uri))?;
        if layer.crs()?.is_some_and(|crs| crs.is_geographic())
            && side >= 5.0
            && side > extent.width().max(extent.height()) / 2.0
        {
            let remedy = format!("For {side} m pass about {:.7}, or reproject the layer first", side / 111_320.0);
            bail_argument!(
                "The layer is in degrees, and cells of {side} degrees would hold it all in a few. {remedy}."
            );
        }
        // A point or line on a cell's edge marks the cell to the right or below.
        let slack: f64 = if layer.dimensions()? == [2] { -1e-9 } else { 1e-9 };
        let (west, north) =
            ((extent.min_x / side - slack.min(0.0)).floor(), (extent.max_y / side + slack.min(0.0)).ceil());
        let [width, height] =
            [extent.max_x / side - west, north - extent.min_y / side].map(|cells| (cells + slack).ceil().max(1.0));
        if width.max(height) > f64::from(i32::MAX) {
            bail!(
                "limit_exceeded",
                "The grid would have {} x {} cells. Choose a coarser resolution.",
                rounded(width),
                rounded(height)
            );
        }
        let transform = Affine { a: side, b: 0.0, c: west * side, d: 0.0, e: -side, f: north * side };
        Ok(Grid { size: Size { width: width as u32, height: height as u32 }, transform })
    }

    /// Each feature's value, with NaN for none, and the names of the classes from 1.
    fn values(&self, field: Option<&Field>, cells: &[Value]) -> Result<(Vec<f64>, Vec<String>)> {
        let Some(field) = field else { return Ok((vec![self.value.unwrap_or(1.0); cells.len()], Vec::new())) };
        if field.is_number() {
            if cells.iter().filter_map(Value::as_i64).any(|whole| whole.unsigned_abs() > 1 << 53) {
                bail!(
                    "values_do_not_fit",
                    "{} has integers beyond 2^53, which cells would round. Renumber them first.",
                    field.name
                );
            }
            return Ok((
                cells
                    .iter()
                    .map(|cell| {
                        geowarrant_kit::vector::number(cell).filter(|value| value.is_finite()).unwrap_or(f64::NAN)
                    })
                    .collect(),
                Vec::new(),
            ));
        }
        let text = |cell: &Value| (!cell.is_null()).then(|| plain(cell));
        let names = Vec::from_iter(cells.iter().filter_map(text).collect::<BTreeSet<_>>());
        if names.len() > MAX_CLASSES {
            bail!(
                "limit_exceeded",
                "{} has more than {MAX_CLASSES} different texts. Burn a numeric field.",
                field.name
            );
        }
        if !names.is_empty() && names.iter().all(|name| name.trim().parse::<f64>().is_ok()) {
            warning!(
                "numbers_as_classes",
                "{} holds numbers as text, so the cells are class codes and not those numbers. CAST it with vector_sql first.",
                field.name
            );
        }
        let code = |cell: &Value| {
            text(cell).and_then(|name| names.binary_search(&name).ok()).map_or(f64::NAN, |place| place as f64 + 1.0)
        };
        Ok((cells.iter().map(code).collect(), names))
    }

    /// For cells that hold the sum of up to `most_added` of these.
    fn dtype_for(&self, values: &[f64], most_added: usize) -> String {
        if let Some(dtype) = self.dtype {
            let name = report::spelled(dtype);
            if !name.starts_with("float") && values.iter().any(|value| value.fract() != 0.0) {
                warning!("values_rounded", "Some values have fractions, which {name} rounds away.");
            }
            return name;
        }
        let bound = |pick: fn(f64, f64) -> f64| {
            let outer = values.iter().map(|value| pick(*value, 0.0));
            if most_added > 1 { outer.sum() } else { outer.fold(0.0, pick) }
        };
        let nodata = self.nodata.map(|nodata| nodata.0);
        let holds = |low: f64, high: f64| {
            low <= bound(f64::min)
                && bound(f64::max) <= high
                && nodata.is_none_or(|nodata| {
                    (low.min(0.0) - f64::from(low < 0.0)..=high + f64::from(low == 0.0)).contains(&nodata)
                })
        };
        let are_whole = values.iter().chain(&nodata).all(|value| value.fract() == 0.0);
        let is_single = most_added == 1 && values.iter().all(|value| f64::from(*value as f32) == *value);
        let whole = DTYPES.iter().find(|(_, low, high)| are_whole && holds(*low, *high)).map(|(name, ..)| *name);
        whole.unwrap_or(if is_single { "float32" } else { "float64" }).to_owned()
    }
}

impl Job {
    /// The shapes in columns and rows, the field's values, and the ids.
    fn read(&self) -> Result<(Geometries, Vec<Value>, Vec<i64>)> {
        let (mut shapes, mut cells, mut ids, mut repairs) =
            (Geometries::join(&[])?, Vec::new(), Vec::new(), Repairs::default());
        let transform = self.grid.transform;
        let [right, down] = [Point::new(1.0, 0.0), Point::new(0.0, 1.0)].map(|step| transform.cells_in(step));
        self.layer.for_each_batch(|batch| {
            let valid = repairs.apply(batch.geometries(), &batch.ids())?;
            let placed = self
                .reconciler
                .iter()
                .try_fold(valid, |valid, reconciler| reconciler.near(valid).map(|(near, _)| near))?;
            // From the corner first, which keeps a vertex on a cell's edge exactly there.
            let in_cells =
                placed.shifted(-transform.c, -transform.f)?.affine((right.x, down.x, 0.0, right.y, down.y, 0.0))?;
            shapes = Geometries::join(&[&shapes, &in_cells])?;
            ids.extend(batch.ids());
            cells.extend(self.field.as_ref().map(|field| batch.cells(field)).transpose()?.unwrap_or_default());
            cells.resize(ids.len(), Value::Null);
            Ok(())
        })?;
        repairs.warn_of_repairs();
        Ok((shapes, cells, ids))
    }
}
