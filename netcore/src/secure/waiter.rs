use crate::transport::Transport;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

/// How long a transport that can wake nobody keeps the others from getting a look.
const TURN: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    ringing: Condvar,
}

impl Bell {
    fn set(&self, has_rung: bool) {
        *self.has_rung.lock().unwrap_or_else(PoisonError::into_inner) = has_rung;
    }

    fn wait(&self, timeout: Duration) {
        let has_rung = self.has_rung.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.ringing.wait_timeout_while(has_rung, timeout, |has_rung| !*has_rung));
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.set(true);
        self.ringing.notify_one();
    }
}

/// Waits on any number of transports at once.
#[derive(Default)]
pub(super) struct Waiter(Arc<Bell>);

impl Waiter {
    pub(super) fn wait(
        &self,
        transports: &mut [Box<dyn Transport>],
        timeout: Duration,
    ) -> io::Result<()> {
        // A browser has neither a clock for the deadline nor a way to block.
        if transports.len() <= 1 || cfg!(target_arch = "wasm32") {
            return transports.iter_mut().try_for_each(|transport| transport.wait(timeout));
        }
        self.0.set(false);
        let (waker, turn) = (Waker::from(self.0.clone()), timeout / transports.len() as u32);
        let mut all_wake = true;
        for transport in transports {
            if !transport.wake_on_arrival(&waker)? {
                all_wake = false;
                transport.wait(turn.min(TURN))?;
            }
        }
        self.0.wait(if all_wake { timeout } else { turn.min(TURN) });
        Ok(())
    }
}
