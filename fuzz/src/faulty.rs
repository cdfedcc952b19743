//! Peers that hold the keys, and say whatever a script tells them to.

use crate::script::Step;
use repnet::transport::MemTransport;
use repnet_netcore::ConnectionSlot;
use repnet_netcore::link::{Disposition, LaneId, Link, LinkConfig, Packet};
use repnet_netcore::secure::{
    Connection, Dialer, Entropy, Listener, ListenerConfig, ListenerEvent, Outbox, ServerKey,
};
use std::time::Duration;

fn link_config() -> LinkConfig {
    LinkConfig::default().budget_bytes_per_second(None).timeout(Duration::from_secs(3600))
}

fn say(now: Duration, step: &Step, connection: &mut Connection, out: &mut Outbox) {
    match step {
        Step::Message(lane, bytes) => _ = connection.link_mut().push(LaneId::new(*lane), bytes),
        Step::Payload(bytes) => {
            connection.send_packet(now, Packet::new(bytes).wants_verdict(true), out);
        }
        Step::Raw(body) => connection.send_raw_body(body, out),
        Step::Tick(_) | Step::Redial | Step::Restart => {}
    }
}

/// Where to put what the victim has said, as the steps that would say it again.
pub(crate) type Transcript<'a> = Option<&'a mut Vec<Step>>;

fn take_payload(payload: &[u8], heard: &mut Transcript<'_>) -> Disposition {
    if let Some(heard) = heard {
        heard.push(Step::Payload(payload.into()));
    }
    Disposition::Accept
}

fn take_messages(link: &mut Link, mut heard: Transcript<'_>) {
    while link.poll_verdict().is_some() {}
    while let Some(lane) = link.ready_lanes().next() {
        if let Some((heard, bytes)) = heard.as_mut().zip(link.peek(lane)) {
            heard.push(Step::Message(lane.get(), bytes.into()));
        }
        link.take(lane);
    }
}

pub(crate) struct FaultyClient(Dialer);

impl FaultyClient {
    pub(crate) fn new(transport: MemTransport) -> Self {
        Self(
            Dialer::with_entropy(Box::new(transport), link_config(), None, Entropy::seeded(2))
                .unwrap(),
        )
    }

    /// Makes the handshake in no time. `serve` lets the server receive.
    pub(crate) fn connect(&mut self, now: Duration, mut serve: impl FnMut()) {
        if self.0.connection().is_some() {
            self.0.redial().unwrap();
        }
        for _ in 0..3 {
            self.send(now);
            serve();
            self.listen(now, None);
        }
    }

    pub(crate) fn say(&mut self, now: Duration, step: &Step) {
        if let Some((connection, out)) = self.0.parts() {
            say(now, step, connection, out);
        }
    }

    pub(crate) fn send(&mut self, now: Duration) {
        self.0.send_due(now).unwrap();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.connection().is_some_and(|connection| !connection.link().is_open())
    }

    pub(crate) fn listen(&mut self, now: Duration, mut heard: Transcript<'_>) {
        self.0.receive(now, |payload| take_payload(payload, &mut heard)).unwrap();
        if let Some(connection) = self.0.connection_mut() {
            take_messages(connection.link_mut(), heard);
        }
    }
}

/// Talks to the client that connected last.
pub(crate) struct FaultyServer {
    listener: Listener,
    slot: Option<ConnectionSlot>,
}

impl FaultyServer {
    pub(crate) fn new(transport: MemTransport) -> Self {
        let config = ListenerConfig::default().link(link_config());
        let mut listener =
            Listener::with_entropy(config, server_key(), Entropy::seeded(3)).unwrap();
        listener.add_transport(transport);
        Self { listener, slot: None }
    }

    pub(crate) fn say(&mut self, now: Duration, step: &Step) {
        let (connections, out) = self.listener.parts();
        if let Some(connection) =
            self.slot.and_then(|slot| connections[slot.row()].connection_mut())
        {
            say(now, step, connection, out);
        }
        if let Some(slot) = self.slot.take_if(|_| *step == Step::Redial) {
            self.listener.release(slot);
        }
    }

    pub(crate) fn send(&mut self, now: Duration) {
        self.listener.send_due(now).unwrap();
    }

    pub(crate) fn listen(&mut self, now: Duration, mut heard: Transcript<'_>) {
        self.listener.receive(now, |_, payload| take_payload(payload, &mut heard)).unwrap();
        while let Some(event) = self.listener.poll_event() {
            match event {
                ListenerEvent::Connected { slot, .. } => self.slot = Some(slot),
                ListenerEvent::Closed { slot, .. } => {
                    self.slot.take_if(|current| *current == slot);
                    self.listener.release(slot);
                }
                _ => {}
            }
        }
        if let Some(connection) = self.slot.and_then(|slot| self.listener.connection_mut(slot)) {
            take_messages(connection.link_mut(), heard);
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.slot.is_some()
    }
}

pub(crate) fn server_key() -> ServerKey {
    static KEY: std::sync::LazyLock<ServerKey> =
        std::sync::LazyLock::new(|| ServerKey::generate_with(&Entropy::seeded(1)).unwrap());
    KEY.clone()
}
