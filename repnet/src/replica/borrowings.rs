//! The components that this client writes.

use crate::context::Context;
use crate::store::{LoanKey, Store};
use crate::time::{Frame, Shown, Writing, forget_past};
use crate::{Event, LoanEvent, Warning};
use repnet_netcore::ActorIndex;
use repnet_reppropagate::ComponentId;
use repnet_reppropagate::loan::{Borrower, LoanChange};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Debug, Default)]
pub(crate) struct Borrowings {
    /// It has the epochs of the present link.
    borrower: Borrower<LoanKey>,
    revision: Option<u32>,
    /// Each with whether the game has been warned that its value cannot go. They outlast a lost link,
    /// so that the game goes on drawing its own.
    held: BTreeMap<LoanKey, bool>,
    captured_at: Duration,
    next_send: Duration,
    /// Of the update being applied: what was on screen before it, and the components that it hands
    /// over, with whether this client was writing each.
    shown: Shown,
    handed_over: Vec<(ComponentId, bool)>,
}

impl Borrowings {
    pub(super) fn new(max_nesting: u32) -> Self {
        Self { borrower: Borrower::new().with_max_nesting(max_nesting), ..Self::default() }
    }

    pub(super) fn begin_link(&mut self, revision: Option<u32>) {
        self.borrower.reset();
        self.revision = revision;
    }

    /// What the present link speaks, once the server has said. The session's outlasts a link, and
    /// follows only as the game comes to the map.
    pub(crate) fn revision(&self) -> Option<u32> {
        self.revision
    }

    pub(crate) fn len(&self) -> usize {
        self.held.len()
    }

    pub(crate) fn borrower(&self) -> &Borrower<LoanKey> {
        &self.borrower
    }

    #[inline]
    pub(crate) fn borrower_mut(&mut self) -> &mut Borrower<LoanKey> {
        &mut self.borrower
    }

    /// The time of the game's last frame, which a new epoch's first write counts from.
    pub(super) fn captured_at(&self) -> Duration {
        self.captured_at
    }

    pub(super) fn holds(&self, key: LoanKey) -> bool {
        self.held.contains_key(&key)
    }

    // An update of an actor that is, or was, this client's, in order.

    /// There is no `frame` if the actor is not on screen.
    pub(super) fn before_update(&mut self, cx: &Context, actor: ActorIndex, frame: Option<Frame>) {
        match frame {
            Some(frame) => self.shown.note(&cx.store.columns, &cx.marks, actor, frame),
            None => self.shown.clear(),
        }
    }

    /// What the state that was just applied means for one loan.
    pub(super) fn news(&self, store: &Store, key: LoanKey, is_owner: bool) -> Option<LoanChange> {
        let offer =
            store.catalog.lendables[key.lendable].code.offer(&store.columns, (&self.borrower, key));
        match (offer.filter(|_| is_owner), self.holds(key)) {
            (None, true) => Some(LoanChange::Ended),
            (None, false) | (Some(None), _) => None,
            // Whatever else has happened since is no news to a game that has yet to hear of this.
            (Some(Some(_)), false) => Some(LoanChange::Lent),
            (Some(Some(_)), true) if !self.borrower.contains(key) => Some(LoanChange::Resumed),
            (Some(Some(LoanChange::Ended)), true) => Some(LoanChange::Overwritten),
            (Some(change), true) => change,
        }
    }

    /// Notes that news, and returns the game's event.
    pub(super) fn follow(&mut self, cx: &mut Context, key: LoanKey, change: LoanChange) -> Event {
        let Store { catalog, actors, columns, .. } = &mut cx.store;
        let (lendable, was_writing) = (&catalog.lendables[key.lendable], self.holds(key));
        if change == LoanChange::Ended {
            self.borrower.end(key);
            self.held.remove(&key);
            // While it was written here, its trail was given those values.
            forget_past(columns, key.actor, cx.marks.keys_of(lendable.component()));
        } else {
            self.held.entry(key).or_default();
        }
        Writing::set(columns, key.actor, lendable.component(), change != LoanChange::Ended);
        // A correction is the game's to show as it likes.
        if matches!(change, LoanChange::Lent | LoanChange::Ended) {
            self.handed_over.push((lendable.component(), was_writing));
        }
        Event::Loan(LoanEvent {
            actor: actors[key.actor].id,
            component: lendable.rust_type,
            change,
            is_first: !was_writing,
        })
    }

    /// Comes once the actor's trail has the update. There is no `frame` if the actor is going.
    pub(super) fn after_update(
        &mut self,
        cx: &mut Context,
        actor: ActorIndex,
        frame: Option<Frame>,
    ) {
        for (component, was_writing) in self.handed_over.drain(..) {
            if let Some(frame) = frame {
                self.shown.hand_over(
                    &mut cx.store.columns,
                    &cx.marks,
                    (actor, component),
                    frame,
                    was_writing,
                );
            }
        }
    }

    // Sending.

    /// Quantizes what the game has written since the last send, which has room for a section of
    /// `room_bytes`.
    #[inline]
    pub(crate) fn capture(&mut self, cx: &mut Context, now: Duration, room_bytes: usize) {
        self.captured_at = now;
        self.borrower.set_room(room_bytes);
        let Context { store: Store { catalog, actors, columns, .. }, queue, .. } = cx;
        for (&key, has_warned) in &mut self.held {
            let (lendable, actor, registry) =
                (&catalog.lendables[key.lendable], actors[key.actor].id, &catalog.registry);
            let component = lendable.component();
            let clamped = &mut |field: usize| {
                queue.warn_of_clamp(
                    registry,
                    actor,
                    component,
                    registry.fields(component)[field].name(),
                )
            };
            let Some(outcome) =
                lendable.code.capture(columns, (&mut self.borrower, key), now, clamped)
            else {
                continue;
            };
            if let (false, Err(cause)) = (std::mem::replace(has_warned, outcome.is_err()), outcome)
            {
                queue.warn(Warning::WriteNotSent {
                    actor,
                    component: registry.name(component).into(),
                    cause,
                });
            }
        }
    }

    /// Whether there are writes, and it is time for them.
    #[inline]
    pub(crate) fn is_due(&self, now: Duration) -> bool {
        self.borrower.waiting() > 0 && now >= self.next_send
    }

    /// Holds later writes back for most of a tick, since the server takes only one in each.
    pub(crate) fn pause(&mut self, now: Duration, ticks_per_second: u32) {
        self.next_send = now.saturating_add(Duration::from_millis(750) / ticks_per_second.max(1));
    }
}
