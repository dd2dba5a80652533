//! Running some parts of a batch on this machine. Both engines do it in this way.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream::{self, StreamExt};
use geowarrant_protocol::{Error, Object, Outcome, Request, Result, clip, list};
use geowarrant_workspace::store::batch::{Batch, Ledger, Round, Status};
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use crate::supervisor::Supervisor;

/// Before each further try.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// What can succeed later with nothing changed.
const PASSING: &[&str] = &["dataset_busy", "host_crashed", "input_changed", "overloaded", "remote_unavailable"];
const HOLDING: &[&str] =
    &["confirmation_unavailable", "hazard_declined", "justification_rejected", "justification_required"];
const MESSAGE_CHARACTERS: usize = 700;

impl Supervisor {
    /// Fails only if it is stopped or cannot keep the ledger. What has been begun is always waited for.
    pub async fn run_parts(
        self: &Arc<Self>,
        batch: &Batch,
        round: &Round,
        parts: Range<usize>,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let stop = cancel.child_token();
        let pending = parts.take_while(|_| !stop.is_cancelled()).flat_map(|part| unfinished(batch, round, part));
        let runs: Box<dyn Iterator<Item = _> + Send> = Box::new(pending.map(|item| self.run_item(batch, item, &stop)));
        let (mut endings, mut first_error) = (stream::iter(runs).buffer_unordered(self.account.items_at_once()), None);
        while let Some(ending) = endings.next().await {
            if let Err(error) = ending {
                stop.cancel();
                first_error.get_or_insert(error);
            }
        }
        first_error.or_else(|| stop.is_cancelled().then(Error::cancelled)).map_or(Ok(()), Err)
    }

    async fn run_item(
        self: &Arc<Self>,
        batch: &Batch,
        item: Result<(usize, Arc<Ledger>)>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let ((index, ledger), started) = (item?, Instant::now());
        let request = Request::Item { job_id: batch.job_id.clone(), index };
        let mut outcome = self.try_item(&request, stop).await;
        for pause in PAUSES {
            if outcome.as_ref().is_err_and(|error| PASSING.contains(&error.code.as_str())) {
                stop.run_until_cancelled(tokio::time::sleep(pause)).await;
                outcome = self.try_item(&request, stop).await;
            }
        }
        if outcome.is_err() && stop.is_cancelled() {
            return Err(Error::cancelled());
        }
        match self.conclude(&request, outcome, started, Some(&batch.job_id)) {
            Ok(mut details) => {
                self.account.add_usage(details.shift_remove("bytes").and_then(|bytes| bytes.as_u64()));
                details.retain(|name, _| ["outputs", "warnings", "result"].contains(&name.as_str()));
                ledger.note(index, Status::Done, details)
            }
            Err(error) if HOLDING.contains(&error.code.as_str()) => ledger.note(index, Status::Held, explain(&error)),
            Err(error) => ledger.note(index, Status::Failed, explain(&error)),
        }
    }

    async fn try_item(self: &Arc<Self>, request: &Request, stop: &CancellationToken) -> Outcome {
        let turn =
            async { (self.account.item_turns.acquire().await, self.account.turn_for_item(&self.platform.queue).await) };
        let _turn = stop.run_until_cancelled(turn).await.ok_or_else(Error::cancelled)?;
        // Nobody listens, so a question goes unheard.
        let (notices, _) = unbounded_channel();
        self.run(request, true, stop, &notices).await.map(Option::unwrap_or_default)
    }
}

fn unfinished(batch: &Batch, round: &Round, part: usize) -> Vec<Result<(usize, Arc<Ledger>)>> {
    let finished = batch.finished(round, part);
    let indices = round.items_of(part).filter(|index| !finished.contains_key(index));
    match batch.ledger(round, part).map(Arc::new) {
        Ok(ledger) => indices.map(|index| Ok((index, ledger.clone()))).collect(),
        Err(error) => vec![Err(error)],
    }
}

/// A refusal's own text is mostly a form, so only what was measured and objected is kept.
fn explain(error: &Error) -> Object {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (mut sentences, mut hazards) =
        (Vec::new(), error.details.get("hazards").map(list).unwrap_or_default().to_vec());
    for decision in error.details.get("decisions").map(list).unwrap_or_default() {
        sentences.push(format!("{}: {} needs a reason.", text(&decision["domain"]), text(&decision["method"])));
        for hazard in list(&decision["findings"]).iter().filter(|finding| finding["severity"] == "hazard") {
            sentences.push(format!("HAZARD {}: {}", text(&hazard["code"]), text(&hazard["message"])));
            hazards.push(hazard["code"].clone());
        }
        sentences.extend(list(&decision["objections"]).iter().map(text));
    }
    let message = if sentences.is_empty() { error.message.clone() } else { sentences.join(" ") };
    let mut details = Object::from_iter([
        ("code".to_owned(), json!(clip(&error.code, 64))),
        ("message".to_owned(), json!(clip(&message, MESSAGE_CHARACTERS))),
    ]);
    details.extend((!hazards.is_empty()).then(|| ("hazards".to_owned(), hazards.into_iter().take(8).collect())));
    details
}
