#![doc = include_str!("../README.md")]

mod error;
mod fields;
mod http;
mod inspector;
mod label;
mod live;
mod metrics;
mod question;
mod recorded;
mod scene;
mod search;
mod view;

pub use error::InspectorError;
pub use inspector::{Inspector, Page, ShownReplay};
