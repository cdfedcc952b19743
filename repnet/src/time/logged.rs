//! The authority's past of the types whose interpolated fields are all words, as nearly all are.
//!
//! A tick only packs each written component and logs the words that it replaces, in one typed loop. The
//! poses are made when the game reads them. Other types have tracks in each actor's [`Trail`].

use super::marked_part::MarkedPart;
use super::marks::{Marks, Trail};
use crate::store::{Actors, Column, Columns, Mapping};
use repnet_netcore::{ActorId, ActorIndex, Tick};
use repnet_reppropagate::component::Field;
use repnet_reppropagate::{ComponentId, Replicate};
use repnet_timeline::{LatestWords, Moment, Pose, WordLog};
use smallvec::{SmallVec, smallvec};
use std::any::TypeId;
use std::marker::PhantomData;

/// The id tells an actor from a later one in its row.
pub(super) type Handle = (ActorIndex, ActorId);
pub(super) type Recorder = repnet_timeline::Recorder<Handle, usize, Pose>;
type Words = SmallVec<[u32; 32]>;

/// A local component of each actor whose `T` is logged.
struct Newest<T>(LatestWords, PhantomData<fn() -> T>);

impl<T> Default for Newest<T> {
    fn default() -> Self {
        Self(LatestWords::default(), PhantomData)
    }
}

/// What the logging of one tick works on.
pub(super) struct Logging<'a> {
    pub(super) tick: Tick,
    pub(super) marks: &'a Marks,
    pub(super) actors: &'a Actors,
    pub(super) columns: &'a mut Columns,
    pub(super) trails: &'a mut Column<Trail>,
    pub(super) recorder: &'a mut Recorder,
}

pub(super) struct LoggedType {
    pub(super) type_id: TypeId,
    pub(super) component: ComponentId,
    /// Those of the type's words that are interpolated.
    places: Vec<usize>,
    /// Where among those the fields with a held part are.
    held: Vec<usize>,
    log: fn(&Self, &mut WordLog, &mut Logging<'_>),
    forget: fn(&mut Columns, ActorIndex),
}

impl LoggedType {
    /// `None` unless the type has interpolated `parts`, and they are all made of words.
    pub(super) fn new<T: Replicate, M: Mapping<Wire = T>>(
        fields: &[Field],
        parts: &[MarkedPart],
    ) -> Option<Self> {
        let component = parts.first()?.component;
        if parts.iter().any(|part| part.is_bytes() || fields[part.field].words().is_empty()) {
            return None;
        }
        let owners =
            fields.iter().enumerate().flat_map(|(at, it)| it.words().iter().map(move |_| at));
        let (mut places, mut held) = (Vec::new(), Vec::new());
        for (place, field) in owners.enumerate() {
            let own = parts.iter().filter(|part| part.field == field);
            held.extend(own.clone().any(MarkedPart::is_held).then_some(places.len()));
            places.extend((own.count() > 0).then_some(place));
        }
        let forget =
            |columns: &mut Columns, actor| _ = columns.ensure::<Newest<T>>().1.remove(actor);
        Some(Self {
            type_id: TypeId::of::<T>(),
            component,
            places,
            held,
            log: Self::log_as::<T, M>,
            forget,
        })
    }

    /// Logs the components that were written in this tick, and tells the recorder of those that changed.
    pub(super) fn log(&self, log: &mut WordLog, logging: &mut Logging<'_>) {
        (self.log)(self, log, logging);
    }

    /// Forgets the past of a component that has been removed.
    pub(super) fn forget(&self, columns: &mut Columns, actor: ActorIndex) {
        (self.forget)(columns, actor);
    }

    fn log_as<T: Replicate, M: Mapping<Wire = T>>(&self, log: &mut WordLog, to: &mut Logging<'_>) {
        let mut newests = std::mem::take(to.columns.ensure::<Newest<T>>().1);
        let (mut packed, mut words): (Words, Words) =
            (smallvec![0; T::WORDS], smallvec![0; self.places.len()]);
        let (packed, words) = (&mut packed[..T::WORDS], &mut words[..]);
        let column = to.columns[self.component.into()].typed::<M::Stored>();
        column.expect("a column is filed under its own type").written().for_each(
            |(actor, stored)| {
                let Some(id) = to.actors.live_id(actor) else { return };
                M::read(stored, |value| value.pack(packed, &mut |_| {}));
                let Newest(latest, _) = newests.get_or_default(actor);
                let (old, mut differences) = (latest.words(), 0);
                for (at, (word, &place)) in words.iter_mut().zip(&self.places).enumerate() {
                    *word = packed[place];
                    differences |= old.get(at).map_or(1, |old| old ^ *word);
                }
                if differences == 0 {
                    return;
                }
                let has_switched = self.held.iter().any(|&at| old.get(at) != Some(&words[at]))
                    && (old.is_empty() || self.switches::<T>(to.marks, old, words));
                let trail = to.trails.get_or_default(actor);
                to.recorder.note_logged(
                    ((actor, id), trail),
                    to.tick,
                    !old.is_empty(),
                    has_switched,
                );
                log.record(latest, words, trail.is_teleporting());
            },
        );
        *to.columns.ensure().1 = newests;
    }

    /// Whether a held part differs. Its field can have others that blend.
    fn switches<T: Replicate>(&self, marks: &Marks, old: &[u32], new: &[u32]) -> bool {
        let (parts, value) =
            (marks.keys_of(self.component).map(|key| marks.part(key)), &mut T::default());
        let mut held = parts.filter(|part| part.is_held());
        held.any(|part| self.decode(value, part, old) != self.decode(value, part, new))
    }

    /// The pose of a part, by way of a `scratch` value.
    fn decode<T: Replicate>(&self, scratch: &mut T, part: &MarkedPart, words: &[u32]) -> Pose {
        let mut packed: Words = smallvec![0; T::WORDS];
        self.places.iter().zip(words).for_each(|(&place, &word)| packed[place] = word);
        // The words are those that a `T` packed, so they unpack.
        let _ = scratch.apply_words(None, &packed, &|field| field == part.field, &mut |_| {});
        part.pose_in(scratch).expect("a logged type has no part of bytes")
    }

    /// One actor's past. `None` if it has none yet.
    pub(super) fn past<'a, T: Replicate>(
        &'a self,
        log: &'a WordLog,
        columns: &'a Columns,
        actor: ActorIndex,
    ) -> Option<LoggedPast<'a, T>> {
        let Newest(latest, _) = columns.get::<Newest<T>>(actor)?;
        Some(LoggedPast { logged: self, log, latest, scratch: T::default() })
    }
}

pub(super) struct LoggedPast<'a, T> {
    logged: &'a LoggedType,
    log: &'a WordLog,
    latest: &'a LatestWords,
    scratch: T,
}

impl<T: Replicate> LoggedPast<'_, T> {
    pub(super) fn at(&mut self, part: &MarkedPart, moment: Moment) -> Option<Pose> {
        self.log.at(self.latest, moment, |words| self.logged.decode(&mut self.scratch, part, words))
    }

    pub(super) fn known_since(&self) -> Option<Tick> {
        self.log.known_since(self.latest)
    }
}
