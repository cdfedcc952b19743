//! Headless Chromium, through as much of WebDriver as the tests need.

use crate::support::exchange;
use repnet_inspector::Page;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

const PATIENCE: Duration = Duration::from_secs(60);

/// WebDriver's names for keys.
pub(crate) mod key {
    pub(crate) const TAB: &str = "\u{e004}";
    pub(crate) const ENTER: &str = "\u{e007}";
    pub(super) const CONTROL: &str = "\u{e009}";
    pub(crate) const ESCAPE: &str = "\u{e00c}";
    pub(crate) const LEFT: &str = "\u{e012}";
    pub(crate) const UP: &str = "\u{e013}";
    pub(crate) const DOWN: &str = "\u{e015}";
}

/// The handle of a window or a tab.
pub(crate) struct Window(Value);

/// A script that gives the text that an element shows.
pub(crate) fn text_of(selector: &str) -> String {
    format!("return document.querySelector({})?.innerText", json!(selector))
}

pub(crate) struct Browser {
    driver: Child,
    address: SocketAddr,
    /// What the path of each command starts with.
    session: String,
}

/// Tries until there is an answer, or for too long.
fn patiently<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let answer = attempt();
        if answer.is_some() || start.elapsed() > PATIENCE {
            return answer;
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn is_root() -> bool {
    cfg!(unix)
        && Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}

impl Browser {
    /// `choices` is what follows the `#` in the URL.
    pub(crate) fn open(page: &Page, choices: &str) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("chromedriver and Chromium should be on the PATH");
        let mut output = BufReader::new(driver.stdout.take().unwrap());
        let port = (&mut output).lines().map(Result::unwrap).find_map(|line| {
            line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok()
        });
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        let address = (Ipv4Addr::LOCALHOST, port.expect("chromedriver should start")).into();
        let mut browser = Self { driver, address, session: "/session".into() };

        let flags = "--headless --window-size=1280,900 --disable-gpu --disable-quic --no-first-run \
            --disable-background-networking --disable-component-update --disable-sync \
            --disable-dev-shm-usage --force-color-profile=srgb";
        let mut flags = Vec::from_iter(flags.split_whitespace());
        // Chromium's sandbox refuses to run as root.
        flags.extend(is_root().then_some("--no-sandbox"));
        // An alert that is open makes the next command fail.
        let wanted = json!({
            "goog:chromeOptions": { "args": flags },
            "goog:loggingPrefs": { "browser": "SEVERE" },
            "unhandledPromptBehavior": "dismiss and notify",
        });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": format!("{page}#{choices}") }));
        browser
    }

    fn request(&self, method: &str, path: &str, body: &str) -> String {
        let Self { address, session, .. } = self;
        let headers = format!("Host: {address}\r\nContent-Length: {}", body.len());
        format!("{method} {session}{path} HTTP/1.1\r\n{headers}\r\n\r\n{body}")
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        exchange(self.address, &self.request("POST", path, &body.to_string())).json()["value"]
            .take()
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        exchange(self.address, &self.request("GET", path, "")).json()["value"].take()
    }

    /// Runs the body of a function in the page.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> Value {
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    /// Runs a script until what it returns passes.
    #[track_caller]
    pub(crate) fn wait_for(&self, script: &str, passes: impl Fn(&Value) -> bool) -> Value {
        match patiently(|| Some(self.run(script)).filter(&passes)) {
            Some(value) => value,
            None => panic!("{script} gives {}, with {}", self.run(script), self.errors()),
        }
    }

    /// Waits until an element shows these words.
    #[track_caller]
    pub(crate) fn read(&self, selector: &str, words: &str) {
        let has_words = |text: &Value| text.as_str().is_some_and(|text| text.contains(words));
        self.wait_for(&text_of(selector), has_words);
    }

    /// What an element shows now.
    #[track_caller]
    pub(crate) fn text(&self, selector: &str) -> String {
        self.run(&text_of(selector)).as_str().expect("the element should be there").into()
    }

    /// Changes what follows the `#`, as by typing it into the address bar.
    pub(crate) fn go(&self, choices: &str) {
        self.run(&format!("location.hash = {}", json!(choices)));
    }

    /// Takes `back`, `forward` or `refresh`.
    pub(crate) fn navigate(&self, button: &str) {
        self.post(&format!("/{button}"), json!({}));
    }

    /// Goes on in a new window, and returns the one before.
    pub(crate) fn open_window(&self, url: &str) -> Window {
        let opened = self.post("/window/new", json!({ "type": "window" }))["handle"].take();
        let before = self.switch_to(Window(opened));
        self.post("/url", json!({ "url": url }));
        before
    }

    /// Returns the window before.
    pub(crate) fn switch_to(&self, Window(handle): Window) -> Window {
        let before = Window(self.get("/window"));
        self.post("/window", json!({ "handle": handle }));
        before
    }

    /// Returns the tab that the link opens.
    pub(crate) fn control_click(&self, selector: &str) -> Window {
        let own = self.get("/window");
        self.act("key", json!([{ "type": "keyDown", "value": key::CONTROL }]));
        self.click(selector);
        self.act("key", json!([{ "type": "keyUp", "value": key::CONTROL }]));
        let is_new = |handle: &&Value| **handle != own;
        let new = || self.get("/window/handles").as_array()?.iter().find(is_new).cloned();
        Window(patiently(new).expect("the link should open a tab"))
    }

    /// Sets the size of the page itself, without the window's frame.
    pub(crate) fn resize(&self, [width, height]: [u32; 2]) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        let command = json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": size });
        self.post("/goog/cdp/execute", command);
    }

    /// While they are held, requests neither fail nor get an answer, as with a process that is stopped.
    pub(crate) fn hold_requests(&self, are_held: bool) {
        let command = if are_held { "Fetch.enable" } else { "Fetch.disable" };
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": {} }));
    }

    /// Saves a screenshot, if `INSPECTOR_PICTURES` names a folder for them.
    pub(crate) fn offer_picture(&self, name: &str) {
        let Some(folder) = std::env::var_os("INSPECTOR_PICTURES") else { return };
        // The page has a decoder for base64, which spares the tests a dependency.
        let decode = "return Array.from(atob(arguments[0]), (of) => of.charCodeAt(0))";
        let script = json!({ "script": decode, "args": [self.get("/screenshot")] });
        let bytes: Vec<u8> = serde_json::from_value(self.post("/execute/sync", script)).unwrap();
        std::fs::write(Path::new(&folder).join(format!("{name}.png")), bytes).unwrap();
    }

    /// Presses and lets go of each key in turn.
    pub(crate) fn press(&self, keys: &str) {
        let stroke =
            |key: char| ["keyDown", "keyUp"].map(|way| json!({ "type": way, "value": key }));
        self.act("key", keys.chars().flat_map(stroke).collect());
    }

    /// Picks an option of a menu.
    pub(crate) fn select(&self, selector: &str, option: &str) {
        self.run(&format!(
            "const menu = document.querySelector({});
            menu.value = {};
            menu.dispatchEvent(new Event('change'));",
            json!(selector),
            json!(option)
        ));
    }

    pub(crate) fn point_at(&self, [x, y]: [i64; 2]) {
        self.act("pointer", json!([{ "type": "pointerMove", "x": x, "y": y }]));
    }

    /// Waits for an element, and clicks its middle.
    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        // The page can move in between. A click that would land elsewhere is caught, and made again.
        let guard = format!(
            "window.wasHit = null;
            addEventListener('click', (event) => {{
              wasHit = event.target.closest({}) !== null;
              if (wasHit) return;
              event.stopImmediatePropagation();
              event.preventDefault();
            }}, {{ capture: true, once: true }})",
            json!(selector)
        );
        let click = || {
            self.run(&guard);
            self.click_at(self.middle(selector));
            (self.wait_for("return wasHit", Value::is_boolean) == true).then_some(())
        };
        assert!(patiently(click).is_some(), "something covers {selector}");
    }

    #[track_caller]
    pub(crate) fn middle(&self, selector: &str) -> [i64; 2] {
        self.wait_for_point(&format!(
            "const element = document.querySelector({});
            element?.scrollIntoView({{ block: 'nearest' }});
            const box = element?.getBoundingClientRect();
            return box?.width > 0 && [box.x + box.width / 2, box.y + box.height / 2]",
            json!(selector)
        ))
    }

    #[track_caller]
    pub(crate) fn wait_for_point(&self, script: &str) -> [i64; 2] {
        let point = self.wait_for(script, Value::is_array);
        [0, 1].map(|side| point[side].as_f64().unwrap().round() as i64)
    }

    pub(crate) fn click_at(&self, point: [i64; 2]) {
        self.drag(point, point);
    }

    pub(crate) fn drag(&self, from: [i64; 2], to: [i64; 2]) {
        let go = |[x, y]: [i64; 2]| json!({ "type": "pointerMove", "x": x, "y": y });
        let button = |way| json!({ "type": way, "button": 0 });
        self.act("pointer", json!([go(from), button("pointerDown"), go(to), button("pointerUp")]));
    }

    pub(crate) fn scroll(&self, [x, y]: [i64; 2], down: i64) {
        self.act(
            "wheel",
            json!([{ "type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": down }]),
        );
    }

    fn act(&self, device: &str, actions: Value) {
        self.post(
            "/actions",
            json!({ "actions": [{ "type": device, "id": device, "actions": actions }] }),
        );
    }

    /// Exceptions, failed loads and breaches of the page's policy.
    pub(crate) fn errors(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session closes Chromium, which would outlive its driver.
        let (address, quit) = (self.address, self.request("DELETE", "", ""));
        let _ = std::panic::catch_unwind(|| exchange(address, &quit));
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
