//! The players who sit at this machine.
//!
//! ```text
//!  Added ──login sent──► Announced ──removed──► Quitting ──logout sent──► Quit
//!    ▲                     │                       ▲                       │
//!    └─link lost, unseated─┘                       └───────link lost───────┘
//!
//!  any ──leave event queued──► Leaving ──polled──► gone
//! ```

use super::map::MapSerial;
use super::message::{Arrival, Join, ToServer};
use crate::{Error, Event, Joined, LeaveReason, Left, Limits, Login, Resumed, SeatId};
use repnet_netcore::{ActorId, PlayerId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SeatStatus {
    Added,
    /// It is logging in, playing or suspended.
    Announced,
    Quitting,
    Quit,
    Leaving,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupant {
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
    /// The map that the game was told it is on, or none since another was named.
    map: MapSerial,
}

impl Occupant {
    pub(super) fn is_on(self, map: MapSerial) -> bool {
        self.map == map
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Seat {
    pub(crate) id: SeatId,
    /// Once it has joined.
    pub(crate) occupant: Option<Occupant>,
    pub(super) status: SeatStatus,
    login: Login,
    /// The part of its connect token that the server reads.
    token: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Seats {
    /// In the order that they were added.
    all: Vec<Seat>,
    next_id: u32,
    /// The login of each seat that was not added here.
    inherited: Login,
}

impl Seats {
    /// Those that have joined, up to and including their leave events.
    pub(crate) fn occupants(&self) -> impl Iterator<Item = Occupant> {
        self.all.iter().filter_map(|seat| seat.occupant)
    }

    /// The players that have joined and have not begun to leave.
    pub(crate) fn playing(&self) -> impl Iterator<Item = (PlayerId, SeatId)> {
        self.staying().filter_map(|seat| Some((seat.occupant?.player, seat.id)))
    }

    #[inline]
    pub(crate) fn of_player(&self, player: PlayerId) -> Option<&Seat> {
        self.all.iter().find(|seat| seat.occupant.is_some_and(|seated| seated.player == player))
    }

    pub(crate) fn contains(&self, id: SeatId) -> bool {
        self.all.iter().any(|seat| seat.id == id)
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    /// Whether there has never been one.
    pub(super) fn is_unused(&self) -> bool {
        self.next_id == 0
    }

    /// Those that have not begun to leave.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Seat> {
        self.all.iter().filter(|seat| seat.status != SeatStatus::Leaving)
    }

    pub(crate) fn add(
        &mut self,
        data: &[u8],
        token: Option<Vec<u8>>,
        limits: &Limits,
    ) -> Result<(SeatId, Login), Error> {
        let count = self.staying().count() + 1;
        check_login(data, limits)?;
        Error::unless_within(
            "the count of local players (`Limits::players_per_connection`)",
            count,
            limits.players_per_connection,
        )?;
        let seat = self.ensure(SeatId(self.next_id));
        (seat.status, seat.token) = (SeatStatus::Added, token);
        seat.login.data = data.into();
        Ok((seat.id, seat.login.clone()))
    }

    pub(super) fn inherit_login(&mut self, data: &[u8], limits: &Limits) -> Result<(), Error> {
        check_login(data, limits).map(|()| self.inherited.data = data.into())
    }

    pub(super) fn login_data(&self, seat: SeatId) -> ToServer {
        let login =
            self.all.iter().find(|it| it.id == seat).map_or(&self.inherited, |it| &it.login);
        ToServer::LoginData { seat, data: login.data.to_vec() }
    }

    /// A client that was restarted learns of its seats from the server.
    pub(super) fn ensure(&mut self, id: SeatId) -> &mut Seat {
        self.next_id = self.next_id.max(id.0.saturating_add(1));
        let at = self.all.iter().position(|seat| seat.id == id).unwrap_or_else(|| {
            let (status, login) = (SeatStatus::Announced, self.inherited.clone());
            self.all.push(Seat { id, occupant: None, status, login, token: None });
            self.all.len() - 1
        });
        &mut self.all[at]
    }

    /// Seats a player, and returns the event that says so, unless the seat is leaving.
    pub(crate) fn occupy(&mut self, join: Join, map: MapSerial) -> Option<Event> {
        let Join { seat, player, controller, how } = join;
        let found = self.ensure(seat);
        match found.status {
            SeatStatus::Leaving => return None,
            // Its login got through, perhaps on a link that was then lost.
            SeatStatus::Added => found.status = SeatStatus::Announced,
            _ => {}
        }
        // A resume is no join, so it leaves one that was missed still owed.
        let before = found.occupant.filter(|_| how == Arrival::Resumed);
        let map = before.map_or(map, |before| before.map);
        found.occupant = Some(Occupant { player, controller, map });
        let after_travel = how == Arrival::Travelled;
        Some(match how {
            Arrival::Resumed => Event::Resumed(Resumed { seat, player, controller }),
            _ => Event::Joined(Joined { seat, player, controller, after_travel }),
        })
    }

    /// Even a map that a restore brings back is joined anew.
    pub(super) fn leave_map(&mut self) {
        let occupants = self.all.iter_mut().filter_map(|seat| seat.occupant.as_mut());
        occupants.for_each(|occupant| occupant.map = MapSerial::default());
    }

    /// A join on `map` for each player whose game has had none there.
    pub(super) fn missed_joins(&self, map: MapSerial) -> impl Iterator<Item = Join> {
        self.staying().filter_map(move |seat| {
            let Occupant { player, controller, .. } = seat.occupant.filter(|it| it.map != map)?;
            Some(Join { seat: seat.id, player, controller, how: Arrival::Travelled })
        })
    }

    /// The logins and logouts that the server has yet to be sent.
    pub(super) fn announce(&mut self) -> impl Iterator<Item = ToServer> {
        self.all.iter_mut().filter_map(|seat| match seat.status {
            SeatStatus::Added => {
                seat.status = SeatStatus::Announced;
                let (data, token) = (seat.login.data.to_vec(), seat.token.clone());
                Some(ToServer::Login { seat: seat.id, data, token })
            }
            SeatStatus::Quitting => {
                seat.status = SeatStatus::Quit;
                Some(ToServer::Logout { seat: seat.id })
            }
            _ => None,
        })
    }

    /// Has the next link say again what the lost one may not have delivered.
    pub(super) fn retract(&mut self) {
        for seat in &mut self.all {
            seat.status = match seat.status {
                SeatStatus::Announced if seat.occupant.is_none() => SeatStatus::Added,
                SeatStatus::Quit => SeatStatus::Quitting,
                status => status,
            };
        }
    }

    /// Returns a seat's one leave event.
    pub(crate) fn leave(&mut self, id: SeatId, reason: LeaveReason) -> Option<Left> {
        let seat = self.all.iter_mut().find(|seat| seat.id == id)?;
        let was = std::mem::replace(&mut seat.status, SeatStatus::Leaving);
        let player = seat.occupant.map(|occupant| occupant.player);
        (was != SeatStatus::Leaving).then_some(Left { seat: id, player, reason })
    }

    /// Forgets a seat, once the game has seen it leave.
    pub(crate) fn remove(&mut self, id: SeatId) {
        self.all.retain(|seat| seat.id != id);
    }
}

fn check_login(data: &[u8], limits: &Limits) -> Result<(), Error> {
    Error::unless_within(
        "the login data in bytes (`Limits::login_bytes`)",
        data.len(),
        limits.login_bytes,
    )
}
