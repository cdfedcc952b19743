use repnet_netcore::value::DEFAULT_MAX_NESTING;

/// The limits of a [`Source`](crate::Source).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceConfig {
    /// The most state that one actor may have: four bytes for each word, and each entry's key and
    /// value. 1 MiB by default.
    pub max_actor_bytes: usize,
    /// How old a baseline may be before words go whole: 1 to 255, and 32 by default. It should
    /// cover a round trip.
    pub history_ticks: u32,
    /// How many boxes and collections a value may have inside one another. 32 by default.
    pub max_nesting: u32,
}

impl Default for SourceConfig {
    fn default() -> Self {
        Self { max_actor_bytes: 1 << 20, history_ticks: 32, max_nesting: DEFAULT_MAX_NESTING }
    }
}
