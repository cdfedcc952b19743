//! What the macros accept through each crate that exports them, and how they refuse the rest.

mod calls;
mod roots;

#[test]
fn misuse_is_an_error_that_points_at_the_attribute_and_says_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/macros/misuse/*.rs");
}
