//! The keys, the frame loop and the drawing.

mod field;
mod ink;
mod panel;

use field::Field;
use football::{Drive, Failure, Link, Scene, Session};
use ink::Ink;
use macroquad::prelude::*;
use panel::Panel;
use std::time::{Duration, Instant};

/// Without a display that paces it, the loop would take a whole core.
const MIN_FRAME: Duration = Duration::from_millis(5);

/// Plays until the window is closed. `place` says where the player is.
pub(crate) fn open(session: Session, link: Link, place: &str) -> Result<(), Failure> {
    if cfg!(target_os = "linux") && std::env::var_os("DISPLAY").is_none() {
        return Err("DISPLAY is not set: only `measure` runs without X11".into());
    }
    let (window_title, panel) = (format!("football: {place}"), Panel::new(place, link));
    let (window_width, window_height) = (1180, 680);
    let config =
        Conf { window_title, window_width, window_height, high_dpi: true, ..Conf::default() };
    macroquad::Window::from_config(config, async {
        play(session, panel).await.unwrap_or_else(|error| crate::fail(error));
    });
    Ok(())
}

async fn play(mut session: Session, mut panel: Panel) -> Result<(), Failure> {
    let (ink, start) = (Ink::new()?, Instant::now());
    let mut has_fired = false;
    prevent_quit();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        let now = start.elapsed();
        // A tap can begin and end between two ticks.
        has_fired |= is_key_pressed(KeyCode::Space);
        let report = session.frame(now, |_, _| read_keys(std::mem::take(&mut has_fired)))?;

        let scene = Scene::of(session.world());
        let area = Rect::new(Panel::WIDTH, 0.0, screen_width() - Panel::WIDTH, screen_height());
        clear_background(ink::NIGHT);
        Field::within(Rect { y: 64.0, h: area.h - 104.0, ..area }).draw(&scene);
        draw_captions(&ink, area, &scene);
        if let Some(replay) = session.replay() {
            draw_replay(&ink, area, &replay);
        }
        panel.note(now, &report, &scene);
        panel.show(&ink, &mut session, &scene)?;

        std::thread::sleep(MIN_FRAME.saturating_sub(start.elapsed() - now));
        next_frame().await;
    }
    session.close(start.elapsed())
}

fn read_keys(has_fired: bool) -> Drive {
    use KeyCode::*;
    let held = |letter, arrow| f32::from(is_key_down(letter) || is_key_down(arrow));
    Drive {
        throttle: held(W, Up) - held(S, Down),
        steer: held(A, Left) - held(D, Right),
        fires: has_fired || is_key_down(Space),
    }
}

fn draw_captions(ink: &Ink, area: Rect, scene: &Scene) {
    let ([red, blue], middle) = (scene.game.score, area.center().x);
    ink.write(&red.to_string(), vec2(middle - 16.0, 50.0), 1.0, (36, ink::TEAMS[0]));
    ink.write(":", vec2(middle, 48.0), 0.5, (36, ink::GREY));
    ink.write(&blue.to_string(), vec2(middle + 16.0, 50.0), 0.0, (36, ink::TEAMS[1]));
    let help = match (scene.ball, scene.cars.iter().any(|car| car.is_own)) {
        (None, _) => "Connecting",
        (_, false) => "Every car is taken, so you are watching",
        (_, true) => "Yours has the white outline.   W and S drive, A and D steer, Space fires.",
    };
    ink.write(help, vec2(middle, area.bottom() - 16.0), 0.5, ink::NOTE);
}

fn draw_replay(ink: &Ink, area: Rect, replay: &Scene) {
    let size = vec2(0.38, 0.25) * area.w;
    let inset = Rect::new(area.right() - size.x - 10.0, 10.0, size.x, size.y);
    draw_rectangle(inset.x, inset.y, inset.w, inset.h, ink::NIGHT);
    draw_rectangle_lines(inset.x, inset.y, inset.w, inset.h, 3.0, ink::AMBER);
    Field::within(Rect { y: inset.y + 24.0, h: inset.h - 28.0, ..inset }).draw(replay);
    ink.write("Goal! Replay", inset.point() + vec2(10.0, 20.0), 0.0, (16, ink::AMBER));
}
