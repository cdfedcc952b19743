use std::fmt;

/// How far a client is from holding just what it should.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gap {
    /// Actors that it should hold, and does not.
    pub missing: usize,
    /// Actors that it holds, and should not.
    pub extra: usize,
    /// Actors that it holds at an earlier state.
    pub outdated: usize,
    /// Reliable calls that it made and the server has yet to get.
    pub calls: usize,
}

impl Gap {
    pub(crate) fn total(self) -> usize {
        self.missing + self.extra + self.outdated + self.calls
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { missing, extra, outdated, calls } = self;
        write!(f, "has {missing} missing, {extra} extra and {outdated} outdated actors")?;
        if *calls > 0 { write!(f, ", and {calls} calls that never arrived") } else { Ok(()) }
    }
}
