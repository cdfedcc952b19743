//! Finding actors by id, kind or component, among those of one scene.

use crate::label::ActorLink;
use crate::scene::{Dot, Map, Standing};
use repnet::PlayerId;
use serde::Serialize;
use std::fmt::Write;

/// How many actors one answer lists.
const PAGE_LENGTH: usize = 100;
/// Each word is tried on every actor.
pub(crate) const MOST_WORDS: usize = 16;

/// What an actor must match. Case is ignored.
#[derive(Clone, Debug, Default)]
pub(crate) struct Words(Vec<String>);

pub(crate) struct Search {
    pub(crate) words: Words,
    /// Whose viewers distances are measured from. The nearest actors then come first.
    pub(crate) player: Option<PlayerId>,
    pub(crate) only: Option<Filter>,
    /// How many matches come before the page that is wanted.
    pub(crate) skip: usize,
}

/// How an actor must stand with the chosen player.
#[derive(Clone, Copy)]
pub(crate) enum Filter {
    Held,
    Waiting,
    Predicted,
}

#[derive(Serialize)]
pub(crate) struct Found {
    count: usize,
    skipped: usize,
    page_length: usize,
    /// The first of those that were not skipped.
    first: Vec<Match>,
}

#[derive(Serialize)]
struct Match {
    #[serde(flatten)]
    link: ActorLink,
    distance: Option<f64>,
    standing: Option<Standing>,
}

impl Words {
    /// `None` if there are too many.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let words = Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
        (words.len() <= MOST_WORDS).then_some(Self(words))
    }

    /// Whether the search must know which actors have this component.
    pub(crate) fn mention(&self, component: &str) -> bool {
        self.found_in(component) != 0
    }

    /// A bit for each word that is part of the name of a kind or a component. An id is never taken
    /// for part of a name, so that `12v1` finds one actor.
    fn found_in(&self, name: &str) -> u32 {
        let name = name.to_lowercase();
        self.bits(|word| !is_id(word) && name.contains(word))
    }

    /// A bit for each word that is a whole word of an id. `12` stands for any generation of that row.
    fn found_in_id(&self, label: &str) -> u32 {
        let is_row = |part: &str, word| part.split_once('v').is_some_and(|(row, _)| row == word);
        self.bits(|word| label.split(' ').any(|part| part == word || is_row(part, word)))
    }

    fn bits<'a>(&'a self, is_found: impl Fn(&'a str) -> bool) -> u32 {
        self.0.iter().enumerate().map(|(bit, word)| u32::from(is_found(word)) << bit).sum()
    }
}

impl Filter {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "held" => Some(Self::Held),
            "waiting" => Some(Self::Waiting),
            "predicted" => Some(Self::Predicted),
            _ => None,
        }
    }
}

impl Search {
    pub(crate) fn run(&self, map: &Map) -> Found {
        let (scene, standing) = (&*map.scene, map.holding.standings());
        let passes = |dot: &&Dot| match (self.only, standing(dot.actor)) {
            (None, _) | (_, None) => true,
            (Some(Filter::Held), Some(standing)) => standing != Standing::NotRelevant,
            (Some(Filter::Waiting), Some(standing)) => standing.is_waiting(),
            (Some(Filter::Predicted), _) => map.holding.predicted().contains(&dot.actor),
        };
        let viewers = scene.viewers.iter();
        let viewers = viewers.filter(|viewer| Some(PlayerId::new(viewer.player)) == self.player);
        let viewers = Vec::from_iter(viewers.map(|viewer| viewer.at));
        let measured = self.matches(map).filter(passes).map(|dot| (dot, distance(dot, &viewers)));
        let mut matches = Vec::from_iter(measured);
        let order = |distance: Option<f64>| distance.unwrap_or(f64::INFINITY);
        matches.sort_by(|one, other| order(one.1).total_cmp(&order(other.1)));

        // Actors may have gone since the page was turned.
        let last_page = matches.len().saturating_sub(1) / PAGE_LENGTH * PAGE_LENGTH;
        let skipped = self.skip.min(last_page);
        let first = matches[skipped..].iter().take(PAGE_LENGTH).map(|&(dot, distance)| Match {
            link: ActorLink::new(dot.actor, Some(&scene.kinds[usize::from(dot.kind)])),
            distance,
            standing: standing(dot.actor),
        });
        Found { count: matches.len(), skipped, page_length: PAGE_LENGTH, first: first.collect() }
    }

    /// The actors in whose id, kind or components each word is found.
    fn matches<'a>(&'a self, Map { scene, .. }: &'a Map) -> impl Iterator<Item = &'a Dot> {
        let words = &self.words;
        let by_kind = Vec::from_iter(scene.kinds.iter().map(|kind| words.found_in(kind)));
        let mut found = Vec::from_iter(scene.dots.iter().map(|dot| by_kind[usize::from(dot.kind)]));
        for holders in &scene.holders {
            let bits = words.found_in(&holders.component);
            holders.dots.iter().for_each(|&dot| found[dot] |= bits);
        }
        let (all, mut label) = (words.bits(|_| true), String::new());
        let is_match = move |&(dot, found): &(&Dot, u32)| {
            found == all || {
                label.clear();
                let _ = write!(label, "{}", dot.actor);
                found | words.found_in_id(&label) == all
            }
        };
        scene.dots.iter().zip(found).filter(is_match).map(|(dot, _)| dot)
    }
}

/// Such as `12` or `12v1`.
fn is_id(word: &str) -> bool {
    word.split('v').all(|number| number.parse::<u64>().is_ok())
}

/// From the nearest viewer.
fn distance(dot: &Dot, viewers: &[[f64; 3]]) -> Option<f64> {
    let squared = |from: &[f64; 3]| (0..3).map(|axis| (dot.at[axis] - from[axis]).powi(2)).sum();
    viewers.iter().map(squared).map(f64::sqrt).filter(|of| of.is_finite()).reduce(f64::min)
}
