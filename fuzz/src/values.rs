//! A protocol with every kind of value, collection and call.

use repnet::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::LazyLock;
use std::time::Duration;

pub(crate) static PROTOCOL: LazyLock<Protocol> = LazyLock::new(|| types("1").build().unwrap());
pub(crate) static OTHER_BUILD: LazyLock<Protocol> = LazyLock::new(|| types("2").build().unwrap());
/// The same game after two patches.
pub(crate) static PATCHED: LazyLock<Protocol> = LazyLock::new(|| {
    let builder = types("1").revision(3).component::<Gear>().component::<Aura>();
    builder.rpc::<Dash>().rpc::<Glint>().build().unwrap()
});

fn types(version: &str) -> repnet::ProtocolBuilder {
    let builder = Protocol::builder("fuzz").version(version);
    let builder = builder.component::<Body>().component::<Bag>().component::<Note>();
    let builder = builder.lendable::<crate::loans::Hands>().component::<crate::crowd::Mote>();
    let builder = builder.sub_object::<Item>().rpc::<Move>().rpc::<Upload>().rpc::<Point>();
    let builder = builder.rpc::<Trade>().rpc::<Survey>();
    builder.rpc::<Tell>().rpc::<Flash>().rpc::<Boom>().input::<Steer>().predicted_spawns()
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) enum Order {
    #[default]
    Hold,
    Follow(ActorId),
    Say {
        #[net(max_len = 8)]
        text: String,
    },
    Then(Box<Order>, Vec<Order>),
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) struct Mixed {
    small: (bool, char, i8, u16),
    large: (i32, u64, i128, f64, Duration),
    order: Order,
    queue: VecDeque<Option<u8>>,
    tree: BTreeMap<String, BTreeSet<i16>>,
    table: HashMap<u8, [f32; 2]>,
    item: Option<SubObjectRef>,
    #[net(serde)]
    foreign: Option<(String, Vec<Result<i32, char>>)>,
    #[net(serde = msgpack)]
    described: Option<Described>,
}

#[derive(serde::Serialize, serde::Deserialize, Clone, Debug, PartialEq)]
#[serde(tag = "type")]
enum Described {
    Leaf {
        #[serde(flatten)]
        rest: BTreeMap<String, f32>,
    },
    Branch {
        of: Vec<Described>,
    },
}

impl Mixed {
    pub(crate) fn sample(n: u8, actor: ActorId) -> Self {
        let say = Order::Say { text: "go".into() };
        Self {
            small: (n.is_multiple_of(2), 'é', -3, n.into()),
            large: (-70_000, 1 << 40, -5, 0.5, Duration::from_millis(n.into())),
            order: Order::Then(Box::new(Order::Follow(actor)), vec![Order::Hold, say]),
            queue: [Some(n), None].into(),
            tree: [("k".into(), [1, -2].into())].into(),
            table: [(n, [1.0, 2.0])].into(),
            item: None,
            foreign: Some(("s".into(), vec![Ok(-1), Err('x')])),
            described: Some(Described::Branch {
                of: vec![Described::Leaf { rest: [("r".into(), 0.5)].into() }],
            }),
        }
    }
}

#[derive(Value, Debug)]
pub(crate) struct Steer {
    pub(crate) push: f32,
    pub(crate) order: Order,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Body {
    #[net(location, step = 0.01, predict, interpolate)]
    pub(crate) position: [f32; 3],
    #[net(range = 0..=100, notify)]
    pub(crate) health: u8,
    #[net(when = OwnerOnly, notify = Always, predict)]
    pub(crate) ammo: u32,
    #[net(when = InitialOnly)]
    pub(crate) born: u64,
    #[net(angle, when = SkipOwner, interpolate)]
    pub(crate) yaw: f32,
    #[net(unit_vector, interpolate)]
    pub(crate) aim: [f32; 3],
    #[net(quaternion, predict, interpolate)]
    pub(crate) turn: [f32; 4],
    #[net(step = 0.5, range = -8.0..=8.0, when = Custom)]
    pub(crate) lean: f64,
    #[net(notify)]
    pub(crate) target: Option<ActorId>,
    pub(crate) letter: char,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Bag {
    pub(crate) list: NetList<(u8, Option<ActorId>)>,
    #[net(when = OwnerOnly)]
    pub(crate) map: NetMap<String, Order>,
    pub(crate) set: NetSet<u16>,
    #[net(notify)]
    pub(crate) mixed: Mixed,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Note(#[net(notify)] pub(crate) String);

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Item {
    #[net(notify)]
    pub(crate) weight: u8,
    #[net(when = OwnerOnly)]
    pub(crate) label: String,
    pub(crate) charges: NetList<u8>,
    pub(crate) maker: Option<ActorId>,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Gear {
    #[net(since = 3, interpolate, step = 0.1)]
    pub(crate) sway: f32,
    #[net(when = Chosen, reset, notify)]
    pub(crate) worth: u16,
    #[net(since = 2)]
    pub(crate) marks: NetList<u8>,
    #[net(when = Chosen, reset)]
    pub(crate) keys: NetSet<ActorId>,
}

#[derive(Replicate, Clone, Debug, Default)]
#[net(since = 2)]
pub(crate) struct Aura(#[net(since = 3)] pub(crate) String, pub(crate) u8);

#[derive(Rpc, Debug)]
#[rpc(server, reliable, lane = "agile", since = 2)]
pub(crate) struct Dash;

#[derive(Rpc, Debug)]
#[rpc(multicast, since = 3)]
pub(crate) struct Glint;

#[derive(Rpc, Debug)]
#[rpc(server, validate = Move::is_short, on_invalid = reject)]
pub(crate) struct Move(#[net(step = 0.01)] pub(crate) f32);

impl Move {
    fn is_short(&self) -> bool {
        self.0.abs() < 1000.0
    }
}

#[derive(Rpc, Debug)]
#[rpc(server, reliable, lane = "bulk")]
pub(crate) struct Upload(pub(crate) Mixed);

#[derive(Rpc, Debug)]
#[rpc(server, reliable, wait, validate = Point::is_polite)]
pub(crate) struct Point(pub(crate) ActorId, pub(crate) u8);

impl Point {
    fn is_polite(&self) -> bool {
        self.1 < 200
    }
}

#[derive(Rpc, Debug)]
#[rpc(client, reliable, wait)]
pub(crate) struct Tell(pub(crate) Mixed);

#[derive(Rpc, Debug)]
#[rpc(multicast)]
pub(crate) struct Flash(pub(crate) u8);

#[derive(Rpc, Debug)]
#[rpc(multicast, reliable, lane = "bulk")]
pub(crate) struct Boom(pub(crate) Vec<ActorId>);

#[derive(Rpc, Debug)]
#[rpc(server, reliable, reply = Result<ActorId, String>, validate = Trade::is_fair, on_invalid = reject)]
pub(crate) struct Trade(pub(crate) u8);

impl Trade {
    fn is_fair(&self) -> bool {
        self.0 % 5 != 4
    }
}

#[derive(Rpc, Debug)]
#[rpc(client, reliable, wait, lane = "bulk", reply = Mixed)]
pub(crate) struct Survey(pub(crate) u8, pub(crate) ActorId);
