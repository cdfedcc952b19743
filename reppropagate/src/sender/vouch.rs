use super::Sender;
use super::channels::locate;
use super::stage::Need;
use crate::{Encoder, Source};
use repnet_netcore::ActorIndex;

/// How an unreliable call can be sure of finding its actor's current state on the client, from
/// [`Sender::vouch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vouch {
    /// The client has that state, or the chunk that was named brings it.
    Current,
    /// This new chunk brings it, and must go in the call's packet.
    Extra(usize),
    /// The actor is not held, waits for its earlier removal, or does not fit a chunk.
    Unavailable,
}

impl Sender {
    /// Sees to it that a packet brings an actor's state as of this tick. Call it after
    /// [`stage`](Self::stage), with the same encoder. `chunk` is one that the packet holds already.
    ///
    /// An extra chunk is outside the allowance, and must be reported as [`sent`](Self::sent).
    pub fn vouch(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        index: ActorIndex,
        chunk: Option<usize>,
    ) -> Vouch {
        let Some(channel) = self.channel(index) else { return Vouch::Unavailable };
        let (lane, _, bit) = locate(channel);
        let updates = chunk.map_or(&[][..], |chunk| encoder.chunks.get(chunk).1);
        if updates.iter().any(|&(at, channels)| at as usize == lane && channels & bit != 0)
            || self.is_current(source, channel)
        {
            return Vouch::Current;
        }
        if self.channels.is(channel, |sets| sets.in_transfer | sets.blocked)
            || self.channels.details[channel as usize].whole_until > source.now
            || self.staged != source.now
        {
            return Vouch::Unavailable;
        }
        encoder.follow(source);
        encoder.chunks.close();
        match self.need(source, encoder, channel) {
            Need::Update(body) if encoder.update(channel, body) => {
                self.channels.sets[lane].exposed |= bit;
                self.meter_chunks(source, encoder, encoder.chunk_count() - 1);
                Vouch::Extra(encoder.chunk_count() - 1)
            }
            _ => Vouch::Unavailable,
        }
    }
}
