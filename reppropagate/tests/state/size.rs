//! What movement costs on the wire.

use crate::rig::*;

/// The bits of an update, when every `stride`th of `held` actors walks a gentle curve.
fn bits_per_update(held: usize, stride: usize, speed: f64, faults: Faults) -> f64 {
    let (mut rig, mut rng) = (Rig::new(1), Rng(5));
    let ids: Vec<_> = (0..held).map(|_| rig.spawn_for_all(Actor::at(0))).collect();
    let mut walker = |&id| (id, [2e5, 2e5], rng.below(4096) as f64, rng.below(25) as f64 - 12.0);
    let mut walkers: Vec<_> = ids.iter().step_by(stride).map(&mut walker).collect();
    rig.peers[0].faults = faults;
    let mut before = 0;
    for tick in 0..100 {
        for (id, [x, y], yaw, turn) in &mut walkers {
            let (sin, cos) = (*yaw * std::f64::consts::TAU / 4096.0).sin_cos();
            (*x, *y, *yaw) =
                (*x + speed * cos, *y + speed * sin, (*yaw + *turn).rem_euclid(4096.0));
            let body = rig.write(*id).body();
            (body.x, body.y, body.yaw) = (*x as u32, *y as u32, *yaw as u16);
            // An occasional outlier must not widen everyone's form.
            body.health = if rng.below(500) == 0 { rng.below(100) as u8 } else { body.health };
        }
        before = if tick == 50 { rig.peers[0].sent_bytes() } else { before };
        rig.step();
    }
    let bits = 8 * (rig.peers[0].sent_bytes() - before);
    rig.settle();
    assert!(rig.peers[0].client.actors == rig.actors);
    bits as f64 / (50 * walkers.len()) as f64
}

#[test]
fn a_crowd_of_movers_costs_two_bits_each_besides_their_deltas() {
    let bits = bits_per_update(300, 1, 20.0, Faults::NONE);
    assert!(bits < 19.5, "{bits}");
}

#[test]
fn movers_among_resting_actors_cost_a_few_bits_more() {
    let bits = bits_per_update(218, 10, 20.0, Faults::NONE);
    assert!(bits < 27.5, "{bits}");
}

#[test]
fn older_baselines_cost_only_their_wider_deltas() {
    let bits = bits_per_update(300, 1, 20.0, Faults { loss: 5, jitter: 1, ..Faults::delay(2) });
    assert!(bits < 28.0, "{bits}");
}
