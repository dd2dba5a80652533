//! Writing an XLSX workbook. Text goes in as text cells, which are never formulas.

use std::collections::BTreeSet;
use std::fs::File;

use geowarrant_protocol::{Control, Error, Result, err};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError};
use serde_json::Value;

use super::failed;
use super::warn_of_changes;
use crate::Staged;

/// Excel shows and saves 15 digits.
const MAX_EXACT_INTEGER: u64 = 999_999_999_999_999;
const MAX_NAME_CHARACTERS: usize = 31;

#[derive(Default)]
pub struct Spreadsheet {
    workbook: Workbook,
    /// In lower case.
    sheet_names: Vec<String>,
    next_row: u32,
    /// The columns in which some value went in as text.
    as_text: BTreeSet<String>,
}

pub fn unwritable(cause: XlsxError) -> Error {
    let cause = match cause {
        XlsxError::IoError(cause) => return Error::io("write the workbook", &cause),
        XlsxError::RowColumnLimitError => "more than 1,048,575 rows or 16,384 columns".to_owned(),
        XlsxError::MaxStringLengthExceeded => {
            "more than 32,767 characters in a cell, as a text or a large geometry needs here".to_owned()
        }
        other => format!("this ({other})"),
    };
    err!("unsupported_format", "XLSX cannot hold {cause}. Write a .csv or .gpkg.")
}

impl Spreadsheet {
    pub fn begin(
        &mut self,
        layer: &str,
        header: &[(String, &'static str)],
        control: &Control,
    ) -> Result<(), XlsxError> {
        let plain = layer.replace(['[', ']', ':', '*', '?', '/', '\\', '\''], "_");
        let candidate =
            |suffix: String| plain.chars().take(MAX_NAME_CHARACTERS - suffix.len()).collect::<String>() + &suffix;
        let mut candidates =
            std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}"))).map(candidate);
        let name = candidates.find(|name| !self.sheet_names.contains(&name.to_lowercase())).unwrap_or_default();
        if name != layer {
            control.warn("layer_renamed", &format!("A sheet cannot be called {layer}, so it is {name}."));
        }
        let sheet = self.workbook.add_worksheet_with_constant_memory()?.set_name(&name)?.set_freeze_panes(1, 0)?;
        for (column, (title, dtype)) in (0..).zip(header) {
            sheet.write_string_with_format(0, column, title, &Format::new().set_bold())?;
            sheet.set_column_width(column, if *dtype == "datetime" { 20 } else { 14 })?;
        }
        self.sheet_names.push(name.to_lowercase());
        self.next_row = 1;
        Ok(())
    }

    pub fn write(&mut self, values: &[Value], header: &[(String, &'static str)]) -> Result<(), XlsxError> {
        let (sheet, row) = (self.workbook.worksheet_from_index(self.sheet_names.len() - 1)?, self.next_row);
        for (column, (value, (name, dtype))) in (0..).zip(values.iter().zip(header)) {
            // Excel has no time zones, and its calendar is wrong before March 1900.
            let moment = value.as_str().filter(|text| {
                dtype.starts_with("date")
                    && *text >= "1900-03"
                    && !text.get(10..).is_none_or(|time| time.contains(['Z', '+', '-']))
            });
            match (value, moment.and_then(|text| ExcelDateTime::parse_from_str(text).ok())) {
                (Value::Null, _) => continue,
                (_, Some(moment)) => {
                    let shown = Format::new().set_num_format(if *dtype == "date" {
                        "yyyy-mm-dd"
                    } else {
                        "yyyy-mm-dd hh:mm:ss"
                    });
                    sheet.write_datetime_with_format(row, column, moment, &shown)?
                }
                (Value::Bool(flag), _) => sheet.write_boolean(row, column, *flag)?,
                (Value::Number(number), _)
                    if number.as_i64().is_none_or(|whole| whole.unsigned_abs() <= MAX_EXACT_INTEGER) =>
                {
                    sheet.write_number(row, column, number.as_f64().unwrap_or_default())?
                }
                (other, _) => {
                    self.as_text.extend((!["text", "wkt"].contains(dtype)).then(|| name.clone()));
                    sheet.write_string(row, column, geowarrant_protocol::plain(other))?
                }
            };
        }
        self.next_row += 1;
        Ok(())
    }

    pub fn finish(mut self, file: File, staged: &Staged, control: &Control) -> Result<()> {
        let opening = "XLSX has no integers over 15 digits, NaN, time zones or dates before March 1900, so such values are text cells in";
        warn_of_changes("field_type_changed", opening, &Vec::from_iter(self.as_text), control);
        self.workbook.save_to_writer(file).map_err(|cause| match cause {
            XlsxError::IoError(cause) => failed(staged, cause),
            other => unwritable(other),
        })
    }
}
