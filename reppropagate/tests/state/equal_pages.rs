//! Connections whose pages of channels are equal, or nearly, share whole runs of bits.

use crate::rig::*;
use repnet_reppropagate::Facts;

#[test]
fn clients_that_hold_nearly_the_same_crowd_each_get_their_own_in_every_tick() {
    let (mut rig, mut rng) = (Rig::new(6), Rng(3));
    let ids: Vec<_> = (0..200).map(|_| rig.spawn_for_all(Actor::at(100_000))).collect();
    let [first, second] = [0, 1].map(|_| rig.spawn(Actor::at(100_000)));
    rig.settle();
    // One has a gap, two have other actors in one channel, and one has smaller chunks.
    [2, 3, 4].into_iter().for_each(|peer| rig.hide(peer, ids[90], false));
    rig.settle();
    rig.show(3, first, Facts::new());
    rig.show(4, second, Facts::new());
    rig.peers[5].chunk_bytes = 150;

    for _ in 0..40 {
        for &id in ids.iter().chain([&first, &second]) {
            if rng.below(150) > 0 {
                rig.write(id).body().x += 1 + rng.below(14) as u32;
            }
        }
        rig.step();
        for (peer, held) in rig.peers.iter().zip([200, 200, 199, 200, 200, 200]) {
            assert_eq!(peer.client.actors.len(), held);
            assert!(peer.client.actors.iter().all(|(id, actor)| *actor == rig.actors[id]));
        }
    }
}
