//! The game of the tutorial, as it is taken to a browser.

#![allow(dead_code, unreachable_pub, reason = "each target uses half of it")]

include!(concat!(env!("OUT_DIR"), "/tutorial-browser.rs"));
