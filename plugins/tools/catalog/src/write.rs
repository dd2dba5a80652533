//! `workspace_write`.

use geowarrant_kit::could_be_formula;
use geowarrant_kit::prelude::*;

/// Write a plain .json, .csv, .md or .txt file. Give one of text, json and rows.
#[input]
pub struct WorkspaceWrite {
    /// The file to write.
    output: OutputDocument,
    /// The file's whole text.
    text: Option<String>,
    /// Any JSON value, for a .json file.
    #[schemars(extend("minItems" = 0, "minProperties" = 0))]
    json: Option<Value>,
    /// A table, as an object for each row. In .md and .txt it becomes a Markdown table.
    #[schemars(extend("minItems" = 0))]
    rows: Option<Vec<Ordered<Value>>>,
}

#[output]
pub struct Wrote {
    /// The file written.
    output: OutputRef,
}

impl Tool for WorkspaceWrite {
    const INDEX_LINE: Option<&str> = Some("(output, text or json or rows): a plain file");
    const TOOLSET: Option<&str> = Some("workspace");
    type Output = Wrote;

    fn run(&self) -> Result<Wrote> {
        let pretty = |value: &Value| format!("{value:#}\n");
        let content = match (self.output.extension().as_str(), &self.text, &self.json, &self.rows) {
            ("json", Some(text), None, None) => {
                text.parse::<Value>()
                    .map_err(|cause| err_argument!("text is not JSON: {cause}. Correct it, or write a .txt."))?;
                text.clone()
            }
            // Models often send JSON as text.
            ("json", None, Some(value), None) => pretty(
                &value.as_str().and_then(|text| text.parse().ok()).filter(is_nested).unwrap_or_else(|| value.clone()),
            ),
            ("json", None, None, Some(rows)) => {
                pretty(&rows.iter().map(|row| Value::from_iter(row.0.iter().cloned())).collect())
            }
            ("csv", Some(text), None, None) => {
                if let Some(cell) = text
                    .split(['\n', '\r', ',', ';', '\t'])
                    .map(|cell| cell.trim_start_matches(['"', ' ', '\u{feff}']))
                    .find(|cell| could_be_formula(cell.trim_end_matches('"')))
                {
                    bail_argument!(
                        "A spreadsheet would run {:?} as a formula. Give the table as rows, which keeps it text.",
                        clip(cell, 40)
                    );
                }
                text.clone()
            }
            ("csv", None, None, Some(rows)) if rows.iter().all(|row| row.0.is_empty()) => {
                bail_argument!("rows names no column. For a table without rows, give its header line as text.")
            }
            ("csv", None, None, Some(rows)) => as_csv(rows),
            ("md" | "txt", Some(text), None, None) => text.clone(),
            ("md" | "txt", None, None, Some(rows)) => as_markdown(rows),
            ("json" | "csv" | "md" | "txt", ..) => {
                bail_argument!("Give exactly one of text, json and rows. json needs an output that ends in .json.")
            }
            _ => bail!(
                "unsupported_format",
                "workspace_write writes .json, .csv, .md and .txt. For features, write them as JSON and use vector_convert."
            ),
        };
        Ok(Wrote { output: self.output.write(content.as_bytes())? })
    }
}

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

/// The header, then each row, under the names of all rows in the order of their first use.
fn lines(rows: &[Ordered<Value>], spell: impl Fn(&Value) -> String) -> Vec<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    let names =
        Vec::from_iter(rows.iter().flat_map(|row| &row.0).map(|(name, _)| name).filter(|name| seen.insert(*name)));
    let line = |row: &Ordered<Value>| {
        let values = std::collections::HashMap::<_, _>::from_iter(row.0.iter().map(|(name, value)| (name, value)));
        names
            .iter()
            .map(|name| values.get(name).filter(|value| !value.is_null()).map(|value| spell(value)).unwrap_or_default())
            .collect()
    };
    [names.iter().map(|name| spell(&name.as_str().into())).collect()]
        .into_iter()
        .chain(rows.iter().map(line))
        .filter(|_| !names.is_empty())
        .collect()
}

fn as_csv(rows: &[Ordered<Value>]) -> String {
    let spell = |value: &Value| {
        let mut text = plain(value);
        if could_be_formula(&text) {
            call::warn(
                "formulas_escaped",
                "Texts that begin with = + - or @ were given a leading ' so that no spreadsheet runs them.",
            );
            text.insert(0, '\'');
        }
        text
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    lines(rows, spell).iter().for_each(|line| writer.write_record(line).expect("every line is as long as the header"));
    String::from_utf8(writer.into_inner().expect("memory takes what is written")).expect("only text was written")
}

fn as_markdown(rows: &[Ordered<Value>]) -> String {
    let escape = |letter: char| match letter {
        '\\' | '|' | '<' | '[' | '`' | '*' | '&' => format!("\\{letter}"),
        '\n' | '\r' => " ".to_owned(),
        other => other.to_string(),
    };
    let mut lines = lines(rows, |value| plain(value).chars().map(escape).collect());
    if let Some(width) = lines.first().map(Vec::len) {
        lines.insert(1, vec!["---".to_owned(); width]);
    }
    lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
}
