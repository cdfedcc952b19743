//! The guest in a browser. `page/main.js` does what needs the document.

use crate::{Guest, Order, protocol};
use repnet::prelude::*;
use repnet_transport_web::{Carrier, WebClient, each_frame};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// The object that `main.js` passes in.
    pub type Page;

    #[wasm_bindgen(method)]
    fn visibility(this: &Page) -> String;

    #[wasm_bindgen(method)]
    fn obey(this: &Page, order: &str, secret: Option<String>);

    #[wasm_bindgen(method)]
    fn end(this: &Page, reason: &str);
}

/// Joins, or with a `secret` resumes.
#[wasm_bindgen]
pub fn play(
    page: Page,
    url: &str,
    key: &str,
    carrier: &str,
    secret: Option<String>,
) -> Result<(), JsError> {
    let only = [Carrier::WebTransport, Carrier::WebSocket]
        .into_iter()
        .find(|it| it.to_string() == carrier);
    let transport = WebClient::builder().only(only).connect(url)?;
    let mut client = Client::builder(&protocol()?).login("guest").pin(key.parse()?).retry();
    if let Some(secret) = secret {
        client = client.resume(secret.parse()?);
    }
    let (link, mut guest) = (transport.handle(), Guest::new(client.connect(transport)?));
    each_frame(move |now| {
        let events = guest.frame(now, format!("{}, {}", page.visibility(), link.status()));
        for event in events.iter().flatten() {
            match event {
                Event::Call(call) if let Some(Order(order)) = call.args() => {
                    page.obey(order, guest.client.resume_secret().map(|it| it.to_saved()));
                }
                Event::Left(left) => page.end(&format!("{}, {}", left.reason(), link.status())),
                _ => {}
            }
        }
        events.inspect_err(|error| page.end(&error.to_string())).is_ok()
            && !guest.client.is_closed()
    });
    Ok(())
}
