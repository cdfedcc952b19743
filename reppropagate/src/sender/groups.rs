//! Sorting a connection's tied channels into *groups*: those that ties connect in this tick.

use super::channels::Map;
use crate::source::LastingId;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    /// Nothing in it is pending.
    Idle,
    Due,
    /// Some of it travels in pieces, and the rest follows once that has arrived.
    Waiting,
}

/// A disjoint-set forest over channels, and the groups that it comes to.
#[derive(Debug, Default)]
pub(super) struct Groups {
    node_of: Map<u32, u32>,
    /// Each node's channel and its parent.
    nodes: Vec<(u32, u32)>,
    lasting: Map<LastingId, ()>,
    /// Each node's root and channel, in that order.
    sorted: Vec<(u32, u32)>,
    channels: Vec<u32>,
    groups: Vec<(Range<usize>, Turn)>,
    /// By node.
    group_of: Vec<u32>,
}

impl Groups {
    pub(super) fn clear(&mut self) {
        self.node_of.clear();
        self.nodes.clear();
        self.lasting.clear();
        self.channels.clear();
        self.groups.clear();
    }

    /// Puts these channels in one group.
    pub(super) fn join(&mut self, channels: impl Iterator<Item = u32>) {
        let mut first = None;
        for channel in channels {
            let node = *self.node_of.entry(channel).or_insert_with(|| {
                self.nodes.push((channel, self.nodes.len() as u32));
                self.nodes.len() as u32 - 1
            });
            let root = self.root(node);
            self.nodes[root as usize].1 = *first.get_or_insert(root);
        }
    }

    /// The channel that was the `nth` to be joined.
    pub(super) fn joined(&self, nth: usize) -> Option<u32> {
        self.nodes.get(nth).map(|&(channel, _)| channel)
    }

    /// Whether this lasting tie has not come up yet.
    pub(super) fn is_first_sight(&mut self, tie: LastingId) -> bool {
        self.lasting.insert(tie, ()).is_none()
    }

    /// Ends the joining. `turn` is asked once for each group.
    pub(super) fn finish(&mut self, mut turn: impl FnMut(&[u32]) -> Turn) {
        self.sorted.clear();
        for node in 0..self.nodes.len() {
            let root = self.root(node as u32);
            self.nodes[node].1 = root;
            self.sorted.push((root, self.nodes[node].0));
        }
        self.sorted.sort_unstable();
        self.group_of.resize(self.nodes.len(), 0);
        for group in self.sorted.chunk_by(|a, b| a.0 == b.0) {
            let start = self.channels.len();
            self.channels.extend(group.iter().map(|&(_, channel)| channel));
            self.group_of[group[0].0 as usize] = self.groups.len() as u32;
            self.groups.push((start..self.channels.len(), turn(&self.channels[start..])));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.groups.len()
    }

    pub(super) fn all_channels(&self) -> &[u32] {
        &self.channels
    }

    pub(super) fn find(&self, channel: u32) -> Option<usize> {
        let root = self.nodes[*self.node_of.get(&channel)? as usize].1;
        Some(self.group_of[root as usize] as usize)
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

    fn root(&mut self, mut node: u32) -> u32 {
        while let parent = self.nodes[node as usize].1
            && parent != node
        {
            let grandparent = self.nodes[parent as usize].1;
            self.nodes[node as usize].1 = grandparent;
            node = grandparent;
        }
        node
    }
}
