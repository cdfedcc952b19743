//! A steady server tick allocates nothing.

use crate::rig::{BODY, Body, GEAR, Gear, registry};
use repnet_netcore::{ActorId, ActorIndex, PacketNumber, Tick, Verdict};
use repnet_reppropagate::{Encoder, Facts, Removal, Room, Sender, Source, SourceConfig};

const ACTORS: u32 = 120;
const ACK_DELAY_PACKETS: u64 = 3;

#[test]
fn a_steady_tick_allocates_nothing_with_enters_leaves_losses_and_a_budget() {
    assert_eq!(allocations(|_, _| {}), 0);
}

#[test]
fn nor_does_one_with_ties_that_fit_a_chunk() {
    let tie = |source: &mut Source, now: u32| {
        if now == 0 {
            source.keep_tied(&[ACTORS, ACTORS + 1].map(ActorIndex::new));
        }
        source.tie(&[1, 50].map(|offset| ActorIndex::new(1 + (now + offset) % (ACTORS - 1))));
    };
    assert_eq!(allocations(tie), 0);
}

/// Of 200 ticks in which `tie` is called, with two more actors that never end.
fn allocations(tie: impl Fn(&mut Source, u32)) -> u64 {
    let registry = registry();
    let ids: Vec<_> = registry.ids().collect();
    let (mut source, mut encoder) =
        (Source::new(&registry, SourceConfig::default()), Encoder::new());
    let mut senders = [None, Some(150)].map(|allowance| (Sender::new(), allowance, 0));
    let mut gear = Gear::default();
    let mut tick = |now: u32| {
        let row = |offset| ActorIndex::new(1 + (now + offset) % (ACTORS - 1));
        let (reborn, hidden, destroyed) = (row(0), row(40), row(1));
        source.begin(Tick::new(now.into()));
        for (sender, ..) in &mut senders {
            sender.leave(&source, hidden, Removal::OutOfRelevancy);
        }
        for index in (0..ACTORS + 2).map(ActorIndex::new) {
            if now == 0 || index == reborn {
                source.spawn(index, ActorId::spawned(index, now + 1), ids[BODY]);
            }
            source.capture(index, ids[BODY], &mut Body { x: 3 * now, ..Body::default() });
        }
        gear.items.entry(now as u16 % 4).or_default().clear();
        gear.ammo = now;
        source.capture(ActorIndex::new(0), ids[GEAR], &mut gear);
        tie(&mut source, now);
        source.commit();

        for (sender, allowance, packets) in &mut senders {
            for index in (0..ACTORS + 2).map(ActorIndex::new).filter(|&index| index != hidden) {
                sender.enter(&source, index, Facts::new().owner(index.get() == 0));
            }
            sender.require(&source, row(80));
            sender.leave(&source, destroyed, Removal::Destroyed);
            sender.stage(
                &source,
                &mut encoder,
                Room::new(1170).allowance_bytes(*allowance),
                |_| 1.0,
            );
            for chunk in 0..encoder.chunk_count() {
                *packets += 1;
                sender.sent(&encoder, chunk, PacketNumber::new(*packets + ACK_DELAY_PACKETS));
                let verdict = if *packets % 10 == 0 { Verdict::Lost } else { Verdict::Delivered };
                sender.verdict(PacketNumber::new(*packets), verdict);
            }
        }
        source.despawn(destroyed);
        assert_eq!(source.poll_warning(), None);
    };
    (0..600).for_each(&mut tick);
    allocation_counter::measure(|| (600..800).for_each(tick)).count_total
}
