use super::Origin;
use super::queued_items::Items;
use crate::{Event, SeatId, Warning};
use foldhash::HashSet;
use repnet_netcore::{ActorId, ActorIndex, PlayerId, Tick};
use repnet_reppropagate::{ComponentId, Registry, Removal};
use repnet_rpc::Incoming;

/// An event, or a step that must happen in its place among the events.
#[derive(Debug)]
pub(crate) enum Queued {
    Event(Event),
    /// Reveals the actor, if it is not in sight yet.
    Spawned(ActorIndex),
    Removed(ActorIndex, Removal),
    /// The removal of a placed actor that stays on this client.
    WentStale(ActorIndex),
    Call(Incoming, Origin, Tick),
    /// Tells an actor which of its new references resolve.
    Settle(ActorIndex),
    Free(ActorIndex),
    /// Takes a player's actors away, now that the game has seen it leave.
    Depart(PlayerId),
    /// Forgets a local player, likewise.
    Unseat(SeatId),
}

/// What waits for the game to poll.
#[derive(Debug)]
pub(crate) struct EventQueue {
    items: Items,
    limit: usize,
    has_warned: bool,
    /// The fields that the game has been warned of.
    clamped: HashSet<(ComponentId, usize)>,
    /// An actor that is going, and can be read while the event last polled is handled.
    pub(super) lent: Option<ActorIndex>,
}

impl EventQueue {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            items: Items::default(),
            limit,
            has_warned: false,
            clamped: HashSet::default(),
            lent: None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether nothing waits and no event is being handled.
    pub(super) fn is_idle(&self) -> bool {
        self.items.is_empty() && self.lent.is_none()
    }

    /// Whether whatever makes events should wait for the game.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.items.len() >= self.limit
    }

    #[inline]
    pub(super) fn push(&mut self, item: Queued) {
        self.items.push_back(item);
        if self.is_full() {
            self.warn_of_backlog();
        }
    }

    /// Once, until the queue has been emptied.
    pub(super) fn warn_of_backlog(&mut self) {
        if !std::mem::replace(&mut self.has_warned, true) {
            self.warn(Warning::EventsNotPolled { waiting: self.items.len() });
        }
    }

    pub(super) fn cancel_tear_offs(&mut self) {
        self.items.cancel_tear_offs();
    }

    pub(crate) fn push_event(&mut self, event: Event) {
        self.push(Queued::Event(event));
    }

    /// For the authority's notice of its own write, which nothing can hold back, and which a game
    /// that does not poll must not pay for without end.
    pub(super) fn notify(&mut self, item: Queued) {
        if !self.is_full() {
            self.push(item);
        }
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        tracing::warn!("{warning}");
        if !self.is_full() || matches!(warning, Warning::EventsNotPolled { .. }) {
            self.push_event(Event::Warning(warning));
        }
    }

    /// Warns once for each field, whether the capture clamped it or a step's rounding did.
    pub(super) fn warn_of_clamp(
        &mut self,
        registry: &Registry,
        actor: ActorId,
        id: ComponentId,
        field: usize,
    ) {
        if self.clamped.insert((id, field)) {
            let (component, field) = (registry.name(id).into(), registry.fields(id)[field].name());
            self.warn(Warning::Clamped { actor, component, field });
        }
    }

    /// A game that loaded a map which is no longer current would place its actors on the next one.
    pub(super) fn withdraw_load_map(&mut self) {
        self.items.retain_events(|event| !matches!(event, Event::LoadMap(_)));
    }

    /// Makes `item` the next.
    pub(super) fn push_front(&mut self, item: Queued) {
        self.items.push_front(item);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Queued> {
        self.has_warned &= !self.items.is_empty();
        self.items.pop_front()
    }
}
