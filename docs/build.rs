//! Joins a page's blocks of Rust into one program, as its reader does.

use std::path::Path;
use std::{env, fs, io};

fn blocks(page: &str) -> io::Result<Vec<String>> {
    println!("cargo::rerun-if-changed={page}");
    let text = fs::read_to_string(page)?;
    let blocks = text.split("```").skip(1).step_by(2);
    Ok(blocks.filter_map(|block| block.strip_prefix("rust")).map(String::from).collect())
}

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").expect("Cargo sets it for a build script");
    let write = |name: &str, program: &str| fs::write(Path::new(&out).join(name), program);

    let mut tutorial = blocks("tutorial.md")?;
    write("tutorial.rs", &tutorial.concat())?;
    tutorial.retain(|block| !block.contains("Outcome"));
    write("tutorial-browser.rs", &[tutorial, blocks("tutorial-browser.md")?].concat().concat())?;
    let readme = blocks("../README.md")?.concat();
    write("readme.rs", readme.split("fn main(").next().unwrap_or_default())
}
