//! Ways into the host's parsers for `./x fuzz`. Each panics where a parser does, or where its answer breaks a rule.

mod records;
mod requests;
mod tables;

use std::path::{Path, PathBuf};

pub struct Parser {
    pub name: &'static str,
    pub check: fn(&[u8]),
    /// Sound inputs, to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const PARSERS: &[Parser] =
    &[requests::PATHS, requests::ARGUMENTS, requests::PIPE, tables::TABLES, records::RECORDS];

pub fn texts(seeds: &[&str]) -> Vec<Vec<u8>> {
    seeds.iter().map(|seed| seed.as_bytes().to_vec()).collect()
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files =
        Vec::from_iter(entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }));
    files.sort();
    files
}

thread_local! {
    /// One for all inputs, since making a folder takes longer than parsing.
    static SCRATCH: tempfile::TempDir = tempfile::tempdir().expect("there is a temporary folder");
}

fn scratch_folder(name: &str) -> PathBuf {
    let folder = SCRATCH.with(|scratch| scratch.path().join(name));
    std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).expect("it can be written")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seeds_and_what_the_fuzzer_has_found_break_no_rule() {
        for parser in PARSERS {
            let found = files_under(&repository("tests/fuzz/found").join(parser.name));
            let inputs = [(parser.seeds)(), found.iter().map(|file| std::fs::read(file).unwrap()).collect()].concat();
            assert!(!inputs.is_empty(), "{} has no seeds", parser.name);
            inputs.iter().for_each(|input| (parser.check)(input));
        }
    }
}
