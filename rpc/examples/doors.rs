//! Routes calls between a server and two clients whose entities are their own.
//!
//! Only a door's owner can open it, with the right code. The owner is told, and everyone hears it.

use repnet_rpc::link::{Disposition, Link, LinkConfig, Packet};
use repnet_rpc::{
    ActorId, CallConfig, CallEncoder, CallSite, CallTable, Check, DropCounts, DropReason, Inbox,
    Incoming, Outbox, Owner, PlayerId, Route, Rpc, Tick, route,
};
use std::collections::HashMap;
use std::time::Duration;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const NOW: Duration = Duration::ZERO;
const TICK: Tick = Tick::new(1);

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
#[rpc(client, reliable)]
struct Welcome(String);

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
        let config = LinkConfig::default().lanes(table.lanes());
        Ok(Self {
            link: Link::new(&config, NOW)?,
            outbox: Outbox::new(&CallConfig::default()),
            inbox: Inbox::new(&CallConfig::default()),
            drops: DropCounts::default(),
        })
    }

    /// Stands in for the game's own socket.
    fn send_to(&mut self, other: &mut End) {
        let mut body = Vec::new();
        let sent = self.link.write_body(NOW, Packet::new(&[]).lane_bytes(usize::MAX), &mut body);
        let sent = sent.expect("the link is open");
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

struct Game {
    table: CallTable<Doors>,
    encoder: CallEncoder,
    doors: Doors,
    connections: Vec<Connection>,
}

impl Game {
    /// A client makes a call, going by what it knows of the doors.
    fn call_from_client<T: Rpc>(
        &mut self,
        at: usize,
        known: &Doors,
        door: ActorId,
        call: T,
    ) -> Result {
        let Connection { player, client, server } = &mut self.connections[at];
        let is_own = known[&door].owner == *player;
        let site = if is_own { CallSite::ClientOnOwnActor } else { CallSite::ClientOnOtherActor };
        if route::<T>(site)? == Route::Server {
            let call = self.encoder.encode(&self.table, Some(door), TICK, &call)?;
            client.outbox.push_reliable(&mut client.link, &call, &[])?;
            client.send_to(server);
        }
        Ok(())
    }

    /// The server makes a call, which is encoded once however many clients it is for.
    fn call_from_server<T: Rpc>(&mut self, door: ActorId, call: T) -> Result {
        let route = route::<T>(CallSite::ServerOnClientsActor)?;
        let call = self.encoder.encode(&self.table, Some(door), TICK, &call)?;
        for Connection { player, client, server } in &mut self.connections {
            let is_owner = self.doors[&door].owner == *player;
            if route == Route::Multicast || (route == Route::Client && is_owner) {
                server.outbox.push_reliable(&mut server.link, &call, &[])?;
                server.send_to(client);
            }
        }
        Ok(())
    }

    /// The server checks each call against its own records. Returns the doors that were opened.
    fn serve(&mut self) -> Result<Vec<ActorId>> {
        let (mut opened, doors) = (Vec::new(), &self.doors);
        let owner_of =
            |door| doors.get(&door).map_or(Owner::NoSuchActor, |door| Owner::Player(door.owner));
        for Connection { player, server, .. } in &mut self.connections {
            while let Some(call) = server.next_call(&self.table)? {
                match self.table.admit(&call, *player, doors, owner_of) {
                    Ok(()) => opened.extend(call.actor()),
                    Err(rejection) => {
                        println!("server, from {player}: {rejection}");
                        server.drops.add(rejection.reason());
                    }
                }
            }
        }
        Ok(opened)
    }

    /// Runs the calls that have reached a client, and returns their names.
    fn play(&mut self, at: usize) -> Result<Vec<&'static str>> {
        let (Connection { player, client, .. }, mut names) =
            (&mut self.connections[at], Vec::new());
        while let Some(call) = client.next_call(&self.table)? {
            if let Some(Welcome(words)) = call.args() {
                println!("{player} reads: {words}");
            } else if let Some(Creak) = call.args() {
                println!("{player} hears a creak");
            }
            names.push(call.declaration().name);
        }
        Ok(names)
    }
}

fn main() -> Result {
    let table = CallTable::builder().rpc::<Open>().rpc::<Welcome>().rpc::<Creak>().build()?;
    let [first, second] = [1, 2].map(PlayerId::new);
    let connect = |player| -> Result<_> {
        Ok(Connection { player, client: End::new(&table)?, server: End::new(&table)? })
    };
    let connections = vec![connect(first)?, connect(second)?];

    // The server has given the cellar to the second player, and no client has heard yet.
    let [gate, cellar] = [1, 2].map(ActorId::from_bits);
    let door = Door { owner: first, code: 1234 };
    let known = Doors::from([(gate, door.clone()), (cellar, door.clone())]);
    let doors = Doors::from([(gate, door.clone()), (cellar, Door { owner: second, ..door })]);
    let encoder = CallEncoder::new(&CallConfig::default());
    let mut game = Game { table, encoder, doors, connections };

    let refused = game.call_from_client(1, &known, gate, Open { code: 1234 });
    println!("{second} cannot call: {}", refused.expect_err("the gate is not theirs"));
    for (door, code) in [(cellar, 1234), (gate, 9999), (gate, 1234)] {
        game.call_from_client(0, &known, door, Open { code })?;
    }
    assert_eq!(game.serve()?, [gate]);
    let drops = &game.connections[0].server.drops;
    assert_eq!([DropReason::NotOwner, DropReason::Invalid].map(|why| drops.get(why)), [1, 1]);

    game.call_from_server(gate, Welcome("come in".into()))?;
    game.call_from_server(gate, Creak)?;
    assert_eq!(game.play(0)?, ["Welcome", "Creak"]);
    assert_eq!(game.play(1)?, ["Creak"]);
    Ok(())
}

#[test]
fn each_call_runs_where_it_should_and_nowhere_else() -> Result {
    main()
}
