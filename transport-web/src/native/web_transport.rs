//! One datagram to each of WebTransport's. No stream is used.

use super::{Ending, LARGEST_DATAGRAM_BYTES, LINGER, Supply, unless_idle};
use bytes::Bytes;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use web_transport_quinn::quinn::{Connection, ConnectionError, TransportConfig, VarInt};
use web_transport_quinn::{Session, SessionError, WebTransportError};

/// What QUIC may hold for a session, of datagrams in each direction and of streams. The oldest datagrams are dropped.
const BUFFER_BYTES: u32 = 64 << 10;
/// RFC 9114 §8.1.
const H3_NO_ERROR: VarInt = VarInt::from_u32(0x100);

/// The streams are those that HTTP/3 and the request need, with a few to spare.
pub(super) fn config() -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config.max_concurrent_bidi_streams(2u8.into()).max_concurrent_uni_streams(8u8.into());
    config.receive_window(BUFFER_BYTES.into()).stream_receive_window((BUFFER_BYTES / 4).into());
    config.datagram_send_buffer_size(BUFFER_BYTES as usize);
    config.datagram_receive_buffer_size(Some(BUFFER_BYTES as usize));
    // Every step has a limit of its own.
    config.max_idle_timeout(None);
    config.into()
}

/// The connection under a session. Dropping this closes it, whoever else holds it.
pub(super) struct Quic(pub(super) Connection);

impl Quic {
    pub(super) fn close(&self, reason: &str) {
        self.0.close(H3_NO_ERROR, reason.as_bytes());
    }

    /// What the peer said as it closed is worth more than the step that then failed.
    pub(super) fn explain(&self, failure: impl ToString) -> Ending {
        match self.0.close_reason() {
            Some(ConnectionError::ApplicationClosed(close)) if !close.reason.is_empty() => {
                Ending::Told(String::from_utf8_lossy(&close.reason).into())
            }
            _ => Ending::broken(failure),
        }
    }

    /// Moves datagrams both ways until the session ends.
    pub(super) async fn carry(
        &self,
        session: &Session,
        Supply { mut unsent, max_datagram_bytes }: Supply,
        idle_limit: Duration,
        mut deliver: impl FnMut(Bytes),
    ) -> Ending {
        let reading = async {
            loop {
                match session.max_datagram_size().min(LARGEST_DATAGRAM_BYTES) {
                    0 => return Err(Ending::broken("the other end takes no datagrams")),
                    bytes => max_datagram_bytes.store(bytes, Relaxed),
                }
                let datagram = unless_idle(idle_limit, session.read_datagram()).await?;
                let datagram = datagram.map_err(|failure| match failure {
                    SessionError::WebTransportError(WebTransportError::Closed(_, reason))
                        if !reason.is_empty() =>
                    {
                        Ending::Told(reason)
                    }
                    failure => self.explain(failure),
                })?;
                if datagram.len() <= LARGEST_DATAGRAM_BYTES {
                    deliver(datagram);
                }
            }
        };
        let writing = async {
            while let Some(datagram) = unless_idle(idle_limit, unsent.recv()).await? {
                // One that the path has become too narrow for is lost. The reader finds any other fault.
                let _ = session.send_datagram(datagram);
            }
            tokio::time::sleep(LINGER).await;
            Ok(())
        };
        let ended = tokio::select! { ended = reading => ended, ended = writing => ended };
        ended.err().unwrap_or(Ending::Finished)
    }
}

/// Tells the peer why, in the way that a page is shown, and waits a little for that to arrive.
pub(super) async fn close(session: &Session, reason: &str) {
    session.close(0, reason.as_bytes());
    let _ = tokio::time::timeout(LINGER, Connection::closed(session)).await;
}

impl Drop for Quic {
    fn drop(&mut self) {
        self.close("");
    }
}
