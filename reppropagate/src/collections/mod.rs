//! Collections that record their own edits, so that only what changed is encoded.

mod item_mut;
mod items;
mod list;
mod log;
mod map;
mod set;
mod sub_objects;

pub use item_mut::ItemMut;
pub use list::NetList;
pub use map::{MapEntry, MapIter, NetMap};
pub use set::{NetSet, SetIter};
pub use sub_objects::SubObjects;
