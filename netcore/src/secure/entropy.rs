use ring::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Where keys and secrets get their randomness. The default is the operating system.
#[derive(Clone, Default)]
pub struct Entropy(Option<Arc<Seeded>>);

struct Seeded {
    seed: u64,
    blocks: AtomicU64,
}

impl Entropy {
    /// The operating system's generator.
    pub fn os() -> Self {
        Self(None)
    }

    /// For tests and simulations only: a sequence that anyone can repeat, and so **no security at
    /// all**. Clones draw from the one sequence.
    pub fn seeded(seed: u64) -> Self {
        Self(Some(Arc::new(Seeded { seed, blocks: AtomicU64::new(0) })))
    }

    /// Fills `bytes` with random ones.
    ///
    /// # Errors
    ///
    /// The operating system gave none.
    pub fn fill(&self, bytes: &mut [u8]) -> Result<(), EntropyError> {
        let Some(seeded) = &self.0 else { return getrandom::fill(bytes).map_err(EntropyError) };
        for chunk in bytes.chunks_mut(SHA256_OUTPUT_LEN) {
            let input = [seeded.seed, seeded.blocks.fetch_add(1, Ordering::Relaxed)];
            let block = digest(&SHA256, input.map(u64::to_be_bytes).as_flattened());
            chunk.copy_from_slice(&block.as_ref()[..chunk.len()]);
        }
        Ok(())
    }

    pub(super) fn array<const N: usize>(&self) -> Result<[u8; N], EntropyError> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }
}

impl fmt::Debug for Entropy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Entropy::seeded(..)" } else { "Entropy::os()" })
    }
}

/// The operating system gave no random bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the operating system gave no random bytes, so no key can be made: {0}")]
pub struct EntropyError(getrandom::Error);
