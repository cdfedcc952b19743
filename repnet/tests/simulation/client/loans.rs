//! A client's hands: it writes those that it borrows, and scribbles on the others.

use super::Machine;
use crate::loans::Hand;
use crate::model::{Mark, Model, Origin};
use crate::run::Shared;
use crate::tally::{Outcome, Tally};
use repnet::{ActorId, ActorRef, LoanChange, LoanEvent, World};
use std::collections::BTreeSet;

fn is_followed(actor: &ActorRef<'_>) -> bool {
    actor.is_replicated() && !actor.is_stale() && actor.state_tick().is_some()
}

impl Machine {
    pub(super) fn loan_changed(&mut self, event: &LoanEvent, tally: &mut Tally) {
        let (borrowed, id) = (&mut self.game.borrowed, event.actor());
        let (is_in_turn, outcome) = match event.change() {
            // A loan that passes between two players of one machine is lent anew.
            LoanChange::Lent => {
                borrowed.insert(id);
                (true, Outcome::Lent)
            }
            LoanChange::Ended => (borrowed.remove(&id), Outcome::LoanEnded),
            LoanChange::Amended => (borrowed.contains(&id), Outcome::WriteAmended),
            LoanChange::Refused => (borrowed.contains(&id), Outcome::WriteRefused),
            LoanChange::Resumed => (borrowed.contains(&id), Outcome::LoanResumed),
            _ => (borrowed.contains(&id), Outcome::WriteOverwritten),
        };
        assert!(is_in_turn && event.is::<Hand>(), "events: {event:?} out of turn");
        tally.add(outcome);
    }

    /// Checks every hand, once the game has polled all its events.
    pub(super) fn check_hands(&self, Shared { model, .. }: &Shared) {
        if model.loans.is_unused() {
            return;
        }
        let (world, number) = (self.client.world(), self.number);
        let (mut borrowed, is_told) = (BTreeSet::new(), self.game.is_told(number, model));
        for actor in world.actors().filter(is_followed) {
            let (id, tick) = (actor.id(), actor.state_tick().expect("it was sent").get());
            let key = model.key(id).expect("it was spawned");
            let (grip, mark) = (model.loans.grip_at(key, tick), actor.get().map(Hand::mark));
            let what = || format!("on machine {number}, {id} has {mark:?} for {grip:?} of {tick}");
            assert_eq!(grip.is_some(), mark.is_some(), "torn: {}", what());
            let Some((grip, mark)) = grip.zip(mark) else { continue };
            let is_due = grip.is_lent && model.standing(number, key, tick).facts.owner;
            let told = (actor.is_lent::<Hand>(), actor.is_borrowed::<Hand>());
            // A loan ends as its actor's removal comes, whose event may be waiting for a join.
            if !is_told && is_due && told == (true, false) {
                continue;
            }
            assert_eq!(told, (grip.is_lent, is_due), "loans: {}", what());
            let is_sound = match model.loans.origin(mark) {
                _ if is_due => model.loans.lineage(mark, number).any(|of| of == grip.mark),
                Origin::Scribble { machine, over } => (machine, over) == (number, grip.mark),
                _ => mark == grip.mark,
            };
            assert!(is_sound, "loans: {}", what());
            borrowed.extend(is_due.then_some(id));
        }
        let is_hidden = |id: &&ActorId| self.is_foreseen(**id) && !world.contains(**id);
        borrowed.extend(self.game.borrowed.iter().filter(is_hidden));
        if is_told || self.game.has_finished {
            assert_eq!(borrowed, self.game.borrowed, "events: a loan began or ended unannounced");
        }
    }

    pub(super) fn write_hands(&mut self, Shared { model, dice, tally, .. }: &mut Shared) {
        let (world, machine) = (self.client.world_mut(), self.number);
        for (id, over) in hands(world) {
            let (origin, is_idle) = (model.loans.origin(over), model.loans.is_idle);
            let origin = if world.actor(id).unwrap().is_borrowed::<Hand>() {
                (!is_idle && dice.one_in(2)).then_some(Origin::Borrower {
                    machine,
                    tick: model.tick - 1,
                    over,
                })
            } else if let Origin::Scribble { .. } = origin {
                if (is_idle || dice.one_in(20)) && world.revert::<Hand>(id).unwrap() {
                    check_reverted(world, id, model);
                    tally.add(Outcome::Reverted);
                }
                None
            } else {
                (!is_idle && dice.one_in(20)).then_some(Origin::Scribble { machine, over })
            };
            if let Some(origin) = origin {
                let mark = model.loans.new_mark(origin);
                trace!("  machine {machine} writes {mark} to {id}: {origin:?}");
                world.get_mut::<Hand>(id).unwrap().set(mark);
            }
        }
    }

    /// Whether the last of its writes have arrived, and it has everyone else's.
    pub(super) fn hands_have_converged(&self, model: &Model) -> Result<(), String> {
        let world = self.client.world();
        for actor in world.actors().filter(is_followed) {
            let (id, key) = (actor.id(), model.key(actor.id()).expect("it was spawned"));
            let held = (actor.get().map(Hand::mark), actor.is_borrowed::<Hand>());
            let is_due = model.loans.borrower(key) == Some(self.number);
            let truth = (model.loans.grip(key).map(|grip| grip.mark), is_due);
            if held != truth {
                return Err(format!("the hand of {id} is {held:?}, not {truth:?}"));
            }
        }
        Ok(())
    }
}

fn hands(world: &World) -> Vec<(ActorId, Mark)> {
    let all = world.iter::<Hand>().filter(|&(id, _)| is_followed(&world.actor(id).unwrap()));
    all.map(|(id, hand)| (id, hand.mark())).collect()
}

fn check_reverted(world: &World, id: ActorId, model: &Model) {
    let (actor, key) = (world.actor(id).unwrap(), model.key(id).expect("it was spawned"));
    let received = model.loans.grip_at(key, actor.state_tick().expect("it was sent").get());
    let marks = (actor.get().map(Hand::mark), received.map(|grip| grip.mark));
    assert_eq!(marks.0, marks.1, "revert: {id} is not as it was received");
}
