//! Players shove a puck about, and every client predicts all of avian's physics. Run `pucks host`, and
//! then `pucks` for each other player.

use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_repnet::prelude::*;
use repnet::{Surrogate, transport::UdpTransport};

const ADDRESS: &str = "127.0.0.1:7777";
const RADIUS: f32 = 30.0;
const RINK: Vec2 = vec2(800.0, 500.0);

/// A player or the puck. Every machine makes the body for itself.
#[derive(Component, Replicate, Clone, Default, PartialEq)]
#[require(RigidBody::Dynamic, Collider::circle(RADIUS), LockedAxes::ROTATION_LOCKED)]
#[require(LinearDamping(1.5), Restitution::new(0.6), SleepingDisabled)]
struct Disc {
    hue: u16,
}

/// With the `Transform`, what the server corrects of a body. The contacts are not rolled back, so a rerun
/// in which discs touch can itself be a little off.
#[derive(Replicate, Clone, Default, PartialEq)]
struct NetVelocity(#[net(step = 0.01, predict)] Vec2);

impl Surrogate for NetVelocity {
    type Foreign = LinearVelocity;

    fn from_foreign(velocity: &LinearVelocity) -> Self {
        Self(velocity.0)
    }

    fn write_to(&self, velocity: &mut LinearVelocity) {
        velocity.0 = self.0;
    }
}

#[derive(Value, Clone, Default)]
struct Push(#[net(step = 0.01, range = -1..=1)] Vec2);

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, rules))
        .insert_resource(bevy::winit::WinitSettings::continuous())
        .add_systems(Startup, start)
        .add_observer(paint_disc)
        .run()
}

fn rules(app: &mut App) {
    app.add_plugins((
        RepnetPlugin::new("pucks"),
        PhysicsPlugins::new(NetStep).with_length_unit(100.0),
    ))
    .insert_resource(Gravity::ZERO)
    .replicate::<Disc>()
    .replicate_as::<NetVelocity>()
    .add_input(read_keys)
    .relay_input(|push: Push| push, |last| last)
    .add_systems(Startup, build_rink)
    .add_systems(OnEnter(NetState::Playing), spawn_puck.run_if(is_authority))
    .add_systems(NetStep, skate.before(PhysicsSystems::First))
    .add_observer(spawn_skater);
}

fn start(mut session: Session, mut commands: Commands) -> Result {
    commands.spawn(Camera2d);
    commands.spawn((
        Sprite::from_color(Color::hsl(210.0, 0.3, 0.3), RINK),
        Transform::from_xyz(0.0, 0.0, -1.0),
    ));
    match std::env::args().nth(1).as_deref() {
        Some("host") => session.host(UdpTransport::bind(ADDRESS)?)?,
        address => session.connect(UdpTransport::connect(address.unwrap_or(ADDRESS))?)?,
    }
    Ok(())
}

fn build_rink(mut commands: Commands) {
    for side in [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y] {
        let place = Transform::from_translation((side * RINK).extend(0.0));
        commands.spawn((RigidBody::Static, Collider::rectangle(RINK.x, RINK.y), place));
    }
}

fn disc(hue: u16, x: f32) -> impl Bundle {
    (Replicated, Disc { hue }, Transform::from_xyz(x, 0.0, 0.0), PredictedBy::All)
}

fn spawn_puck(mut commands: Commands) {
    commands.spawn(disc(50, 0.0));
}

fn spawn_skater(joined: On<PlayerJoined>, skaters: Query<&ControlledBy>, mut commands: Commands) {
    let (hue, x) = if skaters.count().is_multiple_of(2) { (0, -200.0) } else { (200, 200.0) };
    commands.spawn((disc(hue, x), ControlledBy(joined.entity)));
}

fn paint_disc(
    add: On<Add, Disc>,
    discs: Query<&Disc>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
    mut commands: Commands,
) -> Result {
    let color = materials.add(Color::hsl(discs.get(add.entity)?.hue.into(), 0.7, 0.6));
    commands
        .entity(add.entity)
        .insert((Mesh2d(meshes.add(Circle::new(RADIUS))), MeshMaterial2d(color)));
    Ok(())
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>) -> Push {
    let axis = |less, more| f32::from(i8::from(keys.pressed(more)) - i8::from(keys.pressed(less)));
    Push(vec2(
        axis(KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(KeyCode::ArrowDown, KeyCode::ArrowUp),
    ))
}

fn skate(
    time: Res<Time>,
    mut skaters: Query<(&Input<Push>, &mut LinearVelocity), With<Predicted>>,
) {
    for (push, mut velocity) in &mut skaters {
        velocity.0 += push.0.clamp_length_max(1.0) * 900.0 * time.delta_secs();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bevy_repnet::testing::Harness;
    use repnet::transport::NetworkConditions;
    use std::time::Duration;

    #[derive(Resource, Default)]
    struct Corrections(Vec<f64>);

    #[test]
    fn a_client_pushes_the_puck_at_once_and_as_the_server_does() {
        let net = Harness::new(|app| {
            app.add_plugins((TransformPlugin, rules))
                .init_resource::<ButtonInput<KeyCode>>()
                .init_resource::<Corrections>()
                .add_observer(|it: On<Corrected>, mut all: ResMut<Corrections>| {
                    all.0.extend(it.distance)
                });
        });
        let mut net =
            net.network(NetworkConditions::default().latency(Duration::from_millis(60)), 1);
        let [ada, bob] = [net.join(), net.join()];
        net.run_seconds(3.0);
        let mut pucks =
            net.server().query_filtered::<Entity, (With<Disc>, Without<ControlledBy>)>();
        let (puck, player) = (pucks.single(net.server()).unwrap(), net.player(ada));
        let skater = net.server().get::<Pawn>(player).unwrap().get();
        let [own, near] = [skater, puck].map(|entity| net.copy_of(entity, ada).unwrap());
        let place = |ecs: &World, entity| ecs.get::<Transform>(entity).unwrap().translation;

        net.client(ada).resource_mut::<Corrections>().0.clear();
        net.client(ada).resource_mut::<ButtonInput<KeyCode>>().press(KeyCode::ArrowRight);
        net.run_until(|net| place(net.client(ada), near).x > 1.0);
        assert_eq!(place(net.server(), puck).x, 0.0);
        let gap = |ecs: &World, one, other| place(ecs, one).distance(place(ecs, other));
        let (mut least_drawn, mut least_true) = (f32::MAX, f32::MAX);
        for _ in 0..120 {
            net.update();
            least_drawn = least_drawn.min(gap(net.client(ada), own, near));
            least_true = least_true.min(gap(net.server(), skater, puck));
        }
        net.client(ada).resource_mut::<ButtonInput<KeyCode>>().release_all();
        net.run_seconds(6.0);

        let worst = net.client(ada).resource::<Corrections>().0.iter().copied().fold(0.0, f64::max);
        println!(
            "discs came within {least_true}, were drawn within {least_drawn}, and the worst correction was {worst}"
        );
        assert!(least_true > 2.0 * RADIUS - 3.0 && least_drawn > least_true - 1.0 && worst < 1.0);
        for client in [ada, bob] {
            let copy = net.copy_of(puck, client).unwrap();
            assert!(place(net.client(client), copy).distance(place(net.server(), puck)) < 0.1);
        }
    }
}
