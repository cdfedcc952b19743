//! Each macro names only the crate that exported it, which `crate = path` can replace.

use repnet_derive::{RepnetReplicate, RepnetRpc, RepnetValue};
use repnet_netcore::Tick;
use repnet_netcore::value::Value;
use repnet_reppropagate::Replicate;
use repnet_rpc::{Check, Validate};

/// All that the macros need of `repnet`.
mod engine {
    pub(super) struct World(pub(super) u8);

    pub(super) mod __private {
        pub(crate) use {
            repnet_netcore as netcore, repnet_reppropagate as reppropagate, repnet_rpc as rpc,
        };
    }
}

#[derive(RepnetValue, Default)]
#[net(crate = engine)]
struct Cell(u8, u8);

#[derive(RepnetReplicate, Default)]
#[net(crate = engine)]
struct Piece(#[net(when = Group)] Cell);

#[derive(RepnetRpc)]
#[net(crate = engine)]
#[rpc(server, validate = Jump::is_on_the_board)]
struct Jump(Cell);

impl Jump {
    fn is_on_the_board(&self, check: &Check<'_, engine::World>) -> bool {
        self.0.0 < check.world().0
    }
}

#[derive(repnet_reppropagate::Value)]
struct ThroughState(bool);

#[derive(repnet_rpc::Value)]
struct ThroughCalls(bool);

#[test]
fn the_facades_macros_work_under_another_name_and_check_against_its_world() {
    assert_eq!((Cell::WORDS, Piece::WORDS), (2, 2));
    assert!(!Jump(Cell(8, 0)).validate(&Check::new(&engine::World(8), None, None, Tick::new(0))));
}

#[test]
fn a_value_can_be_derived_through_either_single_crate() {
    assert_eq!((ThroughState::WORDS, ThroughCalls::WORDS), (1, 1));
}
