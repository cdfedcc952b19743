use super::component_type::ComponentType;
use repnet_reppropagate::Registry;

/// The replicated types of component.
pub(crate) struct Catalog {
    pub(crate) registry: Registry,
    /// In the order of their ids.
    pub(crate) components: Vec<ComponentType>,
}
