//! Telling the caller which updates a client has acknowledged.

use super::channels::{Detail, channel_at};
use crate::wire::{Stamp, ones};
use repnet_netcore::{ActorId, Tick};
use std::fmt;

/// Which acknowledged updates a [`Sender`](crate::Sender) gives a [`Receipt`] for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receipts {
    /// None, which costs nothing.
    #[default]
    Off,
    /// The first of each actor that enters.
    Spawns,
    /// Every one that is newer than the last of its actor.
    All,
}

/// Channels of one page, whose state of one tick a client has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Acknowledged {
    pub(super) stamp: Stamp,
    pub(super) page: usize,
    pub(super) spawns: u64,
    pub(super) updates: u64,
}

/// A client has acknowledged the state of some actors.
///
/// Each held actor has a *channel*, which is a small number. Those of a receipt are among 64 neighbours, so
/// that a caller can note them all at once.
#[derive(Clone, Copy)]
pub struct Receipt<'a> {
    pub(super) acknowledged: Acknowledged,
    pub(super) details: &'a [Detail],
}

impl Receipt<'_> {
    /// The tick of that state.
    #[inline]
    pub fn tick(&self) -> Tick {
        Tick::new(self.acknowledged.stamp - 1)
    }

    /// The channels for which it is the first since their actors entered.
    #[inline]
    pub fn spawns(&self) -> impl Iterator<Item = u32> {
        ones(self.acknowledged.spawns).map(|at| channel_at(self.acknowledged.page, at))
    }

    /// The other channels: a multiple of 64, and a bit for each from that on.
    #[inline]
    pub fn updates(&self) -> (u32, u64) {
        (channel_at(self.acknowledged.page, 0), self.acknowledged.updates)
    }

    /// The actor on one of its channels.
    #[inline]
    pub fn actor(&self, channel: u32) -> Option<ActorId> {
        self.details.get(channel as usize).map(|detail| detail.id)
    }
}

impl fmt::Debug for Receipt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
