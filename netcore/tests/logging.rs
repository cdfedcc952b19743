//! What the link and the handshake log. This is a program of its own because `tracing` remembers, for
//! a whole process, whether anyone listens at each place.

#[allow(dead_code, unused_imports)]
#[path = "netcore/connections/support.rs"]
mod support;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use support::*;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Each event's message, and its other fields.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<(String, String)>>>);

impl Log {
    /// The messages since the last call, each once, in the order in which they first came.
    fn take(&self, fields: &mut BTreeSet<String>) -> Vec<String> {
        let mut messages = Vec::new();
        for (message, others) in self.0.lock().unwrap().drain(..) {
            fields.extend(others.lines().map(String::from));
            if !messages.contains(&message) {
                messages.push(message);
            }
        }
        messages
    }
}

impl Subscriber for Log {
    fn event(&self, event: &Event<'_>) {
        let (mut message, mut others) = (String::new(), String::new());
        event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => message = format!("{value:?}"),
            name => others += &format!("{name}={value:?}\n"),
        });
        self.0.lock().unwrap().push((message, others));
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn each_turn_of_a_connection_is_logged_and_nothing_that_it_carries() {
    let (log, fields) = (Log::default(), &mut BTreeSet::new());
    tracing::subscriber::set_global_default(log.clone()).unwrap();
    let chatter = |net: &mut Net, ticks| {
        for _ in 0..ticks {
            net.send_up(Packet::new(b"hunter2"));
            net.step();
        }
    };

    let mut net = Net::plain();
    let handshake = [
        "sent a hello",
        "sent a cookie",
        "took a cookie",
        "sent a welcome",
        "connected",
        "accepted a client",
    ];
    assert_eq!(log.take(fields), handshake);
    chatter(&mut net, 30);
    assert_eq!(log.take(fields), [""; 0]);

    net.intercept(Up, |net| chatter(net, 1));
    chatter(&mut net, 10);
    assert_eq!(log.take(fields), ["lost a packet"]);

    net.clients[0].rebinder.rebind();
    chatter(&mut net, 10);
    let moving = log.take(fields);
    assert_eq!(moving[0], "challenged a new address");
    assert!(moving.contains(&"followed a client to a new address".into()), "{moving:?}");

    let now = net.now;
    net.client_link(0).close(now, b"hunter2");
    net.run(ms(300));
    assert_eq!(log.take(fields), ["closing", "closed by the peer", "closed"]);
    assert_eq!(fields.iter().filter(|field| field.starts_with("connection=")).count(), 1);

    let mut net = Net::plain();
    log.take(fields);
    net.network().set(perfect().loss(1.0)).unwrap();
    net.run(ms(11_000));
    assert_eq!(log.take(fields), ["sent a probe: an ack is overdue", "timed out", "closed"]);
    net.clients[0].dialer.redial().unwrap();
    net.run(ms(11_000));
    assert_eq!(log.take(fields), ["sent a hello", "the dial failed"]);

    // Any other field must be shown to hold no secret before it is added here.
    let known = "capabilities connection from has_cookie is_pinned overslept packet peer \
                 queued_bytes reason silent_us slot to";
    let names = BTreeSet::from_iter(fields.iter().filter_map(|field| field.split('=').next()));
    assert_eq!(names, known.split(' ').collect());
    assert!(fields.iter().all(|field| !field.contains("hunter2")));
}
