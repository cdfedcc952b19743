//! What the authority's actors were in the last ticks, and how each of them moves.

use super::logged::{Handle, LoggedPast, Logging, Recorder};
use super::marks::{Marks, Motion, Switch, Trail};
use super::writing::forget_past;
use crate::store::{Actors, Column, Columns, Store};
use repnet_netcore::{ActorIndex, Tick};
use repnet_reppropagate::{ComponentId, Replicate};
use repnet_timeline::{Moment, Pose, RecordedActors, Rewind, TickRate, WordLog};
use std::any::TypeId;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Pasts {
    recorder: Recorder,
    /// One for each [logged type](Marks::logged).
    logs: Vec<WordLog>,
    /// Scratch, so that a steady tick allocates nothing.
    written: Vec<ActorIndex>,
}

impl Pasts {
    pub(crate) fn mark_teleport(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
    ) {
        if let Some(id) = actors.live_id(actor).filter(|_| marks.interpolates()) {
            self.recorder.mark_teleport((actor, id), columns.edit(actor));
        }
    }

    /// Forgets a component that has been removed.
    pub(crate) fn forget(
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
        component: ComponentId,
    ) {
        forget_past(columns, actor, marks.keys_of(component));
        let logged = marks.logged().iter().filter(|logged| logged.component == component);
        logged.for_each(|logged| logged.forget(columns, actor));
    }

    /// Notes the update rates that were set in this tick. `None` is every tick.
    pub(crate) fn set_update_rates(
        &mut self,
        store: &mut Store,
        rates: &[(ActorIndex, Option<f32>)],
    ) {
        for &(actor, per_tick) in rates {
            if let Some(id) = store.actors.live_id(actor) {
                let trail = store.columns.edit(actor);
                self.recorder.set_update_rate((actor, id), trail, per_tick.unwrap_or(1.0));
            }
        }
    }

    /// Notes the interpolated fields that changed in this tick, or stopped. It comes before the
    /// capture, which sends each actor's [`Motion`].
    pub(crate) fn record(
        &mut self,
        Store { actors, columns, .. }: &mut Store,
        marks: &Marks,
        tick: Tick,
        (rate, keep): (TickRate, Duration),
    ) {
        let recorder = &mut self.recorder;
        marks.find_tracked(columns, &mut self.written);
        let live = self.written.drain(..).filter_map(|actor| Some((actor, actors.live_id(actor)?)));
        for handle in live {
            marks.note_bytes(columns, handle.0);
            recorder.touch(handle);
        }

        // Looking the column up for each actor would take longer than all the rest.
        let trails = &mut std::mem::take(columns.ensure::<Trail>().1);
        self.logs.resize_with(marks.logged().len(), WordLog::default);
        for (logged, log) in marks.logged().iter().zip(&mut self.logs) {
            log.begin_tick(tick, Recorder::keep_ticks(rate, keep));
            logged.log(log, &mut Logging { tick, marks, actors, columns, trails, recorder });
        }
        recorder.end_tick(&mut Recorded { actors, columns, trails, marks }, tick, rate, keep);
        std::mem::swap(columns.ensure().1, trails);
    }

    /// Poses a copy of a component as the actor had it at a moment.
    pub(crate) fn pose_at<T: Replicate>(
        &self,
        value: &mut T,
        (columns, marks): (&Columns, &Marks),
        actor: ActorIndex,
        moment: Moment,
    ) {
        let mut past = self.past::<T>(columns, marks, actor);
        marks.pose(value, (columns, actor), |_, key| past.as_mut()?.at(marks, key, moment));
    }

    /// Poses a copy of a component as a player saw it.
    pub(crate) fn pose_rewound<T: Replicate>(
        &self,
        value: &mut T,
        (columns, marks): (&Columns, &Marks),
        actor: ActorIndex,
        rewind: &Rewind,
    ) {
        let mut past = self.past::<T>(columns, marks, actor);
        marks.pose(value, (columns, actor), |_, key| {
            rewind.read(|moment| past.as_mut()?.at(marks, key, moment))
        });
    }

    /// The nearest moment at which it knows a component's fields, if that is not `moment`.
    pub(crate) fn nearest_known<T: Replicate>(
        &self,
        (columns, marks): (&Columns, &Marks),
        actor: ActorIndex,
        moment: Moment,
        newest: Tick,
    ) -> Option<Moment> {
        let Past::Logged(past) = self.past::<T>(columns, marks, actor)? else {
            return marks.nearest_known::<T>(columns, actor, moment, newest);
        };
        let ticks = moment.ticks().max(past.known_since()?.get() as f64).min(newest.get() as f64);
        Some(Moment::from_ticks(ticks)).filter(|&nearest| nearest != moment)
    }

    fn past<'a, T: Replicate>(
        &'a self,
        columns: &'a Columns,
        marks: &'a Marks,
        actor: ActorIndex,
    ) -> Option<Past<'a, T>> {
        match marks.logged().iter().zip(&self.logs).find(|it| it.0.type_id == TypeId::of::<T>()) {
            Some((logged, log)) => logged.past(log, columns, actor).map(Past::Logged),
            None => columns.get(actor).map(Past::Tracked),
        }
    }
}

/// The past of one component of one actor.
enum Past<'a, T> {
    Logged(LoggedPast<'a, T>),
    Tracked(&'a Trail),
}

impl<T: Replicate> Past<'_, T> {
    fn at(&mut self, marks: &Marks, key: usize, moment: Moment) -> Option<Pose> {
        match self {
            Self::Logged(past) => past.at(marks.part(key), moment),
            Self::Tracked(trail) => trail.at(key, moment),
        }
    }
}

/// The store, as the recorder sees it.
struct Recorded<'a> {
    actors: &'a Actors,
    columns: &'a mut Columns,
    trails: &'a mut Column<Trail>,
    marks: &'a Marks,
}

impl Recorded<'_> {
    fn replicate<T: Replicate + PartialEq>(&mut self, actor: ActorIndex, value: T) {
        if self.columns.get(actor) != Some(&value) && self.actors[actor].life().is_replicated() {
            *self.columns.edit(actor) = value;
        }
    }
}

impl RecordedActors<Handle, usize, Pose> for Recorded<'_> {
    fn values(&self, (actor, id): Handle, values: &mut Vec<(usize, Pose)>) {
        if self.actors.live_id(actor) == Some(id) {
            values.extend(self.marks.tracked_poses(self.columns, actor));
        }
    }

    #[inline]
    fn trail(&mut self, (actor, id): Handle) -> Option<&mut Trail> {
        (self.actors.live_id(actor) == Some(id)).then(|| {
            let trail = self.trails.get_or_default(actor);
            self.marks.visit_stamps(self.columns, actor, |key, stamp| trail.set_stamp(key, stamp));
            trail
        })
    }

    fn set_motion(&mut self, (actor, _): Handle, motion: repnet_timeline::Motion) {
        self.replicate(actor, Motion::from(motion));
        if let Some(tick) = motion.switched_at() {
            self.replicate(actor, Switch { tick });
        }
    }
}
