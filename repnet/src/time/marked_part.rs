//! One part of a field marked `interpolate`: a vector, a stance, or one field of a struct.

use super::encodings::Encodings;
use crate::store::{AnyColumn, Columns, Mapping};
use repnet_netcore::value::__private::{Part, PartKind};
use repnet_netcore::value::Curve;
use repnet_netcore::{ActorIndex, BitWriter};
use repnet_reppropagate::component::Field;
use repnet_reppropagate::{ComponentId, Condition, Facts, Replicate};
use repnet_timeline::Pose;
use std::any::TypeId;

pub(super) struct MarkedPart {
    pub(super) type_id: TypeId,
    pub(super) component: ComponentId,
    pub(super) field: usize,
    /// Its place among the field's parts, and how many those are.
    nth: usize,
    pub(super) field_parts: usize,
    kind: PartKind,
    pub(super) is_predicted: bool,
    pub(super) condition: Condition,
    /// The revision that added the field, or its component.
    pub(super) since: u32,
    read: Read,
}

type Read = fn(&MarkedPart, &dyn AnyColumn, ActorIndex, Option<&mut BitWriter>) -> Option<[f64; 4]>;

impl MarkedPart {
    /// Those of a type with these `fields`, in their order.
    pub(super) fn all<T: Replicate, M: Mapping<Wire = T>>(
        component: ComponentId,
        fields: &[Field],
    ) -> impl Iterator<Item = Self> {
        let parts = T::INTERPOLATED.iter().flat_map(|&(field, _)| {
            kinds::<T>(field).into_iter().enumerate().map(move |(nth, kind)| (field, nth, kind))
        });
        parts.map(move |(field, nth, kind)| Self {
            type_id: TypeId::of::<T>(),
            component,
            field,
            nth,
            field_parts: kinds::<T>(field).len(),
            kind,
            is_predicted: T::PREDICTED.contains(&field),
            condition: fields[field].condition(),
            since: fields[field].since().max(T::SINCE_REVISION),
            read: |part, column, actor, bytes| {
                let read = |value: &T| T::drawn_part(value, part.field, part.nth, bytes);
                Some(M::read(column.typed()?.get(actor)?, read))
            },
        })
    }

    /// The first revision in which a type has a part that is held, if it has any.
    pub(super) fn first_held<T: Replicate>() -> Option<u32> {
        let holds = |&field: &usize| kinds::<T>(field).into_iter().any(is_held);
        let held = T::INTERPOLATED.iter().map(|&(field, _)| field).filter(holds);
        held.map(|field| T::fields()[field].since().max(T::SINCE_REVISION)).min()
    }

    pub(super) fn is_held(&self) -> bool {
        is_held(self.kind)
    }

    /// Whether its pose only stands for one of the actor's [`Encodings`].
    pub(super) fn is_bytes(&self) -> bool {
        self.kind == PartKind::Bytes
    }

    /// Whether a copy with these facts is being sent it, on a link that speaks `revision`.
    pub(super) fn is_sent(&self, facts: Facts, revision: Option<u32>) -> bool {
        facts.admits(self.condition) && revision.is_none_or(|spoken| self.since <= spoken)
    }

    /// As an actor has it, quantized. `key` is its own.
    #[inline]
    pub(super) fn pose(&self, columns: &Columns, actor: ActorIndex, key: usize) -> Option<Pose> {
        let axes = (self.read)(self, &columns[self.component.into()], actor, None)?;
        match self.kind {
            PartKind::Axes(curve) => Some(Pose::new(curve, axes)),
            PartKind::Bytes => Encodings::pose(columns, actor, key),
        }
    }

    /// As `value` has it, quantized. A copy has no pose for bytes.
    pub(super) fn pose_in<T: Replicate>(&self, value: &T) -> Option<Pose> {
        debug_assert_eq!(self.type_id, TypeId::of::<T>());
        let PartKind::Axes(curve) = self.kind else { return None };
        Some(Pose::new(curve, T::drawn_part(value, self.field, self.nth, None)))
    }

    /// Gives a part of bytes a pose for what an actor now has.
    pub(super) fn note_bytes(&self, columns: &mut Columns, actor: ActorIndex, key: usize) {
        if columns[self.component.into()].contains(actor) {
            Encodings::note(columns, actor, key, |columns, out| {
                (self.read)(self, &columns[self.component.into()], actor, Some(out));
            });
        }
    }

    /// What one of an actor's poses makes of it.
    #[inline]
    pub(super) fn posed<'a>(
        &self,
        columns: &'a Columns,
        actor: ActorIndex,
        pose: Option<Pose>,
    ) -> Part<'a> {
        let posed = pose.and_then(|pose| match self.kind {
            PartKind::Axes(_) => Some(Part::Axes(pose.axes())),
            PartKind::Bytes => Encodings::bytes(columns, actor, pose).map(Part::Bytes),
        });
        posed.unwrap_or(Part::Unchanged)
    }
}

fn kinds<T: Replicate>(field: usize) -> Vec<PartKind> {
    let mut kinds = Vec::new();
    T::drawn_kinds(field, &mut kinds);
    kinds
}

fn is_held(kind: PartKind) -> bool {
    matches!(kind, PartKind::Axes(Curve::Held) | PartKind::Bytes)
}
