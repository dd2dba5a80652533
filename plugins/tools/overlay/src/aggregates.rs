//! Statistics of attributes, over groups of features. Nulls are passed over.

use std::cmp::Ordering;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::number;
use geowarrant_kit::{Moments, quantile};

/// For each field, its statistics.
pub type Wanted = Ordered<Vec<String>>;

pub struct Aggregates {
    /// Each with its statistics, as they were named.
    fields: Vec<(Field, Vec<(Statistic, String)>)>,
}

/// The values of a batch, for each field.
pub struct Columns(Vec<Vec<Value>>);

/// What has been seen of one group.
#[derive(Clone, Default)]
pub struct Group {
    pub count: u64,
    seen: Vec<Seen>,
}

#[derive(Clone, Default)]
struct Seen {
    count: u64,
    whole_sum: i128,
    /// With what rounding has lost of it (Neumaier).
    sum: [f64; 2],
    moments: Moments,
    kept: Vec<Value>,
}

impl Aggregates {
    pub fn new(wanted: Option<&Wanted>, layer: &Layer) -> Result<Self> {
        let mut fields: Vec<(Field, Vec<_>)> = Vec::new();
        // The count of features is always given.
        for (name, names) in
            wanted.iter().flat_map(|wanted| &wanted.0).filter(|(name, names)| !(name == "*" && *names == ["count"]))
        {
            let field = layer.field(name)?;
            let mut statistics = names.iter().map(|name| statistic(name, &field)).collect::<Result<Vec<_>>>()?;
            statistics.dedup();
            fields.push((field, statistics));
        }
        Ok(Self { fields })
    }

    fn all(&self) -> impl Iterator<Item = (usize, &Field, &(Statistic, String))> {
        self.fields
            .iter()
            .enumerate()
            .flat_map(|(number, (field, statistics))| statistics.iter().map(move |one| (number, field, one)))
    }

    /// The `aggregation` domain asks only on a hazard.
    pub fn plan(&self, plan: Plan, dataset: &Dataset, groups: Option<Vec<String>>) -> Plan {
        let reduced: Vec<_> = self.all().map(|(_, field, (_, name))| (0, field.name.clone(), name.clone())).collect();
        if reduced.is_empty() {
            return plan;
        }
        let names: Vec<_> = reduced.iter().map(|(.., name)| name.as_str()).collect();
        let choice = json!({"statistic": names.join(", "), "aggregation_type": "attributes"});
        plan.decide("aggregation", choice, dataset)
            .with_all(facts::Aggregation { fields: Some(reduced), groups, ..Default::default() })
            .defaulted()
    }

    pub fn output_fields(&self) -> Vec<Field> {
        let made = self.all().map(|(_, field, (statistic, name))| {
            let dtype = match statistic {
                Statistic::Count => "int64",
                Statistic::Sum if field.is_whole() => "int64",
                _ if picks_a_value(*statistic) && field.dtype == "list" => "text",
                _ if picks_a_value(*statistic) => &field.dtype,
                _ => "float64",
            };
            Field::new(format!("{}_{name}", field.name), dtype)
        });
        std::iter::once(Field::new("count", "int64")).chain(made).collect()
    }

    pub fn field_names(&self) -> Vec<String> {
        self.fields.iter().map(|(field, _)| field.name.clone()).collect()
    }

    /// The fields that are added up.
    pub fn summed(&self) -> impl Iterator<Item = &Field> {
        self.all().filter(|(.., (statistic, _))| *statistic == Statistic::Sum).map(|(_, field, _)| field)
    }

    /// Gives the output's fields their quantities. `are_shared` says that some features count in several groups.
    pub fn describe(&self, source: &Layer, output: &Layer, are_shared: bool) -> Result<()> {
        let fields = Fields::of(source)?;
        let reduced = self
            .all()
            .map(|(_, field, (statistic, _))| Ok(statistic.quantity_of(&fields.quantity(&field.name)?, false)));
        let count: Result<Quantity> = Ok(Statistic::Count.quantity_of(&Quantity::unknown(), false));
        for (field, quantity) in self.output_fields().iter().zip(std::iter::once(count).chain(reduced)) {
            let quantity = quantity?;
            let is_shared = are_shared && quantity.kind == Kind::Amount;
            output.set_quantity(
                &field.name,
                &if is_shared { quantity.copied(Copied::Totals, &source.name()) } else { quantity },
            );
        }
        Ok(())
    }

    pub fn read(&self, batch: &Batch) -> Result<Columns> {
        self.fields.iter().map(|(field, _)| batch.cells(field)).collect::<Result<_>>().map(Columns)
    }

    pub fn add(&self, group: &mut Group, columns: &Columns, row: u32) {
        if group.count == 0 {
            group.seen = vec![Seen::default(); self.all().count()];
        }
        group.count += 1;
        for ((number, field, (statistic, _)), seen) in self.all().zip(&mut group.seen) {
            match &columns.0[number][row as usize] {
                Value::Null => {}
                value => seen.add(*statistic, field, value),
            }
        }
    }

    pub fn row(&self, mut group: Group) -> Result<Vec<Value>> {
        group.seen.resize(self.all().count(), Seen::default());
        let value = |((_, field, (statistic, _)), seen): ((_, _, &(Statistic, _)), Seen)| match statistic {
            // Nothing adds up to 0, while nothing but nulls adds up to something unknown.
            Statistic::Sum if group.count == 0 => Ok(0.into()),
            _ => seen.value(*statistic, field),
        };
        std::iter::once(Ok(group.count.into())).chain(self.all().zip(group.seen).map(value)).collect()
    }
}

fn picks_a_value(statistic: Statistic) -> bool {
    matches!(statistic, Statistic::Min | Statistic::Max | Statistic::First | Statistic::Last | Statistic::Majority)
}

/// With the name for its column.
fn statistic(name: &str, field: &Field) -> Result<(Statistic, String)> {
    let suits = |statistic: &Statistic| {
        !matches!(statistic, Statistic::Fractions | Statistic::Area | Statistic::CircularMean | Statistic::Trend)
    };
    let statistic = Statistic::named(name).ok().filter(suits).ok_or_else(|| {
        let known = "count, sum, mean, min, max, std, median, p90 and the like, majority, first or last";
        err_argument!("{:?} is no statistic of a field. Use {known}.", report::clip(name, 40))
    })?;
    if !field.is_number() && !picks_a_value(statistic) && statistic != Statistic::Count {
        let remedy = "If it holds numbers, CAST it with vector_sql first";
        bail_argument!("{} is {}, and has no {name}. {remedy}.", field.name, field.dtype);
    }
    Ok((
        statistic,
        if let Statistic::Percentile(rank) = statistic { format!("p{rank}") } else { statistic.names()[0].to_owned() },
    ))
}

/// Numbers by size, and texts by their characters.
pub fn compare(field: &Field, one: &Value, other: &Value) -> Ordering {
    match (one.as_i64().zip(other.as_i64()), number(one).zip(number(other)).filter(|_| field.is_number())) {
        (Some((one, other)), _) => one.cmp(&other),
        (_, Some((one, other))) => one.total_cmp(&other),
        _ if one.is_string() && other.is_string() => one.as_str().cmp(&other.as_str()),
        _ => (one.is_null(), one.to_string()).cmp(&(other.is_null(), other.to_string())),
    }
}

impl Seen {
    fn add(&mut self, statistic: Statistic, field: &Field, value: &Value) {
        self.count += 1;
        let replaces = |order| self.kept.first().is_none_or(|kept| compare(field, value, kept) == order);
        match statistic {
            Statistic::Min if replaces(Ordering::Less) => self.kept = vec![value.clone()],
            Statistic::Max if replaces(Ordering::Greater) => self.kept = vec![value.clone()],
            Statistic::First if self.count == 1 => self.kept = vec![value.clone()],
            Statistic::Last => self.kept = vec![value.clone()],
            Statistic::Median | Statistic::Percentile(_) | Statistic::Majority => self.kept.push(value.clone()),
            Statistic::Sum | Statistic::Mean | Statistic::Std => {
                let real = number(value).unwrap_or(f64::NAN);
                self.whole_sum += value.as_i64().map_or(i128::from(real as i64), i128::from);
                let [sum, lost] = self.sum;
                let [large, small] = if sum.abs() >= real.abs() { [sum, real] } else { [real, sum] };
                self.sum = [sum + real, lost + (large - (sum + real)) + small];
                if statistic == Statistic::Std {
                    self.moments.add(real);
                }
            }
            _ => {}
        }
    }

    fn value(mut self, statistic: Statistic, field: &Field) -> Result<Value> {
        self.kept.sort_by(|one, other| compare(field, one, other));
        let (sum, count) = (self.sum[0] + self.sum[1], self.count as f64);
        let too_large = |_| {
            err!(
                "values_do_not_fit",
                "A sum of {} is beyond 64 bits. CAST it to REAL with vector_sql first.",
                field.name
            )
        };
        Ok(match statistic {
            Statistic::Count => self.count.into(),
            _ if self.count == 0 => Value::Null,
            Statistic::Sum if field.is_whole() => i64::try_from(self.whole_sum).map_err(too_large)?.into(),
            Statistic::Sum => sum.into(),
            Statistic::Mean => (sum / count).into(),
            Statistic::Std => self.moments.sample_std().into(),
            // Of equally common values, the lowest.
            Statistic::Majority => {
                self.kept.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map(|run| run[0].clone()).into()
            }
            _ if let Some(fraction) = statistic.fraction() => {
                let sorted = |at| number(&self.kept[at as usize]).unwrap_or(f64::NAN);
                quantile::at_rank(quantile::rank(fraction, self.count), sorted).into()
            }
            _ => self.kept.swap_remove(0),
        })
    }
}
