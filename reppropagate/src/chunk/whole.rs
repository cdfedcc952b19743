use crate::shape::Shape;
use crate::{ComponentId, Facts, Registry, wire};
use repnet_netcore::{ActorId, BitReader, DecodeError, Tick};

/// All of a whole update that comes before its words.
#[derive(Debug, Default)]
pub(crate) struct WholeHead {
    /// The actor and its kind, if the client may not have it.
    pub(crate) spawn: Option<(ActorId, ComponentId)>,
    pub(crate) facts: Facts,
    /// The tick at which the server had this state.
    pub(crate) tick: Tick,
    /// Registered ones, in ascending order.
    pub(crate) components: Vec<ComponentId>,
    /// When each component was added, if the client may not know of that.
    pub(crate) added: Vec<Option<Tick>>,
}

impl WholeHead {
    /// Reads the head of an update of `tick`.
    pub(crate) fn read(
        &mut self,
        registry: &Registry,
        tick: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), DecodeError> {
        self.spawn = None;
        if input.read_bool()? {
            self.spawn = Some((wire::read_id(input)?, kind(registry, input.read_gamma()?)?));
        }
        self.facts = Facts::read(input)?;
        self.tick = tick - wire::read_ticks(input)?;
        self.components.clear();
        self.added.clear();
        let mut next = 0u32;
        for _ in 0..input.read_gamma()? {
            let id = component(registry, next.saturating_add(input.read_gamma()?))?;
            next = u32::from(id.0) + 1;
            self.components.push(id);
            self.added.push(wire::read_ticks(input)?.checked_sub(1).map(|age| self.tick - age));
        }
        Ok(())
    }

    /// Reads the words, given the shape of its components. `take` gets each, or 0 for one that was
    /// withheld, with the input as it is after that word.
    #[inline]
    pub(crate) fn read_words(
        &self,
        shape: &Shape,
        input: &mut BitReader<'_>,
        mut take: impl FnMut(u32, &BitReader<'_>),
    ) -> Result<(), DecodeError> {
        let sent = self.facts.initial(self.spawn.is_some());
        for spec in &shape.words {
            take(if spec.is_sent(sent) { spec.word.read(input)? } else { 0 }, input);
        }
        Ok(())
    }
}

/// The number after the last type stands for any kind that this end lacks.
fn kind(registry: &Registry, number: u32) -> Result<ComponentId, DecodeError> {
    let is_unknown = registry.is_at_revision() && number as usize == registry.len();
    if is_unknown { Ok(ComponentId::UNKNOWN) } else { component(registry, number) }
}

fn component(registry: &Registry, number: u32) -> Result<ComponentId, DecodeError> {
    let is_registered = (number as usize) < registry.len();
    is_registered.then_some(ComponentId(number as u16)).ok_or(DecodeError::Invalid("component id"))
}
