//! Reading datasets.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use wink_evals::Dataset;

fn read(name: &str, text: &str) -> Value {
    let dataset: Dataset = Dataset::parse(name, text).unwrap();
    dataset.samples().iter().map(|s| json!([s.id, s.input, s.expected])).collect()
}

fn fault(name: &str, text: &str) -> String {
    Dataset::<Value, Value>::parse(name, text).unwrap_err().to_string()
}

#[test]
fn csv_reads_alike_however_it_was_saved() {
    let clean = json!([["a", {"code": "007"}, "x, y\nz"], ["b", {"code": ""}, null]]);
    for text in [
        "id,code,expected\na,007,\"x, y\nz\"\nb,,",
        "\u{feff}ID;code;Expected\r\na;007;\"x, y\r\nz\"\r\n\r\n;;\r\nb;;\r\n",
        "id\tcode\texpected\ra\t007\t\"x, y\rz\"\rb\t\t\r",
        "Expected results, by id\n\nsep=;\nid;code;expected\na;007;\"x, y\nz\"\nid;code;expected\nb;;",
        "Cases,,,,\n,expected , id, code,\n,\"x, y\nz\", a, 007,\n,,b,,\n,,,,\n",
    ] {
        assert_eq!(read("cases.csv", text), clean, "{text:?}");
    }
}

#[test]
fn json_lines_may_have_blank_lines_notes_and_no_ids() {
    let text = "\u{feff}{\"ID\": 7, \"input\": {\"q\": 1}, \"expected\": [2], \"note\": 1}\r\n\n {\"input\": \"x\"}\n";
    assert_eq!(read("cases.txt", text), json!([["7", {"q": 1}, [2]], ["2", "x", null]]));
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let faults = [
        fault("d.csv", "Title\nid,q,expected\n\na,\"1\n2\",x\n\n\nb,1,2,3"),
        fault("d.csv", "id,q,expected\na,1"),
        fault("d.csv", "id,q,expected\na,1,x\nb,1,\"x\nc,2,y\n"),
        fault("d.csv", "id,q,Q\n"),
        fault("d.csv", "id,,expected\na,1,x"),
        fault("d.csv", "id,q\na,1\n\na,2"),
        fault("d.csv", "id,q\n\n"),
        fault("d.jsonl", "{\"input\": 1}\n\n{\"input\": }"),
        fault("d.jsonl", "{\"id\": \"a\", \"question\": 1}"),
        fault("d.json", "[{\"input\": 1}]"),
    ];
    insta::assert_snapshot!(faults.join("\n"));
}

#[test]
fn a_typed_dataset_converts_cells_and_names_what_does_not_fit() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Order {
        zip_code: String,
        count: u8,
        gift: Option<bool>,
    }
    let parse = |text| Dataset::<Order, f64>::parse("orders.csv", text);
    let orders = parse("Zip Code,COUNT,gift,expected\n01234,3,,1.5").unwrap();
    let sample = &orders.samples()[0];
    assert_eq!(sample.input, Order { zip_code: "01234".into(), count: 3, gift: None });
    assert_eq!(sample.expected.to_string(), "1.5");

    let error = parse("zip_code,count,expected\n1,3,1\n2,many,1").unwrap_err();
    assert_eq!(error.line(), Some(3));
    assert!(error.to_string().contains("count: invalid type"), "{error}");
}

#[test]
fn a_file_that_is_not_utf8_is_refused_with_the_remedy() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"\xff\xfei\0d\0").unwrap();
    let error = Dataset::<Value, Value>::load(&file).unwrap_err().to_string();
    assert!(error.contains("save it as \"CSV UTF-8\""), "{error}");
}
