//! Never torn and nothing leaked: a copy holds what the server held at one tick, as far as this
//! machine was entitled to it.

use super::Machine;
use crate::fields::{self, ABSENT, COMPONENTS, FIELDS, Facts, RESET, SECRETS, Values};
use crate::game::Secrets;
use crate::model::{Key, Model, Presence};
use crate::patches::at_revision;
use crate::run::Shared;
use crate::tally::Outcome;
use repnet::{ActorId, Role};

/// What a copy held when it was last checked.
#[derive(Debug)]
pub(super) struct Look {
    tick: u64,
    pub(super) values: Values,
}

impl Machine {
    /// Returns the tick that the copy's state is of.
    pub(super) fn check_state(&mut self, id: ActorId, shared: &mut Shared) -> u64 {
        let (model, tally, number) = (&shared.model, &mut shared.tally, self.number);
        let actor = self.client.world().actor(id);
        let actor = actor.unwrap_or_else(|_| panic!("events: {id} is not on machine {number}"));
        let tick = actor.state_tick().expect("a spawned actor has state").get();
        let key = model.key(id).unwrap_or_else(|| panic!("leak: {id} was never spawned"));
        let (standing, copy) = (model.standing(number, key, tick), &self.game.copies[&id]);
        assert!(tick >= copy.newest_tick, "torn: the state of {id} went back to tick {tick}");
        assert!(standing.is_held(), "leak: machine {number} got {id} as of tick {tick}");
        let values = fields::read(actor);
        if let Err(lack) = self.compare(key, &values, tick, model) {
            panic!("torn: on machine {number}, {id} is not as of tick {tick}: {lack}");
        }

        let before = copy.look.as_ref();
        for (field, (name, admits)) in FIELDS.iter().enumerate() {
            let is_kept = before.is_some_and(|before| before.values[field] == values[field]);
            if !is_kept
                && !admits(standing.facts)
                && values[field] != ABSENT
                && !RESET.contains(name)
            {
                tally.add(Outcome::FieldWithheld);
                let is_granted = self.was_granted(key, field, values[field], before, tick, model);
                assert!(is_granted, "leak: machine {number} has `{name}` of {id} at tick {tick}");
            }
        }
        tally.add_if(actor.is::<repnet::UnknownKind>(), Outcome::UnknownKind);
        tally.add_if(standing.facts.chosen, Outcome::Chosen);
        tally.add(Outcome::StateChecked);
        tally.add_if(standing.facts.autonomous, Outcome::Autonomous);
        tally.add_if(standing.presence == Presence::Lingering, Outcome::LingeringUpdated);
        let copy = self.copy(id);
        (copy.newest_tick, copy.look) = (tick, Some(Look { tick, values }));
        tick
    }

    /// Whether the copy holds all that it was entitled to at `tick`.
    pub(super) fn matches(&self, key: Key, tick: u64, model: &Model) -> Result<(), String> {
        let actor = self.client.world().actor(model.actors[key].id).map_err(|of| of.to_string())?;
        self.compare(key, &fields::read(actor), tick, model)
    }

    fn compare(&self, key: Key, values: &Values, tick: u64, model: &Model) -> Result<(), String> {
        let facts = model.standing(self.number, key, tick).facts;
        let held = model.actors[key].history.at(tick).ok_or("it was not spawned yet")?;
        let held = at_revision(*held, model.spoken_at(self.number, tick));
        for ((&is, was), (name, admits)) in values.iter().zip(held).zip(&FIELDS) {
            if is != ABSENT && is != 0 && !admits(facts) && RESET.contains(name) {
                return Err(format!("`{name}` is withheld, and is not reset"));
            }
            if is != was && (is == ABSENT || was == ABSENT || admits(facts)) {
                return Err(format!("`{name}` is {is:#x}, not {was:#x}"));
            }
        }
        let actor = self.client.world().actor(model.actors[key].id).expect("it was just read");
        // Neither one that is torn off nor one that is stale has the role that it was sent.
        if !actor.is_replicated() || actor.is_stale() {
            return Ok(());
        }
        if (actor.local_role() == Role::AutonomousProxy) != facts.autonomous {
            return Err(format!("its role is {:?}", actor.local_role()));
        }
        // One field in each tick, since asking is slow. The first three depend on more than facts.
        let (name, admits) = FIELDS[SECRETS][3 + tick as usize % (Secrets::COUNT - 3)];
        match actor.is_withheld::<Secrets>(name) {
            Ok(is_withheld) if is_withheld == admits(facts) => {
                Err(format!("`is_withheld` says {is_withheld} of `{name}`"))
            }
            _ => Ok(()),
        }
    }

    /// Whether a field that is withheld now can have got this value since the look `before`.
    fn was_granted(
        &self,
        key: Key,
        field: usize,
        value: u64,
        before: Option<&Look>,
        tick: u64,
        model: &Model,
    ) -> bool {
        let (actor, admits) = (&model.actors[key], FIELDS[field].1);
        let standing = |tick| model.standing(self.number, key, tick);
        let since = before.map(|before| before.tick).filter(|&since| {
            self.record.relinked_at < since && (since..=tick).all(|tick| standing(tick).is_held())
        });
        let (initial, since) = (since.is_none(), since.unwrap_or(actor.born));
        if value == 0 {
            let component = COMPONENTS.iter().position(|fields| fields.contains(&field));
            let was_removed = component.is_some_and(|at| actor.removed_at[at] >= since);
            let was_absent = actor.history.at(since).is_some_and(|held| held[field] == ABSENT);
            let is_initial_field = admits(Facts { initial: true, ..standing(tick).facts });
            if was_removed || was_absent || (initial && !is_initial_field) {
                return true;
            }
        }
        model.ticks_back(since..=tick).any(|tick| {
            actor.history.at(tick).is_some_and(|held| held[field] == value)
                && standing(tick).is_held()
                && admits(Facts { initial, ..standing(tick).facts })
        })
    }
}
