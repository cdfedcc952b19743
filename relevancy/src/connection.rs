use repnet_netcore::memory::{Peak, shrink_if_sparse};
use repnet_netcore::prefetch;
use smallvec::SmallVec;

use crate::agenda::Agenda;
use crate::grid::Renumbering;
use crate::holders::Holders;
use crate::player::Player;
use crate::scene::Scene;
use crate::seat::{Scratch, Seat};
use crate::viewer::Test;
use crate::{ActorIndex, ConnectionSlot, PlayerId, Status};

/// What one connection holds: all that any of its players has.
#[derive(Debug, Default)]
pub(crate) struct Connection {
    seats: SmallVec<[Seat; 1]>,
    pub(crate) entered: Vec<ActorIndex>,
    pub(crate) left: Vec<ActorIndex>,
    /// Of those two lists.
    peak: Peak,
}

impl Connection {
    #[inline]
    pub(crate) fn status(&self, actor: ActorIndex) -> Status {
        let mut best = Status::NotRelevant;
        for seat in &self.seats {
            match seat.standings.status(actor) {
                Status::Relevant => return Status::Relevant,
                Status::Lingering => best = Status::Lingering,
                Status::NotRelevant => {}
            }
        }
        best
    }

    pub(crate) fn held(&self) -> impl Iterator<Item = ActorIndex> {
        self.seats.iter().enumerate().flat_map(move |(place, seat)| {
            seat.standings.held().filter(move |&actor| holding(&self.seats[..place], actor) == 0)
        })
    }

    /// Asks for what the next update is sure to read.
    #[inline]
    pub(crate) fn prefetch(&self, scene: &Scene) {
        for seat in &self.seats {
            seat.lookout.prefetch();
            if let Some(player) = seat.player.and_then(|player| scene.players.get(&player)) {
                prefetch::all(player);
            }
        }
    }

    pub(crate) fn update(
        &mut self,
        scene: &Scene,
        agenda: &Agenda,
        (slot, is_turn): (ConnectionSlot, bool),
        scratch: &mut Scratch,
        test: &mut Test<'_>,
    ) {
        self.entered.clear();
        self.left.clear();
        for seat in &mut self.seats {
            seat.update(scene, agenda, is_turn, scratch, test);
        }
        self.seats.retain(|seat| seat.player.is_some());
        if scratch.moves.is_empty() {
            return;
        }
        scratch.peak.note(size_of_val(&scratch.moves[..]));
        self.peak.note(scratch.moves.len() * size_of::<ActorIndex>());
        scratch.moves.sort_unstable_by_key(|&(actor, _)| actor);
        for moves in scratch.moves.chunk_by(|a, b| a.0 == b.0) {
            let actor = moves[0].0;
            let now = holding(&self.seats, actor);
            let before = now - moves.iter().map(|&(_, step)| step).sum::<i32>();
            match (before, now) {
                (0, 1..) => self.entered.push(actor),
                (1.., 0) => self.left.push(actor),
                _ => {}
            }
            let is_listed = now > 0 || self.seats.iter().any(|seat| seat.standings.lists(actor));
            scratch.listings.push((actor, slot, is_listed.then(|| self.status(actor))));
        }
        scratch.peak.note(size_of_val(&scratch.listings[..]));
        scratch.moves.clear();
    }

    fn trim(&mut self, renumbering: Option<&Renumbering>) {
        for seat in &mut self.seats {
            renumbering.into_iter().for_each(|renumbering| seat.lookout.renumber(renumbering));
            seat.trim();
        }
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.entered);
            trim.vec(&mut self.left);
        }
    }
}

fn holding(seats: &[Seat], actor: ActorIndex) -> i32 {
    seats.iter().map(|seat| i32::from(seat.standings.status(actor).is_held())).sum()
}

/// Every connection, by slot. One that is not in use has no seats.
#[derive(Debug, Default)]
pub(crate) struct Connections {
    pub(crate) slots: Vec<Connection>,
    pub(crate) holders: Holders,
}

impl Connections {
    #[inline]
    pub(crate) fn get(&self, slot: ConnectionSlot) -> Option<&Connection> {
        self.slots.get(slot.row())
    }

    #[inline]
    pub(crate) fn players(&self, slot: ConnectionSlot) -> impl Iterator<Item = PlayerId> {
        let seats = self.get(slot).map_or(&[][..], |connection| &connection.seats);
        seats.iter().filter_map(|seat| seat.player)
    }

    pub(crate) fn seat_of(&mut self, player: &Player) -> Option<&mut Seat> {
        let connection = &mut self.slots[player.connection?.row()];
        connection.seats.iter_mut().find(|seat| seat.player == Some(player.id))
    }

    pub(crate) fn seat(&mut self, slot: ConnectionSlot, player: PlayerId) {
        if self.slots.len() <= slot.row() {
            self.slots.resize_with(slot.row() + 1, Connection::default);
        }
        let seats = &mut self.slots[slot.row()].seats;
        seats.reserve_exact(1);
        seats.push(Seat::new(player));
    }

    pub(crate) fn unseat(&mut self, slot: ConnectionSlot, player: PlayerId) {
        let connection = &mut self.slots[slot.row()];
        for seat in &mut connection.seats {
            seat.player.take_if(|seated| *seated == player);
        }
        if connection.seats.iter().all(|seat| seat.player.is_none()) {
            for seat in std::mem::take(connection).seats {
                seat.standings.listed().for_each(|actor| self.holders.set(actor, slot, None));
            }
        }
    }

    #[inline]
    fn visit_seats_beside(&mut self, listed: ActorIndex, mut visit: impl FnMut(&mut Seat)) {
        for (slot, _) in self.holders.of(listed) {
            self.slots[slot.row()].seats.iter_mut().for_each(&mut visit);
        }
    }

    /// Has an actor judged again on each connection that has `listed`.
    #[inline]
    pub(crate) fn reconsider_beside(&mut self, listed: ActorIndex, actor: ActorIndex) {
        self.visit_seats_beside(listed, |seat| seat.reconsider(actor));
    }

    /// Drops the actor from every connection without a leave.
    pub(crate) fn forget(&mut self, actor: ActorIndex) {
        self.visit_seats_beside(actor, |seat| _ = seat.standings.remove(actor));
        self.holders.clear(actor);
    }

    /// Ends a period, in which the grid may have renumbered its chunks. No actor has a row from `rows` on.
    pub(crate) fn trim(&mut self, rows: usize, renumbering: Option<&Renumbering>) {
        self.holders.trim(rows);
        while self.slots.pop_if(|connection| connection.seats.is_empty()).is_some() {}
        shrink_if_sparse(&mut self.slots);
        self.slots.iter_mut().for_each(|connection| connection.trim(renumbering));
    }

    fn seats(&self) -> impl Iterator<Item = &Seat> {
        self.slots.iter().flat_map(|connection| &connection.seats)
    }

    /// The last epoch of the grid that every seat has seen.
    pub(crate) fn seen_by_all(&self) -> u64 {
        self.seats().map(|seat| seat.lookout.epoch()).min().unwrap_or(u64::MAX)
    }

    pub(crate) fn entries(&self) -> usize {
        self.seats().map(Seat::entries).sum::<usize>() + self.holders.entries()
    }
}
