//! Every call that was made, and where it may and must run.

use crate::dice::Dice;
use crate::game::{Kind, Lane, Note, Target};
use crate::model::{Key, Model, Player, Presence, SERVER};
use crate::settings::FAREWELL_TICKS;
use crate::tally::{Outcome, Tally};
use repnet::{Call, PlayerId};
use std::collections::{BTreeMap, VecDeque};

const RELIABLE_LANES: usize = Lane::Unreliable as usize;

#[derive(Debug)]
pub(crate) struct Made {
    pub(crate) kind: Kind,
    pub(crate) from: usize,
    pub(crate) actor: Option<Key>,
    /// The server's tick at the time.
    pub(crate) tick: u64,
    /// The server's map at the time.
    pub(crate) map: u32,
    /// The one player that a call of the server's is for.
    pub(crate) player: Option<PlayerId>,
    pub(crate) note: Note,
}

impl Made {
    pub(crate) fn new(
        kind: Kind,
        from: usize,
        actor: Option<Key>,
        note: Note,
        model: &Model,
    ) -> Self {
        Self { kind, from, actor, tick: model.tick, map: model.map, player: None, note }
    }
}

/// A call that may run on one machine.
#[derive(Clone, Copy, Debug)]
struct Due {
    serial: usize,
    /// Which of the links between the two machines it went on.
    link: u32,
    is_owed: bool,
    /// Its sender has heard that the other end took it.
    is_confirmed: bool,
}

/// From one machine to another, or to itself.
type Way = (usize, usize);

/// A kick or a quit, which the reliable calls made before it must precede.
#[derive(Debug)]
struct Parting {
    way: Way,
    link: u32,
    calls_before: usize,
    deadline: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    calls: Vec<Made>,
    /// By lane.
    ways: BTreeMap<Way, [VecDeque<Due>; 3]>,
    /// The server's calls of this tick, each with its one recipient unless it is a multicast.
    posted: Vec<(usize, Option<usize>)>,
    partings: BTreeMap<(PlayerId, Way), Parting>,
    /// Clients' calls that the server has passed over, each with the call that ran in its place.
    /// They are judged once its game knows of every leave so far.
    skipped: Vec<(usize, usize)>,
}

impl Ledger {
    /// The arguments of the next call.
    pub(crate) fn note(&self, dice: &mut Dice, kind: Kind) -> Note {
        let is_large = dice.one_in(if kind.lane() == Lane::Bulk { 4 } else { 30 });
        let bytes = dice.below(if is_large { 2500 } else { 12 });
        let is_valid = !dice.one_in(if kind == Kind::Purchase { 60 } else { 25 });
        Note { serial: self.calls.len() as u32, about: None, is_valid, padding: dice.bytes(bytes) }
    }

    pub(crate) fn record(&mut self, made: Made) -> usize {
        trace!("  call {} is {:?} on {:?}", self.calls.len(), made.kind, made.actor);
        self.calls.push(made);
        self.calls.len() - 1
    }

    pub(crate) fn expect(&mut self, serial: usize, to: usize, link: u32, is_owed: bool) {
        let made = &self.calls[serial];
        // One that gets its sender kicked stays owed, since nothing may run after it.
        if made.note.is_valid || (made.kind == Kind::Purchase && made.from != to) {
            let lanes = self.ways.entry((made.from, to)).or_default();
            lanes[made.kind.lane() as usize].push_back(Due {
                serial,
                link,
                is_owed,
                is_confirmed: false,
            });
        }
    }

    /// For a call of the server's, whose fate is settled as the tick is sent.
    pub(crate) fn post(&mut self, serial: usize, to: Option<usize>) {
        self.posted.push((serial, to));
    }

    /// Addresses the calls of the tick that the model has just ended.
    pub(crate) fn dispatch(&mut self, model: &Model) {
        for (serial, to) in std::mem::take(&mut self.posted) {
            let Made { kind, actor, tick, .. } = self.calls[serial];
            for machine in to.map_or(SERVER + 1..model.guests.len(), |to| to..to + 1) {
                let guest = &model.guests[machine];
                let presence = actor.map(|actor| model.standing(machine, actor, tick).presence);
                let reaches_lingering = kind.lane() != Lane::Unreliable && kind != Kind::Whisper;
                // A machine gets no new actors while it loads.
                let is_settled = guest.joined_map == model.map
                    && model.players_on(machine).any(|player| player.is_playing());
                let is_owed = match (to, presence) {
                    _ if model.spoken_by(machine) < kind.since() => continue,
                    (Some(_), Some(Presence::Out)) => {
                        actor
                            .is_some_and(|actor| model.standing(machine, actor, tick - 1).is_held())
                            && is_settled
                            && guest.joined_at < tick
                    }
                    (Some(_), _) => true,
                    (None, Some(Presence::Relevant)) => is_settled,
                    (None, Some(Presence::Lingering)) if reaches_lingering => is_settled,
                    (None, _) => continue,
                };
                self.expect(serial, machine, guest.link, is_owed);
            }
        }
    }

    /// Checks that a call may run here, once and in its turn.
    pub(crate) fn receive(
        &mut self,
        to: usize,
        call: &Call,
        model: &Model,
        tally: &mut Tally,
    ) -> &Made {
        let (kind, note) = Kind::read(call);
        let serial = note.serial as usize;
        trace!("  machine {to} runs call {serial}");
        let made = &self.calls[serial];
        let actor = made.actor.map(|actor| model.actors[actor].id).unwrap_or_default();
        let is_intact = (kind, note, call.actor()) == (made.kind, &made.note, actor);
        assert!(is_intact, "calls: call {serial} arrived changed");
        assert!(note.is_valid, "calls: call {serial} ran though it fails its check");
        assert!(made.from != SERVER || call.tick().get() == made.tick, "calls: the wrong tick");

        let lane = &mut self.ways.entry((made.from, to)).or_default()[kind.lane() as usize];
        let Some(at) = lane.iter().rposition(|due| due.serial == serial) else {
            panic!(
                "calls: {kind:?} {serial} ran on machine {to} twice, late or without being for it"
            )
        };
        let link = lane.remove(at).expect("it was just found").link;
        for skipped in lane.drain(..if kind.lane() == Lane::Unreliable { 0 } else { at }) {
            tally.add_if(skipped.link != link, Outcome::CallLostWithLink);
            // A link that is lost takes only unconfirmed calls with it.
            if !skipped.is_owed || (skipped.link != link && !skipped.is_confirmed) {
                continue;
            }
            let is_for_server = self.calls[skipped.serial].kind.target() == Target::Server;
            assert!(
                is_for_server,
                "calls: reliable call {serial} ran on machine {to} without call {} before it",
                skipped.serial
            );
            self.skipped.push((skipped.serial, serial));
        }
        tally.add(match kind.lane() {
            _ if made.from == to => Outcome::LocalCall,
            _ if made.actor.is_none() => Outcome::Message,
            Lane::Unreliable => Outcome::UnreliableCall,
            _ => Outcome::ReliableCall,
        });
        made
    }

    /// The first reliable call on this link that must run and has not.
    pub(crate) fn first_owed(&self, way: Way, link: u32, model: &Model) -> Option<usize> {
        let reliable = self.ways.get(&way)?[..RELIABLE_LANES].iter().flatten();
        let owed = reliable.filter(|due| due.is_owed && due.link == link).map(|due| due.serial);
        owed.filter(|&serial| !has_lost_race(&self.calls[serial], way.1, model)).min()
    }

    /// Whether a reliable call on this link has neither run nor been confirmed.
    pub(crate) fn awaits_confirmation(&self, way: Way, link: u32) -> bool {
        let lanes = self.ways.get(&way).into_iter().flat_map(|lanes| &lanes[..RELIABLE_LANES]);
        lanes.filter_map(VecDeque::back).any(|due| due.link == link && !due.is_confirmed)
    }

    /// Notes that the other end has taken all reliable calls that were made on this link.
    pub(crate) fn confirm(&mut self, way: Way, link: u32) {
        let lanes = self.ways.get_mut(&way).into_iter().flat_map(|all| &mut all[..RELIABLE_LANES]);
        lanes.flatten().filter(|due| due.link == link).for_each(|due| due.is_confirmed = true);
    }

    /// Checks that a game which has polled all its events has had the calls that its machine took
    /// since the tick `since`. So nothing that happens later can excuse one.
    pub(crate) fn settle(&mut self, way: Way, since: u64, model: &Model, tally: &mut Tally) {
        for lane in self.ways.get_mut(&way).into_iter().flat_map(|all| &mut all[..RELIABLE_LANES]) {
            lane.retain(|due| {
                let (serial, made) = (due.serial, &self.calls[due.serial]);
                // An invalid one ends in a leave, and nothing may run after it.
                if !due.is_confirmed || !made.note.is_valid {
                    return true;
                }
                let is_excused =
                    !due.is_owed || made.tick <= since || has_lost_race(made, way.1, model);
                assert!(is_excused, "calls: machine {} took call {serial}, which never ran", way.1);
                tally.add_if(due.is_owed && way.1 == SERVER, Outcome::CallLostRace);
                false
            });
        }
    }

    /// Checks the calls that the server has passed over, once its game has polled all its events.
    pub(crate) fn judge_skipped(&mut self, model: &Model, tally: &mut Tally) {
        for (skipped, serial) in self.skipped.drain(..) {
            assert!(
                has_lost_race(&self.calls[skipped], SERVER, model),
                "calls: reliable call {serial} ran on the server without call {skipped} before it"
            );
            tally.add(Outcome::CallLostRace);
        }
    }

    pub(crate) fn begin_parting(&mut self, player: PlayerId, way: Way, link: u32, tick: u64) {
        let (calls_before, deadline) = (self.calls.len(), tick + FAREWELL_TICKS - 1);
        self.partings.entry((player, way)).or_insert(Parting { way, link, calls_before, deadline });
    }

    /// Checks the calls before a kick or a quit, as the other end hears of it.
    pub(crate) fn end_parting(&mut self, of: (PlayerId, Way), link: u32, model: &Model) -> bool {
        let parting = self.partings.remove(&of);
        let parting = parting.filter(|of| of.link == link && model.tick < of.deadline);
        let Some(Parting { way, calls_before, .. }) = parting else { return false };
        let is_due = |&serial: &usize| serial < calls_before && self.calls[serial].note.is_valid;
        let missed = self.first_owed(way, link, model).filter(is_due);
        assert_eq!(missed, None, "calls: {} left before a reliable call had run", of.0);
        true
    }

    /// No call that was on its way to a server may run on the next.
    pub(crate) fn forget_server(&mut self) {
        self.ways.retain(|&(_, to), _| to != SERVER);
        self.partings.clear();
        self.skipped.clear();
    }

    /// Forgets the calls that a machine made for itself or was sent, as its process is killed.
    pub(crate) fn forget_process(&mut self, machine: usize) {
        self.ways.remove(&(machine, machine));
        let sent = self.ways.get_mut(&(SERVER, machine)).into_iter().flatten().flatten();
        sent.for_each(|due| due.is_owed = false);
    }
}

/// Whether a server call's actor, its owner or all who could have sent it have gone.
fn has_lost_race(made: &Made, to: usize, model: &Model) -> bool {
    if made.kind.target() != Target::Server {
        return false;
    }
    // A player who came to the machine later is a new owner, and no sender.
    let can_send = |player: &Player| {
        player.machine == made.from && player.seated_at <= made.tick && !player.is_leaving
    };
    match made.actor {
        Some(actor) if !model.actors[actor].is_in_play() => true,
        _ if made.from == to => false,
        Some(actor) => {
            let is_owner = |tick| {
                let standing = model.standing(made.from, actor, tick);
                standing.facts.owner && standing.owner_seated_at <= made.tick
            };
            !model.owning_player(actor).is_some_and(can_send)
                || !(made.tick..model.tick).all(is_owner)
        }
        None => !model.players.iter().any(can_send),
    }
}
