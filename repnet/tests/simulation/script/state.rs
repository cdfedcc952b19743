//! Writes to components, collections and sub-objects.

use super::is_ordinary;
use crate::game::{Bag, Body, Item, Secrets};
use crate::model::{PlainBag, PlainBody};
use crate::run::{Run, Shared};
use repnet::Scope;

impl Run {
    pub(super) fn step(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.body.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let body = model.edit(key).body.as_mut()?;
        match dice.below(4) {
            0 => body.position = dice.point(),
            axis => body.position[axis - 1] += dice.of([-4.0, -0.5, 0.5, 4.0]),
        }
        self.server.world_mut().get_mut::<Body>(id).unwrap().position = body.position;
        Some(())
    }

    pub(super) fn write_body(&mut self) -> Option<()> {
        let target = self.pick_actor(|_| true).map(|(_, id)| id);
        let (key, id) = self.pick_actor(|actor| actor.body.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let body = model.edit(key).body.as_mut()?;
        match dice.below(4) {
            0 => body.target = dice.of([target, target, None]),
            1 => body.name = dice.value().to_string(),
            _ => body.health = dice.value(),
        }
        let mut real = self.server.world_mut().get_mut::<Body>(id).unwrap();
        (real.target, real.name, real.health) = (body.target, body.name.clone(), body.health);
        Some(())
    }

    pub(super) fn write_secret(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.secrets.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let mut real = self.server.world_mut().get_mut::<Secrets>(id).unwrap();
        for _ in 0..dice.of([1, 1, 8]) {
            let (field, value) = (dice.below(Secrets::COUNT), dice.value());
            model.edit(key).secrets.as_mut()?[field] = value;
            real.set(field, value);
        }
        Some(())
    }

    /// Or replaces the one that it has.
    pub(super) fn add_component(&mut self) -> Option<()> {
        let (mut real, actor, dice) = self.change_actor(|_| true)?;
        match dice.below(4) {
            0 if is_ordinary(actor) => {
                let (position, health) = (dice.point(), dice.value());
                actor.body = Some(PlainBody { position, health, ..PlainBody::default() });
                real.insert(Body { position, health, ..Body::default() })
            }
            1 => {
                actor.secrets = Some([0; Secrets::COUNT]);
                real.insert(Secrets::default())
            }
            _ => {
                let lists =
                    [(); 2].map(|()| Vec::from_iter((0..dice.below(4)).map(|_| dice.value())));
                let [list, private] = lists.clone().map(Into::into);
                actor.bag = Some(PlainBag { lists, ..PlainBag::default() });
                real.insert(Bag { list, private, ..Bag::default() })
            }
        }
        .unwrap();
        Some(())
    }

    pub(super) fn remove_component(&mut self) -> Option<()> {
        let tick = self.shared.model.tick;
        let (mut real, actor, dice) = self.change_actor(|_| true)?;
        let component = dice.of([0, 1, 1, 2, 2]);
        let (had, was_removed) = match component {
            0 => (actor.body.take().is_some(), real.remove::<Body>().is_ok()),
            1 => (actor.bag.take().is_some(), real.remove::<Bag>().is_ok()),
            _ => (actor.secrets.take().is_some(), real.remove::<Secrets>().is_ok()),
        };
        assert_eq!(had, was_removed, "components: a removal went the wrong way");
        had.then(|| actor.removed_at[component] = tick)
    }

    pub(super) fn edit_list(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.bag.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let (mut bag, which) = (self.server.world_mut().get_mut::<Bag>(id).unwrap(), dice.below(2));
        let real = if which == 0 { &mut bag.list } else { &mut bag.private };
        let plain = &mut model.edit(key).bag.as_mut()?.lists[which];
        for _ in 0..dice.of([1, 1, 4]) {
            let (at, value) = (dice.below(plain.len() + 1), dice.value());
            match dice.below(9) {
                0 | 1 if at < plain.len() => assert_eq!(real.remove(at), plain.remove(at)),
                2 | 3 if at < plain.len() => (real[at], plain[at]) = (value, value),
                4 if at < plain.len() => (_, _) = (real.swap(0, at), plain.swap(0, at)),
                5 => (_, _) = (real.retain(|of| of % 3 > 0), plain.retain(|of| of % 3 > 0)),
                _ => (_, _) = (real.insert(at, value), plain.insert(at, value)),
            }
        }
        Some(())
    }

    pub(super) fn edit_map(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.bag.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let mut real = self.server.world_mut().get_mut::<Bag>(id).unwrap();
        let (plain, key, value) =
            (model.edit(key).bag.as_mut()?, dice.below(6) as u16, dice.value());
        match dice.below(10) {
            0 => (_, _) = (real.map.clear(), plain.map.clear()),
            1 | 2 => assert_eq!(real.map.remove(&key), plain.map.remove(&key)),
            3 => assert_eq!(real.set.remove(&key), plain.set.remove(&key)),
            4 | 5 => assert_eq!(real.set.insert(key), plain.set.insert(key)),
            _ => assert_eq!(real.map.insert(key, value), plain.map.insert(key, value)),
        }
        Some(())
    }

    pub(super) fn write_large_state(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.bag.is_some())?;
        let Shared { dice, model, .. } = &mut self.shared;
        let bytes = dice.of([0, 200, 1100, 3000]) + dice.below(100);
        let blob = dice.bytes(bytes);
        self.server.world_mut().get_mut::<Bag>(id).unwrap().blob = blob.clone();
        model.edit(key).bag.as_mut()?.blob = blob;
        Some(())
    }

    /// Makes more state due than a small budget carries in a second.
    pub(super) fn saturate(&mut self) -> Option<()> {
        for _ in 0..3 {
            let (mut real, actor, dice) =
                self.change_actor(|actor| actor.scope == Scope::Always)?;
            let blob = dice.bytes(3000);
            real.insert(Bag { blob: blob.clone(), ..Bag::default() }).unwrap();
            actor.bag = Some(PlainBag { blob, ..PlainBag::default() });
        }
        Some(())
    }

    pub(super) fn edit_sub_objects(&mut self) -> Option<()> {
        let has_some = !self.shared.dice.one_in(4);
        let (key, id) = self.pick_actor(|actor| !has_some || !actor.items.is_empty())?;
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        let items = &mut model.edit(key).items;
        let (at, value) = (dice.below(items.len() + 1), dice.value());
        match (items.get_mut(at), dice.below(3)) {
            (None, _) => {
                let added =
                    world.actor_mut(id).unwrap().add_sub_object(Item { charge: value, wear: 1 });
                items.push((added.unwrap(), [value, 1]));
            }
            (Some(_), 0) => _ = world.remove_sub_object::<Item>(items.remove(at).0).unwrap(),
            (Some((item, fields)), field) => {
                fields[field - 1] = value;
                let real = world.sub_object_mut::<Item>(*item).unwrap();
                [real.charge, real.wear] = *fields;
            }
        }
        Some(())
    }
}
