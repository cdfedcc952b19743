//! What waits for the next send: calls, and what each client is to be told of its session.

use super::levels::LevelErrand;
use crate::Error;
use crate::context::Context;
use crate::login::PartyId;
use crate::session::{Join, Roster, ToClient};
use foldhash::HashMap;
use repnet_netcore::memory::Peak;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, PlayerId};
use repnet_relevancy::Group;
use repnet_rpc::{CallError, DropCounts, DropReason, Outgoing};
use std::ops::Range;
use std::time::Duration;

/// Who a message is for. It runs once on each machine, however many of its players are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To<'a> {
    /// The server. The call must be declared `server`.
    Server,
    /// One player.
    Player(PlayerId),
    /// These players.
    Players(&'a [PlayerId]),
    /// The players in a group.
    Group(Group),
    /// Every player.
    All,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Recipients {
    One(PartyId),
    /// These of [`Post::addressees`].
    Several(Range<u32>),
    /// Wherever the call's actor is relevant when the tick is sent.
    Relevant,
}

#[derive(Debug)]
pub(crate) struct Posted {
    pub(crate) call: Outgoing,
    pub(crate) to: Recipients,
}

/// A link's figures as of the last receive or send, for a game to ask about.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LinkFigures {
    pub(crate) queued_bytes: usize,
    pub(crate) unconfirmed_calls: u64,
    pub(crate) round_trip: Duration,
}

/// What a connection has yet to be handed.
#[derive(Debug, Default)]
pub(crate) struct Mail {
    pub(crate) notices: Vec<ToClient>,
    pub(crate) level_errands: Vec<LevelErrand>,
    /// Its players, their groups or its map have changed, so every actor needs another look.
    pub(crate) needs_review: bool,
    /// The actors whose facts may have changed on this connection alone.
    pub(crate) facts_changed: Vec<ActorIndex>,
}

#[derive(Debug)]
enum Address {
    Connected(ConnectionSlot),
    /// With the actors that its client may still hold.
    Lost(Vec<ActorId>),
}

/// One for each remote party.
#[derive(Debug)]
struct Mailbox {
    address: Address,
    figures: LinkFigures,
    drops: DropCounts,
    mail: Option<Mail>,
}

#[derive(Debug, Default)]
pub(crate) struct Post {
    posted: Vec<Posted>,
    addressees: Vec<PartyId>,
    /// How many calls had been posted when the game travelled, if it has in this tick.
    posted_before_travel: Option<usize>,
    /// This tick's multicasts and messages to all, while a replay is being recorded.
    recorded: Option<Vec<Outgoing>>,
    mailboxes: HashMap<PartyId, Mailbox>,
    /// Those that have mail.
    flagged: Vec<PartyId>,
    drops: DropCounts,
    peak: Peak,
}

impl Post {
    // Connections.

    pub(super) fn open(&mut self, party: PartyId, slot: ConnectionSlot) {
        self.open_at(party, Address::Connected(slot));
    }

    /// For a party from a save. Nothing is known of what its client holds.
    #[cfg(feature = "save")]
    pub(super) fn open_lost(&mut self, party: PartyId) {
        self.open_at(party, Address::Lost(Vec::new()));
    }

    fn open_at(&mut self, party: PartyId, address: Address) {
        let (figures, drops) = Default::default();
        self.mailboxes.insert(party, Mailbox { address, figures, drops, mail: None });
    }

    pub(super) fn lose(&mut self, party: PartyId, known_actors: Vec<ActorId>) {
        self.mailbox(party).address = Address::Lost(known_actors);
    }

    pub(super) fn forget(&mut self, party: PartyId) {
        self.mailboxes.remove(&party);
    }

    #[inline]
    fn mailbox(&mut self, party: PartyId) -> &mut Mailbox {
        self.mailboxes.get_mut(&party).expect("a remote party has a mailbox until it is forgotten")
    }

    #[inline]
    pub(crate) fn slot(&self, party: PartyId) -> Option<ConnectionSlot> {
        match self.mailboxes.get(&party)?.address {
            Address::Connected(slot) => Some(slot),
            Address::Lost(_) => None,
        }
    }

    /// The actors that the client of a party which has lost its link may still hold.
    pub(crate) fn known_actors(&self, party: PartyId) -> &[ActorId] {
        match self.mailboxes.get(&party).map(|mailbox| &mailbox.address) {
            Some(Address::Lost(actors)) => actors,
            _ => &[],
        }
    }

    #[inline]
    pub(crate) fn figures(&self, party: PartyId) -> LinkFigures {
        self.mailboxes.get(&party).map(|mailbox| mailbox.figures).unwrap_or_default()
    }

    /// Takes a connection's figures, and the calls that it has dropped since it last did.
    #[inline]
    pub(crate) fn report(&mut self, party: PartyId, figures: LinkFigures, drops: &mut DropCounts) {
        let mailbox = self.mailbox(party);
        mailbox.figures = figures;
        if drops.total() != 0 {
            let drops = std::mem::take(drops);
            mailbox.drops += &drops;
            self.drops += &drops;
        }
    }

    pub(crate) fn drops(&self) -> &DropCounts {
        &self.drops
    }

    pub(crate) fn drops_of(&self, party: PartyId) -> Option<&DropCounts> {
        self.mailboxes.get(&party).map(|mailbox| &mailbox.drops)
    }

    pub(crate) fn add_drops(&mut self, drops: &DropCounts) {
        self.drops += drops;
    }

    pub(super) fn count_drop(&mut self, party: Option<PartyId>, reason: DropReason) {
        self.drops.add(reason);
        if let Some(mailbox) = party.and_then(|party| self.mailboxes.get_mut(&party)) {
            mailbox.drops.add(reason);
        }
    }

    // Notices.

    /// `None` for the local party.
    fn mail(&mut self, party: PartyId) -> Option<&mut Mail> {
        Some(self.mailboxes.get_mut(&party)?.mail.get_or_insert_with(|| {
            self.flagged.push(party);
            Mail::default()
        }))
    }

    pub(super) fn ask_for_review(&mut self, party: PartyId) {
        self.mail(party).into_iter().for_each(|mail| mail.needs_review = true);
    }

    pub(super) fn note_changed_facts(&mut self, party: PartyId, actor: ActorIndex) {
        self.mail(party).into_iter().for_each(|mail| mail.facts_changed.push(actor));
    }

    pub(super) fn tell(&mut self, party: PartyId, notice: ToClient) {
        let Some(Mail { notices, .. }) = self.mail(party) else { return };
        // A map that is left in the tick in which it began need not be loaded.
        notices.pop_if(|last| matches!((&*last, &notice), (ToClient::Map(_), ToClient::Map(_))));
        notices.push(notice);
    }

    pub(super) fn give_errand(&mut self, party: PartyId, errand: LevelErrand) {
        if let Some(mail) = self.mail(party) {
            mail.level_errands.push(errand);
        }
    }

    /// Players that are seated together are told together.
    pub(super) fn tell_of_join(&mut self, roster: &Roster, party: PartyId, join: Join) {
        let Some(Mail { notices, .. }) = self.mail(party) else { return };
        // A seat that was turned away meanwhile does not part them: its notice goes later anyway.
        match notices.iter_mut().rfind(|notice| !matches!(notice, ToClient::Left { .. })) {
            Some(ToClient::Joined { joins, .. }) => joins.push(join),
            _ => notices.push(ToClient::Joined { joins: vec![join], secret: roster.secret(party) }),
        }
    }

    /// The next connection that has mail, with it.
    #[inline]
    pub(crate) fn take_mail(&mut self) -> Option<(ConnectionSlot, Mail)> {
        while let Some(party) = self.flagged.pop() {
            let mail = self.mailboxes.get_mut(&party).and_then(|mailbox| mailbox.mail.take());
            if let Some(found) = self.slot(party).zip(mail) {
                return Some(found);
            }
        }
        None
    }

    // Calls.

    #[inline(always)]
    pub(super) fn send_to_player(
        &mut self,
        cx: &Context,
        roster: &Roster,
        player: PlayerId,
        call: Outgoing,
    ) -> Result<(), Error> {
        let party = roster.playing(player)?;
        if call.declaration().since != 0 {
            call.declaration().check_revision(roster.revision(party).unwrap_or_default())?;
        }
        let Some(Mailbox { address: Address::Connected(_), figures, .. }) =
            self.mailboxes.get_mut(&party)
        else {
            return Err(Error::Suspended(player));
        };
        cx.reserve(&mut figures.queued_bytes, &call)?;
        self.posted.push(Posted { call, to: Recipients::One(party) });
        Ok(())
    }

    pub(crate) fn reserve(
        &mut self,
        cx: &Context,
        party: PartyId,
        call: &Outgoing,
    ) -> Result<(), CallError> {
        cx.reserve(&mut self.mailbox(party).figures.queued_bytes, call)
    }

    /// An answer goes to the machine that asked, whatever has become of its players.
    pub(crate) fn send_answer(&mut self, party: PartyId, call: Outgoing) {
        self.posted.push(Posted { call, to: Recipients::One(party) });
    }

    pub(super) fn send_to_parties(&mut self, parties: &[PartyId], call: Outgoing) {
        let first = self.addressees.len() as u32;
        self.addressees.extend_from_slice(parties);
        self.posted
            .push(Posted { call, to: Recipients::Several(first..self.addressees.len() as u32) });
    }

    pub(super) fn send_to_relevant(&mut self, call: Outgoing) {
        self.posted.push(Posted { call, to: Recipients::Relevant });
    }

    #[inline]
    pub(crate) fn posted(&self) -> &[Posted] {
        &self.posted
    }

    pub(crate) fn addressees(&self, range: Range<u32>) -> &[PartyId] {
        &self.addressees[range.start as usize..range.end as usize]
    }

    pub(super) fn travel(&mut self) {
        self.posted_before_travel = Some(self.posted.len());
    }

    /// Whether this tick's calls may precede the news of the current map. A client can tell calls
    /// apart only by their ticks, so one reliable call on a new map makes them all wait for the join.
    pub(crate) fn are_calls_of_earlier_maps(&self) -> bool {
        let is_reliable = |posted: &Posted| posted.call.declaration().reliable;
        self.posted_before_travel.is_some_and(|count| !self.posted[count..].iter().any(is_reliable))
    }

    pub(super) fn record(&mut self, call: &Outgoing) {
        self.recorded.iter_mut().for_each(|recorded| recorded.push(call.clone()));
    }

    #[cfg(feature = "replay")]
    pub(crate) fn set_recording(&mut self, is_on: bool) {
        self.recorded = is_on.then(|| self.recorded.take().unwrap_or_default());
    }

    #[cfg(feature = "replay")]
    pub(crate) fn recorded(&self) -> &[Outgoing] {
        self.recorded.as_deref().unwrap_or_default()
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.posted);
            trim.vec(&mut self.addressees);
            self.recorded.iter_mut().for_each(|recorded| trim.vec(recorded));
        }
    }

    pub(super) fn end_tick(&mut self) {
        self.peak.note(size_of_val(&self.posted[..]) + size_of_val(&self.addressees[..]));
        self.posted.clear();
        self.addressees.clear();
        self.recorded.iter_mut().for_each(Vec::clear);
        self.posted_before_travel = None;
    }

    pub(super) fn table_entries(&self) -> usize {
        self.mailboxes.len()
    }
}
