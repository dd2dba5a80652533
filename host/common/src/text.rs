//! Rules for users' texts.

use serde_json::Value;

/// A text as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a spreadsheet might run it. A signed number is harmless, and so is a lone sign.
pub fn could_be_formula(text: &str) -> bool {
    let text = text.trim();
    let is_number = text.starts_with(['+', '-']) && (text.len() == 1 || text.parse().is_ok_and(f64::is_finite));
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = String::from_iter(word.chars().take(100)).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let measures = [strsim::jaro_winkler, strsim::sorensen_dice, strsim::normalized_damerau_levenshtein];
        measures.iter().map(|measure| measure(&word, &candidate)).sum::<f64>()
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// For sorting names, with runs of digits compared as numbers.
pub fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let key = |run: &[u8]| match run[0].is_ascii_digit() {
        true => Vec::from_iter(run.iter().copied().skip_while(|digit| *digit == b'0')),
        false => run.to_vec(),
    };
    runs.map(|run| (if run[0].is_ascii_digit() { key(run).len() } else { usize::MAX }, key(run))).collect()
}
