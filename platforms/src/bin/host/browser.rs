//! A headless browser that shows one page.

use crate::Outcome;
use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --no-first-run --disable-popup-blocking \
    --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage \
    --enable-logging=stderr";
const LOG: &str = "stderr";

pub(crate) struct Browser {
    process: Child,
    profile: TempDir,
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
        let log = File::create(profile.path().join(LOG))?;
        let process = command.arg(url).stdout(Stdio::null()).stderr(log).spawn();
        Ok(Self {
            process: process.map_err(|why| format!("cannot start {program}: {why}"))?,
            profile,
        })
    }

    /// Whether it still runs, and what it has logged, which includes the page's console.
    pub(crate) fn account(&mut self) -> Outcome<String> {
        let state = self.process.try_wait()?.map_or("running".into(), |it| it.to_string());
        let log = fs::read(self.profile.path().join(LOG))?;
        Ok(format!("the browser ({state}) has logged:\n{}", String::from_utf8_lossy(&log)))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Asked politely, it ends its own helpers.
        let _ = Command::new("kill").arg(self.process.id().to_string()).status();
        let _ = self.process.wait();
    }
}
