//! A thread that watches a socket, for a server that waits on other transports too.

use crate::socket::Socket;
use mio::{Events, Interest, Poll, Token};
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Waker;
use std::thread::{self, JoinHandle};

const SOCKET: Token = Token(0);
const STOP: Token = Token(1);

type SharedWaker = Arc<Mutex<Option<Waker>>>;

#[derive(Debug)]
pub(crate) struct Watcher {
    shared_waker: SharedWaker,
    stop: mio::Waker,
    /// Each message has the thread watch for one more arrival.
    thread: Option<(SyncSender<()>, AssertUnwindSafe<JoinHandle<()>>)>,
}

impl Watcher {
    pub(crate) fn start(socket: &Socket) -> io::Result<Self> {
        let socket = socket2::SockRef::from(&socket.io).try_clone()?;
        let (socket, poll) = (mio::net::UdpSocket::from_std(socket.into()), Poll::new()?);
        let stop = mio::Waker::new(poll.registry(), STOP)?;
        let (shared_waker, (request, requests)) = (SharedWaker::default(), mpsc::sync_channel(1));
        let shared = shared_waker.clone();
        let thread = thread::Builder::new().name("repnet-udp".into()).spawn(move || {
            // After a failure the requests are refused, which the next wait reports.
            let _ = watch(poll, socket, requests, &shared);
            wake(&shared);
        })?;
        Ok(Self { shared_waker, stop, thread: Some((request, AssertUnwindSafe(thread))) })
    }

    pub(crate) fn wake_on_arrival(&self, waker: &Waker) -> io::Result<()> {
        *self.shared_waker.lock().unwrap_or_else(PoisonError::into_inner) = Some(waker.clone());
        match self.thread.as_ref().map(|(request, _)| request.try_send(())) {
            Some(Ok(()) | Err(mpsc::TrySendError::Full(()))) => Ok(()),
            _ => Err(io::Error::other("the thread that watches the UDP socket has failed")),
        }
    }
}

/// The socket is registered only while someone waits, so that arrivals cost nothing otherwise.
fn watch(
    mut poll: Poll,
    mut socket: mio::net::UdpSocket,
    requests: Receiver<()>,
    shared_waker: &SharedWaker,
) -> io::Result<()> {
    let mut events = Events::with_capacity(2);
    for () in requests {
        poll.registry().register(&mut socket, SOCKET, Interest::READABLE)?;
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ if events.iter().any(|event| event.token() == STOP) => break,
            _ => poll.registry().deregister(&mut socket)?,
        }
        wake(shared_waker);
    }
    Ok(())
}

fn wake(shared_waker: &SharedWaker) {
    let waker = shared_waker.lock().unwrap_or_else(PoisonError::into_inner).take();
    waker.into_iter().for_each(Waker::wake);
}

impl Drop for Watcher {
    /// The port is free only once the thread has closed its copy of the socket.
    fn drop(&mut self) {
        if let Some((request, thread)) = self.thread.take()
            && self.stop.wake().is_ok()
        {
            drop(request);
            let _ = thread.0.join();
        }
    }
}
