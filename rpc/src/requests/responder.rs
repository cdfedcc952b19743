//! The handler's hold on a request.
//!
//! A handler can keep it for many ticks and drop it anywhere, with no world at hand. So it reports
//! to a list that it shares with its [`Requests`](super::Requests), which reads that in each tick.

use super::notice::{Notice, REASON_BYTES};
use super::reply::Request;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What handlers have done with their requests, by the receiver's numbers for them.
#[derive(Debug, Default)]
pub(super) struct Reports {
    pub(super) refused: Vec<(u64, Notice)>,
    /// Every ticket ends here. It is news only of a request that has had no other answer.
    pub(super) let_go: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct SharedReports(Arc<Mutex<Reports>>);

impl SharedReports {
    pub(super) fn lock(&self) -> MutexGuard<'_, Reports> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A way to refuse a request without holding it.
#[derive(Clone, Debug)]
pub(crate) struct Refuser {
    reports: SharedReports,
    number: u64,
}

impl Refuser {
    pub(crate) fn refuse(&self, notice: Notice) {
        self.reports.lock().refused.push((self.number, notice));
    }
}

/// The one hold on a request that has arrived.
#[derive(Debug)]
pub(crate) struct Ticket(Refuser);

impl Ticket {
    pub(super) fn new(reports: &SharedReports, number: u64) -> Self {
        Self(Refuser { reports: reports.clone(), number })
    }

    pub(crate) fn refuser(&self) -> &Refuser {
        &self.0
    }

    /// Its number, unless it is from somewhere else than `reports`.
    pub(super) fn number_in(&self, reports: &SharedReports) -> Option<u64> {
        Arc::ptr_eq(&self.0.reports.0, &reports.0).then_some(self.0.number)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.reports.lock().let_go.push(self.0.number);
    }
}

/// The right to answer one request of type `T`, now or in a later tick.
///
/// Reply with it, or [`refuse`](Self::refuse). If it is dropped, the asker is told that the request
/// went [unanswered](crate::Silence::Unanswered).
#[must_use = "reply or refuse, or the asker is told that the outcome is unknown"]
pub struct Responder<T> {
    /// `None` if it was made as a plain call.
    pub(super) ticket: Option<Ticket>,
    request: PhantomData<fn() -> T>,
}

impl<T: Request> Responder<T> {
    pub(crate) fn new(ticket: Option<Ticket>) -> Self {
        Self { ticket, request: PhantomData }
    }

    /// Tells the asker that nothing was done, so that it may ask again. Never refuse a request
    /// that has had an effect. Only the first 1,024 bytes of the reason are sent.
    pub fn refuse(self, reason: impl Into<String>) {
        if let Some(ticket) = &self.ticket {
            let mut reason = reason.into();
            reason.truncate(reason.floor_char_boundary(REASON_BYTES));
            ticket.refuser().refuse(Notice::ByGame(reason));
        }
    }
}

impl<T: Request> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Responder").field(&T::DECLARATION.name).finish()
    }
}
