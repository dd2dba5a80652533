//! Text with a little structure. No writer reads markup in it.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Plain,
    Strong,
    /// A file's name or a digest.
    Code,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Line(pub Vec<(Style, String)>);

#[derive(Clone, Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    Paragraph(Line),
    /// Of a list, with its number unless it has a bullet.
    Item(Option<usize>, Line),
    /// More about the item before it.
    Note(Line),
    /// Likewise, and shown as it was typed.
    Listing(String),
}

impl Line {
    pub fn of(style: Style, text: &str) -> Self {
        Self::default().with(style, text)
    }

    pub fn plain(text: &str) -> Self {
        Self::of(Style::Plain, text)
    }

    #[must_use]
    pub fn with(mut self, style: Style, text: &str) -> Self {
        let text = text.replace(char::is_control, " ");
        match self.0.last_mut() {
            Some((Style::Plain, last)) if style == Style::Plain => last.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text)),
        }
        self
    }

    #[must_use]
    pub fn then(self, text: &str) -> Self {
        self.with(Style::Plain, text)
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        other.0.iter().fold(self, |line, (style, text)| line.with(*style, text))
    }

    /// With `last` before the last of them, and `between` between the others.
    pub fn joined(parts: impl IntoIterator<Item = Self>, between: &str, last: &str) -> Self {
        let parts = Vec::from_iter(parts);
        let mark = |place: usize, count: usize| match place {
            0 => "",
            _ if place + 1 == count => last,
            _ => between,
        };
        let count = parts.len();
        parts
            .into_iter()
            .enumerate()
            .fold(Self::default(), |line, (place, part)| line.then(mark(place, count)).and(part))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn markdown(&self) -> String {
        let span = |(style, text): &(Style, String)| match style {
            Style::Plain => escaped(text),
            Style::Strong => format!("**{}**", escaped(text.trim())),
            Style::Code => {
                let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
                format!("{fence}{space}{text}{space}{fence}")
            }
        };
        let line: String = self.0.iter().map(span).collect();
        // It could be taken for a heading or a list.
        let mark = if line.starts_with(['#', '-', '+', '=']) { "\\" } else { "" };
        format!("{mark}{}", line.trim())
    }
}

pub fn markdown(title: &str, blocks: &[Block]) -> String {
    let (mut text, mut indent) = (format!("## {title}\n"), String::new());
    for block in blocks {
        text += &match block {
            Block::Heading(heading) => format!("\n### {}\n", escaped(heading)),
            Block::Paragraph(line) => format!("\n{}\n", line.markdown()),
            Block::Item(number, line) => {
                let marker = number.map_or("- ".to_owned(), |number| format!("{number}. "));
                indent = " ".repeat(marker.len());
                format!("\n{marker}{}\n", line.markdown())
            }
            Block::Note(line) => format!("\n{indent}{}\n", line.markdown()),
            Block::Listing(code) => {
                let fence = fence(code, 3);
                let lines = [fence.as_str()].into_iter().chain(code.split(['\n', '\r'])).chain([fence.as_str()]);
                lines.fold("\n".to_owned(), |all, line| format!("{all}{indent}{line}\n"))
            }
        };
    }
    text
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| "\\`*_[]<>&|~$".contains(letter).then_some('\\').into_iter().chain([letter]);
    text.chars().flat_map(escape).collect()
}

fn fence(code: &str, least: usize) -> String {
    "`".repeat(code.split(|letter| letter != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persons_text_stays_text() {
        assert_eq!(Line::plain("a\n# <b>[x](y)").markdown(), r"a # \<b\>\[x\](y)");
        assert_eq!(Line::of(Style::Code, "`x``").markdown(), "``` `x`` ```");
        assert_eq!(markdown("T", &[Block::Listing("```\n<b>".to_owned())]), "## T\n\n````\n```\n<b>\n````\n");
    }
}
