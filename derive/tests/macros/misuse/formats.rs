use repnet_reppropagate::{NetList, Replicate, Value};

#[derive(Replicate, Default)]
struct WrongTypes {
    #[net(range = 0..=9)]
    name: String,
    #[net(step = 2)]
    score: u32,
    #[net(max_len = 4)]
    items: NetList<u8>,
    #[net(quaternion)]
    turn: [f32; 3],
}

#[derive(Value)]
struct Nonsense {
    #[net(step = -0.1)]
    x: f32,
    #[net(range = 9..=0)]
    y: u8,
    #[net(step = 1e-9, range = 0..=100)]
    z: f64,
}

#[derive(Replicate, Default)]
struct NoSuchSwitch {
    #[net(when = Custom(16))]
    x: u8,
}

fn main() {}
