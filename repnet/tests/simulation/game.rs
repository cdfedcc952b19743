//! The components and calls that the simulated game is made of.

use crate::loans::Hand;
use crate::patches::with_patches;
use crate::requests::with_requests;
use crate::steering::{Odometer, Push};
use repnet::prelude::*;
use repnet::{ActorMut, ProtocolBuilder};
use std::sync::LazyLock;

#[derive(Replicate, Default)]
pub(crate) struct Body {
    #[net(location, step = 0.5)]
    pub(crate) position: [f32; 3],
    #[net(notify)]
    pub(crate) health: u16,
    pub(crate) target: Option<ActorId>,
    pub(crate) name: String,
}

macro_rules! secrets {
    ($($(#[$mark:meta])? $field:ident: $condition:expr,)*) => {
        /// One field for each condition.
        #[derive(Replicate, Default)]
        pub(crate) struct Secrets { $(#[net(when = $condition)] $(#[$mark])? $field: u16,)* }

        impl Secrets {
            pub(crate) const COUNT: usize = [$(stringify!($field)),*].len();

            pub(crate) fn values(&self) -> [u16; Self::COUNT] {
                [$(self.$field),*]
            }

            pub(crate) fn set(&mut self, field: usize, value: u16) {
                *[$(&mut self.$field),*][field] = value;
            }
        }
    };
}

secrets! {
    open: Always,
    initial: InitialOnly,
    initial_or_owner: InitialOrOwner,
    owner: OwnerOnly,
    skip_owner: SkipOwner,
    simulated: SimulatedOnly,
    autonomous: AutonomousOnly,
    physics: SimulatedOrPhysics,
    custom: Custom,
    switch: Custom(3),
    group: Group,
    viewed: Viewed,
    owner_or_group: OwnerOnly | Group,
    replay: ReplayOnly,
    replay_or_owner: ReplayOrOwner,
    skip_replay: SkipReplay,
    never: Never,
    chosen: Chosen,
    #[net(reset)] shut: Chosen | Custom(3),
}

#[derive(Replicate, Default)]
pub(crate) struct Bag {
    #[net(notify)]
    pub(crate) list: NetList<u16>,
    #[net(when = OwnerOnly | Custom)]
    pub(crate) private: NetList<u16>,
    pub(crate) map: NetMap<u16, u16>,
    pub(crate) set: NetSet<u16>,
    pub(crate) blob: Vec<u8>,
}

/// A sub-object.
#[derive(Replicate, Default)]
pub(crate) struct Item {
    pub(crate) charge: u16,
    pub(crate) wear: u16,
}

/// The arguments of every call.
#[derive(Clone, Debug, Default, PartialEq, Value)]
pub(crate) struct Note {
    pub(crate) serial: u32,
    pub(crate) about: Option<ActorId>,
    pub(crate) is_valid: bool,
    pub(crate) padding: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Server,
    Client,
    Multicast,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    Shared,
    Bulk,
    Unreliable,
}

/// What a call is made on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Address<'a> {
    Actor(ActorId),
    Message(To<'a>),
}

macro_rules! calls {
    ($($name:ident: $target:ident, $lane:ident, ($($declared:tt)*) $(since $since:literal)?;)*) => {
        $(
            #[derive(Rpc)]
            #[rpc($($declared)*, $(since = $since,)? validate = $name::is_valid)]
            struct $name(Note);

            impl $name {
                fn is_valid(&self) -> bool {
                    self.0.is_valid
                }
            }
        )*

        /// A type of call.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Kind { $($name),* }

        impl Kind {
            /// Those of a seed whose server has this revision, if any.
            pub(crate) fn all(revision: Option<u32>) -> impl Iterator<Item = &'static Self> + Clone {
                [$(Self::$name),*].iter().filter(move |kind| kind.since() == 0 || revision.is_some())
            }

            pub(crate) fn since(self) -> u32 {
                match self { $(Self::$name => $name::DECLARATION.since),* }
            }

            pub(crate) fn target(self) -> Target {
                match self { $(Self::$name => Target::$target),* }
            }

            pub(crate) fn lane(self) -> Lane {
                match self { $(Self::$name => Lane::$lane),* }
            }

            pub(crate) fn make(self, world: &mut World, on: Address<'_>, note: Note)
                -> Result<Route, Error>
            {
                match (self, on) {$(
                    (Self::$name, Address::Actor(actor)) => world.call(actor, $name(note)),
                    (Self::$name, Address::Message(to)) => world.message(to, $name(note)),
                )*}
            }

            pub(crate) fn read(call: &Call) -> (Self, &Note) {
                None$(.or_else(|| Some((Self::$name, &call.args::<$name>()?.0))))*
                    .expect("a call is of one of the game's types")
            }
        }

        fn types(is_patched: bool) -> ProtocolBuilder {
            let state = with_requests(Protocol::builder("simulation")).component::<Body>().component::<Secrets>();
            let mut types = state.component::<Bag>().lendable::<Hand>().sub_object::<Item>();
            $(if is_patched || Kind::$name.since() == 0 { types = types.rpc::<$name>(); })*
            if is_patched { with_patches(types) } else { types }
        }
    };
}

calls! {
    Input: Server, Unreliable, (server, on_invalid = reject);
    Request: Server, Shared, (server, reliable, on_invalid = reject);
    Purchase: Server, Shared, (server, reliable);
    Upload: Server, Bulk, (server, reliable, lane = "bulk", on_invalid = reject);
    Hint: Client, Unreliable, (client);
    Reply: Client, Shared, (client, reliable);
    Download: Client, Bulk, (client, reliable, lane = "bulk");
    Spark: Multicast, Unreliable, (multicast);
    Blast: Multicast, Shared, (multicast, reliable);
    Whisper: Multicast, Shared, (multicast, reliable, skip_lingering);
    Handover: Multicast, Shared, (multicast, reliable, wait);
    Replay: Multicast, Bulk, (multicast, reliable, lane = "bulk");
    Dash: Server, Shared, (server, reliable, on_invalid = reject) since 2;
    Advice: Client, Shared, (client, reliable) since 3;
    Flare: Multicast, Shared, (multicast, reliable) since 2;
}

macro_rules! effects {
    ($($name:ident)*) => {
        $(#[derive(Replicate, Default)] struct $name(u8);)*

        /// Each adds a component of another type.
        pub(crate) const EFFECTS: &[fn(&mut ActorMut<'_>)] =
            &[$(|actor| _ = actor.insert($name::default()).unwrap()),*];

        fn types_with_effects() -> ProtocolBuilder {
            types(false)$(.component::<$name>())*
        }
    };
}

effects!(Burn Chill Curse Daze Fear Haste Hex Mark Poison Rage Root Shield Sleep Slow Stun Ward);

fn with_inputs(is_patched: bool) -> ProtocolBuilder {
    types(is_patched).component::<Odometer>().input::<Push>()
}

pub(crate) static PROTOCOL: LazyLock<Protocol> = LazyLock::new(|| types(false).build().unwrap());
pub(crate) static PROTOCOL_WITH_INPUTS: LazyLock<Protocol> =
    LazyLock::new(|| with_inputs(false).build().unwrap());
pub(crate) static PATCHED_PROTOCOL: LazyLock<Protocol> =
    LazyLock::new(|| types(true).build().unwrap());
pub(crate) static PATCHED_PROTOCOL_WITH_INPUTS: LazyLock<Protocol> =
    LazyLock::new(|| with_inputs(true).build().unwrap());
pub(crate) static PROTOCOL_WITH_SHOTS: LazyLock<Protocol> =
    LazyLock::new(|| with_inputs(false).predicted_spawns().build().unwrap());
pub(crate) static PATCHED_PROTOCOL_WITH_SHOTS: LazyLock<Protocol> =
    LazyLock::new(|| with_inputs(true).predicted_spawns().build().unwrap());
pub(crate) static PROTOCOL_WITH_EFFECTS: LazyLock<Protocol> =
    LazyLock::new(|| types_with_effects().build().unwrap());

/// The actors that every map has.
pub(crate) const PLACED: [&str; 3] = ["door", "lift", "crate"];
pub(crate) const LIFT: usize = 1;
pub(crate) const CRATE: usize = 2;

/// Places one of them and sets it up, in the same way on every machine.
pub(crate) fn place(world: &mut World, which: usize, position: [f32; 3]) -> Result<ActorId, Error> {
    let mut actor = world.place(PLACED[which], Body { position, ..Body::default() })?;
    match which {
        LIFT => actor.set_scope(Scope::Always)?.insert(Bag::default())?,
        CRATE => actor.set_priority(2.0)?.insert(Secrets::default())?,
        _ => &mut actor,
    };
    Ok(actor.id())
}
