//! The page in headless Chromium. `.ci/run` installs that, and runs these with `--ignored`.

mod features;
mod freshness;
mod map;
mod navigation;

use crate::driver::{Browser, text_of};
use crate::replays::{Match, show};
use crate::support::*;
use repnet::{ActorId, PlayerId};
use repnet_inspector::Inspector;
use serde_json::{Value, json};
use std::time::Duration;

/// A script that gives the players' names, from the top row down.
const NAMES: &str = "return [...document.querySelectorAll('#players a')].map((of) => of.innerText)";

impl Game {
    /// Opens the page with these choices, and ticks while `job` uses it. The page must log no error.
    fn browse(&mut self, choices: &str, job: impl FnOnce(&Browser) + Send) -> Browser {
        let page = &self.page.clone();
        self.during(|| {
            let browser = Browser::open(page, choices);
            job(&browser);
            assert_eq!(browser.errors(), json!([]));
            browser
        })
    }
}

fn view(player: PlayerId, actor: ActorId) -> String {
    format!("player={}&actor={}", player.get(), short(actor))
}

/// The selector of a player's row.
fn row(player: PlayerId) -> String {
    format!("#players tr:has([data-player='{}'])", player.get())
}

/// A script that gives the middle of the map's pixels that have one of the page's colours, and
/// how wide they are spread.
fn dot(colour: &str) -> String {
    format!(
        "const hex = getComputedStyle(document.body).getPropertyValue('--{colour}');
        const wanted = [1, 3, 5].map((at) => parseInt(hex.substr(at, 2), 16));
        const map = document.getElementById('map');
        const {{ data }} = map.getContext('2d').getImageData(0, 0, map.width, map.height);
        let [x, y, count, left, right] = [0, 0, 0, Infinity, 0];
        for (let at = 0; at < data.length / 4; at++) {{
          if (wanted.some((value, channel) => data[4 * at + channel] !== value)) continue;
          [x, y, count] = [x + (at % map.width), y + Math.floor(at / map.width), count + 1];
          [left, right] = [Math.min(left, at % map.width), Math.max(right, at % map.width)];
        }}
        const box = map.getBoundingClientRect();
        return count > 8 && [box.x + x / count, box.y + y / count, right - left];"
    )
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn choose_a_player_click_an_actor_and_read_why() -> Outcome {
    let mut game = Game::with(naming_by_login(), |server| server.linger(Duration::from_secs(3600)));
    let (_, eve) = (game.join("ann")?, game.join(MARKUP)?);
    let (far, leaving) = (game.spawn(-160.0, -120.0)?, game.spawn(10.0, 0.0)?);
    game.net.run(3);
    *game.net.server().get_mut(leaving)? =
        Unit { motto: MARKUP.into(), enemy: Some(far), ..unit(180.0, 0.0) };
    game.net.server().spawn_everywhere(Noise::default())?;

    game.browse("", |browser| {
        let row = row(eve.player);
        browser.read(&row, MARKUP);
        browser.click(&row);
        browser.read("#connection h2", MARKUP);
        browser.read("#legend", "lingering\n1");

        browser.click_at(browser.wait_for_point(&dot("lingering")));
        browser.read("#verdict", &format!("{MARKUP}: lingering"));
        browser.read("#verdict", "is 180.00 from the viewer, not within its cull distance of 150");
        browser.read("#verdict", "its priority is 1");
        browser.read("#actor", "SimulatedProxy");
        browser.read("#actor .fields", MARKUP);
        browser.click("#actor .fields a");
        browser
            .read("#verdict", &format!("is not relevant to {} because it is 200.00", eve.player));

        browser.click("nav [data-tab=find]");
        browser.read("#found", "Noise");
        browser.click("nav [data-tab=profile]");
        browser.read("#profile table", "Noise.0");
        browser.read("#charts", &format!("Bandwidth kB/s,\n{MARKUP}"));
        browser.read("#charts", "relevancy 0.");

        let images = browser.run("return [...document.images].map((of) => of.getAttribute('src'))");
        assert_eq!(images, json!(["icon.svg"]));
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn the_slider_steps_seeks_and_plays_a_replay() -> Outcome {
    let Match { file, pawn, .. } = Match::play()?;
    let shown = show(&file)?;
    let browser = Browser::open(shown.page(), "");
    browser.read("#players", MARKUP);
    browser.click("#players [data-player]");
    browser.click(&format!("#connection [data-actor='{}']", short(pawn)));
    browser.read("#actor .fields", "[1.0, 0.0, 0.0]");
    browser.click("#forward");
    browser.read("#actor .fields", "[2.0, 0.0, 0.0]");

    browser.click("#time");
    let tick = browser.run("return document.getElementById('time').valueAsNumber");
    assert!((490..510).contains(&tick.as_u64().ok_or("no tick")?), "{tick}");
    browser.read("#actor .fields", &format!("[{tick}.0, 0.0, 0.0]"));
    browser.read("#summary", &format!("tick {tick} "));

    browser.run("document.getElementById('speed').value = 16");
    browser.click("#play");
    browser.read("#actor .fields", "[999.0, 0.0, 0.0]");
    browser.read("#clock", "0:33 / 0:33");
    browser.read("#play", "Play");
    assert_eq!(browser.errors(), json!([]));
    Ok(())
}
