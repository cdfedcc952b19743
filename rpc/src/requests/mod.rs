//! Calls that are answered.
//!
//! ```text
//!  asker                                       receiver
//!  ask ───────────── request ────────────────► receive ──► admission ──► handler
//!                                                 │ too many   │ fails     │ │ │
//!  receive ◄──────── notice ◄── poll_notice ◄─────┴────────────┴─refuses───┘ │ │
//!     │                              ▲───────────────────────────lets it go──┘ │
//!     │    ◄──────── reply ◄──────────────────────────────────────replies──────┘
//!     ▼
//!  poll_outcome ◄─── the time runs out, or the link ends
//! ```
//!
//! Each end keeps a book of its open requests, and whatever takes one out of the book is its only
//! answer or outcome. An asker never works out a refusal from silence: it has either the receiver's
//! word for it, or has not sent the request.

mod book;
mod notice;
mod outcome;
mod reply;
mod responder;

pub(crate) use notice::Notice;
pub use outcome::{NoReply, Outcome, Refusal, RequestId, Silence};
pub use reply::{ReplyType, Request};
pub use responder::Responder;
pub(crate) use responder::{Refuser, Ticket};

use crate::envelope::{CallId, Header, Kind};
use crate::incoming::{Arguments, RequestRole};
use crate::{CallConfig, CallEncoder, CallError, CallTable, Declaration, DropReason, Target};
use crate::{Incoming, Outgoing};
use book::Book;
use repnet_netcore::memory::{Peak, TrimTimer};
use repnet_netcore::{ActorId, DecodeError, Tick};
use responder::SharedReports;
use std::collections::VecDeque;
use std::hash::Hash;
use std::time::Duration;

/// A request that waits for its outcome.
#[derive(Debug)]
struct Asked {
    declaration: &'static Declaration,
    actor: Option<ActorId>,
}

impl Asked {
    fn end(self, number: u64, result: Result<Arguments, NoReply>) -> Outcome {
        let Self { declaration, actor } = self;
        Outcome { request: RequestId(number), declaration, actor, result }
    }
}

/// A request that waits for this machine's answer.
#[derive(Clone, Copy, Debug)]
struct Owed {
    /// The asker's number for it.
    request: u64,
    call: CallId,
    actor: Option<ActorId>,
}

/// One machine's open requests, in both directions. `P` names the machine at the other end, such as
/// by its connection.
///
/// It gives calls to send, which are all reliable, and is shown each call that arrives. In every
/// tick, call [`pass_time`](Self::pass_time), send what [`poll_notice`](Self::poll_notice) gives,
/// and hand the game what [`poll_outcome`](Self::poll_outcome) gives.
#[derive(Debug)]
pub struct Requests<P> {
    max_open: usize,
    wait: Duration,
    encoder: CallEncoder,
    asked: Book<P, Asked>,
    owed: Book<P, Owed>,
    /// Made when the first request arrives.
    reports: Option<SharedReports>,
    notices: VecDeque<(P, Owed, Notice)>,
    outcomes: VecDeque<Outcome>,
    /// Until the first request, there is nothing to look at in a tick.
    is_in_use: bool,
    /// Of `notices`, `outcomes` and `reports`.
    peak: Peak,
    trim_timer: TrimTimer,
}

impl<P: Copy + Eq + Hash> Requests<P> {
    /// With no request open.
    pub fn new(config: &CallConfig) -> Self {
        Self {
            max_open: config.max_open_requests,
            wait: config.request_wait,
            encoder: CallEncoder::new(config),
            asked: Book::new(),
            owed: Book::new(),
            reports: None,
            notices: VecDeque::new(),
            outcomes: VecDeque::new(),
            is_in_use: false,
            peak: Peak::default(),
            trim_timer: TrimTimer::default(),
        }
    }

    /// Opens a request to `peer`, made at `tick` on `actor` or as a message. Send it the call.
    ///
    /// # Errors
    /// [`CallError::TooManyRequests`], or those of [`CallEncoder::encode`].
    pub fn ask<T: Request, W>(
        &mut self,
        table: &CallTable<W>,
        peer: P,
        actor: Option<ActorId>,
        tick: Tick,
        arguments: &T,
    ) -> Result<(RequestId, Outgoing), CallError> {
        let declaration = const { &T::DECLARATION };
        let found = table.find::<T>().filter(|(_, entry)| entry.reply.is_some());
        let (id, entry) = found.ok_or(CallError::NotRegistered { name: declaration.name })?;
        if self.asked.len_of(peer) >= self.max_open {
            return Err(CallError::TooManyRequests { limit: self.max_open });
        }
        self.is_in_use = true;
        let kind = Kind::Request(self.asked.next_number());
        let call = self.encoder.encode_value(entry, (kind, id), actor, tick, arguments)?;
        Ok((RequestId(self.asked.insert(peer, Asked { declaration, actor })), call))
    }

    /// Forgets a request that was not sent after all, and that the game was never told of. It gets
    /// no outcome.
    pub fn withdraw(&mut self, request: RequestId) {
        self.asked.remove(request.0);
    }

    /// Notes that a call for `peer` will never be sent. A request is then refused. The asker of a
    /// reply is told that it went unanswered. Any other call is ignored.
    pub fn not_sent(&mut self, peer: P, call: &Outgoing, reason: DropReason) {
        match Header::read(call.as_bytes()) {
            Ok(Header { kind: Kind::Request(number), .. }) => {
                let refused = Err(NoReply::Refused(reason.into()));
                let asked = self.asked.remove(number);
                self.outcomes.extend(asked.map(|(_, asked)| asked.end(number, refused)));
            }
            Ok(Header { kind: Kind::Reply(request), id: call, actor, .. }) => {
                self.notices.push_back((peer, Owed { request, call, actor }, Notice::Unanswered));
            }
            _ => {}
        }
    }

    /// Takes a call that has come from `peer`, and gives it back if it is to be admitted and run.
    /// An answer becomes an [outcome](Self::poll_outcome), unless it is late. A request past the
    /// limit is refused.
    ///
    /// A request that then fails its admission is refused too, with nothing more to do.
    ///
    /// # Errors
    /// If it answers what `peer` was never asked. Close the connection.
    #[inline(always)]
    pub fn receive(&mut self, peer: P, call: Incoming) -> Result<Option<Incoming>, DecodeError> {
        match call.role {
            RequestRole::Call | RequestRole::Owed(_) => Ok(Some(call)),
            RequestRole::Request(request) => Ok(self.receive_request(peer, request, call)),
            RequestRole::Reply(number) | RequestRole::Notice(number) => {
                self.receive_answer(peer, number, call).map(|()| None)
            }
        }
    }

    fn receive_request(&mut self, peer: P, request: u64, mut call: Incoming) -> Option<Incoming> {
        let owed = Owed { request, call: call.id, actor: call.actor() };
        self.is_in_use = true;
        // What the handlers have let go of since the last tick takes no place.
        if self.owed.len_of(peer) >= self.max_open {
            self.read_reports();
        }
        if self.owed.len_of(peer) >= self.max_open {
            self.notices.push_back((peer, owed, Notice::TooMany));
            return None;
        }
        let reports = self.reports.get_or_insert_default();
        call.role = RequestRole::Owed(Ticket::new(reports, self.owed.insert(peer, owed)));
        Some(call)
    }

    fn receive_answer(&mut self, peer: P, number: u64, call: Incoming) -> Result<(), DecodeError> {
        let is_as_asked = match self.asked.get(number) {
            Some((asked_peer, asked)) => {
                *asked_peer == peer && asked.declaration.name == call.declaration().name
            }
            None => number < self.asked.next_number(),
        };
        if !is_as_asked {
            return Err(DecodeError::Invalid("answer: nothing like it was asked"));
        }
        let result = match call.arguments.downcast::<Notice>() {
            Ok(notice) => Err(notice.into_inner().try_into()?),
            Err(reply) => Ok(reply),
        };
        self.outcomes.extend(self.asked.remove(number).map(|(_, asked)| asked.end(number, result)));
        Ok(())
    }

    /// Answers a request at `tick`. Returns the call to send and who asked, or `None` if nobody
    /// waits for it any longer.
    ///
    /// A server's reply is made on the request's actor, and [awaits](Outgoing::awaits) the actors
    /// that it names.
    ///
    /// # Errors
    /// [`CallError::WrongResponder`], or those of [`CallEncoder::encode`]. The request then counts
    /// as unanswered.
    pub fn reply<T: Request, W>(
        &mut self,
        table: &CallTable<W>,
        tick: Tick,
        responder: Responder<T>,
        reply: &T::Reply,
    ) -> Result<Option<(P, Outgoing)>, CallError> {
        let name = T::DECLARATION.name;
        let Some(ticket) = &responder.ticket else { return Ok(None) };
        let number = self.reports.as_ref().and_then(|reports| ticket.number_in(reports));
        let number = number.ok_or(CallError::WrongResponder { name })?;
        let Some(&(peer, owed)) = self.owed.get(number) else { return Ok(None) };
        let (id, entry) = table.find::<T>().ok_or(CallError::NotRegistered { name })?;
        let actor = owed.actor.filter(|_| T::DECLARATION.target == Target::Server);
        let kind = Kind::Reply(owed.request);
        let call = self.encoder.encode_value(entry, (kind, id), actor, tick, reply)?;
        self.owed.remove(number);
        Ok(Some((peer, call)))
    }

    /// Ends the requests whose time has run out. A request's time starts with the first of these
    /// calls after it was made or received.
    #[inline]
    pub fn pass_time(&mut self, now: Duration) {
        if self.is_in_use {
            self.expire(now);
        }
    }

    #[inline(never)]
    fn expire(&mut self, now: Duration) {
        self.read_reports();
        self.asked.expire(now, self.wait, |number, _, asked| {
            self.outcomes.push_back(asked.end(number, Err(NoReply::Unknown(Silence::TimedOut))));
        });
        self.owed.expire(now, self.wait, |_, peer, owed| {
            self.notices.push_back((peer, owed, Notice::TimedOut));
        });
        if self.trim_timer.is_due(now) {
            self.trim();
        }
    }

    #[inline]
    fn read_reports(&mut self) {
        let Some(mut reports) = self.reports.as_ref().map(SharedReports::lock) else { return };
        let responder::Reports { refused, let_go } = &mut *reports;
        self.peak.note(size_of_val(&refused[..]) + size_of_val(&let_go[..]));
        let unanswered = let_go.drain(..).map(|number| (number, Notice::Unanswered));
        for (number, notice) in refused.drain(..).chain(unanswered) {
            self.notices.extend(self.owed.remove(number).map(|(peer, owed)| (peer, owed, notice)));
        }
    }

    #[cold]
    fn trim(&mut self) {
        self.encoder.trim();
        self.asked.trim();
        self.owed.trim();
        if let Some(trim) = self.peak.end_period(self.queued_bytes()) {
            trim.deque(&mut self.notices);
            trim.deque(&mut self.outcomes);
            if let Some(mut reports) = self.reports.as_ref().map(SharedReports::lock) {
                trim.vec(&mut reports.refused);
                trim.vec(&mut reports.let_go);
            }
        }
    }

    fn queued_bytes(&self) -> usize {
        self.notices.len() * size_of::<(P, Owed, Notice)>()
            + self.outcomes.len() * size_of::<Outcome>()
    }

    /// Ends every request to or from `peer`, whose link has ended. No answer to one of them will
    /// be given, so a later link can have the same name.
    pub fn close(&mut self, peer: P) {
        self.asked.take_peer(peer, |number, asked| {
            self.outcomes.push_back(asked.end(number, Err(NoReply::Unknown(Silence::LinkLost))));
        });
        self.owed.take_peer(peer, |_, _| {});
        self.notices.retain(|(to, ..)| *to != peer);
    }

    /// The next call that tells an asker why it gets no reply, with that asker. It takes about a
    /// kilobyte at most, so send it even if the queue of reliable calls is at its limit.
    ///
    /// # Panics
    /// If the table is not the one that the request was read with.
    #[inline]
    pub fn poll_notice<W>(&mut self, table: &CallTable<W>, tick: Tick) -> Option<(P, Outgoing)> {
        self.is_in_use.then(|| self.next_notice(table, tick))?
    }

    #[inline(never)]
    fn next_notice<W>(&mut self, table: &CallTable<W>, tick: Tick) -> Option<(P, Outgoing)> {
        if self.notices.is_empty() {
            self.read_reports();
        }
        self.peak.note(self.queued_bytes());
        let (peer, Owed { request, call, .. }, notice) = self.notices.pop_front()?;
        let entry = table.entry(call).expect("the request was read with this table");
        let kind = Kind::Notice(request);
        let call = self.encoder.encode_value(entry, (kind, call), None, tick, &notice);
        Some((peer, call.expect("a notice is flat, and no limit on size holds for it")))
    }

    /// The next request of this machine's that has ended.
    #[inline]
    pub fn poll_outcome(&mut self) -> Option<Outcome> {
        if !self.is_in_use {
            return None;
        }
        self.peak.note(self.queued_bytes());
        self.outcomes.pop_front()
    }

    /// How many requests to `peer` have no outcome yet.
    pub fn asked_of(&self, peer: P) -> usize {
        self.asked.len_of(peer)
    }

    /// How many requests from `peer` have no answer yet.
    pub fn owed_to(&self, peer: P) -> usize {
        self.owed.len_of(peer)
    }

    /// How many requests are open, in both directions and with all peers.
    pub fn open_count(&self) -> usize {
        self.asked.len() + self.owed.len()
    }
}
