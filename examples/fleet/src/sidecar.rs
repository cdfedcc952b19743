//! All that the server says to Agones.

use agones::Sdk;
use anyhow::{Context, Result};
use repnet::security::PublicKey;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// The counter that `fleet.yaml` and `gameserver.yaml` declare.
const PLAYERS: &str = "players";
const KEY: &str = "public-key";
/// The sidecar puts this before the name of an annotation.
const PREFIX: &str = "agones.dev/sdk-";
/// What starts Agones's SDK server outside a cluster, with the counter.
const LOCAL_FLAGS: &str = "--local -f examples/fleet/gameserver.yaml";
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Well within the health check's period. The sidecar passes counters on no more often than this.
const REPORT_EVERY: Duration = Duration::from_secs(1);
/// The SDK puts no limit on a call.
const CALL_LIMIT: Duration = Duration::from_secs(5);

/// The process that Agones runs beside the server, in the same pod.
pub(crate) struct Sidecar(Sdk);

impl Sidecar {
    /// Keeps trying for `patience`, since the sidecar can start after the server.
    pub(crate) async fn connect(port: u16, patience: Duration) -> Result<Self> {
        let sdk = Sdk::new_with_host(Some("http://127.0.0.1".into()), Some(port), None);
        let sdk = timeout(patience, sdk).await.ok().and_then(Result::ok);
        sdk.map(Self).with_context(|| {
            format!(
                "no Agones sidecar answered on 127.0.0.1:{port} within {patience:?}: run this in \
                 a GameServer's pod, or start Agones's SDK server with {LOCAL_FLAGS}"
            )
        })
    }

    /// Gives a matchmaker all that it needs, and returns once it can see that.
    pub(crate) async fn publish(&mut self, max_players: usize, key: PublicKey) -> Result<()> {
        let mut beta = self.0.beta().clone();
        call(beta.set_counter_capacity(PLAYERS, max_players.try_into()?)).await.with_context(|| {
            format!(
                "cannot set the `players` counter, which the Fleet must declare. Outside a cluster, \
                 start Agones's SDK server with {LOCAL_FLAGS}"
            )
        })?;
        let (name, key) = (format!("{PREFIX}{KEY}"), key.to_string());
        // The call only queues the change, and a change of state can overtake it.
        let publish = async {
            self.0.set_annotation(KEY, &key).await?;
            while self
                .0
                .get_gameserver()
                .await?
                .object_meta
                .is_none_or(|it| it.annotations.get(&name) != Some(&key))
            {
                sleep(LOOK_EVERY).await;
            }
            Ok(())
        };
        call(publish).await.context("cannot publish the server's key")
    }

    /// Says that players can be sent here.
    pub(crate) async fn ready(&mut self) -> Result<()> {
        call(self.0.ready()).await.context("cannot tell Agones that the server is ready")
    }

    /// Says that the server has its players already, so that it is neither given others nor deleted.
    pub(crate) async fn allocate(&mut self) -> Result<()> {
        call(self.0.allocate()).await.context("cannot tell Agones that the server has a match")
    }

    /// Reports health and the player count while `players` is being written, and returns once it is
    /// dropped. A failure is no reason to end a match, so it is tried again.
    pub(crate) async fn report(&self, mut players: watch::Receiver<usize>) {
        let (mut health, mut beta) = (self.0.health_check(), self.0.beta().clone());
        let mut reported = None;
        while players.changed().await.is_ok() {
            if health.is_closed() {
                eprintln!("warning: the health stream broke, and is opened again");
                health = self.0.health_check();
            }
            // If its queue is full, one more ping would add nothing.
            _ = health.try_send(());

            let count = *players.borrow();
            if reported != Some(count) {
                match call(beta.set_counter_count(PLAYERS, count as i64)).await {
                    Ok(()) => reported = Some(count),
                    Err(error) => eprintln!("warning: cannot report the player count: {error:#}"),
                }
            }
            sleep(REPORT_EVERY).await;
        }
    }

    /// Asks Agones to delete this server.
    pub(crate) async fn shut_down(mut self) -> Result<()> {
        call(self.0.shutdown()).await.context("cannot tell Agones that the server is done")
    }
}

async fn call(request: impl Future<Output = agones::errors::Result<()>>) -> Result<()> {
    Ok(timeout(CALL_LIMIT, request).await.context("the sidecar did not do so in time")??)
}
