//! The web server, on a thread of its own.

mod hosts;
mod room;
mod routes;

pub(crate) use hosts::Hosts;

use crate::question::Request;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use room::{MOST_CONNECTIONS, Progress, Room};
use routes::Routes;
use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

/// Connections that were closed to make room leave theirs behind until the next tick.
const MOST_QUESTIONS: usize = 8 * MOST_CONNECTIONS;
const MOST_HEADER_BYTES: usize = 32 << 10;
/// How long a connection may take to send a request's headers, or stay idle.
const HEADER_TIME: Duration = Duration::from_secs(5);
/// After this a connection takes no new request, and it has as long again to read its last answer.
const CONNECTION_TIME: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How long a request waits for its answer, and what it is told if none comes.
pub(crate) struct Patience {
    pub(crate) time: Duration,
    pub(crate) complaint: &'static str,
}

/// A running web server. Dropping it closes its port.
#[derive(Debug)]
pub(crate) struct Site {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub(crate) fn start(
    listener: std::net::TcpListener,
    hosts: Hosts,
    patience: Patience,
) -> io::Result<(Site, mpsc::Receiver<Request>)> {
    let (questions, requests) = mpsc::sync_channel(MOST_QUESTIONS);
    let routes = Arc::new(Routes { hosts, questions, patience });
    let (stop, stopped) = oneshot::channel();
    let (report, started) = mpsc::sync_channel(1);
    // The runtime is made and dropped on its own thread, which a game's own runtime would forbid.
    let thread = thread::Builder::new().name("repnet-inspector".into()).spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let served = runtime.and_then(|runtime| {
            runtime.block_on(async {
                listener.set_nonblocking(true)?;
                tokio::spawn(accept(TcpListener::from_std(listener)?, routes));
                let _ = (report.send(Ok(())), stopped.await);
                Ok(())
            })
        });
        let _ = report.try_send(served);
    })?;
    started.recv().map_err(io::Error::other)??;
    Ok((Site { running: Some((stop, thread)) }, requests))
}

async fn accept(listener: TcpListener, routes: Arc<Routes>) {
    let mut room = Room::default();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there is no file descriptor to spare.
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        room.make_place().await;
        let (routes, progress) = (Arc::clone(&routes), Progress::new());
        let own = Arc::clone(&progress);
        room.add(progress, tokio::spawn(async move { _ = serve(stream, &routes, &own).await }));
    }
}

async fn serve(stream: TcpStream, routes: &Routes, progress: &Progress) -> io::Result<()> {
    let own = stream.local_addr()?;
    stream.set_nodelay(true)?;
    let service = service_fn(|request| async move {
        progress.note_request();
        let response = routes.respond(request.into_parts().0, own).await;
        progress.note_answer();
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MOST_HEADER_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    if timeout(CONNECTION_TIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        timeout(CONNECTION_TIME, connection).await?.map_err(io::Error::other)?;
    }
    Ok(())
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
