//! The grammar of a chunk, which `docs/wire/state.md` defines. The receiver and the meter both read
//! through it, and neither knows the order of the bits.
//!
//! ```text
//! chunk     = item… padding                                        Items
//! item      = gap op [delta | whole | removal | piece | extension] Items
//! removal   = reason [id]                                          Items
//! delta     = form errors [entries]                                Forms
//! whole     = head words entries                                   WholeHead
//! piece     = head bytes                                           Piece
//! entries   = (table entry…)…                                      Tables, read_entry
//! ```
//!
//! The receiver's hot loop has a shortcut for deltas in the current form, which a test holds equal
//! to this.

mod entries;
mod form;
mod items;
mod piece;
mod whole;

pub(crate) use entries::{Entry, Tables, read_entry};
pub(crate) use form::{Form, Forms, INVALID_FORM, PEEK_BITS};
pub(crate) use items::{Item, Items};
pub(crate) use piece::{INVALID_PIECE, Piece};
pub(crate) use whole::WholeHead;
