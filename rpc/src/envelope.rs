//! A call in bytes.
//!
//! An envelope is a varint of the call's id times four, plus two if it has an actor; the actor; the
//! tick as a varint; and the arguments. One for a connection that must wait for other actors first
//! has a prefix: a varint of their count times two, plus one; their ids; and padding to a byte.
//!
//! No prefix has a count of 0. That byte is kept to start other kinds of envelope, such as a reply.

use crate::storage::{Storage, Stored};
use crate::table::{Arguments, CallId};
use crate::{CallConfig, CallError, CallTable, Declaration, Rpc};
use bytes::Bytes;
use repnet_netcore::link::LaneId;
use repnet_netcore::value::DEFAULT_MAX_NESTING;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorId, BitReader, BitWriter, DecodeError, Tick};
use smallbox::SmallBox;
use std::fmt;

const HAS_PREFIX: u64 = 1;
const HAS_ACTOR: u64 = 2;
const OTHER_KIND: u64 = HAS_PREFIX;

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

    /// Its arguments, as [`Value::write`] wrote them and [`CallTable::assemble`] reads them.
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

    /// The actors that its arguments name, if it asks to wait for them.
    #[inline]
    pub fn awaits(&self) -> impl ExactSizeIterator<Item = ActorId> {
        let (ids, _) = self.envelope_and_awaited().1.as_chunks();
        ids.iter().map(|&id| ActorId::from_bits(u64::from_le_bytes(id)))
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
        debug_assert!(!awaited.is_empty(), "an empty prefix would start another kind of envelope");
        out.clear();
        out.write_varint((awaited.len() as u64) << 1 | HAS_PREFIX);
        for actor in awaited {
            let _ = actor.write(&Format::EXACT, out);
        }
        out.align();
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
}

impl CallEncoder {
    /// The most that an envelope adds to the arguments, apart from the ids of awaited actors.
    pub const MAX_HEADER_BYTES: usize = 32;

    /// An encoder with these limits on the size and the nesting of arguments.
    pub fn new(config: &CallConfig) -> Self {
        Self {
            limit_bytes: config.max_call_bytes.min(u32::MAX as usize - Self::MAX_HEADER_BYTES),
            max_nesting: config.max_nesting,
            scratch: BitWriter::new().with_max_nesting(config.max_nesting),
            awaited: Vec::new(),
            storage: Storage::default(),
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
        let declaration = const { &T::DECLARATION };
        let (name, limit_bytes) = (declaration.name, self.limit_bytes);
        let (id, entry) = table.find::<T>().ok_or(CallError::NotRegistered { name })?;

        let out = &mut self.scratch;
        out.clear();
        out.write_varint(u64::from(id.0) << 2 | if actor.is_some() { HAS_ACTOR } else { 0 });
        if let Some(actor) = actor {
            let _ = actor.write(&Format::EXACT, out);
        }
        out.write_varint(tick.get());
        out.align();
        let header_bytes = out.as_bytes().len();
        let fit = arguments.write(&Format::EXACT, out);
        let bytes = out.as_bytes().len() - header_bytes;
        if fit.is_failed() {
            return Err(CallError::Unencodable { name });
        }
        if bytes > limit_bytes {
            self.scratch = BitWriter::new().with_max_nesting(self.max_nesting);
            return Err(CallError::TooLarge { name, bytes, limit_bytes });
        }

        let awaited = &mut self.awaited;
        awaited.clear();
        if declaration.waits_for_references {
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
}

impl fmt::Debug for CallEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallEncoder")
            .field("max_call_bytes", &self.limit_bytes)
            .finish_non_exhaustive()
    }
}

/// What stands before a call's arguments.
pub(crate) struct Header<'a> {
    awaited: &'a [u8],
    awaited_count: u64,
    id: CallId,
    pub(crate) actor: Option<ActorId>,
    pub(crate) tick: Tick,
    arguments: &'a [u8],
}

impl<'a> Header<'a> {
    #[inline(always)]
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut input = BitReader::new(bytes);
        let mut tag = input.read_varint()?;
        let (awaited, mut awaited_count) = (input.rest(), 0);
        if tag & HAS_PREFIX != 0 {
            if tag == OTHER_KIND {
                return Err(DecodeError::Invalid("kind of call: this release has only plain ones"));
            }
            awaited_count = tag >> 1;
            input = BitReader::new(skip_actors(awaited, awaited_count)?);
            tag = input.read_varint()?;
        }
        let id = u32::try_from(tag >> 2).ok().filter(|_| tag & HAS_PREFIX == 0);
        let id = CallId(id.ok_or(DecodeError::Invalid("call id"))?);
        let actor = (tag & HAS_ACTOR != 0).then(|| ActorId::read(&Format::EXACT, &mut input));
        let (actor, tick) = (actor.transpose()?, Tick::new(input.read_varint()?));
        Ok(Self { awaited, awaited_count, id, actor, tick, arguments: input.rest() })
    }

    #[inline]
    pub(crate) fn awaited(&self) -> impl Iterator<Item = ActorId> {
        let mut input = BitReader::new(self.awaited);
        (0..self.awaited_count).map_while(move |_| ActorId::read(&Format::EXACT, &mut input).ok())
    }

    #[inline(always)]
    pub(crate) fn decode<W>(
        &self,
        table: &CallTable<W>,
        max_nesting: u32,
    ) -> Result<Incoming, DecodeError> {
        let entry = table.entry(self.id).ok_or(DecodeError::Invalid("call id"))?;
        let mut input = BitReader::new(self.arguments).with_max_nesting(max_nesting);
        let arguments = (entry.read)(&mut input)?;
        if !input.rest().is_empty() {
            return Err(DecodeError::Invalid("bytes after a call's arguments"));
        }
        let Self { id, actor, tick, .. } = *self;
        Ok(Incoming {
            id,
            declaration: entry.declaration,
            actor,
            tick,
            arguments,
            argument_bytes: self.arguments.len().try_into().unwrap_or(u32::MAX),
        })
    }
}

#[cold]
fn skip_actors(bytes: &[u8], count: u64) -> Result<&[u8], DecodeError> {
    let mut input = BitReader::new(bytes);
    (0..count).try_for_each(|_| ActorId::read(&Format::EXACT, &mut input).map(drop))?;
    Ok(input.rest())
}

/// The place of an envelope's type of call in [`CallTable::declarations`], without a look at its
/// arguments. `None` if the bytes do not start as an envelope does.
pub fn call_number(envelope: &[u8]) -> Option<usize> {
    Header::read(envelope).ok().map(|header| header.id.0 as usize)
}

impl<W> CallTable<W> {
    /// Reads what [`Outgoing::as_bytes`] gave, with the default limit on nesting.
    ///
    /// # Errors
    /// If the bytes are not a call of this table. No correct peer sends such bytes, so close its
    /// connection.
    pub fn decode(&self, bytes: &[u8]) -> Result<Incoming, DecodeError> {
        self.decode_with_max_nesting(bytes, DEFAULT_MAX_NESTING)
    }

    /// Like [`decode`](Self::decode), for arguments that may nest `levels` deep.
    ///
    /// # Errors
    /// As [`decode`](Self::decode).
    #[inline(always)]
    pub fn decode_with_max_nesting(
        &self,
        bytes: &[u8],
        levels: u32,
    ) -> Result<Incoming, DecodeError> {
        Header::read(bytes)?.decode(self, levels)
    }

    /// Makes a call from parts that were kept apart, as in a recording. `number` is its place in
    /// [`declarations`](Self::declarations), and its [`arguments`](Outgoing::arguments) may nest
    /// `levels` deep.
    ///
    /// # Errors
    /// If there is no such call, or the bytes are not its arguments.
    pub fn assemble(
        &self,
        number: usize,
        actor: Option<ActorId>,
        tick: Tick,
        arguments: &[u8],
        levels: u32,
    ) -> Result<Incoming, DecodeError> {
        let id = CallId(number.try_into().or(Err(DecodeError::Invalid("call id")))?);
        let awaited = &[][..];
        Header { awaited, awaited_count: 0, id, actor, tick, arguments }.decode(self, levels)
    }
}

/// A call that has arrived.
pub struct Incoming {
    pub(crate) id: CallId,
    declaration: &'static Declaration,
    actor: Option<ActorId>,
    tick: Tick,
    pub(crate) arguments: Arguments,
    argument_bytes: u32,
}

impl Incoming {
    /// How its type travels.
    #[inline]
    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    /// The actor that it was made on. `None` for a message.
    pub fn actor(&self) -> Option<ActorId> {
        self.actor
    }

    /// The tick at which the sender says that it was made.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The size of its arguments on the wire.
    pub fn argument_bytes(&self) -> usize {
        self.argument_bytes as usize
    }

    /// Its arguments, if it is a `T`.
    pub fn args<T: Rpc>(&self) -> Option<&T> {
        self.arguments.downcast_ref()
    }

    /// Takes its arguments, if it is a `T`.
    pub fn into_args<T: Rpc>(self) -> Option<T> {
        self.arguments.downcast().ok().map(SmallBox::into_inner)
    }
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Not the tick, into which a sender may have packed more: `repnet` adds what its client saw.
        let Self { declaration, actor, argument_bytes, .. } = self;
        let mut call = f.debug_struct(declaration.name);
        call.field("actor", actor).field("argument_bytes", argument_bytes).finish_non_exhaustive()
    }
}
