use repnet_reppropagate::{Replicate, Value};

#[derive(Replicate, Default)]
struct Unknown {
    #[net(stepp = 0.1)]
    x: f32,
}

#[derive(Replicate, Default)]
struct ToServer {
    #[net(server)]
    input: u8,
}

#[derive(Replicate, Default)]
struct TwoLocations {
    #[net(location)]
    head: [f32; 3],
    #[net(location)]
    feet: [f32; 3],
}

#[derive(Value)]
struct Nested {
    #[net(when = OwnerOnly)]
    ammo: u8,
}

#[derive(Replicate, Default)]
struct NoSuchCondition {
    #[net(when = Group | Owner)]
    ammo: u8,
}

#[derive(Replicate, Default)]
struct HalfOpen {
    #[net(range = 0..100)]
    health: u8,
}

#[derive(Replicate, Default)]
struct Bare {
    #[net(step)]
    x: f32,
}

#[derive(Replicate, Default)]
struct Notify {
    #[net(notify = true)]
    x: f32,
}

#[derive(Replicate, Default)]
struct Twice {
    #[net(step = 1, step = 2)]
    x: f32,
}

#[derive(Replicate, Default)]
struct BitsAlone {
    #[net(bits = 4)]
    x: u8,
}

#[derive(Replicate, Default)]
struct SteppedAngle {
    #[net(angle, step = 0.1)]
    yaw: f32,
}

#[derive(Replicate, Default)]
struct Skipped {
    #[net(skip, notify)]
    x: u8,
}

#[derive(Replicate, Default)]
struct Coded {
    #[net(serde, max_len = 4)]
    x: String,
}

#[derive(Replicate, Default)]
struct OneName {
    #[net(name = "b")]
    a: u8,
    #[net(notify)]
    b: u8,
}

#[derive(Replicate, Default)]
#[net(when = OwnerOnly)]
struct OnTheType;

#[derive(Replicate)]
enum NotAStruct {
    A,
}

fn main() {}
