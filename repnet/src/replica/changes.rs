use repnet_netcore::memory::Peak;
use repnet_netcore::{ActorIndex, sorted};
use repnet_reppropagate::ComponentId;

/// The components that the last receive wrote or removed. Keeping it costs a push for each, and
/// all sorting is left to whoever asks.
#[derive(Debug, Default)]
pub(super) struct Changes {
    /// By component. An actor can be there once for each update.
    actors: Vec<Vec<ActorIndex>>,
    /// Those whose list is not empty.
    components: Vec<ComponentId>,
    peak: Peak,
}

impl Changes {
    pub(super) fn new(components: usize) -> Self {
        Self { actors: vec![Vec::new(); components], ..Self::default() }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        for component in self.components.drain(..) {
            let list = &mut self.actors[component.row()];
            self.peak.note(size_of_val(&list[..]));
            list.clear();
        }
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(0) {
            self.actors.iter_mut().for_each(|list| trim.vec(list));
        }
    }

    /// The list to add at least one actor to, of the `rows` that there are.
    #[inline]
    pub(super) fn list(&mut self, component: ComponentId, rows: usize) -> &mut Vec<ActorIndex> {
        let list = &mut self.actors[component.row()];
        if list.is_empty() {
            self.components.push(component);
        } else if list.len() > 4 * rows {
            // One receive can bring any number of ticks.
            drop_repeats(list);
        }
        list
    }

    /// Each actor once, for one component or for all.
    pub(super) fn actors(&self, component_row: Option<usize>) -> Vec<ActorIndex> {
        let mut actors = match component_row {
            Some(row) => self.actors.get(row).cloned().unwrap_or_default(),
            None => self.components.iter().flat_map(|id| &self.actors[id.row()]).copied().collect(),
        };
        drop_repeats(&mut actors);
        actors
    }
}

#[inline(never)]
pub(super) fn drop_repeats(actors: &mut Vec<ActorIndex>) {
    sorted::sort_in_place(actors, Ord::cmp);
    actors.dedup();
}
