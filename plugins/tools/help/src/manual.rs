//! The pages of the manual that concern an agent, cut at their headings.

macro_rules! pages {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../../docs/", $name, ".md")))),*] };
}

const PAGES: &[(&str, &str)] = pages!(
    "reflection",
    "quantities",
    "rasters",
    "cubes",
    "vectors",
    "formats",
    "analysis",
    "surfaces",
    "patterns",
    "hydrology",
    "overlay",
    "stac",
    "earth_engine",
    "viewing",
    "workspace",
    "python",
    "provenance",
    "scaling",
    "limits"
);

pub struct Section {
    /// Such as `rasters#Nodata`.
    pub topic: String,
    pub text: &'static str,
}

pub fn pages() -> Vec<String> {
    PAGES.iter().map(|(name, _)| (*name).to_owned()).collect()
}

pub fn sections() -> impl Iterator<Item = Section> {
    PAGES.iter().flat_map(|(name, page)| {
        page.split("\n## ").filter_map(move |part| {
            let (heading, text) = part.split_once('\n')?;
            Some(Section {
                topic: format!("{name}#{}", heading.trim_start_matches("# ").replace('`', "")),
                text: text.trim(),
            })
        })
    })
}

/// A page or a section.
pub fn find(topic: &str) -> Option<String> {
    let page = PAGES.iter().find(|(name, _)| name.eq_ignore_ascii_case(topic)).map(|(_, page)| *page);
    page.or_else(|| Some(sections().find(|section| section.topic.eq_ignore_ascii_case(topic))?.text)).map(str::to_owned)
}
