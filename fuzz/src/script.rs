//! An input as a list of steps.
//!
//! Its first byte picks the game's settings. A marker separates the steps, and no length does, so a
//! mutation of one step leaves the others as they were.

use std::time::Duration;

const MARKER: [u8; 3] = [0xf5, 0x5f, 0xf5];
/// Keeps one input quick.
const MAX_STEPS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// The victim runs a tick, and then this many times 33 ms pass.
    Tick(u8),
    /// A message on a lane.
    Message(u8, Vec<u8>),
    /// A well-formed packet with this payload.
    Payload(Vec<u8>),
    /// These bytes, with no framing added.
    Raw(Vec<u8>),
    /// The connection is dropped without a word, and another is made.
    Redial,
    /// The same, to a server that was restored from a save of this one.
    Restart,
}

pub(crate) fn elapsed(ticks: u8) -> Duration {
    Duration::from_millis(33) * ticks.into()
}

/// The byte of settings, and the steps.
pub(crate) fn parse(input: &[u8]) -> (u8, impl Iterator<Item = Step>) {
    let (&settings, mut rest) = input.split_first().unwrap_or((&0, &[]));
    let steps = std::iter::from_fn(move || {
        let (&kind, tail) = rest.split_first()?;
        let end = tail.windows(MARKER.len()).position(|bytes| bytes == MARKER);
        let bytes = &tail[..end.unwrap_or(tail.len())];
        rest = end.map_or(&[], |end| &tail[end + MARKER.len()..]);
        Some(match (kind, bytes.split_first()) {
            (0, first) => Step::Tick(first.map_or(1, |(&ticks, _)| ticks)),
            (1, Some((&lane, message))) => Step::Message(lane, message.into()),
            (2, _) => Step::Raw(bytes.into()),
            (3, None) => Step::Redial,
            (5, None) => Step::Restart,
            _ => Step::Payload(bytes.into()),
        })
    });
    (settings, steps.take(MAX_STEPS))
}

pub(crate) fn write(settings: u8, steps: &[Step]) -> Vec<u8> {
    let mut input = vec![settings];
    for step in steps {
        input.extend(match step {
            Step::Tick(ticks) => vec![0, *ticks],
            Step::Message(lane, message) => [&[1, *lane], &message[..]].concat(),
            Step::Raw(bytes) => [&[2], &bytes[..]].concat(),
            Step::Redial => vec![3],
            Step::Restart => vec![5],
            Step::Payload(bytes) => [&[4], &bytes[..]].concat(),
        });
        input.extend(MARKER);
    }
    input
}

/// Seeds of several lengths from one script, since short inputs run and mutate faster.
pub(crate) fn prefixes(settings: u8, steps: &[Step]) -> impl Iterator<Item = Vec<u8>> {
    (1..=6).map(move |sixths| write(settings, &steps[..steps.len() * sixths / 6]))
}
