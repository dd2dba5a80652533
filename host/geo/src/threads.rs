//! Threads for calls, and for the work that they do on the side. The front limits how many calls run at once.
//!
//! They never end, and the one used last is used next: PROJ keeps its database and caches per thread,
//! and objects that are shared between calls may point into them.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, LazyLock, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result};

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
        std::thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES).spawn(move || {
            for job in jobs {
                let then = job();
                idle.locked().push(own.clone());
                then();
            }
        })?;
        Ok(sender)
    }
}

/// A value that another thread is working on. Dropping it waits for that work.
pub struct Pending<T>(Receiver<std::thread::Result<T>>);

impl<T: Send + 'static> Pending<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        static THREADS: LazyLock<Threads> = LazyLock::new(Threads::default);
        let (sender, receiver) = channel();
        let started = THREADS.run(|| catch_unwind(AssertUnwindSafe(work)), move |outcome| drop(sender.send(outcome)));
        started.expect("a thread can be started");
        Self(receiver)
    }

    pub fn ready(value: T) -> Self {
        let (sender, receiver) = channel();
        let _ = sender.send(Ok(value));
        Self(receiver)
    }

    /// A panic of the work becomes this thread's.
    pub fn wait(self) -> T {
        self.0.recv().expect("the work sends its outcome").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let _ = self.0.recv();
    }
}

/// A thread that ends with its work, for work that mostly waits.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<std::thread::JoinHandle<T>> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(Error::internal)
}

/// Each item is made on another thread, while the one before it is used.
pub fn ahead<I: Iterator<Item: Send> + Send + 'static>(items: I) -> impl Iterator<Item = I::Item> {
    let start = |mut items: I| Pending::start(move || (items.next(), items));
    let mut coming = Some(start(items));
    std::iter::from_fn(move || {
        let (item, items) = coming.take()?.wait();
        coming = item.is_some().then(|| start(items));
        item
    })
}

/// Runs `work` where rayon's iterators have a thread for each core.
pub fn on_all_cores<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let builder = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|_| "core".to_owned());
        builder.build().expect("threads can be started")
    });
    POOL.install(work)
}

/// Runs `work` so many times at once. It may wait for guests and for the pool above, as a call's own thread does.
pub fn on_own_threads<T: Send + 'static>(count: usize, work: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    let started = Vec::from_iter(std::iter::repeat_n(Arc::new(work), count).map(|work| Pending::start(move || work())));
    started.into_iter().map(Pending::wait).collect()
}

/// Makes the items from 0 to `count` on so many threads, each of which is told its number, and takes them in order on this one.
pub fn in_order<T: Send>(
    count: usize,
    threads: usize,
    make: impl Fn(usize, usize) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    if count == 1 {
        return take(make(0, 0)?);
    }
    std::thread::scope(|scope| {
        let start = |thread: usize| {
            let ((sender, made), make) = (sync_channel(1), &make);
            let work = move || (thread..count).step_by(threads).all(|item| sender.send(make(thread, item)).is_ok());
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(|_| made)
        };
        let made = (0..threads.min(count)).map(start).collect::<std::io::Result<Vec<_>>>().map_err(Error::internal)?;
        (0..count).try_for_each(|item| take(made[item % threads].recv().map_err(Error::internal)??))
    })
}
