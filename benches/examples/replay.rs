//! Records ten minutes of royale into a temporary file, then plays it and seeks in it.
//!
//! `cargo run --release -p repnet-benches --example replay`

use repnet::Server;
use repnet::replay::{self, Replay};
use repnet_workloads::{Game, Rules, Workload};
use std::error::Error;
use std::fs::File;
use std::time::{Duration, Instant};

const MINUTE_TICKS: usize = 60 * 30;
const TICKS: usize = 10 * MINUTE_TICKS;
const SEEKS: usize = 100;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let (mut game, mut server) = royale()?;
    print_times("send, not recording", timed(300, |_| send(&mut *game, &mut server))?.0);

    let (mut game, mut server) = royale()?;
    server.start_recording(tempfile::tempfile()?)?;
    let (times, memory) = timed(TICKS, |_| send(&mut *game, &mut server))?;
    print_times("send, recording", times);
    print_memory("recording", memory);
    let recording = server.stop_recording()?;
    println!("file: {:.1} MB", recording.bytes() as f64 / 1e6);
    drop((game, server));

    let file: File = recording.into_writer().ok_or("the writer was a file")?;
    let start = Instant::now();
    let mut playback =
        replay::Playback::new(&Rules::Plain.protocol(Default::default())?, Replay::open(file)?)?;
    println!("opening: {:.1?}", start.elapsed());
    let (times, memory) = timed(TICKS, |_| {
        let start = Instant::now();
        while playback.world_mut().poll_event().is_some() {}
        playback.step()?;
        Ok(start.elapsed())
    })?;
    let playing: Duration = times.iter().sum();
    println!("playing it through: {playing:.2?}");
    print_memory("playing", memory);

    let (seeks, _) = timed(SEEKS, |round| {
        let start = Instant::now();
        playback.seek(playback.replay().first_tick() + (round * 7919 % TICKS) as u64)?;
        while playback.world_mut().poll_event().is_some() {}
        Ok(start.elapsed())
    })?;
    let worst = seeks.iter().max().copied().unwrap_or_default();
    print_times("seek", seeks);
    println!("the worst seek is 1/{:.0} of playing it through", playing.div_duration_f64(worst));
    Ok(())
}

/// With no clients, after the tick that spawns everything.
fn royale() -> Result<(Box<dyn Game>, Server)> {
    let mut game = Workload::Royale.game(Workload::Royale.sizes(), 1);
    let mut server =
        game.configure(Server::builder(&Rules::Plain.protocol(Default::default())?)).build()?;
    game.spawn(server.world_mut())?;
    server.send(Duration::ZERO)?;
    Ok((game, server))
}

fn send(game: &mut dyn Game, server: &mut Server) -> Result<Duration> {
    game.step();
    game.write(server.world_mut())?;
    let start = Instant::now();
    server.send(Duration::ZERO)?;
    Ok(start.elapsed())
}

/// The time that each round gives, and the resident memory after each minute's worth of them.
fn timed(
    rounds: usize,
    mut round: impl FnMut(usize) -> Result<Duration>,
) -> Result<(Vec<Duration>, Vec<String>)> {
    let (mut times, mut memory) = (vec![Duration::MAX; rounds], Vec::new());
    for (index, time) in times.iter_mut().enumerate() {
        *time = round(index)?;
        if (index + 1) % MINUTE_TICKS == 0 {
            memory.extend(resident_kib().map(|kib| format!("{:.1}", kib / 1024.0)));
        }
    }
    Ok((times, memory))
}

/// On Linux.
fn resident_kib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")?.trim().parse().ok())
}

fn print_times(what: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let [median, p99, worst] = [50, 99, 100].map(|share| times[(times.len() - 1) * share / 100]);
    println!("{what}: median {median:.2?}, 99th percentile {p99:.2?}, worst {worst:.2?}");
}

fn print_memory(what: &str, minutes: Vec<String>) {
    println!("resident MiB after each minute of {what}: {}", minutes.join(" "));
}
