//! Bytes that the release with wire version 1 made. They are never made again.

use super::support::*;
use repnet_netcore::secure::token::{ConnectToken, TokenKey, TokenVerifier};

const HELLO: &str = "8052504e540001\
    47f3f449a33ff3d9036e377e66b3bb002c1dc818dd9efdc1dcacddd830385352\
    0000000000000000000000000000000000000000000000000000000000000000\
    0000000000000000000000000000000000000000000000000000000000000000\
    00000000000000000000000000000000000000000000000000";
const SERVER_KEY: &str = "52504e54534b455901\
    783825822a6f9e62da2190e828e4c9d2576e5977e3a0b3620b092dfb9e9996fa\
    39660585";
const PUBLIC_KEY: &str = "bcdf98e54ba4803343a45cfc3049459dfdc804035a344460f48f23ca1d029840";
const TOKEN_KEY: &str = "52504e54544b455901\
    84acc16af38f59d2ddeb004751e48c2d1e254bd566d652665a4a97751ff54a97\
    17a5bd94";
const TOKEN: &str = "52504e54544f4b4e01\
    bcdf98e54ba4803343a45cfc3049459dfdc804035a344460f48f23ca1d029840\
    1167616d652e6578616d706c653a37373737\
    01adf21c0341a4dfca3200c266\
    b1fad6fb27ffff9fcd5535810d1ab7ffd5b6aded\
    1025cb7579e75fc4551c951721881f56";

#[test]
fn a_client_of_version_1_is_told_this_version_and_costs_no_key_exchange() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    let mut stranger = Stranger::new(&net);
    stranger.send([from_hex(HELLO)]);
    net.step();
    assert_eq!(stranger.receive(), [from_hex("8447f3f449a33ff3d90002")]);
    let stats = net.server.stats();
    assert_eq!((stats.refused_for_version, stats.cookies_sent, stats.handshakes), (1, 0, 0));
}

#[test]
fn a_server_of_version_1_can_read_a_hello_and_its_refusal_names_both_versions() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    let (ours, theirs) = (net.intercept(Up, Net::step).remove(0), from_hex(HELLO));
    assert_eq!((ours.len(), &ours[..5], &ours[5..7]), (theirs.len(), &theirs[..5], &[0, 2][..]));

    net.network().set_direction(Up, perfect().loss(1.0)).unwrap();
    for _ in 0..2 {
        net.inject(Down, &[b"\x84", &ours[7..15], b"\0\x01"].concat());
        net.run(ms(1100));
    }
    let [AtClient::Closed(reason)] = &net.clients[0].events[..] else { panic!("not closed") };
    assert_eq!(reason.to_string(), "the peer speaks wire version 1, and this end version 2");
}

#[test]
fn its_saved_keys_and_its_tokens_still_work() {
    let server_key = ServerKey::from_bytes(&from_hex(SERVER_KEY)).unwrap().public();
    assert_eq!((PUBLIC_KEY.parse(), &*server_key.to_string()), (Ok(server_key), PUBLIC_KEY));

    let token = ConnectToken::from_bytes(&from_hex(TOKEN)).unwrap();
    assert_eq!((token.server_address(), token.server_key()), ("game.example:7777", server_key));
    let token_key = TokenKey::from_bytes(&from_hex(TOKEN_KEY)).unwrap();
    let claims = TokenVerifier::new(token_key, server_key).verify(token.sealed(), 1_799_999_999);
    let claims = claims.unwrap();
    assert_eq!((claims.user_id(), claims.data()), (42, &b"blue"[..]));
}
