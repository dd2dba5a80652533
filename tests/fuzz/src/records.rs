//! What is stored under `.preflight`: a released workspace, with one record changed at a time.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use geowarrant_protocol::Retention;
use geowarrant_workspace::store::lineage::{Tracer, current_files};
use geowarrant_workspace::store::{Cache, Handles, Jobs, Saved, StoredJustification, Trash, note};
use geowarrant_workspace::{STATE_FOLDER, Workspace, sidecars};
use serde_json::{Value, json};

use super::{Parser, files_under, repository, scratch_folder};

pub const RECORDS: Parser = Parser {
    name: "records",
    check: a_damaged_record_stops_no_reader,
    seeds: || {
        let edits = [&b"\0\x09null"[..], b"\0\x11-1", b"\0\x19\"\"", b"\0\x21[0]", b"\0\x29{}"];
        let of_one = |(number, (_, whole)): (u8, &(_, Vec<u8>))| {
            Vec::from_iter(edits.into_iter().chain([&whole[..]]).map(|content| [&[number], content].concat()))
        };
        (0..).zip(records()).flat_map(of_one).collect()
    },
};

/// Each file's place in a workspace, and its content.
static STORED: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let folder = repository("tests/releases/0.1/workspace");
    let read = |file: &PathBuf| (file.strip_prefix(&folder).unwrap().to_owned(), std::fs::read(file).unwrap());
    files_under(&folder).iter().map(read).collect()
});

fn records() -> impl Iterator<Item = &'static (PathBuf, Vec<u8>)> {
    STORED.iter().filter(|(place, _)| place.starts_with(STATE_FOLDER) && place.to_string_lossy().contains(".json"))
}

/// Puts `new` in the place of the value that `count` others come before.
fn replace(value: &mut Value, count: &mut i32, new: &Value) {
    *count -= 1;
    match value {
        _ if *count == -1 => *value = new.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, count, new)),
        Value::Object(members) => members.values_mut().for_each(|member| replace(member, count, new)),
        _ => {}
    }
}

/// A zero, the number of one of the record's values and some JSON stand for the record with that value changed.
fn edited(original: &[u8], edit: &[u8]) -> Option<Vec<u8>> {
    let [0, count, new @ ..] = edit else { return None };
    let mut record = serde_json::from_slice(original).ok()?;
    replace(&mut record, &mut i32::from(*count), &serde_json::from_slice(new).ok()?);
    Some(record.to_string().into_bytes())
}

/// The first byte picks the record, and the rest edits or replaces it.
fn a_damaged_record_stops_no_reader(input: &[u8]) {
    let Some((number, content)) = input.split_first() else { return };
    let Some((place, original)) = records().nth(usize::from(*number)) else { return };
    let folder = scratch_folder("records");
    let write = |place: &Path, content: &[u8]| {
        std::fs::create_dir_all(folder.join(place).with_file_name("")).unwrap();
        std::fs::write(folder.join(place), content).unwrap();
    };
    if !folder.join(STATE_FOLDER).exists() {
        STORED.iter().for_each(|(place, content)| write(place, content));
    }
    write(place, edited(original, content).as_deref().unwrap_or(content));
    let kind = place.iter().nth(1).unwrap_or_default().to_string_lossy();
    read_all(
        &Workspace::open(std::slice::from_ref(&folder)).unwrap(),
        &kind,
        &place.file_stem().unwrap().to_string_lossy(),
    );
    write(place, original);
}

fn read_all(workspace: &Workspace, kind: &str, stem: &str) {
    let root = workspace.first();
    let (cache, jobs, saved) = (Cache::new(root.clone(), None), Jobs::new(root), Saved::new(root));
    let handles = Handles::new(root, Retention { lifetime: Duration::from_secs(900), count: 25 });
    let names = || root.state().child(kind).list().unwrap();
    match kind {
        "justifications" => {
            let stored = cache.all().into_iter().flat_map(serde_json::from_value::<StoredJustification>);
            stored.for_each(|stored| drop(cache.find(&stored.decision)));
        }
        "decisions" => drop(cache.open_decision(stem)),
        "jobs" => {
            for id in names() {
                drop((jobs.find(&id).map(|job| job.outcome()), jobs.batch(&id).and_then(|batch| batch.report(0, 9))));
            }
        }
        "saved" => {
            for plugin in names() {
                saved.keys(&plugin).iter().for_each(|key| drop(saved.get(&plugin, key, u64::MAX)));
            }
        }
        "queries" => drop((handles.live(), Vec::from_iter(names().iter().map(|id| handles.find(id))))),
        "trash" => Trash::of(root).entries().iter().for_each(|entry| drop(entry.obstacle())),
        "provenance" => {
            let (mut tracer, path) = (Tracer::new(workspace, &handles), workspace.input("slope.tif").unwrap());
            let mut steps =
                tracer.trace(&json!({"name": "slope.tif", "files": current_files(&path).unwrap()}), 9).steps;
            steps.iter_mut().for_each(|step| drop(tracer.mark_states(step, sidecars::existing)));
            note::of(&steps);
        }
        other => panic!("nothing here reads {other}"),
    }
}
