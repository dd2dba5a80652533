//! A NetCDF, Zarr or HDF5 variable as a cube, by the CF conventions and the usual departures from them.

use std::sync::Arc;

use base64::Engine;
use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;

use super::chunks::Chunks;
use super::coordinates::{self, Hints, Pair, Role};
use super::multidim::{self, Array};
use super::{Coding, Contents, Cube, Dimension, Field, Place, Tags, grid_mapping, note};
use crate::cells::{Variable, find_variable};
use crate::crs::{Crs, Registry};
use crate::open::{self, Kind, Source};

/// More than an hourly century.
const MAX_BANDS: usize = 1 << 20;
const DEGREES: [Role; 2] = [Role::Longitude, Role::Latitude];

pub struct File {
    pub path: CheckedPath,
    pub driver: String,
    pub globals: Tags,
    pub arrays: Vec<Array>,
    pub files: Vec<CheckedPath>,
}

impl File {
    /// The longitudes and latitudes of points, if they run along one dimension or are single values.
    pub fn stations(&self) -> Option<[&Array; 2]> {
        let find =
            |role| self.arrays.iter().filter(|array| array.role() == Some(role)).min_by_key(|array| array.axes.len());
        let [x, y] = [find(Role::Longitude)?, find(Role::Latitude)?];
        let has_shapes = self.arrays.iter().any(|array| array.attribute("geometry_type").is_some());
        (x.axes == y.axes && (x.axes.len() <= 1 || x.sizes().contains(&1)) && !has_shapes).then_some([x, y])
    }

    pub fn open(path: &CheckedPath) -> Result<Self> {
        let open::Opened { dataset, files, .. } = open::open(path, Kind::Arrays, &[])?;
        let (globals, arrays) = multidim::contents(&dataset);
        Ok(Self { path: path.clone(), driver: dataset.driver().short_name(), globals, arrays, files })
    }

    /// Whether it holds values, rather than saying where others lie.
    pub fn is_data(&self, array: &Array) -> bool {
        let is_coordinate = self.arrays.iter().any(|other| array.is_named_in(other.attribute("coordinates")));
        array.dtype.is_some() && array.role().is_none() && !is_coordinate && !array.is_bounds_among(&self.arrays)
    }

    fn pairs(&self, data: &Array) -> [Option<Pair<'_>>; 2] {
        [[Role::X, Role::Y], DEGREES]
            .map(|roles| Pair::find(data, &self.arrays, roles).filter(|pair| pair.plane().is_some()))
    }

    pub fn is_gridded(&self, array: &Array) -> bool {
        array.axes.len() >= 2 && self.pairs(array).iter().any(Option::is_some)
    }

    pub fn coding(&self, array: &Array) -> Option<Coding> {
        let dtype = array.meant_dtype()?;
        let own = array.fill_value();
        let fill = match (self.driver.as_str(), array.attribute("_FillValue")) {
            // xarray packs a real's eight bytes into a text there.
            ("Zarr", Some(text)) if text.len() == 12 && text.ends_with('=') => {
                let bytes = base64::engine::general_purpose::STANDARD.decode(text).ok();
                bytes.and_then(|bytes| Some(f64::from_le_bytes(bytes.try_into().ok()?)))
            }
            (_, Some(_)) => None,
            // Version 3 must have a fill value, and its 0 is no more than the default.
            ("Zarr", None) => own.filter(|fill| *fill != 0.0 || !self.path.child("zarr.json").exists()),
            // What the library fills unwritten cells with. Bytes have none, since they use their whole range.
            ("netCDF", None) => match array.dtype?.name {
                "int16" => Some(-32_767.0),
                "uint16" => Some(65_535.0),
                "int32" => Some(-2_147_483_647.0),
                "uint32" => Some(4_294_967_295.0),
                "float32" | "float64" => Some(9.969_209_968_386_869e36),
                _ => None,
            }
            .filter(|_| array.attribute("missing_value").is_none()),
            _ => own,
        };
        Some(Coding::declared(&array.attributes, dtype, fill, false))
    }

    /// Its dimensions other than columns and rows, and then the coordinates that have one value. Each comes with its attributes.
    fn dimensions(&self, data: &Array, plane: [usize; 2]) -> Result<Vec<(Dimension, Tags)>> {
        let is_dated = |array: &Array| array.attribute("units").is_some_and(|units| units.contains(" since "));
        let is_listed = |array: &&Array| array.is_named_in(data.attribute("coordinates"));
        let describe = |name: &str, size: usize, coordinate: Option<&Array>| {
            let attributes = coordinate.map(|array| array.attributes.clone()).unwrap_or_default();
            let numbers = coordinate
                .filter(|array| array.dtype.is_some())
                .map(|array| array.coordinates(&self.path))
                .transpose()?;
            let mut dimension = Dimension::of_numbers(
                name,
                numbers.unwrap_or_else(|| (1..=size).map(|step| step as f64).collect()),
                &attributes,
            );
            if let Some(texts) = coordinate.filter(|array| array.is_text).and_then(|array| array.read_texts().ok()) {
                // WRF parts the date from the time by an underscore.
                dimension.values = texts
                    .into_iter()
                    .map(|text| if dimension.is_time { text.replace('_', "T") } else { text })
                    .collect();
            }
            Result::<_>::Ok((dimension, attributes))
        };
        let mut dimensions = Vec::new();
        for (_, axis) in data.axes.iter().enumerate().filter(|(index, _)| !plane.contains(index)) {
            let along = || self.arrays.iter().filter(|array| array.axes.len() == 1 && array.axes[0] == *axis);
            let own = along().find(|array| array.name() == axis.name());
            // The dates may be in a second variable.
            let dated = along().filter(is_listed).find(|array| is_dated(array));
            let spelt = along().find(|array| array.is_text && array.name().eq_ignore_ascii_case("times"));
            dimensions.push(describe(axis.name(), axis.size, own.or(dated).or(spelt))?);
        }
        let mut scalars = Vec::from_iter(
            self.arrays.iter().filter(is_listed).filter(|array| array.axes.is_empty() && array.dtype.is_some()),
        );
        // When a forecast holds counts for more than when it was made.
        scalars.sort_by_key(|array| array.attribute("standard_name") == Some("forecast_reference_time"));
        for scalar in scalars
            .into_iter()
            .filter(|array| array.role().is_none() && array.attribute("units").is_some() && array.name() != "step")
        {
            let (dimension, attributes) = describe(scalar.name(), 1, Some(scalar))?;
            if !(dimension.is_time && dimensions.iter().any(|(known, _): &(Dimension, _)| known.is_time)) {
                dimensions.push((dimension, attributes));
            }
        }
        Ok(dimensions)
    }

    /// When each band of a forecast holds, which follows from when it was made and its step.
    fn valid_time(&self, data: &Array, plane: [usize; 2], count: usize) -> Result<Option<Dimension>> {
        let listed = self
            .arrays
            .iter()
            .find(|array| array.name() == "valid_time" && array.is_named_in(data.attribute("coordinates")));
        let along =
            |array: &Array| array.dimensions_in(data).filter(|own| own.iter().all(|axis| !plane.contains(axis)));
        let Some((array, axes)) = listed.and_then(|array| Some((array, along(array)?))) else { return Ok(None) };
        let (dates, sizes) = (
            Dimension::of_numbers(array.name(), array.coordinates(&self.path)?, &array.attributes).values,
            data.sizes(),
        );
        let stride = |axis: usize| {
            (axis + 1..sizes.len()).filter(|later| !plane.contains(later)).map(|later| sizes[later]).product::<usize>()
        };
        let date = |band: usize| {
            dates[axes.iter().fold(0, |index, axis| index * sizes[*axis] + band / stride(*axis) % sizes[*axis])].clone()
        };
        let mut dimension = Dimension::of_bands(array.name(), None, (0..count).map(date));
        dimension.is_time = true;
        Ok(Some(dimension))
    }

    /// The coordinates that place it, and their CRS. On a map that is not known, only longitudes and latitudes can.
    fn frame(&self, data: &Array, stated: Option<&Crs>, registry: &Arc<Registry>) -> Option<(Pair<'_>, Option<Crs>)> {
        let ([planar, degrees], mapping) = (self.pairs(data), grid_mapping::of(data, &self.arrays));
        let own = grid_mapping::crs(&mapping, data, &self.globals, planar.as_ref().map(|pair| pair.0[0].0), registry);
        let is_lon_lat = |crs: &Crs| crs.kind == "geographic" && !crs.wkt.contains("DERIVINGCONVERSION");
        match (planar, degrees) {
            (Some(planar), None) => Some((planar, own)),
            (Some(planar), Some(_)) if stated.or(own.as_ref()).is_some_and(|crs| !is_lon_lat(crs)) => {
                Some((planar, own))
            }
            (_, degrees) => {
                // GMT and others call a map's axes lon and lat too.
                let degrees = degrees?;
                let is_on_a_map = degrees.0[0].0.axes.len() == 1
                    && degrees.0[0].0.attribute("units").is_none_or(|units| !units.starts_with("deg"));
                Some((degrees, own.filter(|crs| is_lon_lat(crs) || is_on_a_map)))
            }
        }
    }

    fn into_contents(mut self, chosen: usize, source: &Source, registry: &Arc<Registry>) -> Result<Option<Contents>> {
        let (data, path) = (&self.arrays[chosen], &source.path);
        let Some((pair, mut crs)) = self.frame(data, source.crs.as_ref(), registry) else { return Ok(None) };
        let Some(((plane, dtype), coding)) = pair.plane().zip(data.meant_dtype()).zip(self.coding(data)) else {
            return Ok(None);
        };
        let count = data.len().checked_div(data.axes[plane[0]].size * data.axes[plane[1]].size).unwrap_or(0);
        if count == 0 {
            bail!(
                "no_data",
                "{} in {path} is empty, since one of its dimensions has no steps. Download or export it again.",
                data.path
            );
        } else if count > MAX_BANDS {
            bail!(
                "limit_exceeded",
                "{} in {path} has {count} planes, and at most {MAX_BANDS} can be read. Take a subset.",
                data.path
            );
        }
        let (mapping, in_force, [x, y]) =
            (grid_mapping::of(data, &self.arrays), source.crs.as_ref().or(crs.as_ref()), [pair.0[0].0, pair.0[1].0]);
        let hints = Hints {
            factors: [x, y].map(|coordinate| grid_mapping::factor(coordinate, &mapping, in_force)),
            is_in_degrees: in_force.map_or(x.role() == Some(Role::Longitude), Crs::is_in_degrees),
            stored_transform: mapping.numbers("GeoTransform"),
        };
        let layout = coordinates::lay_out(&pair, &self.arrays, &hints, path)?;
        let mut notes = Vec::from_iter(coding.note(path));
        if layout.is_size_assumed {
            notes.push(note(
                "cell_size_assumed",
                format!("{path} has one cell and does not say how large, so it was taken as one unit wide."),
            ));
        }
        if in_force.is_none() && hints.is_in_degrees && matches!(layout.place, Place::Uneven(_)) {
            crs = Some(Crs::parse(registry, "EPSG:4326")?);
            notes.push(note("crs_assumed", format!("{path} gives longitudes and latitudes without a datum, so WGS 84 was assumed. Pass src_crs for another.")));
        }
        let mut tags = Tags::default();
        let mut add = |holder: &str, attributes: &Tags| {
            tags.0.extend(attributes.0.iter().map(|(name, value)| (format!("{holder}#{name}"), value.clone())))
        };
        add("NC_GLOBAL", &self.globals);
        add(data.name(), &data.attributes);
        for (coordinate, units) in [(x, "degrees_east"), (y, "degrees_north")] {
            let mut attributes = coordinate.attributes.clone();
            if hints.is_in_degrees
                && crs.is_none()
                && !matches!(layout.place, Place::Even([_, _, _, north, ..]) if north.abs() > 135.0)
            {
                attributes.0.retain(|(name, _)| name != "units");
                attributes.or_insert("units", Some(units.to_owned()));
            }
            add(coordinate.name(), &attributes);
        }
        let (mut dimensions, mut stride) = (Vec::new(), count);
        for (mut dimension, attributes) in self.dimensions(data, plane)? {
            add(&dimension.name, &attributes);
            stride /= dimension.values.len();
            dimension.indices = (0..count).map(|band| (band / stride % dimension.values.len()) as u32).collect();
            // rioxarray's name for bands that are only numbered.
            dimensions.extend((dimension.name != "band").then_some(dimension));
        }
        dimensions.extend(
            self.valid_time(data, plane, count)?.filter(|own| dimensions.iter().all(|known| known.name != own.name)),
        );
        let (size, mut own) = (plane.map(|axis| data.axes[axis].size as u32), data.attributes.clone());
        own.or_insert("NETCDF_VARNAME", Some(data.name().to_owned()));
        let unit = data.attribute("units").filter(|unit| !unit.is_empty()).map(str::to_owned);
        let store = Chunks::new(
            self.arrays.swap_remove(chosen),
            Field { dtype, unit, description: None, coding, tags: own },
            plane,
            layout.orders,
            path,
        );
        let cube =
            Cube { size, place: layout.place, crs, tags, bands: (0..count as u32).collect(), store: Box::new(store) };
        Ok(Some(Contents {
            driver: self.driver,
            variables: Vec::new(),
            cube: Some(cube),
            dimensions,
            files: self.files,
            notes,
        }))
    }
}

fn describe(array: &Array) -> Variable {
    let shape = Vec::from_iter(array.axes.iter().map(|axis| axis.size.to_string())).join("x");
    let title = array.attribute("long_name").or(array.attribute("standard_name")).unwrap_or(array.name());
    let facts = array.meant_dtype().map(|dtype| dtype.name).into_iter().chain(array.attribute("units"));
    let axes = Vec::from_iter(array.axes.iter().map(|axis| axis.name())).join(", ");
    Variable::new(
        array.path.replace(' ', "_"),
        format!("[{shape}] {title} ({}) by {axes}", Vec::from_iter(facts).join(", ")),
    )
}

/// None where no coordinates place the variable.
pub fn open(source: &Source, registry: &Arc<Registry>) -> Result<Option<Contents>> {
    let (file, path) = (File::open(&source.path)?, &source.path);
    let gridded = Vec::from_iter(
        (0..file.arrays.len())
            .filter(|index| file.is_gridded(&file.arrays[*index]) && file.is_data(&file.arrays[*index])),
    );
    if gridded.is_empty() && file.stations().is_some() {
        bail!(
            "wrong_dataset_kind",
            "{path} holds values at stations or other points, not a raster. Start with vector_info."
        );
    } else if gridded.is_empty() {
        return Ok(None);
    }
    let variables = Vec::from_iter(gridded.iter().map(|index| describe(&file.arrays[*index])));
    let chosen = match (&source.variable, &gridded[..]) {
        (Some(wanted), _) => {
            let is_it = |array: &Array| {
                array.axes.len() >= 2
                    && array.path.replace(' ', "_") == wanted.trim_start_matches('/').replace(' ', "_")
            };
            file.arrays
                .iter()
                .position(is_it)
                .map_or_else(|| find_variable(path, &variables, wanted).map(|place| gridded[place]), Ok)?
        }
        (None, [only]) => *only,
        (None, _) => {
            let mut dimensions: Vec<Dimension> = Vec::new();
            let mut shapes = Vec::from_iter(gridded.iter().map(|index| &file.arrays[*index]));
            shapes.dedup_by(|a, b| a.axes == b.axes);
            for data in shapes {
                let plane = file.pairs(data).iter().flatten().find_map(Pair::plane).unwrap_or_default();
                for (dimension, _) in file.dimensions(data, plane)? {
                    dimensions.extend(dimensions.iter().all(|known| known.name != dimension.name).then_some(dimension));
                }
            }
            return Ok(Some(Contents {
                driver: file.driver,
                variables,
                dimensions,
                files: file.files,
                ..Contents::default()
            }));
        }
    };
    let variables = if variables.len() > 1 { variables } else { Vec::new() };
    Ok(file.into_contents(chosen, source, registry)?.map(|contents| Contents { variables, ..contents }))
}
