use std::collections::VecDeque;
use std::iter::successors;

use repnet_netcore::memory::{Peak, Trim, shrink_map_if_sparse};

use crate::actor::{Actor, Basis, Flags};
use crate::forest::Forest;
use crate::grid::Grid;
use crate::levels::Levels;
use crate::members::Members;
use crate::player::Player;
use crate::viewer::Eye;
use crate::{
    ActorIndex, Group, LevelId, Location, Map, PlayerId, RelevancyConfig, RelevancyError, Scope,
    Set, Sight, Viewer,
};

/// The most that an actor takes in one list or map.
const LISTED_BYTES: usize = size_of::<(ActorIndex, Box<[Group]>)>();

/// All that the game has said, and what follows from it for every connection alike.
///
/// An update only reads this, so connections can be updated in any order.
#[derive(Debug)]
pub(crate) struct Scene {
    pub(crate) config: RelevancyConfig,
    pub(crate) actors: Vec<Actor>,
    pub(crate) owners: Forest,
    pub(crate) attachments: Forest,
    pub(crate) instigators: Forest,
    pub(crate) groups: Map<ActorIndex, Box<[Group]>>,
    pub(crate) group_players: Members<Group, PlayerId>,
    /// The players that have an override for each actor.
    pub(crate) overriders: Members<ActorIndex, PlayerId>,
    pub(crate) levels: Levels,
    pub(crate) players: Map<PlayerId, Player>,
    /// For each view target, the players who view it, perhaps more than once.
    pub(crate) watchers: Map<ActorIndex, Vec<PlayerId>>,
    /// Every actor with a location.
    pub(crate) grid: Grid,
    /// The actors whose basis reaches everyone.
    pub(crate) everywhere: Set<ActorIndex>,
    /// Rows to judge again in the next update, for a reason other than movement.
    pub(crate) changed: Vec<ActorIndex>,
    pub(crate) rewired: Vec<ActorIndex>,
    unresolved: Vec<ActorIndex>,
    /// How many rows hold an actor.
    alive: usize,
    /// The lists and maps follow how many actors there are, and the tables follow the highest row.
    alive_peak: Peak,
    rows_peak: Peak,
}

impl Scene {
    pub(crate) fn new(config: RelevancyConfig) -> Self {
        Self {
            grid: Grid::new(config.default_cull_distance),
            config,
            actors: Vec::new(),
            owners: Forest::default(),
            attachments: Forest::default(),
            instigators: Forest::default(),
            groups: Map::default(),
            group_players: Members::default(),
            overriders: Members::default(),
            levels: Levels::default(),
            players: Map::default(),
            watchers: Map::default(),
            everywhere: Set::default(),
            changed: Vec::new(),
            rewired: Vec::new(),
            unresolved: Vec::new(),
            alive: 0,
            alive_peak: Peak::default(),
            rows_peak: Peak::default(),
        }
    }

    #[inline]
    pub(crate) fn actor(&self, actor: ActorIndex) -> Result<&Actor, RelevancyError> {
        let row = self.actors.get(actor.row());
        row.filter(|row| row.is(Flags::ALIVE)).ok_or(RelevancyError::NoSuchActor { actor })
    }

    #[inline]
    pub(crate) fn actor_mut(&mut self, actor: ActorIndex) -> Result<&mut Actor, RelevancyError> {
        let row = self.actors.get_mut(actor.row());
        row.filter(|row| row.is(Flags::ALIVE)).ok_or(RelevancyError::NoSuchActor { actor })
    }

    #[inline]
    pub(crate) fn player(&self, player: PlayerId) -> Result<&Player, RelevancyError> {
        self.players.get(&player).ok_or(RelevancyError::NoSuchPlayer { player })
    }

    pub(crate) fn player_mut(&mut self, player: PlayerId) -> Result<&mut Player, RelevancyError> {
        self.players.get_mut(&player).ok_or(RelevancyError::NoSuchPlayer { player })
    }

    #[inline]
    pub(crate) fn level(&self, actor: ActorIndex) -> Option<LevelId> {
        self.actors.get(actor.row())?.is(Flags::IN_LEVEL).then(|| self.levels.of(actor))?
    }

    /// Where a viewer measures distances from.
    #[inline]
    pub(crate) fn eye(&self, viewer: &Viewer) -> Option<Location> {
        viewer.location.or_else(|| self.actors[viewer.target?.row()].location())
    }

    pub(crate) fn sight(&self, player: &Player, viewer: &Viewer, actor: ActorIndex) -> Sight {
        Eye::new(self, player.id, viewer).sight(actor, &self.actors[actor.row()])
    }

    /// Whom rule 2 or 4 points at, whether that makes a loop or not.
    pub(crate) fn deferral(&self, actor: ActorIndex) -> Option<ActorIndex> {
        let row = &self.actors[actor.row()];
        match (row.scope, self.relevancy_owner(actor)) {
            (Scope::Always, _) => None,
            (_, Some(owner)) => Some(owner),
            (Scope::OwnerOnly, None) => None,
            (_, None) => self.attachments.parent(actor).filter(|&parent| {
                row.is(Flags::ON_SOCKET) || self.owners.parent(actor) == Some(parent)
            }),
        }
    }

    /// The owner of an actor that uses its owner's relevancy.
    #[inline]
    pub(crate) fn relevancy_owner(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.actors[actor.row()].is(Flags::USES_OWNER).then(|| self.owners.parent(actor))?
    }

    /// The priority that counts for an actor.
    #[inline]
    pub(crate) fn priority(&self, mut actor: ActorIndex) -> f32 {
        while let Some(owner) = self.relevancy_owner(actor) {
            actor = owner;
        }
        self.actors[actor.row()].priority
    }

    fn deferrals(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        successors(Some(actor), |&link| self.deferral(link))
    }

    /// The deferrals from `actor` to `last`, both included.
    pub(crate) fn chain(
        &self,
        actor: ActorIndex,
        last: ActorIndex,
    ) -> impl Iterator<Item = ActorIndex> {
        successors(Some(actor), move |&link| (link != last).then(|| self.deferral(link))?)
    }

    /// Where the actor's deferrals end. In a loop that is the first actor to defer by rule 4.
    pub(crate) fn decider(&self, actor: ActorIndex) -> ActorIndex {
        // Floyd's search: a walk at double speed ends, or meets the slow one inside the loop.
        let mut race = self.deferrals(actor).zip(self.deferrals(actor).step_by(2)).skip(1);
        let Some((meeting, _)) = race.find(|(slow, fast)| slow == fast) else {
            return self.deferrals(actor).last().unwrap_or(actor);
        };
        let from_both = self.deferrals(actor).zip(self.deferrals(meeting));
        let mut in_loop = from_both.filter(|(a, b)| a == b).map(|(link, _)| link);
        in_loop
            .find(|&link| self.relevancy_owner(link).is_none())
            .expect("a walk around a loop never ends, and owners alone make no loop")
    }

    /// The actors that `actor` owns or carries directly, once each.
    fn dependants(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        let not_owned = move |&carried: &_| self.owners.parent(carried) != Some(actor);
        self.owners.children(actor).chain(self.attachments.children(actor).filter(not_owned))
    }

    /// The actors whose leader `actor` is.
    pub(crate) fn followers(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        self.dependants(actor)
            .filter(move |other| self.actors[other.row()].follows() == Some(actor))
    }

    pub(crate) fn mark_changed(&mut self, actor: ActorIndex) {
        if self.actors[actor.row()].raise(Flags::IN_CHANGED) {
            self.changed.push(actor);
        }
    }

    /// Queues `root` and all that it owns for `drain_rewired`.
    pub(crate) fn mark_rewired(&mut self, root: ActorIndex) {
        for actor in self.owners.subtree(root) {
            if self.actors[actor.row()].raise(Flags::IN_REWIRED) {
                self.rewired.push(actor);
            }
        }
    }

    /// Passes the owning player down from `root`, whose owner or player has changed.
    pub(crate) fn resolve_owners(&mut self, root: ActorIndex) {
        self.mark_rewired(root);
        let mut next = Some(root);
        while let Some(actor) = next {
            let owner = self.owners.parent(actor);
            let player = owner.and_then(|owner| self.actors[owner.row()].owning_player());
            let row = &mut self.actors[actor.row()];
            if !row.is(Flags::CONTROLLER) {
                row.flags.set(Flags::HAS_PLAYER, player.is_some());
                row.player = player.unwrap_or_default();
            }
            self.mark_changed(actor);
            next = self.owners.after(actor, root);
        }
    }

    /// Works out again whom `root` defers to, and likewise for every chain that passes through it.
    pub(crate) fn resolve_deferrals(&mut self, root: ActorIndex) {
        let mut unresolved = std::mem::take(&mut self.unresolved);
        unresolved.push(root);
        // Unless the chain runs into a loop, all that pass through the root end where it does.
        let shared_end = Some(self.decider(root)).filter(|&end| self.deferral(end).is_none());
        while let Some(actor) = unresolved.pop() {
            let decider = shared_end.unwrap_or_else(|| self.decider(actor));
            let leader = self.deferral(actor).filter(|_| decider != actor);
            let private =
                [actor, decider].iter().any(|a| self.actors[a.row()].scope == Scope::OwnerOnly);
            let row = &mut self.actors[actor.row()];
            if row.is(Flags::PRIVATE) != private {
                row.flags.set(Flags::PRIVATE, private);
                self.mark_changed(actor);
            }
            self.set_basis(actor, leader);
            let defers = |&other: &_| other != root && self.deferral(other) == Some(actor);
            unresolved.extend(self.dependants(actor).filter(defers));
        }
        self.unresolved = unresolved;
    }

    /// Works out the basis again after a change that cannot bear on any chain.
    pub(crate) fn resolve_basis(&mut self, actor: ActorIndex) {
        self.set_basis(actor, self.actors[actor.row()].follows());
    }

    fn set_basis(&mut self, actor: ActorIndex, leader: Option<ActorIndex>) {
        let row = &mut self.actors[actor.row()];
        let basis = match row.scope {
            Scope::Always => Basis::Always,
            _ if leader.is_some() => Basis::Follows,
            Scope::OwnerOnly => Basis::Withheld,
            _ if row.is_concealed() => Basis::Withheld,
            _ if row.slot.is_none() => Basis::Nowhere,
            _ if self.config.distance_relevancy => Basis::Ranged,
            _ => Basis::Unranged,
        };
        if (row.basis, row.follows()) == (basis, leader) {
            return;
        }
        let old = std::mem::replace(&mut row.basis, basis);
        row.leader = leader.unwrap_or_default();
        if basis.reaches_everyone() {
            self.everywhere.insert(actor);
        } else if old.reaches_everyone() {
            self.everywhere.remove(&actor);
        }
        if old == Basis::Ranged || basis == Basis::Ranged {
            self.reindex(actor, self.actors[actor.row()].location());
        }
        self.mark_changed(actor);
    }

    /// Has those who are near an actor judge it again, since its groups or its level have changed.
    pub(crate) fn regate(&mut self, actor: ActorIndex) {
        self.reindex(actor, self.actors[actor.row()].location());
        self.mark_changed(actor);
    }

    /// Gives the actor the slot in the grid that fits its basis, its cull distance, its groups and
    /// `location`.
    pub(crate) fn reindex(&mut self, actor: ActorIndex, location: Option<Location>) {
        let row = &mut self.actors[actor.row()];
        if let Some(slot) = row.slot {
            self.grid.vacate(slot);
        }
        let range_squared =
            if row.basis == Basis::Ranged { row.cull_distance_squared } else { 0.0 };
        let groups = (row.is(Flags::GROUPED) && range_squared > 0.0).then(|| &*self.groups[&actor]);
        let space = if let Some(&[only]) = groups { Some(only) } else { None };
        row.slot = location.map(|at| self.grid.place(actor, (at, space), range_squared));
        row.point = location.unwrap_or_default();
    }

    /// Fills a vacant row.
    pub(crate) fn add_actor(&mut self, actor: ActorIndex) {
        if self.actors.len() <= actor.row() {
            self.actors.resize(actor.row() + 1, Actor::default());
        }
        let row = &mut self.actors[actor.row()];
        row.flags |= Flags::ALIVE | Flags::COLLIDES;
        row.cull_distance_squared = self.config.default_cull_distance.max(0.0).powi(2);
        row.priority = 1.0;
        row.basis = Basis::Nowhere;
        self.mark_changed(actor);
        self.alive += 1;
        self.alive_peak.note(self.alive * LISTED_BYTES);
    }

    /// Vacates the row of an actor that no chain or player names.
    pub(crate) fn remove_actor(&mut self, actor: ActorIndex) {
        self.reindex(actor, None);
        self.groups.remove(&actor);
        if self.actors[actor.row()].is(Flags::IN_LEVEL) {
            self.levels.put(actor, None);
        }
        self.everywhere.remove(&actor);
        let row = &mut self.actors[actor.row()];
        *row = Actor { flags: row.flags & Flags::IN_QUEUES, ..Actor::default() };
        self.alive -= 1;
    }

    pub(crate) fn remove_from_chains(&mut self, actor: ActorIndex) {
        while let Some(owned) = self.owners.first_child(actor) {
            self.link_owner(owned, None);
        }
        while let Some(carried) = self.attachments.first_child(actor) {
            self.link_parent(carried, None, false);
        }
        while let Some(instigated) = self.instigators.first_child(actor) {
            self.link_instigator(instigated, None);
        }
        self.owners.set_parent(actor, None);
        self.attachments.set_parent(actor, None);
        self.instigators.set_parent(actor, None);
    }

    pub(crate) fn check_link(
        &self,
        forest: &Forest,
        actor: ActorIndex,
        above: ActorIndex,
        cycle: RelevancyError,
    ) -> Result<(), RelevancyError> {
        self.actor(above)?;
        let limit = self.config.max_chain;
        if forest.is_at_or_under(above, actor) {
            Err(cycle)
        } else if forest.chain_through(actor, above) > limit as usize {
            Err(RelevancyError::ChainTooLong { limit })
        } else {
            Ok(())
        }
    }

    pub(crate) fn link_owner(&mut self, actor: ActorIndex, owner: Option<ActorIndex>) {
        if self.owners.parent(actor) != owner {
            self.owners.set_parent(actor, owner);
            self.resolve_owners(actor);
            self.resolve_deferrals(actor);
        }
    }

    pub(crate) fn link_parent(
        &mut self,
        actor: ActorIndex,
        parent: Option<ActorIndex>,
        socket: bool,
    ) {
        self.actors[actor.row()].flags.set(Flags::ON_SOCKET, socket);
        self.attachments.set_parent(actor, parent);
        self.resolve_deferrals(actor);
    }

    pub(crate) fn link_instigator(&mut self, actor: ActorIndex, instigator: Option<ActorIndex>) {
        if self.instigators.parent(actor) != instigator {
            self.instigators.set_parent(actor, instigator);
            self.mark_changed(actor);
        }
    }

    /// Empties `changed`, and warns once of each actor in it that nobody can find.
    pub(crate) fn end_changes(&mut self, warnings: &mut VecDeque<ActorIndex>) {
        self.levels.end_changes();
        for actor in self.changed.drain(..) {
            let row = &mut self.actors[actor.row()];
            row.flags.remove(Flags::IN_CHANGED);
            let is_lost = row.basis == Basis::Nowhere && row.scope != Scope::Nobody;
            if is_lost && row.raise(Flags::WARNED) && row.raise(Flags::IN_WARNINGS) {
                warnings.push_back(actor);
            }
        }
    }

    /// Ends a period, just after an update. Returns how far it trimmed its lists of actors.
    pub(crate) fn trim(&mut self, warnings: &mut VecDeque<ActorIndex>) -> Option<Trim> {
        debug_assert!(self.changed.is_empty(), "an update empties it");
        // The game need not drain these two, and they must not keep a vacant row for ever.
        let mut stays_listed = |actor: &ActorIndex, queue: Flags| {
            let row = &mut self.actors[actor.row()];
            row.flags.set(queue, row.is(Flags::ALIVE));
            row.is(Flags::ALIVE)
        };
        self.rewired.retain(|actor| stays_listed(actor, Flags::IN_REWIRED));
        warnings.retain(|actor| stays_listed(actor, Flags::IN_WARNINGS));

        self.rows_peak.note(size_of_val(&self.actors[..]));
        let rows =
            self.actors.iter().rposition(|row| row.is(Flags::ALIVE)).map_or(0, |row| row + 1);
        self.actors.truncate(rows);
        if let Some(trim) = self.rows_peak.end_period(size_of_val(&self.actors[..])) {
            trim.vec(&mut self.actors);
            for forest in [&mut self.owners, &mut self.attachments, &mut self.instigators] {
                forest.trim(rows, trim);
            }
        }

        self.levels.trim();
        self.group_players.trim();
        self.overriders.trim();
        shrink_map_if_sparse(&mut self.players);
        shrink_map_if_sparse(&mut self.watchers);
        self.players.values_mut().for_each(|player| shrink_map_if_sparse(&mut player.overrides));
        let trim = self.alive_peak.end_period(self.alive * LISTED_BYTES)?;
        for list in [&mut self.changed, &mut self.rewired, &mut self.unresolved] {
            trim.vec(list);
        }
        trim.deque(warnings);
        trim.map(&mut self.groups);
        trim.set(&mut self.everywhere);
        Some(trim)
    }

    pub(crate) fn entries(&self) -> usize {
        let forests = [&self.owners, &self.attachments, &self.instigators];
        self.actors.iter().filter(|row| row.is(Flags::ALIVE)).count()
            + forests.map(Forest::entries).iter().sum::<usize>()
            + self.groups.len()
            + self.group_players.entries()
            + self.overriders.entries()
            + self.levels.entries()
            + self.players.values().map(Player::entries).sum::<usize>()
            + self.watchers.len()
            + self.grid.entries()
            + self.everywhere.len()
    }
}
