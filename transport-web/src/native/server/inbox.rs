//! From the sessions' tasks to the game.

use super::places::Place;
use crate::Carrier;
use crate::native::Outlet;
use parking_lot::{Condvar, Mutex};
use repnet_netcore::transport::{Address, Datagrams};
use std::net::IpAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// What one session can have waiting, so that a flood pushes out nothing of another's.
const SHARE_BYTES: usize = 128 << 10;
/// What a datagram takes besides its bytes.
const ENTRY_BYTES: usize = 64;

/// A session's number, which is never used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct SessionId(u64);

impl SessionId {
    pub(super) fn at(peer: Address) -> Option<Self> {
        peer.to_number().map(Self)
    }

    pub(super) fn address(self) -> Address {
        self.0.into()
    }
}

/// What the game's thread keeps of a session.
pub(super) struct Session {
    pub(super) ip: IpAddr,
    pub(super) carrier: Carrier,
    pub(super) outlet: Outlet,
    /// Held here too, so that sessions cannot pile up while the game is not looking.
    pub(super) _place: Arc<Place>,
}

#[derive(Default)]
pub(super) struct Arrivals {
    pub(super) opened: Vec<(SessionId, Session)>,
    pub(super) datagrams: Datagrams,
    pub(super) ended: Vec<SessionId>,
}

#[derive(Default)]
struct InboxState {
    arrivals: Arrivals,
    last_session: SessionId,
    /// How often the game has emptied it.
    round: u64,
    waker: Option<Waker>,
}

impl InboxState {
    fn is_empty(&self) -> bool {
        self.arrivals.datagrams.is_empty() && self.arrivals.ended.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    state: Mutex<InboxState>,
    arrival: Condvar,
}

impl Inbox {
    pub(super) fn open(&self, session: Session) -> Slot<'_> {
        let mut state = self.state.lock();
        let id = SessionId(state.last_session.0 + 1);
        state.last_session = id;
        state.arrivals.opened.push((id, session));
        Slot { inbox: self, id, round: state.round, queued_bytes: 0 }
    }

    /// Replaces the datagrams of `arrivals`, and adds to the rest.
    pub(super) fn take(&self, arrivals: &mut Arrivals) {
        arrivals.datagrams.clear();
        let mut state = self.state.lock();
        state.round += 1;
        std::mem::swap(&mut state.arrivals.datagrams, &mut arrivals.datagrams);
        arrivals.opened.append(&mut state.arrivals.opened);
        arrivals.ended.append(&mut state.arrivals.ended);
    }

    pub(super) fn wait(&self, timeout: Duration) {
        let mut state = self.state.lock();
        if state.is_empty() {
            self.arrival.wait_for(&mut state, timeout);
        }
    }

    /// Returns false, and wakes nobody, if something waits already.
    pub(super) fn wake_if_still_empty(&self, waker: &Waker) -> bool {
        let mut state = self.state.lock();
        state.waker = state.is_empty().then(|| waker.clone());
        state.waker.is_some()
    }

    fn add<R>(&self, add: impl FnOnce(&mut InboxState) -> R) -> R {
        let mut state = self.state.lock();
        let (outcome, waker) = (add(&mut state), state.waker.take());
        drop(state);
        self.arrival.notify_one();
        waker.into_iter().for_each(Waker::wake);
        outcome
    }
}

/// One session's way in. Dropping it says that the session has ended.
pub(super) struct Slot<'a> {
    inbox: &'a Inbox,
    id: SessionId,
    /// The round that `queued_bytes` counts for.
    round: u64,
    queued_bytes: usize,
}

impl Slot<'_> {
    /// Returns whether there was room.
    pub(super) fn deliver(&mut self, datagram: &[u8]) -> bool {
        self.inbox.add(|state| {
            if std::mem::replace(&mut self.round, state.round) != state.round {
                self.queued_bytes = 0;
            }
            let has_room = self.queued_bytes < SHARE_BYTES;
            if has_room {
                self.queued_bytes += datagram.len() + ENTRY_BYTES;
                state.arrivals.datagrams.push(self.id.address(), datagram);
            }
            has_room
        })
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.inbox.add(|state| state.arrivals.ended.push(self.id));
    }
}
