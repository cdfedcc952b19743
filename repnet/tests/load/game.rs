use repnet::prelude::*;

#[derive(Replicate, Default)]
pub(crate) struct Body {
    #[net(location, step = 0.01)]
    pub(crate) at: [f32; 3],
    #[net(angle)]
    pub(crate) yaw: f32,
}

/// Moves each actor by one tick at 6 m/s, along a gentle curve of its own.
pub(crate) fn walk(world: &mut World, actors: &[ActorId]) {
    let turned = world.tick().get() as f32 * 0.02;
    for (number, &actor) in actors.iter().enumerate() {
        let heading = (number as f32 * 2.4 + turned) % std::f32::consts::TAU;
        let mut body = world.get_mut::<Body>(actor).unwrap();
        body.at[0] += heading.cos() * 0.2;
        body.at[1] += heading.sin() * 0.2;
        body.yaw = heading;
    }
}
