//! An actor, but for its components. Of its settings it has only those that a new actor lacks.

use super::Stored;
use crate::Scope;
use crate::replay::stored::{Cursor, Flaw};
use crate::world::{ActorSettings, SettingFlags};
use repnet_netcore::ActorId;

/// Each one's number is its place here.
const SCOPES: [Scope; 4] = [Scope::Distance, Scope::Always, Scope::OwnerOnly, Scope::Nobody];
// The bits of a record's mask, above its scope.
const UNREPLICATED: u32 = 1 << 2;
const PLACED: u32 = 1 << 3;
const FLAGS_SHIFT: u32 = 4;
const SETTINGS_SHIFT: u32 = FLAGS_SHIFT + u8::BITS;

#[derive(Clone, Copy, Debug)]
pub(in crate::save) struct Identity {
    pub(in crate::save) id: ActorId,
    /// Its place among the file's types.
    pub(in crate::save) kind: usize,
    pub(in crate::save) is_replicated: bool,
    pub(in crate::save) is_placed: bool,
}

#[derive(Debug)]
pub(in crate::save) struct ActorRecord {
    pub(in crate::save) identity: Identity,
    /// What it lends is named by places among the file's types.
    pub(in crate::save) settings: ActorSettings,
}

/// A setting that is stored only where it is set.
trait Sparse {
    fn is_set(&self) -> bool;
    fn put_set(&self, out: &mut Vec<u8>);
    fn take_set(&mut self, input: &mut Cursor<'_>) -> Result<(), Flaw>;
}

impl<T: Stored> Sparse for Option<T> {
    fn is_set(&self) -> bool {
        self.is_some()
    }

    fn put_set(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(out));
    }

    fn take_set(&mut self, input: &mut Cursor<'_>) -> Result<(), Flaw> {
        T::take(input).map(|value| *self = Some(value))
    }
}

impl<T: Stored> Sparse for Vec<T> {
    fn is_set(&self) -> bool {
        !self.is_empty()
    }

    fn put_set(&self, out: &mut Vec<u8>) {
        self.put(out);
    }

    fn take_set(&mut self, input: &mut Cursor<'_>) -> Result<(), Flaw> {
        Self::take(input).map(|items| *self = items)
    }
}

/// The settings in the order of their bits, which is part of the format.
macro_rules! in_order {
    ($settings:expr, $($borrow:tt)*) => {{
        let settings = $settings;
        let all: [$($borrow)* dyn Sparse; 15] = [
            $($borrow)* settings.location,
            $($borrow)* settings.cull_distance_squared,
            $($borrow)* settings.priority,
            $($borrow)* settings.updates_per_second,
            $($borrow)* settings.owner,
            $($borrow)* settings.instigator,
            $($borrow)* settings.parent,
            $($borrow)* settings.socket,
            $($borrow)* settings.level,
            $($borrow)* settings.groups,
            $($borrow)* settings.field_groups,
            $($borrow)* settings.chosen,
            $($borrow)* settings.switches,
            $($borrow)* settings.last_sub_object,
            $($borrow)* settings.lent,
        ];
        all
    }};
}

impl Stored for ActorRecord {
    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        let Identity { id, kind, is_replicated, is_placed } = self.identity;
        let settings = in_order!(&self.settings, &);
        let set = settings.iter().rev().fold(0, |bits, it| bits << 1 | u32::from(it.is_set()));
        let scope =
            SCOPES.iter().position(|&scope| scope == self.settings.scope).unwrap_or(0) as u32;
        let life =
            if is_replicated { 0 } else { UNREPLICATED } | if is_placed { PLACED } else { 0 };
        let flags = u32::from(self.settings.flags.bits()) << FLAGS_SHIFT;
        id.put(out);
        kind.put(out);
        (scope | life | flags | set << SETTINGS_SHIFT).put(out);
        if set != 0 {
            settings
                .iter()
                .filter(|setting| setting.is_set())
                .for_each(|setting| setting.put_set(out));
        }
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        let (id, kind, mask) = (ActorId::take(input)?, usize::take(input)?, u32::take(input)?);
        let mut settings = ActorSettings {
            scope: SCOPES[mask as usize % SCOPES.len()],
            flags: SettingFlags::from_bits_retain((mask >> FLAGS_SHIFT) as u8),
            ..ActorSettings::default()
        };
        let mut set = mask >> SETTINGS_SHIFT;
        for setting in in_order!(&mut settings, &mut) {
            if set & 1 == 1 {
                setting.take_set(input)?;
            }
            set >>= 1;
        }
        if set != 0 {
            return Err(Flaw::Damage("an actor has an unknown setting"));
        }
        let (is_replicated, is_placed) = (mask & UNREPLICATED == 0, mask & PLACED != 0);
        Ok(Self { identity: Identity { id, kind, is_replicated, is_placed }, settings })
    }
}
