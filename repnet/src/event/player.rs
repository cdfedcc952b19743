use crate::{LeaveReason, Login, LoginId, SeatId};
use repnet_netcore::{ActorId, PlayerId};

/// See [`Event::LoginRequest`](crate::Event::LoginRequest).
#[derive(Clone, Debug)]
pub struct LoginRequest {
    pub(crate) id: LoginId,
    pub(crate) login: Login,
    pub(crate) resumes: Option<PlayerId>,
}

impl LoginRequest {
    /// What to answer with.
    pub fn id(&self) -> LoginId {
        self.id
    }

    /// What the player sent. On a resume, what it sent when it first joined.
    pub fn login(&self) -> &Login {
        &self.login
    }

    /// The player that it asks to be again, if it came with a resume secret.
    pub fn resumes(&self) -> Option<PlayerId> {
        self.resumes
    }
}

/// See [`Event::LoadMap`](crate::Event::LoadMap).
#[derive(Clone, Debug)]
pub struct LoadMap {
    pub(crate) name: String,
}

impl LoadMap {
    /// The map. On a client this is the server's word: check it before using it as a path.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// See [`Event::PlayerJoined`](crate::Event::PlayerJoined).
#[derive(Clone, Debug)]
pub struct PlayerJoined {
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
    pub(crate) state: ActorId,
    pub(crate) login: Login,
    pub(crate) after_travel: bool,
}

impl PlayerJoined {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// Its controller, which only its own client receives.
    pub fn controller(&self) -> ActorId {
        self.controller
    }

    /// Its player state, which every client receives. Put its name and score there.
    pub fn state(&self) -> ActorId {
        self.state
    }

    /// What it sent when it logged in.
    pub fn login(&self) -> &Login {
        &self.login
    }

    /// Whether it was already in the game, on the map before.
    pub fn after_travel(&self) -> bool {
        self.after_travel
    }
}

/// See [`Event::Joined`](crate::Event::Joined).
#[derive(Clone, Debug)]
pub struct Joined {
    pub(crate) seat: SeatId,
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
    pub(crate) after_travel: bool,
}

impl Joined {
    /// Which of the local players it is.
    pub fn seat(&self) -> SeatId {
        self.seat
    }

    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// Its controller.
    pub fn controller(&self) -> ActorId {
        self.controller
    }

    /// Whether it was already in the game, on the map before.
    pub fn after_travel(&self) -> bool {
        self.after_travel
    }
}

/// See [`Event::PlayerSuspended`](crate::Event::PlayerSuspended) and
/// [`Event::Suspended`](crate::Event::Suspended).
#[derive(Clone, Debug)]
pub struct Suspended {
    pub(crate) player: PlayerId,
    pub(crate) unconfirmed_calls: u64,
    pub(crate) is_restart: bool,
}

impl Suspended {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// How many reliable calls this end made on the lost link that the other did not confirm. Any
    /// of them may have run. None is sent again.
    pub fn unconfirmed_calls(&self) -> u64 {
        self.unconfirmed_calls
    }

    /// Whether that is because the server has [stopped for a restart](crate::Server::stop_for_restart),
    /// or has just been restored.
    pub fn is_restart(&self) -> bool {
        self.is_restart
    }
}

/// See [`Event::PlayerResumed`](crate::Event::PlayerResumed) and
/// [`Event::Resumed`](crate::Event::Resumed).
#[derive(Clone, Debug)]
pub struct Resumed {
    pub(crate) seat: SeatId,
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
}

impl Resumed {
    /// Which of the local players on its own machine it is.
    pub fn seat(&self) -> SeatId {
        self.seat
    }

    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// Its controller, which is the one that it had.
    pub fn controller(&self) -> ActorId {
        self.controller
    }
}

/// See [`Event::PlayerLeft`](crate::Event::PlayerLeft).
#[derive(Clone, Debug)]
pub struct PlayerLeft {
    pub(crate) player: PlayerId,
    pub(crate) reason: LeaveReason,
}

impl PlayerLeft {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// Why.
    pub fn reason(&self) -> &LeaveReason {
        &self.reason
    }
}

/// See [`Event::Left`](crate::Event::Left).
#[derive(Clone, Debug)]
pub struct Left {
    pub(crate) seat: SeatId,
    pub(crate) player: Option<PlayerId>,
    pub(crate) reason: LeaveReason,
}

impl Left {
    /// Which of the local players it is.
    pub fn seat(&self) -> SeatId {
        self.seat
    }

    /// The player, unless it never got in.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// Why.
    pub fn reason(&self) -> &LeaveReason {
        &self.reason
    }
}
