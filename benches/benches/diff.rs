//! The steps of replicating 10,000 actors, with none, a tenth and all of them changed, and what
//! the encoding and a budget do to them.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use repnet_netcore::{ActorId, ActorIndex, DecodeError, PacketNumber, Tick, Verdict};
use repnet_reppropagate::{
    ComponentId, Encoder, Encoding, Facts, Intake, Receiver, ReceiverConfig, Registry, Removal,
    Replica, Replicate, Room, Sender, Source, SourceConfig, Update,
};
use std::f32::consts::TAU;
use std::time::{Duration, Instant};

const ACTORS: u32 = 10_000;
const PERCENT_CHANGED: [usize; 3] = [0, 10, 100];

#[derive(Replicate, Default)]
struct Walker {
    #[net(step = 0.01, range = 0.0..=4000.0)]
    position: [f32; 3],
    #[net(angle, bits = 12)]
    yaw: f32,
    health: u16,
    kind: u8,
}

#[derive(Default)]
struct Copies(Vec<Walker>);

impl Replica for Copies {
    fn spawn(&mut self, _: ActorId, _: ComponentId) -> ActorIndex {
        self.0.push(Walker::default());
        ActorIndex::new(self.0.len() as u32 - 1)
    }

    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let copy = &mut self.0[index.row()];
        update.components().try_for_each(|component| component.apply(copy, |_| {}))
    }

    fn remove(&mut self, _: ActorIndex, _: ActorId, _: Removal) {}
}

#[derive(Clone, Copy)]
enum Step {
    /// Capturing every actor, changed or not.
    Compare,
    /// Staging for the first connection, which encodes each delta, and taking its acks.
    Encode,
    /// The same for a second connection, which finds them in the encoder.
    Share,
    Apply,
}

struct World {
    kind: ComponentId,
    walkers: Vec<Walker>,
    percent_changed: usize,
    room: Room,
    now: Tick,
    source: Source,
    senders: [Sender; 2],
    encoder: Encoder,
    packets: u64,
    receiver: Receiver,
    copies: Copies,
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

impl World {
    fn new(percent_changed: usize, encoding: Encoding, allowance_bytes: Option<usize>) -> Self {
        let registry = Registry::builder()
            .encoding(encoding)
            .component::<Walker>()
            .build()
            .expect("one type cannot clash");
        let walker = |n: u32| Walker {
            position: [100.0 + (n * 37 % 3800) as f32, 100.0 + (n * 91 % 3800) as f32, 0.0],
            yaw: n as f32 % TAU,
            health: 100,
            kind: n as u8 % 8,
        };
        let mut world = Self {
            kind: registry.id_of::<Walker>().expect("it was just added"),
            walkers: (0..ACTORS).map(walker).collect(),
            percent_changed,
            room: Room::new(1170).allowance_bytes(allowance_bytes),
            now: Tick::new(0),
            source: Source::new(&registry, SourceConfig::default()),
            senders: Default::default(),
            encoder: Encoder::new(),
            packets: 0,
            receiver: Receiver::new(&registry, ReceiverConfig::default()),
            copies: Copies::default(),
        };
        world.source.begin(world.now);
        for index in (0..ACTORS).map(ActorIndex::new) {
            world.source.spawn(index, ActorId::spawned(index, 1), world.kind);
            world.senders.iter_mut().for_each(|to| to.enter(&world.source, index, Facts::new()));
        }
        for _ in 0..128 {
            world.tick();
        }
        world
    }

    /// Runs a whole tick, and gives the time of each [`Step`].
    fn tick(&mut self) -> [Duration; 4] {
        let walkers = self.walkers.iter_mut().enumerate();
        for (_, walker) in walkers.filter(|(n, _)| n * 37 % 100 < self.percent_changed) {
            let (sin, cos) = walker.yaw.sin_cos();
            walker.position[0] += 0.2 * cos;
            walker.position[1] += 0.2 * sin;
            walker.yaw = (walker.yaw + 0.02) % TAU;
        }
        self.now = self.now + 1;
        [
            timed(|| self.compare()),
            timed(|| self.send(0)),
            timed(|| self.send(1)),
            timed(|| self.apply()),
        ]
    }

    fn compare(&mut self) {
        self.source.begin(self.now);
        for (row, walker) in (0..).zip(&mut self.walkers) {
            self.source.capture(ActorIndex::new(row), self.kind, walker);
        }
        self.source.commit();
    }

    fn send(&mut self, connection: usize) {
        let sender = &mut self.senders[connection];
        sender.stage(&self.source, &mut self.encoder, self.room, |actor| {
            (1 + actor.get() % 5) as f32
        });
        for chunk in 0..self.encoder.chunk_count() {
            self.packets += 1;
            sender.sent(&self.encoder, chunk, PacketNumber::new(self.packets));
            sender.verdict(PacketNumber::new(self.packets), Verdict::Delivered);
        }
    }

    fn apply(&mut self) {
        for chunk in 0..self.encoder.chunk_count() {
            let intake = self.receiver.read(self.now, self.encoder.chunk(chunk), &mut self.copies);
            assert_eq!(intake, Ok(Intake::Taken));
        }
    }
}

fn diff(criterion: &mut Criterion) {
    use Step::{Apply, Compare, Encode, Share};
    for (name, step) in
        [("compare", Compare), ("encode", Encode), ("share", Share), ("apply", Apply)]
    {
        let mut group = criterion.benchmark_group(format!("diff/{name}"));
        group.throughput(Throughput::Elements(ACTORS.into()));
        for percent in PERCENT_CHANGED {
            let mut world = World::new(percent, Encoding::Compact, None);
            group.bench_function(BenchmarkId::from_parameter(format!("{percent}%")), |bencher| {
                bencher.iter_custom(|ticks| (0..ticks).map(|_| world.tick()[step as usize]).sum());
            });
        }
        group.finish();
    }
}

/// Forecasting and coding a delta, and undoing that, beside the fixed widths of the fast encoding.
fn encodings(criterion: &mut Criterion) {
    for (name, step) in [("encode", Step::Encode), ("apply", Step::Apply)] {
        let mut group = criterion.benchmark_group(format!("encoding/{name}"));
        group.throughput(Throughput::Elements(ACTORS.into()));
        for encoding in [Encoding::Compact, Encoding::Fast] {
            let mut world = World::new(100, encoding, None);
            group.bench_function(format!("{encoding:?}"), |bencher| {
                bencher.iter_custom(|ticks| (0..ticks).map(|_| world.tick()[step as usize]).sum());
            });
        }
        group.finish();
    }
}

/// Choosing among actors that have all changed, for a connection whose deltas are mostly encoded already.
fn budget(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("budget/choose");
    group.throughput(Throughput::Elements(ACTORS.into()));
    for allowance_bytes in [2000, 6000] {
        let mut world = World::new(100, Encoding::Compact, Some(allowance_bytes));
        group.bench_function(format!("{allowance_bytes} B"), |bencher| {
            bencher
                .iter_custom(|ticks| (0..ticks).map(|_| world.tick()[Step::Share as usize]).sum());
        });
    }
    group.finish();
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300));
    targets = diff, encodings, budget
}
criterion_main!(benches);
