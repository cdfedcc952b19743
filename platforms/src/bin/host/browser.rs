//! A headless browser that shows one page.

use crate::Outcome;
use std::fs;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --no-first-run --disable-popup-blocking \
    --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage";

pub(crate) struct Browser {
    process: Child,
    _profile: TempDir,
}

impl Browser {
    /// The `program` is Firefox if its name says so, and otherwise a Chromium.
    pub(crate) fn open(program: &str, url: &str) -> Outcome<Self> {
        let (mut command, profile) = (Command::new(program), tempfile::tempdir()?);
        if program.contains("firefox") {
            let allows_tabs = r#"user_pref("dom.disable_open_during_load", false);"#;
            fs::write(profile.path().join("user.js"), allows_tabs)?;
            command.args(["--headless", "--no-remote", "--profile"]).arg(profile.path());
        } else {
            command.args(CHROMIUM_FLAGS.split_whitespace());
            command.arg(format!("--user-data-dir={}", profile.path().display()));
            // Chromium's sandbox refuses to run as root.
            let user = Command::new("id").arg("-u").output()?.stdout;
            command.args((user.trim_ascii() == b"0").then_some("--no-sandbox"));
        }
        let process = command.arg(url).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self {
            process: process.map_err(|why| format!("cannot start {program}: {why}"))?,
            _profile: profile,
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Asked politely, it ends its own helpers.
        let _ = Command::new("kill").arg(self.process.id().to_string()).status();
        let _ = self.process.wait();
    }
}
