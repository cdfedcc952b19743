use crate::error::{InvalidSetting, require};
use repnet_netcore::transport::DEFAULT_DATAGRAM_BYTES;

/// What a server and its clients share.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) max_datagram_bytes: usize,
    pub(crate) queue_depth: usize,
    pub(crate) report_gone: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_datagram_bytes: DEFAULT_DATAGRAM_BYTES, queue_depth: 64, report_gone: false }
    }
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<(), InvalidSetting> {
        let (bytes, runs) = (self.max_datagram_bytes, self.queue_depth);
        require((1..=65_535).contains(&bytes), "max_datagram_bytes", "from 1 to 65535", bytes)?;
        require((1..=65_536).contains(&runs), "queue_depth", "from 1 to 65536", runs)
    }
}
