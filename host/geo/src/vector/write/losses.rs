//! Counting the values that a format will not give back as they were.

use geowarrant_protocol::{Control, Result, bail};

use super::format::{Format, Loss, Shapes};
use super::{Layout, warn_of_changes};
use crate::columns::{Column, Scalar, moments};
use crate::vector::field::Field;
use crate::vector::{Batch, encoding, parquet};

pub struct Losses {
    format: &'static Format,
    encoding: String,
    fields: Vec<Field>,
    /// For each field, the losses that can befall it, and how often each has.
    counts: Vec<Vec<(Loss, u64)>>,
    /// The source's geometry columns, where it has several.
    geometry_fields: Vec<String>,
}

impl Losses {
    pub fn new(layout: &Layout) -> Result<Self> {
        let (format, fields, (encoding, _)) = (layout.format()?, layout.written_fields()?, layout.text_encoding()?);
        fields.iter().try_for_each(|field| encoding::encode(&field.name, &encoding).map(drop))?;
        let possible = |field: &Field| {
            let losses = format
                .all_losses()
                .filter(|loss| !format.as_text.contains(&field.dtype) && loss.dtypes().contains(&field.dtype));
            losses.map(|loss| (loss, 0)).collect()
        };
        let geometry_fields = layout.like.geometry_fields.clone();
        Ok(Self { format, encoding, geometry_fields, counts: fields.iter().map(possible).collect(), fields })
    }

    /// Fails for text that is garbled or that the encoding cannot spell, and for an exact number that would be rounded.
    pub fn look_at(&mut self, batch: &Batch) -> Result<()> {
        for (field, counts) in self.fields.iter().zip(&mut self.counts) {
            let is_clamped = field.dtype == "int64" && !["Parquet", "CSV"].contains(&self.format.driver);
            let column = if is_clamped { batch.within_64_bits(field) } else { batch.readable(field) }?;
            self.format.refuse_rounding(field, &column)?;
            if counts.is_empty() && self.encoding == "UTF-8" {
                continue;
            }
            for value in column.scalars() {
                counts.iter_mut().for_each(|(loss, count)| *count += u64::from(loss.befalls(&value)));
                value.as_str().map(|text| encoding::encode(text, &self.encoding)).transpose()?;
            }
        }
        Ok(())
    }

    pub fn report(self, control: &Control) {
        if !self.geometry_fields.is_empty() {
            let message = format!(
                "Of the geometry columns {}, the output has only the one in use. Repeat the call with another geometry_field for each of the rest.",
                self.geometry_fields.join(", ")
            );
            control.warn("geometry_left_out", &message);
        }
        for loss in self.format.all_losses() {
            let affected = |(field, counts): (&Field, &Vec<(Loss, u64)>)| {
                counts
                    .iter()
                    .find(|(found, count)| *found == loss && *count > 0)
                    .map(|(_, count)| format!("{count} in {}", field.name))
            };
            let (code, effect) = loss.effect();
            let changes: Vec<_> = self.fields.iter().zip(&self.counts).filter_map(affected).collect();
            warn_of_changes(code, &format!("{} {effect}", self.format.driver), &changes, control);
        }
    }
}

impl Format {
    /// An exact number that became a real could pass for its neighbour. Tables spell it out, and Parquet keeps its type.
    fn refuse_rounding(&self, field: &Field, column: &Column) -> Result<()> {
        let wide = |value: Scalar| match value {
            Scalar::Integer(whole) if whole.unsigned_abs() > 1 << 53 => Some(whole.to_string()),
            _ => None,
        };
        let rounded = match field.dtype {
            _ if self.shapes == Shapes::Columns || self.driver == parquet::DRIVER => None,
            "float64" => column.first_long_decimal(),
            "int64" if self.driver == "OpenFileGDB" => column.scalars().find_map(wide),
            _ => None,
        };
        let Some(digits) = rounded else { return Ok(()) };
        bail!(
            "values_do_not_fit",
            "{} holds {digits}, which {} would round. Write a .parquet, or cast the field with vector_edit: to text to keep its digits, or to float64 to round a decimal.",
            field.name,
            self.driver
        )
    }
}

impl Loss {
    fn dtypes(self) -> &'static [&'static str] {
        match self {
            Self::Microseconds => &["time", "datetime"],
            Self::EmptyText | Self::LongText | Self::PaddedText | Self::ControlCharacters | Self::TextOfDigits => {
                &["text"]
            }

            Self::SixteenthDecimal | Self::SixteenthDigit | Self::NotANumber => &["float32", "float64"],
            Self::TimeZones => &["datetime"],
        }
    }

    fn befalls(self, value: &Scalar) -> bool {
        let (text, real) = (value.as_str(), value.as_real().filter(|real| real.is_finite()));
        match self {
            Self::LongText => text.is_some_and(|text| text.len() > 254),
            Self::EmptyText => text == Some(""),
            Self::PaddedText => text.is_some_and(|text| text.trim_matches(' ') != text),
            Self::ControlCharacters => text.is_some_and(|text| text.contains(|c| c < ' ' && !"\t\n\r".contains(c))),
            Self::TextOfDigits => text.is_some_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite)),

            Self::SixteenthDecimal => {
                real.is_some_and(|real| real.abs() < 100.0 && format!("{real:.15}").parse() != Ok(real))
            }
            Self::Microseconds => text.is_some_and(|text| moments::fraction_digits(text) > 3),
            Self::SixteenthDigit => real.is_some_and(|real| format!("{real:.14e}").parse() != Ok(real)),
            Self::NotANumber => value.as_real().is_some_and(f64::is_nan),
            Self::TimeZones => text.is_some_and(moments::has_zone),
        }
    }

    fn effect(self) -> (&'static str, &'static str) {
        match self {
            Self::EmptyText => ("nulls_blurred", "cannot tell an empty text from null, so these read back as null"),
            Self::LongText => ("text_changed", "holds 254 bytes of a text, so these longer ones may be cut"),
            Self::PaddedText => ("text_changed", "does not keep the spaces round a text, so these lose them"),
            Self::ControlCharacters => ("text_changed", "cannot hold control characters, so these texts lose them"),
            Self::TextOfDigits => ("field_type_changed", "has no field types, so readers take these texts for numbers"),

            Self::SixteenthDecimal => {
                ("precision_lost", "keeps 15 decimals, so these reals lose any digits beyond those")
            }
            Self::SixteenthDigit => {
                ("precision_lost", "keeps 15 significant digits, so these reals lose their last one or two")
            }

            Self::Microseconds => ("precision_lost", "keeps milliseconds, so these times lose their finer digits"),
            Self::NotANumber => ("nulls_blurred", "cannot hold NaN, so these are null"),
            Self::TimeZones => ("time_zone_lost", "has no time zones, so these times are in UTC without saying so"),
        }
    }
}
