//! The program, run as a user runs it.

mod bad_arguments;
mod inspect;
mod live;
mod promises;
mod replay;
mod saves;
mod sim;
mod support;
