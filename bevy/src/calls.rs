//! Calls and requests, between Bevy's messages and observers and repnet.

use crate::capture;
use crate::ids::{Ids, Pair, ToActors, ToEntities};
use crate::link::{self, Cx, Failure, actor_of};
use crate::mirror::Received;
use crate::polling::{self, News};
use crate::registry::Registry;
use bevy_ecs::entity::{EntityMapper, MapEntities};
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use repnet::{
    Call, Group, NoReply, Outcome, Refusal, Request, RequestId, Responder, Rpc, Seen, Silence,
};
use std::any::{Any, TypeId, type_name};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// The authority, for a call that is declared `server`.
    Server,
    /// From the authority, every machine that has a player.
    All,
    /// From the authority, this player's machine.
    Player(Entity),
    /// From the authority, the machines of a group's members.
    Group(Group),
    /// On an entity, and in step with its state. A `server` call goes from its owner to the server, a
    /// `client` call to its owner, and a `multicast` to all who have it.
    Entity(Entity),
}

/// A call to make, for a `MessageWriter`.
///
/// It is sent as the tick or a client's frame ends, and keeps its order only among those of its type.
/// [`call`](crate::NetCommands::call) keeps it among all commands.
#[derive(Message, Clone, Debug)]
pub struct Outgoing<T>(pub To, pub T);

/// A call that has come. Observers get it first, and then it is written as a message.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Incoming<T> {
    /// Its arguments, which it also dereferences to.
    pub call: T,
    /// The player who made it, if it is for the server.
    pub sender: Option<Entity>,
    /// What it was made on, with [`To::Entity`].
    pub entity: Option<Entity>,
    /// The moment that the sender was shown, to [rewind](crate::Timeline::rewind) to.
    pub seen: Seen,
    /// Of a request, an `Option<Responder<T>>`.
    responder: Option<Arc<Mutex<dyn Any + Send>>>,
}

impl<T> Deref for Incoming<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.call
    }
}

impl<T: Request> Incoming<T> {
    pub(crate) fn take_responder(&self) -> Option<Responder<T>> {
        self.responder.as_ref()?.lock().ok()?.downcast_mut::<Option<_>>()?.take()
    }
}

type Map = fn(&mut dyn Any, &mut dyn EntityMapper);
type Validate = Arc<dyn Fn(&World, Received<'_>, &Calls, &Call) -> bool + Send + Sync>;

#[derive(Clone, Copy)]
struct CallType {
    deliver: fn(&mut Cx<'_>, Call) -> Option<News>,
    send_written: fn(&mut World),
    age_incoming: fn(&mut World),
}

/// The registered calls, by their names on the wire.
#[derive(Clone, Default)]
pub(crate) struct Calls {
    types: Vec<CallType>,
    places: HashMap<&'static str, usize>,
    checks: HashMap<&'static str, Validate>,
    maps: HashMap<TypeId, Map>,
}

impl Calls {
    pub(crate) fn add_call<T: Rpc + Sync>(&mut self) {
        self.add::<T>(|cx, call| {
            Some(announce(receive::<T>(cx, call, |it| Some((it.into_args()?, None)))?))
        });
    }

    pub(crate) fn add_request<T: Request + Sync>(&mut self) {
        self.add::<T>(|cx, call| {
            let incoming = receive::<T>(cx, call, |call| {
                let (arguments, responder) = call.into_request::<T>().ok()?;
                Some((arguments, Some(Arc::new(Mutex::new(Some(responder))))))
            });
            incoming.map(announce)
        });
    }

    fn add<T: Rpc + Sync>(&mut self, deliver: fn(&mut Cx<'_>, Call) -> Option<News>) {
        self.places.insert(T::DECLARATION.name, self.types.len());
        self.types.push(CallType {
            deliver,
            send_written: send_written_of::<T>,
            age_incoming: |ecs| ecs.resource_mut::<Messages<Incoming<T>>>().update(),
        });
    }

    pub(crate) fn add_check<T: Rpc + Clone>(
        &mut self,
        check: impl Fn(&Incoming<T>, &World) -> bool + Send + Sync + 'static,
    ) {
        let check = move |ecs: &World, from: Received<'_>, calls: &Calls, call: &Call| {
            let arguments = call.args::<T>().cloned();
            arguments.is_some_and(|it| check(&calls.incoming(from, Envelope::of(call), it), ecs))
        };
        self.checks.insert(T::DECLARATION.name, Arc::new(check));
    }

    pub(crate) fn add_map<T: MapEntities + 'static>(&mut self) {
        self.maps.insert(TypeId::of::<T>(), |value, mut mapper| {
            value.downcast_mut::<T>().into_iter().for_each(|it| it.map_entities(&mut mapper));
        });
    }

    pub(crate) fn maps(&self, of: TypeId) -> bool {
        self.maps.contains_key(&of)
    }

    pub(crate) fn map<T: 'static>(&self, mut value: T, mut mapper: impl EntityMapper) -> T {
        if let Some(map) = self.maps.get(&TypeId::of::<T>()) {
            map(&mut value, &mut mapper);
        }
        value
    }

    pub(crate) fn is_valid(
        &self,
        ecs: &World,
        net: &repnet::World,
        ids: &Ids,
        call: &Call,
    ) -> bool {
        self.checks
            .get(call.name())
            .is_none_or(|check| check(ecs, Received { net, ids }, self, call))
    }

    fn incoming<T: 'static>(&self, from: Received<'_>, envelope: Envelope, call: T) -> Incoming<T> {
        Incoming {
            call: self.map(call, ToEntities(from.ids)),
            sender: envelope.sender.and_then(|player| from.ids.player(from.net, player)),
            entity: from.ids.entity(envelope.actor),
            seen: envelope.seen,
            responder: None,
        }
    }
}

#[derive(Clone, Copy)]
struct Envelope {
    sender: Option<repnet::PlayerId>,
    actor: repnet::ActorId,
    seen: Seen,
}

impl Envelope {
    fn of(call: &Call) -> Self {
        Self { sender: call.sender(), actor: call.actor(), seen: call.seen() }
    }
}

fn for_each_type(ecs: &mut World, job: fn(CallType) -> fn(&mut World)) {
    for place in 0..ecs.resource::<Registry>().calls.types.len() {
        job(ecs.resource::<Registry>().calls.types[place])(ecs);
    }
}

/// Sends what the game's `MessageWriter`s have written.
pub(crate) fn send_written(ecs: &mut World) {
    for_each_type(ecs, |call| call.send_written);
}

/// Drops old messages in a pause, in which Bevy would keep all that clients send.
pub(crate) fn age_incoming(ecs: &mut World) {
    for_each_type(ecs, |call| call.age_incoming);
}

pub(crate) fn deliver(cx: &mut Cx<'_>, call: Call) -> Option<News> {
    let calls = &cx.types.calls;
    (calls.types[*calls.places.get(call.name())?].deliver)(cx, call)
}

fn receive<T: Rpc>(
    cx: &mut Cx<'_>,
    call: Call,
    open: impl FnOnce(Call) -> Option<(T, Option<Arc<Mutex<dyn Any + Send>>>)>,
) -> Option<Incoming<T>> {
    let (from, envelope) = (Received { net: cx.net, ids: &cx.tables.ids }, Envelope::of(&call));
    // The call may count on a field that is otherwise written when the frame is drawn.
    let is_ahead_of_screen = !from.net.is_authority() && !from.net.events_at_render_time();
    if let Some(pair) = from.ids.pair(envelope.actor).filter(|_| is_ahead_of_screen) {
        cx.types.timed().for_each(|mirror| mirror.load(cx.ecs, from, pair));
    }
    let (arguments, responder) = open(call)?;
    Some(Incoming { responder, ..cx.types.calls.incoming(from, envelope, arguments) })
}

fn announce<T: Rpc + Sync>(mut incoming: Incoming<T>) -> News {
    Box::new(|ecs| {
        ecs.trigger_ref(&mut incoming);
        ecs.write_message(incoming);
    })
}

fn send_written_of<T: Rpc + Sync>(ecs: &mut World) {
    if ecs.get_resource::<Messages<Outgoing<T>>>().is_some_and(|written| !written.is_empty()) {
        let written = Vec::from_iter(ecs.resource_mut::<Messages<Outgoing<T>>>().drain());
        written.into_iter().for_each(|Outgoing(to, call)| send(ecs, to, call));
    }
}

enum Address {
    Actor(repnet::ActorId),
    Machines(repnet::To<'static>),
}

fn address<T: Rpc>(cx: &mut Cx<'_>, to: To, call: T) -> Result<(Address, T), Failure> {
    if !cx.types.calls.places.contains_key(T::DECLARATION.name) {
        return Err(Failure::UnknownCall(type_name::<T>()));
    }
    let address = match to {
        To::Server => Address::Machines(repnet::To::Server),
        To::All => Address::Machines(repnet::To::All),
        To::Group(group) => Address::Machines(repnet::To::Group(group)),
        To::Player(entity) => {
            // Its entity may have been despawned in this tick, which has yet to kick it.
            let state = cx.net.actor(actor_of(cx.ecs, entity)?)?;
            let player = state.player().filter(|_| state.is_player_state());
            Address::Machines(repnet::To::Player(player.ok_or(Failure::NoPlayer(entity))?))
        }
        To::Entity(entity) => {
            let actor = actor_of(cx.ecs, entity)?;
            // It may be despawned before the tick ends.
            if cx.net.is_authority() && cx.ecs.get_entity(entity).is_ok() {
                capture::capture_last(cx, Pair { entity, actor });
            }
            Address::Actor(actor)
        }
    };
    Ok((address, cx.types.calls.map(call, ToActors::new(cx.ecs))))
}

pub(crate) fn send<T: Rpc>(ecs: &mut World, to: To, call: T) {
    link::command(ecs, "make a call", move |cx| {
        match address(cx, to, call)? {
            (Address::Actor(actor), call) => cx.net.call(actor, call)?,
            (Address::Machines(to), call) => cx.net.message(to, call)?,
        };
        Ok(())
    });
}

type Conclude = Box<dyn FnOnce(&Cx<'_>, Option<Outcome>) -> Option<News>>;

/// What becomes of the outcome of each open request.
#[derive(Default)]
pub(crate) struct Asked(HashMap<RequestId, Conclude>);

/// `then` runs once, even if the request cannot be made.
pub(crate) fn ask<T: Request>(
    ecs: &mut World,
    to: To,
    request: T,
    then: impl FnOnce(&mut World, Result<T::Reply, NoReply>) + 'static,
) {
    link::when_free(ecs, move |ecs| {
        let mut then = Some(then);
        let asked = link::with(ecs, |cx| {
            capture::catch_up(cx);
            let id = match address(cx, to, request)? {
                (Address::Actor(actor), request) => cx.net.request(actor, request)?,
                (Address::Machines(to), request) => cx.net.request_message(to, request)?,
            };
            let then = then.take();
            let conclude = move |cx: &Cx<'_>, outcome: Option<Outcome>| -> Option<News> {
                let map = |reply| cx.types.calls.map(reply, ToEntities(&cx.tables.ids));
                let result = outcome.and_then(Outcome::into_result::<T>);
                let (then, result) =
                    (then?, result.unwrap_or(Err(NoReply::Unknown(Silence::LinkLost))).map(map));
                Some(Box::new(|ecs| then(ecs, result)))
            };
            cx.tables.asked.0.insert(id, Box::new(conclude));
            Ok(())
        });
        if let (Some(then), Err(failure)) = (then, asked.unwrap_or(Err(Failure::NoSession))) {
            let refusal = NoReply::Refused(Refusal::ByGame(failure.to_string()));
            link::report("make a request", Err(failure));
            then(ecs, Err(refusal));
        }
        polling::poll(ecs);
    });
}

pub(crate) fn conclude(cx: &mut Cx<'_>, outcome: Outcome) -> Option<News> {
    cx.tables.asked.0.remove(&outcome.request())?(cx, Some(outcome))
}

/// Ends the requests that are still open when a transport fails.
pub(crate) fn conclude_all(cx: &mut Cx<'_>) -> Vec<News> {
    let open = std::mem::take(&mut cx.tables.asked.0);
    open.into_values().filter_map(|conclude| conclude(cx, None)).collect()
}
