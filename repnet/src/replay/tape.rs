use super::ReplayError;
use super::format::Sink;
use super::recorder::{Recorder, Recording};
use crate::authority::Authority;
use crate::context::Context;
use crate::{Protocol, Warning};
use repnet_reppropagate::Source;

/// A server's recording.
#[derive(Default)]
pub(crate) struct Tape(State);

#[derive(Default)]
enum State {
    #[default]
    Off,
    Running(Box<Recorder>),
    /// Until the game has been given the cause.
    Failed(Box<ReplayError>),
}

impl Tape {
    pub(crate) fn is_running(&self) -> bool {
        matches!(self.0, State::Running(_))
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
        self.0 = State::Running(Recorder::new(protocol, cx, sink)?.into());
        authority.post_mut().set_recording(true);
        Ok(())
    }

    pub(crate) fn stop(&mut self, authority: &mut Authority) -> Result<Recording, ReplayError> {
        authority.post_mut().set_recording(false);
        match std::mem::take(&mut self.0) {
            State::Off => Err(ReplayError::NotRecording),
            State::Running(mut recorder) => recorder.finish(),
            State::Failed(error) => Err(*error),
        }
    }

    /// Has the authority capture its tick, and records that if it is running.
    pub(crate) fn capture(
        &mut self,
        authority: &mut Authority,
        cx: &mut Context,
        source: &mut Source,
    ) {
        let State::Running(recorder) = &mut self.0 else { return authority.capture(cx, source) };
        if let Err(error) = recorder.capture(authority, cx, source) {
            authority.post_mut().set_recording(false);
            cx.queue.warn(Warning::RecordingStopped { cause: error.to_string() });
            self.0 = State::Failed(error.into());
        }
    }
}
