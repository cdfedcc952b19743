//! The random script. Each action does one thing to the library and the same to the model, and
//! gives `None` if it found nothing to do it to.

mod actors;
mod calls;
mod levels;
mod loans;
mod patches;
mod players;
mod requests;
mod scenes;
mod state;
mod ties;

use crate::dice::Dice;
use crate::model::{Actor, Key};
use crate::run::Run;
use crate::settings::Settings;
use repnet::{ActorId, ActorMut, Group};

pub(crate) struct Action {
    pub(crate) name: &'static str,
    weight: usize,
    act: fn(&mut Run) -> Option<()>,
}

macro_rules! actions {
    ($($weight:literal $name:ident,)*) => {
        pub(crate) const ACTIONS: &[Action] =
            &[$(Action { name: stringify!($name), weight: $weight, act: Run::$name }),*];
    };
}

actions! {
    200 spawn, 40 destroy, 10 destroy_tree, 15 tear_off, 2 travel, 4 wreck, 10 hand_over_placed,
    60 set_owner, 15 set_instigator, 40 attach, 50 possess, 10 unpossess,
    40 set_relevancy, 20 set_groups, 60 set_condition, 20 set_urgency,
    300 step, 100 write_body, 200 write_secret, 80 add_component, 25 remove_component,
    150 edit_list, 80 edit_map, 8 write_large_state, 3 saturate, 80 edit_sub_objects,
    150 call_from_server, 40 message_from_server, 100 call_from_client, 40 message_from_client,
    60 trade, 40 tie_what_changed, 8 keep_tied, 12 untie,
    40 give_hand, 40 pass_hand, 15 lend, 8 take_back, 20 write_hand, 4 remove_hand,
    30 call_and_withdraw, 4 burst_of_calls, 40 request_from_server, 70 request_from_client,
    30 regroup_player, 25 set_override, 25 set_viewers, 5 shift_fog,
    15 join, 4 split_screen, 2 remove_player, 2 change_host_players, 1 kick, 1 quit,
    25 load_level, 5 unload_level, 40 wish_for_level, 15 ask_about_level, 40 set_level,
    10 raze_level,
    40 choose_player, 15 spawn_aura, 200 write_patched,
    8 partition, 2 restart, 1 change_address, 6 stall_client, 3 stall_server,
}

/// What a restless game does more of.
const RESTLESS: [&str; 4] = ["travel", "wreck", "hand_over_placed", "split_screen"];

/// Each seed leaves some actions out and favours others, which reaches states that an even mix
/// seldom does.
pub(crate) struct Script {
    /// The sum of the weights up to each action.
    sums: Vec<usize>,
}

impl Script {
    pub(crate) fn pick(dice: &mut Dice, settings: &Settings) -> Self {
        let mut sum = 0;
        let sums = ACTIONS.iter().map(|action| {
            let is_vital = ["spawn", "join"].contains(&action.name);
            let is_favoured = settings.is_restless && RESTLESS.contains(&action.name);
            let weight = action.weight * if is_favoured { 4 } else { 1 };
            sum += weight * dice.of([usize::from(is_vital), 1, 1, 1, 4]);
            sum
        });
        Self { sums: sums.collect() }
    }

    pub(crate) fn act(&self, run: &mut Run, tick: u64) {
        run.march(tick);
        if run.shared.settings.streams_levels {
            run.stream_levels();
        }
        if run.is_doomed() {
            run.upheave();
        }
        for player in std::mem::take(&mut run.host.newcomers) {
            run.lend_to_newcomer(player);
            if run.shared.settings.is_restless || run.shared.dice.one_in(8) {
                run.welcome(player);
            }
        }
        if run.host.travels_at.take_if(|at| *at <= run.shared.model.tick).is_some() {
            run.travel();
        }
        for _ in 0..run.shared.dice.below(run.shared.settings.actions_per_tick + 1) {
            let roll = run.shared.dice.below(self.sums[ACTIONS.len() - 1]);
            let action = self.sums.partition_point(|&sum| sum <= roll);
            if (ACTIONS[action].act)(run).is_some() {
                trace!("  did {}", ACTIONS[action].name);
                run.shared.tally.add_action(action);
                run.save_by_chance();
            }
        }
    }
}

impl Run {
    /// Picks an actor in play. Often that is the newest that fits, so that things befall it together.
    fn pick_actor(&mut self, fits: impl Fn(&Actor) -> bool) -> Option<(Key, ActorId)> {
        let (dice, model) = (&mut self.shared.dice, &self.shared.model);
        let all = model.present.iter().map(|&key| (key, &model.actors[key]));
        let mut fitting =
            all.filter(|(_, actor)| actor.is_in_play() && !actor.is_in_crowd && fits(actor));
        let (key, actor) = if dice.one_in(4) { fitting.next_back() } else { dice.pick(fitting) }?;
        trace!("  picks {} (key {key})", actor.id);
        Some((key, actor.id))
    }

    /// Picks an actor, and gives the library's and the model's.
    fn change_actor(
        &mut self,
        fits: impl Fn(&Actor) -> bool,
    ) -> Option<(ActorMut<'_>, &mut Actor, &mut Dice)> {
        let (key, id) = self.pick_actor(fits)?;
        let real = self.server.world_mut().actor_mut(id).unwrap();
        Some((real, self.shared.model.edit(key), &mut self.shared.dice))
    }
}

fn is_ordinary(actor: &Actor) -> bool {
    !actor.is_players
}

const GROUPS: usize = 3;

fn groups(bits: u8) -> Vec<Group> {
    (0..GROUPS as u32).filter(|bit| bits >> bit & 1 == 1).map(Group::new).collect()
}
