use crate::Error;
use crate::store::{Hierarchy, Links, Store};
use repnet_netcore::{ActorId, ActorIndex};

/// A client has few actors of its own and keeps no graph of them, so it walks their links.
#[derive(Debug)]
pub(super) struct OwnLinks {
    pub(super) max_chain: u32,
}

impl OwnLinks {
    fn check_chain(
        &self,
        store: &Store,
        actor: ActorIndex,
        first: Option<ActorIndex>,
        above: fn(Links) -> Option<ActorId>,
        cycle: Error,
    ) -> Result<(), Error> {
        let next = |&link: &_| store.actors.find_readable(above(store.links(link))?);
        let mut chain = std::iter::successors(first, next).zip(0..);
        match chain.find(|&(link, depth)| link == actor || depth >= self.max_chain) {
            Some((link, _)) if link == actor => Err(cycle),
            Some(_) => Err(Error::ChainTooLong { limit: self.max_chain }),
            None => Ok(()),
        }
    }
}

impl Hierarchy for OwnLinks {
    fn set_owner(
        &mut self,
        store: &Store,
        actor: ActorIndex,
        owner: Option<ActorIndex>,
    ) -> Result<(), Error> {
        self.check_chain(store, actor, owner, |links| links.owner, Error::OwnerCycle)
    }

    fn set_parent(
        &mut self,
        store: &Store,
        actor: ActorIndex,
        parent: Option<ActorIndex>,
        _: Option<u16>,
    ) -> Result<(), Error> {
        self.check_chain(store, actor, parent, |links| links.parent, Error::AttachmentCycle)
    }

    fn dependants(&self, store: &Store, actor: ActorIndex) -> Vec<ActorIndex> {
        let id = Some(store.actors[actor].id);
        let linked = store.columns.of::<Links>().into_iter().flat_map(|column| column.iter());
        let below = linked.filter(|(_, links)| links.owner == id || links.parent == id);
        below
            .map(|(below, _)| below)
            .filter(|&below| !store.actors[below].life().is_replicated())
            .collect()
    }
}
