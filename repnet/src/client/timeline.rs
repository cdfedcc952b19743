//! A client's part in keeping time and sending input.

use super::Client;
use crate::World;
use crate::wire::{Packer, Section};
use std::time::Duration;

impl Client {
    pub(super) fn keep_time(&mut self) {
        let link = self.dialer.connection().map(|connection| connection.link());
        let round_trip = link.filter(|link| link.is_open()).map(|link| link.round_trip());
        self.world.advance_clock(round_trip);
    }
}

/// Starts the tick's first packet with the inputs. They do not wait for the budget.
pub(super) fn push_inputs(world: &mut World, packer: &mut Packer<'_>, now: Duration) {
    let room_bytes = packer.link().max_payload_bytes().saturating_sub(Section::Inputs(&[]).bytes());
    world.timeline.replica.write_inputs(now, room_bytes, |inputs| {
        let section = Section::Inputs(inputs);
        if !packer.fits(section.bytes()) {
            packer.flush();
        }
        packer.push(section);
    });
}
