//! The game that the victims play. It uses all of the protocol, and looks at all that it is given.
//!
//! A faulty peer can make any request fail, so errors are passed over.

use crate::crowd;
use crate::faulty::{FaultyClient, server_key};
use crate::levels;
use crate::loans;
use crate::steps::Rules;
use crate::ties;
use crate::values::*;
use repnet::__private::TestSettings;
use repnet::prelude::*;
use repnet::save::Save;
use repnet::security::{Claims, TokenKey};
use repnet::transport::{MemTransport, Transport};
use repnet::{ClientBuilder, Limits, ServerBuilder};
use repnet_netcore::secure::Entropy;
use std::hint::black_box;
use std::time::Duration;

/// The bits of an input's first byte.
pub(crate) mod settings {
    /// And a player of its own.
    pub(crate) const HAS_MAP: u8 = 1;
    pub(crate) const CHECKS_LOGINS: u8 = 2;
    pub(crate) const NEEDS_TOKENS: u8 = 4;
    pub(crate) const IS_CRAMPED: u8 = 8;
    pub(crate) const IS_OTHER_BUILD: u8 = 16;
    pub(crate) const IS_PATCHED: u8 = 32;
    /// With `IS_PATCHED`, which of the two ends are behind.
    pub(crate) const IS_SERVER_OLD: u8 = 64;
    pub(crate) const IS_CLIENT_OLD: u8 = 128;
    /// What the same two bits mean without it.
    pub(crate) const IS_PLAIN: u8 = 64;
    pub(crate) const HAS_CROWD: u8 = 128;
}

fn limits(settings: u8) -> Limits {
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(2);
    limits.token_life = Some(Duration::from_secs(1000));
    if settings & settings::IS_CRAMPED != 0 {
        (limits.events, limits.calls_per_second, limits.players) = (8, 20, 2);
        (limits.datagram_bytes, limits.chain) = (400, 4);
        limits.requests = 2;
        limits.levels = 2;
        (limits.connections, limits.loading) = (1, Some(Duration::from_secs(1)));
    }
    limits
}

/// One end's. It has the revision `old` if the setting `is_old` says so.
fn protocol(settings: u8, (is_old, old): (u8, u32)) -> Protocol {
    match settings & settings::IS_PATCHED {
        0 if settings & settings::IS_PLAIN != 0 => crowd::PLAIN.clone(),
        0 => PROTOCOL.clone(),
        _ => PATCHED.at_revision(if settings & is_old == 0 { 3 } else { old }).unwrap(),
    }
}

fn token_key() -> TokenKey {
    TokenKey::from_secret([7; 32])
}

fn server_builder(settings: u8, transport: impl Transport) -> ServerBuilder {
    let mut builder = Server::builder(&protocol(settings, (settings::IS_SERVER_OLD, 2)))
        .listen(transport)
        .limits(limits(settings));
    builder = builder.key(server_key()).insecure_seed(4).linger(Duration::ZERO);
    builder = builder.resume_grace(Duration::from_secs(10));
    if settings & settings::HAS_MAP != 0 {
        // The host's inputs are relayed to the client.
        builder = builder.map("first").local_player("host");
    }
    if settings & settings::CHECKS_LOGINS != 0 {
        builder = builder.check_logins();
    }
    if settings & settings::NEEDS_TOKENS != 0 {
        builder = builder.require_tokens(token_key());
    }
    builder
}

pub(crate) fn server(settings: u8, transport: impl Transport) -> Server {
    let mut server = server_builder(settings, transport).build().unwrap();
    server.set_unix_time(999);
    server.set_unix_time(1000);
    if settings & (settings::IS_PATCHED | settings::HAS_CROWD) == settings::HAS_CROWD {
        crowd::spawn(server.world_mut()).unwrap();
    }
    server
}

pub(crate) fn restore(
    settings: u8,
    transport: impl Transport,
    save: Save,
) -> Result<Server, Error> {
    let start = save.start().saturating_add(1);
    let mut server = server_builder(settings, transport).restore(save, start).build()?;
    server.set_unix_time(1000);
    Ok(server)
}

/// Whatever a client has made of a server's world, it saves and is restored.
pub(crate) fn restart(settings: u8, server: &mut Server) -> FaultyClient {
    let transport = MemTransport::listen();
    let client = FaultyClient::new(transport.connector().connect());
    *server = restore(settings, transport, server.save().unwrap()).unwrap();
    client
}

pub(crate) fn client(settings: u8) -> ClientBuilder {
    let builder = match settings & settings::IS_OTHER_BUILD {
        0 => Client::builder(&protocol(settings, (settings::IS_CLIENT_OLD, 1))),
        _ => Client::builder(&OTHER_BUILD),
    };
    let builder = builder.login("name").limits(limits(settings)).retry().insecure_seed(5);
    if settings & settings::NEEDS_TOKENS == 0 {
        return builder;
    }
    let (claims, entropy) = (Claims::new(9, 2000).with_data(b"blue"), Entropy::seeded(6));
    builder
        .token(&token_key().issue_with(&claims, "here", server_key().public(), &entropy).unwrap())
}

pub(crate) fn tick_server(server: &mut Server, now: Duration) {
    server.receive(now).unwrap();
    let world = server.world_mut();
    while let Some(event) = world.poll_event() {
        _ = handle(world, event);
    }
    _ = world
        .give_input(|world, _| Steer { push: (world.tick().get() / 3) as f32, order: Order::Hold });
    _ = world.simulate_with(&mut Rules::default());
    let pawns: Vec<_> = world.players().filter_map(|of| Some((of.id(), of.pawn()?))).collect();
    for (player, pawn) in pawns {
        _ = stir_patches(world, player, pawn);
        _ = stir(world, player, pawn);
        _ = ties::on_server(world, pawn);
    }
    _ = levels::on_server(world);
    _ = loans::on_server(world);
    crowd::on_server(world);
    server.send(now).unwrap();
}

/// `round` counts the client's own ticks.
pub(crate) fn tick_client(client: &mut Client, now: Duration, round: u8) {
    // A client that records applies no run in one go.
    if round == 4 && !crowd::is_here(client.world()) {
        client.keep_recent(Duration::from_secs(1)).unwrap();
    }
    client.receive(now).unwrap();
    if round % 16 == 15 {
        watch_kill_cam(client);
    }
    let world = client.world_mut();
    world.set_events_at_render_time(round % 32 >= 12);
    while let Some(event) = world.poll_event() {
        _ = handle(world, event);
    }
    world.actors().for_each(|actor| look_at(world, actor.id()));
    for player in world.players() {
        black_box((player.controller(), player.state(), player.pawn(), player.seat()));
    }
    _ = world.give_input(|world, _| Steer {
        push: f32::from(round / 4),
        order: world
            .local_pawn()
            .filter(|_| round.is_multiple_of(3))
            .map_or(Order::Hold, Order::Follow),
    });
    for correction in world.simulate_with(&mut Rules::default()).unwrap_or_default() {
        black_box((correction.distance(), correction.before::<Body>(), correction.after::<Body>()));
    }
    black_box((world.server_time(), world.render_time(), world.input_tick()));
    _ = act(world, round);
    _ = levels::on_client(world, round);
    _ = loans::on_client(world, round);
    client.send(now).unwrap();
}

pub(crate) fn watch_kill_cam(client: &mut Client) {
    let Ok(mut playback) = client.clip().and_then(|clip| clip.play(&PROTOCOL)) else { return };
    for frame in 0..8 {
        _ = playback.advance(Duration::from_millis(150) * frame);
        let world = playback.world_mut();
        while world.poll_event().is_some() {}
        world.actors().for_each(|actor| look_at(world, actor.id()));
    }
}

fn handle(world: &mut World, event: Event) -> Result<(), Error> {
    levels::handle(world, &event)?;
    match event {
        Event::LoginRequest(request) => {
            let first = world.players().find(|player| !player.is_local()).map(|player| player.id());
            match (request.login().data(), first) {
                ([], _) => world.refuse(request.id(), "no name")?,
                ([b'=', ..], Some(player)) => world.accept_as(request.id(), player)?,
                _ => world.accept(request.id())?,
            }
        }
        Event::LoadMap(_) => {
            world.finish_loading();
            world.place("door", Body::default())?;
            world.place("crate", Body::default())?;
        }
        Event::PlayerJoined(joined) => {
            let pawn = world.spawn(Body::default())?.insert(Bag::default())?.id();
            world.possess(joined.player(), pawn)?;
            world.set_prediction_distance(joined.player(), Some(50.0))?;
        }
        Event::Spawned(spawned)
        | Event::SpawnConfirmed(spawned)
        | Event::SpawnRejected(spawned) => look_at(world, spawned.actor()),
        Event::Removed(removed) => look_at(world, removed.actor()),
        Event::Changed(changed) => look_at(world, changed.actor()),
        Event::Call(call) | Event::Message(call) if call.is::<Trade>() => {
            let actor = call.actor();
            let (Trade(n), responder) = call.into_request().unwrap();
            answer(world, responder, n, if n < 8 { Ok(actor) } else { Err("sold".into()) })?;
        }
        Event::Call(call) | Event::Message(call) if call.is::<Survey>() => {
            let (Survey(n, about), responder) = call.into_request().unwrap();
            answer(world, responder, n, Mixed::sample(n, about))?;
        }
        Event::Outcome(outcome) => {
            let has_reply =
                outcome.reply::<Trade>().is_some() || outcome.reply::<Survey>().is_some();
            assert_ne!(has_reply, outcome.no_reply().is_some(), "a reply of another type");
        }
        Event::Call(call) | Event::Message(call) => {
            black_box(world.rewind::<Body>(world.placed_id("door"), call.seen()).ok());
            if let Some(Move(distance)) = call.args() {
                world.get_mut::<Body>(call.actor())?.position[0] += distance;
            } else if let Some(&Point(target, _)) = call.args() {
                world.get_mut::<Body>(call.actor())?.target = Some(target);
                world.call(call.actor(), Boom(vec![target]))?;
            } else if let Some(Upload(mixed)) = call.args() {
                world.get_mut::<Bag>(call.actor())?.mixed = mixed.clone();
                world.call(call.actor(), Tell(mixed.clone()))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Answers in each way in turn. One is kept for good.
fn answer<T: repnet::Request>(
    world: &mut World,
    responder: repnet::Responder<T>,
    n: u8,
    reply: T::Reply,
) -> Result<(), Error> {
    match n % 4 {
        0 => _ = world.reply(responder, reply)?,
        1 => responder.refuse("no"),
        2 => drop(responder),
        _ => _ = world.spawn_local(responder)?,
    }
    Ok(())
}

fn look_at(world: &World, actor: ActorId) {
    let Ok(it) = world.actor(actor) else { return };
    black_box((it.kind(), it.owner(), it.parent(), it.controller(), it.pawn(), it.player()));
    black_box((it.owning_player(), it.location(), it.local_role(), it.remote_role()));
    black_box((it.is_locally_controlled(), it.state_tick(), it.rested_until(), it.is_stale()));
    black_box((it.is_withheld::<Body>("ammo").ok(), it.sub_objects::<Item>().count()));
    black_box(world.interpolated::<Body>(actor).ok());
    black_box(it.get::<Bag>().map(|bag| (bag.list.iter().count(), bag.map.iter().count())));
}

fn act(world: &mut World, round: u8) -> Result<(), Error> {
    let Some(pawn) = world.local_pawn() else { return Ok(()) };
    world.call(pawn, Move(0.25))?;
    _ = if round < 16 {
        world.request(pawn, Trade(round))
    } else {
        world.request_message(To::Server, Trade(round))
    };
    match round % 16 {
        1 | 9 => _ = world.call(pawn, Upload(Mixed::sample(round, pawn)))?,
        3 | 11 => _ = world.call(pawn, Point(pawn, round))?,
        5 => _ = world.message(To::Server, Point(pawn, 0))?,
        6 => _ = world.call(pawn, Dash)?,
        7 => world.get_mut::<Bag>(pawn)?.list.clear(),
        10 => _ = world.add_local_player("guest")?,
        14 => {
            let guest = world.local_players().nth(1).and_then(|id| world.player(id).ok()?.seat());
            guest.map_or(Ok(()), |seat| world.remove_local_player(seat))?;
        }
        _ => {}
    }
    Ok(())
}

/// Does nothing unless the game is patched.
fn stir_patches(world: &mut World, player: PlayerId, pawn: ActorId) -> Result<(), Error> {
    let n = world.tick().get() as u8;
    let (marks, keys) = (vec![n / 4; 2].into(), [pawn].into_iter().collect());
    let mut actor = world.actor_mut(pawn)?;
    actor.insert(Gear { sway: n.into(), worth: (n / 3).into(), marks, keys })?;
    actor.set_chosen(player, n % 8 < 4)?;
    match n % 12 {
        2 => _ = actor.insert(Aura("blue".into(), n))?,
        6 => _ = actor.remove::<Aura>()?,
        9 => {
            let aura =
                world.spawn_for_owner(pawn, Aura::default())?.insert(Note("odd".into()))?.id();
            world.call(aura, Glint)?;
            world.tear_off(aura)?;
        }
        _ => {}
    }
    Ok(())
}

/// Changes something else in each tick.
fn stir(world: &mut World, player: PlayerId, pawn: ActorId) -> Result<(), Error> {
    let n = world.tick().get() as u8;
    let mut body = world.get_mut::<Body>(pawn)?;
    (body.health, body.ammo, body.position[1]) = (n % 100, n.into(), f32::from(n) / 8.0);
    let prop = body.target;
    world.call(pawn, Flash(n))?;
    if n.is_multiple_of(3) {
        _ = world.request(pawn, Survey(n, pawn));
    }
    if let Ok(mut door) = world.get_mut::<Body>(world.placed_id("door")) {
        door.yaw = f32::from(n / 2);
        // Too far to be predicted, so that a rewind goes by what the client says it has drawn.
        door.position[0] = if n % 24 < 12 { 100.0 } else { 0.0 };
    }
    let item = world.actor(pawn)?.sub_objects::<Item>().next().map(|(item, _)| item);
    match (n % 24, item) {
        (0 | 5, _) => {
            let mut bag = world.get_mut::<Bag>(pawn)?;
            bag.list.push((n, prop));
            bag.list.push_front((0, None));
            bag.list.insert(1, (1, Some(pawn)));
            bag.map.insert(format!("k{n}"), Order::Follow(pawn));
            bag.set.insert(n.into());
        }
        (6, _) => {
            let item = Item { label: "axe".into(), maker: prop, ..Item::default() };
            world.actor_mut(pawn)?.set_custom(true)?.add_sub_object(item)?;
        }
        (7, Some(item)) => {
            let item = world.sub_object_mut::<Item>(item)?;
            item.charges.push(n);
            item.weight = n;
        }
        (8 | 15, _) => {
            let mut prop = world.spawn(Body { born: n.into(), ..Body::default() })?;
            let prop = prop.insert(Note("new".into()))?.attach_to_socket(pawn, 2)?.id();
            world.call(prop, Boom(vec![pawn, prop]))?;
            world.message(To::Player(player), Tell(Mixed::sample(n, prop)))?;
            if n % 24 == 8 { world.destroy(prop)? } else { world.tear_off(prop)? }
        }
        (9, _) => _ = world.actor_mut(pawn)?.insert(Note("long ".repeat(300)))?,
        (11, _) => _ = world.actor_mut(pawn)?.remove::<Note>()?,
        (12, _) => {
            let mut bag = world.get_mut::<Bag>(pawn)?;
            bag.list.retain(|&(value, _)| value != 1);
            bag.map.clear();
            bag.set.clear();
        }
        (13, Some(item)) => _ = world.remove_sub_object::<Item>(item)?,
        (10 | 14, _) => world.set_override(player, world.placed_id("door"), n % 24 == 14)?,
        (16, _) => world.destroy(world.placed_id("crate"))?,
        (17, _) => _ = world.actor_mut(world.placed_id("door"))?.set_owner(pawn)?,
        (22, _) if world.map() == Some("first") => world.travel("second", &[pawn])?,
        _ if n == 45 => world.kick(player, "time")?,
        _ => {}
    }
    Ok(())
}
