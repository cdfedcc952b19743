use std::iter::successors;
use std::num::NonZeroU32;

use repnet_netcore::memory::Trim;

use crate::ActorIndex;

/// An optional actor in four bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Link(Option<NonZeroU32>);

impl Link {
    fn to(actor: ActorIndex) -> Self {
        Self(NonZeroU32::new(!actor.get()))
    }

    #[inline]
    fn get(self) -> Option<ActorIndex> {
        self.0.map(|inverted| ActorIndex::new(!inverted.get()))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Link,
    first_child: Link,
    next: Link,
    previous: Link,
}

/// One relation between actors (owner, attachment or instigator), readable in both directions.
///
/// The table grows only to the largest index that is ever linked.
#[derive(Debug, Default)]
pub(crate) struct Forest {
    nodes: Vec<Node>,
}

impl Forest {
    #[inline]
    fn node(&self, actor: ActorIndex) -> Node {
        self.nodes.get(actor.row()).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn parent(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.node(actor).parent.get()
    }

    pub(crate) fn first_child(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.node(actor).first_child.get()
    }

    pub(crate) fn children(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        successors(self.first_child(actor), |&child| self.node(child).next.get())
    }

    /// The actor, then its parent, and so on upward.
    #[inline]
    pub(crate) fn lineage(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        successors(Some(actor), |&below| self.parent(below))
    }

    #[inline]
    pub(crate) fn is_at_or_under(&self, actor: ActorIndex, root: ActorIndex) -> bool {
        self.lineage(actor).any(|above| above == root)
    }

    /// The root and all below it, parents before their children.
    pub(crate) fn subtree(&self, root: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        successors(Some(root), move |&actor| self.after(actor, root))
    }

    /// What comes after `actor` in the subtree of `root`.
    pub(crate) fn after(&self, actor: ActorIndex, root: ActorIndex) -> Option<ActorIndex> {
        self.first_child(actor).or_else(|| {
            let below_root = self.lineage(actor).take_while(|&above| above != root);
            below_root.filter_map(|above| self.node(above).next.get()).next()
        })
    }

    /// The links in the longest chain that would pass through `actor` if it hung from `parent`.
    pub(crate) fn chain_through(&self, actor: ActorIndex, parent: ActorIndex) -> usize {
        let depth = |below| self.lineage(below).take_while(|&above| above != actor).count();
        self.lineage(parent).count() + self.subtree(actor).map(depth).max().unwrap_or(0)
    }

    pub(crate) fn set_parent(&mut self, actor: ActorIndex, parent: Option<ActorIndex>) {
        self.unlink(actor);
        let Some(parent) = parent else { return };
        let rows = actor.max(parent).row() + 1;
        if self.nodes.len() < rows {
            self.nodes.resize(rows, Node::default());
        }
        let next = std::mem::replace(&mut self.nodes[parent.row()].first_child, Link::to(actor));
        if let Some(next) = next.get() {
            self.nodes[next.row()].previous = Link::to(actor);
        }
        let node = &mut self.nodes[actor.row()];
        (node.parent, node.next) = (Link::to(parent), next);
    }

    fn unlink(&mut self, actor: ActorIndex) {
        let Node { parent, next, previous, .. } = self.node(actor);
        let Some(parent) = parent.get() else { return };
        match previous.get() {
            Some(previous) => self.nodes[previous.row()].next = next,
            None => self.nodes[parent.row()].first_child = next,
        }
        if let Some(next) = next.get() {
            self.nodes[next.row()].previous = previous;
        }
        // Read only now: an actor that is its own instigator is its own child.
        let first_child = self.node(actor).first_child;
        self.nodes[actor.row()] = Node { first_child, ..Node::default() };
    }

    /// No actor from row `rows` on may be linked.
    pub(crate) fn trim(&mut self, rows: usize, trim: Trim) {
        self.nodes.truncate(rows);
        trim.vec(&mut self.nodes);
    }

    pub(crate) fn entries(&self) -> usize {
        let links = |node: &Node| [node.parent, node.first_child, node.next, node.previous];
        self.nodes.iter().filter(|node| links(node).iter().any(|link| link.0.is_some())).count()
    }
}
