//! What saving and restoring cost, beside an ordinary tick of the same server.
//!
//! `cargo run --release -p repnet-benches --example save`

use repnet::Server;
use repnet::testing::Harness;
use repnet_workloads::{Sizes, Workload};
use std::error::Error;
use std::time::{Duration, Instant};

const SAVES: usize = 15;
const TICKS_PER_SAVE: usize = 30;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!(
        "workload    actors   tick ms   save ms   in ticks   first   next tick ms   MB   restore ms"
    );
    for (workload, scale) in [(Workload::Royale, 1), (Workload::Mixed, 1), (Workload::Royale, 10)] {
        let Sizes { clients, actors, movers } = workload.sizes();
        measure(workload, Sizes { clients, actors: actors * scale, movers: movers * scale })?;
    }
    Ok(())
}

fn measure(workload: Workload, sizes: Sizes) -> Result<()> {
    let (mut game, protocol) =
        (workload.game(sizes, 1), workload.rules().protocol(Default::default())?);
    let mut net = Harness::with_server(game.configure(Server::builder(&protocol)));
    game.spawn(net.server())?;
    let clients =
        Vec::from_iter((0..sizes.clients).map(|_| net.connect(repnet::Client::builder(&protocol))));
    net.run_until(|net| clients.iter().all(|&client| net.client(client).local_player().is_some()));
    for (seat, &client) in clients.iter().enumerate() {
        let player = net.player(client);
        game.seat(net.server(), seat, player)?;
    }

    let (mut ticks, mut saves, mut next_ticks) = (Vec::new(), Vec::new(), Vec::new());
    for tick in 0..(SAVES + 1) * TICKS_PER_SAVE {
        net.server_events();
        clients.iter().for_each(|&client| _ = net.client_events(client));
        game.step();
        let is_saved = tick > 0 && tick % TICKS_PER_SAVE == 0;
        if is_saved {
            saves.push(timed(|| net.server_end().save())?.0);
        }
        // The harness receives for the server, which makes an ordinary tick look a little shorter.
        net.tick_with(|server, now| {
            let (time, ()) =
                timed(|| game.write(server.world_mut()).and_then(|()| game.send(server, now)))?;
            if is_saved { &mut next_ticks } else { &mut ticks }.push(time);
            Ok(())
        });
    }
    let save = net.server_end().save()?;
    let megabytes = save.as_bytes().len() as f64 / 1e6;
    let (restore, _) =
        timed(|| game.configure(Server::builder(&protocol)).restore(save, 1).build())?;
    let (first, [tick, save, next, restore]) =
        (saves[0], [ticks, saves, next_ticks, vec![restore]].map(median_ms));
    println!(
        "{:8} {:9} {tick:9.2} {save:9.2} {:10.1} {:7.1} {next:14.2} {megabytes:4.1} {restore:12.0}",
        workload.name(),
        sizes.actors,
        save / tick,
        first.as_secs_f64() * 1e3 / tick,
    );
    Ok(())
}

fn timed<T, E>(
    work: impl FnOnce() -> std::result::Result<T, E>,
) -> std::result::Result<(Duration, T), E> {
    let start = Instant::now();
    work().map(|result| (start.elapsed(), result))
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1e3
}
