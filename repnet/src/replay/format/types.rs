//! A [`Schema`] in a description. The names of its types are not kept, and a set is kept as a list.

use super::{Cursor, Put};
use crate::replay::flaw::Flaw;
use repnet_netcore::value::Schema;
use repnet_netcore::value::schema::{Custom, Member, Node, Pair, Scalar, Variant};
use std::sync::Arc;

const MAX_DEPTH: u32 = 128;
const MAX_NAME_BYTES: usize = 4096;
const INVALID: Flaw = Flaw::Damage("a type in its description makes no sense");

/// The types that are no more than a tag, which is their place here.
const PLAIN: [Node; 10] = [
    Node::Scalar(Scalar::Bool),
    Node::Scalar(Scalar::Char),
    Node::Scalar(Scalar::Actor),
    Node::Scalar(Scalar::Player),
    Node::Scalar(Scalar::Tick),
    Node::Scalar(Scalar::SubObjectId),
    Node::Pair(Pair::U128),
    Node::Pair(Pair::I128),
    Node::Pair(Pair::Duration),
    Node::Pair(Pair::SubObject),
];
const INTEGER: u8 = 10;
const FLOAT: u8 = 11;
const ANGLE: u8 = 12;
const DIRECTION: u8 = 13;
const ARRAY: u8 = 14;
const TUPLE: u8 = 15;
const OPTION: u8 = 16;
const BOX: u8 = 17;
const TEXT: u8 = 18;
const BYTES: u8 = 19;
const LIST: u8 = 20;
const MAP: u8 = 21;
const STRUCT: u8 = 22;
const ENUM: u8 = 23;
const RECURSIVE: u8 = 24;
const CUSTOM: u8 = 25;

pub(super) fn write_type(schema: &Schema, out: &mut Vec<u8>) {
    let mut limited = |tag: u8, max_len: Option<usize>, items: &[&Schema]| {
        out.extend([tag, max_len.is_some().into()]);
        max_len.into_iter().for_each(|len| out.put_count(len));
        items.iter().for_each(|item| write_type(item, out));
    };
    match schema.node() {
        Node::Text { max_len } => limited(TEXT, *max_len, &[]),
        Node::Bytes { max_len } => limited(BYTES, *max_len, &[]),
        Node::List { item, max_len } | Node::Set { item, max_len } => {
            limited(LIST, *max_len, &[item])
        }
        Node::Map { key, value, max_len } => limited(MAP, *max_len, &[key, value]),
        &Node::Scalar(Scalar::Integer { signed, bits, range }) => {
            out.extend([INTEGER, signed.into(), bits as u8, range.is_some().into()]);
            out.extend(range.into_iter().flat_map(<[_; 2]>::from).flat_map(i128::to_le_bytes));
        }
        &Node::Scalar(Scalar::Float { bits, step, range }) => {
            out.extend([FLOAT, bits as u8, step.is_some().into()]);
            out.extend(step.into_iter().flat_map(f64::to_le_bytes));
            out.push(range.is_some().into());
            out.extend(range.into_iter().flat_map(<[_; 2]>::from).flat_map(f64::to_le_bytes));
        }
        &Node::Scalar(Scalar::Angle { bits }) => out.extend([ANGLE, bits as u8]),
        &Node::Direction { axes, bits } => out.extend([DIRECTION, axes as u8, bits as u8]),
        Node::Array { item, len } => {
            out.push(ARRAY);
            write_type(item, out);
            out.put_count(*len);
        }
        Node::Tuple(parts) => {
            out.push(TUPLE);
            out.put_count(parts.len());
            parts.iter().for_each(|part| write_type(part, out));
        }
        node @ (Node::Option(value) | Node::Boxed(value)) => {
            out.push(if matches!(node, Node::Option(_)) { OPTION } else { BOX });
            write_type(value, out);
        }
        Node::Struct { members, .. } => {
            out.push(STRUCT);
            write_members(members, out);
        }
        Node::Enum { variants, .. } => {
            out.push(ENUM);
            out.put_count(variants.len());
            for variant in variants {
                out.put_bytes(variant.name().as_bytes());
                write_members(variant.members(), out);
            }
        }
        Node::Recursive { levels, .. } => {
            out.push(RECURSIVE);
            out.put_count(*levels);
        }
        Node::Custom(custom) => write_custom(custom, out),
        node => match PLAIN.iter().position(|plain| plain == node) {
            Some(tag) => out.push(tag as u8),
            // This format has no tag for it. The file still opens, and a value of it is refused.
            None => write_custom(&Custom::new("(unknown)"), out),
        },
    }
}

fn write_custom(custom: &Custom, out: &mut Vec<u8>) {
    out.extend([CUSTOM, custom.is_serde().into()]);
    out.put_bytes(custom.name().as_bytes());
}

fn write_members(members: &[Member], out: &mut Vec<u8>) {
    out.put_count(members.len());
    for member in members {
        out.put_bytes(member.name().as_bytes());
        write_type(member.schema(), out);
    }
}

pub(super) fn read_name(input: &mut Cursor<'_>) -> Result<Arc<str>, Flaw> {
    let name = Some(input.text()?).filter(|name| name.len() <= MAX_NAME_BYTES);
    name.map(Arc::from).ok_or(Flaw::Damage("a name is too long"))
}

fn read_members(input: &mut Cursor<'_>, depth: u32) -> Result<Vec<Member>, Flaw> {
    input.list(|input| Ok(Member::new(read_name(input)?, read_type(input, depth)?)))
}

pub(super) fn read_type(input: &mut Cursor<'_>, depth: u32) -> Result<Schema, Flaw> {
    let inner = |input: &mut Cursor<'_>| read_type(input, depth + 1);
    let variant = |input: &mut Cursor<'_>| {
        Ok(Variant::new(read_name(input)?, read_members(input, depth + 1)?))
    };
    // One that this machine cannot hold is as good as none.
    let size = |input: &mut Cursor<'_>| Ok(input.varint()?.try_into().unwrap_or(usize::MAX));
    let node = match input.byte()? {
        _ if depth >= MAX_DEPTH => return Err(INVALID),
        ARRAY => Node::Array { item: inner(input)?, len: size(input)? },
        TUPLE => Node::Tuple(input.list(inner)?),
        OPTION => Node::Option(inner(input)?),
        BOX => Node::Boxed(inner(input)?),
        TEXT => Node::Text { max_len: input.optional(size)? },
        BYTES => Node::Bytes { max_len: input.optional(size)? },
        LIST => Node::List { max_len: input.optional(size)?, item: inner(input)? },
        MAP => {
            Node::Map { max_len: input.optional(size)?, key: inner(input)?, value: inner(input)? }
        }
        STRUCT => Node::Struct { name: Arc::default(), members: read_members(input, depth + 1)? },
        ENUM => Node::Enum { name: Arc::default(), variants: input.list(variant)? },
        RECURSIVE => Node::Recursive { name: Arc::default(), levels: size(input)? },
        tag => read_leaf(tag, input)?,
    };
    Schema::new(node).or(Err(INVALID))
}

fn read_leaf(tag: u8, input: &mut Cursor<'_>) -> Result<Node, Flaw> {
    let integer = |input: &mut Cursor<'_>| input.array().map(i128::from_le_bytes);
    let float = |input: &mut Cursor<'_>| input.array().map(f64::from_le_bytes);
    Ok(match tag {
        INTEGER => Node::Scalar(Scalar::Integer {
            signed: input.flag()?,
            bits: input.byte()?.into(),
            range: input.optional(|input| Ok((integer(input)?, integer(input)?)))?,
        }),
        FLOAT => Node::Scalar(Scalar::Float {
            bits: input.byte()?.into(),
            step: input.optional(float)?,
            range: input.optional(|input| Ok((float(input)?, float(input)?)))?,
        }),
        ANGLE => Node::Scalar(Scalar::Angle { bits: input.byte()?.into() }),
        DIRECTION => Node::Direction { axes: input.byte()?.into(), bits: input.byte()?.into() },
        CUSTOM => {
            let (is_serde, name) = (input.flag()?, read_name(input)?);
            Node::Custom(Custom::new(name).with_serde(is_serde))
        }
        _ => PLAIN.get(usize::from(tag)).ok_or(INVALID)?.clone(),
    })
}
