//! Serde types that need a self-describing format, through a world and a replay.

use crate::support::*;
use repnet::Warning;
use repnet::prelude::*;
use repnet::testing::Harness;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(tag = "type")]
enum Goal {
    #[default]
    Rest,
    Fetch {
        count: u8,
    },
}

const FETCH: Goal = Goal::Fetch { count: 3 };

#[derive(Replicate, Default)]
struct Quest {
    #[net(serde = msgpack)]
    goal: Goal,
    after: u8,
}

#[derive(Replicate, Default)]
struct Unmarked(#[net(serde)] Goal);

#[derive(Rpc)]
#[rpc(server, reliable)]
struct Propose(#[net(serde)] Goal);

fn protocol() -> Result<Protocol, Error> {
    let game = Protocol::builder("quests").component::<Quest>().component::<Unmarked>();
    game.sub_object::<Unmarked>().rpc::<Propose>().build()
}

#[test]
fn a_tagged_enum_reaches_a_client_reflection_and_a_replay() -> Result<(), Error> {
    let mut net = recording(Server::builder(&protocol()?));
    let ada = net.join();
    let quest = net.server().spawn_everywhere(Quest { goal: FETCH, after: 9 })?.id();
    net.run(2);
    assert_eq!(net.client(ada).get::<Quest>(quest)?.goal, FETCH);
    let reflected = in_words(&net.client(ada).reflect(quest)?);
    assert!(
        reflected.ends_with("0x82a474797065a54665746368a5636f756e7403, after: 9 }"),
        "{reflected}"
    );

    let mut playback = play(&protocol()?, &finish(&mut net));
    while playback.step()? {}
    assert_eq!(typeless_snapshot(playback.replay())[&quest], reflected);
    let played = playback.world().get::<Quest>(quest)?;
    assert_eq!((&played.goal, played.after), (&FETCH, 9));
    Ok(())
}

#[test]
fn without_the_format_a_field_a_sub_object_and_a_call_name_the_attribute() -> Result<(), Error> {
    let mut net = Harness::new(&protocol()?);
    net.server().spawn_everywhere(Unmarked(FETCH))?.add_sub_object(Unmarked(FETCH))?;
    net.tick();
    let warnings = net.server_events().into_iter().filter_map(|event| match event {
        Event::Warning(warning @ Warning::Unencodable { .. }) => Some(warning.to_string()),
        _ => None,
    });
    let error = net.server().message(To::Server, Propose(FETCH)).unwrap_err();
    let texts = Vec::from_iter(warnings.chain([error.to_string()]));
    assert_eq!(texts.len(), 3);
    for text in texts {
        assert!(text.contains("`#[serde(tag)]`") && text.contains("serde = msgpack"), "{text}");
    }
    Ok(())
}
