//! Tables as people save them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use whichone::program::{Rows, Sheet};
use whichone::term::{Result, Terms};

/// The fields of each row as `name=value`, with `|` between rows.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<String> {
    let terms = &mut Terms::default();
    let records = Sheet::read(name, bytes.as_ref())?.records(terms)?;
    let mut rows = vec![vec![]; records.indexes.len()];
    for field in records.fields.rows() {
        rows[field[0].as_count().unwrap()].push(format!("{}={}", terms.plain(field[1]), terms.show(field[2])));
    }
    Ok(Vec::from_iter(rows.iter().map(|row| row.join(" "))).join(" | "))
}

/// The values of one column, whose cells are separated by `|`.
fn column(cells: &str) -> String {
    let rows = String::from_iter(cells.split('|').map(|cell| format!("\"{cell}\",x\n")));
    read("t.csv", format!("v,k\n{rows}")).unwrap().replace(r#"k="x""#, "").replace("v=", "").replace(' ', "")
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let plain = "name,zip,price\nLamp,00501,1234.5\n\"Fan, small\",12345,-2\n";
    let wanted = r#"name="Lamp" zip="00501" price=1234.5 | name="Fan, small" zip="12345" price=-2"#;
    let objects = [
        r#"{"name": "Lamp", "zip": "00501", "price": 1234.5}"#,
        r#"{"name": "Fan, small", "zip": "12345", "price": "-2"}"#,
    ];
    let files = [
        ("t.csv", plain.to_string()),
        ("t.CSV", format!("\u{feff}{}", plain.replace('\n', "\r\n"))),
        ("t.csv", plain.replace('\n', "\r")),
        ("t.csv", format!("Stock\n{plain}\n,,\n  \n")),
        ("t.csv", format!("Stock,,\r\nMade by,Ann,\r\n,,\r\n{plain}")),
        ("t.csv", format!("Made by,Ann\r\n\r\n{plain}")),
        ("t.csv", format!("{plain}Total,,1232.5\n")),
        ("t.csv", plain.replace("price\n", "price\n,,EUR\n")),
        ("t.csv", plain.replace('\n', ",\n")),
        ("t.csv", "zip, name, price\n00501, Lamp, 1234.5\n12345, \"Fan, small\", -2".into()),
        ("t.csv", "sep=;\nname;zip;price\nLamp;00501;1.234,5\nFan, small;12345;-2\n".into()),
        ("t.txt", "name\tzip\tprice\nLamp\t00501\t$1,234.50\nFan, small\t12345\t($2.00)\n".into()),
        ("t.json", format!("[{}]", objects.join(","))),
        ("t.json", format!(r#"{{"count": 2, "rows": [{}]}}"#, objects.join(","))),
        ("stdin", objects.join("\n\n")),
    ];
    for (name, text) in files {
        let (found, mut wanted) = (read(name, &text).unwrap(), Vec::from_iter(wanted.split(' ')));
        let mut found = Vec::from_iter(found.split(' '));
        found.sort();
        wanted.sort();
        assert_eq!(found, wanted, "{text}");
    }
    let utf16 = Vec::from_iter(format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read("t.csv", utf16).unwrap(), wanted);
}

#[test]
fn a_column_is_judged_as_a_whole() {
    assert_eq!(column("1,234|5|n/a|1.5e3|−2|3-"), "1234|5||1500|-2|-3");
    assert_eq!(column("1,234|0,5|1 000"), "1.234|0.5|1000");
    assert_eq!(column("2 kg|3.5 kg|heavy"), r#"2|3.5|"heavy""#);
    assert_eq!(column("2 kg|3 lb"), r#""2kg"|"3lb""#);
    assert_eq!(column("NA|747|US"), r#""NA"|"747"|"US""#);
    assert_eq!(column("1|12345678901234567"), r#""1"|"12345678901234567""#);
    assert_eq!(column("+4412345678|1E5"), r#""+4412345678"|"1E5""#);
    assert_eq!(column("TRUE|false|"), "true|false|");
    assert_eq!(column("31/01/2024|1/2/2024"), r#""2024-01-31"|"2024-02-01""#);
    assert_eq!(column("Jan 5, 2024|March 1, 2023"), r#""2024-01-05"|"2023-03-01""#);
    assert_eq!(column("03/01/2024|1/2/2024"), r#""03/01/2024"|"1/2/2024""#);
}

#[test]
fn odd_shapes() {
    assert_eq!(
        read("t.csv", "name\nred lamp\nfan; small\nkettle\n").unwrap(),
        r#"name="red lamp" | name="fan; small" | name="kettle""#
    );
    assert_eq!(read("t.csv", ",a\n0,1\n1,2\n").unwrap(), "column 1=0 a=1 | column 1=1 a=2");
    assert_eq!(read("t.csv", "a,a\n1,2\n").unwrap(), "a=1 a 2=2");
    assert_eq!(read("t.csv", "a,b,c\n1,,\n2,,\n").unwrap(), "a=1 | a=2");
    assert_eq!(read("t.csv", "a;b\n").unwrap(), "");
    assert_eq!(read("t.csv", "firm,n\nA,1\nB,2\nTotal,7\n").unwrap().matches('|').count(), 2);
    let sheet = Sheet::read("t.csv", b"a;b\n1,50;5 Jan 2024\n").unwrap();
    assert_eq!((sheet.len(), sheet.row(0)), (1, json!({"a": "1,50", "b": "5 Jan 2024"})));
}

#[test]
fn problems_name_their_line() {
    let files: [(&str, &[u8]); 8] = [
        ("long.csv", b"a,b\r\n1,2\r\n3,4,5\r\n6,7\r\n"),
        ("short.csv", b"a,b,c\n1,2,3\n4,5\n"),
        ("quote.csv", b"a,b\n1,\"two\n3,4\n"),
        ("latin.csv", b"a,b\ncaf\xe9,\x1b[2J\n"),
        ("marks.csv", b"a;b\nx;1.234\n"),
        ("comma.jsonl", b"{\"a\": 1}\n{\"a\": 2,}\n"),
        ("list.json", b"[{\"a\": 1}, 2]"),
        ("empty.csv", b"\n"),
    ];
    insta::assert_snapshot!(files.map(|(name, bytes)| read(name, bytes).unwrap_err().to_string()).join("\n\n"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_rows_or_a_message(text in "([,;\t\"\n\r ]|, \"|[a1.é\u{feff}{\\[]){0,30}") {
        if let Err(error) = read("t", text) {
            prop_assert!(error.to_string().starts_with("error: "));
        }
    }
}

#[test]
fn serial_dates_are_told_by_their_column_name() {
    let found = read("t.csv", "StartDate,sales to date,zip,born\n45322,45322,45322,1984\n").unwrap();
    assert_eq!(found, r#"StartDate="2024-01-31" sales to date=45322 zip=45322 born=1984"#);
}
