//! What follows from the number of a start.

use super::SaveError;
use repnet_netcore::{Issuer, Tick};

/// Unix time in seconds stays below this for two centuries. In milliseconds it is far past it.
const MAX_NUMBER: u64 = 1 << 33;
/// More than the fastest server makes in a second.
const TICKS_PER_NUMBER: u64 = 1 << 10;
/// Numbers up to this are taken for a count, and each lasts for over a year at 30 ticks a second.
const MAX_COUNT: u64 = 1 << 13;
const TICKS_PER_COUNT: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub(super) issuer: Issuer,
    pub(super) first_tick: Tick,
}

impl Start {
    /// The tick follows from the number alone, so it grows whichever save is restored. It stays below 2⁴⁴,
    /// where an `f64` still resolves a 500th of one.
    pub(super) fn new(number: u64, saved_number: u64, saved_tick: Tick) -> Result<Self, SaveError> {
        let refusal = |cause| Err(SaveError::BadStart { start: number, cause });
        if number <= saved_number {
            return refusal(format!(
                "it must be more than {saved_number}, that of the run which saved"
            ));
        } else if number >= MAX_NUMBER {
            return refusal("it must be below 2^33: give seconds, and not milliseconds".into());
        }
        let tick = Tick::new(number.min(MAX_COUNT) * TICKS_PER_COUNT + number * TICKS_PER_NUMBER);
        // A server in virtual time can outrun its numbers.
        Ok(Self { issuer: Issuer::for_start(number), first_tick: tick.max(saved_tick + 1) })
    }
}
