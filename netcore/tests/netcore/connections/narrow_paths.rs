//! Paths that silently drop large datagrams. `--nocapture` prints the figures.

use super::support::*;

fn path() -> NetworkConditions {
    perfect().latency(ms(50))
}

/// A pair whose path down carries `bytes`. Only a client's own transport knows of a limit, so the
/// server has to find this one.
fn narrowed(settings: Settings, conditions: NetworkConditions, bytes: usize, seed: u64) -> Net {
    let net = Net::pair(settings, conditions.clone(), seed);
    net.network().set_direction(Down, conditions.max_datagram_bytes(bytes)).unwrap();
    net
}

fn saturate_for(net: &mut Net, span: Duration) {
    let end = net.now + span;
    while net.now < end {
        net.saturate();
        net.step();
    }
}

/// Returns how long it took.
#[track_caller]
fn saturate_until(net: &mut Net, limit: Duration, is_done: impl Fn(LinkStats) -> bool) -> Duration {
    net.run_until(limit, |net| {
        net.saturate();
        is_done(net.server_link(0).stats())
    })
}

#[track_caller]
fn assert_found(link: &Link, bytes: usize) {
    let stats = link.stats();
    assert!(
        stats.is_path_narrow && (bytes - 7..=bytes).contains(&stats.datagram_bytes),
        "{stats:?}"
    );
}

#[test]
fn the_size_is_found_and_the_whole_budget_then_gets_through() {
    let (mut slowest_fit, mut slowest_search, mut most_probes) = (ms(0), ms(0), 0);
    for bytes in [1187, 1172, 1000, 548, 320] {
        let mut net = narrowed(Settings::default(), path(), bytes, 1);
        let fit = saturate_until(&mut net, ms(3500), |stats| stats.datagram_bytes <= bytes);
        let search = fit + saturate_until(&mut net, ms(4000), |stats| stats.is_path_narrow);
        assert_found(net.server_link(0), bytes);
        saturate_for(&mut net, ms(500));

        let before = net.server_link(0).stats();
        saturate_for(&mut net, ms(1000));
        let second = net.server_link(0).stats().since(&before);
        assert!(second.bytes_sent > 98_000 && second.packets_lost == 0, "{bytes}: {second:?}");
        assert!(!net.client_link(0).is_path_narrow());
        (slowest_fit, slowest_search) = (slowest_fit.max(fit), slowest_search.max(search));
        most_probes = most_probes.max(before.size_probes_sent);
    }
    println!(
        "datagrams fit after {slowest_fit:.1?}, and the size is known after {slowest_search:.1?}"
    );
    println!("that takes {most_probes} probes");
}

#[test]
fn one_message_gets_through_on_an_idle_link_with_or_without_a_budget() {
    for settings in [Settings::default, unbudgeted] {
        for bytes in [600, 1100, 200_000] {
            let mut net = narrowed(settings(), path(), 548, 1);
            net.server_link(0).push(LANE, &message(0, bytes)).unwrap();
            assert!(net.collect(LANE, 1, ms(8000)) == [message(0, bytes)]);
        }
    }
}

#[test]
fn the_size_is_found_on_an_awful_network_too() {
    for seed in 0..10 {
        let mut net = narrowed(Settings::default(), awful(), 700, seed);
        net.server_link(0).push(LANE, &message(0, 100_000)).unwrap();
        assert!(net.collect(LANE, 1, ms(15_000)) == [message(0, 100_000)]);
        net.assert_no_events();
    }
}

/// Each end's acks go in its full datagrams, so neither hears of its losses unless it asks.
#[test]
fn two_busy_ends_find_a_path_that_is_narrow_both_ways() {
    for has_small_packets in [false, true] {
        let config = LinkConfig::default().budget_bytes_per_second(None);
        let mut ends = [(); 2].map(|()| Link::new(&config, ms(0)).unwrap());
        let mut body = Vec::new();
        for now in (0..300).map(|tick| TICK * tick) {
            for limit_bytes in [900, 400] {
                let [from, to] = &mut ends;
                from.run_timers(now);
                let full = vec![0; from.max_payload_bytes()];
                let mut payloads =
                    [&full[..], b"small"].into_iter().take(1 + usize::from(has_small_packets));
                while let Some(payload) = payloads.next().or(from.wants_to_send(now).then_some(&[]))
                {
                    let sent = from.write_body(now, Packet::new(payload), &mut body).unwrap();
                    if body.len() <= limit_bytes {
                        to.read_body(now, sent.number(), &body, |_| Disposition::Accept);
                    }
                }
                ends.reverse();
            }
        }
        assert_found(&ends[0], 900);
        assert_found(&ends[1], 400);
    }
}

#[test]
fn a_path_that_narrows_and_widens_is_followed() {
    let mut net = Net::pair(Settings::default(), path(), 1);
    for (bytes, span) in [(1000, 7000), (500, 7000), (800, 36_000)] {
        net.network().set_direction(Down, path().max_datagram_bytes(bytes)).unwrap();
        saturate_for(&mut net, ms(span));
        assert_found(net.server_link(0), bytes);
    }
    let before = net.server_link(0).stats();
    net.run(ms(60_000));
    let minute = net.server_link(0).stats().since(&before);
    assert_eq!((minute.size_probes_sent, minute.packets_lost), (6, 0));

    net.network().set(path()).unwrap();
    net.run_until(ms(31_000), |net| !net.server_link(0).is_path_narrow());
    assert_eq!(net.server_link(0).stats().datagram_bytes, 1200);
}

#[test]
fn a_new_address_is_tried_at_the_full_size() {
    let mut net = narrowed(Settings::default(), path(), 548, 1);
    saturate_until(&mut net, ms(7000), |stats| stats.is_path_narrow);
    net.clients[0].rebinder.rebind().unwrap();
    net.run_until(ms(2000), |net| net.server.stats().address_changes == 1);
    let stats = net.server_link(0).stats();
    assert_eq!((stats.datagram_bytes, stats.is_path_narrow), (1200, false));
}

#[test]
fn a_payload_that_only_the_path_is_too_narrow_for_is_lost_and_no_error() {
    let mut net = narrowed(Settings::default(), path(), 548, 1);
    saturate_until(&mut net, ms(7000), |stats| stats.is_path_narrow);
    net.run(ms(1000));
    net.verdicts();
    let sent = net.server.send_packet(net.now, SLOT, Packet::new(&[0; 1100])).unwrap();
    net.run(ms(1000));
    assert_eq!(net.verdicts(), [(sent.number(), Verdict::Lost)]);
}

/// Sends what the budget allows, in packets of many sizes, and returns the figures.
fn assert_never_narrowed(net: &mut Net, first_byte: u8, span: Duration) -> LinkStats {
    let end = net.now + span;
    while net.now < end {
        let now = net.now;
        while net.server_link(0).allowance_bytes(now).unwrap() > 0 {
            let number = net.server_link(0).next_packet_number().get() as usize;
            net.send_down(Packet::new(&[first_byte; 1168][number * number % 97..]));
        }
        net.step();
        net.verdicts();
        net.clients[0].payloads.clear();
        assert_eq!(net.server_link(0).stats().datagram_bytes, 1200);
    }
    net.server_link(0).stats()
}

#[test]
fn heavy_loss_and_full_queues_are_not_a_narrow_path() {
    let cases = [
        ("no loss", path(), 0.0),
        ("5% loss", path().loss(0.05), 0.0),
        ("20% loss, jitter", awful(), 0.005),
        ("50% loss", path().loss(0.5), 0.1),
        ("a queue of two datagrams", path().bandwidth(30_000, 2400), 0.05),
        ("a slow queue of one", path().bandwidth(8000, 1300), 0.1),
    ];
    for (name, conditions, most) in cases {
        let shares = (0..3).map(|seed| {
            let mut net = Net::pair(Settings::default(), path(), seed);
            net.network().set(conditions.clone()).unwrap();
            let stats = assert_never_narrowed(&mut net, 0, ms(30_000));
            stats.size_probes_sent as f64 / stats.packets_sent as f64
        });
        let share = shares.fold(0.0, f64::max);
        println!("{name}: {:.2}% of the packets are probes", 100.0 * share);
        assert!(share <= most, "{name}: {share}");
    }
}

#[test]
fn outages_and_refusals_are_not_a_narrow_path() {
    let mut net = Net::pair(Settings::default(), path(), 1);
    for way in [Down, Up].repeat(3) {
        net.network().set_direction(way, path().loss(1.0)).unwrap();
        assert_never_narrowed(&mut net, 0, ms(3000));
        net.network().set(path()).unwrap();
        assert_never_narrowed(&mut net, 0, ms(500));
    }
    let before = net.server_link(0).stats();
    let refused = assert_never_narrowed(&mut net, REFUSE, ms(10_000)).since(&before);
    assert!((1..=10).contains(&refused.size_probes_sent), "{refused:?}");
}
