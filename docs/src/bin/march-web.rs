//! The README's client as a page would run it, for its size.

#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]

include!(concat!(env!("OUT_DIR"), "/readme.rs"));

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
/// Plays on the server at `url`.
pub fn join(url: &str) -> Result<(), wasm_bindgen::JsError> {
    let protocol = Protocol::builder("march").component::<Soldier>().rpc::<Step>().build()?;
    let transport = repnet_transport_web::WebClient::connect(url)?;
    let mut client = Client::builder(&protocol).connect(transport)?;
    repnet_transport_web::each_frame(move |now| {
        let played = client.receive(now).and_then(|()| play(client.world_mut()));
        played.and_then(|()| client.send(now)).is_ok()
    });
    Ok(())
}

fn main() {}
