//! What players ask for, and what the server tells them.
//!
//! A check is for what no honest client sends, and failing it disconnects the sender. What an honest
//! client can get wrong through lag, such as a distance, is for the rules to answer with [`Denied`].

use crate::{Item, Point, Team};
use repnet::prelude::*;

/// On a controller: change sides, and start again at that side's base.
#[derive(Rpc, Debug)]
#[rpc(server, reliable)]
pub struct JoinTeam(pub Team);

/// On a controller: chat.
#[derive(Rpc, Debug)]
#[rpc(server, reliable, validate = Say::is_printable, on_invalid = reject)]
pub struct Say {
    /// Cut to 200 bytes.
    #[net(max_len = 200)]
    pub text: String,
    /// Whether to keep it from the other side.
    pub team_only: bool,
}

impl Say {
    /// An escape sequence would take over other players' terminals. A tab is easily pasted, so this
    /// check only rejects the call.
    fn is_printable(&self) -> bool {
        !self.text.chars().any(char::is_control)
    }
}

/// On a soldier: shoot.
#[derive(Rpc, Debug)]
#[rpc(server, reliable, validate = Fire::is_finite)]
pub struct Fire {
    /// Where at.
    pub aim: Point,
    /// Whether to judge it by where the shooter saw the others, and not by where they are once it
    /// arrives. A real game would always do so. Here a player can feel the difference.
    pub rewinds: bool,
}

impl Fire {
    /// A shot that rewinds.
    pub fn at(aim: Point) -> Self {
        Self { aim, rewinds: true }
    }

    /// A float with no `step` arrives exactly as it was sent, NaN included.
    fn is_finite(&self) -> bool {
        self.aim.iter().all(|coordinate| coordinate.is_finite())
    }
}

/// On a soldier: pick up this rifle or supply, or board this jeep.
#[derive(Rpc, Debug)]
#[rpc(server, reliable)]
pub struct Interact(pub ActorId);

/// On a soldier: let go of something.
#[derive(Rpc, Debug)]
#[rpc(server, reliable)]
pub enum Release {
    /// Drop it.
    Rifle,
    /// Get out.
    Jeep,
}

/// On a soldier: use up an item from the inventory.
#[derive(Rpc, Debug)]
#[rpc(server, reliable)]
pub struct Use(pub Item);

/// On a soldier: toss an item from the inventory to another player.
#[derive(Rpc, Debug)]
#[rpc(server, reliable)]
pub struct Give {
    /// What.
    pub item: Item,
    /// To whom.
    pub to: PlayerId,
}

impl Give {
    /// How far a soldier can toss, in metres.
    pub const RANGE: f32 = 6.0;
}

/// A request, on a player state: buy one item. A reply comes after the state of the actor that was
/// asked on, so the buyer's inventory already shows what the receipt says.
#[derive(Rpc, Debug)]
#[rpc(server, reliable, reply = Receipt)]
pub struct Buy {
    /// Where. Nobody owns a shop, so no client could ask on it.
    pub shop: ActorId,
    /// What.
    pub item: Item,
}

/// The reply to [`Buy`].
#[derive(Value, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// What was bought.
    pub item: Item,
    /// In coins.
    pub paid: u32,
}

/// To one player: why its call did nothing.
#[derive(Rpc, Clone, Copy, Debug, PartialEq, Eq)]
#[rpc(client, reliable)]
pub enum Denied {
    /// The thing is gone, or someone else has it.
    Unavailable,
    /// It is out of reach or out of range.
    TooFar,
    /// The soldier has no rifle.
    Unarmed,
    /// The rifle, or the inventory, has none left.
    NoneLeft,
    /// The last one was too recent.
    TooSoon,
}

/// On a soldier, to those who see it: it fired. An effect, so it may be lost.
#[derive(Rpc, Clone, Copy, Debug, PartialEq)]
#[rpc(multicast)]
pub struct Shot {
    /// Where at.
    #[net(step = 0.01)]
    pub aim: Point,
    /// Where the server took the nearest enemy to be, if one was close to the aim.
    #[net(step = 0.01)]
    pub target: Option<Point>,
    /// Whether that enemy was hit.
    pub is_hit: bool,
}

/// On the [`Score`](crate::Score), and so to everyone.
#[derive(Rpc, Clone, Debug, PartialEq, Eq)]
#[rpc(multicast, reliable)]
pub struct Kill {
    /// A player's name.
    pub killer: String,
    /// Another's.
    pub victim: String,
}

/// A message to everyone, or to one team.
#[derive(Rpc, Clone, Debug, PartialEq, Eq)]
#[rpc(client, reliable)]
pub struct Chat {
    /// The speaker's name. The server fills it in, so nobody can speak as another player.
    pub from: String,
    /// What was said.
    pub text: String,
    /// Whether the other side was kept from it.
    pub team_only: bool,
}
