use super::wire::{read_inputs, read_seat};
use super::{EncodedInput, InputBuffer, InputFormat};
use crate::TickRate;
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{BitReader, DecodeError, Tick};

/// The inputs of all of a server's players `P`, waiting for their ticks.
///
/// It keeps those that are within the rate's [reach](TickRate::reach_ticks). Wherever a method
/// takes `present`, that is the tick which the server's next send will end.
#[derive(Clone, Debug)]
pub struct InputReceiver<P> {
    buffers: SortedMap<P, InputBuffer<EncodedInput>>,
    window_ticks: u32,
    /// The last tick in which the server's own players were asked for input.
    asked: Option<Tick>,
    /// The last tick whose inputs were handed out.
    stepped: Option<Tick>,
}

impl<P: Copy + Ord> InputReceiver<P> {
    /// A receiver with no players.
    pub fn new(rate: TickRate) -> Self {
        let window_ticks = rate.reach_ticks();
        Self { buffers: SortedMap::default(), window_ticks, asked: None, stepped: None }
    }

    /// Takes a section that an [`InputSender`](crate::InputSender) wrote. `player_at` says who has a
    /// seat on that client. The inputs of an empty seat are checked and dropped.
    ///
    /// # Errors
    ///
    /// If the section is malformed, or an input fails the format's check. Those before it are kept.
    pub fn receive(
        &mut self,
        section: &[u8],
        format: InputFormat,
        present: Tick,
        player_at: impl FnOnce(u32) -> Option<P>,
    ) -> Result<(), DecodeError> {
        if section.is_empty() {
            return Ok(());
        }
        let mut reader = BitReader::new(section);
        let player = player_at(read_seat(&mut reader)?);
        let mut buffer = player.map(|player| self.buffer(player, present));
        read_inputs(&mut reader, format, |tick, input| {
            if let Some(buffer) = &mut buffer {
                buffer.offer(tick, input);
            }
        })
    }

    /// The tick to [`offer`](Self::offer) the server's own players' inputs for, once in each tick.
    pub fn next_due(&mut self, present: Tick) -> Option<Tick> {
        (self.asked.replace(present) != Some(present)).then(|| self.open_tick(present))
    }

    /// Keeps a player's input for a tick, unless it is too late or too far ahead.
    pub fn offer(&mut self, player: P, tick: Tick, input: EncodedInput, present: Tick) {
        self.buffer(player, present).offer(tick, input);
    }

    /// Closes a tick to further inputs. Returns true, once for each tick, if its steps are to run.
    pub fn begin_step(&mut self, present: Tick) -> bool {
        self.stepped.replace(present) != Some(present)
    }

    /// Takes a player's input for a tick. `None` if it was lost, late or never given.
    pub fn take(&mut self, player: P, tick: Tick) -> Option<EncodedInput> {
        self.buffers.get_mut(&player)?.take(tick)
    }

    /// A player's inputs that have come ahead of their ticks, earliest first.
    pub fn waiting(&self, player: P) -> impl Iterator<Item = (Tick, EncodedInput)> {
        let inputs = self.buffers.get(&player).into_iter().flat_map(InputBuffer::waiting);
        inputs.map(|(tick, input)| (tick, *input))
    }

    /// Forgets the players that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(P) -> bool) {
        self.buffers.retain(|&player, _| keep(player));
    }

    /// How many players it has a buffer for.
    pub fn player_count(&self) -> usize {
        self.buffers.len()
    }

    /// The first tick whose inputs have not been handed out.
    fn open_tick(&self, present: Tick) -> Tick {
        present + u64::from(self.stepped == Some(present))
    }

    fn buffer(&mut self, player: P, present: Tick) -> &mut InputBuffer<EncodedInput> {
        let (open, window_ticks) = (self.open_tick(present), self.window_ticks);
        let buffer =
            self.buffers.get_or_insert_with(player, || InputBuffer::new(open, window_ticks));
        // The window moves on even while the game takes nothing.
        buffer.take(open - 1);
        buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_that_has_been_stepped_takes_no_more_input() {
        let (mut receiver, present) = (InputReceiver::new(TickRate::new(30)), Tick::new(8));
        assert_eq!([(); 2].map(|()| receiver.begin_step(present)), [true, false]);
        assert_eq!([(); 2].map(|()| receiver.next_due(present)), [Some(Tick::new(9)), None]);
        let (section, format) = ([4, 9, 1, 7, 255], InputFormat::new(|_| Ok(())));
        receiver.receive(&section, format, present, |seat| (seat == 4).then_some('a')).unwrap();
        assert_eq!(receiver.take('a', present), None);
        assert_eq!(receiver.take('a', present + 1).unwrap().bytes(), [7]);
    }

    #[test]
    fn the_inputs_of_an_empty_seat_are_checked_and_dropped() {
        let mut receiver = InputReceiver::<char>::new(TickRate::new(30));
        let format = InputFormat::new(|bytes| match bytes {
            [7] => Ok(()),
            _ => Err(DecodeError::Invalid("input")),
        });
        let mut receive =
            |section: &[u8]| receiver.receive(section, format, Tick::new(1), |_| None);
        assert!(receive(&[]).is_ok() && receive(&[0, 9, 1, 7]).is_ok());
        assert!(receive(&[0, 9, 1, 8]).is_err());
        assert_eq!(receiver.player_count(), 0);
    }
}
