//! When in a frame each part runs.

use crate::capture::{self, Noted};
use crate::link::{self, End, Link, Live};
use crate::registry::Registry;
use crate::state::{Health, NetState, SessionMode};
use crate::steps::{NetStep, Rollbacks, Step};
use crate::{
    NetApp, NetTiming, NetTransform, arrivals, calls, drawing, polling, session, settings,
};
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_time::{Fixed, Real, Time, Virtual};
use bevy_transform::prelude::{Transform, TransformSystems};
use repnet::{Error, NetMode};
use std::any::TypeId;
use std::time::Duration;
use tracing::error;

/// The plugin's systems, to order the game's against.
///
/// | Set | On the authority | On a client |
/// |---|---|---|
/// | `Receive` | `FixedPreUpdate` | `PreUpdate` |
/// | `Step` | `FixedUpdate` | `RunFixedMainLoop`, after the fixed schedules |
/// | `Draw` | `PostUpdate`, before transforms propagate | Right after `Step` |
/// | `Send` | `FixedPostUpdate` | `PostUpdate` |
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// Applies what has arrived, and hands the game its events and calls.
    Receive,
    /// Reads input, and runs [`NetStep`].
    Step,
    /// Writes interpolated and smoothed values. Let a camera follow after it, in `PostUpdate`.
    Draw,
    /// Sends what has changed.
    Send,
}

/// Adds replication to an app that has Bevy's time. Add it after `DefaultPlugins` or `MinimalPlugins`.
#[derive(Clone, Debug)]
pub struct RepnetPlugin {
    game: String,
    replicates_transform: bool,
}

impl RepnetPlugin {
    /// Machines play together only if they give the same name.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into(), replicates_transform: true }
    }

    /// Leaves `Transform` unregistered, for a game that sends positions of its own.
    pub fn without_transform(self) -> Self {
        Self { replicates_transform: false, ..self }
    }
}

impl Plugin for RepnetPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        let mut registry = app.world_mut().get_resource_or_init::<Registry>();
        registry.game.clone_from(&self.game);
        let transform = TypeId::of::<Transform>();
        if self.replicates_transform
            && registry.components.iter().all(|it| it.local_type != transform)
        {
            app.replicate_as::<NetTransform>();
        }
        app.replicate_relationship::<ChildOf>()
            .init_state::<NetState>()
            .init_non_send::<Link>()
            .init_resource::<SessionMode>()
            .init_resource::<Noted>()
            .init_resource::<NetTiming>()
            .init_resource::<Rollbacks>()
            .init_resource::<Step>()
            .add_observer(capture::note_mark)
            .add_observer(capture::note_unmark);
        settings::observe(app.world_mut());
        // Threads would run systems that are not ordered in another order on each machine.
        app.edit_schedule(NetStep, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        });

        app.add_systems(First, begin_frame)
            .add_systems(FixedPreUpdate, begin_tick.in_set(NetSystems::Receive))
            .add_systems(FixedUpdate, step_authority.in_set(NetSystems::Step))
            .add_systems(FixedPostUpdate, end_tick.in_set(NetSystems::Send))
            .add_systems(PreUpdate, receive_client.in_set(NetSystems::Receive))
            .add_systems(
                RunFixedMainLoop,
                (step_client.in_set(NetSystems::Step), draw_client.in_set(NetSystems::Draw))
                    .chain()
                    .in_set(RunFixedMainLoopSystems::AfterFixedMainLoop),
            )
            .add_systems(
                PostUpdate,
                (
                    end_frame.in_set(NetSystems::Send),
                    draw_authority.in_set(NetSystems::Draw).before(TransformSystems::Propagate),
                )
                    .chain(),
            )
            .add_systems(Last, say_farewell);
    }
}

fn mode(ecs: &World) -> &SessionMode {
    ecs.resource()
}

/// A link's timeouts must not pause with the game.
fn real_time(ecs: &World) -> Duration {
    ecs.resource::<Time<Real>>().elapsed()
}

fn has_steps_to_draw(ecs: &World) -> bool {
    matches!(mode(ecs).0, Some(NetMode::ListenServer | NetMode::Standalone))
        && ecs.resource::<Registry>().step.is_some()
}

fn begin_frame(ecs: &mut World) {
    session::begin(ecs);
    if has_steps_to_draw(ecs) {
        link::with(ecs, drawing::undraw);
    }
}

/// Ends the session if its transport has failed.
fn use_end(ecs: &mut World, work: impl FnOnce(&mut World, &mut Live) -> Result<(), Error>) {
    if let Some(Err(error)) = link::with_live(ecs, work) {
        error!("the session has failed: {error}");
        session::end(ecs);
    }
}

fn receive(ecs: &mut World, now: Duration) {
    use_end(ecs, |ecs, Live { end, bridge }| {
        bridge.tables.now = bridge.tables.now.max(now);
        match end {
            End::Server(server) | End::Lent(server) => server.receive(bridge.tables.now),
            End::Client(client) => {
                client.receive(bridge.tables.now)?;
                arrivals::apply_changed(&mut bridge.cx(ecs, client.world_mut()));
                Ok(())
            }
        }
    });
    polling::poll(ecs);
    let is_over = ecs.non_send::<Link>().live().is_some_and(|Live { end, bridge }| {
        match (end, bridge.tables.progress.health) {
            (End::Client(client), _) => client.is_closed(),
            (End::Server(server), Health::Closing) => server.connection_count() == 0,
            _ => false,
        }
    });
    if is_over {
        session::end(ecs);
    }
}

fn send(ecs: &mut World) {
    calls::send_written(ecs);
    use_end(ecs, |ecs, Live { end, bridge }| {
        let (now, is_quitting) =
            (bridge.tables.now, bridge.tables.progress.health == Health::Quitting);
        if is_quitting {
            bridge.tables.progress.health = Health::Closing;
        }
        match end {
            End::Server(server) | End::Lent(server) => {
                capture::end_tick(&mut bridge.cx(ecs, server.world_mut()));
                if is_quitting {
                    server.shut_down();
                }
                server.send(now)?;
                capture::after_send(&mut bridge.cx(ecs, server.world_mut()));
                Ok(())
            }
            End::Client(client) => {
                if is_quitting {
                    client.disconnect();
                }
                client.send(now)
            }
        }
    });
}

fn step(ecs: &mut World) {
    if let Some(step) = ecs.resource::<Registry>().step {
        step(ecs);
        polling::poll(ecs);
    }
}

fn begin_tick(ecs: &mut World) {
    if mode(ecs).is_authority() {
        // The moment that this tick was due, so that a host draws evenly between ticks.
        receive(ecs, real_time(ecs).saturating_sub(ecs.resource::<Time<Fixed>>().overstep()));
    }
}

fn step_authority(ecs: &mut World) {
    if mode(ecs).is_authority() {
        step(ecs);
    }
}

fn end_tick(ecs: &mut World) {
    if mode(ecs).is_authority() {
        send(ecs);
    }
}

fn receive_client(ecs: &mut World) {
    if !mode(ecs).is_client() {
        return;
    }
    if let timing = ecs.resource_ref::<NetTiming>()
        && timing.is_changed()
    {
        let timing = NetTiming::clone(&timing);
        link::with(ecs, |cx| {
            cx.net.set_input_delay_ticks(timing.input_delay_ticks);
            cx.net.set_rerun_limit_ticks(timing.rerun_limit_ticks);
            cx.net.set_events_at_render_time(timing.events_at_render_time);
        });
    }
    receive(ecs, real_time(ecs));
    link::with(ecs, arrivals::settle);
}

fn step_client(ecs: &mut World) {
    if mode(ecs).is_client() {
        step(ecs);
    }
}

fn draw_client(ecs: &mut World) {
    if mode(ecs).is_client() {
        link::with(ecs, drawing::draw_client);
    }
}

fn end_frame(ecs: &mut World) {
    if mode(ecs).is_client() {
        send(ecs);
    } else if ecs.resource::<Time<Virtual>>().effective_speed() == 0.0 {
        // No fixed schedule runs in a pause, and the players must not time out.
        let (now, timestep) = (real_time(ecs), ecs.resource::<Time<Fixed>>().timestep());
        if link::with(ecs, |cx| now >= cx.tables.now + timestep) == Some(true) {
            calls::age_incoming(ecs);
            receive(ecs, now);
            send(ecs);
        }
    }
}

fn draw_authority(ecs: &mut World) {
    if has_steps_to_draw(ecs) {
        link::with(ecs, |cx| {
            cx.net.set_frame_time(real_time(cx.ecs));
            drawing::draw_authority(cx);
        });
    }
}

/// Spares the other ends a timeout when the app exits.
fn say_farewell(ecs: &mut World) {
    if ecs.get_resource::<Messages<AppExit>>().is_some_and(|exits| !exits.is_empty()) {
        link::with(ecs, |cx| {
            drawing::undraw(cx);
            cx.tables.progress.health = Health::Quitting;
        });
        send(ecs);
    }
}
