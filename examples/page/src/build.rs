use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

/// Why there is no module.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The toolchain lacks the target.
    #[error("Rust cannot build for a browser yet: run `rustup target add {TARGET}`")]
    NoTarget,
    /// ring's C needs it.
    #[error("clang is missing: install it, as with `apt install clang` or `brew install llvm`")]
    NoClang,
    /// It has printed why.
    #[error("cargo could not build {0} for a browser")]
    Cargo(String),
    /// The module could not be given its JavaScript.
    #[error("wasm-bindgen failed: {0}")]
    Bindgen(String),
    /// A program could not be started, or a folder not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Builds what Cargo's arguments `kind` select in a package. Returns a folder with `game.js` and what that loads.
pub fn build(
    package: &str,
    kind: &[&str],
    artifact: &str,
    profile: &str,
) -> Result<PathBuf, BuildError> {
    let libraries =
        tool("rustc")?.args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if !Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir() {
        return Err(BuildError::NoTarget);
    } else if tool("clang")?.arg("--version").output().is_err() {
        return Err(BuildError::NoClang);
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target_dir = env::var_os("CARGO_TARGET_DIR").map_or(root.join("target"), PathBuf::from);
    let target_dir = std::path::absolute(target_dir.join("cross"))?;
    let mut cargo = tool("cargo")?;
    cargo.current_dir(root).args(["build", "--locked", "--target", TARGET, "--profile", profile]);
    if !cargo
        .args(["-p", package])
        .args(kind)
        .arg("--target-dir")
        .arg(&target_dir)
        .status()?
        .success()
    {
        return Err(BuildError::Cargo(package.into()));
    }

    let built = target_dir.join(TARGET).join(if profile == "dev" { "debug" } else { profile });
    let folder = built.join("pages").join(artifact);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let mut bindgen = Bindgen::new();
    bindgen.input_path(built.join(artifact).with_extension("wasm")).out_name("game");
    bindgen.omit_default_module_path(false).remove_name_section(profile != "dev");
    let made = bindgen.web(true).and_then(|bindgen| bindgen.generate(&folder));
    made.map(|()| folder).map_err(|cause| BuildError::Bindgen(format!("{cause:#}")))
}

fn tool(name: &str) -> io::Result<Command> {
    let mut command = Command::new(name);
    if let Some(toolchain) = env::var_os("WASM_TOOLCHAIN") {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = [toolchain.into()].into_iter().chain(env::split_paths(&path));
        command.env("PATH", env::join_paths(folders).map_err(io::Error::other)?);
    }
    Ok(command)
}
