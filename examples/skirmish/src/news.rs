//! Turning events into what a machine shows. Nothing here changes the world.

use crate::{Buy, Chat, Denied, Kill, Profile, Receipt, Shot, Soldier, Team};
use repnet::prelude::*;
use repnet::{NoReply, Refusal};
use std::fmt;

/// Something to print, play or draw.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// This map is loading.
    Map(String),
    /// This level is loading.
    LevelLoaded(String),
    /// This level has gone from this machine.
    LevelUnloaded(String),
    /// A player is on this team now.
    Enlisted(String, Team),
    /// A player has gone.
    Departed(String),
    /// A soldier in sight fired.
    Shot(ActorId, Shot),
    /// A player's soldier in sight is down to this health.
    Wounded(String, u8),
    /// One player killed another.
    Kill(Kill),
    /// Someone spoke.
    Chat(Chat),
    /// A local player's call did nothing.
    Denied(Denied),
    /// A local player bought something.
    Bought(Receipt),
    /// It did not, for this reason. Nothing was paid, so it is safe to ask again.
    NotSold(String),
    /// No answer came. It may have paid, so to ask again could buy a second one.
    MaybeSold,
    /// The link to the server is lost.
    Suspended,
    /// It is back.
    Resumed,
    /// A local player is out of the game, or did not get in.
    Left(LeaveReason),
    /// The library suspects a mistake in the game.
    Warning(String),
}

impl News {
    pub(crate) fn of(world: &World, event: &Event) -> Option<Self> {
        Some(match event {
            Event::LoadMap(map) => Self::Map(map.name().into()),
            Event::LoadLevel(level) => Self::LevelLoaded(level.name().into()),
            Event::UnloadLevel(level) => Self::LevelUnloaded(level.name().into()),
            Event::Changed(change) if change.is::<Profile>() => {
                let profile = world.get::<Profile>(change.actor()).ok()?;
                Self::Enlisted(profile.name.clone(), *change.new_value()?)
            }
            Event::Changed(change) if change.is::<Soldier>() && !change.is_initial() => {
                let (old, new) = change.old_value::<u8>().zip(change.new_value::<u8>())?;
                let player = world.actor(change.actor()).ok()?.player().filter(|_| new < old)?;
                Self::Wounded(world.player(player).ok()?.get::<Profile>()?.name.clone(), *new)
            }
            // An actor can still be read while its removal is handled.
            Event::Removed(removed) => {
                Self::Departed(world.get::<Profile>(removed.actor()).ok()?.name.clone())
            }
            Event::Call(call) | Event::Message(call) => Self::of_call(call)?,
            // `Buy` is the game's only request.
            Event::Outcome(outcome) => match outcome.no_reply() {
                None => Self::Bought(*outcome.reply::<Buy>()?),
                Some(NoReply::Refused(Refusal::ByGame(why))) => Self::NotSold(why.clone()),
                Some(NoReply::Refused(why)) => Self::NotSold(why.to_string()),
                Some(_) => Self::MaybeSold,
            },
            Event::Suspended(_) => Self::Suspended,
            Event::Resumed(_) => Self::Resumed,
            Event::Left(left) => Self::Left(left.reason().clone()),
            Event::Warning(warning) => Self::Warning(warning.to_string()),
            _ => return None,
        })
    }

    fn of_call(call: &Call) -> Option<Self> {
        (call.args().map(|&shot| Self::Shot(call.actor(), shot)))
            .or_else(|| call.args().cloned().map(Self::Kill))
            .or_else(|| call.args().cloned().map(Self::Chat))
            .or_else(|| call.args().copied().map(Self::Denied))
    }
}

impl fmt::Display for News {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Map(map) => write!(f, "loading {map}"),
            Self::LevelLoaded(level) => write!(f, "loading the {level}"),
            Self::LevelUnloaded(level) => write!(f, "unloaded the {level}"),
            Self::Enlisted(name, team) => write!(f, "{name} plays for {team:?}"),
            Self::Departed(name) => write!(f, "{name} is gone"),
            Self::Shot(_, Shot { aim: [x, y], .. }) => write!(f, "a shot lands at {x:.1}, {y:.1}"),
            Self::Wounded(name, health) => write!(f, "{name} is down to {health}"),
            Self::Kill(Kill { killer, victim }) => write!(f, "{killer} killed {victim}"),
            Self::Chat(Chat { from, text, team_only: true }) => write!(f, "[team] {from}: {text}"),
            Self::Chat(Chat { from, text, .. }) => write!(f, "{from}: {text}"),
            Self::Denied(Denied::Unavailable) => write!(f, "denied: that is not to be had"),
            Self::Denied(Denied::TooFar) => write!(f, "denied: too far away"),
            Self::Denied(Denied::Unarmed) => write!(f, "denied: no rifle"),
            Self::Denied(Denied::NoneLeft) => write!(f, "denied: none left"),
            Self::Denied(Denied::TooSoon) => write!(f, "denied: too soon"),
            Self::Bought(Receipt { item, paid }) => write!(f, "bought a {item:?} for {paid} coins"),
            Self::NotSold(why) => write!(f, "not sold: {why}"),
            Self::MaybeSold => write!(f, "no answer: check your coins before you buy again"),
            Self::Suspended => write!(f, "lost the server, trying to get back"),
            Self::Resumed => write!(f, "back in the game"),
            Self::Left(reason) => write!(f, "left the game: {reason}"),
            Self::Warning(text) => write!(f, "warning: {text}"),
        }
    }
}

/// Keeps escape sequences from the terminal, since on a client a text can be the server's.
pub fn printable(text: impl ToString) -> String {
    text.to_string().replace(char::is_control, " ")
}
