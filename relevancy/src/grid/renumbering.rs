use super::Slot;

/// The chunks' new numbers once the spare ones are taken out. They keep their order, so a sorted
/// list of them stays sorted.
#[derive(Debug)]
pub(crate) struct Renumbering {
    /// By old number.
    numbers: Vec<Option<u32>>,
}

impl Renumbering {
    pub(super) fn new(chunks: usize, spare: &[u32]) -> Self {
        let mut numbers = vec![Some(0); chunks];
        spare.iter().for_each(|&chunk| numbers[chunk as usize] = None);
        numbers.iter_mut().flatten().zip(0..).for_each(|(number, next)| *number = next);
        Self { numbers }
    }

    /// Gives a chunk its new number. Returns false if it was spare.
    pub(super) fn update(&self, chunk: &mut u32) -> bool {
        self.numbers[*chunk as usize].inspect(|&number| *chunk = number).is_some()
    }

    /// The new number of a chunk that is in use.
    pub(super) fn chunk(&self, chunk: u32) -> u32 {
        self.numbers[chunk as usize].expect("a spare chunk is in no cell, and has no lane taken")
    }

    pub(super) fn slot(&self, slot: Slot) -> Slot {
        let (chunk, lane) = slot.chunk_and_lane();
        Slot::new(self.chunk(chunk as u32), lane)
    }

    /// Takes the spare chunks out of a table by chunk.
    pub(super) fn compact<T>(&self, table: &mut Vec<T>) {
        let mut numbers = self.numbers.iter();
        table.retain(|_| numbers.next().is_some_and(Option::is_some));
        table.shrink_to(2 * table.len());
    }
}
