//! Small tools for state that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For all that outlasts a call. It evicts what has been used least.
pub use quick_cache::sync::Cache as BoundedCache;

pub trait Locked<T> {
    /// Ignores poisoning: a panic costs its own call, not every later one.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Things that are costly to make, and that one thread at a time may use.
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// Lends one to `work`, and makes one if all are in use.
    pub fn lend<R, E>(&self, make: impl FnOnce() -> Result<T, E>, work: impl FnOnce(&T) -> R) -> Result<R, E> {
        let spare = self.0.locked().pop();
        let spare = spare.map_or_else(make, Ok)?;
        let outcome = work(&spare);
        self.0.locked().push(spare);
        Ok(outcome)
    }
}

pub fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
