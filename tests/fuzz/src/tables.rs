//! Delimited text, from its encoding to its typed rows.

use geowarrant_geo::{Source, read_table};
use geowarrant_workspace::Workspace;

use super::{Parser, scratch_folder, texts};

pub const TABLES: Parser = Parser {
    name: "tables",
    check: every_surveyed_row_can_be_read,
    seeds: || {
        texts(&[
            "name,lon,lat,zip,open\n\"Aach, \"\"Ost\"\"\",8.85,47.84,01234,true\nBern,7.44,46.95,3011,false\n",
            "\u{feff}sep=;\r\nSites in 2024\r\n\r\nOrt;X;Y;Wert\r\n;(m);(m);%\r\nA;500.000,5;5.200.000;1,5\r\nSumme;;;1,5\r\n",
            "day\twhen\twkt\tsize\n2024-02-29\t2024-02-29T10:00:00+01:00\tPOINT (1 2)\t1e3\n# note\n2024-03-01\tNA\t\t-1 000\n",
            "a\0,\0b\0\n\u{0}1\0,\u{0}2\0",
        ])
    },
};

fn every_surveyed_row_can_be_read(content: &[u8]) {
    let folder = scratch_folder("tables");
    std::fs::write(folder.join("table.csv"), content).unwrap();
    let path = Workspace::open(&[folder]).and_then(|workspace| workspace.input("table.csv")).unwrap();
    for sheet in read_table(&Source::plain(path)).iter().flat_map(|sheets| sheets.iter()) {
        let (mut rows, mut count) = (sheet.rows().unwrap(), 0);
        while let Some(columns) = rows.next(sheet, &vec![true; sheet.columns.len()]).unwrap() {
            count += columns[0].as_ref().unwrap().len() as u64;
        }
        assert_eq!(count, sheet.row_count);
    }
}
