//! Builds skirmish for a browser, serves the page, and runs a server with bots.

use clap::Parser;
use repnet::prelude::*;
use repnet_page::Site;
use repnet_transport_web::WebServer;
use skirmish::view::{Failure, Host, Intent, Settings};
use skirmish::{TICKS_PER_SECOND, printable};
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;

/// Builds skirmish for a browser, serves the page, and runs a server with bots.
#[derive(Parser)]
struct Options {
    /// The page's port. 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Where native clients join
    #[arg(long, default_value = "127.0.0.1:7777")]
    address: String,
    /// How many bots the server has
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=32))]
    bots: u8,
    /// Have the bots play to win, and not run laps
    #[arg(long)]
    fight: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse());
    eprintln!("error: {}", printable(error));
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<std::convert::Infallible, Failure> {
    let http = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port));
    let http = http.map_err(|why| format!("--port {}: {why}", options.port))?;
    let (udp, page) = (UdpTransport::bind(&options.address)?, http.local_addr()?);
    let module = repnet_page::build(env!("CARGO_PKG_NAME"), &["--lib"], "skirmish_page", "wasm")?;

    let web = WebServer::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (handle, native) = (web.handle(), udp.local_addr());
    let mut host = Host::new(Host::builder()?.listen(udp).listen(web), None, options.bots)?;
    let site =
        Site::default().folder(module)?.folder(concat!(env!("CARGO_MANIFEST_DIR"), "/page"))?;
    // The URL changes as the certificate is renewed, so a page asks for it.
    site.text("/server", move |_| handle.url()).serve(http)?;
    println!("Open http://{page} in a browser. A native window joins with:");
    println!(
        "cargo run --manifest-path examples/skirmish-window/Cargo.toml -- join Bob --address {native}"
    );

    let settings = Settings { bots_fight: options.fight, ..Settings::CLEAR };
    let mut ticker = Ticker::new(TICKS_PER_SECOND);
    loop {
        host.frame(ticker.wait(), &settings, &Intent::default())?;
    }
}
