//! Splitting amounts among a feature's pieces by their size: areal weighting (Goodchild and Lam 1980).

use geowarrant_kit::prelude::*;

/// Shares that add up to within this of the whole are made to add up to it.
pub const ROUNDING: f64 = 1e-6;

pub struct Apportion {
    /// Each with the number of the layer that has it.
    fields: Vec<(usize, Field)>,
}

#[output]
pub struct Balance {
    /// The field's name.
    field: String,
    /// Over its whole input.
    input_total: f64,
    /// Over the output. It is less where pieces are left out, and more where they overlap.
    output_total: f64,
}

/// One layer's values for each field; empty for those of the other.
pub struct Amounts(Vec<Vec<Option<f64>>>);

impl Apportion {
    /// A name belongs to the first layer that has it.
    pub fn new(names: Option<&Vec<String>>, layers: &[&Layer]) -> Result<Self> {
        let mut fields: Vec<(usize, Field)> = Vec::new();
        for name in names.into_iter().flatten() {
            let side = layers.iter().position(|layer| layer.field(name).is_ok()).unwrap_or(0);
            let field = layers[side].field(name)?;
            if !field.is_number() {
                bail_argument!("{} is {}, and only numbers can be apportioned. Leave it out.", field.name, field.dtype);
            } else if fields.iter().all(|(_, earlier)| earlier.name != field.name) {
                fields.push((side, field));
            }
        }
        Ok(Self { fields })
    }

    pub fn plan(&self, plan: Plan, datasets: &[Dataset]) -> Plan {
        if self.fields.is_empty() {
            return plan;
        }
        let reduced: Vec<_> =
            self.fields.iter().map(|(side, field)| (*side, field.name.clone(), "apportion".to_owned())).collect();
        let choice = json!({"statistic": "apportion", "aggregation_type": "areal weighting"});
        plan.decide("aggregation", choice, &datasets[0])
            .and_of(datasets[1..].to_vec())
            .with_all(facts::Aggregation { fields: Some(reduced), ..Default::default() })
    }

    pub fn splits(&self, side: usize) -> bool {
        self.fields.iter().any(|(own, _)| *own == side)
    }

    /// The columns of a layer that are copied as they are.
    pub fn others(&self, side: usize, layer: &Layer) -> Vec<String> {
        let is_split = |name: &String| self.fields.iter().any(|(own, field)| *own == side && field.name == *name);
        layer.column_names().into_iter().filter(|name| !is_split(name)).collect()
    }

    /// After `computed`, whose names they leave alone.
    pub fn output_fields(&self, mut computed: Vec<Field>) -> Vec<Field> {
        for (_, field) in &self.fields {
            let is_taken = computed.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&field.name));
            computed
                .push(Field::new(format!("{}{}", field.name, if is_taken { "_apportioned" } else { "" }), "float64"));
        }
        computed
    }

    /// Gives the output's last fields, which are these, their quantities.
    pub fn describe(&self, layers: &[&Layer], output: &Layer) -> Result<()> {
        for ((side, field), made) in self.fields.iter().rev().zip(output.fields().iter().rev()) {
            output.set_quantity(&made.name, &layers[*side].quantity(&field.name)?.after(Operation::Split));
        }
        Ok(())
    }

    pub fn balances(&self) -> Vec<Balance> {
        self.fields
            .iter()
            .map(|(_, field)| Balance { field: field.name.clone(), input_total: 0.0, output_total: 0.0 })
            .collect()
    }

    pub fn read(&self, side: usize, batch: &Batch, balances: &mut [Balance]) -> Result<Amounts> {
        let read = |((own, field), balance): (&(usize, Field), &mut Balance)| {
            let values = if *own == side { batch.numbers(field)? } else { Vec::new() };
            balance.input_total += values.iter().flatten().sum::<f64>();
            Ok(values)
        };
        self.fields.iter().zip(balances).map(read).collect::<Result<_>>().map(Amounts)
    }

    /// Adds a piece's values to its row. For each layer it takes the amounts, the place of its feature, and its share of that.
    pub fn split(&self, sides: &[Option<(&Amounts, u32, f64)>], balances: &mut [Balance], row: &mut Vec<Value>) {
        for (number, ((side, _), balance)) in self.fields.iter().zip(balances).enumerate() {
            let amount =
                sides[*side].and_then(|(amounts, place, share)| Some(amounts.0[number][place as usize]? * share));
            balance.output_total += amount.unwrap_or(0.0);
            row.push(amount.into());
        }
    }
}

/// Scales the shares of each owner to add up to 1, where they all but do. Gives the sums as they were.
pub fn settle(shares: &mut [f64], owners: &[u32], owner_count: usize) -> Vec<f64> {
    let mut sums = vec![0.0; owner_count];
    shares.iter().zip(owners).for_each(|(share, owner)| sums[*owner as usize] += share);
    for (share, sum) in shares.iter_mut().zip(owners.iter().map(|owner| sums[*owner as usize])) {
        *share = if (sum - 1.0).abs() < ROUNDING { *share / sum } else { share.min(1.0) };
    }
    sums
}
