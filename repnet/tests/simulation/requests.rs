//! Requests: what each handler really did with one, against what its asker is told.
//!
//! They share lanes with the other calls, but have types and a record of their own.

use crate::model::{Key, SERVER};
use crate::run::{Run, Shared};
use crate::settings::REQUEST_WAIT_TICKS;
use crate::tally::Outcome;
use repnet::prelude::*;
use repnet::{CallError, NoReply, ProtocolBuilder, Refusal, RequestId, Responder, Silence};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Question {
    serial: u32,
    is_valid: bool,
}

#[derive(Clone, Debug, PartialEq, Value)]
struct Answer {
    serial: u32,
    about: Option<ActorId>,
    padding: Vec<u8>,
}

macro_rules! requests {
    ($($name:ident($($declared:tt)*);)*) => {
        $(
            #[derive(Rpc)]
            #[rpc($($declared)*, reliable, reply = Answer, validate = $name::is_valid, on_invalid = reject)]
            struct $name(Question);

            impl $name {
                fn is_valid(&self) -> bool {
                    self.0.is_valid
                }
            }
        )*

        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Kind { $($name),* }

        enum Held { $($name(Responder<$name>)),* }

        pub(crate) fn with_requests(protocol: ProtocolBuilder) -> ProtocolBuilder {
            protocol$(.rpc::<$name>())*
        }

        /// Whether it is for [`hear`].
        pub(crate) fn concerns_a_request(event: &Event) -> bool {
            match event {
                Event::Call(call) | Event::Message(call) => false $(|| call.is::<$name>())*,
                other => matches!(other, Event::Outcome(_)),
            }
        }

        impl Kind {
            fn ask(self, world: &mut World, on: Result<ActorId, To<'_>>, question: Question)
                -> Result<RequestId, Error>
            {
                match (self, on) {$(
                    (Self::$name, Ok(actor)) => world.request(actor, $name(question)),
                    (Self::$name, Err(to)) => world.request_message(to, $name(question)),
                )*}
            }
        }

        impl Held {
            fn take(call: Call) -> (Question, Self) {
                $(if call.is::<$name>() {
                    let ($name(question), responder) = call.into_request().unwrap();
                    return (question, Self::$name(responder));
                })*
                unreachable!("it is a request")
            }

            fn reply(self, world: &mut World, answer: Answer) -> Result<bool, Error> {
                match self { $(Self::$name(to) => world.reply(to, answer)),* }
            }

            fn refuse(self, reason: String) {
                match self { $(Self::$name(to) => to.refuse(reason)),* }
            }
        }

        fn answer_in(outcome: &repnet::Outcome) -> Option<&Answer> {
            None$(.or(outcome.reply::<$name>()))*
        }
    };
}

requests! {
    Trade(server);
    Search(server, lane = "bulk");
    Survey(client);
}

/// What the receiving game has done.
#[derive(Clone, Debug, PartialEq)]
enum Fate {
    NotRun,
    Held,
    Replied { answer: Answer, tick: u64 },
    Refused,
    LetGo,
}

struct Record {
    question: Question,
    actor: Option<ActorId>,
    tick: u64,
    ran_on: Option<usize>,
    fate: Fate,
    /// Whether its asker was told that it is safe to ask again.
    was_refused: bool,
}

#[derive(Default)]
pub(crate) struct Requests {
    /// By serial.
    records: Vec<Record>,
    /// Those with no outcome yet, by their asker.
    open: BTreeMap<(usize, RequestId), usize>,
    /// Each with its machine, the tick at which it is answered, and its serial.
    held: Vec<(usize, u64, usize, Held)>,
    /// Whether every request is valid, is answered at once, and must get its reply.
    is_smooth: bool,
}

/// A server's reply that a client has just got.
pub(crate) struct Replied {
    pub(crate) tick: u64,
    pub(crate) on: Option<ActorId>,
    pub(crate) about: Option<ActorId>,
}

impl Requests {
    pub(crate) fn is_any_open_on(&self, machine: usize) -> bool {
        self.open.keys().any(|&(asker, _)| asker == machine)
    }

    pub(crate) fn are_all_over(&self) -> bool {
        self.open.is_empty() && self.held.is_empty()
    }

    pub(crate) fn forget_process(&mut self, machine: usize) {
        self.open.retain(|&(asker, _), _| asker != machine);
        self.held.retain(|&(holder, ..)| holder != machine);
    }
}

/// Asks on an actor, or else by a message. The checks of routes are those of plain calls.
pub(crate) fn ask(
    (machine, world): (usize, &mut World),
    on: Result<ActorId, To<'_>>,
    Shared { dice, model, requests, settings, tally, .. }: &mut Shared,
) -> Option<()> {
    let kind = match on {
        Err(To::Player(_)) => Kind::Survey,
        Ok(_) if dice.one_in(6) != (machine == SERVER) => Kind::Survey,
        _ => dice.of([Kind::Trade, Kind::Search]),
    };
    let serial = requests.records.len();
    let question =
        Question { serial: serial as u32, is_valid: requests.is_smooth || !dice.one_in(10) };
    let request = match kind.ask(world, on, question) {
        Ok(request) => request,
        Err(Error::Call(CallError::TooManyRequests { .. })) => {
            let open = requests.open.keys().filter(|&&(asker, _)| asker == machine).count();
            assert!(open >= settings.limits.requests, "requests: {open} are too many");
            tally.add(Outcome::TooManyRequests);
            return None;
        }
        Err(Error::Call(CallError::NotRelevant) | Error::OverLimit { .. }) => return None,
        Err(error) if error.is_race() => return None,
        Err(error) => panic!("requests: {kind:?} on machine {machine} gave {error:?}"),
    };
    trace!("  machine {machine} makes {request}, serial {serial}: {kind:?} on {on:?}");
    let (actor, tick, fate) = (on.ok(), model.tick, Fate::NotRun);
    requests.records.push(Record { question, actor, tick, ran_on: None, fate, was_refused: false });
    assert_eq!(requests.open.insert((machine, request), serial), None, "requests: an id twice");
    Some(())
}

/// Takes a request, or checks an outcome.
pub(crate) fn hear(machine: usize, event: Event, shared: &mut Shared) -> Option<Replied> {
    match event {
        Event::Outcome(outcome) => return check_outcome(machine, &outcome, shared),
        Event::Call(call) | Event::Message(call) => take(machine, call, shared),
        other => unreachable!("{other:?} concerns no request"),
    }
    None
}

fn take(machine: usize, call: Call, Shared { dice, model, requests, .. }: &mut Shared) {
    let (actor, (question, held)) = (call.actor(), Held::take(call));
    let serial = question.serial as usize;
    let record = &mut requests.records[serial];
    assert_eq!((question, actor), (record.question, record.actor.unwrap_or_default()));
    assert!(question.is_valid, "requests: {serial} ran though it fails its check");
    assert!(!record.was_refused, "requests: {serial} ran after it was refused");
    assert_eq!(record.ran_on.replace(machine), None, "requests: {serial} ran twice");
    record.fate = Fate::Held;
    let delay =
        if requests.is_smooth { 0 } else { dice.of([0, 0, 0, 1, 4, 20, 2 * REQUEST_WAIT_TICKS]) };
    requests.held.push((machine, model.tick + delay, serial, held));
}

/// Deals with the requests that a machine has kept for long enough.
pub(crate) fn answer_due(machine: usize, world: &mut World, shared: &mut Shared) {
    let Shared { dice, model, requests, .. } = shared;
    let is_due =
        |(holder, due, ..): &mut (usize, u64, _, _)| *holder == machine && *due <= model.tick;
    for (_, _, serial, held) in requests.held.extract_if(.., is_due) {
        let fate = &mut requests.records[serial].fate;
        *fate = Fate::LetGo;
        match if requests.is_smooth { 2 } else { dice.below(6) } {
            0 => drop(held),
            1 => {
                held.refuse(serial.to_string());
                *fate = Fate::Refused;
            }
            _ => {
                let about = dice.pick(model.present.iter()).map(|&key: &Key| model.actors[key].id);
                let bytes = if requests.is_smooth { 0 } else { dice.of([0, 5, 5, 2800]) };
                let answer = Answer { serial: serial as u32, about, padding: dice.bytes(bytes) };
                match held.reply(world, answer.clone()) {
                    Ok(_) => *fate = Fate::Replied { answer, tick: model.tick },
                    Err(Error::Call(CallError::QueueFull { .. })) => {}
                    Err(error) => panic!("requests: a reply gave {error:?}"),
                }
            }
        }
        trace!("  machine {machine} has dealt with request serial {serial}");
    }
}

fn check_outcome(
    machine: usize,
    outcome: &repnet::Outcome,
    shared: &mut Shared,
) -> Option<Replied> {
    let Shared { model, requests, tally, .. } = shared;
    let serial = requests.open.remove(&(machine, outcome.request()));
    let serial = serial.unwrap_or_else(|| panic!("requests: {outcome:?} is a second one"));
    let record = &mut requests.records[serial];
    assert_eq!(outcome.actor(), record.actor, "requests: {outcome:?} names the wrong actor");
    let (fate, is_local) = (&record.fate, record.ran_on == Some(machine));
    let (is_true, kind) = match outcome.no_reply() {
        None => (
            matches!(fate, Fate::Replied { answer, .. } if Some(answer) == answer_in(outcome)),
            if is_local { Outcome::RepliedLocally } else { Outcome::Replied },
        ),
        Some(NoReply::Refused(Refusal::ByGame(reason))) => {
            (*fate == Fate::Refused && *reason == serial.to_string(), Outcome::RefusedByGame)
        }
        Some(NoReply::Refused(Refusal::Invalid)) => {
            (*fate == Fate::NotRun && !record.question.is_valid, Outcome::RefusedAsInvalid)
        }
        Some(NoReply::Refused(_)) => (*fate == Fate::NotRun, Outcome::RefusedUnseen),
        Some(NoReply::Unknown(Silence::Unanswered)) => (*fate == Fate::LetGo, Outcome::Unanswered),
        Some(NoReply::Unknown(Silence::TimedOut)) => {
            (model.ticks_since(record.tick) >= REQUEST_WAIT_TICKS, Outcome::RequestTimedOut)
        }
        Some(NoReply::Unknown(_)) => (!is_local, Outcome::RequestLostWithLink),
    };
    assert!(is_true, "requests: {outcome:?} is untrue of {serial}, which is {fate:?}");
    assert!(!requests.is_smooth || outcome.no_reply().is_none(), "requests: {outcome:?} in a calm");
    tally.add(kind);
    record.was_refused = matches!(outcome.no_reply(), Some(NoReply::Refused(_)));
    let Fate::Replied { answer, tick } = fate else { return None };
    let is_from_server = outcome.no_reply().is_none() && record.ran_on == Some(SERVER);
    is_from_server.then_some(Replied { tick: *tick, on: record.actor, about: answer.about })
}

impl Run {
    /// Unknown is nearly always a legal outcome. So once the network has healed, each end asks the
    /// other once more, and must get the reply.
    pub(crate) fn ask_in_a_calm(&mut self) {
        // The inputs of a split screen can leave a backlog only a few bytes of a small budget.
        self.tick_until("requests", |run| run.machines.iter().try_for_each(|it| it.has_sent_all()));
        self.shared.requests.is_smooth = true;
        self.tick(|run| {
            for machine in &mut run.machines {
                let player = run.shared.model.players_on(machine.number).next().map(|it| it.id);
                if let Some(player) = player {
                    let server = (SERVER, run.server.world_mut());
                    let down = ask(server, Err(To::Player(player)), &mut run.shared);
                    let up = machine.request(false, &mut run.shared);
                    assert!(down.and(up).is_some(), "requests: one could not be made in a calm");
                }
            }
        });
        self.tick_until("requests", Self::has_converged);
    }
}
