//! `template!` and `Params`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use wink_macros::{Params, template};
use wink_prompt::{Prompt, Section};

#[derive(Deserialize, JsonSchema, Params)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only templates read the fields")]
struct Order {
    unit_price: u32,
    #[serde(rename = "item")]
    name: String,
    r#type: String,
}

#[derive(Deserialize, JsonSchema, Params)]
#[expect(dead_code, reason = "only templates read the fields")]
struct Shop {
    city: String,
}

#[test]
fn a_checked_template_renders_under_the_names_that_serde_reads() {
    let body = template!(Order, Shop, "$type ${item}s at $$$unitPrice in $city, $$not");
    let section = Section::new("order", "Order", body).params::<Order>();
    let prompt = Prompt::builder("ns", "key").params::<Shop>().section(section).build().unwrap();

    let params = json!({"unitPrice": 3, "item": "pen", "type": "Red", "city": "Oslo"});
    assert!(prompt.render(params).unwrap().text().ends_with("Red pens at $3 in Oslo, $not"));
}
