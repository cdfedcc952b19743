//! repnet as a Bevy game would use it. Each tick is a whole frame of an app.

use bevy::{ecs::system::SystemState, prelude::*, time::TimeUpdateStrategy};
use bevy_repnet::prelude::*;
use repnet::Limits;
use repnet::transport::MemTransport;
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
    clients: Vec<App>,
    entities: Vec<Entity>,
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

fn local_player(client: &mut App) -> Option<Player> {
    let world = client.world_mut();
    world.query_filtered::<&Player, With<LocalPlayer>>().iter(world).next().copied()
}

impl Peer for RepnetBevy {
    const OWN_INTEREST: bool = true;

    fn connect(sim: &Sim) -> Self {
        let transport = MemTransport::listen();
        let connect = |_| app(|session| Ok(session.connect(transport.connector().connect())?));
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
            if me.clients.iter_mut().all(|client| local_player(client).is_some()) {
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
            let own = local_player(client);
            let (player, _) = players.iter(world).find(|&(_, &it)| Some(it) == own).unwrap();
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
        self.clients.iter_mut().for_each(App::update);
    }

    fn wire(&mut self) -> Wire {
        let mut session = SystemState::<Session>::new(self.server.world_mut());
        let mut session = session.get_mut(self.server.world_mut()).unwrap();
        let stats = session.server_mut().unwrap().stats();
        Wire { down: stats.bytes_sent, up: stats.bytes_received }
    }

    fn snapshot(&mut self, client: usize) -> Vec<Ent> {
        let world = self.clients[client].world_mut();
        let mut held = world.query::<(&Pose, &Vitals)>();
        let held = held.iter(world).map(|(pose, &Vitals { health, kind })| Ent {
            pos: pose.position,
            yaw: pose.yaw,
            health,
            kind,
        });
        held.collect()
    }

    fn as_received(ent: &Ent) -> Ent {
        ent.quantized()
    }
}

fn main() {
    scenario::run::<RepnetBevy>("repnet-bevy")
}
