//! Writing a recorded value as the type that the game has for it today.

use crate::reflect::{Dynamic, EntryPart, NumberKind, Output, Scope, Unfit, WireOutput};
use repnet_netcore::value::schema::{Member, Node, Pair, Scalar};
use repnet_netcore::value::{Format, Schema, Value};
use std::borrow::Cow;
use std::sync::Arc;

type Fields = [(Arc<str>, Dynamic)];

pub(super) fn write_part(
    value: &Dynamic,
    part: &EntryPart,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let kind = match part {
        EntryPart::Value(schema) => return write(Some(value), schema, &Scope::default(), out),
        EntryPart::Count => NumberKind::Count,
        EntryPart::Floor => NumberKind::Floor,
    };
    out.number(kind, integer(Some(value))? as i64);
    Ok(())
}

/// With no value it writes zero, `None`, nothing or the first variant: that is for a field which a
/// nested struct has gained.
fn write(
    value: Option<&Dynamic>,
    schema: &Schema,
    scope: &Scope<'_>,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let (node, scope) = &scope.enter(schema)?;
    match (node, value) {
        (Node::Option(inner), None | Some(Dynamic::Option(None))) => {
            out.number(NumberKind::PRESENCE, 0);
            out.absent(inner);
        }
        (Node::Option(inner), Some(value)) => {
            out.number(NumberKind::PRESENCE, 1);
            let value = if let Dynamic::Option(Some(value)) = value { value } else { value };
            write(Some(value), inner, scope, out)?;
        }
        (Node::Boxed(inner), _) => write_item([(value, inner)], scope, out)?,
        (_, Some(Dynamic::Option(Some(value)))) => write_plain(Some(value), node, scope, out)?,
        _ => write_plain(value, node, scope, out)?,
    }
    Ok(())
}

fn write_plain(
    value: Option<&Dynamic>,
    node: &Node,
    scope: &Scope<'_>,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let cut = |len: usize, max_len: &Option<usize>| len.min(max_len.unwrap_or(usize::MAX));
    match (node, value) {
        (Node::Scalar(scalar), _) => write_scalar(value, *scalar, out)?,
        (Node::Pair(pair), _) => write_pair(value, *pair, out)?,
        (Node::Direction { axes, bits }, _) => write_direction(&items(value)?, *axes, *bits, out)?,
        (Node::Array { item, len }, _) => {
            let items = items(value)?;
            (0..*len).try_for_each(|at| write(items.get(at), item, scope, out))?;
        }
        (Node::Tuple(parts), _) => {
            let items = items(value)?;
            parts
                .iter()
                .zip(0..)
                .try_for_each(|(part, at)| write(items.get(at), part, scope, out))?;
        }
        (Node::Text { .. } | Node::Bytes { .. } | Node::Map { .. }, None) => out.bytes(&[]),
        (Node::Text { max_len }, Some(Dynamic::Text(text))) => {
            out.bytes(&text.as_bytes()[..text.floor_char_boundary(cut(text.len(), max_len))]);
        }
        (Node::Bytes { max_len }, _) => {
            let byte =
                |item: &Dynamic| item.as_f64().map(|number| number.round() as u8).ok_or(Unfit);
            let bytes = items(value)?.iter().map(byte).collect::<Result<Vec<_>, _>>()?;
            out.bytes(&bytes[..cut(bytes.len(), max_len)]);
        }
        (Node::List { item, max_len } | Node::Set { item, max_len }, _) => {
            let items = items(value)?;
            let items = &items[..cut(items.len(), max_len)];
            out.number(NumberKind::Count, items.len() as i64);
            items.iter().try_for_each(|value| write_item([(Some(value), item)], scope, out))?;
        }
        (
            Node::Map { key: key_schema, value: value_schema, max_len },
            Some(Dynamic::Map(items)),
        ) => {
            let items = &items[..cut(items.len(), max_len)];
            out.number(NumberKind::Count, items.len() as i64);
            for (key, value) in items {
                write_item([(Some(key), key_schema), (Some(value), value_schema)], scope, out)?;
            }
        }
        (Node::Struct { members, .. }, None) => write_members(&[], members, scope, out)?,
        (Node::Struct { members, .. }, Some(Dynamic::Struct(fields))) => {
            write_members(fields, members, scope, out)?;
        }
        (Node::Enum { variants, .. }, _) => {
            let (index, fields) = match value {
                None => ((!variants.is_empty()).then_some(0), &[][..]),
                Some(Dynamic::Variant(name, fields)) => {
                    (variants.iter().position(|variant| variant.name() == name), &fields[..])
                }
                _ => return Err(Unfit),
            };
            let index = index.ok_or(Unfit)?;
            out.number(NumberKind::one_of(variants.len()), index as i64);
            write_members(fields, variants[index].members(), scope, out)?;
        }
        (Node::Custom(custom), Some(Dynamic::Encoded(name, bytes))) if custom.name() == name => {
            out.custom(custom, bytes)?;
        }
        _ => return Err(Unfit),
    }
    Ok(())
}

fn items(value: Option<&Dynamic>) -> Result<Cow<'_, [Dynamic]>, Unfit> {
    match value {
        None => Ok(Cow::default()),
        Some(Dynamic::List(items)) => Ok(items.into()),
        Some(Dynamic::Bytes(all)) => {
            Ok(all.iter().map(|&byte| Dynamic::Unsigned(byte.into())).collect())
        }
        _ => Err(Unfit),
    }
}

fn write_item<const N: usize>(
    parts: [(Option<&Dynamic>, &Schema); N],
    scope: &Scope<'_>,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let written = out.written();
    parts.into_iter().try_for_each(|(value, schema)| write(value, schema, scope, out))?;
    out.end_item(written);
    Ok(())
}

fn write_members(
    fields: &Fields,
    members: &[Member],
    scope: &Scope<'_>,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    members.iter().try_for_each(|member| {
        let field = fields.iter().find(|(name, _)| name == member.name());
        write(field.map(|(_, value)| value), member.schema(), scope, out)
    })
}

/// A number of any kind as the nearest integer.
fn integer(value: Option<&Dynamic>) -> Result<i128, Unfit> {
    match value {
        None => Ok(0),
        Some(Dynamic::Bool(value)) => Ok((*value).into()),
        Some(Dynamic::Signed(number)) => Ok(*number),
        Some(Dynamic::Unsigned(number)) => Ok((*number).try_into().unwrap_or(i128::MAX)),
        Some(other) => other.as_f64().map(|number| number.round() as i128).ok_or(Unfit),
    }
}

fn float(value: Option<&Dynamic>) -> Result<f64, Unfit> {
    value.map_or(Some(0.0), Dynamic::as_f64).ok_or(Unfit)
}

fn write_scalar(
    value: Option<&Dynamic>,
    scalar: Scalar,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let number = match (scalar, value) {
        (Scalar::Float { bits, step, range }, _) => {
            let format =
                range.map_or(Format::EXACT, |(min, max)| Format::EXACT.with_range(min, max));
            let (format, number) =
                (step.map_or(format, |step| format.with_step(step)), float(value)?);
            match bits {
                32 => (number as f32).write(&format, out.bits),
                _ => number.write(&format, out.bits),
            };
            return Ok(());
        }
        (Scalar::Angle { bits }, _) => {
            return float(value).map(|radians| _ = radians.write(&Format::angle(bits), out.bits));
        }
        (Scalar::Integer { signed, bits, range }, _) => {
            let (min, max) = range.unwrap_or((i128::MIN, i128::MAX));
            let lowest = if signed { -1 << (bits - 1) } else { 0 };
            integer(value)?.max(min).min(max).clamp(lowest, lowest + (1 << bits) - 1) as i64
        }
        (_, None) => 0,
        (Scalar::Bool, _) => (integer(value)? != 0).into(),
        (Scalar::Char, Some(Dynamic::Text(text))) => {
            u32::from(text.parse::<char>().or(Err(Unfit))?).into()
        }
        (Scalar::Actor, Some(Dynamic::Actor(actor))) => actor.to_bits() as i64,
        (Scalar::Player, Some(Dynamic::Player(player))) => player.get() as i64,
        (Scalar::Tick | Scalar::SubObjectId, _) => integer(value)? as i64,
        _ => return Err(Unfit),
    };
    out.number(NumberKind::Scalar(scalar), number);
    Ok(())
}

fn write_pair(value: Option<&Dynamic>, pair: Pair, out: &mut WireOutput<'_>) -> Result<(), Unfit> {
    let split = |wide: u128| [wide as u64, (wide >> 64) as u64];
    let halves = match (pair, value) {
        (_, None) => [0, 0],
        (Pair::U128, Some(Dynamic::Unsigned(number))) => split(*number),
        (Pair::U128, _) => split(integer(value)?.max(0) as u128),
        (Pair::I128, _) => split(integer(value)? as u128),
        (Pair::Duration, Some(Dynamic::Duration(span))) => {
            [span.as_secs(), span.subsec_nanos().into()]
        }
        (Pair::SubObject, Some(Dynamic::SubObject(named))) => {
            [named.actor().to_bits(), named.id().get().into()]
        }
        _ => return Err(Unfit),
    };
    let kinds = pair.halves().map(NumberKind::Scalar);
    kinds.into_iter().zip(halves).for_each(|(kind, half)| out.number(kind, half as i64));
    Ok(())
}

fn write_direction(
    items: &[Dynamic],
    axes: usize,
    bits: u32,
    out: &mut WireOutput<'_>,
) -> Result<(), Unfit> {
    let axis = |at: usize| float(items.get(at));
    let (x, y, z, w) = (axis(0)?, axis(1)?, axis(2)?, axis(3)?);
    match axes {
        2 => [x, y].write(&Format::unit_vector(bits), out.bits),
        3 => [x, y, z].write(&Format::unit_vector(bits), out.bits),
        _ => [x, y, z, w].write(&Format::quaternion(bits), out.bits),
    };
    Ok(())
}
