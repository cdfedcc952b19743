use crate::failure::Failure;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long either end goes on ticking so that the other hears it leave.
pub(crate) const GOODBYE: Duration = Duration::from_secs(5);

/// Says when to stop: at Ctrl-C or SIGTERM, or when the time is up.
pub(crate) struct Stop {
    is_signalled: Arc<AtomicBool>,
    deadline: Option<Duration>,
}

impl Stop {
    pub(crate) fn new(deadline: Option<Duration>) -> Result<Self, Failure> {
        let is_signalled = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_signalled);
        ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed))?;
        Ok(Self { is_signalled, deadline })
    }

    pub(crate) fn is_due(&self, now: Duration) -> bool {
        self.is_signalled.load(Ordering::Relaxed) || self.deadline.is_some_and(|at| now >= at)
    }
}
