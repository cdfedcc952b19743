//! Each player moves a box with the arrow keys. Run `boxes host`, and then `boxes` for each other player.

use bevy::prelude::*;
use bevy_repnet::prelude::*;
use repnet::transport::UdpTransport;

const ADDRESS: &str = "127.0.0.1:7777";
const SPEED: f32 = 300.0;

/// A player's box.
#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Tile {
    hue: u16,
}

/// What a player does in one tick.
#[derive(Value, Clone, Default)]
struct Push(#[net(step = 0.01, range = -1..=1)] Vec2);

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, RepnetPlugin::new("boxes")))
        .insert_resource(bevy::winit::WinitSettings::continuous())
        .replicate::<Tile>()
        .add_input(read_keys)
        .add_systems(Startup, start)
        .add_systems(NetStep, slide)
        .add_systems(Update, show_own)
        .add_observer(spawn_tile)
        .add_observer(paint_tile)
        .run()
}

fn start(mut session: Session, mut commands: Commands) -> Result {
    commands.spawn(Camera2d);
    match std::env::args().nth(1).as_deref() {
        Some("host") => session.host(UdpTransport::bind(ADDRESS)?)?,
        Some("offline") => session.play_offline()?,
        address => session.connect(UdpTransport::connect(address.unwrap_or(ADDRESS))?)?,
    }
    Ok(())
}

/// Runs on the authority.
fn spawn_tile(joined: On<PlayerJoined>, mut count: Local<u16>, mut commands: Commands) {
    *count = (*count + 1) % 360;
    commands.spawn((
        Replicated,
        Tile { hue: *count % 9 * 160 % 360 },
        Transform::from_xyz(f32::from(*count % 5) * 80.0 - 160.0, 0.0, 0.0),
        ControlledBy(joined.entity),
    ));
}

/// Runs wherever a tile appears.
fn paint_tile(add: On<Add, Tile>, tiles: Query<&Tile>, mut commands: Commands) -> Result {
    let color = Color::hsl(tiles.get(add.entity)?.hue.into(), 0.7, 0.6);
    commands.entity(add.entity).insert(Sprite::from_color(color, Vec2::splat(60.0)));
    Ok(())
}

fn show_own(mut commands: Commands, own: Single<Entity, Added<LocallyControlled>>) {
    let dot = Sprite::from_color(Color::WHITE, Vec2::splat(16.0));
    commands.entity(*own).with_child((dot, Transform::from_xyz(0.0, 0.0, 1.0)));
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>) -> Push {
    let axis = |less, more| f32::from(i8::from(keys.pressed(more)) - i8::from(keys.pressed(less)));
    Push(vec2(
        axis(KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(KeyCode::ArrowDown, KeyCode::ArrowUp),
    ))
}

/// Runs on the authority, and ahead of that on the client whose box it is.
fn slide(time: Res<Time>, mut tiles: Query<(&Input<Push>, &mut Transform), With<Predicted>>) {
    for (push, mut transform) in &mut tiles {
        transform.translation +=
            push.0.clamp_length_max(1.0).extend(0.0) * SPEED * time.delta_secs();
    }
}
