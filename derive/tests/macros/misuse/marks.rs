use repnet_reppropagate::{NetList, Replicate, Value};

#[derive(Replicate, Default)]
struct Label {
    #[net(interpolate)]
    lines: NetList<String>,
}

#[derive(Replicate, Default)]
struct Pack {
    #[net(predict)]
    items: Vec<u8>,
}

#[derive(Value)]
struct Pose {
    #[net(interpolate)]
    x: f32,
}

#[derive(Replicate, Default)]
struct Chest {
    #[net(reset)]
    gold: u8,
}

#[derive(Replicate, Default)]
struct Seed {
    #[net(when = InitialOrOwner, reset)]
    value: u8,
}

#[derive(Replicate, Default)]
struct Dancer {
    #[net(hold)]
    clip: u8,
}

fn main() {}
