//! Writes each target's first inputs into `corpus/`, from traffic that it makes on the spot.

use repnet_fuzz::{from_client, from_server, handshake, packets, replay, save, tokens, web};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let targets = [
        ("handshake", handshake::seeds()),
        ("packets", packets::seeds()),
        ("tokens", tokens::seeds()),
        ("from_client", from_client::seeds()),
        ("from_server", from_server::seeds()),
        ("replay", replay::seeds()),
        ("save", save::seeds()),
        ("web", web::seeds()),
    ];
    for (target, seeds) in targets {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&folder)?;
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
