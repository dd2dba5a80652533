//! Recognising a task by its plain words, or by its name in another GIS. `operations.txt` has the table, and explains it.

use geowarrant_kit::search::words;

const TABLE: &str = include_str!("../operations.txt");
const NO_TOOL: &str = "none";
const MOST_OFFERED: usize = 4;

#[derive(Clone, Copy)]
pub struct Operation {
    pub tool: &'static str,
    /// The arguments that choose it; or for one that has no tool, what it is called.
    pub how: &'static str,
    phrases: &'static str,
    names: &'static str,
}

pub struct Matches {
    /// The best first.
    pub offered: Vec<Operation>,
    pub missing: Option<Operation>,
}

/// How well an operation fits, and the places in the query of the words that say so.
type Fit = (f64, Vec<usize>);

pub fn matching(query: &str) -> Matches {
    let query = Query::new(query);
    let mut fits = Vec::from_iter(operations().filter_map(|operation| Some((operation.fit(&query)?, operation))));
    fits.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));
    let (lacking, present): (Vec<_>, Vec<_>) = fits.into_iter().partition(|(_, operation)| operation.tool == NO_TOOL);
    // "interpolation" has no tool, unless it is part of "bilinear interpolation".
    let is_part = |(score, places): &Fit| {
        present.iter().any(|((better, more), _)| better > score && places.iter().all(|place| more.contains(place)))
    };
    if let Some((_, missing)) = lacking.into_iter().find(|(fit, _)| !is_part(fit)) {
        return Matches { offered: Vec::new(), missing: Some(missing) };
    }
    let least = present.first().map_or(0.0, |((best, _), _)| best / 2.0);
    let good = present.into_iter().filter(|((score, _), _)| *score >= least);
    Matches { offered: good.map(|(_, operation)| operation).take(MOST_OFFERED).collect(), missing: None }
}

fn lines() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn operations() -> impl Iterator<Item = Operation> {
    lines().filter_map(|line| match Vec::from_iter(line.split('|').map(str::trim))[..] {
        [tool, how, phrases, names] => Some(Operation { tool, how, phrases, names }),
        _ => None,
    })
}

struct Query {
    words: Vec<String>,
    /// Of each word: its stem, and the groups that it is in.
    meanings: Vec<Vec<String>>,
}

impl Query {
    fn new(text: &str) -> Self {
        // ExtractByMask has three words.
        let letters = Vec::from_iter(text.chars().take(400));
        let parts = letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())).map(String::from_iter);
        let words = words(&Vec::from_iter(parts).join(" "));
        let groups =
            Vec::from_iter(lines().filter_map(|line| line.split_once(" = ").filter(|_| line.starts_with('$'))));
        let meanings = |word: &String| {
            let own = groups.iter().filter(|(_, members)| members.split(' ').any(|member| stem(member) == stem(word)));
            own.map(|(group, _)| *group).chain([stem(word)]).map(str::to_owned).collect()
        };
        Self { meanings: words.iter().map(meanings).collect(), words }
    }

    /// Each word of the phrase must be another of the query, in any order. One from a group counts for less.
    fn has_phrase(&self, phrase: &str) -> Option<Fit> {
        let (mut score, mut places) = (0.0, Vec::new());
        for slot in phrase.split_whitespace() {
            let fits = |place: &usize| {
                slot.split('/')
                    .any(|option| self.meanings[*place].iter().any(|own| own == option || own == stem(option)))
            };
            places.push((0..self.words.len()).filter(|place| !places.contains(place)).find(fits)?);
            score += if slot.starts_with('$') { 0.6 } else { 1.0 };
        }
        (!places.is_empty()).then_some((score, places))
    }

    /// As words that follow each other, however they are joined.
    fn has_name(&self, name: &str) -> Option<Fit> {
        let (name, count) = (words(name).concat(), self.words.len());
        let mut runs = (0..count).flat_map(|first| (first + 1..=count.min(first + 8)).map(move |end| first..end));
        let run = runs.find(|run| self.words[run.clone()].concat() == name)?;
        let others = self
            .words
            .iter()
            .filter(|word| !PROGRAMS.split(' ').any(|program| program == *word))
            .count()
            .saturating_sub(run.len());
        // A name that is all of the query settles it. In a sentence, it may be an everyday word.
        Some((if others == 0 { 10.0 + name.len() as f64 / 100.0 } else { 0.9 * run.len() as f64 }, run.collect()))
    }
}

/// Words that come with an operation's name.
const PROGRAMS: &str = "qgis native gdal ogr arcgis arc gis arcpy pro esri postgis post grass saga sa management analysis conversion tool toolbox function algorithm command equivalent of in the py";

impl Operation {
    fn fit(&self, query: &Query) -> Option<Fit> {
        let phrases = self.phrases.split(',').filter_map(|phrase| query.has_phrase(phrase));
        let fits = Vec::from_iter(phrases.chain(self.names.split(',').filter_map(|name| query.has_name(name))));
        // Further signs break a tie.
        let bonus = 0.01 * fits.len() as f64;
        fits.into_iter().max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(score, places)| (score + bonus, places))
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        self.fit(&Query::new(text)).is_some()
    }
}

/// The same for clip, clips and clipping.
fn stem(word: &str) -> &str {
    let is_long = |rest: &&str| rest.len() >= 3;
    let cut = ["ies", "ied", "ing", "ed", "es", "e", "y"]
        .into_iter()
        .find_map(|ending| word.strip_suffix(ending).filter(is_long));
    let rest = cut.or(word.strip_suffix('s').filter(|rest| is_long(rest) && !rest.ends_with('s'))).unwrap_or(word);
    if matches!(rest.as_bytes(), [_, _, .., a, b] if a == b && b.is_ascii()) { &rest[..rest.len() - 1] } else { rest }
}
