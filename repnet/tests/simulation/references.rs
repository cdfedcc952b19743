//! What holders have been told of their references, on the server or on a client.

use crate::fields::{REFERENCES, Values};
use crate::model::Model;
use repnet::{ActorId, ReferenceEvent};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
struct Told {
    target: ActorId,
    /// The tick of the holder's state at the time.
    tick: u64,
}

/// By holder and field, the last target that was said to resolve and not to have stopped.
#[derive(Debug, Default)]
pub(crate) struct References(BTreeMap<(ActorId, usize), Told>);

impl References {
    /// Checks that the event is about a reference that the server's actor has held, and is news.
    /// `tick` is that of the holder's state.
    pub(crate) fn hear(&mut self, event: &ReferenceEvent, tick: u64, model: &Model) {
        let (holder, target) = (event.holder(), event.target());
        let field = REFERENCES.iter().find(|(name, _)| *name == event.field());
        let (key, &(_, field)) = model.key(holder).zip(field).expect("references: no such field");
        let history = &model.actors[key].history;
        let was_held = history.during(0, tick).any(|held| held[field] == target.to_bits());
        assert!(was_held, "references: the server never held what {event:?} is about");

        let told = self.0.get(&(holder, field)).filter(|told| told.target == target);
        if event.resolves() {
            let is_news = told.is_none_or(|told| told.may_be_given_up(holder, field, model));
            assert!(is_news, "references: {event:?} twice");
            self.0.insert((holder, field), Told { target, tick });
        } else {
            assert!(told.is_some(), "references: {event:?}, which never resolved");
            self.0.remove(&(holder, field));
        }
    }

    /// Checks that a holder with these `values` has been told the truth. `is_here` gives `None` for
    /// a target of which either may be said.
    pub(crate) fn check(
        &self,
        holder: ActorId,
        values: &Values,
        model: &Model,
        is_here: impl Fn(ActorId) -> Option<bool>,
    ) {
        for (name, field) in REFERENCES {
            let Some(target) = model.actor_in(values[field]) else { continue };
            let told = self.0.get(&(holder, field)).filter(|told| told.target == target);
            match (is_here(target), told) {
                (Some(true), None) => {
                    panic!("references: {holder} was not told that its `{name}` {target} is here")
                }
                (Some(false), Some(told)) => assert!(
                    told.may_be_given_up(holder, field, model),
                    "references: {holder} was not told that its `{name}` {target} has gone"
                ),
                _ => {}
            }
        }
    }

    pub(crate) fn forget(&mut self, holder: ActorId) {
        REFERENCES.iter().for_each(|&(_, field)| _ = self.0.remove(&(holder, field)));
    }
}

impl Told {
    /// A holder is told nothing as it gives a reference up, and may take it again unseen.
    fn may_be_given_up(self, holder: ActorId, field: usize, model: &Model) -> bool {
        let history = &model.actors[model.key(holder).expect("it was told")].history;
        history.during(self.tick, model.tick).any(|held| held[field] != self.target.to_bits())
    }
}
