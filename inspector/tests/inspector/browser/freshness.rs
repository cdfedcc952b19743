//! The page never shows an old value as if it were the present one.

use super::*;
use repnet::Limits;

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_client_that_is_killed_is_silent_and_has_no_round_trip() -> Outcome {
    let mut game = Game::with(naming_by_login(), |server| {
        let mut limits = Limits::default();
        limits.timeout = Duration::from_secs(600);
        server.limits(limits)
    });
    let (ann, bob) = (game.join("ann")?, game.join("bob")?);
    let browser = game.browse(&format!("player={}", ann.player.get()), |browser| {
        browser.read("#connection", "ms, 0.0% lost");
    });
    game.net.freeze(ann.client, true);
    game.net.run(60);
    game.during(|| {
        browser.read(&row(ann.player), "ann\tsilent for ");
        browser.read("#connection", "round trip\nunknown: silent for ");
        browser.read("#charts", "smoothed –");
        browser.read(&row(bob.player), "\t0.0\t");
    });
    game.net.freeze(ann.client, false);
    game.during(|| browser.read("#connection", "% lost"));
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_server_that_stops_is_reported_and_no_answer_passes_to_another_choice() -> Outcome {
    const OPACITIES: &str = "return ['summary', 'players', 'connection', 'stage', 'actor']
        .map((id) => getComputedStyle(document.getElementById(id)).opacity)";
    let mut game = Game::with(naming_by_login(), |server| server);
    let (ann, bob) = (game.join("ann")?, game.join("bob")?);
    let browser = game.browse(&view(ann.player, ann.pawn), |browser| {
        browser.read("#verdict", "ann: held");
        browser.read("#legend", "held");
    });
    let shows = |status, opacity| {
        browser.read("#status", status);
        browser.wait_for(OPACITIES, |all| *all == json!([opacity; 5].to_vec()));
    };
    shows("the server is not ticking: this is ", "0.45");
    game.during(|| {
        shows("live", "1");
        browser.hold_requests(true);
        shows("the server does not answer: this is ", "0.45");
        browser.offer_picture("stopped");
        browser.hold_requests(false);
        shows("live", "1");
        browser.click("nav [data-tab=profile]");
        browser.read("#down", "to ann");
    });
    drop(game);
    browser.read("#status", "the server is gone");
    browser.click(&row(bob.player));
    assert_eq!(browser.text("#profile"), "Measuring…");
    assert!(browser.text("#connection").ends_with("Waiting for the server…"));
    browser.click("nav [data-tab=actor]");
    browser.read("#actor", "Waiting for the server");
    assert!(!browser.text("#actor").contains("relevant"));
    assert!(!browser.text("#legend").contains("held"));
    browser.go(&view(bob.player, bob.pawn));
    browser.wait_for(&text_of("#actor"), |text| text == "Waiting for the server…");
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn bandwidth_is_the_present_rate_in_both_directions() -> Outcome {
    const NOISE: &str = r"return Number(document.getElementById('profile').innerText.match(/Noise\.0\t(\S+)/)?.[1])";
    let mut game = Game::new();
    let noise = game.net.server().spawn_everywhere(Noise::default())?.id();
    let browser = game.browse("tab=profile", |browser| {
        browser.read("#down", "0 B/s to all players");
        browser.read("#up", "0 B/s from all players");
    });
    // An average since the tab was opened would never get over these idle ticks.
    game.net.run(80);
    game.join("ann")?;
    let rate = |id| format!("return parseFloat(document.getElementById('{id}')?.innerText)");
    let is_within =
        |least, most| move |of: &Value| of.as_f64().is_some_and(|of| of > least && of < most);
    game.during(|| {
        // 240 bytes of noise in each of 30 ticks, and the packets around them.
        browser.wait_for(NOISE, is_within(239.0, 300.0));
        browser.read("#down", "kB/s");
        // A busy machine makes fewer ticks.
        browser.wait_for(&rate("down"), is_within(1.0, 12.0));
        browser.read("#profile", " packets a second, of ");
        browser.wait_for(&rate("up"), is_within(0.0, 1000.0));
    });
    game.net.server().destroy(noise)?;
    game.during(|| {
        let has_no_noise = |text: &str| text.contains("spent on") && !text.contains("Noise");
        browser.wait_for(&text_of("#profile"), |text| text.as_str().is_some_and(has_no_noise));
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_replay_that_plays_shows_its_own_tick_whatever_another_window_asks_for() -> Outcome {
    let Match { file, pawn, .. } = Match::play()?;
    let shown = show(&file)?;
    let browser = Browser::open(shown.page(), &format!("actor={}&tick=10", short(pawn)));
    browser.read("#actor .fields", "[10.0, 0.0, 0.0]");
    let first = browser.open_window(&format!("{}#actor={}&tick=700", shown.page(), short(pawn)));
    // The pawn's x is the tick. This notes each that is shown, and each tick in the heading.
    let watch = || {
        browser.read("#actor .fields", ".0, 0.0, 0.0]");
        browser.run(
            "window.seen = new Set();
            const note = (id, pattern) => seen.add(Number(document.getElementById(id).innerText.match(pattern)[1]));
            const changes = { subtree: true, childList: true, characterData: true };
            new MutationObserver(() => note('actor', /\\[(\\d+)/)).observe(document.getElementById('actor'), changes);
            new MutationObserver(() => note('summary', /tick (\\d+)/)).observe(document.getElementById('summary'), changes);
            document.getElementById('speed').value = 0.25;",
        );
        browser.click("#play");
    };
    let seen = || {
        let enough = |ticks: &Value| ticks.as_array().is_some_and(|ticks| ticks.len() >= 8);
        serde_json::from_value::<Vec<u64>>(browser.wait_for("return [...seen]", enough))
    };
    watch();
    let second = browser.switch_to(first);
    watch();
    let early = seen()?;
    browser.switch_to(second);
    let late = seen()?;
    assert!(early.iter().all(|&tick| tick < 700), "{early:?}");
    assert!(late.iter().all(|&tick| tick >= 700), "{late:?}");
    Ok(())
}
