//! Copying a whole raster into an output's format, with its options and overviews.

use gdal::{Dataset, GdalOpenFlags};
use geowarrant_protocol::{Control, Error, Limits, Result};
use geowarrant_workspace::{CheckedPath, STATE_FOLDER, Stage};

use super::cache_room::CacheRoom;
use super::format::Options;
use super::packing::{Packing, Stream};
use super::{Band, Grid, Layout, Window, description, utilities};
use crate::NOTE_TAG;
use crate::{Staged, open};

/// A smaller COG is not worth keeping other writers waiting for.
const COG_CELLS_FOR_ONE_THREAD: u64 = 1 << 20;

/// A larger handle is compressed after all.
const MOST_PLAIN_BYTES: u64 = 1 << 30;

impl Layout {
    /// Other formats would need a sidecar for it. They lose the source's all the same.
    pub fn noted(mut self, note: &str) -> Self {
        let has_room = self.format().is_ok_and(|format| format.is_tiff() || format.driver == "HFA");
        self.tags.insert(NOTE_TAG.to_owned(), if has_room { note.to_owned() } else { String::new() });
        self
    }

    pub(super) fn plain_bytes(&self) -> Result<u64> {
        Ok(u64::from(self.grid.width)
            * u64::from(self.grid.height)
            * u64::from(self.band_count)
            * self.cell_type()?.bytes)
    }

    /// A handle's GeoTIFF is soon read and soon gone, unless the call has options of its own.
    fn is_passing(&self) -> Result<bool> {
        Ok(self.destination.path.relative().starts_with(STATE_FOLDER)
            && self.options.keys().all(|name| name == "INTERLEAVE")
            && self.format()?.driver == "GTiff")
    }

    /// A TIFF's, by GDAL's name.
    pub(super) fn compression(&self) -> Result<&str> {
        Ok(match self.is_passing()? {
            true if self.plain_bytes()? > MOST_PLAIN_BYTES => "ZSTD",
            true => "NONE",
            false => self.options.get("COMPRESS").map_or("DEFLATE", String::as_str),
        })
    }

    pub(super) fn stage(&self, limits: &Limits, control: &Control) -> Result<Staged> {
        self.check(limits)?;
        let (path, format) = (&self.destination.path, self.format()?);
        let staged = Staged {
            stage: Stage::create(path)?,
            target: path.clone(),
            delivery: self.destination.delivery(),
            driver: format.driver,
            layer: None,
            quantities: Default::default(),
        };
        staged.warn_of_extension(format.extensions, control);
        Ok(staged)
    }

    /// Writes the output straight from the raster that it is like.
    pub fn copy(&self, limits: &Limits, cores: usize, control: &Control) -> Result<Staged> {
        if self.described_like.as_ref().is_some_and(|(source, _)| !source.is_plain()) {
            return self.clone().lent()?.copy(limits, cores, control);
        }
        let mismatch = || {
            Error::invalid_argument(
                "Only an output with its source's size and type, and no mask of its own, can be copied.",
            )
        };
        let (source, bands) = self.described_like.as_ref().ok_or_else(mismatch)?;
        let described = bands.iter().map(|index| Band::new(source, *index)).collect::<Result<Vec<_>>>()?;
        if (self.grid.width, self.grid.height) != (source.width, source.height)
            || self.masked
            || described.iter().any(|band| band.dtype() != self.dtype)
        {
            return Err(mismatch());
        }
        let staged = self.stage(limits, control)?;
        let job = Job { layout: self, staged: &staged, packing: Packing::of(self, &staged)?, cores, control };
        // Another handle, so that the source can still be asked about its bands meanwhile.
        let own = if job.packing.is_some() { source.reopen_for(cores)? } else { source.reopen()? };
        let dataset = own.dataset();
        let mut view = job.view(&dataset, bands)?;
        staged.attempt(control, || {
            description::apply(self, &mut view, Some(&dataset), control).and_then(|()| declare_nodata(self, &view))
        })?;
        job.copy_out(&view).map_err(|error| {
            // GDAL reads and writes in one call, and fails alike for either.
            let damage = (error.code == "write_failed").then(|| damage(&described, control));
            damage.flatten().unwrap_or(error)
        })?;
        job.finish(None)?;
        Ok(staged)
    }
}

/// The first failure to read these bands of one raster, unless the call ends before it is found.
fn damage(bands: &[Band], control: &Control) -> Option<Error> {
    const SIDE: u32 = 1024;
    let raster = &bands.first()?.raster;
    let spans = |size: u32| (0..size).step_by(SIDE as usize).map(move |start| (start, SIDE.min(size - start)));
    spans(raster.height)
        .flat_map(|(row, height)| spans(raster.width).map(move |(column, width)| Window { column, row, width, height }))
        .take_while(|_| control.check().is_ok())
        .find_map(|window| bands.iter().find_map(|band| band.read(window).err()))
        .filter(|error| error.code == "unreadable_dataset")
}

pub(super) fn declare_nodata(layout: &Layout, dataset: &Dataset) -> Option<()> {
    let Some(nodata) = layout.nodata else { return Some(()) };
    let declare = |index: u32| {
        let mut band = dataset.rasterband(index as usize)?;
        match layout.dtype.as_str() {
            "int64" => band.set_no_data_value_i64(Some(nodata as i64)),
            "uint64" => band.set_no_data_value_u64(Some(nodata as u64)),
            _ => band.set_no_data_value(Some(nodata)),
        }
    };
    (1..=layout.band_count).try_for_each(declare).ok()
}

/// One output on its way into staging.
pub(super) struct Job<'a> {
    pub layout: &'a Layout,
    pub staged: &'a Staged,
    pub packing: Option<Packing>,
    pub cores: usize,
    pub control: &'a Control,
}

impl Job<'_> {
    /// A virtual raster of some bands, whose description can be changed. It must be dropped before `source`.
    pub fn view(&self, source: &Dataset, bands: &[u32]) -> Result<Dataset> {
        let mut arguments = vec!["-of".to_owned(), "VRT".to_owned()];
        arguments.extend(bands.iter().flat_map(|band| ["-b".to_owned(), band.to_string()]));

        self.staged.attempt(self.control, || utilities::translate(source, &arguments))
    }

    pub fn copy_out(&self, view: &Dataset) -> Result<()> {
        let (target, Grid { width, height, .. }) = (self.staged.main_file(), self.layout.grid);
        let cells = u64::from(width) * u64::from(height);
        let bytes = self.layout.plain_bytes()?;
        let has_threads = self.staged.driver != "COG" || cells > COG_CELLS_FOR_ONE_THREAD;
        let options = Job { cores: if has_threads { self.cores } else { 1 }, ..*self }.options()?;
        // The COG driver reads its source once for the overviews, and again for the file.
        let _room = (self.staged.driver == "COG").then(|| CacheRoom::for_bytes(bytes));
        if self.staged.driver != "COG" || self.halvings().is_some() {
            self.copy(view, self.staged.driver, &target, &options)?;
            if self.staged.driver == "ENVI" {
                self.unname_staging()?;
            }
            return if self.layout.format()?.is_tiff() { Ok(()) } else { self.read_back(view) };
        }
        // The COG driver only halves by itself, but takes any overviews that its source has.
        let draft = self.staged.stage.draft("overviews.tif");
        self.copy(view, "GTiff", &draft, &["TILED=YES", "BIGTIFF=YES"].map(String::from))?;
        self.copy(&self.build_overviews(&draft, true)?, "COG", &target, &options)
    }

    /// An ENVI header starts with the path that it was written under.
    fn unname_staging(&self) -> Result<()> {
        let (main, failed) = (self.staged.main_file(), |cause| self.staged.unwritten(&cause));
        let (folder, header) = (main.root().dir(), main.sibling(&format!("{}.hdr", main.stem())));
        let text = folder.read_to_string(header.relative()).map_err(failed)?;
        let text = text.replace(&*main.absolute().to_string_lossy(), &main.file_name());
        folder.write(header.relative(), text).map_err(failed)
    }

    fn copy(&self, source: &Dataset, driver: &str, target: &CheckedPath, options: &[String]) -> Result<()> {
        self.staged.attempt(self.control, || {
            utilities::create_copy(
                source,
                driver,
                &target.absolute().to_string_lossy(),
                options,
                &self.staged.progress(self.control),
            )?
            .close()
            .ok()
        })
    }

    /// How many overviews there are, if each is half the size of the one before.
    fn halvings(&self) -> Option<usize> {
        let factors = &self.layout.overview_factors;
        (1..).zip(factors).all(|(level, factor)| *factor == 1 << level).then_some(factors.len())
    }

    /// Once the file has all its cells, and is closed.
    pub fn finish(&self, stream: Option<Stream>) -> Result<()> {
        self.add_overviews()?;
        self.packing.map_or(Ok(()), |packing| packing.run(self.staged, stream, self.cores, self.control))
    }

    /// In any format but COG. One that has no room for them gets an `.ovr` sidecar.
    fn add_overviews(&self) -> Result<()> {
        if self.staged.driver == "COG" || self.layout.overview_factors.is_empty() {
            return Ok(());
        }
        let dataset = self.build_overviews(&self.staged.main_file(), matches!(self.staged.driver, "GTiff" | "HFA"))?;
        self.staged.attempt(self.control, || dataset.close().ok())
    }

    fn build_overviews(&self, file: &CheckedPath, inside: bool) -> Result<Dataset> {
        let flags = GdalOpenFlags::GDAL_OF_RASTER
            | if inside { GdalOpenFlags::GDAL_OF_UPDATE } else { GdalOpenFlags::GDAL_OF_READONLY };
        let opened = open::open_with_flags(&file.absolute().to_string_lossy(), flags, &[]);
        let mut dataset = opened.map_err(|said| open::damaged(&self.staged.target, &said.cause()))?;
        let method = self.layout.overview_method.as_deref().unwrap_or("NEAREST");
        self.staged.attempt(self.control, || {
            utilities::build_overviews(
                &dataset,
                method,
                &self.layout.overview_factors,
                &self.staged.progress(self.control),
            )?;
            dataset.flush_cache().ok()
        })?;
        Ok(dataset)
    }

    pub fn options(&self) -> Result<Vec<String>> {
        let (layout, format) = (self.layout, self.layout.format()?);
        let mut options: Options =
            format.defaults.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut set = |name: &str, value: &str| drop(options.insert(name.to_owned(), value.to_owned()));
        let method = layout.compression()?;
        if layout.is_passing()? {
            set("COMPRESS", method);
            (method == "ZSTD").then(|| set("ZSTD_LEVEL", "1"));
        }
        if self.packing.is_none()
            && format.is_tiff()
            && method == "DEFLATE"
            && !layout.options.contains_key("PREDICTOR")
        {
            let (predictor, level) = if format.driver == "COG" { ("YES", "LEVEL") } else { ("3", "ZLEVEL") };
            // With the predictor, the fastest level packs floats a third smaller than the usual level does without it.
            if layout.cell_type()?.is_float() {
                set("PREDICTOR", predictor);
            }
            // On wide integers the usual level takes seven times as long, to save an eighth.
            if layout.cell_type()?.bytes >= 4 {
                set(level, "1");
            }
        }
        match (format.driver, self.photometric()?) {
            ("GTiff", Some("RGB")) if method == "JPEG" && layout.band_count == 3 => set("PHOTOMETRIC", "YCBCR"),
            ("GTiff", Some(photometric)) => set("PHOTOMETRIC", photometric),
            _ => {}
        }
        if format.driver == "COG" {
            // The source's own may have been made by any method.
            set("OVERVIEWS", if self.halvings().is_some() { "IGNORE_EXISTING" } else { "FORCE_USE_EXISTING" });
            set("OVERVIEW_RESAMPLING", layout.overview_method.as_deref().unwrap_or("NEAREST"));
            self.halvings()
                .filter(|count| *count > 0)
                .into_iter()
                .for_each(|count| set("OVERVIEW_COUNT", &count.to_string()));
        }
        options.extend(layout.options.clone());
        if self.packing.is_some() {
            options.retain(|name, _| !Packing::OPTIONS.contains(&name.as_str()));
            options.insert("COMPRESS".to_owned(), "NONE".to_owned());
        }
        if format.is_tiff() {
            options.insert("NUM_THREADS".to_owned(), self.cores.to_string());
        }
        Ok(options.into_iter().map(|(name, value)| format!("{name}={value}")).collect())
    }

    /// Left to itself, GDAL takes any three byte bands for colours and a fourth for alpha. None for a colour table.
    pub fn photometric(&self) -> Result<Option<&'static str>> {
        let Some((source, bands)) = &self.layout.described_like else {
            return Ok((!self.layout.has_palette()).then_some("MINISBLACK"));
        };
        let first = bands.iter().take(3).map(|index| Band::new(source, *index)).collect::<Result<Vec<_>>>()?;
        let is_rgb = first.iter().map(Band::color_interpretation).eq(["red", "green", "blue"]);
        Ok(first[0].colors().is_empty().then_some(if is_rgb { "RGB" } else { "MINISBLACK" }))
    }
}
