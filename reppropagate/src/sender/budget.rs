//! Choosing updates when not all of them fit.

use super::Sender;
use super::channels::channel_at;
use super::stage::Need;
use crate::wire::{gamma_bits, ones};
use crate::{Encoder, Source};
use repnet_netcore::ActorIndex;
use std::collections::BinaryHeap;

/// Stands in for a weight that is zero, negative or NaN.
const LEAST_WEIGHT: f32 = 1e-6;

/// Urgency, then score, then the lower channel. A positive float's bits sort as it does.
fn rank(is_urgent: bool, score: f32, channel: u32) -> u64 {
    u64::from(is_urgent) << 63 | u64::from(score.to_bits()) << 32 | u64::from(!channel)
}

fn channel_of(rank: u64) -> u32 {
    !(rank as u32)
}

impl Sender {
    /// The actors whose update the last staging put off for lack of allowance, each with the ticks
    /// for which it has been put off, from 1.
    pub fn put_off(&self) -> impl Iterator<Item = (ActorIndex, u64)> {
        let lanes = self.channels.sets.iter().enumerate();
        let channels = lanes.flat_map(|(lane, sets)| {
            ones(sets.put_off & sets.due()).map(move |at| channel_at(lane, at))
        });
        channels.map(|channel| {
            let waited = self.staged.saturating_sub(self.channels.details[channel as usize].due);
            (ActorIndex::new(self.channels.pair(channel).actor), waited + 1)
        })
    }

    /// Stages the highest-ranking updates until the allowance is reached. Returns whether that
    /// was all of them.
    pub(super) fn stage_best(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        allowance: usize,
        weight: &mut dyn FnMut(ActorIndex) -> f32,
    ) -> bool {
        self.note_waits(source);
        if encoder.chunks.cost_bytes() >= allowance {
            return self.channels.sets.iter().all(|sets| sets.due() == 0);
        }
        let mut ranking = self.rank(source, std::mem::take(&mut encoder.ranking), weight);
        let mut chosen = std::mem::take(&mut encoder.chosen);
        // Sizes are exact only once written, so each round takes what seems to fit. The last
        // takes a single update, and it alone may pass the allowance.
        let mut most = usize::MAX;
        while !ranking.is_empty() && encoder.chunks.cost_bytes() < allowance {
            let room_bits = (allowance - encoder.chunks.cost_bytes()).saturating_mul(8);
            self.choose(source, encoder, &mut ranking, (room_bits, most), &mut chosen);
            chosen.sort_unstable_by_key(|&rank| channel_of(rank));
            let start = encoder.chunks.checkpoint();
            for &rank in &chosen {
                self.stage_one(source, encoder, channel_of(rank));
            }
            if chosen.len() > 1 && encoder.chunks.cost_bytes() > allowance {
                encoder.chunks.undo(start);
                most = chosen.len() * 7 / 8;
                ranking.extend(&chosen);
            } else {
                self.keep(encoder, start);
            }
        }
        let all_went = ranking.is_empty();
        (encoder.ranking, encoder.chosen) = (ranking.into_vec(), chosen);
        all_went
    }

    fn note_waits(&mut self, source: &Source) {
        for (lane, sets) in self.channels.sets.iter_mut().enumerate() {
            for at in ones(sets.due() & !sets.put_off) {
                self.channels.details[channel_at(lane, at) as usize].due = source.now;
            }
            sets.put_off |= sets.due();
        }
    }

    fn rank(
        &self,
        source: &Source,
        mut ranks: Vec<u64>,
        weight: &mut dyn FnMut(ActorIndex) -> f32,
    ) -> BinaryHeap<u64> {
        ranks.clear();
        for (lane, (sets, pairs)) in self.channels.sets.iter().zip(&self.channels.pairs).enumerate()
        {
            for at in ones(sets.due()) {
                let channel = channel_at(lane, at);
                let waited = source.now.saturating_sub(self.channels.details[channel as usize].due);
                let weight = weight(ActorIndex::new(pairs.actors()[at]));
                let score = if weight > 0.0 { weight } else { LEAST_WEIGHT } * (waited + 1) as f32;
                ranks.push(rank(sets.urgent >> at & 1 != 0, score, channel));
            }
        }
        ranks.into()
    }

    /// Moves the best of `ranking` to `chosen` while they seem to fit, and at least one.
    fn choose(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        ranking: &mut BinaryHeap<u64>,
        (room_bits, most): (usize, usize),
        chosen: &mut Vec<u64>,
    ) {
        chosen.clear();
        encoder.begin_estimate();
        let mut bits = 0;
        while let Some(&best) = ranking.peek().filter(|_| chosen.len() < most) {
            let channel = channel_of(best);
            match self.need(source, encoder, channel) {
                Need::Nothing => self.dismiss(channel),
                Need::Transfer => self.queue_transfer(channel),
                Need::Update(body) => {
                    bits += encoder.estimate_bits(body);
                    let count = chosen.len() + 1;
                    let gap_bits = gamma_bits((self.channels.details.len() / count) as u32);
                    if count > 1 && bits + count * gap_bits as usize > room_bits {
                        return;
                    }
                    chosen.push(best);
                }
            }
            ranking.pop();
        }
    }
}
