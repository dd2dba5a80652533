//! Matching features by the values of key fields.
//!
//! A CSV file has no types, so a number matches the text that spells it. A null or empty key matches nothing.

use std::collections::HashMap;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::Neighbour;

const MAX_MATCHES: usize = 1 << 24;

type Key = Vec<String>;

pub struct Keys<'a> {
    fields: &'a [[Field; 2]],
    is_loose: bool,
    rows: HashMap<Key, Vec<u32>>,
    /// For each of other's keys made loose, how it was spelled.
    spellings: HashMap<Key, Key>,
    near_misses: Tally,
    first_near_miss: Option<[Key; 2]>,
    first_keys: [Option<Key>; 2],
}

/// Each key field in uri and in other.
pub fn fields(on: &[String], other_on: Option<&[String]>, [layer, other]: [&Layer; 2]) -> Result<Vec<[Field; 2]>> {
    if other_on.is_some_and(|names| names.len() != on.len()) {
        bail_argument!("other_on needs as many fields as on.");
    }
    let elsewhere = |error: Error| Error { message: format!("{} Name its key with other_on.", error.message), ..error };
    on.iter()
        .zip(other_on.unwrap_or(on))
        .map(|(own, name)| Ok([layer.field(own)?, other.field(name).map_err(elsewhere)?]))
        .collect()
}

impl<'a> Keys<'a> {
    pub fn new(fields: &'a [[Field; 2]], held: &Batch, is_loose: bool) -> Result<Self> {
        let (mut rows, mut spellings, keys) = (HashMap::<_, Vec<_>>::new(), HashMap::new(), read(fields, 1, held)?);
        let first_keys = [None, keys.iter().flatten().next().cloned()];
        for (row, key) in (0..).zip(keys).filter_map(|(row, key)| Some((row, key?))) {
            spellings.entry(loose(&key)).or_insert_with(|| key.clone());
            rows.entry(if is_loose { loose(&key) } else { key }).or_default().push(row);
        }
        Ok(Self { fields, is_loose, rows, spellings, near_misses: Tally::default(), first_near_miss: None, first_keys })
    }

    pub fn start_over(&mut self) {
        self.near_misses = Tally::default();
    }

    pub fn matches(&mut self, batch: &Batch) -> Result<Vec<Neighbour>> {
        let (mut found, ids) = (Vec::new(), batch.ids());
        for (own, key) in (0..).zip(read(self.fields, 0, batch)?).filter_map(|(own, key)| Some((own, key?))) {
            self.first_keys[0].get_or_insert_with(|| key.clone());
            match if self.is_loose { self.rows.get(&loose(&key)) } else { self.rows.get(&key) } {
                Some(rows) if found.len() + rows.len() > MAX_MATCHES => {
                    bail!(
                        "limit_exceeded",
                        "One batch of features has more than {MAX_MATCHES} matches. Join on a key that repeats less."
                    );
                }
                Some(rows) => {
                    found.extend(rows.iter().map(|other| Neighbour { pair: Pair { own, other: *other }, metres: 0.0 }))
                }
                None if let Some(spelling) = self.spellings.get(&loose(&key)) => {
                    self.near_misses.add(&[own], &ids);
                    self.first_near_miss.get_or_insert_with(|| [key, spelling.clone()]);
                }
                None => {}
            }
        }
        Ok(found)
    }

    /// Gives the number of near misses.
    pub fn warn(&self, matched: u64) -> u64 {
        for [own, other] in self
            .fields
            .iter()
            .filter(|[own, other]| own.is_number() != other.is_number() && matched + self.near_misses.count > 0)
        {
            let types = format!("{} is {} in uri, and {} is {} in other", own.name, own.dtype, other.name, other.dtype);
            warning!("key_types_differ", "{types}. A number matches the text that spells it, without leading zeros.");
        }
        if let Some([own, other]) = &self.first_near_miss {
            let cause = format!(
                "have a key that differs from one of other's only by leading zeros, letter case or spaces, as {} does from {}",
                shown(own),
                shown(other)
            );
            self.near_misses.warn(
                "keys_nearly_match",
                &format!("{cause}. They are not matched; loose_keys: true would match them."),
            );
        }
        self.near_misses.count
    }

    pub fn examples(&self) -> String {
        let [own, other] = self.first_keys.each_ref().map(|key| key.as_ref().map_or("missing".to_owned(), shown));
        format!("The first key of uri is {own}, and that of other is {other}.")
    }
}

fn shown(key: &Key) -> String {
    format!("{:?}", clip(&key.join(", "), 60))
}

fn read(fields: &[[Field; 2]], side: usize, batch: &Batch) -> Result<Vec<Option<Key>>> {
    let columns = fields.iter().map(|pair| batch.cells(&pair[side])).collect::<Result<Vec<_>>>()?;
    let spell = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        // So that 7.0 is 7.
        Value::Number(real) if real.is_f64() => real.as_f64().map(|real| (real + 0.0).to_string()),
        other => Some(other.to_string()),
    };
    Ok((0..batch.ids().len()).map(|row| columns.iter().map(|column| spell(&column[row])).collect()).collect())
}

fn loose(key: &Key) -> Key {
    let loosen = |part: &String| {
        let part = part.trim().to_lowercase();
        let digits = Some(part.strip_suffix(".0").unwrap_or(&part))
            .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        digits.map_or_else(|| part.clone(), |digits| digits.trim_start_matches('0').to_owned())
    };
    key.iter().map(loosen).collect()
}
