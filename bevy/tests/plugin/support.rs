pub(crate) use bevy::prelude::*;
pub(crate) use bevy_repnet::prelude::*;
pub(crate) use bevy_repnet::testing::{ClientHandle, Harness};

use bevy::ecs::query::QueryFilter;
use bevy::ecs::system::RunSystemOnce;
use repnet::ServerBuilder;
use repnet::transport::NetworkConditions;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Health(pub(crate) u16);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Label(pub(crate) u16);

/// What a test's systems and observers have seen.
#[derive(Resource, Default)]
pub(crate) struct Log(pub(crate) Vec<String>);

pub(crate) fn take_log(ecs: &mut World) -> Vec<String> {
    std::mem::take(&mut ecs.resource_mut::<Log>().0)
}

pub(crate) fn base(app: &mut App) -> &mut App {
    app.insert_resource(Time::<Fixed>::from_hz(30.0))
        .add_plugins(RepnetPlugin::new("test"))
        .init_resource::<Log>()
        .replicate::<Health>()
        .replicate::<Label>()
}

pub(crate) fn slow() -> NetworkConditions {
    NetworkConditions::default().latency(Duration::from_millis(50))
}

pub(crate) fn lossy() -> NetworkConditions {
    slow().jitter(Duration::from_millis(20)).loss(0.1)
}

/// Runs a test at frame rates above and below the tick rate, with and without loss. Nothing may be logged.
pub(crate) fn each_way(build: fn(&mut App), test: impl Fn(&mut Harness)) {
    each_way_with(build, |server| server, test);
}

pub(crate) fn each_way_with(
    build: fn(&mut App),
    settings: fn(ServerBuilder) -> ServerBuilder,
    test: impl Fn(&mut Harness),
) {
    each_rate_with(build, settings, slow(), &test);
    each_rate_with(build, settings, lossy(), &test);
}

pub(crate) fn each_rate_with(
    build: fn(&mut App),
    settings: fn(ServerBuilder) -> ServerBuilder,
    conditions: NetworkConditions,
    test: impl Fn(&mut Harness),
) {
    for frames in [144, 20] {
        println!("at {frames} frames a second, on {conditions:?}");
        let net = Harness::with_server(move |app| build(base(app)), settings);
        let mut net = net.network(conditions.clone(), 1).frames_per_second(frames);
        assert_eq!(logged(|| test(&mut net)), "");
    }
}

#[derive(Clone, Default)]
struct Text(Arc<Mutex<Vec<u8>>>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        print!("{}", String::from_utf8_lossy(bytes));
        Write::write(&mut *self.0.lock().unwrap(), bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The warnings and errors of Bevy's and the plugin's, and repnet's warnings of the game's mistakes.
pub(crate) fn logged(work: impl FnOnce()) -> String {
    let text = Text::default();
    let writer = text.clone();
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).without_time();
    tracing::subscriber::with_default(logger.with_writer(move || writer.clone()).finish(), work);
    let text = String::from_utf8(text.0.lock().unwrap().clone()).unwrap();
    text.lines().filter(|line| line.contains(" bevy_") || line.contains(" repnet::queue")).collect()
}

pub(crate) fn command(ecs: &mut World, give: impl FnOnce(&mut Commands)) {
    give(&mut ecs.commands());
    ecs.flush();
}

pub(crate) fn run<O: 'static, M>(ecs: &mut World, system: impl IntoSystem<(), O, M>) -> O {
    ecs.run_system_once(system).unwrap()
}

pub(crate) fn all<F: QueryFilter>(ecs: &mut World) -> Vec<Entity> {
    ecs.query_filtered::<Entity, F>().iter(ecs).collect()
}

/// A component of a client's copy of one of the server's entities.
pub(crate) fn seen<T: Component + Clone>(
    net: &mut Harness,
    by: ClientHandle,
    of: Entity,
) -> Option<T> {
    let copy = net.copy_of(of, by)?;
    net.client(by).get(copy).cloned()
}

/// Long enough for anything to arrive.
pub(crate) fn settle(net: &mut Harness) {
    net.run_seconds(1.5);
}
