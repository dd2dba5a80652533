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
pub struct Program(pub Vec<Step>);

impl Program {
    pub fn evaluate(&self, inputs: &[Vec<f64>], cells: usize, output: &mut Vec<f64>) {
        let mut stack: Vec<[f64; RUN]> = Vec::new();
        for start in (0..cells).step_by(RUN) {
            let (length, mut height) = (RUN.min(cells - start), 0);
            for step in &self.0 {
                if height == stack.len() {
                    stack.push([0.0; RUN]);
                }
                height = match (*step, &mut stack[..=height]) {
                    (Step::Input(number), [.., free]) => {
                        free[..length].copy_from_slice(&inputs[number][start..][..length]);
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

impl Kernel for Program {
    type Task = ();
    /// How many cells have every input, and no result.
    type Summary = u64;

    fn work(&self, block: &mut Block, (): ()) -> Result<u64> {
        let Block { window, inputs, outputs, .. } = block;
        self.evaluate(inputs, window.cells() as usize, &mut outputs[0]);
        if !lanes::any(&outputs[0], f64::is_nan) {
            return Ok(0);
        }
        let is_undefined =
            |(cell, value): &(usize, &f64)| value.is_nan() && inputs.iter().all(|input| !input[*cell].is_nan());
        Ok(outputs[0].iter().enumerate().filter(is_undefined).count() as u64)
    }
}

#[cfg(test)]
mod tests;
