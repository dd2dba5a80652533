//! The commands of the guide, as its reader would run them. `./x generate` keeps the pictures that they draw.

use std::path::Path;
use std::process::Command;

use crate::support::*;

#[test]
fn the_guide_runs_says_what_it_shows_and_draws_its_pictures() {
    let (space, docs) = (Space::new(), repository().join("docs"));
    let guide = std::fs::read_to_string(docs.join("guide.md")).unwrap();
    let blocks = fenced_blocks(&guide);
    let programs = Path::new(env!("CARGO_BIN_EXE_geowarrant")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    for (place, (_, commands)) in blocks.iter().enumerate().filter(|(_, (language, _))| language == "sh") {
        let shown = blocks.get(place + 1).filter(|(language, _)| language == "text").map_or("", |(_, text)| text);
        let ran = space.within(Command::new("bash")).args(["-ec", commands]).env("PATH", &path).output().unwrap();
        let said = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert_eq!(ran.status.success(), !shown.starts_with("error"), "{commands}{said}");
        shown.lines().for_each(|line| assert_contains(&said, line));
    }
    assert_eq!(space.oracle("pdf_pages", &["report.pdf", "report.png"]), 2);

    let pictures = Vec::from_iter(guide.split("](guide/").skip(1).map(|rest| rest.split_once(')').unwrap().0));
    for name in &pictures {
        let kept = docs.join("guide").join(name);
        if std::env::var_os("GEOWARRANT_BLESS").is_some() {
            std::fs::write(&kept, space.read(name)).unwrap();
        }
        let [drawn, kept] = [space.path(name), kept].map(|file| gdal::Dataset::open(file).unwrap().raster_size());
        assert_eq!(drawn, kept, "{name} is out of date; run ./x generate");
    }
    assert_eq!(docs.join("guide").read_dir().unwrap().count(), pictures.len());
}
