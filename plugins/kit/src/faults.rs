//! Putting what a tool's own check has found to the gate.

use crate::prelude::*;
use crate::quantity::Support;

/// The side of the patch in which repeated rows and columns are counted.
const PATCH: u32 = 96;

#[easy_ext::ext(PlanFaults)]
pub impl Plan {
    /// Has the `quantity` domain raise these as hazards. Without any, it makes no decision.
    fn unless(
        self,
        operation: &str,
        faults: impl IntoIterator<Item = Fault>,
        inputs: impl IntoIterator<Item = Dataset>,
    ) -> Plan {
        let (faults, mut inputs) = (Vec::from_iter(faults), inputs.into_iter());
        let Some(first) = inputs.next().filter(|_| !faults.is_empty()) else { return self };
        self.decide("quantity", json!({"operation": operation}), first)
            .and_of(inputs)
            .with_all(facts::Quantity { faults })
    }

    /// Has the `neighbourhood` domain judge what was measured. `choice` is such as "radius 500 m".
    fn within(self, choice: &str, facts: facts::Neighbourhood, input: impl Into<Dataset>) -> Plan {
        self.decide("neighbourhood", json!({"neighbourhood": choice}), input).with_all(facts)
    }
}

#[easy_ext::ext(ChannelSurface)]
pub impl Channel {
    /// Its quantity, with the support that its cells show where no record tells it.
    fn surface(&self) -> Result<Quantity> {
        let (mut quantity, Size { width, height }) = (self.quantity()?, self.grid.size);
        if quantity.support.is_some() || width.min(height) < 16 {
            return Ok(quantity);
        }
        let [across, down] = [width.min(PATCH), height.min(PATCH)];
        let window = Window { column: (width - across) / 2, row: (height - down) / 2, width: across, height: down };
        let (cells, [across, down]) = (self.band()?.read(window)?.into_cells(), [across as usize, down as usize]);
        // Gentle ground in whole metres rises in steps of its own.
        let mut pairs = cells.chunks(across).flat_map(<[f64]>::array_windows);
        if pairs.all(|[one, other]| [0.0, 1.0].contains(&(one - other).abs()) || (one - other).is_nan()) {
            return Ok(quantity);
        }
        // The share of lines that repeat the one before, among those that are not level.
        let repeated = |lines: usize, length: usize, at: &dyn Fn(usize, usize) -> f64| {
            let is_uneven = |line: &usize| {
                (1..length)
                    .filter(|cell| at(*line, *cell) > at(*line, cell - 1) || at(*line, *cell) < at(*line, cell - 1))
                    .count()
                    >= 4
            };
            let uneven = Vec::from_iter((1..lines).filter(is_uneven));
            let repeats = uneven
                .iter()
                .filter(|line| (0..length).all(|cell| at(**line, cell).to_bits() == at(**line - 1, cell).to_bits()));
            repeats.count() as f64 / uneven.len().max(8) as f64
        };
        let share = repeated(down, across, &|row, column| cells[row * across + column]).min(repeated(
            across,
            down,
            &|column, row| cells[row * across + column],
        ));
        quantity.support = (share > 0.45).then(|| Support::after(None, 1.0 - share, "nearest"));
        Ok(quantity)
    }
}
