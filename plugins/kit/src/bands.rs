//! The argument that chooses several bands, and the bands of an output that has several dates.

use crate::prelude::*;
use crate::{DATED_STACK_TAG, Period, period::PERIOD_TAG};

/// Of a block, where a job is cut into parts.
const MOST_CELLS: u64 = crate::blocks::MOST_CELLS as u64;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum Bands {
    Word(String),
    Numbers(Vec<u32>),
}

impl Bands {
    /// None for all.
    pub fn numbers(&self) -> Result<Option<Vec<u32>>> {
        match self {
            Self::Word(word) if word.trim().eq_ignore_ascii_case("all") => Ok(None),
            Self::Word(word) => {
                let numbers = word.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>();
                numbers.map(Some).ok_or_else(|| err_argument!("bands is \"all\", or a list of numbers from 1."))
            }
            Self::Numbers(numbers) => Ok(Some(numbers.clone())),
        }
    }
}

/// How many steps of so many inputs each one job can read in whole blocks.
pub fn steps_at_once(size: Size, inputs: usize) -> usize {
    let block = [size.width, size.height].map(|side| u64::from(side.min(crate::blocks::SIDE)));
    (MOST_CELLS / (block[0] * block[1] * inputs.max(1) as u64)).max(1) as usize
}

#[easy_ext::ext(LayoutBands)]
pub impl RasterLayout {
    /// Says that its bands are named as `red 2024-06-30`, with those of one date side by side.
    fn mark_as_dated(&self, period: Option<Period>) {
        self.set_tag(DATED_STACK_TAG, "1");
        self.set_tag(PERIOD_TAG, &period.map(spelled).unwrap_or_default());
    }

    /// Only the first band has room for class names and colours. The others get CF's tags.
    fn set_classes_like(&self, number: u32, band: &Band) {
        const MOST_TAGGED_BANDS: u32 = 1000;
        const MOST_TAG_BYTES: usize = 8000;
        let classes = band.class_names();
        if number == 1 {
            let mut names = Vec::new();
            for class in
                classes.into_iter().filter(|own| own.value.fract() == 0.0 && (0.0..65_536.0).contains(&own.value))
            {
                names.resize(names.len().max(class.value as usize + 1), String::new());
                names[class.value as usize] = class.name;
            }
            return self.set_classes(&names, &band.colors());
        }
        let values = Vec::from_iter(classes.iter().map(|class| class.value.to_string())).join(" ");
        let meanings =
            Vec::from_iter(classes.iter().map(|class| class.name.replace([' ', ',', '{', '}', '\n', '\t'], "_")))
                .join(" ");
        if number > MOST_TAGGED_BANDS || values.len().max(meanings.len()) > MOST_TAG_BYTES {
            classes.first().into_iter().for_each(|_| {
                call::warn(
                    "metadata_lost",
                    "Some bands have no room for their class names. The first band has its own.",
                )
            });
        } else if !classes.is_empty() {
            self.set_band_tag(number, "flag_values", &values);
            self.set_band_tag(number, "flag_meanings", &meanings);
        }
    }
}
