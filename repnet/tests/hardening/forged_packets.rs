//! Datagrams from someone who sees a connection's traffic and lacks its keys.

use crate::support::*;
use allocation_counter::measure;

/// Every truncation, every flip of one bit, a longer one, and the farthest packet numbers.
fn forgeries(real: &[u8]) -> Vec<Vec<u8>> {
    let cut = (0..real.len()).map(|len| real[..len].to_vec());
    let flipped = (0..real.len() * 8).map(|bit| {
        let mut forged = real.to_vec();
        forged[bit / 8] ^= 1 << (bit % 8);
        forged
    });
    let numbered = [[0x3f, 0xff, 0xff], [0x7f, 0xff, 0xff]].map(|n| [&n, &real[3..]].concat());
    cut.chain(flipped).chain(numbered).chain([[real, &[0xff; 1000]].concat()]).collect()
}

#[test]
fn cut_flipped_and_renumbered_packets_change_no_connection() {
    let (mut net, client) = pair(perfect(), 0);
    let player = net.player(client);
    net.tell(client, Tell(1, text(20))).unwrap();
    net.ask(client, Ask(2, text(20))).unwrap();
    [Up, Down].into_iter().for_each(|way| net.link(client).hold_next(way, 1));
    net.tick();
    let real = [Up, Down].map(|way| (way, net.link(client).take_held(way)));

    let deliver = |net: &mut Harness| {
        let now = net.now();
        net.client_end(client).receive(now).unwrap();
        net.client_end(client).send(now).unwrap();
        net.server_end().receive(now).unwrap();
        let ends = [net.server_end().link_stats(player), net.client_end(client).link_stats()];
        ends.map(|stats| stats.map(|of| (of.packets_received, of.packets_refused)).unwrap())
    };
    let before = deliver(&mut net);
    let delivered =
        |net: &Harness| [Up, Down].map(|way| net.link(client).traffic(way).delivered_datagrams());
    let [up, down] = delivered(&net);
    for (way, held) in &real {
        let (peer, datagram) = held.get(0).unwrap();
        for forged in forgeries(datagram) {
            net.link(client).inject(*way, peer, &forged);
            let memory = measure(|| assert_eq!(deliver(&mut net), before));
            assert!(memory.bytes_max < 16 << 10, "{memory:?}");
        }
    }
    assert!(delivered(&net)[0] > up + 400 && delivered(&net)[1] > down + 400);

    // The real ones are still new.
    for (way, held) in &real {
        held.iter().for_each(|(peer, datagram)| net.link(client).inject(*way, peer, datagram));
    }
    deliver(&mut net);
    assert_eq!(drain(net.client(client)), [Seen::Call(1, 20, None)]);
    assert_eq!(drain(net.server()), [Seen::Call(2, 20, None)]);
}
