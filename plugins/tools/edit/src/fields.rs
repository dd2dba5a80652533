//! The output's fields: those of the inputs, matched by name, and then dropped, added, cast and renamed.

use geowarrant_kit::bindings::geowarrant::plugin::vector::BorrowedField;
use geowarrant_kit::prelude::*;

use crate::VectorEdit;

#[value]
#[derive(Clone, Copy)]
pub enum Dtype {
    Bool,
    Int32,
    Int64,
    Float64,
    Text,
    Date,
    Datetime,
}

pub struct Schema {
    pub layer: Layer,
    /// In the output's order.
    columns: Vec<Column>,
    source_count: usize,
}

struct Column {
    field: Field,
    /// For each input, its field of that name.
    sources: Vec<Option<Field>>,
    fill: Fill,
}

#[derive(PartialEq)]
enum Fill {
    /// From its only input, or from several that have the same exact type, which it keeps.
    Borrowed,
    /// To the type that holds the values of all inputs.
    Converted,
    /// To the type that was asked for.
    Cast,
    Constant(Value),
    FileName,
}

fn find<'a>(columns: &'a mut [Column], name: &str, argument: &str) -> Result<&'a mut Column> {
    let exact = columns.iter().position(|own| own.field.name == name);
    match exact.or_else(|| columns.iter().position(|own| own.field.name.to_lowercase() == name.trim().to_lowercase())) {
        Some(index) => Ok(&mut columns[index]),
        None => {
            let known = Vec::from_iter(columns.iter().map(|own| own.field.name.as_str())).join(", ");
            Err(err!(
                "unknown_field",
                "{argument} names {:?}, which is no field. There are: {}.",
                clip(name, 100),
                clip(&known, 1000)
            ))
        }
    }
}

/// The type that holds the values of both. None where only text does.
fn holding_both<'a>(one: &'a Field, other: &Field) -> Option<&'a str> {
    match [one.dtype.as_str(), other.dtype.as_str()] {
        [same, also] if same == also => Some(&one.dtype),
        ["date" | "datetime", "date" | "datetime"] => Some("datetime"),
        _ if one.is_whole() && other.is_whole() => Some("int64"),
        _ => (one.is_number() && other.is_number()).then_some("float64"),
    }
}

impl Schema {
    pub fn define(edit: &VectorEdit, output: &str, layers: &[&Layer], geometry_type: Option<WkbType>) -> Result<Self> {
        let keeps_ids = layers.len() == 1 && edit.force != Some(crate::Force::Single);
        let mut columns = Self::of_inputs(layers, keeps_ids)?;
        for name in edit.drop_fields.iter().flatten() {
            let members =
                layers.iter().find_map(|layer| layer.names_for(name).ok()).unwrap_or_else(|| vec![name.clone()]);
            for member in members {
                let dropped = find(&mut columns, &member, "drop_fields")?.field.name.clone();
                columns.retain(|own| own.field.name != dropped);
            }
        }
        let constants = edit
            .add_fields
            .iter()
            .flat_map(|added| &added.0)
            .map(|(name, value)| (name, Fill::Constant(value.clone())));
        for (name, fill) in edit.source_field.iter().map(|name| (name, Fill::FileName)).chain(constants) {
            let dtype = match &fill {
                Fill::Constant(Value::Bool(_)) => "bool",
                Fill::Constant(Value::Number(number)) => {
                    if number.is_f64() {
                        "float64"
                    } else {
                        "int64"
                    }
                }
                _ => "text",
            };
            columns.push(Column { field: Field::new(name, dtype), sources: Vec::new(), fill });
        }
        for (name, dtype) in edit.cast_fields.iter().flat_map(|casts| &casts.0) {
            let column = find(&mut columns, name, "cast_fields")?;
            column.field.dtype = spelled(dtype);
            if matches!(column.fill, Fill::Borrowed | Fill::Converted) {
                column.fill = Fill::Cast;
            }
        }
        // All are found first, so that two can change places.
        let renamed = edit.rename_fields.iter().flat_map(|names| &names.0);
        let renamed = renamed
            .map(|(old, new)| Ok((find(&mut columns, old, "rename_fields")?.field.name.clone(), new)))
            .collect::<Result<Vec<_>>>()?;
        for column in &mut columns {
            column.field.name = renamed
                .iter()
                .find(|(old, _)| *old == column.field.name)
                .map_or(&column.field.name, |(_, new)| new)
                .clone();
        }
        let added = edit.add_fields.iter().flat_map(|added| &added.0).map(|(name, _)| name).chain(&edit.source_field);
        for name in added.chain(renamed.iter().map(|(_, new)| *new)) {
            let is_key = layers[0].key().is_some_and(|key| keeps_ids && key.eq_ignore_ascii_case(name));
            if name.trim().is_empty()
                || is_key
                || columns.iter().filter(|own| own.field.name.eq_ignore_ascii_case(name)).count() > 1
            {
                bail_argument!(
                    "The name {:?} is empty or taken. Choose another, or drop that field in drop_fields.",
                    clip(name, 100)
                );
            }
        }
        let borrow = |own: &Column| {
            let lenders =
                (0..).zip(&own.sources).filter_map(|(number, field)| Some((number, field.as_ref()?.name.clone())));
            Vec::from_iter(lenders.map(|(source, field)| BorrowedField { source, field, name: own.field.name.clone() }))
        };
        let borrowed = Vec::from_iter(columns.iter().filter(|own| own.fill == Fill::Borrowed).flat_map(borrow));
        let made = Vec::from_iter(columns.iter().filter(|own| own.fill != Fill::Borrowed).map(|own| own.field.clone()));
        let layer = Layer::combine(output, layers, &borrowed, &made, geometry_type.map(WkbType::code), keeps_ids)?;
        layer.order_fields(&Vec::from_iter(columns.iter().map(|own| own.field.name.clone())));
        let schema = Self { layer, columns, source_count: layers.len() };
        schema.describe(layers).map(|()| schema)
    }

    fn of_inputs(layers: &[&Layer], keeps_ids: bool) -> Result<Vec<Column>> {
        let mut columns: Vec<Column> = Vec::new();
        for (number, layer) in layers.iter().enumerate() {
            let key = layer.key().filter(|key| !keeps_ids && !key.eq_ignore_ascii_case("fid"));
            for field in key.map(|key| Field::new(key, "int64")).into_iter().chain(layer.fields()) {
                let is_it = |own: &&mut Column| {
                    own.sources[number].is_none() && own.field.name.to_lowercase() == field.name.to_lowercase()
                };
                let Some(known) = columns.iter_mut().find(is_it) else {
                    let sources = Vec::from_iter((0..layers.len()).map(|own| (own == number).then(|| field.clone())));
                    columns.push(Column { field, sources, fill: Fill::Borrowed });
                    continue;
                };
                let first = layers
                    .iter()
                    .zip(&known.sources)
                    .find_map(|(own, field)| Some(own.exact_type(&field.as_ref()?.name)));
                if known.fill == Fill::Borrowed
                    && first.flatten().is_some_and(|own| Some(own) == layer.exact_type(&field.name))
                {
                    known.sources[number] = Some(field);
                    continue;
                }
                let dtype = holding_both(&known.field, &field).map(str::to_owned).unwrap_or_else(|| {
                    warning!(
                        "field_type_changed",
                        "{} is {} in one layer and {} in another, so it is text unless cast_fields says otherwise.",
                        field.name,
                        known.field.dtype,
                        field.dtype
                    );
                    "text".to_owned()
                });
                (known.field.dtype, known.fill, known.sources[number]) = (dtype, Fill::Converted, Some(field));
            }
        }
        let lacking = Vec::from_iter(
            columns.iter().filter(|own| own.sources.iter().any(Option::is_none)).map(|own| own.field.name.as_str()),
        );
        if !lacking.is_empty() {
            warning!(
                "fields_differ",
                "Some of the layers lack {}, which are null in their rows.",
                clip(&lacking.join(", "), 400)
            );
        }
        Ok(columns)
    }

    /// A converted column keeps what is on record of its numbers, on which the inputs must agree.
    fn describe(&self, layers: &[&Layer]) -> Result<()> {
        let records = layers.iter().map(|layer| Fields::of(layer)).collect::<Result<Vec<_>>>()?;
        for column in self.columns.iter().filter(|own| {
            (matches!(own.fill, Fill::Converted | Fill::Cast) || own.sources.iter().flatten().count() > 1)
                && own.field.is_number()
        }) {
            let known = Vec::from_iter(
                column
                    .sources
                    .iter()
                    .zip(&records)
                    .filter_map(|(field, records)| records.recorded(&field.as_ref()?.name)),
            );
            let mut units = known.iter().filter(|own| own.unit.is_some());
            if let Some((first, other)) =
                units.next().and_then(|first| Some((first, units.find(|other| other.unit != first.unit)?)))
            {
                let [name, one, other] = [Some(&column.field.name), first.unit.as_ref(), other.unit.as_ref()]
                    .map(|text| text.cloned().unwrap_or_default());
                bail!(
                    "units_differ",
                    "{name} is in {one} in one layer and in {other} in another. Convert one with vector_sql first, or drop it."
                );
            }
            known.first().into_iter().for_each(|quantity| self.layer.set_quantity(&column.field.name, quantity));
        }
        Ok(())
    }

    /// The values by which one input's features are told apart, as the output will have them.
    pub fn compared(&self, source: usize, batch: &Batch) -> Result<Vec<Vec<Value>>> {
        self.columns.iter().filter(|own| !own.sources.is_empty()).map(|own| own.values(source, "", batch)).collect()
    }

    pub fn batch(&self, source: usize, file: &str, batch: &Batch, picks: Vec<u32>) -> Result<Batch> {
        let made = self
            .columns
            .iter()
            .filter(|own| own.fill != Fill::Borrowed)
            .map(|own| own.values(source, file, batch))
            .collect::<Result<Vec<_>>>()?;
        let rows = Vec::from_iter(
            picks.iter().map(|row| Vec::from_iter(made.iter().map(|column| column[*row as usize].clone()))),
        );
        let sources = Vec::from_iter((0..self.source_count).map(|own| (own == source).then_some(batch)));
        self.layer.batch_from(&sources, &vec![picks; self.source_count], &rows)
    }
}

impl Column {
    fn values(&self, source: usize, file: &str, batch: &Batch) -> Result<Vec<Value>> {
        let count = batch.count() as usize;
        let cells = match (&self.fill, self.sources.get(source).and_then(Option::as_ref)) {
            (Fill::Constant(value), _) => vec![value.clone(); count],
            (Fill::FileName, _) => vec![file.into(); count],
            (Fill::Borrowed, Some(field)) => return exact_cells(batch, field),
            // The one way to have a long decimal rounded.
            (Fill::Cast, Some(field)) if field.dtype == "float64" && self.field.dtype == "float64" => {
                return batch.cells(field);
            }
            (_, Some(field)) if field.dtype == self.field.dtype && !["int64", "float64"].contains(&&*field.dtype) => {
                return batch.cells(field);
            }
            (_, Some(field)) if self.field.dtype == "text" => exact_cells(batch, field)?,
            (_, Some(field)) => {
                let cells = exact_cells(batch, field)?;
                let mut texts = cells.iter().filter_map(Value::as_str).take_while(|_| field.is_number());
                if let Some(digits) = texts.find(|text| !text.ends_with("inf")) {
                    bail!(
                        "values_do_not_fit",
                        "{} holds {digits}, which is too long for a 64-bit number. In cast_fields, cast it to text, or to float64 to round a decimal.",
                        field.name
                    );
                }
                cells
            }
            (_, None) => return Ok(vec![Value::Null; count]),
        };
        let convert = |(row, value): (usize, Value)| {
            cast(&value, &self.field.dtype).ok_or_else(|| {
                let (Field { name, dtype }, value, id) = (&self.field, clip(&value.to_string(), 60), batch.ids()[row]);
                err!("values_do_not_fit", "{name} is {value} in the feature with FID {id}, which {dtype} cannot hold as it is. Correct it, or round or replace such values with vector_sql.")
            })
        };
        cells.into_iter().enumerate().map(convert).collect()
    }
}

/// A decimal that no real holds comes as its digits, which only a batch's JSON has.
fn exact_cells(batch: &Batch, field: &Field) -> Result<Vec<Value>> {
    if field.dtype != "float64" {
        return batch.cells(field);
    }
    let values: Vec<Value> = from_json(&batch.column(&field.name)?)?;
    Ok(values.into_iter().map(|value| if value == "nan" { Value::Null } else { value }).collect())
}

/// None where the value would change.
fn cast(value: &Value, dtype: &str) -> Option<Value> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let text = value.as_str().map(str::trim);
    let whole = || value.as_i64().or(value.as_bool().map(i64::from)).or_else(|| text?.parse().ok());
    let real = || value.as_f64().or_else(|| text?.parse().ok()).filter(|real: &f64| real.is_finite());
    let integer =
        || whole().or_else(|| real().filter(|real| real.fract() == 0.0 && real.abs() <= EXACT).map(|real| real as i64));
    Some(match dtype {
        _ if value.is_null() => Value::Null,
        "text" => plain(value).into(),
        _ if text == Some("") => Value::Null,
        "int64" => integer()?.into(),
        "int32" => i32::try_from(integer()?).ok()?.into(),
        "float64" if let Some(whole) = whole() => {
            Some(whole as f64).filter(|real| *real as i128 == i128::from(whole))?.into()
        }
        "float64" if matches!(text, Some("inf" | "-inf")) => value.clone(),
        "float64" => real()?.into(),
        "bool" => match integer() {
            Some(flag) => (0..=1).contains(&flag).then_some(flag == 1)?.into(),
            None => text?.to_lowercase().parse::<bool>().ok()?.into(),
        },
        _ => {
            let (date, time) = text?.split_at_checked(10)?;
            let [year, month, day] = [0..4, 5..7, 8..10].map(|digits| date.get(digits)?.parse::<u32>().ok());
            let is_leap = year?.is_multiple_of(4) && (!year?.is_multiple_of(100) || year?.is_multiple_of(400));
            let days = [31, 28 + u32::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
            let is_a_day = (1..=*days.get((month? as usize).checked_sub(1)?)?).contains(&day?);
            let is_midnight = time.chars().all(|sign| "T 0:.Z".contains(sign));
            (is_a_day && (dtype == "datetime" || is_midnight)).then_some(text?)?.into()
        }
    })
}
