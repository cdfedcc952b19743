//! Runs the game's step schedule: once a tick on the authority, and ahead of that on a client.

use crate::capture::{self, Kind, Replicated};
use crate::events::Corrected;
use crate::ids::{Actor, Pair, ToActors, ToEntities};
use crate::link::{self, Bridge, Cx, End, Failure, Live, Slot, actor_of, player_of, report};
use crate::mirror::Received;
use crate::roles::{self, Authority, Predicted, Simulated};
use crate::{arrivals, batch};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::SystemId;
use bevy_time::Time;
use foldhash::HashSet;
use repnet::{
    ActorId, Error, PlayerId, Protocol, Seen, Server, Simulation, Tick, Value, WorldStep,
};
use std::any::Any;
use std::mem::{replace, swap, take};
use std::time::Duration;
use tracing::subscriber::NoSubscriber;

/// The schedule of one tick of a game with [input](crate::NetApp::add_input).
///
/// The authority runs it once in a tick. A client runs it ahead of that, and again for each tick after
/// one that it had wrong. Its systems should move only what is [`Predicted`], by `Res<Time>`, and keep
/// all that carries over in fields marked `predict`.
#[derive(ScheduleLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NetStep;

/// The tick that [`NetStep`] is running.
#[derive(Resource, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Step {
    /// Its number.
    pub tick: Tick,
    /// Whether it has run before. Play no sound then.
    pub is_rerun: bool,
}

/// What a player does in this [`NetStep`]. It is on the player's pawn, or else on the player.
#[derive(Component, Clone, Debug)]
#[non_exhaustive]
pub struct Input<I> {
    /// The default if none came, which it also dereferences to.
    pub value: I,
    /// Whether it was lost, late, never given, or not [relayed](crate::NetApp::relay_input).
    pub is_missing: bool,
    /// On a client, whether it is a guess at another player's.
    pub is_guess: bool,
    /// The player.
    pub player: Entity,
    /// The moment that the player was shown, to [rewind](crate::Timeline::rewind) to.
    pub seen: Seen,
}

impl<I> std::ops::Deref for Input<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.value
    }
}

/// The local player whose input is being read, for a split screen.
#[derive(Resource, Clone, Copy, Debug)]
pub struct InputFor(pub PlayerId);

pub(crate) trait GameInput: Value + Clone + Default + Send + Sync + 'static {}
impl<I: Value + Clone + Default + Send + Sync + 'static> GameInput for I {}

#[derive(Resource)]
pub(crate) struct ReadInput<I: 'static>(pub(crate) SystemId<(), I>);

#[derive(Resource)]
pub(crate) struct Relay<I>(pub(crate) fn(I) -> I, pub(crate) fn(I) -> I);

type Saved = Option<Box<dyn Any + Send>>;

/// How to save and restore each resource that is rolled back.
#[derive(Resource, Clone, Default)]
pub(crate) struct Rollbacks(Vec<(fn(&World, &mut Saved), fn(&mut World, &Saved))>);

impl Rollbacks {
    pub(crate) fn add<R: Resource + Clone>(&mut self) {
        self.0.push((
            |ecs, into| *into = ecs.get_resource::<R>().map(|it| Box::new(it.clone()) as _),
            |ecs, from| match from.as_ref().and_then(|it| it.downcast_ref::<R>()) {
                Some(saved) => ecs.insert_resource(saved.clone()),
                None => _ = ecs.remove_resource::<R>(),
            },
        ));
    }
}

#[derive(Default)]
pub(crate) struct Steps {
    /// On a client: what the last step moved.
    stepped: Vec<Pair>,
    /// The entities that have an [`Input`].
    steered: EntityHashSet,
    unconfirmed: HashSet<ActorId>,
    /// On a client: actors that a step has hidden, or may.
    watched: Vec<Pair>,
    predicted: Option<QueryState<(Entity, &'static Actor), With<Predicted>>>,
    spare: Option<Box<Server>>,
}

impl Steps {
    pub(crate) fn list_predicted(&mut self, ecs: &mut World) -> Vec<Pair> {
        let query = self.predicted.get_or_insert_with(|| ecs.query_filtered());
        query.iter(ecs).map(|(entity, actor)| Pair { entity, actor: actor.0 }).collect()
    }

    pub(crate) fn settle_spawn(&mut self, actor: ActorId) {
        self.unconfirmed.remove(&actor);
    }

    fn watch(&mut self, pair: Pair) {
        if self.watched.iter().all(|known| known.actor != pair.actor) {
            self.watched.push(pair);
        }
    }
}

/// Reads the input that is due, and runs the steps.
pub(crate) fn run<I: GameInput>(ecs: &mut World) {
    let Some(Live { mut end, mut bridge }) = link::take(ecs) else { return };
    let (net, read) = (end.world_mut(), ecs.resource::<ReadInput<I>>().0);
    capture::catch_up(&mut bridge.cx(ecs, net));
    let given = net.give_input(|_, player| {
        ecs.insert_resource(InputFor(player));
        // Its parameters may not be there yet, as a window or a camera is not at first.
        let input = ecs.run_system(read).unwrap_or_default();
        bridge.types.calls.map(input, ToActors::new(ecs))
    });
    report("give input", given);

    let mut stepper = Stepper::<I> { ecs, bridge: Some(bridge), inputs: Vec::new() };
    let corrections = net.simulate_with(&mut stepper);
    let mut bridge = stepper.bridge.expect("each step hands the bridge back");
    if !net.is_authority() {
        let cx = &mut bridge.cx(ecs, net);
        let is_ahead = |pair: &Pair| cx.net.actor(pair.actor).is_ok_and(|it| it.is_predicted());
        let stepped = cx.tables.steps.stepped.iter().copied().filter(is_ahead).collect();
        set_stepped(cx, stepped);
        disable_hidden(cx);
    }
    let corrections = corrections.map_err(|error| report("step", Err(error))).unwrap_or_default();
    let corrected = Vec::from_iter(corrections.iter().filter_map(|it| {
        Some(Corrected { entity: bridge.tables.ids.entity(it.actor())?, distance: it.distance() })
    }));
    link::put(ecs, Slot::Live(Live { end, bridge }));
    corrected.into_iter().for_each(|corrected| ecs.trigger(corrected));
    ecs.flush();
}

struct Stepper<'a, I> {
    ecs: &'a mut World,
    /// It is back in its slot while the schedule runs.
    bridge: Option<Box<Bridge>>,
    inputs: Vec<(Entity, Input<I>)>,
}

impl<I: GameInput> Stepper<'_, I> {
    fn hand_out_inputs(inputs: &mut Vec<(Entity, Input<I>)>, cx: &mut Cx<'_>) {
        let steered = inputs.iter().map(|&(entity, _)| entity).collect();
        for entity in replace(&mut cx.tables.steps.steered, steered) {
            if !cx.tables.steps.steered.contains(&entity) {
                batch::remove::<Input<I>>(cx.ecs, entity);
            }
        }
        for (entity, input) in inputs.drain(..) {
            match cx.ecs.get_mut(entity) {
                Some(mut held) => *held = input,
                None => batch::insert(cx.ecs, entity, input),
            }
        }
    }

    /// repnet only lends its world, and a system's parameters must own theirs. So it changes places
    /// with that of a spare server.
    fn run_schedule(
        &mut self,
        net: &mut repnet::World,
        bridge: Box<Bridge>,
        mut spare: Box<Server>,
        step: &WorldStep<'_>,
    ) -> Box<Bridge> {
        let (delta, mut time) = (Duration::from_secs_f32(step.seconds()), Time::<()>::default());
        let ticks_before = step.tick().since(Tick::default()).saturating_sub(1);
        time.advance_to(delta.saturating_mul(ticks_before.try_into().unwrap_or(u32::MAX)));
        time.advance_by(delta);
        let frame_time = replace(&mut *self.ecs.resource_mut(), time);
        *self.ecs.resource_mut() = Step { tick: step.tick(), is_rerun: step.is_rerun() };

        swap(net, spare.world_mut());
        link::put(self.ecs, Slot::Live(Live { end: End::Lent(spare), bridge }));
        self.ecs.run_schedule(NetStep);
        let Some(Live { end: End::Lent(mut spare), mut bridge }) = link::take(self.ecs) else {
            unreachable!("a session does not end in a step");
        };
        swap(net, spare.world_mut());
        *self.ecs.resource_mut::<Time>() = frame_time;
        bridge.tables.steps.spare = Some(spare);
        bridge
    }
}

impl<I: GameInput> Simulation for Stepper<'_, I> {
    type Input = I;
    type Saved = Vec<Saved>;

    fn step(&mut self, net: &mut repnet::World, step: &repnet::Step<I>) -> Result<(), Error> {
        let Some(Bridge { types, tables }) = self.bridge.as_deref() else { return Ok(()) };
        let player = tables.ids.player(net, step.player());
        if let Some(holder) = step.pawn().and_then(|pawn| tables.ids.entity(pawn)).or(player) {
            let value = step.input().cloned().unwrap_or_default();
            let input = Input {
                value: types.calls.map(value, ToEntities(&tables.ids)),
                is_missing: step.input().is_none(),
                is_guess: step.is_guess(),
                player: player.unwrap_or(Entity::PLACEHOLDER),
                seen: step.seen(),
            };
            self.inputs.push((holder, input));
        }
        Ok(())
    }

    fn step_world(&mut self, net: &mut repnet::World, step: &WorldStep<'_>) -> Result<(), Error> {
        let Some(held) = self.bridge.as_mut() else { return Ok(()) };
        let spare = match held.tables.steps.spare.take() {
            Some(spare) => spare,
            None => spare_server()?,
        };
        let cx = &mut held.cx(self.ecs, net);
        Self::hand_out_inputs(&mut self.inputs, cx);
        if cx.net.is_authority() {
            round(cx)
        } else {
            load(cx, step.actors())
        }

        let Some(bridge) = self.bridge.take() else { return Ok(()) };
        let bridge = self.run_schedule(net, bridge, spare, step);
        let cx = &mut self.bridge.insert(bridge).cx(self.ecs, net);
        if cx.net.is_authority() {
            round(cx)
        } else {
            store(cx)
        }
        Ok(())
    }

    fn save(&self, into: &mut Vec<Saved>) {
        let rollbacks = &self.ecs.resource::<Rollbacks>().0;
        into.resize_with(rollbacks.len(), Saved::default);
        rollbacks.iter().zip(into).for_each(|((save, _), into)| save(self.ecs, into));
    }

    fn restore(&mut self, from: &Vec<Saved>) {
        let Rollbacks(rollbacks) = self.ecs.resource::<Rollbacks>().clone();
        rollbacks.iter().zip(from).for_each(|((_, restore), from)| restore(self.ecs, from));
    }

    fn relay(&self, _: PlayerId, input: I) -> Option<I> {
        self.ecs.get_resource().map(|Relay(relay, _)| relay(input))
    }

    fn guess(&self, last: I, _: u32) -> Option<I> {
        self.ecs.get_resource().map(|Relay(_, guess)| guess(last))
    }
}

fn spare_server() -> Result<Box<Server>, Error> {
    let build = || Server::builder(&Protocol::builder("spare").build()?).build();
    // It would log that a player has joined.
    tracing::subscriber::with_default(NoSubscriber::new(), build).map(Box::new)
}

fn round(cx: &mut Cx<'_>) {
    for pair in cx.tables.steps.list_predicted(cx.ecs) {
        cx.types.timed().for_each(|mirror| mirror.round(cx.ecs, pair.entity));
    }
}

/// Puts the true values in the place of the drawn ones.
fn load(cx: &mut Cx<'_>, actors: &[ActorId]) {
    disable_hidden(cx);
    set_stepped(cx, actors.iter().filter_map(|&actor| cx.tables.ids.pair(actor)).collect());
    let from = Received { net: cx.net, ids: &cx.tables.ids };
    for &pair in &cx.tables.steps.stepped {
        cx.types.timed().for_each(|mirror| mirror.load(cx.ecs, from, pair));
    }
}

fn store(cx: &mut Cx<'_>) {
    let stepped = take(&mut cx.tables.steps.stepped);
    for &pair in &stepped {
        cx.types.timed().for_each(|mirror| mirror.store(cx, pair));
        cx.tables.drawing.wake(cx.types, pair, cx.tables.now);
    }
    cx.tables.steps.stepped = stepped;
}

fn set_stepped(cx: &mut Cx<'_>, mut stepped: Vec<Pair>) {
    stepped.sort_unstable_by_key(|pair| pair.actor);
    for old in take(&mut cx.tables.steps.stepped) {
        if stepped.binary_search_by_key(&old.actor, |pair| pair.actor).is_err() {
            roles::mark::<Predicted>(cx.ecs, old.entity, false);
        }
    }
    stepped.iter().for_each(|pair| roles::mark::<Predicted>(cx.ecs, pair.entity, true));
    cx.tables.steps.stepped = stepped;
}

fn disable_hidden(cx: &mut Cx<'_>) {
    let Steps { watched, unconfirmed, .. } = &mut cx.tables.steps;
    watched.retain(|pair| {
        let known = cx.tables.ids.entity(pair.actor).and_then(|it| cx.ecs.get_entity_mut(it).ok());
        let (Some(mut entity), is_hidden) = (known, !cx.net.contains(pair.actor)) else {
            return false;
        };
        match (is_hidden, entity.contains::<Disabled>()) {
            (true, false) => _ = entity.insert_recursive::<Children>(Disabled),
            (false, true) => _ = entity.remove_recursive::<Children, Disabled>(),
            _ => {}
        }
        is_hidden || unconfirmed.contains(&pair.actor)
    });
}

pub(crate) fn spawn(cx: &mut Cx<'_>, player: Entity, bundle: impl Bundle) -> Result<(), Failure> {
    let player = player_of(cx.ecs, player)?;
    let Some(actor) = cx.net.spawn_predicted_for(player, Kind)?.map(|actor| actor.id()) else {
        return Ok(());
    };
    let entity = *cx.tables.ids.0.entry(actor).or_insert_with(|| cx.ecs.spawn_empty().id());
    let (pair, own) = (Pair { entity, actor }, (Actor(actor), Replicated, Predicted));
    if cx.net.is_authority() {
        batch::insert(cx.ecs, entity, (bundle, own, Authority));
    } else {
        cx.tables.steps.unconfirmed.insert(actor);
        cx.tables.steps.watch(pair);
        cx.tables.steps.stepped.push(pair);
        disable_hidden(cx);
        let is_rerun = cx.ecs.get::<Actor>(entity).is_some();
        let kept = children(cx.ecs, entity);
        batch::insert(cx.ecs, entity, (bundle, own, Simulated));
        if is_rerun {
            restore_children(cx.ecs, entity, kept);
        }
    }
    capture::capture_new(cx, pair);
    Ok(())
}

fn children(ecs: &World, parent: Entity) -> Vec<Entity> {
    ecs.get::<Children>(parent).map_or(Vec::new(), |children| children.to_vec())
}

/// A bundle that has children makes new ones each time, in the place of the old.
fn restore_children(ecs: &mut World, parent: Entity, kept: Vec<Entity>) {
    for new in children(ecs, parent).into_iter().filter(|child| !kept.contains(child)) {
        ecs.get_entity_mut(new).into_iter().for_each(EntityWorldMut::despawn);
    }
    for child in kept {
        if ecs.get::<ChildOf>(child).is_none() {
            batch::insert(ecs, child, ChildOf(parent));
        }
    }
}

pub(crate) fn despawn(cx: &mut Cx<'_>, entity: Entity) -> Result<(), Failure> {
    let pair = Pair { entity, actor: actor_of(cx.ecs, entity)? };
    if cx.net.is_authority() {
        capture::capture_last(cx, pair);
        cx.net.destroy_predicted(pair.actor)?;
        arrivals::despawn(cx, pair);
    } else {
        cx.types.timed().for_each(|mirror| mirror.store(cx, pair));
        cx.net.destroy_predicted(pair.actor)?;
        cx.tables.steps.watch(pair);
        disable_hidden(cx);
    }
    Ok(())
}
