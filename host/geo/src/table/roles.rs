//! Which columns hold coordinates, by their names.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Longitude,
    Latitude,
    X,
    Y,
    Wkt,
}

/// The plainer names come first.
const NAMES: &[(Role, &[&str])] = &[
    (Role::Longitude, &["longitude", "decimallongitude", "lon", "lng", "long", "longitud", "längengrad"]),
    (Role::Latitude, &["latitude", "decimallatitude", "lat", "latitud", "breitengrad"]),
    (Role::X, &["x", "xcoord", "coordx", "easting", "rechtswert"]),
    (Role::Y, &["y", "ycoord", "coordy", "northing", "hochwert"]),
    (Role::Wkt, &["wkt", "geometry", "geom", "shape"]),
];
/// These add nothing, as in `Latitude (deg N)` or `POINT_X`.
const FILLERS: &[&str] = &[
    "dd",
    "deg",
    "degrees",
    "decimal",
    "wgs",
    "84",
    "wgs84",
    "e",
    "n",
    "m",
    "ft",
    "utm",
    "coord",
    "coordinate",
    "point",
    "gps",
    "the",
];

/// The role, and how far the name is from a plain one: 100 or more if it says something else too, as `stop_lat` does.
pub fn role_of(name: &str) -> Option<(Role, usize)> {
    let lower = name.to_lowercase();
    let all: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words: Vec<&str> = all.iter().copied().filter(|word| !FILLERS.contains(word)).collect();
    // Degrees west or south are counted the other way, and minutes are only a part of the angle.
    if words.iter().any(|word| ["w", "west", "s", "south"].contains(word) || is_fraction_word(word)) {
        return None;
    }
    NAMES.iter().find_map(|(role, names)| {
        let rank = names.iter().position(|name| words.contains(name))?;
        match (words.len(), role) {
            (1, _) => Some((*role, rank + 10 * usize::from(all.len() > 1))),
            (_, Role::Longitude | Role::Latitude) => Some((*role, 100)),
            _ => None,
        }
    })
}

fn is_fraction_word(word: &str) -> bool {
    ["min", "minutes", "sec", "seconds"].contains(&word)
}
