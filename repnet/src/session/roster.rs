//! The authority's list of who is in the game, from a hello to a player and back to nothing.

use super::credentials::Credentials;
use super::levels::{LevelEffect, LevelRoster};
use super::manifest::Manifest;
use super::map::{Map, MapSerial};
use super::message::{Arrival, ToServer};
use super::party::{
    Caller, Claim, Party, PendingLogin, Phase, Player, Progress, Standing, Verdict,
};
use super::places::{Places, RosterView};
use super::revisions::{Manifests, Revisions};
#[cfg(feature = "save")]
use super::saved_roster::{SavedParty, SavedPlayer, SavedRoster, Unfinished};
use crate::limits::TEXT_BYTES;
use crate::login::PartyId;
use crate::secret::Secret;
use crate::{Error, LeaveReason, Limits, Login, LoginId, LoginRequest, PlayerLeft, SeatId};
use repnet_netcore::transport::network_of;
use repnet_netcore::{Issuer, PlayerId};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;
use tracing::{debug, info};

/// A hash map, since each call looks into it, that is kept in the order of its ids.
pub(super) type IdMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

#[derive(Clone, Debug)]
pub(crate) struct RosterRules {
    pub(crate) manifests: Arc<Manifests>,
    pub(crate) checks_logins: bool,
    pub(crate) grace: Duration,
    pub(crate) limits: Limits,
}

/// What the roster leaves for the authority to do, in this order.
#[derive(Debug)]
pub(crate) enum RosterEffect {
    Ask(LoginRequest),
    SendManifest(PartyId, Manifest, Option<Revisions>),
    /// A client has said how its protocol differs.
    Mismatch(String),
    /// The party resumes into a restored world, and must send these seats' login data again.
    AskForData(PartyId, Vec<SeatId>),
    NameMap(PartyId),
    /// The party's players or its map have changed, so every actor needs another look.
    Review(PartyId),
    Join {
        party: PartyId,
        seat: SeatId,
        player: PlayerId,
        how: Arrival,
        login: Login,
    },
    /// The player is no longer on this party's link.
    Suspend {
        party: PartyId,
        player: PlayerId,
    },
    Leave(PlayerLeft),
    /// Tell a seat that it is over.
    Dismiss {
        party: PartyId,
        seat: SeatId,
        reason: LeaveReason,
    },
    /// Call [`Roster::depart`] once the game has seen the events so far.
    Depart(PlayerId),
    ForgetPlayer(PlayerId),
    ForgetParty(PartyId),
    Level(LevelEffect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Loading,
    Loaded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Door {
    Open,
    /// Every player is suspended as its link ends, and stays so.
    Restarting,
    Shut,
}

#[derive(Debug)]
pub(crate) struct Roster {
    rules: RosterRules,
    issuer: Issuer,
    credentials: Credentials,
    map: Map,
    /// Of the authority's own copy of the map.
    stage: Stage,
    /// The map that an earlier run of the server finished loading.
    #[cfg(feature = "save")]
    restored_map: Option<MapSerial>,
    levels: LevelRoster,
    door: Door,
    parties: IdMap<PartyId, Party>,
    players: IdMap<PlayerId, Player>,
    /// The restored players who sat at this machine, for the next local logins to resume as.
    absent_hosts: VecDeque<PlayerId>,
    places: Places,
    /// Whether the next [`sweep`](Self::sweep) has anything to do.
    needs_sweep: bool,
    /// When the first suspended party expires, or earlier.
    next_expiry: Option<Duration>,
    last_party: u64,
    last_player: u64,
    last_login: u64,
    effects: VecDeque<RosterEffect>,
}

impl Roster {
    /// It has no map until the first [`travel`](Self::travel).
    pub(crate) fn new(rules: RosterRules, credentials: Credentials) -> Self {
        let local = Party { revision: rules.manifests.own(), ..Party::new(Phase::Local) };
        Self {
            rules,
            issuer: Issuer::FIRST,
            credentials,
            map: Map::default(),
            stage: Stage::Loading,
            #[cfg(feature = "save")]
            restored_map: None,
            levels: LevelRoster::default(),
            door: Door::Open,
            parties: IdMap::from_iter([(PartyId::LOCAL, local)]),
            players: IdMap::default(),
            absent_hosts: VecDeque::new(),
            places: Places::default(),
            needs_sweep: false,
            next_expiry: None,
            last_party: PartyId::LOCAL.0,
            last_player: 0,
            last_login: 0,
            effects: VecDeque::new(),
        }
    }

    #[inline]
    pub(crate) fn poll_effect(&mut self) -> Option<RosterEffect> {
        self.effects.pop_front().or_else(|| self.levels.poll_effect().map(RosterEffect::Level))
    }

    // Questions.

    #[inline]
    pub(crate) fn map(&self) -> &Map {
        &self.map
    }

    pub(crate) fn levels(&self) -> &LevelRoster {
        &self.levels
    }

    pub(crate) fn grace(&self) -> Duration {
        self.rules.grace
    }

    /// Why nobody is let in, once the server is stopping.
    #[inline]
    pub(crate) fn refusal(&self) -> Option<LeaveReason> {
        match self.door {
            Door::Open => None,
            Door::Restarting => Some(LeaveReason::Restarting),
            Door::Shut => Some(LeaveReason::Shutdown),
        }
    }

    #[inline]
    pub(crate) fn is_restarting(&self) -> bool {
        self.door == Door::Restarting
    }

    /// Whether it is for a restart that a party is suspended.
    pub(crate) fn is_restart_for(&self, party: PartyId) -> bool {
        self.is_restarting() || self.parties.get(&party).is_some_and(|it| it.phase == Phase::Parked)
    }

    /// A player, up to and including its leave event.
    fn player(&self, id: PlayerId) -> Result<&Player, Error> {
        let found = self.players.get(&id).filter(|player| player.standing != Standing::Gone);
        found.ok_or(Error::NoSuchPlayer(id))
    }

    /// The party of a player, up to and including its leave event.
    pub(crate) fn party_of(&self, id: PlayerId) -> Result<PartyId, Error> {
        Ok(self.player(id)?.party)
    }

    /// The party of a player that has not begun to leave.
    #[inline]
    pub(crate) fn playing(&self, id: PlayerId) -> Result<PartyId, Error> {
        match self.players.get(&id) {
            Some(player) if player.standing == Standing::Playing => Ok(player.party),
            _ => Err(Error::NoSuchPlayer(id)),
        }
    }

    /// The party that gets a player's state and calls, up to the end of the tick in which it left.
    #[inline]
    pub(crate) fn recipient(&self, id: PlayerId) -> Option<PartyId> {
        self.players.get(&id).map(|player| player.party)
    }

    /// Those that have not begun to leave, in the order of their ids.
    pub(crate) fn all_playing(&self) -> impl Iterator<Item = (PlayerId, PartyId)> {
        let playing =
            self.players.iter().filter(|(_, player)| player.standing == Standing::Playing);
        playing.map(|(&id, player)| (id, player.party))
    }

    /// The first of [`all_playing`](Self::all_playing) after `previous`, for a loop that may add players.
    pub(crate) fn next_playing(&self, previous: Option<PlayerId>) -> Option<PlayerId> {
        let rest = &self.players[self.players.partition_point(|&id, _| Some(id) <= previous)..];
        rest.iter().find(|(_, player)| player.standing == Standing::Playing).map(|(&id, _)| id)
    }

    pub(crate) fn login(&self, id: PlayerId) -> Option<&Login> {
        Some(&self.player(id).ok()?.login)
    }

    /// What a party's machine speaks, if the protocol has revisions.
    pub(crate) fn revision(&self, party: PartyId) -> Option<u32> {
        self.parties.get(&party)?.revision
    }

    pub(crate) fn is_suspended(&self, id: PlayerId) -> bool {
        self.recipient(id).and_then(|party| self.parties.get(&party)?.expires()).is_some()
    }

    /// With those that are leaving.
    #[inline]
    pub(crate) fn members(&self, party: PartyId) -> &[PlayerId] {
        self.parties.get(&party).map_or(&[], |party| &party.players)
    }

    /// The [members](Self::members) of each party.
    pub(crate) fn all_members(&self) -> impl Iterator<Item = &[PlayerId]> {
        self.parties.values().map(|party| &party.players[..])
    }

    /// The player that a client's input for a seat is for, unless that has lost a race.
    pub(crate) fn seated(&self, party: PartyId, seat: SeatId) -> Option<PlayerId> {
        let party = self.parties.get(&party).filter(|party| party.phase == Phase::Open)?;
        self.seated_players(party).find(|(_, player)| player.seat == seat).map(|(id, _)| id)
    }

    fn seated_players(&self, party: &Party) -> impl Iterator<Item = (PlayerId, &Player)> {
        let players = party.players.iter().map(|id| (*id, &self.players[id]));
        players.filter(|(_, player)| player.standing == Standing::Playing)
    }

    /// The seats of a party that are playing or logging in.
    pub(crate) fn seats(&self, party: PartyId) -> impl Iterator<Item = SeatId> {
        self.parties.get(&party).into_iter().flat_map(|party| {
            let playing = self.seated_players(party).map(|(_, player)| player.seat);
            playing.chain(party.logins.iter().map(|login| login.seat))
        })
    }

    /// Whether a connection has got as far as its first login or resume.
    pub(crate) fn has_logged_in(&self, party: PartyId) -> bool {
        self.parties.get(&party).is_some_and(|party| {
            matches!(party.phase, Phase::Open | Phase::Expelled)
                && party.logins.iter().all(|login| login.verdict != Verdict::AwaitsData)
        })
    }

    /// Whether a party has joined the current map.
    pub(crate) fn has_joined(&self, party: PartyId) -> bool {
        self.parties
            .get(&party)
            .is_some_and(|party| party.progress == Progress::Joined(self.map.serial))
    }

    /// Whether a party has been told of this map, and has yet to say that it has loaded it.
    pub(crate) fn is_loading(&self, party: PartyId, map: MapSerial) -> bool {
        self.parties.get(&party).is_some_and(|party| party.progress == Progress::Loading(map))
    }

    pub(crate) fn secret(&self, party: PartyId) -> Option<Secret> {
        match self.parties.get(&party)?.claim {
            Claim::Pending(secret) | Claim::Held(secret) => Some(secret),
            Claim::None | Claim::Saved(_) => None,
        }
    }

    /// Who may have made a call that arrives from a party now. Nobody, if its calls do not count.
    #[inline]
    pub(crate) fn callers(&self, party: PartyId) -> SmallVec<[Caller; 2]> {
        let party = self.parties.get(&party).filter(|party| party.phase == Phase::Open);
        let players = party.into_iter().flat_map(|party| &party.players);
        players.map(|&player| Caller { player, moves: self.players[&player].moves }).collect()
    }

    /// The caller's player, unless it has been expelled or has moved to another machine since.
    pub(crate) fn still_calling(&self, caller: Caller) -> Option<PlayerId> {
        let found = self.player(caller.player).ok()?;
        (found.standing != Standing::Expelled && found.moves == caller.moves)
            .then_some(caller.player)
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.players.len() + self.parties.len() - 1 + self.levels.table_entries()
    }

    // What connections do.

    pub(crate) fn connect(&mut self) -> PartyId {
        self.last_party += 1;
        self.parties.insert(PartyId(self.last_party), Party::new(Phase::Greeting));
        PartyId(self.last_party)
    }

    /// Says where a connection that has just opened comes from.
    pub(crate) fn locate(&mut self, id: PartyId, ip: Option<IpAddr>) {
        self.parties[&id].network = ip.map(network_of);
    }

    /// The connections to drop, so that others can still come.
    pub(crate) fn surplus(&mut self) -> Vec<PartyId> {
        self.places().1.surplus()
    }

    fn places(&mut self) -> (&mut Places, RosterView<'_>) {
        let Self { places, parties, players, rules, .. } = self;
        (places, RosterView { parties, players, limits: &rules.limits })
    }

    /// Returns the party that this one has begun to resume, if any. An error ends the connection.
    pub(crate) fn hear(
        &mut self,
        id: PartyId,
        ip: Option<IpAddr>,
        message: ToServer,
    ) -> Result<Option<PartyId>, LeaveReason> {
        let party = &mut self.parties[&id];
        match (party.phase, message) {
            (Phase::Expelled, _) => {}
            (Phase::Greeting, ToServer::Hello { digest, resume, offer }) => {
                match self.rules.manifests.agree(digest, offer.as_ref()) {
                    Ok(revision) => party.revision = revision,
                    Err(theirs) => {
                        self.send_manifest(id, theirs);
                        return Ok(None);
                    }
                }
                if let Some(secret) = resume {
                    return self.begin_resume(id, secret, ip).map(Some);
                }
                party.claim = Claim::Pending(self.credentials.new_secret()?);
                party.phase = Phase::Greeted;
            }
            (Phase::Mismatched, ToServer::Mismatch { mut differences }) => {
                differences.truncate(differences.floor_char_boundary(TEXT_BYTES));
                self.effects.push_back(RosterEffect::Mismatch(differences.clone()));
                return Err(LeaveReason::ProtocolMismatch(differences));
            }
            // These were sent before the client knew.
            (Phase::Mismatched, ToServer::Login { .. } | ToServer::Logout { .. }) => {}
            (Phase::Greeted | Phase::Open, ToServer::Login { seat, data, token }) => {
                party.phase = Phase::Open;
                let login = Login { data: data.into(), ip, ..Login::default() };
                self.hear_login(id, seat, login, token.as_deref())?;
            }
            (Phase::Open, ToServer::LoginData { seat, data }) => self.hear_data(id, seat, data),
            (Phase::Open, ToServer::Loaded { map }) => {
                if party.progress == Progress::Loading(map) {
                    party.progress = Progress::Loaded(map);
                    self.advance(id);
                }
            }
            (Phase::Open, ToServer::Logout { seat }) => self.quit(id, seat),
            (Phase::Open, ToServer::Level { map, report }) => {
                // One about an earlier map has crossed the news of this one.
                if map == self.map.serial && party.progress.map() == Some(map) {
                    self.levels.hear(id, report, self.rules.limits.levels)?;
                }
            }
            _ => return Err(LeaveReason::violation("a control message out of turn")),
        }
        Ok(None)
    }

    /// Lets a client with another protocol, and with these revisions, find what differs.
    fn send_manifest(&mut self, id: PartyId, theirs: Option<Revisions>) {
        debug!(party = id.0, ?theirs, "a client has another protocol");
        self.parties[&id].phase = Phase::Mismatched;
        let ours = &self.rules.manifests;
        self.effects.push_back(RosterEffect::SendManifest(
            id,
            ours.nearest(theirs),
            ours.revisions(),
        ));
    }

    fn hear_login(
        &mut self,
        party: PartyId,
        seat: SeatId,
        mut login: Login,
        token: Option<&[u8]>,
    ) -> Result<(), LeaveReason> {
        if self.seats(party).any(|taken| taken == seat) {
            return Err(LeaveReason::violation("a second login for one seat"));
        }
        // A game that checks logins may hand this one a suspended player, whose place it then takes.
        let (checks_logins, (places, roster)) = (self.rules.checks_logins, self.places());
        let has_room =
            places.has_room(roster, party) || (checks_logins && places.is_any_suspended(roster));
        let limits = &self.rules.limits;
        let admitted = if let Some(reason) = self.objection_to(&login.data) {
            Err(reason)
        } else if !has_room || self.seats(party).count() >= limits.players_per_connection {
            Err(LeaveReason::ServerFull)
        } else {
            self.credentials.verify(&mut login, token)
        };
        match admitted {
            Ok(()) => self.log_in(party, seat, login),
            Err(reason) => self.dismiss(party, seat, reason),
        }
        Ok(())
    }

    fn objection_to(&self, login_data: &[u8]) -> Option<LeaveReason> {
        let limit = self.rules.limits.login_bytes;
        let too_long =
            || LeaveReason::Refused(format!("the login data is over the limit of {limit} B"));
        self.refusal().or((login_data.len() > limit).then(too_long))
    }

    /// No login waits for it if the player has left meanwhile.
    fn hear_data(&mut self, party: PartyId, seat: SeatId, data: Vec<u8>) {
        let is_for =
            |login: &PendingLogin| login.seat == seat && login.verdict == Verdict::AwaitsData;
        let Some(place) = self.parties[&party].logins.iter().position(is_for) else { return };
        let (objection, pending) =
            (self.objection_to(&data), &mut self.parties[&party].logins[place]);
        pending.login.data = data.into();
        match (objection, pending.id) {
            (Some(reason), login) => self.end_login(login, reason),
            (None, _) => self.judge(party, place),
        }
        self.advance(party);
    }

    /// Logs each player that a secret names in again, as members of the party `id`.
    fn begin_resume(
        &mut self,
        id: PartyId,
        secret: Secret,
        ip: Option<IpAddr>,
    ) -> Result<PartyId, LeaveReason> {
        let proof = (&secret, secret.hash());
        let is_named =
            |party: &Party| party.holds(proof) && self.seated_players(party).next().is_some();
        let found = self.parties.iter().find(|(_, party)| is_named(party));
        let (&from, old) = found.ok_or(LeaveReason::CannotResume)?;
        debug!(party = id.0, from = from.0, "a client asks to resume");
        // A save has no addresses.
        let network = old.network.or(self.parties[&id].network);
        let lacks_data = matches!(old.claim, Claim::Saved(_));
        let members =
            self.seated_players(old).map(|(id, player)| (id, player.seat, player.login.clone()));
        for (player, seat, login) in Vec::from_iter(members) {
            let place = self.add_login(id, seat, Login { ip, ..login }, Some(player));
            if !lacks_data {
                self.judge(id, place);
            }
        }
        if lacks_data {
            self.effects.push_back(RosterEffect::AskForData(id, self.seats(id).collect()));
        }
        let party = &mut self.parties[&id];
        (party.phase, party.claim, party.network) = (Phase::Open, Claim::Pending(secret), network);
        self.advance(id);
        Ok(from)
    }

    /// Suspends a party whose link was lost, or ends one whose link was closed.
    pub(crate) fn disconnect(&mut self, id: PartyId, now: Duration, reason: &LeaveReason) {
        debug!(party = id.0, %reason, "a connection has ended");
        let party = &mut self.parties[&id];
        party.logins.clear();
        self.needs_sweep = true;
        let is_lost = matches!(reason, LeaveReason::TimedOut | LeaveReason::Restarting);
        if !is_lost || self.rules.grace.is_zero() {
            party.phase = Phase::Closed;
            return self.disband(id, None, reason, Standing::Leaving);
        }
        let expires = now.saturating_add(self.rules.grace);
        party.phase = Phase::Suspended { expires };
        self.next_expiry = Some(self.next_expiry.map_or(expires, |at| at.min(expires)));
        for player in Vec::from_iter(self.seated_players(&self.parties[&id]).map(|(id, _)| id)) {
            self.suspend(id, player);
        }
        if !self.members(id).is_empty() {
            self.limit_suspensions();
        }
    }

    fn suspend(&mut self, party: PartyId, player: PlayerId) {
        info!(player = player.get(), "a player is suspended");
        self.effects.push_back(RosterEffect::Suspend { party, player });
    }

    /// Keeps the suspended parties to the limit on connections, which they can pass only where the
    /// game has moved players of a split screen apart. The one that connected last goes.
    fn limit_suspensions(&mut self) {
        let limit = self.rules.limits.connections;
        // The local party is one of them.
        if self.parties.len() - 1 <= limit {
            return;
        }
        let is_waiting = |party: &Party| {
            party.expires().is_some() && self.seated_players(party).next().is_some()
        };
        let surplus = self.parties.iter().filter(|(_, party)| is_waiting(party)).nth(limit);
        if let Some((&surplus, _)) = surplus {
            self.disband(surplus, None, &LeaveReason::TimedOut, Standing::Leaving);
        }
    }

    /// Ends the parties that did not resume in time.
    #[inline]
    pub(crate) fn pass_time(&mut self, now: Duration) {
        self.places.forget_count();
        if self.next_expiry.is_none_or(|at| now < at) || self.is_restarting() {
            return;
        }
        let mut parked = self.parties.values_mut().filter(|party| party.phase == Phase::Parked);
        if self.stage == Stage::Loading && parked.next().is_some() {
            return;
        }
        let expires = now.saturating_add(self.rules.grace);
        parked.for_each(|party| party.phase = Phase::Suspended { expires });
        let deadlines =
            || self.parties.iter().filter_map(|(&id, party)| Some((id, party.expires()?)));
        let expired = Vec::from_iter(deadlines().filter(|&(_, at)| at <= now));
        self.next_expiry = deadlines().map(|(_, at)| at).filter(|&at| at > now).min();
        for (party, _) in expired {
            self.disband(party, None, &LeaveReason::TimedOut, Standing::Leaving);
        }
    }

    pub(crate) fn set_unix_time(&mut self, unix_seconds: u64) {
        self.credentials.set_unix_time(unix_seconds, self.rules.limits.token_life);
    }

    // Logins.

    pub(crate) fn log_in(&mut self, party: PartyId, seat: SeatId, login: Login) {
        let mut hosts = std::iter::from_fn(|| self.absent_hosts.pop_front());
        let is_waiting = |id: &PlayerId| {
            let player = self.players.get(id).filter(|it| it.standing == Standing::Playing);
            player.is_some_and(|player| !self.parties[&player.party].is_present())
        };
        let resumes = party.is_local().then(|| hosts.find(is_waiting)).flatten();
        let place = self.add_login(party, seat, login, resumes);
        self.judge(party, place);
        self.advance(party);
    }

    /// Returns its place among the party's logins.
    fn add_login(
        &mut self,
        party: PartyId,
        seat: SeatId,
        login: Login,
        resumes: Option<PlayerId>,
    ) -> usize {
        let login = Login { revision: self.revision(party), ..login };
        self.last_login += 1;
        let id = LoginId { serial: self.last_login, party };
        debug!(login = id.serial, party = party.0, seat = seat.0, ?resumes, "a login has come");
        let logins = &mut self.parties[&party].logins;
        logins.push(PendingLogin { id, seat, login, resumes, verdict: Verdict::AwaitsData });
        logins.len() - 1
    }

    /// Puts a login to the game, or accepts it if that checks none.
    fn judge(&mut self, party: PartyId, place: usize) {
        let PendingLogin { id, ref login, resumes, .. } = self.parties[&party].logins[place];
        self.parties[&party].logins[place].verdict = if self.rules.checks_logins {
            let request = LoginRequest { id, login: login.clone(), resumes };
            self.effects.push_back(RosterEffect::Ask(request));
            Verdict::Undecided
        } else {
            if resumes.is_none() {
                let (places, roster) = self.places();
                places.take(roster, party);
            }
            Verdict::Accepted
        };
    }

    fn undecided(&mut self, id: LoginId) -> Result<&mut PendingLogin, Error> {
        let mut logins =
            self.parties.get_mut(&id.party).into_iter().flat_map(|party| &mut party.logins);
        let found = logins.find(|login| login.id == id && login.verdict == Verdict::Undecided);
        found.ok_or(Error::NoSuchLogin(id))
    }

    /// Lets a login in, as a player who is in the game already if one is given.
    pub(crate) fn accept(&mut self, id: LoginId, player: Option<PlayerId>) -> Result<(), Error> {
        player.map(|player| self.playing(player)).transpose()?;
        if self.undecided(id)?.resumes.or(player).is_none() {
            let (places, roster) = self.places();
            if !places.has_room(roster, id.party) {
                return self.refuse(id, LeaveReason::ServerFull);
            }
            places.take(roster, id.party);
        }
        self.undecided(id)?.verdict = player.map_or(Verdict::Accepted, Verdict::AcceptedAs);
        self.advance(id.party);
        Ok(())
    }

    pub(crate) fn refuse(&mut self, id: LoginId, reason: LeaveReason) -> Result<(), Error> {
        let resumes = self.undecided(id)?.resumes;
        self.end_login(id, reason.clone());
        if let Some(player) = resumes {
            self.begin_leave(player, reason, Standing::Expelled);
        }
        self.advance(id.party);
        Ok(())
    }

    /// Forgets a login that will not become a player, and tells its seat why.
    fn end_login(&mut self, id: LoginId, reason: LeaveReason) {
        if let Some(login) = self.parties[&id.party].take_login(|login| login.id == id) {
            self.dismiss(id.party, login.seat, reason);
        }
    }

    /// Ends the attempts to resume as a player that has left or moved, so that they hear why.
    fn end_resumes(&mut self, player: PlayerId, reason: &LeaveReason) {
        let logins = self.parties.values().flat_map(|party| &party.logins);
        let resumes = logins.filter(|login| login.resumes == Some(player));
        for login in Vec::from_iter(resumes.map(|login| login.id)) {
            self.end_login(login, reason.clone());
            self.advance(login.party);
        }
    }

    // Maps and joins.

    pub(crate) fn travel(&mut self, name: Option<String>) {
        self.stage = if name.is_some() { Stage::Loading } else { Stage::Loaded };
        self.map = Map { serial: self.map.serial.next(self.issuer), name };
        info!(map = ?self.map, "a map begins");
        self.levels.travel();
        self.advance_all();
    }

    pub(crate) fn finish_loading(&mut self) {
        if std::mem::replace(&mut self.stage, Stage::Loaded) == Stage::Loading {
            self.advance_all();
        }
    }

    pub(crate) fn levels_mut(&mut self) -> &mut LevelRoster {
        &mut self.levels
    }

    /// Asks a player's machine to load or unload a level, now or once it has joined this map.
    pub(crate) fn ask(&mut self, player: PlayerId, name: &str, to_load: bool) -> Result<(), Error> {
        let party = self.playing(player)?;
        if !party.is_local() {
            self.levels.ask(party, (name, to_load), self.rules.limits.levels)?;
        }
        if self.has_joined(party) {
            self.levels.send_asks(party);
        }
        Ok(())
    }

    fn advance_all(&mut self) {
        Vec::from_iter(self.parties.keys().copied()).into_iter().for_each(|id| self.advance(id));
    }

    /// Takes a party as far towards the current map as it can go.
    fn advance(&mut self, id: PartyId) {
        let (map, party) = (self.map.serial, &mut self.parties[&id]);
        let is_decided = PendingLogin::is_accepted;
        let is_welcome = !party.players.is_empty() || party.logins.iter().any(is_decided);
        if !is_welcome || !party.is_present() {
            return;
        }
        match party.progress {
            Progress::Loading(told) if told == map => return,
            Progress::Loaded(told) | Progress::Joined(told) if told == map => {}
            _ if id.is_local() => party.progress = Progress::Loaded(map),
            _ => {
                party.progress = Progress::Loading(map);
                return self.effects.push_back(RosterEffect::NameMap(id));
            }
        }
        // Players that share a link resume together.
        let awaits_answer =
            party.logins.iter().any(|login| login.resumes.is_some() && !is_decided(login));
        if self.stage == Stage::Loading || awaits_answer {
            return;
        }
        party.progress = Progress::Joined(map);
        self.effects.push_back(RosterEffect::Review(id));
        while let Some(login) = self.parties[&id].take_login(is_decided) {
            let seat = login.seat;
            self.admit(id, login).unwrap_or_else(|reason| self.dismiss(id, seat, reason));
        }
        self.finish_travel(id, map);
        self.levels.send_asks(id);
        self.hand_over_secret(id);
    }

    fn admit(&mut self, party: PartyId, login: PendingLogin) -> Result<(), LeaveReason> {
        match (login.verdict, login.resumes) {
            (Verdict::AcceptedAs(player), _) | (_, Some(player)) => {
                self.move_player(player, party, login)
            }
            _ => self.add_player(party, login),
        }
    }

    fn add_player(&mut self, party: PartyId, pending: PendingLogin) -> Result<(), LeaveReason> {
        let limit = self.rules.limits.players;
        if self.players.len() >= limit && self.all_playing().count() >= limit {
            return Err(LeaveReason::ServerFull);
        }
        self.last_player += 1;
        let (id, PendingLogin { seat, login, .. }) = (PlayerId::new(self.last_player), pending);
        let (standing, joined_map) = (Standing::Playing, self.map.serial);
        self.players
            .insert_sorted(id, Player { party, seat, standing, login, joined_map, moves: 0 });
        self.parties[&party].players.push(id);
        self.announce(id, Arrival::New);
        Ok(())
    }

    /// Takes back the join of a new player for whose actors there is no room.
    pub(crate) fn revoke(&mut self, id: PlayerId) {
        let Some(Player { party, seat, .. }) = self.players.shift_remove(&id) else { return };
        self.parties[&party].players.retain(|&member| member != id);
        self.dismiss(party, seat, LeaveReason::ServerFull);
    }

    fn move_player(
        &mut self,
        id: PlayerId,
        to: PartyId,
        pending: PendingLogin,
    ) -> Result<(), LeaveReason> {
        let found = self.players.get_mut(&id).filter(|player| player.standing == Standing::Playing);
        let player = found.ok_or(LeaveReason::CannotResume)?;
        let from = std::mem::replace(&mut player.party, to);
        let old_seat = std::mem::replace(&mut player.seat, pending.seat);
        player.login = pending.login;
        player.moves = player.moves.wrapping_add(pending.resumes.is_none().into());
        match pending.resumes {
            Some(_) => self.levels.resume(from, to),
            None => self.levels.follow(from, to, self.rules.limits.levels),
        }
        if self.parties[&from].is_present() {
            self.suspend(from, id);
            self.dismiss(from, old_seat, LeaveReason::Moved);
        }
        self.part(id, from);
        self.parties[&to].players.push(id);
        self.announce(id, Arrival::Resumed);
        if pending.resumes.is_none() {
            self.end_resumes(id, &LeaveReason::Moved);
        }
        Ok(())
    }

    fn part(&mut self, player: PlayerId, from: PartyId) {
        self.parties[&from].players.retain(|&member| member != player);
        self.effects.push_back(RosterEffect::Review(from));
        self.needs_sweep = true;
    }

    fn finish_travel(&mut self, party: PartyId, map: MapSerial) {
        let behind = self
            .seated_players(&self.parties[&party])
            .filter(|(_, player)| player.joined_map != map);
        for id in Vec::from_iter(behind.map(|(id, _)| id)) {
            self.players[&id].joined_map = map;
            self.announce(id, Arrival::Travelled);
        }
    }

    fn announce(&mut self, player: PlayerId, how: Arrival) {
        info!(player = player.get(), ?how, "a player is in");
        let Player { party, seat, ref login, .. } = self.players[&player];
        self.effects.push_back(RosterEffect::Join {
            party,
            seat,
            player,
            how,
            login: login.clone(),
        });
    }

    /// Makes a party that has joined the only one that its secret names.
    fn hand_over_secret(&mut self, to: PartyId) {
        let Claim::Pending(secret) = self.parties[&to].claim else { return };
        let proof = (&secret, secret.hash());
        let replaced = self.parties.iter_mut().find(|(_, party)| party.holds(proof));
        // What is left of it are those who joined, or asked to, while the others were resuming.
        if let Some((&replaced, party)) = replaced {
            party.claim = Claim::None;
            self.expel(replaced, &LeaveReason::Moved);
        }
        self.parties[&to].claim = Claim::Held(secret);
    }

    // Leaving.

    pub(crate) fn kick(&mut self, player: PlayerId, reason: LeaveReason) -> Result<(), Error> {
        self.player(player)?;
        self.places.forget_count();
        self.begin_leave(player, reason.clone(), Standing::Expelled);
        self.end_resumes(player, &reason);
        Ok(())
    }

    /// Ends one seat of a party at its own wish.
    pub(crate) fn quit(&mut self, party: PartyId, seat: SeatId) {
        self.disband(party, Some(seat), &LeaveReason::Quit, Standing::Leaving);
    }

    /// Ends every seat of a party, and drops its calls that have not run.
    pub(crate) fn expel(&mut self, id: PartyId, reason: &LeaveReason) {
        debug!(party = id.0, %reason, "a party is expelled");
        if let Some(party) = self.parties.get_mut(&id).filter(|party| party.is_present()) {
            party.phase = Phase::Expelled;
        }
        self.disband(id, None, reason, Standing::Expelled);
    }

    /// Ends every seat of every party, and refuses clients from now on.
    pub(crate) fn shut_down(&mut self) {
        self.door = Door::Shut;
        for party in Vec::from_iter(self.parties.keys().copied()) {
            self.disband(party, None, &LeaveReason::Shutdown, Standing::Leaving);
        }
    }

    /// Refuses clients from now on, and lets no grace run out. The caller ends the links.
    pub(crate) fn stop_for_restart(&mut self) {
        if self.door == Door::Open {
            self.door = Door::Restarting;
        }
    }

    fn disband(&mut self, id: PartyId, only: Option<SeatId>, reason: &LeaveReason, how: Standing) {
        let Some(party) = self.parties.get(&id) else { return };
        let is_meant = |seat| only.is_none_or(|only| only == seat);
        let logins = party.logins.iter().filter(|login| is_meant(login.seat)).map(|login| login.id);
        let players = party.players.iter().copied().filter(|id| is_meant(self.players[id].seat));
        let (logins, players) = (Vec::from_iter(logins), Vec::from_iter(players));
        logins.into_iter().for_each(|login| self.end_login(login, reason.clone()));
        players.into_iter().for_each(|player| self.begin_leave(player, reason.clone(), how));
    }

    /// Gives a player its one leave event.
    fn begin_leave(&mut self, id: PlayerId, reason: LeaveReason, how: Standing) {
        let Some(player) = self.players.get_mut(&id) else { return };
        match player.standing {
            Standing::Playing => {
                info!(player = id.get(), %reason, "a player is leaving");
                player.standing = how;
                let (party, seat) = (player.party, player.seat);
                self.effects.push_back(RosterEffect::Leave(PlayerLeft {
                    player: id,
                    reason: reason.clone(),
                }));
                self.dismiss(party, seat, reason);
                self.effects.push_back(RosterEffect::Depart(id));
            }
            Standing::Leaving if how == Standing::Expelled => player.standing = how,
            Standing::Leaving | Standing::Expelled | Standing::Gone => {}
        }
    }

    fn dismiss(&mut self, party: PartyId, seat: SeatId, reason: LeaveReason) {
        debug!(party = party.0, seat = seat.0, %reason, "a seat is dismissed");
        self.effects.push_back(RosterEffect::Dismiss { party, seat, reason });
    }

    /// The game has seen the player leave.
    pub(crate) fn depart(&mut self, id: PlayerId) {
        let player = &mut self.players[&id];
        debug_assert!(matches!(player.standing, Standing::Leaving | Standing::Expelled));
        (player.standing, self.needs_sweep) = (Standing::Gone, true);
    }

    /// At the end of a tick, forgets the players that have gone and the parties that have nobody.
    #[inline]
    pub(crate) fn sweep(&mut self) {
        self.places.forget_count();
        if !self.needs_sweep {
            return;
        }
        let gone = self.players.extract_if(.., |_, player| player.standing == Standing::Gone);
        for (id, player) in Vec::from_iter(gone) {
            self.part(id, player.party);
            self.effects.push_back(RosterEffect::ForgetPlayer(id));
        }
        let empty =
            self.parties.extract_if(.., |_, party| !party.is_present() && party.players.is_empty());
        for (id, _) in empty {
            self.levels.forget(id);
            self.effects.push_back(RosterEffect::ForgetParty(id));
        }
        self.needs_sweep = false;
    }
}

/// # Saves
#[cfg(feature = "save")]
impl Roster {
    pub(crate) fn is_map_restored(&self) -> bool {
        self.restored_map == Some(self.map.serial)
    }

    pub(crate) fn unfinished(&self) -> Unfinished {
        let map = self.stage == Stage::Loading && !self.is_map_restored();
        Unfinished { map, levels: self.levels.unfinished() }
    }

    pub(crate) fn save(&self) -> SavedRoster {
        let save_player = |&id: &PlayerId| {
            let Player { seat, standing, ref login, joined_map, .. } = self.players[&id];
            let (is_on_map, is_leaving) =
                (joined_map == self.map.serial, standing != Standing::Playing);
            let saved = SavedPlayer { id, seat, user_id: login.user_id(), is_on_map, is_leaving };
            (standing != Standing::Gone).then_some(saved)
        };
        let parties = self.parties.iter().map(|(&id, party)| SavedParty {
            is_local: id.is_local()
                || party.players.iter().any(|it| self.absent_hosts.contains(it))
                    && !party.is_present(),
            secret: match party.claim {
                Claim::Held(secret) => Some(secret.hash()),
                Claim::Saved(hash) => Some(hash),
                Claim::None | Claim::Pending(_) => None,
            },
            revision: party.revision,
            asks: self.levels.asks(id).to_vec(),
            players: party.players.iter().filter_map(save_player).collect(),
        });
        SavedRoster {
            map: self.map.clone(),
            levels: self.levels.all().cloned().collect(),
            parties: parties.filter(|party| !party.players.is_empty()).collect(),
        }
    }

    /// Takes the place of the first [`travel`](Self::travel), and returns the parties that it has made.
    /// No ask of an earlier run has a number as high as `first_ask`.
    pub(crate) fn restore(
        &mut self,
        (saved, unfinished): (SavedRoster, &Unfinished),
        issuer: Issuer,
        first_ask: u64,
    ) -> Vec<PartyId> {
        let zero = super::map::serial_zero(issuer);
        self.stage = if saved.map.name.is_some() { Stage::Loading } else { Stage::Loaded };
        (self.issuer, self.map, self.last_player) = (issuer, saved.map, zero);
        self.levels.count_from(zero, first_ask);
        self.restored_map = (!unfinished.map).then_some(self.map.serial);
        self.levels.restore(&saved.levels, &unfinished.levels);
        self.next_expiry = Some(Duration::ZERO);
        let parties = Vec::from_iter(saved.parties.into_iter().map(|it| self.restore_party(it)));
        self.players.sort_unstable_keys();
        parties
    }

    fn restore_party(&mut self, saved: SavedParty) -> PartyId {
        let party = self.connect();
        self.parties[&party] = Party {
            players: saved.players.iter().map(|player| player.id).collect(),
            claim: saved.secret.map_or(Claim::None, Claim::Saved),
            revision: saved.revision,
            ..Party::new(Phase::Parked)
        };
        self.levels.restore_asks(party, saved.asks);
        for SavedPlayer { id, seat, user_id, is_on_map, is_leaving } in saved.players {
            let user = user_id.map(|user| (user, Arc::default()));
            let login = Login { user, revision: saved.revision, ..Login::default() };
            let joined_map = if is_on_map { self.map.serial } else { MapSerial::default() };
            let standing = Standing::Playing;
            self.players.insert(id, Player { party, seat, standing, login, joined_map, moves: 0 });
            if is_leaving {
                self.begin_leave(id, LeaveReason::Shutdown, Standing::Leaving);
            } else {
                self.suspend(party, id);
                self.absent_hosts.extend(saved.is_local.then_some(id));
            }
        }
        party
    }
}
