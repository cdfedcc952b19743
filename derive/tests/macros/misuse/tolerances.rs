use repnet_reppropagate::{Replicate, Value};

#[derive(Replicate, Default)]
struct Unpredicted {
    #[net(tolerance = 0.01)]
    x: f32,
}

#[derive(Value, Default)]
struct Motion {
    speed: f32,
    turn: f32,
}

#[derive(Replicate, Default)]
struct Car {
    #[net(predict, tolerance = 1)]
    is_on: bool,
    #[net(predict, tolerance = 0.01)]
    motion: Motion,
    #[net(predict, tolerance = -0.01)]
    x: f32,
}

#[derive(Value)]
struct Wheel {
    #[net(tolerance = 0.01)]
    spin: f32,
}

fn main() {}
