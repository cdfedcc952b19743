//! A replay has what a borrower wrote, and draws it by that borrower's timing.

use crate::drawing::{Court, even_share, jitter_on_the_way_up};
use crate::game::*;
use repnet::replay::{Playback, Replay};
use std::io::Cursor as File;

#[test]
fn a_replay_has_each_accepted_write_and_draws_it_evenly() -> Outcome {
    let mut court = Court::new(Server::builder(&protocol()), latency(30), 1);
    jitter_on_the_way_up(&court);
    court.roll(90);
    court.net.server_end().start_recording(Vec::new())?;
    let held = Vec::from_iter((0..200).map(|_| {
        let x = court.net.server().get::<Ball>(court.ball).unwrap().x;
        court.roll(1);
        x
    }));
    let file: Vec<u8> = court.net.server_end().stop_recording()?.into_writer().unwrap();

    let without_loans =
        Protocol::builder("loans").component::<Ball>().component::<Cursor>().build()?;
    for (protocol, knows_loans) in [(protocol(), true), (without_loans, false)] {
        let mut playback = Playback::new(&protocol, Replay::open(File::new(file.clone()))?)?;
        let (mut played, mut drawn) = (Vec::new(), Vec::new());
        while playback.step()? {
            assert_eq!(news(playback.world_mut()), []);
            played.push(playback.world().get::<Ball>(court.ball)?.x);
            drawn.push(playback.world().interpolated::<Ball>(court.ball)?.x);
        }
        assert_eq!(played, held[1..], "it opens at its first tick");
        let ball = playback.world().actor(court.ball)?;
        assert_eq!((ball.is_lent::<Ball>(), ball.is_borrowed::<Ball>()), (knows_loans, false));
        let even = even_share(&drawn[20..]);
        assert_eq!(even > 0.97, knows_loans, "{even} of its steps are even");
    }
    Ok(())
}
