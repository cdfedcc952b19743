//! Adding up the meters of links and senders. Each connection has its own, so that threads share
//! nothing, and they meet only here.

use super::labels::{FIRST_CALL, HEADERS, INPUTS, SESSION, STATE, UNKNOWN};
use super::{Item, Overhead, Profile, Row};
use crate::Protocol;
use foldhash::HashMap;
use repnet_netcore::secure::{Connection, Labeller};
use repnet_reppropagate::{ChunkPart, ComponentId};

/// An [`Item`] without its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    Field(ComponentId, usize),
    Call(usize),
    Reply(usize),
    Overhead(Overhead),
}

impl From<ChunkPart> for Key {
    fn from(part: ChunkPart) -> Self {
        Self::Overhead(match part {
            ChunkPart::Field(component, field) => return Self::Field(component, field),
            ChunkPart::ActorHeaders => Overhead::ActorHeaders,
            ChunkPart::Forms => Overhead::DeltaForms,
            ChunkPart::WholeHeaders => Overhead::Spawns,
            ChunkPart::Removals => Overhead::Removals,
            ChunkPart::PieceHeaders => Overhead::PieceHeaders,
            ChunkPart::Ties => Overhead::Ties,
            ChunkPart::Padding => Overhead::Padding,
            _ => Overhead::Unknown,
        })
    }
}

/// Bits, by what they were for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(HashMap<Key, u64>);

impl Tally {
    fn add(&mut self, key: Key, bits: u64) {
        *self.0.entry(key).or_default() += bits;
    }

    fn add_overhead(&mut self, overhead: Overhead, bytes: u64) {
        self.add(Key::Overhead(overhead), 8 * bytes);
    }

    /// Adds all that a connection has sent, apart from its state.
    pub(crate) fn add_connection(&mut self, connection: &Connection) {
        let Some(metered) = connection.metered() else { return };
        self.add_overhead(Overhead::PacketHeaders, metered.headers);
        self.add_overhead(Overhead::Encryption, metered.tags);
        self.add_overhead(Overhead::Acks, metered.acks);
        self.add_overhead(Overhead::LaneHeaders, metered.lane_frames);
        self.add_overhead(Overhead::Connection, metered.paths + metered.closes);
        self.add_overhead(Overhead::QueuedEarlier, metered.earlier_messages);
        for (label, &bytes) in metered.labelled.iter().enumerate() {
            match label {
                HEADERS => self.add_overhead(Overhead::PacketHeaders, bytes),
                SESSION => self.add_overhead(Overhead::Session, bytes),
                INPUTS => self.add_overhead(Overhead::Inputs, bytes),
                STATE => {}
                UNKNOWN => self.add_overhead(Overhead::Unknown, bytes),
                FIRST_CALL.. => {
                    let key = [Key::Call, Key::Reply][(label - FIRST_CALL) % 2];
                    self.add(key((label - FIRST_CALL) / 2), 8 * bytes)
                }
            }
        }
    }

    /// Adds what a sender or a borrower has metered.
    pub(crate) fn add_state(&mut self, metered: impl Iterator<Item = (ChunkPart, u64)>) {
        metered.for_each(|(part, bits)| self.add(part.into(), bits));
    }

    pub(crate) fn into_profile(self, protocol: &Protocol, ticks: u64) -> Profile {
        let registry = &protocol.0.catalog.registry;
        let calls = Vec::from_iter(protocol.0.calls.declarations().map(|(call, _)| call.name));
        let item = |key| match key {
            Key::Field(component, field) => Item::Field {
                component: registry.name(component).into(),
                field: registry.fields(component)[field].name().into(),
            },
            Key::Call(number) => Item::Call { name: calls[number].into() },
            Key::Reply(number) => Item::reply(calls[number]),
            Key::Overhead(overhead) => Item::Overhead(overhead),
        };
        let rows = self.0.into_iter().map(|(key, bits)| Row { item: item(key), bits });
        Profile::new(ticks, rows.collect())
    }
}

/// What a server or a client keeps while it is being profiled.
#[derive(Debug)]
pub(crate) struct Profiler {
    /// What no open connection's meter has.
    pub(crate) past: Tally,
    pub(crate) ticks: u64,
    earlier_handshake_bytes: u64,
}

impl Profiler {
    pub(crate) fn new(handshake_bytes: u64) -> Box<Self> {
        Box::new(Self {
            past: Tally::default(),
            ticks: 0,
            earlier_handshake_bytes: handshake_bytes,
        })
    }

    /// Starts to meter a connection that has just opened. It may have closed again already.
    pub(crate) fn welcome(&mut self, connection: &mut Connection, labeller: Labeller) {
        self.past.add_overhead(Overhead::Connection, connection.link().stats().bytes_sent);
        connection.set_meter(Some(labeller));
    }

    /// All but what the open connections have sent.
    pub(crate) fn tally(&self, handshake_bytes: u64) -> Tally {
        let mut tally = self.past.clone();
        tally.add_overhead(Overhead::Handshakes, handshake_bytes - self.earlier_handshake_bytes);
        tally
    }
}
