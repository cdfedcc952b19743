//! What a game asks of its session.

use crate::calls::{self, Incoming, To};
use crate::capture::SurvivesTravel;
use crate::ids::{Actor, ToActors};
use crate::link::{self, Cx, Failure, actor_of, player_of};
use crate::state::{Health, Stage};
use crate::steps;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use repnet::{LevelId, LoginId, NoReply, Request, Rpc};
use tracing::error;

fn queue(
    commands: &mut Commands<'_, '_>,
    action: &'static str,
    work: impl FnOnce(&mut Cx<'_>) -> Result<(), Failure> + Send + 'static,
) {
    commands.queue(move |ecs: &mut World| link::command(ecs, action, work));
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_ecs::system::Commands<'_, '_> {}
    impl Sealed for bevy_ecs::system::EntityCommands<'_> {}
}

/// Methods of `Commands`. Each takes effect in its turn among the other commands. A mistake is logged.
pub trait NetCommands: sealed::Sealed {
    /// Makes a [call](crate::NetApp::add_call).
    fn call<T: Rpc>(&mut self, to: To, call: T);

    /// Makes a [request](crate::NetApp::add_request). The system `then` runs once with its outcome,
    /// whatever happens. One that cannot be made is refused.
    fn request<T: Request, M>(
        &mut self,
        to: To,
        request: T,
        then: impl IntoSystem<In<Result<T::Reply, NoReply>>, (), M> + Send + 'static,
    );

    /// Answers a request, now or from a clone that was kept. Only the first answer counts.
    fn reply<T: Request>(&mut self, to: &Incoming<T>, reply: T::Reply);

    /// Refuses a request that has had no effect.
    fn refuse<T: Request>(&mut self, to: &Incoming<T>, reason: impl Into<String>);

    /// Has all that this tick does to these entities arrive together.
    fn tie(&mut self, entities: impl IntoIterator<Item = Entity>);

    /// In [`NetStep`](crate::NetStep), spawns an entity on a player's client at once, and on the server.
    ///
    /// A rerun inserts the bundle on the same entity, which is `Disabled` while it does not exist. Other
    /// clients get it from the server. One player's spawns must come in the same order on every machine.
    fn spawn_predicted(&mut self, player: Entity, bundle: impl Bundle);

    /// Lets in someone who has [asked](crate::events::LoginRequested).
    fn accept_login(&mut self, id: LoginId);

    /// Turns someone away.
    fn refuse_login(&mut self, id: LoginId, reason: impl Into<String>);

    /// Removes a player from the game.
    fn kick(&mut self, player: Entity, reason: impl Into<String>);

    /// Has every machine [load](crate::events::LoadMap) another map. Players, resources and what
    /// [`SurvivesTravel`] stay, and every other replicated entity is despawned.
    fn travel(&mut self, map: impl Into<String>);

    /// Says that this machine has built the map.
    fn finish_loading(&mut self);

    /// On the authority, begins to [load](crate::events::LoadLevel) a level. On a client, wants it.
    fn load_level(&mut self, name: impl Into<String>);

    /// Says that this machine has built a level.
    fn finish_loading_level(&mut self, level: LevelId);

    /// On the authority, ends a level everywhere. On a client, gives it up.
    fn unload_level(&mut self, name: impl Into<String>);

    /// On the authority, has a player's client want a level, or give it up.
    fn set_player_level(&mut self, player: Entity, name: impl Into<String>, is_wanted: bool);

    /// Leaves the server, or shuts it down. The state is `Idle` once the other ends have been told.
    fn end_session(&mut self);
}

impl NetCommands for Commands<'_, '_> {
    fn call<T: Rpc>(&mut self, to: To, call: T) {
        self.queue(move |ecs: &mut World| calls::send(ecs, to, call));
    }

    fn request<T: Request, M>(
        &mut self,
        to: To,
        request: T,
        then: impl IntoSystem<In<Result<T::Reply, NoReply>>, (), M> + Send + 'static,
    ) {
        let then = IntoSystem::into_system(then);
        self.queue(move |ecs: &mut World| {
            calls::ask(ecs, to, request, |ecs, outcome| {
                if let Err(error) = ecs.run_system_once_with(then, outcome) {
                    error!("cannot handle the outcome of `{}`: {error}", T::DECLARATION.name);
                }
            });
        });
    }

    fn reply<T: Request>(&mut self, to: &Incoming<T>, reply: T::Reply) {
        let Some(responder) = to.take_responder() else { return };
        queue(self, "reply", |cx| {
            let reply = cx.types.calls.map(reply, ToActors::new(cx.ecs));
            Ok(cx.net.reply(responder, reply).map(drop)?)
        });
    }

    fn refuse<T: Request>(&mut self, to: &Incoming<T>, reason: impl Into<String>) {
        if let Some(responder) = to.take_responder() {
            responder.refuse(reason);
        }
    }

    fn tie(&mut self, entities: impl IntoIterator<Item = Entity>) {
        let entities = Vec::from_iter(entities);
        queue(self, "tie entities", |cx| {
            let actors = entities.into_iter().map(|entity| actor_of(cx.ecs, entity));
            let actors = actors.filter(|actor| !matches!(actor, Err(Failure::Despawned)));
            Ok(cx.net.tie(actors.collect::<Result<Vec<_>, _>>()?)?)
        });
    }

    fn spawn_predicted(&mut self, player: Entity, bundle: impl Bundle) {
        queue(self, "spawn ahead of the server", move |cx| steps::spawn(cx, player, bundle));
    }

    fn accept_login(&mut self, id: LoginId) {
        queue(self, "accept a login", move |cx| Ok(cx.net.accept(id)?));
    }

    fn refuse_login(&mut self, id: LoginId, reason: impl Into<String>) {
        let reason = reason.into();
        queue(self, "refuse a login", move |cx| Ok(cx.net.refuse(id, reason)?));
    }

    fn kick(&mut self, player: Entity, reason: impl Into<String>) {
        let reason = reason.into();
        // It may have been told why.
        self.queue(calls::send_written);
        queue(self, "kick", move |cx| Ok(cx.net.kick(player_of(cx.ecs, player)?, reason)?));
    }

    fn travel(&mut self, map: impl Into<String>) {
        let map = map.into();
        queue(self, "travel", |cx| {
            let mut kept =
                cx.ecs.query_filtered::<&Actor, (With<SurvivesTravel>, Allow<Disabled>)>();
            let resources = cx.types.resources.iter().filter_map(|mirror| mirror.actor());
            let kept = Vec::from_iter(kept.iter(cx.ecs).map(Actor::id).chain(resources));
            Ok(cx.net.travel(map, &kept)?)
        });
    }

    fn finish_loading(&mut self) {
        queue(self, "finish loading", |cx| {
            cx.net.finish_loading();
            let stage = &mut cx.tables.progress.stage;
            if *stage == Stage::Loading {
                *stage = if cx.net.is_authority() { Stage::Playing } else { Stage::Loaded };
            }
            Ok(())
        });
    }

    fn load_level(&mut self, name: impl Into<String>) {
        let name = name.into();
        queue(self, "load a level", move |cx| Ok(cx.net.load_level(&name)?));
    }

    fn finish_loading_level(&mut self, level: LevelId) {
        queue(self, "finish loading a level", move |cx| {
            cx.net.finish_loading_level(level);
            Ok(())
        });
    }

    fn unload_level(&mut self, name: impl Into<String>) {
        let name = name.into();
        queue(self, "unload a level", move |cx| {
            cx.net.unload_level(&name);
            Ok(())
        });
    }

    fn set_player_level(&mut self, player: Entity, name: impl Into<String>, is_wanted: bool) {
        let name = name.into();
        queue(self, "set a player's level", move |cx| {
            let player = player_of(cx.ecs, player)?;
            Ok(match is_wanted {
                true => cx.net.ask_to_load_level(player, &name),
                false => cx.net.ask_to_unload_level(player, &name),
            }?)
        });
    }

    fn end_session(&mut self) {
        queue(self, "end the session", |cx| {
            if cx.tables.progress.health != Health::Closing {
                cx.tables.progress.health = Health::Quitting;
            }
            Ok(())
        });
    }
}

/// Methods of `EntityCommands`.
pub trait NetEntityCommands: sealed::Sealed {
    /// Says that the entity jumps in this tick, so that it is not drawn on the way.
    fn mark_teleport(&mut self) -> &mut Self;

    /// In [`NetStep`](crate::NetStep), despawns a [`Predicted`](crate::roles::Predicted) entity. On a
    /// client it is `Disabled` until the server agrees, and is back if that does not.
    fn despawn_predicted(&mut self);
}

impl NetEntityCommands for EntityCommands<'_> {
    fn mark_teleport(&mut self) -> &mut Self {
        let entity = self.id();
        queue(&mut self.commands(), "mark a teleport", move |cx| {
            cx.net.actor_mut(actor_of(cx.ecs, entity)?)?.mark_teleport();
            Ok(())
        });
        self
    }

    fn despawn_predicted(&mut self) {
        let entity = self.id();
        queue(&mut self.commands(), "despawn ahead of the server", move |cx| {
            steps::despawn(cx, entity)
        });
    }
}
