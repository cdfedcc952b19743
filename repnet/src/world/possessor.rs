use repnet_netcore::{ActorId, PlayerId};

/// Who takes control of a pawn: a [`PlayerId`], or the [`ActorId`] of a controller, such as an AI's.
#[derive(Clone, Debug)]
pub struct Possessor(pub(super) By);

#[derive(Clone, Copy, Debug)]
pub(super) enum By {
    Player(PlayerId),
    Controller(ActorId),
}

impl From<PlayerId> for Possessor {
    fn from(player: PlayerId) -> Self {
        Self(By::Player(player))
    }
}

impl From<ActorId> for Possessor {
    fn from(controller: ActorId) -> Self {
        Self(By::Controller(controller))
    }
}
