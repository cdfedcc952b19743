use super::format::{Description, Sink};
use super::recorder::{Close, Output, ReceivedTicks, Recent, Recorder, Recording};
use super::run::{Run, warn};
use super::{Clip, ReplayError};
use crate::{Protocol, World};
use repnet_netcore::Tick;
use std::time::Duration;

/// A client's recording, and its last seconds. Each begins once the server has said its rate.
#[derive(Default)]
pub(crate) struct ClientTape {
    file: Run<ReceivedTicks, Recorder>,
    /// Of a recording that has yet to begin.
    sink: Option<Box<dyn Sink>>,
    recent: Run<ReceivedTicks, Recent>,
    recent_length: Duration,
}

impl ClientTape {
    pub(crate) fn is_running(&self) -> bool {
        self.sink.is_some() || self.file.is_running()
    }

    pub(crate) fn start(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        sink: Box<dyn Sink>,
    ) -> Result<(), ReplayError> {
        if self.is_running() {
            return Err(ReplayError::AlreadyRecording);
        }
        (self.file, self.sink) = (Run::Off, Some(sink));
        self.catch_up(protocol, world)
    }

    pub(crate) fn stop(&mut self, world: &mut World) -> Result<Recording, ReplayError> {
        if self.sink.take().is_some() {
            return Err(ReplayError::Empty);
        }
        self.take_notes(world);
        let stopped = self.file.stop();
        world.as_replica_mut().0.tap_mut().take(self.recent.is_running());
        let (mut ticks, mut file) = *stopped?;
        ticks.close(Close::All, &mut file).inspect_err(|_| file.abort())?;
        file.finish()
    }

    pub(crate) fn recent_length(&self) -> Duration {
        self.recent_length
    }

    pub(crate) fn keep_recent(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        length: Duration,
    ) -> Result<(), ReplayError> {
        Description::of_client(protocol, 1).check()?;
        self.recent_length = length;
        match self.recent.running() {
            Some((_, recent)) if !length.is_zero() => recent.set_length(length),
            _ => self.recent = Run::Off,
        }
        self.catch_up(protocol, world)
    }

    pub(crate) fn clip(&mut self, world: &mut World) -> Result<Clip, ReplayError> {
        self.take_notes(world);
        let warning = self.recent.write(|ticks, recent| ticks.close(Close::Heard, recent));
        warn(&mut world.as_replica_mut().1.queue, [warning, None]);
        match &mut self.recent {
            Run::Running(parts) => parts.1.clip(),
            Run::Off if !self.recent_length.is_zero() => Err(ReplayError::Empty),
            _ => {
                self.recent_length = Duration::ZERO;
                self.recent.stop()?.1.clip()
            }
        }
    }

    /// Ends a receive.
    #[inline]
    pub(crate) fn record(&mut self, protocol: &Protocol, world: &mut World) {
        // A tap that a failure has left on is switched off here.
        let is_tapped = world.as_replica_mut().0.tap_mut().is_on();
        if (is_tapped || self.is_running() || !self.recent_length.is_zero())
            && let Err(error) = self.catch_up(protocol, world)
        {
            warn(&mut world.as_replica_mut().1.queue, [Some(self.file.fail(error)), None]);
        }
    }

    /// Goes on with what runs, and begins what can. The error is that of a file that could not begin.
    fn catch_up(&mut self, protocol: &Protocol, world: &mut World) -> Result<(), ReplayError> {
        self.take_notes(world);
        let (replica, cx) = world.as_replica_mut();
        let is_recent_due = matches!(self.recent, Run::Off) && !self.recent_length.is_zero();
        if !(is_recent_due || self.sink.is_some()) || *replica.session().map() == Default::default()
        {
            return Ok(());
        }
        // A file counts on from here, and must have room to.
        let first = cx.tick.min(Tick::new(u64::MAX / 2));
        let description = Description::of_client(protocol, cx.ticks_per_second);
        replica.tap_mut().take(true);
        let begin = || {
            let mut ticks = ReceivedTicks::new(description.clone(), protocol, first);
            ticks.add(first, replica.notes_of_all(cx));
            ticks
        };
        if is_recent_due {
            let recent = Recent::new(description.clone(), first, self.recent_length);
            self.recent = Run::new(begin(), recent);
        }
        if let Some(sink) = self.sink.take() {
            self.file = Run::new(begin(), Recorder::new(&description, first, sink)?);
        }
        Ok(())
    }

    fn take_notes(&mut self, world: &mut World) {
        let (replica, cx) = world.as_replica_mut();
        let notes = replica.tap_mut().take(true);
        let copy = if self.file.is_running() { notes.clone() } else { Vec::new() };
        let warnings = [
            self.file.write(|ticks, file| ticks.add(cx.tick, copy).close(Close::Old, file)),
            self.recent.write(|ticks, recent| ticks.add(cx.tick, notes).close(Close::Old, recent)),
        ];
        warn(&mut cx.queue, warnings);
        if !self.file.is_running() && !self.recent.is_running() {
            replica.tap_mut().take(false);
        }
    }
}

/// The ticks that are still open belong in the file too.
impl Drop for ClientTape {
    fn drop(&mut self) {
        if let Some(warning) = self.file.write(|ticks, file| ticks.close(Close::All, file)) {
            tracing::warn!("{warning}");
        }
    }
}
