//! What keeps a list in order. An item's position does not change when others come and go.

use repnet_netcore::{BitReader, BitWriter, DecodeError};

/// The gap between items added at either end.
const ONE: i128 = 1 << 64;
/// Far more than pushes can reach, and far enough from overflow that no sum here needs a check.
const LIMIT: i128 = 1 << 124;
/// The least gap that spreading leaves, for each item that it moves.
const SPREAD_GAP: i128 = 1 << 24;

/// A fixed-point number with 64 bits of fraction. The fewer of them are used, the shorter it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(i128);

impl Position {
    pub(super) fn write(self, out: &mut BitWriter) {
        // A borrower may have left an item at the very edge, for the next to be put past it.
        let position = self.0.clamp(-LIMIT, LIMIT - 1);
        let whole = (position >> 64) as i64;
        out.write_varint((whole << 1 ^ whole >> 63) as u64);
        out.write_varint((position as u64).reverse_bits());
    }

    pub(super) fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let zigzag = input.read_varint()?;
        let whole = (zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) as i64;
        let position = i128::from(whole) << 64 | i128::from(input.read_varint()?.reverse_bits());
        let is_legal = (-LIMIT..LIMIT).contains(&position);
        if is_legal { Ok(Self(position)) } else { Err(DecodeError::Invalid("list position")) }
    }
}

/// All that a list knows of an item besides its value. Items are sorted by [`Place`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub(super) position: Position,
    pub(super) id: u64,
    /// How many inserts in a row went just after (positive) or just before the one before them.
    streak: i32,
    pub(super) is_dirty: bool,
}

pub(super) type Place = (Position, u64);

impl Item {
    pub(super) fn new((position, id): Place) -> Self {
        Self { position, id, streak: 0, is_dirty: false }
    }

    pub(super) fn place(&self) -> Place {
        (self.position, self.id)
    }

    /// An item to insert at `index`. `None` if there is no room between its neighbours.
    ///
    /// Halving the gap would cost a bit for each insert at one spot. Taking a share of it that
    /// shrinks with the streak costs a bit or two for each doubling of their number.
    pub(super) fn at(items: &[Item], index: usize, id: u64) -> Option<Self> {
        let (before, after) = (index.checked_sub(1).map(|index| items[index]), items.get(index));
        let (position, streak) = match (before, after) {
            (None, None) => (0, 0),
            (Some(last), None) => (round(last.position.0 + ONE, ONE), 0),
            (None, Some(first)) => (round(first.position.0 - ONE, ONE), 0),
            (Some(before), Some(after)) => {
                let streak = match before.id > after.id {
                    true => before.streak.max(0).saturating_add(1),
                    false => after.streak.min(0).saturating_sub(1),
                };
                let share =
                    (after.position.0 - before.position.0) >> (1 + streak.unsigned_abs().ilog2());
                let stride = 1 << share.checked_ilog2()?;
                let rough =
                    if streak > 0 { before.position.0 + stride } else { after.position.0 - stride };
                (round(rough, stride), streak)
            }
        };
        Some(Self { streak, ..Self::new((Position(position), id)) })
    }
}

/// The nearest multiple of `stride`, a power of two.
fn round(position: i128, stride: i128) -> i128 {
    (position + stride / 2) & -stride
}

/// Spaces out the items around `index`, as few as will make room, and returns those that moved.
pub(super) fn spread(items: &mut [Item], index: usize) -> &mut [Item] {
    let mut reach = 1;
    loop {
        let (start, end) = (index.saturating_sub(reach), items.len().min(index + reach));
        let gaps = (end - start + 1) as i128;
        let (low, high) = match (start.checked_sub(1), items.get(end)) {
            (Some(before), Some(after)) => (items[before].position.0, after.position.0),
            (Some(before), None) => {
                (items[before].position.0, items[before].position.0 + gaps * ONE)
            }
            (None, Some(after)) => (after.position.0 - gaps * ONE, after.position.0),
            (None, None) => (0, gaps * ONE),
        };
        // A wider stretch must be roomier, or a crowded spot would move it again and again.
        if (high - low) / gaps >= SPREAD_GAP * gaps.min(ONE / SPREAD_GAP) {
            let stride = 1 << ((high - low) / gaps).ilog2();
            for (item, step) in items[start..end].iter_mut().zip(1..) {
                (item.position, item.streak) = (Position((low & -stride) + step * stride), 0);
            }
            return &mut items[start..end];
        }
        reach *= 2;
    }
}

/// Where the item with this place is, or else where it would go.
pub(super) fn search(items: &[Item], place: Place) -> Result<usize, usize> {
    items.binary_search_by_key(&place, Item::place)
}
