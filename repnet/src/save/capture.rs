//! From a world to what a save holds after its types.

use super::format::{ActorRecord, ComponentWriter, Identity, Loads, PlayerRecord, Stored, Tie};
use super::types::Kept;
use crate::authority::{Authority, TieStep};
use crate::context::Context;
use crate::session::SavedRoster;
use crate::store::{Actors, ColumnId, Home, Life, Row};
use crate::world::SettingsReader;
use crate::{Event, LevelId, Warning, World};
use foldhash::{HashMap, HashSet};
use repnet_netcore::{ActorId, PlayerId};
use repnet_reppropagate::Source;
use std::collections::{BTreeMap, BTreeSet};

/// Stands for the place of a row that is not saved.
const UNSAVED: u32 = u32::MAX;

pub(super) fn write(types: &[Kept], world: &mut World, source: &Source, out: &mut Vec<u8>) {
    let (authority, cx) = world.as_authority_mut();
    let columns = Vec::from_iter(types.iter().map(|kept| kept.code.column(&mut cx.store.columns)));
    let mut roster = authority.roster().save();
    // No event is saved, so a join that the game has yet to hear of is still owed.
    let owed = HashSet::from_iter(cx.queue.unpolled_events().filter_map(|event| match event {
        Event::PlayerJoined(joined) => Some(joined.player()),
        _ => None,
    }));
    for player in roster.parties.iter_mut().flat_map(|party| &mut party.players) {
        player.is_on_map &= !owed.contains(&player.id);
    }
    roster.put(out);
    for level in [None].into_iter().chain(roster.levels.iter().map(|level| Some(level.id))) {
        Vec::from_iter(authority.gone(level)).put(out);
    }
    let places = write_actors(authority, cx, &columns, out);
    for (kept, &column) in types.iter().zip(&columns) {
        write_components(cx, (kept, column), &places, out);
    }
    for player in roster.parties.iter().flat_map(|party| &party.players) {
        player_record(authority, &cx.store.actors, player.id).put(out);
    }
    ties_of(authority, &cx.store.actors, source).put(out);
    let held = levels_as_told(authority, cx, &roster);
    Loads { unfinished: authority.roster().unfinished(), held }.put(out);
}

/// Who has which level by the events that the game has polled, so that a restored game hears of the rest.
fn levels_as_told(
    authority: &Authority,
    cx: &Context,
    roster: &SavedRoster,
) -> Vec<(PlayerId, LevelId)> {
    let players = roster.parties.iter().flat_map(|party| &party.players);
    let levels_of = |player| authority.scene().relevancy().levels_of(player).iter().copied();
    let mut held =
        BTreeMap::from_iter(players.map(|it| (it.id, BTreeSet::from_iter(levels_of(it.id)))));
    for event in Vec::from_iter(cx.queue.unpolled_events()).into_iter().rev() {
        match event {
            Event::PlayerLoadedLevel(of) if let Some(levels) = held.get_mut(&of.player()) => {
                levels.remove(&of.level().id());
            }
            Event::PlayerUnloadedLevel(of) if let Some(levels) = held.get_mut(&of.player()) => {
                levels.insert(of.level().id());
            }
            _ => {}
        }
    }
    let pairs = |(player, levels): (_, BTreeSet<_>)| levels.into_iter().map(move |it| (player, it));
    held.into_iter().flat_map(pairs).collect()
}

/// Returns each row's place among the actors that it has written.
fn write_actors(
    authority: &Authority,
    cx: &Context,
    columns: &[ColumnId],
    out: &mut Vec<u8>,
) -> Vec<u32> {
    let mut kinds = vec![None; columns.iter().map(|column| column.row() + 1).max().unwrap_or(0)];
    columns.iter().enumerate().for_each(|(kind, column)| kinds[column.row()] = Some(kind));
    let kind_of = |row: &Row| {
        let is_saved = row.life().is_live() && row.home != Home::Machine;
        kinds.get(row.kind.row()).copied().flatten().filter(|_| is_saved)
    };
    let (rows, settings) = (|| cx.store.actors.rows_from(0), SettingsReader::new(authority, cx));
    rows().filter_map(|(_, row)| kind_of(row)).count().put(out);
    let mut count = 0;
    let places = rows().map(|(actor, row)| {
        let Some(kind) = kind_of(row) else { return UNSAVED };
        let (is_replicated, is_placed) = (row.life() == Life::Replicated, row.home == Home::Placed);
        let identity = Identity { id: row.id, kind, is_replicated, is_placed };
        ActorRecord { identity, settings: settings.read(actor) }.put(out);
        count += 1;
        count - 1
    });
    places.collect()
}

fn write_components(
    cx: &mut Context,
    (kept, column): (&Kept, ColumnId),
    places: &[u32],
    out: &mut Vec<u8>,
) {
    let column = &mut cx.store.columns[column];
    let holders = if kept.has_state { column.actors() } else { &[] };
    let holders = Vec::from_iter(holders.iter().copied().filter(|it| places[it.row()] != UNSAVED));
    holders.len().put(out);
    let mut writer = ComponentWriter::new(&kept.shape, &kept.code.fields);
    let (mut words, mut failure) = (vec![0; kept.code.word_count], None);
    for actor in holders {
        places[actor.row()].put(out);
        kept.code.quantize(column, actor, &mut words, &mut writer);
        writer.finish(&words, out);
        failure = failure.or(writer.failure.map(|failure| (actor, failure)));
    }
    if let Some((actor, (field, cause))) = failure {
        let (actor, component) = (cx.store.actors[actor].id, kept.shape.name.to_string());
        cx.queue.warn(Warning::Unencodable { actor, component, field, cause });
    }
}

fn player_record(authority: &Authority, actors: &Actors, player: PlayerId) -> PlayerRecord {
    let (scene, relevancy) = (authority.scene(), authority.scene().relevancy());
    let (viewers, last_pawn_location) = scene.view_of(player);
    let overrides = relevancy
        .overrides_of(player)
        .filter_map(|(row, is_on)| Some((actors.live_id(row)?, is_on)));
    let mut overrides = Vec::from_iter(overrides);
    overrides.sort_unstable();
    PlayerRecord {
        actors: scene.player_actors(player).expect("a player has its actors until it is gone"),
        viewers: viewers.to_vec(),
        last_pawn_location,
        groups: relevancy.groups_of(player).to_vec(),
        overrides,
        predicted: scene.predicted().named(player).to_vec(),
        prediction_distance: scene.predicted().distance(player),
    }
}

fn ties_of(authority: &Authority, actors: &Actors, source: &Source) -> Vec<Tie> {
    let mut lasting = Vec::from_iter(source.lasting_ties().map(Vec::from_iter));
    lasting.sort_unstable();
    let lasting = lasting.into_iter().map(|actors| Tie { is_kept: true, actors });
    let new = authority
        .new_ties()
        .filter(|&(step, _)| step != TieStep::ForThisTick)
        .map(|(step, actors)| Tie { is_kept: step == TieStep::Keep, actors: actors.to_vec() });
    let mut ties = Vec::from_iter(lasting.chain(new));
    // An actor that ends in this tick still joins its ties together, and no restore has it.
    let is_ending =
        |&id: &ActorId| actors.find(id).is_some_and(|row| actors[row].life().is_going());
    let mut kept = authority.new_ties().filter(|&(step, _)| step == TieStep::Keep);
    if kept.any(|(_, members)| members.iter().any(is_ending)) {
        ties = merged(ties);
    }
    // A client that resumes may have missed any tie among these.
    let just_tied = authority.new_ties().filter(|&(step, _)| step != TieStep::Untie);
    let just_tied = just_tied.flat_map(|(_, members)| members.iter().copied());
    let mut once_tied = Vec::from_iter(source.once_tied().chain(just_tied));
    once_tied.sort_unstable();
    once_tied.dedup();
    if !once_tied.is_empty() {
        ties.insert(0, Tie { is_kept: false, actors: once_tied });
    }
    ties
}

/// The lasting ties that these steps leave.
fn merged(steps: Vec<Tie>) -> Vec<Tie> {
    let (mut ties, mut places) = (Vec::<BTreeSet<ActorId>>::new(), HashMap::<_, usize>::default());
    for Tie { is_kept, actors } in steps {
        if !is_kept {
            for actor in actors {
                places.remove(&actor).inspect(|&place| _ = ties[place].remove(&actor));
            }
            continue;
        }
        let earlier = actors.iter().filter_map(|actor| places.get(actor).copied());
        let place = earlier.max_by_key(|&place| ties[place].len()).unwrap_or(ties.len());
        ties.resize_with(ties.len().max(place + 1), BTreeSet::new);
        for actor in actors {
            let joining = match places.get(&actor) {
                Some(&other) if other != place => std::mem::take(&mut ties[other]),
                _ => BTreeSet::from([actor]),
            };
            places.extend(joining.iter().map(|&member| (member, place)));
            ties[place].extend(joining);
        }
    }
    let ties = ties.into_iter().filter(|tie| tie.len() > 1);
    ties.map(|tie| Tie { is_kept: true, actors: Vec::from_iter(tie) }).collect()
}
