//! A column's type, from every cell in it.

use geowarrant_protocol::{Warning, clip};

use super::cell::Cell;
use super::roles::{Role, role_of};
use crate::Mark;
use crate::columns::Scalar;

pub struct Column {
    pub name: String,
    pub dtype: &'static str,
    /// What a `.csvt` file says that it is for.
    pub declared_role: Option<Role>,
    /// Its numbers can be read in two ways, so it was left as text.
    pub is_ambiguous: bool,
    /// Its first cell that is not blank.
    pub example: String,
    /// How many cells are neither blank nor a word for that.
    pub value_count: u64,
    mark: Mark,
    keeps_padding: bool,
}

impl Column {
    /// None where the cell is not of the column's type, which the first pass rules out.
    pub fn read<'a>(&self, cell: &'a Cell) -> Option<Scalar<'a>> {
        Some(match (self.dtype, cell) {
            (_, Cell::Blank) => Scalar::Null,
            ("text", Cell::Text(text)) if self.keeps_padding => Scalar::Text((**text).into()),
            ("text", cell) => Scalar::Text(cell.text()),
            (_, cell) if cell.is_missing() => Scalar::Null,
            ("bool", cell) => cell.boolean().map(Scalar::Bool).or_else(|| cell.number(self.mark))?,
            ("date" | "time" | "datetime", cell) => Scalar::Text(cell.text()),
            (_, cell) => cell.number(self.mark)?,
        })
    }
}

/// What the cells seen so far allow.
#[derive(Clone, Default)]
pub struct Evidence {
    example: Option<String>,
    /// A word for a missing value, and how many there are.
    missing: (String, u64),
    is_not_boolean: bool,
    /// `text` once the cells disagree.
    moment: Option<&'static str>,
    /// By mark.
    numbers: [Numbers; 2],
    /// A cell that is a different number under each mark.
    two_ways: Option<String>,
    number_count: u64,
    has_number_cells: bool,
    /// As 1.10 does, which is not 1.1 if it is a version.
    has_trailing_zeros: bool,
    /// A cell that is no number under any mark, and how many there are.
    others: (String, u64),
}

#[derive(Clone, Copy, Default)]
struct Numbers {
    fails: bool,
    has_fractions: bool,
    largest: u64,
}

impl Evidence {
    pub fn add(&mut self, cell: &Cell) {
        let count = |(example, count): &mut (String, u64)| {
            if *count == 0 {
                *example = clip(&cell.text(), 40);
            }
            *count += 1;
        };
        if cell.is_blank() {
            return;
        } else if cell.is_missing() {
            return count(&mut self.missing);
        }
        self.example.get_or_insert_with(|| cell.text().into_owned());
        self.is_not_boolean = self.is_not_boolean || cell.boolean().is_none();
        if self.moment != Some("text") {
            self.moment = Some(match (self.moment, cell.moment()) {
                (None, Some(kind)) => kind,
                (Some(earlier), Some(kind)) if earlier == kind => kind,
                (Some("date" | "datetime"), Some("date" | "datetime")) => "datetime",
                _ => "text",
            });
        }
        // Once the comma is ruled out, it matters only for cells that the dot cannot read.
        let dot = cell.number(Mark::Dot);
        let comma = match (&dot, cell) {
            (Some(_), _) if self.numbers[1].fails => None,
            (Some(Scalar::Integer(_)), Cell::Text(text)) if text.bytes().all(|digit| digit.is_ascii_digit()) => {
                dot.clone()
            }
            _ => cell.number(Mark::Comma),
        };
        let readings = [dot, comma];
        for (numbers, reading) in self.numbers.iter_mut().zip(&readings) {
            match reading {
                Some(Scalar::Integer(whole)) => numbers.largest = numbers.largest.max(whole.unsigned_abs()),
                Some(_) => numbers.has_fractions = true,
                None => numbers.fails = true,
            }
        }
        match &readings {
            [None, None] => return count(&mut self.others),
            [Some(dot), Some(comma)] if dot != comma => {
                _ = self.two_ways.get_or_insert_with(|| cell.text().into_owned())
            }
            _ => {}
        }
        self.number_count += 1;
        self.has_number_cells |= matches!(cell, Cell::Number(_));
        self.has_trailing_zeros |=
            matches!((cell, &readings[0]), (Cell::Text(text), Some(Scalar::Real(_))) if text.ends_with('0'));
    }

    /// The only mark under which every cell is a number. A longitude or latitude has no thousands.
    pub fn mark(&self, name: &str) -> Option<Mark> {
        let is_angle = matches!(role_of(name), Some((Role::Longitude | Role::Latitude, _)));
        match (self.numbers.map(|numbers| numbers.fails), &self.two_ways) {
            ([false, true], _) => Some(Mark::Dot),
            ([true, false], _) => Some(Mark::Comma),
            ([false, false], Some(text)) if is_angle => Some(if text.contains(',') { Mark::Comma } else { Mark::Dot }),
            _ => None,
        }
    }

    /// In a workbook, cells that were typed as text and would not read the same as numbers are meant as text.
    pub fn is_text_by_intent(&self, name: &str) -> bool {
        self.has_trailing_zeros && !self.has_number_cells && role_of(name).is_none()
    }

    /// `usual` is the mark that the caller or the other columns give; `declared` is the type in a `.csvt` file.
    pub fn conclude(
        self,
        name: String,
        usual: Option<Mark>,
        dots_are_decimal: bool,
        declared: &str,
        notes: &mut Vec<Warning>,
    ) -> Column {
        let by_default =
            self.two_ways.as_ref().is_none_or(|text| dots_are_decimal && text.contains('.')).then_some(Mark::Dot);
        let mark = self.mark(&name).or(usual).or(by_default);
        let numbers = self.numbers[usize::from(mark == Some(Mark::Comma))];
        let found = match self.moment {
            None => "blank",
            _ if !self.is_not_boolean => "bool",
            Some("text") if numbers.fails || mark.is_none() => "text",
            Some("text") if numbers.has_fractions && numbers.largest > 1 << 53 => "text",
            Some("text") if numbers.has_fractions => "float64",
            Some("text") if numbers.largest > i32::MAX as u64 => "int64",
            Some("text") => "int32",
            Some(moment) => moment,
        };
        let dtype = match (declared_type(declared), found) {
            (Some("bool"), "int32") if numbers.largest <= 1 => "bool",
            (Some(wider @ "text"), _)
            | (Some(wider), "blank")
            | (Some(wider @ "int64"), "int32")
            | (Some(wider @ "datetime"), "date") => wider,
            (Some("float64"), "int32" | "int64") => "float64",
            (None, "blank") => "text",
            _ => found,
        };

        let is_ambiguous = mark.is_none() && !numbers.fails && declared.is_empty();
        let mut note = |code: &str, message| notes.push(Warning { code: code.to_owned(), message });
        if let (true, Some(text)) = (is_ambiguous, &self.two_ways) {
            note(
                "ambiguous_number",
                format!(
                    "{text} in {name} could have decimals or thousands, so the column is text. Pass src_decimal: dot or comma."
                ),
            );
        } else if let ("text", "", (text, count @ 1..)) = (dtype, declared, &self.others)
            && self.number_count > *count
            && !text.trim_start_matches('+').bytes().all(|c| c.is_ascii_digit())
        {
            note(
                "mixed_column",
                format!(
                    "{name} holds mostly numbers, but {count} cell(s) such as {text:?} are none, so the column is text."
                ),
            );
        } else if dtype == "text" && declared.is_empty() && self.number_count > 0 && self.others.1 == 0 {
            note(
                "mixed_column",
                format!(
                    "{name} holds numbers with both decimal marks, or with fractions beside very long integers, so the column is text."
                ),
            );
        } else if let ("text", "", Some(date)) =
            (dtype, declared, self.example.as_ref().filter(|text| is_local_date(text)))
        {
            note(
                "dates_as_text",
                format!(
                    "{name} holds dates such as {date}, which could begin with the day or the month, so the column is text. Save them as 2024-01-31."
                ),
            );
        } else if let (true, (word, count @ 1..)) = (dtype != "text", &self.missing) {
            note("missing_values", format!("{count} cell(s) of {name} such as {word:?} were read as null."));
        }
        let declared_role = [("coordx", Role::X), ("coordy", Role::Y), ("wkt", Role::Wkt)]
            .into_iter()
            .find(|(word, _)| *word == declared);
        Column {
            name,
            dtype,
            declared_role: declared_role.map(|(_, role)| role),
            is_ambiguous,
            example: self.example.unwrap_or_default(),
            value_count: self.number_count + self.others.1,
            mark: mark.unwrap_or(Mark::Dot),
            keeps_padding: !declared.is_empty(),
        }
    }
}

fn is_local_date(text: &str) -> bool {
    let lengths =
        text.split(['/', '.', '-']).map(|part| part.bytes().all(|c| c.is_ascii_digit()).then_some(part.len()));
    matches!(lengths.collect::<Vec<_>>()[..], [Some(1 | 2), Some(1 | 2), Some(4)])
}

fn declared_type(declared: &str) -> Option<&'static str> {
    Some(match declared.split('(').next()?.trim() {
        _ if declared.contains("boolean") => "bool",
        "integer" => "int32",
        "integer64" => "int64",
        "real" | "coordx" | "coordy" => "float64",
        "date" => "date",
        "time" => "time",
        "datetime" => "datetime",
        "string" | "wkt" => "text",
        _ => return None,
    })
}
