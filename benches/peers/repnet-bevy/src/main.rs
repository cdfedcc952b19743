//! repnet as a Bevy game would use it. Each tick is a whole frame of an app.

use bevy::{ecs::system::SystemState, prelude::*, time::TimeUpdateStrategy};
use bevy_repnet::prelude::*;
use repnet::transport::MemTransport;
use repnet::{Client, Limits, PlayerId};
use scenario::{DT, Ent, Peer, RADIUS, Sim, Transition, Wire};
use std::time::Duration;

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Pose {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    #[net(angle)]
    yaw: f32,
}

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Vitals {
    health: u16,
    kind: u8,
}

struct RepnetBevy {
    server: App,
    clients: Vec<Machine>,
    entities: Vec<Entity>,
}

enum Machine {
    App(Box<App>),
    /// With `BARE=1`: a client outside any app, which leaves more of the cache to the server.
    Bare(Box<Client>, Duration),
}

impl Machine {
    fn connect(transport: MemTransport) -> Self {
        if scenario::env("BARE", 0) == 0 {
            return Self::App(Box::new(app(|session| Ok(session.connect(transport)?))));
        }
        let mut builder = None;
        _ = app(|session| Ok(session.client().map(|client| builder = Some(client))?));
        Self::Bare(Box::new(builder.unwrap().connect(transport).unwrap()), Duration::ZERO)
    }

    fn update(&mut self) {
        match self {
            Self::App(app) => app.update(),
            Self::Bare(client, now) => {
                *now += DT;
                client.receive(*now).unwrap();
                while client.world_mut().poll_event().is_some() {}
                client.send(*now).unwrap();
            }
        }
    }

    fn player(&mut self) -> Option<PlayerId> {
        match self {
            Self::App(app) => {
                let mut own = app.world_mut().query_filtered::<&Player, With<LocalPlayer>>();
                own.iter(app.world()).next().map(Player::id)
            }
            Self::Bare(client, _) => client.world().local_player(),
        }
    }

    fn held(&mut self) -> Vec<Ent> {
        let ent = |(pose, &Vitals { health, kind }): (&Pose, &Vitals)| Ent {
            pos: pose.position,
            yaw: pose.yaw,
            health,
            kind,
        };
        match self {
            Self::App(app) => {
                app.world_mut().query::<(&Pose, &Vitals)>().iter(app.world()).map(ent).collect()
            }
            Self::Bare(client, _) => {
                let world = client.world();
                world.iter().map(|(actor, pose)| ent((pose, world.get(actor).unwrap()))).collect()
            }
        }
    }
}

fn app(start: impl FnOnce(&mut Session) -> Result) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, RepnetPlugin::new("yardstick").without_transform()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(DT))
        .insert_resource(Time::<Fixed>::from_duration(DT))
        .replicate::<Pose>()
        .replicate::<Vitals>()
        .finish();
    let mut session = SystemState::<Session>::new(app.world_mut());
    start(&mut session.get_mut(app.world_mut()).unwrap()).unwrap();
    app
}

impl Peer for RepnetBevy {
    const OWN_INTEREST: bool = true;

    fn connect(sim: &Sim) -> Self {
        let transport = MemTransport::listen();
        let connect = |_| Machine::connect(transport.connector().connect());
        let clients = (0..sim.clients).map(connect).collect();
        let mut limits = Limits::default();
        limits.connections = sim.clients;
        let server = app(|session| {
            let server = session.server()?.listen(transport).limits(limits);
            let server = if sim.interest { server.cull_distance(RADIUS.into()) } else { server };
            let server = server.linger(Duration::ZERO).budget(None).build()?;
            Ok(session.start_server(server)?)
        });
        let mut me = Self { server, clients, entities: vec![] };
        for frame in 0.. {
            assert!(frame < 1800, "the clients did not join");
            me.clients_tick();
            me.server_tick();
            if me.clients.iter_mut().all(|client| client.player().is_some()) {
                break;
            }
        }
        me
    }

    fn spawn(&mut self, sim: &Sim) {
        let world = self.server.world_mut();
        let bundles = sim.ents.iter().map(|&Ent { pos, yaw, health, kind }| {
            (Replicated, Pose { position: pos, yaw }, Vitals { health, kind })
        });
        self.entities = world.spawn_batch(bundles).collect();
        let mut players = world.query::<(Entity, &Player)>();
        for (client, &pawn) in self.clients.iter_mut().zip(&self.entities) {
            let own = client.player();
            let (player, _) = players.iter(world).find(|(_, it)| Some(it.id()) == own).unwrap();
            world.entity_mut(pawn).insert(ControlledBy(player));
        }
    }

    fn write(&mut self, sim: &Sim) {
        let world = self.server.world_mut();
        for (ent, &entity) in sim.ents[..sim.movers].iter().zip(&self.entities) {
            *world.get_mut::<Pose>(entity).unwrap() = Pose { position: ent.pos, yaw: ent.yaw };
        }
        for hurt in sim.hurt.iter().map(|&hurt| hurt as usize) {
            world.get_mut::<Vitals>(self.entities[hurt]).unwrap().health = sim.ents[hurt].health;
        }
    }

    fn visibility(&mut self, _: &[Transition]) {}

    fn server_tick(&mut self) {
        self.server.update();
    }

    fn clients_tick(&mut self) {
        self.clients.iter_mut().for_each(Machine::update);
    }

    fn wire(&mut self) -> Wire {
        let mut session = SystemState::<Session>::new(self.server.world_mut());
        let mut session = session.get_mut(self.server.world_mut()).unwrap();
        let stats = session.server_mut().unwrap().stats();
        Wire { down: stats.bytes_sent, up: stats.bytes_received }
    }

    fn snapshot(&mut self, client: usize) -> Vec<Ent> {
        self.clients[client].held()
    }

    fn as_received(ent: &Ent) -> Ent {
        ent.quantized()
    }
}

fn main() {
    scenario::run::<RepnetBevy>("repnet-bevy")
}
