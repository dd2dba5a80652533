//! The `worker` export: finding the kernel that another instance chose, and running it.

use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Block, Encoding, Extremes, Kernel};
use crate::bindings::exports::geowarrant::plugin::worker::{Guest, Outcome};
use crate::plugin::{Exports, Plugin};
use crate::raster::{Scaling, Values, Window};
use crate::{Error, Result, call, message};

type Work = Box<dyn FnMut(Window, &[u8], Vec<Option<Values>>) -> Result<Outcome>>;
type Entry = fn(Setup, &[u8]) -> Result<Work>;

thread_local! {
    static WORK: RefCell<Option<Work>> = const { RefCell::new(None) };
}

#[message]
pub struct Setup {
    /// An `Entry`. In WebAssembly that is an index into a table which every instance of a component has alike.
    entry: usize,
    halo: u32,
    scalings: Vec<Scaling>,
    encoding: Option<Encoding>,
}

impl Setup {
    pub fn new<K: Kernel>(halo: u32, scalings: Vec<Scaling>, encoding: Option<Encoding>) -> Self {
        Self { entry: begin::<K> as Entry as usize, halo, scalings, encoding }
    }

    pub fn with(&self, kernel: &impl Kernel) -> Result<Vec<u8>> {
        encode(&(self, kernel))
    }
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(garbled)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(garbled)
}

fn garbled(cause: postcard::Error) -> Error {
    Error::new(
        "plugin_failed",
        format!("A plugin's kernel cannot pass between its instances: {cause}. Tell its author."),
    )
}

fn begin<K: Kernel>(setup: Setup, kernel: &[u8]) -> Result<Work> {
    let kernel: K = decode(kernel)?;
    let buffers = |count: usize| vec![Vec::new(); count];
    let (mut inputs, mut outputs) =
        (buffers(setup.scalings.len()), buffers(setup.encoding.map_or(0, |encoding| encoding.bands)));
    Ok(Box::new(move |window, task, planes| {
        for ((cells, plane), scaling) in inputs.iter_mut().zip(planes).zip(&setup.scalings) {
            widen(plane, cells);
            scaling.apply(cells);
        }
        outputs.iter_mut().for_each(Vec::clear);
        let mut block = Block {
            window,
            halo: setup.halo,
            inputs: std::mem::take(&mut inputs),
            outputs: std::mem::take(&mut outputs),
        };
        let summary = kernel.work(&mut block, decode(task)?)?;
        Block { inputs, outputs, .. } = block;
        let stored = outputs.iter_mut().filter_map(|cells| Some(setup.encoding?.store(cells)));
        let (bands, extremes): (Vec<Values>, Vec<Extremes>) = stored.collect::<Result<_>>()?;
        let extremes = (extremes.first().copied().unwrap_or_default(), extremes.iter().any(|band| band.count > 0));
        Ok(Outcome { bands, summary: encode(&(summary, extremes))? })
    }))
}

fn widen(plane: Option<Values>, cells: &mut Vec<f64>) {
    let finite = |cell: f64| if cell.abs() < f64::INFINITY { cell } else { f64::NAN };
    cells.clear();
    match plane {
        Some(Values::Single(values)) => cells.extend(values.iter().map(|value| finite(f64::from(*value)))),
        Some(Values::Double(values)) => cells.extend(values.iter().map(|value| finite(*value))),
        // A mosaic would otherwise keep a buffer for every file that it has passed.
        None => cells.shrink_to_fit(),
    }
}

impl<P: Plugin> Guest for Exports<P> {
    fn prepare(kernel: Vec<u8>) -> Result<()> {
        call::report_panics();
        let (setup, kernel): (Setup, _) = postcard::take_from_bytes(&kernel).map_err(garbled)?;
        // SAFETY: the host passes on only what `Setup::new` made in an instance of this same component.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(setup.entry) };
        WORK.set(Some(entry(setup, kernel)?));
        Ok(())
    }

    fn work(window: Window, task: Vec<u8>, inputs: Vec<Option<Values>>) -> Result<Outcome> {
        WORK.with_borrow_mut(|work| work.as_mut().expect("the host prepares a worker first")(window, &task, inputs))
    }
}
