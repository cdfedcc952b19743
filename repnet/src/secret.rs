use crate::Value;
use ring::digest;
use std::fmt;
use std::str::FromStr;
use subtle::ConstantTimeEq;

/// Lets a client be the same players again after it lost its link, or was restarted. Anyone who
/// has it can take those players over.
#[derive(Clone)]
pub struct ResumeSecret(pub(crate) Secret);

/// The text is not a saved [`ResumeSecret`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a resume secret: expected `{SAVED_PREFIX}` and 64 hexadecimal digits")]
#[non_exhaustive]
pub struct ParseSecretError;

const SAVED_PREFIX: &str = "repnet-resume-1:";

impl ResumeSecret {
    /// One line of text to save, which [`parse`](str::parse) reads back.
    pub fn to_saved(&self) -> String {
        let words = self.0.0.map(u64::to_be_bytes);
        format!("{SAVED_PREFIX}{:x}", base16ct::HexDisplay(words.as_flattened()))
    }
}

/// White space and a byte-order mark around the text are ignored.
impl FromStr for ResumeSecret {
    type Err = ParseSecretError;

    fn from_str(saved: &str) -> Result<Self, Self::Err> {
        let digits = saved.trim_start_matches('\u{feff}').trim().strip_prefix(SAVED_PREFIX);
        let mut words = [[0; size_of::<u64>()]; 4];
        let bytes = words.as_flattened_mut();
        let decoded = base16ct::mixed::decode(digits.ok_or(ParseSecretError)?, bytes);
        if decoded.map(<[u8]>::len) != Ok(size_of_val(&words)) {
            return Err(ParseSecretError);
        }
        Ok(Self(Secret(words.map(u64::from_be_bytes))))
    }
}

impl fmt::Debug for ResumeSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ResumeSecret(..)")
    }
}

/// A [`ResumeSecret`] as it is on the wire.
#[derive(Clone, Copy, Value)]
pub(crate) struct Secret(pub(crate) [u64; 4]);

impl Secret {
    /// Takes the same time wherever they differ.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.0[..].ct_eq(&other.0).into()
    }

    /// SHA-256, of the bytes that its saved text spells.
    pub(crate) fn hash(&self) -> SecretHash {
        let digest = digest::digest(&digest::SHA256, self.0.map(u64::to_be_bytes).as_flattened());
        SecretHash(digest.as_ref().try_into().expect("that is its length"))
    }
}

/// What a save holds of a secret. Nobody can resume with it, so it need not be compared in constant time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SecretHash(pub(crate) [u8; digest::SHA256_OUTPUT_LEN]);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the release with wire version 1 saved it.
    const SAVED: &str =
        "repnet-resume-1:0123456789abcdef0000000000000001fedcba9876543210ffffffffffffffff";
    const WORDS: [u64; 4] = [0x0123_4567_89ab_cdef, 1, 0xfedc_ba98_7654_3210, u64::MAX];

    #[test]
    fn a_secret_that_was_saved_under_wire_version_1_is_the_same_secret() {
        assert_eq!(ResumeSecret(Secret(WORDS)).to_saved(), SAVED);
        assert_eq!(SAVED.parse::<ResumeSecret>().unwrap().0.0, WORDS);
        assert_eq!(SAVED.replace("abcdef", "ABCDEF").parse::<ResumeSecret>().unwrap().0.0, WORDS);
    }

    #[test]
    fn any_other_count_or_kind_of_digits_is_refused() {
        let (short, long) = (&SAVED[..SAVED.len() - 2], format!("{SAVED}00"));
        for text in [short, &long, &SAVED.replace("01", "+1"), &SAVED.replace("ab", "é"), ""] {
            assert_eq!(text.parse::<ResumeSecret>().err(), Some(ParseSecretError), "{text}");
        }
    }

    #[test]
    fn a_secret_matches_only_itself() {
        assert!(Secret(WORDS).matches(&Secret(WORDS)));
        for bit in 0..256 {
            let mut other = WORDS;
            other[bit / 64] ^= 1 << (bit % 64);
            assert!(!Secret(WORDS).matches(&Secret(other)));
        }
    }
}
