//! A game that uses all that the inspector explains, on a listen server.
//!
//! | Player | Is |
//! |---|---|
//! | Host | local |
//! | Ann | in group 7 and the bunker. She predicts a ball, borrows her aim, and shoots too late. |
//! | Bob | on last month's build, and has stopped giving input |
//! | Cy | on UDP |

use crate::support::{Card, Game, Outcome};
use repnet::prelude::*;
use repnet::testing::{Harness, Machine};
use repnet::{Limits, PlayerRef};
use repnet_inspector::Inspector;
use std::time::Duration;

const RED: Group = Group::new(7);
/// When Bob stops giving input.
const LAST_INPUT: u64 = 100;

#[derive(Replicate, Clone, Default)]
struct Body {
    #[net(location, step = 0.01, predict, interpolate)]
    position: [f32; 2],
    #[net(since = 3)]
    stamina: u8,
}

#[derive(Replicate, Default)]
struct Prop {
    #[net(location, step = 0.01)]
    position: [f32; 2],
}

#[derive(Replicate, Clone, Default)]
struct Aim {
    #[net(step = 0.01)]
    yaw: f32,
}

#[derive(Value)]
struct Trigger(bool);

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Announce(String);

pub(crate) struct Arena {
    pub(crate) game: Game,
    pub(crate) host: PlayerId,
    pub(crate) ann: PlayerId,
    pub(crate) bob: PlayerId,
    pub(crate) cy: PlayerId,
    pub(crate) ann_s_pawn: ActorId,
    pub(crate) ball: ActorId,
    /// Tied to a mast.
    pub(crate) hull: ActorId,
    pub(crate) mast: ActorId,
    /// For group 7 only.
    pub(crate) plan: ActorId,
    /// Placed in the bunker.
    pub(crate) door: ActorId,
}

fn protocol() -> Outcome<Protocol> {
    let protocol = Protocol::builder("arena").revision(3).oldest_revision(2);
    let protocol = protocol.component::<Body>().component::<Prop>().component::<Card>();
    Ok(protocol.lendable::<Aim>().input::<Trigger>().rpc::<Announce>().build()?)
}

/// One tick of any machine.
fn play(world: &mut World, gives_input: bool) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        if let Event::LoadLevel(level) = event {
            world.place_in(level.id(), "door", Prop { position: [20.0, -60.0] })?;
            world.finish_loading_level(level.id());
        }
    }
    if let Some(pawn) = world.local_pawn()
        && world.actor(pawn)?.is_borrowed::<Aim>()
    {
        world.get_mut::<Aim>(pawn)?.yaw += 0.01;
    }
    if world.is_authority() {
        let remote = world.players().filter(|player| !player.is_local());
        for controller in Vec::from_iter(remote.filter_map(PlayerRef::controller)) {
            world.call(controller, Announce("Hold the bunker".into()))?;
        }
    }
    if gives_input {
        world.give_input(|world, _| Trigger(world.level("bunker").is_some()))?;
    }
    world.simulate(shoot).map(drop)
}

fn shoot(world: &mut World, step: &Step<Trigger>) -> Result<(), Error> {
    let target = world.iter::<Body>().map(|(id, _)| id).find(|&id| Some(id) != step.pawn());
    if let (Some(target), Some(Trigger(true)), true) = (target, step.input(), world.is_authority())
    {
        world.rewind::<Body>(target, step.seen())?;
    }
    Ok(())
}

/// Gives a player a name and a pawn.
fn seat(world: &mut World, player: PlayerId, name: &str, position: [f32; 2]) -> Outcome<ActorId> {
    let state = world.player(player)?.state().ok_or("no state")?;
    world.actor_mut(state)?.insert(Card { name: name.into() })?;
    let pawn = world.spawn(Body { position, stamina: 80 })?.id();
    world.possess(player, pawn)?;
    Ok(pawn)
}

impl Arena {
    pub(crate) fn new() -> Outcome<Self> {
        let (protocol, socket) = (protocol()?, UdpTransport::bind("127.0.0.1:0")?);
        let dialled = UdpTransport::connect(socket.local_addr())?;
        let mut over_udp = Client::builder(&protocol).connect(dialled)?;
        let mut limits = Limits::default();
        limits.rewind = Duration::from_millis(40);
        let server = Server::builder(&protocol).local_player("").listen(socket).limits(limits);
        let mut net = Harness::with_server(server.map("harbour"));
        net.server().finish_loading();
        let new = net.connect(Client::builder(&protocol));
        let old = net.connect(Client::builder(&protocol.at_revision(2)?));

        let mut game = Game::playing(Inspector::at(0), net, move |net| {
            let (now, is_early) = (net.now(), net.server().tick().get() < LAST_INPUT);
            over_udp.receive(now)?;
            over_udp.world_mut().finish_loading();
            play(over_udp.world_mut(), true)?;
            over_udp.send(now)?;
            net.play_each(|machine, world| {
                world.finish_loading();
                play(world, is_early || machine != Machine::Client(old))
            })
        });
        game.tick_until(|net| {
            let have_joined = [new, old].iter().all(|&of| net.client(of).local_player().is_some());
            have_joined && net.server().players().count() == 4
        });
        let [ann, bob] = [new, old].map(|client| game.net.player(client));
        game.net.client(new).load_level("bunker")?;

        let world = game.net.server();
        let host = world.local_player().ok_or("no host")?;
        let cy = world.players().map(PlayerRef::id).find(|id| ![host, ann, bob].contains(id));
        let cy = cy.ok_or("nobody is on UDP")?;
        seat(world, host, "Host", [-170.0, 110.0])?;
        seat(world, bob, "Bob", [-60.0, -70.0])?;
        seat(world, cy, "Cy", [170.0, -130.0])?;
        let ann_s_pawn = seat(world, ann, "Ann", [0.0, 0.0])?;
        world.actor_mut(ann_s_pawn)?.insert(Aim::default())?.lend::<Aim>()?;
        world.join_group(ann, RED)?;
        world.load_level("bunker")?;
        let ball = world.spawn(Body { position: [-25.0, 20.0], stamina: 0 })?.id();
        world.set_prediction_distance(ann, Some(40.0))?;
        let plan = world.spawn(Prop { position: [-40.0, -30.0] })?.set_groups(&[RED])?.id();
        let hull = world.spawn(Prop { position: [70.0, 60.0] })?.id();
        let mast = world.spawn(Prop { position: [110.0, 75.0] })?.id();
        world.keep_tied([hull, mast])?;
        // A spiral scatters the rest evenly.
        for number in 1..120u8 {
            let (turn, away) = (f32::from(number) * 2.4, 40.0 + f32::from(number).sqrt() * 20.0);
            world.spawn(Prop { position: [away * turn.cos(), 0.8 * away * turn.sin()] })?;
        }
        game.tick_until(|net| net.server().tick().get() > 2 * LAST_INPUT);
        let world = game.net.server();
        let door = world.placed_id_in(world.level("bunker").ok_or("no bunker")?, "door");
        Ok(Self { game, host, ann, bob, cy, ann_s_pawn, ball, hull, mast, plan, door })
    }
}
