//! The workflow: one activity for each part. Temporal replays it from its history, so a change needs a new name.

use std::cell::Cell;
use std::time::Duration;

use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ContinueAsNewOptions, WorkflowContext,
    WorkflowResult,
};

use super::activities::Worker;
use super::order::{Order, SILENCE};

/// A part adds about 6 events to a history, which may have 51,200.
const PARTS_IN_ONE_HISTORY: usize = 500;
/// A workflow may have 2,000 activities pending.
const PARTS_AT_ONCE: usize = 250;
/// Each item has its own time limit.
const LONGEST_PART: Duration = Duration::from_secs(365 * 24 * 3600);

#[workflow]
#[derive(Default)]
pub struct BatchWorkflow;

#[workflow_methods]
impl BatchWorkflow {
    #[run(name = "geowarrant-batch-1")]
    pub async fn run(context: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<()> {
        let (next, end) = (Cell::new(order.part), order.parts.min(order.part + PARTS_IN_ONE_HISTORY));
        let lane = async || -> Result<(), ActivityExecutionError> {
            while next.get() < end {
                let part = Order { part: next.replace(next.get() + 1), ..order.clone() };
                context.execute_activity(Worker::run_part, part, options()).await.inspect_err(|_| next.set(end))?;
            }
            Ok(())
        };
        join_all((0..PARTS_AT_ONCE).map(|_| lane())).await.into_iter().collect::<Result<(), _>>()?;
        if end < order.parts {
            context.continue_as_new(Order { part: end, ..order }, ContinueAsNewOptions::default())?;
        }
        Ok(())
    }
}

/// A part fails only for reasons of its worker. An item's own failure is a line in the ledger.
fn options() -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST_PART)
        .heartbeat_timeout(SILENCE)
        .retry_policy(RetryPolicy::builder().maximum_interval(SILENCE).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        // Or the worker that runs the workflow would be preferred.
        .do_not_eagerly_execute(true)
        .build()
}
