//! Notes what a client receives, for its recordings.
//!
//! State is taken from the receiver and never from the game's copies. So a note has no prediction,
//! no write of the game's own and no field that was withheld.

#![cfg_attr(not(feature = "replay"), allow(dead_code, reason = "only a recording reads notes"))]

use crate::Level;
use crate::session::Map;
use crate::store::Store;
use repnet_netcore::{ActorId, ActorIndex, Tick};
use repnet_relevancy::LevelId;
use repnet_reppropagate::{ComponentId, Facts, ReceivedField, Receiver, Removal, Update};
use repnet_rpc::{Incoming, Target};
use smallvec::SmallVec;

type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Debug)]
pub(crate) struct Note {
    /// When it happened on the server, as nearly as a client can tell.
    pub(crate) tick: Tick,
    pub(crate) news: News,
}

#[derive(Clone, Debug)]
pub(crate) enum News {
    Map(Map),
    LevelLoaded(Level),
    LevelUnloaded(LevelId),
    /// An actor that was spawned in a level has been torn off there.
    TornOffIn(LevelId, ActorId),
    /// A placed actor no longer exists.
    Gone(Option<LevelId>, ActorId),
    Update(ActorNews),
    Multicast {
        number: usize,
        actor: Option<ActorId>,
        is_reliable: bool,
        arguments: Bytes,
    },
    /// It has ended, and its removal waits for its calls.
    Ending(ActorId),
    Removal(ActorId, Removal),
}

#[derive(Clone, Debug)]
pub(crate) struct ActorNews {
    pub(crate) actor: ActorId,
    /// The row of its kind, if this is its whole state. An unknown kind is one past the last.
    pub(crate) kind: Option<u16>,
    pub(crate) facts: Facts,
    pub(crate) edits: Vec<Edit>,
}

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) component: u16,
    /// Zero for what concerns the whole component.
    pub(crate) field: usize,
    pub(crate) kind: EditKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EditKind {
    /// The actor has the component, even if no field of that follows.
    Present,
    Removed,
    Words(SmallVec<[u32; 4]>),
    Emptied,
    Entry(Bytes, Option<Bytes>),
}

impl Note {
    /// About the memory that it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let edit_bytes = |edit: &Edit| match &edit.kind {
            EditKind::Words(words) => size_of_val(&words[..]),
            EditKind::Entry(key, value) => key.len() + value.as_ref().map_or(0, Bytes::len),
            _ => 0,
        };
        size_of::<Self>()
            + match &self.news {
                News::Update(ActorNews { edits, .. }) => {
                    size_of_val(&edits[..]) + edits.iter().map(edit_bytes).sum::<usize>()
                }
                News::Multicast { arguments, .. } => arguments.len(),
                News::Map(Map { name, .. }) => name.as_ref().map_or(0, String::len),
                _ => 0,
            }
    }
}

impl Edit {
    pub(crate) fn of_component(component: usize, kind: EditKind) -> Self {
        Self { component: component as u16, field: 0, kind }
    }

    fn of_field(component: ComponentId, field: usize, received: ReceivedField<'_>) -> Self {
        let kind = match received {
            ReceivedField::Words(words) => EditKind::Words(words.into()),
            ReceivedField::Emptied => EditKind::Emptied,
            ReceivedField::Entry(key, value) => EditKind::Entry(key.into(), value.map(Bytes::from)),
        };
        Self { field, ..Self::of_component(component.row(), kind) }
    }
}

impl ActorNews {
    fn of_update(store: &Store, row: ActorIndex, update: &Update<'_>) -> Self {
        let removed = update.removed().iter();
        let mut edits =
            Vec::from_iter(removed.map(|id| Edit::of_component(id.row(), EditKind::Removed)));
        for part in update.components() {
            edits.extend(
                part.is_added().then(|| Edit::of_component(part.id().row(), EditKind::Present)),
            );
            part.visit(|field, received| edits.push(Edit::of_field(part.id(), field, received)));
        }
        let kind = update.is_initial().then(|| kind_of(store, row));
        Self { actor: store.actors[row].id, kind, facts: update.facts(), edits }
    }

    /// All that a receiver holds of an actor. Of a component that `is_borrowed` it holds no field.
    pub(super) fn of_last_received(
        store: &Store,
        row: ActorIndex,
        receiver: &Receiver,
        is_borrowed: impl Fn(ComponentId) -> bool,
    ) -> Option<Self> {
        let (actor, mut edits) = (store.actors[row].id, Vec::new());
        let facts = receiver.facts(actor)?;
        for id in store.catalog.registry.ids() {
            let last = receiver.last_received(actor, id);
            if last.is_some() || is_borrowed(id) {
                edits.push(Edit::of_component(id.row(), EditKind::Present));
            }
            if let Some(last) = last {
                last.visit(|field, received| edits.push(Edit::of_field(id, field, received)));
            }
        }
        Some(Self { actor, kind: Some(kind_of(store, row)), facts, edits })
    }
}

fn kind_of(store: &Store, row: ActorIndex) -> u16 {
    store.actors[row].kind.row().min(store.catalog.components.len()) as u16
}

/// The notes since they were last taken, if any are wanted.
#[derive(Debug, Default)]
pub(crate) struct Tap(Option<Vec<Note>>);

impl Tap {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        cfg!(feature = "replay") && self.0.is_some()
    }

    /// Returns the notes so far, and takes more only if it `stays_on`.
    pub(crate) fn take(&mut self, stays_on: bool) -> Vec<Note> {
        std::mem::replace(&mut self.0, stays_on.then(Vec::new)).unwrap_or_default()
    }

    #[inline]
    pub(super) fn note(&mut self, tick: Tick, news: impl FnOnce() -> News) {
        if self.is_on()
            && let Some(notes) = &mut self.0
        {
            notes.push(Note { tick, news: news() });
        }
    }

    #[inline(never)]
    pub(super) fn note_update(&mut self, store: &Store, row: ActorIndex, update: &Update<'_>) {
        self.note(update.tick(), || News::Update(ActorNews::of_update(store, row, update)));
    }

    /// Other calls are said to this player, and must not be said again by a replay.
    #[inline(never)]
    pub(crate) fn note_call(&mut self, call: &Incoming, envelope: &[u8]) {
        let parts = repnet_rpc::call_number(envelope).zip(repnet_rpc::call_arguments(envelope));
        if let Some((number, arguments)) = parts
            && call.declaration().target == Target::Multicast
        {
            let (actor, is_reliable) = (call.actor(), call.declaration().reliable);
            let arguments = arguments.into();
            self.note(call.tick(), || News::Multicast { number, actor, is_reliable, arguments });
        }
    }
}
