//! `report`: text, figures and tables in one file, with the methods behind them.

mod html;
mod pages;
mod table;

use geowarrant_kit::prelude::*;
use geowarrant_methods::document::{Block, Line};
use geowarrant_methods::trail::{MOST_STEPS, Trail};
use geowarrant_methods::{Credits, Methods};

use crate::drawing::{Canvas, pdf};

use crate::picture::Kind;
use crate::request::{Medium, Request};
use table::{Table, TableRequest};

const MOST_SECTIONS: u32 = 200;
const MOST_FIGURES: usize = 40;
const MOST_CHARACTERS: usize = 200_000;

/// Write a report to hand over: text, maps, charts and tables, followed by the data sources, methods, accepted hazards and
/// references of every file that it shows. Text is plain, and is never read as markup.
#[input]
pub struct Report {
    /// The heading of the first page.
    #[arg(length = 1..=300)]
    title: String,
    /// The report's parts, in their order.
    #[arg(length = 1..=MOST_SECTIONS)]
    sections: Vec<Section>,
    /// One self-contained .html, or a .pdf.
    output: OutputDocument,
    /// Who made it.
    #[arg(length = ..=300)]
    author: Option<String>,
    /// The date to print beneath the title.
    #[arg(length = ..=100)]
    date: Option<String>,
    /// What is known of the source files, by name. It takes the place of what a file says of itself.
    sources: Option<Credits>,
    /// The size of a PDF's pages. Default a4.
    paper: Option<Paper>,
    /// Keep the values in queries, typed-in data and quoted cells in the methods. They may be personal.
    #[arg(default)]
    query_values: bool,
}

/// A heading, a text, and one figure or table. Each may be left out.
#[input]
struct Section {
    /// The section's heading.
    heading: Option<String>,
    /// Each line is a paragraph, and one that starts with "- " is an item of a list.
    text: Option<String>,
    /// A map, with the arguments of render.
    map: Option<Request>,
    /// A chart, with the arguments of render. Its kind is bar by default.
    chart: Option<Request>,
    /// The rows of a table or a layer.
    table: Option<TableRequest>,
    /// What the figure or table shows. It is numbered.
    caption: Option<String>,
}

#[input]
#[derive(Clone, Copy)]
enum Paper {
    A4,
    Letter,
}

#[output]
pub struct Written {
    /// The file that was written.
    output: OutputRef,
    /// The number of pages of a PDF.
    #[field(omit_if_empty)]
    page_count: Option<usize>,
    /// How many maps and charts it has.
    figure_count: usize,
    /// How many rows each table shows.
    table_rows: Vec<usize>,
    /// How many steps its methods tell.
    step_count: usize,
}

struct Document {
    title: String,
    /// The author and the date.
    byline: String,
    parts: Vec<Part>,
}

enum Part {
    Heading(String),
    Words(Block),
    /// With its number and caption.
    Figure(Canvas, Line),
    Table(Table, Line),
}

impl Section {
    fn figure(&self) -> Option<(&Request, Kind)> {
        let map = self.map.as_ref().map(|map| (map, map.kind.unwrap_or(Kind::Map)));
        map.or(self.chart.as_ref().map(|chart| (chart, chart.kind.unwrap_or(Kind::Bar))))
    }

    fn check(&self) -> Result<()> {
        let shown =
            [self.map.is_some(), self.chart.is_some(), self.table.is_some()].into_iter().filter(|is| *is).count();
        if shown > 1 {
            bail_argument!("It has more than one of map, chart and table. Give each a section.");
        } else if shown == 0 && (self.caption.is_some() || (self.heading.is_none() && self.text.is_none())) {
            bail_argument!("It shows nothing. Give it text, a heading, or a map, chart or table for its caption.");
        }
        self.figure().map_or(Ok(()), |(request, kind)| request.check(kind))
    }
}

fn in_section(place: usize) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("Section {}: {}", place + 1, error.message), ..error }
}

fn paragraphs(text: &str) -> impl Iterator<Item = Part> {
    let block = |line: &str| match line.strip_prefix("- ") {
        Some(item) => Block::Item(None, Line::plain(item)),
        None => Block::Paragraph(Line::plain(line)),
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(block).map(Part::Words)
}

fn caption(sort: &str, number: usize, words: &str) -> Line {
    Line::of(geowarrant_methods::document::Style::Strong, &format!("{sort} {number}.")).then(" ").then(words)
}

impl Tool for Report {
    const INDEX_LINE: Option<&str> = Some("(title, sections, output): HTML or PDF with methods");
    const TOOLSET: Option<&str> = Some("view");
    type Output = Written;

    fn plan(&self) -> Result<Plan> {
        let texts =
            self.sections.iter().flat_map(|section| [&section.heading, &section.text, &section.caption]).flatten();
        if !["html", "htm", "pdf"].contains(&self.output.extension().as_str()) {
            bail!(
                "unsupported_format",
                "{} must end in .html or .pdf. provenance writes methods as Markdown.",
                self.output
            );
        } else if self.paper.is_some() && self.output.extension() != "pdf" {
            bail_argument!("paper is for a PDF. Leave it out.");
        } else if self.sections.iter().filter_map(Section::figure).count() > MOST_FIGURES
            || texts.map(String::len).sum::<usize>() > MOST_CHARACTERS
        {
            bail!(
                "limit_exceeded",
                "A report holds {MOST_FIGURES} figures and {MOST_CHARACTERS} bytes of text. Write it in parts."
            );
        }
        self.sections.iter().enumerate().try_for_each(|(place, section)| section.check().map_err(in_section(place)))?;
        Ok(Plan::new())
    }

    fn run(&self) -> Result<Written> {
        let (mut parts, mut files, mut figure_count, mut table_rows) = (Vec::new(), Vec::new(), 0, Vec::new());
        for (place, section) in self.sections.iter().enumerate() {
            parts.extend(section.heading.clone().map(Part::Heading));
            parts.extend(section.text.iter().flat_map(|text| paragraphs(text)));
            if let Some((request, kind)) = section.figure() {
                let drawn = request.draw(kind, Medium::Page).map_err(in_section(place))?;
                let usual = drawn.picture.legends.first().map(|legend| legend.title.as_str());
                let words = section.caption.as_deref().or(request.title.as_deref()).or(usual).unwrap_or_default();
                figure_count += 1;
                parts.push(Part::Figure(drawn.canvas, caption("Figure", figure_count, words)));
                files.extend(request.files());
            } else if let Some(request) = &section.table {
                let table = request.read().map_err(in_section(place))?;
                table_rows.push(table.rows.len());
                let words = caption("Table", table_rows.len(), section.caption.as_deref().unwrap_or(&table.name));
                let words = table.note.iter().fold(words, |words, note| words.then(" ").then(note));
                parts.push(Part::Table(table, words));
                files.push(request.file());
            }
        }
        let mut trail = Trail::of_inputs(&files, MOST_STEPS)?;
        trail.warn_of_changes();
        trail.steps.iter_mut().filter(|_| !self.query_values).for_each(|step| step.withhold_values());
        let methods = Methods::of(&trail, &self.sources.clone().unwrap_or_default())?.blocks();
        parts.extend((!methods.is_empty()).then(|| Part::Heading("Data and methods".to_owned())));
        parts.extend(methods.into_iter().map(Part::Words));

        let byline = Vec::from_iter(self.author.iter().chain(&self.date).map(String::as_str)).join("  ·  ");
        let document = Document { title: self.title.clone(), byline, parts };
        let (content, page_count) = if self.output.extension() == "pdf" {
            let pages = pages::lay_out(&document, self.paper.unwrap_or(Paper::A4));
            let content = pdf::document(&self.title, self.author.as_deref(), &pages)?;
            let overview = pages::overview(&pages);
            overview.show(&overview.to_png()?)?;
            (content, Some(pages.len()))
        } else {
            (html::page(&document)?.into_bytes(), None)
        };

        Ok(Written {
            output: self.output.write(&content)?,
            page_count,
            figure_count,
            table_rows,
            step_count: trail.steps.len(),
        })
    }
}
