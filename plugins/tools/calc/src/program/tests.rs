//! The compiled program beside a plain evaluator of trees.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::parser::{Variable, compile};

#[derive(Clone, Debug)]
enum Tree {
    Input(usize),
    Number(f64),
    Infix(&'static str, Box<[Tree; 2]>),
    Call(&'static str, Vec<Tree>),
}

fn binding(operator: &str) -> u8 {
    [&["or"][..], &["and"], &["<", ">=", "==", "!="], &["+", "-"], &["*", "/", "%"], &["**"]]
        .iter()
        .position(|level| level.contains(&operator))
        .unwrap() as u8
}

impl Tree {
    /// With only the brackets that the usual rules need.
    fn text(&self, least: u8) -> String {
        match self {
            Self::Input(number) => ["a", "b"][*number].to_owned(),
            Self::Number(value) if *value < 0.0 && least > 5 => format!("({value})"),
            Self::Number(value) => value.to_string(),
            Self::Call(name, arguments) => {
                format!("{name}({})", arguments.iter().map(|tree| tree.text(0)).collect::<Vec<_>>().join(", "))
            }
            Self::Infix(operator, sides) => {
                let own = binding(operator);
                let (left, right) = (own + u8::from(own == 2 || own == 5), own + u8::from(own != 5));
                let text = format!("{} {operator} {}", sides[0].text(left), sides[1].text(right));
                if own < least { format!("({text})") } else { text }
            }
        }
    }

    fn value(&self, inputs: [Option<f64>; 2]) -> Option<f64> {
        let value = match self {
            Self::Input(number) => inputs[*number]?,
            Self::Number(value) => *value,
            Self::Infix(operator, sides) => {
                let (x, y) = (sides[0].value(inputs)?, sides[1].value(inputs)?);
                match *operator {
                    "+" => x + y,
                    "-" => x - y,
                    "*" => x * y,
                    "/" => x / y,
                    "%" => Some(x % y).map(|rest| if rest * y.signum() < 0.0 { rest + y } else { rest })?,
                    "**" if y == 2.0 => x * x,
                    "**" => x.powf(y),
                    "<" => (x < y).into(),
                    ">=" => (x >= y).into(),
                    "==" => (x == y).into(),
                    "!=" => (x != y).into(),
                    "and" => (x != 0.0 && y != 0.0).into(),
                    _ => (x != 0.0 || y != 0.0).into(),
                }
            }
            Self::Call(name, arguments) => {
                let argument = |index: usize| arguments[index].value(inputs);
                match *name {
                    "abs" => argument(0)?.abs(),
                    "sqrt" => argument(0)?.sqrt(),
                    "log" => argument(0)?.ln(),
                    "floor" => argument(0)?.floor(),
                    "isnodata" => argument(0).is_none().into(),
                    "min" => argument(0)?.min(argument(1)?).min(argument(2)?),
                    "clamp" => argument(0)?.max(argument(1)?).min(argument(2)?),
                    "coalesce" => argument(0).or(argument(1)).or(argument(2))?,
                    _ => argument(if argument(0)? != 0.0 { 1 } else { 2 })?,
                }
            }
        };
        value.is_finite().then_some(value)
    }
}

fn number() -> impl Strategy<Value = f64> + Clone {
    (-8..=8).prop_map(|halves| f64::from(halves) / 2.0)
}

fn tree() -> impl Strategy<Value = Tree> {
    let pick = prop::sample::select::<&str>;
    prop_oneof![(0..2usize).prop_map(Tree::Input), number().prop_map(Tree::Number)].prop_recursive(5, 40, 3, move |inner| {
        prop_oneof![
            4 => (pick(vec!["+", "-", "*", "/", "%", "**", "<", ">=", "==", "!=", "and", "or"]), [inner.clone(), inner.clone()])
                .prop_map(|(operator, sides)| Tree::Infix(operator, sides.into())),
            1 => (pick(vec!["abs", "sqrt", "log", "floor", "isnodata"]), inner.clone()).prop_map(|(name, only)| Tree::Call(name, vec![only])),
            1 => (pick(vec!["min", "clamp", "coalesce", "where"]), prop::collection::vec(inner, 3)).prop_map(|(name, three)| Tree::Call(name, three)),
        ]
    })
}

fn run(expression: &str, cells: &[[Option<f64>; 2]]) -> geowarrant_kit::Result<Vec<Option<f64>>> {
    let compiled = compile(expression, &["a", "b"].map(|name| Variable { name: name.to_owned(), is_single: false }))?;
    let plane = |number: &usize| cells.iter().map(|cell| cell[*number].unwrap_or(f64::NAN)).collect::<Vec<f64>>();
    let mut output = Vec::new();
    compiled.program.evaluate(&compiled.used.iter().map(plane).collect::<Vec<_>>(), cells.len(), &mut output);
    Ok(output.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_a_plain_evaluator(tree in tree(), cells in prop::collection::vec([prop::option::weighted(0.9, number()), prop::option::weighted(0.9, number())], 1..600)) {
        let expected: Vec<_> = cells.iter().map(|cell| tree.value(*cell)).collect();
        prop_assert_eq!(run(&tree.text(0), &cells).unwrap(), expected, "{}", tree.text(0));
    }

    #[test]
    fn any_text_compiles_or_is_refused_with_a_column(picks in prop::collection::vec(prop::sample::select(vec!["a", "é", "1", "1e", ".", "-", "^", "(", ")", ",", "min", "where", "not ", "<", "=", "&", " "]), 0..12)) {
        prop_assert!(run(&picks.concat(), &[[Some(1.0); 2]]).err().is_none_or(|error| error.message.contains("at column")));
    }
}

#[test]
fn signs_powers_and_bits_bind_as_in_arithmetic() {
    for (expression, expected) in [
        ("-a^2", -9.0),
        ("2^-1", 0.5),
        ("2**3**2", 512.0),
        ("-2^2", -4.0),
        ("not a > b", 1.0),
        ("a > 1 & b < 9", 0.0),
        ("1e-1*b", 1.2),
        ("-a % 5", 2.0),
        ("bit(b, 2) + bitand(b, 9)", 9.0),
    ] {
        assert!(
            (run(expression, &[[Some(3.0), Some(12.0)]]).unwrap()[0].unwrap() - expected).abs() < 1e-12,
            "{expression}"
        );
    }
}
