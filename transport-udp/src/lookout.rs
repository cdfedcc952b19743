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
const DISMISSAL: Token = Token(1);

type Sleeper = Arc<Mutex<Option<Waker>>>;

#[derive(Debug)]
pub(crate) struct Lookout {
    sleeper: Sleeper,
    dismissal: mio::Waker,
    /// The way to have it watch once more.
    thread: Option<(SyncSender<()>, AssertUnwindSafe<JoinHandle<()>>)>,
}

impl Lookout {
    pub(crate) fn start(socket: &Socket) -> io::Result<Self> {
        let socket = socket2::SockRef::from(&socket.io).try_clone()?;
        let (socket, poll) = (mio::net::UdpSocket::from_std(socket.into()), Poll::new()?);
        let dismissal = mio::Waker::new(poll.registry(), DISMISSAL)?;
        let (sleeper, (order, orders)) = (Sleeper::default(), mpsc::sync_channel(1));
        let shared = sleeper.clone();
        let thread = thread::Builder::new().name("repnet-udp".into()).spawn(move || {
            // After a failure the orders are refused, which the next wait reports.
            let _ = watch(poll, socket, orders, &shared);
            wake(&shared);
        })?;
        Ok(Self { sleeper, dismissal, thread: Some((order, AssertUnwindSafe(thread))) })
    }

    pub(crate) fn wake_on_arrival(&self, waker: &Waker) -> io::Result<()> {
        *self.sleeper.lock().unwrap_or_else(PoisonError::into_inner) = Some(waker.clone());
        match self.thread.as_ref().map(|(order, _)| order.try_send(())) {
            Some(Ok(()) | Err(mpsc::TrySendError::Full(()))) => Ok(()),
            _ => Err(io::Error::other("the thread that watches the UDP socket has failed")),
        }
    }
}

/// The socket is registered only while someone waits, so that arrivals cost nothing otherwise.
fn watch(
    mut poll: Poll,
    mut socket: mio::net::UdpSocket,
    orders: Receiver<()>,
    sleeper: &Sleeper,
) -> io::Result<()> {
    let mut events = Events::with_capacity(2);
    for () in orders {
        poll.registry().register(&mut socket, SOCKET, Interest::READABLE)?;
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ if events.iter().any(|event| event.token() == DISMISSAL) => break,
            _ => poll.registry().deregister(&mut socket)?,
        }
        wake(sleeper);
    }
    Ok(())
}

fn wake(sleeper: &Sleeper) {
    let waker = sleeper.lock().unwrap_or_else(PoisonError::into_inner).take();
    waker.into_iter().for_each(Waker::wake);
}

impl Drop for Lookout {
    /// The port is free only once the thread has closed its copy of the socket.
    fn drop(&mut self) {
        if let Some((order, thread)) = self.thread.take()
            && self.dismissal.wake().is_ok()
        {
            drop(order);
            let _ = thread.0.join();
        }
    }
}
