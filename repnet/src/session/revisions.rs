//! Which revisions a build plays with, and how two ends come to speak one.

use super::manifest::Manifest;
use crate::Value;
use repnet_netcore::sorted;

/// A hello has a digest for each, and must fit in what any server takes.
const MAX_STEPS: usize = 256;

/// A build's own revision, and the oldest that it plays with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
pub(crate) struct Revisions {
    pub(crate) oldest: u32,
    pub(crate) own: u32,
}

impl Revisions {
    /// From what a protocol's builder was given. The error says what is wrong with that.
    pub(crate) fn new(own: Option<u32>, oldest: Option<u32>) -> Result<Option<Self>, &'static str> {
        match (own, oldest.unwrap_or(1)) {
            (None, _) if oldest.is_some() => {
                Err("it has an `oldest_revision`, so give it a `revision`")
            }
            (None, _) => Ok(None),
            (Some(0), _) => Err("revisions count from 1"),
            (Some(own), oldest) if (1..=own).contains(&oldest) => Ok(Some(Self { oldest, own })),
            _ => Err("its `oldest_revision` must be from 1 to its `revision`"),
        }
    }

    /// The lower of the two ends' own, unless that is too old for either.
    fn spoken_with(self, other: Self) -> Option<u32> {
        Some(self.own.min(other.own)).filter(|&lower| lower >= self.oldest.max(other.oldest))
    }
}

/// What a client with a revision adds to its hello, so that a server of any age can decide at once.
#[derive(Clone, Debug, Value)]
pub(crate) struct Offer {
    revisions: Revisions,
    /// The digests that it had before its own, oldest first, each with the last revision that had it.
    earlier: Vec<(u32, u64)>,
}

/// A revision that changed the manifest.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) revision: u32,
    /// The parts that it added or described anew.
    pub(super) changes: Manifest,
    digest: u64,
}

/// A protocol's manifest at each revision that it plays with.
#[derive(Clone, Debug)]
pub(crate) struct Manifests {
    revisions: Option<Revisions>,
    /// In ascending order. The first has all of the oldest manifest, and is of revision 0 in a
    /// protocol with none.
    steps: Vec<Step>,
}

impl Manifests {
    /// `added` has the revision of each thing that says one, and `describe` gives the manifest at a
    /// revision. The error says what is wrong with the protocol.
    pub(crate) fn new(
        revisions: Option<Revisions>,
        added: impl IntoIterator<Item = u32>,
        describe: impl Fn(u32) -> Manifest,
    ) -> Result<Self, String> {
        let oldest = revisions.map_or(0, |revisions| revisions.oldest);
        let mut steps = Vec::from_iter(added.into_iter().filter(|&since| since > oldest));
        steps.push(oldest);
        sorted::sort_by(&mut steps, Ord::cmp);
        steps.dedup();
        if steps.len() > MAX_STEPS {
            return Err(format!(
                "it plays with {} revisions that differ, over the limit of {MAX_STEPS}: raise `oldest_revision`",
                steps.len()
            ));
        }
        let mut last = Manifest::default();
        let changes = steps.into_iter().map(|revision| {
            let before = std::mem::replace(&mut last, describe(revision));
            (revision, last.changes_since(&before))
        });
        Ok(Self::from_changes(revisions, changes))
    }

    /// There must be at least one step.
    pub(super) fn from_changes(
        revisions: Option<Revisions>,
        steps: impl IntoIterator<Item = (u32, Manifest)>,
    ) -> Self {
        let mut manifest = Manifest::default();
        let steps = steps.into_iter().map(|(revision, changes)| {
            manifest.apply(&changes);
            Step { revision, changes, digest: manifest.digest() }
        });
        Self { revisions, steps: steps.collect() }
    }

    /// Those of the same build, had it stopped at `own`. `None` unless it plays with that.
    pub(crate) fn up_to(&self, own: u32) -> Option<Self> {
        let revisions = self.revisions.filter(|_| self.speaks(Some(own)))?;
        Some(Self {
            revisions: Some(Revisions { own, ..revisions }),
            steps: self.until(own).into(),
        })
    }

    pub(crate) fn revisions(&self) -> Option<Revisions> {
        self.revisions
    }

    pub(crate) fn own(&self) -> Option<u32> {
        self.revisions.map(|revisions| revisions.own)
    }

    /// The manifest at its own revision.
    pub(crate) fn newest(&self) -> Manifest {
        self.nearest(self.revisions)
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whether a server may have agreed on this revision, or on having none.
    pub(crate) fn speaks(&self, revision: Option<u32>) -> bool {
        match (self.revisions, revision) {
            (Some(Revisions { oldest, own }), Some(revision)) => (oldest..=own).contains(&revision),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }

    /// The steps up to a revision, and the first in any case.
    fn until(&self, revision: u32) -> &[Step] {
        &self.steps[..self.steps.partition_point(|step| step.revision <= revision).max(1)]
    }

    fn digest_at(&self, revision: u32) -> u64 {
        self.until(revision).last().expect("there is a first step").digest
    }

    /// For a client's hello.
    pub(super) fn offer(&self) -> (u64, Option<Offer>) {
        let earlier =
            self.steps.array_windows().map(|[step, next]| (next.revision - 1, step.digest));
        let offer = self.revisions.map(|revisions| Offer { revisions, earlier: earlier.collect() });
        (self.digest_at(u32::MAX), offer)
    }

    /// What to speak with a client that has made this [offer](Self::offer). The error is its
    /// revisions, if the two do not play together.
    pub(super) fn agree(
        &self,
        digest: u64,
        offer: Option<&Offer>,
    ) -> Result<Option<u32>, Option<Revisions>> {
        match (self.revisions, offer) {
            (None, None) if digest == self.digest_at(0) => Ok(None),
            (Some(ours), Some(Offer { revisions, earlier })) => {
                let is_same = |&spoken: &u32| {
                    let then = earlier.iter().find(|&&(last, _)| spoken <= last);
                    then.map_or(digest, |&(_, digest)| digest) == self.digest_at(spoken)
                };
                ours.spoken_with(*revisions).filter(is_same).map(Some).ok_or(Some(*revisions))
            }
            _ => Err(offer.map(|offer| offer.revisions)),
        }
    }

    /// The manifest that comes nearest to that of an end with these revisions.
    pub(super) fn nearest(&self, other: Option<Revisions>) -> Manifest {
        let mut manifest = Manifest::default();
        let steps = self.until(other.map_or(0, |other| other.own));
        steps.iter().for_each(|step| manifest.apply(&step.changes));
        manifest
    }

    /// Why it does not play with an end that has these revisions, and this as its
    /// [`nearest`](Self::nearest) manifest. `places` says where each of the two is.
    pub(super) fn objections(
        &self,
        (other, manifest): (Option<Revisions>, &Manifest),
        places @ [here, there]: [&str; 2],
    ) -> String {
        let differences = self.nearest(other).differences(manifest, places);
        if self.revisions.or(other).is_none() {
            return differences;
        }
        let [ours, theirs] = [self.revisions, other]
            .map(|revisions| revisions.map_or("not set".into(), |it| it.own.to_string()));
        let mut text = format!("the revision is {ours} {here} and {theirs} {there}");
        if let Some((ours, theirs)) = self.revisions.zip(other)
            && ours.spoken_with(theirs).is_none()
        {
            let Revisions { oldest, own } = if ours.own > theirs.own { ours } else { theirs };
            text += &format!(", and revision {own} plays with none before {oldest}");
        }
        if differences.is_empty() { text } else { format!("{text}; {differences}") }
    }

    /// The same judgement as at a login, with both ends at hand. The error is the objections.
    pub(super) fn check_against(&self, other: &Self, places: [&str; 2]) -> Result<(), String> {
        let (digest, offer) = other.offer();
        let theirs = || other.nearest(self.revisions);
        let agreed = self.agree(digest, offer.as_ref());
        agreed.map(drop).map_err(|revisions| self.objections((revisions, &theirs()), places))
    }
}
