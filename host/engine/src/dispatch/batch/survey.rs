//! Planning and assessing items without running them, so that the gate can ask about all at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use geowarrant_geo::threads::on_own_threads;
use geowarrant_protocol::{Error, Result, without_secrets};
use geowarrant_workspace::Delivery;
use geowarrant_workspace::store::Justification;
use geowarrant_workspace::store::batch::{Item, MOST_SURVEYED, Plan};

use crate::call::Call;
use crate::dispatch::arguments;
use crate::dispatch::grant::Grant;
use crate::reflection::Examined;

/// Clients give up on a call after a minute. Every item meets the gate again when it runs.
const LONGEST: Duration = Duration::from_secs(20);

impl Call {
    /// Refuses as the gate does, or if a new batch has no item that could work.
    pub(super) fn survey(
        self: &Arc<Self>,
        plan: &Arc<Plan>,
        mut indices: Vec<usize>,
        answers: &[Justification],
        is_new: bool,
    ) -> Result<()> {
        let (total, answers) = (indices.len(), Arc::<[_]>::from(answers));
        // However soon it stops, what it has seen is spread over the whole list.
        indices.sort_by_key(|index| index.reverse_bits());
        indices.truncate(MOST_SURVEYED);
        let (next, started) = (AtomicUsize::new(0), Instant::now());
        self.control.begin_step("Assessing the items", 1.0);
        let shared = (self.clone(), plan.clone());
        let work = move || {
            let ((call, plan), mut outcomes) = (&shared, Vec::new());
            loop {
                let turn = next.fetch_add(1, Ordering::Relaxed);
                let is_wanted =
                    call.control.progress(turn as f64 / indices.len() as f64).is_ok() && started.elapsed() < LONGEST;
                let Some(index) = indices.get(turn).filter(|_| is_wanted) else { return outcomes };
                let examine = |item| (*index, call.examine(plan, item, &answers));
                outcomes.extend(plan.items.get(*index).map(examine));
            }
        };
        let mut outcomes = Vec::from_iter(on_own_threads(self.host.cores, work).into_iter().flatten());
        self.control.check()?;
        outcomes.sort_by_key(|(index, ..)| *index);

        let (seen, mut examined, mut first_failure) = (outcomes.len(), Vec::new(), None);
        for (index, outcome) in outcomes {
            match outcome {
                Ok(standing) => examined.push(standing),
                Err(error) => drop(first_failure.get_or_insert((&plan.items[index], error))),
            }
        }
        if let Some((item, error)) = first_failure.filter(|_| is_new && examined.is_empty()) {
            let start = format!("None of the {seen} item(s) examined can run, so nothing was started");
            return Err(Error {
                message: format!("{start}. For {}: {}", without_secrets(&item.uri), error.message),
                ..error
            });
        }
        let unseen = total - seen;
        self.host.gate.admit_batch(&plan.tool, examined, unseen, &self.control)
    }

    fn examine(&self, plan: &Plan, item: &Item, answers: &Arc<[Justification]>) -> Result<Examined> {
        Self { batch_answers: Some(answers.clone()), ..self.nested(&self.control)? }.carry_out(|call| {
            let tool = call.host.catalog.tool(&plan.tool)?;
            let (mut arguments, _) = arguments::read(tool, plan.arguments_for(item))?;
            let grant = Grant::of(tool, &mut arguments, call)?;
            // A GeoPackage may take another layer.
            let new = grant.outputs.iter().filter(|output| !output.overwrite && output.path.extension() != "gpkg");
            let free =
                new.filter(|output| output.path.exists()).try_for_each(|output| Delivery::New.check(&output.path));
            let planned = free.and_then(|()| call.plan(tool, &arguments, &grant));
            let planned = planned.map_err(|error| call.with_cost_of_overwriting(error, &grant))?;
            call.host.gate.examine(without_secrets(&item.uri), &planned.decisions, call)
        })
    }
}
