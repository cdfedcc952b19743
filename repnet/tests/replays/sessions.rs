//! Random sessions of a client that records, and has its events at the render time.

use crate::support::*;
use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::transport::NetworkConditions;
use std::collections::BTreeSet;
use std::time::Duration;

type Outcome = Result<(), Error>;

#[derive(Replicate, Clone, Default)]
struct Mover {
    #[net(location, step = 0.01, interpolate, notify)]
    at: [f32; 2],
    friend: Option<ActorId>,
}

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Ping(u32);

fn protocol() -> Protocol {
    Protocol::builder("churn").component::<Mover>().rpc::<Ping>().build().unwrap()
}

/// Holds a world's events to their order.
#[derive(Default)]
struct Audience {
    present: BTreeSet<ActorId>,
    last_ping: u32,
}

impl Audience {
    fn poll(&mut self, world: &mut World) -> Outcome {
        while let Some(event) = world.poll_event() {
            match event {
                Event::LoadMap(_) => {
                    ["a", "b", "c"]
                        .iter()
                        .try_for_each(|it| world.place(it, Mover::default()).map(drop))?;
                    world.finish_loading();
                }
                Event::LoadLevel(level) => {
                    world.place_in(level.id(), "a", Mover::default())?;
                    world.finish_loading_level(level.id());
                }
                _ if world.is_authority() => {}
                Event::Spawned(it) => assert!(self.present.insert(it.actor()), "{it:?}"),
                Event::Removed(it) => _ = self.present.remove(&it.actor()),
                Event::Changed(it) => assert!(self.present.contains(&it.actor()), "{it:?}"),
                Event::Call(call) => {
                    let ping = call.args::<Ping>().unwrap().0;
                    assert!(self.present.contains(&call.actor()), "{call:?}");
                    assert!(std::mem::replace(&mut self.last_ping, ping) < ping);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn churn(world: &mut World, dice: &mut Rand32) -> Outcome {
    let movers = world.actors().filter(|it| it.is_replicated()).map(|it| it.id());
    let movers = Vec::from_iter(movers.filter(|&it| world.get::<Mover>(it).is_ok()));
    movers.iter().for_each(|&it| world.get_mut::<Mover>(it).unwrap().at[0] += 0.1);
    let [one, other] = [(); 2].map(|()| movers.get(dice.rand_range(0..8) as usize).copied());
    let Some(one) = one else { return world.spawn_everywhere(Mover::default()).map(drop) };
    let ping = Ping(world.tick().get() as u32);
    match dice.rand_range(0..120) {
        0 => world.travel("moon", &[])?,
        1..3 => world.unload_level("cave"),
        3..12 => world.load_level("cave")?,
        12..16 => world.tear_off(one)?,
        16..24 => world.destroy(one)?,
        24..32 => world.call(one, ping).and_then(|_| world.destroy(one))?,
        32..52 => _ = world.call(one, ping)?,
        52..62 => _ = world.actor_mut(one)?.set_scope(Scope::Nobody)?,
        62..92 => _ = world.actor_mut(one)?.set_scope(Scope::Always)?,
        92..98 => _ = world.actor_mut(one)?.set_update_rate(5.0)?,
        98..108 => world.tie(other.into_iter().chain([one]))?,
        _ => world.get_mut::<Mover>(one)?.friend = other,
    }
    Ok(())
}

/// The actors that the server is updating.
fn followed(world: &mut World) -> Snapshot {
    let mut all = snapshot(world);
    all.retain(|&id, _| !world.actor(id).unwrap().is_stale());
    all
}

#[test]
fn events_keep_their_order_and_a_replay_ends_as_its_client_does() -> Outcome {
    let slow = NetworkConditions::default().latency(Duration::from_millis(40));
    let bad = slow.jitter(Duration::from_millis(50)).loss(0.1).reordering(0.1);
    for seed in 0..6 {
        let server = Server::builder(&protocol()).map("earth").linger(Duration::ZERO);
        let mut net = Harness::with_server(server).network(bad.clone(), seed);
        let ada = net.connect(Client::builder(&protocol()).retry());
        net.client(ada).set_events_at_render_time(true);
        net.client_end(ada).start_recording(Vec::new())?;
        net.client_end(ada).keep_recent(Duration::from_secs(3))?;
        let (mut dice, mut live) = (Rand32::new(seed), Audience::default());
        for tick in 0..1200 {
            live.poll(net.server())?;
            live.poll(net.client(ada))?;
            if !(350..650).contains(&tick) && tick < 1000 {
                churn(net.server(), &mut dice)?;
            }
            match tick {
                330 => net.link(ada).set(bad.clone().loss(1.0)).unwrap(),
                660 => net.link(ada).set(bad.clone()).unwrap(),
                1000.. => {}
                _ if tick % 90 == 80 => net.client(ada).unload_level("cave"),
                _ if tick % 10 == 0 => _ = net.client(ada).load_level("cave"),
                _ => {}
            }
            net.tick();
        }
        live.poll(net.client(ada))?;
        let (held, truth) = (followed(net.client(ada)), snapshot(net.server()));
        assert!(live.last_ping > 800, "seed {seed}");
        assert!(held.iter().all(|(id, actor)| truth.get(id) == Some(actor)), "seed {seed}");

        let clip = net.client_end(ada).clip()?;
        let file: Vec<u8> = net.client_end(ada).stop_recording()?.into_writer().unwrap();
        for file in [&file[..], clip.as_bytes()] {
            let (mut playback, mut audience) = (play(&protocol(), file), Audience::default());
            playback.world_mut().set_events_at_render_time(true);
            for frame in 0.. {
                audience.poll(playback.world_mut())?;
                if playback.is_finished() {
                    break;
                }
                playback.advance(Duration::from_millis(45) * frame)?;
            }
            assert_eq!(followed(playback.world_mut()), held, "seed {seed}");
        }
    }
    Ok(())
}
