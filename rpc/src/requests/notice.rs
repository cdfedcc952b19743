use super::outcome::{NoReply, Refusal, Silence};
use crate::{DropReason, Value};
use repnet_netcore::DecodeError;

/// A longer reason for a refusal is cut, so that it fits a link whatever the limits on calls are.
pub(super) const REASON_BYTES: usize = 1024;

/// An answer that is no reply, as it travels.
#[derive(Debug, Value)]
#[net(crate = crate)]
pub(crate) enum Notice {
    Unanswered,
    TimedOut,
    TooMany,
    /// With the [code](DropReason::code) of the reason.
    Dropped(u8),
    ByGame(#[net(max_len = REASON_BYTES)] String),
}

impl From<DropReason> for Notice {
    fn from(reason: DropReason) -> Self {
        Self::Dropped(reason.code())
    }
}

impl TryFrom<Notice> for NoReply {
    type Error = DecodeError;

    fn try_from(notice: Notice) -> Result<Self, DecodeError> {
        Ok(match notice {
            Notice::Unanswered => Self::Unknown(Silence::Unanswered),
            Notice::TimedOut => Self::Unknown(Silence::TimedOut),
            Notice::TooMany => Self::Refused(Refusal::TooMany),
            Notice::Dropped(code) => {
                let reason = DropReason::from_code(code);
                Self::Refused(reason.ok_or(DecodeError::Invalid("reason for a refusal"))?.into())
            }
            Notice::ByGame(reason) => Self::Refused(Refusal::ByGame(reason)),
        })
    }
}
