//! A table's rows as the texts that a report prints.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::drawing::numbers::column_of;
use crate::layers::{Spec, VectorLayer, text_of};

const MOST_COLUMNS: usize = 12;
const MOST_ROWS: u32 = 2000;
const MOST_CHARACTERS: usize = 1000;
/// Columns named so get five decimals, which is a metre.
const DEGREES: [&str; 6] = ["lon", "long", "lng", "longitude", "lat", "latitude"];

/// Rows stand in the file's order.
#[input]
pub struct TableRequest {
    /// A table or a vector file.
    uri: InputVector,
    /// Which layer of it.
    layer: Option<String>,
    /// The columns to show, in their order. Default: all.
    #[arg(length = 1..=MOST_COLUMNS)]
    fields: Option<Vec<String>>,
    /// A heading for a column, by its field. Default: its quantity and unit.
    headings: Option<BTreeMap<String, String>>,
    /// How many decimals a column shows, by its field. Default: all of typed numbers, and three digits of computed ones.
    decimals: Option<BTreeMap<String, u32>>,
    /// Show only the first so many rows, and say so.
    #[arg(range = 1..=MOST_ROWS)]
    limit: Option<u32>,
    /// The text's encoding, as CP1252.
    src_encoding: Option<String>,
    /// A table's decimal mark: dot or comma.
    src_decimal: Option<String>,
}

pub struct Table {
    pub name: String,
    /// Each with whether it holds numbers.
    pub headings: Vec<(String, bool)>,
    pub rows: Vec<Vec<String>>,
    /// Says that rows are left out.
    pub note: Option<String>,
}

impl TableRequest {
    pub fn file(&self) -> (String, Option<String>) {
        (self.uri.to_string(), self.layer.clone())
    }

    pub fn read(&self) -> Result<Table> {
        let spec = json!({"uri": self.uri, "layer": self.layer, "src_encoding": self.src_encoding, "src_decimal": self.src_decimal});
        let spec: Spec = from_json(&spec.to_string())?;
        let table = VectorLayer::open(&spec, spec.dataset()?)?;
        let (layer, name) = (&table.layer, &self.uri);
        let fields = match &self.fields {
            Some(names) => names.iter().map(|name| layer.field(name)).collect::<Result<_>>()?,
            None => layer.fields(),
        };
        let (count, most) = (layer.feature_count()?, self.limit.unwrap_or(MOST_ROWS) as usize);
        if fields.is_empty() || count == 0 {
            bail!("nothing_to_draw", "{name} has no rows or no fields. Check the file, or the query.");
        } else if fields.len() > MOST_COLUMNS {
            bail!(
                "limit_exceeded",
                "{name} has {} fields, and a page holds {MOST_COLUMNS}. Pass fields.",
                fields.len()
            );
        } else if count > most as u64 && self.limit.is_none() {
            bail!(
                "limit_exceeded",
                "{name} has {count} rows, and a table holds {most}. Pass limit, or summarise it with vector_sql."
            );
        }
        let named = self.headings.iter().flat_map(BTreeMap::keys).chain(self.decimals.iter().flat_map(BTreeMap::keys));
        if let Some(stray) = named.into_iter().find(|name| fields.iter().all(|field| field.name != **name)) {
            bail_argument!(
                "headings or decimals name {:?}, which is no column of the table. Spell it as in fields.",
                clip(stray, 60)
            );
        }

        let mut columns = vec![Vec::new(); fields.len()];
        while columns[0].len() < most
            && let Some(batch) = layer.next_batch((most - columns[0].len()) as u32)?
        {
            columns
                .iter_mut()
                .zip(&fields)
                .try_for_each(|(column, field)| batch.cells(field).map(|cells| column.extend(cells)))?;
        }
        let texts = |(field, cells): (&Field, &Vec<Value>)| {
            let as_stored = || Vec::from_iter(cells.iter().map(|cell| clip(&text_of(cell), MOST_CHARACTERS)));
            if !field.is_number() || field.dtype == "bool" {
                return Ok(as_stored());
            }
            let (values, quantity) = (table.numbers(field, &Vec::from_iter(cells))?, layer.quantity(&field.name)?);
            let given =
                self.decimals.as_ref().and_then(|decimals| decimals.get(&field.name)).map(|count| (*count).min(9));
            let known = || values.iter().copied().filter(|value| !value.is_nan());
            // Whole numbers may be codes or years, unless they are known to measure something.
            let is_code = known().all(|value| value.fract() == 0.0)
                && (quantity.is_tentative
                    || matches!(quantity.kind, Kind::Class | Kind::Identifier)
                    || known().any(|value| value.abs() >= 1e12));
            let is_degrees = field.name.split(['_', ' ']).any(|word| DEGREES.contains(&word.to_lowercase().as_str()));
            let is_long = known().any(|value| (value * 1e5).round() / 1e5 != value);
            Ok(match given.or((is_degrees && is_long).then_some(5)) {
                None if is_code => as_stored().into_iter().map(|text: String| text.replace('-', "−")).collect(),
                decimals => column_of(&values, decimals),
            })
        };
        let columns = fields.iter().zip(&columns).map(texts).collect::<Result<Vec<Vec<String>>>>()?;
        let heading = |field: &Field| {
            let given = self.headings.as_ref().and_then(|headings| headings.get(&field.name));
            (given.map_or_else(|| table.title_of(field), |words| clip(words, 200)), field.is_number())
        };
        let shown = columns[0].len();
        Ok(Table {
            name: spec.caption(),
            headings: fields.iter().map(heading).collect(),
            rows: (0..shown).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect(),
            note: (count > shown as u64).then(|| format!("(The first {shown} of {count} rows.)")),
        })
    }
}
