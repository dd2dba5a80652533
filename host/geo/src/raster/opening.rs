//! From a file to one raster: its archive's member, its variable, its selection and its window.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use gdal::{Dataset, Metadata};
use geowarrant_protocol::{Result, err_argument};

use super::{Band, Raster, Reading, Variable, lending, remote};
use crate::cells::find_variable;
use crate::crs::Registry;
use crate::cube::{self, Coding, Contents, Place, Tags};
use crate::open::archive::{Archive, Unpacked};
use crate::open::{self, Kind, Source};
use crate::{Context, ffi};

/// Their files declare missing values and packing in attributes. In a GeoTIFF those are only left over.
const ATTRIBUTED_DRIVERS: &[&str] = &["netCDF", "HDF4Image", "HDF5Image", "Zarr"];

impl Raster {
    pub(crate) fn open(source: Source, context: &Context) -> Result<Self> {
        if let Some(unpacked) = context.unpackings.gunzip(&source.path)? {
            return Self::within(unpacked, source.variable.clone(), source, context);
        } else if let Some(archive) = Archive::open(&source.path)? {
            return Self::of_archive(&archive, source, context);
        }
        let whole = Source { window: None, ..source.clone() };
        let raster = match cube::open(&whole, &context.registry)? {
            Some(contents) => Self::of_cube(whole, contents, &context.registry)?,
            None => Self::of_dataset(whole, &context.registry)?,
        };
        let Some(window) = source.window else { return Ok(raster) };
        let arguments =
            ["-epo", "-srcwin"].map(String::from).into_iter().chain(window.map(|number| number.to_string()));
        let part = raster
            .view(arguments.collect())?
            .ok_or_else(|| err_argument!("The window {window:?} does not lie inside {}.", source.path))?;
        Ok(Self { source, ..part })
    }

    pub(super) fn around(
        source: Source,
        registry: &Arc<Registry>,
        gdal_name: String,
        dataset: Dataset,
        reading: Reading,
    ) -> Self {
        let (width, height) = dataset.raster_size();
        let mut raster = Self {
            driver: dataset.driver().short_name(),
            width: width as u32,
            height: height as u32,
            band_count: dataset.raster_count() as u32,
            dataset: Mutex::new(dataset),
            handles: Mutex::default(),
            reading: Arc::new(reading),
            crs: OnceLock::new(),
            dimensions: OnceLock::new(),
            alpha: None,
            gdal_name,
            registry: registry.clone(),
            source,
            notes: Vec::new(),
            variables: Vec::new(),
            files: Vec::new(),
        };
        raster.find_alpha();
        raster
    }

    /// While a variable is yet to be chosen.
    fn undecided(self) -> Self {
        Self { width: 0, height: 0, band_count: 0, alpha: None, ..self }
    }

    fn of_archive(archive: &Archive, source: Source, context: &Context) -> Result<Self> {
        let [main, lesser] = archive.members(Kind::Raster)?;
        let variables = Vec::from_iter(
            main.iter().chain(&lesser).map(|name| Variable::new(name.clone(), "A file in the archive".to_owned())),
        );
        let wanted = source.variable.clone();
        let named = |variable: &Variable| match wanted.as_ref()?.strip_prefix(&variable.name)? {
            "" => Some((variable.name.clone(), None)),
            rest => Some((variable.name.clone(), Some(rest.strip_prefix(':')?.to_owned()))),
        };
        let (member, inner) = match (variables.iter().find_map(named), &main[..], &wanted) {
            (Some(found), ..) => found,
            (None, [only], _) => (only.clone(), wanted.clone()),
            (None, _, Some(wanted)) => (variables[find_variable(&source.path, &variables, wanted)?].name.clone(), None),
            (None, _, None) => {
                let contents = Contents {
                    driver: source.path.extension().to_uppercase(),
                    variables,
                    files: vec![source.path.clone()],
                    ..Contents::default()
                };
                return Self::of_cube(source, contents, &context.registry);
            }
        };
        let mut raster = Self::within(archive.unpack(&member, &context.unpackings)?, inner, source, context)?;
        if main != [member.clone()] {
            raster.variables.iter_mut().for_each(|variable| variable.name = format!("{member}:{}", variable.name));
        }
        Ok(if raster.variables.is_empty() && main.len() > 1 { Self { variables, ..raster } } else { raster })
    }

    fn within(unpacked: Arc<Unpacked>, variable: Option<String>, source: Source, context: &Context) -> Result<Self> {
        let mut raster = Self::open(Source { path: unpacked.path.clone(), variable, ..source.clone() }, context)?;
        Arc::get_mut(&mut raster.reading).expect("nothing has been lent yet")._unpacked.push(unpacked);
        Ok(Self { files: vec![source.path.clone()], source, ..raster })
    }

    fn of_cube(source: Source, contents: Contents, registry: &Arc<Registry>) -> Result<Self> {
        let Contents { driver, variables, cube, dimensions, files, notes } = contents;
        let transform =
            cube.as_ref().and_then(|cube| if let Place::Even(transform) = cube.place { Some(transform) } else { None });
        let (size, count) = cube.as_ref().map_or(([1, 1], 0), |cube| (cube.size, cube.bands.len() as u32));
        let name = lending::frame(size, transform, "<VRTRasterBand/>");
        let dataset =
            open::open_named(&name, Kind::Raster, &[]).map_err(|said| open::damaged(&source.path, &said.cause()))?;
        let frame = Self::around(source, registry, name, dataset, Reading { cube, ..Reading::default() });
        let raster =
            Self { driver, variables, files, notes, band_count: count, dimensions: dimensions.into(), ..frame };
        Ok(if count == 0 { raster.undecided() } else { raster })
    }

    fn of_dataset(source: Source, registry: &Arc<Registry>) -> Result<Self> {
        let open::Opened { mut dataset, mut name, files, options, warnings } =
            open::open(&source.path, Kind::Raster, &[])?;
        let variables = variables(&dataset);
        let chosen = match (&source.variable, &variables[..]) {
            (Some(wanted), []) if only_variable(&dataset).as_ref() == Some(wanted) => None,
            (Some(wanted), _) => Some(&variables[find_variable(&source.path, &variables, wanted)?]),
            (None, [only]) if dataset.raster_count() == 0 => Some(only),
            (None, _) => None,
        };
        // A TIFF of several pages opens as its first, which would answer for the whole file.
        let is_undecided = chosen.is_none() && variables.len() > 1;
        if let Some(own_name) = chosen.and_then(|variable| variable.gdal_name.clone()) {
            name = own_name;
            dataset = open::open_named(&name, Kind::Raster, &[])
                .map_err(|said| open::damaged(&source.path, &said.cause()))?;
        }
        let coding = declared_coding(&dataset);
        let mut notes = open::notes(&source.path, &warnings);
        notes.extend(coding.as_ref().and_then(|coding| coding.note(&source.path)));
        let mut raster = Self {
            variables,
            files,
            ..Self::around(source, registry, name, dataset, Reading { coding, options, ..Reading::default() })
        };
        raster.notes.append(&mut notes);
        if is_undecided {
            return Ok(raster.undecided());
        }
        let select = |_| cube::select(&mut raster.dimensions().to_vec(), &raster.source);
        let Some(bands) = raster.source.select.as_ref().map(select).transpose()?.flatten() else { return Ok(raster) };
        let (source, arguments) =
            (raster.source.clone(), bands.iter().flat_map(|band| ["-b".to_owned(), (band + 1).to_string()]).collect());
        raster.view(arguments)?.ok_or_else(|| open::damaged(&source.path, "its bands cannot be selected"))
    }

    /// A part of it, by gdal_translate's arguments. None where it has no such part.
    fn view(mut self, arguments: Vec<String>) -> Result<Option<Self>> {
        let (variables, files, notes) =
            (std::mem::take(&mut self.variables), std::mem::take(&mut self.files), std::mem::take(&mut self.notes));
        let whole = Arc::new(self).lend_all()?;
        let Some(name) = remote::view_of(&whole.dataset(), arguments) else { return Ok(None) };
        let dataset = open::open_named(&name, Kind::Raster, &[]).map_err(|said| whole.damaged(&said))?;
        let reading = Reading { _loan: Some(lending::Loan::of(&whole)), ..Reading::default() };
        Ok(Some(Self {
            variables,
            files,
            notes,
            ..Self::around(whole.source.clone(), &whole.registry, name, dataset, reading)
        }))
    }
}

fn declared_coding(dataset: &Dataset) -> Option<Coding> {
    let (driver, band) = (dataset.driver().short_name(), dataset.rasterband(1).ok()?);
    let dtype = Band::dtype_of(&band).filter(|_| ATTRIBUTED_DRIVERS.contains(&driver.as_str()))?;
    let mut attributes = Tags([ffi::metadata(&band, ""), ffi::metadata(dataset, "")].concat());
    // GDAL has already settled which way round an HDF file means these.
    let scaling = [("scale_factor", band.scale()), ("add_offset", band.offset())]
        .map(|(name, number)| Some((name.to_owned(), number?.to_string())));
    attributes.0.splice(..0, scaling.into_iter().flatten());
    Some(Coding::declared(&attributes, dtype, band.no_data_value(), driver == "HDF4Image"))
}

pub(super) fn variables(dataset: &Dataset) -> Vec<Variable> {
    let entries: HashMap<_, _> = ffi::metadata(dataset, "SUBDATASETS").into_iter().collect();
    let variable = |number: usize| {
        let gdal_name = entries.get(&format!("SUBDATASET_{number}_NAME"))?.clone();
        let name = match gdal_name.strip_prefix("GTIFF_DIR:") {
            Some(page_and_file) => page_and_file.split(':').next()?,
            None => gdal_name.rsplit_once("\":").or(gdal_name.rsplit_once(':'))?.1.trim_start_matches('/'),
        };
        let description = entries.get(&format!("SUBDATASET_{number}_DESC")).cloned().unwrap_or_default();
        Some(Variable { name: name.to_owned(), description, gdal_name: Some(gdal_name) })
    };
    (1..).map_while(variable).collect()
}

/// A NetCDF file of one variable lists none.
fn only_variable(dataset: &Dataset) -> Option<String> {
    dataset.rasterband(1).ok()?.metadata_item("NETCDF_VARNAME", "")
}
