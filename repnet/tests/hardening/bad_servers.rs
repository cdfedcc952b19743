//! A server that says the most that it may.

use crate::faulty::Relay;
use crate::support::with_side_door;
use repnet::__private::TestSettings;
use repnet::Value;
use repnet::codec::{BitWriter, Format};
use repnet::prelude::*;
use repnet::transport::MemTransport;
use repnet_netcore::link::{Disposition, LaneId, Link, LinkConfig};
use repnet_netcore::secure::{Entropy, Listener, ListenerConfig, ServerKey};
use std::time::Duration;

#[derive(Replicate, Default)]
struct Door(u32);

fn protocol() -> Protocol {
    Protocol::builder("inn").component::<Door>().build().unwrap()
}

fn events(world: &mut World) -> Vec<Event> {
    std::iter::from_fn(|| world.poll_event()).collect()
}

#[derive(Value)]
enum Says {
    _Manifest,
    Map {
        serial: u64,
        name: Option<String>,
        rate: u32,
        grace: u64,
        first: Tick,
        ending: Vec<ActorId>,
        revision: Option<u32>,
    },
    _Joined,
    _Left,
    Destroyed(Vec<ActorId>),
    _Resume,
}

struct Pair(Listener, Client, Duration);

impl Pair {
    fn new(protocol: &Protocol) -> Self {
        let (transport, entropy) = (MemTransport::listen(), Entropy::seeded(1));
        let client = Client::builder(protocol).insecure_seed(2);
        let client = client.connect(transport.connector().connect()).unwrap();
        let config =
            ListenerConfig::default().link(LinkConfig::default().budget_bytes_per_second(None));
        let key = ServerKey::generate_with(&entropy).unwrap();
        let mut listener = Listener::with_entropy(config, key, entropy).unwrap();
        listener.add_transport(transport);
        let mut pair = Self(listener, client, Duration::ZERO);
        (0..10).for_each(|_| pair.tick());
        pair
    }

    fn tick(&mut self) {
        let Self(server, client, now) = self;
        *now += Duration::from_millis(10);
        client.send(*now).unwrap();
        server.receive(*now, |_, _| Disposition::Accept).unwrap();
        server.send_due(*now).unwrap();
        client.receive(*now).unwrap();
    }

    fn say(&mut self, message: Says) {
        let mut out = BitWriter::new();
        _ = message.write(&Format::EXACT, &mut out);
        let link = self.0.parts().0[0].connection_mut().unwrap().link_mut();
        link.push(LaneId::new(0), out.as_bytes()).unwrap();
        let is_under_way = |link: &Link| link.is_open() && link.queued_bytes() > 0;
        while is_under_way(self.0.parts().0[0].connection_mut().unwrap().link()) {
            self.tick();
        }
    }
}

#[test]
fn placing_after_the_most_destroyed_actors_that_a_server_may_name() {
    let mut pair = Pair::new(&protocol());
    let (name, first, ending) = (Some("inn".into()), Tick::new(1), Vec::new());
    pair.say(Says::Map { serial: 1, name, rate: 30, grace: 0, first, ending, revision: None });
    assert!(matches!(events(pair.1.world_mut())[..], [Event::LoadMap(_)]));

    let door = pair.1.world().placed_id("door").to_bits();
    for message in 0..1024 {
        let ids = (0..4096).map(|at| ActorId::from_bits(door ^ (message << 12 | at)));
        pair.say(Says::Destroyed(ids.collect()));
    }
    assert!(events(pair.1.world_mut()).is_empty());
    pair.1.world_mut().place("door", Door(0)).unwrap();
}

#[test]
fn naming_a_revision_that_the_client_does_not_speak_or_changing_it_is_a_violation() {
    let patched = Protocol::builder("inn").revision(3).oldest_revision(2).build().unwrap();
    for (protocol, named, is_sound) in [
        (&patched, &[Some(2), Some(2)][..], true),
        (&patched, &[Some(2), Some(3)], false),
        (&patched, &[Some(1)], false),
        (&patched, &[Some(4)], false),
        (&patched, &[None], false),
        (&protocol(), &[Some(1)], false),
    ] {
        let mut pair = Pair::new(protocol);
        for (&revision, serial) in named.iter().zip(1..) {
            let (first, ending) = (Tick::new(1), Vec::new());
            pair.say(Says::Map { serial, name: None, rate: 30, grace: 0, first, ending, revision });
        }
        let events = events(pair.1.world_mut());
        let is_violation = |event: &Event| matches!(event, Event::Left(left) if matches!(left.reason(), LeaveReason::Violation(_)));
        assert_eq!(events.iter().any(is_violation), !is_sound, "{named:?}: {events:?}");
    }
}

#[test]
fn sending_the_id_of_a_spawn_that_the_client_has_yet_to_predict() -> Result<(), Error> {
    #[derive(Replicate, Clone, Default)]
    struct Rocket(#[net(predict)] u32);
    let protocol = Protocol::builder("range").component::<Rocket>().input::<bool>();
    let protocol = protocol.predicted_spawns().build()?;
    // With some of these, the client's step runs while the server's spawn waits for the render time.
    for lead in 1..8 {
        let (mut net, door) = with_side_door(Server::builder(&protocol));
        let mut relay = Relay::new(Client::builder(&protocol), &door);
        relay.client.world_mut().set_events_at_render_time(true);
        let (shot_at, mut sent) = (net.server().tick() + 30, None);
        for _ in 0..50 {
            for (world, lead) in [(net.server(), 0), (relay.client.world_mut(), lead)] {
                events(world);
                world.give_input(|_, _| true)?;
                world.simulate(|world, step: &Step<bool>| {
                    if step.tick() == shot_at + lead
                        && let Some(mut rocket) = world.spawn_predicted(Rocket(1))?
                    {
                        let rocket = rocket.set_scope(Scope::Always)?.id();
                        if world.is_authority() {
                            world.set_predicted(step.player(), rocket, false)?;
                            sent = Some((step.player(), rocket));
                        }
                    }
                    Ok(())
                })?;
            }
            relay.renames = sent.map(|(by, id)| [id, ActorId::predicted(by, shot_at + lead, 0)]);
            relay.run(&mut net, 1);
        }
        let [rocket, early] = relay.renames.unwrap();
        assert!(relay.client.world().contains(early), "{lead}");
        net.server().destroy(rocket)?;
        relay.run(&mut net, 10);
        events(relay.client.world_mut());
        assert_eq!(relay.client.world().iter::<Rocket>().count(), 0, "{lead}");
    }
    Ok(())
}
