//! The server, as a process, and the files that a fleet shares.

use crate::soon;
use repnet::security::{ConnectToken, PublicKey};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// A folder with a token key, in which the program runs.
pub(crate) struct Fleet(TempDir);

impl Fleet {
    pub(crate) async fn new() -> Self {
        let fleet = Self(tempfile::tempdir().unwrap());
        fs::write(fleet.folder().join("token.key"), fleet.output("new-token-key").await).unwrap();
        fleet
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_race-server"));
        command.current_dir(self.folder()).args(arguments.split_whitespace()).kill_on_drop(true);
        command
    }

    async fn output(&self, arguments: &str) -> Vec<u8> {
        let output = soon(self.command(arguments).output()).await.unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    pub(crate) async fn token(
        &self,
        user: usize,
        address: SocketAddr,
        key: PublicKey,
    ) -> ConnectToken {
        let arguments = format!(
            "token --token-key token.key --user {user} --address {address} --public-key {key}"
        );
        ConnectToken::from_bytes(&self.output(&arguments).await).unwrap()
    }

    pub(crate) async fn start(&self, sidecar_port: u16, arguments: &str) -> Program {
        let address = if arguments.contains("--address") { "" } else { "--address 127.0.0.1:0" };
        let mut child = self
            .command(&format!(
                "serve --token-key token.key --metrics 127.0.0.1:0 {address} {arguments}"
            ))
            .env("AGONES_SDK_GRPC_PORT", sidecar_port.to_string())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Program { address: address_after(&mut lines, "listening on ").await, child, lines }
    }
}

async fn address_after(lines: &mut Lines<BufReader<ChildStdout>>, words: &str) -> SocketAddr {
    let line = soon(lines.next_line()).await.unwrap().expect("it printed nothing");
    line.strip_prefix(words).unwrap().parse().unwrap()
}

pub(crate) struct Program {
    pub(crate) address: SocketAddr,
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Program {
    pub(crate) async fn metrics_address(&mut self) -> SocketAddr {
        address_after(&mut self.lines, "metrics on ").await
    }

    pub(crate) fn send_sigterm(&self) {
        let pid = Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap();
        kill_process(pid, Signal::TERM).unwrap();
    }

    /// Its exit code, and what it wrote to stderr.
    pub(crate) async fn exit(self) -> (Option<i32>, String) {
        let output = soon(self.child.wait_with_output()).await.unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}
