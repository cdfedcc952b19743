//! Has a guest play beside a native UDP client, and fails unless all goes as it should.

mod browser;
mod table;

use browser::Browser;
use repnet_page::Site;
use std::net::TcpListener;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs};
use table::Table;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str =
    "usage: host browser PROGRAM HIDDEN_SECONDS | host guest COMMAND... | host size";
/// Of the README's client, with its JavaScript.
const MOST_GZIPPED_BYTES: usize = 350_000;
const LAUNCHES: usize = 3;
const LOAD_PATIENCE: Duration = Duration::from_secs(30);

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    let outcome = match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["browser", program, seconds] if let Ok(seconds) = seconds.parse() => {
            Visits::new(program).and_then(|visits| visits.make(Duration::from_secs(seconds)))
        }
        ["guest", program, arguments @ ..] => emulated(Command::new(program).args(arguments)),
        ["size"] => size(),
        _ => Err(USAGE.into()),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn check(holds: bool, failure: impl std::fmt::Display) -> Outcome {
    if holds { Ok(()) } else { Err(failure.to_string().into()) }
}

fn emulated(guest: &mut Command) -> Outcome {
    let mut table = Table::new(None)?;
    let mut guest = guest.arg(table.udp.to_string()).spawn()?;
    let played = table.play_together();
    table.server.shut_down();
    let ended = table.play_until("the guest left", |_| !matches!(guest.try_wait(), Ok(None)));
    if ended.is_err() {
        guest.kill()?;
    }
    played.and(ended).and(check(guest.wait()?.success(), "the guest failed"))?;
    println!("ok: a guest plays with the same values, {}", table.from_guest.situation);
    Ok(())
}

fn size() -> Outcome {
    let folder = repnet_page::build("repnet-docs", &["--bin", "march-web"], "march-web", "wasm")?;
    let snippets = fs::read_dir(folder.join("snippets"))?.next().ok_or("it has no snippets")??;
    let files = [folder.join("game_bg.wasm"), folder.join("game.js"), snippets.path()];
    let bytes = Command::new("gzip").arg("-9rc").args(files).output()?.stdout.len();
    println!("the README's client takes {bytes} B gzipped");
    check(
        (1..=MOST_GZIPPED_BYTES).contains(&bytes),
        format_args!("the limit is {MOST_GZIPPED_BYTES} B"),
    )
}

/// A browser, and a page for it.
struct Visits<'a> {
    program: &'a str,
    origin: String,
    /// A page has its module, and is about to play.
    loads: Receiver<()>,
    /// Why a page has stopped playing.
    ends: Receiver<String>,
}

impl<'a> Visits<'a> {
    fn new(program: &'a str) -> Outcome<Self> {
        let module = repnet_page::build(env!("CARGO_PKG_NAME"), &["--lib"], "platforms", "dev")?;
        let (listener, (end, ends)) = (TcpListener::bind("127.0.0.1:0")?, mpsc::channel());
        let origin = format!("http://{}", listener.local_addr()?);
        let site =
            Site::default().folder(module)?.folder(concat!(env!("CARGO_MANIFEST_DIR"), "/page"))?;
        let note_end = move |query: &str| {
            let _ = end.send(form_urlencoded::parse(query.as_bytes()).map(|pair| pair.0).collect());
            String::new()
        };
        let (load, loads) = mpsc::channel();
        let note_load = move |_: &str| {
            let _ = load.send(());
            String::new()
        };
        site.text("/loaded", note_load).text("/end", note_end).serve(listener)?;
        Ok(Self { program, origin, loads, ends })
    }

    fn make(&self, hidden: Duration) -> Outcome {
        for carrier in ["WebTransport", "WebSocket"] {
            self.visit(None, ("carrier", carrier), |table| whole_stay(table, carrier, hidden))?;
        }
        self.fallback(("lacks", "WebTransport"), "this browser lacks it")?;
        let silence = std::net::UdpSocket::bind("127.0.0.1:0")?;
        self.fallback(
            ("silent-port", &silence.local_addr()?.port().to_string()),
            "no answer within 3 s",
        )?;
        self.wrong_hash()
    }

    /// Opens the page at a new table, whose URL names its certificates unless a `hash` is given.
    fn visit(
        &self,
        hash: Option<&str>,
        setting: (&str, &str),
        play: impl FnOnce(&mut Table) -> Outcome,
    ) -> Outcome {
        let mut table = Table::new(Some(&self.origin))?;
        let (mut url, key) = (table.web.url(), table.server.public_key().to_string());
        if let Some((hash, at)) = hash.zip(url.find('#')) {
            url.replace_range(at + 1.., hash);
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs([("url", &*url), ("key", &key), setting]).finish();
        let mut browser = self.open(&mut table, &format!("{}/?{query}", self.origin))?;
        play(&mut table).or_else(|error| {
            let (end, account) = (self.ends.try_recv().ok(), browser.account()?);
            Err(format!("{error}; the page says {end:?}; {account}").into())
        })
    }

    /// A browser that never loads the page has run none of the client, so it is launched again.
    fn open(&self, table: &mut Table, page: &str) -> Outcome<Browser> {
        for _ in 0..LAUNCHES {
            self.loads.try_iter().for_each(drop);
            self.ends.try_iter().for_each(drop);
            let mut browser = Browser::open(self.program, page)?;
            let deadline = table.now() + LOAD_PATIENCE;
            while table.now() < deadline {
                table.tick()?;
                if self.loads.try_recv().is_ok() {
                    return Ok(browser);
                }
            }
            eprintln!("the page has not loaded within {LOAD_PATIENCE:?}; {}", browser.account()?);
        }
        Err(format!("the page did not load in {LAUNCHES} launches of the browser").into())
    }

    fn fallback(&self, setting: (&str, &str), cause: &str) -> Outcome {
        self.visit(None, setting, |table| {
            table.play_together()?;
            let situation = &table.from_guest.situation;
            check(
                situation.ends_with(&format!("on WebSocket; WebTransport failed: {cause}")),
                situation,
            )?;
            println!("ok: it falls back, {situation}");
            Ok(())
        })
    }

    fn wrong_hash(&self) -> Outcome {
        self.visit(Some(&"0".repeat(64)), ("carrier", "any"), |table| {
            let mut end = None;
            table.play_until("it gave up", |_| {
                end = self.ends.try_recv().ok();
                end.is_some()
            })?;
            let (end, stats) = (end.unwrap_or_default(), table.web.stats());
            let is_told =
                end.contains("WebTransport failed") && end.contains("none of the URL's hashes");
            check(is_told && stats.web_transports_opened + stats.web_sockets_opened == 0, &end)?;
            println!("ok: it is refused with a wrong hash: {end}");
            Ok(())
        })
    }
}

fn whole_stay(table: &mut Table, carrier: &str, hidden: Duration) -> Outcome {
    table.play_together()?;
    check(
        table.from_guest.situation == format!("visible, on {carrier}"),
        &table.from_guest.situation,
    )?;
    println!(
        "ok: it joins over {carrier}, walks, sees the other walk, and calls with the same values"
    );

    table.order("reload")?;
    table.play_until("it resumed", |table| !table.resumes.is_empty())?;
    table.play_together()?;
    check(table.resumes == table.guests, "it came back as another player")?;
    println!("ok: it resumes after a reload");

    table.order("hide")?;
    table.play_until("it was hidden", |table| table.from_guest.situation.starts_with("hidden"))?;
    let (end, suspensions) = (table.now() + hidden, table.suspensions);
    while table.now() < end {
        table.tick()?;
    }
    table.play_together()?;
    let is_still_hidden = table.from_guest.situation.starts_with("hidden");
    check(is_still_hidden && table.suspensions == suspensions, "it did not stay, hidden")?;
    println!("ok: it stays in the game while its tab is hidden for {hidden:?}");
    Ok(())
}
