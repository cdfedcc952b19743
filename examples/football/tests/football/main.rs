//! The rules, with no window and in virtual time.

mod figures;
mod saves;
mod sessions;
