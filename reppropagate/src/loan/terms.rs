use crate::{Change, EntryEdit, EntrySink, Field, Replicate, Value};
use repnet_netcore::DecodeError;
use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

/// Why a borrower's copy was set to the server's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Value)]
#[non_exhaustive]
pub enum LoanChange {
    /// The component was lent, or its actor came to this owner.
    #[default]
    Lent,
    /// The server's check took another value in place of a write.
    Amended,
    /// The server's check turned a write down.
    Refused,
    /// The server wrote to the component itself.
    Overwritten,
    /// The borrower is on a new link.
    Resumed,
    /// The loan is over here: the server took the component back, or the actor has gone or has
    /// another owner.
    Ended,
}

/// The place of [`Terms::epoch`], whose words come first.
pub(crate) const EPOCH_FIELD: usize = 0;

#[derive(Clone, Debug, Default, crate::Replicate)]
pub(super) struct Terms {
    /// Counts the epochs of all loans on one connection, from 1. It is 0 while nobody may write.
    #[net(when = OwnerOnly)]
    pub(super) epoch: u64,
    #[net(when = OwnerOnly)]
    pub(super) change: LoanChange,
    /// The value that the epoch starts from, as a delta from zeros.
    #[net(when = OwnerOnly)]
    pub(super) value: Vec<u8>,
    #[net(when = SkipOwner)]
    pub(super) stamp: Option<u32>,
}

/// The component that says that its actor's `T` is lent, and tells the owner of each epoch.
///
/// Get one from [`Lender::begin`](super::Lender::begin). The default lets nobody write, and so does
/// the last legal state of an actor that is [too large](crate::Warning::ActorTooLarge). Begin another
/// epoch on that warning.
pub struct Loan<T> {
    pub(super) terms: Terms,
    lent: PhantomData<fn(T)>,
}

impl<T> Loan<T> {
    pub(super) fn new(terms: Terms) -> Self {
        Self { terms, lent: PhantomData }
    }

    /// Whether the owning connection may write.
    pub fn has_borrower(&self) -> bool {
        self.terms.epoch != 0
    }

    /// Why the epoch began.
    pub fn change(&self) -> LoanChange {
        self.terms.change
    }

    /// What [`set_stamp`](Self::set_stamp) was last given.
    pub fn stamp(&self) -> Option<u32> {
        self.terms.stamp
    }

    /// Sets a number that every connection but the owner's gets with the value, such as the moment
    /// at which to draw it.
    pub fn set_stamp(&mut self, stamp: Option<u32>) {
        self.terms.stamp = stamp;
    }
}

impl<T: Replicate> Replicate for Loan<T> {
    const WORDS: usize = Terms::WORDS;
    const HAS_ENTRIES: bool = Terms::HAS_ENTRIES;
    const SINCE_REVISION: u32 = T::SINCE_REVISION;

    fn wire_name() -> Cow<'static, str> {
        format!("repnet::Loan<{}>", T::wire_name()).into()
    }

    fn lent_type() -> Option<TypeId> {
        Some(TypeId::of::<T>())
    }

    fn fields() -> Vec<Field> {
        Terms::fields()
    }

    fn pack(&self, words: &mut [u32], clamped: &mut impl FnMut(usize)) {
        self.terms.pack(words, clamped);
    }

    fn apply_words(
        &mut self,
        old: Option<&[u32]>,
        new: &[u32],
        granted: &impl Fn(usize) -> bool,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        self.terms.apply_words(old, new, granted, changes)
    }

    fn write_entries(&mut self, whole: bool, sink: &mut dyn EntrySink) {
        self.terms.write_entries(whole, sink);
    }

    fn apply_entries(
        &mut self,
        field: usize,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        self.terms.apply_entries(field, edits, changes)
    }
}

impl<T> Default for Loan<T> {
    fn default() -> Self {
        Self::new(Terms::default())
    }
}

impl<T> Clone for Loan<T> {
    fn clone(&self) -> Self {
        Self::new(self.terms.clone())
    }
}

impl<T> fmt::Debug for Loan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loan")
            .field("component", &type_name::<T>())
            .field("epoch", &self.terms.epoch)
            .field("change", &self.terms.change)
            .finish_non_exhaustive()
    }
}
