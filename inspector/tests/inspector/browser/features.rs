//! What the page explains of a game that uses everything.

use super::*;
use crate::arena::Arena;

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn each_player_shows_its_inputs_levels_groups_loans_revision_and_transport() -> Outcome {
    let Arena { mut game, host, ann, bob, cy, .. } = Arena::new()?;
    game.browse("", |browser| {
        browser.read("#summary", "listen server\nrevision 3\nmap harbour\n1 level");
        browser.click(&row(ann));
        for fact in ["groups\n7", "\nlevels\nbunker", "borrows\n1 component", "accepted"] {
            browser.read("#connection", fact);
        }
        browser.read("#connection", "2 actors: those within 40");
        browser.read("#connection .warn", " clamped");
        browser.click("nav [data-tab=profile]");
        browser.read("#profile table", "Announce");

        browser.click(&row(bob));
        for fact in ["lacks levels\nbunker", "missed, 100% now", "2, behind the server's 3"] {
            browser.read("#connection", fact);
        }
        browser.click(&row(host));
        browser.read("#connection", "has no connection and holds every actor");
        browser.read("#profile", "That player has no connection");

        browser.select("#columns", "client");
        browser.read(&row(bob), "Bob\tMemTransport\t2");
        browser.read(&row(cy), "Cy\tUdpTransport\t3");
        browser.read(&row(host), "Host\tlocal");
        browser.select("#columns", "input");
        browser.read(&format!("{} .warn", row(bob)), "100.0");
        browser.click("[data-sort='-clamped']");
        browser.wait_for(NAMES, |names| names[0] == "Ann");
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn an_actor_shows_its_ties_level_groups_loan_and_who_predicts_it() -> Outcome {
    let Arena { mut game, ann, bob, ann_s_pawn, ball, hull, mast, plan, door, .. } = Arena::new()?;
    game.browse(&view(ann, hull), |browser| {
        browser.read("#verdict", "kept tied to 1 other actor");
        browser.read("#actor", &format!("tied to\nProp {}", short(mast)));
        browser.wait_for_point(&dot("waiting_for_tie"));
        browser.wait_for_point(&dot("predicted"));
        browser.read("#charts", "relevancy 0.");
        browser.resize([1360, 800]);
        browser.click("#fit");
        browser.read("#caption", "tied to it");
        browser.read("#charts figure:last-child .keys", "0");
        browser.offer_picture("inspector");

        for (player, actor, words) in [
            (ann, ball, "in this player's predicted set"),
            (ann, ann_s_pawn, "Aim\n\nLent to Ann, whose machine writes it"),
            (ann, door, "level\nbunker"),
            (bob, door, "in a level that the player lacks: \"bunker\""),
            (ann, plan, "groups\n7"),
            (bob, plan, "limited to groups that the player is not in"),
            (bob, ball, "speaks revision 2, which lacks `Body.stamina`"),
        ] {
            browser.go(&view(player, actor));
            browser.read("#actor", words);
        }
        assert!(!browser.text("#actor").contains("predicted set"));

        browser.click(&row(ann));
        browser.click("#connection [data-only=predicted]");
        browser.read("#found-list", &format!("Body {}\n held\n32.0", short(ball)));
    });
    Ok(())
}

/// A script that lists the text that is cut off, other than names.
const CUT_OFF: &str = "
    const isCut = (of) => {
      const { overflowX, overflowY } = getComputedStyle(of);
      const box = of.getBoundingClientRect();
      const room = of.closest('figure, aside, main, header')?.getBoundingClientRect() ?? box;
      return (overflowX !== 'visible' && of.scrollWidth > of.clientWidth + 1)
        || (overflowY === 'hidden' && of.scrollHeight > of.clientHeight + 1)
        || (box.width > 0 && box.right > room.right + 1);
    };
    const cut = [...document.querySelectorAll('body *:not(.name, .name *)')].filter(isCut);
    const { scrollWidth, scrollHeight } = document.documentElement;
    const overflows = scrollWidth > innerWidth || scrollHeight > innerHeight;
    return [...cut.map((of) => of.innerText), ...(overflows ? ['the page'] : [])];";

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_small_window_has_whole_figures_and_units() -> Outcome {
    let Arena { mut game, ann, door, .. } = Arena::new()?;
    let state = game.net.server().player(ann)?.state().ok_or("no state")?;
    game.net.server().get_mut::<Card>(state)?.name = "Annabel".repeat(9);
    game.browse(&view(ann, door), |browser| {
        browser.resize([1024, 640]);
        browser.read("#charts", "relevancy 0.");
        for (tab, columns, words) in
            [("actor", "client", "bunker"), ("find", "input", "Next"), ("profile", "network", "%")]
        {
            browser.click(&format!("nav [data-tab={tab}]"));
            browser.select("#columns", columns);
            browser.read(&format!("#{tab}"), words);
            assert_eq!(browser.run(CUT_OFF), json!([]), "{tab}");
            browser.offer_picture(&format!("small-{tab}"));
        }
    });
    Ok(())
}
