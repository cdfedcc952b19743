//! What only a caller of this crate can do with ties. The simulation has the rest.

use crate::rig::*;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::{ChunkPart, MAX_TIED_ACTORS, Removal, Vouch, Warning};

fn pair() -> (Rig, [ActorId; 2]) {
    let mut rig = Rig::new(1);
    let ids = [(); 2].map(|()| rig.spawn_for_all(Actor::at(0)));
    rig.settle();
    (rig, ids)
}

#[test]
fn a_sender_that_misses_the_tick_of_a_tie_still_keeps_it() {
    let (mut rig, [a, b]) = pair();
    let mut peer = rig.peers.remove(0);
    [a, b].into_iter().for_each(|id| rig.write(id).body().x = 1);
    rig.source.tie(&[row(a), row(b)]);
    rig.steps(3);
    peer.allowance_bytes = Some(1);
    rig.peers.push(peer);
    rig.step();
    assert_eq!([a, b].map(|id| rig.seen(id).x()), [1, 1]);
}

#[test]
fn vouching_for_a_member_brings_its_whole_tie() {
    let (mut rig, [a, b]) = pair();
    rig.peers[0].allowance_bytes = Some(0);
    [a, b].into_iter().for_each(|id| rig.write(id).body().x = 1);
    rig.source.tie(&[row(a), row(b)]);
    rig.vouch(0, a);
    rig.step();
    assert_eq!(rig.vouched, [(0, a, Vouch::Extra(0))]);
    assert_eq!([a, b].map(|id| rig.seen(id).x()), [1, 1]);
}

#[test]
fn lasting_ties_that_overlap_become_one_and_end_with_their_last_pair() {
    let mut rig = Rig::new(0);
    let [a, b, c, d] = [(); 4].map(|()| row(rig.spawn(Actor::at(0))));
    let tied_to = |rig: &Rig, actor| {
        let mut others = Vec::from_iter(rig.source.tied_to(actor));
        others.sort();
        others
    };
    [[a, b], [c, d], [b, c]].iter().for_each(|tie| rig.source.keep_tied(tie));
    assert_eq!(tied_to(&rig, a), [b, c, d]);
    rig.source.untie(&[b, c]);
    assert_eq!((tied_to(&rig, a), tied_to(&rig, b)), (vec![d], vec![]));
    rig.source.untie(&[d]);
    assert_eq!(tied_to(&rig, a), []);
}

#[test]
fn a_tie_that_is_too_large_or_names_a_free_row_is_ignored_with_a_warning() {
    let mut rig = Rig::new(0);
    let rows = Vec::from_iter((0..=MAX_TIED_ACTORS).map(|_| row(rig.spawn(Actor::at(0)))));
    for tie in [&rows[..], &[rows[0], ActorIndex::new(9999)]] {
        rig.source.keep_tied(tie);
        assert!(matches!(rig.source.poll_warning(), Some(Warning::Ignored { .. })));
        assert_eq!(rig.source.tied_to(rows[0]).count(), 0);
    }
}

#[test]
fn a_client_that_acknowledges_nothing_costs_no_more_with_each_tie() {
    let (mut rig, [a, b]) = pair();
    rig.peers[0].allowance_bytes = Some(0);
    for x in 1..5000 {
        [a, b].into_iter().for_each(|id| rig.write(id).body().x = x);
        rig.source.tie(&[row(a), row(b)]);
        rig.step();
        assert!(rig.peers[0].sender.table_entries() < 600);
    }
    rig.peers[0].allowance_bytes = Some(1);
    rig.step();
    assert_eq!([a, b].map(|id| rig.seen(id).x()), [4999, 4999]);
}

#[test]
fn a_lasting_tie_that_was_made_at_rest_binds_the_first_change() {
    let (mut rig, [a, b]) = pair();
    rig.source.keep_tied(&[row(a), row(b)]);
    rig.settle();
    rig.peers[0].allowance_bytes = Some(1);
    [a, b].into_iter().for_each(|id| rig.write(id).body().x = 1);
    rig.step();
    assert_eq!([a, b].map(|id| rig.seen(id).x()), [1, 1]);
}

#[test]
fn an_actor_that_comes_and_goes_unsent_still_links_its_ties() {
    for ticks_alive in 0..3 {
        let (mut rig, [a, b]) = pair();
        rig.peers[0].allowance_bytes = Some(0);
        let pickup = rig.spawn_for_all(Actor::at(0));
        rig.write(a).body().x = 1;
        rig.source.tie(&[row(a), row(pickup)]);
        rig.steps(ticks_alive);
        rig.write(b).body().x = 1;
        rig.source.tie(&[row(pickup), row(b)]);
        rig.end(pickup, Removal::Destroyed, false);
        rig.steps(ticks_alive);
        rig.peers[0].allowance_bytes = Some(1);
        rig.step();
        assert_eq!([a, b].map(|id| rig.seen(id).x()), [1, 1]);
    }
}

#[test]
fn an_actor_that_the_client_does_not_get_links_no_ties() {
    let (mut rig, [a, b]) = pair();
    let bank = rig.spawn(Actor::at(0));
    for id in [a, b] {
        rig.write(id).body().x = 1;
        rig.source.tie(&[row(id), row(bank)]);
    }
    rig.peers[0].allowance_bytes = Some(1);
    rig.step();
    assert_eq!([a, b].map(|id| rig.seen(id).x()), [1, 0]);
}

#[test]
fn inherited_copies_that_ended_or_are_tied_and_not_held_are_removed_with_the_missed_ties() {
    let mut rig = Rig::new(1);
    let [held, hidden, never_tied] = [(); 3].map(|()| rig.spawn(Actor::at(0)));
    let ended = ActorId::spawned(ActorIndex::new(9), 1);
    rig.show(0, held, repnet_reppropagate::Facts::new());
    rig.source.tie(&[row(held), row(hidden)]);
    rig.settle();
    rig.write(held).body().x = 1;
    let (peer, source) = (&mut rig.peers[0], &rig.source);
    for id in [held, hidden, never_tied, ended] {
        peer.sender.inherit(source, id, (id != ended).then(|| row(id)));
    }
    peer.sender.retie(source);
    peer.sender.set_metering(true);
    assert!(peer.sender.is_removing_inherited() && peer.sender.departures().eq([]));
    peer.client.events.clear();
    // Only one thing goes in a tick.
    peer.allowance_bytes = Some(1);

    rig.step();
    let removals = [
        Event::Removed(hidden, Removal::OutOfRelevancy),
        Event::Removed(ended, Removal::Destroyed),
    ];
    assert_eq!((rig.seen(held).x(), &rig.peers[0].client.events[..]), (1, &removals[..]));
    assert!(rig.peers[0].sender.metered().any(|(part, _)| part == ChunkPart::Removals));
    rig.settle();
    assert!(!rig.peers[0].sender.is_removing_inherited());
    assert!(rig.peers[0].sender.known_ids().eq([held]));
}
