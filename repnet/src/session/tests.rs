//! A roster and a session wired to each other and to nothing else, in every order of what can
//! befall them.

use super::*;
use crate::login::PartyId;
use crate::{Event, LeaveReason, Limits, SeatId};
use repnet_netcore::secure::Entropy;
use repnet_netcore::{ActorId, PlayerId, Tick};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

const GRACE: Duration = Duration::from_secs(60);
const NOW: Duration = Duration::ZERO;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Incident {
    AddSeat,
    RemoveLastSeat,
    Travel,
    LoseLink,
    KickFirstPlayer,
}

/// What one game has been told of one player.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    Joined(MapSerial),
    Suspended(MapSerial),
    Left,
}

struct Pair {
    manifests: Arc<Manifests>,
    roster: Roster,
    session: Session,
    party: PartyId,
    to_server: VecDeque<ToServer>,
    to_client: VecDeque<ToClient>,
    steps: usize,
    is_loading: bool,
    added: Vec<SeatId>,
    seats: BTreeMap<SeatId, Told>,
    players: BTreeMap<PlayerId, Told>,
}

impl Pair {
    fn new() -> Self {
        let limits = Limits::default();
        let manifests = Arc::new(Manifests::new(None, [], |_| Manifest::default()).unwrap());
        let rules = RosterRules {
            manifests: manifests.clone(),
            checks_logins: false,
            grace: GRACE,
            limits: limits.clone(),
        };
        let mut roster = Roster::new(rules, Credentials::new(Entropy::seeded(0), None));
        roster.travel(Some("first".into()));
        roster.finish_loading();
        let mut session = Session::new(None, None);
        Self {
            manifests,
            party: roster.connect(),
            added: vec![session.add_seat(&[], None, &limits).unwrap()],
            roster,
            session,
            to_server: VecDeque::new(),
            to_client: VecDeque::new(),
            steps: 0,
            is_loading: false,
            seats: BTreeMap::new(),
            players: BTreeMap::new(),
        }
    }

    fn suffer(&mut self, incident: Incident) {
        match incident {
            Incident::AddSeat => {
                self.added.extend(self.session.add_seat(&[], None, &Limits::default()))
            }
            Incident::RemoveLastSeat => {
                _ = self.session.remove_seat(self.added[self.added.len() - 1])
            }
            Incident::Travel => self.roster.travel(Some("next".into())),
            Incident::LoseLink => self.end_link(&LeaveReason::TimedOut),
            Incident::KickFirstPlayer => {
                _ = self.roster.kick(PlayerId::new(1), LeaveReason::Kicked(String::new()))
            }
        }
        self.carry_out();
    }

    /// The client dials again at once, if it can.
    fn end_link(&mut self, reason: &LeaveReason) {
        if self.session.is_link_closed() {
            return;
        }
        self.roster.disconnect(self.party, NOW, reason);
        self.session.link_ended(NOW, reason, 0, GRACE);
        self.carry_out();
        (self.to_server, self.to_client) = Default::default();
        if !self.session.has_ended() {
            self.session.redial();
            self.party = self.roster.connect();
        }
    }

    /// Each end speaks, hears or loads in turn, so that an incident can fall between any two.
    fn step(&mut self) {
        self.steps += 1;
        match self.steps % 5 {
            _ if self.session.has_ended() => self.end_link(&LeaveReason::Quit),
            1 => {
                self.session.end_if_deserted();
                self.session.speak(&self.manifests, |message| self.to_server.push_back(message));
            }
            2 => {
                while let Some(message) = self.to_server.pop_front() {
                    if let Err(reason) = self.roster.hear(self.party, None, message) {
                        assert_eq!(reason, LeaveReason::CannotResume);
                        self.end_link(&reason);
                    }
                }
            }
            3 => {
                while let Some(message) = self.to_client.pop_front() {
                    self.session.hear(message.clone(), &self.manifests).unwrap();
                    // No controller is here yet.
                    while self.session.advance(|_| false) {}
                    self.carry_out();
                    // A server closes the link once its last seat has heard that it is over.
                    let is_over = self.roster.seats(self.party).next().is_none();
                    if let ToClient::Left { reason, .. } = message
                        && is_over
                        && self.to_client.is_empty()
                    {
                        self.end_link(&reason);
                    }
                }
            }
            4 => {
                while self.session.advance(|_| true) {
                    self.carry_out();
                }
            }
            _ => {
                self.is_loading = false;
                self.session.finish_loading();
                self.roster.finish_loading();
            }
        }
        self.carry_out();
    }

    fn carry_out(&mut self) {
        while let Some(effect) = self.roster.poll_effect() {
            self.serve(effect);
        }
        while let Some(effect) = self.session.poll_effect() {
            self.show(effect);
        }
    }

    fn serve(&mut self, effect: RosterEffect) {
        let map = self.roster.map().clone();
        match effect {
            RosterEffect::NameMap(party) if party == self.party => {
                let (grace_ms, first_tick, ending) =
                    (GRACE.as_millis() as u64, Tick::default(), Vec::new());
                self.to_client.push_back(ToClient::Map(MapNotice {
                    map,
                    ticks_per_second: 30,
                    grace_ms,
                    first_tick,
                    ending,
                    revision: None,
                }));
            }
            RosterEffect::Join { party, seat, player, how, .. } => {
                assert_eq!(party, self.party);
                let told = after_join(self.players.get(&player).copied(), how, map.serial);
                self.players.insert(player, told);
                let join = Join { seat, player, controller: ActorId::default(), how };
                match self.to_client.back_mut() {
                    Some(ToClient::Joined { joins, .. }) => joins.push(join),
                    _ => self.to_client.push_back(ToClient::Joined {
                        joins: vec![join],
                        secret: self.roster.secret(party),
                    }),
                }
            }
            RosterEffect::Suspend { player, .. } => suspend(self.players.get_mut(&player)),
            RosterEffect::Leave(left) => {
                let before = self.players.insert(left.player, Told::Left);
                assert!(before.is_some_and(|before| before != Told::Left), "{left:?} out of turn");
            }
            RosterEffect::Dismiss { party, seat, reason } if party == self.party => {
                self.to_client.push_back(ToClient::Left { seat, reason });
            }
            RosterEffect::Depart(player) => self.roster.depart(player),
            _ => {}
        }
    }

    fn show(&mut self, effect: SessionEffect) {
        let (seat, how) = match effect {
            SessionEffect::Tell(Event::Joined(joined)) if joined.after_travel => {
                (joined.seat, Arrival::Travelled)
            }
            SessionEffect::Tell(Event::Joined(joined)) => (joined.seat, Arrival::New),
            SessionEffect::Tell(Event::Resumed(resumed)) => (resumed.seat, Arrival::Resumed),
            SessionEffect::Tell(Event::Suspended(suspended)) => {
                let seat = self.session.seats().of_player(suspended.player).unwrap();
                return suspend(self.seats.get_mut(&seat.id));
            }
            SessionEffect::Unseat { left, .. } => {
                assert_ne!(self.seats.insert(left.seat, Told::Left), Some(Told::Left));
                return self.session.forget_seat(left.seat);
            }
            SessionEffect::Map { is_new: true, .. } => {
                self.is_loading = true;
                return self.session.begin_loading();
            }
            _ => return,
        };
        assert!(!self.is_loading, "{how:?} while the map loads");
        let told = after_join(self.seats.get(&seat).copied(), how, self.session.map().serial);
        self.seats.insert(seat, told);
    }

    /// Once nothing more befalls them, both ends come to the same players on the same map.
    fn assert_settles(&mut self) {
        (0..40).for_each(|_| self.step());
        self.roster.pass_time(GRACE);
        self.carry_out();
        let here = Told::Joined(self.roster.map().serial);
        let is_settled = |told: Option<&Told>| told == Some(&here) || told == Some(&Told::Left);
        assert!(self.added.iter().all(|seat| is_settled(self.seats.get(seat))), "{:?}", self.seats);
        assert!(self.players.values().all(|told| is_settled(Some(told))), "{:?}", self.players);
        let mut seated = Vec::from_iter(self.session.seats().playing().map(|(player, _)| player));
        seated.sort_unstable();
        assert_eq!(seated, Vec::from_iter(self.roster.all_playing().map(|(player, _)| player)));
        assert_eq!(self.session.visibility(), Visibility::Everything);

        self.roster.shut_down();
        (0..10).for_each(|_| self.step());
        self.roster.sweep();
        assert!(self.session.has_ended());
        assert_eq!(self.roster.table_entries(), 0);
    }
}

/// A player joins once on each map, and resumes only after it was suspended.
#[track_caller]
fn after_join(before: Option<Told>, how: Arrival, map: MapSerial) -> Told {
    match (before, how) {
        (None, Arrival::New) => Told::Joined(map),
        (Some(Told::Joined(last)), Arrival::Travelled) if last != map => Told::Joined(map),
        (Some(Told::Suspended(last)), Arrival::Resumed) => Told::Joined(last),
        _ => panic!("{how:?} on {map:?} after {before:?}"),
    }
}

#[track_caller]
fn suspend(told: Option<&mut Told>) {
    let told = told.expect("it has joined");
    let Told::Joined(map) = *told else { panic!("suspended after {told:?}") };
    *told = Told::Suspended(map);
}

/// Plays `script`, and then each way to go on with the incidents that are `left`.
fn explore(script: &mut Vec<(usize, Incident)>, left: &[Incident], pauses: &[usize]) -> usize {
    let outcome = std::panic::catch_unwind(|| {
        let mut pair = Pair::new();
        for &(pause, incident) in script.iter() {
            (0..pause).for_each(|_| pair.step());
            pair.suffer(incident);
        }
        pair.assert_settles();
    });
    assert!(outcome.is_ok(), "after these steps and incidents: {script:?}");
    let mut runs = 1;
    for (at, &incident) in left.iter().enumerate() {
        for &pause in pauses {
            script.push((pause, incident));
            runs += explore(script, &[&left[..at], &left[at + 1..]].concat(), pauses);
            script.pop();
        }
    }
    runs
}

#[test]
fn five_incidents_in_every_order_leave_both_ends_agreed() {
    use Incident::*;
    let all = [AddSeat, RemoveLastSeat, Travel, LoseLink, KickFirstPlayer];
    // The first player is in after nine steps, so a pause of nine lets any exchange finish.
    let runs = explore(&mut vec![(9, AddSeat)], &all, &[2, 9]);
    assert_eq!(runs, 6331);
}

#[test]
fn travel_and_lost_links_at_every_step_leave_one_join_on_each_map() {
    use Incident::*;
    for incidents in [[Travel, Travel, LoseLink], [AddSeat, Travel, LoseLink]] {
        explore(&mut Vec::new(), &incidents, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    }
}

#[test]
fn a_seat_that_is_removed_or_kicked_at_any_step_of_a_resume_leaves_once() {
    use Incident::*;
    explore(
        &mut vec![(9, AddSeat)],
        &[LoseLink, RemoveLastSeat, KickFirstPlayer],
        &[0, 1, 2, 3, 4, 5, 7],
    );
}
