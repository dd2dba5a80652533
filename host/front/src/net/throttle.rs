//! How many requests a host takes at once. It is halved when the host answers 429, and grows back as TCP's window does.

use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use tokio::sync::Notify;

pub const MOST_AT_ONCE: u32 = 1024;

pub struct Throttle {
    most: f64,
    state: Mutex<State>,
    freed: Notify,
}

struct State {
    limit: f64,
    active: u32,
}

/// Held while a request is on the wire.
pub struct Place(Arc<Throttle>);

impl Throttle {
    pub fn new(most: u32) -> Arc<Self> {
        Arc::new(Self {
            most: most.into(),
            state: Mutex::new(State { limit: most.into(), active: 0 }),
            freed: Notify::new(),
        })
    }

    pub async fn enter(self: Arc<Self>) -> Place {
        loop {
            let freed = self.freed.notified();
            if self.take() {
                return Place(self.clone());
            }
            freed.await;
        }
    }

    fn take(&self) -> bool {
        let mut state = self.state.locked();
        let has_room = state.active < state.limit as u32;
        state.active += u32::from(has_room);
        has_room
    }
}

impl Place {
    pub fn leave(self, was_too_many: bool) {
        let mut state = self.0.state.locked();
        // Growth is slow, since each probe of the host's limit costs a pause.
        let limit =
            if was_too_many { state.limit.min(state.active.into()) / 2.0 } else { state.limit + 0.25 / state.limit };
        state.limit = limit.clamp(1.0, self.0.most);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.state.locked().active -= 1;
        self.0.freed.notify_waiters();
    }
}
