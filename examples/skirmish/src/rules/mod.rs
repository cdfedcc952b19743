//! The rules, written once for every net mode.

mod bunker;
mod gear;
mod maps;
mod players;
mod soldiers;
mod trade;

pub use bunker::{BUNKER, BUNKER_AT};
pub use gear::position_if_free;
pub(crate) use maps::FIRST_MAP;

use crate::{Buy, Fire, Give, Interact, JoinTeam, News, Release, Say, Use, aim};
use repnet::prelude::*;

/// Applies the rules to all that `receive` has brought, and returns what there is to show.
pub fn play(world: &mut World) -> Result<Vec<News>, Error> {
    let mut news = Vec::new();
    while let Some(event) = world.poll_event() {
        news.extend(News::of(world, &event));
        // A player can leave, or lose its link, at any moment. That must not end the game for the
        // others, so each rule changes the world first and makes its calls last.
        let is_call = matches!(event, Event::Call(_));
        match handle(world, event).or_else(Error::unless_race) {
            // Nor must anything that a client puts in a call.
            Err(error) if is_call => eprintln!("a call failed: {error}"),
            outcome => outcome?,
        }
    }
    bunker::stream(world)?;
    if world.is_authority() {
        aim::check(world)?;
        maps::travel_if_won(world)?;
    }
    Ok(news)
}

/// Only the two loads concern a client. The rest come on the authority alone.
fn handle(world: &mut World, event: Event) -> Result<(), Error> {
    match event {
        Event::LoadMap(map) => maps::load(world, map.name()),
        Event::LoadLevel(level) => bunker::load(world, level.id()),
        Event::LoginRequest(request) => players::check_login(world, &request),
        Event::PlayerJoined(joined) => players::welcome(world, &joined),
        Event::PlayerLeft(left) => soldiers::retire(world, left.player()),
        Event::Call(call) if call.is::<Buy>() => trade::sell(world, call),
        Event::Call(call) => obey(world, &call),
        _ => Ok(()),
    }
}

/// The library has checked that the sender owns the actor, but not that it is the right kind: a
/// client could call `Fire` on its rifle.
fn obey(world: &mut World, call: &Call) -> Result<(), Error> {
    let Some(player) = call.sender() else { return Ok(()) };
    let actor = call.actor();
    if let Some(&JoinTeam(team)) = call.args() {
        players::change_team(world, player, team)
    } else if let Some(say) = call.args::<Say>() {
        players::chat(world, player, say)
    } else if world.player(player)?.pawn() != Some(actor) {
        Ok(())
    } else if let Some(&Fire { aim, rewinds }) = call.args() {
        soldiers::fire(world, player, actor, aim, rewinds.then(|| call.seen()))
    } else if let Some(&Interact(thing)) = call.args() {
        gear::interact(world, player, actor, thing)
    } else if let Some(&Use(item)) = call.args() {
        gear::use_item(world, player, actor, item)
    } else if let Some(give) = call.args::<Give>() {
        trade::give(world, player, actor, give)
    } else {
        match call.args() {
            Some(Release::Rifle) => gear::drop_rifle(world, actor),
            Some(Release::Jeep) => gear::leave_jeep(world, actor),
            None => Ok(()),
        }
    }
}
