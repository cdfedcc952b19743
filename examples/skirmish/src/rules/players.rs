//! Logging in, teams and chat.

use super::soldiers;
use crate::{Chat, Denied, Inventory, Profile, Say, TICKS_PER_SECOND, Team};
use repnet::prelude::*;

/// A player can say or switch this many times at once, and then once a second.
const BURST: u64 = 5;
const FIRST_COINS: u32 = 10;

/// Keeps one player from flooding everyone else's connection. It is not replicated.
#[derive(Default)]
struct Throttle {
    rested_at: Tick,
}

pub(super) fn check_login(world: &mut World, request: &LoginRequest) -> Result<(), Error> {
    let name = request.login().text().unwrap_or_default();
    if (2..=16).contains(&name.chars().count()) && name.chars().all(char::is_alphanumeric) {
        world.accept(request.id())
    } else {
        world.refuse(request.id(), "a name is 2 to 16 letters or digits")
    }
}

pub(super) fn welcome(world: &mut World, joined: &PlayerJoined) -> Result<(), Error> {
    if !joined.after_travel() {
        let name = joined.login().text().unwrap_or_default().to_owned();
        let team = smaller_team(world);
        let inventory = Inventory { coins: FIRST_COINS, ..Default::default() };
        world.actor_mut(joined.state())?.insert(Profile { name, team })?.insert(inventory)?;
        world.actor_mut(joined.controller())?.insert_local(Throttle::default())?;
        world.join_group(joined.player(), group(team))?;
    }
    soldiers::respawn(world, joined.player())
}

fn smaller_team(world: &World) -> Team {
    let size = |team| world.iter::<Profile>().filter(|(_, profile)| profile.team == team).count();
    if size(Team::Blue) < size(Team::Red) { Team::Blue } else { Team::Red }
}

fn group(team: Team) -> Group {
    Group::new(team as u32)
}

pub(super) fn change_team(world: &mut World, player: PlayerId, team: Team) -> Result<(), Error> {
    let old = profile(world, player)?.team;
    if old == team {
        return Ok(());
    }
    if is_flooding(world, player)? {
        return deny(world, player, Denied::TooSoon);
    }
    world.player_component_mut::<Profile>(player)?.team = team;
    world.leave_group(player, group(old))?;
    world.join_group(player, group(team))?;
    soldiers::respawn(world, player)
}

pub(super) fn chat(world: &mut World, player: PlayerId, say: &Say) -> Result<(), Error> {
    if is_flooding(world, player)? {
        return deny(world, player, Denied::TooSoon);
    }
    let Profile { name, team } = profile(world, player)?.clone();
    let to = if say.team_only { To::Group(group(team)) } else { To::All };
    world.message(to, Chat { from: name, text: say.text.clone(), team_only: say.team_only })?;
    Ok(())
}

fn is_flooding(world: &mut World, player: PlayerId) -> Result<bool, Error> {
    let (now, second) = (world.tick(), u64::from(TICKS_PER_SECOND));
    let mut throttle = world.player_component_mut::<Throttle>(player)?;
    let is_flooding = throttle.rested_at.since(now) > (BURST - 1) * second;
    if !is_flooding {
        throttle.rested_at = throttle.rested_at.max(now) + second;
    }
    Ok(is_flooding)
}

pub(super) fn profile(world: &World, player: PlayerId) -> Result<&Profile, Error> {
    world.player(player)?.get().ok_or(Error::NoSuchPlayer(player))
}

pub(super) fn deny(world: &mut World, player: PlayerId, why: Denied) -> Result<(), Error> {
    world.message(To::Player(player), why)?;
    Ok(())
}
