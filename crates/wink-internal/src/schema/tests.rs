use insta::assert_snapshot;
use serde_json::{Value, json};

use super::Validator;

#[test]
fn a_fault_names_its_place_in_the_value_or_the_schema() {
    let point =
        json!({"properties": {"x": {"minimum": 0, "exclusiveMinimum": true}}, "type": "object"});
    let cases = [
        (json!({"required": ["a", "b"], "additionalProperties": false}), json!({"c": 1})),
        (json!({"items": {"anyOf": [point, {"type": "null"}]}}), json!([null, {"x": 0}, 3])),
        (json!({"items": [{"enum": ["a", "b"]}], "additionalItems": false}), json!(["c", 1])),
        (json!({"maxLength": 3, "pattern": "^[[a]"}), json!("b".repeat(999))),
        (json!({"items": {"multipleOf": 0.1}, "uniqueItems": true}), json!([0.3, 0.35, 1, 1.0])),
        (
            json!({"$ref": "T#it", "$defs": {"t": {"$id": "T", "not": {"$anchor": "it", "const": 1}}}}),
            json!(2),
        ),
        (json!({"properties": {"a": {"type": "text"}}}), Value::Null),
        (json!({"items": {"$ref": "other.json"}}), Value::Null),
    ];
    let faults = cases.map(|(schema, value)| Validator::new(&schema)?.check(&value));
    let faults = faults.map(|fault| fault.unwrap_err().to_string());
    assert_snapshot!(faults.join("\n"));
}

#[test]
fn deep_values_are_checked() {
    let again = json!({"$ref": "#"});
    let nested =
        Validator::new(&json!({"anyOf": [{"items": again, "type": "array"}, {"const": 1}]}))
            .unwrap();
    let wrap = |core: u8| (0..128).fold(json!(core), |inner, _| json!([inner]));
    assert_eq!(nested.check(&wrap(1)), Ok(()));
    assert!(nested.check(&wrap(2)).unwrap_err().to_string().starts_with("`0.0.0."));
}

#[test]
fn a_recursive_tagged_union_is_checked_by_its_tags() {
    let variant = |tag: u8| {
        let fields =
            json!({"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}, "tag": {"const": tag}});
        json!({"type": "object", "properties": fields, "required": ["next"]})
    };
    let union = Validator::new(&json!({"oneOf": (0..12).map(variant).collect::<Value>()})).unwrap();
    let chain = |last| (0..30).fold(last, |next, _| json!({"next": next, "tag": 11}));
    assert_eq!(union.check(&chain(Value::Null)), Ok(()));
    assert!(
        union
            .check(&chain(json!({"tag": 9})))
            .unwrap_err()
            .to_string()
            .ends_with(".next`: `next` is missing")
    );
    assert!(
        union
            .check(&chain(json!({"tag": 12})))
            .unwrap_err()
            .to_string()
            .contains(".tag`: 12 is not 0, or")
    );
}

#[test]
fn patterns_are_read_as_ecmascript_reads_them() {
    let cases = [
        (r"^[\w--]+$", "a-b", "é"),
        (r"^[+--]+$", "+,-", "."),
        (r"^[.-\w]+$", "a.-", "/"),
        (r"^[\w-.]+$", "a.-", "/"),
        (r"^[a-c-]+$", "b-", "d"),
        (r"^[^\0]\cI\<\d\>$", "a\t<1>", "\0\t<1>"),
    ];
    for (pattern, fits, unfit) in cases {
        let validator = Validator::new(&json!({"pattern": pattern})).unwrap();
        assert!(
            validator.check(&json!(fits)).is_ok() && validator.check(&json!(unfit)).is_err(),
            "{pattern}"
        );
    }
}

#[test]
fn schemas_as_generators_write_them_are_understood() {
    let text = json!({"type": "string"});
    let cases = [
        json!({"type": ["string", "string"], "examples": "a", "deprecated": "no", "allOf": []}),
        json!({"$id": "My Tool", "allOf": [{"$id": "#/properties/a", "type": "string"}]}),
        json!({"$ref": "#it", "definitions": {"a": {"$id": "#it", "type": "string"}}}),
        json!({"$ref": "#/$defs/Page<Größe [1]>", "$defs": {"Page<Größe [1]>": text}}),
        json!({"$id": "#", "format": 1, "allOf": [{"$id": "Page<User>", "type": "string"}]}),
        json!({"$ref": "#/components/schemas/{\"5%\"#}", "components": {"schemas": {"{\"5%\"#}": text}}}),
        json!({"$ref": "#/items/0", "items": [text]}),
        json!({"$ref": "#/$defs/a/anyOf/0", "$defs": {"a": {"anyOf": [text, true]}}}),
        json!({"type": "string", "dependencies": {"a": {"items": [text]}, "b": ["a"]}}),
        json!({"oneOf": (0..1500).map(|n| json!({"const": format!("{n}")})).collect::<Value>()}),
    ];
    for schema in cases {
        let validator = Validator::new(&schema).unwrap();
        assert_eq!(validator.check(&json!("1400")), Ok(()), "{schema}");
        let fault = validator.check(&json!(1)).unwrap_err().to_string();
        assert!(fault.starts_with("1 is not"), "{fault}");
    }
}

#[test]
fn references_that_loop_or_multiply_are_refused() {
    let next = |n: u8| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let doubling = (0..40).map(|n| (n.to_string(), json!({"allOf": [next(n), next(n)]})));
    let by_anchor = json!({"$anchor": "a", "dependentSchemas": {"b": {"$ref": "#a"}}});
    for schema in
        [json!({"not": {"$ref": "#"}}), by_anchor, json!({"$defs": doubling.collect::<Value>()})]
    {
        assert!(Validator::new(&schema).unwrap_err().to_string().contains("in a circle"));
    }
}

#[test]
fn an_empty_tuple_still_has_a_rest() {
    let empty = Validator::new(&json!({"items": [], "additionalItems": false})).unwrap();
    assert!(empty.check(&json!([])).is_ok() && empty.check(&json!([1])).is_err());
}
