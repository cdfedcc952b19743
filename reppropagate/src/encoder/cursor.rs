//! Writing bits into a buffer that is already there.

/// The most that one write to a chunk takes: a word, less the last byte's bits that it shares.
pub(super) const INLINE_BITS: u32 = 56;

/// An Elias gamma code and its length. The value must be under 2^27.
#[inline]
pub(super) const fn gamma(value: u32) -> (u64, u32) {
    let width = (value + 1).ilog2();
    let low = (value + 1) as u64 ^ 1 << width;
    ((low << 1 | 1) << width, 2 * width + 1)
}

/// The end of a bit stream. Unlike a `BitWriter` it never grows, and can live in registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    pub(super) bits: usize,
    /// The last, partial byte.
    pub(super) partial: u64,
}

impl Cursor {
    /// Appends `value`, which has no more than `len` bits, [`INLINE_BITS`] at most. Returns false
    /// instead within eight bytes of the buffer's end.
    #[inline(always)]
    pub(super) fn put(&mut self, buffer: &mut [u8], value: u64, len: u32) -> bool {
        debug_assert!(len <= INLINE_BITS && value >> len == 0);
        let (at, used) = (self.bits / 8, self.bits as u32 % 8);
        let Some(bytes) = buffer.get_mut(at..at + 8) else { return false };
        let word = self.partial | value << used;
        bytes.copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((used + len) & !7);
        self.bits += len as usize;
        true
    }

    /// Appends a `head` of 24 bits at most, and then any `payload`. If it returns false it has not moved,
    /// but may have written past its end.
    #[inline(always)]
    pub(super) fn put_item(
        &mut self,
        buffer: &mut [u8],
        (head, head_bits): (u64, u32),
        (payload, len): (u64, u32),
    ) -> bool {
        if head_bits + len <= INLINE_BITS {
            return self.put(buffer, head | payload << head_bits, head_bits + len);
        }
        let mut further = *self;
        let fits = further.put(buffer, head | (payload & 0xffff_ffff) << head_bits, head_bits + 32)
            && further.put(buffer, payload >> 32, len - 32);
        *self = if fits { further } else { *self };
        fits
    }

    /// Clears whatever was written past this point in the last byte.
    pub(super) fn trim(self, buffer: &mut [u8]) {
        if let Some(last) = buffer.get_mut(self.bits / 8) {
            *last = self.partial as u8;
        }
    }
}
