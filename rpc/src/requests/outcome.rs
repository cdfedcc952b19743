//! What the asker is told.

use super::reply::{ReplyTo, Request};
use crate::incoming::Arguments;
use crate::{Declaration, DropReason};
use repnet_netcore::ActorId;
use std::fmt;

/// Names a request on the machine that made it. No two of its requests have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "request {}", self.0)
    }
}

/// How a request ended. Each has exactly one.
pub struct Outcome {
    pub(super) request: RequestId,
    pub(super) declaration: &'static Declaration,
    pub(super) actor: Option<ActorId>,
    pub(super) result: Result<Arguments, NoReply>,
}

impl Outcome {
    /// The request.
    pub fn request(&self) -> RequestId {
        self.request
    }

    /// The wire name of the request's type.
    pub fn name(&self) -> &'static str {
        self.declaration.name
    }

    /// Whether the request was a `T`.
    pub fn is<T: Request>(&self) -> bool {
        // A table has each name once.
        self.name() == T::DECLARATION.name
    }

    /// The actor that the request was made on. `None` for a message.
    pub fn actor(&self) -> Option<ActorId> {
        self.actor
    }

    /// The reply, if there is one and the request was a `T`.
    pub fn reply<T: Request>(&self) -> Option<&T::Reply> {
        Some(&self.result.as_ref().ok()?.downcast_ref::<ReplyTo<T>>()?.0)
    }

    /// Why there is no reply, if there is none.
    pub fn no_reply(&self) -> Option<&NoReply> {
        self.result.as_ref().err()
    }

    /// Takes the reply, or why there is none, if the request was a `T`.
    pub fn into_result<T: Request>(self) -> Option<Result<T::Reply, NoReply>> {
        let is_meant = self.is::<T>();
        match self.result {
            Ok(reply) => Some(Ok(reply.downcast::<ReplyTo<T>>().ok()?.into_inner().0)),
            Err(no_reply) => is_meant.then_some(Err(no_reply)),
        }
    }
}

/// Leaves out the reply, which need not be `Debug`.
impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut outcome = f.debug_struct("Outcome");
        outcome.field("request", &self.request).field("name", &self.name());
        outcome.field("actor", &self.actor).field("no_reply", &self.no_reply());
        outcome.finish_non_exhaustive()
    }
}

/// Why a request has no reply. There will never be a third case: either it is sure that the handler
/// did not act, or it is not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoReply {
    /// The handler did not act, so it is safe to ask again.
    #[error("the request was refused: {0}")]
    Refused(Refusal),
    /// The handler may have acted, or may yet.
    #[error("what became of the request is unknown: {0}")]
    Unknown(Silence),
}

/// Why a request was [refused](NoReply::Refused).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It failed its check.
    #[error("it failed its check")]
    Invalid,
    /// It was dropped before the game got it.
    #[error("{0}")]
    Dropped(DropReason),
    /// The receiver already had as many of the asker's requests to answer as it allows.
    #[error("the receiver had too many requests open")]
    TooMany,
    /// The handler [refused](crate::Responder::refuse) it, with these words.
    #[error("{0}")]
    ByGame(String),
}

impl From<DropReason> for Refusal {
    fn from(reason: DropReason) -> Self {
        if reason == DropReason::Invalid { Self::Invalid } else { Self::Dropped(reason) }
    }
}

/// Why the fate of a request is [unknown](NoReply::Unknown).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Silence {
    /// The handler got it and let it go, or its reply could not be sent.
    #[error("its handler let it go unanswered")]
    Unanswered,
    /// No answer came in time.
    #[error("no answer came in time")]
    TimedOut,
    /// The link was lost or closed.
    #[error("the link ended")]
    LinkLost,
}
