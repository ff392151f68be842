#![no_main]

use whichone::program::{Rows, Sheet};
use whichone_fuzz::survive;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(sheet) = survive(Sheet::read("table", bytes)) else { return };
    assert!((0..sheet.len()).all(|index| !sheet.row(index).to_string().is_empty()));
    if let Some(records) = survive(sheet.records(&mut Default::default())) {
        assert_eq!(records.indexes.len(), sheet.len());
    }
});
