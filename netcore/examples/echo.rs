//! A server that echoes reliable messages and a client that talks to it, encrypted, over UDP.

use repnet_netcore::link::{LaneId, LinkConfig};
use repnet_netcore::secure::{Dialer, DialerEvent, Disposition, Entropy, ServerKey};
use repnet_netcore::secure::{Listener, ListenerConfig, ListenerEvent};
use repnet_transport_udp::UdpTransport;
use std::time::{Duration, Instant};

const CHAT: LaneId = LaneId::new(0);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let socket = UdpTransport::bind("127.0.0.1:0")?;
    let to_server = Box::new(UdpTransport::connect(socket.local_addr())?);
    let key = ServerKey::generate(&Entropy::os())?;
    let pin = Some(key.public());
    let mut server = Listener::new(ListenerConfig::default(), key, Entropy::os())?;
    server.add_transport(Box::new(socket));
    let mut client = Dialer::new(to_server, LinkConfig::default(), pin, Entropy::os())?;

    let start = Instant::now();
    loop {
        let now = start.elapsed();

        server.receive(now, |_slot, _payload| Disposition::Accept)?;
        while let Some(event) = server.poll_event() {
            if let ListenerEvent::Closed(slot, reason) = event {
                println!("server: {slot} {reason}");
                server.release(slot);
            }
        }
        for connection in server.parts().0.iter_mut().flatten() {
            let link = connection.link_mut();
            // A message that cannot be answered yet stays in its lane, and holds the client back.
            while let Some(message) = link.peek(CHAT).map(<[u8]>::to_vec)
                && link.push(CHAT, &message).is_ok()
            {
                link.take(CHAT);
            }
        }
        server.send_due(now)?;

        client.receive(now, |_payload| Disposition::Accept)?;
        match (client.poll_event(), client.connection_mut().map(|c| c.link_mut())) {
            (Some(DialerEvent::Connected), Some(link)) => _ = link.push(CHAT, b"hello")?,
            (Some(DialerEvent::Closed(reason)), _) => break println!("client: {reason}"),
            (_, Some(link)) if link.ready_lanes() != 0 => {
                println!("client: echo of {}", link.peek(CHAT).unwrap_or_default().escape_ascii());
                link.take(CHAT);
                link.close(now, b"goodbye");
            }
            _ => {}
        }
        client.send_due(now)?;
        server.wait(Duration::from_millis(10))?;
    }
    Ok(())
}
