//! Fields that cannot blend, and structs, drawn and rewound with the rest.

use crate::rig::{FAST, Rig, lossless, ms, rough};
use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::transport::NetworkConditions;
use repnet::{ActorMut, Moment, Step};

#[derive(Value, Clone, Copy, Debug, Default, PartialEq)]
enum Stance {
    #[default]
    Standing,
    Crouched,
    Prone,
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
enum Task {
    #[default]
    Idle,
    Saying(String),
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
struct Animation {
    #[net(hold)]
    clip: u8,
    seconds: f64,
    name: String,
    feet: [(f32, bool); 2],
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Soldier {
    #[net(interpolate)]
    x: f64,
    #[net(interpolate)]
    stance: Stance,
    #[net(interpolate)]
    is_aiming: bool,
    /// Of more words than a part has.
    #[net(interpolate)]
    mark: Option<[f64; 5]>,
    #[net(interpolate)]
    task: Task,
    #[net(interpolate)]
    items: Vec<u16>,
    #[net(interpolate, hold)]
    frame: u16,
    #[net(interpolate)]
    animation: Animation,
}

const PHASE_TICKS: f64 = 13.0;

/// It walks 1 in each tick, and all that it holds follows from where it is.
fn soldier(x: f64) -> Soldier {
    let phase = (x / PHASE_TICKS) as u16;
    let is_odd = phase % 2 == 1;
    let (clip, name) = (phase as u8 % 2 * 100, format!("walk {phase}"));
    Soldier {
        x,
        stance: [Stance::Standing, Stance::Crouched, Stance::Prone][usize::from(phase % 3)],
        is_aiming: is_odd,
        mark: is_odd.then_some([phase.into(); 5]),
        task: if is_odd { Task::Saying("la".repeat(phase.into())) } else { Task::Idle },
        items: (0..phase % 4).collect(),
        frame: phase * 10,
        animation: Animation { clip, seconds: x / 2.0, name, feet: [(x as f32, is_odd); 2] },
    }
}

#[track_caller]
fn assert_one_moment(mut drawn: Soldier) {
    let expected = soldier(drawn.x);
    for (foot, expected) in drawn.animation.feet.iter_mut().zip(expected.animation.feet) {
        assert!((foot.0 - expected.0).abs() < 1e-3, "a foot at {} and x at {}", foot.0, drawn.x);
        foot.0 = expected.0;
    }
    assert_eq!(drawn, expected);
}

/// What a player has on screen.
#[derive(Value, Clone, Debug, PartialEq)]
struct Shot(Option<(f64, Stance)>);

fn protocol() -> Protocol {
    Protocol::builder("drill").lendable::<Soldier>().input::<Shot>().build().unwrap()
}

fn drain(world: &mut World) {
    while world.poll_event().is_some() {}
}

/// A host and its guest, who both draw a soldier and shoot at it in every tick.
struct Drill {
    rig: Rig,
    soldier: ActorId,
    /// All that the guest drew, and the host.
    drawn: [Vec<Soldier>; 2],
    /// But for the frames past the newest update, where the place is a guess and nothing else can be.
    extrapolated: Vec<Soldier>,
    shots: Vec<((f64, Stance), Soldier)>,
}

impl Drill {
    fn new(network: NetworkConditions, seed: u64) -> Self {
        Self::around(Server::builder(&protocol()), network, seed)
    }

    fn around(server: ServerBuilder, network: NetworkConditions, seed: u64) -> Self {
        let mut rig = Rig::new(server.local_player("host"));
        rig.connect(Client::builder(&protocol()), FAST, network, seed);
        let soldier = rig.world().spawn_everywhere(soldier(0.0)).unwrap().id();
        Self {
            rig,
            soldier,
            drawn: Default::default(),
            extrapolated: Vec::new(),
            shots: Vec::new(),
        }
    }

    /// Lets it walk on, and keeps only what comes after the first two seconds.
    fn walk(&mut self, ticks: u64) {
        self.run(60, |_, x| x + 1.0);
        (self.drawn, self.shots) = Default::default();
        self.run(ticks, |_, x| x + 1.0);
    }

    fn run(&mut self, ticks: u64, mut next: impl FnMut(ActorMut<'_>, f64) -> f64) {
        let Self { rig, soldier: id, drawn: all, extrapolated, shots } = self;
        rig.run(ticks, |world, frame| {
            drain(world);
            let drawn = world.interpolated::<Soldier>(*id).ok();
            world.give_input(|_, _| Shot(drawn.as_ref().map(|it| (it.x, it.stance)))).unwrap();
            match drawn.as_ref().is_some_and(|it| it.x > world.get::<Soldier>(*id).unwrap().x) {
                true => extrapolated.extend(drawn),
                false => all[usize::from(frame.client.is_none())].extend(drawn),
            }
            if frame.client.is_none() {
                let x = world.get::<Soldier>(*id).unwrap().x;
                let moved = soldier(next(world.actor_mut(*id).unwrap(), x));
                world.iter_mut::<Soldier>().for_each(|(_, mut each)| each.clone_from(&moved));
                let shoot = |world: &mut World, step: &Step<Shot>| {
                    let rewound = world.rewind(*id, step.seen())?;
                    shots.extend(step.input().and_then(|shot| Some((shot.0?, rewound))));
                    Ok::<_, Error>(())
                };
                world.simulate(shoot).unwrap();
            }
        });
    }

    #[track_caller]
    fn assert_all_from_one_moment(&self) {
        assert!(self.drawn.iter().all(|all| all.len() > 50) && self.shots.len() > 100);
        let rewound = self.shots.iter().map(|(_, rewound)| rewound);
        self.drawn.iter().flatten().chain(rewound).cloned().for_each(assert_one_moment);
    }

    /// A shot names its moment to a fraction of a tick, so one at the very change may go either way.
    #[track_caller]
    fn assert_rewound_as_drawn(&self) {
        for ((x, stance), rewound) in &self.shots {
            let is_at_change = (x + 0.05) % PHASE_TICKS < 0.1;
            assert!(is_at_change || *stance == rewound.stance, "{stance:?} at {x}: {rewound:?}");
        }
    }
}

#[test]
fn any_field_is_drawn_and_rewound_with_the_rest_on_a_client_and_a_host() {
    let mut drill = Drill::new(lossless(), 1);
    drill.walk(200);
    drill.assert_all_from_one_moment();
    drill.assert_rewound_as_drawn();
    assert!(drill.drawn[0].iter().any(|drawn| drawn.x.fract() != 0.0));
}

#[test]
fn a_change_whose_packet_is_lost_is_still_drawn_at_its_own_tick() {
    for seed in 1..4 {
        let mut drill = Drill::new(rough().loss(0.1).reordering(0.05), seed);
        drill.walk(300);
        drill.assert_all_from_one_moment();
    }
}

#[test]
fn a_change_between_rare_updates_is_drawn_and_rewound_at_its_own_tick() {
    let mut drill = Drill::new(lossless(), 2);
    drill.rig.world().actor_mut(drill.soldier).unwrap().set_update_rate(7.5).unwrap();
    drill.walk(200);
    drill.assert_all_from_one_moment();
    drill.assert_rewound_as_drawn();
}

#[test]
fn an_actor_that_waits_for_the_budget_is_drawn_and_rewound_from_one_moment() {
    let mut drill = Drill::around(Server::builder(&protocol()).budget(12_000), lossless(), 5);
    (0..30).for_each(|_| _ = drill.rig.world().spawn_everywhere(soldier(0.0)).unwrap());
    drill.walk(90);
    drill.walk(150);
    let player = drill.rig.client(0).local_player().unwrap();
    assert!(drill.rig.server.connection_stats(player).unwrap().actors_waiting > 10);
    assert!(drill.drawn[0].len() > 500, "{}", drill.drawn[0].len());
    drill.drawn[0].iter().cloned().for_each(assert_one_moment);
    // An update that came just after such a frame can be acknowledged in the same tick as its shot.
    drill.shots.retain(|&((x, _), _)| drill.extrapolated.iter().all(|guess| guess.x != x));
    assert!(drill.shots.len() > 200, "{}", drill.shots.len());
    drill.assert_rewound_as_drawn();
}

#[test]
fn a_stance_changes_with_a_teleport_and_not_before() {
    let mut drill = Drill::new(lossless(), 3);
    drill.walk(1);
    drill.run(150, |mut actor, x| {
        let jumps = x % 10.0 == 0.0;
        jumps.then(|| actor.mark_teleport());
        x + if jumps { 21.0 } else { 1.0 }
    });
    drill.assert_all_from_one_moment();
}

#[test]
fn a_held_field_is_not_extrapolated() {
    let mut drill = Drill::new(lossless(), 4);
    drill.walk(1);
    drill.rig.remotes[0].network.set(lossless().loss(1.0)).unwrap();
    drill.run(30, |_, x| x + 1.0);
    let newest = drill.rig.client(0).get::<Soldier>(drill.soldier).unwrap().clone();
    let drawn = drill.extrapolated.pop().unwrap();
    assert!(drawn.x > newest.x + 2.0 && drawn.animation.seconds == drawn.x / 2.0);
    assert_eq!(Soldier { x: newest.x, animation: newest.animation.clone(), ..drawn }, newest);
}

#[test]
fn what_a_client_writes_is_drawn_from_one_moment_everywhere_else() {
    let mut rig = Rig::new(Server::builder(&protocol()));
    (1..=2).for_each(|seed| rig.connect(Client::builder(&protocol()), FAST, lossless(), seed));
    rig.run(60, |world, _| drain(world));
    let writer = rig.client(0).local_player().unwrap();
    let id = rig.world().spawn_everywhere(soldier(0.0)).unwrap().lend::<Soldier>().unwrap().id();
    rig.world().possess(writer, id).unwrap();
    let mut checked = 0;
    rig.run(200, |world, frame| {
        drain(world);
        if world.actor(id).is_ok_and(|actor| actor.is_borrowed::<Soldier>()) {
            *world.get_mut(id).unwrap() = soldier(frame.ticks - 60.0);
        } else if let Ok(drawn) = world.interpolated::<Soldier>(id) {
            // A change is drawn with the write that brought it, which is about a tick later at most.
            let is_of = |x: f64| soldier(x).task == drawn.task && soldier(x).stance == drawn.stance;
            assert!(drawn.x < 20.0 || is_of(drawn.x) || is_of(drawn.x - 2.0), "{drawn:?}");
            checked += usize::from(drawn.x > 20.0);
        }
    });
    assert!(checked > 700, "{checked}");
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Walker {
    #[net(predict, interpolate)]
    x: f64,
    #[net(predict, interpolate)]
    stance: Stance,
    #[net(predict, interpolate, hold)]
    laps: u8,
}

/// Two clients, of which the first has a pawn that has been walking for two seconds.
fn walking() -> (Rig, ActorId) {
    let protocol = Protocol::builder("walk").component::<Walker>().input::<()>().build().unwrap();
    let mut rig = Rig::new(Server::builder(&protocol));
    (1..=2).for_each(|seed| rig.connect(Client::builder(&protocol), FAST, lossless(), seed));
    rig.run(90, |world, _| drain(world));
    let player = rig.client(0).local_player().unwrap();
    let pawn = rig.world().spawn_everywhere(Walker::default()).unwrap().id();
    rig.world().possess(player, pawn).unwrap();
    walk(&mut rig, pawn, 60);
    (rig, pawn)
}

/// What each client draws.
fn walk(rig: &mut Rig, pawn: ActorId, ticks: u64) -> [Vec<Walker>; 2] {
    let mut drawn = <[Vec<_>; 2]>::default();
    rig.run(ticks, |world, frame| {
        drain(world);
        world.give_input(|_, _| ()).unwrap();
        let step = |world: &mut World, step: &Step<()>| {
            let Some(pawn) = step.pawn() else { return Ok(()) };
            let mut walker = world.get_mut::<Walker>(pawn)?;
            walker.x += 1.0;
            walker.stance = soldier(walker.x).stance;
            walker.laps += u8::from(walker.x % 4.0 == 0.0);
            Ok::<_, Error>(())
        };
        world.simulate(step).unwrap();
        frame.client.inspect(|&client| drawn[client].extend(world.interpolated(pawn)));
    });
    drawn
}

#[test]
fn a_predicted_stance_is_drawn_between_the_same_two_steps_as_its_place() {
    let (mut rig, pawn) = walking();
    for drawn in walk(&mut rig, pawn, 100) {
        assert!(drawn.iter().any(|it| it.stance != soldier(it.x.ceil()).stance));
        drawn.iter().for_each(|it| assert_eq!(it.stance, soldier(it.x).stance, "at {}", it.x));
    }
}

#[test]
fn a_held_field_that_is_corrected_goes_straight_to_its_new_value() {
    let (mut rig, pawn) = walking();
    rig.world().get_mut::<Walker>(pawn).unwrap().laps += 100;
    let [drawn, _] = walk(&mut rig, pawn, 30);
    let mut extra = Vec::from_iter(drawn.iter().map(|it| it.laps - (it.x / 4.0) as u8));
    extra.dedup();
    assert_eq!(extra, [0, 100]);
}

#[test]
fn a_held_field_goes_back_on_neither_screen_as_its_pawn_changes_hands() {
    let (mut rig, pawn) = walking();
    let player = rig.client(1).local_player().unwrap();
    rig.world().possess(player, pawn).unwrap();
    for drawn in walk(&mut rig, pawn, 60) {
        assert!(drawn.is_sorted_by_key(|it| it.laps), "{drawn:?}");
        let last = drawn.last().unwrap();
        assert_eq!(last.laps, (last.x / 4.0) as u8);
    }
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
struct Turret {
    #[net(angle, bits = 20)]
    yaw: f32,
    /// The struct's format reaches this, and does not suit it.
    offset: [f32; 3],
    turn: [f32; 4],
    heat: u8,
    #[net(skip)]
    handle: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Tank<T: Clone> {
    #[net(quaternion, bits = 20, interpolate)]
    turret: Turret,
    #[net(interpolate)]
    wheels: [T; 6],
    #[net(interpolate)]
    shells: u8,
    #[net(interpolate, hold)]
    grip: [f32; 2],
    #[net(interpolate, serde)]
    paint: (f32, String),
}

#[test]
fn a_struct_blends_field_by_field_each_in_its_own_way() {
    let tank = |yaw, turn, n: u8| Tank {
        turret: Turret { yaw, offset: [n.into(); 3], turn, heat: n, handle: n },
        wheels: [f32::from(n); 6],
        shells: n,
        grip: [n.into(); 2],
        paint: (n.into(), n.to_string()),
    };
    let protocol = Protocol::builder("tanks").component::<Tank<f32>>().build().unwrap();
    let mut net = Harness::standalone(Server::builder(&protocol));
    let id = net.server().spawn(tank(6.0, [0.0, 0.0, 0.0, 1.0], 10)).unwrap().id();
    net.run(3);
    let halfway = Moment::from(net.server().tick()) - 0.5;
    *net.server().get_mut(id).unwrap() = tank(0.5, [1.0, 0.0, 0.0, 0.0], 20);
    net.run(1);

    let Tank::<f32> { turret, wheels, shells, grip, paint } =
        net.server().interpolated_at(id, halfway).unwrap();
    assert!((turret.yaw - 0.1084).abs() < 1e-3, "{turret:?}");
    assert!((turret.turn[0].abs() - 0.5_f32.sqrt()).abs() < 1e-3, "{turret:?}");
    assert_eq!((turret.offset, turret.heat, turret.handle), ([15.0; 3], 15, 20));
    assert_eq!((wheels, shells, grip, paint), ([15.0; 6], 15, [10.0; 2], (10.0, "10".into())));
}

#[test]
fn a_string_that_keeps_changing_takes_no_more_memory() {
    let mut net = Harness::standalone(Server::builder(&protocol()));
    let id = net.server().spawn(soldier(14.0)).unwrap().id();
    let mut allocations = 0;
    for tick in 0..200_u8 {
        let now = net.now();
        let counted = allocation_counter::measure(|| {
            net.server_end().receive(now).unwrap();
            drain(net.server());
            let mut soldier = net.server().get_mut::<Soldier>(id).unwrap();
            soldier.animation.name.clear();
            soldier.animation.name.push(char::from(b'a' + tick % 26));
            net.server_end().send(now).unwrap();
        });
        allocations += if tick < 100 { 0 } else { counted.count_total };
        net.skip(ms(1000) / 30);
    }
    assert_eq!(allocations, 0);
}

#[test]
fn the_first_held_field_can_come_in_a_later_revision() {
    mod old {
        #[derive(repnet::Replicate, Clone, Default)]
        pub(super) struct Guard(#[net(interpolate)] pub(super) f32);
    }
    #[derive(Replicate, Clone, Default)]
    struct Guard(#[net(interpolate)] f32, #[net(interpolate, since = 2)] Stance);

    let old = Protocol::builder("watch").revision(1).component::<old::Guard>().build().unwrap();
    let new = Protocol::builder("watch").revision(2).component::<Guard>().build().unwrap();
    let mut net = Harness::new(&new);
    let (old, new) = (net.connect(Client::builder(&old)), net.join());
    let id = net.server().spawn_everywhere(Guard(1.0, Stance::Standing)).unwrap().id();
    net.run(30);
    *net.server().get_mut(id).unwrap() = Guard(2.0, Stance::Prone);
    net.run(30);
    assert_eq!(net.client(old).interpolated::<old::Guard>(id).unwrap().0, 2.0);
    assert_eq!(net.client(new).interpolated::<Guard>(id).unwrap().1, Stance::Prone);
}

#[test]
fn both_ends_must_agree_on_what_is_held() {
    #[derive(Replicate, Default)]
    #[net(name = "Dancer")]
    struct Blends(#[net(interpolate)] u8, #[net(interpolate)] bool);
    #[derive(Replicate, Default)]
    #[net(name = "Dancer")]
    struct Holds(#[net(interpolate, hold)] u8, #[net(interpolate)] bool);

    let mut net = Harness::new(&Protocol::builder("ball").component::<Blends>().build().unwrap());
    let other = Protocol::builder("ball").component::<Holds>().build().unwrap();
    let client = net.connect(Client::builder(&other));
    net.run(30);
    let events = format!("{:?}", net.client_events(client));
    assert!(events.contains("held in `Dancer`"), "{events}");
}
