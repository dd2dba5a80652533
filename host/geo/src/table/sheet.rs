//! Telling a sheet's header and data from the titles, notes and blank rows round them.

use std::collections::HashMap;

use arrow_array::ArrayRef;
use geowarrant_protocol::{Result, Warning, clip};
use geowarrant_workspace::CheckedPath;
use rayon::prelude::*;

use super::block::{Block, Row};
use super::cell::Cell;
use super::column::{Column, Evidence};
use super::{Blocks, Origin, Record, Role, malformed, role_of};
use crate::Mark;
use crate::columns::{Builder, Scalar};
use crate::threads::{ahead, on_all_cores};

/// The header is looked for among this many rows.
const OPENING_ROWS: usize = 200;
const MAX_COLUMNS: usize = 2000;
const MAX_FOOTNOTES: usize = 20;
const TOTALS: &[&str] = &["total", "totals", "grand total", "sum", "summe", "gesamt"];

pub struct Sheet {
    origin: Origin,
    path: CheckedPath,
    header: Record,
    /// How many records come before the data.
    start: usize,
    pub columns: Vec<Column>,
    pub row_count: u64,
}

impl Sheet {
    /// None for a sheet that holds nothing.
    pub(super) fn survey(origin: Origin, path: &CheckedPath, decimal: Option<Mark>) -> Result<Option<Self>> {
        let (mut opening, mut blocks, mut passed) = (Vec::new(), (origin.blocks)()?, 0);
        while opening.len() < OPENING_ROWS
            && let Some(block) = blocks.next().transpose()?
        {
            let filled = (passed..).zip(block.rows()).filter(|(_, row)| row.extent() > 0);
            opening.extend(filled.take(OPENING_ROWS - opening.len()).map(|(at, row)| (at, row.to_record())));
            passed += block.rows().len();
        }
        let Some(position) = find_header(&opening) else { return Ok(None) };
        let (at, header) = opening[position].clone();
        if header
            .iter()
            .any(|cell| [Mark::Dot, Mark::Comma].iter().any(|mark| matches!(cell.number(*mark), Some(Scalar::Real(_)))))
        {
            return Err(malformed(
                path,
                &format!("its first full row, {}, holds numbers, not column names. Add a header row", quote(&header)),
            ));
        }
        let mut sheet = Self { origin, path: path.clone(), header, start: at + 1, columns: Vec::new(), row_count: 0 };
        if position > 0 {
            sheet.note(
                "rows_skipped",
                format!("{position} row(s) above the header were left out, beginning with {}.", quote(&opening[0].1)),
            );
        }
        if let [(at, units), (_, first), ..] = &opening[position + 1..]
            && is_row_of_units(units, first)
        {
            sheet.start = at + 1;
            // Degrees that count the other way must not pass for plain ones.
            for (name, unit) in sheet.header.iter_mut().zip(units) {
                if ["south", "west"].iter().any(|side| unit.text().to_lowercase().contains(side)) {
                    *name = Cell::of(&format!("{} ({})", name.text(), unit.text())).into_owned();
                }
            }
            sheet.note(
                "rows_skipped",
                format!("The row below the header, {}, was left out as a row of units.", quote(units)),
            );
        }
        let evidence = sheet.weigh_rows()?;
        sheet.name_columns(evidence, decimal);
        Ok(Some(sheet))
    }

    pub fn name(&self) -> &str {
        &self.origin.name
    }

    /// What was assumed or left out.
    pub fn notes(&self) -> &[Warning] {
        &self.origin.notes
    }

    fn note(&mut self, code: &str, message: String) {
        self.origin.notes.push(Warning { code: code.to_owned(), message });
    }

    /// A block's rows that lie below the header, without repeats of it and comments. `passed` counts the rows before it.
    fn body<'a>(&self, block: &'a Block, passed: &mut usize) -> Vec<Row<'a>> {
        let is_noise = |row: &Row| match row.len() {
            1 => row.get(0).text().starts_with("# "),
            length => length == self.header.len() && row.cells().zip(&self.header).all(|(cell, name)| cell == *name),
        };
        let skipped = self.start.saturating_sub(std::mem::replace(passed, *passed + block.rows().len()));
        block.rows().skip(skipped).filter(|row| self.header.len() < 2 || !is_noise(row)).collect()
    }

    fn weigh_rows(&mut self) -> Result<Vec<Evidence>> {
        let is_text_file = self.origin.delimiter.is_some();
        let width = extent(&self.header);
        let (mut evidence, mut short_rows) = (vec![Evidence::default(); width], 0);
        // Rows that are notes if nothing but such rows follows them.
        let (mut held, mut after_gap) = (Vec::<Record>::new(), false);
        let mut sums: Vec<_> = (0..width)
            .filter(|index| role_of(&self.header[*index].text()).is_some())
            .map(|index| (index, 0.0))
            .collect();
        let mut passed = 0;
        for block in ahead((self.origin.blocks)()?) {
            let (block, mut accepted) = (block?, Vec::new());
            for row in self.body(&block, &mut passed) {
                let filled = row.extent();
                if filled == 0 && !(self.header.len() == 1 && row.is_lone_null()) {
                    after_gap = true;
                    continue;
                }
                let is_lone = width > 1
                    && filled == 1
                    && (after_gap || (is_text_file && row.len() == 1))
                    && row.get(0).number(Mark::Dot).is_none();
                let is_total = row.cells().find(|cell| !cell.is_blank()).is_some_and(|cell| {
                    let text = cell.text();
                    text.starts_with(char::is_alphabetic)
                        && TOTALS.iter().any(|word| text.trim_end_matches(':').eq_ignore_ascii_case(word))
                });
                let is_note = is_lone || (is_total && self.row_count > 0 && self.lacks_a_place(row, &sums));
                sums.iter_mut().for_each(|(index, sum)| *sum += amount(row, *index).unwrap_or(0.0));
                self.check_shape(row, filled, self.row_count + held.len() as u64 + 1)?;
                if is_note && held.len() < MAX_FOOTNOTES {
                    held.push(row.to_record());
                    continue;
                }
                for record in held.drain(..) {
                    weigh(&mut evidence, &std::mem::take(&mut accepted));
                    evidence.resize(evidence.len().max(extent(&record)), Evidence::default());
                    evidence.iter_mut().zip(&record).for_each(|(evidence, cell)| evidence.add(cell));
                    short_rows += u64::from(is_text_file && record.len() < width);
                    self.row_count += 1;
                }
                evidence.resize_with(evidence.len().max(filled), Evidence::default);
                accepted.push(row);
                short_rows += u64::from(is_text_file && row.len() < width);
                (self.row_count, after_gap) = (self.row_count + 1, false);
            }
            weigh(&mut evidence, &accepted);
        }
        if let Some(first) = held.first() {
            self.note(
                "rows_skipped",
                format!(
                    "{} row(s) below the data were left out as notes or totals, beginning with {}.",
                    held.len(),
                    quote(first)
                ),
            );
        }
        if short_rows > 0 {
            self.note("short_rows", format!("{short_rows} row(s) have fewer fields than the header; the last columns are null there. Check that the file is whole."));
        }
        Ok(evidence)
    }

    /// A row with coordinates is a feature, even one called Total, unless they are the `sums` of their columns.
    /// Without such columns, any blank will do.
    fn lacks_a_place(&self, record: Row, sums: &[(usize, f64)]) -> bool {
        let is_blank = |index: usize| record.get(index).is_blank();
        let is_sum = |index, sum: f64| {
            self.row_count > 1 && amount(record, index).is_some_and(|total| (total - sum).abs() < 0.01)
        };
        match sums {
            [] => (0..extent(&self.header)).any(is_blank),
            _ => sums.iter().all(|(index, sum)| is_blank(*index) || is_sum(*index, *sum)),
        }
    }

    fn check_shape(&self, record: Row, filled: usize, row: u64) -> Result<()> {
        let named = self.header.len();
        let fault = match self.origin.delimiter {
            _ if filled.max(named) > MAX_COLUMNS && filled.max(extent(&self.header)) > MAX_COLUMNS => {
                format!("it has more than {MAX_COLUMNS} columns. Keep those that you need")
            }
            Some(delimiter) if filled > named => format!(
                "data row {row}, {}, has {filled} fields where the header has {named}. Put quotes round any value that holds a {:?}",
                quote(&record.to_record()),
                char::from(delimiter)
            ),
            _ => return Ok(()),
        };
        Err(malformed(&self.path, &fault))
    }

    fn name_columns(&mut self, evidence: Vec<Evidence>, decimal: Option<Mark>) {
        let title = |index: usize| {
            self.header
                .get(index)
                .map(|cell| cell.text().split_whitespace().collect::<Vec<_>>().join(" "))
                .unwrap_or_default()
        };
        let titles: Vec<String> = (0..evidence.len()).map(title).collect();
        let mut marks: Vec<Mark> =
            evidence.iter().zip(&titles).filter_map(|(evidence, title)| evidence.mark(title)).collect();
        marks.dedup();
        let declared = Some(std::mem::take(&mut self.origin.declared))
            .filter(|types| types.len() == titles.len())
            .unwrap_or_default();
        let usual = decimal.or(marks.first().copied().filter(|_| marks.len() == 1));
        let dots_are_decimal = !declared.is_empty() || (self.origin.delimiter != Some(b';') && marks.is_empty());
        for (index, (evidence, title)) in evidence.into_iter().zip(titles).enumerate() {
            let wanted = if title.is_empty() { format!("field_{}", index + 1) } else { title };
            let is_free = |name: &String| !self.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name));
            let name = std::iter::once(wanted.clone())
                .chain((2..).map(|number| format!("{wanted}_{number}")))
                .find(is_free)
                .unwrap_or_default();
            if name != wanted {
                self.note("field_renamed", format!("Two columns are called {wanted}, so the later is {name}."));
            }
            let is_text = self.origin.delimiter.is_none() && evidence.is_text_by_intent(&name);
            let declared = declared.get(index).map_or(if is_text { "string" } else { "" }, String::as_str);
            self.columns.push(evidence.conclude(name, usual, dots_are_decimal, declared, &mut self.origin.notes));
        }
    }

    pub fn rows(&self) -> Result<Rows> {
        Ok(Rows { blocks: (self.origin.blocks)()?, passed: 0, read: 0 })
    }
}

/// A place in one sheet's data.
pub struct Rows {
    blocks: Blocks,
    passed: usize,
    pub read: u64,
}

impl Rows {
    /// Some more rows of the sheet that this came from: an array for each column that is wanted.
    pub fn next(&mut self, sheet: &Sheet, wanted: &[bool]) -> Result<Option<Vec<Option<ArrayRef>>>> {
        if self.read == sheet.row_count {
            return Ok(None);
        }
        let changed = || malformed(&sheet.path, "it changed while it was being read. Repeat the call");
        let block = self.blocks.next().ok_or_else(changed)??;
        let mut rows = sheet.body(&block, &mut self.passed);
        rows.retain(|row| row.cells().any(|cell| !cell.is_blank()) || (sheet.header.len() == 1 && row.is_lone_null()));
        rows.truncate((sheet.row_count - self.read) as usize);
        self.read += rows.len() as u64;
        let read = |(index, column): (usize, &Column)| {
            let mut builder = Builder::new(column.dtype);
            rows.iter().try_for_each(|row| builder.push(column.read(&row.get(index))?).ok()).map(|()| builder.finish())
        };
        let columns = sheet.columns.iter().enumerate().zip(wanted);
        columns
            .map(|(column, is_wanted)| is_wanted.then(|| read(column).ok_or_else(changed)).transpose())
            .collect::<Result<_>>()
            .map(Some)
    }
}

/// Each column on a core.
fn weigh(evidence: &mut [Evidence], rows: &[Row]) {
    let weigh = |(index, evidence): (usize, &mut Evidence)| rows.iter().for_each(|row| evidence.add(&row.get(index)));
    on_all_cores(|| evidence.par_iter_mut().enumerate().for_each(weigh));
}

/// How many cells there are up to the last that is not blank.
fn extent(record: &Record) -> usize {
    record.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
}

/// The first row that names longitude and latitude, or else the first that reaches as far as most rows do.
fn find_header(opening: &[(usize, Record)]) -> Option<usize> {
    let mut counts = HashMap::new();
    opening.iter().for_each(|(_, record)| *counts.entry(extent(record)).or_insert(0) += 1);
    let (usual, _) = counts.into_iter().max_by_key(|(extent, count)| (*extent > 1, *count, *extent))?;
    let filled = |record: &Record| record.iter().filter(|cell| !cell.is_blank()).count();
    let names = |record: &Record, role| {
        record.iter().any(|cell| role_of(&cell.text()).is_some_and(|(found, rank)| found == role && rank < 100))
    };
    let names_coordinates = |record: &Record| names(record, Role::Longitude) && names(record, Role::Latitude);
    let is_full = |record: &Record| {
        filled(record) >= usual.min(2)
            && (extent(record) >= usual || (record.len() >= usual && filled(record) * 3 > usual * 2))
    };
    let find = |test: &dyn Fn(&Record) -> bool| opening.iter().position(|(_, record)| test(record));
    let found = find(&names_coordinates).or_else(|| find(&is_full)).unwrap_or(0);
    // Then it is the header that is too short, and no title.
    let is_data = found > 0
        && filled(&opening[found - 1].1) > 2
        && opening[found].1.iter().any(|cell| cell.number(Mark::Dot).is_some());
    Some(found - usize::from(is_data))
}

/// No cell has a digit of its own, and two stand above numbers, or one does in an otherwise empty row.
fn is_row_of_units(row: &Record, below: &Record) -> bool {
    let is_number = |cell: &Cell| cell.number(Mark::Dot).or(cell.number(Mark::Comma)).is_some();
    let is_bracketed = |cell: &Cell| cell.text().starts_with(['(', '[']);
    let above_numbers = || {
        row.iter()
            .zip(below)
            .filter(|(_, below)| is_number(below))
            .map(|(cell, _)| cell)
            .filter(|cell| !cell.is_blank())
    };
    let units = above_numbers()
        .filter(|cell| !cell.is_missing() && !cell.text().starts_with(|c: char| c.is_ascii_digit() || c == '-'));
    let (units, filled) = (units.count(), row.iter().filter(|cell| !cell.is_blank() && cell.text() != "-").count());
    let holds_nothing_else = filled == 0 || (filled == units && extent(below) > 1);
    !row.iter().any(is_number) && (units >= 2 || holds_nothing_else || above_numbers().any(is_bracketed))
}

fn quote(record: &Record) -> String {
    format!("{:?}", clip(&record[..extent(record)].iter().map(Cell::text).collect::<Vec<_>>().join(" | "), 80))
}

fn amount(row: Row, index: usize) -> Option<f64> {
    let cell = row.get(index);
    cell.number(Mark::Dot).or_else(|| cell.number(Mark::Comma))?.as_real()
}
