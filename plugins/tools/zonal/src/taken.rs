//! The cells with data that one zone takes from one block.

use geowarrant_kit::prelude::*;

/// A list for each fact. Those that the call has no use for stay empty.
#[derive(Default)]
pub struct Taken {
    values: Vec<f64>,
    shares: Vec<f64>,
    amounts: Vec<f64>,
    weights: Vec<f64>,
    areas: Vec<f64>,
    without_data: f64,
    /// The same in m², where cells are weighed by area.
    pub area_without_data: f64,
}

/// One row of a zone's span.
pub struct Row<'a> {
    pub values: &'a [f64],
    pub shares: &'a [f64],
    pub weights: Option<&'a [f64]>,
    /// Of whole cells, in m².
    pub areas: Option<&'a [f64]>,
}

impl Taken {
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// How much of each cell the zone takes.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// That times the cell's own weight, which a sum is taken with.
    pub fn amounts(&self) -> &[f64] {
        if self.amounts.is_empty() { &self.shares } else { &self.amounts }
    }

    /// That, perhaps times its area, which all else is taken with.
    pub fn weights(&self) -> &[f64] {
        if self.weights.is_empty() { self.amounts() } else { &self.weights }
    }

    /// Of the shares, in m².
    pub fn areas(&self) -> &[f64] {
        &self.areas
    }

    /// The sum of the shares that were left out.
    pub fn without_data(&self) -> f64 {
        self.without_data
    }

    pub fn clear(&mut self) {
        let Self { values, shares, amounts, weights, areas, without_data, area_without_data } = self;
        (*without_data, *area_without_data) = (0.0, 0.0);
        [values, shares, amounts, weights, areas].into_iter().for_each(Vec::clear);
    }

    /// A cell without a weight counts as one without data.
    pub fn add(&mut self, Row { values, shares, weights, areas }: Row, by_area: bool) -> Result<()> {
        let Some(first) = shares.iter().position(|share| *share != 0.0) else { return Ok(()) };
        let inside = first..shares.iter().rposition(|share| *share != 0.0).unwrap_or(first) + 1;
        let cells = values[inside.clone()].iter().zip(&shares[inside.clone()]);
        // Without an early exit this is tested several cells at a time.
        let is_whole = || cells.clone().fold(true, |all, (value, share)| all & !value.is_nan() & (*share != 0.0));
        if weights.is_none() && areas.is_none() && is_whole() {
            self.values.extend(&values[inside.clone()]);
            self.shares.extend(&shares[inside]);
            return Ok(());
        }
        for (column, (value, share)) in inside.zip(cells) {
            let amount = weights.map_or(*share, |weights| share * weights[column]);
            let area = areas.map(|areas| if areas[column].is_nan() { 0.0 } else { areas[column] });
            if *share == 0.0 || value.is_nan() || amount.is_nan() {
                self.without_data += share;
                self.area_without_data += area.filter(|_| by_area).map_or(0.0, |area| share * area);
                continue;
            }
            if amount < 0.0 {
                bail_argument!("A weight is negative. If it marks missing data, pass src_nodata within weights.");
            }

            self.values.push(*value);
            self.shares.push(*share);
            self.amounts.extend(weights.map(|_| amount));
            self.weights.extend(area.filter(|_| by_area).map(|area| amount * area));
            self.areas.extend(area.map(|area| share * area));
        }
        Ok(())
    }
}
