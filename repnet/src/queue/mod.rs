//! What waits for the game to poll.

mod item;
mod items;

pub(crate) use item::{Origin, Queued};

use crate::store::{Actors, Events, Resolution, Store};
use crate::{Event, ReferenceEvent, Warning};
use foldhash::HashSet;
use items::Items;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::{ComponentId, Registry};

#[derive(Debug)]
pub(crate) struct EventQueue {
    items: Items,
    limit: usize,
    has_warned_of_backlog: bool,
    /// The fields that the game has been warned of.
    clamped: HashSet<(ComponentId, &'static str)>,
}

impl EventQueue {
    pub(crate) fn new(limit: usize) -> Self {
        let (items, clamped) = Default::default();
        Self { items, limit, has_warned_of_backlog: false, clamped }
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether nothing waits, and no actor's last event is being handled.
    #[inline]
    pub(crate) fn is_idle(&self, actors: &Actors) -> bool {
        self.items.is_empty() && actors.leaving().is_none()
    }

    /// Whether whatever makes events should wait for the game.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.items.len() >= self.limit
    }

    #[inline]
    pub(crate) fn push(&mut self, item: Queued) {
        self.items.push_back(item);
        if self.is_full() {
            self.warn_of_backlog();
        }
    }

    pub(crate) fn push_event(&mut self, event: Event) {
        self.push(Queued::Event(event));
    }

    /// Drops the event if the queue is full. It is for those whose cause cannot be made to wait, and
    /// which would otherwise pile up in a game that does not poll.
    pub(crate) fn notify(&mut self, event: Event) {
        if !self.is_full() {
            self.push_event(event);
        }
    }

    /// Makes `item` the next.
    pub(crate) fn push_front(&mut self, item: Queued) {
        self.items.push_front(item);
    }

    /// Puts an event for each at the front, since the changes that they report are made as the queue
    /// is polled.
    pub(crate) fn tell_holders(&mut self, news: Vec<Resolution>) {
        let events =
            news.into_iter().map(|news| Event::Reference(ReferenceEvent { resolution: news }));
        events.rev().for_each(|event| self.push_front(Queued::Event(event)));
    }

    /// Frees the row of an actor that has ended, once no event can name it.
    pub(crate) fn free_after_events(&mut self, store: &mut Store, actor: ActorIndex) {
        if self.is_idle(&store.actors) || store.actors[actor].events == Events::None {
            self.tell_holders(store.free(actor));
        } else {
            self.push(Queued::Free(actor));
        }
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        tracing::warn!("{warning}");
        if !self.is_full() || matches!(warning, Warning::EventsNotPolled { .. }) {
            self.push_event(Event::Warning(warning));
        }
    }

    /// Once, until the queue has been emptied.
    pub(crate) fn warn_of_backlog(&mut self) {
        if !std::mem::replace(&mut self.has_warned_of_backlog, true) {
            self.warn(Warning::EventsNotPolled { waiting: self.items.len() });
        }
    }

    /// Once for each field, whether the capture clamped it or a step's rounding did.
    pub(crate) fn warn_of_clamp(
        &mut self,
        registry: &Registry,
        actor: ActorId,
        component: ComponentId,
        field: &'static str,
    ) {
        if self.clamped.insert((component, field)) {
            let its = registry.fields(component).iter().find(|it| it.name() == field);
            let cause = its.map_or("was clamped", |it| crate::event::cause_of_clamp(it.schema()));
            let component = registry.name(component).into();
            self.warn(Warning::Clamped { actor, component, field, cause });
        }
    }

    /// Asks the game to load a map, in place of any that it has yet to hear of. A game that loaded
    /// a map which is no longer current would place its actors on the next one.
    pub(crate) fn begin_map(&mut self, name: Option<String>) {
        self.items.retain_others(|item| !matches!(item, Queued::BeginMap(_)));
        self.push(Queued::BeginMap(name));
    }

    #[cfg(feature = "replay")]
    pub(crate) fn cancel_tear_offs(&mut self) {
        self.items.cancel_tear_offs();
    }

    /// The plain events that the game has yet to poll.
    #[cfg(feature = "save")]
    pub(crate) fn unpolled_events(&self) -> impl Iterator<Item = &Event> {
        self.items.others().filter_map(|item| match item {
            Queued::Event(event) => Some(event),
            _ => None,
        })
    }

    /// Ends a period of [`TRIM_TICKS`](repnet_netcore::memory::TRIM_TICKS).
    pub(crate) fn trim(&mut self) {
        self.items.trim();
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Queued> {
        self.has_warned_of_backlog &= !self.items.is_empty();
        self.items.pop_front()
    }
}
