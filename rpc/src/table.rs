use crate::envelope::{CallId, Header, Kind};
use crate::incoming::{Arguments, Incoming};
use crate::requests::{Notice, ReplyType};
use crate::{Admission, Check, Declaration, Owner, Rejection, Rpc, TableError, Validate};
use foldhash::HashMap;
use repnet_netcore::link::LaneId;
use repnet_netcore::sorted;
use repnet_netcore::value::{DEFAULT_MAX_NESTING, Format, Schema, Value};
use repnet_netcore::{ActorId, BitReader, DecodeError, PlayerId, Tick};
use smallbox::smallbox;
use std::any::{Any, TypeId};
use std::borrow::Borrow;
use std::fmt;

/// The lane that calls leave free for the game's own messages.
pub const CONTROL_LANE: LaneId = LaneId::new(0);
/// Carries the unreliable calls that cannot share one packet with the state that they need.
pub(crate) const OVERFLOW_LANE: LaneId = LaneId::new(1);
const RESERVED_LANES: usize = 2;
const MAX_LANES: usize = 64;

pub(crate) struct Entry<W> {
    type_id: TypeId,
    pub(crate) declaration: &'static Declaration,
    pub(crate) lane: LaneId,
    pub(crate) reply: Option<ReplyType>,
    schema: fn(&Format) -> Schema,
    read: fn(&mut BitReader<'_>) -> Result<Arguments, DecodeError>,
    validate: fn(&dyn Any, &Check<'_, W>) -> bool,
}

fn read_value<T: Value + Send + 'static>(
    input: &mut BitReader<'_>,
) -> Result<Arguments, DecodeError> {
    Ok(smallbox!(T::read(&Format::EXACT, input)?))
}

/// Collects the types of a [`CallTable`], in any order.
#[must_use]
pub struct CallTableBuilder<W = ()> {
    entries: Vec<Entry<W>>,
}

impl<W> Default for CallTableBuilder<W> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

impl<W> CallTableBuilder<W> {
    /// Adds a type of call. Adding one twice changes nothing.
    pub fn rpc<T: Rpc + Validate<W>>(mut self) -> Self {
        if self.entries.iter().all(|entry| entry.type_id != TypeId::of::<T>()) {
            self.entries.push(Entry {
                type_id: TypeId::of::<T>(),
                declaration: const { &T::DECLARATION },
                lane: OVERFLOW_LANE,
                reply: T::REPLY,
                schema: T::schema,
                read: read_value::<T>,
                validate: |call, check| {
                    call.downcast_ref().is_some_and(|call: &T| call.validate(check))
                },
            });
        }
        self
    }

    /// Numbers the calls and their lanes by the revision that added them, and then by name. An older
    /// revision's numbers are therefore a prefix of a newer one's.
    ///
    /// # Errors
    /// If two types have one wire name, or the calls name more than 62 lanes.
    pub fn build(self) -> Result<CallTable<W>, TableError> {
        let mut entries = self.entries;
        sorted::sort_by_key(&mut entries, |entry| entry.declaration.name);
        let names = || entries.iter().map(|entry| entry.declaration.name);
        if let Some((name, _)) = names().zip(names().skip(1)).find(|(a, b)| a == b) {
            return Err(TableError::DuplicateName { name });
        }

        sorted::sort_by_key(&mut entries, |entry| entry.declaration.since);

        let named = entries.iter().map(|entry| (entry.declaration.lane, entry.declaration.since));
        let mut lanes = Vec::from_iter(named);
        sorted::sort_by(&mut lanes, Ord::cmp);
        lanes.dedup_by_key(|&mut (lane, _)| lane);
        sorted::sort_by_key(&mut lanes, |&(_, since)| since);
        let limit = MAX_LANES - RESERVED_LANES;
        if lanes.len() > limit {
            return Err(TableError::TooManyLanes { count: lanes.len(), limit });
        }
        for entry in entries.iter_mut().filter(|entry| entry.declaration.reliable) {
            let place =
                lanes.iter().take_while(|&&(lane, _)| lane != entry.declaration.lane).count();
            entry.lane = LaneId::new((RESERVED_LANES + place) as u8);
        }

        let ids = entries.iter().zip(0..).map(|(entry, id)| (entry.type_id, CallId(id))).collect();
        Ok(CallTable { entries, ids, lanes: (RESERVED_LANES + lanes.len()) as u8 })
    }
}

/// The types of call that two ends agree on. Their checks see a world of type `W`.
pub struct CallTable<W = ()> {
    entries: Vec<Entry<W>>,
    ids: HashMap<TypeId, CallId>,
    lanes: u8,
}

impl<W> CallTable<W> {
    /// Starts an empty table.
    pub fn builder() -> CallTableBuilder<W> {
        CallTableBuilder::default()
    }

    /// How many lanes a link needs for these calls, [`CONTROL_LANE`] included.
    pub fn lanes(&self) -> u8 {
        self.lanes
    }

    /// A text that differs whenever two tables do not understand each other, with a line for each
    /// call. Compare it, or a hash of it, with the peer's before the first call.
    pub fn describe(&self) -> String {
        self.describe_at_revision(u32::MAX)
    }

    /// Like [`describe`](Self::describe), for two ends that speak `revision`, the lower of theirs.
    pub fn describe_at_revision(&self, revision: u32) -> String {
        let line = |(call, arguments): (&Declaration, Schema)| {
            let Declaration { name, target, reliable, lane, .. } = call;
            let delivery = if *reliable { "reliable" } else { "unreliable" };
            let reply = self.reply_schema(name).map(|reply| format!(", reply {reply}"));
            let reply = reply.unwrap_or_default();
            let since =
                if call.since == 0 { String::new() } else { format!(", since {}", call.since) };
            format!("{name}: {target:?}, {delivery}, lane \"{lane}\", {arguments}{reply}{since}\n")
        };
        self.declarations().filter(|(call, _)| call.since <= revision).map(line).collect()
    }

    /// Each call's declaration and the type of its arguments, in order of revision and name.
    pub fn declarations(&self) -> impl Iterator<Item = (&'static Declaration, Schema)> {
        self.entries.iter().map(|entry| (entry.declaration, (entry.schema)(&Format::EXACT)))
    }

    /// The type of the reply to the call with this wire name, if it is a request.
    pub fn reply_schema(&self, name: &str) -> Option<Schema> {
        let entry = self.entries.iter().find(|entry| entry.declaration.name == name)?;
        Some((entry.reply?.schema)(&Format::EXACT))
    }

    /// Reads what [`Outgoing::as_bytes`](crate::Outgoing::as_bytes) gave, with the default limit on nesting.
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
        self.read_arguments(&Header::read(bytes)?, levels)
    }

    /// Makes a call from parts that were kept apart, as in a recording. `number` is its place in
    /// [`declarations`](Self::declarations), and its [`arguments`](crate::Outgoing::arguments) may nest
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
        self.read_arguments(&Header::new(id, actor, tick, arguments), levels)
    }

    #[inline(always)]
    pub(crate) fn read_arguments(
        &self,
        header: &Header<'_>,
        max_nesting: u32,
    ) -> Result<Incoming, DecodeError> {
        let entry = self.entry(header.id).ok_or(DecodeError::Invalid("call id"))?;
        let mut input = BitReader::new(header.arguments).with_max_nesting(max_nesting);
        let read = match (header.kind, &entry.reply) {
            (Kind::Call, _) | (Kind::Request(_), Some(_)) => entry.read,
            (Kind::Reply(_), Some(reply)) => reply.read,
            (Kind::Notice(_), Some(_)) => read_value::<Notice>,
            (_, None) => return Err(DecodeError::Invalid("kind of call: its type has no reply")),
        };
        let arguments = read(&mut input)?;
        if !input.rest().is_empty() {
            return Err(DecodeError::Invalid("bytes after a call's arguments"));
        }
        Ok(Incoming::new(header, entry.declaration, arguments))
    }

    /// Checks a call from a client: that it is a server call, that its sender owns its actor, and
    /// then its own check. Do this just before it runs, since the calls before it change the world.
    ///
    /// It is [`admit_with`](Self::admit_with) for a client with one player.
    ///
    /// # Errors
    /// If the call must not run. The [`Rejection`] says whether to disconnect its sender too.
    pub fn admit(
        &self,
        call: &Incoming,
        sender: PlayerId,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
    ) -> Result<(), Rejection> {
        self.judge(call, Admission::from_client(&[sender]), world, owner_of, |_, _| Some(()))
    }

    /// Decides whether a call from anywhere may run. Do this just before it runs, since the calls
    /// before it change the world. In order, the call must:
    ///
    /// 1. pass [`Admission::screen`];
    /// 2. be a message, or have an actor that `owner_of` knows;
    /// 3. if it is from a client, have a player there who is its sender;
    /// 4. pass its own check;
    /// 5. pass `accept`, the game's check of every call. That turns it into whatever the game
    ///    runs, or gives `None` to the same effect as a failure of its own check.
    ///
    /// The asker of a request that fails is told that it was refused, so `accept` must not act on it.
    ///
    /// ```
    /// use repnet_rpc::*;
    ///
    /// #[derive(Rpc)]
    /// #[rpc(server)]
    /// struct Jump;
    ///
    /// let table = CallTable::builder().rpc::<Jump>().build()?;
    /// let mut encoder = CallEncoder::new(&CallConfig::default());
    /// let sent = encoder.encode(&table, Some(ActorId::from_bits(7)), Tick::new(1), &Jump)?;
    ///
    /// let players = [PlayerId::new(1), PlayerId::new(2)];
    /// let (_call, sender) = table.admit_with(
    ///     table.decode(sent.as_bytes())?,
    ///     Admission::from_client(&players).max_call_bytes(1024),
    ///     &(),
    ///     |_actor| Owner::Player(players[1]),
    ///     |call, check| Some((call, check.sender())),
    /// )?;
    /// assert_eq!(sender, Some(players[1]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the call must not run. The [`Rejection`] says whether to disconnect its sender too.
    #[inline(always)]
    pub fn admit_with<T>(
        &self,
        call: Incoming,
        admission: Admission<'_>,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
        accept: impl FnOnce(Incoming, &Check<'_, W>) -> Option<T>,
    ) -> Result<T, Rejection> {
        self.judge(call, admission, world, owner_of, accept)
    }

    #[inline(always)]
    fn judge<C: Borrow<Incoming>, T>(
        &self,
        held: C,
        admission: Admission<'_>,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
        accept: impl FnOnce(C, &Check<'_, W>) -> Option<T>,
    ) -> Result<T, Rejection> {
        let call = held.borrow();
        let (declaration, refuser) = (call.declaration(), call.refuser().cloned());
        let refuse = |rejection: &Rejection| {
            refuser.iter().for_each(|refuser| refuser.refuse(rejection.reason().into()))
        };
        let sender = admission.sender_of(call, owner_of).inspect_err(refuse)?;
        let check = Check::new(world, sender, call.actor(), admission.tick_of(call));
        let accepted = if self.passes(call, &check) { accept(held, &check) } else { None };
        accepted.ok_or_else(|| admission.reject_invalid(declaration, sender)).inspect_err(refuse)
    }

    /// Runs the check of a call from the server. [`admit_with`](Self::admit_with) does that and
    /// the rest of an admission.
    pub fn validate(&self, call: &Incoming, world: &W) -> bool {
        self.passes(call, &Check::new(world, None, call.actor(), call.tick()))
    }

    /// Runs a call's check in these circumstances.
    fn passes(&self, call: &Incoming, check: &Check<'_, W>) -> bool {
        self.entry(call.id).is_some_and(|entry| (entry.validate)(&*call.arguments, check))
    }

    #[inline]
    pub(crate) fn find<T: Rpc>(&self) -> Option<(CallId, &Entry<W>)> {
        let id = *self.ids.get(&TypeId::of::<T>())?;
        Some((id, self.entry(id)?))
    }

    pub(crate) fn entry(&self, id: CallId) -> Option<&Entry<W>> {
        self.entries.get(id.0 as usize)
    }
}

impl<W> fmt::Debug for CallTable<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| entry.declaration.name)).finish()
    }
}

impl<W> fmt::Debug for CallTableBuilder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| entry.declaration.name)).finish()
    }
}
