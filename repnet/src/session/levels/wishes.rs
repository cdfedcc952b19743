//! The levels that a client wants, and how far each has come.
//!
//! ```text
//!     ┌──────────────────────────UnloadLevel polled───────────────────────────┐
//!     ▼                                                                       │
//!  Absent ──Offer──► Offered ──LoadLevel polled──► Loading ──finish──► Loaded │
//!     ▲                │  └─no longer wanted─► Declined │                │    │
//!     └────Released────┴──────────────────────────┘     └───Released─────┴► Ending
//! ```
//!
//! The game's own wish and the server's ask are one setting, so the later of the two counts.

use super::LEVEL_COUNT;
use super::message::{LevelNotice, LevelReport, check_name};
use crate::{Error, Level};
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{ActorId, DecodeError};
use repnet_relevancy::LevelId;
use std::sync::Arc;

/// What must happen to a level in its place among the events.
#[derive(Debug)]
pub(crate) enum LevelStep {
    /// Asks the game to load it, unless that is out of date.
    Begin(Level),
    /// Removes what is left of its actors, and tells the game.
    End(Level),
    /// Puts a client's torn-off copy in it.
    Adopt(LevelId, ActorId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Absent,
    Offered(LevelId),
    Declined,
    Loading(LevelId),
    Loaded(LevelId),
    Ending(LevelId),
}

/// The last that this link's server was told in the present interest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Said {
    #[default]
    Nothing,
    Want,
    Have,
    Drop,
}

#[derive(Debug, Default)]
struct Wish {
    is_wanted: bool,
    stage: Stage,
    said: Said,
}

impl Wish {
    fn holding(&self) -> Option<LevelId> {
        match self.stage {
            Stage::Offered(id) | Stage::Loading(id) | Stage::Loaded(id) => Some(id),
            Stage::Absent | Stage::Declined | Stage::Ending(_) => None,
        }
    }

    fn is_over(&self) -> bool {
        (self.is_wanted, self.stage, self.said) == (false, Stage::Absent, Said::Nothing)
    }

    /// Returns the load that the game must be told is over.
    fn release(&mut self) -> Option<LevelId> {
        self.said = Said::Nothing;
        match self.stage {
            Stage::Loading(id) | Stage::Loaded(id) => {
                self.stage = Stage::Ending(id);
                return Some(id);
            }
            Stage::Ending(_) => {}
            Stage::Absent | Stage::Offered(_) | Stage::Declined => self.stage = Stage::Absent,
        }
        None
    }
}

/// Which map the game takes itself to be on, and so means when it names a level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum GamesMap {
    /// It will be on whichever is named first.
    #[default]
    None,
    Current,
    Earlier,
}

#[derive(Debug, Default)]
pub(crate) struct LevelWishes {
    wishes: SortedMap<Arc<str>, Wish>,
    /// [`Limits::levels`](crate::Limits::levels).
    limit: usize,
    games_map: GamesMap,
    last_ask: u64,
    /// Whether the server may have something to be told.
    has_news: bool,
}

impl LevelWishes {
    pub(crate) fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    pub(crate) fn wanted(&self) -> impl Iterator<Item = &str> {
        self.wishes.iter().filter(|(_, wish)| wish.is_wanted).map(|(name, _)| &**name)
    }

    /// Those that the game has finished loading, and the server has not released.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = LevelId> {
        let loaded = |wish: &Wish| if let Stage::Loaded(id) = wish.stage { Some(id) } else { None };
        self.wishes.values().filter_map(loaded)
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.wishes.len()
    }

    // What the game does.

    pub(in crate::session) fn wish(&mut self, name: &str, is_wanted: bool) -> Result<(), Error> {
        match self.games_map {
            GamesMap::Earlier => check_name(name),
            GamesMap::None | GamesMap::Current => self.set(name, is_wanted),
        }
    }

    fn set(&mut self, name: &str, is_wanted: bool) -> Result<(), Error> {
        check_name(name)?;
        if self.wishes.get(name).is_some_and(|wish| wish.is_wanted) == is_wanted {
            return Ok(());
        } else if is_wanted {
            let count = self.wanted().count() + 1;
            Error::unless_within(LEVEL_COUNT, count, self.limit)?;
        }
        self.wishes.get_or_default(name.into()).is_wanted = is_wanted;
        self.note_change(name);
        Ok(())
    }

    fn note_change(&mut self, name: &str) {
        self.has_news = true;
        if self.wishes.get(name).is_some_and(Wish::is_over) {
            self.wishes.remove(name);
        }
    }

    /// The game is about to poll a [`LevelStep::Begin`]. Returns whether it is to load the level.
    pub(in crate::session) fn begin(&mut self, level: &Level) -> bool {
        let wish = self.wishes.get_mut(&level.name);
        let Some(wish) = wish.filter(|wish| wish.stage == Stage::Offered(level.id)) else {
            return false;
        };
        let is_welcome = wish.is_wanted && wish.said != Said::Drop;
        wish.stage = match wish.said {
            _ if is_welcome => Stage::Loading(level.id),
            // The offer came on a lost link, so no server will release it.
            Said::Nothing => Stage::Absent,
            _ => Stage::Declined,
        };
        self.note_change(&level.name);
        is_welcome
    }

    pub(crate) fn finish(&mut self, level: &Level) {
        self.advance(level, Stage::Loading(level.id), Stage::Loaded(level.id));
    }

    /// The game has polled a [`LevelStep::End`].
    pub(crate) fn end(&mut self, level: &Level) {
        self.advance(level, Stage::Ending(level.id), Stage::Absent);
    }

    fn advance(&mut self, level: &Level, from: Stage, to: Stage) {
        if let Some(wish) = self.wishes.get_mut(&level.name).filter(|wish| wish.stage == from) {
            wish.stage = to;
            self.note_change(&level.name);
        }
    }

    // What the session does.

    pub(in crate::session) fn travel(&mut self) {
        if self.games_map != GamesMap::None {
            (self.wishes, self.games_map) = (SortedMap::default(), GamesMap::Earlier);
        }
    }

    pub(in crate::session) fn see_map(&mut self) {
        self.games_map = GamesMap::Current;
    }

    /// Has the next link say everything again.
    pub(in crate::session) fn retract(&mut self) {
        self.wishes.retain(|_, wish| {
            wish.said = Said::Nothing;
            wish.stage = if wish.stage == Stage::Declined { Stage::Absent } else { wish.stage };
            !wish.is_over()
        });
        self.has_news = true;
    }

    /// Ends every level with the session.
    pub(in crate::session) fn abandon(&mut self) -> impl Iterator<Item = LevelStep> + use<> {
        std::mem::take(&mut self.wishes).into_iter().filter_map(|(name, mut wish)| {
            wish.release().map(|id| LevelStep::End(Level { id, name }))
        })
    }

    pub(in crate::session) fn hear(
        &mut self,
        notice: LevelNotice,
    ) -> Result<Option<LevelStep>, DecodeError> {
        tracing::debug!(?notice, "the server speaks of a level");
        match notice {
            LevelNotice::Offer { name, level } => {
                let (id, wish) = (LevelId::new(level), self.interest(&name)?);
                if wish.stage != Stage::Absent {
                    return Err(DecodeError::Invalid("offer of a level: there was one already"));
                } else if wish.said == Said::Drop {
                    return Ok(None);
                }
                wish.stage = Stage::Offered(id);
                Ok(Some(LevelStep::Begin(Level { id, name: name.into() })))
            }
            LevelNotice::Released { name } => {
                let ended = self.interest(&name)?.release();
                self.note_change(&name);
                Ok(ended.map(|id| LevelStep::End(Level { id, name: name.into() })))
            }
            LevelNotice::Ask { name, number, is_wanted } if number > self.last_ask => {
                check_name(&name).or(Err(DecodeError::Invalid("name of a level")))?;
                self.last_ask = number;
                // The game's own wishes have taken the room. Having a level is the client's choice.
                if let Err(error) = self.set(&name, is_wanted) {
                    tracing::warn!(%error, level = name, "a level that was asked for is not loaded");
                }
                Ok(None)
            }
            // The last two are about actors.
            LevelNotice::Ask { .. }
            | LevelNotice::Destroyed { .. }
            | LevelNotice::TornOff { .. } => Ok(None),
        }
    }

    fn interest(&mut self, name: &str) -> Result<&mut Wish, DecodeError> {
        let wish = self.wishes.get_mut(name).filter(|wish| wish.said != Said::Nothing);
        wish.ok_or(DecodeError::Invalid("level: it was not asked for"))
    }

    /// Gives what the server has yet to be told. Until it `has_joined` that is only what it holds
    /// from a lost link, which the join must find in place.
    #[inline]
    pub(in crate::session) fn speak(&mut self, has_joined: bool, mut say: impl FnMut(LevelReport)) {
        if !self.has_news {
            return;
        }
        self.has_news = !has_joined;
        // A level that is on its way out keeps its room on the server until it is released.
        let mut interests = self.wishes.values().filter(|wish| wish.said != Said::Nothing).count();
        for (name, wish) in self.wishes.iter_mut() {
            let (name, holding) = (|| name.to_string(), wish.holding().map(LevelId::get));
            let may_begin = wish.stage == Stage::Absent && has_joined && interests < self.limit;
            if wish.said == Said::Nothing && (holding.is_some() || may_begin) {
                (wish.said, interests) = (Said::Want, interests + 1);
                say(LevelReport::Want { name: name(), holding });
            }
            match (wish.said, wish.stage) {
                (Said::Want | Said::Have, stage) if !wish.is_wanted || stage == Stage::Declined => {
                    wish.said = Said::Drop;
                    say(LevelReport::Drop { name: name() });
                }
                (Said::Want, Stage::Loaded(_)) => {
                    wish.said = Said::Have;
                    say(LevelReport::Have { name: name() });
                }
                _ => {}
            }
        }
    }
}
