//! How a column's values become the replicated type that describes them.

use repnet_reppropagate::Replicate;
use std::marker::PhantomData;

/// A replicated type that stands in for one which the game does not own, such as an engine's
/// transform.
///
/// Register it with [`ProtocolBuilder::foreign`](crate::ProtocolBuilder::foreign). The world then
/// stores the foreign type: add it with [`insert_foreign`](crate::ActorMut::insert_foreign), and
/// `get`, `get_mut`, `iter` and `remove` it as any other. The surrogate's fields are what travels,
/// so their attributes apply, and it is the surrogate that a [`Changed`](crate::Changed) event and
/// [`interpolated`](crate::World::interpolated) name.
///
/// ```
/// # mod engine { #[derive(Default)] pub struct Transform { pub at: [f32; 3], pub scale: f32 } }
/// use repnet::{Surrogate, prelude::*, testing::Harness};
///
/// #[derive(Replicate, Default)]
/// struct NetTransform {
///     #[net(location, step = 0.01)]
///     at: [f32; 3],
/// }
///
/// impl Surrogate for NetTransform {
///     type Foreign = engine::Transform;
///
///     fn from_foreign(transform: &engine::Transform) -> Self {
///         Self { at: transform.at }
///     }
///
///     fn write_to(&self, transform: &mut engine::Transform) {
///         transform.at = self.at;
///     }
/// }
///
/// #[derive(Replicate, Default)]
/// struct Crate;
///
/// let protocol = Protocol::builder("yard").component::<Crate>().foreign::<NetTransform>().build()?;
/// let mut net = Harness::new(&protocol);
/// let client = net.join();
/// let transform = engine::Transform { at: [1.0, 2.0, 3.0], scale: 1.0 };
/// let id = net.server().spawn_everywhere(Crate)?.insert_foreign(transform)?.id();
/// net.tick();
/// assert_eq!(net.client(client).get::<engine::Transform>(id)?.at, [1.0, 2.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// A surrogate is made anew for each use, so it cannot hold a `NetList`, `NetMap` or `NetSet`. The
/// foreign type need not keep every number: an update writes all that this client is being sent,
/// changed or not. It must keep strings, lists and references as they were given.
pub trait Surrogate: Replicate {
    /// The type that it stands in for. A client's copy starts as its default.
    type Foreign: Default + Send + 'static;

    /// Takes what is to be replicated from a value.
    fn from_foreign(foreign: &Self::Foreign) -> Self;

    /// The inverse, which leaves the rest of `foreign` alone.
    fn write_to(&self, foreign: &mut Self::Foreign);
}

/// What a column stores, and what is replicated of that.
pub(crate) trait Mapping: 'static {
    type Stored: Default + Send + 'static;
    type Wire: Replicate;

    fn read<R>(stored: &Self::Stored, read: impl FnOnce(&Self::Wire) -> R) -> R;

    /// For a use that leaves the replicated value as it is.
    fn visit<R>(stored: &mut Self::Stored, visit: impl FnOnce(&mut Self::Wire) -> R) -> R;

    fn write<R>(stored: &mut Self::Stored, write: impl FnOnce(&mut Self::Wire) -> R) -> R;

    /// `None` if the stored type is the replicated one.
    fn surrogate(_: &Self::Stored) -> Option<Self::Wire> {
        None
    }
}

pub(crate) struct Own<T>(PhantomData<T>);

impl<T: Replicate> Mapping for Own<T> {
    type Stored = T;
    type Wire = T;

    #[inline(always)]
    fn read<R>(stored: &T, read: impl FnOnce(&T) -> R) -> R {
        read(stored)
    }

    #[inline(always)]
    fn visit<R>(stored: &mut T, visit: impl FnOnce(&mut T) -> R) -> R {
        visit(stored)
    }

    #[inline(always)]
    fn write<R>(stored: &mut T, write: impl FnOnce(&mut T) -> R) -> R {
        write(stored)
    }
}

pub(crate) struct Foreign<S>(PhantomData<S>);

impl<S: Surrogate> Mapping for Foreign<S> {
    type Stored = S::Foreign;
    type Wire = S;

    #[inline]
    fn read<R>(stored: &S::Foreign, read: impl FnOnce(&S) -> R) -> R {
        read(&S::from_foreign(stored))
    }

    #[inline]
    fn visit<R>(stored: &mut S::Foreign, visit: impl FnOnce(&mut S) -> R) -> R {
        visit(&mut S::from_foreign(stored))
    }

    #[inline]
    fn write<R>(stored: &mut S::Foreign, write: impl FnOnce(&mut S) -> R) -> R {
        let mut surrogate = S::from_foreign(stored);
        let result = write(&mut surrogate);
        surrogate.write_to(stored);
        result
    }

    fn surrogate(stored: &S::Foreign) -> Option<S> {
        Some(S::from_foreign(stored))
    }
}
