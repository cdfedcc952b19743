//! A client's side of the control lane.

use super::Client;
use crate::limits::TEXT_BYTES;
use crate::wire::{Arrival, ToClient, ToServer, close, push_control, take_control};
use crate::world::SeatStatus;
use crate::{LeaveReason, SeatId};
use repnet_netcore::DecodeError;
use repnet_netcore::link::Link;
use repnet_rpc::Receipt;
use std::time::Duration;

impl Client {
    pub(super) fn read_control_lane(&mut self) -> Result<(), DecodeError> {
        while !self.world.queue.is_full()
            && let Some(connection) = self.dialer.connection_mut()
            && let Some(message) = take_control(connection.link_mut())?
        {
            if !self.world.side.replica().has_ended {
                self.hear(message)?;
            }
        }
        self.complete_joins();
        self.world.release_unless_joining();
        Ok(())
    }

    fn hear(&mut self, message: ToClient) -> Result<(), DecodeError> {
        let (world, session) = (&mut self.world, &mut self.session);
        match message {
            ToClient::Manifest(theirs) => {
                let mut differences = world.protocol.0.manifest.differences(&theirs);
                differences.truncate(differences.floor_char_boundary(TEXT_BYTES));
                if let Some(connection) = self.dialer.connection_mut() {
                    let answer = ToServer::Mismatch { differences: differences.clone() };
                    let _ = push_control(connection.link_mut(), &answer);
                }
                self.end(&LeaveReason::ProtocolMismatch(differences));
            }
            ToClient::Map { serial, name, ticks_per_second, grace_ms } => {
                world.ticks_per_second = ticks_per_second.max(1);
                self.recovery.grace = Duration::from_millis(grace_ms);
                session.owed_map = Some(serial);
                // A join of the map before has been overtaken, and must not come after this event.
                if serial != world.map.serial {
                    self.complete_joins();
                    self.world.release_held_events();
                    self.world.side.replica_mut().awaits_join = false;
                    self.world.begin_map(serial, name);
                }
            }
            ToClient::Secret(secret) => {
                (self.recovery.secret, session.has_secret) = (Some(secret), true)
            }
            ToClient::Joined { seat, player, controller, how } => {
                let count = world.seats.all.len() + session.joins.len() + session.logouts.len();
                if count > MAX_SEATS_AND_JOINS {
                    return Err(DecodeError::Invalid("count of joins"));
                }
                match world.seats.staying().find(|of| of.id == seat) {
                    // It joined on a link that was lost before the game was told.
                    Some(of)
                        if of.player.is_none()
                            && session.is_resuming
                            && how == Arrival::Resumed =>
                    {
                        session.joins.push_back((seat, player, controller, Arrival::New));
                    }
                    // The game removed it meanwhile, and the server must not keep its player.
                    None if !world.seats.are_unknown => {
                        session.logouts.push((seat, Receipt::default()))
                    }
                    _ => session.joins.push_back((seat, player, controller, how)),
                }
            }
            ToClient::Left { seat, reason } => self.leave(seat, reason),
            ToClient::Destroyed(actors) => {
                actors.into_iter().try_for_each(|actor| world.receive_destroyed(actor))?;
            }
            ToClient::CaughtUp => world.remove_orphans(),
        }
        Ok(())
    }

    /// Seats each player whose controller has arrived, and then lets the state be seen.
    fn complete_joins(&mut self) {
        let (world, session) = (&mut self.world, &mut self.session);
        let has_arrived = |join: &(_, _, _, _)| session.receiver.state_tick(join.2).is_some();
        if session.joins.is_empty() || !session.has_secret || !session.joins.iter().all(has_arrived)
        {
            return;
        }
        if std::mem::take(&mut session.is_resuming) {
            // Those that the server did not seat again left, or moved, while the link was down.
            let is_back = |seat| session.joins.iter().any(|join| join.0 == seat);
            let lost = world
                .seats
                .staying()
                .filter(|of| of.status != SeatStatus::Unannounced && !is_back(of.id));
            for (seat, status) in Vec::from_iter(lost.map(|seat| (seat.id, seat.status))) {
                let has_quit = status == SeatStatus::Quitting;
                world.leave_seat(
                    seat,
                    if has_quit { LeaveReason::Quit } else { LeaveReason::CannotResume },
                );
            }
            world.seats.are_unknown = false;
        }
        for (seat, player, controller, how) in session.joins.drain(..) {
            world.take_seat(seat, player, controller, how);
        }
        world.start_playing();
        self.recovery.succeeded();
    }

    fn leave(&mut self, seat: SeatId, reason: LeaveReason) {
        self.complete_joins();
        self.session.joins.retain(|join| join.0 != seat);
        self.world.release_held_events();
        let seats = &mut self.world.seats;
        if seats.are_unknown
            && seats.all.len() < MAX_SEATS_AND_JOINS
            && seats.get_mut(seat).is_none()
        {
            seats.add(Some(seat), Default::default());
        }
        let is_last = seats.staying().all(|other| other.id == seat);
        // After a restart the server's seats are not known here, so the end of the link tells.
        if is_last && self.session.joins.is_empty() && !seats.are_unknown {
            self.end(&reason);
        } else {
            self.world.leave_seat(seat, reason);
        }
    }

    /// Tells the server whatever the game has done since the last send.
    pub(super) fn speak(&mut self, now: Duration) {
        let has_ended = self.world.side.replica().has_ended;
        // With the link down, no server is there to confirm that a player has quit.
        let is_over = |status| status == SeatStatus::Quitting && self.recovery.is_suspended();
        let seats = &self.world.seats;
        if !has_ended && !seats.are_unknown && seats.staying().all(|seat| is_over(seat.status)) {
            self.end(&LeaveReason::Quit);
        }
        let Self { dialer, session, world, recovery, .. } = self;
        let Some(link) = dialer.connection_mut().map(|connection| connection.link_mut()) else {
            session.is_closed |= has_ended;
            return;
        };
        let lanes = world.protocol.0.calls.lanes();
        if !link.is_open() {
            return;
        }
        if world.side.replica().has_ended {
            let deadline =
                session.closes_at.get_or_insert(now.saturating_add(world.limits.farewell));
            if now >= *deadline || Receipt::for_all(link, lanes).is_complete(link) {
                close(link, now, &LeaveReason::Quit);
            }
            return;
        }

        if !std::mem::replace(&mut session.has_greeted, true) {
            session.is_resuming = recovery.secret.is_some();
            say(link, ToServer::Hello { digest: world.protocol.0.digest, resume: recovery.secret });
        }
        if let Some(map) = session.owed_map.take_if(|_| world.map.is_loaded) {
            world.side.replica_mut().awaits_join = true;
            say(link, ToServer::Loaded { map });
        }
        for seat in world.seats.all.iter_mut().filter(|_| !session.is_resuming) {
            if seat.status == SeatStatus::Unannounced {
                seat.status = SeatStatus::Announced;
                let (data, token) = (seat.login.data.to_vec(), seat.token.clone());
                say(link, ToServer::Login { seat: seat.id, data, token });
            } else if seat.status == SeatStatus::Quitting {
                seat.status = SeatStatus::Quit;
                session.logouts.push((seat.id, Receipt::for_all(link, lanes)));
            }
        }
        while let Some(at) = session.logouts.iter().position(|(_, calls)| calls.is_complete(link)) {
            say(link, ToServer::Logout { seat: session.logouts.remove(at).0 });
        }
    }
}

/// A server that announces more than this is not a correct one.
const MAX_SEATS_AND_JOINS: usize = 4096;

/// The link is open, and keeps room for these few small messages.
fn say(link: &mut Link, message: ToServer) {
    let _ = push_control(link, &message);
}
