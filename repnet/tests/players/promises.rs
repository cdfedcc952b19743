//! What the types promise besides their signatures.

use crate::support::*;

const _: () = {
    const fn send<T: Send>() {}
    const fn shared<T: Send + Sync>() {}
    send::<(World, Event)>();
    // A transport in a page need not be.
    #[cfg(not(target_arch = "wasm32"))]
    send::<(Server, ServerBuilder, Client, ClientBuilder)>();
    shared::<(Protocol, Error, Limits, repnet::Login, repnet::ResumeSecret)>();
    #[cfg(feature = "replay")]
    {
        send::<repnet::replay::Playback<std::fs::File>>();
        shared::<repnet::replay::Replay<std::fs::File>>();
    }
};

#[test]
fn events_print_the_names_of_their_types() -> Outcome {
    #[derive(Replicate, Default)]
    struct Post;
    #[derive(Replicate, Default)]
    struct Leash(Option<ActorId>);
    let protocol = Protocol::builder("g").component::<Post>().component::<Leash>().build()?;
    let mut net = repnet::testing::Harness::standalone(Server::builder(&protocol));
    let post = net.server().spawn_everywhere(Post)?.id();
    net.tick();
    net.server_events();
    net.server().actor_mut(post)?.insert(Leash(Some(post)))?;
    net.tick();
    let events = net.server_events();
    assert!(matches!(events[..], [Event::ComponentAdded(_), Event::Reference(_)]), "{events:?}");
    for shown in events.iter().map(|event| format!("{event:?}")) {
        assert!(shown.contains("Leash") && !shown.contains("TypeId"), "{shown}");
    }
    Ok(())
}

#[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
#[test]
fn a_port_that_is_taken_converts_into_the_crates_own_error() -> Outcome {
    fn bind(address: std::net::SocketAddr) -> Result<UdpTransport, Error> {
        Ok(UdpTransport::bind(address)?)
    }
    let first = bind(([127, 0, 0, 1], 0).into())?;
    let Err(Error::Io(error)) = bind(first.local_addr()) else { panic!("it was bound twice") };
    assert!(error.to_string().contains(&first.local_addr().to_string()), "{error}");
    Ok(())
}

#[test]
fn a_race_can_be_let_pass_and_a_mistake_cannot() -> Outcome {
    let mut game = Game::new(server());
    let (ann, gone) = (game.join("ann")?, game.server().spawn(NEAR)?.id());
    game.server().destroy(gone)?;
    let mut destroy = |actor| game.server().destroy(actor).or_else(Error::unless_race);
    assert!(destroy(gone).is_ok());
    assert!(matches!(destroy(ann.controller), Err(Error::BelongsToPlayer(_))));
    // As when a client's call names an actor of another kind.
    assert!(game.server().get::<Body>(ann.controller).is_err_and(|error| error.is_race()));
    Ok(())
}
