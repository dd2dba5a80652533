//! One of several rasters in a file.

use geowarrant_protocol::{Result, clip, err};
use geowarrant_workspace::CheckedPath;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub description: String,
    /// None unless GDAL opens it as a dataset of its own.
    pub(crate) gdal_name: Option<String>,
}

impl Variable {
    pub(crate) fn new(name: String, description: String) -> Self {
        Self { name, description, gdal_name: None }
    }
}

/// Its place among them. Letter case and the groups before its name may be left aside, where that leaves no doubt.
pub fn find_variable(path: &CheckedPath, variables: &[Variable], wanted: &str) -> Result<usize> {
    let is_alike =
        |name: &str| name.rsplit(['/', ':']).take(1).chain([name]).any(|own| own.eq_ignore_ascii_case(wanted));
    let alike = Vec::from_iter((0..variables.len()).filter(|place| is_alike(&variables[*place].name)));
    let exact = variables.iter().position(|variable| variable.name == wanted);
    exact.or(alike.first().copied().filter(|_| alike.len() == 1)).ok_or_else(|| {
        let names: Vec<_> = variables.iter().map(|variable| variable.name.as_str()).collect();
        let remedy = match names[..] {
            [] => "It holds one raster, so leave variable out".to_owned(),
            _ => format!("Choose one of: {}", clip(&names.join(", "), 1000)),
        };
        err!("unknown_variable", "{path} has no variable {:?}. {remedy}.", clip(wanted, 100))
    })
}
