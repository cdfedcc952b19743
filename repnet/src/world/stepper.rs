//! Runs a game's steps in their order. Each is lent the whole world, so the side is taken anew after it.

use super::{Side, Simulation, World};
use crate::time::{Correction, Turn, decode_input};
use crate::{Error, Step, WorldStep};
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{ActorId, PlayerId, Role, Tick};
use repnet_timeline::{EncodedInput, Saves};
use smallvec::SmallVec;
use std::any::Any;

/// The step that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Running {
    Player {
        player: PlayerId,
        tick: Tick,
    },
    /// On a client, that of another machine's player.
    Remote {
        tick: Tick,
    },
    World {
        tick: Tick,
    },
}

/// What a world keeps for its steps.
#[derive(Default)]
pub(super) struct Steps {
    pub(super) running: Option<Running>,
    /// How many actors this tick's steps have spawned for each player.
    pub(super) spawned: SortedMap<PlayerId, usize>,
    /// A client's `Saves` of the game's own state.
    saves: Option<Box<dyn Any + Send>>,
    /// Scratch: those of a world step.
    actors: Vec<ActorId>,
}

pub(super) struct Stepper<'a, S> {
    world: &'a mut World,
    game: &'a mut S,
    has_world_step: bool,
    failure: Option<Error>,
}

/// Whose input a client's step has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Seat {
    Local,
    Remote { pawn: ActorId },
}

impl<'a, S: Simulation> Stepper<'a, S> {
    pub(super) fn run(
        world: &'a mut World,
        game: &'a mut S,
        has_world_step: bool,
    ) -> Result<Vec<Correction>, Error> {
        let mut stepper = Self { world, game, has_world_step, failure: None };
        let mut corrections = Vec::new();
        match &stepper.world.side {
            Side::Authority(_) => stepper.run_present(),
            Side::Client(replica) if replica.session().is_playing() => {
                corrections = stepper.run_ahead()
            }
            Side::Client(_) => {}
        }
        stepper.failure.map_or(Ok(corrections), Err)
    }

    fn run_present(&mut self) {
        let (authority, cx) = self.world.as_authority_mut();
        let (turn, mut previous) = (Turn { tick: cx.tick, rate: cx.rate(), is_rerun: false }, None);
        if !authority.begin_steps(cx, self.has_world_step) {
            return;
        }
        self.world.steps.spawned.clear();
        while let Some(player) = self.world.as_authority().0.roster().next_playing(previous) {
            previous = Some(player);
            let input = self.world.as_authority_mut().0.time_mut().take_input(player, turn.tick);
            self.relay(player, turn.tick, input);
            self.step_player((player, self.world.pawn_of(player)), turn, input);
        }
        self.step_world(turn);
        let (authority, cx) = self.world.as_authority_mut();
        authority.quantize_predicted(cx);
    }

    fn relay(&mut self, player: PlayerId, tick: Tick, taken: Option<EncodedInput>) {
        let World { side: Side::Authority(authority), input_encoder, cx, .. } = self.world else {
            return;
        };
        if authority.scene().predicted().is_empty() {
            return;
        }
        authority.time_mut().relay_inputs((player, tick), taken, |input| {
            let told = self.game.relay(player, decode_input(input.bytes()).ok()?)?;
            let encoded = input_encoder.encode(&told, None, |warning| cx.queue.warn(warning));
            encoded.map_err(|error| self.failure.get_or_insert(error)).ok()
        });
    }

    fn run_ahead(&mut self) -> Vec<Correction> {
        let saves = self.world.steps.saves.take().and_then(|saves| saves.downcast().ok());
        let mut saves: Box<Saves<S::Saved>> = saves.unwrap_or_default();
        let (replica, cx) = self.world.as_replica_mut();
        replica.time_mut().begin_steps(cx.for_time());
        let (confirmed, rate) = (replica.time().predicted().confirmed_tick(), cx.rate());
        loop {
            let (replica, cx) = self.world.as_replica_mut();
            let Some(next) = replica.time_mut().next_step(cx.for_time()) else { break };
            let turn = Turn { tick: next.tick, rate, is_rerun: next.is_rerun };
            saves.before(turn.tick).into_iter().for_each(|saved| self.game.restore(saved));
            self.world.steps.spawned.clear();
            for (player, seat) in self.players() {
                match seat {
                    Seat::Local => self.step_local(player, turn),
                    Seat::Remote { pawn } => self.step_remote((player, pawn), turn, confirmed),
                }
            }
            self.step_world(turn);
            let earliest =
                confirmed.unwrap_or(turn.tick).max(turn.tick - rate.reach_ticks().into());
            self.game.save(saves.after(turn.tick, earliest));
        }
        saves.trim();
        self.world.steps.saves = Some(saves);
        let (replica, cx) = self.world.as_replica_mut();
        // A reference that came while one of these was out of sight did not resolve.
        while let Some(actor) = replica.time_mut().predicted_mut().pop_revived() {
            cx.queue.tell_holders(cx.store.review_references(actor));
        }
        replica.time_mut().end_steps(cx.for_time())
    }

    /// A client's own players, and those whose pawns it predicts, in the order of their ids.
    fn players(&self) -> SmallVec<[(PlayerId, Seat); 16]> {
        let (replica, cx) = self.world.as_replica();
        let local = replica.session().seats().playing().map(|(player, _)| (player, Seat::Local));
        let remote =
            replica.time().predicted().stepped(&cx.store.actors).filter_map(|(pawn, row)| {
                Some((cx.store.possession(row).player?, Seat::Remote { pawn }))
            });
        let mut players = SmallVec::from_iter(local.chain(remote));
        players.sort_unstable();
        players.dedup_by_key(|(player, _)| *player);
        players
    }

    fn step_local(&mut self, player: PlayerId, turn: Turn) {
        // A controller and its pawn can arrive apart, and nothing would undo a step on a simulated one.
        let is_steered = |&pawn: &_| {
            self.world.actor(pawn).is_ok_and(|pawn| pawn.local_role() == Role::AutonomousProxy)
        };
        let pawn = self.world.pawn_of(player).filter(is_steered);
        let input = self.world.as_replica().0.time().input(player, turn.tick);
        self.step_player((player, pawn), turn, input);
    }

    fn step_player(
        &mut self,
        (player, pawn): (PlayerId, Option<ActorId>),
        turn: Turn,
        input: Option<EncodedInput>,
    ) {
        let decoded = input.and_then(|input| decode_input(input.bytes()).ok());
        let step = Step::new((player, pawn), turn, decoded, input.and_then(|input| input.seen()));
        let running = Running::Player { player, tick: turn.tick };
        self.lend(running, |game, world| game.step(world, &step));
    }

    fn step_remote(
        &mut self,
        (player, pawn): (PlayerId, ActorId),
        turn: Turn,
        confirmed: Option<Tick>,
    ) {
        let latest = self.world.as_replica().0.time().predicted().relayed(player, turn.tick);
        let known_at = latest.map(|(tick, _)| tick).or(confirmed).unwrap_or(turn.tick);
        let age_ticks = turn.tick.since(known_at).try_into().unwrap_or(u32::MAX);
        let input = latest.and_then(|(_, input)| decode_input(input.bytes()).ok());
        // An earlier step of this tick may have destroyed it.
        let who = (player, Some(pawn).filter(|&pawn| self.world.contains(pawn)));
        let step = match input {
            Some(input) if age_ticks == 0 => Step::new(who, turn, Some(input), None),
            last => {
                let guess = last.and_then(|last| self.game.guess(last, age_ticks));
                Step::new(who, turn, guess, None).guessed(age_ticks)
            }
        };
        self.lend(Running::Remote { tick: turn.tick }, |game, world| game.step(world, &step));
    }

    fn step_world(&mut self, turn: Turn) {
        if !self.has_world_step {
            return;
        }
        let (mut actors, cx) = (std::mem::take(&mut self.world.steps.actors), &self.world.cx);
        actors.clear();
        match &mut self.world.side {
            Side::Authority(authority) => authority.list_stepped(cx, &mut actors),
            Side::Client(replica) => {
                let stepped = replica.time().predicted().stepped(&cx.store.actors);
                // A step can spawn an actor that has nothing to predict.
                let moved =
                    stepped.filter(|&(_, it)| cx.marks.has_predicted(&cx.store.columns, it));
                actors.extend(moved.map(|(actor, _)| actor));
            }
        }
        let step = WorldStep { turn, actors: &actors };
        self.lend(Running::World { tick: turn.tick }, |game, world| game.step_world(world, &step));
        self.world.steps.actors = actors;
    }

    fn lend(
        &mut self,
        running: Running,
        step: impl FnOnce(&mut S, &mut World) -> Result<(), Error>,
    ) {
        self.world.steps.running = Some(running);
        if let Err(error) = step(self.game, self.world) {
            self.failure.get_or_insert(error);
        }
        self.world.steps.running = None;
    }
}
