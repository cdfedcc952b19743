//! Actors that steps spawn and destroy, and the sets that players predict. On the server a shot is an
//! actor like any other, which the script may do anything to.

use crate::game::Body;
use crate::model::PlainBody;
use crate::run::Shared;
use crate::steering::{Odometer, Push};
use repnet::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// What one client's steps have done ahead of the server.
#[derive(Debug, Default)]
pub(crate) struct Shots {
    pub(crate) pending: BTreeMap<ActorId, Shot>,
    /// Those that have had their outcome.
    pub(crate) answered: BTreeSet<ActorId>,
    /// Each actor that a step has destroyed, with the tick of the last that did.
    pub(crate) doused: BTreeMap<ActorId, Tick>,
}

#[derive(Debug)]
pub(crate) struct Shot {
    pub(crate) player: PlayerId,
    pub(crate) phase: Phase,
}

/// The last event of a shot that the server has not sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    None,
    Spawned,
    Answered,
}

impl Shots {
    pub(crate) fn take_step(
        &mut self,
        world: &mut World,
        step: &Step<Push>,
        shared: &mut Shared,
    ) -> Result<(), Error> {
        let Some(push) = step.input() else { return Ok(()) };
        let is_authority = world.is_authority();
        let is_own = world.local_players().any(|player| player == step.player());
        let Shared { model, settings, steering, .. } = shared;
        // A client cannot foresee that the world is full.
        let room = settings.actors + settings.crowd + 2 * model.players.len() + 12;
        let has_room = !is_authority || (model.present.len() < room && !steering.is_idle);
        for order in (0..push.volley).filter(|_| has_room) {
            let position = [f32::from(order), (push.serial % 40) as f32, 0.0];
            let Some(mut shot) = world.spawn_predicted(Body { position, ..Body::default() })?
            else {
                continue;
            };
            let id = shot.insert(Odometer::default())?.id();
            assert_eq!(id, ActorId::predicted(step.player(), step.tick(), order), "shots: its id");
            if is_authority {
                assert!(!steering.rejected.contains(&id), "shots: {id} was rejected, and is made");
                let key = model.spawn(id, Scope::Distance);
                trace!("  {} shoots {id} (key {key})", step.player());
                model.ties.ever.insert(key);
                model.edit(key).body = Some(PlainBody { position, ..PlainBody::default() });
            } else {
                assert!(is_own, "shots: {id} is another machine's");
                assert!(!self.answered.contains(&id), "shots: {id} came again after its outcome");
                self.pending
                    .entry(id)
                    .or_insert(Shot { player: step.player(), phase: Phase::None });
            }
        }
        let is_there =
            |&id: &ActorId| world.actor_mut(id).is_ok_and(|it| it.as_ref().is_replicated());
        if let Some(id) = push.douse.filter(is_there) {
            world.destroy_predicted(id)?;
            if is_authority {
                trace!("  {} douses {id}", step.player());
                model.destroy(&[model.key(id).expect("it was spawned")]);
            } else {
                self.doused.insert(id, step.tick());
            }
        }
        Ok(())
    }
}

pub(crate) fn is_shot(actor: ActorId) -> bool {
    actor.to_bits() >> 60 == 0b0101
}

/// Now and then changes what a player predicts.
pub(crate) fn choose_set(world: &mut World, Shared { dice, .. }: &mut Shared) -> Option<()> {
    let player =
        dice.one_in(4).then(|| dice.pick(Vec::from_iter(world.players()).into_iter()))??.id();
    let actor =
        dice.pick(Vec::from_iter(world.iter::<Odometer>().map(|(id, _)| id)).into_iter())?;
    match dice.below(3) {
        0 => world.set_prediction_distance(player, dice.of([None, Some(10.0), Some(60.0)])),
        _ => world.set_predicted(player, actor, !dice.one_in(3)),
    }
    .unwrap();
    Some(())
}
