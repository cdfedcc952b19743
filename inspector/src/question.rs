//! What passes between the web server's thread and the one that has the world. That one only copies
//! what was asked for. Formatting it, and waiting for the browser, are left to the other.

use crate::metrics::Metrics;
use crate::scene::Map;
use crate::search::Words;
use repnet::{ActorId, PlayerId};
use serde::Serialize;
use tokio::sync::oneshot;

#[derive(Debug)]
pub(crate) enum Question {
    /// With the number of the first sample that the page lacks.
    Overview(u64),
    Players,
    /// With the words of a search, whose components the scene must then tell of.
    Map(Words),
    Actor(ActorId),
    Profile,
    Metrics,
}

pub(crate) struct Request {
    pub(crate) question: Question,
    /// The player that the page has chosen.
    pub(crate) player: Option<PlayerId>,
    /// The tick of a replay that the page shows.
    pub(crate) tick: Option<u64>,
    pub(crate) reply: Reply,
}

pub(crate) type Reply = oneshot::Sender<Answer>;

pub(crate) enum Answer {
    Json(Box<dyn FnOnce() -> serde_json::Result<Vec<u8>> + Send>),
    Map(Map),
    Metrics(Box<Metrics>),
    Failure(String),
}

impl Answer {
    pub(crate) fn json(view: impl Serialize + Send + 'static) -> Self {
        Self::Json(Box::new(move || serde_json::to_vec(&view)))
    }

    /// Nobody hears it if the browser has gone.
    pub(crate) fn send(self, reply: Reply) {
        let _ = reply.send(self);
    }
}
