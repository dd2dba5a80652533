//! A picture as SVG, in which text stays text.

use base64::prelude::{BASE64_STANDARD, Engine};
use geowarrant_kit::prelude::*;

use super::encoding::{png, straight};
use super::text::BASELINE;
use super::{Align, Canvas, Color, Font, Mark, Rect, Text};

/// For XML and HTML, between tags or in an attribute.
pub fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", u32::from(letter)),
        '\n' => letter.to_string(),
        '\u{0}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

impl Canvas {
    pub fn to_svg(&self, title: &str) -> Result<String> {
        let (Rect { width, height, .. }, title) = (self.area(), escaped(title));
        let marks = elements(self.marks.as_deref().unwrap_or_default())?;
        Ok(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{width:.1}\" height=\"{height:.1}\" viewBox=\"0 0 {width:.1} {height:.1}\" \
             font-family=\"DejaVu Sans, Verdana, sans-serif\" fill-rule=\"evenodd\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n\
             <title>{title}</title>\n{marks}</svg>\n"
        ))
    }
}

fn elements(marks: &[Mark]) -> Result<String> {
    marks.iter().map(|mark| Ok(element(mark)? + "\n")).collect()
}

fn element(mark: &Mark) -> Result<String> {
    let place = |Rect { x, y, width, height }: &Rect| {
        format!(r#"x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}""#)
    };
    Ok(match mark {
        Mark::Fill(rings, color) => format!(r#"<path d="{}" {}/>"#, path(rings), paint("fill", *color)),
        Mark::Stroke(lines, color, width) => {
            format!(r#"<path d="{}" fill="none" {} stroke-width="{width:.2}"/>"#, path(lines), paint("stroke", *color))
        }
        Mark::Dot(Point { x, y }, radius, color) => {
            format!(r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.2}" {}/>"#, paint("fill", *color))
        }
        Mark::Text(at, text, style) => words(*at, text, style),
        Mark::Image(pixmap, part) => {
            let file = BASE64_STANDARD.encode(png(pixmap.width(), pixmap.height(), &straight(pixmap))?);
            format!(r#"<image {} preserveAspectRatio="none" href="data:image/png;base64,{file}"/>"#, place(part))
        }
        Mark::Group(marks, part, factor) => {
            let (width, height) = (part.width / factor, part.height / factor);
            format!("<svg {} viewBox=\"0 0 {width:.2} {height:.2}\">\n{}</svg>", place(part), elements(marks)?)
        }
    })
}

fn words(Point { x, y }: Point, text: &str, style: &Text) -> String {
    let anchor = match style.align {
        Align::Start => "",
        Align::Middle => r#" text-anchor="middle""#,
        Align::End => r#" text-anchor="end""#,
    };
    let weight = if style.font == Font::Bold { r#" font-weight="bold""# } else { "" };
    let turn = if style.is_turned { format!(r#" transform="rotate(-90 {x:.2} {y:.2})""#) } else { String::new() };
    let (color, width) = Text::HALO;
    let halo =
        style.has_halo.then(|| format!(r#" {} stroke-width="{width}" paint-order="stroke""#, paint("stroke", color)));
    let (baseline, size, fill) = (y + BASELINE * style.size, style.size, paint("fill", style.color));
    let (halo, text) = (halo.unwrap_or_default(), escaped(text));
    format!(r#"<text x="{x:.2}" y="{baseline:.2}" font-size="{size}" {fill}{anchor}{weight}{turn}{halo}>{text}</text>"#)
}

fn paint(part: &str, color: Color) -> String {
    match color.0[3] {
        255 => format!(r#"{part}="{}""#, color.hex()),
        alpha => format!(r#"{part}="{}" {part}-opacity="{:.2}""#, color.hex(), f64::from(alpha) / 255.0),
    }
}

fn path(lines: &[Vec<Point>]) -> String {
    let step =
        |(place, Point { x, y }): (usize, &Point)| format!("{}{x:.2},{y:.2}", if place == 0 { 'M' } else { ' ' });
    lines.iter().flat_map(|line| line.iter().enumerate().map(step)).collect()
}
