//! Compressing whole blocks as they are written, so that they never pass through the plain file.

use std::collections::VecDeque;
use std::io::Result;

use super::blocking::Blocking;
use super::codec::{self, Predictor};
use super::tiff::Rewriting;
use super::{Packing, Trial};
use crate::raster::Window;
use crate::raster::planes::Planes;
use crate::threads::Pending;

/// The predictor is chosen once it has been tried on so many blocks that vary. Until then they go to the plain file.
const TRIALS: usize = 8;
/// Of a window's blocks, one in so many is tried.
const SAMPLING: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Nowhere,
    Plain,
    Packed,
}

/// A block's number, and its bytes.
type Encoded = (usize, Vec<u8>);

pub struct Stream {
    packing: Packing,
    blocking: Blocking,
    cores: usize,
    trial: Trial,
    blocks: Vec<Stored>,
    /// The oldest first.
    coming: VecDeque<Pending<Result<Vec<Encoded>>>>,
    file: Rewriting,
}

impl Stream {
    pub(super) fn new(packing: Packing, blocking: Blocking, cores: usize, file: Rewriting) -> Self {
        let blocks = vec![Stored::Nowhere; blocking.count()];
        Self { packing, blocking, cores, trial: Trial::new(packing), blocks, coming: VecDeque::new(), file }
    }

    /// Takes the cells if it can. Otherwise it returns what must be written to the plain file, in order, each with its first band.
    pub fn offer(&mut self, planes: Planes, window: Window, first: u32) -> Result<Vec<(Planes, Window, u32)>> {
        let (blocking, bands) = (self.blocking, planes.each().len() as u32);
        let blocks = blocking.under(window, first, bands);
        let are_new = blocks.iter().all(|block| self.blocks[*block] == Stored::Nowhere);
        if are_new && blocking.is_whole(window, first, bands) {
            for block in blocks.iter().step_by(SAMPLING) {
                if self.packing.predictor.is_none() {
                    self.trial.add(blocking.cut(*block, &planes, window, first), blocking.rows())?;
                    self.packing.predictor = (self.trial.count >= TRIALS).then(|| self.trial.winner());
                }
            }
            if self.packing.predictor.is_some() {
                self.start(blocks, move |block| blocking.cut(block, &planes, window, first))?;
                return Ok(Vec::new());
            }
        }
        let mut plain = Vec::new();
        for block in blocks {
            if std::mem::replace(&mut self.blocks[block], Stored::Plain) == Stored::Packed {
                plain.push(self.take_back(block)?);
            }
        }
        plain.push((planes, window, first));
        Ok(plain)
    }

    fn predictor(&self) -> Predictor {
        self.packing.predictor.expect("no block is packed before the predictor is chosen")
    }

    fn start(&mut self, blocks: Vec<usize>, cut: impl Fn(usize) -> Vec<u8> + Send + 'static) -> Result<()> {
        let (rows, predictor, level) = (self.blocking.rows(), self.predictor(), self.packing.level);
        blocks.iter().for_each(|block| self.blocks[*block] = Stored::Packed);
        let encode = move |block: usize| Ok((block, codec::encode(cut(block), rows, predictor, level)?));
        self.coming.push_back(Pending::start(move || blocks.into_iter().map(encode).collect()));
        self.store_all_but(self.cores)
    }

    fn store_all_but(&mut self, left: usize) -> Result<()> {
        for encoded in Vec::from_iter(self.coming.drain(..self.coming.len().saturating_sub(left))) {
            encoded.wait()?.into_iter().try_for_each(|(block, bytes)| self.file.append([0, block], &bytes))?;
        }
        Ok(())
    }

    /// A block that is written to again.
    fn take_back(&mut self, block: usize) -> Result<(Planes, Window, u32)> {
        self.store_all_but(0)?;
        let bytes = codec::decode(&self.file.read([0, block])?, self.blocking.rows(), self.predictor())?;
        let (window, first) = self.blocking.place(block);
        Ok((self.blocking.split(block, &bytes), window, first))
    }

    /// Blocks that were never written hold zeros.
    pub(super) fn finish(mut self) -> Result<(Packing, Rewriting)> {
        let unwritten = Vec::from_iter((0..self.blocks.len()).filter(|block| self.blocks[*block] == Stored::Nowhere));
        if !unwritten.is_empty() {
            let blocking = self.blocking;
            self.packing.predictor.get_or_insert(self.trial.winner());
            self.start(unwritten, move |block| blocking.blank(block))?;
        }
        self.store_all_but(0)?;
        Ok((self.packing, self.file))
    }
}
