//! Changes that belong together.

mod costs;
mod members;
mod resumes;
mod sessions;
mod trades;
mod wholeness;

use crate::support::*;

/// Its `mark` makes an event, and its `load` can make it as large as need be.
#[derive(Replicate, Default)]
struct Part {
    #[net(location)]
    position: [f32; 3],
    #[net(notify)]
    mark: u32,
    load: Vec<u8>,
}

/// One update of a part is all that a tick can afford.
const TIGHT_BUDGET: u32 = 1500;

fn start(setup: Setup, budget: u32) -> Outcome<(Stage, Guest, Guest)> {
    setup.component::<Part>().start_with(|server| server.budget(budget))
}

fn spawn_parts(s: &mut Stage, count: usize) -> Outcome<Vec<ActorId>> {
    (0..count).map(|_| Ok(s.server().spawn(Part::default())?.id())).collect()
}

/// Spawns parts, and lets them arrive.
fn parts<const N: usize>(s: &mut Stage) -> Outcome<[ActorId; N]> {
    let parts = spawn_parts(s, N)?;
    s.settle();
    Ok(std::array::from_fn(|at| parts[at]))
}

/// Gives each part this mark, and so many new bytes.
fn write(s: &mut Stage, parts: &[ActorId], mark: u32, bytes: usize) -> Outcome {
    for &part in parts {
        let mut part = s.server().get_mut::<Part>(part)?;
        (part.mark, part.load) = (mark, vec![mark as u8; bytes]);
    }
    Ok(())
}

fn mark(world: &World, part: ActorId) -> Option<u32> {
    world.get::<Part>(part).ok().map(|part| part.mark)
}

/// Plays a tick, and has a client handle its events. Returns the marks that it would draw.
fn frame(s: &mut Stage, at: Guest, parts: &[ActorId]) -> Vec<Option<u32>> {
    s.tick();
    drain(s.at(at));
    parts.iter().map(|&part| mark(s.at(at), part)).collect()
}

/// Asserts that a client draws `before` in every frame until it draws `after`. Returns how many
/// ticks that took.
#[track_caller]
fn flips(
    s: &mut Stage,
    at: Guest,
    parts: &[ActorId],
    before: &[Option<u32>],
    after: &[Option<u32>],
) -> usize {
    for ticks in 1..3000 {
        let drawn = frame(s, at, parts);
        if drawn == after {
            return ticks;
        }
        assert_eq!(drawn, before, "after {ticks} ticks");
    }
    panic!("the tied change never came");
}
