//! Skirmish in a window.

mod screen;

use clap::{Parser, ValueEnum};
use macroquad::prelude::*;
use repnet::prelude::UdpTransport;
use screen::Screen;
use skirmish::{Item, printable};
use skirmish_window::{Controls, Failure, Intent, Session, Settings, Switch};
use std::time::{Duration, Instant};

const GOODBYE: Duration = Duration::from_secs(1);
/// A display that does not pace the frames would otherwise take a whole core.
const SHORTEST_FRAME: Duration = Duration::from_millis(4);

/// Plays skirmish in a window, with controls for the network and for what hides it.
#[derive(Parser)]
struct Options {
    #[arg(default_value = "demo")]
    mode: Mode,
    /// The player's name: 2 to 16 letters or digits
    #[arg(default_value = "You")]
    name: String,
    /// Where to host, or the server to join
    #[arg(long, default_value = "127.0.0.1:7777")]
    address: String,
    /// How many bots the server has, unless joining
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=32))]
    bots: u8,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Be a client of a server in the same process, over a simulated network
    Demo,
    /// Play with no network
    Offline,
    /// Play on a listen server
    Host,
    /// Connect to a server
    Join,
}

fn main() {
    let options = Options::parse();
    // macroquad would panic.
    if cfg!(target_os = "linux") && std::env::var_os("DISPLAY").is_none() {
        fail("DISPLAY is not set: with no X11, try `cargo run -p repnet-skirmish`".into());
    }
    let (session, place) = start(&options).unwrap_or_else(|error| fail(error));
    let settings = if options.mode == Mode::Demo { Settings::FAR } else { Settings::CLEAR };
    let config = Conf {
        window_title: format!("skirmish: {}", options.name),
        window_width: 1100,
        window_height: 720,
        high_dpi: true,
        sample_count: 4,
        ..Default::default()
    };
    macroquad::Window::from_config(config, async move {
        run(session, settings, place).await.unwrap_or_else(|error| fail(error));
    });
}

fn fail(error: Failure) -> ! {
    eprintln!("error: {}", printable(error));
    std::process::exit(1)
}

/// Also says where the player is, for the panel.
fn start(Options { mode, name, address, bots }: &Options) -> Result<(Session, String), Failure> {
    Ok(match mode {
        Mode::Demo => (Session::demo(name, *bots)?, "Client of a server in this process".into()),
        Mode::Offline => (Session::offline(name, *bots)?, "Standalone, with no network".into()),
        Mode::Host => {
            let socket = UdpTransport::bind(address)?;
            let place = format!("Listen server on {}", socket.local_addr());
            (Session::host(name, *bots, socket)?, place)
        }
        Mode::Join => {
            (Session::join(name, UdpTransport::connect(address)?)?, format!("Client of {address}"))
        }
    })
}

async fn run(mut session: Session, settings: Settings, place: String) -> Result<(), Failure> {
    let (mut controls, mut screen) = (Controls::new(&session, settings), Screen::new(place)?);
    let start = Instant::now();
    prevent_quit();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        let (now, intent) = (start.elapsed(), read_input(&mut controls, &screen));
        let scene = session.frame(now, &controls.settings, &intent)?;
        screen.draw(now, &session, &scene, &controls);
        std::thread::sleep((now + SHORTEST_FRAME).saturating_sub(start.elapsed()));
        next_frame().await;
    }
    let deadline = start.elapsed() + GOODBYE;
    while !session.close(start.elapsed())? && start.elapsed() < deadline {
        std::thread::sleep(SHORTEST_FRAME);
    }
    Ok(())
}

fn read_input(controls: &mut Controls, screen: &Screen) -> Intent {
    use KeyCode::*;
    for (key, switch) in [Key1, Key2, Key3, Key4].into_iter().zip(Switch::ALL) {
        if is_key_pressed(key) {
            controls.flip(switch);
        }
    }
    let mouse = Vec2::from(mouse_position());
    let fires = is_mouse_button_pressed(MouseButton::Left) && !controls.press(mouse);
    controls.point(mouse);
    if !is_mouse_button_down(MouseButton::Left) {
        controls.release();
    }
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    let item = |keys: [KeyCode; 2]| {
        let mut items = keys.into_iter().zip([Item::Medkit, Item::Magazine]);
        items.find(|&(key, _)| is_key_pressed(key)).map(|(_, item)| item)
    };
    let cursor = screen.camera.point_at(mouse);
    Intent {
        direction: [held([D, Right]) - held([A, Left]), held([W, Up]) - held([S, Down])],
        cursor: Some(cursor),
        aim: fires.then_some(cursor),
        interacts: is_key_pressed(E),
        item: item([Q, R]),
        buys: item([Z, X]),
        gives: item([F, G]),
    }
}
