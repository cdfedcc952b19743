//! Turns repnet's events into entities and Bevy's events.

use crate::arrivals::{self, Arrivals};
use crate::events::*;
use crate::link::{self, Cx, End};
use crate::roles::{self, Suspended};
use crate::state::{self, Health, Stage};
use crate::{calls, capture, settings};
use bevy_ecs::prelude::*;
use repnet::{Event as NetEvent, PlayerId, PlayerLevel};
use std::mem::replace;
use tracing::info;

/// What the game is told, once the session is back where its observers can use it.
pub(crate) type News = Box<dyn FnOnce(&mut World)>;

fn news<E: for<'a> Event<Trigger<'a>: Default>>(event: E) -> Option<News> {
    Some(Box::new(|ecs| ecs.trigger(event)))
}

pub(crate) fn poll(ecs: &mut World) {
    let may_begin = link::with_live(ecs, |_, live| {
        let is_polling = &mut live.bridge.tables.progress.is_polling;
        !matches!(live.end, End::Lent(_)) && !replace(is_polling, true)
    });
    if may_begin != Some(true) {
        return;
    }
    while let Some(news) = link::with(ecs, next_news).flatten() {
        news(ecs);
        ecs.flush();
    }
    link::with(ecs, |cx| {
        let progress = &mut cx.tables.progress;
        progress.is_polling = false;
        if progress.stage == Stage::Playing
            && !cx.net.is_authority()
            && cx.net.local_player().is_none()
        {
            progress.health = Health::Closing;
        }
        state::enter(cx.ecs, cx.tables.progress.state());
    });
}

fn next_news(cx: &mut Cx<'_>) -> Option<News> {
    let (mut arrivals, is_client) = (Arrivals::default(), !cx.net.is_authority());
    capture::catch_up(cx);
    loop {
        let (calls, ids) = (&cx.types.calls, &cx.tables.ids);
        match cx.net.poll_event_with(|call, net| calls.is_valid(cx.ecs, net, ids, call)) {
            Some(NetEvent::Spawned(spawned)) if is_client => arrivals.spawned.push(spawned.actor()),
            Some(NetEvent::Reference(of)) if is_client => {
                // The target can be in the world before its own event has come.
                let is_early = of.resolves() && ids.entity(of.target()).is_none();
                arrivals.spawned.extend(is_early.then_some(of.target()));
                arrivals.holders.push(of.holder());
            }
            event => {
                arrivals.open(cx);
                if let Some(news) = handle(cx, event?) {
                    return Some(news);
                }
            }
        }
    }
}

fn handle(cx: &mut Cx<'_>, event: NetEvent) -> Option<News> {
    let (progress, is_client) = (&mut cx.tables.progress, !cx.net.is_authority());
    match event {
        NetEvent::Call(call) | NetEvent::Message(call) => return calls::deliver(cx, call),
        NetEvent::Outcome(outcome) => return calls::conclude(cx, outcome),
        NetEvent::Removed(it) if is_client => arrivals::remove(cx, it.actor(), it.reason()),
        NetEvent::Removed(it) => arrivals::despawn(cx, cx.tables.ids.pair(it.actor())?),
        NetEvent::ComponentRemoved(event) if is_client => {
            let pair = cx.tables.ids.pair(event.actor())?;
            cx.types.components.iter().for_each(|mirror| mirror.remove(cx, pair, &event));
        }
        NetEvent::Reference(of) if !of.resolves() => {
            capture::review_holder(cx, cx.tables.ids.pair(of.holder())?)
        }
        NetEvent::SpawnConfirmed(spawn) => return settle_spawn(cx, spawn.actor(), true),
        NetEvent::SpawnRejected(spawn) => return settle_spawn(cx, spawn.actor(), false),

        NetEvent::LoginRequest(it) => {
            return news(LoginRequested { id: it.id(), login: it.login().clone() });
        }
        NetEvent::PlayerJoined(joined) => {
            settings::welcome(cx, joined.player());
            let entity = roles::ensure_player(cx, joined.player())?;
            return news(PlayerJoined { entity, after_travel: joined.after_travel() });
        }
        NetEvent::PlayerLeft(left) => {
            let entity = cx.tables.ids.player(cx.net, left.player())?;
            return news(PlayerLeft { entity, reason: left.reason().clone() });
        }
        NetEvent::PlayerSuspended(it) => mark_suspended(cx, it.player(), true),
        NetEvent::PlayerResumed(it) => mark_suspended(cx, it.player(), false),

        NetEvent::Joined(_) if is_client => enter(cx, Stage::Playing),
        NetEvent::Suspended(_) if progress.health == Health::Open => {
            progress.health = Health::Suspended;
        }
        NetEvent::Resumed(_) if is_client => {
            if progress.health == Health::Suspended {
                progress.health = Health::Open;
            }
            if progress.stage != Stage::Loading {
                enter(cx, Stage::Playing);
            }
        }
        NetEvent::Left(left) => {
            if progress.health == Health::Suspended {
                progress.health = Health::Open;
            }
            info!("left the game: {}", left.reason());
            return news(Disconnected { reason: left.reason().clone() });
        }

        NetEvent::LoadMap(map) => {
            enter(cx, Stage::Loading);
            arrivals::despawn_unplaced(cx);
            return news(LoadMap { name: map.name().into() });
        }
        NetEvent::LoadLevel(level) => return news(LoadLevel(level)),
        NetEvent::UnloadLevel(level) => {
            arrivals::despawn_unplaced(cx);
            return news(UnloadLevel(level));
        }
        NetEvent::PlayerLoadedLevel(of) => return tell_level(cx, &of, true),
        NetEvent::PlayerUnloadedLevel(of) => return tell_level(cx, &of, false),
        // repnet logs its warnings itself.
        _ => {}
    }
    None
}

fn enter(cx: &mut Cx<'_>, stage: Stage) {
    // A client learns only now which map its placed entities are on.
    if replace(&mut cx.tables.progress.stage, stage) == Stage::Connecting {
        capture::begin(cx.ecs, false);
        capture::catch_up(cx);
    }
}

fn mark_suspended(cx: &mut Cx<'_>, player: PlayerId, is_suspended: bool) {
    if let Some(entity) = cx.tables.ids.player(cx.net, player) {
        roles::mark::<Suspended>(cx.ecs, entity, is_suspended);
    }
}

fn settle_spawn(cx: &mut Cx<'_>, actor: repnet::ActorId, is_confirmed: bool) -> Option<News> {
    cx.tables.steps.settle_spawn(actor);
    news(SpawnSettled { entity: cx.tables.ids.entity(actor)?, is_confirmed })
}

fn tell_level(cx: &mut Cx<'_>, of: &PlayerLevel, is_loaded: bool) -> Option<News> {
    let entity = roles::ensure_player(cx, of.player())?;
    news(PlayerLevelChanged { entity, level: of.level().clone(), is_loaded })
}
