//! Many trades on a bad network and a short budget.

use crate::support::*;
use repnet::transport::NetworkConditions;

const BAGS: usize = 120;
const ITEMS: usize = 240;
const TRADES_PER_TICK: usize = 20;

#[derive(Replicate, Default)]
struct Bag(NetSet<u32>);

#[derive(Replicate, Default)]
struct Pickup(u32);

struct Market {
    bags: Vec<ActorId>,
    /// By item, the bag or the pickup that has it.
    places: Vec<ActorId>,
    is_tied: bool,
    /// An item stays among this many bags.
    bags_per_stall: usize,
    dice: u64,
    /// It is likely to move again in the next tick, which makes chains.
    hot_item: usize,
}

impl Market {
    fn open(world: &mut World, is_tied: bool, bags_per_stall: usize) -> Outcome<Self> {
        let bags = (0..BAGS).map(|_| Ok(world.spawn_everywhere(Bag::default())?.id()));
        let bags = bags.collect::<Outcome<Vec<_>>>()?;
        let places = Vec::from_iter((0..ITEMS).map(|item| bags[item % BAGS]));
        for (item, &bag) in (0..).zip(&places) {
            world.get_mut::<Bag>(bag)?.0.insert(item);
        }
        Ok(Self { bags, places, is_tied, bags_per_stall, dice: 1, hot_item: 0 })
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.dice = self.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.dice >> 33) as usize % sides
    }

    fn play_tick(&mut self, world: &mut World) -> Outcome {
        if self.roll(8) == 0 {
            self.hot_item = self.roll(ITEMS);
        }
        self.trade(world, self.hot_item)?;
        for _ in 1..TRADES_PER_TICK {
            let item = self.roll(ITEMS);
            self.trade(world, item)?;
        }
        Ok(())
    }

    /// Moves an item to another bag or to the ground. A pickup is destroyed as it enters a bag.
    fn trade(&mut self, world: &mut World, item: usize) -> Outcome {
        let (from, number) = (self.places[item], item as u32);
        let is_in_bag = self.bags.contains(&from);
        if is_in_bag {
            world.get_mut::<Bag>(from)?.0.remove(&number);
        } else {
            if self.roll(2) == 0 {
                world.call(from, Out(n(number)))?;
            }
            world.destroy(from)?;
        }
        self.places[item] = if is_in_bag && self.roll(5) == 0 {
            world.spawn_everywhere(Pickup(number))?.id()
        } else {
            let size = self.bags_per_stall;
            let (at, stall) = (self.roll(size), &self.bags[item % BAGS / size * size..][..size]);
            let to = stall[if stall[at] == from { (at + 1) % size } else { at }];
            world.get_mut::<Bag>(to)?.0.insert(number);
            to
        };
        if self.is_tied { world.tie([from, self.places[item]]) } else { Ok(()) }
    }
}

/// By item, the actor that has it in this world. `None` if any is there twice or not at all.
fn places(world: &World) -> Option<Vec<ActorId>> {
    let in_bags = world.iter::<Bag>().flat_map(|(bag, of)| of.0.iter().map(move |&it| (it, bag)));
    let mut places = vec![None; ITEMS];
    for (item, place) in in_bags.chain(world.iter::<Pickup>().map(|(pickup, it)| (it.0, pickup))) {
        if places[item as usize].replace(place).is_some() {
            return None;
        }
    }
    places.into_iter().collect()
}

#[derive(Debug, Default)]
struct Tally {
    bytes_per_second: u64,
    torn_frames: usize,
    /// The frames in which anything moved.
    moves: usize,
}

#[derive(Clone, Copy)]
struct Game {
    trades: usize,
    budget: u64,
    is_tied: bool,
    bags_per_stall: usize,
    loss: f64,
}

const GAME: Game =
    Game { trades: 2000, budget: 1_000_000, is_tied: true, bags_per_stall: 3, loss: 0.2 };

fn play(Game { trades, budget, is_tied, bags_per_stall, loss }: Game) -> Outcome<Tally> {
    let setup = perfect().component::<Bag>().component::<Pickup>();
    let (mut s, a, b) = setup.start_with(|server| server.budget(budget as u32))?;
    s.server().kick(b.player, "")?;
    let mut market = Market::open(s.server(), is_tied, bags_per_stall)?;
    s.settle();
    let delay = Duration::from_millis(40);
    let bad = NetworkConditions::default().latency(delay).jitter(delay).reordering(0.1);
    s.link(a.client).set(bad.loss(loss)).expect("the conditions are valid");

    let (ticks, sent_bytes) = (trades / TRADES_PER_TICK, s.sent(a).bytes_sent);
    let (mut tally, mut last) = (Tally::default(), places(s.at(a)));
    for tick in 0.. {
        if tick < ticks {
            market.play_tick(s.server())?;
        } else if tick == ticks {
            tally.bytes_per_second = (s.sent(a).bytes_sent - sent_bytes) * 30 / ticks as u64;
        } else if last.as_ref() == Some(&market.places) {
            break;
        }
        assert!(tick < ticks + 2000, "the client never caught up");
        s.tick();
        s.server_events();
        drain(s.at(a));
        let drawn = places(s.at(a));
        tally.torn_frames += usize::from(drawn.is_none());
        tally.moves += usize::from(drawn != last);
        last = drawn;
    }
    Ok(tally)
}

fn a_third_of_the_bytes() -> Outcome<u64> {
    Ok(play(Game { is_tied: false, loss: 0.0, ..GAME })?.bytes_per_second / 3)
}

#[test]
fn ten_thousand_trades_at_20_percent_loss_on_a_third_of_the_bytes_never_show_an_item_twice_or_not_at_all()
-> Outcome {
    let budget = a_third_of_the_bytes()?;
    let untied = play(Game { budget, is_tied: false, ..GAME })?;
    let tied = play(Game { budget, trades: 10_000, ..GAME })?;
    println!("On {budget} B/s, untied: {untied:?}, and tied: {tied:?}");
    assert!(untied.torn_frames > 90, "the trades are too easy: {untied:?}");
    assert!(tied.torn_frames == 0 && tied.moves > 100, "{tied:?}");
    Ok(())
}

#[test]
fn that_holds_when_the_trades_link_all_bags() -> Outcome {
    let budget = a_third_of_the_bytes()?;
    let tied = play(Game { budget, trades: 10_000, bags_per_stall: BAGS, ..GAME })?;
    println!("{tied:?}");
    assert!(tied.torn_frames == 0 && tied.moves > 2, "{tied:?}");
    Ok(())
}

#[test]
fn that_holds_when_everything_fits() -> Outcome {
    let tied = play(Game { trades: 4000, ..GAME })?;
    assert!(tied.torn_frames == 0 && tied.moves > 100, "{tied:?}");
    Ok(())
}
