use std::fmt;

/// What carries a session's datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Carrier {
    /// Datagrams over QUIC, on UDP. A loss delays nothing else.
    WebTransport,
    /// Messages on TCP. A loss delays all that follows it.
    WebSocket,
}

impl fmt::Display for Carrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    Opening(Carrier),
    Open(Carrier),
    #[default]
    Closed,
}

/// Which carrier a client has got in its latest dial, and why. It displays as a sentence.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub(crate) phase: Phase,
    pub(crate) failures: Vec<(Carrier, String)>,
}

impl Status {
    /// The session's carrier, while one is open.
    pub fn carrier(&self) -> Option<Carrier> {
        if let Phase::Open(carrier) = self.phase { Some(carrier) } else { None }
    }

    /// Whether it is still trying a carrier.
    pub fn is_opening(&self) -> bool {
        matches!(self.phase, Phase::Opening(_))
    }

    /// Why a carrier did not open, or was lost. Part of that can be the server's own text.
    pub fn failure(&self, carrier: Carrier) -> Option<&str> {
        self.failures.iter().find(|failure| failure.0 == carrier).map(|failure| &*failure.1)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.phase {
            Phase::Opening(carrier) => write!(f, "trying {carrier}"),
            Phase::Open(carrier) => write!(f, "on {carrier}"),
            Phase::Closed => f.write_str("not connected"),
        }?;
        self.failures.iter().try_for_each(|(carrier, why)| write!(f, "; {carrier} failed: {why}"))
    }
}
