//! Small tools for state that threads share.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub trait Locked<T> {
    /// Ignores poisoning: a panic costs its own call, not every later one.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Remembers what is costly to work out, and forgets everything when it is full.
pub struct Memo<K, V> {
    capacity: usize,
    entries: Mutex<HashMap<K, V>>,
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, entries: Mutex::default() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.locked().get(key).cloned()
    }

    pub fn insert(&self, key: K, value: V) {
        let mut entries = self.entries.locked();
        if entries.len() >= self.capacity {
            entries.clear();
        }
        entries.insert(key, value);
    }

    /// `make` runs without the lock, so two threads may both run it.
    pub fn get_or_try<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let value = make()?;
        self.insert(key, value.clone());
        Ok(value)
    }
}

/// Things that are costly to make, and that one thread at a time may use.
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Spares<T> {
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
