//! The derive macros of repnet.
