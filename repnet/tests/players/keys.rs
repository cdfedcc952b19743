use crate::support::*;
use repnet::security::{ServerKey, TokenKey};
use repnet_netcore::secure::Entropy;

#[test]
fn a_client_joins_the_server_whose_saved_key_it_pinned() -> Outcome {
    let key = ServerKey::generate_with(&Entropy::seeded(7))?;
    let restarted = || server().key(ServerKey::from_bytes(&key.to_bytes()).expect("it was saved"));
    on_every_network(restarted, |game| {
        assert_eq!(game.net.server_end().public_key(), key.public());
        let ann = game.connect(client("ann").pin(key.public()));
        let player = game.player(ann);
        game.expect(ann, &[Joined(player)]);
        Ok(())
    })
}

#[test]
fn a_server_with_another_key_never_sees_the_login() -> Outcome {
    let expected = ServerKey::generate_with(&Entropy::seeded(7))?.public();
    on_every_network(
        || server().check_logins(),
        |game| {
            let ann = game.connect(client("password").pin(expected).retry());
            game.expect(ann, &[TurnedAway(WrongServerKey)]);
            game.expect(SERVER, &[]);
            assert!(game.net.client_end(ann).is_closed());
            Ok(())
        },
    )
}

#[test]
fn secrets_stay_out_of_debug_output() -> Outcome {
    let key = ServerKey::generate_with(&Entropy::seeded(7))?;
    let token_key = TokenKey::from_secret([0xab; 32]);
    let mut shown =
        format!("{key:?} {token_key:?} {:?}", server().require_tokens(token_key.clone()));
    let key_bytes = key.to_bytes();

    let mut game = Game::new(server().key(key).check_logins());
    game.habits(SERVER).accepts = false;
    let ann = game.connect(client("hunter2"));
    let login = game.login();
    game.server().accept(login.id())?;
    game.net.run_until(|net| net.client(ann).local_player().is_some());
    let secret = game.net.client_end(ann).resume_secret().ok_or("no secret")?;
    let builder = client("hunter2").resume(secret.clone());
    let events = game.net.server_events();
    shown += &format!("{login:?} {events:?} {secret:?} {builder:?} {:?}", game.net);

    let saved = secret.to_saved();
    let word = &saved[saved.len() - 16..];
    let mut forms = vec!["hunter2".into(), word.into(), u64::from_str_radix(word, 16)?.to_string()];
    for bytes in [&b"hunter2"[..], &[0xab; 4], &key_bytes[16..20]] {
        forms.push(format!("{bytes:?}").replace(['[', ']'], ""));
        forms.push(bytes.iter().map(|byte| format!("{byte:02x}")).collect());
    }
    for form in forms {
        assert!(!shown.contains(&form), "{form} is in {shown}");
    }
    Ok(())
}
