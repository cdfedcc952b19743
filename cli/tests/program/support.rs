use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

/// The program, with arguments that are separated by spaces.
pub(crate) fn repnet(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_repnet"));
    command.args(arguments.split_whitespace());
    command
}

/// The one line of JSON of a run that should end with `status`.
#[track_caller]
pub(crate) fn json(output: &Output, status: i32) -> Value {
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert_eq!(output.stdout.iter().filter(|&&byte| byte == b'\n').count(), 1, "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

pub(crate) fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// Asserts that a command prints no result, and exits with 2 and a message with each of `words`.
#[track_caller]
pub(crate) fn assert_refused(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(2), 0),
        "{command:?}: {output:?}"
    );
    assert!(words.iter().all(|word| stderr(&output).contains(word)), "{command:?}: {output:?}");
}

/// A running server, which is killed if a test fails.
pub(crate) struct Served {
    pub(crate) process: Child,
    pub(crate) stdout: BufReader<ChildStdout>,
    pub(crate) address: String,
}

impl Served {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut address) =
            (BufReader::new(process.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut address).unwrap();
        Self { process, stdout, address }
    }

    pub(crate) fn bots(&self, arguments: &str) -> Output {
        repnet(&format!("bots --json --connect {} {arguments}", self.address)).output().unwrap()
    }

    pub(crate) fn report(mut self) -> Value {
        assert_eq!(self.process.wait().unwrap().code(), Some(0));
        serde_json::from_reader(&mut self.stdout).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
