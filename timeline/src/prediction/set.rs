use super::drawn::Drawn;
use super::states::States;
use super::{Corrected, PredictedActors};
use crate::{Blend, FramePacer, Moment, Predictor, TickRate};
use repnet_netcore::Tick;
use std::collections::BTreeMap;
use std::time::Duration;

/// Runs a set of a client's actors ahead of the server. When that disagrees about any, all are put
/// back and run again together, and the jump is smoothed on screen.
///
/// It works on the game's own copy, through [`PredictedActors`], which explains `A`, `S`, `K` and `V`.
///
/// - For each update of an actor: [`restore`](Self::restore), write the update, then
///   [`confirm`](Self::confirm).
/// - In each frame: [`begin`](Self::begin), run the game's step for each
///   [`next_tick`](Self::next_tick), then take the [`corrections`](Self::corrections).
///
/// Nothing is borrowed while a step runs, so it may use the whole game, this included.
#[derive(Clone, Debug)]
#[doc(alias = "rollback")]
pub struct Prediction<A, S, K, V> {
    members: BTreeMap<A, Member<S, K, V>>,
    /// `None` while the game's copy shows the server's state, and while a run has it.
    predictor: Option<Predictor<States<A, S>>>,
    run: Option<Run<A, S>>,
    /// The newest tick whose step has run.
    stepped: Option<Tick>,
    /// The first tick whose step would now do something else than it did.
    outdated: Option<Tick>,
    pace: FramePacer,
    corrections: Vec<Corrected<A, S>>,
}

#[derive(Clone, Debug)]
struct Member<S, K, V> {
    /// What the server last sent, and its tick. It has none while only a step here has spawned it.
    confirmed: S,
    tick: Option<Tick>,
    /// That has yet to be compared with the prediction.
    is_news: bool,
    /// Whether the game's copy holds the prediction, and not the server's state.
    is_ahead: bool,
    teleports: u8,
    /// The server, or the step that is running, has teleported it.
    was_teleported: bool,
    drawn: Drawn<K, V>,
}

impl<S: Default, K: Copy + Ord, V: Blend + PartialEq> Member<S, K, V> {
    fn new(teleports: u8) -> Self {
        Self {
            confirmed: S::default(),
            tick: None,
            is_news: false,
            is_ahead: false,
            teleports,
            was_teleported: false,
            drawn: Drawn::new(None),
        }
    }
}

/// One frame's steps, from `begin` until `next_tick` has no more.
#[derive(Clone, Debug)]
struct Run<A, S> {
    predictor: Predictor<States<A, S>>,
    to: Tick,
    rate: TickRate,
    half_life: Duration,
    stage: Stage,
    /// The ticks that the server has news of, latest first.
    news: Vec<Tick>,
    /// One of those, which it goes back to even if the server agrees.
    rerun_after: Option<Tick>,
    /// The first tick that differed, and the newest states before that was found.
    disagreement: Option<(Tick, States<A, S>)>,
    /// Whether the game's copy holds the result of a step, which has yet to be saved.
    has_stepped: bool,
}

/// ```text
///   ┌─ news differs: go back ─┐
///   ▼                         │
/// Reconciling ────────────────┴─ no more news: note corrections ─► Advancing ─► done
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// Runs steps again until it is back at the tick where it was.
    Reconciling {
        until: Tick,
    },
    Advancing,
}

/// A tick whose step is to run now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredictedTick {
    /// The tick.
    pub tick: Tick,
    /// Whether it has run before. Make no sound and no call then.
    pub is_rerun: bool,
}

impl<A, S, K, V> Default for Prediction<A, S, K, V> {
    fn default() -> Self {
        Self {
            members: BTreeMap::new(),
            predictor: None,
            run: None,
            stepped: None,
            outdated: None,
            pace: FramePacer::default(),
            corrections: Vec::new(),
        }
    }
}

impl<A, S, K, V> Prediction<A, S, K, V>
where
    A: Copy + Ord,
    S: Clone + Default + PartialEq,
    K: Copy + Ord,
    V: Blend + PartialEq,
{
    /// Puts the server's last state of an actor back in the game's copy, for an update that has only
    /// what changed. It does nothing to an actor that is not in the set.
    pub fn restore(&self, actors: &mut impl PredictedActors<A, S, K, V>, actor: A) {
        if let Some(member) = self.members.get(&actor) {
            actors.load(actor, &member.confirmed);
        }
    }

    /// Takes what the game's copy holds as the server's state of an actor at `tick`, and puts the
    /// prediction back in its place. The actor joins the set if it is new.
    ///
    /// A correction is not smoothed if the count of [`teleports`](crate::Motion::teleports) has
    /// changed. If the server has passed the prediction, that [stops](Self::stop).
    pub fn confirm(
        &mut self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        actor: A,
        tick: Tick,
        teleports: u8,
    ) {
        let member = self.members.entry(actor).or_insert_with(|| Member::new(teleports));
        actors.save(actor, &mut member.confirmed);
        member.was_teleported |= member.teleports != teleports;
        (member.tick, member.is_news, member.teleports) = (Some(tick), true, teleports);

        let Some(predictor) = &self.predictor else { return };
        if predictor.tick() < tick {
            self.stop(actors);
        } else if let Some(state) = predictor.state().get(&actor).filter(|_| member.is_ahead) {
            actors.load(actor, state);
        }
    }

    /// Adds an actor that the running step has spawned, and again whenever a rerun spawns it. Until it
    /// is [confirmed](Self::confirm), its state in earlier ticks is the default.
    pub fn add(&mut self, actors: &impl PredictedActors<A, S, K, V>, actor: A) {
        let Some(run) = &mut self.run else { return };
        run.predictor.state_mut().get_or_default(actor);
        let member = self.members.entry(actor).or_insert_with(|| Member::new(0));
        if run.stage == Stage::Advancing {
            actors.values(actor, |key, value| member.drawn.note_before_step(key, value));
        }
    }

    /// Takes an actor out of the set, and leaves the game's copy as it is.
    pub fn remove(&mut self, actor: A) {
        self.members.remove(&actor);
    }

    /// Has the steps from `tick` on run again in the next frame, as when an input that was guessed
    /// has turned out otherwise. Those that the server has answered do not.
    pub fn rerun_from(&mut self, tick: Tick) {
        self.outdated = Some(self.outdated.map_or(tick, |earlier| earlier.min(tick)));
    }

    /// The tick up to which the server has answered for the whole set. No rerun starts before the next.
    pub fn confirmed_tick(&self) -> Option<Tick> {
        self.members.values().filter_map(|member| member.tick).min()
    }

    /// The actors that the running step is to move, in their order.
    pub fn stepped_actors(&self) -> impl Iterator<Item = A> {
        let states = self.run.iter().flat_map(|run| run.predictor.state().actors());
        states.copied().filter(|actor| self.members.contains_key(actor))
    }

    /// Shows the server's state of every actor, until the next [`begin`](Self::begin).
    pub fn stop(&mut self, actors: &mut impl PredictedActors<A, S, K, V>) {
        (self.predictor, self.run) = (None, None);
        for (&actor, member) in &mut self.members {
            actors.load(actor, &member.confirmed);
            (member.is_news, member.is_ahead, member.drawn) = (true, false, Drawn::new(None));
        }
    }

    /// Like [`stop`](Self::stop), for a clock that has jumped: no tick counts as run before.
    pub fn restart(&mut self, actors: &mut impl PredictedActors<A, S, K, V>) {
        self.stop(actors);
        self.stepped = None;
    }

    /// Gives it the [input time](crate::Clock::input_time) of each frame, before any steps. Actors then
    /// move evenly on screen, even if ticks come about as often as frames.
    pub fn set_frame(&mut self, now: Duration, input_time: Moment) {
        self.pace.follow(now, input_time);
    }

    /// Starts a frame's steps, up to the tick `to` that there is input for. `heard` is the newest
    /// tick from the server. What is left of a correction on screen halves in each `half_life`.
    ///
    /// If the last frame's steps were not run to the end, it [stops](Self::stop) first.
    pub fn begin(
        &mut self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        to: Tick,
        heard: Tick,
        rate: TickRate,
        half_life: Duration,
    ) {
        self.corrections.clear();
        if self.run.is_some() {
            self.stop(actors);
        }
        // Once the server has passed the last input there is nothing to predict from.
        if self.predictor.is_none() && to <= heard {
            return;
        }
        let members = self.members.iter();
        let news = members.filter(|&(&actor, member)| member.is_news && actors.is_ready(actor));
        let mut news = Vec::from_iter(news.filter_map(|(_, member)| member.tick));
        let rerun_after =
            self.outdated.take().zip(self.predictor.as_ref()).and_then(|(tick, it)| {
                let after = (tick - 1).max(it.earliest()).max(self.confirmed_tick()?);
                (after < it.tick()).then_some(after)
            });
        news.extend(rerun_after);
        news.sort_unstable_by(|one, other| other.cmp(one));
        news.dedup();
        let predictor = self.predictor.take().unwrap_or_else(|| {
            let start = news.last().copied().unwrap_or(heard);
            Predictor::new(start, States::default(), rate.reach_ticks())
        });
        self.run = Some(Run {
            stage: Stage::Reconciling { until: predictor.tick() },
            predictor,
            to,
            rate,
            half_life,
            news,
            rerun_after,
            disagreement: None,
            has_stepped: false,
        });
    }

    /// Saves what the last step did, and readies the game's copy for the next. Call it until it
    /// returns `None`, which leaves the newest prediction there. `now` is the frame's time.
    pub fn next_tick(
        &mut self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        now: Duration,
    ) -> Option<PredictedTick> {
        let mut run = self.run.take()?;
        if run.has_stepped {
            self.save_step(actors, &mut run);
        }
        let next = self.find_next(actors, &mut run, now);
        self.show(actors, run.predictor.state());
        let Some(tick) = next else {
            for (actor, member) in &mut self.members {
                member.is_ahead = run.predictor.state().get(actor).is_some();
                member.was_teleported = false;
            }
            self.predictor = Some(run.predictor);
            return None;
        };
        if run.stage == Stage::Advancing {
            self.pace.beat(now, tick, run.rate);
            for (&actor, member) in &mut self.members {
                member.was_teleported = false;
                actors.values(actor, |key, value| member.drawn.note_before_step(key, value));
            }
        }
        let is_rerun = self.stepped >= Some(tick);
        self.stepped = self.stepped.max(Some(tick));
        self.run = Some(Run { has_stepped: true, ..run });
        Some(PredictedTick { tick, is_rerun })
    }

    /// Takes what the reruns since [`begin`](Self::begin) have changed, in the order of the actors.
    pub fn corrections(&mut self) -> impl Iterator<Item = Corrected<A, S>> {
        self.corrections.drain(..)
    }

    /// Says that the step which is running makes an actor jump, so that it does not slide there.
    pub fn mark_teleport(&mut self, actor: A) {
        if let Some(member) = self.members.get_mut(&actor) {
            member.was_teleported = true;
        }
    }

    /// Says that what was predicted of a value was never the server's, as when it is first sent. The
    /// next correction of that actor is not smoothed.
    pub fn forget(&mut self, actor: A, key: K) {
        if let Some(member) = self.members.get_mut(&actor) {
            member.was_teleported = true;
            member.drawn.forget(key);
        }
    }

    /// Whether the game's copy of an actor holds a prediction, and not the server's state.
    pub fn is_ahead(&self, actor: A) -> bool {
        self.members.get(&actor).is_some_and(|member| member.is_ahead)
    }

    /// Where to draw a value that is `newest` in the game's copy: between the last two steps, with
    /// corrections smoothed. `None` if it has no past to draw from.
    pub fn drawn(&self, actor: A, key: K, newest: &V, now: Duration) -> Option<V> {
        self.members.get(&actor)?.drawn.at(key, newest, self.pace.share(now)?, now)
    }

    /// An actor's values as they are [drawn](Self::drawn), whatever the game's copy holds. Take them
    /// before it is [removed](Self::remove), to start a [`Handover`](crate::Handover) from.
    pub fn shown(
        &self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        actor: A,
        now: Duration,
    ) -> Vec<(K, V)> {
        let (mut held, mut values) = (S::default(), Vec::new());
        let newest = self.predictor.as_ref().and_then(|predictor| predictor.state().get(&actor));
        if let Some(newest) = newest.filter(|_| self.is_ahead(actor)) {
            actors.save(actor, &mut held);
            actors.load(actor, newest);
            actors.values(actor, |key, value| {
                values.push((key, self.drawn(actor, key, &value, now).unwrap_or(value)))
            });
            actors.load(actor, &held);
        }
        values
    }

    /// Drops what is left of all corrections on screen, as when the frame's time has gone back.
    pub fn clear_smoothing(&mut self) {
        self.members.values_mut().for_each(|member| member.drawn.clear_smoothing());
    }

    /// Opens the next tick to step, after comparing any news that comes before it.
    fn find_next(
        &mut self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        run: &mut Run<A, S>,
        now: Duration,
    ) -> Option<Tick> {
        while let Stage::Reconciling { until } = run.stage {
            // News is compared as a rerun passes it, so that no tick runs twice in a frame.
            let reached = run.predictor.tick().max(until - run.rate.reach_ticks().into());
            if let Some(tick) = run.news.pop_if(|tick| *tick <= reached || reached >= until) {
                self.reconcile(actors, run, tick);
                run.stage = Stage::Reconciling { until: until.max(run.predictor.tick()) };
            } else if let Some(tick) = run.predictor.open_next(until) {
                return Some(tick);
            } else {
                self.note_corrections(actors, run, now);
                run.stage = Stage::Advancing;
            }
        }
        run.predictor.open_next(run.to)
    }

    /// Goes back to a tick, if what the server has said about it is not what was predicted.
    fn reconcile(
        &mut self,
        actors: &impl PredictedActors<A, S, K, V>,
        run: &mut Run<A, S>,
        tick: Tick,
    ) {
        let (predicted, mut differs) = (run.predictor.at(tick), run.rerun_after == Some(tick));
        let is_told = |actor: A, member: &Member<S, K, V>| {
            member.tick == Some(tick) && actors.is_ready(actor)
        };
        for (&actor, member) in self.members.iter_mut().filter(|(actor, it)| is_told(**actor, it)) {
            member.is_news = false;
            differs |= predicted.and_then(|states| states.get(&actor)).is_none_or(|state| {
                *state != member.confirmed && !actors.tolerates(actor, state, &member.confirmed)
            });
        }
        if !differs {
            return;
        }
        let mut actual = predicted.unwrap_or(run.predictor.state()).clone();
        let told = self.members.iter().filter(|(actor, member)| is_told(**actor, member));
        told.for_each(|(&actor, member)| {
            actual.get_or_default(actor).clone_from(&member.confirmed)
        });
        if let Some(before) = run.predictor.put_back(tick, actual) {
            run.disagreement.get_or_insert((tick, before));
        }
    }

    fn save_step(&mut self, actors: &impl PredictedActors<A, S, K, V>, run: &mut Run<A, S>) {
        run.predictor.state_mut().retain(|actor, state| {
            self.members.get(&actor).inspect(|_| actors.save(actor, state)).is_some()
        });
        if run.stage == Stage::Advancing {
            for member in self.members.values_mut().filter(|member| member.was_teleported) {
                member.drawn = Drawn::new(Some(run.predictor.tick()));
            }
        }
    }

    /// Describes what the reruns changed, and starts to smooth that on screen.
    fn note_corrections(
        &mut self,
        actors: &mut impl PredictedActors<A, S, K, V>,
        run: &mut Run<A, S>,
        now: Duration,
    ) {
        let Some((tick, before)) = run.disagreement.take() else { return };
        for (actor, before) in before.into_pairs() {
            let member = self.members.get_mut(&actor).filter(|member| member.is_ahead);
            let after = run.predictor.state().get(&actor).filter(|&after| *after != before);
            let Some((member, after)) = member.zip(after) else { continue };
            let [(from, old), (to, new)] = [&before, after].map(|state| {
                let mut values = Vec::new();
                actors.load(actor, state);
                actors.values(actor, |key, value| values.push((key, value)));
                (actors.location(actor), values)
            });
            if member.was_teleported || member.drawn.has_teleported_since(tick) {
                member.drawn.snap();
            } else {
                member.drawn.smooth(&old, &new, now, run.half_life);
            }
            let distance = from.zip(to).map(|(from, to)| from.distance_squared(to).sqrt());
            let after = after.clone();
            self.corrections.push(Corrected { actor, tick, distance, before, after });
        }
    }

    /// Writes states into the game's copy. That also rounds what a step has left there.
    fn show(&self, actors: &mut impl PredictedActors<A, S, K, V>, states: &States<A, S>) {
        for (&actor, member) in &self.members {
            actors.load(actor, states.get(&actor).unwrap_or(&member.confirmed));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF_LIFE: Duration = Duration::from_millis(100);

    impl PredictedActors<usize, f64, (), f64> for [f64; 2] {
        fn save(&self, actor: usize, state: &mut f64) {
            *state = self[actor];
        }

        fn load(&mut self, actor: usize, state: &f64) {
            self[actor] = *state;
        }

        fn values(&self, actor: usize, mut visit: impl FnMut((), f64)) {
            visit((), self[actor]);
        }
    }

    /// A car that gains 1 in each tick, and a trailer that follows 1 behind it.
    #[derive(Default)]
    struct Game {
        places: [f64; 2],
        prediction: Prediction<usize, f64, (), f64>,
    }

    impl Game {
        /// Confirmed at tick 1, and predicted to tick 4.
        fn ahead() -> Self {
            let mut game = Self::default();
            game.hear(0, 1, 1.0, 0);
            game.hear(1, 1, 0.0, 0);
            assert_eq!(game.run(4), [(2, false), (3, false), (4, false)]);
            game
        }

        fn hear(&mut self, actor: usize, tick: u64, place: f64, teleports: u8) {
            self.places[actor] = place;
            self.prediction.confirm(&mut self.places, actor, Tick::new(tick), teleports);
        }

        fn begin(&mut self, to: u64) {
            let (to, heard, rate) = (Tick::new(to), Tick::new(1), TickRate::new(10));
            self.prediction.begin(&mut self.places, to, heard, rate, HALF_LIFE);
        }

        fn run(&mut self, to: u64) -> Vec<(u64, bool)> {
            self.begin(to);
            Vec::from_iter(std::iter::from_fn(|| {
                let next = self.prediction.next_tick(&mut self.places, Duration::ZERO)?;
                self.places = [self.places[0] + 1.0, self.places[0]];
                Some((next.tick.get(), next.is_rerun))
            }))
        }

        fn drawn_car(&self, now: Duration) -> Option<f64> {
            self.prediction.drawn(0, (), &self.places[0], now)
        }
    }

    #[test]
    fn agreement_reruns_nothing() {
        let mut game = Game::ahead();
        game.hear(0, 2, 2.0, 0);
        assert_eq!(game.places, [4.0, 3.0]);
        assert_eq!(game.run(5), [(5, false)]);
        assert_eq!(game.prediction.corrections().count(), 0);
        game.prediction.restore(&mut game.places, 0);
        assert_eq!(game.places, [2.0, 4.0]);
    }

    #[test]
    fn a_disagreement_about_one_reruns_all() {
        let mut game = Game::ahead();
        game.hear(0, 2, 10.0, 0);
        assert_eq!(game.run(5), [(3, true), (4, true), (5, false)]);
        assert_eq!(game.places, [13.0, 12.0]);
        let changes = game.prediction.corrections().map(|one| (one.actor, one.before, one.after));
        assert_eq!(Vec::from_iter(changes), [(0, 4.0, 12.0), (1, 3.0, 11.0)]);
    }

    #[test]
    fn a_correction_is_smoothed_unless_it_is_a_teleport_or_not_a_number() {
        let drawn = [(10.0, 0), (10.0, 1), (f64::NAN, 0)].map(|(place, teleports)| {
            let mut game = Game::ahead();
            game.hear(0, 2, place, teleports);
            game.run(4);
            [Duration::ZERO, HALF_LIFE].map(|now| game.drawn_car(now))
        });
        assert_eq!(drawn, [[Some(3.0), Some(8.0)], [None; 2], [None; 2]]);
    }

    #[test]
    fn a_server_that_passes_the_prediction_stops_it() {
        let mut game = Game::ahead();
        game.hear(0, 9, 50.0, 0);
        assert_eq!((game.places, game.prediction.is_ahead(1)), ([50.0, 0.0], false));
    }

    #[test]
    fn an_abandoned_run_starts_again_from_the_server() {
        let mut game = Game::ahead();
        game.begin(6);
        game.prediction.next_tick(&mut game.places, Duration::ZERO);
        assert_eq!(game.run(6).len(), 5);
        assert_eq!(game.places, [6.0, 5.0]);
    }
}
