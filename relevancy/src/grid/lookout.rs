use super::Grid;
use super::chunk::Mask;
use crate::{ActorIndex, Location};

#[derive(Clone, Copy, Debug, Default)]
struct Masks {
    before: Mask,
    now: Mask,
}

/// Room to lay one lookout's old masks over its new ones. It is blank between looks.
#[derive(Debug, Default)]
pub(crate) struct Overlay {
    by_chunk: Vec<Masks>,
    /// Room to list the chunks with a bit in `now`.
    found: Vec<u32>,
}

/// What was in range of one player's viewers when they last looked.
#[derive(Debug, Default)]
pub(crate) struct Lookout {
    eyes: Vec<Location>,
    /// No mask is 0.
    in_range: Vec<(u32, Mask)>,
    epoch: u64,
}

impl Lookout {
    /// The grid's epoch at the last look.
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Adds to `crossed` each actor that has come into range or gone out of it since the last look,
    /// and each in range that has changed lanes.
    pub(crate) fn look(
        &mut self,
        grid: &Grid,
        eyes: impl Iterator<Item = Location> + Clone,
        is_in_range: impl Fn(ActorIndex, Location) -> bool,
        overlay: &mut Overlay,
        crossed: &mut Vec<ActorIndex>,
    ) {
        let mut known_epoch = std::mem::replace(&mut self.epoch, grid.epoch);
        if !eyes.clone().eq(self.eyes.iter().copied()) {
            self.eyes.clear();
            self.eyes.extend(eyes);
            known_epoch = 0;
        }
        if grid.changed_epoch <= known_epoch {
            return;
        }

        overlay.by_chunk.resize(grid.chunks.len(), Masks::default());
        overlay.found.resize(grid.chunks.len() + 1, 0);
        let (by_chunk, found, mut count) = (&mut overlay.by_chunk[..], &mut overlay.found[..], 0);
        for &(chunk, mask) in &self.in_range {
            by_chunk[chunk as usize].before = mask;
        }
        for &eye in &self.eyes {
            let exact = |actor| is_in_range(actor, eye);
            grid.sweep(eye, known_epoch, exact, |chunk, mask| {
                let masks = &mut by_chunk[chunk as usize];
                let mask = mask.unwrap_or(masks.before);
                // No branch, since whether a chunk has anyone in range cannot be predicted.
                found[count] = chunk;
                count += usize::from((masks.now == 0) & (mask != 0));
                masks.now |= mask;
            });
        }

        for (chunk, before) in self.in_range.drain(..) {
            let masks = &mut by_chunk[chunk as usize];
            if masks.now == 0 {
                masks.before = 0;
                crossed.extend(grid.actors_in(chunk, before));
            }
        }
        for &chunk in &found[..count] {
            let Masks { before, now } = std::mem::take(&mut by_chunk[chunk as usize]);
            if before != now {
                crossed.extend(grid.actors_in(chunk, before ^ now));
            }
            self.in_range.push((chunk, now));
        }
    }

    /// Adds to `actors` all that were in range at the last look.
    pub(crate) fn list_in_range(&self, grid: &Grid, actors: &mut Vec<ActorIndex>) {
        actors.extend(self.in_range.iter().flat_map(|&(chunk, mask)| grid.actors_in(chunk, mask)));
    }

    pub(crate) fn entries(&self) -> usize {
        self.in_range.len()
    }
}
