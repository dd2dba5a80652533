//! A layer's fields, and their values in a batch.

use super::{Batch, Field, Layer};
use crate::bindings::geowarrant::plugin::vector::{Column, Values};
use crate::{Error, Result, Value, call, report};

const LEADING_FIELDS: usize = 6;

/// Of a numeric field, where an infinity is a text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_bool().map(f64::from)).or_else(|| value.as_str()?.parse().ok())
}

impl Field {
    pub fn is_whole(&self) -> bool {
        self.dtype.starts_with("int") || self.dtype == "bool"
    }

    pub fn is_number(&self) -> bool {
        self.is_whole() || self.dtype.starts_with("float")
    }

    pub fn new(name: impl Into<String>, dtype: &str) -> Self {
        Self { name: name.into(), dtype: dtype.to_owned() }
    }
}

impl Layer {
    /// As `define`, with this layer as the base. A new field whose name is taken gets a number, and a warning says so.
    pub fn extended(&self, output: &str, mut fields: Vec<Field>, geometry_type: Option<u32>) -> Result<Self> {
        let mut taken: Vec<String> = self.fields().into_iter().map(|field| field.name.to_lowercase()).collect();
        let mut renamed = Vec::new();
        for Field { name, .. } in &mut fields {
            let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
            let free = candidates.find(|candidate| !taken.contains(&candidate.to_lowercase())).unwrap_or_default();
            renamed.extend((free != *name).then(|| format!("{name} is {free}")));
            taken.push(free.to_lowercase());
            *name = free;
        }
        if !renamed.is_empty() {
            let message =
                format!("{} has fields of these names, so in the output {}.", self.name(), renamed.join("; "));
            call::warn("field_renamed", message);
        }
        Self::define(output, Some(self), &fields, geometry_type)
    }

    /// The field or key of this name, in any letter case.
    pub fn field(&self, name: &str) -> Result<Field> {
        let all = || self.fields().into_iter().chain(self.key().map(|key| Field::new(key, "int64")));
        let found = all()
            .find(|field| field.name == name)
            .or_else(|| all().find(|field| field.name.to_lowercase() == name.trim().to_lowercase()));
        found.ok_or_else(|| {
            let known = report::clip(&all().map(|field| field.name).collect::<Vec<_>>().join(", "), 1000);
            Error::new(
                "unknown_field",
                format!("{} has no field {:?}. Its fields are: {known}.", self.name(), report::clip(name, 100)),
            )
        })
    }

    /// The few fields by which a result tells its features apart.
    pub fn leading_fields(&self) -> Vec<String> {
        self.fields()
            .into_iter()
            .filter(|field| field.dtype != "binary")
            .take(LEADING_FIELDS)
            .map(|field| field.name)
            .collect()
    }

    /// For a layer from `define`: a batch with these values in its added columns.
    pub fn batch_of(&self, base: Option<&Batch>, rows: &[Vec<Value>]) -> Result<Batch> {
        let picks = Vec::from_iter(base.map(|base| (0..base.count()).collect()));
        self.batch_from(&Vec::from_iter(base.map(Some)), &picks, rows)
    }

    /// The same for a layer from `combine`.
    pub fn batch_from(&self, sources: &[Option<&Batch>], picks: &[Vec<u32>], rows: &[Vec<Value>]) -> Result<Batch> {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let columns = (0..width).map(|index| Column::of(&Vec::from_iter(rows.iter().filter_map(|row| row.get(index)))));
        self.batch_from_columns(sources, picks, rows.len() as u32, &columns.collect::<Vec<_>>())
    }
}

impl Column {
    /// The host turns each value into its field's type.
    fn of(cells: &[&Value]) -> Self {
        let whole = |cell: &&Value| cell.as_i64().or(cell.as_bool().map(i64::from)).or(cell.as_null().map(|()| 0));
        let real = |cell: &&Value| cell.as_f64().filter(|_| cell.is_f64()).or(cell.as_null().map(|()| 0.0));
        let texts = || {
            let mut all = String::new();
            let ends = Vec::from_iter(cells.iter().map(|cell| {
                match cell {
                    Value::Null => {}
                    Value::String(text) => all.push_str(text),
                    other => all.push_str(&other.to_string()),
                }
                all.len() as u32
            }));
            Values::Texts((all, ends))
        };
        let integers = cells.iter().map(whole).collect::<Option<_>>().map(Values::Integers);
        let values = integers.or_else(|| cells.iter().map(real).collect::<Option<_>>().map(Values::Reals));
        let nulls = (0..).zip(cells).filter(|(_, cell)| cell.is_null()).map(|(row, _)| row).collect();
        Self { values: values.unwrap_or_else(texts), nulls }
    }

    /// Booleans are true or false, lists are arrays, and an infinity is a text.
    fn cells(&self, dtype: &str) -> Vec<Value> {
        let mut cells: Vec<Value> = match &self.values {
            Values::Integers(all) if dtype == "bool" => all.iter().map(|flag| (*flag != 0).into()).collect(),
            Values::Integers(all) => all.iter().map(|whole| (*whole).into()).collect(),
            Values::Reals(all) => all
                .iter()
                .map(|real| if real.is_infinite() { real.to_string().into() } else { (*real).into() })
                .collect(),
            Values::Texts((all, ends)) => {
                let texts = [0].iter().chain(ends).zip(ends).map(|(start, end)| &all[*start as usize..*end as usize]);
                let is_json = dtype == "list" || dtype == "int64";
                let exact = |text: &str| text.parse().ok().filter(|own: &Value| dtype == "list" || own.is_i64());
                texts.map(|text| is_json.then(|| exact(text)).flatten().unwrap_or_else(|| text.into())).collect()
            }
        };
        self.nulls.iter().for_each(|row| cells[*row as usize] = Value::Null);
        cells
    }
}

impl Batch {
    /// A field's values, with None for null. One of another type is an error.
    pub fn values<T: serde::de::DeserializeOwned>(&self, field: &str) -> Result<Vec<Option<T>>> {
        serde_json::from_str(&self.column(field)?).map_err(|cause| {
            Error::invalid_argument(format!(
                "The field {field} holds something else than is needed: {cause}. Choose another."
            ))
        })
    }

    /// A field's values, with null for NaN too.
    pub fn cells(&self, field: &Field) -> Result<Vec<Value>> {
        Ok(self.read_column(&field.name)?.cells(&field.dtype))
    }

    /// A numeric field's values, with None for null and NaN.
    pub fn numbers(&self, field: &Field) -> Result<Vec<Option<f64>>> {
        Ok(self.cells(field)?.iter().map(number).collect())
    }

    /// These attributes of each feature as an object, with long texts cut.
    pub fn brief_rows(&self, fields: &[String]) -> Result<Vec<Value>> {
        let columns = fields.iter().map(|name| Ok(self.column(name)?.parse()?)).collect::<Result<Vec<Value>>>()?;
        let brief = |value: &Value| value.as_str().map_or_else(|| value.clone(), |text| report::clip(text, 120).into());
        let row = |index: usize| {
            fields.iter().zip(&columns).map(|(name, column)| (name.as_str(), brief(&column[index]))).collect()
        };
        Ok((0..self.count() as usize).map(row).collect())
    }

    /// The attributes of the first features, each as an object.
    pub fn first_rows(&self, limit: u32) -> Result<Vec<Value>> {
        Ok(serde_json::from_str(&self.rows(limit))?)
    }
}
