//! What raster and vector writers share: where an output goes, and how a failed write is told.

use geowarrant_protocol::{Control, Error, Object, Result, clip, err};
use geowarrant_workspace::{CheckedPath, Delivery, Stage};

use super::confine::{has_write_failure, take_write_failure};
use super::ffi::{self, Complaints};

/// One of a call's outputs.
#[derive(Clone)]
pub struct Destination {
    pub path: CheckedPath,
    pub overwrite: bool,
    pub layer: Option<String>,
}

impl Destination {
    /// For formats where the unit is the whole file.
    pub fn delivery(&self) -> Delivery {
        if self.overwrite { Delivery::Replace } else { Delivery::New }
    }
}

/// An output in staging. It is whole once its writer has handed it over.
pub struct Staged {
    pub stage: Stage,
    pub target: CheckedPath,
    pub delivery: Delivery,
    pub driver: &'static str,
    pub layer: Option<String>,
    /// The records of its fields' quantities by layer, where its format has no room for them.
    pub quantities: Object,
}

impl Staged {
    /// For a file that is written as bytes, whose format only its extension tells.
    pub fn plain(target: CheckedPath, delivery: Delivery) -> Result<Self> {
        let driver = match target.extension().as_str() {
            "json" => "JSON",
            "geojson" => "GeoJSON",
            "png" => "PNG",
            "jpg" | "jpeg" => "JPEG",
            "gif" => "GIF",
            "html" | "htm" => "HTML",
            _ => "file",
        };
        Ok(Self { stage: Stage::create(&target)?, target, delivery, driver, layer: None, quantities: Object::new() })
    }

    pub fn main_file(&self) -> CheckedPath {
        self.stage.files().child(&self.target.file_name())
    }

    pub(super) fn warn_of_extension(&self, usual: &[&str], control: &Control) {
        if !usual.contains(&self.target.extension().as_str()) {
            let message = format!(
                "{} is {}, as driver says, which other programs expect to end in .{}.",
                self.target, self.driver, usual[0]
            );
            control.warn("unusual_extension", &message);
        }
    }

    /// Stops GDAL when the call is to end, and after a failed write, which it would work on past.
    pub(super) fn progress(&self, control: &Control) -> impl ffi::Progress {
        move |fraction| control.progress(fraction).is_ok() && !has_write_failure(&self.stage)
    }

    /// Runs GDAL work on this output. `None`, a failure that GDAL reports and a failed write that it hides all fail it.
    pub(super) fn attempt<T>(&self, control: &Control, work: impl FnOnce() -> Option<T>) -> Result<T> {
        let (value, complaints) = ffi::listen(work);
        let write_failure = take_write_failure(&self.stage);
        control.check()?;
        if let Some(cause) = write_failure {
            return Err(self.unwritten(&cause));
        }
        let value = value.filter(|_| complaints.failures.is_empty()).ok_or_else(|| self.failure(&complaints))?;
        for warning in complaints.warnings.iter().filter(|warning| !loses_only_padding(warning)) {
            control.warn("gdal_warning", &format!("While writing {}: {}", self.target, self.unstaged(warning)));
        }
        Ok(value)
    }

    pub(super) fn unwritten(&self, cause: &std::io::Error) -> Error {
        Error::io(&format!("write {}", self.target), cause)
    }

    fn failure(&self, complaints: &Complaints) -> Error {
        // SQLite writes without our file system, so only its words tell.
        if complaints.failures.iter().any(|text| text.contains("disk is full") || text.contains("disk I/O error")) {
            return self.unwritten(&std::io::ErrorKind::StorageFull.into());
        }
        err!(
            "write_failed",
            "Could not make {}: {}. Check that the input is whole and that the output's format can hold it; a .tif or a .gpkg holds the most.",
            self.target,
            self.unstaged(&complaints.cause())
        )
    }

    fn unstaged(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.stage.files().relative().display()), "")
    }
}

/// A shapefile's reals are 24 characters with 15 decimals. GDAL warns when a large one is cut to that, though all its digits fit.
fn loses_only_padding(warning: &str) -> bool {
    let value = warning
        .strip_prefix("Value ")
        .filter(|_| warning.contains("not successfully written"))
        .and_then(|rest| rest.split(' ').next());
    value.is_some_and(|value| {
        value.contains('.') && value.parse::<f64>().is_ok_and(|value| (1e7..1e22).contains(&value.abs()))
    })
}

/// The format that `driver` names, or else the one that the extension does. `names` gives a format's driver, other names and extensions.
pub(super) fn choose_format<F>(
    path: &CheckedPath,
    kind: &str,
    driver: Option<&str>,
    formats: &'static [F],
    names: impl Fn(&F) -> (&'static str, &'static [&'static str], &'static [&'static str]),
) -> Result<&'static F> {
    let is_named = |format: &&F| {
        let (own, aliases, extensions) = names(format);
        driver.is_none_or(|wanted| {
            [&[own], aliases, extensions].concat().iter().any(|name| name.eq_ignore_ascii_case(wanted.trim()))
        })
    };
    let named = || formats.iter().filter(is_named);
    let suited = named().find(|format| names(format).2.contains(&path.extension().as_str()));
    suited.or_else(|| named().next().filter(|_| driver.is_some())).ok_or_else(|| {
        let mut choices: Vec<String> = match driver {
            Some(_) => formats.iter().map(|format| names(format).0.to_owned()).collect(),
            None => formats.iter().map(|format| format!(".{}", names(format).2[0])).collect(),
        };
        choices.dedup();
        let subject =
            driver.map_or(format!("The extension of {path}"), |driver| format!("The driver {:?}", clip(driver, 40)));
        err!(
            "unsupported_format",
            "{subject} names no {kind} format that can be written. Use one of {}.",
            choices.join(", ")
        )
    })
}
