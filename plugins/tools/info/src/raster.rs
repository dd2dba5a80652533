//! `raster_info`.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use geowarrant_kit::quantity::Statement;

use crate::{CrsFacts, warn_of_missing_crs};

const MAX_LISTED_BANDS: u32 = 200;
const MAX_DESCRIBED_BANDS: usize = 16;
const MAX_LISTED_VALUES: usize = 100;
const MAX_TAG_CHARACTERS: usize = 300;

/// Describe a raster: format, CRS, grid, ground cell size, bands, nodata, and whether it holds measurements or classes.
/// Call it before any other tool on a new file. It lists a cube's variables and dimensions, and an archive's members.
#[input]
pub struct RasterInfo {
    #[arg(flatten)]
    pub source: RasterSource,
    /// The band that the top-level fields describe, and that `bands` starts at. Default 1.
    #[arg(range = 1..)]
    pub band: Option<u32>,
    /// States what the values mean, for band or else for all. Remembered.
    pub quantity: Option<Statement>,
}

#[output]
pub struct Description {
    /// The file's absolute path.
    pub path: InputPath,
    /// GDAL's name for the format.
    driver: String,
    #[field(flatten)]
    crs: CrsFacts,
    /// Columns; 0 until a variable is chosen.
    width: u32,
    /// The number of rows.
    height: u32,
    /// The number of bands.
    count: u32,
    /// [a, b, c, d, e, f] with x = a·column + b·row + c and y = d·column + e·row + f. Null on an uneven grid.
    transform: Option<[f64; 6]>,
    /// [minx, miny, maxx, maxy] in the CRS, round all four corners.
    bounds: Option<[f64; 4]>,
    /// [west, south, east, north]; west exceeds east across the antimeridian.
    bounds_wgs84: Option<[f64; 4]>,
    /// A cell's width and height in the CRS's unit.
    resolution: Option<[f64; 2]>,
    /// The central cell's width and height on the ground, in metres.
    ground_cell_size_m: Option<[f64; 2]>,
    /// How many ground control points it has.
    gcp_count: usize,
    #[field(flatten)]
    cells: CellFacts,
    /// Inferred, unless stated or tagged.
    data_kind: Option<DataKind>,
    /// How the kind is known.
    data_kind_reason: Option<String>,
    /// What the values mean, and how that is known.
    quantity: Option<Quantity>,
    /// How much coarser each overview is.
    overview_levels: Vec<u32>,
    /// What is known of each band.
    bands: Vec<BandFacts>,
    /// Class names by stored value.
    class_names: BTreeMap<String, String>,
    /// Its dimensions beside columns and rows, for select. Before a variable is chosen, those of all.
    dimensions: Vec<Axis>,
    /// The rasters in a file that holds several.
    subdatasets: Vec<Subdataset>,
    /// The dataset's metadata.
    tags: BTreeMap<String, String>,
}

#[output]
#[derive(Default)]
struct CellFacts {
    /// NumPy's name for the type.
    dtype: Option<String>,
    /// The value that marks a cell as missing.
    nodata: Option<Nodata>,
    /// What hides cells: none, nodata, alpha or mask, joined by + if several.
    mask_kind: Option<String>,
    /// Stored values outside it are hidden too.
    #[field(omit_if_empty)]
    valid_range: Option<[Nodata; 2]>,
    /// The unit of the scaled values.
    unit: Option<String>,
    /// Real value = stored value · scale + offset.
    scale: Option<f64>,
    /// What is added to a stored value after scale.
    offset: Option<f64>,
}

#[output]
struct BandFacts {
    /// The band's number.
    band: u32,
    /// The band's name.
    description: Option<String>,
    /// gray, palette, red, alpha and so on.
    color_interpretation: String,
    #[field(flatten)]
    cells: CellFacts,
    /// What its values mean. Given for the first 16 that are listed, unless they are steps of one variable.
    #[field(omit_if_empty)]
    quantity: Option<Quantity>,
    /// Its place along the file's other dimensions, such as time, as stored.
    #[field(omit_if_empty)]
    dimensions: BTreeMap<String, String>,
}

#[output]
struct Axis {
    /// The key in select.
    name: String,
    /// The unit of the values, unless they are dates.
    unit: Option<String>,
    /// How many values it has.
    size: usize,
    /// Of more than 100, the first 10 and the last.
    values: Vec<Value>,
}

impl Axis {
    fn of(Dimension { name, unit, values, .. }: &Dimension) -> Self {
        let is_listed =
            |(place, _): &(usize, _)| values.len() <= MAX_LISTED_VALUES || *place < 10 || place + 1 == values.len();
        let typed = |(_, text): (_, &String)| {
            from_json(text).ok().filter(Value::is_number).unwrap_or_else(|| report::clip(text, 100).into())
        };
        Self {
            name: name.clone(),
            unit: unit.clone(),
            size: values.len(),
            values: values.iter().enumerate().filter(is_listed).map(typed).collect(),
        }
    }
}

#[output]
struct Subdataset {
    /// The value for the `variable` argument.
    variable: String,
    /// The subdataset's size, name and type.
    description: String,
}

impl Tool for RasterInfo {
    const PURE: bool = true;
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Description;

    fn run(&self) -> Result<Description> {
        self.quantity.iter().try_for_each(Statement::check)?;
        let dataset = self.source.dataset();
        let raster = Raster::open(&dataset)?;
        let (size, count, index) = (raster.size(), raster.band_count(), self.band.unwrap_or(1));
        let band = (count > 0).then(|| raster.band(index)).transpose()?;
        let kind = (count > 0).then(|| raster.quantity(&dataset, index)).transpose()?;
        let (crs, transform) = (raster.crs()?, raster.transform());
        let placement = raster.placement(&dataset.name);
        match &placement {
            Err(_) if count == 0 => call::warn(
                "variable_required",
                "The file holds several rasters. Pass variable, from subdatasets, to describe or use one.",
            ),
            Err(error) if error.code == "missing_crs" => warn_of_missing_crs("The raster"),
            Err(error) => call::warn(&error.code, &error.message),
            Ok(_) => {}
        }
        // A local CRS, or another planet's, has no way to WGS 84.
        let placement = placement.ok();
        let cell =
            placement.as_ref().and_then(|placed| placed.central_cell().ok()).filter(|cell| cell.area.is_finite());
        let mut description = Description {
            path: dataset.path(),
            driver: raster.driver(),
            crs: CrsFacts::of(crs.as_ref()),
            width: size.width,
            height: size.height,
            count,
            transform: transform.map(|transform| transform.to_array()),
            bounds: raster.extent()?.map(Bounds::to_array),
            bounds_wgs84: placement.and_then(|placed| placed.wgs84_bounds().ok()?).map(Bounds::to_array),
            resolution: transform.map(|transform| transform.resolution()),
            ground_cell_size_m: cell.map(|cell| [cell.width, cell.height]),
            gcp_count: raster.control_points().len(),
            cells: band.as_ref().map(CellFacts::of).unwrap_or_default(),
            data_kind: kind.as_ref().map(Quantity::data_kind),
            data_kind_reason: kind.as_ref().map(|quantity| quantity.because.clone()),
            quantity: kind,
            overview_levels: band.as_ref().map(Band::overview_factors).unwrap_or_default(),
            bands: Vec::new(),
            class_names: BTreeMap::new(),
            dimensions: Vec::new(),
            subdatasets: Vec::new(),
            tags: BTreeMap::new(),
        };
        description.add_tables(&raster, &dataset, band.as_ref(), index)?;
        Ok(description)
    }
}

impl Description {
    fn add_tables(&mut self, raster: &Raster, dataset: &Dataset, band: Option<&Band>, first_band: u32) -> Result<()> {
        let dimensions = raster.dimensions();
        self.dimensions = dimensions.iter().filter(|own| own.name != "variable").map(Axis::of).collect();
        let mut room = report::RESULT_BYTES.saturating_sub(report::size_of(self));
        let subdataset = |variable: geowarrant_kit::raster::Variable| Subdataset {
            variable: variable.name,
            description: variable.description,
        };
        self.subdatasets = raster.variables().into_iter().map(subdataset).collect();
        let listed = (first_band..=self.count).take(MAX_LISTED_BANDS as usize);
        self.bands = listed.map(|index| BandFacts::of(raster, &dimensions, index)).collect::<Result<_>>()?;
        let are_steps = dimensions.iter().any(|own| own.name != "variable" && own.values.len() > 1);
        for facts in self.bands.iter_mut().take(if are_steps { 1 } else { MAX_DESCRIBED_BANDS }) {
            facts.quantity = if facts.band == first_band {
                self.quantity.clone()
            } else {
                Some(raster.quantity(dataset, facts.band)?)
            };
        }
        let mut classes: Vec<_> =
            band.into_iter().flat_map(Band::class_names).map(|class| (class.value.to_string(), class.name)).collect();
        let mut tags: Vec<_> =
            raster.tags().into_iter().map(|tag| (tag.name, report::clip(&tag.value, MAX_TAG_CHARACTERS))).collect();

        let subdatasets_cut = fit_in_half(&mut self.subdatasets, &mut room);
        fit_in_half(&mut self.bands, &mut room);
        let classes_cut = fit_in_half(&mut classes, &mut room);
        let tags_cut = report::fit(&mut tags, &mut room);
        (self.class_names, self.tags) = (classes.into_iter().collect(), tags.into_iter().collect());

        let next_band = first_band + self.bands.len() as u32;
        if band.is_some() && next_band <= self.count {
            warning!(
                "truncated",
                "bands stops before band {next_band} of {}. Pass band: {next_band} for the next ones.",
                self.count
            );
        }
        for (cut, table) in [(subdatasets_cut, "subdatasets"), (classes_cut, "class_names"), (tags_cut, "tags")] {
            if cut > 0 {
                warning!("truncated", "{cut} more {table} did not fit in the result.");
            }
        }
        Ok(())
    }
}

/// Any table can be long, so each leaves room for those after it. Returns how many rows were cut.
fn fit_in_half<T: report::Row>(rows: &mut Vec<T>, room: &mut usize) -> usize {
    let reserved = *room / 2;
    *room -= reserved;
    let cut = report::fit(rows, room);
    *room += reserved;
    cut
}

impl CellFacts {
    fn of(band: &Band) -> Self {
        let masks = band.masks();
        Self {
            dtype: Some(band.dtype()),
            nodata: band.nodata().map(Nodata),
            valid_range: band.valid_range().map(|(low, high)| [Nodata(low), Nodata(high)]),
            mask_kind: Some(if masks.is_empty() { "none".to_owned() } else { masks.join("+") }),
            unit: band.unit().map(|unit| report::clip(&unit, 100)),
            scale: Some(band.scale()),
            offset: Some(band.offset()),
        }
    }
}

impl BandFacts {
    fn of(raster: &Raster, all: &[Dimension], index: u32) -> Result<Self> {
        let band = raster.band(index)?;
        let dimensions = band
            .tags()
            .into_iter()
            .filter_map(|tag| Some((tag.name.strip_prefix("NETCDF_DIM_")?.to_owned(), tag.value)));
        let labels =
            all.iter().filter_map(|dimension| Some((dimension.name.clone(), dimension.of_band(index)?.to_owned())));
        Ok(Self {
            band: index,
            description: band.description().map(|name| report::clip(&name, 200)),
            color_interpretation: band.color_interpretation(),
            cells: CellFacts::of(&band),
            quantity: None,
            dimensions: labels.chain(dimensions).collect(),
        })
    }
}
