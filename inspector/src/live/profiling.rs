//! Keeping the profiler on for as long as a page shows its table.

use repnet::{PlayerId, Server, Tick};
use serde::Serialize;
use std::time::Duration;

/// For how long after the last question the profiler stays on.
const GRACE_SECONDS: u64 = 3;

/// Holds nothing unless it was the inspector that switched the profiler on.
#[derive(Default)]
pub(super) struct Profiling(Option<Lease>);

struct Lease {
    began: Tick,
    renewed: Tick,
}

/// Counts that only rise. The page shows their rise since an earlier table.
#[derive(Serialize)]
pub(super) struct Table {
    /// The server's tick, and how many the rows cover. They rise together unless the profiler has
    /// been restarted.
    tick: u64,
    ticks: u64,
    seconds: f64,
    bytes_received: u64,
    packets_received: u64,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    kind: &'static str,
    name: String,
    bits: u64,
}

impl Profiling {
    /// `None` for a player without a connection.
    pub(super) fn table(
        &mut self,
        server: &mut Server,
        player: Option<PlayerId>,
        time: Duration,
    ) -> Option<Table> {
        let now = server.world().tick();
        if !server.is_profiling() {
            server.set_profiling(true);
            self.0 = Some(Lease { began: now, renewed: now });
        } else if let Some(lease) = &mut self.0 {
            lease.renewed = now;
        }
        let profile = player.map_or_else(|| server.profile(), |of| server.player_profile(of))?;
        let rows = profile.rows().iter().map(|row| Row {
            kind: row.item().kind(),
            name: row.item().to_string(),
            bits: row.bits(),
        });
        let (bytes_received, packets_received) = match player {
            Some(of) => server.link_stats(of).map(|of| (of.bytes_received, of.packets_received))?,
            None => {
                let stats = server.stats();
                (stats.bytes_received, stats.packets_received)
            }
        };
        Some(Table {
            tick: now.get(),
            ticks: profile.ticks(),
            seconds: time.as_secs_f64(),
            bytes_received,
            packets_received,
            rows: rows.collect(),
        })
    }

    pub(super) fn expire(&mut self, server: &mut Server) {
        let since = |then: Tick| server.world().tick().get().saturating_sub(then.get());
        let grace_ticks = GRACE_SECONDS * u64::from(server.world().ticks_per_second());
        let Some(lease) = self.0.take_if(|lease| since(lease.renewed) > grace_ticks) else {
            return;
        };
        // If the game has started it afresh in the meantime, it is the game's.
        if server.profile().is_some_and(|profile| profile.ticks() == since(lease.began)) {
            server.set_profiling(false);
        }
    }
}
