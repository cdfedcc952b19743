//! A file of the first format, which every release must open. Never save it again.

use crate::game::*;

const FILE: &[u8] = include_bytes!("version_1.save");
/// What the server held a tick after it saved.
const STATE: &str = include_str!("version_1.txt");
/// Of its first player.
const SECRET: &str =
    "repnet-resume-1:2677b1c42fe41a8b6f3af4e97d646d1024093173f21dbf339c4c906997783eb0";

fn restore() -> Outcome<Game> {
    Ok(Game::new(server().restore(Save::from_bytes(FILE.into())?, NOW)))
}

#[test]
fn it_restores_what_the_server_held() -> Outcome {
    let save = Save::from_bytes(FILE.into())?;
    assert_eq!(
        (save.game(), save.revision(), save.start(), save.tick().get()),
        ("castle", None, 0, 42)
    );
    let mut game = restore()?;
    assert_eq!(describe(game.net.server_end()), STATE);
    assert_eq!(game.net.server_end().restore_differences().count(), 0);
    Ok(())
}

#[test]
fn a_secret_from_then_resumes_its_player_who_is_sent_what_it_was() -> Outcome {
    let mut game = restore()?;
    let ann = game.join(client("ann").resume(SECRET.parse()?));
    let ghost = game.world().actors().find(|actor| actor.is_hidden()).ok_or("it has one")?.id();
    let client = game.net.client(ann);
    assert_eq!(client.local_player(), Some(PlayerId::new(1)));
    assert!(client.actor(client.local_pawn().ok_or("it has one")?)?.is_borrowed::<Aim>());
    // By its group, by what it was asked to load, and by its override.
    assert_eq!(only::<Bag>(client).1.hint, 6);
    assert!(client.level("cellar").is_some() && !client.contains(ghost));
    Ok(())
}
