//! The cells of a workbook.

use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use calamine::{Data, DataRef, Dimensions, ExcelDateTime, Reader, SheetType, Sheets, Xlsx, XlsxError};
use geowarrant_protocol::{Error, Result, Warning, err};
use geowarrant_workspace::CheckedPath;

use super::block::Block;
use super::cell::Cell;
use super::{Blocks, Origin, Record, malformed};

/// A workbook is held in memory. Blank cells before a row's last count too.
const MAX_CELLS: usize = 10_000_000;
/// Excel's own limit for a number format.
const MAX_FORMAT_BYTES: usize = 255;

pub(super) fn read(path: &CheckedPath) -> Result<Vec<Origin>> {
    let damaged = |cause: calamine::Error| {
        malformed(
            path,
            &format!("it is not a whole workbook, or it has a password ({cause}). Save it again as .xlsx or .csv"),
        )
    };
    crate::open::archive::check_zipped(path)?;
    let file = BufReader::new(path.open().map_err(|cause| Error::io(&format!("read {path}"), &cause))?);
    let workbook = match path.extension().as_str() {
        "xls" => Reader::new(file).map(Sheets::Xls).map_err(Into::into),
        "xlsb" => Reader::new(file).map(Sheets::Xlsb).map_err(Into::into),
        "ods" => Reader::new(file).map(Sheets::Ods).map_err(Into::into),
        _ => Reader::new(file).map(Sheets::Xlsx).map_err(Into::into),
    };
    let mut workbook = workbook.map_err(damaged)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (mut origins, mut room) = (Vec::new(), MAX_CELLS);
    let mut take_room = |cells: usize| {
        room = room.checked_sub(cells).ok_or_else(|| {
            err!(
                "limit_exceeded",
                "{path} has more than {MAX_CELLS} cells. Save the sheet as CSV, which has no such limit."
            )
        })?;
        Ok(())
    };
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let mut rows: Vec<Record> = Vec::new();
        let mut put = |(row, column): (usize, usize), cell: Cell<'static>| {
            if cell.is_blank() {
                return Ok(());
            }
            let growth =
                (row + 1).saturating_sub(rows.len()) + (column + 1).saturating_sub(rows.get(row).map_or(0, Vec::len));
            take_room(growth)?;
            rows.resize(rows.len().max(row + 1), Vec::new());
            let row = &mut rows[row];
            row.resize(row.len().max(column + 1), Cell::Blank);
            row[column] = cell;
            Result::<_>::Ok(())
        };
        let mut notes = Vec::new();
        if let Sheets::Xlsx(workbook) = &mut workbook {
            let mut has_empty = false;
            let mut cells = workbook.worksheet_cells_reader(&name).map_err(|cause| damaged(cause.into()))?;
            while let Some((found, style)) = cells.next_cell_with_style_id().map_err(|cause| damaged(cause.into()))? {
                let format = cells
                    .styles()
                    .get(style)
                    .and_then(|style| style.number_format.as_ref())
                    .map_or("", |format| &format.format_code);
                put(
                    (found.get_position().0 as usize, found.get_position().1 as usize),
                    convert(found.get_value(), format),
                )?;
                has_empty |= *found.get_value() == DataRef::Empty;
            }
            drop(cells);
            if has_empty {
                notes.extend(unsaved_formulas(workbook, &name).map_err(|cause| damaged(cause.into()))?);
            }
        } else {
            workbook
                .worksheet_range(&name)
                .map_err(damaged)?
                .used_cells()
                .try_for_each(|(row, column, value)| put((row, column), convert(&borrowed(value), "")))?;
        }
        // Finding the merged cells of an .xlsx takes another pass, and only a gap can be one.
        let merged = match &mut workbook {
            Sheets::Xlsx(workbook) if has_gap(&rows) => workbook.merge_cells_by_sheet_name(&name).map_err(Into::into),
            Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(&name).map_err(Into::into),
            _ => Ok(Vec::new()),
        };
        notes.extend(fill_down(&mut rows, &merged.map_err(damaged)?, &name, &mut take_room)?);
        origins.push(Origin { notes, ..origin(name, rows) });
    }
    Ok(origins)
}

fn is_filled(row: &Record, column: usize) -> bool {
    row.get(column).is_some_and(|cell| !cell.is_blank())
}

fn has_gap(rows: &[Record]) -> bool {
    let lacks =
        |[above, row]: &[Record; 2]| (0..above.len()).any(|column| is_filled(above, column) && !is_filled(row, column));
    rows.array_windows().any(lacks)
}

/// A label that is merged over several rows holds for each. A number may be their total, so it stays in the first.
fn fill_down(
    rows: &mut [Record],
    merged: &[Dimensions],
    sheet: &str,
    take_room: &mut impl FnMut(usize) -> Result<()>,
) -> Result<Option<Warning>> {
    let header = rows.iter().position(|row| row.iter().filter(|cell| !cell.is_blank()).count() > 1).unwrap_or(0);
    let mut numbers = 0;
    for Dimensions { start, end } in merged.iter().filter(|range| range.start.0 as usize > header) {
        let (top, column) = (start.0 as usize, start.1 as usize);
        match rows.get(top).and_then(|row| row.get(column)).filter(|_| end.0 > start.0).cloned() {
            Some(Cell::Number(_)) => numbers += 1,
            Some(label @ Cell::Text(_)) => {
                for row in rows.iter_mut().take(end.0 as usize + 1).skip(top + 1).filter(|row| !row.is_empty()) {
                    take_room((column + 1).saturating_sub(row.len()).max(1))?;
                    row.resize(row.len().max(column + 1), Cell::Blank);
                    row[column] = label.clone();
                }
            }
            _ => {}
        }
    }
    let message = format!(
        "{numbers} number(s) in the sheet {sheet} are merged over several rows, and were read in the first alone. If they hold for each row, unmerge them and fill them down."
    );
    Ok((numbers > 0).then(|| Warning { code: "merged_cells".to_owned(), message }))
}

/// Libraries such as openpyxl write a formula without its result.
fn unsaved_formulas(workbook: &mut Xlsx<impl Read + Seek>, sheet: &str) -> Result<Option<Warning>, XlsxError> {
    let (mut cells, mut count) = (workbook.worksheet_cells_reader(sheet)?, 0);
    while let Some(cell) = cells.next_cell_with_formula()? {
        count += usize::from(cell.formula.is_some() && cell.value == DataRef::Empty);
    }
    let message = format!(
        "{count} formula(s) in the sheet {sheet} have no saved result, and were read as null. Open the workbook in a spreadsheet program, and save it."
    );
    Ok((count > 0).then(|| Warning { code: "formulas_not_computed".to_owned(), message }))
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(whole) => DataRef::Int(*whole),
        Data::Float(number) => DataRef::Float(*number),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Bool(flag) => DataRef::Bool(*flag),
        Data::DateTime(moment) => DataRef::DateTime(*moment),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

fn origin(name: String, mut rows: Vec<Record>) -> Origin {
    let margin = rows.iter().filter_map(|row| row.iter().position(|cell| !cell.is_blank())).min().unwrap_or(0);
    rows.iter_mut().for_each(|row| drop(row.drain(..margin.min(row.len()))));
    let rows = Arc::new(rows);
    let blocks = move || {
        let (rows, mut done) = (rows.clone(), 0);
        let next = move || {
            let mut block = Block::default();
            while done < rows.len() && !block.is_full() {
                block.push_cells(&rows[done]);
                done += 1;
            }
            Some(block).filter(|block| block.rows().len() > 0).map(Ok)
        };
        Ok(Box::new(std::iter::from_fn(next)) as Blocks)
    };
    Origin { name, blocks: Box::new(blocks), delimiter: None, declared: Vec::new(), notes: Vec::new() }
}

fn convert(value: &DataRef, format: &str) -> Cell<'static> {
    match value {
        DataRef::Int(whole) => convert(&DataRef::Float(*whole as f64), format),
        // A postal code is stored as a number, and only shown with its zeros.
        DataRef::Float(code)
            if (2..=MAX_FORMAT_BYTES).contains(&format.len())
                && format.bytes().all(|c| c == b'0')
                && *code >= 0.0
                && code.fract() == 0.0 =>
        {
            Cell::Text(format!("{code:0width$}", width = format.len()).into())
        }
        DataRef::Float(number) => Cell::Number(*number),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::of(text).into_owned(),
        DataRef::SharedString(text) => Cell::of(text).into_owned(),
        DataRef::Bool(flag) => Cell::Text(flag.to_string().into()),
        DataRef::DateTime(moment) => Cell::Text(iso_text(moment).into()),
        DataRef::Error(error) => Cell::Text(error.to_string().into()),
        DataRef::Empty => Cell::Blank,
    }
}

fn iso_text(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    if days.fract() == 0.0 { date } else { format!("{date}T{hour:02}:{minute:02}:{second:02}.{milli:03}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_pad_a_code_unless_there_are_absurdly_many() {
        assert_eq!(convert(&DataRef::Int(42), "00000"), Cell::Text("00042".into()));
        assert_eq!(convert(&DataRef::Int(42), &"0".repeat(70_000)), Cell::Number(42.0));
    }
}
