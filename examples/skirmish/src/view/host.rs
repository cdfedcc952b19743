//! A server that keeps its own pace among the frames, and its bots.

use super::{Failure, Intent, Settings};
use crate::{Bot, Denied, News, Rifle, Soldier, Steer, TICKS_PER_SECOND, Team};
use repnet::Limits;
use repnet::prelude::*;
use std::time::Duration;

/// Both are small enough for an actor to come, linger and go on one screen.
const CULL_METRES: f64 = 18.0;
const LINGER: Duration = Duration::from_secs(2);
/// Rare enough for the eye to see each update when interpolation is off.
const BOT_UPDATES_PER_SECOND: f32 = 10.0;
/// After a longer stall the missed ticks are skipped.
const MOST_CATCH_UP: Duration = Duration::from_millis(500);

/// A server and its bots.
pub struct Host {
    pub(crate) server: Server,
    /// The first local player is not a bot.
    has_human: bool,
    bot: Bot,
    next_tick: Duration,
}

impl Host {
    /// The settings that suit one screen. Add the transports.
    pub fn builder() -> Result<ServerBuilder, Error> {
        Ok(crate::server(&crate::protocol()?).cull_distance(CULL_METRES).linger(LINGER))
    }

    /// Its local players are the `human`, if there is one, and the bots.
    pub fn new(server: ServerBuilder, human: Option<&str>, bots: u8) -> Result<Self, Error> {
        // A bot is a local player, of which a machine has four at most unless it says otherwise.
        let mut limits = Limits::default();
        limits.players_per_connection += usize::from(bots);
        let bots = (1..=bots).map(|number| format!("Bot{number}"));
        let names = human.map(String::from).into_iter().chain(bots);
        let server = names.fold(server.limits(limits), ServerBuilder::local_player).build()?;
        Ok(Self {
            server,
            has_human: human.is_some(),
            bot: Bot::default(),
            next_tick: Duration::ZERO,
        })
    }

    /// Runs the ticks that are due, which in most frames is none.
    pub fn frame(
        &mut self,
        now: Duration,
        settings: &Settings,
        intent: &Intent,
    ) -> Result<Vec<News>, Failure> {
        if self.has_human {
            intent
                .make_calls(self.server.world_mut(), settings.rewinds)
                .or_else(Error::unless_race)?;
        }
        let mut news = Vec::new();
        if now > self.next_tick + MOST_CATCH_UP {
            self.next_tick = now;
        }
        while self.next_tick <= now {
            self.server.receive(self.next_tick)?;
            news.extend(self.tick(settings.bots_fight, Steer(intent.direction))?);
            self.server.send(self.next_tick)?;
            self.next_tick += Duration::from_secs(1) / TICKS_PER_SECOND;
        }
        self.server.world_mut().set_frame_time(now);
        Ok(news)
    }

    fn tick(&mut self, bots_fight: bool, steer: Steer) -> Result<Vec<News>, Error> {
        let world = self.server.world_mut();
        let mut news = crate::play(world)?;
        let bots = Vec::from_iter(world.local_players().skip(self.has_human.into()));
        for (turn, &bot) in (0..).zip(&bots) {
            if let Some(pawn) = world.player(bot)?.pawn() {
                world.actor_mut(pawn)?.set_update_rate(BOT_UPDATES_PER_SECOND)?;
            }
            if bots_fight {
                self.bot.aim(world, bot)?;
            }
            // One press a second, and not all at once, gives a person a chance.
            if bots_fight && (world.tick().get() + 7 * turn).is_multiple_of(TICKS_PER_SECOND.into())
            {
                self.bot.press(world, bot).or_else(Error::unless_race)?;
            }
        }
        if bots_fight {
            // Bots race for rifles, and the loser's answer comes to this screen too.
            news.retain(|news| *news != News::Denied(Denied::Unavailable));
        } else {
            refill_rifles(world);
        }
        world.give_input(|world, player| match bots.iter().position(|&bot| bot == player) {
            None => steer,
            Some(_) if bots_fight => self.bot.steer(world, player),
            Some(lane) => run_laps(world, player, lane).unwrap_or_default(),
        })?;
        world.simulate(crate::step)?;
        Ok(news)
    }
}

/// Target practice should not end for lack of rounds.
fn refill_rifles(world: &mut World) {
    for (_, mut rifle) in world.iter_mut::<Rifle>().filter(|(_, rifle)| rifle.rounds == 0) {
        rifle.rounds = Rifle::FULL;
    }
}

/// Round a ring that leads in and out of the cull circle of a player who stands at either base.
fn run_laps(world: &World, player: PlayerId, lane: usize) -> Option<Steer> {
    let (_, soldier) = Soldier::of(world, player)?;
    let (centre, turn) = if soldier.team == Team::Red { (3.0, 1.0) } else { (-3.0, -1.0) };
    let (x, y) = (soldier.position[0] - centre, soldier.position[1]);
    let (radius, wanted) = (x.hypot(y).max(0.1), 7.0 + (2.0 * lane as f32) % 12.7);
    let outward = (wanted - radius).clamp(-2.0, 2.0);
    let [dx, dy] = [x * outward - y * turn, y * outward + x * turn];
    Some(Steer([dx, dy].map(|part| part / dx.hypot(dy).max(0.1))))
}
