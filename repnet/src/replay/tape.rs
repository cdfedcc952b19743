use super::format::{Description, Sink};
use super::recorder::{Output, Recent, Recorder, Recording, Ticks};
use super::run::{Run, warn};
use super::{Clip, ReplayError};
use crate::Protocol;
use crate::authority::Authority;
use crate::context::Context;
use repnet_reppropagate::Source;
use std::time::Duration;

/// A server's recording, and its last seconds.
#[derive(Default)]
pub(crate) struct Tape {
    file: Run<Ticks, Recorder>,
    recent: Run<Ticks, Recent>,
    recent_length: Duration,
}

impl Tape {
    pub(crate) fn is_running(&self) -> bool {
        self.file.is_running()
    }

    pub(crate) fn start(
        &mut self,
        protocol: &Protocol,
        authority: &mut Authority,
        cx: &Context,
        sink: Box<dyn Sink>,
    ) -> Result<(), ReplayError> {
        if self.is_running() {
            return Err(ReplayError::AlreadyRecording);
        }
        let description = Description::of(protocol, cx.ticks_per_second);
        let recorder = Recorder::new(&description, cx.tick, sink)?;
        self.file = Run::new(Ticks::new(description, protocol), recorder);
        self.ask_for_calls(authority);
        Ok(())
    }

    pub(crate) fn stop(&mut self, authority: &mut Authority) -> Result<Recording, ReplayError> {
        let stopped = self.file.stop();
        self.ask_for_calls(authority);
        stopped?.1.finish()
    }

    pub(crate) fn recent_length(&self) -> Duration {
        self.recent_length
    }

    pub(crate) fn keep_recent(
        &mut self,
        protocol: &Protocol,
        authority: &mut Authority,
        cx: &Context,
        length: Duration,
    ) -> Result<(), ReplayError> {
        if length.is_zero() {
            self.recent = Run::Off;
        } else if let Some((_, recent)) = self.recent.running() {
            recent.set_length(length);
        } else {
            let description = Description::of(protocol, cx.ticks_per_second);
            description.check()?;
            let recent = Recent::new(description.clone(), cx.tick, length);
            self.recent = Run::new(Ticks::new(description, protocol), recent);
        }
        self.recent_length = length;
        self.ask_for_calls(authority);
        Ok(())
    }

    pub(crate) fn clip(&mut self) -> Result<Clip, ReplayError> {
        if let Some((_, recent)) = self.recent.running() {
            return recent.clip();
        }
        self.recent_length = Duration::ZERO;
        self.recent.stop()?.1.clip()
    }

    /// Has the authority capture its tick, and records that wherever it is wanted.
    pub(crate) fn capture(
        &mut self,
        authority: &mut Authority,
        cx: &mut Context,
        source: &mut Source,
    ) {
        if !self.wants_ticks() {
            return authority.capture(cx, source);
        }
        let all =
            [self.file.running().map(|it| &mut it.0), self.recent.running().map(|it| &mut it.0)];
        all.into_iter().flatten().for_each(|ticks| ticks.note_spawns(&authority.view(cx)));
        authority.capture(cx, source);
        let view = &authority.view(cx);
        let warnings = [
            self.file.write(|ticks, file| file.add(ticks.write(view, source)?)),
            self.recent.write(|ticks, recent| recent.add(ticks.write(view, source)?)),
        ];
        warn(&mut cx.queue, warnings);
        self.ask_for_calls(authority);
    }

    #[inline]
    fn wants_ticks(&self) -> bool {
        self.file.is_running() || self.recent.is_running()
    }

    fn ask_for_calls(&self, authority: &mut Authority) {
        authority.post_mut().set_recording(self.wants_ticks());
    }
}
