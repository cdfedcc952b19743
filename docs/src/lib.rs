//! Compiles and runs the examples in the README and the manual.

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $module {}
    )*};
}

pages! {
    browsers = "../browsers.md",
    calls = "../calls.md",
    client_state = "../client-state.md",
    deployment = "../deployment.md",
    inspector = "../inspector.md",
    joining = "../joining.md",
    kill_cam = "../kill-cam.md",
    levels = "../levels.md",
    limits = "../limits.md",
    modes = "../modes.md",
    patches = "../patches.md",
    performance = "../performance.md",
    prediction = "../prediction.md",
    priority = "../priority.md",
    profiler = "../profiler.md",
    properties = "../properties.md",
    readme = "../../README.md",
    relevancy = "../relevancy.md",
    requests = "../requests.md",
    statistics = "../statistics.md",
    replays = "../replays.md",
    saves = "../saves.md",
    testing = "../testing.md",
    timeline = "../timeline.md",
    together = "../together.md",
    troubleshooting = "../troubleshooting.md",
    unreal = "../unreal.md",
    wire_session = "../wire/session.md",
}
