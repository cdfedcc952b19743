//! Players' inputs, passed on by the server to the clients that predict their pawns.
//!
//! A section is as a client's own, with the player in place of the seat, and with no moments.
//! No player is 0, which is kept for further kinds of section.

use super::wire::{read_inputs, write_section};
use super::{EncodedInput, InputFormat};
use crate::TickRate;
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{BitReader, BitWriter, DecodeError, PlayerId, Tick};
use std::ops::Range;

/// How many ticks' inputs one section has at most, and its size.
const RELAYED_TICKS: u64 = 8;
const SECTION_BYTES: usize = 256;
/// Two varints, at their longest.
const HEADER_BYTES: usize = 20;
/// A player whose last input is this many ticks older than the server's state has stopped.
const SILENT_TICKS: u64 = 4;
/// A client keeps the inputs of no more players.
const MAX_PLAYERS: usize = 1024;

/// A server's sections for one tick. Each is written once, however many clients are sent it.
#[derive(Clone, Debug, Default)]
pub struct InputRelay {
    tick: Tick,
    bytes: Vec<u8>,
    /// In the order of their players.
    sections: Vec<(PlayerId, Range<usize>)>,
    inputs: Vec<(Tick, EncodedInput)>,
    scratch: BitWriter,
}

impl InputRelay {
    /// Writes a player's section for the tick that is running, from its inputs for that tick and later
    /// ones, earliest first. It takes those of the first eight ticks, and 256 bytes, at most.
    pub fn write(
        &mut self,
        present: Tick,
        player: PlayerId,
        inputs: impl Iterator<Item = (Tick, EncodedInput)>,
    ) {
        if std::mem::replace(&mut self.tick, present) != present {
            self.bytes.clear();
            self.sections.clear();
        }
        // A section loses its earliest inputs if it is cut, and those are needed first.
        let mut room_bytes = SECTION_BYTES - HEADER_BYTES;
        self.inputs.clear();
        for (tick, input) in inputs.take_while(|(tick, _)| *tick < present + RELAYED_TICKS) {
            let Some(left) = room_bytes.checked_sub(1 + input.bytes().len()) else { break };
            room_bytes = left;
            self.inputs.extend(EncodedInput::new(input.bytes(), None).map(|input| (tick, input)));
        }
        if self.inputs.is_empty() {
            return;
        }
        self.scratch.clear();
        let newest_first = self.inputs.iter().rev().map(|(tick, input)| (*tick, input));
        write_section(&mut self.scratch, player.get(), newest_first, SECTION_BYTES);
        let (start, at) = (self.bytes.len(), self.sections.partition_point(|(it, _)| *it < player));
        self.bytes.extend_from_slice(self.scratch.as_bytes());
        self.sections.insert(at, (player, start..self.bytes.len()));
    }

    /// What to send, unreliably, with a tick's state to a client that predicts this player's pawn.
    pub fn section(&self, present: Tick, player: PlayerId) -> Option<&[u8]> {
        let at = self.sections.binary_search_by_key(&player, |(player, _)| *player).ok()?;
        (self.tick == present).then(|| &self.bytes[self.sections[at].1.clone()])
    }
}

/// What a client has been told of other players' inputs.
#[derive(Clone, Debug, Default)]
pub struct RelayedInputs(SortedMap<PlayerId, SortedMap<Tick, EncodedInput>>);

impl RelayedInputs {
    /// Takes a section from an [`InputRelay`]. `heard` is the newest tick from the server. Returns the
    /// first tick whose input is not what [`latest`](Self::latest) gave, to
    /// [rerun from](crate::Prediction::rerun_from).
    ///
    /// # Errors
    ///
    /// If the section is malformed, or an input fails the format's check.
    pub fn receive(
        &mut self,
        section: &[u8],
        format: InputFormat,
        heard: Tick,
        rate: TickRate,
    ) -> Result<Option<Tick>, DecodeError> {
        let (mut reader, mut changed) = (BitReader::new(section), None);
        let player = match reader.read_varint()? {
            0 => return Err(DecodeError::Invalid("kind of section")),
            number => PlayerId::new(number),
        };
        let window = heard - rate.reach_ticks().into()..heard + RELAYED_TICKS;
        let has_room = self.0.len() < MAX_PLAYERS || self.0.contains_key(&player);
        let mut log = has_room.then(|| self.0.get_or_default(player));
        // They come newest first, so each is compared with what was known before this section.
        read_inputs(&mut reader, format.with_moments(false), |tick, input| {
            if let Some(log) = log.as_mut().filter(|_| window.contains(&tick)) {
                if log.at_or_before(&tick).is_none_or(|(_, known)| *known != input) {
                    changed = Some(tick);
                }
                log.insert(tick, input);
            }
        })?;
        log.into_iter().for_each(|log| log.remove_before(&window.start));
        Ok(changed)
    }

    /// A player's input for a tick, or else its last before that, with the tick that it was for.
    pub fn latest(&self, player: PlayerId, tick: Tick) -> Option<(Tick, EncodedInput)> {
        self.0.get(&player)?.at_or_before(&tick).copied()
    }

    /// Forgets what no rerun needs now that the server has answered up to `tick`, and the players who
    /// have stopped giving input.
    pub fn confirm(&mut self, tick: Tick) {
        self.0.retain(|_, log| {
            log.remove_before(&(tick - SILENT_TICKS));
            !log.is_empty()
        });
    }

    /// How many players it holds inputs of.
    pub fn player_count(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADA: PlayerId = PlayerId::new(3);

    fn section(present: u64, inputs: &[&[u8]]) -> Vec<u8> {
        let (mut relay, present) = (InputRelay::default(), Tick::new(present));
        let seen = Some(crate::Moment::from_ticks(1.0));
        let encoded = inputs.iter().map(|bytes| EncodedInput::new(bytes, seen).unwrap());
        relay.write(present, ADA, (0..).map(|ahead| present + ahead).zip(encoded));
        assert_eq!(relay.section(present + 1, ADA), None);
        relay.section(present, ADA).unwrap().to_vec()
    }

    fn receive(known: &mut RelayedInputs, heard: u64, section: &[u8]) -> Option<u64> {
        let (format, rate) = (InputFormat::new(|_| Ok(())).with_moments(true), TickRate::new(10));
        known.receive(section, format, Tick::new(heard), rate).unwrap().map(Tick::get)
    }

    #[test]
    fn a_section_has_the_earliest_inputs_that_fit_and_no_moments() {
        assert_eq!(section(50, &[&[7], &[9], &[9]]), [3, 52, 1, 9, 255, 1, 7]);
        assert_eq!(section(50, &[&[7][..]; 30])[1], 57);
        assert_eq!(section(50, &[&[7; 64][..]; 30])[1], 52);
    }

    #[test]
    fn only_an_input_that_differs_from_the_last_known_is_news() {
        let mut known = RelayedInputs::default();
        assert_eq!(receive(&mut known, 50, &section(50, &[&[7], &[7]])), Some(50));
        assert_eq!(receive(&mut known, 51, &section(51, &[&[7], &[7]])), None);
        assert_eq!(receive(&mut known, 52, &section(52, &[&[7], &[8], &[8]])), Some(53));
        let (tick, input) = known.latest(ADA, Tick::new(60)).unwrap();
        assert_eq!((tick.get(), input.bytes()), (54, &[8][..]));
    }

    #[test]
    fn a_player_that_stops_is_forgotten_and_far_ticks_are_not_kept() {
        let mut known = RelayedInputs::default();
        receive(&mut known, 50, &section(50, &[&[7]]));
        assert_eq!(receive(&mut known, 50, &section(900, &[&[8]])), None);
        let counts = [54, 55].map(|tick| {
            known.confirm(Tick::new(tick));
            known.player_count()
        });
        assert_eq!(counts, [1, 0]);
    }
}
