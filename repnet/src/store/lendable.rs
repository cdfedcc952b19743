//! A type of component that can be lent, with the code that is compiled for it.

use super::columns::Columns;
use super::named_type::NamedType;
use super::surrogate::Mapping;
use repnet_netcore::{ActorIndex, DecodeError};
use repnet_reppropagate::loan::{Borrower, Lender, LentFields, Loan, LoanChange, LoanError};
use repnet_reppropagate::{Change, ComponentId, Registry};
use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::time::Duration;

/// One component of one actor, as a loan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LoanKey {
    pub(crate) actor: ActorIndex,
    /// A place among the catalog's lendable types.
    pub(crate) lendable: usize,
}

pub(crate) struct Lendable {
    pub(crate) fields: LentFields,
    /// Its [`Loan`].
    pub(crate) loan: ComponentId,
    /// What its column holds.
    pub(crate) rust_type: NamedType,
    wire_type: TypeId,
    fields_in: fn(&Registry) -> Option<LentFields>,
    pub(crate) code: Box<dyn LoanCode>,
}

impl Lendable {
    pub(crate) fn of<M: Mapping>(registry: &Registry) -> Option<Self> {
        Some(Self {
            fields: LentFields::of::<M::Wire>(registry)?,
            loan: registry.id_of::<Loan<M::Wire>>()?,
            rust_type: NamedType::of::<M::Stored>(),
            wire_type: TypeId::of::<M::Wire>(),
            fields_in: LentFields::of::<M::Wire>,
            code: Box::new(CodeFor::<M>(PhantomData)),
        })
    }

    pub(crate) fn component(&self) -> ComponentId {
        self.fields.component()
    }

    /// Those that a link of this revision carries. `None` if it lacks the type.
    pub(crate) fn fields_at(
        &self,
        registry: &Registry,
        revision: Option<u32>,
    ) -> Option<LentFields> {
        match revision {
            Some(revision) => (self.fields_in)(&registry.at_revision(revision)),
            None => Some(self.fields.clone()),
        }
    }

    /// A foreign type goes by its own name and by its surrogate's.
    pub(crate) fn is<T: 'static>(&self) -> bool {
        [self.rust_type.id, self.wire_type].contains(&TypeId::of::<T>())
    }
}

/// A lender or a borrower, applied to the store. The actor must have the component.
pub(crate) trait LoanCode: Send + Sync {
    /// Appends the actors whose component has been written in this tick.
    fn find_written(&self, columns: &Columns, actors: &mut Vec<ActorIndex>);

    /// Starts an epoch, and gives the actor its loan.
    fn begin(
        &self,
        columns: &mut Columns,
        at: (&mut Lender<LoanKey>, LoanKey),
        fields: &LentFields,
        change: LoanChange,
    ) -> Result<(), LoanError>;

    /// Gives the actor a loan that no client may write under.
    fn lend_to_no_client(&self, columns: &mut Columns, actor: ActorIndex);

    fn set_stamp(&self, columns: &mut Columns, actor: ActorIndex, stamp: u32);

    fn is_overwritten(&self, columns: &mut Columns, at: (&mut Lender<LoanKey>, LoanKey)) -> bool;

    /// Applies the newest write.
    fn accept(
        &self,
        columns: &mut Columns,
        at: (&mut Lender<LoanKey>, LoanKey),
    ) -> Result<(), LoanError>;

    /// Takes the value out of an `Option` of the replicated type.
    fn assign(&self, columns: &mut Columns, actor: ActorIndex, value: &mut dyn Any);

    /// `None` unless the actor's loan lets its owner write. Inside is why its epoch began, or `None`
    /// if the borrower is in that epoch already.
    fn offer(
        &self,
        columns: &Columns,
        at: (&Borrower<LoanKey>, LoanKey),
    ) -> Option<Option<LoanChange>>;

    /// Enters the epoch of the actor's loan.
    fn borrow(
        &self,
        columns: &mut Columns,
        at: (&mut Borrower<LoanKey>, LoanKey),
        fields: &LentFields,
        since: Duration,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError>;

    /// `None` if the game has not written it since the last call.
    fn capture(
        &self,
        columns: &mut Columns,
        at: (&mut Borrower<LoanKey>, LoanKey),
        now: Duration,
        clamped: &mut dyn FnMut(usize),
    ) -> Option<Result<(), LoanError>>;
}

struct CodeFor<M>(PhantomData<fn(M)>);

impl<M: Mapping> CodeFor<M> {
    /// For a use that is no write.
    fn visit<R>(
        columns: &mut Columns,
        actor: ActorIndex,
        visit: impl FnOnce(&mut M::Wire) -> R,
    ) -> R {
        let stored = columns.of_mut::<M::Stored>().and_then(|column| column.get_unmarked(actor));
        M::visit(stored.expect("a loan ends with its component"), visit)
    }
}

impl<M: Mapping> LoanCode for CodeFor<M> {
    fn find_written(&self, columns: &Columns, actors: &mut Vec<ActorIndex>) {
        if let Some((values, loans)) = columns.of::<M::Stored>().zip(columns.of::<Loan<M::Wire>>())
        {
            actors.extend(
                values.written().map(|it| it.0).filter(|&actor| loans.get(actor).is_some()),
            );
        }
    }

    fn begin(
        &self,
        columns: &mut Columns,
        (lender, key): (&mut Lender<LoanKey>, LoanKey),
        fields: &LentFields,
        change: LoanChange,
    ) -> Result<(), LoanError> {
        let loan =
            Self::visit(columns, key.actor, |value| lender.begin(key, fields, value, change))?;
        *columns.edit(key.actor) = loan;
        Ok(())
    }

    fn lend_to_no_client(&self, columns: &mut Columns, actor: ActorIndex) {
        *columns.edit(actor) = Loan::<M::Wire>::default();
    }

    fn set_stamp(&self, columns: &mut Columns, actor: ActorIndex, stamp: u32) {
        columns.edit::<Loan<M::Wire>>(actor).set_stamp(Some(stamp));
    }

    fn is_overwritten(
        &self,
        columns: &mut Columns,
        (lender, key): (&mut Lender<LoanKey>, LoanKey),
    ) -> bool {
        Self::visit(columns, key.actor, |value| lender.is_overwritten(key, value))
    }

    fn accept(
        &self,
        columns: &mut Columns,
        (lender, key): (&mut Lender<LoanKey>, LoanKey),
    ) -> Result<(), LoanError> {
        if let Some(write) = lender.write(key) {
            // It was decoded once as it came, so only a game's own codec can fail now.
            M::write(columns.edit(key.actor), |value| write.apply(value))
                .map_err(|_| LoanError::Unencodable)?;
        }
        Self::visit(columns, key.actor, |value| lender.accept(key, value))
    }

    fn assign(&self, columns: &mut Columns, actor: ActorIndex, value: &mut dyn Any) {
        if let Some(new) = value.downcast_mut::<Option<M::Wire>>().and_then(Option::take) {
            M::write(columns.edit(actor), |value| *value = new);
        }
    }

    fn offer(
        &self,
        columns: &Columns,
        (borrower, key): (&Borrower<LoanKey>, LoanKey),
    ) -> Option<Option<LoanChange>> {
        columns.get::<M::Stored>(key.actor)?;
        let loan = columns.get::<Loan<M::Wire>>(key.actor).filter(|loan| loan.has_borrower())?;
        Some((!borrower.is_in(key, loan)).then(|| loan.change()))
    }

    fn borrow(
        &self,
        columns: &mut Columns,
        (borrower, key): (&mut Borrower<LoanKey>, LoanKey),
        fields: &LentFields,
        since: Duration,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let (values, loans) =
            columns.pair_mut::<M::Stored, Loan<M::Wire>>().expect("both are in the protocol");
        let loan = loans.get(key.actor).expect("it has made an offer");
        M::write(values.get_or_default(key.actor), |value| {
            borrower.begin(key, fields, loan, value, since, changes).map(drop)
        })
    }

    fn capture(
        &self,
        columns: &mut Columns,
        (borrower, key): (&mut Borrower<LoanKey>, LoanKey),
        now: Duration,
        clamped: &mut dyn FnMut(usize),
    ) -> Option<Result<(), LoanError>> {
        let stored = columns.of_mut::<M::Stored>()?.take_written(key.actor)?;
        Some(M::visit(stored, |value| borrower.capture(key, value, now, clamped)))
    }
}
