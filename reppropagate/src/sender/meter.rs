//! Counts what a sender's chunks are made of, by reading each back once it is staged. The paths that
//! write them therefore know nothing of it.

use super::channels::{Channels, Map};
use super::transfers::Transfers;
use crate::chunk::{Forms, Item, Items, Piece, Tables, WholeHead, read_entry};
use crate::shape::Shape;
use crate::wire::{Op, Stamp, read_id};
use crate::{ComponentId, Registry, Removal, Source};
use repnet_netcore::{BitReader, DecodeError, Tick};

const UNREADABLE: DecodeError = DecodeError::Invalid("staged state");

/// What some bits of a chunk are for, from [`Sender::metered`](crate::Sender::metered).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkPart {
    /// A field, by its place among its component's.
    Field(ComponentId, usize),
    /// Which actor an update is for, and what kind of update it is.
    ActorHeaders,
    /// The baselines and widths of deltas.
    Forms,
    /// All of a whole update but its fields.
    WholeHeaders,
    /// Removals.
    Removals,
    /// Where a piece belongs in its transfer.
    PieceHeaders,
    /// The marks of tied changes.
    Ties,
    /// The zeros that fill the last byte of a chunk or a transfer.
    Padding,
    /// What could not be read back.
    Unknown,
}

/// A transfer's parts, each with the bit at which it ends.
type Spans = Vec<(usize, ChunkPart)>;

#[derive(Debug, Default)]
pub(super) struct Meter {
    bits: Map<ChunkPart, u64>,
    forms: Forms,
    /// Kept by channel, so that a transfer is read once and not once for each piece.
    transfers: Map<u32, (Stamp, Spans)>,
}

impl Meter {
    pub(super) fn bits(&self) -> impl Iterator<Item = (ChunkPart, u64)> {
        self.bits.iter().map(|(&part, &bits)| (part, bits))
    }

    /// Adds every bit of the chunks that were just staged for these channels.
    #[cold]
    pub(super) fn count<'a>(
        &mut self,
        source: &Source,
        channels: &Channels,
        transfers: &Transfers,
        chunks: impl Iterator<Item = &'a [u8]>,
    ) {
        let Self { bits, forms, transfers: spans } = self;
        spans.retain(|&channel, (stamp, _)| {
            transfers.body(channel).is_some_and(|(current, _)| current == *stamp)
        });
        let spoken = channels.revision.map(|revision| source.registry().at_revision(revision));
        let registry = spoken.as_ref().unwrap_or(source.registry());
        let mut dissection = Dissection { source, registry, channels, transfers, forms, spans };
        for chunk in chunks {
            let add = &mut |part, count: usize| *bits.entry(part).or_default() += count as u64;
            let mut cutter = Cutter::new(registry, chunk, add);
            let outcome = dissection.items(chunk, &mut cutter);
            cutter.finish(outcome);
        }
    }
}

/// What it takes to tell whose bits are whose.
struct Dissection<'a> {
    source: &'a Source,
    /// At the connection's revision.
    registry: &'a Registry,
    channels: &'a Channels,
    transfers: &'a Transfers,
    forms: &'a mut Forms,
    spans: &'a mut Map<u32, (Stamp, Spans)>,
}

impl Dissection<'_> {
    fn items(&mut self, chunk: &[u8], cutter: &mut Cutter<'_>) -> Result<(), DecodeError> {
        self.forms.clear();
        let mut items = Items::new(chunk);
        while let Some((channel, item)) = items.read()? {
            let input = &mut items.input;
            cutter.cut(header_of(item), input);
            match item {
                Item::Delta(op) => self.delta(channel, op, input, cutter)?,
                Item::Whole => cutter.whole(input)?,
                Item::Piece(piece) => self.piece(channel, (piece, false), input, cutter)?,
                Item::BundlePiece(piece) => self.piece(channel, (piece, true), input, cutter)?,
                Item::NamedRemoval(_) => {
                    read_id(input)?;
                    cutter.cut(ChunkPart::Removals, input);
                }
                Item::Removal(_) | Item::Parting(_) | Item::Tie | Item::Nothing => {}
            }
        }
        Ok(())
    }

    fn delta(
        &mut self,
        channel: u32,
        op: Op,
        input: &mut BitReader<'_>,
        cutter: &mut Cutter<'_>,
    ) -> Result<(), DecodeError> {
        let form = self.forms.read(op, input)?;
        cutter.cut(ChunkPart::Forms, input);
        let shape = self.channels.view(self.source, channel).ok_or(UNREADABLE)?.shape;
        let (mut fields, mut next_word) = (fields_of_words(self.registry, shape), 0);
        for column in self.forms.columns_of(form) {
            let word = shape.word_gaps.place(column.word as usize);
            let field = fields.nth(word - next_word).ok_or(UNREADABLE)?;
            next_word = word + 1;
            input.skip(column.code.decode(input.peek()).1 as usize)?;
            cutter.cut(field, input);
        }
        if form.has_entries {
            cutter.entries(shape, input, ChunkPart::ActorHeaders)
        } else {
            Ok(())
        }
    }

    /// A piece's bytes go to the parts of its transfer that they overlap.
    fn piece(
        &mut self,
        channel: u32,
        (piece, is_bundle): (Piece, bool),
        input: &mut BitReader<'_>,
        cutter: &mut Cutter<'_>,
    ) -> Result<(), DecodeError> {
        let (stamp, body) = self.transfers.body(channel).ok_or(UNREADABLE)?;
        let known = self.spans.entry(channel);
        let (_, spans) = known.or_insert_with(|| (stamp, spans_of(self.registry, body, is_bundle)));
        let (mut at, end) = (8 * piece.bytes().start, 8 * piece.bytes().end);
        for &(span_end, part) in &spans[spans.partition_point(|span| span.0 <= at)..] {
            input.skip(span_end.min(end) - at)?;
            cutter.cut(part, input);
            if span_end >= end {
                break;
            }
            at = span_end;
        }
        Ok(())
    }
}

/// Follows a reader, and tells `sink` what each stretch of bits was for.
struct Cutter<'a> {
    registry: &'a Registry,
    uncut_bits: usize,
    sink: &'a mut dyn FnMut(ChunkPart, usize),
}

impl<'a> Cutter<'a> {
    fn new(
        registry: &'a Registry,
        bytes: &[u8],
        sink: &'a mut dyn FnMut(ChunkPart, usize),
    ) -> Self {
        Self { registry, uncut_bits: 8 * bytes.len(), sink }
    }

    /// Gives `part` all that was read since the last cut.
    fn cut(&mut self, part: ChunkPart, input: &BitReader<'_>) {
        let bits = self.uncut_bits - input.remaining_bits();
        if bits > 0 {
            self.uncut_bits -= bits;
            (self.sink)(part, bits);
        }
    }

    /// Accounts for the rest, after reading has ended with `outcome`.
    fn finish(self, outcome: Result<(), DecodeError>) {
        let is_padding = outcome.is_ok() && self.uncut_bits < 8;
        let part = if is_padding { ChunkPart::Padding } else { ChunkPart::Unknown };
        (self.sink)(part, self.uncut_bits);
    }

    fn transfer(&mut self, input: &mut BitReader<'_>) -> Result<(), DecodeError> {
        let is_removal = Removal::read(input)?.is_some();
        self.cut(if is_removal { ChunkPart::Removals } else { ChunkPart::WholeHeaders }, input);
        self.whole(input)
    }

    /// One that nothing follows, but perhaps the bit that says that its actor is destroyed.
    fn lone_transfer(&mut self, input: &mut BitReader<'_>) -> Result<(), DecodeError> {
        self.transfer(input)?;
        if input.read_bool() == Ok(true) {
            self.cut(ChunkPart::Removals, input);
        }
        Ok(())
    }

    fn bundle(&mut self, chunk: &[u8]) -> Result<(), DecodeError> {
        let mut items = Items::new(chunk);
        while let Some((_, item)) = items.read()? {
            let input = &mut items.input;
            self.cut(header_of(item), input);
            if let Item::Whole = item {
                self.whole(input)?;
            } else if let Item::NamedRemoval(_) = item {
                read_id(input)?;
                self.cut(ChunkPart::Removals, input);
            } else if let Item::Piece(piece) = item {
                let end = input.remaining_bits().checked_sub(8 * piece.transfer_bytes);
                self.transfer(input)?;
                let padding_bits = input.remaining_bits().checked_sub(end.ok_or(UNREADABLE)?);
                input.skip(padding_bits.ok_or(UNREADABLE)?)?;
                self.cut(ChunkPart::Padding, input);
            }
        }
        Ok(())
    }

    fn whole(&mut self, input: &mut BitReader<'_>) -> Result<(), DecodeError> {
        let mut head = WholeHead::default();
        head.read(self.registry, Tick::default(), input)?;
        self.cut(ChunkPart::WholeHeaders, input);
        // A last state may outlive the source's copy of its shape.
        let shape = Shape::new(self.registry, &head.components);
        let mut fields = fields_of_words(self.registry, &shape);
        head.read_words(&shape, input, |_, input| {
            self.cut(fields.next().unwrap_or(ChunkPart::Unknown), input)
        })?;
        self.entries(&shape, input, ChunkPart::WholeHeaders)
    }

    /// A field gets its keys and lengths too. The bit that ends the section goes to `framing`.
    fn entries(
        &mut self,
        shape: &Shape,
        input: &mut BitReader<'_>,
        framing: ChunkPart,
    ) -> Result<(), DecodeError> {
        let (mut tables, mut bytes) = (Tables::default(), Vec::new());
        while let Some((table, _)) = tables.read(input)? {
            let spec = shape.tables.get(shape.table_gaps.place(table)).ok_or(UNREADABLE)?;
            while read_entry(input, &mut bytes)?.is_some() {
                bytes.clear();
            }
            self.cut(ChunkPart::Field(shape.parts[spec.part].id, spec.field), input);
        }
        self.cut(framing, input);
        Ok(())
    }
}

/// What an item's gap and kind are part of.
fn header_of(item: Item) -> ChunkPart {
    match item {
        Item::Removal(_) | Item::Parting(_) | Item::NamedRemoval(_) => ChunkPart::Removals,
        Item::Piece(_) | Item::BundlePiece(_) => ChunkPart::PieceHeaders,
        Item::Tie => ChunkPart::Ties,
        Item::Delta(_) | Item::Whole | Item::Nothing => ChunkPart::ActorHeaders,
    }
}

/// The field that each of a shape's words belongs to.
fn fields_of_words(registry: &Registry, shape: &Shape) -> impl Iterator<Item = ChunkPart> {
    shape.parts.iter().flat_map(|part| {
        let fields = registry.fields(part.id).iter().enumerate();
        fields.flat_map(|(at, field)| {
            std::iter::repeat_n(ChunkPart::Field(part.id, at), field.words.len())
        })
    })
}

fn spans_of(registry: &Registry, transfer: &[u8], is_bundle: bool) -> Spans {
    let (mut spans, mut end) = (Spans::new(), 0);
    let add = &mut |part, bits| {
        end += bits;
        spans.push((end, part));
    };
    let mut cutter = Cutter::new(registry, transfer, add);
    let outcome = match is_bundle {
        true => cutter.bundle(transfer),
        false => cutter.lone_transfer(&mut BitReader::new(transfer)),
    };
    cutter.finish(outcome);
    spans
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::write_id;
    use repnet_netcore::{ActorId, BitWriter};

    #[test]
    fn a_named_removal_in_a_bundle_is_counted_with_its_id() {
        let mut bundle = BitWriter::new();
        bundle.write_gamma(0);
        Op::NamedRemoval.write(&mut bundle);
        Removal::write(Some(Removal::Destroyed), &mut bundle);
        write_id(ActorId::from_bits(77), &mut bundle);
        let spans = spans_of(&Registry::builder().build().unwrap(), bundle.as_bytes(), true);
        let removal = (bundle.len_bits(), ChunkPart::Removals);
        assert!(spans.ends_with(&[removal, (8 * bundle.as_bytes().len(), ChunkPart::Padding)]));
    }
}
