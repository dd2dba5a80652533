//! From a file to its layers: through its archive, and by the reader that keeps its values as they are.

use std::sync::{Arc, Mutex};

use gdal::vector::LayerAccess;
use geowarrant_protocol::{Result, Warning, bail_argument, clip};
use geowarrant_workspace::{partitions, sidecars};

use super::distinct;
use super::{INCOMPLETE, Store, VectorFile, encoding, fidelity, paging, parquet, shapefile};
use crate::crs::Registry;
use crate::open::archive::{self, Archive, Unpacked};
use crate::open::{self, Kind, Source};
use crate::{Context, cube, ffi};

/// The members of an archive that must be opened to know their layers.
const LAYERED: &[&str] = &["gpkg", "gdb", "gml", "kml", "kmz", "gpx", "xlsx", "xls", "ods", "osm", "pbf"];

impl VectorFile {
    pub(crate) fn open(source: Source, context: &Arc<Context>) -> Result<Self> {
        let path = &source.path;
        super::service::fill(path, &context.registry)?;
        if let Some(unpacked) = context.unpackings.gunzip(path)? {
            return Self::within(unpacked, source, context);
        } else if path.extension() != "kmz"
            && let Some(archive) = Archive::open(path)?
        {
            return Self::of_archive(&archive, source, context);
        }
        let points = match open::CubeFormat::of(path) {
            Some(open::CubeFormat::Arrays) => cube::read_stations(path)?,
            Some(open::CubeFormat::Xyz) => Some(cube::xyz::read_points(path)?),
            _ => None,
        };
        // A .txt may as well be GeoJSON or an ASCII grid.
        let is_table = open::is_table(path) && !(path.extension() == "txt" && open::open(path, Kind::Any, &[]).is_ok());
        let mut vector = match points {
            Some(points) => points.into_file(source, &context.registry)?,
            None if let Some(files) = open::parquet::files(path) => Self::of_parquet(source, files, context)?,
            None if is_table => Self::of_table(source, context)?,
            None => Self::of_dataset(source, context)?,
        };
        if vector.source.encoding.is_some() && !["ESRI Shapefile", "CSV"].contains(&vector.driver.as_str()) {
            bail_argument!(
                "src_encoding applies to shapefiles and CSV files, and {} is {}. Leave it out.",
                vector.source.path,
                vector.driver
            );
        }
        vector.layer_names = distinct(&vector.layer_names);
        Ok(vector)
    }

    pub(super) fn around(
        source: Source,
        registry: &Arc<Registry>,
        store: Store,
        driver: String,
        layer_names: Vec<String>,
    ) -> Self {
        Self {
            source,
            registry: registry.clone(),
            is_spoilt: false.into(),
            store,
            copies: Vec::new(),
            members: None,
            key: None,
            crs: None,
            warnings: Mutex::default(),

            notes: Vec::new(),
            driver,
            layer_names,
            files: Vec::new(),
        }
    }

    fn within(unpacked: Arc<Unpacked>, source: Source, context: &Arc<Context>) -> Result<Self> {
        let mut vector = Self::open(Source { path: unpacked.path.clone(), ..source.clone() }, context)?;
        vector.copies.push(unpacked);
        Ok(Self { files: vec![source.path.clone()], source, ..vector })
    }

    pub(super) fn of_member(source: &Source, member: &str, context: &Arc<Context>) -> Result<Self> {
        let unpacked = context.unpackings.gunzip(&source.path)?;
        let archive = Archive::open(unpacked.as_ref().map_or(&source.path, |unpacked| &unpacked.path))?;
        let archive = archive.ok_or_else(|| open::damaged(&source.path, "it changed while it was being read"))?;
        Self::within(archive.unpack(member, &context.unpackings)?, Source { layer: None, ..source.clone() }, context)
    }

    fn of_archive(archive: &Archive, source: Source, context: &Arc<Context>) -> Result<Self> {
        let [main, lesser] = archive.members(Kind::Vector)?;
        let stem = |member: &str| {
            member
                .trim_end_matches(".gz")
                .rsplit('/')
                .next()
                .and_then(|name| name.rsplit_once('.'))
                .map_or(member, |(stem, _)| stem)
                .to_owned()
        };
        let all = [&main[..], &lesser].concat();
        let name = |member: &String| {
            if all.iter().filter(|other| stem(other) == stem(member)).count() == 1 {
                stem(member)
            } else {
                member.clone()
            }
        };
        let is_asked_for = |member: &String| {
            source.layer.iter().any(|layer| layer == member || layer.split(':').next() == Some(&name(member)))
        };
        if let [only] = &main[..]
            && !lesser.iter().any(is_asked_for)
        {
            let mut vector = Self::within(archive.unpack(only, &context.unpackings)?, source, context)?;
            let message = format!(
                "{} also holds {}. Pass one as layer to read it.",
                vector.source.path,
                clip(&lesser.join(", "), 300)
            );
            vector.notes.extend((!lesser.is_empty()).then(|| Warning { code: "layer_chosen".to_owned(), message }));
            return Ok(vector);
        }
        let (mut names, mut members, mut driver) = (Vec::new(), Vec::new(), String::new());
        for member in &all {
            let is_opened =
                driver.is_empty() || LAYERED.iter().any(|extension| member.to_lowercase().ends_with(extension));
            // One that cannot be read says so when it is asked for.
            let opened = is_opened.then(|| Self::of_member(&source, member, context).ok()).flatten();
            driver.extend(opened.as_ref().filter(|_| driver.is_empty()).map(|first| first.driver.clone()));
            let layers = opened.map(|opened| opened.layer_names).filter(|layers| layers.len() > 1);
            for layer in layers.map_or(vec![None], |layers| layers.into_iter().map(Some).collect()) {
                names.push(layer.iter().fold(name(member), |name, layer| format!("{name}:{layer}")));
                members.push((member.clone(), layer));
            }
        }
        let files = vec![source.path.clone()];
        Ok(Self {
            members: Some((context.clone(), members)),
            files,
            ..Self::around(source, &context.registry, Store::Nothing, driver, names)
        })
    }

    fn of_table(source: Source, context: &Context) -> Result<Self> {
        let sheets = context.sheets(&source)?;
        let driver = if open::is_workbook(&source.path) {
            source.path.extension().to_uppercase().replace("XLSM", "XLSX")
        } else {
            "CSV".to_owned()
        };
        let (files, names) =
            (sidecars::existing(&source.path), sheets.iter().map(|sheet| sheet.name().to_owned()).collect());
        Ok(Self { files, ..Self::around(source, &context.registry, Store::Sheets(sheets), driver, names) })
    }

    fn of_parquet(source: Source, files: Vec<geowarrant_workspace::CheckedPath>, context: &Context) -> Result<Self> {
        let (table, notes) = parquet::Table::open(&source.path, &files)?;
        // The listing of a remote folder is its fingerprint.
        let files = if source.path.origin().is_some() { vec![source.path.clone()] } else { files };
        let (store, names) = (Store::Parquet(Arc::new(table)), vec![partitions::name(&source.path)]);
        Ok(Self { files, notes, ..Self::around(source, &context.registry, store, parquet::DRIVER.to_owned(), names) })
    }

    fn of_dataset(source: Source, context: &Context) -> Result<Self> {
        let path = &source.path;
        if path.extension() == "kmz" {
            archive::check_zipped(path)?;
        }
        let stated = source.encoding.as_deref().map(|name| encoding::known("src_encoding", name)).transpose()?;
        let options = stated.or_else(|| shapefile::undeclared_encoding(path)).map(|name| format!("ENCODING={name}"));
        let mut found = match shapefile::open_without_index(path, options.as_slice()) {
            Some((dataset, copy)) => fidelity::Found::of(dataset, sidecars::existing(path)).from_copy(Arc::new(copy)),
            None => fidelity::open(path, options.as_slice(), context)?,
        };
        let (layer_names, complaints) =
            ffi::listen(|| found.dataset.layers().map(|layer| layer.name()).collect::<Vec<_>>());
        if !complaints.failures.is_empty() {
            return Err(open::damaged(path, &complaints.cause()));
        }
        shapefile::check_rows(path, &found.dataset)?;
        found.notes.extend([shapefile::notes(path), open::notes(path, &complaints.warnings)].concat());
        found.notes.extend(paging::claim(path, &found.driver).map(|claim| Warning {
            code: INCOMPLETE.to_owned(),
            message: format!("{path} is only a part of its layer: it says that {claim}."),
        }));
        let fidelity::Found { dataset, driver, files, copies, key, notes, crs, .. } = found;
        Ok(Self {
            files,
            copies,
            key,
            crs,
            notes,
            ..Self::around(source, &context.registry, Store::Gdal(dataset.into()), driver, layer_names)
        })
    }
}
