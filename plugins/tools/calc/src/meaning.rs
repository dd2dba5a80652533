//! Checking a program against what its inputs hold, and converting where units differ.

use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::{Evidence, named, spectral_role};
use geowarrant_kit::typing::{Checker, Conversion, Function, Term};

use crate::operation::{Binary, Unary};
use crate::program::{Program, Step};

pub struct Checked {
    /// With the conversions in it.
    pub program: Program,
    pub quantity: Quantity,
    pub faults: Vec<Fault>,
    pub conversions: Vec<String>,
}

/// `inputs` are the program's, each with its name.
pub fn check(program: &Program, inputs: &[(&str, &Channel)]) -> Result<Checked> {
    let may_need_area = program.0.iter().any(|step| matches!(step, Step::Constant(_)));
    let side = inputs.first().filter(|_| may_need_area).and_then(|(_, channel)| channel.ground_cell_size().ok());
    let map_cell_area = inputs.first().filter(|_| may_need_area).and_then(|(_, channel)| {
        let [across, down] = channel.grid.transform.resolution();
        Some(across * down * channel.crs().ok()??.metres_per_unit().powi(2))
    });
    let cell_area = side.map(|side| side * side);
    let mut checker = Checker { converts: true, cell_area, map_cell_area, ..Checker::default() };
    let terms =
        inputs.iter().map(|(name, channel)| term_of(name, channel, &mut checker)).collect::<Result<Vec<_>>>()?;
    // For each term on the stack, `ends` has the number of steps that it is complete after.
    let (mut stack, mut ends, mut steps) = (Vec::<Term>::new(), Vec::new(), Vec::new());
    for step in &program.0 {
        if let ([.., left, right], [.., end, _], true) = (&mut stack[..], &ends[..], brings_together(*step))
            && let Some(scale) = checker.prefer_metres(left, right)
        {
            steps.splice(*end..*end, [Step::Constant(scale), Step::Binary(Binary::Multiply)]);
        }
        let mut pop = || stack.pop().unwrap_or_else(Term::unknown);
        let (term, conversion) = match *step {
            Step::Input(number) => (terms[number].clone(), None),
            Step::Constant(value) => (Term::constant(value), None),
            Step::Unary(operation) => unary(&mut checker, operation, pop()),
            Step::Binary(operation) => {
                let right = pop();
                binary(&mut checker, operation, pop(), right)
            }
            Step::Where => {
                let [otherwise, then, test] = [pop(), pop(), pop()];
                checker.test(test.clone());
                checker.substitute(then, otherwise, Some(&test))
            }
        };
        // The operand that is converted is always the last, which lies on top of the stack.
        for [scale, offset] in conversion.into_iter() {
            steps.extend([
                Step::Constant(scale),
                Step::Binary(Binary::Multiply),
                Step::Constant(offset),
                Step::Binary(Binary::Add),
            ]);
        }
        steps.push(*step);
        ends.truncate(stack.len());
        ends.push(steps.len());
        stack.push(term);
    }
    let quantity = checker.finish(stack.pop().unwrap_or_else(Term::unknown));
    checker.conversions.dedup();
    Ok(Checked { program: Program(steps), quantity, faults: checker.faults, conversions: checker.conversions })
}

/// Whether its last two operands must be in one unit.
fn brings_together(step: Step) -> bool {
    use Binary::*;
    matches!(step, Step::Where | Step::Binary(Add | Subtract | Min | Max | Coalesce))
}

/// An input that is named as a spectral band must be that band, and is taken for it where its file does not say.
fn term_of(name: &str, channel: &Channel, checker: &mut Checker) -> Result<Term> {
    let mut quantity = channel.quantity()?;
    match spectral_role(name) {
        Some(role) if quantity.is_spectral() && !quantity.has_role(role) && !quantity.has_role("reflectance") => {
            let fault = quantity.fault("bands_swapped", &format!("But the input is called {name}."));
            checker.raise([fault.better(format!("the {role} band as {name}"), "raster_info lists each band's role")]);
        }
        Some(role) if quantity.is_plain() => (quantity.role, quantity.is_tentative) = (Some(role.to_owned()), false),
        None if quantity.is_plain() && quantity.evidence == Evidence::Guessed => {
            if let Some(said) = named(name, channel.span()?) {
                (quantity.kind, quantity.role, quantity.unit) = (said.kind, said.role, said.unit);
                (quantity.because, quantity.is_tentative) = (said.because, false);
            }
        }
        _ => {}
    }
    quantity.subject = format!("{name} ({})", quantity.subject);
    Term::of_band(quantity, channel)
}

fn unary(checker: &mut Checker, operation: Unary, term: Term) -> (Term, Conversion) {
    match operation {
        Unary::Negate => (checker.negate(term), None),
        Unary::Not | Unary::IsNodata => (checker.test(term), None),
        other => checker.apply(Function::named(other.name()), term),
    }
}

fn binary(checker: &mut Checker, operation: Binary, left: Term, right: Term) -> (Term, Conversion) {
    use Binary::*;
    match operation {
        Add | Subtract => checker.add(left, right, operation == Subtract),
        Multiply => (checker.multiply(left, right), None),
        Divide => checker.divide(left, right),
        Power => (checker.power(left, right), None),
        Less | AtMost | More | AtLeast => checker.compare(left, right, true),
        Equal | Unequal => checker.compare(left, right, false),
        Min | Max => checker.choose(left, right),
        Coalesce => checker.substitute(left, right, None),
        And | Or | Bit => {
            checker.test(left);
            (checker.test(right), None)
        }
        Remainder | BitAnd | Atan2 | Hypot => {
            let function = Function::named(operation.name());
            let ((left, _), (right, _)) = (checker.apply(function, left), checker.apply(function, right));
            (if left.is_constant() { right } else { left }, None)
        }
    }
}

/// Whether the program gives nodata wherever this input holds its fill value.
pub fn disarms(program: &Program, inputs: usize, input: usize, fill: f64) -> bool {
    let cells =
        Vec::from_iter((0..inputs).map(|number| if number == input { vec![fill; 3] } else { vec![0.0, 1.0, 1e4] }));
    let mut results = Vec::new();
    program.evaluate(&cells, 3, &mut results);
    results.iter().all(|result| result.is_nan())
}

/// The fault of storing a result as whole numbers where a sample shows that it has hardly any.
pub fn rounding_fault(program: &Program, inputs: &[&Channel]) -> Result<Option<Fault>> {
    let cells_of = |channel: &&Channel| {
        let sample = Sample::glance(&channel.band()?, channel.grid.size)?;
        let mut cells = Vec::from_iter(sample.patches().flat_map(|(_, cells)| cells.iter().copied()));
        channel.scaling.apply(&mut cells);
        Ok(cells)
    };
    let (cells, mut results) = (inputs.iter().map(cells_of).collect::<Result<Vec<_>>>()?, Vec::new());
    program.evaluate(&cells, cells.iter().map(Vec::len).min().unwrap_or(0), &mut results);
    let span = Span::of(results.into_iter().filter(|result| result.is_finite()));
    Ok(span.filter(|span| !span.are_whole && span.size() < 1.5).map(|Span { low, high, .. }| {
        let message = format!(
            "The results run from about {} to {}, and whole numbers would keep next to nothing of them.",
            rounded(low),
            rounded(high)
        );
        Fault::new("values_do_not_fit", message)
            .better("dtype: float32, or multiply by 10000 first", "keeps the fractions")
    }))
}
