//! A guest over UDP, for `host` to run under an emulator.

use platforms::{Guest, TICKS_PER_SECOND, protocol};
use repnet::prelude::*;
use std::env;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let transport = UdpTransport::connect(env::args().nth(1).ok_or("usage: guest ADDRESS")?)?;
    let mut guest = Guest::new(Client::builder(&protocol()?).login("guest").connect(transport)?);
    let mut ticker = Ticker::new(TICKS_PER_SECOND);
    while !guest.client.is_closed() {
        guest.frame(ticker.wait(), format!("on {} {}", env::consts::ARCH, env::consts::OS))?;
    }
    Ok(())
}
