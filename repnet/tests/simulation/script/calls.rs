//! Calls and messages.

use super::GROUPS;
use crate::game::{Address, Body, Kind, Note, Target};
use crate::ledger::Made;
use crate::model::{Key, SERVER};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::{ActorId, CallError, Error, Group, Route, To};
use std::collections::BTreeSet;

impl Run {
    pub(super) fn call_from_server(&mut self) -> Option<()> {
        let kind = *self.shared.dice.pick(Kind::all(self.shared.model.revision))?;
        let wants_owner = kind.target() == Target::Client && !self.shared.dice.one_in(8);
        let (key, id) =
            self.pick_actor(|of| !wants_owner || of.owner.is_some() || of.is_players)?;
        self.call_on(key, id, kind)
    }

    /// Takes an actor from a client in the tick of a call on it, with a write that may not follow.
    pub(super) fn call_and_withdraw(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|of| of.owner.is_some() && !of.is_players)?;
        let player = self.shared.model.owning_player(key).filter(|of| !of.is_gone)?.id;
        let kind = self.shared.dice.of([Kind::Reply, Kind::Download, Kind::Blast, Kind::Hint]);
        self.call_on(key, id, kind)?;
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        if let Some(body) = &mut model.edit(key).body {
            body.health = dice.value();
            world.get_mut::<Body>(id).unwrap().health = body.health;
        }
        if dice.one_in(3) {
            world.destroy(id).unwrap();
            model.destroy(&[key]);
        } else {
            world.set_override(player, id, false).unwrap();
            model.player_mut(player).overrides.insert(key, false);
        }
        Some(())
    }

    pub(super) fn burst_of_calls(&mut self) -> Option<()> {
        let call = self.shared.dice.of([
            Self::call_from_server,
            Self::message_from_server,
            Self::message_from_client,
        ]);
        (0..25).fold(None, |made, _| call(self).or(made))
    }

    pub(super) fn call_on(&mut self, key: Key, id: ActorId, kind: Kind) -> Option<()> {
        let about = self.pick_actor(|_| true).filter(|_| self.host.is_informed)?.1;
        let note = self.shared.ledger.note(&mut self.shared.dice, kind);
        self.call_with(key, id, kind, Note { about: Some(about), ..note })
    }

    pub(super) fn call_briefly(&mut self, key: Key, id: ActorId, kind: Kind) -> Option<()> {
        let note = self.shared.ledger.note(&mut self.shared.dice, kind);
        self.call_with(key, id, kind, Note { is_valid: true, padding: Vec::new(), ..note })
    }

    fn call_with(&mut self, key: Key, id: ActorId, kind: Kind, note: Note) -> Option<()> {
        let Shared { model, ledger, tally, .. } = &mut self.shared;
        let owner = model.owning_player(key).filter(|player| player.machine != SERVER);
        let expected = match (kind.target(), owner) {
            (Target::Multicast, _) => Some(Route::Multicast),
            (Target::Client, Some(owner)) => owner.is_playing().then_some(Route::Client),
            _ => Some(Route::Local),
        };
        let result = kind.make(self.server.world_mut(), Address::Actor(id), note.clone());
        let level = model.actors[key].level.filter(|_| expected == Some(Route::Client));
        let is_lacking = level.zip(owner).is_some_and(|(it, owner)| !owner.levels.contains(&it));
        let is_refused = matches!(result, Err(Error::LacksLevel { .. }));
        assert!(is_refused == is_lacking || expected.is_none(), "levels: a call gave {result:?}");
        if is_refused {
            return None;
        }
        let is_forced_off = owner.is_some_and(|owner| owner.overrides.get(&key) == Some(&false));
        if is_forced_off && matches!(result, Err(Error::Call(CallError::NotRelevant))) {
            return None;
        }
        let lacks = owner.is_some_and(|owner| model.spoken_by(owner.machine) < kind.since());
        let route =
            check_route(result, expected, lacks).map_err(|outcome| tally.add(outcome)).ok()?;

        let player = owner.filter(|_| route == Route::Client).map(|owner| owner.id);
        let serial =
            ledger.record(Made { player, ..Made::new(kind, SERVER, Some(key), note, model) });
        if route != Route::Client {
            ledger.expect(serial, SERVER, 0, true);
        }
        if route != Route::Local {
            ledger.post(serial, owner.filter(|_| route == Route::Client).map(|of| of.machine));
        }
        Some(())
    }

    pub(super) fn message_from_server(&mut self) -> Option<()> {
        let Shared { dice, model, ledger, tally, .. } = &mut self.shared;
        let kinds = Kind::all(model.revision).filter(|kind| kind.target() != Target::Server);
        let kind = *dice.pick(kinds).filter(|_| self.host.is_informed)?;
        let players = model.staying().filter(|player| !player.is_leaving);
        let some = [dice.pick(players.clone())?.id, dice.pick(players.clone())?.id];
        let group = Group::new(dice.below(GROUPS) as u32);
        let to = dice.of([To::Player(some[0]), To::Players(&some), To::Group(group), To::All]);
        let addressed = players.filter(|player| match to {
            To::Player(id) => player.id == id,
            To::Players(ids) => ids.contains(&player.id),
            To::Group(group) => player.groups >> group.get() & 1 == 1,
            _ => true,
        });
        let machines = BTreeSet::from_iter(addressed.clone().map(|player| player.machine));
        let reached = addressed.filter(|player| player.is_playing()).map(|player| player.machine);
        let reached = BTreeSet::from_iter(reached);
        let expected = match to {
            _ if machines.iter().eq(&[SERVER]) => Some(Route::Local),
            To::Player(_) => reached.first().and(Some(Route::Client)),
            _ => Some(Route::Multicast),
        };
        let note = ledger.note(dice, kind);
        let result = kind.make(self.server.world_mut(), Address::Message(to), note.clone());
        let lacks = machines.first().is_some_and(|&first| model.spoken_by(first) < kind.since());
        check_route(result, expected, lacks).map_err(|outcome| tally.add(outcome)).ok()?;

        let player = matches!(to, To::Player(_)).then_some(some[0]);
        let serial = ledger.record(Made { player, ..Made::new(kind, SERVER, None, note, model) });
        for machine in reached {
            match machine {
                SERVER => ledger.expect(serial, SERVER, 0, true),
                _ => ledger.post(serial, Some(machine)),
            }
        }
        Some(())
    }

    pub(super) fn call_from_client(&mut self) -> Option<()> {
        self.on_a_machine(|machine, shared| machine.call(true, shared))
    }

    pub(super) fn message_from_client(&mut self) -> Option<()> {
        self.on_a_machine(|machine, shared| machine.call(false, shared))
    }
}

/// `expected` is `None` for a call to a player who is suspended or leaving. If it has one
/// receiver, that `lacks` it or not.
fn check_route(
    result: Result<Route, Error>,
    expected: Option<Route>,
    lacks: bool,
) -> Result<Route, Outcome> {
    let is_lacked = lacks && expected == Some(Route::Client);
    match result {
        Err(Error::Call(CallError::NotInRevision { .. })) if is_lacked || expected.is_none() => {
            Err(Outcome::CallLacked)
        }
        Ok(_) if is_lacked => panic!("routes: a call went to a client that lacks it"),
        Ok(route) if Some(route) == expected => Ok(route),
        Err(Error::Suspended(_) | Error::NoSuchPlayer(_)) if expected.is_none() => {
            Err(Outcome::CallRefused)
        }
        Err(Error::Call(CallError::QueueFull { .. }) | Error::OverLimit { .. }) => {
            Err(Outcome::QueueFull)
        }
        _ => panic!("routes: a call on the server gave {result:?}, not {expected:?}"),
    }
}
