//! Ranking things by the words of a query. A rare word counts for more, and so does one in a name or title.

/// Texts of one thing, the weightiest first: its name, its title, its keywords and its description, say.
pub struct Document(Vec<Vec<String>>);

impl Document {
    pub fn new(texts: [&str; 4]) -> Self {
        Self(texts.map(words).into())
    }

    pub fn has(&self, word: &str) -> bool {
        self.weight_of(word).is_some()
    }

    fn weight_of(&self, word: &str) -> Option<f64> {
        let is_it = |own: &String| {
            own == word || (word.len().min(own.len()) >= 4 && (own.starts_with(word) || word.starts_with(own)))
        };
        self.0.iter().position(|text| text.iter().any(is_it)).map(|at| 8.0 - at as f64)
    }
}

/// The indices of the documents, the best first, each with whether it has any of the words.
pub fn ranked(documents: &[Document], query: &str) -> Vec<(usize, bool)> {
    let mut scores = vec![0.0; documents.len()];
    for word in &words(query) {
        let weights = Vec::from_iter(documents.iter().map(|document| document.weight_of(word)));
        let rarity = (1.0 + documents.len() as f64 / weights.iter().flatten().count().max(1) as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight.unwrap_or(0.0) * rarity);
    }
    let mut order = Vec::from_iter(0..documents.len());
    // Of equals, the one whose name has least besides.
    order.sort_by(|a, b| {
        scores[*b].total_cmp(&scores[*a]).then(documents[*a].0[0].len().cmp(&documents[*b].0[0].len()))
    });
    order.into_iter().map(|index| (index, scores[index] > 0.0)).collect()
}

/// The items that have any of the words, the best first.
pub fn matching<T>(items: Vec<T>, query: &str, document: impl Fn(&T) -> Document) -> Vec<T> {
    let order = ranked(&Vec::from_iter(items.iter().map(document)), query);
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    order.into_iter().filter(|(_, matches)| *matches).filter_map(|(index, _)| items[index].take()).collect()
}

/// `Sentinel2` and `sentinel-2` have the same two.
pub fn words(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.to_lowercase().chars());
    let runs =
        characters.chunk_by(|a, b| (a.is_alphabetic() && b.is_alphabetic()) || (a.is_numeric() && b.is_numeric()));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}
