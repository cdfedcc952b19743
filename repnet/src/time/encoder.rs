use crate::{Error, Warning};
use repnet_netcore::BitWriter;
use repnet_netcore::value::{Format, Value};
use repnet_timeline::{EncodedInput, Moment};
use std::any::type_name;

/// Quantizes the inputs of local players, on either side.
#[derive(Default)]
pub(crate) struct InputEncoder {
    scratch: BitWriter,
    has_warned: bool,
}

impl InputEncoder {
    /// Warns of the first input that it has to clamp.
    pub(crate) fn encode<I: Value>(
        &mut self,
        input: &I,
        seen: Option<Moment>,
        warn: impl FnOnce(Warning),
    ) -> Result<EncodedInput, Error> {
        self.scratch.clear();
        let fit = input.write(&Format::EXACT, &mut self.scratch);
        if fit.is_failed() {
            let cause = self.scratch.failure();
            return Err(Error::BadInput { input: type_name::<I>(), cause });
        }
        if fit.is_clamped() && !std::mem::replace(&mut self.has_warned, true) {
            warn(Warning::InputClamped { input: type_name::<I>() });
        }
        let (bytes, what) = (self.scratch.as_bytes(), "an input in bytes");
        let (actual, limit) = (bytes.len(), EncodedInput::MAX_BYTES);
        EncodedInput::new(bytes, seen).ok_or(Error::OverLimit { what, actual, limit })
    }
}
