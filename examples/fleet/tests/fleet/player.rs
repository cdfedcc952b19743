//! A real client, which ticks in the background.

use crate::soon;
use race::{Advance, Steps, Won};
use repnet::prelude::*;
use repnet::security::ConnectToken;
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;
use tokio::task::JoinHandle;

type Order = fn(&mut Client);

#[derive(Debug, PartialEq)]
pub(crate) enum Heard {
    IWon,
    AnotherWon,
    Restart,
    Left(LeaveReason),
}

pub(crate) struct Player {
    orders: UnboundedSender<Order>,
    steps: watch::Receiver<u8>,
    task: JoinHandle<Result<Vec<Heard>, Error>>,
}

impl Player {
    pub(crate) fn join(address: SocketAddr, token: Option<&ConnectToken>) -> Self {
        let client = Client::builder(&race::protocol().unwrap()).retry();
        let client = token.into_iter().fold(client, ClientBuilder::token);
        let client = client.connect(UdpTransport::connect(address).unwrap()).unwrap();
        let (orders, inbox) = mpsc::unbounded_channel();
        let (progress, steps) = watch::channel(0);
        Self { orders, steps, task: tokio::spawn(play(client, inbox, progress)) }
    }

    /// Waits until the server has counted so many of its steps.
    pub(crate) async fn reach(&mut self, steps: u8) {
        soon(self.steps.wait_for(|&taken| taken == steps)).await.unwrap();
    }

    pub(crate) fn advance(&self) {
        self.orders.send(|it| _ = it.world_mut().message(To::Server, Advance).unwrap()).unwrap();
    }

    pub(crate) fn quit(&self) {
        self.orders.send(Client::disconnect).unwrap();
    }

    /// Stops with no word to the server.
    pub(crate) fn crash(self) {
        self.task.abort();
    }

    /// Waits until its link has closed.
    pub(crate) async fn heard(self) -> Vec<Heard> {
        soon(self.task).await.unwrap().unwrap()
    }
}

async fn play(
    mut client: Client,
    mut orders: UnboundedReceiver<Order>,
    progress: watch::Sender<u8>,
) -> Result<Vec<Heard>, Error> {
    let (start, mut heard, mut me) = (Instant::now(), Vec::new(), None);
    let mut is_suspended = false;
    while !client.is_closed() {
        tokio::time::sleep(Duration::from_millis(20)).await;
        client.receive(start.elapsed())?;
        while let Some(event) = client.world_mut().poll_event() {
            match event {
                Event::Joined(joined) => me = Some(joined.player()),
                Event::Message(call) => heard.extend(call.args().map(|&Won(winner)| {
                    if Some(winner) == me { Heard::IWon } else { Heard::AnotherWon }
                })),
                Event::Suspended(it) => {
                    is_suspended = true;
                    heard.extend(it.is_restart().then_some(Heard::Restart));
                }
                Event::Resumed(_) => is_suspended = false,
                Event::Left(left) => heard.push(Heard::Left(left.reason().clone())),
                _ => {}
            }
        }
        while me.is_some()
            && !is_suspended
            && let Ok(order) = orders.try_recv()
        {
            order(&mut client);
        }
        let own = me.and_then(|me| client.world().player(me).ok()?.get::<Steps>());
        progress.send_replace(own.map_or(0, |steps| steps.0));
        client.send(start.elapsed())?;
    }
    Ok(heard)
}
