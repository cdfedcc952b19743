//! A call in bytes.
//!
//! An envelope is a varint of the call's id times four, plus two if it has an actor; the actor; the
//! tick as a varint; and the arguments. One for a connection that must wait for other actors first
//! has a prefix: a varint of their count times two, plus one; their ids; and padding to a byte.
//!
//! No prefix has a count of 0. That byte, behind any prefix, starts another [`Kind`] of envelope:
//! varints of the kind and of the asker's number for the request, and then an envelope as above.

use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorId, BitReader, BitWriter, DecodeError, Tick};

const HAS_PREFIX: u64 = 1;
const HAS_ACTOR: u64 = 2;
const OTHER_KIND: u64 = HAS_PREFIX;

/// A type of call within one [`CallTable`](crate::CallTable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallId(pub(crate) u32);

/// What an envelope is. All but a plain call have the asker's number for a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Call,
    Request(u64),
    /// It has the request's id, and the reply in place of arguments.
    Reply(u64),
    /// Likewise, with why there is no reply.
    Notice(u64),
}

impl Kind {
    #[inline(always)]
    fn write(self, out: &mut BitWriter) {
        let (code, number) = match self {
            Self::Call => return,
            Self::Request(number) => (0, number),
            Self::Reply(number) => (1, number),
            Self::Notice(number) => (2, number),
        };
        [OTHER_KIND, code, number].into_iter().for_each(|part| out.write_varint(part));
    }

    /// Reads what follows [`OTHER_KIND`].
    fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let kind = match input.read_varint()? {
            0 => Self::Request,
            1 => Self::Reply,
            2 => Self::Notice,
            _ => return Err(DecodeError::Invalid("kind of call")),
        };
        input.read_varint().map(kind)
    }
}

/// Writes what [`Header::read`] reads, for a call that waits for no other actor.
#[inline(always)]
pub(crate) fn write_header(
    (kind, id): (Kind, CallId),
    actor: Option<ActorId>,
    tick: Tick,
    out: &mut BitWriter,
) {
    kind.write(out);
    out.write_varint(u64::from(id.0) << 2 | if actor.is_some() { HAS_ACTOR } else { 0 });
    if let Some(actor) = actor {
        let _ = actor.write(&Format::EXACT, out);
    }
    out.write_varint(tick.get());
    out.align();
}

/// Writes what goes before the header of a call that waits for `awaited`.
pub(crate) fn write_prefix(awaited: &[ActorId], out: &mut BitWriter) {
    debug_assert!(!awaited.is_empty(), "an empty prefix would start another kind of envelope");
    out.write_varint((awaited.len() as u64) << 1 | HAS_PREFIX);
    for actor in awaited {
        let _ = actor.write(&Format::EXACT, out);
    }
    out.align();
}

/// What stands before a call's arguments.
pub(crate) struct Header<'a> {
    awaited: &'a [u8],
    awaited_count: u64,
    pub(crate) kind: Kind,
    pub(crate) id: CallId,
    pub(crate) actor: Option<ActorId>,
    pub(crate) tick: Tick,
    pub(crate) arguments: &'a [u8],
}

impl<'a> Header<'a> {
    /// That of a call which waits for no other actor.
    pub(crate) fn new(id: CallId, actor: Option<ActorId>, tick: Tick, arguments: &'a [u8]) -> Self {
        Self { awaited: &[], awaited_count: 0, kind: Kind::Call, id, actor, tick, arguments }
    }

    #[inline(always)]
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut input = BitReader::new(bytes);
        let mut tag = input.read_varint()?;
        let (awaited, mut awaited_count, mut kind) = (input.rest(), 0, Kind::Call);
        if tag & HAS_PREFIX != 0 {
            if tag != OTHER_KIND {
                awaited_count = tag >> 1;
                input = BitReader::new(skip_actors(awaited, awaited_count)?);
                tag = input.read_varint()?;
            }
            if tag == OTHER_KIND {
                kind = Kind::read(&mut input)?;
                tag = input.read_varint()?;
            }
        }
        let id = u32::try_from(tag >> 2).ok().filter(|_| tag & HAS_PREFIX == 0);
        let id = CallId(id.ok_or(DecodeError::Invalid("call id"))?);
        let actor = (tag & HAS_ACTOR != 0).then(|| ActorId::read(&Format::EXACT, &mut input));
        let (actor, tick) = (actor.transpose()?, Tick::new(input.read_varint()?));
        Ok(Self { awaited, awaited_count, kind, id, actor, tick, arguments: input.rest() })
    }

    #[inline]
    pub(crate) fn awaited(&self) -> impl Iterator<Item = ActorId> {
        let mut input = BitReader::new(self.awaited);
        (0..self.awaited_count).map_while(move |_| ActorId::read(&Format::EXACT, &mut input).ok())
    }
}

#[cold]
fn skip_actors(bytes: &[u8], count: u64) -> Result<&[u8], DecodeError> {
    let mut input = BitReader::new(bytes);
    (0..count).try_for_each(|_| ActorId::read(&Format::EXACT, &mut input).map(drop))?;
    Ok(input.rest())
}

/// The place of an envelope's type of call in [`declarations`](crate::CallTable::declarations), without a look at its
/// arguments. `None` if the bytes do not start as an envelope does.
pub fn call_number(envelope: &[u8]) -> Option<usize> {
    Header::read(envelope).ok().map(|header| header.id.0 as usize)
}

/// The encoded arguments in an envelope, as [`assemble`](crate::CallTable::assemble) takes them. `None`
/// as for [`call_number`].
pub fn call_arguments(envelope: &[u8]) -> Option<&[u8]> {
    Header::read(envelope).ok().map(|header| header.arguments)
}

/// Whether an envelope answers a request, whose [`call_number`] it then has.
pub fn is_answer(envelope: &[u8]) -> bool {
    // Most are told by their first bit.
    envelope.first().is_some_and(|&first| u64::from(first) & HAS_PREFIX != 0)
        && matches!(
            Header::read(envelope),
            Ok(Header { kind: Kind::Reply(_) | Kind::Notice(_), .. })
        )
}
