//! A server and two clients whose entities are their own. Only a door's owner can open it.

use repnet_rpc::link::{Disposition, Link, LinkConfig, Packet};
use repnet_rpc::{
    ActorId, CallEncoder, CallSite, CallTable, Check, DropCounts, Inbox, Incoming, Outbox, Owner,
    PlayerId, Route, Rpc, Tick, route,
};
use std::collections::HashMap;
use std::time::Duration;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const NOW: Duration = Duration::ZERO;

#[derive(Clone)]
struct Door {
    owner: PlayerId,
    code: u16,
}

type Doors = HashMap<ActorId, Door>;

#[derive(Rpc)]
#[rpc(server, reliable, validate = Open::has_the_code, world = Doors, on_invalid = reject)]
struct Open {
    code: u16,
}

impl Open {
    fn has_the_code(&self, check: &Check<'_, Doors>) -> bool {
        let door = check.actor().and_then(|door| check.world().get(&door));
        door.is_some_and(|door| door.code == self.code)
    }
}

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Creak;

/// One end of one connection.
struct End {
    link: Link,
    outbox: Outbox,
    inbox: Inbox,
    drops: DropCounts,
}

impl End {
    fn new(table: &CallTable<Doors>) -> Result<Self> {
        let mut config = LinkConfig::default();
        config.lanes = table.lanes();
        Ok(Self {
            link: Link::new(&config, NOW)?,
            outbox: Outbox::new(Duration::from_millis(100), 1 << 20),
            inbox: Inbox::new(Duration::from_secs(2), Some(1000)),
            drops: DropCounts::default(),
        })
    }

    /// Stands in for the game's own socket.
    fn send_to(&mut self, other: &mut End) {
        let mut body = Vec::new();
        let sent = self.link.write_body(NOW, Packet::new(&[]).lane_bytes(usize::MAX), &mut body);
        other.link.read_body(NOW, sent.number(), &body, |_| Disposition::Accept);
    }

    fn next_call(&mut self, table: &CallTable<Doors>) -> Result<Option<Incoming>> {
        // Every machine has every door from the start, so no call waits for state.
        Ok(self.inbox.next_reliable(NOW, &mut self.link, table, &mut self.drops, |_, _| true)?)
    }
}

struct Connection {
    player: PlayerId,
    client: End,
    server: End,
}

fn main() -> Result {
    let table = CallTable::builder().call::<Open>().call::<Creak>().build()?;
    let (mut encoder, tick) = (CallEncoder::new(1024), Tick::new(1));
    let [first, second] = [1, 2].map(PlayerId::new);
    let connect = |player| -> Result<_> {
        Ok(Connection { player, client: End::new(&table)?, server: End::new(&table)? })
    };
    let mut connections = [connect(first)?, connect(second)?];

    // The server has given the cellar to the second player, and no client has heard yet.
    let [gate, cellar] = [1, 2].map(ActorId::from_bits);
    let door = Door { owner: first, code: 1234 };
    let known_to_clients = Doors::from([(gate, door.clone()), (cellar, door.clone())]);
    let doors = Doors::from([(gate, door.clone()), (cellar, Door { owner: second, ..door })]);

    for (at, door, code) in [(1, gate, 1234), (0, cellar, 1234), (0, gate, 9999), (0, gate, 1234)] {
        let Connection { player, client, server } = &mut connections[at];
        let is_own = known_to_clients[&door].owner == *player;
        let site = if is_own { CallSite::ClientOnOwnActor } else { CallSite::ClientOnOtherActor };
        match route(Open::DECLARATION.target, site) {
            Ok(_) => {
                let call = encoder.encode(&table, Some(door), tick, &Open { code })?;
                client.outbox.push_to_lane(&mut client.link, &call, &[])?;
                client.send_to(server);
            }
            Err(error) => println!("{player} cannot call: {error}"),
        }
    }

    let mut opened = Vec::new();
    for Connection { player, server, .. } in &mut connections {
        while let Some(call) = server.next_call(&table)? {
            let owner_of =
                |door| doors.get(&door).map_or(Owner::NoSuchActor, |of| Owner::Player(of.owner));
            match table.admit(&call, *player, &doors, owner_of) {
                Ok(()) => opened.extend(call.actor()),
                Err(rejection) => println!("server, from {player}: {rejection}"),
            }
        }
    }
    assert_eq!(opened, [gate]);

    assert_eq!(route(Creak::DECLARATION.target, CallSite::ServerOnClientsActor)?, Route::Multicast);
    let creak = encoder.encode(&table, Some(gate), tick, &Creak)?;
    for Connection { player, client, server } in &mut connections {
        server.outbox.push_to_lane(&mut server.link, &creak, &[])?;
        server.send_to(client);
        while let Some(call) = client.next_call(&table)? {
            println!("{player} hears a {}", call.declaration().name);
        }
    }
    Ok(())
}
