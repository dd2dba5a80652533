//! Fair turns at the machine. A free slot goes to whoever runs the fewest calls, and nobody's first call waits for others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::{Locked, core_count};
use tokio::sync::oneshot;

const SLOTS_PER_CORE: usize = 4;
const FEWEST_SLOTS: usize = 16;

pub struct Queue {
    slots: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By account.
    running: HashMap<String, usize>,
    /// Oldest first.
    waiting: Vec<Waiter>,
}

struct Waiter {
    account: String,
    most_running: usize,
    wake: oneshot::Sender<Slot>,
}

pub struct Slot {
    queue: Arc<Queue>,
    account: String,
}

impl Queue {
    pub fn for_this_machine() -> Self {
        Self { slots: (SLOTS_PER_CORE * core_count()).max(FEWEST_SLOTS), state: Mutex::default() }
    }

    /// Dropping the receiver gives up the place.
    pub fn join(self: &Arc<Self>, account: &str, most_running: usize) -> oneshot::Receiver<Slot> {
        let (wake, turn) = oneshot::channel();
        self.state.locked().waiting.push(Waiter { account: account.to_owned(), most_running, wake });
        self.hand_out();
        turn
    }

    /// How many calls are running, and how many waiting.
    pub fn load(&self) -> (usize, usize) {
        let state = self.state.locked();
        (state.running.values().sum(), state.waiting.iter().filter(|waiter| !waiter.wake.is_closed()).count())
    }

    /// Outside the lock, since a slot that nobody takes is dropped, and that takes the lock.
    fn hand_out(self: &Arc<Self>) {
        while let Some(Waiter { account, wake, .. }) = self.next_waiter() {
            let _ = wake.send(Slot { queue: self.clone(), account });
        }
    }

    fn next_waiter(&self) -> Option<Waiter> {
        let State { running, waiting } = &mut *self.state.locked();
        waiting.retain(|waiter| !waiter.wake.is_closed());
        let has_room = running.values().sum::<usize>() < self.slots;
        let ranked = waiting.iter().enumerate().filter_map(|(place, waiter)| {
            let own = running.get(&waiter.account).copied().unwrap_or(0);
            (own == 0 || (has_room && own < waiter.most_running)).then_some((own, place))
        });
        let waiter = waiting.remove(ranked.min()?.1);
        *running.entry(waiter.account.clone()).or_default() += 1;
        Some(waiter)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.queue.state.locked();
        state.running.entry(self.account.clone()).and_modify(|count| *count -= 1);
        state.running.retain(|_, count| *count > 0);
        drop(state);
        self.queue.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_slot_goes_to_the_account_that_has_fewest() {
        let queue = Arc::new(Queue { slots: 4, state: Mutex::default() });
        let mut greedy: Vec<_> = (0..4).map(|_| queue.join("greedy", 9).try_recv().unwrap()).collect();
        let mut greedys_next = queue.join("greedy", 9);
        let _first = queue.join("modest", 2).try_recv().expect("a first call never waits");
        let (mut second, mut third) = (queue.join("modest", 2), queue.join("modest", 2));
        assert_eq!(queue.load(), (5, 3));

        greedy.truncate(2);
        let _second = second.try_recv().unwrap();
        assert!(greedys_next.try_recv().is_err());
        greedy.clear();
        assert!(greedys_next.try_recv().is_ok());
        assert!(third.try_recv().is_err(), "its own limit holds though slots are free");
    }
}
