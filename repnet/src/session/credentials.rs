use crate::secret::Secret;
use crate::{LeaveReason, Login};
use repnet_netcore::secure::Entropy;
use repnet_netcore::secure::token::TokenVerifier;
use std::time::Duration;

/// Makes resume secrets, and checks connect tokens.
#[derive(Debug)]
pub(crate) struct Credentials {
    entropy: Entropy,
    /// `None` if the server requires no token.
    tokens: Option<TokenVerifier>,
    unix_seconds: Option<u64>,
}

impl Credentials {
    pub(crate) fn new(entropy: Entropy, tokens: Option<TokenVerifier>) -> Self {
        Self { entropy, tokens, unix_seconds: None }
    }

    /// The first time that it is told counts as the server's start.
    pub(super) fn set_unix_time(&mut self, unix_seconds: u64, token_life: Option<Duration>) {
        let is_first = self.unix_seconds.replace(unix_seconds).is_none();
        if let Some(life) = token_life.filter(|_| is_first) {
            let seconds = life.as_secs().saturating_add((life.subsec_nanos() > 0).into());
            self.tokens = self.tokens.take().map(|it| it.with_longest_life(seconds, unix_seconds));
        }
    }

    pub(super) fn new_secret(&self) -> Result<Secret, LeaveReason> {
        let mut bytes = [[0; 8]; 4];
        // With no randomness there is no room for anyone.
        self.entropy.fill(bytes.as_flattened_mut()).map_err(|_| LeaveReason::ServerFull)?;
        Ok(Secret(bytes.map(u64::from_le_bytes)))
    }

    /// Adds what the token vouches for to `login`.
    pub(super) fn verify(
        &mut self,
        login: &mut Login,
        token: Option<&[u8]>,
    ) -> Result<(), LeaveReason> {
        let Some(verifier) = &mut self.tokens else { return Ok(()) };
        let refusal = |text: &str| LeaveReason::BadToken(text.into());
        let token = token.ok_or_else(|| {
            refusal("this server requires one, for each player of a split screen too")
        })?;
        let now =
            self.unix_seconds.ok_or_else(|| refusal("the server has not been told the time"))?;
        let claims = verifier.verify(token, now).map_err(|error| refusal(&error.to_string()))?;
        login.user = Some((claims.user_id(), claims.data().into()));
        Ok(())
    }
}
