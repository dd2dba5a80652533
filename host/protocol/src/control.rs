//! A running call's link to its caller: cancellation and the deadline in, progress and warnings out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Error, Event, Progress, Result, Verdict, clip};
use crate::bail;
use crate::sync::Locked;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const FRONT_POLL: Duration = Duration::from_millis(10);
const MAX_WARNINGS: usize = 24;
const MAX_OF_ONE_CODE: usize = 4;
const MAX_DEPTH: u8 = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

pub struct Control {
    call: Arc<Call>,
    /// An earlier deadline for one part of the call, and the error that it ends in.
    own_deadline: Option<(Instant, Error)>,
}

struct Call {
    /// The call that made this one, and how many lie above.
    parent: Option<(Arc<Control>, u8)>,
    cancelled: AtomicBool,
    started: Instant,
    time_limit: Duration,
    send: Box<dyn Fn(Event) + Send + Sync>,
    step: Mutex<Step>,
    warnings: Mutex<Vec<Warning>>,
    /// The outermost call's, which the front knows.
    inbox: Arc<Mutex<Inbox>>,
}

/// What the front has answered, until the call takes it.
#[derive(Default)]
struct Inbox {
    verdict: Option<Verdict>,
    turn: Option<()>,
}

#[derive(Default)]
struct Step {
    message: String,
    from: f64,
    until: f64,
    reported: f64,
    reported_at: Option<Instant>,
}

impl Control {
    pub fn new(time_limit: Duration, send: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self::below(None, time_limit, send)
    }

    /// For a call that this one makes. It stops with this one, and has warnings of its own.
    pub fn nested(self: &Arc<Self>) -> Result<Self> {
        let depth = self.call.parent.as_ref().map_or(1, |(_, depth)| depth + 1);
        if depth > MAX_DEPTH {
            bail!("limit_exceeded", "Calls nest at most {MAX_DEPTH} deep. Make the inner ones directly.");
        }
        let parent = self.clone();
        let relay = move |event| match event {
            Event::Progress(step) => drop(parent.progress(step.fraction)),
            other => parent.send(other),
        };
        Ok(Self::below(Some((self.clone(), depth)), Duration::MAX, relay))
    }

    fn below(
        parent: Option<(Arc<Self>, u8)>,
        time_limit: Duration,
        send: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let call = Call {
            inbox: parent.as_ref().map(|(parent, _)| parent.call.inbox.clone()).unwrap_or_default(),
            parent,
            cancelled: AtomicBool::new(false),
            started: Instant::now(),
            time_limit,
            send: Box::new(send),
            step: Mutex::new(Step { until: 1.0, ..Step::default() }),
            warnings: Mutex::default(),
        };
        Self { call: Arc::new(call), own_deadline: None }
    }

    /// For a part of the call that must end within `time`.
    pub fn within(&self, time: Duration, overrun: Error) -> Self {
        let deadlines = self.own_deadline.clone().into_iter().chain([(Instant::now() + time, overrun)]);
        Self { call: self.call.clone(), own_deadline: deadlines.min_by_key(|(deadline, _)| *deadline) }
    }

    pub fn is_nested(&self) -> bool {
        self.call.parent.is_some()
    }

    /// Waits for the person.
    pub fn ask(&self, question: String) -> Result<Verdict> {
        self.wait_for_front(Event::Question(question), |inbox| inbox.verdict.take())
    }

    pub fn hear(&self, verdict: Verdict) {
        self.call.inbox.locked().verdict = Some(verdict);
    }

    /// A call that manages jobs starts without a turn. If none can be had, the front cancels it.
    pub fn wait_for_turn(&self) -> Result<()> {
        self.wait_for_front(Event::NeedsTurn, |inbox| inbox.turn.take())
    }

    pub fn give_turn(&self) {
        self.call.inbox.locked().turn = Some(());
    }

    fn wait_for_front<T>(&self, request: Event, take: fn(&mut Inbox) -> Option<T>) -> Result<T> {
        // An earlier request may have been answered after it was given up.
        take(&mut self.call.inbox.locked());
        self.send(request);
        loop {
            self.check()?;
            if let Some(answer) = take(&mut self.call.inbox.locked()) {
                return Ok(answer);
            }
            std::thread::sleep(FRONT_POLL);
        }
    }

    pub fn cancel(&self) {
        self.call.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the work should stop.
    pub fn check(&self) -> Result<()> {
        self.call.parent.iter().try_for_each(|(parent, _)| parent.check())?;
        if self.call.cancelled.load(Ordering::Relaxed) {
            Err(Error::cancelled())
        } else if self.call.started.elapsed() > self.call.time_limit {
            Err(Error::out_of_time(self.call.time_limit))
        } else {
            let overrun = self.own_deadline.as_ref().filter(|(deadline, _)| Instant::now() > *deadline);
            overrun.map_or(Ok(()), |(_, error)| Err(error.clone()))
        }
    }

    pub fn send(&self, event: Event) {
        (self.call.send)(event);
    }

    pub fn begin_step(&self, message: &str, until: f64) {
        let mut step = self.call.step.locked();
        step.from = if step.message.is_empty() { 0.0 } else { step.until };
        step.until = step.from.max(until).min(1.0);
        step.message = clip(message, 200);
    }

    /// Reports a fraction of the current step. MCP requires the figure to rise with every notification.
    pub fn progress(&self, fraction: f64) -> Result<()> {
        let mut step = self.call.step.locked();
        let overall = step.from + (step.until - step.from) * fraction.clamp(0.0, 1.0);
        let due = step.reported_at.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL);
        if due && overall > step.reported {
            step.reported = overall;
            step.reported_at = Some(Instant::now());
            self.send(Event::Progress(Progress { fraction: overall, message: step.message.clone() }));
        }
        self.check()
    }

    /// Only the first few of each code are kept, so that one repeated warning cannot crowd out another.
    pub fn warn(&self, code: &str, message: &str) {
        let warning = Warning { code: clip(code, 64), message: clip(message, 600) };
        let mut warnings = self.call.warnings.locked();
        if warnings.len() == MAX_WARNINGS || warnings.contains(&warning) {
            return;
        } else if warnings.len() + 1 == MAX_WARNINGS {
            let message = format!("There are more warnings than the {MAX_WARNINGS} that a result holds.");
            return warnings.push(Warning { code: "truncated".to_owned(), message });
        }
        match warnings.iter().filter(|earlier| earlier.code == warning.code).count() {
            ..MAX_OF_ONE_CODE => warnings.push(warning),
            MAX_OF_ONE_CODE => {
                warnings.push(Warning { message: "More of the same kind are left out.".to_owned(), ..warning })
            }
            _ => {}
        }
    }

    /// Warns this call and all above it, since code may not show what the calls that it made have said.
    pub fn announce(&self, code: &str, message: &str) {
        self.warn(code, message);
        self.call.parent.iter().for_each(|(parent, _)| parent.announce(code, message));
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.call.warnings.locked().clone()
    }
}

impl Error {
    pub fn cancelled() -> Self {
        Self::new("cancelled", "The call was cancelled. Nothing was written.")
    }

    pub fn out_of_time(limit: Duration) -> Self {
        Self::new(
            "deadline_exceeded",
            format!(
                "The call was stopped at its time limit of {} s, and nothing was written. \
                 Ask for less at once, or have the operator raise --timeout or a tenant's time_seconds.",
                limit.as_secs_f64()
            ),
        )
    }
}
