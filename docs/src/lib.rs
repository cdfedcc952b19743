//! Compiles and runs the examples in the README and the manual.

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $module {}
    )*};
}

pages! {
    readme = "../../README.md",
}
