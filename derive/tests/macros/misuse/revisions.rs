use repnet_rpc::{Rpc, Value};

#[derive(Value)]
struct Stats {
    #[net(since = 2)]
    luck: u8,
}

#[derive(Value)]
#[net(since = 2)]
struct Colour(u8);

#[derive(Value)]
enum Weapon {
    Sword,
    #[net(since = 2)]
    Bow,
}

#[derive(Rpc)]
struct Fire {
    #[net(since = 2)]
    charge: u8,
}

#[derive(Rpc)]
#[net(since = 2)]
struct Dodge;

fn main() {}
