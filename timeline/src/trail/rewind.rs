use crate::{Blend, Moment};
use repnet_netcore::Tick;

/// Where in an actor's past a player saw it, within a limit. Get one from a [`Screen`](crate::Screen),
/// and read it with [`Trail::rewound`](crate::Trail::rewound) or [`read`](Self::read).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rewind {
    pub(super) wanted: Moment,
    moment: Moment,
    /// The client drew a straight line between two updates, and not the path that the server has.
    pub(super) between: Option<Between>,
    /// Held values are not extrapolated, so they can be from before the rest.
    pub(super) held_at: Moment,
}

impl Rewind {
    /// To the moment that is nearest to `wanted`, no later than `present` and at most `most_ticks`
    /// before it.
    pub fn new(wanted: Moment, present: Tick, most_ticks: f64) -> Self {
        let moment = wanted.within(present, most_ticks);
        Self { wanted, moment, between: None, held_at: moment }
    }

    /// How far back it would have to go: to the moment that the player saw, by its own word. If that was
    /// drawn from an update which is past the limit, it is that update's tick.
    pub fn wanted(&self) -> Moment {
        self.wanted
    }

    /// The moment that it goes to.
    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// Whether what the player saw needs an earlier moment than the limit allows.
    pub fn is_clamped(&self) -> bool {
        self.wanted < self.moment
    }

    /// The value that was drawn, of those that the server had `at` each moment.
    pub fn read<V: Blend>(&self, mut at: impl FnMut(Moment) -> Option<V>) -> Option<V> {
        let value = at(self.moment)?;
        // An update says in which tick a held value changed.
        if value.is_held() {
            return if self.held_at < self.moment { at(self.held_at) } else { Some(value) };
        }
        let Some(Between { from, to, share }) = self.between else { return Some(value) };
        let (from, to) = (at(from.into())?, at(to.into())?);
        Some(match share {
            ..1.0 => from.blend(&to, share),
            _ => to.shifted(&from, &to, share - 1.0),
        })
    }
}

/// A value that is made from those of two ticks. With a share over 1, it is extrapolated.
///
/// A trail of these, in place of the values themselves, says which of them a client drew.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Between {
    pub(super) from: Tick,
    pub(super) to: Tick,
    share: f64,
}

impl Between {
    pub(super) fn at(tick: Tick) -> Self {
        Self { from: tick, to: tick, share: 0.0 }
    }

    pub(super) fn moment(self) -> Moment {
        Moment::from(self.from) + self.to.since(self.from) as f64 * self.share
    }
}

/// A track shifts only its newest sample, to extrapolate.
impl Blend for Between {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        from.blend(to, 1.0 + share)
    }

    fn blend(&self, to: &Self, share: f64) -> Self {
        Self { from: self.from, to: to.from, share }
    }
}
