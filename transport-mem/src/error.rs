/// A setting whose value makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} must be {expected}, not {value}")]
pub struct InvalidSetting {
    setting: &'static str,
    expected: &'static str,
    value: String,
}

impl InvalidSetting {
    /// The name of the method that set it.
    pub fn setting(&self) -> &'static str {
        self.setting
    }
}

pub(crate) fn require(
    holds: bool,
    setting: &'static str,
    expected: &'static str,
    value: impl ToString,
) -> Result<(), InvalidSetting> {
    if holds { Ok(()) } else { Err(InvalidSetting { setting, expected, value: value.to_string() }) }
}
