//! The fuzzer that `./x fuzz` builds. `GEOWARRANT_FUZZ` names the parser, and the last argument is the corpus.
#![no_main]
#![allow(dead_code, reason = "only the parsers of the plugins' modules are called")]

// Plugins are no libraries, and the host's parsers are private, so their modules are taken as they lie.
#[path = "../../plugins/tools/calc/src"]
mod calc {
    pub mod operation;
    pub mod parser;
    pub mod program;
    pub mod tokens;
}
#[path = "../../host/geo/src/cube/calendar.rs"]
mod calendar;
#[path = "../../plugins/tools/stac/src/search/cql_text.rs"]
mod cql_text;
#[path = "../../sdk/src/date.rs"]
mod date;
#[path = "../../host/geo/src/vector/degrees.rs"]
mod degrees;
#[path = "../../plugins/tools/stac/src/period.rs"]
mod period;
#[path = "../../host/geo/src/vector/sql/text.rs"]
mod sql;
#[path = "../../host/geo/src/table/roles.rs"]
mod table;

use std::path::Path;
use std::sync::LazyLock;

use calc::{operation, parser, program, tokens};
use date::Date;
use geowarrant_expression::Graph;
use geowarrant_fuzz::{PARSERS, Parser, texts};
use geowarrant_kit::prelude::Unit;

const OF_PLUGINS: &[Parser] = &[
    Parser {
        name: "expressions",
        check: what_compiles_can_be_evaluated,
        seeds: || {
            texts(&["(a - b) / (a + b)", "where(a > 1e3 and not b, nodata, -a ** 2 % 3)", "min(a, abs(b), 2) != pi"])
        },
    },
    Parser {
        name: "filters",
        check: |text| drop(cql_text::parse(&String::from_utf8_lossy(text))),
        seeds: || {
            texts(&[
                "eo:cloud_cover < 20 AND NOT (platform IN ('a', 'b''s') OR \"x y\" IS NOT NULL)",
                "n BETWEEN -1.5e2 AND 4 AND id LIKE 'S2%' AND datetime >= TIMESTAMP('2024-01-01T00:00:00Z')",
            ])
        },
    },
    Parser {
        name: "dates",
        check: dates_and_periods_can_be_used,
        seeds: || {
            texts(&[
                "2024-02-29T10:00:00+01:00/..",
                "2023/2024-06",
                "S2_20240229T1015_A2024060",
                "days since 1-1-1 0:0|360_day|45.5",
            ])
        },
    },
    Parser {
        name: "units",
        check: a_unit_equals_itself,
        seeds: || texts(&["kg m-2 s-1|mm/day", "people/km²|1e3 ha^-1", "degrees_Celsius|K", "(m/s)**2|US survey foot"]),
    },
    Parser {
        name: "sql",
        check: |text| drop(sql::translate(&String::from_utf8_lossy(text))),
        seeds: || texts(&["SELECT CAST(\"a b\" AS date), [c] /* d */ FROM t WHERE e ILIKE 'f''%' AND g > ?1 -- h"]),
    },
    Parser {
        name: "degrees",
        check: |text| {
            let angle = degrees::parse(&String::from_utf8_lossy(text), table::Role::Latitude);
            assert!(angle.is_none_or(f64::is_finite), "{angle:?}");
        },
        seeds: || texts(&["33°24'12.5\"S", "S 33 24,2", "−33:24:12", "12.5 north"]),
    },
    Parser {
        name: "earth_engine",
        check: a_graph_is_written_as_it_was_read,
        seeds: || {
            texts(&[r#"{"result": "0", "values": {"1": {"argumentReference": "i"}, "0": {"functionInvocationValue": {
                "functionName": "List.map", "arguments": {
                    "list": {"arrayValue": {"values": [{"constantValue": 1}, {"dictionaryValue": {"values": {"a": {"valueReference": "1"}}}}]}},
                    "baseAlgorithm": {"functionDefinitionValue": {"argumentNames": ["i"], "body": "1"}}}}}}"#])
        },
    },
];

static CHOSEN: LazyLock<&Parser> = LazyLock::new(|| {
    let (name, all) = (std::env::var("GEOWARRANT_FUZZ").unwrap_or_default(), || PARSERS.iter().chain(OF_PLUGINS));
    all().find(|parser| parser.name == name).unwrap_or_else(|| {
        all().for_each(|parser| println!("{}", parser.name));
        std::process::exit(i32::from(!name.is_empty()))
    })
});

fn what_compiles_can_be_evaluated(text: &[u8]) {
    let variables =
        [("a", true), ("b", false)].map(|(name, is_single)| parser::Variable { name: name.to_owned(), is_single });
    if let Ok(compiled) = parser::compile(&String::from_utf8_lossy(text), &variables) {
        let mut output = Vec::new();
        compiled.program.evaluate(&vec![vec![0.0, -1.5, f64::NAN]; compiled.used.len()], 3, &mut output);
        assert_eq!(output.len(), 3);
        assert!(!compiled.is_test || output.iter().all(|value| value.is_nan() || [0.0, 1.0].contains(value)));
    }
}

/// A time axis is its units, calendar and value, with bars between.
fn dates_and_periods_can_be_used(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    let on_axis = match Vec::from_iter(text.split('|'))[..] {
        [units, name, value] => {
            value.parse().ok().and_then(|value| calendar::TimeUnit::parse(units, Some(name))?.label(value))
        }
        _ => None,
    };
    for date in
        [Date::parse(&text), Date::within(&text), on_axis.as_deref().and_then(Date::parse)].into_iter().flatten()
    {
        assert!(date.years().is_finite() && !date.to_string().is_empty());
    }
    drop(period::Period::parse(&text).map(period::Period::text));
}

/// Two units, with a bar between.
fn a_unit_equals_itself(text: &[u8]) {
    let units = Vec::from_iter(String::from_utf8_lossy(text).split('|').take(2).filter_map(Unit::parse));
    assert!(units.iter().all(|unit| unit.equals(unit)));
    if let [one, other] = &units[..] {
        assert_eq!(one.is_like(other), other.is_like(one));
    }
}

fn a_graph_is_written_as_it_was_read(text: &[u8]) {
    let mut graph = Graph::default();
    if let Some(root) = serde_json::from_slice(text).ok().and_then(|expression| graph.parse(&expression).ok()) {
        let written = graph.serialise(root);
        let again = graph.parse(&written).expect("it can be read");
        assert_eq!(graph.serialise(again), written);
    }
}

fn write_seeds(parser: &Parser) {
    let corpus = std::env::args().next_back().filter(|last| Path::new(last).is_dir());
    for (folder, (number, seed)) in corpus.iter().cycle().zip((0..).zip((parser.seeds)())) {
        std::fs::write(format!("{folder}/seed-{number}"), seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(&CHOSEN), |input: &[u8]| (CHOSEN.check)(input));
