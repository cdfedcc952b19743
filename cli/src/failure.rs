use std::fmt::Display;
use std::io;
use std::process::ExitCode;

/// Why the program ends with a status other than 0.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// An argument, or the file or address that it names, will not do.
    #[error("{0}")]
    BadArgument(String),
    #[error("not verified: {0}")]
    NotVerified(#[from] repnet_workloads::Fault),
    #[error("{absent} of {clients} clients did not join and stay: {reason}")]
    BotsLost { absent: usize, clients: usize, reason: String },
    #[error("the recording in {} stopped early: {cause}", path.display())]
    RecordingStopped { path: std::path::PathBuf, cause: repnet::replay::ReplayError },
    #[error(transparent)]
    NotSaved(repnet::save::SaveError),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(#[from] ctrlc::Error),
    #[error(transparent)]
    Library(#[from] repnet::Error),
}

impl Failure {
    pub(crate) fn argument(name: &str, value: impl Display, cause: impl Display) -> Self {
        Self::BadArgument(format!("{name} {value}: {cause}"))
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::BadArgument(_)) { 2 } else { 1 })
    }
}
