//! How far the session has come.

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use repnet::NetMode;

/// The state of this machine's session.
///
/// ```text
/// Idle ─► Connecting ─► Loading ◄─► Playing ◄─► Suspended      any ─► Leaving ─► Idle
/// ```
///
/// Only a client connects or is suspended, and only a game with a map loads.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetState {
    /// There is no session.
    #[default]
    Idle,
    /// It is dialling, or waits for the answer to its login.
    Connecting,
    /// From [`LoadMap`](crate::events::LoadMap) until both ends have finished loading.
    Loading,
    /// The game is on. It is entered again after each load and each resume.
    Playing,
    /// The link is lost, and the session may yet resume.
    Suspended,
    /// The game is over here, and the other ends are being told.
    Leaving,
}

/// What kind of session this machine has.
#[derive(Resource, Debug, Default)]
pub struct SessionMode(pub(crate) Option<NetMode>);

impl SessionMode {
    /// `None` while there is none.
    pub fn get(&self) -> Option<NetMode> {
        self.0
    }

    pub(crate) fn is_client(&self) -> bool {
        self.0 == Some(NetMode::Client)
    }

    pub(crate) fn is_authority(&self) -> bool {
        self.0.is_some() && !self.is_client()
    }
}

/// A run condition: this is a dedicated server, a host or an offline game.
pub fn is_authority(mode: Res<'_, SessionMode>) -> bool {
    mode.is_authority()
}

/// A run condition: this machine is a client of another.
pub fn is_client(mode: Res<'_, SessionMode>) -> bool {
    mode.is_client()
}

/// A run condition: this is a client, a host or an offline game, and so has a screen.
pub fn has_local_player(mode: Res<'_, SessionMode>) -> bool {
    mode.0.is_some_and(|mode| mode != NetMode::DedicatedServer)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Connecting,
    Loading,
    /// On a client, which waits for the server.
    Loaded,
    Playing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Health {
    #[default]
    Open,
    Suspended,
    /// The game has asked to leave, and the end has yet to be told.
    Quitting,
    Closing,
}

#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) stage: Stage,
    pub(crate) health: Health,
    /// Events are being handed to the game, which is no time to begin that again.
    pub(crate) is_polling: bool,
}

impl Progress {
    pub(crate) fn state(&self) -> NetState {
        match self.stage {
            _ if self.health == Health::Suspended => NetState::Suspended,
            _ if self.health != Health::Open => NetState::Leaving,
            Stage::Connecting => NetState::Connecting,
            Stage::Loading | Stage::Loaded => NetState::Loading,
            Stage::Playing => NetState::Playing,
        }
    }
}

pub(crate) fn enter(ecs: &mut World, state: NetState) {
    let is_settled = matches!(ecs.resource::<NextState<NetState>>(), NextState::Unchanged);
    if *ecs.resource::<State<NetState>>() != state {
        ecs.resource_mut::<NextState<_>>().set(state);
    } else if !is_settled {
        ecs.resource_mut::<NextState<NetState>>().reset();
    }
}
