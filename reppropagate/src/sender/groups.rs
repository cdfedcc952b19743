//! Sorting a connection's tied actors into *groups*: those that ties connect in this tick.

use super::channels::Map;
use crate::source::LastingId;
use repnet_netcore::ActorId;
use repnet_netcore::memory::Trim;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    /// Nothing in it is pending.
    Idle,
    Due,
    /// Some of it travels in pieces, and the rest follows once that has arrived.
    Waiting,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    actor: ActorId,
    /// One that has gone from the connection only links others.
    channel: Option<u32>,
    parent: u32,
    group: u32,
}

/// A disjoint-set forest over actors, and the groups that it comes to.
#[derive(Debug, Default)]
pub(super) struct Groups {
    node_of: Map<ActorId, u32>,
    nodes: Vec<Node>,
    /// The root of the tie that is being joined.
    joining: Option<u32>,
    lasting: Map<LastingId, ()>,
    /// Each node's root, channel and place, in that order.
    sorted: Vec<(u32, Option<u32>, u32)>,
    channels: Vec<u32>,
    groups: Vec<(Range<usize>, Turn)>,
}

impl Groups {
    pub(super) fn clear(&mut self) {
        self.node_of.clear();
        self.nodes.clear();
        self.lasting.clear();
        self.channels.clear();
        self.groups.clear();
    }

    /// The actors that [join](Self::join) from now on go in one group.
    pub(super) fn begin_tie(&mut self) {
        self.joining = None;
    }

    pub(super) fn join(&mut self, actor: ActorId, channel: Option<u32>) {
        let node = *self.node_of.entry(actor).or_insert_with(|| {
            let parent = self.nodes.len() as u32;
            self.nodes.push(Node { actor, channel, parent, group: 0 });
            parent
        });
        let root = self.root(node);
        self.nodes[root as usize].parent = *self.joining.get_or_insert(root);
    }

    pub(super) fn contains(&self, actor: ActorId) -> bool {
        self.node_of.contains_key(&actor)
    }

    /// The actor that was the `nth` to join.
    pub(super) fn joined(&self, nth: usize) -> Option<ActorId> {
        self.nodes.get(nth).map(|node| node.actor)
    }

    /// Whether this lasting tie has not come up yet.
    pub(super) fn is_first_sight(&mut self, tie: LastingId) -> bool {
        self.lasting.insert(tie, ()).is_none()
    }

    /// Ends the joining. `turn` is asked once for each group.
    pub(super) fn finish(&mut self, mut turn: impl FnMut(&[u32]) -> Turn) {
        self.sorted.clear();
        for node in 0..self.nodes.len() as u32 {
            let root = self.root(node);
            self.sorted.push((root, self.nodes[node as usize].channel, node));
        }
        self.sorted.sort_unstable();
        for group in self.sorted.chunk_by(|a, b| a.0 == b.0) {
            let start = self.channels.len();
            for &(_, channel, node) in group {
                self.channels.extend(channel);
                self.nodes[node as usize].group = self.groups.len() as u32;
            }
            self.groups.push((start..self.channels.len(), turn(&self.channels[start..])));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.groups.len()
    }

    pub(super) fn all_channels(&self) -> &[u32] {
        &self.channels
    }

    pub(super) fn find(&self, actor: ActorId) -> Option<usize> {
        Some(self.nodes[*self.node_of.get(&actor)? as usize].group as usize)
    }

    /// In ascending order.
    pub(super) fn channels(&self, group: usize) -> &[u32] {
        &self.channels[self.groups[group].0.clone()]
    }

    pub(super) fn turn(&self, group: usize) -> Turn {
        self.groups[group].1
    }

    pub(super) fn set_turn(&mut self, group: usize, turn: Turn) {
        self.groups[group].1 = turn;
    }

    pub(super) fn due(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&group| self.turn(group) == Turn::Due)
    }

    pub(super) fn node_bytes(&self) -> usize {
        size_of_val(&*self.nodes)
    }

    pub(super) fn trim(&mut self, trim: Trim) {
        trim.map(&mut self.node_of);
        trim.vec(&mut self.nodes);
        trim.map(&mut self.lasting);
        trim.vec(&mut self.sorted);
        trim.vec(&mut self.channels);
        trim.vec(&mut self.groups);
    }

    fn root(&mut self, mut node: u32) -> u32 {
        while let parent = self.nodes[node as usize].parent
            && parent != node
        {
            let grandparent = self.nodes[parent as usize].parent;
            self.nodes[node as usize].parent = grandparent;
            node = grandparent;
        }
        node
    }
}
