//! A *shape* is a set of components, laid out flat. Actors with the same components share one.

use crate::gaps::Gaps;
use crate::{ComponentId, Condition, Encoding, Facts, Registry};
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::value::{Forecast, Word};
use smallvec::SmallVec;
use std::any::TypeId;
use std::collections::{HashMap, VecDeque};
use std::ops::{Index, Range};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ShapeId(pub(crate) u32);

impl ShapeId {
    /// No components.
    pub(crate) const EMPTY: Self = Self(0);
}

/// One component's place in a shape.
#[derive(Debug)]
pub(crate) struct Part {
    pub(crate) id: ComponentId,
    pub(crate) type_id: TypeId,
    pub(crate) words: Range<usize>,
    pub(crate) tables: Range<usize>,
    /// The condition of all its words, where they agree.
    pub(crate) uniform: Option<Condition>,
    /// The shape has its [`Loan`](crate::loan::Loan), so its owner is not sent it.
    pub(crate) is_lent: bool,
}

impl Part {
    /// Whether a connection with these facts writes it.
    #[inline]
    pub(crate) fn is_borrowed(&self, facts: Facts) -> bool {
        self.is_lent && facts.is_owner()
    }
}

/// It asks for the fact of not owning, so that facts which have held for a while can be given too.
#[inline]
fn is_sent(condition: Condition, is_lent: bool, facts: Facts) -> bool {
    facts.admits(condition) && (!is_lent || facts.admits(Condition::SkipOwner))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WordSpec {
    pub(crate) word: Word,
    /// The bits that the word has.
    pub(crate) mask: u32,
    pub(crate) condition: Condition,
    is_lent: bool,
}

impl WordSpec {
    #[inline]
    pub(crate) fn is_sent(&self, facts: Facts) -> bool {
        is_sent(self.condition, self.is_lent, facts)
    }
}

/// A field that is made of entries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableSpec {
    pub(crate) field: usize,
    pub(crate) condition: Condition,
    pub(crate) resets: bool,
    /// An index into the shape's parts.
    pub(crate) part: usize,
    is_lent: bool,
}

impl TableSpec {
    #[inline]
    pub(crate) fn is_sent(&self, facts: Facts) -> bool {
        is_sent(self.condition, self.is_lent, facts)
    }
}

#[derive(Debug)]
pub(crate) struct Shape {
    /// In ascending order of id.
    pub(crate) parts: Vec<Part>,
    pub(crate) words: Vec<WordSpec>,
    pub(crate) tables: Vec<TableSpec>,
    /// If deltas may be made from one.
    pub(crate) forecast: Option<Forecast>,
    /// The conditions of all its fields, joined.
    pub(crate) conditions: Condition,
    /// Unlike its id, this never comes to name another shape of the same [`Shapes`].
    pub(crate) serial: u64,
    /// The fields that the registry's revision lacks. Their condition is `Never`.
    pub(crate) word_gaps: Gaps,
    pub(crate) table_gaps: Gaps,
    /// The last revision that added to it.
    pub(crate) revision: u32,
    /// Each earlier one that did, and 0, in ascending order, with the shape as of then.
    older: Box<[(u32, OnceLock<Shape>)]>,
}

impl Shape {
    pub(crate) fn new(registry: &Registry, ids: &[ComponentId]) -> Self {
        let (mut parts, mut words, mut tables) = (vec![], Vec::<WordSpec>::new(), vec![]);
        let mut conditions = Condition::Never;
        let (mut word_gaps, mut table_gaps) = (Gaps::default(), Gaps::default());
        let lent = Vec::from_iter(ids.iter().filter_map(|&id| registry.get(id)?.lent_type));
        for (part, &id) in ids.iter().enumerate() {
            let component = registry.get(id).expect("callers check ids against the registry");
            let is_lent = lent.contains(&component.type_id);
            let (first_word, first_table) = (words.len(), tables.len());
            for (field, spec) in component.fields.iter().enumerate() {
                let condition = spec.condition;
                conditions = conditions | condition;
                if !registry.speaks(spec) {
                    word_gaps.extend(words.len()..words.len() + spec.words.len());
                    table_gaps
                        .extend(tables.len()..tables.len() + usize::from(spec.words.is_empty()));
                }
                words.extend(spec.words.iter().map(|&word| WordSpec {
                    word,
                    mask: crate::wire::mask(word.bits()),
                    condition,
                    is_lent,
                }));
                if spec.words.is_empty() {
                    tables.push(TableSpec { field, condition, resets: spec.resets, part, is_lent });
                }
            }
            let own = &words[first_word..];
            let first = own.first().map(|spec| spec.condition);
            parts.push(Part {
                id,
                type_id: component.type_id,
                words: first_word..words.len(),
                tables: first_table..tables.len(),
                uniform: first.filter(|&first| own.iter().all(|spec| spec.condition == first)),
                is_lent,
            });
        }
        let mut older = Vec::from_iter(registry.revisions_of(ids));
        let revision = older.pop().expect("0 is always among them");
        let older = older.into_iter().map(|revision| (revision, OnceLock::new())).collect();
        let forecast = (registry.encoding() == Encoding::Compact)
            .then(|| Forecast::new(&Vec::from_iter(words.iter().map(|spec| spec.word))));
        Self {
            parts,
            words,
            tables,
            forecast,
            conditions,
            serial: 0,
            word_gaps,
            table_gaps,
            revision,
            older,
        }
    }

    /// 0 and each revision that added to it, in ascending order.
    pub(crate) fn revisions(&self) -> impl Iterator<Item = u32> {
        self.older.iter().map(|step| step.0).chain([self.revision])
    }

    /// The shape as a connection of this revision is sent it. Its parts, words and tables are the
    /// first of this one's, in the same places.
    pub(crate) fn at_revision(&self, registry: &Registry, revision: u32) -> &Self {
        if revision >= self.revision {
            return self;
        }
        let (step, shape) = &self.older[self.older.partition_point(|step| step.0 <= revision) - 1];
        shape.get_or_init(|| {
            let (registry, mut ids) = (registry.at_revision(*step), self.components());
            ids.retain(|id| id.row() < registry.len());
            Self { serial: self.serial, ..Self::new(&registry, &ids) }
        })
    }

    #[inline]
    pub(crate) fn part(&self, id: ComponentId) -> Option<&Part> {
        self.parts.iter().find(|part| part.id == id)
    }

    pub(crate) fn components(&self) -> SmallVec<[ComponentId; 16]> {
        self.parts.iter().map(|part| part.id).collect()
    }

    fn heap_bytes(&self) -> usize {
        2 * (size_of::<Self>()
            + size_of_val(&*self.parts)
            + size_of_val(&*self.words)
            + size_of_val(&*self.tables)
            + size_of_val(&*self.older)
            + self.forecast.as_ref().map_or(0, Forecast::heap_bytes)
            + self.word_gaps.heap_bytes()
            + self.table_gaps.heap_bytes())
    }
}

/// Unused shapes are kept up to this size. An actor that is built one component at a time passes
/// through several, and the next like it should find them.
const MAX_IDLE_BYTES: usize = 256 << 10;

#[derive(Debug)]
struct Kept {
    shape: Shape,
    users: usize,
    /// It is in [`Shapes::idle`], though it may have found users again.
    is_listed: bool,
}

/// The shapes in use, with a count of the users of each. [`ShapeId::EMPTY`] is always here.
///
/// An id is good from [`acquire`](Self::acquire) to [`release`](Self::release), and may name another
/// shape afterwards.
#[derive(Debug)]
pub(crate) struct Shapes {
    kept: Vec<Option<Box<Kept>>>,
    free: Vec<ShapeId>,
    ids: HashMap<Box<[ComponentId]>, ShapeId, foldhash::fast::RandomState>,
    /// In the order in which they lost their last user.
    idle: VecDeque<ShapeId>,
    idle_bytes: usize,
    used_bytes: usize,
    serials: u64,
}

impl Shapes {
    pub(crate) fn new(registry: &Registry) -> Self {
        let empty = Kept { shape: Shape::new(registry, &[]), users: 0, is_listed: false };
        Self {
            kept: vec![Some(Box::new(empty))],
            free: vec![],
            ids: HashMap::default(),
            idle: VecDeque::new(),
            idle_bytes: 0,
            used_bytes: 0,
            serials: 0,
        }
    }

    /// Counts a user of the shape of these registered components, which are in ascending order.
    pub(crate) fn acquire(&mut self, registry: &Registry, components: &[ComponentId]) -> ShapeId {
        if components.is_empty() {
            return ShapeId::EMPTY;
        }
        let id =
            self.ids.get(components).copied().unwrap_or_else(|| self.add(registry, components));
        self.acquire_again(id);
        id
    }

    /// Counts another user of a shape.
    pub(crate) fn acquire_again(&mut self, id: ShapeId) {
        if id != ShapeId::EMPTY {
            let kept = self.kept_mut(id);
            kept.users += 1;
            if kept.users == 1 {
                let bytes = kept.shape.heap_bytes();
                self.idle_bytes -= bytes;
                self.used_bytes += bytes;
            }
        }
    }

    pub(crate) fn release(&mut self, id: ShapeId) {
        if id == ShapeId::EMPTY {
            return;
        }
        let kept = self.kept_mut(id);
        kept.users = kept.users.checked_sub(1).expect("a shape is released once for each user");
        if kept.users == 0 {
            let bytes = kept.shape.heap_bytes();
            if !std::mem::replace(&mut kept.is_listed, true) {
                self.idle.push_back(id);
            }
            self.used_bytes -= bytes;
            self.idle_bytes += bytes;
            while self.idle_bytes > MAX_IDLE_BYTES {
                self.drop_oldest_idle();
            }
        }
    }

    /// Whether the shape that had this id and [serial](Shape::serial) is still here.
    pub(crate) fn has(&self, id: ShapeId, serial: u64) -> bool {
        self.kept[id.0 as usize].as_ref().is_some_and(|kept| kept.shape.serial == serial)
    }

    /// The memory of the shapes in use.
    pub(crate) fn heap_bytes(&self) -> usize {
        self.used_bytes
    }

    /// How many shapes it keeps, apart from as many unused ones as it is meant to.
    pub(crate) fn table_entries(&self) -> usize {
        let mut idle_bytes = 0;
        let is_counted = |kept: &&Kept| {
            idle_bytes += if kept.users == 0 { kept.shape.heap_bytes() } else { 0 };
            kept.users > 0 || idle_bytes > MAX_IDLE_BYTES
        };
        self.kept[1..].iter().filter_map(Option::as_deref).filter(is_counted).count()
    }

    #[cold]
    fn add(&mut self, registry: &Registry, components: &[ComponentId]) -> ShapeId {
        self.serials += 1;
        let shape = Shape { serial: self.serials, ..Shape::new(registry, components) };
        self.idle_bytes += shape.heap_bytes();
        let id = self.free.pop().unwrap_or_else(|| {
            self.kept.push(None);
            ShapeId(self.kept.len() as u32 - 1)
        });
        self.kept[id.0 as usize] = Some(Box::new(Kept { shape, users: 0, is_listed: false }));
        self.ids.insert(components.into(), id);
        id
    }

    #[cold]
    fn drop_oldest_idle(&mut self) {
        let id = self.idle.pop_front().expect("every unused shape is listed");
        self.kept_mut(id).is_listed = false;
        if let Some(kept) = self.kept[id.0 as usize].take_if(|kept| kept.users == 0) {
            self.idle_bytes -= kept.shape.heap_bytes();
            self.ids.remove(&*kept.shape.components());
            shrink_map_if_sparse(&mut self.ids);
            self.free.push(id);
        }
    }

    fn kept_mut(&mut self, id: ShapeId) -> &mut Kept {
        self.kept[id.0 as usize].as_mut().expect("a shape outlives its users")
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.kept[id.0 as usize].as_ref().expect("a shape outlives its users").shape
    }
}
