//! Taking a batch on: checking its plan, passing the gate, and handing it to the front, which runs its items.

mod collisions;
mod item;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::plugins::{BACKGROUND, JUSTIFICATIONS};
use geowarrant_protocol::{Event, Result, bail, bail_argument};
use geowarrant_workspace::store::batch::{Batch, MOST_ITEMS, Plan, Round, Status};
use geowarrant_workspace::store::{Handle, Justification};
use serde_json::{Value, json};

use super::arguments;
use crate::call::Call;

const POLL: Duration = Duration::from_millis(5);

impl Call {
    pub fn begin_batch(self: &Arc<Self>, plan: Plan, answers: Value) -> Result<String> {
        let (tool, total) = (self.host.catalog.tool(&plan.tool)?, plan.items.len());
        if tool.manifest.edits || tool.manages_jobs() {
            let cause =
                format!("{} does not name all that it changes, so a batch could not keep its items apart", plan.tool);
            bail_argument!("{cause}. Call it for each item, from run_code.");
        } else if !(1..=MOST_ITEMS).contains(&total) {
            bail!("limit_exceeded", "A batch takes 1 to {MOST_ITEMS} items, not {total}. Split it.");
        } else if let Some(name) =
            [BACKGROUND, JUSTIFICATIONS].into_iter().find(|name| plan.arguments.contains_key(*name))
        {
            bail_argument!("{name} is not for one item. Take it out of arguments.");
        } else if tool.can_leave_handle()
            && plan
                .arguments
                .get("output")
                .is_none_or(|own| own.as_str().is_none_or(|own| own.is_empty() || own == Handle::ANY))
        {
            bail_argument!(
                "A batch's results would expire as handles. Put an output in arguments, such as out/{{stem}}.tif."
            );
        }
        self.control.wait_for_turn()?;
        collisions::refuse(&plan, tool, self)?;
        let (plan, answers) = (Arc::new(plan), self.read_answers(answers)?);
        self.survey(&plan, (0..total).collect(), &answers, true)?;

        let batch = self.host.jobs.new_batch();
        let round = Round {
            number: 1,
            total,
            tool: plan.tool.clone(),
            arguments: geowarrant_workspace::store::brief(&plan.arguments),
            answers,
        };
        let started = batch.write_plan(&plan).and_then(|()| self.hand_over(&batch, &round));
        if started.is_err() && self.host.jobs.find(&batch.job_id).is_err() {
            batch.discard();
        }
        started.map(|()| batch.job_id)
    }

    /// New answers come before the earlier ones.
    pub fn resume_batch(self: &Arc<Self>, job_id: &str, answers: Value) -> Result<()> {
        let (job, batch) = (self.host.jobs.find(job_id)?, self.host.jobs.batch(job_id)?);
        if !job.has_ended() {
            bail!("job_unfinished", "The batch is still under way. Wait for it, or cancel it first.");
        }
        let (earlier, mut answers) = (batch.round()?, self.read_answers(answers)?);
        let is_answered = !answers.is_empty();
        answers.extend(Vec::from_iter(
            earlier.answers.iter().filter(|old| answers.iter().all(|new| json!(new) != json!(old))).cloned(),
        ));
        let finished = (0..earlier.parts()).flat_map(|part| batch.finished(&earlier, part));
        let held = Vec::from_iter(finished.filter(|(_, status)| *status == Status::Held).map(|(index, _)| index));
        if is_answered && !held.is_empty() {
            self.control.wait_for_turn()?;
            self.survey(&Arc::new(batch.plan()?), held, &answers, false)?;
        }
        self.hand_over(&batch, &Round { number: earlier.number.saturating_add(1), answers, ..earlier })
    }

    fn read_answers(&self, answers: Value) -> Result<Vec<Justification>> {
        let answers = arguments::read_answers(answers)?;
        self.host.gate.require_domains_of(&answers).map(|()| answers)
    }

    /// If the front cannot take it, that ends this call.
    fn hand_over(&self, batch: &Batch, round: &Round) -> Result<()> {
        batch.write_round(round)?;
        self.control.send(Event::Batch(batch.job_id.clone()));
        while !self.host.jobs.has_begun(batch, round.number) {
            self.control.check()?;
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}
