//! Following a [`Schema`] through a value in one encoding, and copying it into another.

use super::numbers::NumberKind;
use super::shape::EntryPart;
use repnet_netcore::DecodeError;
use repnet_netcore::value::Schema;
use repnet_netcore::value::schema::{Custom, Member, Node};

/// How many types deep a value may go. Its boxes and collections are far fewer.
const MAX_DEPTH: u32 = 256;
/// A walk may visit this many values, and `VALUES_PER_UNIT` for each unit of its input. That keeps
/// a description from making much work of few bytes.
const FREE_VALUES: usize = 4096;
const VALUES_PER_UNIT: usize = 32;
/// Keeps the copy of one actor to a few hundred MB.
const VALUES_PER_ACTOR: usize = 1 << 22;
/// A name is shared in memory, but is there in full wherever its value is shown as text.
const NAME_BYTES_PER_VALUE: usize = 32;
/// An enum's variants are far quicker to pass over than values.
const VARIANTS_PER_VALUE: usize = 256;

/// A value does not match its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unfit;

impl From<DecodeError> for Unfit {
    fn from(_: DecodeError) -> Self {
        Self
    }
}

/// An encoding, to read.
pub(crate) trait Input: Sized {
    /// Whether [`absent`](Self::absent) goes through a type that a file has described.
    const WALKS_ABSENT_TYPES: bool = false;

    /// How much is left, in the least that a number takes.
    fn remaining(&self) -> usize;
    fn number(&mut self, kind: NumberKind) -> Result<i64, Unfit>;

    /// A length, and that many bytes.
    fn bytes(&mut self) -> Result<&[u8], Unfit>;

    fn custom(&mut self, _custom: &Custom) -> Result<&[u8], Unfit> {
        self.bytes()
    }

    /// Passes over what stands for the value of a `None`.
    fn absent(&mut self, _schema: &Schema) -> Result<(), Unfit> {
        Ok(())
    }

    /// Passes over what stands for an array, a tuple or a struct with no parts.
    fn empty(&mut self) -> Result<(), Unfit> {
        Ok(())
    }

    /// Ends an item of a collection or a box, which began with so much remaining.
    fn end_item(&mut self, _remaining: usize) -> Result<(), Unfit> {
        Ok(())
    }
}

/// An encoding, to write. The methods mirror those of [`Input`].
pub(crate) trait Output {
    fn written(&self) -> usize;
    fn number(&mut self, kind: NumberKind, number: i64);
    fn bytes(&mut self, bytes: &[u8]);

    fn custom(&mut self, _custom: &Custom, bytes: &[u8]) -> Result<(), Unfit> {
        self.bytes(bytes);
        Ok(())
    }

    fn absent(&mut self, _schema: &Schema) {}
    fn empty(&mut self) {}
    fn end_item(&mut self, _written: usize) {}
}

/// Where a walk stands: how deep, and inside which structs and enums.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    depth: u32,
    named: Option<(&'a Node, &'a Scope<'a>)>,
}

impl<'a> Scope<'a> {
    /// Steps into `schema`. Returns the type that it stands for, and the scope of that type's parts.
    pub(crate) fn enter(&'a self, schema: &'a Schema) -> Result<(&'a Node, Self), Unfit> {
        let node = schema.node();
        let named = match node {
            _ if self.depth >= MAX_DEPTH => return Err(Unfit),
            Node::Struct { .. } | Node::Enum { .. } => (node, self),
            Node::Recursive { levels, .. } => {
                let mut outward = std::iter::successors(self.named, |(_, outer)| outer.named);
                outward.nth(levels.wrapping_sub(1)).ok_or(Unfit)?
            }
            _ => return Ok((node, Self { depth: self.depth + 1, ..*self })),
        };
        Ok((named.0, Self { depth: self.depth + 1, named: Some(named) }))
    }
}

/// How many more values a walk may visit.
pub(crate) struct Allowance(pub(super) usize);

impl Allowance {
    /// For all the fields of one actor.
    pub(crate) fn for_actor() -> Self {
        Self(VALUES_PER_ACTOR)
    }

    pub(super) fn of(input: &impl Input) -> Self {
        Self(input.remaining().saturating_mul(VALUES_PER_UNIT).saturating_add(FREE_VALUES))
    }

    pub(super) fn spend(&mut self) -> Result<(), Unfit> {
        self.spend_many(1)
    }

    /// If there are not so many, it spends what there is.
    pub(super) fn spend_many(&mut self, values: usize) -> Result<(), Unfit> {
        let left = self.0.checked_sub(values);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Unfit)
    }

    pub(super) fn spend_on_name(&mut self, name: &str) -> Result<(), Unfit> {
        self.spend_many(name.len() / NAME_BYTES_PER_VALUE)
    }

    /// Pays for [`number_count`](super::number_count).
    pub(super) fn spend_on_type(&mut self, schema: &Schema) -> Result<(), Unfit> {
        self.spend()?;
        match schema.node() {
            Node::Array { item: inner, .. } | Node::Option(inner) => self.spend_on_type(inner),
            Node::Tuple(parts) => parts.iter().try_for_each(|part| self.spend_on_type(part)),
            Node::Struct { members, .. } => {
                members.iter().try_for_each(|member| self.spend_on_type(member.schema()))
            }
            Node::Enum { variants, .. } => self.spend_many(variants.len() / VARIANTS_PER_VALUE),
            _ => Ok(()),
        }
    }
}

pub(super) fn read_len(input: &mut impl Input, max_len: Option<usize>) -> Result<usize, Unfit> {
    let len = usize::try_from(input.number(NumberKind::Count)?).ok();
    len.filter(|&len| len <= input.remaining().min(max_len.unwrap_or(usize::MAX))).ok_or(Unfit)
}

/// Copies one value of each type, number for number.
pub(crate) fn copy_parts(
    parts: &[EntryPart],
    input: &mut impl Input,
    output: &mut impl Output,
) -> Result<(), Unfit> {
    let mut copier = Copier { allowance: Allowance::of(input), input, output };
    parts.iter().try_for_each(|part| match part {
        EntryPart::Count => copier.number(NumberKind::Count).map(drop),
        EntryPart::Floor => copier.number(NumberKind::Floor).map(drop),
        EntryPart::Value(schema) => copier.copy(schema, &Scope::default()),
    })
}

struct Copier<'a, I, O> {
    allowance: Allowance,
    input: &'a mut I,
    output: &'a mut O,
}

impl<I: Input, O: Output> Copier<'_, I, O> {
    fn copy(&mut self, schema: &Schema, scope: &Scope<'_>) -> Result<(), Unfit> {
        self.allowance.spend()?;
        let (node, scope) = &scope.enter(schema)?;
        match node {
            Node::Scalar(scalar) => self.number(NumberKind::Scalar(*scalar)).map(drop),
            Node::Pair(pair) => self.numbers(pair.halves().map(NumberKind::Scalar)),
            Node::Direction { axes, bits } => self.numbers(NumberKind::of_direction(*axes, *bits)),
            Node::Array { item, len } => self.parts(std::iter::repeat_n(item, *len), scope),
            Node::Tuple(parts) => self.parts(parts.iter(), scope),
            Node::Struct { members, .. } => self.parts(members.iter().map(Member::schema), scope),
            Node::Option(value) if self.number(NumberKind::PRESENCE)? == 1 => {
                self.copy(value, scope)
            }
            Node::Option(value) => self.input.absent(value).map(|()| self.output.absent(value)),
            Node::Boxed(value) => self.item(&[value], scope),
            Node::Text { .. } | Node::Bytes { .. } => {
                self.input.bytes().map(|bytes| self.output.bytes(bytes))
            }
            Node::List { item, max_len } | Node::Set { item, max_len } => {
                self.items(&[item], *max_len, scope)
            }
            Node::Map { key, value, max_len } => self.items(&[key, value], *max_len, scope),
            Node::Enum { variants, .. } => {
                let index = self.number(NumberKind::one_of(variants.len()))?;
                let members = variants.get(index as usize).ok_or(Unfit)?.members();
                members.iter().try_for_each(|member| self.copy(member.schema(), scope))
            }
            Node::Custom(custom) => self.output.custom(custom, self.input.custom(custom)?),
            _ => Err(Unfit),
        }
    }

    fn number(&mut self, kind: NumberKind) -> Result<i64, Unfit> {
        self.input.number(kind).inspect(|&number| self.output.number(kind, number))
    }

    fn numbers(&mut self, kinds: impl IntoIterator<Item = NumberKind>) -> Result<(), Unfit> {
        kinds.into_iter().try_for_each(|kind| self.number(kind).map(drop))
    }

    fn parts<'t>(
        &mut self,
        mut parts: impl ExactSizeIterator<Item = &'t Schema>,
        scope: &Scope<'_>,
    ) -> Result<(), Unfit> {
        if parts.len() == 0 {
            self.input.empty()?;
            self.output.empty();
        }
        parts.try_for_each(|part| self.copy(part, scope))
    }

    fn items(
        &mut self,
        parts: &[&Schema],
        max: Option<usize>,
        scope: &Scope<'_>,
    ) -> Result<(), Unfit> {
        let len = read_len(self.input, max)?;
        self.output.number(NumberKind::Count, len as i64);
        (0..len).try_for_each(|_| self.item(parts, scope))
    }

    fn item(&mut self, parts: &[&Schema], scope: &Scope<'_>) -> Result<(), Unfit> {
        let (remaining, written) = (self.input.remaining(), self.output.written());
        parts.iter().try_for_each(|part| self.copy(part, scope))?;
        self.output.end_item(written);
        self.input.end_item(remaining)
    }
}
