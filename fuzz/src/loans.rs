//! What the victims do with a lent component, so that the seeds hold writes and each kind of epoch.

use crate::values::{Mixed, Order};
use repnet::WriteVerdict;
use repnet::prelude::*;
use std::hint::black_box;

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Hands {
    #[net(step = 0.001, range = -4..=4, interpolate, notify)]
    left: [f32; 3],
    #[net(interpolate)]
    right: [f64; 3],
    #[net(quaternion, interpolate)]
    turn: [f32; 4],
    #[net(range = 0..=100, when = SkipOwner)]
    squeeze: u8,
    #[net(when = Never)]
    secret: u8,
    #[net(notify)]
    held: Option<ActorId>,
    rings: NetList<u8>,
    signs: NetMap<String, Order>,
    mixed: Mixed,
}

pub(crate) fn on_server(world: &mut World) -> Result<(), Error> {
    let (n, mut written) = (world.tick().get() % 24, Vec::new());
    world.check_writes::<Hands>(|write| {
        assert!(!written.contains(&write.actor()), "a component got two writes in one tick");
        written.push(write.actor());
        let (old, new) = (write.old_value(), write.new_value());
        assert!(new.squeeze <= 100 && new.secret == old.secret, "{new:?} was let through");
        black_box((write.elapsed(), write.is_teleport()));
        match n {
            9 => WriteVerdict::Refuse,
            13 => WriteVerdict::Amend(Hands { squeeze: 1, ..new.clone() }),
            _ => WriteVerdict::Accept,
        }
    })?;
    for pawn in Vec::from_iter(world.players().filter_map(|player| player.pawn())) {
        match (world.get::<Hands>(pawn).is_ok(), n) {
            (false, _) => _ = world.actor_mut(pawn)?.insert(Hands::default())?.lend::<Hands>()?,
            (true, 16) => _ = world.get_mut::<Hands>(pawn)?.rings.push(0),
            (true, 19) => _ = world.actor_mut(pawn)?.take_back::<Hands>()?,
            (true, 21) => _ = world.actor_mut(pawn)?.lend::<Hands>()?,
            (true, 23) => _ = world.actor_mut(pawn)?.remove::<Hands>()?,
            _ => {}
        }
    }
    draw(world);
    Ok(())
}

/// Writes whether it borrows or not.
pub(crate) fn on_client(world: &mut World, round: u8) -> Result<(), Error> {
    draw(world);
    let Some(pawn) = world.local_pawn() else { return Ok(()) };
    let mut hands = world.get_mut::<Hands>(pawn)?;
    (hands.left[0], hands.right[1], hands.squeeze) = (f32::from(round) / 64.0, round.into(), round);
    match round % 8 {
        1 => _ = hands.rings.push(round),
        2 => _ = hands.signs.insert("wave".into(), Order::Follow(pawn)),
        3 => (hands.held, hands.mixed) = (Some(pawn), Mixed::sample(round, pawn)),
        4 => _ = world.actor_mut(pawn)?.mark_teleport(),
        5 => _ = world.revert::<Hands>(pawn)?,
        // Larger than a cramped packet, so it goes in parts.
        6 => _ = hands.signs.insert("long".repeat(100), Order::Follow(pawn)),
        7 => _ = hands.signs.remove(&"long".repeat(100)),
        _ => {}
    }
    Ok(())
}

pub(crate) fn draw(world: &World) {
    for (actor, _) in world.iter::<Hands>() {
        black_box(world.interpolated::<Hands>(actor).ok());
    }
}
