//! A link that reports an overtaken packet, and not the one that overtook it.

use crate::rig::*;
use repnet_netcore::{ActorId, PacketNumber, Verdict};
use repnet_reppropagate::{Intake, Receipts, SourceConfig};

/// An actor whose packets go only where the test takes them. Packet 0 spawned it.
fn by_hand() -> (Rig, ActorId) {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
    (rig, id)
}

fn send(rig: &mut Rig, id: ActorId, x: u32) {
    rig.write(id).body().x = x;
    rig.step();
}

fn read(rig: &mut Rig, packet: usize) -> Intake {
    let Peer { receiver, client, sent, .. } = &mut rig.peers[0];
    receiver.read(sent[packet].tick, &sent[packet].chunk, client).unwrap()
}

fn acknowledge(rig: &mut Rig, packet: u64) {
    rig.peers[0].sender.verdict(PacketNumber::new(packet), Verdict::Delivered);
}

#[test]
fn an_overtaken_delta_serves_as_a_baseline() {
    let (mut rig, id) = by_hand();
    [100, 200].into_iter().for_each(|x| send(&mut rig, id, x));
    assert_eq!([2, 1].map(|packet| read(&mut rig, packet)), [Intake::Taken; 2]);
    acknowledge(&mut rig, 1);
    send(&mut rig, id, 300);
    assert_eq!((read(&mut rig, 3), rig.seen(id).x()), (Intake::Taken, 300));
}

#[test]
fn an_overtaken_whole_update_serves_as_a_baseline() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
    let id = rig.spawn_for_all(Actor::at(0));
    [1, 100, 200].into_iter().for_each(|x| send(&mut rig, id, x));
    assert_eq!([0, 2, 1].map(|packet| read(&mut rig, packet)), [Intake::Taken; 3]);
    acknowledge(&mut rig, 1);
    send(&mut rig, id, 300);
    assert_eq!((read(&mut rig, 3), rig.seen(id).x()), (Intake::Taken, 300));
}

#[test]
fn a_baseline_that_could_not_be_decoded_is_refused_until_the_history_runs_out() {
    let (mut rig, id) = by_hand();
    [100, 200].into_iter().for_each(|x| send(&mut rig, id, x));
    assert_eq!(read(&mut rig, 1), Intake::Taken);
    acknowledge(&mut rig, 1);
    // Packet 3 makes the client drop the baseline of packet 2.
    send(&mut rig, id, 300);
    assert_eq!([3, 2].map(|packet| read(&mut rig, packet)), [Intake::Taken; 2]);
    acknowledge(&mut rig, 2);

    let taken = (4..100).find(|&packet| {
        send(&mut rig, id, 100 * packet);
        let is_taken = read(&mut rig, packet as usize) == Intake::Taken;
        assert_eq!(rig.seen(id).x(), if is_taken { 100 * packet } else { 300 });
        is_taken
    });
    assert_eq!(taken, Some(3 + SourceConfig::default().history_ticks));
}

#[test]
fn a_tied_change_is_refused_whole_if_one_member_lacks_its_baseline() {
    let mut rig = Rig::new(1);
    let [sound, id] = [(); 2].map(|()| rig.spawn_for_all(Actor::at(0)));
    rig.settle();
    rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
    [100, 200].into_iter().for_each(|x| send(&mut rig, id, x));
    assert_eq!(read(&mut rig, 1), Intake::Taken);
    acknowledge(&mut rig, 1);
    send(&mut rig, id, 300);
    assert_eq!([3, 2].map(|packet| read(&mut rig, packet)), [Intake::Taken; 2]);
    acknowledge(&mut rig, 2);

    rig.write(sound).body().x = 1;
    rig.source.tie(&[row(sound), row(id)]);
    send(&mut rig, id, 400);
    assert_eq!(read(&mut rig, 4), Intake::Refused);
    assert_eq!([sound, id].map(|id| rig.seen(id).x()), [0, 300]);
}

#[test]
fn receipts_name_the_first_update_that_arrived_or_every_newer_one() {
    let all = [(1, true), (3, false)];
    for (receipts, count) in [(Receipts::Off, 0), (Receipts::Spawns, 1), (Receipts::All, 2)] {
        let mut rig = Rig::new(1);
        rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
        rig.peers[0].sender.set_receipts(receipts);
        let id = rig.spawn_for_all(Actor::at(0));
        [1, 2, 3, 4].into_iter().for_each(|x| send(&mut rig, id, x));
        assert!(rig.peers[0].sender.has_unconfirmed());
        [1, 3, 2].into_iter().for_each(|packet| acknowledge(&mut rig, packet));
        let Peer { sender, sent, .. } = &mut rig.peers[0];
        let told = Vec::from_iter(sender.drain_receipts().map(|it| {
            let is_spawn = it.spawns().eq([0]);
            assert_eq!(it.updates(), (0, u64::from(!is_spawn)));
            (it.actor(0).unwrap(), it.tick(), is_spawn)
        }));
        assert_eq!(told, all.map(|(packet, is_spawn)| (id, sent[packet].tick, is_spawn))[..count]);
        assert!(!sender.has_unconfirmed());
    }
}
