//! CSV files and workbooks as people save them.
//!
//! A first pass finds each sheet's header and column types; later ones stream its rows. GDAL's drivers are not used:
//! they read `01234` as a number and `52,5` as 52, and take a title for the header.

mod block;
mod cell;
mod column;
mod quotes;
mod roles;
mod sheet;
mod text;
mod workbook;

pub(crate) use text::decode;

pub use roles::{Role, role_of};
pub use sheet::{Rows, Sheet};

use std::sync::Arc;

use geowarrant_protocol::{Error, Result, Warning, bail, err};
use geowarrant_workspace::CheckedPath;

use super::Source;
use crate::open::{Mark, is_workbook};

/// One row as it stands in the file.
type Record = Vec<cell::Cell<'static>>;
type Blocks = Box<dyn Iterator<Item = Result<block::Block>> + Send>;

/// `date`, `time` or `datetime`, if the text is one beyond doubt.
pub fn moment(text: &str) -> Option<&'static str> {
    text.starts_with(|c: char| c.is_ascii_digit()).then(|| cell::Cell::of(text).moment())?
}

/// Whether the text is a number that loses nothing as one.
pub fn is_number(text: &str) -> bool {
    cell::Cell::of(text).number(Mark::Dot).is_some()
}

/// The sheets that hold anything.
pub fn read(source: &Source) -> Result<Arc<[Sheet]>> {
    let path = &source.path;
    let found =
        if is_workbook(path) { workbook::read(path)? } else { vec![text::read(path, source.encoding.as_deref())?] };
    let sheets = found.into_iter().filter_map(|origin| Sheet::survey(origin, path, source.decimal).transpose());
    let sheets = sheets.collect::<Result<Arc<[Sheet]>>>()?;
    if sheets.is_empty() {
        bail!("unreadable_dataset", "{path} is empty. Copy or export it again.");
    }
    Ok(sheets)
}

/// Where a sheet's rows come from, and what is known before they are read.
struct Origin {
    name: String,
    blocks: Box<dyn Fn() -> Result<Blocks> + Send + Sync>,
    /// A semicolon between fields suggests that a dot may not be the decimal mark.
    delimiter: Option<u8>,
    /// The types in a `.csvt` file, in lower case.
    declared: Vec<String>,
    notes: Vec<Warning>,
}

fn malformed(path: &CheckedPath, cause_and_remedy: &str) -> Error {
    err!("unreadable_dataset", "{path} cannot be read as a table: {cause_and_remedy}.")
}
