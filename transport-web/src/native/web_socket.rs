//! One datagram to each binary message. The server's first message is empty, and says that it has not
//! refused the session: a browser shows a page no status of a refusal, only the reason of a close.

use super::backlog::{Advice, Backlog, SLACK};
use super::{Ending, LARGEST_DATAGRAM_BYTES, LINGER, MOST_UNSENT, Supply, unless_idle};
use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use parking_lot::Mutex;
use repnet_netcore::transport::DEFAULT_DATAGRAM_BYTES;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

/// TCP, with or without TLS.
pub(super) trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

pub(super) type WebSocket = WebSocketStream<Box<dyn Pipe>>;

pub(super) fn config() -> WebSocketConfig {
    let config = WebSocketConfig::default().read_buffer_size(2 * LARGEST_DATAGRAM_BYTES);
    let config = config.write_buffer_size(16 << 10).max_write_buffer_size(64 << 10);
    config
        .max_message_size(Some(LARGEST_DATAGRAM_BYTES))
        .max_frame_size(Some(LARGEST_DATAGRAM_BYTES))
}

pub(super) async fn welcome(socket: &mut WebSocket) -> Result<(), Ending> {
    socket.send(Message::Binary(Bytes::new())).await.map_err(Ending::broken)
}

pub(super) async fn await_welcome(socket: &mut WebSocket) -> Result<(), Ending> {
    while !next_message(socket).await?.is_binary() {}
    Ok(())
}

/// Tells the peer why, and waits a little for it to hang up, since a reset could overtake that.
pub(super) async fn close(mut socket: WebSocket, reason: &str) {
    /// RFC 6455 §5.5, less the code.
    const MOST_REASON_BYTES: usize = 123;
    let reason = reason[..reason.floor_char_boundary(MOST_REASON_BYTES)].into();
    let closing = async {
        if socket.close(Some(CloseFrame { code: CloseCode::Normal, reason })).await.is_ok() {
            while let Some(Ok(_)) = socket.next().await {}
        }
    };
    let _ = tokio::time::timeout(LINGER, closing).await;
}

/// Moves datagrams both ways until the session ends.
pub(super) async fn carry(
    socket: &mut WebSocket,
    mut supply: Supply,
    idle_limit: Duration,
    mut deliver: impl FnMut(Bytes),
) -> Ending {
    supply.max_datagram_bytes.store(DEFAULT_DATAGRAM_BYTES, Relaxed);
    let ((mut sink, mut stream), backlog) = (socket.split(), Mutex::new(Backlog::new()));
    let start = Instant::now();
    let reading = async {
        loop {
            match unless_idle(idle_limit, next_message(&mut stream)).await?? {
                Message::Binary(datagram) => deliver(datagram),
                Message::Pong(_) => backlog.lock().hear_pong(start.elapsed()),
                Message::Text(_) => return Err(Ending::broken("a datagram must not be text")),
                _ => {}
            }
        }
    };
    let writing = async {
        let (unsent, mut datagrams) = (&mut supply.unsent, Vec::new());
        while unless_idle(idle_limit, unsent.recv_many(&mut datagrams, MOST_UNSENT)).await? > 0 {
            let now = start.elapsed();
            let advice = backlog.lock().advise(now);
            let written = unless_idle(idle_limit, write(&mut sink, advice, &mut datagrams));
            written.await?.map_err(Ending::broken)?;
            // What has waited behind a full socket is stale.
            while start.elapsed() > now + SLACK && unsent.try_recv().is_ok() {}
        }
        Ok(())
    };
    tokio::select! { ended = reading => ended, ended = writing => ended }
        .err()
        .unwrap_or(Ending::Finished)
}

async fn write(
    sink: &mut (impl Sink<Message, Error = Error> + Unpin),
    advice: Advice,
    datagrams: &mut Vec<Bytes>,
) -> Result<(), Error> {
    match advice {
        Advice::Send => {}
        Advice::PingAndSend => sink.feed(Message::Ping(Bytes::new())).await?,
        Advice::Drop => datagrams.clear(),
    }
    for datagram in datagrams.drain(..) {
        sink.feed(Message::Binary(datagram)).await?;
    }
    sink.flush().await
}

async fn next_message(
    stream: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
) -> Result<Message, Ending> {
    match stream.next().await.transpose().map_err(Ending::broken)? {
        Some(Message::Close(Some(close))) if !close.reason.is_empty() => {
            Err(Ending::Told(close.reason.to_string()))
        }
        Some(Message::Close(_)) | None => Err(Ending::broken("the other end has closed it")),
        Some(message) => Ok(message),
    }
}
