//! The past of interpolated parts that are too long for a pose, such as strings.

use super::marks::Trail;
use crate::store::Columns;
use repnet_netcore::value::Curve;
use repnet_netcore::{ActorIndex, BitWriter};
use repnet_timeline::{Moment, Pose};

/// A local component of each actor that has such a part. It numbers their encodings, and the actor's
/// trail holds only those numbers, so that every pose stays small and `Copy`.
#[derive(Debug, Default)]
pub(super) struct Encodings {
    /// Oldest first.
    kept: Vec<Encoding>,
    count: u64,
    /// Where a part is written to be compared, so that a steady tick allocates nothing.
    spare: BitWriter,
}

#[derive(Debug)]
struct Encoding {
    key: usize,
    number: u64,
    bits: BitWriter,
}

impl Encodings {
    /// Notes what a part is now, which `write` appends. It comes before the trail is given the pose.
    pub(super) fn note(
        columns: &mut Columns,
        actor: ActorIndex,
        key: usize,
        write: impl FnOnce(&Columns, &mut BitWriter),
    ) {
        let mut all = std::mem::take(columns.edit::<Self>(actor));
        all.spare.clear();
        write(columns, &mut all.spare);
        if all.newest(key).is_none_or(|newest| newest.bits.as_bytes() != all.spare.as_bytes()) {
            all.keep_spare(key, columns.get(actor));
        }
        *columns.edit(actor) = all;
    }

    /// The pose that stands for what a part was last noted to be.
    pub(super) fn pose(columns: &Columns, actor: ActorIndex, key: usize) -> Option<Pose> {
        let number = columns.get::<Self>(actor)?.newest(key)?.number;
        Some(Pose::new(Curve::Held, [number as f64, 0.0, 0.0, 0.0]))
    }

    /// What a part's pose stands for.
    pub(super) fn bytes(columns: &Columns, actor: ActorIndex, pose: Pose) -> Option<&[u8]> {
        let kept = &columns.get::<Self>(actor)?.kept;
        let at = kept.binary_search_by_key(&number_in(pose), |encoding| encoding.number).ok()?;
        Some(kept[at].bits.as_bytes())
    }

    fn newest(&self, key: usize) -> Option<&Encoding> {
        self.kept.iter().rfind(|encoding| encoding.key == key)
    }

    /// Drops those of the part that the trail has let go or never took, so there is at most one for
    /// each of its samples, and this one.
    fn keep_spare(&mut self, key: usize, trail: Option<&Trail>) {
        let number_at = |ticks| Some(number_in(trail?.at(key, Moment::from_ticks(ticks))?));
        let sampled = number_at(0.0).zip(number_at(f64::MAX));
        let is_unused = |it: &mut Encoding| {
            it.key == key
                && sampled.is_none_or(|(first, last)| !(first..=last).contains(&it.number))
        };
        let unused = self.kept.extract_if(.., is_unused).last();
        let bits = std::mem::replace(&mut self.spare, unused.map(|it| it.bits).unwrap_or_default());
        self.count += 1;
        self.kept.push(Encoding { key, number: self.count, bits });
    }
}

fn number_in(pose: Pose) -> u64 {
    pose.axes()[0] as u64
}
