//! Skirmish in a page. `page/main.js` gives it the canvas, the keys and the mouse.

#![cfg(target_arch = "wasm32")]

mod keys;
mod screen;

use keys::Keys;
use repnet_transport_web::{WebClient, each_frame};
use screen::Screen;
use skirmish::view::{Session, Settings};
use std::cell::RefCell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

/// A game that is running.
#[wasm_bindgen]
pub struct Game(Rc<RefCell<Keys>>);

#[wasm_bindgen]
impl Game {
    /// Joins the server at `url`, and plays until the player is out of the game.
    #[wasm_bindgen(constructor)]
    pub fn new(canvas: HtmlCanvasElement, url: &str, name: &str) -> Result<Game, JsError> {
        let transport = WebClient::connect(url)?;
        let (link, keys) = (transport.handle(), Rc::<RefCell<Keys>>::default());
        let mut session =
            Session::join(name, transport).map_err(|why| JsError::new(&why.to_string()))?;
        let mut screen =
            Screen::new(canvas).ok_or_else(|| JsError::new("the canvas cannot draw"))?;
        let game = Self(keys.clone());
        each_frame(move |now| {
            let intent = keys.borrow_mut().take_intent(|pixel| screen.point_at(pixel));
            let played = session.frame(now, &Settings::CLEAR, &intent);
            match &played {
                Ok(scene) => screen.draw(now, &session, scene, &link.status()),
                Err(why) => screen.draw_end(&why.to_string(), &link.status()),
            }
            played.is_ok()
        });
        Ok(game)
    }

    /// A key or the mouse's button, by its `KeyboardEvent.code` or as `Mouse`, has gone down or up.
    pub fn press(&self, code: &str, is_down: bool) {
        self.0.borrow_mut().press(code, is_down);
    }

    /// No key is down that the page would hear of again.
    pub fn release_all(&self) {
        self.0.take();
    }

    /// The mouse is at this place on the canvas, in CSS pixels.
    pub fn point(&self, x: f64, y: f64) {
        self.0.borrow_mut().mouse = Some([x, y]);
    }
}
