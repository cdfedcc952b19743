use super::{Ask, Shout, Tell};
use repnet::prelude::*;

/// An event, in a form that compares.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Seen {
    Login(String),
    LoginAgain(PlayerId),
    Load(String),
    LoadLevel(String),
    UnloadLevel(String),
    PlayerLoadedLevel(PlayerId, String),
    PlayerUnloadedLevel(PlayerId, String),
    PlayerJoined(PlayerId),
    PlayerTravelled(PlayerId),
    /// With the count of unconfirmed calls.
    PlayerSuspended(PlayerId, u64),
    PlayerResumed(PlayerId),
    PlayerLeft(PlayerId, LeaveReason),
    Joined(PlayerId),
    Travelled(PlayerId),
    Suspended(PlayerId, u64),
    Resumed(PlayerId),
    Left(PlayerId, LeaveReason),
    /// The leave event of a seat that never had a player.
    TurnedAway(LeaveReason),
    Spawned(ActorId),
    Removed(ActorId, Removal),
    Gained(ActorId),
    Lost(ActorId),
    Ran(u32),
    Warned(String),
}

impl Seen {
    /// Leaves out changes, references, and the coming and going of controllers and player states.
    pub(crate) fn of(event: &Event, world: &World) -> Option<Self> {
        let of_the_game = |id| {
            let actor = world.actor(id).expect("an actor can be read during its own event");
            (!actor.kind().starts_with("repnet::")).then_some(id)
        };
        if let Event::Joined(of) = event {
            assert!(world.contains(of.controller()), "{of:?} came before its controller");
        }
        Some(match event {
            Event::LoginRequest(request) => match request.resumes() {
                Some(player) => Self::LoginAgain(player),
                None => Self::Login(request.login().text()?.into()),
            },
            Event::LoadMap(map) => Self::Load(map.name().into()),
            Event::LoadLevel(level) => Self::LoadLevel(level.name().into()),
            Event::UnloadLevel(level) => Self::UnloadLevel(level.name().into()),
            Event::PlayerLoadedLevel(of) => {
                Self::PlayerLoadedLevel(of.player(), of.level().name().into())
            }
            Event::PlayerUnloadedLevel(of) => {
                Self::PlayerUnloadedLevel(of.player(), of.level().name().into())
            }
            Event::PlayerJoined(of) if of.after_travel() => Self::PlayerTravelled(of.player()),
            Event::PlayerJoined(of) => Self::PlayerJoined(of.player()),
            Event::PlayerSuspended(of) => {
                Self::PlayerSuspended(of.player(), of.unconfirmed_calls())
            }
            Event::PlayerResumed(of) => Self::PlayerResumed(of.player()),
            Event::PlayerLeft(of) => Self::PlayerLeft(of.player(), of.reason().clone()),
            Event::Joined(of) if of.after_travel() => Self::Travelled(of.player()),
            Event::Joined(of) => Self::Joined(of.player()),
            Event::Suspended(of) => Self::Suspended(of.player(), of.unconfirmed_calls()),
            Event::Resumed(of) => Self::Resumed(of.player()),
            Event::Left(of) => match of.player() {
                Some(player) => Self::Left(player, of.reason().clone()),
                None => Self::TurnedAway(of.reason().clone()),
            },
            Event::Spawned(of) => Self::Spawned(of_the_game(of.actor())?),
            Event::Removed(of) => Self::Removed(of_the_game(of.actor())?, of.reason()),
            Event::ComponentAdded(of) => Self::Gained(of.actor()),
            Event::ComponentRemoved(of) => Self::Lost(of.actor()),
            Event::Call(call) | Event::Message(call) => {
                let asked = call.args::<Ask>().map(|ask| ask.0);
                let told = call.args::<Tell>().map(|tell| tell.0);
                Self::Ran(asked.or(told).or(call.args::<Shout>().map(|shout| shout.0))?)
            }
            Event::Warning(warning) => Self::Warned(warning.to_string()),
            _ => return None,
        })
    }
}
