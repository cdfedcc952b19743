use crate::{Condition, Field, Replicate};
use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

/// A component type's number in a [`Registry`]. Both ends arrive at the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub(crate) u16);

impl ComponentId {
    /// The number, for indexing. Numbers are dense and start at 0.
    #[inline]
    pub const fn row(self) -> usize {
        self.0 as usize
    }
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

pub(crate) struct Component {
    name: Cow<'static, str>,
    type_name: &'static str,
    pub(crate) type_id: TypeId,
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
}

impl RegistryBuilder {
    /// Adds a type of component.
    pub fn component<T: Replicate>(mut self) -> Self {
        let fields = T::fields();
        self.components.push(Component {
            name: T::wire_name(),
            type_name: type_name::<T>(),
            type_id: TypeId::of::<T>(),
            flaw: flaw::<T>(&fields),
            fields,
        });
        self
    }

    /// Numbers the types in the order of their wire names.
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
        components.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some([a, b]) = components.array_windows().find(|[a, b]| a.name == b.name) {
            let (first, second) = (a.type_name, b.type_name);
            return Err(RegistryError::DuplicateName { name: a.name.to_string(), first, second });
        }
        let ids = components.iter().zip(0..).map(|(c, id)| (c.type_id, ComponentId(id))).collect();
        Ok(Registry(Arc::new(Types { components, ids })))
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
}

/// The component types that both ends know. Cloning it is cheap.
#[derive(Clone)]
pub struct Registry(Arc<Types>);

impl Registry {
    /// Starts a registry.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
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
    /// chunk.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        for component in &self.0.components {
            text += &format!("{}\n", component.name);
            for Field { name, schema, condition, .. } in &component.fields {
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
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ids().map(|id| self.name(id))).finish()
    }
}
