use crate::writer::LEAD_FADE;
use crate::{Blend, Moment, Track, WriteStamp};
use repnet_netcore::Tick;

/// How far ahead of the server's ticks one track's samples are, while a client writes its value and
/// for a short while after.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lead {
    /// What came with the value, and the last that has been given a sample.
    pub(super) stamp: Option<WriteStamp>,
    sampled: Option<WriteStamp>,
    /// The lead of that sample, and the tick that brought it.
    ticks: f64,
    tick: Tick,
}

impl Lead {
    pub(super) fn new(stamp: WriteStamp) -> Self {
        Self { stamp: Some(stamp), ..Self::default() }
    }

    /// Adds the value of a tick, unless it is one that the track has. False once the lead has faded,
    /// and the track is to be filled as any other is. Updates come every `interval` ticks at most.
    pub(super) fn add<V: Blend>(
        &mut self,
        track: &mut Track<V>,
        (tick, interval): (Tick, u16),
        value: &V,
        is_teleport: bool,
    ) -> bool {
        let faded = self.ticks - LEAD_FADE * tick.since(self.tick) as f64;
        let moment = match self.stamp {
            Some(_) if self.stamp == self.sampled && track.newest().is_some() => return true,
            Some(stamp) => stamp.moment(tick),
            None if faded > 0.0 => Moment::from(tick) + faded,
            None => return false,
        };
        // A screen that ran out of samples has come this far, and must go on from there.
        track.hold((tick - (u64::from(interval) + 1)).min((moment - 1.0).tick()));
        let moment = track.push_ahead(tick, moment, value.clone(), is_teleport);
        (self.sampled, self.ticks, self.tick) = (self.stamp, moment.since(tick), tick);
        true
    }
}
