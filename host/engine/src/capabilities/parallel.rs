//! The `parallel` import: the block engine.
//!
//! Each thread reads a block and has its own instance of the plugin work on it. The calling thread takes the outcomes in
//! order and writes them, while GDAL compresses on further threads. Threads run only a few blocks ahead, which bounds memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use geowarrant_geo::MAX_CELLS_AT_ONCE;
use geowarrant_geo::crs::Crs;
use geowarrant_geo::raster::{Area, Feed, Input, Readers, Warp};
use geowarrant_geo::threads::Pending;
use geowarrant_protocol::{Error, Result, bail};
use wasmtime::component::Resource;

use super::bindings::exports::geowarrant::plugin::worker::Outcome;
use super::bindings::geowarrant::plugin::parallel::{Block, Host, HostJob};
use super::bindings::geowarrant::plugin::raster as wit;
use super::bindings::geowarrant::plugin::types::{Values, Window};
use super::raster::{OpenWriter, SharedRaster, from_grid};
use super::{Answer, Guest, Rights};
use crate::instances::Worker;

const MAX_INPUTS: usize = 1 << 20;
const BLOCKS_AHEAD: usize = 2;

pub struct Job {
    kernel: Arc<[u8]>,
    halo: u32,
    inputs: Vec<Input>,
    /// None where a block has every band of the output.
    first_band: Option<u32>,
    running: Option<Running>,
}

struct Running {
    windows: Vec<Window>,
    done: usize,
    dismissed: Arc<AtomicBool>,
    /// Block `n` arrives on channel `n` modulo their number. Declared before the threads, which end once these are gone.
    channels: Vec<Receiver<Result<Outcome>>>,
    _threads: Vec<Pending<()>>,
}

impl Job {
    fn add(&mut self, input: Input) -> Result<()> {
        if self.inputs.len() == MAX_INPUTS {
            bail!("limit_exceeded", "At most {MAX_INPUTS} bands can be read together. Use fewer files or bands.");
        }
        self.inputs.push(input);
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.dismissed.store(true, Ordering::Relaxed);
    }
}

/// One thread's part of a job.
fn work(mut worker: Worker, feed: &Feed, blocks: Vec<Block>, outcomes: &SyncSender<Result<Outcome>>) -> Result<()> {
    let mut readers = Readers::default();
    for block in blocks {
        let inputs = feed.read(block.window.into(), &mut readers)?;
        let inputs: Vec<_> = inputs.into_iter().map(|plane| plane.map(Values::from)).collect();
        if outcomes.send(Ok(worker.work(&block, &inputs)?)).is_err() {
            break;
        }
    }
    Ok(())
}

impl Guest {
    fn check_blocks(&self, job: &Job, blocks: &[Block]) -> Result<()> {
        let mut total = 0.0;
        for block in blocks {
            self.control.check()?;
            let (area, core) = (Area::round(block.window.into(), job.halo), Area::round(block.window.into(), 0));
            let met = job.inputs.iter().filter(|input| input.cells_in(area) > 0).count().max(1);
            if core.cells() == 0 || area.cells().saturating_mul(met as u64) > MAX_CELLS_AT_ONCE {
                bail!(
                    "limit_exceeded",
                    "A block must hold from 1 to {MAX_CELLS_AT_ONCE} cells over its inputs, with its halo. Use fewer inputs or a smaller neighbourhood."
                );
            }
            total += job.inputs.iter().map(|input| input.cells_in(core)).sum::<u64>().max(core.cells()) as f64;
        }
        self.check_reading(total)
    }
}

impl Host for Guest {
    fn create_scratch(&mut self, size: wit::Size, side: u32, cell_bytes: u32) -> Answer<u32> {
        let output = self.rights.outputs().first().filter(|_| self.rights.may_write());
        let output = output.ok_or_else(|| self.not_granted("make, without an output,", "a scratch raster"))?;
        Ok(self
            .scratch
            .add(&output.path, [size.width, size.height], side, cell_bytes, |total| self.admit_scratch(total))?)
    }

    fn read_scratch(&mut self, number: u32, window: Window) -> Answer<Vec<u8>> {
        Ok(self.scratch.get(number)?.read(window)?)
    }

    fn write_scratch(&mut self, number: u32, window: Window, cells: Vec<u8>) -> Answer<()> {
        Ok(self.scratch.get(number)?.write(window, &cells)?)
    }

    fn drop_scratch(&mut self, number: u32) -> wasmtime::Result<()> {
        self.scratch.remove(number);
        Ok(())
    }
}

impl HostJob for Guest {
    fn new(&mut self, kernel: Vec<u8>, halo: u32) -> wasmtime::Result<Resource<Job>> {
        Ok(self.table.push(Job { kernel: kernel.into(), halo, inputs: Vec::new(), first_band: None, running: None })?)
    }

    fn add_input(
        &mut self,
        job: Resource<Job>,
        source: Resource<SharedRaster>,
        band: u32,
        column: u32,
        row: u32,
    ) -> Answer<()> {
        let input = Input::new(self.table.get(&source)?, band, column, row)?;
        Ok(self.table.get_mut(&job)?.add(input)?)
    }

    fn add_warped_input(
        &mut self,
        job: Resource<Job>,
        warp: Resource<Warp>,
        band: u32,
        grid: wit::Grid,
        crs: Resource<Crs>,
        column: u32,
        row: u32,
    ) -> Answer<()> {
        let input = Input::warped(self.table.get(&warp)?, band, from_grid(grid), self.table.get(&crs)?, [column, row])?;
        Ok(self.table.get_mut(&job)?.add(input)?)
    }

    fn set_first_band(&mut self, job: Resource<Job>, band: u32) -> wasmtime::Result<()> {
        self.table.get_mut(&job)?.first_band = Some(band);
        Ok(())
    }

    fn start(&mut self, job: Resource<Job>, blocks: Vec<Block>) -> Answer<()> {
        if self.has_job || matches!(self.rights, Rights::Work) {
            return Err(self.not_granted("start", "a job within a job").into());
        }
        self.check_blocks(self.table.get(&job)?, &blocks)?;
        let job = self.table.get_mut(&job)?;
        let (feed, dismissed) =
            (Arc::new(Feed::new(std::mem::take(&mut job.inputs), job.halo)), Arc::<AtomicBool>::default());

        let (windows, count) =
            (blocks.iter().map(|block| block.window).collect(), self.call.host.cores.min(blocks.len()));
        let mut shares: Vec<Vec<Block>> = (0..count).map(|_| Vec::new()).collect();
        blocks.into_iter().enumerate().for_each(|(number, block)| shares[number % count].push(block));
        let start_thread = |share| {
            let (sender, receiver) = sync_channel(BLOCKS_AHEAD);
            let mut guest = Guest::new(self.linked.clone(), &self.call, Rights::Work, self.control.clone());
            guest.scratch = self.scratch.clone();
            let (kernel, feed, dismissed) = (job.kernel.clone(), feed.clone(), dismissed.clone());
            let thread = Pending::start(move || {
                let worked =
                    Worker::start(guest, &kernel, dismissed).and_then(|worker| work(worker, &feed, share, &sender));
                drop(worked.map_err(|error| sender.send(Err(error))));
            });
            (receiver, thread)
        };
        let (channels, _threads) = shares.into_iter().map(start_thread).unzip();
        job.running = Some(Running { windows, done: 0, dismissed, channels, _threads });
        self.has_job = true;
        Ok(())
    }

    fn next(&mut self, job: Resource<Job>, target: Option<Resource<OpenWriter>>) -> Answer<Option<Vec<u8>>> {
        let Job { running: Some(running), first_band, .. } = self.table.get_mut(&job)? else { return Ok(None) };
        let Some(window) = running.windows.get(running.done).copied() else { return Ok(None) };
        let Outcome { bands, summary } =
            running.channels[running.done % running.channels.len()].recv().map_err(Error::internal)??;
        running.done += 1;
        let (fraction, first_band) = (running.done as f64 / running.windows.len() as f64, *first_band);
        if let Some(target) = target {
            let bands = bands.into_iter().map(Into::into).collect();
            self.fill(target, |guest, writer| {
                Ok(match first_band {
                    Some(first) => writer.write_bands(first, window.into(), bands, &guest.control),
                    None => writer.write_block(window.into(), bands, &guest.control),
                }?)
            })?;
        }
        super::bindings::geowarrant::plugin::call::Host::progress(self, fraction)?;
        Ok(Some(summary))
    }

    fn drop(&mut self, job: Resource<Job>) -> wasmtime::Result<()> {
        self.has_job &= self.table.delete(job)?.running.is_none();
        Ok(())
    }
}

impl Guest {
    fn admit_scratch(&self, total: u64) -> Result<()> {
        let limit = self.limits.output_bytes;
        let room = self.call.room.as_ref().map(|room| room.load(std::sync::atomic::Ordering::Relaxed));
        if let Some((_, tenancy)) = room.filter(|room| total > *room).zip(self.call.host.settings.tenancy.as_ref()) {
            return Err(Error::over_disk_quota(tenancy.disk));
        } else if total > limit {
            bail!(
                "limit_exceeded",
                "The call would need {total} bytes of temporary disk; the limit is {limit} (--max-output-bytes). Use a smaller raster."
            );
        }
        Ok(())
    }
}
