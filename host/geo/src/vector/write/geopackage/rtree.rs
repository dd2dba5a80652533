//! Filling an empty R*Tree of SQLite's from the bottom up, by Sort-Tile-Recursive (Leutenegger et al. 1997).
//! Its nodes are laid out as the opening comment of SQLite's `rtree.c` says.

use rayon::prelude::*;
use rusqlite::{Connection, Result, params};

use super::in_statements;
use crate::Bounds;
use crate::threads::on_all_cores;
use crate::vector::fidelity::quoted;

const ROOT: i64 = 1;
/// The depth, and the count of entries.
const NODE_HEADER: usize = 4;
const ENTRY_BYTES: usize = 24;

/// A feature or a node.
#[derive(Clone, Copy)]
pub struct Entry {
    id: i64,
    /// West, east, south and north, rounded outwards.
    edges: [f32; 4],
}

impl Entry {
    pub fn new(id: i64, [west, south, east, north]: Bounds) -> Self {
        let down = |edge: f64| if f64::from(edge as f32) > edge { (edge as f32).next_down() } else { edge as f32 };
        Self { id, edges: [down(west), -down(-east), down(south), -down(-north)] }
    }

    fn round(id: i64, entries: &[Self]) -> Self {
        let widen = |a: [f32; 4], b: [f32; 4]| [a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])];
        Self { id, edges: entries.iter().map(|entry| entry.edges).reduce(widen).unwrap_or_default() }
    }
}

pub fn load(connection: &Connection, name: &str, mut level: Vec<Entry>) -> Result<()> {
    let table = |suffix: &str| quoted(&format!("{name}_{suffix}"));
    let size: u32 =
        connection.query_one(&format!("SELECT length(data) FROM {}", table("node")), [], |row| row.get(0))?;
    let (capacity, mut next_id) = ((size as usize - NODE_HEADER) / ENTRY_BYTES, ROOT + 1);
    let mut write_node = connection.prepare(&format!("INSERT OR REPLACE INTO {} VALUES (?1, ?2)", table("node")))?;
    for depth in 0u16.. {
        let (is_root, mut above) = (level.len() <= capacity, Vec::new());
        tile(&mut level, capacity);
        // Each entry's box gives way to the number of its node, which needs no more memory.
        for entries in level.chunks_mut(capacity) {
            let id = if is_root { ROOT } else { next_id };
            let mut node = [if is_root { depth } else { 0 }, entries.len() as u16].map(u16::to_be_bytes).concat();
            for entry in &*entries {
                node.extend(entry.id.to_be_bytes());
                node.extend(entry.edges.map(f32::to_be_bytes).as_flattened());
            }
            node.resize(size as usize, 0);
            write_node.execute(params![id, node])?;
            above.push(Entry::round(id, entries));
            entries.iter_mut().for_each(|entry| entry.edges[0] = f32::from_bits(id as u32));
            next_id += 1;
        }
        on_all_cores(|| level.par_sort_unstable_by_key(|entry| entry.id));
        let head = format!("INSERT INTO {}", table(if depth == 0 { "rowid" } else { "parent" }));
        in_statements(connection, &head, 2, level.len(), |statement, first, row| {
            statement.raw_bind_parameter(first, level[row].id)?;
            statement.raw_bind_parameter(first + 1, level[row].edges[0].to_bits())
        })?;
        if is_root {
            break;
        }
        level = above;
    }
    Ok(())
}

/// Orders entries so that each run of `capacity` lies close together.
fn tile(entries: &mut [Entry], capacity: usize) {
    let along = |axis: usize| {
        let middle = move |entry: &Entry| entry.edges[2 * axis] + entry.edges[2 * axis + 1];
        move |a: &Entry, b: &Entry| middle(a).total_cmp(&middle(b))
    };
    let strip = capacity * (entries.len().div_ceil(capacity).isqrt() + 1);
    on_all_cores(|| {
        entries.par_sort_unstable_by(along(0));
        entries.par_chunks_mut(strip).for_each(|strip| strip.sort_unstable_by(along(1)));
    });
}
