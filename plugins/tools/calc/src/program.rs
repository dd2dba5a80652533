//! Running a compiled expression over a block.

use geowarrant_kit::blocks::lanes;
use geowarrant_kit::prelude::*;

use crate::operation::{Binary, Unary};

/// Few enough cells that the stack stays in the processor's nearest cache.
const RUN: usize = 512;

#[message]
#[derive(Clone, Copy)]
pub enum Step {
    Input(usize),
    Constant(f64),
    Unary(Unary),
    Binary(Binary),
    Where,
}

#[message]
#[derive(Clone)]
pub struct Program(pub Vec<Step>);

/// One for each band of the output, with the places of its inputs among the block's.
#[message]
pub struct Programs(pub Vec<(Program, Vec<usize>)>);

impl Program {
    pub fn evaluate(&self, inputs: &[impl AsRef<[f64]>], cells: usize, output: &mut Vec<f64>) {
        let mut stack: Vec<[f64; RUN]> = Vec::new();
        for start in (0..cells).step_by(RUN) {
            let (length, mut height) = (RUN.min(cells - start), 0);
            for step in &self.0 {
                if height == stack.len() {
                    stack.push([0.0; RUN]);
                }
                height = match (*step, &mut stack[..=height]) {
                    (Step::Input(number), [.., free]) => {
                        free[..length].copy_from_slice(&inputs[number].as_ref()[start..][..length]);
                        height + 1
                    }
                    (Step::Constant(value), [.., free]) => {
                        free.fill(value);
                        height + 1
                    }
                    (Step::Unary(operation), [.., top, _]) => {
                        operation.apply(top);
                        height
                    }
                    (Step::Binary(operation), [.., left, right, _]) => {
                        operation.apply(left, right);
                        height - 1
                    }
                    (Step::Where, [.., tests, then, otherwise, _]) => {
                        for ((test, then), otherwise) in tests.iter_mut().zip(*then).zip(*otherwise) {
                            *test = if test.is_nan() {
                                f64::NAN
                            } else if *test != 0.0 {
                                then
                            } else {
                                otherwise
                            };
                        }
                        height - 2
                    }
                    _ => unreachable!("the parser gives every operation its operands"),
                };
            }
            output.extend(&stack[0][..length]);
        }
    }
}

impl Kernel for Programs {
    type Task = ();
    /// How many cells have every input, and no result.
    type Summary = u64;

    fn work(&self, block: &mut Block, (): ()) -> Result<u64> {
        let (Block { window, inputs, outputs, .. }, mut undefined) = (block, 0);
        for ((program, places), output) in self.0.iter().zip(outputs) {
            let inputs = Vec::from_iter(places.iter().map(|place| &inputs[*place]));
            program.evaluate(&inputs, window.cells() as usize, output);
            if lanes::any(output, f64::is_nan) {
                let is_undefined =
                    |(cell, value): &(usize, &f64)| value.is_nan() && inputs.iter().all(|input| !input[*cell].is_nan());
                undefined += output.iter().enumerate().filter(is_undefined).count() as u64;
            }
        }
        Ok(undefined)
    }
}

#[cfg(test)]
mod tests;
