//! The order of updates when not all of them fit.

/// Stands in for a weight that is zero, negative or NaN.
const LEAST_WEIGHT: f32 = 1e-6;
const CHANNEL_MASK: u64 = (1 << 31) - 1;
/// A group of tied channels is ranked as the channel of its number plus this.
pub(super) const FIRST_GROUP: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    /// It is required and at rest, and the half for what is owed is spent.
    Leftover,
    Live,
    Required,
}

/// The tier, then the score, then the lower channel, as one number that is quick to compare.
#[inline]
pub(super) fn new(tier: Tier, weight: f32, waited_ticks: u64, channel: u32) -> u64 {
    debug_assert!(u64::from(channel) <= CHANNEL_MASK);
    let score = if weight > 0.0 { weight } else { LEAST_WEIGHT } * (waited_ticks + 1) as f32;
    // A positive float's bits sort as it does, and there are 31 of them.
    with_tier(u64::from(score.to_bits()) << 31 | u64::from(!channel) & CHANNEL_MASK, tier)
}

#[inline]
pub(super) fn with_tier(rank: u64, tier: Tier) -> u64 {
    rank & u64::MAX >> 2 | (tier as u64) << 62
}

#[inline]
pub(super) fn is_in(rank: u64, tier: Tier) -> bool {
    rank >> 62 == tier as u64
}

#[inline]
pub(super) fn channel(rank: u64) -> u32 {
    (!rank & CHANNEL_MASK) as u32
}
