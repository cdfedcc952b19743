//! What a delta has to say: how far each word is from the baseline, and from the forecast.

use crate::Facts;
use crate::code::{self, fold, length_bits, length_of};
use crate::gaps::Gaps;
use crate::shape::Shape;
use crate::wire::{Op, Span};
use repnet_netcore::BitWriter;

/// About what a form takes before its words, and for each word's number.
const SPELLING_BITS: u32 = 12;
const NUMBER_BITS: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Errors<'a> {
    pub(super) shape: &'a Shape,
    pub(super) facts: Facts,
    pub(super) old: &'a [u32],
    pub(super) new: &'a [u32],
    /// Its [mirror](code::mirror) in `old` is the forecast. Mostly that is the baseline's origin, as the
    /// history has it. With no forecast it is `old`.
    pub(super) before: &'a [u32],
}

/// A word that has changed, with its error from the baseline or the forecast, whichever is nearer.
#[derive(Clone, Copy)]
pub(super) struct ChangedWord {
    pub(super) place: usize,
    pub(super) uses_forecast: bool,
    pub(super) folded: u32,
}

impl Errors<'_> {
    /// A word's folded errors from the baseline and from the forecast. A withheld one has none.
    #[inline]
    pub(super) fn of(&self, place: usize) -> [u32; 2] {
        let spec = &self.shape.words[place];
        let mask = if spec.is_sent(self.facts) { spec.mask } else { 0 };
        let bases = [self.old[place], code::mirror(self.before[place], self.old[place])];
        bases.map(|base| fold(base, self.new[place], mask))
    }

    #[inline]
    pub(super) fn changes(&self) -> impl Iterator<Item = ChangedWord> + Clone {
        let differing = (0..self.new.len()).filter(|&place| self.old[place] != self.new[place]);
        differing.filter_map(|place| {
            let [step, miss] = self.of(place);
            let uses_forecast = length_of(miss) < length_of(step);
            let folded = if uses_forecast { miss } else { step };
            (step != 0).then_some(ChangedWord { place, uses_forecast, folded })
        })
    }

    /// Whether it would take fewer `bits` in a form of its own.
    pub(super) fn is_shorter_alone(&self, bits: u32) -> bool {
        let mut own_bits = SPELLING_BITS;
        self.changes().all(|change| {
            let length = length_of(change.folded);
            own_bits += NUMBER_BITS + length_bits(length) + length;
            own_bits < bits
        })
    }

    /// Writes it in a form of its own, from the op on.
    pub(super) fn write_alone(&self, span: Span, has_entries: bool, out: &mut BitWriter) {
        Op::OwnForm.write(out);
        let words = self.changes().map(|it| (it.place, it.uses_forecast, length_of(it.folded)));
        spell((span, has_entries), words, &self.shape.word_gaps, code::write_length, out);
        for ChangedWord { folded, .. } in self.changes() {
            out.write_bits(folded.into(), length_of(folded).saturating_sub(1));
        }
    }
}

/// About what a delta that changes so many words adds by spelling a form of its own.
pub(super) fn spelling_bits(words: usize) -> u32 {
    SPELLING_BITS + words.max(1) as u32 * (NUMBER_BITS + length_bits(4))
}

/// Spells a form. Each word has its place, whether it starts from the forecast, and how it is coded.
pub(super) fn spell<C>(
    (span, has_entries): (Span, bool),
    words: impl Iterator<Item = (usize, bool, C)> + Clone,
    gaps: &Gaps,
    spell_code: impl Fn(C, &mut BitWriter),
    out: &mut BitWriter,
) {
    let (count, forecasts) =
        words.clone().fold((0, false), |(count, any), word| (count + 1, any | word.1));
    span.write(out);
    out.write_bool(has_entries);
    out.write_bool(forecasts);
    out.write_gamma(count);
    let mut next = 0;
    for (place, uses_forecast, code) in words {
        let word = gaps.number(place) as u32;
        out.write_gamma(word - std::mem::replace(&mut next, word + 1));
        out.write_bits(uses_forecast.into(), forecasts.into());
        spell_code(code, out);
    }
}
