//! A roster's and a client's levels wired to each other and to nothing else, in every order of what
//! can befall them.

use super::*;
use crate::login::PartyId;
use crate::{LeaveReason, Level};
use std::collections::VecDeque;

const NAME: &str = "bunker";
const LIMIT: usize = 1;
const STEPS_PER_ROUND: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Incident {
    ClientLoads,
    ClientUnloads,
    ServerLoads,
    ServerUnloads,
    AsksToLoad,
    AsksToUnload,
    LoseLink,
}

#[derive(Default)]
struct Pair {
    roster: LevelRoster,
    wishes: LevelWishes,
    links: u64,
    to_server: VecDeque<LevelReport>,
    to_client: VecDeque<LevelNotice>,
    events: VecDeque<LevelStep>,
    steps: usize,
    /// The load that the client's game has, and whether it has finished it.
    shown: Option<(Level, bool)>,
    /// The later of what its game said and what it heard, and the number of the last that it heard.
    is_wanted: bool,
    last_heard: u64,
    asks: u64,
}

impl Pair {
    fn new() -> Self {
        let mut pair = Self { links: 1, ..Self::default() };
        pair.wishes.set_limit(LIMIT);
        pair
    }

    fn party(&self) -> PartyId {
        PartyId(self.links)
    }

    fn suffer(&mut self, incident: Incident) {
        match incident {
            Incident::ClientLoads | Incident::ClientUnloads => {
                self.is_wanted = incident == Incident::ClientLoads;
                self.wishes.wish(NAME, self.is_wanted).unwrap();
            }
            Incident::ServerLoads => _ = self.roster.load(NAME).unwrap(),
            Incident::ServerUnloads => _ = self.roster.unload(NAME),
            Incident::AsksToLoad | Incident::AsksToUnload => {
                self.asks += 1;
                let ask = (NAME, incident == Incident::AsksToLoad);
                self.roster.ask(self.party(), ask, LIMIT).unwrap();
                self.roster.send_asks(self.party());
            }
            Incident::LoseLink => self.resume(),
        }
        self.carry_out();
    }

    /// What was on its way is lost, and the client says what it holds before it joins again.
    fn resume(&mut self) {
        let old = self.party();
        (self.to_server, self.to_client, self.links) =
            (VecDeque::new(), VecDeque::new(), old.0 + 1);
        self.wishes.retract();
        self.wishes.speak(false, |report| self.to_server.push_back(report));
        self.roster.resume(old, self.party());
        self.roster.forget(old);
        self.roster.send_asks(self.party());
    }

    /// Each end speaks, hears, polls or loads in turn, so that an incident can fall between any two.
    fn step(&mut self) {
        self.steps += 1;
        match self.steps % STEPS_PER_ROUND {
            1 => self.wishes.speak(true, |report| self.to_server.push_back(report)),
            2 => {
                while let Some(report) = self.to_server.pop_front() {
                    self.roster.hear(self.party(), report, LIMIT).unwrap();
                    self.carry_out();
                }
            }
            3 => std::mem::take(&mut self.to_client).into_iter().for_each(|it| self.hear(it)),
            4 => std::mem::take(&mut self.events).into_iter().for_each(|step| self.poll(step)),
            _ => {
                self.roster
                    .find(NAME)
                    .map(Level::id)
                    .into_iter()
                    .for_each(|it| self.roster.finish(it));
                if let Some((level, is_finished)) = &mut self.shown {
                    self.wishes.finish(level);
                    *is_finished = true;
                }
            }
        }
        self.carry_out();
    }

    fn hear(&mut self, notice: LevelNotice) {
        if let LevelNotice::Ask { number, is_wanted, .. } = notice
            && number > self.last_heard
        {
            (self.last_heard, self.is_wanted) = (number, is_wanted);
        }
        self.events.extend(self.wishes.hear(notice).unwrap());
    }

    fn poll(&mut self, step: LevelStep) {
        match step {
            LevelStep::Begin(level) if self.wishes.begin(&level) => {
                assert!(self.is_wanted, "the game is asked to load what it does not want");
                assert_eq!(self.shown.replace((level, false)), None);
            }
            LevelStep::End(level) => {
                self.wishes.end(&level);
                assert_eq!(self.shown.take().map(|(shown, _)| shown), Some(level));
            }
            _ => {}
        }
    }

    fn carry_out(&mut self) {
        while let Some(effect) = self.roster.poll_effect() {
            if let LevelEffect::Tell(_, notice) = effect {
                self.to_client.push_back(notice);
            }
        }
        // The server would send the actors of these.
        for held in self.roster.held_by(self.party()) {
            assert_eq!(self.shown, Some((held.clone(), true)));
        }
    }

    fn assert_settles(&mut self) {
        let settle = |pair: &mut Self| (0..6 * STEPS_PER_ROUND).for_each(|_| pair.step());
        settle(self);
        assert_eq!(self.last_heard, self.asks, "the last ask is lost");
        let expected = self.roster.find(NAME).filter(|_| self.is_wanted).cloned();
        assert_eq!(self.shown, expected.clone().map(|level| (level, true)));
        assert!(self.roster.held_by(self.party()).eq(&expected));

        self.suffer(Incident::ClientUnloads);
        self.suffer(Incident::ServerUnloads);
        settle(self);
        self.roster.forget(self.party());
        assert_eq!((self.roster.table_entries(), self.wishes.table_entries()), (0, 0));
    }
}

/// Plays `script`, and then each way to go on with the incidents that are `left`.
fn explore(script: &[(usize, Incident)], left: &[Incident], pauses: &[usize]) -> usize {
    let play = || {
        let mut pair = Pair::new();
        for &(pause, incident) in script {
            (0..pause).for_each(|_| pair.step());
            pair.suffer(incident);
        }
        pair.assert_settles();
    };
    assert!(std::panic::catch_unwind(play).is_ok(), "after these steps and incidents: {script:?}");
    let turns = (0..left.len()).flat_map(|at| pauses.iter().map(move |&pause| (at, pause)));
    let later = turns.map(|(at, pause)| {
        let (mut rest, mut script) = (left.to_vec(), script.to_vec());
        script.push((pause, rest.remove(at)));
        explore(&script, &rest, pauses)
    });
    1 + later.sum::<usize>()
}

#[test]
fn seven_incidents_in_every_order_settle_on_what_each_end_last_said() {
    use Incident::*;
    let all = [
        ClientLoads,
        ClientUnloads,
        ServerLoads,
        ServerUnloads,
        AsksToLoad,
        AsksToUnload,
        LoseLink,
    ];
    // The client has the level after twelve steps.
    let has_it = [(0, ServerLoads), (0, ClientLoads), (12, ClientLoads)];
    assert_eq!(explore(&has_it, &all, &[2]), 13_700);
}

#[test]
fn a_change_of_mind_at_either_end_or_a_lost_link_at_every_step_settles() {
    use Incident::*;
    let every_step = Vec::from_iter(0..=12);
    for incidents in [
        [ClientUnloads, ClientLoads, LoseLink],
        [ServerUnloads, ServerLoads, LoseLink],
        [ClientUnloads, AsksToLoad, ServerUnloads],
    ] {
        explore(&[(0, ServerLoads), (0, ClientLoads)], &incidents, &every_step);
    }
}

#[test]
fn a_word_out_of_turn_is_refused_at_either_end() {
    let name = || String::from(NAME);
    let want = || LevelReport::Want { name: name(), holding: None };
    for reports in [vec![want(), want()], vec![want(), LevelReport::Have { name: name() }]] {
        let mut roster = LevelRoster::default();
        let heard = reports.into_iter().try_for_each(|it| roster.hear(PartyId(1), it, 2));
        assert_eq!(heard, Err(LeaveReason::violation("a word about a level out of turn")));
    }

    let offer = || LevelNotice::Offer { name: name(), level: 1 };
    let mut pair = Pair::new();
    assert!(pair.wishes.hear(offer()).is_err());
    assert!(pair.wishes.hear(LevelNotice::Released { name: name() }).is_err());
    pair.suffer(Incident::ClientLoads);
    pair.step();
    assert!(pair.wishes.hear(offer()).is_ok() && pair.wishes.hear(offer()).is_err());
}

#[test]
fn what_is_asked_of_a_client_takes_bounded_room() {
    let (mut roster, party) = (LevelRoster::default(), PartyId(1));
    roster.ask(party, (NAME, true), 1).unwrap();
    assert!(roster.ask(party, ("roof", true), 1).is_err());
    (0..100).for_each(|cell| roster.ask(party, (&format!("cell {cell}"), false), 1).unwrap());
    roster.send_asks(party);
    let asked = std::iter::from_fn(|| roster.poll_effect()).map(|effect| match effect {
        LevelEffect::Tell(_, LevelNotice::Ask { name, .. }) => name,
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(asked), [NAME, "cell 99"]);
}

#[test]
fn a_level_whose_offer_is_declined_while_the_link_is_down_can_be_wanted_again() {
    let mut wishes = LevelWishes::default();
    wishes.set_limit(LIMIT);
    wishes.wish(NAME, true).unwrap();
    wishes.speak(true, drop);
    let offer = wishes.hear(LevelNotice::Offer { name: NAME.into(), level: 1 });
    let Ok(Some(LevelStep::Begin(level))) = offer else { panic!("{offer:?}") };
    wishes.retract();
    wishes.wish(NAME, false).unwrap();
    assert!(!wishes.begin(&level));

    wishes.wish(NAME, true).unwrap();
    let mut said = Vec::new();
    wishes.speak(true, |report| said.push(report));
    assert!(matches!(said[..], [LevelReport::Want { holding: None, .. }]), "{said:?}");
}
