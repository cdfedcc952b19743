//! The browser's own WebTransport and WebSocket, through a little JavaScript that is polled.

use crate::client::Progress;
use crate::server_url::ServerUrl;
use crate::{Carrier, WebClientBuilder, WebError};
use repnet_netcore::transport::{Address, Datagrams};
use std::time::Duration;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(module = "/src/browser/sessions.js")]
extern "C" {
    type JsSession;

    #[wasm_bindgen(js_name = openWebTransport)]
    fn open_web_transport(url: &str, hashes: &[u8], patience_ms: f64) -> JsSession;

    #[wasm_bindgen(js_name = openWebSocket)]
    fn open_web_socket(url: &str, patience_ms: f64) -> JsSession;

    #[wasm_bindgen(method, getter, js_name = hasOpened)]
    fn has_opened(this: &JsSession) -> bool;

    #[wasm_bindgen(method, getter)]
    fn failure(this: &JsSession) -> Option<String>;

    #[wasm_bindgen(method, js_name = maxDatagramBytes)]
    fn max_datagram_bytes(this: &JsSession) -> Option<u32>;

    #[wasm_bindgen(method)]
    fn send(this: &JsSession, datagram: &[u8]);

    #[wasm_bindgen(method)]
    fn take(this: &JsSession) -> Option<Vec<u8>>;

    #[wasm_bindgen(method)]
    fn close(this: &JsSession);

    #[wasm_bindgen(js_name = eachFrame)]
    fn js_each_frame(frame: JsValue);
}

/// Calls `frame` with the time since the page opened, until it returns false.
///
/// That is once for each of the display's frames. A hidden tab has none, and its timers may run just once
/// a minute. So `frame` is then called as datagrams arrive, ten times a second at most, which keeps the player in the game.
pub fn each_frame(mut frame: impl FnMut(Duration) -> bool + 'static) {
    let frame = move |now_ms: f64| frame(Duration::from_secs_f64(now_ms / 1e3));
    js_each_frame(Closure::<dyn FnMut(f64) -> bool>::new(frame).into_js_value());
}

pub(crate) struct Opener(ServerUrl);

impl Opener {
    pub(crate) fn new(url: ServerUrl, _: &WebClientBuilder) -> Result<Self, WebError> {
        Ok(Self(url))
    }

    pub(crate) fn open(&self, carrier: Carrier, patience: Duration) -> Session {
        let (url, patience_ms) = (self.0.for_carrier(carrier), patience.as_secs_f64() * 1e3);
        let hashes = Vec::from_iter(self.0.hashes.0.iter().flat_map(|hash| hash.0));
        Session(match carrier {
            Carrier::WebTransport => open_web_transport(&url, &hashes, patience_ms),
            Carrier::WebSocket => open_web_socket(&url, patience_ms),
        })
    }
}

pub(crate) struct Session(JsSession);

impl Session {
    pub(crate) fn progress(&self) -> Progress {
        match (self.0.has_opened(), self.0.failure()) {
            (false, None) => Progress::Opening,
            (true, None) => Progress::Open,
            (false, Some(why)) => Progress::Failed(why),
            (true, Some(why)) => Progress::Lost(why),
        }
    }

    pub(crate) fn max_datagram_bytes(&self) -> Option<usize> {
        self.0.max_datagram_bytes().map(|bytes| bytes as usize)
    }

    pub(crate) fn send(&mut self, datagram: &[u8]) {
        self.0.send(datagram);
    }

    pub(crate) fn receive(&mut self, server: Address, batch: &mut Datagrams) {
        while !batch.is_full()
            && let Some(datagram) = self.0.take()
        {
            batch.push(server, &datagram);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.0.close();
    }
}
