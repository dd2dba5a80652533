//! Which band of an optical image a name stands for, and what its producer added to it.

use super::names::words;

pub const ROLES: &[&str] = &["coastal", "blue", "green", "red", "rededge", "nir", "swir1", "swir2"];

/// Products whose band numbers and stored values are known.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Sentinel2,
    /// Landsat 8 and 9.
    Oli,
    /// Landsat 4, 5 and 7.
    ThematicMapper,
}

/// The band that a common name stands for, as in STAC's `eo` extension: `nir08` is `nir`.
pub fn spectral_role(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().replace(['-', '_'], " ");
    let name = [("near infrared", "nir"), ("red edge", "rededge"), ("shortwave infrared", "swir"), ("swir ", "swir")]
        .iter()
        .fold(name, |name, (phrase, word)| name.replace(phrase, word));
    name.split(|letter: char| !letter.is_alphanumeric()).find_map(|word| match word {
        "nir08" => Some("nir"),
        "swir16" => Some("swir1"),
        "swir22" => Some("swir2"),
        _ if word.starts_with("rededge") => Some("rededge"),
        _ => ROLES.iter().copied().find(|role| *role == word),
    })
}

impl Product {
    /// From the names of all its bands, and from texts such as its file's name and tags.
    pub fn of(bands: &[String], texts: &str) -> Option<Self> {
        let (texts, bands) = (texts.to_lowercase().replace(['-', '_', ' '], ""), bands.join(" ").to_uppercase());
        let has = |text: &str, marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        match () {
            () if has(&texts, &["landsat8", "landsat9", "lc08", "lc09"]) || has(&bands, &["SR_B6"]) => Some(Self::Oli),
            () if has(&texts, &["landsat5", "landsat7", "lt05", "le07"]) => Some(Self::ThematicMapper),
            () if has(&texts, &["sentinel2", "msil2a"]) || has(&bands, &["B08", "B8A", "B12"]) => Some(Self::Sentinel2),
            () => None,
        }
    }

    /// For a band that is named by its number, as `B04` or `SR_B4`.
    pub fn role_of(product: Option<Self>, name: &str) -> Option<&'static str> {
        let upper = name.to_uppercase();
        let is_number = |word: &&str| word.starts_with('B') && word[1..].starts_with(|c: char| c.is_ascii_digit());
        let word = upper.split(|letter: char| !letter.is_alphanumeric()).find(is_number)?;
        // Sentinel-2 and harmonised Landsat both write a leading zero, and agree on these three.
        let product = product.or(["B02", "B03", "B04"].contains(&word).then_some(Self::Sentinel2))?;
        let roles: &[&str] = match product {
            _ if words(name).iter().any(|word| word == "sur" || word == "st") => &[],
            Self::Sentinel2 if word == "B8A" => return Some("nir"),
            Self::Sentinel2 => {
                &["coastal", "blue", "green", "red", "rededge", "rededge", "rededge", "nir", "", "", "swir1", "swir2"]
            }
            Self::Oli => &["coastal", "blue", "green", "red", "nir", "swir1", "swir2"],
            Self::ThematicMapper => &["blue", "green", "red", "nir", "swir1", "", "swir2"],
        };
        roles.get(word[1..].parse::<usize>().ok()?.checked_sub(1)?).copied().filter(|role| !role.is_empty())
    }

    /// The stored value of no reflectance: Sentinel-2's since baseline 04.00, and Landsat's in Collection 2.
    pub fn offset(self) -> f64 {
        if self == Self::Sentinel2 { 1000.0 } else { 7273.0 }
    }
}
