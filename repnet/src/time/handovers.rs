//! Hides the step on screen as an actor passes between being drawn in the past and being run here,
//! by a loan or by prediction.

use super::marks::{Marks, Motion};
use crate::store::Columns;
use repnet_netcore::ActorIndex;
use repnet_reppropagate::Replicate;
use repnet_timeline::{Handover, Pose};
use std::time::Duration;

/// A local component of each actor that has lately been handed over.
#[derive(Debug, Default)]
pub(crate) struct Handovers {
    by_key: Vec<(usize, Handover)>,
    /// The actor's count of teleports as they began. Another makes them void.
    teleports: u8,
}

impl Handovers {
    /// Puts these in place of any that have the same keys.
    pub(super) fn begin(
        columns: &mut Columns,
        actor: ActorIndex,
        teleports: u8,
        new: Vec<(usize, Handover)>,
    ) {
        if new.is_empty() {
            return;
        }
        let all = columns.edit::<Self>(actor);
        let are_valid = std::mem::replace(&mut all.teleports, teleports) == teleports;
        all.by_key.retain(|(key, _)| are_valid && new.iter().all(|(other, _)| other != key));
        all.by_key.extend(new);
    }

    pub(super) fn forget(columns: &mut Columns, actor: ActorIndex, key: usize) {
        if let Some(mut all) = columns.of_mut::<Self>().and_then(|column| column.get_mut(actor)) {
            all.by_key.retain(|(known, _)| *known != key);
        }
    }

    /// Forgets those that are over.
    pub(crate) fn trim(columns: &mut Columns, now: Duration) {
        let Some(column) = columns.of_mut::<Self>() else { return };
        let is_over = |all: &Self| all.by_key.iter().all(|(_, handover)| handover.is_over(now));
        let over = column.iter().filter(|(_, all)| is_over(all)).map(|(actor, _)| actor);
        Vec::from_iter(over).into_iter().for_each(|actor| _ = column.remove(actor));
    }

    /// Moves a copy that is otherwise ready to be drawn by what is left of them.
    pub(crate) fn smooth<T: Replicate>(
        value: &mut T,
        columns: &Columns,
        marks: &Marks,
        actor: ActorIndex,
        now: Duration,
    ) {
        if let Some(all) = Self::of(columns, actor) {
            marks.pose(value, (columns, actor), |value, key| {
                Some(all.get(key, now)?.drawn(&marks.part(key).pose_in(value)?, now))
            });
        }
    }

    /// Where a pose that is otherwise ready is drawn.
    pub(super) fn drawn(
        columns: &Columns,
        actor: ActorIndex,
        (key, pose): (usize, Pose),
        now: Duration,
    ) -> Pose {
        let handover = Self::of(columns, actor).and_then(|all| all.get(key, now));
        handover.map_or(pose, |handover| handover.drawn(&pose, now))
    }

    fn of(columns: &Columns, actor: ActorIndex) -> Option<&Self> {
        columns.get::<Self>(actor).filter(|all| all.teleports == teleports(columns, actor))
    }

    fn get(&self, key: usize, now: Duration) -> Option<&Handover> {
        let (_, handover) = self.by_key.iter().find(|(known, _)| *known == key)?;
        (!handover.is_over(now)).then_some(handover)
    }
}

pub(super) fn teleports(columns: &Columns, actor: ActorIndex) -> u8 {
    let motion = columns.get::<Motion>(actor);
    motion.map_or(0, |&motion| repnet_timeline::Motion::from(motion).teleports())
}
