//! A castle, whose set-up code knows nothing of saves but that it must not spawn twice.

pub(crate) use repnet::prelude::*;
pub(crate) use repnet::save::{Save, SaveError};
pub(crate) use repnet::testing::{ClientHandle, Harness, Machine};
pub(crate) use std::time::Duration;

use repnet::{Level, Surrogate};

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(crate) const NOW: u64 = 1_800_000_000;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Body {
    #[net(location, step = 0.5)]
    pub(crate) at: [f32; 2],
    pub(crate) health: u8,
}

impl Body {
    pub(crate) fn at(x: f32) -> Self {
        Self { at: [x, 0.0], health: 100 }
    }
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) struct Arc {
    #[net(step = 1.0)]
    pub(crate) length: f32,
    pub(crate) bend: Option<f64>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Motion {
    #[net(step = 0.5)]
    pub(crate) rounded: f32,
    #[net(step = 0.5, save_exact)]
    pub(crate) speed: f32,
    #[net(save_exact)]
    pub(crate) arc: Arc,
    #[net(step = 1.0, save_exact)]
    pub(crate) path: NetList<f32>,
    #[net(skip, save_exact)]
    pub(crate) seed: u64,
    #[net(skip)]
    pub(crate) cache: u32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Bag {
    pub(crate) label: String,
    pub(crate) items: NetList<u16>,
    pub(crate) stock: NetMap<String, Option<ActorId>>,
    pub(crate) keys: NetSet<u8>,
    #[net(when = Never)]
    pub(crate) secret: u32,
    #[net(when = Custom(3), reset)]
    pub(crate) hint: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Gem {
    pub(crate) carats: u8,
    #[net(skip, save_exact)]
    pub(crate) purity: f32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Door {
    pub(crate) is_open: bool,
    #[net(skip)]
    pub(crate) mesh: u32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Lock(pub(crate) u8);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Aim(pub(crate) i16);

/// In no protocol.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Brain {
    pub(crate) plan: Vec<String>,
    pub(crate) fear: f64,
}

/// In no protocol, and in no save.
#[derive(Debug, PartialEq)]
pub(crate) struct Collider(pub(crate) u32);

#[derive(Debug, Default, PartialEq)]
pub(crate) struct EngineLight(pub(crate) f32);

#[derive(Replicate, Default)]
pub(crate) struct NetLight(#[net(step = 0.25)] f32);

impl Surrogate for NetLight {
    type Foreign = EngineLight;

    fn from_foreign(light: &EngineLight) -> Self {
        Self(light.0)
    }

    fn write_to(&self, light: &mut EngineLight) {
        light.0 = self.0;
    }
}

#[derive(Rpc)]
#[rpc(client, reliable)]
pub(crate) struct Notice(pub(crate) u32);

pub(crate) fn protocol() -> Protocol {
    let builder = Protocol::builder("castle").component::<Body>().component::<Motion>();
    let builder = builder.component::<Bag>().component::<Door>().component::<Lock>();
    let builder = builder.sub_object::<Gem>().lendable::<Aim>().foreign::<NetLight>();
    builder.rpc::<Notice>().build().unwrap()
}

pub(crate) fn server() -> ServerBuilder {
    Server::builder(&protocol()).save_local::<Brain>().linger(Duration::ZERO)
}

pub(crate) fn client(login: &str) -> ClientBuilder {
    Client::builder(&protocol()).login(login).retry()
}

fn place_doors(world: &mut World, level: Option<&Level>) -> Result<(), Error> {
    for (mesh, name) in (1..).zip(["gate", "hatch"]) {
        let door = Door { is_open: false, mesh };
        let mut door = match level {
            Some(level) => world.place_in(level.id(), name, door)?,
            None => world.place(name, door)?,
        };
        door.insert(Lock(7))?.insert_local(Collider(mesh))?.set_scope(Scope::Always)?;
        door.add_sub_object(Gem { carats: 1, purity: 0.5 })?;
    }
    Ok(())
}

/// Polls a machine's events, and loads whatever they ask for.
pub(crate) fn poll(world: &mut World) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(event) = world.poll_event() {
        match &event {
            Event::LoadMap(_) => {
                place_doors(world, None).unwrap();
                world.finish_loading();
            }
            Event::LoadLevel(level) => {
                place_doors(world, Some(level)).unwrap();
                world.finish_loading_level(level.id());
            }
            Event::LoginRequest(request) if request.login().text() == Some("banned") => {
                world.refuse(request.id(), "banned").unwrap()
            }
            Event::LoginRequest(request) => world.accept(request.id()).unwrap(),
            _ => {}
        }
        events.push(event);
    }
    events
}

/// A harness whose machines all [`poll`], and what each has been told.
pub(crate) struct Game {
    pub(crate) net: Harness,
    log: Vec<(Machine, Event)>,
    starts: u64,
}

impl Game {
    pub(crate) fn new(server: ServerBuilder) -> Self {
        let mut game = Self { net: Harness::with_server(server), log: Vec::new(), starts: 0 };
        game.run(1);
        game
    }

    pub(crate) fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            let played = self.net.play_each(|machine, world| {
                self.log.extend(poll(world).into_iter().map(|event| (machine, event)));
                Ok::<_, Error>(())
            });
            played.unwrap();
        }
    }

    #[track_caller]
    pub(crate) fn run_until(&mut self, mut is_done: impl FnMut(&mut Harness) -> bool) {
        let deadline = self.net.now() + Duration::from_secs(100);
        while !is_done(&mut self.net) {
            assert!(self.net.now() < deadline, "it never happened");
            self.run(1);
        }
        self.run(10);
    }

    pub(crate) fn join(&mut self, client: ClientBuilder) -> ClientHandle {
        let client = self.net.connect(client);
        self.run_until(|net| net.client(client).local_player().is_some());
        client
    }

    pub(crate) fn world(&mut self) -> &mut World {
        self.net.server()
    }

    /// By way of its bytes.
    pub(crate) fn save(&mut self) -> Save {
        Save::from_bytes(self.net.server_end().save().unwrap().into_bytes()).unwrap()
    }

    /// Forgets the events so far.
    pub(crate) fn crash_to(&mut self, server: ServerBuilder, save: &Save) {
        self.starts += 100;
        self.log.clear();
        self.net.restart(server.restore(save.clone(), NOW + self.starts));
    }

    #[track_caller]
    pub(crate) fn await_resumes(&mut self) {
        self.run_until(|net| net.server().players().all(|player| !player.is_suspended()));
    }

    pub(crate) fn events(&mut self, of: impl Into<Machine>) -> Vec<Event> {
        let of = of.into();
        self.log.extract_if(.., |(machine, _)| *machine == of).map(|(_, event)| event).collect()
    }
}

/// Gives a new server's world something of everything that a save holds.
pub(crate) fn furnish(game: &mut Game, players: [PlayerId; 2]) -> Outcome {
    let [red, blue, green] = [1, 2, 3].map(Group::new);
    game.world().load_level("cellar")?;
    game.run(1);
    let world = game.world();
    let cellar = world.level("cellar").ok_or("it is loaded")?;
    let burst = Vec::from_iter((0..5).map(|_| world.spawn(Body::at(0.0)).unwrap().id()));
    let knight = world.spawn(Body::at(1.5))?.insert(Aim(5))?.lend::<Aim>()?.id();
    world.possess(players[0], knight)?;
    let arc = Arc { length: 2.25, bend: Some(0.1) };
    let motion =
        Motion { rounded: 1.3, speed: 1.3, arc, path: [0.1, 0.2].into(), seed: 9, cache: 9 };
    let mut horse = world.spawn(Body::at(2.0))?;
    horse.insert(motion)?.insert_foreign(EngineLight(0.3))?.attach(knight)?.set_owner(knight)?;
    horse
        .set_cull_distance(33.0)?
        .set_priority(4.5)?
        .set_update_rate(10.0)?
        .set_autonomous(true)?;
    let horse = horse.set_outlives_player(true)?.set_instigator(burst[0])?.id();

    let stock = [("horse".into(), Some(horse)), ("".into(), None)].into();
    let (items, keys) = ([3, 1, 2].into(), [4, 5].into());
    let bag = Bag { label: "é\n".into(), items, stock, keys, secret: 77, hint: 6 };
    let mut chest = world.spawn_everywhere(bag)?;
    chest.set_custom_switch(3, true)?.set_field_groups(&[blue])?.set_chosen(players[1], true)?;
    chest.set_groups(&[red, green])?.set_replicates_physics(true)?.set_instigator(knight)?;
    let gems = [2, 3].map(|carats| chest.add_sub_object(Gem { carats, purity: 0.123 }).unwrap());
    let chest = chest.id();
    world.remove_sub_object::<Gem>(gems[0])?;

    let mut ghost = world.spawn(Lock(1))?;
    ghost
        .set_location([4.0, 5.0, 6.0])?
        .set_hidden(true)?
        .set_collision(false)?
        .set_level(cellar)?;
    let ghost = ghost.attach_to_socket(horse, 12)?.set_uses_owner_relevancy(true)?.id();
    let brain = world.spawn_server_only(Brain { plan: vec!["flee".into()], fear: 0.1 })?.id();
    world.possess(brain, ghost)?;
    world.spawn_for_owner(knight, Lock(2))?.insert_local(Brain::default())?.remove::<Lock>()?;

    world.keep_tied([knight, horse])?;
    world.join_group(players[0], red)?;
    world.set_override(players[1], horse, true)?;
    world.set_override(players[0], ghost, false)?;
    let viewers = [
        repnet::Viewer::of(horse).spectator(),
        repnet::Viewer::at([9.0, 9.0]).direction([1.0, 0.0]),
    ];
    world.set_viewers(players[1], &viewers)?;
    world.ask_to_load_level(players[0], "cellar")?;
    world.get_mut::<Door>(world.placed_id("gate"))?.is_open = true;
    world.destroy(world.placed_id("hatch"))?;
    world.destroy(world.placed_id_in(cellar, "gate"))?;
    world.tear_off(burst[4])?;
    burst[..4].iter().try_for_each(|&actor| world.destroy(actor))?;
    game.run(3);
    Ok(game.world().keep_tied([chest, horse])?)
}

/// All that the game can read of a server's world.
pub(crate) fn describe(server: &mut Server) -> String {
    let mut ids = Vec::from_iter(server.world().actors().map(|actor| actor.id()));
    ids.sort_unstable();
    let levels = Vec::from_iter(server.world().levels());
    let mut text = format!("{:?} {levels:?}\n", server.world().map());
    for id in ids {
        let data = server.world_mut().reflect(id).unwrap();
        let own = data
            .components()
            .iter()
            .filter(|it| !it.name().starts_with("repnet::") && !it.name().contains("Loan"));
        let own = Vec::from_iter(own.map(ToString::to_string));
        let mut ties = Vec::from_iter(server.tied_to(id));
        ties.sort_unstable();
        let it = server.world().actor(id).unwrap();
        let kind = it.kind().rsplit("::").next();
        let links =
            (it.owner(), it.instigator(), it.parent(), it.socket(), it.controller(), it.pawn());
        let who =
            (it.is_controller(), it.player(), it.owning_player(), it.is_replicated(), it.level());
        let sight = (it.scope(), it.uses_owner_relevancy(), it.cull_distance(), it.groups());
        let body = (
            it.is_hidden(),
            it.has_collision(),
            it.location().filter(|_| it.get::<Body>().is_none()),
        );
        let pace =
            (it.priority(), it.update_rate(), it.is_marked_autonomous(), it.outlives_player());
        let fields = (
            it.replicates_physics(),
            it.custom_switch(3),
            it.field_groups(),
            Vec::from_iter(it.chosen()),
        );
        let exact = it.get::<Motion>().map(|it| (it.speed, &it.arc, &it.path, it.seed));
        let gems = Vec::from_iter(it.sub_objects::<Gem>());
        let rest = (exact, gems, it.get::<Brain>(), it.is_lent::<Aim>(), ties);
        text += &format!(
            "{id} {kind:?} {own:?}\n  {links:?} {who:?}\n  {sight:?} {body:?}\n  {pace:?} {fields:?}\n  {rest:?}\n"
        );
    }
    for it in server.world().players() {
        let eyes = Vec::from_iter(
            server.world().viewer_locations(it.id()).map(|at| at.to_array().map(f64::round)),
        );
        text += &format!("{} {:?} {eyes:?}\n", it.id(), (it.controller(), it.state(), it.pawn()));
    }
    text
}

/// The replicated actors that a client holds, with what it has of each.
pub(crate) fn held(world: &mut World) -> Vec<String> {
    let mut ids = Vec::from_iter(world.actors().filter(|it| it.is_replicated()).map(|it| it.id()));
    ids.sort_unstable();
    let describe = |id| {
        let (is_stale, data) = (world.actor(id).unwrap().is_stale(), world.reflect(id).unwrap());
        let own = data.components().iter().filter(|it| !it.name().contains("Loan"));
        format!("{id} {is_stale} {:?}", Vec::from_iter(own.map(ToString::to_string)))
    };
    ids.into_iter().map(describe).collect()
}

/// A furnished castle with two clients.
pub(crate) fn castle() -> Outcome<(Game, [ClientHandle; 2])> {
    let mut game = Game::new(server().map("castle"));
    let clients = ["ann", "bo"].map(|name| game.join(client(name)));
    let players = clients.map(|client| game.net.player(client));
    furnish(&mut game, players)?;
    Ok((game, clients))
}

pub(crate) fn only<T: 'static>(world: &World) -> (ActorId, &T) {
    let all = Vec::from_iter(world.iter::<T>());
    assert_eq!(all.len(), 1);
    all[0]
}
