//! The one source of chance in a run.

pub(crate) struct Dice(oorandom::Rand32);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(oorandom::Rand32::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.rand_range(0..end as u32) as usize
    }

    pub(crate) fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub(crate) fn seed(&mut self) -> u64 {
        self.0.rand_u32().into()
    }

    pub(crate) fn of<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)]
    }

    pub(crate) fn pick<T>(&mut self, mut choices: impl Iterator<Item = T> + Clone) -> Option<T> {
        let count = choices.clone().count();
        choices.nth(self.below(count.max(1)))
    }

    /// Often a small one, so that a field goes back to a value that it had before.
    pub(crate) fn value(&mut self) -> u16 {
        let end = self.of([3, 1 << 16]);
        self.below(end) as u16
    }

    /// A point on the grid that positions are quantized to, so that the model need not round.
    pub(crate) fn point(&mut self) -> [f32; 3] {
        [120, 120, 8].map(|steps| self.below(steps) as f32 * 0.5 - steps as f32 * 0.25)
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Vec<u8> {
        let first = self.below(256);
        (0..count).map(|at| (first + at + at / 251) as u8).collect()
    }
}
