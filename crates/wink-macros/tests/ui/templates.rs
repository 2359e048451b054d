use wink_macros::{Params, template};

#[derive(Params)]
struct Review {
    #[serde(rename = "topic")]
    focus: String,
    #[serde(skip)]
    secret: String,
}

#[derive(Params)]
struct Flattened {
    #[serde(flatten)]
    review: Review,
}

#[derive(Params)]
struct Reshaped {
    #[schemars(rename = "b")]
    a: u8,
}

fn main() {
    template!(Review, "Look at ${topci}.");
    template!(Review, "Look at $focus.");
    template!(Review, "Keep $secret.");
    template!(Review, "It costs $5.");
    template!("No params.");
}
