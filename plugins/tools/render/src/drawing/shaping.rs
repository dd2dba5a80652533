//! From letters to glyphs. Arabic and Hebrew are put in reading order (Unicode's annex 9), and joined by HarfBuzz's rules.

use std::ops::Range;
use std::sync::LazyLock;

use harfrust::{Direction, FontRef, ShapeOptions, ShaperData, UnicodeBuffer};
use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};

use super::Font;

/// Lengths are shares of the text's size.
pub struct Glyph {
    /// 0 where the font has none.
    pub id: u16,
    pub advance: f64,
    /// To the right, and upwards.
    pub offset: [f64; 2],
    /// The bytes of the text that it stands for.
    pub letters: Range<usize>,
}

impl Font {
    /// From left to right.
    pub fn glyphs(self, text: &str) -> Vec<Glyph> {
        if text.is_ascii() || !text.chars().any(|letter| matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)) {
            let glyph = |(start, letter): (usize, char)| {
                let (id, advance) = self.glyph(letter);
                Glyph { id, advance, offset: [0.0; 2], letters: start..start + letter.len_utf8() }
            };
            return text.char_indices().map(glyph).collect();
        }
        let (levels, runs) = ParagraphBidiInfo::new(text, None).visual_runs(0..text.len());
        runs.into_iter().flat_map(|run| self.shaped(text, levels[run.start].is_rtl(), run)).collect()
    }

    fn shaped(self, text: &str, is_leftward: bool, run: Range<usize>) -> Vec<Glyph> {
        static TABLES: LazyLock<[(FontRef, ShaperData); 3]> = LazyLock::new(|| {
            Font::ALL.map(|font| FontRef::new(font.file()).expect("the font is whole")).map(|font| {
                let data = ShaperData::new(&font);
                (font, data)
            })
        });
        let ((font, data), mut buffer) = (&TABLES[self as usize], UnicodeBuffer::new());
        for (start, letter) in text[run.clone()].char_indices() {
            buffer.add(if letter.is_control() { ' ' } else { letter }, (run.start + start) as u32);
        }
        buffer.set_direction(if is_leftward { Direction::RightToLeft } else { Direction::LeftToRight });
        buffer.guess_segment_properties();
        let shaper = data.shaper(font).build();
        let shaped = shaper.shape(buffer, ShapeOptions::new());
        let share = |units: i32| f64::from(units) / f64::from(shaper.units_per_em());
        let starts = || shaped.glyph_infos().iter().map(|info| info.cluster as usize);
        let glyphs = shaped.glyph_infos().iter().zip(shaped.glyph_positions()).zip(starts());
        glyphs
            .map(|((info, place), start)| Glyph {
                id: info.glyph_id as u16,
                advance: share(place.x_advance),
                offset: [place.x_offset, place.y_offset].map(share),
                letters: start..starts().filter(|other| *other > start).min().unwrap_or(run.end),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Font;

    #[test]
    fn hebrew_runs_leftward_round_its_numbers_and_arabic_joins() {
        let ids = |text: &str| Vec::from_iter(Font::Regular.glyphs(text).iter().map(|glyph| glyph.id));
        let each = |letters: &str| Vec::from_iter(letters.chars().map(|letter| Font::Regular.glyph(letter).0));
        assert_eq!(ids("\u{5d0}\u{5d1} 12"), each("12 \u{5d1}\u{5d0}"));
        // Three behs, and Unicode's final, medial and initial forms of it.
        assert_eq!(ids("\u{628}\u{628}\u{628}"), each("\u{fe90}\u{fe92}\u{fe91}"));
    }
}
