//! Answering for a replay, on a thread that has nothing else to do.

use crate::fields::{Components, name_field};
use crate::label::ActorLink;
use crate::question::{Answer, Question, Request};
use crate::scene::{Holders, Holding, Map, Scene, Viewer};
use crate::search::Words;
use crate::view::{self, MOST_PLAYERS, Overview, Player, Players, Span};
use repnet::replay::{RecordedActor, Replay};
use repnet::{ActorId, Location, PlayerId, Tick};
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

/// A damaged file can have owners or parents in a cycle.
const LONGEST_CHAIN: usize = 256;

/// What one pass over the actors of a tick finds.
struct Survey {
    scene: Arc<Scene>,
    /// The controller, state and pawn of each.
    players: BTreeMap<PlayerId, Vec<ActorId>>,
}

pub(crate) fn serve(mut replay: Replay<impl Read + Seek>, requests: &Receiver<Request>) {
    let (opening, mut last) = (replay.tick(), None);
    for request in requests.iter().filter(|request| !request.reply.is_closed()) {
        let Request { question, player, tick, reply } = request;
        // All windows share the one reader, so no answer may depend on where the last left it.
        if let Err(error) = replay.seek(tick.map_or(opening, Tick::new)) {
            last = None;
            if !matches!(question, Question::Overview(_)) {
                Answer::Failure(error.to_string()).send(reply);
                continue;
            }
            // The page learns from the overview which ticks there are, so that never fails.
            let _ = replay.seek(opening);
        }
        last.take_if(|last: &mut Survey| last.scene.tick != replay.tick().get());
        let survey = last.get_or_insert_with(|| Survey::of(&replay, Vec::new()));
        let answer = match question {
            Question::Overview(_) => Answer::json(overview(&replay, survey)),
            Question::Players => Answer::json(players(&replay, survey, player)),
            Question::Map(words) => {
                let scene = scene_for(&replay, survey, &words);
                Answer::Map(Map { scene, holding: Holding::Unknown })
            }
            Question::Actor(id) => Answer::json(replay.actor(id).map(|of| describe(&replay, of))),
            Question::Profile | Question::Metrics => {
                Answer::Failure("a replay has no connections to measure".into())
            }
        };
        answer.send(reply);
    }
}

fn scene_for<R>(replay: &Replay<R>, survey: &Survey, words: &Words) -> Arc<Scene> {
    let mentioned = replay.components().filter(|of| !of.is_builtin() && words.mention(of.name()));
    let holders = Vec::from_iter(mentioned.map(|component| Holders::of(component.name())));
    if holders.is_empty() { Arc::clone(&survey.scene) } else { Survey::of(replay, holders).scene }
}

impl Survey {
    /// Fills in `holders` too.
    fn of<R>(replay: &Replay<R>, holders: Vec<Holders>) -> Self {
        let (mut scene, mut players) = (Scene::default(), BTreeMap::<_, Vec<_>>::new());
        scene.restart(replay.actor_count());
        (scene.tick, scene.holders) = (replay.tick().get(), holders);
        for actor in replay.actors() {
            let location = actor.location();
            scene.push(actor.id(), actor.kind(), location);
            if !scene.holders.is_empty() {
                let data = actor.reflect();
                scene.note_components(|_, name| {
                    data.components().iter().any(|of| of.name() == name)
                });
            }
            let Some(player) = actor.player() else { continue };
            players.entry(player).or_default().push(actor.id());
            // Viewers are not recorded, so the pawn stands for them.
            if let Some(at) = location.filter(|_| scene.viewers.len() < MOST_PLAYERS) {
                scene.viewers.push(Viewer { player: player.get(), at: at.to_array() });
            }
        }
        Self { scene: Arc::new(scene), players }
    }
}

fn overview<R>(replay: &Replay<R>, survey: &Survey) -> Overview {
    Overview {
        title: replay.game().into(),
        map: replay.map().map(Into::into),
        tick: replay.tick().get(),
        ticks_per_second: replay.ticks_per_second(),
        actors: replay.actor_count(),
        players: survey.players.len(),
        revision: replay.revision(),
        levels: view::level_names(replay.levels()),
        replay: Some(Span {
            first_tick: replay.first_tick().get(),
            last_tick: replay.last_tick().get(),
            is_cut_short: replay.is_cut_short(),
        }),
        ..Overview::default()
    }
}

fn players<R>(replay: &Replay<R>, survey: &Survey, chosen: Option<PlayerId>) -> Players {
    let listed = survey.players.iter().enumerate();
    let listed = listed.filter(|&(place, (&id, _))| place < MOST_PLAYERS || Some(id) == chosen);
    let listed = listed.map(|(_, (id, actors))| {
        let actors = || actors.iter().filter_map(|&actor| replay.actor(actor));
        let state = actors().find(|&actor| part(actor) == "state");
        Player {
            id: id.get(),
            name: state.and_then(|state| name_field(&state.reflect())),
            actors: actors().map(|actor| (part(actor), link(replay, actor.id()))).collect(),
            ..Player::default()
        }
    });
    Players { seconds: 0.0, count: survey.players.len(), listed: listed.collect() }
}

/// What one of a player's actors is to it.
fn part(actor: RecordedActor<'_>) -> &'static str {
    match actor.kind() {
        "repnet::PlayerController" => "controller",
        "repnet::PlayerState" => "state",
        _ => "pawn",
    }
}

fn describe<R>(replay: &Replay<R>, actor: RecordedActor<'_>) -> view::Actor {
    let owners = std::iter::successors(actor.owner(), |&of| replay.actor(of)?.owner());
    let owners: Vec<_> = owners.take(LONGEST_CHAIN).collect();
    let parents = std::iter::successors(actor.parent(), |&of| replay.actor(of)?.parent());
    let owning_player = || replay.actor(*owners.last()?)?.player();
    let related = [("instigator", actor.instigator()), ("attached to", actor.parent())];
    let related = related.into_iter().filter_map(|(what, of)| Some((what, link(replay, of?))));
    view::Actor {
        link: link(replay, actor.id()),
        location: actor.location().map(Location::to_array),
        cull_distance: None,
        player: actor.player().or_else(owning_player).map(PlayerId::get),
        owners: owners.iter().map(|&owner| link(replay, owner)).collect(),
        parents: parents.take(LONGEST_CHAIN).map(|parent| link(replay, parent)).collect(),
        tied: view::Listed::default(),
        relations: related.collect(),
        facts: Vec::new(),
        components: Components::new(actor.reflect(), |target| link(replay, target)),
        verdict: None,
    }
}

fn link<R>(replay: &Replay<R>, actor: ActorId) -> ActorLink {
    ActorLink::new(actor, replay.actor(actor).map(RecordedActor::kind))
}
