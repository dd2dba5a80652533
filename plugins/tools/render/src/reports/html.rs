//! A report as one HTML file, which has no script and makes no request.

use geowarrant_kit::prelude::*;
use geowarrant_methods::document::{Block, Line, Style};

use super::table::Table;
use super::{Document, Part};
use crate::drawing::svg::escaped;

const STYLE: &str = include_str!("../../web/report.css");

pub(super) fn page(document: &Document) -> Result<String> {
    // The tag of the list that is open.
    let (mut body, mut list) = (String::new(), None);
    for part in &document.parts {
        let wanted = match part {
            Part::Words(Block::Item(number, _)) => Some(if number.is_some() { "ol" } else { "ul" }),
            Part::Words(Block::Note(_) | Block::Listing(_)) => list,
            _ => None,
        };
        if wanted != list {
            body.extend(
                list.map(|tag| format!("</{tag}>\n")).into_iter().chain(wanted.map(|tag| format!("<{tag}>\n"))),
            );
            list = wanted;
        }
        body += &match part {
            Part::Heading(heading) => format!("<h2>{}</h2>\n", escaped(heading)),
            Part::Words(Block::Heading(heading)) => format!("<h3>{}</h3>\n", escaped(heading)),
            Part::Words(Block::Paragraph(line) | Block::Note(line)) => format!("<p dir=\"auto\">{}</p>\n", spans(line)),
            Part::Words(Block::Item(_, line)) => format!("<li dir=\"auto\">{}\n", spans(line)),
            Part::Words(Block::Listing(code)) => format!("<pre>{}</pre>\n", escaped(code)),
            Part::Figure(canvas, caption) => {
                let svg = canvas.to_svg(&String::from_iter(caption.0.iter().map(|(_, text)| text.as_str())))?;
                format!("<figure>\n{svg}<figcaption>{}</figcaption>\n</figure>\n", spans(caption))
            }
            Part::Table(table, caption) => {
                format!("<figure><table>\n<caption>{}</caption>\n{}</table></figure>\n", spans(caption), rows(table))
            }
        };
    }
    body.extend(list.map(|tag| format!("</{tag}>\n")));
    let (title, byline) = (escaped(&document.title), escaped(&document.byline));
    Ok(format!(
        r#"<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>
{STYLE}</style>
<h1>{title}</h1>
<p class="byline">{byline}</p>
{body}"#
    ))
}

fn spans(line: &Line) -> String {
    let span = |(style, text): &(Style, String)| match style {
        Style::Plain => escaped(text),
        Style::Strong => format!("<b>{}</b>", escaped(text)),
        Style::Code => format!("<code>{}</code>", escaped(text)),
    };
    line.0.iter().map(span).collect()
}

fn rows(table: &Table) -> String {
    let row = |tag: &str, cells: Vec<&String>| {
        let cell = |(text, (_, is_number)): (&String, &(String, bool))| {
            format!("<{tag}{}>{}</{tag}>", if *is_number { " class=\"number\"" } else { "" }, escaped(text))
        };
        format!("<tr>{}</tr>\n", String::from_iter(cells.into_iter().zip(&table.headings).map(cell)))
    };
    let head = row("th", table.headings.iter().map(|(heading, _)| heading).collect());
    format!(
        "<thead>{head}</thead>\n<tbody>\n{}</tbody>",
        String::from_iter(table.rows.iter().map(|cells| row("td", cells.iter().collect())))
    )
}
