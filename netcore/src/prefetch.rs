//! Asking for memory before it is needed.
//!
//! A game's own work empties the caches between two ticks, so a tick spends most of its time
//! waiting for memory. Requests that are made together are waited for together.
//!
//! These are hints, which change no result. They do nothing on processors other than x86-64.
//!
//! ```
//! use repnet_netcore::prefetch;
//!
//! let mut connections = vec![[0u64; 32]; 100];
//! for batch in connections.chunks_mut(prefetch::BATCH) {
//!     prefetch::all(batch);
//!     batch.iter_mut().for_each(|counts| counts[31] += 1);
//! }
//! ```

/// How many connections to ask for at once: enough to share the wait, and few enough to stay cached.
/// A later release may tune it.
pub const BATCH: usize = 8;

const LINE_BYTES: usize = 64;

/// Asks for the cache line that `value` starts in.
#[inline(always)]
pub fn start<T>(value: &T) {
    line(std::ptr::from_ref(value).cast());
}

/// Asks for the cache line that an item starts in. An index that is out of range does no harm.
#[inline(always)]
pub fn item<T>(items: &[T], index: usize) {
    line(items.as_ptr().wrapping_add(index).cast());
}

/// Asks for all of `value`, though not for what it points to.
#[inline(always)]
pub fn all<T: ?Sized>(value: &T) {
    let start: *const u8 = std::ptr::from_ref(value).cast();
    let Some(last) = size_of_val(value).checked_sub(1) else { return };
    (0..last).step_by(LINE_BYTES).for_each(|offset| line(start.wrapping_add(offset)));
    line(start.wrapping_add(last));
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
#[allow(unsafe_code)]
#[inline(always)]
fn line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: the build has SSE, and a prefetch neither reads, writes nor faults at any address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
#[inline(always)]
fn line(_address: *const u8) {}
