use crate::store::NamedType;
use repnet_netcore::ActorId;
use repnet_reppropagate::loan::LoanChange;
use std::any::TypeId;

/// See [`Event::Loan`](crate::Event::Loan).
#[derive(Clone, Debug)]
pub struct LoanEvent {
    pub(crate) actor: ActorId,
    pub(crate) component: NamedType,
    pub(crate) change: LoanChange,
    /// Whether this machine was not borrowing the component before.
    pub(crate) is_first: bool,
}

impl LoanEvent {
    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// Whether the component is a `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.component.id == TypeId::of::<T>()
    }

    /// What happened. Of several epochs in quick succession, a client may hear only of the last.
    pub fn change(&self) -> LoanChange {
        self.change
    }
}
