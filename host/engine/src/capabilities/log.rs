//! What a guest logs or prints, on its way to the operator.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{LOG_TARGET, clip};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

const MAX_LINES: usize = 200;
const MAX_LINE_LENGTH: usize = 1000;

/// One instance's share of the log.
#[derive(Clone)]
pub struct Log(Arc<Mutex<Lines>>);

struct Lines {
    plugin: String,
    count: usize,
    /// Printed, and not yet ended by a line break.
    open: Vec<u8>,
}

impl Log {
    pub fn new(plugin: &str) -> Self {
        Self(Arc::new(Mutex::new(Lines { plugin: plugin.to_owned(), count: 0, open: Vec::new() })))
    }

    pub fn write(&self, level: &str, message: &str) {
        self.0.locked().write(level, message);
    }

    pub fn print(&self, bytes: &[u8]) {
        let mut lines = self.0.locked();
        for byte in bytes {
            match byte {
                _ if lines.count > MAX_LINES => return,
                b'\n' => lines.end_printed_line(),
                _ if lines.open.len() < 4 * MAX_LINE_LENGTH => lines.open.push(*byte),
                _ => {}
            }
        }
    }
}

impl Lines {
    fn write(&mut self, level: &str, message: &str) {
        let (plugin, message) = (&self.plugin, clip(message, MAX_LINE_LENGTH));
        self.count += 1;
        // Quoted, so that a guest cannot forge a log line.
        match level {
            _ if self.count == MAX_LINES + 1 => {
                tracing::warn!(target: LOG_TARGET, "plugin {plugin} wrote {MAX_LINES} lines, and the rest are left out")
            }
            _ if self.count > MAX_LINES => {}
            "error" => tracing::error!(target: LOG_TARGET, "plugin {plugin}: {message:?}"),
            "warn" => tracing::warn!(target: LOG_TARGET, "plugin {plugin}: {message:?}"),
            "info" => tracing::info!(target: LOG_TARGET, "plugin {plugin}: {message:?}"),
            _ => tracing::debug!(target: LOG_TARGET, "plugin {plugin}: {message:?}"),
        }
    }

    fn end_printed_line(&mut self) {
        let line = std::mem::take(&mut self.open);
        self.write("info", &String::from_utf8_lossy(&line));
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        if !self.open.is_empty() {
            self.end_printed_line();
        }
    }
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    /// Only WASI 0.3 asks for it, and that is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Log {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}
