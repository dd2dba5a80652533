//! A field's quantity: read from what was stated, derived, named or seen, and given to an output.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::{Copied, Fault, Kind, Quantity, Span, names};
use crate::vector::{Batch, Field, Layer, Measure};
use crate::{Result, Value};

const SEEN_FEATURES: u32 = 200;
/// Of the numeric fields, for finding a ratio's numerator and denominator.
const MOST_COMPARED_FIELDS: usize = 40;
const COMPARED_ROWS: usize = 24;
/// A ratio may be per hundred, per thousand and so on, and a density in another unit than its area.
const RATIO_FACTORS: [f64; 6] = [1.0, 100.0, 1e3, 1e4, 1e5, 1e6];

const FILLS: &[f64] = &[-999.0, -9999.0, -99_999.0, -666_666_666.0, -999_999_999.0];

type Column = Rc<[Option<f64>]>;

/// The quantities of a layer's fields. It reads the first features once, and only if a question needs them.
pub struct Fields<'a> {
    layer: &'a Layer,
    records: Value,
    first: OnceCell<Option<Batch>>,
    columns: RefCell<HashMap<String, Column>>,
}

impl Layer {
    /// Reading starts over. For several fields, [`Fields`] is quicker.
    pub fn quantity(&self, field: &str) -> Result<Quantity> {
        Fields::of(self)?.quantity(field)
    }

    /// For the outputs that are like this layer, until they are finished. A field that is given none keeps its source's.
    pub fn set_quantity(&self, field: &str, quantity: &Quantity) {
        self.set_quantity_record(field, &quantity.to_record().to_string());
    }

    /// Says of these fields that they were copied whole. It reads no feature.
    pub fn mark_copied(&self, fields: &[String], into: Copied, of: &str) -> Result<()> {
        let known = Fields::of(self)?;
        for field in fields {
            let record = &known.records[field];
            let quantity = Quantity::from_record(record).unwrap_or_else(Quantity::unknown);
            // Pieces stay pieces, whatever is joined to them.
            if quantity.copies.as_ref().is_none_or(|earlier| earlier.into == Copied::Rows) {
                let mut marked = quantity.copied(into, of).to_record();
                marked["stated"] = record["stated"].clone();
                self.set_quantity_record(field, &marked.to_string());
            }
        }
        Ok(())
    }
}

impl<'a> Fields<'a> {
    pub fn of(layer: &'a Layer) -> Result<Self> {
        let records = serde_json::from_str(&layer.quantity_records())?;
        Ok(Self { layer, records, first: OnceCell::new(), columns: RefCell::default() })
    }

    /// Takes the values from these features, and reads none.
    #[must_use]
    pub fn seen_in(self, batch: Batch) -> Self {
        Self { first: Some(batch).into(), ..self }
    }

    /// What earlier tools said of a field, without a look at its name or values.
    pub fn recorded(&self, name: &str) -> Option<Quantity> {
        Quantity::from_record(&self.records[name])
    }

    /// Whether a tool or a caller has said anything of a field.
    pub fn has_record(&self, name: &str) -> bool {
        self.records[name].is_object()
    }

    pub fn quantity(&self, name: &str) -> Result<Quantity> {
        let field = self.layer.field(name)?;
        let recorded = self.recorded(&field.name);
        let mut quantity = match recorded.clone().filter(|known| !known.is_tentative) {
            Some(known) => known,
            None => self.guess(&field)?.with_history_of(recorded.as_ref()),
        };
        let stated = &self.records[&field.name]["stated"];
        (quantity.subject, quantity.field) = (field.name.clone(), Some(field.name));
        Ok(quantity.stated(stated))
    }

    /// Of the first features' values.
    pub fn span(&self, name: &str) -> Result<Option<Span>> {
        Ok(Span::of(self.column(&self.layer.field(name)?)?.iter().flatten().copied()))
    }

    /// The fault of computing with a field whose lowest value is a mark such as -9999, far from the rest.
    pub fn fill_fault(&self, name: &str) -> Result<Option<Fault>> {
        let values = self.column(&self.layer.field(name)?)?;
        let Some(low) = fill_among(values.iter().flatten().copied()) else { return Ok(None) };
        let message =
            format!("{name} holds {low}, which looks like a mark for a missing value, and would count as a number.");
        Ok(Some(
            Fault::new("undeclared_nodata", message)
                .better(format!("NULLIF({name}, {low}) in vector_sql"), "makes it null"),
        ))
    }

    fn column(&self, field: &Field) -> Result<Column> {
        if self.first.get().is_none() {
            self.layer.rewind();
            _ = self.first.set(self.layer.next_batch(SEEN_FEATURES)?);
            self.layer.rewind();
        }
        if let Some(known) = self.columns.borrow().get(&field.name) {
            return Ok(known.clone());
        }
        let first = self.first.get().and_then(Option::as_ref).filter(|_| field.is_number());
        let column: Column = first.map(|batch| batch.numbers(field)).transpose()?.unwrap_or_default().into();
        self.columns.borrow_mut().insert(field.name.clone(), column.clone());
        Ok(column)
    }

    fn guess(&self, field: &Field) -> Result<Quantity> {
        if field.dtype == "bool" {
            return Ok(Quantity::declared(Kind::Mask, "it is true or false"));
        } else if !field.is_number() {
            return Ok(Quantity::unknown());
        }
        let (values, span) = (self.column(field)?, self.span(&field.name)?);
        if let Some(size) = self.planar_size(field, &values)? {
            return Ok(size);
        }
        let named = names::read(&names::words(&field.name), None, true, span);
        let may_be_ratio = named.as_ref().is_none_or(|named| matches!(named.kind, Kind::Ratio | Kind::Density));
        let parts = if may_be_ratio && span.is_some_and(|span| !span.are_whole) { self.parts_of(field)? } else { None };
        let is_about = |whole: f64| (values.iter().flatten().sum::<f64>() / whole - 1.0).abs() < 0.01;
        Ok(match (named, parts) {
            // Shares of one whole do add up.
            (Some(named), None)
                if named.kind == Kind::Ratio && values.len() > 2 && (is_about(1.0) || is_about(100.0)) =>
            {
                Quantity::guessed(Kind::Amount, "its values add up to a whole")
            }
            (named, Some([over, under])) => {
                let is_area =
                    names::words(&under).iter().any(|word| ["area", "km2", "ha", "aland"].contains(&word.as_str()));
                let found = Quantity::guessed(if is_area { Kind::Density } else { Kind::Ratio }, "");
                let because = format!("its values follow {over} divided by {under}");
                Quantity { because, ..named.unwrap_or(found) }.with_base(&under)
            }
            (Some(named), None) if named.base.is_none() && may_be_ratio => self.with_likely_base(named)?,
            (named, None) => named.unwrap_or_else(Quantity::unknown),
        })
    }

    /// Programs add areas and lengths in the units of the CRS, whatever those are.
    fn planar_size(&self, field: &Field, values: &Column) -> Result<Option<Quantity>> {
        let name = field.name.to_lowercase();
        let is_named = ["area", "leng", "perim"].iter().any(|word| name.contains(word));
        let Some((first, crs)) = self.first.get().and_then(Option::as_ref).filter(|_| is_named).zip(self.layer.crs()?)
        else {
            return Ok(None);
        };
        let (is_area, measures) = (name.contains("area"), first.geometries().measures());
        let agrees = |(value, measure): (&Option<f64>, &Measure)| {
            value.is_some_and(|value| (value / if is_area { measure.area } else { measure.length } - 1.0).abs() < 0.02)
        };
        if values.iter().zip(&measures).filter(|pair| agrees(*pair)).count() * 2 <= values.len() {
            return Ok(None);
        }
        let size = Quantity::guessed(
            Kind::Amount,
            format!("its values are the shapes' sizes on the flat map of {}", crs.name()),
        );
        let unit = if crs.unit().factor < 0.5 { "ft" } else { "m" };
        Ok(Some(match crs.is_geographic() || crs.name().contains("Pseudo-Mercator") {
            true => size.with_role("planar size"),
            false => size.in_unit(Some(format!("{unit}{}", if is_area { "2" } else { "" }))),
        }))
    }

    /// A rate of areas with people in them is of those people, or of the areas. One at points may be a mere measurement.
    fn with_likely_base(&self, ratio: Quantity) -> Result<Quantity> {
        let is_polygon = self.layer.geometry_type().is_some_and(|code| [3, 6].contains(&(code % 1000)));
        let is_people = |field: &Field| {
            let words = names::words(&field.name);
            let counts = names::read(&words, None, true, None).is_some_and(|own| own.kind == Kind::Amount);
            counts
                && field.is_number()
                && words
                    .iter()
                    .any(|word| ["pop", "population", "households", "people", "residents"].contains(&word.as_str()))
        };
        Ok(match self.layer.fields().into_iter().find(is_people) {
            _ if ratio.kind == Kind::Density && is_polygon => ratio.with_base("area"),
            Some(people) if ratio.kind == Kind::Ratio => ratio.with_base(&people.name),
            _ => ratio,
        })
    }

    /// The two fields whose quotient it is, but for a power of ten and rounding.
    fn parts_of(&self, field: &Field) -> Result<Option<[String; 2]>> {
        let others = self.layer.fields().into_iter().filter(|other| other.is_number() && other.name != field.name);
        let others = others.take(MOST_COMPARED_FIELDS).map(|other| Ok((self.column(&other)?, other.name)));
        let (own, others) = (self.column(field)?, others.collect::<Result<Vec<_>>>()?);
        let rows =
            Vec::from_iter((0..own.len()).filter(|row| own[*row].is_some_and(|value| value > 0.0)).take(COMPARED_ROWS));
        let varies = |column: &Column| rows.iter().any(|row| column[*row] != column[rows[0]]);
        if rows.len() < 3 || !varies(&own) {
            return Ok(None);
        }
        let is_whole = |column: &Column| column.iter().flatten().all(|value| value.fract() == 0.0);
        // A count was counted. Without one, an area would pass for people over their density just as well.
        let is_named_amount =
            |name: &str| names::read(&names::words(name), None, true, None).is_some_and(|own| own.kind == Kind::Amount);
        let is_base =
            |(column, name): &&(Column, String)| varies(column) && (is_whole(column) || is_named_amount(name));
        let step = [1.0, 0.1, 0.01, 1e-3]
            .into_iter()
            .find(|step| own.iter().flatten().all(|value| ((value / step).round() - value / step).abs() < 1e-4));
        for (under, base) in others.iter().filter(is_base) {
            for (over, name) in others.iter().filter(|(over, name)| name != base && varies(over)) {
                let fits = |factor: &f64| {
                    rows.iter().all(|row| {
                        let (value, quotient) =
                            (own[*row].unwrap_or(0.0), over[*row].zip(under[*row]).map(|(a, b)| factor * a / b));
                        quotient.is_some_and(|quotient| {
                            (quotient - value).abs() <= step.unwrap_or(0.0) * 0.51 + value * 1e-3
                        })
                    })
                };
                if RATIO_FACTORS.iter().any(fits) {
                    return Ok(Some([name.clone(), base.clone()]));
                }
            }
        }
        Ok(None)
    }
}

/// The lowest of a field's values, if it is a mark such as -9999 and far from the rest.
pub fn fill_among(mut values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let low = values.clone().reduce(f64::min).filter(|low| FILLS.contains(low))?;
    values.all(|value| value == low || value > low / 10.0 || value.is_nan()).then_some(low)
}
