//! From a save to a new world.
//!
//! It makes each change as the game would, so a file can bring about nothing that the game could not.

use super::format::{ActorRecord, Loads, PlayerRecord, Stored, Tie, read_field};
use super::start::Start;
use super::types::Kept;
use super::{Save, SaveError};
use crate::authority::{PlayerActors, TieStep};
use crate::reflect::ComponentShape;
use crate::replay::stored::{BoundComponent, Cursor, Patcher, bind, field_name, read_components};
use crate::session::{SavedRoster, issuer_of};
use crate::store::{Home, Life, PlayerController, PlayerState, Store, Transition};
use crate::world::SetUps;
use crate::{Error, Scope, World};
use foldhash::HashSet;
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, Issuer, PlayerId};
use repnet_reppropagate::{ComponentId, MAX_TIED_ACTORS};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::hash::Hash;

const LACKED: &str = "is no longer in the game";

/// One of a file's types, and the game's of that name.
struct Match<'a> {
    shape: ComponentShape,
    ours: Option<(&'a Kept, BoundComponent)>,
}

struct Restorer<'a> {
    world: &'a mut World,
    types: Vec<Match<'a>>,
    differences: Vec<String>,
}

/// Returns a sentence for each way in which the game differs from the save.
pub(super) fn fill(
    ours: &[Kept],
    world: &mut World,
    save: &Save,
    start: u64,
) -> Result<Vec<String>, SaveError> {
    let Start { issuer, first_tick } = Start::new(start, save.start(), save.tick())?;
    let input = &mut save.contents()?;
    let mut restorer = Restorer::new(world, ours, read_components(input)?);
    let roster = SavedRoster::take(input)?;
    let gone =
        (0..=roster.levels.len()).map(|_| Stored::take(input)).collect::<Result<Vec<_>, _>>()?;
    let actors = Vec::<ActorRecord>::take(input)?;
    check(&roster, &actors, restorer.types.len())?;
    if issuers_in(&roster, &actors).any(|used| used == issuer) {
        let cause = "its ids are those of an earlier run: add 1".into();
        return Err(SaveError::BadStart { start, cause });
    }

    let (authority, cx) = restorer.world.as_authority_mut();
    cx.tick = first_tick;
    authority.restore_places(cx, &roster, &gone);
    let rows = restorer.spawn(issuer, &actors)?;
    restorer.read_components(input, &rows)?;
    let players = roster.parties.iter().flat_map(|party| &party.players);
    let player_records = players.map(|player| Ok((player.id, PlayerRecord::take(input)?)));
    let player_records = player_records.collect::<Result<Vec<_>, SaveError>>()?;
    let ties = Vec::<Tie>::take(input)?;
    let loads = if input.0.is_empty() { Loads::default() } else { Loads::take(input)? };
    if !input.0.is_empty() {
        return Err(SaveError::Damaged { cause: "bytes follow its last part" });
    }

    let (authority, cx) = restorer.world.as_authority_mut();
    for (player, record) in &player_records {
        let PlayerActors { controller, state } = record.actors;
        if !is_unclaimed::<PlayerController>(&cx.store, controller)
            || !is_unclaimed::<PlayerState>(&cx.store, state)
        {
            return Err(SaveError::Damaged {
                cause: "a player has no controller or state of its own",
            });
        }
        authority.restore_player(cx, *player, record.actors).map_err(unfit(player))?;
    }
    authority.restore_roster(cx, (roster, &loads.unfinished));
    for (player, level) in loads.held {
        // One that was unloaded in the tick of the save is still listed.
        if authority.roster().levels().get(level).is_some() {
            let had = authority.scene_mut().relevancy_mut().set_has_level(player, level, true);
            had.map_err(Error::relevancy).map_err(unfit(player))?;
        }
    }
    let placed = Vec::from_iter(
        actors
            .iter()
            .zip(&rows)
            .filter(|(it, row)| it.identity.is_placed && row.is_some())
            .map(|(it, _)| it.identity.id),
    );
    restorer.apply_settings(actors, &rows)?;
    for (player, record) in player_records {
        restorer.apply_player(player, record).map_err(unfit(player))?;
    }
    for (place, Tie { is_kept, actors }) in ties.iter().enumerate() {
        let step = match (is_kept, place) {
            (true, _) => TieStep::Keep,
            // These have been in a tie, which a client that resumes may have missed.
            (false, 0) => TieStep::ForThisTick,
            (false, _) => TieStep::Untie,
        };
        restorer.tie(step, actors).map_err(unfit("a tie"))?;
    }
    Ok(restorer.finish(placed.into_iter().chain(gone.into_iter().flatten())))
}

fn unfit(what: impl Display) -> impl FnOnce(Error) -> SaveError {
    move |error| SaveError::Unfit { what: what.to_string(), cause: error.to_string() }
}

/// Refuses what the world's own operations would take for granted.
fn check(roster: &SavedRoster, actors: &[ActorRecord], types: usize) -> Result<(), SaveError> {
    fn are_distinct<T: Eq + Hash>(mut all: impl Iterator<Item = T>) -> bool {
        let mut seen = HashSet::default();
        all.all(|one| seen.insert(one))
    }
    let levels = HashSet::from_iter(roster.levels.iter().map(|level| level.id));
    let is_sound = |ActorRecord { identity, settings }: &ActorRecord| {
        let has_fit_id = match identity.id.origin() {
            ActorOrigin::Spawned { generation, .. } => generation > 0 && !identity.is_placed,
            ActorOrigin::Predicted => !identity.is_placed,
            origin => origin == ActorOrigin::Placed,
        };
        let mut named_types = settings.lent.iter().chain([&identity.kind]);
        has_fit_id
            && named_types.all(|&place| place < types)
            && settings.level.is_none_or(|it| levels.contains(&it))
    };
    let players = || roster.parties.iter().flat_map(|party| &party.players);
    let has_sound_parties = roster.parties.iter().all(|party| {
        are_distinct(party.players.iter().map(|player| player.seat))
            && party.asks.is_sorted_by_key(|ask| ask.number)
            && !party.players.is_empty()
    });
    let mut serials = levels.iter().map(|level| level.get()).chain([roster.map.serial.0]);
    let faults = [
        (!are_distinct(actors.iter().map(|actor| actor.identity.id)), "two actors have one id"),
        (!actors.iter().all(is_sound), "an actor has an id, a type or a level that cannot be"),
        (!are_distinct(players().map(|player| player.id)), "two players have one id"),
        (!has_sound_parties, "the players of one machine make no sense"),
        (levels.len() < roster.levels.len(), "two levels have one id"),
        (!are_distinct(roster.levels.iter().map(|level| &level.name)), "two levels have one name"),
        (
            serials.any(|serial| serial >> u32::BITS > Issuer::MAX.get().into()),
            "a map or a level has no issuer",
        ),
    ];
    faults
        .into_iter()
        .find(|fault| fault.0)
        .map_or(Ok(()), |(_, cause)| Err(SaveError::Damaged { cause }))
}

/// Whether an actor is as the server spawns one of this kind for a player, and is no player's yet.
fn is_unclaimed<Kind: 'static>(store: &Store, id: ActorId) -> bool {
    store.actors.find_live(id).is_some_and(|actor| {
        let row = &store.actors[actor];
        (row.life(), row.home) == (Life::Replicated, Home::Spawned)
            && store.registered::<Kind>().is_ok_and(|kind| kind == row.kind)
            && !store.is_players(actor)
    })
}

fn issuers_in(roster: &SavedRoster, actors: &[ActorRecord]) -> impl Iterator<Item = Issuer> {
    let players = roster.parties.iter().flat_map(|party| &party.players).map(|it| it.id.get());
    let serials = roster.levels.iter().map(|level| level.id.get()).chain([roster.map.serial.0]);
    let spawners = actors.iter().filter_map(|actor| match actor.identity.id.origin() {
        ActorOrigin::Spawned { issuer, .. } => Some(issuer),
        _ => None,
    });
    serials.chain(players).map(issuer_of).chain(spawners)
}

impl<'a> Restorer<'a> {
    fn new(world: &'a mut World, ours: &'a [Kept], shapes: Vec<ComponentShape>) -> Self {
        let mut differences = Vec::new();
        let types = shapes.into_iter().map(|shape| {
            let is_it = |kept: &&Kept| {
                kept.shape.name == shape.name && kept.shape.is_sub_objects == shape.is_sub_objects
            };
            let ours = ours.iter().find(is_it).map(|kept| {
                let (id, notes) =
                    (kept.id.unwrap_or(ComponentId::UNKNOWN), (LACKED, "save", &mut differences));
                (kept, bind(id, &shape, &kept.shape, &kept.code.fields, notes).unconditional())
            });
            Match { shape, ours }
        });
        Self { world, types: types.collect(), differences }
    }

    /// Returns each actor's row, or `None` if the game no longer has its kind.
    fn spawn(
        &mut self,
        issuer: Issuer,
        records: &[ActorRecord],
    ) -> Result<Vec<Option<ActorIndex>>, SaveError> {
        let (authority, cx) = self.world.as_authority_mut();
        let mut lost_kinds = BTreeSet::new();
        let arrivals = Vec::from_iter(records.iter().map(|ActorRecord { identity, .. }| {
            let kind = self.types[identity.kind].ours.as_ref().map(|(kept, _)| kept);
            let kind = kind.filter(|kept| kept.id.is_some() || !identity.is_replicated);
            lost_kinds.extend(kind.is_none().then_some(identity.kind));
            let home = if identity.is_placed { Home::Placed } else { Home::Spawned };
            Some((identity.id, kind?.code.column(&mut cx.store.columns), home))
        }));
        for Match { shape, .. } in lost_kinds.into_iter().map(|kind| &self.types[kind]) {
            self.differences.push(format!(
                "the actors of kind {:?} are left out, since that {LACKED}",
                shape.name
            ));
        }
        let mut rows = cx
            .store
            .actors
            .restore(issuer, &Vec::from_iter(arrivals.iter().flatten().copied()))
            .into_iter();
        let reveal = |(record, arrival): (&ActorRecord, Option<_>)| {
            let Some(row) = arrival.and_then(|_| rows.next()) else { return Ok(None) };
            let (scope, how) = match record.identity.is_replicated {
                true => (record.settings.scope, Transition::Reveal),
                false => (Scope::Nobody, Transition::RevealLocal),
            };
            authority
                .reveal(cx, row, scope, how)
                .map(|()| Some(row))
                .map_err(unfit(record.identity.id))
        };
        records.iter().zip(arrivals).map(reveal).collect()
    }

    fn read_components(
        &mut self,
        input: &mut Cursor<'_>,
        rows: &[Option<ActorIndex>],
    ) -> Result<(), SaveError> {
        let (columns, mut patcher) =
            (&mut self.world.as_authority_mut().1.store.columns, Patcher::default());
        for Match { shape, ours } in &self.types {
            let (count, ours) = (input.count()?, ours.as_ref().filter(|(kept, _)| kept.has_state));
            let (mut unfit, mut is_refused) = (BTreeSet::new(), false);
            for _ in 0..count {
                let row = rows[input.below(rows.len(), "a component is of no actor")?];
                let target = ours.zip(row);
                target.inspect(|((_, bound), _)| patcher.begin(bound));
                for (place, field) in shape.fields.iter().enumerate() {
                    let content = read_field(field, input)?;
                    target.inspect(|((_, bound), _)| patcher.add(bound, place, &content, None));
                }
                if let Some(((kept, _), row)) = target {
                    let column = kept.code.column(columns);
                    is_refused |=
                        kept.code.patch(&mut columns[column], row, &patcher.patch).is_err();
                    unfit.extend(&patcher.unfit);
                }
            }
            let name = &shape.name;
            self.differences.extend(
                (count > 0 && ours.is_none()).then(|| format!("component {name:?} {LACKED}")),
            );
            self.differences.extend(
                is_refused
                    .then(|| format!("component {name:?} has a value that the game cannot read")),
            );
            self.differences.extend(unfit.into_iter().map(|field: usize| {
                format!(
                    "{} has a value that its type cannot hold, which is left out",
                    field_name(shape, &shape.fields[field])
                )
            }));
        }
        Ok(())
    }

    fn apply_settings(
        &mut self,
        records: Vec<ActorRecord>,
        rows: &[Option<ActorIndex>],
    ) -> Result<(), SaveError> {
        for (ActorRecord { identity, mut settings }, row) in records.into_iter().zip(rows) {
            let column = |&place: &usize| Some(self.types[place].ours.as_ref()?.0.id?.row());
            settings.lent = settings.lent.iter().filter_map(column).collect();
            row.map_or(Ok(()), |row| settings.apply(self.world, row))
                .map_err(unfit(identity.id))?;
        }
        Ok(())
    }

    fn apply_player(&mut self, player: PlayerId, record: PlayerRecord) -> Result<(), Error> {
        for (actor, is_relevant) in record.overrides {
            if self.world.contains(actor) {
                self.world.set_override(player, actor, is_relevant)?;
            }
        }
        record.groups.into_iter().try_for_each(|group| self.world.join_group(player, group))?;
        let (authority, cx) = self.world.as_authority_mut();
        let scene = authority.scene_mut();
        for actor in record.predicted {
            scene.predicted_mut().set_named(player, actor, true)?;
        }
        if record.prediction_distance.is_some() {
            scene.predicted_mut().set_distance(player, record.prediction_distance)?;
        }
        scene.restore_view(&cx.store, player, (record.viewers, record.last_pawn_location))
    }

    /// Ties that have merged can be larger than one step takes, so each step repeats the first actor.
    /// That also makes a tie of one that is alone.
    fn tie(&mut self, step: TieStep, actors: &[ActorId]) -> Result<(), Error> {
        let (authority, cx) = self.world.as_authority_mut();
        let actors = Vec::from_iter(actors.iter().copied().filter(|&id| cx.store.live(id).is_ok()));
        let ties = authority.journal_mut().ties_mut();
        actors.chunks(MAX_TIED_ACTORS - 1).try_for_each(|some| {
            ties.push(&cx.store.actors, step, some.iter().chain(&actors[..1]).copied())
        })
    }

    fn finish(self, placed: impl Iterator<Item = ActorId>) -> Vec<String> {
        let matched =
            self.types.iter().filter_map(|it| it.ours.as_ref()).filter(|(kept, _)| kept.has_state);
        let known = matched.map(|(kept, bound)| {
            (
                kept.code.clone(),
                bound.known_fields().map(|at| kept.code.fields[at].name()).collect(),
            )
        });
        self.world.expect_set_ups(SetUps::new(known.collect(), placed));
        self.differences
    }
}
