//! How a machine draws the lent components that it writes: as they are, with no step as it begins or
//! ceases to.

use super::handovers::{Handovers, teleports};
use super::marks::{Marks, Trail};
use crate::store::Columns;
use repnet_netcore::ActorIndex;
use repnet_reppropagate::ComponentId;
use repnet_timeline::{Handover, Moment, Pose};
use smallvec::SmallVec;
use std::time::Duration;

/// The times of the frame being drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) now: Duration,
    pub(crate) render_time: Option<Moment>,
}

/// A local component of each actor that this machine borrows something of.
#[derive(Debug, Default)]
pub(crate) struct Writing {
    components: SmallVec<[ComponentId; 2]>,
}

impl Writing {
    pub(crate) fn has(columns: &Columns, actor: ActorIndex, component: ComponentId) -> bool {
        columns.get::<Self>(actor).is_some_and(|writing| writing.components.contains(&component))
    }

    pub(crate) fn set(
        columns: &mut Columns,
        actor: ActorIndex,
        component: ComponentId,
        is_on: bool,
    ) {
        let components = &mut columns.edit::<Self>(actor).components;
        components.retain(|other| *other != component);
        components.extend(is_on.then_some(component));
        if components.is_empty() {
            columns.ensure::<Self>().1.remove(actor);
        }
    }
}

/// An actor's parts by key, as they are drawn before any handover. One that is neither written here
/// nor sent has no place to be handed over from, or to.
fn followed(
    columns: &Columns,
    marks: &Marks,
    actor: ActorIndex,
    frame: Frame,
) -> impl Iterator<Item = (usize, Pose)> {
    let trail = columns.get::<Trail>(actor).zip(frame.render_time);
    marks.poses(columns, actor).filter_map(move |(key, own)| {
        if Writing::has(columns, actor, marks.component_of(key)) {
            return Some((key, own));
        }
        let (trail, moment) = trail?;
        Some((key, trail.drawn(key, moment)?))
    })
}

/// What was on screen of one actor, just before one of its components changed hands.
#[derive(Debug, Default)]
pub(crate) struct Shown {
    poses: Vec<(usize, Pose)>,
    teleports: u8,
}

impl Shown {
    pub(crate) fn note(
        &mut self,
        columns: &Columns,
        marks: &Marks,
        actor: ActorIndex,
        frame: Frame,
    ) {
        self.teleports = teleports(columns, actor);
        self.poses.clear();
        let poses = followed(columns, marks, actor, frame);
        self.poses.extend(poses.map(|it| (it.0, Handovers::drawn(columns, actor, it, frame.now))));
    }

    /// For an actor that was not on screen.
    pub(crate) fn clear(&mut self) {
        self.poses.clear();
    }

    /// Has a component drawn on from where it was shown. If this machine `was_writing`, that is ahead.
    pub(crate) fn hand_over(
        &self,
        columns: &mut Columns,
        marks: &Marks,
        (actor, component): (ActorIndex, ComponentId),
        frame: Frame,
        was_writing: bool,
    ) {
        let begin = if was_writing { Handover::giving_up } else { Handover::taking };
        let own = followed(columns, marks, actor, frame)
            .filter(|&(key, _)| marks.component_of(key) == component);
        let handovers = Vec::from_iter(own.filter_map(|(key, start)| {
            let &(_, shown) = self.poses.iter().find(|(known, _)| *known == key)?;
            Some((key, begin(shown, start, frame.now)))
        }));
        Handovers::begin(columns, actor, self.teleports, handovers);
    }
}

/// Forgets the past of those of an actor's parts whose next values do not follow from it.
pub(crate) fn forget_past(
    columns: &mut Columns,
    actor: ActorIndex,
    keys: impl IntoIterator<Item = usize>,
) {
    for key in keys {
        if let Some(mut trail) = columns.of_mut::<Trail>().and_then(|it| it.get_mut(actor)) {
            trail.forget(key);
        }
        Handovers::forget(columns, actor, key);
    }
}
