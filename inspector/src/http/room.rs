//! A fixed number of connections, among which a newcomer always finds a place.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;
use tokio::time::sleep;

/// A browser opens six.
pub(super) const MOST_CONNECTIONS: usize = 64;
/// How long a connection is safe from newcomers once it is accepted, and again once its first
/// answer is ready.
const TURN: Duration = Duration::from_millis(250);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// Only a connection's first request counts. One that kept asking could otherwise keep its place.
#[derive(Clone, Copy)]
enum Stage {
    Accepted(Instant),
    /// It is the game that keeps it waiting.
    Asking,
    Answered(Instant),
}

/// How far a connection has come.
pub(super) struct Progress(Mutex<Stage>);

impl Progress {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Stage::Accepted(Instant::now()))))
    }

    pub(super) fn note_request(&self) {
        self.with(|stage| {
            if let Stage::Accepted(_) = stage {
                *stage = Stage::Asking;
            }
        });
    }

    pub(super) fn note_answer(&self) {
        self.with(|stage| {
            if let Stage::Asking = stage {
                *stage = Stage::Answered(Instant::now());
            }
        });
    }

    /// When its turn began, if that is over.
    fn overdue_since(&self) -> Option<Instant> {
        match self.with(|stage| *stage) {
            Stage::Accepted(at) | Stage::Answered(at) => (at.elapsed() >= TURN).then_some(at),
            Stage::Asking => None,
        }
    }

    fn with<T>(&self, edit: impl FnOnce(&mut Stage) -> T) -> T {
        edit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Default)]
pub(super) struct Room(Vec<(Arc<Progress>, JoinHandle<()>)>);

impl Room {
    /// Returns once a place is free. If none is, it closes the connection whose turn was over first.
    pub(super) async fn make_place(&mut self) {
        loop {
            self.0.retain(|(_, task)| !task.is_finished());
            if self.0.len() < MOST_CONNECTIONS {
                return;
            }
            let places = self.0.iter().zip(0..);
            let overdue = places.filter_map(|((it, _), place)| Some((it.overdue_since()?, place)));
            match overdue.min() {
                Some((_, place)) => {
                    let (_, task) = self.0.swap_remove(place);
                    task.abort();
                    // Its socket and its buffers go before the next one's come.
                    let _ = task.await;
                }
                None => sleep(LOOK_INTERVAL).await,
            }
        }
    }

    pub(super) fn add(&mut self, progress: Arc<Progress>, task: JoinHandle<()>) {
        self.0.push((progress, task));
    }
}
