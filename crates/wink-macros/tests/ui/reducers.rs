use wink_macros::{Stored, reducers};

#[derive(Stored)]
struct Nameless;

#[reducers]
impl Nameless {
    #[reducer]
    fn add(&self, event: u8) {}
}

#[reducers]
impl Nameless {
    fn unmarked(&mut self, event: &u8) {}
}

fn main() {}
