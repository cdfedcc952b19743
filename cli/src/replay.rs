//! `repnet replay`.

use crate::args::ReplayArgs;
use crate::failure::Failure;
use crate::report::{Report, check_printed};
use repnet::Tick;
use repnet::replay::{RecordedActor, Replay, ReplayError, Totals};
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};

pub(crate) fn run(args: &ReplayArgs) -> Result<(), Failure> {
    let refused =
        |error: ReplayError| Failure::BadArgument(format!("{}: {error}", args.file.display()));
    let file = File::open(&args.file).map_err(|error| refused(ReplayError::Read(error)))?;
    let bytes = file.metadata().map_or(0, |file| file.len());
    let mut replay = Replay::open(file).map_err(|error| match error {
        ReplayError::Read(cause) if cause.kind() == ErrorKind::NotSeekable => {
            refused(ReplayError::Read(io::Error::other("it is a pipe, so save it to a file first")))
        }
        _ => refused(error),
    })?;
    if replay.is_cut_short() {
        let (file, last) = (args.file.display(), replay.last_tick());
        let _ = writeln!(io::stderr(), "warning: {file} was cut short, and plays to {last}");
    }
    if let Some(tick) = args.at {
        replay.seek(Tick::new(tick)).map_err(|error| match error {
            ReplayError::NoSuchTick { .. } => Failure::argument("--at", tick, error),
            _ => refused(error),
        })?;
    }
    if args.inspector.inspect.is_some() {
        return args.inspector.show_until_stopped(replay);
    }
    if args.at.is_none() {
        let totals = replay.verify().map_err(refused)?;
        return summary(&replay, bytes, totals).print(args.json);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let printed =
        if args.json { print_json(&replay, &mut out) } else { print_text(&replay, &mut out) };
    check_printed(printed.and_then(|()| out.flush()))
}

fn summary(replay: &Replay<File>, bytes: u64, totals: Totals) -> Report {
    let mut report = Report::default();
    // A file may come from anyone, and must not drive the terminal.
    let mut add_text = |key, label, text: &str| {
        report.add(key, "", text);
        report.add(
            "",
            label,
            Some(text.escape_debug().to_string()).filter(|text| !text.is_empty()),
        );
    };
    add_text("game", "game", replay.game());
    add_text("version", "version", replay.game_version());
    report.add("revision", "revision", replay.revision());
    let (first, last) = (replay.first_tick(), replay.last_tick());
    let ticks = last.since(first) + 1;
    report.add("first_tick", "first tick", first.get());
    report.add("last_tick", "last tick", last.get());
    report.add("ticks", "", ticks);
    report.add("ticks_per_second", "ticks per second", replay.ticks_per_second());
    let seconds = ticks as f64 / f64::from(replay.ticks_per_second());
    report.measure("seconds", "length", Some(seconds), (" s", 2));
    report.add("bytes", "bytes", bytes);
    report.add("cut_short", "cut short", replay.is_cut_short());
    report.add("actors", "actors", totals.actors);
    report.add("most_actors", "most at once", totals.most_actors);
    report.add("calls", "calls", totals.calls);

    let mut components = Map::new();
    for component in replay.components() {
        let (name, fields) = (component.name(), Vec::from_iter(component.field_names()));
        if !component.is_builtin() {
            let text = format!("{name} {{ {} }}", fields.join(", "));
            report.add("", "component", text.escape_debug().to_string());
        }
        components.insert(name.into(), fields.into());
    }
    report.add("components", "", Value::Object(components));
    report
}

fn print_json(replay: &Replay<File>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{\"tick\":{},\"actors\":[", replay.tick().get())?;
    for (index, actor) in replay.actors().enumerate() {
        out.write_all(if index == 0 { b"" } else { b"," })?;
        serde_json::to_writer(&mut *out, &actor.reflect())?;
    }
    writeln!(out, "]}}")
}

fn print_text(replay: &Replay<File>, out: &mut impl Write) -> io::Result<()> {
    let map = replay.map().map_or(String::new(), |map| format!(" on {map:?}"));
    writeln!(out, "{}{map}: {} actors", replay.tick(), replay.actor_count())?;
    replay.actors().map(RecordedActor::reflect).try_for_each(|actor| {
        writeln!(out, "{} ({})", actor.id(), actor.kind().escape_debug())?;
        actor.components().iter().try_for_each(|component| writeln!(out, "  {component}"))
    })
}
