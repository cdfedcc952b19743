//! A dedicated server's life under Agones: ready, one match, shutdown.

mod host;
mod matches;
mod sidecar;
mod tokens;

use anyhow::Result;
use clap::{Args, Parser, value_parser};
use repnet::Limits;
use repnet::prelude::*;
use repnet::security::{PublicKey, ServerKey, TokenKey};
use repnet_inspector::Inspector;
use sidecar::Sidecar;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

const MAX_PLAYERS: usize = 8;

/// A race's server for Agones, and what its matchmaker does.
#[derive(Parser)]
enum Command {
    /// Host one race, beside an Agones sidecar
    Serve(Options),
    /// Write a new key for connect tokens to the standard output
    NewTokenKey,
    /// Write a connect token to the standard output, as a matchmaker would hand it to a client
    Token {
        /// The fleet's key for connect tokens
        #[arg(long)]
        token_key: PathBuf,
        /// Whom it is for
        #[arg(long)]
        user: u64,
        /// The GameServer's address and port
        #[arg(long)]
        address: String,
        /// Its annotation `agones.dev/sdk-public-key`
        #[arg(long)]
        public_key: PublicKey,
    },
}

#[derive(Args)]
struct Options {
    /// Where to listen for players
    #[arg(long, default_value = "127.0.0.1:7777")]
    address: String,
    /// Where to serve `/metrics` and the inspector
    #[arg(long, default_value = "127.0.0.1:7780")]
    metrics: String,
    /// The fleet's key for connect tokens
    #[arg(long)]
    token_key: PathBuf,
    /// A folder where SIGTERM leaves the match, and where this server looks for one to go on with
    #[arg(long)]
    matches: Option<PathBuf>,
    /// The sidecar's gRPC port
    #[arg(long, env = "AGONES_SDK_GRPC_PORT", default_value_t = 9357)]
    sidecar_port: u16,
    /// How long to wait for the sidecar. The SDK gives up after 30 s
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(1..=30))]
    sidecar_wait_seconds: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Command::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<()> {
    let output = match command {
        Command::Serve(options) => return serve(options).await,
        Command::NewTokenKey => TokenKey::generate()?.to_bytes(),
        Command::Token { token_key, user, address, public_key } => {
            tokens::issue(&tokens::read_key(&token_key)?, user, &address, public_key)?
        }
    };
    Ok(io::stdout().write_all(&output)?)
}

async fn serve(options: Options) -> Result<()> {
    static STOP: AtomicBool = AtomicBool::new(false);
    let mut sigterm = signal(SignalKind::terminate())?;
    let builder = listen(&options)?;

    let patience = Duration::from_secs(options.sidecar_wait_seconds);
    let mut sidecar = tokio::select! {
        sidecar = Sidecar::connect(options.sidecar_port, patience) => sidecar?,
        _ = sigterm.recv() => return Ok(()),
    };
    let claim = options.matches.as_deref().map(matches::claim).transpose()?.flatten();
    let (key, builder) = match claim.as_ref().map(matches::Claim::read).transpose()? {
        Some((key, save)) => {
            let start = tokens::unix_seconds().max(save.start().saturating_add(1));
            (key, builder.restore(save, start))
        }
        None => (ServerKey::generate()?, builder),
    };
    let mut server = builder.key(key.clone()).build()?;
    server.set_unix_time(tokens::unix_seconds());
    let takes_tokens = tokio::time::sleep(tokens::DOUBT);
    let page = Inspector::at(&options.metrics).attach(&mut server)?;
    println!("metrics on {}", page.local_addr());
    sidecar.publish(MAX_PLAYERS, key.public()).await?;
    match claim {
        Some(claim) => sidecar.allocate().await.and_then(|()| claim.remove())?,
        None => {
            takes_tokens.await;
            sidecar.ready().await?
        }
    }

    tokio::spawn(async move {
        sigterm.recv().await;
        STOP.store(true, Ordering::Relaxed);
    });
    let ((players, counts), may_save) = (watch::channel(0), options.matches.is_some());
    let game = tokio::task::spawn_blocking(move || host::run(server, (&STOP, may_save), &players));
    sidecar.report(counts).await;
    if let Some((save, folder)) = game.await??.zip(options.matches) {
        matches::leave(&folder, &key, &save)?;
    }
    // Last, since Agones may now take the pod away.
    sidecar.shut_down().await
}

fn listen(options: &Options) -> Result<ServerBuilder> {
    let token_key = tokens::read_key(&options.token_key)?;
    let socket = UdpTransport::bind(&options.address)?;
    println!("listening on {}", socket.local_addr());
    let mut limits = Limits::default();
    (limits.players, limits.token_life) = (MAX_PLAYERS, Some(tokens::LONGEST_LIFE));
    let server = Server::builder(&race::protocol()?).ticks_per_second(host::TICKS_PER_SECOND);
    Ok(server.limits(limits).require_tokens(token_key).save_local::<race::Played>().listen(socket))
}
