//! The ends that run in this process, and one frame of each.

use super::host::Host;
use super::{Failure, Intent, Meters, Scene, Settings};
use crate::{News, Steer};
use repnet::prelude::*;
use repnet::transport::{BadNetwork, MemTransport, NetworkControl, Transport};
use std::time::Duration;

const NETWORK_SEED: u64 = 1;

/// One player's game, from the start to the close of the window.
pub struct Session {
    ends: Ends,
    network: Option<NetworkControl>,
    meters: Meters,
}

enum Ends {
    Host(Box<Host>),
    /// With its server, if that runs here too.
    Client(Box<Client>, Option<Box<Host>>),
}

impl Session {
    /// A client, and a server with bots at the other end of a simulated network.
    pub fn demo(name: &str, bots: u8) -> Result<Self, Failure> {
        let socket = MemTransport::listen();
        let (client, network) = connect(name, socket.connector().connect())?;
        let host = Host::new(Host::builder()?.listen(socket), None, bots)?;
        Ok(Self::new(Ends::Client(client, Some(host.into())), Some(network)))
    }

    /// A standalone game.
    pub fn offline(name: &str, bots: u8) -> Result<Self, Failure> {
        Ok(Self::new(Ends::Host(Host::new(Host::builder()?, Some(name), bots)?.into()), None))
    }

    /// A listen server.
    pub fn host(name: &str, bots: u8, socket: impl Transport) -> Result<Self, Failure> {
        let socket = BadNetwork::new(socket, Default::default(), NETWORK_SEED)?;
        let network = socket.control();
        let host = Host::new(Host::builder()?.listen(socket), Some(name), bots)?;
        Ok(Self::new(Ends::Host(host.into()), Some(network)))
    }

    /// A client.
    pub fn join(name: &str, socket: impl Transport) -> Result<Self, Failure> {
        let (client, network) = connect(name, socket)?;
        Ok(Self::new(Ends::Client(client, None), Some(network)))
    }

    fn new(ends: Ends, network: Option<NetworkControl>) -> Self {
        Self { ends, network, meters: Meters::default() }
    }

    /// Runs the game up to `now`, and returns what to draw. It fails once the player is out of the
    /// game, with the reason.
    pub fn frame(
        &mut self,
        now: Duration,
        settings: &Settings,
        intent: &Intent,
    ) -> Result<Scene, Failure> {
        if let Some(network) = &self.network {
            network.set(settings.conditions())?;
        }
        let news = match &mut self.ends {
            Ends::Host(host) => host.frame(now, settings, intent)?,
            Ends::Client(client, host) => {
                if let Some(host) = host {
                    host.frame(now, settings, &Intent::default())?;
                }
                // A click is aimed at the last frame, so it goes before `receive` moves the time on.
                intent
                    .make_calls(client.world_mut(), settings.rewinds)
                    .or_else(Error::unless_race)?;
                client.receive(now)?;
                let world = client.world_mut();
                let news = crate::play(world)?;
                world.give_input(|_, _| Steer(intent.direction))?;
                if settings.predicts {
                    self.meters.corrections += world.simulate(crate::step)?.len();
                }
                client.send(now)?;
                news
            }
        };
        if let Some(left) = news.iter().find(|news| matches!(news, News::Left(_))) {
            return Err(left.to_string().into());
        }
        let scene = Scene::of(self.world(), settings);
        self.meters.set_prediction(settings.predicts);
        self.meters.watch(now, intent, &scene, news);
        Ok(scene)
    }

    /// Says goodbye to the other ends, and returns whether that is done. Call it until it is.
    pub fn close(&mut self, now: Duration) -> Result<bool, Failure> {
        if let Some(network) = &self.network {
            network.set(Default::default())?;
        }
        Ok(match &mut self.ends {
            Ends::Host(host) => {
                host.server.shut_down();
                host.server.receive(now)?;
                host.server.send(now)?;
                host.server.connection_count() == 0
            }
            Ends::Client(_, Some(_)) => true,
            Ends::Client(client, None) => {
                client.disconnect();
                client.receive(now)?;
                client.send(now)?;
                client.is_closed()
            }
        })
    }

    /// The world that the player sits at.
    pub fn world(&self) -> &World {
        match &self.ends {
            Ends::Host(host) => host.server.world(),
            Ends::Client(client, _) => client.world(),
        }
    }

    /// The server's world, if it is in this process.
    pub fn authority(&self) -> Option<&World> {
        match &self.ends {
            Ends::Host(host) | Ends::Client(_, Some(host)) => Some(host.server.world()),
            Ends::Client(_, None) => None,
        }
    }

    /// What a client measures.
    pub fn round_trip(&self) -> Option<Duration> {
        match &self.ends {
            Ends::Host(_) => None,
            Ends::Client(client, _) => Some(client.link_stats()?.round_trip),
        }
    }

    /// What the frames so far have shown.
    pub fn meters(&self) -> &Meters {
        &self.meters
    }
}

fn connect(name: &str, socket: impl Transport) -> Result<(Box<Client>, NetworkControl), Failure> {
    let socket = BadNetwork::new(socket, Default::default(), NETWORK_SEED)?;
    let network = socket.control();
    let client = Client::builder(&crate::protocol()?).login(name).retry().connect(socket)?;
    Ok((client.into(), network))
}
