//! Where the bytes go.
//!
//! Switch the profiler on with [`Server::set_profiling`](crate::Server::set_profiling) or
//! [`Client::set_profiling`](crate::Client::set_profiling). Each end accounts for what it sends.

mod item;
mod labels;
mod tally;

pub use item::{Item, Overhead};
pub(crate) use labels::{FROM_CLIENT, FROM_SERVER};
pub(crate) use tally::{Profiler, Tally};

use repnet_netcore::sorted;
use std::cmp::Reverse;
use std::fmt;

/// One line of a [`Profile`].
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    item: Item,
    bits: u64,
}

impl Row {
    /// What the bits were spent on.
    pub fn item(&self) -> &Item {
        &self.item
    }

    /// How many were sent, resends included.
    pub fn bits(&self) -> u64 {
        self.bits
    }
}

/// Every bit that was sent over some ticks, by what it was for. It prints as a table.
#[doc(alias = "NetworkProfiler", alias = "NetTrace")]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    rows: Vec<Row>,
    ticks: u64,
}

impl Profile {
    /// Rows of one item are added up.
    fn new(ticks: u64, mut rows: Vec<Row>) -> Self {
        rows.retain(|row| row.bits > 0);
        sort_by_item(&mut rows);
        rows.dedup_by(|row, first| {
            let is_same = row.item == first.item;
            first.bits = first.bits.saturating_add(if is_same { row.bits } else { 0 });
            is_same
        });
        sorted::sort_by_key(&mut rows, |row| Reverse(row.bits));
        Self { rows, ticks }
    }

    /// The largest comes first, and none is empty.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The bits that were spent on one item.
    pub fn bits_of(&self, item: &Item) -> u64 {
        self.rows.iter().find(|row| row.item == *item).map_or(0, Row::bits)
    }

    /// The sum of the rows, which is the size of all the datagrams.
    pub fn bytes(&self) -> u64 {
        self.rows.iter().map(Row::bits).fold(0, u64::saturating_add) / 8
    }

    /// How many sends it covers.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// Adds what another machine or connection sent over the same ticks.
    pub fn merge(&mut self, other: &Self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.extend_from_slice(&other.rows);
        *self = Self::new(self.ticks.max(other.ticks), rows);
    }

    /// What was sent after an `earlier` profile of the same run was taken.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let (mut rows, mut before) = (self.rows.clone(), earlier.rows.clone());
        sort_by_item(&mut before);
        for row in &mut rows {
            if let Ok(place) = before.binary_search_by(|old| old.item.cmp(&row.item)) {
                row.bits = row.bits.saturating_sub(before[place].bits);
            }
        }
        Self::new(self.ticks.saturating_sub(earlier.ticks), rows)
    }
}

fn sort_by_item(rows: &mut [Row]) {
    sorted::sort_by(rows, |one, other| one.item.cmp(&other.item));
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name_width = |row: &Row| row.item.to_string().chars().count();
        let width = self.rows.iter().map(name_width).fold("total".len(), usize::max);
        let (kind, bytes, per_tick, share) = ("kind", "bytes", "B per tick", "share");
        write!(f, "{:width$}  {kind:8}  {bytes:>13}  {per_tick:>11}  {share:>6}", "item")?;
        let (total, ticks) = (self.bytes() as f64, self.ticks.max(1) as f64);
        let mut line = |name: &dyn fmt::Display, kind: &str, bytes: f64| {
            let (per_tick, share) = (bytes / ticks, 100.0 * bytes / total.max(1.0));
            write!(f, "\n{name:width$}  {kind:8}  {bytes:13.1}  {per_tick:11.2}  {share:5.1}%")
        };
        for row in &self.rows {
            line(&row.item, row.item.kind(), row.bits as f64 / 8.0)?;
        }
        line(&"total", "", total)
    }
}
