use super::{Body, Outcome, Seen, client};
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use repnet::{ClientBuilder, LoginRequest, ServerBuilder};
use std::collections::BTreeMap;
use std::mem::take;

/// Two minutes.
const PATIENCE_TICKS: usize = 3600;

/// The server, or one of the clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct At(Option<ClientHandle>);

pub(crate) const SERVER: At = At(None);

/// A client's first player, with a pawn that started at the origin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guest {
    pub(crate) client: ClientHandle,
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
    pub(crate) state: ActorId,
    pub(crate) pawn: ActorId,
}

impl From<ClientHandle> for At {
    fn from(client: ClientHandle) -> Self {
        Self(Some(client))
    }
}

impl From<Guest> for At {
    fn from(guest: Guest) -> Self {
        guest.client.into()
    }
}

/// What the game does by itself on one machine.
pub(crate) struct Habits {
    pub(crate) polls: bool,
    pub(crate) loads: bool,
    pub(crate) accepts: bool,
}

struct Machine {
    at: At,
    habits: Habits,
    seen: Vec<Seen>,
}

pub(crate) struct Game {
    pub(crate) net: Harness,
    /// The logins that were not accepted by habit, oldest first.
    pub(crate) logins: Vec<LoginRequest>,
    /// What each map or level places, by its name.
    pub(crate) maps: BTreeMap<&'static str, Vec<(&'static str, Body)>>,
    machines: Vec<Machine>,
    conditions: NetworkConditions,
    settling_ticks: usize,
}

impl Game {
    pub(crate) fn new(server: ServerBuilder) -> Self {
        Self { settling_ticks: 6, ..Self::on(server, NetworkConditions::default(), 0) }
    }

    pub(super) fn on(server: ServerBuilder, conditions: NetworkConditions, seed: u64) -> Self {
        Self {
            net: Harness::with_server(server).network(conditions.clone(), seed),
            logins: Vec::new(),
            maps: BTreeMap::new(),
            machines: vec![Machine::new(SERVER)],
            conditions,
            settling_ticks: 90,
        }
    }

    pub(crate) fn server(&mut self) -> &mut World {
        self.net.server()
    }

    pub(crate) fn world(&mut self, at: impl Into<At>) -> &mut World {
        world_of(&mut self.net, at.into())
    }

    pub(crate) fn habits(&mut self, at: impl Into<At>) -> &mut Habits {
        &mut self.machine(at.into()).habits
    }

    pub(crate) fn spawn(&mut self, kind: impl Replicate) -> ActorId {
        self.server().spawn(kind).expect("the server can spawn").id()
    }

    pub(crate) fn connect(&mut self, client: ClientBuilder) -> ClientHandle {
        let handle = self.net.connect(client);
        self.machines.push(Machine::new(handle.into()));
        handle
    }

    /// Waits for a client's first player.
    #[track_caller]
    pub(crate) fn player(&mut self, client: ClientHandle) -> PlayerId {
        self.until(|game| game.world(client).local_player().is_some());
        self.net.player(client)
    }

    /// Lets a player in, gives it a pawn, and forgets all that was seen so far.
    pub(crate) fn join(&mut self, name: &str) -> Outcome<Guest> {
        self.join_as(client(name))
    }

    pub(crate) fn join_as(&mut self, client: ClientBuilder) -> Outcome<Guest> {
        let client = self.connect(client);
        let player = self.player(client);
        self.embody(client, player)
    }

    /// Adds a player with a pawn to a guest's machine, and forgets all that was seen so far.
    pub(crate) fn join_beside(&mut self, guest: Guest, name: &str) -> Outcome<Guest> {
        let before = self.world(guest).local_players().count();
        self.world(guest).add_local_player(name)?;
        self.until(|game| game.world(guest).local_players().count() > before);
        let player = self.world(guest).local_players().last().ok_or("no player")?;
        self.embody(guest.client, player)
    }

    fn embody(&mut self, client: ClientHandle, player: PlayerId) -> Outcome<Guest> {
        let pawn = self.spawn(Body::default());
        self.server().possess(player, pawn)?;
        self.until(|game| game.world(client).contains(pawn));
        self.forget();
        let found = self.server().player(player)?;
        let (controller, state) = found.controller().zip(found.state()).ok_or("no actors")?;
        Ok(Guest { client, player, controller, state, pawn })
    }

    /// Waits for the oldest login that has no answer.
    #[track_caller]
    pub(crate) fn login(&mut self) -> LoginRequest {
        self.until(|game| !game.logins.is_empty());
        self.logins.remove(0)
    }

    pub(crate) fn cut(&mut self, client: ClientHandle) {
        let dead = NetworkConditions::default().loss(1.0);
        self.net.link(client).set(dead).expect("the conditions are valid");
    }

    pub(crate) fn mend(&mut self, client: ClientHandle) {
        self.net.link(client).set(self.conditions.clone()).expect("the conditions are valid");
    }

    /// Cuts a guest's link, waits until both ends have noticed, and forgets what was seen.
    pub(crate) fn suspend(&mut self, guest: Guest) {
        self.cut(guest.client);
        self.until(|game| game.server().player(guest.player).is_ok_and(|of| of.is_suspended()));
        self.run(30);
        self.forget();
    }

    /// Mends a link, and has its client resume.
    pub(crate) fn resume(&mut self, guest: Guest) -> Outcome {
        self.mend(guest.client);
        Ok(self.net.client_end(guest.client).reconnect()?)
    }

    pub(crate) fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.poll();
            self.net.tick();
        }
        self.poll();
    }

    #[track_caller]
    pub(crate) fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let happened = self.wait(&mut is_done);
        let seen = Vec::from_iter(self.machines.iter().map(|machine| &machine.seen));
        assert!(happened, "it never happened, and the machines saw {seen:?}");
    }

    fn wait(&mut self, is_done: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        (0..PATIENCE_TICKS).any(|_| {
            let is_done = is_done(self);
            self.run(usize::from(!is_done));
            is_done
        })
    }

    /// Runs until whatever is on its way has arrived.
    pub(crate) fn settle(&mut self) {
        self.run(self.settling_ticks);
    }

    pub(crate) fn forget(&mut self) {
        self.settle();
        self.machines.iter_mut().for_each(|machine| machine.seen.clear());
    }

    /// Waits for `count` events, and then for any that follow.
    pub(crate) fn seen(&mut self, at: impl Into<At>, count: usize) -> Vec<Seen> {
        let at = at.into();
        self.wait(&mut |game| game.machine(at).seen.len() >= count);
        self.settle();
        take(&mut self.machine(at).seen)
    }

    /// Stops in the tick in which a machine polls `event`, so that the game can answer it at once.
    #[track_caller]
    pub(crate) fn until_seen(&mut self, at: impl Into<At>, event: &Seen) {
        let at = at.into();
        self.until(|game| game.machine(at).seen.contains(event));
    }

    /// Asserts that these events come next, and then nothing.
    #[track_caller]
    pub(crate) fn expect(&mut self, at: impl Into<At>, events: &[Seen]) {
        assert_eq!(self.seen(at, events.len()), events);
    }

    /// Like [`expect`](Self::expect), with any order inside each group.
    #[track_caller]
    pub(crate) fn expect_groups(&mut self, at: impl Into<At>, groups: &[&[Seen]]) {
        let mut expected = groups.concat();
        let mut seen = self.seen(at, expected.len());
        for events in [&mut seen, &mut expected] {
            let mut rest = events.as_mut_slice();
            for group in groups {
                let (head, tail) = rest.split_at_mut(group.len().min(rest.len()));
                head.sort_by_key(|event| format!("{event:?}"));
                rest = tail;
            }
        }
        assert_eq!(seen, expected);
    }

    /// Places a map's actors, and says that it is loaded.
    pub(crate) fn load(&mut self, at: impl Into<At>, map: &str) {
        let placed = self.maps.get(map).cloned().unwrap_or_default();
        let world = self.world(at);
        for (name, body) in placed {
            world.place(name, body).expect("each name is placed once");
        }
        world.finish_loading();
    }

    /// The same for a level.
    pub(crate) fn load_level(&mut self, at: impl Into<At>, level: &str) {
        let placed = self.maps.get(level).cloned().unwrap_or_default();
        let world = self.world(at);
        let level = world.level(level).expect("its event has come");
        for (name, body) in placed {
            world.place_in(level, name, body).expect("each name is placed once");
        }
        world.finish_loading_level(level);
    }

    fn poll(&mut self) {
        for index in 0..self.machines.len() {
            let at = self.machines[index].at;
            while self.machines[index].habits.polls
                && let Some(event) = self.world(at).poll_event()
            {
                let Machine { habits, seen, .. } = &mut self.machines[index];
                let world = world_of(&mut self.net, at);
                seen.extend(Seen::of(&event, world));
                match event {
                    Event::LoginRequest(request) if habits.accepts => {
                        world.accept(request.id()).expect("the login waits");
                    }
                    Event::LoginRequest(request) => self.logins.push(request),
                    Event::LoadMap(map) if habits.loads => self.load(at, map.name()),
                    Event::LoadLevel(level) if habits.loads => self.load_level(at, level.name()),
                    _ => {}
                }
            }
        }
    }

    fn machine(&mut self, at: At) -> &mut Machine {
        self.machines.iter_mut().find(|machine| machine.at == at).expect("it was connected")
    }
}

impl Machine {
    fn new(at: At) -> Self {
        Self { at, habits: Habits { polls: true, loads: true, accepts: true }, seen: Vec::new() }
    }
}

fn world_of(net: &mut Harness, at: At) -> &mut World {
    match at.0 {
        Some(client) => net.client(client),
        None => net.server(),
    }
}
