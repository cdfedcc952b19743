use super::ReplayError;
use super::recorder::Output;
use crate::Warning;
use crate::queue::EventQueue;

/// One recording: where its ticks `T` come from, and the output `O` that they go to.
#[derive(Default)]
pub(super) enum Run<T, O> {
    #[default]
    Off,
    Running(Box<(T, O)>),
    /// Until the game has been given the cause.
    Failed(Box<ReplayError>),
}

impl<T, O: Output> Run<T, O> {
    pub(super) fn new(ticks: T, output: O) -> Self {
        Self::Running(Box::new((ticks, output)))
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    pub(super) fn running(&mut self) -> Option<&mut (T, O)> {
        if let Self::Running(parts) = self { Some(parts) } else { None }
    }

    /// Has `write` go on with it, if it is running. After an error it writes nothing more.
    pub(super) fn write(
        &mut self,
        write: impl FnOnce(&mut T, &mut O) -> Result<(), ReplayError>,
    ) -> Option<Warning> {
        let (ticks, output) = self.running()?;
        let error = write(ticks, output).err()?;
        output.abort();
        Some(self.fail(error))
    }

    pub(super) fn fail(&mut self, error: ReplayError) -> Warning {
        let warning = Warning::RecordingStopped { cause: error.to_string() };
        *self = Self::Failed(error.into());
        warning
    }

    /// Leaves it off. The error is why it was not running.
    pub(super) fn stop(&mut self) -> Result<Box<(T, O)>, ReplayError> {
        match std::mem::take(self) {
            Self::Off => Err(ReplayError::NotRecording),
            Self::Running(parts) => Ok(parts),
            Self::Failed(error) => Err(*error),
        }
    }
}

pub(super) fn warn(queue: &mut EventQueue, warnings: [Option<Warning>; 2]) {
    warnings.into_iter().flatten().for_each(|warning| queue.warn(warning));
}
