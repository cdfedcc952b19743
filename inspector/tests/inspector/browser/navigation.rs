//! Getting around: links, the URL, sorting, searching and the keyboard.

use super::*;
use crate::driver::key::*;
use repnet::Server;
use repnet::testing::Harness;

const URL: &str = "return location.hash";
const FOCUSED: &str = "return document.activeElement.innerText";

/// Ann and Bob. A short budget starves whichever has the noise near it.
fn starved_pair() -> Outcome<(Game, Guest, Guest, ActorId)> {
    let mut game = Game::with(naming_by_login(), |of| of.budget(2000).linger(Duration::ZERO));
    let (ann, bob) = (game.join("ann")?, game.join("bob")?);
    game.net.server().get_mut::<Unit>(bob.pawn)?.position[0] = 1000.0;
    let source = game.spawn(1000.0, 0.0)?;
    for _ in 0..8 {
        let mut part = game.net.server().spawn(unit(1000.0, 0.0))?;
        part.insert(Noise::default())?.set_owner(source)?.attach(source)?;
    }
    Ok((game, ann, bob, source))
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_column_says_who_has_most_actors_waiting() -> Outcome {
    let (mut game, ann, bob, _) = starved_pair()?;
    game.browse("", |browser| {
        browser.wait_for(&text_of(&format!("{} .warn:last-child", row(bob.player))), |count| {
            count.as_str().and_then(|count| count.parse().ok()) > Some(4)
        });
        browser
            .wait_for(&text_of(&format!("{} :last-child:not(a, a *)", row(ann.player))), |count| {
                count == "0"
            });
        assert_eq!(browser.run(NAMES), json!(["ann", "bob"]));
        browser.click("[data-sort='-waiting']");
        assert_eq!(browser.run(NAMES), json!(["bob", "ann"]));
        browser.click("[data-sort='waiting']");
        assert_eq!(browser.run(NAMES), json!(["ann", "bob"]));

        browser.click(&row(bob.player));
        browser.click("#connection [data-only=waiting]");
        browser.read("#found-list", "waiting for budget");
        assert!(!browser.text("#found-list").contains("held"));
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn sorted_rows_stay_under_the_pointer() -> Outcome {
    let (mut game, ann, bob, source) = starved_pair()?;
    let cy = game.join("cy")?;
    let mut top = [0; 2];
    let browser = game.browse("sort=-waiting", |browser| {
        browser.wait_for(NAMES, |names| names[0] == "bob");
        top = browser.middle(&row(bob.player));
        browser.point_at(top);
    });
    game.net.server().get_mut::<Unit>(source)?.position[0] = 0.0;
    game.net.server().kick(cy.player, "")?;
    game.net.server_events();
    game.during(|| {
        browser.read(&row(cy.player), "left");
        browser.wait_for(&text_of(&format!("{} .warn", row(ann.player))), Value::is_string);
        browser.wait_for(&text_of(&format!("{} .warn", row(bob.player))), Value::is_null);
        assert_eq!(browser.run(NAMES)[0], "bob");
        browser.click_at(top);
        browser.read("#connection h2", "bob");
        browser.point_at(browser.middle("h1"));
        browser.wait_for(NAMES, |names| *names == json!(["ann", "bob"]));
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn back_and_forward_go_through_what_was_chosen() -> Outcome {
    let mut game = Game::with(naming_by_login(), |server| server);
    let ann = game.join("ann")?;
    let sword = game.net.server().spawn(unit(3.0, 4.0))?.set_owner(ann.pawn)?.id();
    game.browse(&format!("actor={}", short(sword)), |browser| {
        browser.run("window.isSamePage = true");
        browser.click(&format!("#actor [data-actor='{}']", short(ann.pawn)));
        browser.read("#actor h2", &ann.pawn.to_string());
        browser.click("#actor [data-player]");
        browser.read("#verdict", "ann: held");

        browser.navigate("back");
        browser.read("#actor", "Choose a player");
        browser.navigate("back");
        browser.read("#actor h2", &sword.to_string());
        browser.navigate("forward");
        browser.read("#actor h2", &ann.pawn.to_string());
        assert_eq!(browser.run("return window.isSamePage"), true);
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_url_or_a_link_brings_back_the_whole_view_on_screen() -> Outcome {
    let mut game = Game::with(naming_by_login(), |server| server);
    let first = game.join("first")?;
    (0..25).try_for_each(|number| game.join(format!("guest {number}")).map(drop))?;
    let far = game.net.server().spawn(unit(9000.0, 500.0))?.set_owner(first.pawn)?.id();
    let (player, page) = (first.player.get(), game.page.to_string());
    let is_on_screen = format!(
        "const box = document.querySelector(\"{}\")?.getBoundingClientRect();
        return Boolean(box) && document.elementFromPoint(box.x + 20, box.y + 10).closest('.chosen') !== null",
        row(first.player)
    );
    // The bits of an id, as the map gives them, become its label.
    let browser = game.browse(&format!("actor={}", far.to_bits()), |browser| {
        browser.click(&row(first.player));
        browser.click("[data-sort=name]");
        browser.click("[data-sort='-name']");
        browser.click("nav [data-tab=find]");
        browser.press("unit");
        let rest = "sort=-name&find=unit";
        let whole = format!("#player={player}&actor={}&tab=find&{rest}", short(far));
        browser.wait_for(URL, |url| *url == whole);

        browser.navigate("refresh");
        browser.read("#found", "27 actors, nearest to first");
        browser.wait_for(NAMES, |names| names[0] == "guest 24");
        browser.wait_for(&is_on_screen, |is| is == true);
        browser.wait_for_point(&dot("link"));

        let link = format!("#connection [data-actor='{}']", short(first.pawn));
        browser.switch_to(browser.control_click(&link));
        browser.read("#verdict", &format!("first: held\n\nActor {}", short(first.pawn)));
        assert_eq!(browser.run(URL), format!("#{}&{rest}", view(first.player, first.pawn)));
    });
    game.during(|| {
        browser.go("actor=%3Cb%3E&tab=x&sort=y&columns=constructor&player=z&plane=q");
        browser.read("#actor", "“<b>” is not an actor's id");
        browser.read("#status", "live");
        let errors = browser.errors();
        let is_refusal = |of: &Value| {
            of["message"].as_str().is_some_and(|of| of.contains(&page) && of.contains("400"))
        };
        assert!(errors.as_array().unwrap().iter().all(is_refusal), "{errors}");
        browser.press(ESCAPE);
        browser.read("#actor", "Click an actor");
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn the_long_ids_of_a_restored_server_stay_whole() -> Outcome {
    let save = Server::builder(&protocol()).build()?.save()?;
    let net = Harness::with_server(Server::builder(&protocol()).restore(save, 1_870_000_000));
    let mut game = Game::playing(Inspector::at(0), net, make_noise);
    let (_, bob) = (game.join("ann")?, game.join("bob")?);
    assert!(bob.player.get() > 1 << 59);
    game.browse("", |browser| {
        browser.click(&row(bob.player));
        browser.click(&format!("#connection [data-actor='{}']", short(bob.pawn)));
        browser.read("#verdict", &format!("{}: held", bob.player));
        browser.navigate("refresh");
        browser.read("#verdict", &format!("{}: held", bob.player));
        browser.read("#actor h2", &bob.pawn.to_string());
        browser.offer_picture("restored");
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn the_keyboard_reaches_everything_with_a_visible_focus() -> Outcome {
    const HAS_OUTLINE: &str = "const focused = document.activeElement;
        const marked = focused.closest('#players td') ? focused.closest('tr') : focused;
        return getComputedStyle(marked).outlineStyle === 'solid'";
    let mut game = Game::with(naming_by_login(), |server| server);
    let (_, bob) = (game.join("ann")?, game.join("bob")?);
    game.net.server().get_mut::<Unit>(bob.pawn)?.position[0] = 500.0;
    let near = game.spawn(503.0, 4.0)?;
    game.browse("", |browser| {
        let tab_to = |selector: &str| {
            let is_there = format!("return document.activeElement.matches({})", json!(selector));
            let is_reached = (0..30).any(|_| {
                browser.press(TAB);
                assert_eq!(browser.run(HAS_OUTLINE), true, "on {}", browser.run(FOCUSED));
                browser.run(&is_there) == true
            });
            assert!(is_reached, "{selector}");
        };
        browser.read("#players", "bob");
        tab_to("[data-sort=name]");
        browser.press(&[ENTER, ENTER].concat());
        assert_eq!(browser.run(NAMES), json!(["bob", "ann"]));
        tab_to("#players a");
        browser.press(DOWN);
        assert_eq!(browser.run(FOCUSED), "ann");
        browser.press(&[UP, ENTER].concat());
        browser.read("#connection", "pawn");
        tab_to("#map");
        tab_to("nav [data-tab=find]");
        browser.press(ENTER);
        browser.read("#found", "nearest to bob first");
        tab_to("#found-list a");
        browser.press(&[DOWN, ENTER].concat());
        browser.read(
            "#verdict",
            &format!("{} (Unit) is relevant to {} because it is 5.00", short(near), bob.player),
        );
        tab_to("#charts canvas");
        browser.press(LEFT);
        browser.read("#charts h2", " s ago");
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn find_takes_an_id_whole_and_pages_through_a_component_s_actors() -> Outcome {
    let mut game = Game::new();
    let actors = (0..1200).map(|_| game.spawn(0.0, 0.0)).collect::<Outcome<Vec<_>>>()?;
    for &actor in &actors[1000..1130] {
        game.net.server().actor_mut(actor)?.insert(Card::default())?;
    }
    game.browse("tab=find", |browser| {
        browser.click("#find-text");
        browser.press("12v1");
        browser.wait_for(&text_of("#found-count"), |count| count == "1 actor");
        browser.press(ENTER);
        browser.read("#actor h2", "actor 12v1");

        browser.click("nav [data-tab=find]");
        browser.press(&[ESCAPE, "card"].concat());
        browser.read("#found-count", "1 to 100 of 130 actors");
        browser.click("#found-pages a:last-child");
        browser.read("#found-count", "101 to 130 of 130 actors");
        browser.read("#found-list", &short(actors[1129]));
    });
    Ok(())
}
