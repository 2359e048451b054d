use fastrand::Rng;
use insta::assert_snapshot;
use serde_json::{Map, Value, json};

use super::Validator;

const NAMES: [&str; 3] = ["a", "b", "x1"];

fn value(rng: &mut Rng, depth: u8) -> Value {
    let plain = json!([null, true, -1, 0, 1, 1.0, 1.5, 2, u64::MAX, "", "a", "é1", "12"]);
    match if depth == 0 { 0 } else { rng.u8(..4) } {
        2 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        3 => some_fields(rng, |rng| value(rng, depth - 1)),
        _ => rng.choice(plain.as_array().unwrap()).unwrap().clone(),
    }
}

fn some_fields(rng: &mut Rng, mut field: impl FnMut(&mut Rng) -> Value) -> Value {
    let names: Vec<_> = NAMES.into_iter().filter(|_| rng.bool()).collect();
    let fields = names.into_iter().map(|name| (name.to_owned(), field(rng)));
    Value::Object(fields.collect())
}

fn schema(rng: &mut Rng, depth: u8) -> Value {
    if rng.u8(..8) == 0 {
        return rng.bool().into();
    }
    let keywords = "type type enum const minimum exclusiveMaximum multipleOf minLength maxItems \
        minProperties pattern uniqueItems required dependentRequired minContains $ref \
        properties properties patternProperties dependentSchemas additionalProperties items contains \
        propertyNames not if then else unevaluatedProperties unevaluatedItems allOf anyOf oneOf prefixItems";
    let keywords: Vec<_> =
        keywords.split_whitespace().take(if depth == 0 { 15 } else { 99 }).collect();
    let mut members = Map::new();
    for _ in 0..rng.u8(1..4) {
        let keyword = *rng.choice(&keywords).unwrap();
        let member = match keyword {
            "type" => json!(rng.choice(super::schema::TYPES)),
            "enum" => json!([value(rng, 1), value(rng, 0)]),
            "const" => value(rng, 1),
            "minimum" | "exclusiveMaximum" | "multipleOf" => json!(rng.choice([0.5, 1.0, 2.0])),
            "minLength" | "maxItems" | "minProperties" | "minContains" => json!(rng.u8(..3)),
            "pattern" => json!(rng.choice([
                r"^\d+$",
                r"^\w",
                if cfg!(feature = "lookaround") { "^(?!a)" } else { "a" }
            ])),
            "uniqueItems" => json!(true),
            "required" => json!([rng.choice(NAMES)]),
            "dependentRequired" => json!({"a": ["b"]}),
            "$ref" => json!("#/$defs/list"),
            "properties" | "dependentSchemas" => some_fields(rng, |rng| schema(rng, depth - 1)),
            "patternProperties" => json!({r"\d": schema(rng, depth - 1)}),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                json!([schema(rng, depth - 1), schema(rng, depth - 1)])
            }
            _ => schema(rng, depth - 1),
        };
        members.insert(keyword.to_owned(), member);
    }
    Value::Object(members)
}

#[test]
fn verdicts_are_those_of_the_jsonschema_crate() {
    let (rng, mut verdicts) = (&mut Rng::with_seed(12), [0, 0]);
    let list = json!({"type": ["array", "number"], "items": {"$ref": "#/$defs/list"}});
    for _ in 0..1500 {
        let schema = json!({"allOf": [schema(rng, 2)], "$defs": {"list": list}});
        let (ours, oracle) = (Validator::new(&schema), jsonschema::validator_for(&schema));
        let (ours, oracle) = (ours.unwrap(), oracle.unwrap());
        for value in (0..30).map(|_| value(rng, 2)) {
            assert_eq!(ours.check(&value).is_ok(), oracle.is_valid(&value), "{value} in {schema}");
            verdicts[usize::from(oracle.is_valid(&value))] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 10_000), "{verdicts:?}");
}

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
        (json!({"$dynamicRef": "#a"}), Value::Null),
    ];
    let faults = cases.map(|(schema, value)| Validator::new(&schema)?.check(&value));
    assert_snapshot!(faults.map(Result::unwrap_err).join("\n"));
}

#[test]
fn a_schema_without_end_accepts_nothing_and_deep_values_are_checked() {
    let again = json!({"$ref": "#"});
    for schema in [json!({"not": again}), json!({"anyOf": [again, again]})] {
        assert!(
            Validator::new(&schema).unwrap().check(&json!(1)).unwrap_err().contains("too large")
        );
    }
    let nested =
        Validator::new(&json!({"anyOf": [{"items": again, "type": "array"}, {"const": 1}]}))
            .unwrap();
    let wrap = |core: u8| (0..128).fold(json!(core), |inner, _| json!([inner]));
    assert_eq!(nested.check(&wrap(1)), Ok(()));
    assert!(nested.check(&wrap(2)).unwrap_err().starts_with("`0.0.0."));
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
        union.check(&chain(json!({"tag": 9}))).unwrap_err().ends_with(".next`: `next` is missing")
    );
    assert!(
        union.check(&chain(json!({"tag": 12}))).unwrap_err().contains(".tag`: 12 is not 0, or")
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
