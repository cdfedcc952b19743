//! The game's loop. It blocks, and never waits for the sidecar.

use crate::tokens::unix_seconds;
use race::Race;
use repnet::prelude::*;
use repnet::save::Save;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::watch;

pub(crate) const TICKS_PER_SECOND: u32 = 30;
/// Well within the pod's grace period, after which Kubernetes kills the process.
const GOODBYE: Duration = Duration::from_secs(5);

/// Plays until the match is over or `stop` is set, and then sees the clients off. If it `may_save`, it
/// returns a match that is not over. It writes `players` in every tick, which also shows that it is alive.
pub(crate) fn run(
    mut server: Server,
    (stop, may_save): (&AtomicBool, bool),
    players: &watch::Sender<usize>,
) -> Result<Option<Save>, Error> {
    let (mut ticker, mut race) = (Ticker::new(TICKS_PER_SECOND), Race::of(server.world_mut())?);
    let mut deadline = None;
    loop {
        let now = ticker.wait();
        server.set_unix_time(unix_seconds());
        server.receive(now)?;
        let is_over = race.play(server.world_mut(), now)?;
        let goes_on = may_save && race.has_begun() && !is_over;
        if deadline.is_none() && (is_over || stop.load(Ordering::Relaxed)) {
            println!("{}", if is_over { "the match is over" } else { "told to stop" });
            if goes_on {
                server.stop_for_restart()
            } else {
                server.shut_down()
            }
            deadline = Some(now + GOODBYE);
        }
        server.send(now)?;
        players.send_replace(server.world().players().count());
        if deadline.is_some_and(|deadline| server.connection_count() == 0 || now >= deadline) {
            race.pause(server.world_mut(), now)?;
            return Ok(goes_on.then(|| server.save()).transpose()?);
        }
    }
}
