//! Fields that may be a little off.

use crate::game::*;
use std::f32::consts::TAU;

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Boat {
    #[net(step = 0.01, predict, tolerance = 0.05)]
    at: [f32; 2],
    #[net(angle, bits = 16, predict, tolerance = 0.1)]
    yaw: f32,
    #[net(quaternion, bits = 16, predict, tolerance = 0.1)]
    tilt: [f32; 4],
    #[net(unit_vector, bits = 16, predict, tolerance = 0.1)]
    aim: [f32; 3],
    #[net(predict, tolerance = 0.5)]
    oars: [[f32; 2]; 2],
    #[net(predict, tolerance = 2)]
    fuel: u8,
    #[net(step = 0.01, predict)]
    speed: f32,
}

impl Default for Boat {
    fn default() -> Self {
        let (at, oars) = ([700.0, 0.0], [[0.0; 2]; 2]);
        Self { at, yaw: 0.0, tilt: roll(0.0), aim: aim(0.0), oars, fuel: 9, speed: 0.0 }
    }
}

fn roll(radians: f32) -> [f32; 4] {
    [(radians / 2.0).sin(), 0.0, 0.0, (radians / 2.0).cos()]
}

fn aim(radians: f32) -> [f32; 3] {
    [radians.cos(), radians.sin(), 0.0]
}

/// Has the server disturb a client's boat in so many ticks, behind the back of its step. Returns how
/// many frames ran ticks again, and whether the two ends have the same boat in the end.
fn disturb(network: NetworkConditions, ticks: usize, change: fn(&mut Boat)) -> (usize, bool) {
    let protocol = Protocol::builder("boats").component::<Boat>().input::<()>().build().unwrap();
    let mut net = Harness::new(&protocol).network(network, 3);
    let client = net.join();
    let (player, boat) = (net.player(client), net.server().spawn(Boat::default()).unwrap().id());
    net.server().possess(player, boat).unwrap();
    let mut frames = 0;
    for tick in 0..150 + ticks {
        if (120..120 + ticks).contains(&tick) {
            change(&mut net.server().get_mut::<Boat>(boat).unwrap());
        }
        let mut has_rerun = false;
        let played = net.play(|world| {
            while world.poll_event().is_some() {}
            world.give_input(|_, _| ())?;
            let step = |_: &mut World, step: &Step<()>| {
                has_rerun |= step.is_rerun();
                Outcome::Ok(())
            };
            world.simulate(step).map(drop)
        });
        played.unwrap();
        frames += usize::from(has_rerun && tick >= 120);
    }
    assert!(is_predicted(net.client(client), boat));
    let own = net.client(client).get::<Boat>(boat).unwrap().clone();
    (frames, own == *net.server().get::<Boat>(boat).unwrap())
}

#[test]
fn nothing_is_rerun_within_a_fields_tolerance() {
    let changes: [fn(&mut Boat); 7] = [
        |boat| boat.at = [700.03, 0.04],
        |boat| boat.at[0] = 700.05,
        |boat| boat.yaw = TAU - 0.09,
        |boat| boat.tilt = roll(0.09),
        |boat| boat.aim = aim(0.09),
        |boat| boat.oars = [[0.4, 0.0], [0.0, 0.4]],
        |boat| boat.fuel -= 2,
    ];
    for (nth, change) in changes.into_iter().enumerate() {
        for network in [slow(), rough()] {
            assert_eq!(disturb(network, 1, change), (0, false), "change {nth}");
        }
    }
}

#[test]
fn one_field_beyond_its_tolerance_makes_all_exact() {
    let changes: [fn(&mut Boat); 8] = [
        |boat| boat.at = [700.04, 0.04],
        |boat| boat.yaw = TAU - 0.11,
        |boat| boat.tilt = roll(0.11),
        |boat| boat.aim = aim(0.11),
        |boat| boat.oars[1] = [0.4, 0.4],
        |boat| boat.oars[0][0] = f32::MAX,
        |boat| boat.fuel -= 3,
        |boat| (boat.at[1], boat.speed) = (0.01, 0.01),
    ];
    for (nth, change) in changes.into_iter().enumerate() {
        assert_eq!(disturb(slow(), 1, change), (1, true), "change {nth}");
    }
}

#[test]
fn small_errors_are_corrected_once_they_add_up() {
    assert_eq!(disturb(slow(), 60, |boat| boat.at[1] += 0.01), (10, true));
}
