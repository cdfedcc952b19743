use super::{Side, World};
use crate::store::{PlayerState, Possession};
use crate::{Level, Login, SeatId};
use repnet_netcore::{ActorId, PlayerId};
use std::fmt;
use std::time::Duration;

/// A player, to ask about. A client knows little about those on other machines.
#[derive(Clone, Copy)]
pub struct PlayerRef<'a> {
    pub(super) world: &'a World,
    pub(super) id: PlayerId,
}

impl<'a> PlayerRef<'a> {
    /// Its id.
    pub fn id(self) -> PlayerId {
        self.id
    }

    /// Its controller. A client has only those of its own players.
    #[doc(alias = "APlayerController")]
    pub fn controller(self) -> Option<ActorId> {
        match &self.world.side {
            Side::Authority(authority) => Some(authority.player_actors(self.id).ok()?.controller),
            Side::Client(replica) => {
                Some(replica.session().seats().of_player(self.id)?.occupant?.controller)
            }
        }
    }

    /// Its player state: the actor for what everyone knows about it. A client's own can arrive a
    /// little after it has joined.
    #[doc(alias = "APlayerState")]
    pub fn state(self) -> Option<ActorId> {
        if let Some(authority) = self.world.side.authority() {
            return Some(authority.player_actors(self.id).ok()?.state);
        }
        let mut states = self.world.iter::<PlayerState>();
        states.find(|(_, state)| state.player == self.id).map(|(actor, _)| actor)
    }

    /// A component of its player state or, failing that, of its controller, if that is here.
    pub fn get<T: 'static>(self) -> Option<&'a T> {
        let component = |actor: Option<ActorId>| self.world.actor(actor?).ok()?.get();
        component(self.state()).or_else(|| component(self.controller()))
    }

    /// Its pawn, if that is here.
    pub fn pawn(self) -> Option<ActorId> {
        // A placed pawn that has gone stale still names its last player.
        let is_its = |&pawn: &ActorId| {
            self.world
                .actor(pawn)
                .is_ok_and(|pawn| !pawn.is_stale() || pawn.player() == Some(self.id))
        };
        match self.controller() {
            Some(controller) => self.world.actor(controller).ok()?.pawn().filter(is_its),
            None => {
                let named = self
                    .world
                    .iter::<Possession>()
                    .filter(|(_, pawn)| pawn.player == Some(self.id));
                named.map(|(pawn, _)| pawn).find(is_its)
            }
        }
    }

    /// Its seat, if it plays on this machine.
    pub fn seat(self) -> Option<SeatId> {
        self.world.side.seats().of_player(self.id).map(|seat| seat.id)
    }

    /// Whether it plays on this machine.
    pub fn is_local(self) -> bool {
        self.seat().is_some()
    }

    /// On the authority, what it logged in with.
    pub fn login(self) -> Option<&'a Login> {
        self.world.side.authority()?.roster().login(self.id)
    }

    /// The [revision](crate::ProtocolBuilder::revision) that its machine speaks with the authority.
    /// `None` if the protocol has none, and on a client for the players of other machines.
    pub fn revision(self) -> Option<u32> {
        match self.login() {
            Some(login) => login.revision(),
            None => self.world.revision().filter(|_| self.is_local()),
        }
    }

    /// On the authority, whether it has lost its link and may resume.
    pub fn is_suspended(self) -> bool {
        self.world
            .side
            .authority()
            .is_some_and(|authority| authority.roster().is_suspended(self.id))
    }

    /// On the authority, the levels that its machine has. A suspended player keeps those that it had.
    pub fn levels(self) -> impl Iterator<Item = &'a Level> {
        self.world.side.authority().into_iter().flat_map(move |authority| {
            let ids = authority.scene().relevancy().levels_of(self.id);
            ids.iter().filter_map(|&level| authority.roster().levels().get(level))
        })
    }

    /// Whether one of its [`levels`](Self::levels) has this name.
    pub fn has_level(self, name: &str) -> bool {
        self.levels().any(|level| level.name() == name)
    }

    /// On the authority, the actors that it has been [named to predict](World::set_predicted), in the
    /// order of their ids.
    pub fn predicted(self) -> impl Iterator<Item = ActorId> {
        let named = self.world.side.authority().map(|it| it.scene().predicted().named(self.id));
        named.into_iter().flatten().copied().filter(|&actor| self.world.contains(actor))
    }

    /// On the authority, what [`World::set_prediction_distance`] set.
    pub fn prediction_distance(self) -> Option<f64> {
        self.world.side.authority()?.scene().predicted().distance(self.id)
    }

    /// On the authority, the round-trip time to its client. `None` while it has no link.
    #[doc(alias = "Ping")]
    pub fn round_trip(self) -> Option<Duration> {
        let authority = self.world.side.authority()?;
        let party = authority.roster().recipient(self.id)?;
        authority.post().slot(party).map(|_| authority.post().figures(party).round_trip)
    }
}

impl fmt::Debug for PlayerRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.id, f)
    }
}
