use crate::Moment;
use repnet_netcore::Tick;

/// The moment at which to draw a write, in a number that is cheap to send with it: the low bits of
/// its 32nds of a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteStamp(u32);

impl WriteStamp {
    /// The parts of a tick that it counts.
    pub(crate) const PARTS: f64 = 32.0;

    /// The nearest to a moment.
    pub fn new(moment: Moment) -> Self {
        Self((moment.ticks() * Self::PARTS).round() as u64 as u32)
    }

    /// Takes the number that was sent. Any is valid.
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The number to send.
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// Its moment, which is taken to be within 2²⁶ ticks of `near`.
    pub fn moment(self, near: Tick) -> Moment {
        let ahead =
            self.0.wrapping_sub((near.get() as u32).wrapping_mul(Self::PARTS as u32)) as i32;
        Moment::from(near) + f64::from(ahead) / Self::PARTS
    }
}
