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
/// The leaves of a larger layer are packed in runs of so many features, which keeps memory level.
const MOST_HELD: usize = 2_000_000;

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

pub struct Loader {
    name: String,
    node_bytes: usize,
    most_held: usize,
    features: Vec<Entry>,
    leaves: Vec<Entry>,
    next_id: i64,
}

impl Loader {
    pub fn new(connection: &Connection, name: String) -> Result<Self> {
        let length = format!("SELECT length(data) FROM {}", quoted(&format!("{name}_node")));
        let node_bytes = connection.query_one(&length, [], |row| row.get::<_, u32>(0))? as usize;
        Ok(Self { name, node_bytes, most_held: MOST_HELD, features: Vec::new(), leaves: Vec::new(), next_id: ROOT + 1 })
    }

    pub fn add(&mut self, entry: Entry) {
        self.features.push(entry);
    }

    /// Between batches.
    pub fn relieve(&mut self, connection: &Connection) -> Result<()> {
        if self.features.len() >= self.most_held { self.write_leaves(connection) } else { Ok(()) }
    }

    pub fn finish(mut self, connection: &Connection) -> Result<()> {
        let (mut depth, mut level) = if self.leaves.is_empty() {
            (0, std::mem::take(&mut self.features))
        } else {
            self.write_leaves(connection)?;
            (1, std::mem::take(&mut self.leaves))
        };
        while level.len() > self.capacity() {
            (level, depth) = (self.write_level(connection, &mut level, depth, false)?, depth + 1);
        }
        self.write_level(connection, &mut level, depth, true).map(drop)
    }

    fn capacity(&self) -> usize {
        (self.node_bytes - NODE_HEADER) / ENTRY_BYTES
    }

    fn write_leaves(&mut self, connection: &Connection) -> Result<()> {
        let mut features = std::mem::take(&mut self.features);
        let leaves = self.write_level(connection, &mut features, 0, false)?;
        features.clear();
        self.features = features;
        self.leaves.extend(leaves);
        Ok(())
    }

    /// Gives an entry for each node.
    fn write_level(
        &mut self,
        connection: &Connection,
        level: &mut [Entry],
        depth: u16,
        is_root: bool,
    ) -> Result<Vec<Entry>> {
        let table = |suffix: &str| quoted(&format!("{}_{suffix}", self.name));
        let mut write_node =
            connection.prepare(&format!("INSERT OR REPLACE INTO {} VALUES (?1, ?2)", table("node")))?;
        let (head, mut above) =
            (format!("INSERT INTO {}", table(if depth == 0 { "rowid" } else { "parent" })), Vec::new());
        tile(level, self.capacity());
        // Each entry's box gives way to the number of its node, which needs no more memory.
        for entries in level.chunks_mut(self.capacity()) {
            let id = if is_root { ROOT } else { self.next_id };
            let mut node = [if is_root { depth } else { 0 }, entries.len() as u16].map(u16::to_be_bytes).concat();
            for entry in &*entries {
                node.extend(entry.id.to_be_bytes());
                node.extend(entry.edges.map(f32::to_be_bytes).as_flattened());
            }
            node.resize(self.node_bytes, 0);
            write_node.execute(params![id, node])?;
            above.push(Entry::round(id, entries));
            entries.iter_mut().for_each(|entry| entry.edges[0] = f32::from_bits(id as u32));
            self.next_id += 1;
        }
        on_all_cores(|| level.par_sort_unstable_by_key(|entry| entry.id));
        in_statements(connection, &head, 2, level.len(), |statement, first, row| {
            statement.raw_bind_parameter(first, level[row].id)?;
            statement.raw_bind_parameter(first + 1, level[row].edges[0].to_bits())
        })?;
        Ok(above)
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_packed_in_runs_is_whole() {
        for count in [0, 1, 700, 701, 9000] {
            let connection = Connection::open_in_memory().unwrap();
            connection.execute_batch("CREATE VIRTUAL TABLE t USING rtree(id, west, east, south, north)").unwrap();
            let mut loader = Loader { most_held: 700, ..Loader::new(&connection, "t".to_owned()).unwrap() };
            for id in 0..count {
                let [x, y] = [id % 97, id % 89].map(|at| at as f64);
                loader.add(Entry::new(id, [x, y, x, y]));
                loader.relieve(&connection).unwrap();
            }
            loader.finish(&connection).unwrap();
            let asked = "SELECT rtreecheck('t'), (SELECT count(*) FROM t WHERE east < 10)";
            let found = connection.query_one(asked, [], |row| <(String, i64)>::try_from(row)).unwrap();
            assert_eq!(found, ("ok".to_owned(), (0..count).filter(|id| id % 97 < 10).count() as i64));
        }
    }
}
