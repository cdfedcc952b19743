//! What the two encodings cost, and that they give the same values.

use repnet::transport::NetworkConditions;
use repnet::{Encoding, prelude::*, testing::Harness};
use std::time::Duration;

const BODIES: u32 = 200;
const TICKS: u32 = 120;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Body {
    #[net(step = 0.01)]
    position: [f32; 3],
    #[net(quaternion, bits = 11)]
    rotation: [f32; 4],
    count: u16,
}

fn protocol(encoding: Encoding) -> Protocol {
    Protocol::builder("encodings").encoding(encoding).component::<Body>().build().unwrap()
}

/// The bits of an update in the second half, and what the client ends with.
fn play(
    encoding: Encoding,
    network: &NetworkConditions,
    body_at: impl Fn(u32, u32) -> Body,
) -> (f64, Vec<Body>) {
    let mut net = Harness::new(&protocol(encoding)).network(network.clone(), 1);
    let client = net.join();
    let spawn = |number| net.server().spawn_everywhere(body_at(number, 0)).unwrap().id();
    let actors = Vec::from_iter((0..BODIES).map(spawn));
    let mut bytes_sent = Vec::new();
    for tick in 1..=2 * TICKS {
        for (number, &actor) in (0..).zip(&actors) {
            *net.server().get_mut(actor).unwrap() = body_at(number, tick);
        }
        net.tick();
        net.client_events(client);
        bytes_sent.push(net.server_end().stats().bytes_sent);
    }
    (0..30).for_each(|_| net.tick());
    let bytes = bytes_sent[2 * TICKS as usize - 1] - bytes_sent[TICKS as usize - 1];
    let bodies = actors.iter().map(|&actor| net.client(client).get::<Body>(actor).unwrap().clone());
    (8.0 * bytes as f64 / f64::from(BODIES * TICKS), bodies.collect())
}

/// The bits of the compact encoding over those of the fast one, on a clean link and a bad one.
fn shares(body_at: impl Fn(u32, u32) -> Body) -> [f64; 2] {
    let clean = NetworkConditions::default();
    [clean.clone(), clean.latency(Duration::from_millis(50)).loss(0.05)].map(|network| {
        let [compact, fast] =
            [Encoding::Compact, Encoding::Fast].map(|it| play(it, &network, &body_at));
        assert_eq!(compact.1, fast.1);
        compact.0 / fast.0
    })
}

#[test]
fn even_motion_of_any_number_takes_under_half_the_bits() {
    let shares = shares(|number, tick| {
        let (pace, (y, x)) = (1.0 + (number % 7) as f32, (number as f32).sin_cos());
        let (sin, cos) = (0.003 * pace * tick as f32).sin_cos();
        Body {
            position: [x, y, x * y].map(|axis| axis * pace * tick as f32 / 50.0),
            rotation: [0.6 * x * sin, 0.6 * y * sin, 0.8 * sin, cos],
            count: (number * tick) as u16,
        }
    });
    assert!(shares.iter().all(|&share| share < 0.5), "{shares:?}");
}

#[test]
fn state_that_cannot_be_forecast_takes_no_more() {
    let shares = shares(|number, tick| {
        let mut dice = oorandom::Rand32::new(u64::from(number) << 32 | u64::from(tick));
        let mut next = || dice.rand_float() * 6.0 - 3.0;
        let rotation = [next(), next(), next(), next()];
        Body { position: [next(), next(), next()], rotation, count: next().to_bits() as u16 }
    });
    assert!(shares.iter().all(|&share| share < 1.02), "{shares:?}");
}

#[test]
fn ends_with_different_encodings_refuse_each_other_by_name() {
    let mut net = Harness::new(&protocol(Encoding::Compact));
    let client = net.connect(Client::builder(&protocol(Encoding::Fast)));
    (0..30).for_each(|_| net.tick());
    let reason = net.client_events(client).into_iter().find_map(|event| match event {
        Event::Left(left) => Some(left.reason().to_string()),
        _ => None,
    });
    assert!(reason.as_ref().is_some_and(|it| it.contains("the encoding")), "{reason:?}");
}
