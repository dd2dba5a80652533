//! WASI, linked so that ordinary programs load. It gives no folder, socket or variable, and what is printed goes to the log.

use std::time::Duration;

use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock::Host;
use wasmtime_wasi::{WasiCtxView, WasiView};

use super::Guest;

/// As wasmtime-wasi names it. Guests of any 0.2 version are linked to it.
const CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";
/// A sleeping guest cannot be interrupted, and has nothing to wait for.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    let alarm = |mut store: StoreContextMut<Guest>, nanoseconds: u64| {
        if Duration::from_nanos(nanoseconds) > LONGEST_SLEEP {
            wasmtime::bail!("it tried to sleep for more than {} s", LONGEST_SLEEP.as_secs());
        }
        Ok((store.data_mut().clocks().subscribe_duration(nanoseconds)?,))
    };
    let mut clock = linker.allow_shadowing(true).instance(CLOCK)?;
    clock.func_wrap("subscribe-duration", move |store, (wait,): (u64,)| alarm(store, wait))?;
    clock.func_wrap("subscribe-instant", move |mut store: StoreContextMut<Guest>, (when,): (u64,)| {
        let wait = when.saturating_sub(store.data_mut().clocks().now()?);
        alarm(store, wait)
    })?;
    linker.allow_shadowing(false);
    Ok(())
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}
