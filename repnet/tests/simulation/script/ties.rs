//! Ties, and changes that are made to be tied.

use super::is_ordinary;
use crate::game::Body;
use crate::model::Key;
use crate::run::{Run, Shared};
use repnet::ActorId;

impl Run {
    /// Writes to a few actors, of which one may be new and one may end, and ties them.
    pub(super) fn trade(&mut self) -> Option<()> {
        let mut members = self.pick_members();
        if self.shared.dice.one_in(4) && self.spawn().is_some() {
            members.extend(self.shared.model.present.last());
        }
        for &key in &members {
            let Shared { dice, model, .. } = &mut self.shared;
            let actor = model.edit(key);
            if let Some(body) = &mut actor.body {
                body.health = dice.value();
                self.server.world_mut().get_mut::<Body>(actor.id).unwrap().health = body.health;
            }
        }
        let first = *members.first()?;
        if self.shared.dice.one_in(5) && is_ordinary(&self.shared.model.actors[first]) {
            self.server.world_mut().destroy(self.shared.model.actors[first].id).unwrap();
            self.shared.model.destroy(&[first]);
        }
        self.tie(&members)
    }

    /// Ties whatever else has befallen actors in this tick.
    pub(super) fn tie_what_changed(&mut self) -> Option<()> {
        let model = &self.shared.model;
        let has_changed = |&key: &Key| match model.actors[key].last_tick {
            Some(last) => last == model.tick,
            None => model.actors[key].is_edited && !model.actors[key].is_in_crowd,
        };
        let members = Vec::from_iter(model.present.iter().copied().filter(has_changed).take(256));
        self.tie(&members)
    }

    pub(super) fn keep_tied(&mut self) -> Option<()> {
        let members = Some(self.pick_members()).filter(|members| members.len() > 1)?;
        let ids = self.ids(&members);
        trace!("  keeps {ids:?} tied");
        self.server.world_mut().keep_tied(ids).unwrap();
        self.shared.model.ties.keep_tied(&members);
        Some(())
    }

    pub(super) fn untie(&mut self) -> Option<()> {
        let Shared { dice, model, .. } = &mut self.shared;
        let key = dice.pick(model.ties.lasting_members())?;
        trace!("  unties {}", model.actors[key].id);
        self.server.world_mut().untie([model.actors[key].id]).unwrap();
        model.ties.untie(key);
        Some(())
    }

    /// Call it between two ticks.
    pub(crate) fn check_lasting_ties(&self) {
        let model = &self.shared.model;
        for key in model.ties.lasting_members() {
            let mut real = Vec::from_iter(self.server.tied_to(model.actors[key].id));
            let mut plain = self.ids(&Vec::from_iter(model.ties.tied_to(key)));
            [&mut real, &mut plain].into_iter().for_each(|ids| ids.sort());
            assert_eq!(real, plain, "ties: {} is tied to others", model.actors[key].id);
        }
    }

    fn pick_members(&mut self) -> Vec<Key> {
        let count = self.shared.dice.of([2, 2, 3, 6]);
        let mut keys =
            Vec::from_iter((0..count).filter_map(|_| Some(self.pick_actor(|_| true)?.0)));
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn tie(&mut self, members: &[Key]) -> Option<()> {
        let ids = Some(self.ids(members)).filter(|ids| ids.len() > 1)?;
        trace!("  ties {ids:?}");
        self.server.world_mut().tie(ids).unwrap();
        self.shared.model.ties.tie(members);
        Some(())
    }

    fn ids(&self, keys: &[Key]) -> Vec<ActorId> {
        keys.iter().map(|&key| self.shared.model.actors[key].id).collect()
    }
}
