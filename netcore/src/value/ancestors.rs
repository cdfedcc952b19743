use super::description::{Node, Schema};
use super::format::Format;

/// The derived types that are being described, outermost first, so that a recursive one ends.
#[derive(Debug, Default)]
pub struct Ancestors(Vec<(&'static str, Format)>);

impl Ancestors {
    /// Describes `T`, unless that is already under way.
    pub fn enter<T>(
        &mut self,
        name: &'static str,
        format: &Format,
        describe: impl FnOnce(&mut Self) -> Node,
    ) -> Schema {
        let this = (std::any::type_name::<T>(), *format);
        if let Some(between) = self.0.iter().rev().position(|ancestor| *ancestor == this) {
            return Schema::valid(Node::Recursive { name: name.into(), levels: between + 1 });
        }
        self.0.push(this);
        let node = describe(self);
        self.0.pop();
        Schema::valid(node)
    }
}
