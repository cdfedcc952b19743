use super::Word;
use super::direction::Direction;

/// Guesses the next words of a flat value from two earlier states of it.
///
/// A number goes on at its last speed, and a unit vector or a quaternion goes on turning. Every
/// platform makes the same guess, so two ends that share both states need send only its error.
///
/// ```
/// use repnet_netcore::value::{Forecast, Word};
///
/// let mut guess = [0];
/// Forecast::new(&[Word::fixed(8)]).run([&[244], &[250]], 2, 3, &mut guess);
/// assert_eq!(guess, [3]); // 250 + 9, wrapped to eight bits.
/// ```
#[derive(Clone, Debug, Default)]
pub struct Forecast {
    masks: Box<[u32]>,
    directions: Box<[Place]>,
}

/// Where a direction's words are.
#[derive(Clone, Copy, Debug)]
struct Place {
    start: usize,
    axes: usize,
    bits: u32,
}

/// A share is scaled by two to this power.
const FRACTION_BITS: u32 = 16;

impl Forecast {
    /// For values that are made of these words.
    pub fn new(words: &[Word]) -> Self {
        let directions = words.iter().enumerate().filter_map(|(start, face)| {
            let (axes, others) = (face.axes(), words.get(start + 1..start + face.axes())?);
            let bits = others.first()?.bits();
            let is_whole = (2..32).contains(&bits) && others.iter().all(|it| it.bits() == bits);
            is_whole.then_some(Place { start, axes, bits })
        });
        let masks = words.iter().map(|word| u32::MAX >> (32 - word.bits())).collect();
        Self { masks, directions: directions.collect() }
    }

    /// Whether each word's guess is simply `2 * later - earlier`, so that the caller can skip
    /// [`run`](Self::run). That is the usual case.
    #[inline]
    pub fn repeats_step(&self, apart_ticks: u8, ahead_ticks: u8) -> bool {
        apart_ticks.max(1) == ahead_ticks && self.directions.is_empty()
    }

    /// Writes the guess for `ahead_ticks` after the later of two `states` that are `apart_ticks` apart,
    /// which counts as 1 at least. Words that any of the three lists lacks are left out.
    #[inline]
    pub fn run(&self, states: [&[u32]; 2], apart_ticks: u8, ahead_ticks: u8, out: &mut [u32]) {
        let ([earlier, later], apart_ticks) = (states, apart_ticks.max(1));
        let share = i64::from((u32::from(ahead_ticks) << FRACTION_BITS) / u32::from(apart_ticks));
        for (((out, &mask), &from), &to) in out.iter_mut().zip(&self.masks).zip(earlier).zip(later)
        {
            let sign = mask ^ mask >> 1;
            let step = (to.wrapping_sub(from) & mask ^ sign).wrapping_sub(sign) as i32;
            let further = (i64::from(step) * share + (1 << FRACTION_BITS >> 1)) >> FRACTION_BITS;
            *out = to.wrapping_add(further as u32) & mask;
        }
        if !self.directions.is_empty() {
            self.turn(states, f64::from(ahead_ticks) / f64::from(apart_ticks), out);
        }
    }

    #[inline(never)]
    fn turn(&self, states: [&[u32]; 2], share: f64, out: &mut [u32]) {
        for &Place { start, axes, bits } in &self.directions {
            let place = start..start + axes;
            let ([Some(earlier), Some(later)], Some(out)) =
                (states.map(|words| words.get(place.clone())), out.get_mut(place))
            else {
                return;
            };
            match axes {
                2 => Direction::<2>::forecast(bits, [earlier, later], share, out),
                3 => Direction::<3>::forecast(bits, [earlier, later], share, out),
                _ => Direction::<4>::forecast(bits, [earlier, later], share, out),
            }
        }
    }

    /// The size of what it has allocated.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.masks) + size_of_val(&*self.directions)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Format;
    use super::*;

    fn guess(words: &[Word], states: [&[u32]; 2], apart_ticks: u8, ahead_ticks: u8) -> Vec<u32> {
        let mut out = vec![0; words.len()];
        Forecast::new(words).run(states, apart_ticks, ahead_ticks, &mut out);
        out
    }

    #[test]
    fn a_number_goes_on_the_short_way() {
        let words = [Word::fixed(8), Word::sparse(32), Word::fixed(1)];
        assert_eq!(guess(&words, [&[2, 5, 1], &[254, 1, 1]], 1, 1), [250, -3i32 as u32, 1]);
        assert_eq!(guess(&words, [&[0, 0, 0], &[10, 10, 0]], 3, 2), [17, 17, 0]);
    }

    #[test]
    fn an_even_turn_is_followed_from_face_to_face() {
        let rotation = Direction::<4>::of(&Format::quaternion(11)).unwrap();
        let words = [0, 1, 2, 3].map(|at| rotation.word(at));
        let at = |tick: u32| {
            let (mut packed, (sin, cos)) = ([0; 4], (0.01 * f64::from(tick)).sin_cos());
            let _ = rotation.pack([0.8 * sin, 0.48 * sin, 0.36 * sin, cos], &mut packed);
            packed
        };
        for tick in 0..700 {
            let guessed = guess(&words, [&at(tick), &at(tick + 4)], 4, 4);
            let [guessed, truth] = [&guessed[..], &at(tick + 8)].map(|it| rotation.unpack(it));
            let dot: f64 = guessed.unwrap().iter().zip(truth.unwrap()).map(|(a, b)| a * b).sum();
            assert!(dot.abs().min(1.0).acos() < 0.003, "tick {tick}");
        }
    }

    #[test]
    fn words_that_are_no_direction_are_taken_as_numbers() {
        let words = [Word::up_to(5).face_of(3), Word::fixed(4), Word::fixed(4)];
        assert_eq!(guess(&words, [&[7, 15, 1], &[7, 15, 2]], 1, 1), [7, 15, 3]);
        assert_eq!(guess(&words[..2], [&[1, 1], &[1, 2]], 1, 1), [1, 3]);
    }
}
