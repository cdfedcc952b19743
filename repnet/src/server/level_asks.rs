//! Keeps a game that repeats an ask about a level from filling the control lane.
//!
//! A repeat cannot be left out, since the client's game may have overruled the first. So it waits
//! until the client has taken that, and a later one takes its place.

use crate::LeaveReason;
use crate::authority::LevelAsk;
use crate::session::{LevelNotice, ToClient};
use crate::wire::push_control;
use repnet_netcore::link::Link;
use repnet_rpc::CONTROL_LANE;
use std::collections::BTreeMap;

#[derive(Debug)]
struct Sent {
    is_wanted: bool,
    /// How many messages the client has taken once it has this one.
    count: u64,
}

#[derive(Debug, Default)]
pub(super) struct LevelAsks {
    /// This tick's, and the repeats that wait. Both are in the order of their numbers.
    new: Vec<LevelAsk>,
    waiting: Vec<LevelAsk>,
    /// The last for each name, until the client has taken it.
    on_their_way: BTreeMap<String, Sent>,
}

impl LevelAsks {
    pub(super) fn add(&mut self, ask: LevelAsk) {
        self.new.push(ask);
    }

    /// Whatever waits has one on its way.
    pub(super) fn is_empty(&self) -> bool {
        self.new.is_empty() && self.on_their_way.is_empty()
    }

    pub(super) fn send(&mut self, link: &mut Link) -> Result<(), LeaveReason> {
        let taken = link.taken_by_peer(CONTROL_LANE);
        self.on_their_way.retain(|_, sent| sent.count > taken);
        for ask in std::mem::take(&mut self.new) {
            let is_repeat = self.is_repeat(&ask);
            self.waiting.retain(|earlier| earlier.name != ask.name);
            self.waiting.push(ask);
            if !is_repeat {
                self.send_waiting(link)?;
            }
        }
        let may_wait = self.waiting.iter().all(|ask| self.is_repeat(ask));
        if may_wait { Ok(()) } else { self.send_waiting(link) }
    }

    fn is_repeat(&self, ask: &LevelAsk) -> bool {
        self.on_their_way.get(&ask.name).is_some_and(|sent| sent.is_wanted == ask.is_wanted)
    }

    /// All go together, since a client ignores an ask that comes after one with a higher number.
    fn send_waiting(&mut self, link: &mut Link) -> Result<(), LeaveReason> {
        for LevelAsk { name, number, is_wanted } in self.waiting.drain(..) {
            let notice = LevelNotice::Ask { name: name.clone(), number, is_wanted };
            match push_control(link, &ToClient::Level(notice)) {
                Ok(count) => _ = self.on_their_way.insert(name, Sent { is_wanted, count }),
                Err(_) if link.is_open() => return Err(LeaveReason::TooSlow),
                Err(_) => {}
            }
        }
        Ok(())
    }
}
