use super::Connection;
use super::handshake::ConnectionId;
use super::outbox::Peer;
use crate::ConnectionSlot;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// The place of one connection in a [`Listener`](super::Listener). Only the listener fills or
/// empties it.
#[derive(Debug)]
pub struct ListenerSlot(Option<Connection>);

impl ListenerSlot {
    /// The connection, unless the slot is free.
    #[inline]
    pub fn connection(&self) -> Option<&Connection> {
        self.0.as_ref()
    }

    /// The connection, unless the slot is free.
    #[inline]
    pub fn connection_mut(&mut self) -> Option<&mut Connection> {
        self.0.as_mut()
    }
}

/// A listener's connections, by slot, by id and by address.
pub(super) struct Slots {
    pub(super) connections: Vec<ListenerSlot>,
    /// The lowest is used first, which keeps slots dense.
    free: BinaryHeap<Reverse<ConnectionSlot>>,
    /// The keys are MACs, so a fast hash is safe.
    by_id: foldhash::HashMap<u32, ConnectionSlot>,
    by_peer: HashMap<Peer, ConnectionSlot>,
    /// Addresses whose transports have yet to be told that no connection is there any more.
    vacated: Vec<Peer>,
    max: usize,
}

impl Slots {
    pub(super) fn new(max: usize) -> Self {
        let (by_id, by_peer, vacated) = Default::default();
        Self { connections: Vec::new(), free: BinaryHeap::new(), by_id, by_peer, vacated, max }
    }

    pub(super) fn len(&self) -> usize {
        self.connections.len() - self.free.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= self.max
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: ConnectionSlot) -> Option<&mut Connection> {
        self.connections.get_mut(slot.row())?.connection_mut()
    }

    #[inline]
    pub(super) fn with_id(&self, id: ConnectionId) -> Option<ConnectionSlot> {
        self.by_id.get(&u32::from_ne_bytes(id)).copied()
    }

    pub(super) fn at(&self, peer: Peer) -> Option<ConnectionSlot> {
        self.by_peer.get(&peer).copied()
    }

    pub(super) fn insert(&mut self, connection: Connection) -> ConnectionSlot {
        debug_assert!(!self.is_full() && self.with_id(connection.id).is_none());
        let slot = self.free.pop().map(|lowest| lowest.0).unwrap_or_else(|| {
            self.connections.push(ListenerSlot(None));
            ConnectionSlot::new(self.connections.len() as u32 - 1)
        });
        self.by_id.insert(u32::from_ne_bytes(connection.id), slot);
        self.by_peer.insert(connection.peer, slot);
        self.connections[slot.row()] = ListenerSlot(Some(connection));
        slot
    }

    pub(super) fn remove(&mut self, slot: ConnectionSlot) -> Option<Connection> {
        let connection = self.connections.get_mut(slot.row())?.0.take()?;
        self.by_id.remove(&u32::from_ne_bytes(connection.id));
        self.forget_address(slot, connection.peer);
        self.free.push(Reverse(slot));
        Some(connection)
    }

    pub(super) fn readdress(&mut self, slot: ConnectionSlot, from: Peer, to: Peer) {
        self.forget_address(slot, from);
        self.by_peer.insert(to, slot);
    }

    /// A newer connection may have taken the address over.
    fn forget_address(&mut self, slot: ConnectionSlot, peer: Peer) {
        if self.at(peer) == Some(slot) {
            self.by_peer.remove(&peer);
            self.vacated.push(peer);
        }
    }

    #[inline]
    pub(super) fn next_vacated(&mut self) -> Option<Peer> {
        std::iter::from_fn(|| self.vacated.pop()).find(|peer| !self.by_peer.contains_key(peer))
    }
}
