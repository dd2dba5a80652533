//! Keeping other writers out while a COG's overviews are made on several threads.
//!
//! GDAL decodes those on the threads that also compress for every output. When the cache is full, one of them writes out
//! a block of another output, whose writer may be waiting for those very threads. Before GDAL 3.7.3 that is a deadlock.

use std::sync::Mutex;
use std::time::Duration;

use crate::protocol::{Control, Result};
use crate::sync::Locked;
use crate::workspace::CheckedPath;

const POLL: Duration = Duration::from_millis(5);

struct Writers {
    count: usize,
    /// No other may begin until this file exists.
    awaited: Option<CheckedPath>,
}

static WRITERS: Mutex<Writers> = Mutex::new(Writers { count: 0, awaited: None });

/// Held for as long as a raster is being written.
pub struct Turn(());

impl Turn {
    pub fn take(control: &Control) -> Result<Self> {
        loop {
            let mut writers = WRITERS.locked();
            if writers.awaited.as_ref().is_none_or(CheckedPath::exists) {
                *writers = Writers { count: writers.count + 1, awaited: None };
                return Ok(Self(()));
            }
            drop(writers);
            control.check()?;
            std::thread::sleep(POLL);
        }
    }

    /// False if another raster is being written. GDAL creates `cog` once its overviews are done.
    pub fn keep_others_out_until(&self, cog: &CheckedPath) -> bool {
        let mut writers = WRITERS.locked();
        let is_alone = writers.count == 1;
        if is_alone {
            writers.awaited = Some(cog.clone());
        }
        is_alone
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut writers = WRITERS.locked();
        // Where a file is awaited, this was the only writer.
        *writers = Writers { count: writers.count - 1, awaited: None };
    }
}
