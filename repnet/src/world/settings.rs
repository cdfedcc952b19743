//! All that the game has set for one of the authority's actors, besides its components.

use super::actor_mut::{LastSubObject, UpdateRate};
use super::{ActorMut, World};
use crate::Error;
use crate::authority::Authority;
use crate::context::Context;
use crate::store::{AnyColumn, Column, Links, Possession, Settings, Store};
use repnet_netcore::{ActorId, ActorIndex, Location, PlayerId};
use repnet_relevancy::{Group, LevelId, Scope};

bitflags::bitflags! {
    /// A save holds these bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct SettingFlags: u8 {
        const HIDDEN = 1;
        const NO_COLLISION = 1 << 1;
        const USES_OWNER_RELEVANCY = 1 << 2;
        const AUTONOMOUS = 1 << 3;
        const OUTLIVES_PLAYER = 1 << 4;
        const REPLICATES_PHYSICS = 1 << 5;
        const CONTROLLER = 1 << 6;
        /// Its owner is its controller.
        const POSSESSED = 1 << 7;
    }
}

/// The default is what a new actor has.
#[derive(Debug, Default)]
pub(crate) struct ActorSettings {
    pub(crate) scope: Scope,
    pub(crate) flags: SettingFlags,
    /// `None` if a component has it.
    pub(crate) location: Option<Location>,
    pub(crate) cull_distance_squared: Option<f64>,
    pub(crate) priority: Option<f32>,
    pub(crate) updates_per_second: Option<f32>,
    pub(crate) owner: Option<ActorId>,
    pub(crate) instigator: Option<ActorId>,
    pub(crate) parent: Option<ActorId>,
    pub(crate) socket: Option<u16>,
    pub(crate) level: Option<LevelId>,
    pub(crate) groups: Vec<Group>,
    pub(crate) field_groups: Vec<Group>,
    pub(crate) chosen: Vec<PlayerId>,
    pub(crate) switches: Option<u16>,
    pub(crate) last_sub_object: Option<u32>,
    /// The columns of the components that are lent.
    pub(crate) lent: Vec<usize>,
}

/// Reads the settings of many actors, with the columns that they come from looked up once.
pub(crate) struct SettingsReader<'a> {
    authority: &'a Authority,
    store: &'a Store,
    default_cull_distance_squared: f64,
    located: Vec<&'a dyn AnyColumn>,
    links: Option<&'a Column<Links>>,
    possessions: Option<&'a Column<Possession>>,
    rates: Option<&'a Column<UpdateRate>>,
    sub_objects: Option<&'a Column<LastSubObject>>,
}

impl<'a> SettingsReader<'a> {
    pub(crate) fn new(authority: &'a Authority, Context { store, .. }: &'a Context) -> Self {
        let located = store.catalog.components.iter().filter(|component| component.has_location);
        let cull_distance = authority.scene().relevancy().config().default_cull_distance;
        Self {
            authority,
            store,
            default_cull_distance_squared: cull_distance * cull_distance,
            located: located.map(|component| &store.columns[component.id.into()]).collect(),
            links: store.columns.of(),
            possessions: store.columns.of(),
            rates: store.columns.of(),
            sub_objects: store.columns.of(),
        }
    }

    #[inline(always)]
    pub(crate) fn read(&self, actor: ActorIndex) -> ActorSettings {
        let (scene, Store { actors, catalog, .. }) = (self.authority.scene(), self.store);
        let (relevancy, settings) = (scene.relevancy(), actors[actor].settings);
        let links = self.links.and_then(|all| all.get(actor)).copied().unwrap_or_default();
        let possession = self.possessions.and_then(|all| all.get(actor));
        let audience = scene.audience(actors, actor);
        let mut flags = SettingFlags::empty();
        flags.set(SettingFlags::HIDDEN, links.hidden);
        flags.set(SettingFlags::NO_COLLISION, relevancy.has_collision(actor) == Some(false));
        flags.set(
            SettingFlags::USES_OWNER_RELEVANCY,
            relevancy.uses_owner_relevancy(actor) == Some(true),
        );
        flags.set(SettingFlags::AUTONOMOUS, settings.contains(Settings::MARKED_AUTONOMOUS));
        flags.set(SettingFlags::OUTLIVES_PLAYER, settings.contains(Settings::OUTLIVES_PLAYER));
        flags.set(SettingFlags::REPLICATES_PHYSICS, audience.is_some_and(|it| it.physics));
        flags.set(SettingFlags::CONTROLLER, possession.is_some_and(|it| it.is_controller));
        flags.set(SettingFlags::POSSESSED, possession.is_some_and(|it| it.controller.is_some()));
        let has_field = self.located.iter().any(|column| column.contains(actor));
        let is_own_distance = |squared: &f64| *squared != self.default_cull_distance_squared;
        let lent = catalog.loan_keys(actor).filter(|&key| self.authority.loans().is_lent(key));
        ActorSettings {
            scope: relevancy.scope(actor).unwrap_or_default(),
            flags,
            location: relevancy.location(actor).filter(|_| !has_field),
            cull_distance_squared: relevancy.cull_distance_squared(actor).filter(is_own_distance),
            priority: relevancy
                .own_priority(actor)
                .filter(|_| settings.contains(Settings::OWN_PRIORITY)),
            updates_per_second: self.rates.and_then(|all| all.get(actor)?.0),
            owner: links.owner,
            instigator: links.instigator,
            parent: links.parent,
            socket: links.socket,
            level: relevancy.level(actor),
            groups: relevancy.groups(actor).to_vec(),
            field_groups: audience.map(|it| it.groups.to_vec()).unwrap_or_default(),
            chosen: audience.map(|it| it.chosen.clone()).unwrap_or_default(),
            switches: audience.map(|it| it.switches).filter(|&switches| switches != 0),
            last_sub_object: self.sub_objects.and_then(|all| Some(all.get(actor)?.0)),
            lent: lent.map(|key| catalog.lendables[key.lendable].component().row()).collect(),
        }
    }
}

impl ActorSettings {
    /// Gives them to a restored actor, whatever it has had. A link to an actor that is not there is left out.
    pub(crate) fn apply(&self, world: &mut World, index: ActorIndex) -> Result<(), Error> {
        let (authority, cx) = world.as_authority_mut();
        self.link(authority, cx, index)?;
        self.tune(world, index)?;
        self.choose_audience(world, index);
        let (authority, cx) = world.as_authority_mut();
        cx.store.actors[index].settings |= Settings::RESTORED;
        if let Some(saved) = self.last_sub_object {
            let last = cx.store.columns.edit::<LastSubObject>(index);
            last.0 = last.0.max(saved);
        }
        for key in cx.store.catalog.loan_keys(index) {
            let component = cx.store.catalog.lendables[key.lendable].component();
            if self.lent.contains(&component.row())
                && cx.store.columns[component.into()].contains(index)
            {
                authority.lending(cx).lend(key)?;
            } else {
                authority.lending(cx).take_back(key);
            }
        }
        Ok(())
    }

    pub(super) fn link(
        &self,
        authority: &mut Authority,
        cx: &mut Context,
        index: ActorIndex,
    ) -> Result<(), Error> {
        let store = &mut cx.store;
        let [owner, parent, instigator] =
            [self.owner, self.parent, self.instigator].map(|id| store.actors.find_live(id?));
        let relevancy = authority.scene_mut().relevancy_mut();
        relevancy.set_instigator(index, instigator).map_err(Error::relevancy)?;
        // It goes on naming an instigator that has ended.
        if store.links(index).instigator != self.instigator {
            store.columns.edit::<Links>(index).instigator = self.instigator;
        }
        let mut linker = authority.linker(store);
        if self.flags.contains(SettingFlags::CONTROLLER) {
            linker.make_controller(index);
        }
        linker.set_parent(index, parent.and(self.parent), parent.and(self.socket))?;
        match owner.filter(|_| self.flags.contains(SettingFlags::POSSESSED)) {
            Some(controller) => linker.possess(controller, index),
            None => {
                linker.end_possession(index);
                linker.set_owner(index, owner.and(self.owner))
            }
        }
    }

    fn tune(&self, world: &mut World, index: ActorIndex) -> Result<(), Error> {
        let (authority, cx) = world.as_authority_mut();
        let has_field = cx.store.location(index).is_some();
        let had_rate = cx.store.columns.get::<UpdateRate>(index).is_some();
        cx.store.actors[index].settings -= Settings::OWN_PRIORITY;
        authority.scene_mut().reset_priority(&cx.store, index);
        let relevancy = authority.scene_mut().relevancy_mut();
        relevancy.set_level(index, self.level).map_err(Error::relevancy)?;
        match self.location {
            _ if has_field => Ok(()),
            Some(location) => relevancy.set_location(index, location),
            None => relevancy.clear_location(index),
        }
        .map_err(Error::relevancy)?;
        let cull_distance = relevancy.config().default_cull_distance;

        let (mut actor, has) = (ActorMut { world, index }, |flag| self.flags.contains(flag));
        actor
            .set_scope(self.scope)?
            .set_cull_distance_squared(
                self.cull_distance_squared.unwrap_or(cull_distance * cull_distance),
            )?
            .set_groups(&self.groups)?
            .set_hidden(has(SettingFlags::HIDDEN))?
            .set_collision(!has(SettingFlags::NO_COLLISION))?
            .set_uses_owner_relevancy(has(SettingFlags::USES_OWNER_RELEVANCY))?
            .set_autonomous(has(SettingFlags::AUTONOMOUS))?
            .set_outlives_player(has(SettingFlags::OUTLIVES_PLAYER))?;
        if let Some(priority) = self.priority {
            actor.set_priority(priority)?;
        }
        if had_rate || self.updates_per_second.is_some() {
            actor.set_update_rate(self.updates_per_second)?;
        }
        Ok(())
    }

    fn choose_audience(&self, world: &mut World, index: ActorIndex) {
        let (authority, cx) = world.as_authority_mut();
        let physics = self.flags.contains(SettingFlags::REPLICATES_PHYSICS);
        let is_set =
            physics || self.switches.is_some() || self.field_groups.len() + self.chosen.len() > 0;
        if is_set || authority.scene().audience(&cx.store.actors, index).is_some() {
            let audience = authority.scene_mut().audience_mut(&mut cx.store.actors, index);
            (audience.physics, audience.switches) = (physics, self.switches.unwrap_or(0));
            (audience.groups, audience.chosen) =
                (self.field_groups[..].into(), self.chosen.clone());
            audience.chosen.sort_unstable();
        }
    }
}
