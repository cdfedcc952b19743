//! Encoding a call.

use crate::envelope::{CallId, Header, Kind, write_header, write_prefix};
use crate::storage::{Storage, Stored};
use crate::table::Entry;
use crate::{CallConfig, CallError, CallTable, Declaration, Rpc, Target};
use bytes::Bytes;
use repnet_netcore::link::LaneId;
use repnet_netcore::memory::Peak;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorId, BitWriter, Tick};
use std::fmt;

/// A call that is encoded once, for any number of connections. Cloning is cheap.
#[derive(Clone)]
pub struct Outgoing {
    /// The envelope, and then the ids of the actors that it waits for.
    stored: Stored,
    envelope_bytes: u32,
    pub(crate) lane: LaneId,
    declaration: &'static Declaration,
    // Not an `Option`, which would take a call past one cache line.
    actor: ActorId,
    has_actor: bool,
    clamped: bool,
}

impl Outgoing {
    /// The whole envelope, as [`CallTable::decode`] reads it.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.envelope_and_awaited().0
    }

    /// Its arguments, as [`Value::write`](crate::Value::write) wrote them and [`CallTable::assemble`] reads them.
    pub fn arguments(&self) -> &[u8] {
        Header::read(self.as_bytes()).map_or(&[], |header| header.arguments)
    }

    /// The size of the envelope.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.envelope_bytes as usize
    }

    /// How its type travels.
    #[inline]
    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    /// The actor that it was made on. `None` for a message.
    #[inline]
    pub fn actor(&self) -> Option<ActorId> {
        self.has_actor.then_some(self.actor)
    }

    /// The actors that its arguments name, if it asks to wait for them or is a server's reply.
    #[inline]
    pub fn awaits(&self) -> impl ExactSizeIterator<Item = ActorId> {
        let (ids, _) = self.envelope_and_awaited().1.as_chunks();
        ids.iter().map(|&id| ActorId::from_bits(u64::from_le_bytes(id)))
    }

    /// The same call as a message. Use it for a reply whose actor the asker is not going to have.
    pub fn without_actor(&self) -> Self {
        let header = Header::read(self.as_bytes()).expect("an encoder wrote it");
        let mut out = BitWriter::new();
        write_header((header.kind, header.id), None, header.tick, &mut out);
        out.write_bytes(header.arguments);
        let envelope_bytes = out.as_bytes().len() as u32;
        out.write_bytes(self.envelope_and_awaited().1);
        let stored = Stored::Shared(Bytes::copy_from_slice(out.as_bytes()));
        Self { stored, envelope_bytes, has_actor: false, ..*self }
    }

    /// Whether an argument was out of its range, and was clamped.
    #[inline]
    pub fn was_clamped(&self) -> bool {
        self.clamped
    }

    #[inline]
    fn envelope_and_awaited(&self) -> (&[u8], &[u8]) {
        self.stored.as_bytes().split_at(self.envelope_bytes as usize)
    }

    /// The envelope, with no copy if it is a long one.
    pub(crate) fn to_shared(&self) -> Bytes {
        match &self.stored {
            Stored::Shared(bytes) => bytes.slice(..self.as_bytes().len()),
            Stored::Inline { .. } => Bytes::copy_from_slice(self.as_bytes()),
        }
    }

    /// Makes `out` the envelope behind a prefix that names `awaited`.
    pub(crate) fn write_with_prefix(&self, awaited: &[ActorId], out: &mut BitWriter) {
        out.clear();
        write_prefix(awaited, out);
        out.write_bytes(self.as_bytes());
    }
}

impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct(self.declaration.name);
        call.field("actor", &self.actor()).field("bytes", &self.len()).finish_non_exhaustive()
    }
}

/// Encodes calls, and keeps its memory from one to the next.
pub struct CallEncoder {
    limit_bytes: usize,
    max_nesting: u32,
    scratch: BitWriter,
    awaited: Vec<ActorId>,
    storage: Storage,
    /// Of `scratch`.
    peak: Peak,
}

impl CallEncoder {
    /// The most that an envelope adds to the arguments, apart from the ids of awaited actors.
    pub const MAX_HEADER_BYTES: usize = 48;

    /// An encoder with these limits on the size and the nesting of arguments.
    pub fn new(config: &CallConfig) -> Self {
        Self {
            limit_bytes: config.max_call_bytes.min(u32::MAX as usize - Self::MAX_HEADER_BYTES),
            max_nesting: config.max_nesting,
            scratch: BitWriter::new().with_max_nesting(config.max_nesting),
            awaited: Vec::new(),
            storage: Storage::default(),
            peak: Peak::default(),
        }
    }

    /// Encodes a call made at `tick` on `actor`, or a message if there is none.
    ///
    /// # Errors
    /// If the type is not in the table, or the arguments are too large or have no encoding.
    #[inline(always)]
    pub fn encode<T: Rpc, W>(
        &mut self,
        table: &CallTable<W>,
        actor: Option<ActorId>,
        tick: Tick,
        arguments: &T,
    ) -> Result<Outgoing, CallError> {
        let name = T::DECLARATION.name;
        let (id, entry) = table.find::<T>().ok_or(CallError::NotRegistered { name })?;
        self.encode_value(entry, (Kind::Call, id), actor, tick, arguments)
    }

    /// Encodes an envelope of any kind. `arguments` are what that kind has in their place.
    #[inline(always)]
    pub(crate) fn encode_value<W>(
        &mut self,
        entry: &Entry<W>,
        (kind, id): (Kind, CallId),
        actor: Option<ActorId>,
        tick: Tick,
        arguments: &impl Value,
    ) -> Result<Outgoing, CallError> {
        let (declaration, name) = (entry.declaration, entry.declaration.name);
        let (limit_bytes, waits) = match kind {
            Kind::Call | Kind::Request(_) => (self.limit_bytes, declaration.waits_for_references),
            Kind::Reply(_) => (self.limit_bytes, declaration.target == Target::Server),
            Kind::Notice(_) => (usize::MAX, false),
        };

        let out = &mut self.scratch;
        out.clear();
        write_header((kind, id), actor, tick, out);
        let header_bytes = out.as_bytes().len();
        debug_assert!(header_bytes <= Self::MAX_HEADER_BYTES);
        let fit = arguments.write(&Format::EXACT, out);
        let bytes = out.as_bytes().len() - header_bytes;
        self.peak.note(bytes);
        if fit.is_failed() {
            return Err(CallError::Unencodable { name, cause: out.failure() });
        }
        if bytes > limit_bytes {
            self.scratch = BitWriter::new().with_max_nesting(self.max_nesting);
            return Err(CallError::TooLarge { name, bytes, limit_bytes });
        }

        let awaited = &mut self.awaited;
        awaited.clear();
        if waits {
            arguments.references(&mut |named| awaited.push(named.actor()));
            awaited.sort_unstable();
            awaited.dedup();
            out.align();
            awaited.iter().for_each(|actor| out.write_bits(actor.to_bits(), u64::BITS));
        }
        Ok(Outgoing {
            stored: self.storage.store(out),
            envelope_bytes: (header_bytes + bytes) as u32,
            lane: entry.lane,
            declaration,
            actor: actor.unwrap_or_default(),
            has_actor: actor.is_some(),
            clamped: fit.is_clamped(),
        })
    }

    /// Gives back the memory of a burst of calls that is over. Call it every few seconds.
    pub fn trim(&mut self) {
        self.storage.trim();
        if let Some(trim) = self.peak.end_period(0) {
            self.scratch = BitWriter::new().with_max_nesting(self.max_nesting);
            self.awaited.clear();
            trim.vec(&mut self.awaited);
        }
    }
}

impl fmt::Debug for CallEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallEncoder")
            .field("max_call_bytes", &self.limit_bytes)
            .finish_non_exhaustive()
    }
}
