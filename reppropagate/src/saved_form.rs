//! A component as a save holds it, where that is not what the wire carries.

use crate::Replicate;

/// A wrapper with the name of the component inside it, and the fields that are saved of that.
pub trait SavedForm: Replicate {
    /// The component.
    type Of: Replicate;

    /// Puts one inside.
    fn wrap(component: Self::Of) -> Self;
    /// Takes it out.
    fn unwrap(self) -> Self::Of;
}

/// Is told the saved form of a `T`, which only that type's derive can name.
pub trait FormVisitor<T> {
    /// What it makes of that.
    type Output;

    /// The form is `S`.
    fn visit<S: SavedForm<Of = T>>(self) -> Self::Output;
}
