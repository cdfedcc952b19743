use crate::CallError;
use crate::requests::ReplyType;
use repnet_netcore::value::Value;
use repnet_netcore::{ActorId, PlayerId, Tick};
use std::fmt;

/// A remote call. The type's fields are its arguments. Derive it.
///
/// ```
/// # use repnet_rpc::Rpc;
/// #[derive(Rpc)]
/// #[rpc(server, reliable, validate = Say::is_not_blank)]
/// struct Say {
///     #[net(max_len = 200)]
///     text: String,
/// }
///
/// impl Say {
///     fn is_not_blank(&self) -> bool {
///         !self.text.trim().is_empty()
///     }
/// }
/// ```
#[doc(alias = "UFUNCTION")]
pub trait Rpc: Value + Send + 'static {
    /// What its `#[rpc(…)]` attribute says.
    const DECLARATION: Declaration;

    #[doc(hidden)]
    const REPLY: Option<ReplyType> = None;
}

/// Where a call is meant to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Where it is made.
    Local,
    /// On the server.
    Server,
    /// On the client that owns the actor.
    Client,
    /// On the server, and on each client that the actor is relevant to.
    #[doc(alias = "NetMulticast")]
    Multicast,
}

/// How a type of call travels. Both ends must agree on all of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declaration {
    /// The name that both ends know the call by.
    pub name: &'static str,
    /// Where it runs.
    pub target: Target,
    /// Whether it runs exactly once and in order, or at most once.
    pub reliable: bool,
    /// The lane of a reliable call. The shared lane's name is empty.
    pub lane: &'static str,
    /// Whether a reliable call waits for the actors that its arguments name.
    pub waits_for_references: bool,
    /// Whether a reliable multicast also goes where the actor only lingers.
    pub reaches_lingering: bool,
    /// Whether a failed check on the server disconnects the sender, or only rejects the call.
    pub kicks_if_invalid: bool,
    /// The revision that added it, or 0 if every revision has it.
    pub since: u32,
}

impl Declaration {
    /// Checks that the call can go between two ends that speak `revision`, the lower of theirs.
    ///
    /// # Errors
    /// [`CallError::NotInRevision`]. Tell the caller, or skip that receiver if it is one of several.
    #[inline]
    pub fn check_revision(&self, revision: u32) -> Result<(), CallError> {
        let Self { name, since, .. } = *self;
        if since > revision {
            Err(CallError::NotInRevision { name, since, revision })
        } else {
            Ok(())
        }
    }

    /// An unreliable call with every default.
    pub const fn new(name: &'static str, target: Target) -> Self {
        Self {
            name,
            target,
            reliable: false,
            lane: "",
            waits_for_references: false,
            reaches_lingering: true,
            kicks_if_invalid: true,
            since: 0,
        }
    }
}

/// A call's check, which runs on the receiver against a world of type `W`. Deriving [`Rpc`]
/// implements it.
#[doc(alias = "WithValidation")]
#[diagnostic::on_unimplemented(
    note = "a call derives `Rpc`, and one with a `validate` names its table's world: `#[rpc(world = {W})]`"
)]
pub trait Validate<W> {
    /// Whether the call may run.
    fn validate(&self, check: &Check<'_, W>) -> bool {
        let _ = check;
        true
    }
}

/// What a call's check can see besides the arguments.
pub struct Check<'a, W> {
    world: &'a W,
    sender: Option<PlayerId>,
    actor: Option<ActorId>,
    tick: Tick,
}

impl<'a, W> Check<'a, W> {
    /// The circumstances of one call, such as for a test of its check.
    pub fn new(world: &'a W, sender: Option<PlayerId>, actor: Option<ActorId>, tick: Tick) -> Self {
        Self { world, sender, actor, tick }
    }

    /// The receiver's world.
    pub fn world(&self) -> &'a W {
        self.world
    }

    /// The player who made the call. `None` if the server did.
    pub fn sender(&self) -> Option<PlayerId> {
        self.sender
    }

    /// The actor that it was made on. `None` for a message.
    pub fn actor(&self) -> Option<ActorId> {
        self.actor
    }

    /// The tick at which it was made.
    pub fn tick(&self) -> Tick {
        self.tick
    }
}

impl<W> fmt::Debug for Check<'_, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check")
            .field("sender", &self.sender)
            .field("actor", &self.actor)
            .field("tick", &self.tick)
            .finish_non_exhaustive()
    }
}

/// Lets `validate = …` name a function with or without the [`Check`] argument.
#[diagnostic::on_unimplemented(
    message = "this is not a check of `{T}` against the world `{W}`",
    note = "a check is a `fn(&{T}) -> bool` or a `fn(&{T}, &Check<'_, {W}>) -> bool`",
    note = "for another world, add `world = MyWorld` to `#[rpc(…)]`"
)]
pub trait Validator<T, W, Arguments> {
    /// Calls the function.
    fn run(self, call: &T, check: &Check<'_, W>) -> bool;
}

impl<T, W, F: FnOnce(&T) -> bool> Validator<T, W, ()> for F {
    fn run(self, call: &T, _: &Check<'_, W>) -> bool {
        self(call)
    }
}

impl<T, W, F: FnOnce(&T, &Check<'_, W>) -> bool> Validator<T, W, (W,)> for F {
    fn run(self, call: &T, check: &Check<'_, W>) -> bool {
        self(call, check)
    }
}
