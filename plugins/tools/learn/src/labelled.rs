//! Labelled features on a raster's grid, and the raster's values under them.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

const MOST_FEATURES: u64 = 500_000;
/// Of one rasterized shape.
const MOST_CELLS: f64 = 4e6;
const TILE: u32 = 256;
/// Maps name their training data in it.
const TRAINING_TAG: &str = "TRAINING";
const FORMAT_VERSION: u32 = 1;

pub type Cell = [u32; 2];

/// A layer, and how it is read.
#[message]
#[derive(Clone)]
pub struct Origin {
    pub uri: String,
    pub layer: Option<String>,
    pub crs: Option<String>,
}

#[message]
struct Tag {
    version: u32,
    training: Origin,
}

impl Origin {
    pub fn dataset(&self) -> Dataset {
        Dataset::new(&self.uri, "vector").with("layer", self.layer.as_ref()).with("src_crs", self.crs.as_ref())
    }

    pub fn of_map(raster: &Raster) -> Option<Self> {
        let tag = raster.tags().into_iter().find(|tag| tag.name == TRAINING_TAG)?;
        from_json::<Tag>(&tag.value).ok().filter(|tag| tag.version == FORMAT_VERSION).map(|tag| tag.training)
    }

    pub fn keep(&self, layout: &RasterLayout) {
        layout.set_tag(TRAINING_TAG, &json!(Tag { version: FORMAT_VERSION, training: self.clone() }).to_string());
    }
}

/// Each part of a feature counts by itself, since people often dissolve their polygons by class.
pub struct Features {
    pub layer: Layer,
    pub reconciler: Reconciler,
    batch: Batch,
    /// In the raster's columns and rows.
    pub parts: Geometries,
    /// For each part, its feature.
    owners: Vec<u32>,
}

impl Features {
    /// `noun` names its arguments, as in `training_crs`.
    pub fn open(origin: &Origin, noun: &str, channel: &Channel) -> Result<Self> {
        let (dataset, names) = (origin.dataset(), [format!("{noun}_layer"), format!("{noun}_crs")]);
        let renamed = |error: Error| error.for_input(noun, &[("layer", &names[0]), ("src_crs", &names[1])]);
        let layer = dataset.layer().and_then(Layer::spatial).map_err(renamed)?;
        if layer.feature_count()? > MOST_FEATURES {
            bail!("limit_exceeded", "{} has over {MOST_FEATURES} features. Take a sample of them.", origin.uri);
        }
        let (reconciler, batch) =
            (Reconciler::onto_raster(&dataset, &layer, channel).map_err(renamed)?, layer.read_all()?);
        let (shapes, _) = reconciler.near(batch.geometries().made_valid(&origin.uri)?)?;
        let (parts, owners) = shapes.in_cells(&channel.grid.transform)?.explode()?;
        Ok(Self { layer, reconciler, batch, parts, owners })
    }

    /// For each part. Text is trimmed, and null where none is left.
    pub fn labels(&self, field: &str) -> Result<Vec<Value>> {
        let tidy = |cell: Value| {
            cell.as_str().map(str::trim).map_or(cell.clone(), |text| Some(text).filter(|own| !own.is_empty()).into())
        };
        let cells = Vec::from_iter(self.batch.cells(&self.layer.field(field)?)?.into_iter().map(tidy));
        Ok(self.owners.iter().map(|owner| cells[*owner as usize].clone()).collect())
    }

    /// For each part: the cells whose centres it covers, or else those that it touches. Beyond `most` in all, large parts are thinned evenly.
    pub fn cells(&self, size: Size, most: usize) -> Result<Vec<Vec<Cell>>> {
        let (whole, areas) = (
            size.rectangle(),
            Vec::from_iter(self.parts.measures().into_iter().map(|own| own.area.min(size.cells() as f64))),
        );
        let allowance = allowance(areas.clone(), most as f64);
        let of_part = |(part, bounds): (u32, Option<Bounds>)| {
            let is_on = |own: &Bounds| {
                own.max_x >= 0.0 && own.max_y >= 0.0 && own.min_x < whole.max_x && own.min_y < whole.max_y
            };
            let Some(bounds) = bounds.filter(is_on) else { return Ok(Vec::new()) };
            let [left, top] = [bounds.min_x, bounds.min_y].map(|edge| edge.max(0.0).floor());
            let [width, height] = [bounds.max_x.min(whole.max_x) - left, bounds.max_y.min(whole.max_y) - top]
                .map(|length| length.ceil().max(1.0));
            if width * height == 1.0 {
                return Ok(vec![[left as u32, top as u32]]);
            }
            call::progress(0.0)?;
            let step = (areas[part as usize].min(width * height) / allowance)
                .max(width * height / MOST_CELLS)
                .sqrt()
                .ceil()
                .max(1.0);
            let [across, down] = [width, height].map(|length| (length / step).ceil() as u32);
            // So that the centre of each coarse cell is that of a fine one.
            let shift = |edge: f64| 0.5 - (edge + 0.5) / step;
            let shape =
                self.parts.select(&[part])?.affine((step.recip(), 0.0, shift(left), 0.0, step.recip(), shift(top)))?;
            let mut marks = shape.rasterize(across, down, false)?;
            if !marks.contains(&1) && step == 1.0 {
                marks = shape.rasterize(across, down, true)?;
            }
            let cell =
                |place: u32| [left as u32 + place % across * step as u32, top as u32 + place / across * step as u32];
            Ok(indices_where(marks, |mark| mark == 1).into_iter().map(cell).collect())
        };
        (0..).zip(self.parts.bounds()).map(of_part).collect()
    }
}

/// The largest area that any one may keep, for all to come to `most`.
fn allowance(mut areas: Vec<f64>, mut most: f64) -> f64 {
    areas.sort_by(f64::total_cmp);
    for (place, area) in areas.iter().enumerate() {
        let share = most / (areas.len() - place) as f64;
        if *area > share {
            return share.max(4.0);
        }
        most -= area;
    }
    f64::INFINITY
}

#[message]
struct Picking;

impl Kernel for Picking {
    /// Places in the block.
    type Task = Vec<u32>;
    type Summary = Vec<f64>;

    fn work(&self, block: &mut Block, places: Vec<u32>) -> Result<Vec<f64>> {
        Ok(places.into_iter().flat_map(|place| block.inputs.iter().map(move |band| band[place as usize])).collect())
    }
}

/// Cell after cell, each with all its bands. NaN for nodata.
pub fn values_at(channels: &[Channel], cells: &[Cell]) -> Result<Vec<f64>> {
    let mut tiles = BTreeMap::<Cell, Vec<usize>>::new();
    cells
        .iter()
        .enumerate()
        .for_each(|(number, [column, row])| tiles.entry([row / TILE, column / TILE]).or_default().push(number));
    let task = |members: &Vec<usize>| {
        let along = |axis: usize| members.iter().map(move |member| cells[*member][axis]);
        let ([column, row], [right, bottom]) =
            ([0, 1].map(|axis| along(axis).min().unwrap_or(0)), [0, 1].map(|axis| along(axis).max().unwrap_or(0)));
        let window = Window { column, row, width: right + 1 - column, height: bottom + 1 - row };
        (window, along(0).zip(along(1)).map(|(x, y)| (y - row) * window.width + x - column).collect())
    };
    let (mut values, mut members, bands) =
        (vec![0.0; cells.len() * channels.len()], tiles.values().flatten(), channels.len());
    channels.iter().fold(Blocks::new(channels[0].grid.size), Blocks::input).run(
        &Picking,
        tiles.values().map(task),
        |found| {
            found
                .chunks(bands)
                .zip(members.by_ref())
                .for_each(|(own, member)| values[member * bands..][..bands].copy_from_slice(own));
            Ok(())
        },
    )?;
    Ok(values)
}

/// A label as a class code, if it is a whole number or the text of one.
pub fn code_of(label: &Value) -> Option<i32> {
    let number = label.as_f64().or_else(|| label.as_str()?.parse().ok()).or(label.as_bool().map(f64::from))?;
    (number.fract() == 0.0 && number.abs() < 1e9).then_some(number as i32)
}
