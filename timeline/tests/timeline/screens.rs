//! A server that rewinds an actor to where a client with gaps in its updates drew it.

use oorandom::Rand64;
use repnet_timeline::{
    Blend, Held, Moment, Motion, RecordedActors, Recorder, Screen, Tick, TickRate, Trail,
    TrailUpdate,
};
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(1);
const EXTRAPOLATION: Duration = Duration::from_millis(100);

fn rate() -> TickRate {
    TickRate::new(30)
}

#[derive(Default)]
struct Ball<V> {
    x: V,
    motion: Motion,
    trail: Trail<(), V>,
}

impl<V: Copy> RecordedActors<(), (), V> for Ball<V> {
    fn values(&self, (): (), values: &mut Vec<((), V)>) {
        values.push(((), self.x));
    }

    fn trail(&mut self, (): ()) -> Option<&mut Trail<(), V>> {
        Some(&mut self.trail)
    }

    fn set_motion(&mut self, (): (), motion: Motion) {
        self.motion = motion;
    }
}

struct Game<V = f64> {
    tick: Tick,
    ball: Ball<V>,
    recorder: Recorder<(), (), V>,
    screen: Screen<()>,
    client: Trail<(), V>,
}

impl<V: Blend + Copy + Default + PartialEq> Game<V> {
    fn new() -> Self {
        let (tick, ball, recorder, client) = Default::default();
        Self { tick, ball, recorder, screen: Screen::new(rate(), LIMIT, EXTRAPOLATION), client }
    }

    fn move_to(&mut self, x: V) {
        (self.tick, self.ball.x) = (self.tick + 1, x);
        self.recorder.touch(());
        self.recorder.end_tick(&mut self.ball, self.tick, rate(), LIMIT);
    }

    fn deliver(&mut self) {
        match self.client.at((), Moment::default()) {
            None => self.screen.entered((), 70, self.tick),
            Some(_) => self
                .screen
                .updated((64, 1 << 6), self.tick, |channel| (channel == 70).then_some(())),
        }
        let update = TrailUpdate::new(self.tick, self.ball.motion).extrapolating(EXTRAPOLATION);
        self.client.receive(update, &[((), self.ball.x)], rate());
    }

    fn rewind(&mut self, render_time: Moment) -> (V, bool) {
        let rewind = self.screen.rewind((), &self.ball.trail, render_time, self.tick + 1);
        (self.ball.trail.rewound((), &rewind).unwrap(), rewind.is_clamped())
    }
}

#[test]
fn an_actor_that_has_just_entered_is_rewound_no_further_than_its_entry() {
    let mut game = Game::<f64>::new();
    (1..=20).for_each(|x| game.move_to(x.into()));
    game.deliver();
    (21..=25).for_each(|x| game.move_to(x.into()));
    let rewound = [17.5, 22.5].map(|ticks| game.rewind(Moment::from_ticks(ticks)));
    assert_eq!(rewound, [(20.0, false), (22.5, false)]);
}

#[test]
fn a_rewind_gives_what_was_drawn_however_updates_are_spaced() {
    for longest_gap in [1, 2, 5, 8] {
        let (mut game, mut dice) = (Game::new(), Rand64::new(longest_gap.into()));
        let (mut next_update, mut shots) = (0, Vec::new());
        for tick in 0..1000 {
            if tick % 97 == 96 {
                game.recorder.mark_teleport((), &mut game.ball.trail);
            }
            game.move_to((tick as f64 * 0.3).sin() + (tick / 97) as f64);
            if tick == next_update {
                game.deliver();
                next_update += dice.rand_range(1..longest_gap + 1);
            }
            let render_time = Moment::from(game.tick) - 2.25;
            game.screen.looked(render_time);
            shots.push((render_time, game.client.drawn((), render_time).unwrap()));
            if let Some(&(render_time, drawn)) = shots.iter().nth_back(6).filter(|_| tick > 20) {
                let (rewound, is_clamped) = game.rewind(render_time);
                assert!((rewound - drawn).abs() < 1e-6 && !is_clamped, "{longest_gap}, {tick}");
            }
        }
    }
}

#[test]
fn a_held_value_is_that_of_the_last_update_even_if_the_one_before_is_past_the_limit() {
    let mut game = Game::new();
    for tick in 1..=128 {
        game.move_to(Held(tick));
        if tick % 20 == 1 && tick < 120 {
            game.deliver();
        }
    }
    let render_time = Moment::from(game.tick) - 2.25;
    assert_eq!(game.client.drawn((), render_time), Some(Held(101)));
    assert_eq!(game.rewind(render_time), (Held(101), true));
}

#[test]
fn a_rewind_that_differs_from_what_was_drawn_says_that_it_was_clamped() {
    let (mut game, mut counts) = (Game::new(), [0; 2]);
    for tick in 0..1000 {
        game.move_to((tick as f64 * 0.1).sin());
        if tick % [4, 24][tick / 500] == 0 {
            game.deliver();
        }
        let render_time = Moment::from(game.tick) - 2.25;
        game.screen.looked(render_time);
        let drawn = game.client.drawn((), render_time).unwrap();
        let (rewound, is_clamped) = game.rewind(render_time);
        assert!(tick < 20 || is_clamped || (rewound - drawn).abs() < 0.05, "{tick}");
        counts[usize::from(is_clamped)] += 1;
    }
    assert!(counts[0] >= 500 && counts[1] > 100, "{counts:?}");
}

#[test]
fn whatever_a_client_acknowledges_and_claims_it_reaches_no_further_than_the_limit() {
    let (mut game, mut dice, mut cut_short) = (Game::new(), Rand64::new(1), 0);
    for tick in 1..5000 {
        game.move_to(tick as f64);
        if dice.rand_range(0..[2, 20, 400][tick / 500 % 3]) == 0 {
            game.deliver();
        }
        let now = Moment::from(game.tick);
        let mut claim = || now + [-1e30, -60.0, -20.0, 1e30][dice.rand_range(0..4) as usize];
        game.screen.looked(claim());
        let (rewound, is_clamped) = game.rewind(claim());
        assert!((-29.0..=3.0).contains(&(rewound - tick as f64)), "{rewound} at {tick}");
        cut_short += u32::from(is_clamped);
    }
    assert!(cut_short > 2500);
}
