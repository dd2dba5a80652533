//! Pictures as the pages of a PDF, in which text stays text.

use geowarrant_kit::prelude::*;
use krilla::color::rgb;
use krilla::geom::{self, Path, PathBuilder, Transform};
use krilla::num::NormalizedF32;
use krilla::paint::{Fill, FillRule, LineCap, LineJoin, Stroke};
use krilla::surface::Surface;
use krilla::text::{GlyphId, KrillaGlyph};

use super::encoding::{failed, straight};
use super::shaping::Glyph;
use super::text::BASELINE;
use super::{Canvas, Color, Font, Mark, Text};

/// Each page is a canvas that has kept its marks.
pub fn document<'a>(title: &str, author: Option<&str>, pages: impl IntoIterator<Item = &'a Canvas>) -> Result<Vec<u8>> {
    let fonts = Font::ALL.iter().map(|font| krilla::text::Font::new(font.file().into(), 0)).collect::<Option<Vec<_>>>();
    let (fonts, mut document) = (fonts.ok_or_else(|| failed("a font is damaged"))?, krilla::Document::new());
    let metadata = krilla::metadata::Metadata::new().title(title.to_owned()).creator("geowarrant".to_owned());
    document.set_metadata(metadata.authors(Vec::from_iter(author.map(str::to_owned))));
    for canvas in pages {
        let size = krilla::page::PageSettings::from_wh(canvas.area().width as f32, canvas.area().height as f32);
        let mut page = document.start_page_with(size.ok_or_else(|| failed("a page is empty"))?);
        draw(&mut page.surface(), canvas.marks.as_deref().unwrap_or_default(), &fonts)?;
    }
    document.finish().map_err(|cause| failed(format!("{cause:?}")))
}

fn draw(surface: &mut Surface, marks: &[Mark], fonts: &[krilla::text::Font]) -> Result<()> {
    for mark in marks {
        match mark {
            Mark::Fill(rings, color) => trace(surface, joined(rings), Some(fill(*color)), None),
            Mark::Stroke(lines, color, width) => trace(surface, joined(lines), None, Some(stroke(*color, *width))),
            // A round cap on a line of no length.
            Mark::Dot(centre, radius, color) => {
                let line = vec![*centre, Point::new(centre.x + 0.001, centre.y)];
                trace(surface, joined(&[line]), None, Some(stroke(*color, 2.0 * radius)));
            }
            Mark::Text(at, text, style) => write(surface, *at, text, style, &fonts[style.font as usize])?,
            Mark::Image(pixmap, part) => {
                let image = krilla::image::Image::from_rgba8(straight(pixmap), pixmap.width(), pixmap.height());
                let Some(size) = geom::Size::from_wh(part.width as f32, part.height as f32) else { continue };
                surface.push_transform(&Transform::from_translate(part.x as f32, part.y as f32));
                surface.draw_image(image, size);
                surface.pop();
            }
            Mark::Group(marks, part, factor) => {
                let Some(edge) = joined(&[part.bounds().outline(1)]) else { continue };
                let [factor, x, y] = [*factor, part.x, part.y].map(|number| number as f32);
                surface.push_clip_path(&edge, &FillRule::NonZero);
                surface.push_transform(&Transform::from_row(factor, 0.0, 0.0, factor, x, y));
                // A surface must not be dropped with anything pushed.
                let drawn = draw(surface, marks, fonts);
                surface.pop();
                surface.pop();
                drawn?;
            }
        }
    }
    Ok(())
}

fn trace(surface: &mut Surface, path: Option<Path>, fill: Option<Fill>, stroke: Option<Stroke>) {
    surface.set_fill(fill);
    surface.set_stroke(stroke);
    path.iter().for_each(|path| surface.draw_path(path));
}

fn write(surface: &mut Surface, at: Point, text: &str, style: &Text, font: &krilla::text::Font) -> Result<()> {
    let glyph = |Glyph { id, advance, offset: [x, y], letters }| match id {
        0 => Err(err!(
            "unsupported_format",
            "The PDF's font cannot set {} in {:?}. Write .html for a report, or .svg for a figure, which take any script.",
            &text[letters],
            clip(text, 40)
        )),
        _ => Ok(KrillaGlyph::new(GlyphId::new(id.into()), advance as f32, x as f32, y as f32, 0.0, letters, None)),
    };
    let glyphs = style.font.glyphs(text).into_iter().map(glyph).collect::<Result<Vec<_>>>()?;
    let (cosine, sine) = if style.is_turned { (0.0, 1.0) } else { (1.0, 0.0) };
    let start = geom::Point::from_xy(-style.lead_of(text) as f32, (BASELINE * style.size) as f32);
    surface.push_transform(&Transform::from_row(cosine, -sine, sine, cosine, at.x as f32, at.y as f32));
    if style.has_halo {
        // As outlines, so that a search finds the words once.
        trace(surface, None, None, Some(stroke(Text::HALO.0, Text::HALO.1)));
        surface.draw_glyphs(start, &glyphs, font.clone(), text, style.size as f32, true);
    }
    trace(surface, None, Some(fill(style.color)), None);
    surface.draw_glyphs(start, &glyphs, font.clone(), text, style.size as f32, false);
    surface.pop();
    Ok(())
}

fn fill(Color([red, green, blue, alpha]): Color) -> Fill {
    let opacity = NormalizedF32::new(f32::from(alpha) / 255.0).unwrap_or(NormalizedF32::ONE);
    Fill { paint: rgb::Color::new(red, green, blue).into(), opacity, rule: FillRule::EvenOdd }
}

fn stroke(color: Color, width: f64) -> Stroke {
    let Fill { paint, opacity, .. } = fill(color);
    Stroke {
        paint,
        opacity,
        width: width as f32,
        line_cap: LineCap::Round,
        line_join: LineJoin::Round,
        ..Stroke::default()
    }
}

fn joined(lines: &[Vec<Point>]) -> Option<Path> {
    let mut path = PathBuilder::new();
    for (first, rest) in lines.iter().filter_map(|line| line.split_first()) {
        path.move_to(first.x as f32, first.y as f32);
        rest.iter().for_each(|point| path.line_to(point.x as f32, point.y as f32));
    }
    path.finish()
}
