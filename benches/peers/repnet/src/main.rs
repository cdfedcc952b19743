//! repnet as a game would use it: the derive macros, and its own relevancy, acks and encryption.

use repnet::prelude::*;
use repnet::transport::MemTransport;
use repnet::{Encoding, Limits};
use scenario::{DT, Ent, Peer, RADIUS, Sim, Transition, Wire};
use std::time::Duration;

#[derive(Replicate, Default)]
struct Pose {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    #[net(angle)]
    yaw: f32,
}

#[derive(Replicate, Default)]
struct Vitals {
    health: u16,
    kind: u8,
}

struct Repnet {
    server: Server,
    clients: Vec<Client>,
    actors: Vec<ActorId>,
    now: Duration,
}

fn drain_events(world: &mut World) {
    while world.poll_event().is_some() {}
}

impl Peer for Repnet {
    const OWN_INTEREST: bool = true;

    fn connect(sim: &Sim) -> Self {
        let protocol = Protocol::builder("yardstick").component::<Pose>().component::<Vitals>();
        let encoding =
            if std::env::var_os("FAST").is_some() { Encoding::Fast } else { Encoding::Compact };
        let protocol = protocol.encoding(encoding).build().unwrap();
        let transport = MemTransport::listen();
        let connect = |_| Client::builder(&protocol).connect(transport.connector().connect());
        let clients = (0..sim.clients).map(connect).collect::<Result<_, _>>().unwrap();
        let mut limits = Limits::default();
        limits.connections = sim.clients;
        let server = Server::builder(&protocol)
            .listen(transport)
            .limits(limits)
            .cull_distance(RADIUS.into())
            .distance_relevancy(sim.interest)
            .linger(Duration::ZERO)
            .budget(None);
        let mut me = Repnet {
            server: server.build().unwrap(),
            clients,
            actors: vec![],
            now: Duration::ZERO,
        };
        while me.clients.iter().any(|client| client.world().local_player().is_none()) {
            assert!(me.now < Duration::from_secs(60), "the clients did not join");
            me.clients_tick();
            me.server_tick();
        }
        me
    }

    fn spawn(&mut self, sim: &Sim) {
        let world = self.server.world_mut();
        for ent in &sim.ents {
            let mut actor = world.spawn(Pose { position: ent.pos, yaw: ent.yaw }).unwrap();
            self.actors
                .push(actor.insert(Vitals { health: ent.health, kind: ent.kind }).unwrap().id());
        }
        for (client, &pawn) in self.clients.iter().zip(&self.actors) {
            world.possess(client.world().local_player().unwrap(), pawn).unwrap();
        }
    }

    fn write(&mut self, sim: &Sim) {
        let world = self.server.world_mut();
        for (ent, &actor) in sim.ents[..sim.movers].iter().zip(&self.actors) {
            *world.get_mut::<Pose>(actor).unwrap() = Pose { position: ent.pos, yaw: ent.yaw };
        }
        for hurt in sim.hurt.iter().map(|&hurt| hurt as usize) {
            world.get_mut::<Vitals>(self.actors[hurt]).unwrap().health = sim.ents[hurt].health;
        }
    }

    fn visibility(&mut self, _: &[Transition]) {}

    fn server_tick(&mut self) {
        self.now += DT;
        self.server.receive(self.now).unwrap();
        drain_events(self.server.world_mut());
        self.server.send(self.now).unwrap();
    }

    fn clients_tick(&mut self) {
        for client in &mut self.clients {
            client.receive(self.now).unwrap();
            drain_events(client.world_mut());
            client.send(self.now).unwrap();
        }
    }

    fn wire(&mut self) -> Wire {
        let links = || self.clients.iter().filter_map(Client::link_stats);
        Wire {
            down: links().map(|link| link.bytes_received).sum(),
            up: links().map(|link| link.bytes_sent).sum(),
        }
    }

    fn snapshot(&mut self, client: usize) -> Vec<Ent> {
        let world = self.clients[client].world();
        let held = world.iter::<Pose>().map(|(actor, pose)| {
            let &Vitals { health, kind } = world.get(actor).unwrap();
            Ent { pos: pose.position, yaw: pose.yaw, health, kind }
        });
        held.collect()
    }

    fn as_received(ent: &Ent) -> Ent {
        ent.quantized()
    }
}

fn main() {
    scenario::run::<Repnet>("repnet")
}
