//! Where a call stands in its host, which decides when the host is killed and what a crash has cost.

use std::time::Duration;

use geowarrant_protocol::Error;
use tokio::time::Instant;

/// How long a host has to stop a call before it is killed.
pub const GRACE: Duration = Duration::from_secs(3);
/// A commit is left to finish, and syncing a large file is slow.
const COMMIT_GRACE: Duration = Duration::from_secs(300);

pub enum State {
    Running,
    /// The host has been told to stop.
    Stopping(Stop),
    /// Past the point of no return. A call that calls tools comes back from it, and is then held to any `stop`.
    Committing {
        kill_at: Instant,
        stop: Option<Stop>,
    },
}

pub struct Stop {
    pub reason: Error,
    kill_at: Instant,
}

impl State {
    /// `deadline` is for a call that just runs on.
    pub fn kill_at(&self, deadline: Instant) -> Instant {
        match self {
            Self::Running => deadline,
            Self::Stopping(Stop { kill_at, .. }) | Self::Committing { kill_at, .. } => *kill_at,
        }
    }

    pub fn stop_reason(&self) -> Option<&Error> {
        match self {
            Self::Stopping(stop) | Self::Committing { stop: Some(stop), .. } => Some(&stop.reason),
            _ => None,
        }
    }

    /// The first reason stands.
    pub fn stop(&mut self, reason: Error, deadline: Instant) {
        let new = Stop { reason, kill_at: deadline.min(Instant::now() + GRACE) };
        match self {
            Self::Running => *self = Self::Stopping(new),
            Self::Committing { stop: stop @ None, .. } => *stop = Some(new),
            _ => {}
        }
    }

    /// Saying it twice gains a host no time.
    pub fn begin_commit(&mut self, deadline: Instant) {
        let kill_at = self.kill_at(deadline).min(Instant::now()) + COMMIT_GRACE;
        *self = match std::mem::replace(self, Self::Running) {
            Self::Running => Self::Committing { kill_at, stop: None },
            Self::Stopping(stop) => Self::Committing { kill_at, stop: Some(stop) },
            committing => committing,
        };
    }

    pub fn end_commit(&mut self) {
        if let Self::Committing { stop, .. } = self {
            *self = stop.take().map_or(Self::Running, Self::Stopping);
        }
    }
}
