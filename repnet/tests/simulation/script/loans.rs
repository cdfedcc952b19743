//! What the server's game does to hands.

use crate::loans::Hand;
use crate::model::{Grip, Key, Origin};
use crate::run::{Run, Shared};
use repnet::{ActorId, PlayerId};

impl Run {
    pub(super) fn lend_to_newcomer(&mut self, player: PlayerId) {
        let Shared { model, dice, .. } = &mut self.shared;
        let player = model.player(player).filter(|player| !player.is_gone && !dice.one_in(3));
        if let Some((key, id)) = player.map(|of| (of.controller, model.actors[of.controller].id)) {
            self.insert_hand(key, id);
        }
    }

    pub(super) fn give_hand(&mut self) -> Option<()> {
        let is_any = self.shared.dice.one_in(2);
        let (key, id) = self.pick_actor(|of| is_any || of.owner.is_some() || of.is_players)?;
        self.insert_hand(key, id);
        Some(())
    }

    /// Makes a player the owner of an actor that has a hand.
    pub(super) fn pass_hand(&mut self) -> Option<()> {
        let ((key, id, _), Shared { model, dice, .. }) = (self.pick_hand()?, &mut self.shared);
        let owner = dice.pick(model.staying())?.controller;
        if model.actors[key].is_players || model.owners(owner).any(|above| above == key) {
            return None;
        }
        self.server.world_mut().actor_mut(id).unwrap().set_owner(model.actors[owner].id).unwrap();
        model.set_owner(key, Some(owner));
        Some(())
    }

    /// Or replaces the one that it has, which leaves that lent.
    fn insert_hand(&mut self, key: Key, id: ActorId) {
        let model = &mut self.shared.model;
        let mark = model.loans.new_mark(Origin::Server);
        let is_lent = model.loans.grip(key).is_some_and(|grip| grip.is_lent);
        model.loans.set(key, Some(Grip { mark, is_lent }), model.tick);
        self.server.world_mut().actor_mut(id).unwrap().insert(Hand::new(mark)).unwrap();
        if !self.shared.dice.one_in(5) {
            self.set_lent((key, id, Grip { mark, is_lent }), true);
        }
    }

    pub(super) fn lend(&mut self) -> Option<()> {
        self.pick_hand().map(|hand| self.set_lent(hand, true))
    }

    pub(super) fn take_back(&mut self) -> Option<()> {
        self.pick_hand().map(|hand| self.set_lent(hand, false))
    }

    pub(super) fn write_hand(&mut self) -> Option<()> {
        let ((key, id, grip), model) = (self.pick_hand()?, &mut self.shared.model);
        let mark = model.loans.new_mark(Origin::Server);
        model.loans.set(key, Some(Grip { mark, ..grip }), model.tick);
        self.server.world_mut().get_mut::<Hand>(id).unwrap().set(mark);
        Some(())
    }

    pub(super) fn remove_hand(&mut self) -> Option<()> {
        let ((key, id, _), model) = (self.pick_hand()?, &mut self.shared.model);
        model.loans.set(key, None, model.tick);
        self.server.world_mut().actor_mut(id).unwrap().remove::<Hand>().unwrap();
        Some(())
    }

    fn pick_hand(&mut self) -> Option<(Key, ActorId, Grip)> {
        let model = &self.shared.model;
        let in_play = model.present.iter().filter(|&&key| model.actors[key].is_in_play());
        let hands =
            in_play.filter_map(|&key| Some((key, model.actors[key].id, model.loans.grip(key)?)));
        let hand = self.shared.dice.pick(hands)?;
        trace!("  picks the hand of {}", hand.1);
        Some(hand)
    }

    fn set_lent(&mut self, (key, id, grip): (Key, ActorId, Grip), is_lent: bool) {
        let (mut actor, model) =
            (self.server.world_mut().actor_mut(id).unwrap(), &mut self.shared.model);
        if is_lent { actor.lend::<Hand>() } else { actor.take_back::<Hand>() }.unwrap();
        model.loans.set(key, Some(Grip { is_lent, ..grip }), model.tick);
    }
}
