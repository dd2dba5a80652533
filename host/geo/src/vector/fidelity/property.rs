//! What the JSON values of one attribute allow its type to be.

use super::is_exact_moment;

#[derive(Default)]
pub struct Property {
    /// A text that is no exact date or time, or one of another kind than those before it.
    pub has_plain_text: bool,
    moment: Option<&'static str>,
    has_booleans: bool,
    has_numbers: bool,
    has_reals: bool,
    has_collections: bool,
    is_beyond_32_bits: bool,
    /// Beyond what a real holds exactly, and beyond 64 bits.
    has_long_integers: [bool; 2],
}

impl Property {
    pub fn add(&mut self, raw: &str) {
        match raw.as_bytes().first() {
            Some(b'"') if !self.has_plain_text => {
                let text = raw.trim_matches('"');
                let kind = crate::table::moment(text).filter(|_| is_exact_moment(text));
                self.has_plain_text = kind.is_none()
                    || self.moment.replace(kind.unwrap_or_default()).is_some_and(|known| Some(known) != kind);
            }
            Some(b't' | b'f') => self.has_booleans = true,
            Some(b'-' | b'0'..=b'9') if raw.contains(['.', 'e', 'E']) => {
                (self.has_numbers, self.has_reals) = (true, true)
            }
            Some(b'-' | b'0'..=b'9') => {
                let whole = raw.parse::<i64>().ok();
                self.has_numbers = true;
                self.has_long_integers[0] |= whole.is_some_and(|whole| whole.unsigned_abs() > 1 << 53);
                self.has_long_integers[1] |= whole.is_none();
                self.is_beyond_32_bits |= raw.parse::<i32>().is_err();
            }
            Some(b'[' | b'{') => self.has_collections = true,
            _ => {}
        }
    }

    /// The narrowest type that holds every value, or the declared one if that does too.
    pub fn dtype_beside(&self, declared: Option<&'static str>) -> &'static str {
        let has_others = self.has_numbers || self.has_booleans;
        let own = match self.moment {
            _ if self.has_plain_text || self.has_collections || self.needs_text() => "text",
            Some(_) if has_others => "text",
            Some(kind) => kind,
            None if self.has_booleans => "bool",
            None if self.has_reals => "float64",
            None if self.is_beyond_32_bits => "int64",
            None => "int32",
        };
        match (declared, own) {
            (Some(wider @ "text"), _) | (Some(wider @ "int64"), "int32") => wider,
            (Some("float64"), "int32" | "int64") if !self.has_long_integers[0] => "float64",
            _ => own,
        }
    }

    /// No type but text holds all its values.
    pub fn needs_text(&self) -> bool {
        (self.has_booleans && self.has_numbers)
            || (self.has_plain_text && self.has_reals)
            || self.has_long_integers[1]
            || (self.has_long_integers[0] && self.has_reals)
    }
}
