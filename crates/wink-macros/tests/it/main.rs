//! What the macros make, for a user of the single crates. The manual covers users of the facade.
#![cfg(test)]

mod reducers;
mod templates;
mod tools;

#[test]
fn mistakes_do_not_compile_and_say_why() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
