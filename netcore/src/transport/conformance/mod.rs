//! One suite that tests any [`Transport`].
//!
//! It has no clock: it passes a virtual time that moves 10 ms a round, calls
//! [`wait`](Transport::wait) while nothing arrives, and gives up after 2,000 rounds. What is lost
//! is sent again, so a transport that loses, repeats and reorders datagrams passes. For the same
//! reasons it cannot tell whether a call blocks, or how much is lost.
//!
//! A transport that delivers on another thread must therefore implement `wait`, or the rounds run
//! out first. A later release may add scenarios, for what [`Transport`] already asks.

mod rig;
mod violation;

pub use violation::{Rule, Violation};

use super::{Datagrams, MIN_DATAGRAM_BYTES, Transport};
use rig::{CLIENTS, Letter, Rig, SERVER, nobody};
use std::io;

type Scenario = fn(&mut Rig) -> Result<(), Violation>;

/// Each scenario, with the rule that is broken when its datagrams do not get through.
const SCENARIOS: [(Rule, Scenario); 5] = [
    (Rule::Delivery, mixed_sizes_travel_both_ways),
    (Rule::LargestDatagram, the_largest_datagram_travels_both_ways),
    (Rule::Delivery, a_burst_spans_several_batches),
    (Rule::FullBatch, a_full_batch_is_left_alone),
    (Rule::Isolation, a_missing_peer_harms_no_other),
];

/// Tests a transport, and names the first rule that it breaks.
///
/// `open(n)` makes a new server and `n` clients of it. It is called once for each scenario.
///
/// # Errors
///
/// The rule, and the datagram or call that broke it. An error from `open` breaks [`Rule::Opens`].
///
/// # Examples
///
/// ```
/// # use repnet_netcore::transport::{Transport, conformance};
/// # use std::io;
/// fn test<T: Transport>(
///     listen: fn() -> io::Result<T>,
///     connect: fn(&T) -> io::Result<T>,
/// ) -> Result<(), conformance::Violation> {
///     conformance::check(|clients| {
///         let server = listen()?;
///         let clients = (0..clients).map(|_| connect(&server)).collect::<io::Result<_>>()?;
///         Ok((server, clients))
///     })
/// }
/// ```
pub fn check<S: Transport, C: Transport>(
    mut open: impl FnMut(usize) -> io::Result<(S, Vec<C>)>,
) -> Result<(), Violation> {
    for (rule, scenario) in SCENARIOS {
        let (server, clients) =
            open(CLIENTS.count()).map_err(|error| Rule::Opens.broken(error.to_string()))?;
        let mut rig = Rig::new(server, clients)?;
        rig.introduce()?;
        rig.rule = rule;
        scenario(&mut rig)?;
    }
    Ok(())
}

fn routes() -> impl Iterator<Item = (usize, usize)> {
    CLIENTS.flat_map(|client| [(client, SERVER), (SERVER, client)])
}

/// A letter from each client to the server, and one back.
fn both_ways(rig: &mut Rig, bytes: usize) -> Vec<Letter> {
    routes().map(|(from, to)| rig.letter(from, to, bytes)).collect()
}

/// Runs of equal, shorter and longer datagrams are where a segmented send goes wrong.
fn mixed_sizes_travel_both_ways(rig: &mut Rig) -> Result<(), Violation> {
    let mut letters = both_ways(rig, 1);
    for client in CLIENTS {
        for bytes in [100, 100, 100, 40, 40, 100, 2, 101, 101, 255, 256, 3] {
            letters.extend([rig.letter(client, SERVER, bytes), rig.letter(SERVER, client, bytes)]);
        }
    }
    rig.deliver(&letters)
}

fn the_largest_datagram_travels_both_ways(rig: &mut Rig) -> Result<(), Violation> {
    let least = routes().map(|(from, to)| rig.max_datagram_bytes(from, to)).min();
    if let Some(bytes @ ..MIN_DATAGRAM_BYTES) = least {
        return Err(Rule::Room.broken(format!("it is {bytes}")));
    }
    let letters = both_ways(rig, 1 << 16);
    rig.deliver(&letters)
}

fn a_burst_spans_several_batches(rig: &mut Rig) -> Result<(), Violation> {
    let client = *CLIENTS.start();
    let mut letters = Vec::new();
    for _ in 0..300 {
        letters.extend([rig.letter(client, SERVER, 32), rig.letter(SERVER, client, 32)]);
    }
    rig.deliver(&letters)
}

fn a_full_batch_is_left_alone(rig: &mut Rig) -> Result<(), Violation> {
    let mut full = Datagrams::new();
    while !full.is_full() {
        full.push(nobody(), b"waiting");
    }
    let letters = both_ways(rig, 16);
    for _ in 0..20 {
        rig.post(&letters)?;
        if let Some(end) = rig.find_end_that_appends(&mut full)? {
            return Err(Rule::FullBatch.broken(format!("{end} appended to a full batch")));
        }
    }
    rig.deliver(&letters)
}

fn a_missing_peer_harms_no_other(rig: &mut Rig) -> Result<(), Violation> {
    let (departed, staying) = (*CLIENTS.start(), *CLIENTS.end());
    rig.strays = vec![rig.drop_client(departed), nobody()];
    // Several times, since a refusal may only come back after a later call.
    for _ in 0..4 {
        let letters = [rig.letter(SERVER, staying, 16), rig.letter(staying, SERVER, 16)];
        rig.deliver(&letters)?;
    }
    Ok(())
}
