//! A layer's fields, and their values in a batch.

use super::{Batch, Field, Layer};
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
        self.make_batch(base, &serde_json::to_string(rows)?)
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
        let is_real = field.dtype.starts_with("float");
        let known = |value: Value| if is_real && value == "nan" { Value::Null } else { value };
        Ok(serde_json::from_str::<Vec<Value>>(&self.column(&field.name)?)?.into_iter().map(known).collect())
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
        Ok((0..self.ids().len()).map(row).collect())
    }

    /// The attributes of the first features, each as an object.
    pub fn first_rows(&self, limit: u32) -> Result<Vec<Value>> {
        Ok(serde_json::from_str(&self.rows(limit))?)
    }
}
