use crate::support::*;
use repnet::ProtocolBuilder;

mod ours {
    use repnet::prelude::*;

    #[derive(Default, Replicate)]
    pub(super) struct Door {
        #[net(step = 0.1)]
        angle: f32,
    }

    #[derive(Rpc)]
    #[rpc(server)]
    pub(super) struct Knock(u8);
}

mod theirs {
    use repnet::prelude::*;

    #[derive(Default, Replicate)]
    #[net(name = "Door")]
    pub(super) struct Renamed {
        #[net(step = 0.1)]
        angle: f32,
    }

    #[derive(Default, Replicate)]
    #[net(name = "Door")]
    pub(super) struct Finer {
        #[net(step = 0.01)]
        angle: f32,
    }

    #[derive(Default, Replicate)]
    #[net(name = "Door")]
    pub(super) struct Wider {
        #[net(step = 0.1)]
        angle: f32,
        locked: bool,
    }

    #[derive(Rpc)]
    #[rpc(server)]
    pub(super) struct Knock(u16);
}

fn doors() -> ProtocolBuilder {
    Protocol::builder("doors").version(1).component::<Note>()
}

fn ours() -> ProtocolBuilder {
    doors().component::<ours::Door>().rpc::<ours::Knock>()
}

#[test]
fn both_ends_are_told_what_differs() -> Outcome {
    let table = [
        (ours().component::<Body>(), "component `Body` is only on the client"),
        (doors().component::<theirs::Wider>().rpc::<ours::Knock>(), "`Door.locked`"),
        (doors().component::<theirs::Finer>().rpc::<ours::Knock>(), "`Door.angle`"),
        (doors().component::<ours::Door>(), "call `Knock` is only on the server"),
        (doors().component::<ours::Door>().rpc::<theirs::Knock>(), "call `Knock`"),
        (ours().version(2), "the game's version"),
    ];
    let ours = ours().build()?;
    for (theirs, named) in table {
        let theirs = theirs.build()?;
        on_every_network(
            || Server::builder(&ours).check_logins(),
            |game| {
                let stranger = game.connect(Client::builder(&theirs));
                let (told, warned) = (game.seen(stranger, 1), game.seen(SERVER, 1));
                assert!(
                    matches!(&told[..], [TurnedAway(ProtocolMismatch(text))] if text.contains(named)),
                    "{told:?}"
                );
                assert!(
                    matches!(&warned[..], [Warned(text)] if text.contains(named)),
                    "{warned:?}"
                );
                game.until(|game| game.net.server_end().connection_count() == 0);
                Ok(())
            },
        )?;
    }
    Ok(())
}

#[test]
fn neither_the_order_of_registration_nor_a_rename_matters() -> Outcome {
    let theirs = Protocol::builder("doors").rpc::<ours::Knock>().component::<theirs::Renamed>();
    let mut game = Game::new(Server::builder(&ours().build()?));
    let door = game.server().spawn_everywhere(ours::Door::default())?.insert(Note(3))?.id();
    let ann = game.connect(Client::builder(&theirs.component::<Note>().version(1).build()?));
    let player = game.player(ann);
    game.expect(ann, &[Joined(player), Spawned(door)]);
    assert!(game.world(ann).actor(door)?.is::<theirs::Renamed>());
    assert_eq!(game.world(ann).get::<Note>(door)?.0, 3);
    Ok(())
}
