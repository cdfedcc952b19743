use crate::{Condition, Field, Replicate};
use repnet_netcore::sorted;
use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A component type's number in a [`Registry`]. Both ends arrive at the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub(crate) u16);

impl ComponentId {
    /// The kind of an actor whose own is of a later revision. It names no type, and only a receiver
    /// [at a revision](Registry::at_revision) is given it.
    pub const UNKNOWN: Self = Self(u16::MAX);

    /// The number, for indexing. Numbers are dense and start at 0.
    #[inline]
    pub const fn row(self) -> usize {
        self.0 as usize
    }
}

/// What deltas are made to save. Values arrive the same either way, and both ends must use the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Bits. A value is forecast from the last two that the client acknowledged, and the error is
    /// coded by its likely size.
    #[default]
    Compact,
    /// Time, above all the client's. A value's change is sent in a fixed width.
    Fast,
}

/// Why a [`Registry`] could not be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// Two types have one wire name, or one type was added twice.
    #[error(
        "the wire name `{name}` is registered for both `{first}` and `{second}`: \
         give one another name with #[net(name = \"…\")]"
    )]
    #[non_exhaustive]
    DuplicateName {
        /// The wire name.
        name: String,
        /// The type that was added first.
        first: &'static str,
        /// The type that was added later.
        second: &'static str,
    },
    /// There are more types than the wire can number.
    #[error("{count} component types are registered, and the limit is 65535: register fewer")]
    #[non_exhaustive]
    TooManyComponents {
        /// How many there are.
        count: usize,
    },
    /// A [`Replicate`] that was written by hand contradicts itself.
    #[error("the `Replicate` of `{component}` contradicts itself: {reason}")]
    #[non_exhaustive]
    Inconsistent {
        /// The type.
        component: &'static str,
        /// What is wrong, in words that may change.
        reason: &'static str,
    },
}

#[derive(Clone)]
pub(crate) struct Component {
    name: Cow<'static, str>,
    type_name: &'static str,
    pub(crate) type_id: TypeId,
    /// Of a loan, the type that it lends.
    pub(crate) lent_type: Option<TypeId>,
    since: u32,
    pub(crate) fields: Vec<Field>,
    /// How its [`Replicate`] contradicts itself, as only one written by hand can.
    flaw: Option<&'static str>,
}

fn flaw<T: Replicate>(fields: &[Field]) -> Option<&'static str> {
    let has_words = |field: &Field| !field.words.is_empty();
    let is_initial = |field: &Field| field.condition.0 & Condition::InitialOnly.0 != 0;
    if T::WORDS != fields.iter().map(|field| field.words.len()).sum() {
        Some("`WORDS` is not the number of words that its fields have")
    } else if T::HAS_ENTRIES == fields.iter().all(has_words) {
        Some("`HAS_ENTRIES` does not say whether it has a field without words")
    } else if !T::INTERPOLATED.iter().all(|&(field, _)| field < fields.len()) {
        Some("`INTERPOLATED` names a field that it does not have")
    } else if !T::PREDICTED.iter().all(|&field| field < fields.len()) {
        Some("`PREDICTED` names a field that it does not have")
    } else if fields.iter().any(|field| field.resets && is_initial(field)) {
        Some("a field that is sent for its first update would be reset straight after it")
    } else {
        None
    }
}

/// Collects component types, in any order.
#[derive(Default)]
#[must_use]
pub struct RegistryBuilder {
    components: Vec<Component>,
    encoding: Encoding,
}

impl RegistryBuilder {
    /// Sets how deltas are encoded.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Adds a type of component.
    pub fn component<T: Replicate>(self) -> Self {
        self.component_since::<T>(0)
    }

    /// Adds a type that revisions before this one lack, as if it were marked `since`. It is for a
    /// library's own type, which cannot know the game's revisions. A later mark of its own counts.
    pub fn component_since<T: Replicate>(mut self, revision: u32) -> Self {
        let fields = T::fields();
        self.components.push(Component {
            name: T::wire_name(),
            type_name: type_name::<T>(),
            type_id: TypeId::of::<T>(),
            lent_type: T::lent_type(),
            since: T::SINCE_REVISION.max(revision),
            flaw: flaw::<T>(&fields),
            fields,
        });
        self
    }

    /// Numbers the types in the order of the revisions that added them, and then of their wire names.
    ///
    /// # Errors
    /// If two types have one wire name, one was added twice or contradicts itself, or there are
    /// more than 65,535.
    pub fn build(self) -> Result<Registry, RegistryError> {
        let mut components = self.components;
        if components.len() > u16::MAX.into() {
            return Err(RegistryError::TooManyComponents { count: components.len() });
        }
        for &Component { type_name, flaw, .. } in &components {
            if let Some(reason) = flaw {
                return Err(RegistryError::Inconsistent { component: type_name, reason });
            }
        }
        sorted::sort_by(&mut components, |a, b| a.name.cmp(&b.name));
        if let Some([a, b]) = components.array_windows().find(|[a, b]| a.name == b.name) {
            let (first, second) = (a.type_name, b.type_name);
            return Err(RegistryError::DuplicateName { name: a.name.to_string(), first, second });
        }
        // An older revision's numbers are then the first of a newer one's.
        sorted::sort_by_key(&mut components, |component| component.since);
        Ok(Registry::new(components, self.encoding, None))
    }
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.components.iter().map(|component| &component.name)).finish()
    }
}

struct Types {
    components: Vec<Component>,
    ids: HashMap<TypeId, ComponentId, foldhash::fast::FixedState>,
    encoding: Encoding,
    /// `Some` if it was made by [`Registry::at_revision`].
    revision: Option<u32>,
    /// 0 and each revision that added something, in ascending order, with the registry as of then.
    steps: Vec<(u32, OnceLock<Registry>)>,
}

/// The component types that both ends know. Cloning it is cheap.
#[derive(Clone)]
pub struct Registry(Arc<Types>);

impl Registry {
    /// Starts a registry.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    fn new(components: Vec<Component>, encoding: Encoding, revision: Option<u32>) -> Self {
        let ids = components.iter().zip(0..).map(|(c, id)| (c.type_id, ComponentId(id))).collect();
        let steps = revisions_of(&components, revision).map(|step| (step, OnceLock::new()));
        Self(Arc::new(Types { steps: steps.collect(), components, ids, encoding, revision }))
    }

    /// How deltas are encoded.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.0.encoding
    }

    /// The registry as two ends use it when they speak `revision`, the lower of theirs. Give it to
    /// the [`Receiver`](crate::Receiver), and the number to [`Sender::set_revision`](crate::Sender::set_revision).
    ///
    /// Later types are left out, and the others keep their ids. Later fields keep their places, with
    /// the condition `Never`.
    #[must_use]
    pub fn at_revision(&self, revision: u32) -> Self {
        let (step, registry) = &self.0.steps[self.0.steps.len() - 1 - self.steps_after(revision)];
        let make = || {
            let mut components = self.0.components[..self.len_at(*step)].to_vec();
            let fields = components.iter_mut().flat_map(|component| &mut component.fields);
            for field in fields.filter(|field| field.since > *step) {
                field.condition = Condition::Never;
            }
            Self::new(components, self.0.encoding, Some(*step))
        };
        registry.get_or_init(make).clone()
    }

    /// The revision that added a type. 0 if every revision has it, and for an id that this registry
    /// did not give.
    pub fn since(&self, id: ComponentId) -> u32 {
        self.get(id).map_or(0, |component| component.since)
    }

    /// The id of `T`, if it is registered.
    #[inline]
    pub fn id_of<T: 'static>(&self) -> Option<ComponentId> {
        self.0.ids.get(&TypeId::of::<T>()).copied()
    }

    /// A type's wire name. Empty for an id that this registry did not give.
    pub fn name(&self, id: ComponentId) -> &str {
        self.get(id).map_or("", |component| &component.name)
    }

    /// A text that differs whenever two registries do not understand each other, with a line for
    /// each component and each field. Compare it, or a hash of it, with the peer's before the first
    /// chunk. Where revisions differ, compare that of each [at](Self::at_revision) the lower one.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        if self.0.encoding == Encoding::Fast {
            text += "the fast encoding\n";
        }
        for component in &self.0.components {
            text += &match component.since {
                0 => format!("{}\n", component.name),
                since => format!("{}, since {since}\n", component.name),
            };
            let spoken = component.fields.iter().filter(|field| self.speaks(field));
            for Field { name, schema, condition, .. } in spoken {
                text += &format!("  {name}: {schema}, sent {condition}\n");
            }
        }
        text
    }

    /// A type's replicated fields. Empty for an id that this registry did not give.
    pub fn fields(&self, id: ComponentId) -> &[Field] {
        self.get(id).map_or(&[], |component| &component.fields)
    }

    /// How many types there are.
    pub fn len(&self) -> usize {
        self.0.components.len()
    }

    /// Whether there are no types.
    pub fn is_empty(&self) -> bool {
        self.0.components.is_empty()
    }

    /// Every id, in ascending order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = ComponentId> + use<> {
        (0..self.len() as u16).map(ComponentId)
    }

    pub(crate) fn get(&self, id: ComponentId) -> Option<&Component> {
        self.0.components.get(id.row())
    }

    /// Whether one of its fields has a number on the wire.
    pub(crate) fn speaks(&self, field: &Field) -> bool {
        self.0.revision.is_none_or(|revision| field.since <= revision)
    }

    /// Whether the other end may have types that this one lacks.
    pub(crate) fn is_at_revision(&self) -> bool {
        self.0.revision.is_some()
    }

    /// How many types a revision has.
    pub(crate) fn len_at(&self, revision: u32) -> usize {
        self.0.components.partition_point(|component| component.since <= revision)
    }

    /// How many later revisions have added something.
    #[inline]
    pub(crate) fn steps_after(&self, revision: u32) -> usize {
        self.0.steps.iter().rev().take_while(|&&(step, _)| step > revision).count()
    }

    #[inline]
    pub(crate) fn lacks_any_at(&self, revision: u32) -> bool {
        self.0.steps.last().is_some_and(|&(step, _)| step > revision)
    }

    /// 0 and each revision that added to these types, in ascending order.
    pub(crate) fn revisions_of(&self, ids: &[ComponentId]) -> impl Iterator<Item = u32> {
        revisions_of(ids.iter().filter_map(|&id| self.get(id)), self.0.revision)
    }
}

fn revisions_of<'a>(
    components: impl IntoIterator<Item = &'a Component>,
    up_to: Option<u32>,
) -> std::vec::IntoIter<u32> {
    let mut revisions = vec![0];
    for Component { since, fields, .. } in components {
        revisions.extend(fields.iter().map(|field| field.since.max(*since)).chain([*since]));
    }
    revisions.retain(|&revision| up_to.is_none_or(|up_to| revision <= up_to));
    sorted::sort_by(&mut revisions, Ord::cmp);
    revisions.dedup();
    revisions.into_iter()
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ids().map(|id| self.name(id))).finish()
    }
}
