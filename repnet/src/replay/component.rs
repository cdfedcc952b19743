use crate::reflect::ComponentShape;
use crate::store::is_builtin;
use std::fmt;

/// A type of component, as a [`Replay`](super::Replay) describes it.
#[derive(Clone, Copy)]
pub struct RecordedComponent<'a>(pub(super) &'a ComponentShape);

impl<'a> RecordedComponent<'a> {
    /// Its wire name. That of sub-objects is `SubObjects<Name>`.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Whether it is one of those in which repnet keeps owners, attachments and players.
    pub fn is_builtin(self) -> bool {
        is_builtin(self.name())
    }

    /// The wire names of its fields, in declared order.
    pub fn field_names(self) -> impl Iterator<Item = &'a str> {
        self.0.fields.iter().map(|field| &*field.name)
    }
}

impl fmt::Debug for RecordedComponent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.name(), Vec::from_iter(self.field_names()))
    }
}
