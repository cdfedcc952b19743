//! Ties, requests and loans on actors in levels.

use crate::site::BUNKER;
use crate::support::Outcome;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use std::time::Duration;

#[derive(Default, Replicate)]
struct Purse(u32);

#[derive(Default, Replicate)]
struct Aim(u32);

#[derive(Rpc)]
#[rpc(server, reliable, reply = u32)]
struct Price;

/// A client that has the bunker, whose till it owns.
struct Shop {
    net: Harness,
    client: ClientHandle,
    /// For each of the client's outcomes, whether it was a reply.
    outcomes: Vec<bool>,
}

impl Shop {
    fn on_bad_networks(test: impl Fn(&mut Self) -> Outcome) -> Outcome {
        let types = Protocol::builder("shop").component::<Purse>().lendable::<Aim>();
        let protocol = types.rpc::<Price>().build()?;
        let slow = NetworkConditions::default().latency(Duration::from_millis(40));
        (1..=3).try_for_each(|seed| {
            let mut net =
                Harness::new(&protocol).network(slow.clone().loss(0.2).reordering(0.1), seed);
            let client = net.join();
            net.server().load_level(BUNKER)?;
            net.client(client).load_level(BUNKER)?;
            let mut shop = Self { net, client, outcomes: Vec::new() };
            shop.run(90)?;
            test(&mut shop)
        })
    }

    fn till(&mut self) -> ActorId {
        let world = self.net.server();
        world.placed_id_in(world.level(BUNKER).expect("the server has it"), "till")
    }

    fn client(&mut self) -> &mut World {
        self.net.client(self.client)
    }

    fn run(&mut self, ticks: usize) -> Outcome {
        for _ in 0..ticks {
            self.net.tick();
            handle(self.net.server(), &mut Vec::new())?;
            handle(self.net.client(self.client), &mut self.outcomes)?;
        }
        Ok(())
    }
}

fn handle(world: &mut World, outcomes: &mut Vec<bool>) -> Outcome {
    while let Some(event) = world.poll_event() {
        match event {
            Event::LoadLevel(level) => {
                let owner = world.players().next().and_then(|player| player.controller());
                let mut till = world.place_in(level.id(), "till", Purse(1000))?;
                till.set_owner(owner)?.insert(Aim(0))?.lend::<Aim>()?;
                world.finish_loading_level(level.id());
            }
            Event::Call(call) => {
                _ = world.reply(call.into_request::<Price>().or(Err("no request"))?.1, 5)?
            }
            Event::Outcome(outcome) => outcomes.push(outcome.no_reply().is_none()),
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn a_tie_across_levels_holds_while_the_client_has_both_and_holds_up_nothing_after() -> Outcome {
    Shop::on_bad_networks(|shop| {
        let (till, bag) = (shop.till(), shop.net.server().spawn_everywhere(Purse(0))?.id());
        shop.net.server().keep_tied([till, bag])?;
        shop.run(30)?;
        let mut frames_with_both = 0;
        for tick in 0..300 {
            match tick % 100 {
                20 => shop.client().unload_level(BUNKER),
                50 => shop.client().load_level(BUNKER)?,
                _ => {}
            }
            shop.net.server().get_mut::<Purse>(till)?.0 -= 1;
            shop.net.server().get_mut::<Purse>(bag)?.0 += 1;
            shop.run(1)?;
            let world = shop.client();
            assert!(world.get::<Purse>(bag)?.0 + 30 > tick, "the bag is held up");
            if world.actor(till).is_ok_and(|till| !till.is_stale()) {
                assert_eq!(world.get::<Purse>(till)?.0 + world.get::<Purse>(bag)?.0, 1000);
                frames_with_both += 1;
            }
        }
        assert!((100..280).contains(&frames_with_both), "{frames_with_both}");
        Ok(())
    })
}

#[test]
fn a_request_on_an_actor_has_one_outcome_whichever_end_unloads_its_level() -> Outcome {
    Shop::on_bad_networks(|shop| {
        let till = shop.till();
        shop.client().request(till, Price)?;
        shop.client().unload_level(BUNKER);
        shop.run(60)?;
        assert_eq!(shop.outcomes, [true]);

        shop.client().load_level(BUNKER)?;
        shop.run(60)?;
        shop.client().request(till, Price)?;
        shop.net.server().unload_level(BUNKER);
        shop.run(60)?;
        assert_eq!(shop.outcomes, [true, false]);
        Ok(())
    })
}

#[test]
fn a_loan_in_a_level_goes_on_from_the_servers_value_when_the_client_loads_it_again() -> Outcome {
    Shop::on_bad_networks(|shop| {
        let till = shop.till();
        for aim in 1..=3 {
            assert_eq!(shop.client().get::<Aim>(till)?.0, aim - 1);
            shop.client().get_mut::<Aim>(till)?.0 = aim;
            shop.run(40)?;
            shop.client().unload_level(BUNKER);
            shop.run(1)?;
            shop.client().load_level(BUNKER)?;
            shop.run(120)?;
            assert_eq!(shop.net.server().get::<Aim>(till)?.0, aim);
        }
        Ok(())
    })
}
