//! What the map draws, read back from its pixels.

use super::*;

fn is_near(point: &Value, [x, y]: [i64; 2]) -> bool {
    let is_near =
        |side: usize, to: i64| point[side].as_f64().is_some_and(|at| (at - to as f64).abs() < 3.0);
    is_near(0, x) && is_near(1, y)
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_crowded_map_pans_and_zooms_about_the_pointer() -> Outcome {
    let mut game = Game::with(Inspector::at(0), |server| server.linger(Duration::from_secs(3600)));
    let (ann, marker) = (game.join("ann")?, game.spawn(0.0, 0.0)?);
    for row in 0..5000 {
        game.spawn(f64::from(row % 100) - 200.0, f64::from(row / 100) + 160.0)?;
    }
    game.net.run(3);
    game.net.server().get_mut::<Unit>(marker)?.position = [160.0, 60.0, 0.0];

    game.browse("", |browser| {
        let marker = dot("lingering");
        browser.click(&row(ann.player));
        let [x, y] = browser.wait_for_point(&marker);
        browser.drag([x - 50, y + 50], [x - 150, y + 80]);
        browser.wait_for(&marker, |point| is_near(point, [x - 100, y + 30]));
        // That many pixels of scrolling double the scale.
        browser.scroll([x - 60, y + 30], -277);
        browser.wait_for(&marker, |point| is_near(point, [x - 140, y + 30]));
        browser.click("#fit");
        browser.wait_for(&marker, |point| is_near(point, [x, y]));
    });
    Ok(())
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn an_attached_actor_has_the_circle_that_decided_and_a_line_to_its_parent() -> Outcome {
    let mut game = Game::new();
    let ann = game.join("ann")?;
    let world = game.net.server();
    let ship = world.spawn(unit(200.0, 0.0))?.set_cull_distance(250.0)?.id();
    let flag = world.spawn(unit(200.0, 100.0))?.set_cull_distance(20.0)?.id();
    world.actor_mut(flag)?.set_owner(ship)?.attach(ship)?;
    let gull = world.spawn(Unit { position: [-100.0, 0.0, 120.0], ..unit(0.0, 0.0) })?.id();
    let beacon = world.spawn(unit(0.0, 200.0))?.set_scope(repnet::Scope::Always)?.id();
    // These keep the whole circle on the map.
    let _ = (game.spawn(-260.0, -260.0)?, game.spawn(260.0, 260.0)?);
    game.browse(&format!("{}&plane=xy", view(ann.player, flag)), |browser| {
        browser.read("#verdict", "within its cull distance of 250");
        browser.read("#actor", &format!("decided by\nUnit {}", short(ship)));
        browser.read("#actor", "cull distance\n20, not used");
        browser.read("#caption", &format!("cull distance of Unit {}: 250", short(ship)));
        browser.read("#caption", &format!("attached to Unit {}", short(ship)));

        browser.click("#fit");
        let width = browser.run(
            "const { clientWidth, clientHeight } = document.getElementById('map');
            return Math.min(clientWidth, clientHeight)",
        );
        let scale = 0.85 * width.as_f64().unwrap() / 520.0;
        let has_radius = |radius: f64| {
            let is_near = |across: f64| (across - 2.0 * radius * scale).abs() < 5.0;
            browser.wait_for(&dot("reach"), |circle| circle[2].as_f64().is_some_and(is_near));
        };
        has_radius(250.0);
        // The line runs straight down from the chosen actor's ring.
        let ([x, y], line) =
            (browser.wait_for_point(&dot("link")), browser.wait_for_point(&dot("parent")));
        assert!(
            (line[0] - x).abs() <= 2 && line[1] > y + (40.0 * scale) as i64,
            "{x}, {y}: {line:?}"
        );

        // From above it looks in range, but it is too high.
        browser.go(&format!("{}&plane=xy", view(ann.player, gull)));
        browser.read("#verdict", "not within its cull distance of 150");
        browser.read("#caption", "150, cut at its z");
        has_radius(90.0);

        browser.go(&format!("{}&plane=xy", view(ann.player, beacon)));
        browser.read("#verdict", "always relevant");
        browser.wait_for(&dot("reach"), |circle| circle == false);
    });
    Ok(())
}
