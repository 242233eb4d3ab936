//! Whatever a file holds, it is refused or read as a table with a value for each column.

use proptest::prelude::*;

use super::*;
use crate::testing::{mangled, seeded, unless_refused};

#[derive(Default)]
struct Widths(Vec<usize>);

impl Sink for Widths {
    fn columns(&mut self, columns: Vec<(String, Kind)>) -> Result<()> {
        self.0.push(columns.len());
        Ok(())
    }

    fn record(&mut self, values: &mut dyn Iterator<Item = Datum>) -> Result<()> {
        self.0.push(values.count());
        Ok(())
    }

    fn note(&mut self, _: String) {}

    fn has_fields(&self, _: &csv::StringRecord) -> bool {
        false
    }
}

fn is_refused_or_square(name: &str, bytes: &[u8]) -> bool {
    let (folder, mut widths) = (tempfile::tempdir().unwrap(), Widths::default());
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let read = Input::open(&path, None)
        .and_then(|input| read(&input, &ReadOptions::default(), Default::default(), &mut widths));
    unless_refused(read).is_none() || widths.0.iter().all(|width| *width == widths.0[0])
}

/// A workbook of one sheet, with this as its rows.
fn workbook(rows: &str) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet();
    let mut blank = zip::ZipArchive::new(std::io::Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let (mut out, sheet) = (zip::ZipWriter::new(std::io::Cursor::new(Vec::new())), "xl/worksheets/sheet1.xml");
    let own = blank.index_for_name(sheet);
    (0..blank.len()).filter(|i| Some(*i) != own).for_each(|i| out.raw_copy_file(blank.by_index(i).unwrap()).unwrap());
    out.start_file(sheet, zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut out, format!("<worksheet><sheetData>{rows}</sheetData></worksheet>").as_bytes())
        .unwrap();
    out.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn delimited(text in mangled(&["Report\n\na,b,c\n1,\"x,\ny\",3\n4,5,6\n", "sep=;\na;b\n1,5;2\n", "a\tb\n1\t2\n"]), cut in 0..80_usize) {
        prop_assert!(is_refused_or_square("a.csv", &text.as_bytes()[..cut.min(text.len())]));
    }

    #[test]
    fn json(text in mangled(&[r#"[{"a":1,"b":{"c":[]}},{"b":"]\"","d":null}]"#, "{\"a\":1}\n{\"b\":\"}\"}\n"])) {
        prop_assert!(["a.json", "a.jsonl", "a"].iter().all(|name| is_refused_or_square(name, text.as_bytes())));
    }

    #[test]
    fn xlsx(rows in mangled(&[r#"<row r="1"><c r="A1" t="str"><v>a</v></c><c r="B1" t="str"><v>b</v></c></row>
        <row r="3"><c r="A3"><v>1.5</v></c><c r="B3" t="b"><v>1</v></c></row>"#])) {
        prop_assert!(is_refused_or_square("a.xlsx", &workbook(&rows)));
    }
}
