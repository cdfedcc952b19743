use std::ops::Range;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use repnet_relevancy::*;

pub(super) const PLAYERS: u64 = 4;
pub(super) const CONNECTIONS: u32 = 3;

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// Lets ticks pass, with a salt for the game's test if there is one.
    Update(u64, Option<u32>),
    Actor(ActorIndex, ActorStep),
    /// The same step for every `n`th actor.
    Every(usize, ActorStep),
    Player(PlayerId, PlayerStep),
    Within(Location, f64),
}

#[derive(Clone, Debug)]
pub(super) enum ActorStep {
    Remove,
    /// Removes the actor if it is there, and inserts a new one.
    Replace(Location),
    Locate(Option<Location>),
    Nudge(f64),
    Scope(Scope),
    UsesOwner(bool),
    Cull(f64),
    Hidden(bool),
    Collision(bool),
    Owner(Option<ActorIndex>),
    Instigator(Option<ActorIndex>),
    Attach(ActorIndex, bool),
    Detach,
    Groups(Vec<Group>),
    Level(Option<LevelId>),
}

#[derive(Clone, Debug)]
pub(super) enum PlayerStep {
    Add(ActorIndex),
    Remove,
    Connect(Option<ConnectionSlot>),
    Viewers(Vec<Viewer>),
    Join(Group),
    Leave(Group),
    HasLevel(LevelId, bool),
    Override(ActorIndex, Option<bool>),
}

pub(super) fn config(periods: Range<u32>) -> impl Strategy<Value = RelevancyConfig> {
    (0..6u32, prop::bool::weighted(0.9), periods).prop_map(|(linger, by_distance, period)| {
        let mut config = RelevancyConfig::default();
        config.linger_ticks = linger;
        config.distance_relevancy = by_distance;
        config.check_distance_every_ticks = period;
        config.max_chain = 4;
        config
    })
}

/// Fills the world, so that most of a script's steps find something to act on.
pub(super) fn opening(actors: u32) -> Vec<Step> {
    let mut steps: Vec<_> = (0..actors)
        .map(|n| (ActorIndex::new(n), [f64::from(n * 70 % 330), 0.0].into()))
        .map(|(actor, location)| Step::Actor(actor, ActorStep::Replace(location)))
        .collect();
    for n in 0..CONNECTIONS {
        let joining = [
            PlayerStep::Add(ActorIndex::new(n)),
            PlayerStep::Connect(Some(ConnectionSlot::new(n % 2))),
            PlayerStep::Viewers(vec![Viewer::new().target(ActorIndex::new(n + 2))]),
        ];
        steps.extend(joining.map(|step| Step::Player(PlayerId::new(n.into()), step)));
    }
    steps
}

pub(super) fn steps(actors: u32) -> impl Strategy<Value = Vec<Step>> {
    let actor = (0..actors).prop_map(ActorIndex::new).boxed();
    let player = (0..PLAYERS).prop_map(PlayerId::new);
    let step = prop_oneof![
        12 => (select(&[0, 1, 1, 1, 1, 3][..]), weighted(0.15, 0..4u32))
            .prop_map(|(ticks, salt)| Step::Update(ticks, salt)),
        20 => (actor.clone(), actor_step(&actor)).prop_map(|(actor, step)| Step::Actor(actor, step)),
        2 => (1..4usize, actor_step(&actor)).prop_map(|(n, step)| Step::Every(n, step)),
        6 => (player, player_step(&actor)).prop_map(|(player, step)| Step::Player(player, step)),
        1 => (location(), radius()).prop_map(|(center, radius)| Step::Within(center, radius)),
    ];
    vec(step, 0..200)
}

/// Mostly on a lattice, so that distances land exactly on cull distances and on cell walls.
fn location() -> impl Strategy<Value = Location> {
    let along = prop_oneof![
        20 => (-4..8).prop_map(|n| f64::from(n) * 30.0),
        5 => select(&[-64.0, 64.0, 192.0, 149.999_999_9, 150.000_000_1][..]),
        10 => -200.0..400.0,
        1 => select(&[1e7, 1e30, f64::NAN, f64::INFINITY][..]),
    ];
    let across = || select(&[0.0, 0.0, 0.0, 0.0, 64.0, -90.0, 120.0][..]);
    (along, across(), across()).prop_map(Location::from)
}

fn radius() -> impl Strategy<Value = f64> {
    select(&[0.0, 1.0, 30.0, 60.0, 64.0, 150.0, 210.0, 300.0, 2000.0, 1e30, f64::INFINITY][..])
}

fn group() -> impl Strategy<Value = Group> {
    (0..2u32).prop_map(Group::new)
}

fn level() -> impl Strategy<Value = LevelId> {
    (0..2u64).prop_map(LevelId::new)
}

fn actor_step(actor: &BoxedStrategy<ActorIndex>) -> impl Strategy<Value = ActorStep> + use<> {
    use repnet_relevancy::Scope::*;
    let scopes = &[Distance, Distance, Distance, Always, OwnerOnly, Nobody][..];
    prop_oneof![
        1 => Just(ActorStep::Remove),
        4 => location().prop_map(ActorStep::Replace),
        10 => weighted(0.95, location()).prop_map(ActorStep::Locate),
        6 => (-40.0..40.0).prop_map(ActorStep::Nudge),
        4 => select(scopes).prop_map(ActorStep::Scope),
        4 => prop::bool::weighted(0.7).prop_map(ActorStep::UsesOwner),
        2 => radius().prop_map(ActorStep::Cull),
        1 => any::<bool>().prop_map(ActorStep::Hidden),
        1 => any::<bool>().prop_map(ActorStep::Collision),
        5 => weighted(0.7, actor.clone()).prop_map(ActorStep::Owner),
        2 => weighted(0.7, actor.clone()).prop_map(ActorStep::Instigator),
        4 => (actor.clone(), any::<bool>()).prop_map(|(to, socket)| ActorStep::Attach(to, socket)),
        1 => Just(ActorStep::Detach),
        3 => vec(group(), 0..3).prop_map(ActorStep::Groups),
        3 => weighted(0.6, level()).prop_map(ActorStep::Level),
    ]
}

fn player_step(actor: &BoxedStrategy<ActorIndex>) -> impl Strategy<Value = PlayerStep> + use<> {
    let parts = (weighted(0.7, actor.clone()), weighted(0.5, location()), any::<bool>());
    let viewer = parts.prop_map(|(target, location, spectator)| {
        let viewer = Viewer::new().spectator(spectator);
        let viewer = target.map_or(viewer, |target| viewer.target(target));
        location.map_or(viewer, |location| viewer.location(location))
    });
    let slot = (0..CONNECTIONS).prop_map(ConnectionSlot::new);
    prop_oneof![
        3 => actor.clone().prop_map(PlayerStep::Add),
        1 => Just(PlayerStep::Remove),
        4 => weighted(0.85, slot).prop_map(PlayerStep::Connect),
        8 => vec(viewer, 0..4).prop_map(PlayerStep::Viewers),
        2 => group().prop_map(PlayerStep::Join),
        1 => group().prop_map(PlayerStep::Leave),
        6 => (level(), prop::bool::weighted(0.7)).prop_map(|(of, has)| PlayerStep::HasLevel(of, has)),
        4 => (actor.clone(), any::<Option<bool>>()).prop_map(|(a, on)| PlayerStep::Override(a, on)),
    ]
}

impl ActorStep {
    pub(super) fn apply(&self, world: &mut Relevancy, actor: ActorIndex) -> crate::stage::Outcome {
        match *self {
            Self::Remove => world.remove(actor),
            Self::Replace(location) => {
                let _ = world.remove(actor);
                world.insert(actor).and(world.set_location(actor, location))
            }
            Self::Locate(location) => locate(world, actor, location),
            Self::Nudge(by) => {
                let nudge = |[x, y, z]: [f64; 3]| [x + by, y, z].into();
                let nudged = world.location(actor).map(|at| nudge(at.to_array()));
                locate(world, actor, nudged)
            }
            Self::Scope(scope) => world.set_scope(actor, scope),
            Self::UsesOwner(uses) => world.set_uses_owner_relevancy(actor, uses),
            Self::Cull(distance) => world.set_cull_distance(actor, distance),
            Self::Hidden(hidden) => world.set_hidden(actor, hidden),
            Self::Collision(collides) => world.set_collision(actor, collides),
            Self::Owner(owner) => world.set_owner(actor, owner),
            Self::Instigator(instigator) => world.set_instigator(actor, instigator),
            Self::Attach(parent, true) => world.attach_to_socket(actor, parent),
            Self::Attach(parent, false) => world.attach(actor, parent),
            Self::Detach => world.detach(actor),
            Self::Groups(ref groups) => world.set_groups(actor, groups),
            Self::Level(level) => world.set_level(actor, level),
        }
    }
}

impl PlayerStep {
    pub(super) fn apply(&self, world: &mut Relevancy, player: PlayerId) -> crate::stage::Outcome {
        match *self {
            Self::Add(controller) => world.add_player(player, controller),
            Self::Remove => world.remove_player(player),
            Self::Connect(connection) => world.set_connection(player, connection),
            Self::Viewers(ref viewers) => world.set_viewers(player, viewers),
            Self::Join(group) => world.join_group(player, group),
            Self::Leave(group) => world.leave_group(player, group),
            Self::HasLevel(level, has) => world.set_has_level(player, level, has),
            Self::Override(actor, relevant) => world.set_override(player, actor, relevant),
        }
    }
}

fn locate(
    world: &mut Relevancy,
    actor: ActorIndex,
    at: Option<Location>,
) -> Result<(), RelevancyError> {
    match at {
        Some(location) => world.set_location(actor, location),
        None => world.clear_location(actor),
    }
}
