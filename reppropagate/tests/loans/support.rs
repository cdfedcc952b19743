//! One actor with a `T`, on a server and on one client, with nothing lost between them.

pub(crate) use repnet_reppropagate::loan::*;
pub(crate) use repnet_reppropagate::*;

pub(crate) const ROW: ActorIndex = ActorIndex::new(0);
pub(crate) const ID: ActorId = ActorId::from_bits(1);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Brush {
    #[net(step = 0.5, range = -1000..=1000)]
    pub(crate) at: [f32; 2],
    #[net(range = 0..=100)]
    pub(crate) size: u8,
    pub(crate) label: String,
    pub(crate) strokes: NetList<u16>,
    pub(crate) target: Option<ActorId>,
    #[net(when = Never)]
    pub(crate) strikes: u8,
}

pub(crate) fn registry<T: Replicate>() -> Registry {
    Registry::builder().component::<T>().component::<Loan<T>>().build().unwrap()
}

pub(crate) struct Copy<T> {
    pub(crate) value: T,
    pub(crate) loan: Option<Loan<T>>,
    pub(crate) changes: Vec<Change>,
    component: ComponentId,
}

impl<T: Replicate> Replica for Copy<T> {
    fn spawn(&mut self, _: ActorId, _: ComponentId) -> ActorIndex {
        ROW
    }

    fn update(&mut self, _: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        self.loan.take_if(|_| !update.removed().is_empty());
        update.components().try_for_each(|part| match part.id() == self.component {
            true => part.apply(&mut self.value, |change| self.changes.push(change)),
            false => part.apply(self.loan.get_or_insert_default(), drop),
        })
    }

    fn remove(&mut self, _: ActorIndex, _: ActorId, _: Removal) {}
}

pub(crate) struct Pair<T> {
    pub(crate) registry: Registry,
    pub(crate) value: T,
    pub(crate) loan: Option<Loan<T>>,
    pub(crate) facts: Facts,
    pub(crate) copy: Copy<T>,
    pub(crate) sender: Sender,
    receiver: Receiver,
    source: Source,
    encoder: Encoder,
    tick: u64,
}

impl<T: Replicate> Pair<T> {
    /// The client owns the actor, and has it.
    pub(crate) fn new(value: T) -> Self {
        Self::with_receiver(value, ReceiverConfig::default())
    }

    pub(crate) fn with_receiver(value: T, config: ReceiverConfig) -> Self {
        let registry = registry::<T>();
        let component = registry.id_of::<T>().unwrap();
        let mut source = Source::new(&registry, SourceConfig::default());
        source.begin(Tick::new(0));
        source.spawn(ROW, ID, component);
        let mut pair = Self {
            value,
            loan: None,
            facts: Facts::new().owner(true),
            copy: Copy { value: T::default(), loan: None, changes: Vec::new(), component },
            sender: Sender::new(),
            receiver: Receiver::new(&registry, config),
            source,
            encoder: Encoder::new(),
            tick: 0,
            registry,
        };
        pair.tick();
        pair.copy.changes.clear();
        pair
    }

    pub(crate) fn tick(&mut self) {
        self.try_tick().unwrap();
    }

    pub(crate) fn try_tick(&mut self) -> Result<(), DecodeError> {
        let (source, loan_id) = (&mut self.source, self.registry.id_of::<Loan<T>>().unwrap());
        source.capture(ROW, self.copy.component, &mut self.value);
        match &mut self.loan {
            Some(loan) => source.capture(ROW, loan_id, loan),
            None => source.remove_component(ROW, loan_id),
        }
        source.commit();
        self.sender.enter(source, ROW, self.facts);
        self.sender.stage(source, &mut self.encoder, Room::new(60_000), |_| 1.0);
        if self.encoder.chunk_count() > 0 {
            let (tick, packet) = (Tick::new(self.tick), PacketNumber::new(self.tick));
            self.sender.sent(&self.encoder, 0, packet);
            let intake = self.receiver.read(tick, self.encoder.chunk(0), &mut self.copy)?;
            assert_eq!(intake, Intake::Taken);
            self.sender.verdict(packet, Verdict::Delivered);
        }
        self.tick += 1;
        source.begin(Tick::new(self.tick));
        Ok(())
    }

    pub(crate) fn revert(&mut self) {
        let received = self.receiver.last_received(ID, self.copy.component).unwrap();
        received.write_to(&mut self.copy.value).unwrap();
    }
}
