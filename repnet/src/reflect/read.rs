//! What numbers mean. Replays of every version rely on this arithmetic.

use super::walk::{Allowance, read_len};
use super::{Dynamic, EntryPart, Input, NumberKind, Scope, Unfit};
use repnet_netcore::value::schema::{Member, Node, Pair, Scalar};
use repnet_netcore::value::{Schema, SubObjectRef};
use repnet_netcore::{ActorId, PlayerId, SubObjectId};
use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Duration;

/// Reads one value of each type. If any is unfit, all are [`Dynamic::Unreadable`].
pub(crate) fn read_parts(parts: &[EntryPart], input: impl Input) -> Vec<Dynamic> {
    read_parts_within(parts, input, &mut Allowance::for_actor())
}

/// Like [`read_parts`], and takes what that costs out of `shared`.
pub(super) fn read_parts_within(
    parts: &[EntryPart],
    mut input: impl Input,
    shared: &mut Allowance,
) -> Vec<Dynamic> {
    let granted = Allowance::of(&input).0.min(shared.0);
    let mut reader = Reader { allowance: Allowance(granted), input: &mut input };
    let values = exactly(parts.iter().map(|part| reader.read_part(part)));
    shared.0 -= granted - reader.allowance.0;
    values.unwrap_or_else(|_| vec![Dynamic::Unreadable; parts.len()])
}

/// Collects with no room to spare, which for one value would be three times its size.
fn exactly<T>(values: impl Iterator<Item = Result<T, Unfit>>) -> Result<Vec<T>, Unfit> {
    let mut values = values.collect::<Result<Vec<_>, _>>()?;
    values.shrink_to_fit();
    Ok(values)
}

struct Reader<'a, I> {
    allowance: Allowance,
    input: &'a mut I,
}

impl<I: Input> Reader<'_, I> {
    fn read_part(&mut self, part: &EntryPart) -> Result<Dynamic, Unfit> {
        Ok(match part {
            EntryPart::Value(schema) => self.read(schema, &Scope::default())?,
            EntryPart::Count => {
                Dynamic::Unsigned((self.lone_number(NumberKind::Count)? as u64).into())
            }
            EntryPart::Floor => Dynamic::Signed(self.lone_number(NumberKind::Floor)?.into()),
        })
    }

    fn lone_number(&mut self, kind: NumberKind) -> Result<i64, Unfit> {
        self.allowance.spend()?;
        self.input.number(kind)
    }

    fn read(&mut self, schema: &Schema, scope: &Scope<'_>) -> Result<Dynamic, Unfit> {
        self.allowance.spend()?;
        let (node, scope) = &scope.enter(schema)?;
        match node {
            Node::Scalar(kind) => scalar(*kind, self.input.number(NumberKind::Scalar(*kind))?),
            Node::Pair(kind) => pair(*kind, self.input),
            Node::Direction { axes, bits } => direction(*axes, *bits, self.input),
            Node::Array { item, len } => self.parts(std::iter::repeat_n(item, *len), scope),
            Node::Tuple(parts) => self.parts(parts.iter(), scope),
            Node::Struct { members, .. } if members.is_empty() => {
                self.input.empty().map(|()| Dynamic::Struct(vec![]))
            }
            Node::Struct { members, .. } => self.members(members, scope).map(Dynamic::Struct),
            Node::Option(value) if self.input.number(NumberKind::PRESENCE)? == 1 => {
                self.read(value, scope).map(|value| Dynamic::Option(Some(value.into())))
            }
            Node::Option(value) => {
                if I::WALKS_ABSENT_TYPES {
                    self.allowance.spend_on_type(value)?;
                }
                self.input.absent(value).map(|()| Dynamic::Option(None))
            }
            Node::Boxed(value) => self.item(|this| this.read(value, scope)),
            Node::Text { .. } => {
                String::from_utf8(self.input.bytes()?.into()).map(Dynamic::Text).or(Err(Unfit))
            }
            Node::Bytes { .. } => self.input.bytes().map(|bytes| Dynamic::Bytes(bytes.into())),
            Node::List { item, max_len } | Node::Set { item, max_len } => {
                self.items(*max_len, |this| this.read(item, scope)).map(Dynamic::List)
            }
            Node::Map { key, value, max_len } => {
                let entry =
                    |this: &mut Self| Ok((this.read(key, scope)?, this.read(value, scope)?));
                self.items(*max_len, entry).map(Dynamic::Map)
            }
            Node::Enum { variants, .. } => {
                let index = self.input.number(NumberKind::one_of(variants.len()))?;
                let variant = variants.get(index as usize).ok_or(Unfit)?;
                let (name, members) = (variant.name(), variant.members());
                self.allowance.spend_on_name(name)?;
                self.members(members, scope).map(|fields| Dynamic::Variant(name.clone(), fields))
            }
            Node::Custom(custom) => {
                Ok(Dynamic::Encoded(custom.name().clone(), self.input.custom(custom)?.into()))
            }
            _ => Err(Unfit),
        }
    }

    fn parts<'t>(
        &mut self,
        parts: impl ExactSizeIterator<Item = &'t Schema>,
        scope: &Scope<'_>,
    ) -> Result<Dynamic, Unfit> {
        if parts.len() == 0 {
            self.input.empty()?;
        }
        exactly(parts.map(|part| self.read(part, scope))).map(Dynamic::List)
    }

    fn members(
        &mut self,
        members: &[Member],
        scope: &Scope<'_>,
    ) -> Result<Vec<(Arc<str>, Dynamic)>, Unfit> {
        exactly(members.iter().map(|member| {
            self.allowance.spend_on_name(member.name())?;
            Ok((member.name().clone(), self.read(member.schema(), scope)?))
        }))
    }

    fn items<T>(
        &mut self,
        max_len: Option<usize>,
        read: impl Fn(&mut Self) -> Result<T, Unfit>,
    ) -> Result<Vec<T>, Unfit> {
        exactly((0..read_len(self.input, max_len)?).map(|_| self.item(&read)))
    }

    fn item<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, Unfit>) -> Result<T, Unfit> {
        let remaining = self.input.remaining();
        read(self).and_then(|item| self.input.end_item(remaining).map(|()| item))
    }
}

fn scalar(kind: Scalar, number: i64) -> Result<Dynamic, Unfit> {
    let unsigned = number as u64;
    Ok(match kind {
        Scalar::Bool => Dynamic::Bool(number == 1),
        Scalar::Char => {
            Dynamic::Text(unsigned.try_into().ok().and_then(char::from_u32).ok_or(Unfit)?.into())
        }
        Scalar::Integer { signed: true, .. } => Dynamic::Signed(number.into()),
        Scalar::Float { bits: 32, step: None, .. } => Dynamic::F32(f32::from_bits(number as u32)),
        Scalar::Float { step: None, .. } => Dynamic::F64(f64::from_bits(unsigned)),
        Scalar::Float { bits, step: Some(step), range } => {
            let (min, max) = range.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            let value = (number as f64 * step).max(min).min(max);
            if bits == 32 { Dynamic::F32(value as f32) } else { Dynamic::F64(value) }
        }
        Scalar::Angle { bits } => Dynamic::F64(number as f64 * (TAU / f64::from(1u32 << bits))),
        Scalar::Actor => Dynamic::Actor(ActorId::from_bits(unsigned)),
        Scalar::Player => Dynamic::Player(PlayerId::new(unsigned)),
        _ => Dynamic::Unsigned(unsigned.into()),
    })
}

fn pair(kind: Pair, input: &mut impl Input) -> Result<Dynamic, Unfit> {
    let [first, second] = kind.halves().map(NumberKind::Scalar);
    let (first, second) = (input.number(first)? as u64, input.number(second)?);
    let wide = i128::from(second) << 64 | i128::from(first);
    Ok(match (kind, u32::try_from(second)) {
        (Pair::U128, _) => Dynamic::Unsigned(wide as u128),
        (Pair::I128, _) => Dynamic::Signed(wide),
        (Pair::Duration, Ok(nanos @ ..1_000_000_000)) => {
            Dynamic::Duration(Duration::new(first, nanos))
        }
        (Pair::SubObject, Ok(id)) => {
            Dynamic::SubObject(SubObjectRef::new(ActorId::from_bits(first), SubObjectId::new(id)))
        }
        _ => return Err(Unfit),
    })
}

fn direction(axes: usize, bits: u32, input: &mut impl Input) -> Result<Dynamic, Unfit> {
    let numbers = NumberKind::of_direction(axes, bits).map(|kind| input.number(kind));
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    let (face, edge) = (numbers[0], f64::from((1 << (bits - 1)) - 1));
    let (axis, is_negative) = if axes == 4 { (face, false) } else { (face >> 1, face & 1 == 1) };
    let axis = usize::try_from(axis).ok().filter(|&axis| axis < axes).ok_or(Unfit)?;
    let mut point = Vec::from_iter(numbers[1..].iter().map(|&number| number as f64 - edge));
    point.insert(axis, if is_negative { -edge } else { edge });
    let scale = point.iter().map(|steps| steps * steps).sum::<f64>().sqrt().recip();
    Ok(Dynamic::List(point.into_iter().map(|steps| Dynamic::F64(steps * scale)).collect()))
}
