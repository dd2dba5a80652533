//! Threads for calls. The front limits how many run at once.
//!
//! They never end, and the one used last is used next: PROJ keeps its database and caches per thread,
//! and objects that are shared between calls may point into them.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use crate::sync::Locked;

/// Room for a guest's stack, a nested guest's, and GDAL's recursion beneath both.
const STACK_BYTES: usize = 16 << 20;

/// Does the work, and returns what is left to do once its thread is free again.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

#[derive(Default)]
pub struct Threads {
    idle: Arc<Mutex<Vec<Sender<Job>>>>,
}

impl Threads {
    /// `then` runs after the thread is marked idle, so that a call prompted by it finds the same warm thread.
    pub fn run<T: 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(T) + Send + 'static,
    ) -> std::io::Result<()> {
        let waiting = self.idle.locked().pop();
        let thread = waiting.map_or_else(|| self.start_thread(), Ok)?;
        let job: Job = Box::new(|| {
            let value = work();
            Box::new(|| then(value))
        });
        thread.send(job).map_err(|_| std::io::Error::other("a call thread has ended"))
    }

    fn start_thread(&self) -> std::io::Result<Sender<Job>> {
        let (sender, jobs) = channel::<Job>();
        let (idle, own) = (self.idle.clone(), sender.clone());
        std::thread::Builder::new().name("call".into()).stack_size(STACK_BYTES).spawn(move || {
            for job in jobs {
                let then = job();
                idle.locked().push(own.clone());
                then();
            }
        })?;
        Ok(sender)
    }
}
