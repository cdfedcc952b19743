use crate::authority::Authority;
use crate::context::{Context, Counterpart};
use crate::replica::Replica;
use crate::session::Seats;
use crate::store::{Linker, Store};
use crate::{Error, Level, LevelId};
use repnet_netcore::ActorIndex;
use repnet_rpc::{CallError, CallTable, Outgoing};

/// What only the authority, or only a client, keeps.
pub(crate) enum Side {
    Authority(Box<Authority>),
    Client(Box<Replica>),
}

impl Side {
    #[inline]
    pub(super) fn authority(&self) -> Option<&Authority> {
        if let Self::Authority(authority) = self { Some(authority) } else { None }
    }

    #[inline]
    pub(super) fn replica(&self) -> Option<&Replica> {
        if let Self::Client(replica) = self { Some(replica) } else { None }
    }

    /// For a game's request. `action` completes "a client cannot".
    #[inline]
    pub(super) fn authority_to(&mut self, action: &'static str) -> Result<&mut Authority, Error> {
        match self {
            Self::Authority(authority) => Ok(authority),
            Self::Client(_) => Err(Error::NotAuthority { action }),
        }
    }

    /// For a change to an actor: the authority, or `None` on a client that may make it.
    pub(super) fn changer(
        &mut self,
        store: &mut Store,
        actor: ActorIndex,
        action: &'static str,
    ) -> Result<Option<&mut Authority>, Error> {
        match self {
            Self::Authority(authority) => Ok(Some(authority)),
            Self::Client(replica) => replica.begin_change(store, actor, action).map(|()| None),
        }
    }

    #[inline]
    pub(super) fn seats(&self) -> &Seats {
        match self {
            Self::Authority(authority) => authority.seats(),
            Self::Client(replica) => replica.session().seats(),
        }
    }

    pub(super) fn level(&self, id: LevelId) -> Result<&Level, Error> {
        let found = match self {
            Self::Authority(authority) => authority.roster().levels().get(id),
            Self::Client(replica) => replica.levels().get(id),
        };
        found.ok_or(Error::NoSuchLevel(id))
    }

    pub(super) fn linker<'a>(&'a mut self, store: &'a mut Store) -> Linker<'a> {
        match self {
            Self::Authority(authority) => authority.linker(store),
            Self::Client(replica) => replica.linker(store),
        }
    }

    pub(super) fn destroy(&mut self, cx: &mut Context, doomed: &[ActorIndex]) {
        match self {
            Self::Authority(authority) => authority.destroy(cx, doomed),
            Self::Client(replica) => replica.destroy_own(cx, doomed),
        }
    }

    /// Counts a reply against the queue of the link that its request came on.
    pub(super) fn reserve(
        &mut self,
        cx: &Context,
        asker: Counterpart,
        reply: &Outgoing,
    ) -> Result<(), CallError> {
        match (self, asker) {
            (Self::Authority(authority), Counterpart::Client(party)) => {
                authority.post_mut().reserve(cx, party, reply)
            }
            (Self::Client(replica), Counterpart::Server) => replica.reserve(cx, reply),
            _ => Ok(()),
        }
    }

    pub(super) fn send_answer<W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        asker: Counterpart,
        answer: Outgoing,
    ) -> Result<(), Error> {
        match (self, asker) {
            (Self::Authority(authority), Counterpart::Client(party)) => {
                authority.post_mut().send_answer(party, answer)
            }
            (Self::Client(replica), Counterpart::Server) => replica.post_unchecked(answer),
            _ => cx.receive_own(table, &answer, None)?,
        }
        Ok(())
    }

    /// Whether the game may destroy a live actor.
    pub(super) fn may_destroy(
        is_authority: bool,
        store: &Store,
        actor: ActorIndex,
    ) -> Result<(), Error> {
        match store.actors[actor].life().is_replicated() {
            true if !is_authority => {
                Err(Error::NotAuthority { action: "destroy a replicated actor" })
            }
            true if store.is_players(actor) => Err(Error::BelongsToPlayer(store.actors[actor].id)),
            _ => Ok(()),
        }
    }
}
