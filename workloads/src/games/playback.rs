use super::components::Person;
use super::roster::Roster;
use super::{Game, RADIUS_METRES};
use crate::Trace;
use crate::trace::Point;
use crate::verify::{Held, Sight, State, Truth};
use repnet::{ActorId, Error, PlayerId, ServerBuilder, Viewer, World};
use std::ops::Range;
use std::time::Duration;

/// A trace as a game: a tick for each frame, and one more in which the last people go.
#[derive(Debug)]
pub struct Playback {
    trace: Trace,
    frames_per_second: u32,
    viewpoints: Vec<[f64; 3]>,
    roster: Roster,
    next_frame: u32,
    /// The trace's points that are of the current frame.
    points: Range<usize>,
    /// By person. `None` before their first frame and after their last.
    positions: Vec<Option<[f64; 3]>>,
    present: Vec<usize>,
    /// Those whose last frame was the one before.
    departed: Vec<usize>,
}

impl Playback {
    /// Plays `trace` to clients that watch from fixed points spread over its area.
    pub fn new(trace: Trace, clients: usize, frames_per_second: u32) -> Self {
        Self {
            frames_per_second,
            viewpoints: spread(clients, &trace.points),
            roster: Roster::with_capacity(trace.people()),
            next_frame: 0,
            points: 0..0,
            positions: vec![None; trace.people()],
            present: Vec::new(),
            departed: Vec::new(),
            trace,
        }
    }
}

/// The centres of a grid's cells over the points' bounding box, as near to square as they come.
fn spread(count: usize, points: &[Point]) -> Vec<[f64; 3]> {
    let bound = |pick: fn(f64, f64) -> f64| {
        let along = |axis: usize| points.iter().map(move |point| point.position[axis]);
        [0, 1, 2].map(|axis| along(axis).reduce(pick).unwrap_or_default())
    };
    let (low, high) = (bound(f64::min), bound(f64::max));
    let [width, depth, height] = [0, 1, 2].map(|axis| high[axis] - low[axis]);
    let rows = ((count as f64 * depth / width).sqrt().round() as usize).min(count).max(1);
    let centre = |cell: usize, cells: usize| (cell as f64 + 0.5) / cells as f64;
    let viewpoint = |index: usize| {
        let (row, column) = (index % rows, index / rows);
        let x = low[0] + width * centre(column, (count - row).div_ceil(rows));
        [x, low[1] + depth * centre(row, rows), low[2] + height / 2.0]
    };
    (0..count).map(viewpoint).collect()
}

impl Game for Playback {
    fn clients(&self) -> usize {
        self.viewpoints.len()
    }

    fn actors(&self) -> usize {
        self.trace.people()
    }

    fn ticks_per_second(&self) -> u32 {
        self.frames_per_second
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        server.cull_distance(RADIUS_METRES).linger(Duration::ZERO).budget(None)
    }

    fn spawn(&mut self, _world: &mut World) -> Result<(), Error> {
        Ok(())
    }

    fn seat(&mut self, world: &mut World, client: usize, player: PlayerId) -> Result<(), Error> {
        world.set_viewers(player, &[Viewer::at(self.viewpoints[client])])
    }

    fn step(&mut self) {
        let (frame, Trace { points, last_frames }) = (self.next_frame, &self.trace);
        self.next_frame += 1;
        self.departed.clear();
        self.departed.extend(self.present.extract_if(.., |person| last_frames[*person] < frame));
        self.departed.iter().for_each(|&person| self.positions[person] = None);

        self.points = self.points.end..points.partition_point(|point| point.frame <= frame);
        for point in &points[self.points.clone()] {
            if self.positions[point.person as usize].replace(point.position).is_none() {
                self.present.push(point.person as usize);
            }
        }
    }

    fn write(&mut self, world: &mut World) -> Result<(), Error> {
        self.departed.iter().try_for_each(|&person| world.destroy(self.roster[person]))?;
        for &Point { person, position, .. } in &self.trace.points[self.points.clone()] {
            // People are numbered as they appear.
            if person as usize == self.roster.len() {
                self.roster.push(world.spawn(Person { position })?.id());
            } else {
                world.get_mut::<Person>(self.roster[person as usize])?.position = position;
            }
        }
        Ok(())
    }
}

impl Truth for Playback {
    fn rows(&self) -> usize {
        self.trace.people()
    }

    fn row(&self, _client: usize, actor: ActorId) -> Option<usize> {
        self.roster.row(actor)
    }

    fn is_mover(&self, _row: usize) -> bool {
        true
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        for &person in self.departed.iter().chain(&self.present) {
            record(person, self.positions[person].map(State::at));
        }
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        for (actor, &Person { position }) in world.iter() {
            held.push(Held::new(world, actor, State { position, ..State::default() }));
        }
    }

    fn sight(&self, client: usize, row: usize) -> Sight {
        let from = |at| Sight::within(RADIUS_METRES, self.viewpoints[client], at);
        self.positions[row].map_or(Sight::MustNot, from)
    }

    fn passers_by(&self) -> Option<&[usize]> {
        Some(&self.present)
    }
}
