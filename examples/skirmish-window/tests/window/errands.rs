//! The keys for shopping and giving, and the cursor.

use crate::visit::Visit;
use skirmish::{Aim, BUNKER_AT, Inventory, Item, distance};
use skirmish_window::*;

fn medkits(visit: &Visit) -> u32 {
    let world = visit.session.world();
    Inventory::of(world, world.local_player().unwrap()).unwrap().count(Item::Medkit)
}

fn walk_until(visit: &mut Visit, to: [f32; 2], mut is_done: impl FnMut(&Visit) -> bool) {
    visit.until(|visit| visit.scene.own().is_some());
    for _ in 0..2000 {
        if is_done(visit) {
            return visit.hold(1.0, [0.0; 2]);
        }
        let (from, gap) = (visit.position(), distance(visit.position(), to).max(1.0));
        let direction = [0, 1].map(|axis| (to[axis] - from[axis]) / gap);
        visit.frame(Intent { direction, ..Default::default() });
    }
    panic!("it never happened");
}

#[test]
fn a_player_walks_to_the_bunker_buys_a_medkit_and_gives_it_to_a_bot() {
    let mut visit = Visit::demo(Settings::FAR);
    assert!(!visit.scene.has_bunker);
    walk_until(&mut visit, BUNKER_AT, |visit| distance(visit.position(), BUNKER_AT) < 1.0);
    assert!(visit.scene.has_bunker);
    assert!(visit.scene.sprites.iter().any(|of| matches!(of.shape, Shape::Shop)));
    visit.frame(Intent { buys: Some(Item::Medkit), ..Default::default() });
    visit.until(|visit| medkits(visit) == 1);

    walk_until(&mut visit, [0.0, -7.0], |visit| visit.position()[1] > -8.0);
    visit.until(|visit| !visit.scene.has_bunker);
    visit.until(|visit| {
        visit.scene.others().any(|of| distance(of.position, visit.position()) < 3.0)
    });
    visit.frame(Intent { gives: Some(Item::Medkit), ..Default::default() });
    visit.until(|visit| medkits(visit) == 0);
}

#[test]
fn the_rifle_follows_the_cursor_at_once_and_the_server_hears_of_it() {
    let mut visit = Visit::demo(Settings::FAR);
    visit.fetch_rifle();
    let ([x, y], pawn) = (visit.soldier().position, visit.scene.pawn.unwrap());
    visit.frame(Intent { cursor: Some([x + 3.0, y - 4.0]), ..Default::default() });
    let is_right = |aim: Aim| distance(aim.offset, [3.0, -4.0]) < 0.05;
    let shape = &visit.scene.own().unwrap().shape;
    assert!(matches!(shape, &Shape::Soldier { aim: Some(aim), .. } if is_right(aim)), "{shape:?}");
    visit.until(|visit| is_right(*visit.session.authority().unwrap().get(pawn).unwrap()));
}
