use crate::{Check, Declaration, Incoming, Rpc, TableError, Validate};
use foldhash::HashMap;
use repnet_netcore::link::LaneId;
use repnet_netcore::value::{Format, Schema};
use repnet_netcore::{BitReader, DecodeError};
use smallbox::{SmallBox, smallbox};
use std::any::{Any, TypeId};
use std::fmt;

/// The lane that calls leave free for the game's own messages.
pub const CONTROL_LANE: LaneId = LaneId::new(0);
/// Carries the unreliable calls that cannot share one packet with the state that they need.
pub(crate) const OVERFLOW_LANE: LaneId = LaneId::new(1);
const RESERVED_LANES: usize = 2;
const MAX_LANES: usize = 64;

/// Arguments of up to 48 B need no allocation.
pub(crate) type Arguments = SmallBox<dyn Any + Send, [u64; 6]>;

/// A type of call within one [`CallTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallId(pub(crate) u32);

pub(crate) struct Entry<W> {
    type_id: TypeId,
    pub(crate) declaration: &'static Declaration,
    pub(crate) lane: LaneId,
    schema: fn(&Format) -> Schema,
    pub(crate) read: fn(&mut BitReader<'_>) -> Result<Arguments, DecodeError>,
    validate: fn(&dyn Any, &Check<'_, W>) -> bool,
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
                schema: T::schema,
                read: |input| Ok(smallbox!(T::read(&Format::EXACT, input)?)),
                validate: |call, check| call.downcast_ref().is_some_and(|c: &T| c.validate(check)),
            });
        }
        self
    }

    /// Numbers the calls and their lanes by name.
    ///
    /// # Errors
    /// If two types have one wire name, or the calls name more than 62 lanes.
    pub fn build(self) -> Result<CallTable<W>, TableError> {
        let mut entries = self.entries;
        entries.sort_by_key(|entry| entry.declaration.name);
        let names = || entries.iter().map(|entry| entry.declaration.name);
        if let Some((name, _)) = names().zip(names().skip(1)).find(|(a, b)| a == b) {
            return Err(TableError::DuplicateName { name });
        }

        let mut lanes: Vec<_> = entries.iter().map(|entry| entry.declaration.lane).collect();
        lanes.sort_unstable();
        lanes.dedup();
        let limit = MAX_LANES - RESERVED_LANES;
        if lanes.len() > limit {
            return Err(TableError::TooManyLanes { count: lanes.len(), limit });
        }
        for entry in entries.iter_mut().filter(|entry| entry.declaration.reliable) {
            let place = lanes.partition_point(|&lane| lane < entry.declaration.lane);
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
        let line = |(call, arguments): (&Declaration, Schema)| {
            let Declaration { name, target, reliable, lane, .. } = call;
            let delivery = if *reliable { "reliable" } else { "unreliable" };
            format!("{name}: {target:?}, {delivery}, lane \"{lane}\", {arguments}\n")
        };
        self.declarations().map(line).collect()
    }

    /// Each call's declaration and the type of its arguments, in order of name.
    pub fn declarations(&self) -> impl Iterator<Item = (&'static Declaration, Schema)> {
        self.entries.iter().map(|entry| (entry.declaration, (entry.schema)(&Format::EXACT)))
    }

    /// Runs the check of a call from the server. [`admit_with`](Self::admit_with) does that and
    /// the rest of an admission.
    pub fn validate(&self, call: &Incoming, world: &W) -> bool {
        self.passes(call, &Check::new(world, None, call.actor(), call.tick()))
    }

    /// Runs a call's check in these circumstances.
    #[doc(hidden)]
    pub fn passes(&self, call: &Incoming, check: &Check<'_, W>) -> bool {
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
