//! Counting the values that a format will not give back as they were.

use geowarrant_protocol::{Control, Result};
use serde_json::Value;

use super::format::{Format, Loss};
use super::{Layout, warn_of_changes};
use crate::vector::memory::Field;
use crate::vector::{Batch, encoding};

pub struct Losses {
    format: &'static Format,
    encoding: String,
    fields: Vec<Field>,
    /// For each field, the losses that can befall it, and how often each has.
    counts: Vec<Vec<(Loss, u64)>>,
}

impl Losses {
    pub fn new(layout: &Layout) -> Result<Self> {
        let (format, fields, (encoding, _)) = (layout.format()?, layout.written_fields()?, layout.text_encoding()?);
        fields.iter().try_for_each(|field| encoding::encode(&field.name, &encoding).map(drop))?;
        let possible = |field: &Field| {
            let losses = format
                .losses
                .iter()
                .filter(|loss| !format.as_text.contains(&field.dtype) && loss.dtypes().contains(&field.dtype));
            losses.map(|loss| (*loss, 0)).collect()
        };
        Ok(Self { format, encoding, counts: fields.iter().map(possible).collect(), fields })
    }

    /// Fails for text that the encoding cannot spell.
    pub fn look_at(&mut self, batch: &Batch) -> Result<()> {
        for (field, counts) in self.fields.iter().zip(&mut self.counts) {
            if counts.is_empty() && self.encoding == "UTF-8" {
                continue;
            }
            for value in
                batch.with_features(|features| features.map(|feature| feature.value(field)).collect::<Vec<_>>())
            {
                counts.iter_mut().for_each(|(loss, count)| *count += u64::from(loss.befalls(&value)));
                value.as_str().map(|text| encoding::encode(text, &self.encoding)).transpose()?;
            }
        }
        Ok(())
    }

    pub fn report(self, control: &Control) {
        for loss in self.format.losses {
            let affected = |(field, counts): (&Field, &Vec<(Loss, u64)>)| {
                counts
                    .iter()
                    .find(|(found, count)| found == loss && *count > 0)
                    .map(|(_, count)| format!("{count} in {}", field.name))
            };
            let (code, effect) = loss.effect();
            let changes: Vec<_> = self.fields.iter().zip(&self.counts).filter_map(affected).collect();
            warn_of_changes(code, &format!("{} {effect}", self.format.driver), &changes, control);
        }
    }
}

impl Loss {
    fn dtypes(self) -> &'static [&'static str] {
        match self {
            Self::EmptyText | Self::LongText | Self::PaddedText | Self::ControlCharacters | Self::TextOfDigits => {
                &["text"]
            }
            Self::WideIntegers => &["int64"],
            Self::SixteenthDecimal | Self::SixteenthDigit | Self::NotANumber => &["float32", "float64"],
            Self::TimeZones => &["datetime"],
        }
    }

    fn befalls(self, value: &Value) -> bool {
        let (text, real) = (value.as_str(), value.as_f64());
        match self {
            Self::LongText => text.is_some_and(|text| text.len() > 254),
            Self::EmptyText => text == Some(""),
            Self::PaddedText => text.is_some_and(|text| text.trim_matches(' ') != text),
            Self::ControlCharacters => text.is_some_and(|text| text.contains(|c| c < ' ' && !"\t\n\r".contains(c))),
            Self::TextOfDigits => text.is_some_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite)),
            Self::WideIntegers => value.as_i64().is_some_and(|whole| whole.unsigned_abs() > 1 << 53),
            Self::SixteenthDecimal => {
                real.is_some_and(|real| real.abs() < 100.0 && format!("{real:.15}").parse() != Ok(real))
            }
            Self::SixteenthDigit => real.is_some_and(|real| format!("{real:.14e}").parse() != Ok(real)),
            Self::NotANumber => text == Some("nan"),
            Self::TimeZones => {
                text.and_then(|text| text.split_once('T')).is_some_and(|(_, time)| time.contains(['Z', '+', '-']))
            }
        }
    }

    fn effect(self) -> (&'static str, &'static str) {
        match self {
            Self::EmptyText => ("nulls_blurred", "cannot tell an empty text from null, so these read back as null"),
            Self::LongText => ("text_changed", "holds 254 bytes of a text, so these longer ones may be cut"),
            Self::PaddedText => ("text_changed", "does not keep the spaces round a text, so these lose them"),
            Self::ControlCharacters => ("text_changed", "cannot hold control characters, so these texts lose them"),
            Self::TextOfDigits => ("field_type_changed", "has no field types, so readers take these texts for numbers"),
            Self::WideIntegers => {
                ("precision_lost", "holds 64-bit integers as reals, so these, which exceed 2^53, are rounded")
            }
            Self::SixteenthDecimal => {
                ("precision_lost", "keeps 15 decimals, so these reals lose any digits beyond those")
            }
            Self::SixteenthDigit => {
                ("precision_lost", "keeps 15 significant digits, so these reals lose their last one or two")
            }
            Self::NotANumber => ("nulls_blurred", "cannot hold NaN, so these are null"),
            Self::TimeZones => ("time_zone_lost", "has no time zones, so these times are in UTC without saying so"),
        }
    }
}
