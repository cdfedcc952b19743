use parking_lot::Mutex;
use std::io;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// Time for the tasks to tell their peers that they are closing.
const LAST_WORDS: Duration = Duration::from_millis(20);

/// A thread that runs tasks. Dropping it ends them, and closes their sockets.
pub(super) struct Reactor {
    pub(super) tasks: Handle,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Reactor {
    pub(super) fn start() -> io::Result<Self> {
        let (runtime, (stop, stopped)) =
            (Builder::new_current_thread().enable_all().build()?, oneshot::channel());
        let tasks = runtime.handle().clone();
        let thread = thread::Builder::new().name("repnet-web".into()).spawn(move || {
            runtime.block_on(async {
                let _ = stopped.await;
                tokio::time::sleep(LAST_WORDS).await;
            });
            // A name that is being looked up must not hold up the game.
            runtime.shutdown_background();
        })?;
        Ok(Self { tasks, thread: Some((stop, thread)) })
    }

    /// The one that a process's clients share, for as long as there are any.
    pub(super) fn of_clients() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Reactor>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        let reactor = shared.upgrade().map_or_else(|| Self::start().map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&reactor);
        Ok(reactor)
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
