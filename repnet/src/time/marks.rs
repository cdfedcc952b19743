//! What a protocol says about time: its input, and its fields marked `interpolate` or `predict`.

use super::logged::LoggedType;
use super::marked_part::MarkedPart;
use super::{ReplicaTime, TimeContext};
use crate::store::{AnyColumn, Columns, Mapping};
use repnet_derive::RepnetReplicate;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorIndex, BitReader, DecodeError, Tick};
use repnet_reppropagate::Update;
use repnet_reppropagate::loan::Loan;
use repnet_reppropagate::{ComponentId, Condition, Facts, Registry, Replicate};
use repnet_rpc::{Incoming, Target};
use repnet_timeline::{CallStamp, InputFormat, Moment, Pose, WriteStamp};
use smallvec::SmallVec;
use std::any::{TypeId, type_name};

/// A local component of each actor that has interpolated fields, by their keys.
pub(super) type Trail = repnet_timeline::Trail<usize, Pose>;
/// An actor's predicted words, for each type of component.
pub(super) type TypedWords = Vec<(TypeId, Vec<u32>)>;

/// [`repnet_timeline::Motion`] as a component, so that it is never torn from the interpolated fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, RepnetReplicate)]
#[net(name = "repnet::Motion")]
pub(crate) struct Motion {
    is_moving: bool,
    teleports: u8,
    skipped_ticks: u16,
}

impl From<repnet_timeline::Motion> for Motion {
    fn from(motion: repnet_timeline::Motion) -> Self {
        Self {
            is_moving: motion.is_moving(),
            teleports: motion.teleports(),
            skipped_ticks: motion.skipped_ticks(),
        }
    }
}

impl From<Motion> for repnet_timeline::Motion {
    fn from(motion: Motion) -> Self {
        Self::new(motion.is_moving, motion.teleports, motion.skipped_ticks)
    }
}

/// The rest of [`repnet_timeline::Motion`], which only an actor with a held part pays for.
#[derive(Clone, Copy, Debug, Default, PartialEq, RepnetReplicate)]
#[net(name = "repnet::Switch")]
pub(crate) struct Switch {
    pub(super) tick: u16,
}

#[derive(Default)]
pub(crate) struct Marks {
    /// Whether clients run a clock.
    pub(crate) keeps_time: bool,
    /// What a clock does with an update. It is a pointer, so that a game with no clock links none of it.
    pub(crate) after_update: Option<AfterUpdate>,
    /// Whether steps may spawn and destroy.
    pub(crate) predicts_spawns: bool,
    input: Option<InputType>,
    /// Each part of each field marked `interpolate`. Its place here is its *key*.
    interpolated: Vec<MarkedPart>,
    /// Whether any of those is held.
    holds: bool,
    keys_of_bytes: Vec<usize>,
    /// The types that have any, by how the authority keeps their past.
    logged: Vec<LoggedType>,
    tracked: Vec<(ComponentId, FindWritten)>,
    predicted: Vec<PredictedType>,
    /// The lendable types that have interpolated fields, with the stamp in an actor's loan of each.
    stamped: Vec<(ComponentId, ReadStamp)>,
    /// Its lines of the manifest that no revision changes.
    described: Vec<(String, String)>,
}

struct InputType {
    type_id: TypeId,
    name: &'static str,
    schema: String,
    check: fn(&[u8]) -> Result<(), DecodeError>,
}

struct PredictedType {
    type_id: TypeId,
    component: ComponentId,
    fields: &'static [usize],
    /// For each of the type's words: all ones if it is predicted, or else 0.
    masks: Vec<u32>,
    /// For each of the type's fields: how many words it has, and who is sent it.
    spans: Vec<(usize, Condition)>,
    is_within_tolerance: fn(usize, &[u32], &[u32]) -> bool,
    /// Appends the actors that have one, or only those whose own was written in this tick.
    find: fn(&dyn AnyColumn, Among, &mut Vec<ActorIndex>),
    pack: Pack,
    unpack: fn(&mut dyn AnyColumn, ActorIndex, &[u32]),
}

impl PredictedType {
    fn tolerates(&self, predicted: &[u32], actual: &[u32], facts: Facts) -> bool {
        let mut end = 0;
        self.spans.iter().enumerate().all(|(field, &(len, when))| {
            end += len;
            let [one, other] = [predicted, actual].map(|words| &words[end - len..end]);
            one == other || !facts.admits(when) || (self.is_within_tolerance)(field, one, other)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Among {
    All,
    Written,
}

/// Tells of each predicted field that it clamps. False if the actor has no such component.
type Pack = fn(&dyn AnyColumn, ActorIndex, &mut [u32], &mut dyn FnMut(usize)) -> bool;
type FindWritten = fn(&dyn AnyColumn, &mut Vec<ActorIndex>);
type ReadStamp = fn(&Columns, ActorIndex) -> Option<u32>;
type AfterUpdate = fn(&mut ReplicaTime, TimeContext<'_>, ActorIndex, &Update<'_>, Option<u32>);
type AddType = fn(&mut Marks, &Registry) -> Result<(), String>;

#[derive(Default)]
pub(crate) struct MarksBuilder {
    after_update: Option<AfterUpdate>,
    /// The first revision that has a held part, if any does.
    pub(crate) holds_since: Option<u32>,
    pub(crate) predicts_spawns: bool,
    inputs: Vec<InputType>,
    types: Vec<AddType>,
}

impl MarksBuilder {
    pub(crate) fn add_component<T: Replicate, M: Mapping<Wire = T>>(&mut self) {
        self.holds_since = self.holds_since.into_iter().chain(MarkedPart::first_held::<T>()).min();
        if const { !T::INTERPOLATED.is_empty() || !T::PREDICTED.is_empty() } {
            self.keep_time();
            self.types.push(Marks::add::<T, M>);
        }
    }

    pub(crate) fn keep_time(&mut self) {
        self.after_update = Some(ReplicaTime::after_update);
    }

    pub(crate) fn add_lendable<T: Replicate>(&mut self) {
        self.types.push(|marks, registry| {
            let component = registry.id_of::<T>().expect("a lendable type is in the registry");
            if let Some(&field) = T::PREDICTED.first() {
                let (name, field) =
                    (registry.name(component), registry.fields(component)[field].name());
                return Err(format!(
                    "`{name}` is lendable, so `{field}` cannot be marked `predict`"
                ));
            }
            let read: ReadStamp = |columns, actor| columns.get::<Loan<T>>(actor)?.stamp();
            marks.stamped.extend((!T::INTERPOLATED.is_empty()).then_some((component, read)));
            Ok(())
        });
    }

    pub(crate) fn add_input<I: Value + 'static>(&mut self) {
        self.keep_time();
        self.inputs.retain(|known| known.type_id != TypeId::of::<I>());
        self.inputs.push(InputType {
            type_id: TypeId::of::<I>(),
            name: type_name::<I>(),
            schema: I::schema(&Format::EXACT).to_string(),
            check: |bytes| decode_input::<I>(bytes).map(drop),
        });
    }

    /// The error says what is wrong with the protocol.
    pub(crate) fn build(mut self, registry: &Registry) -> Result<Marks, String> {
        let mut marks = Marks { input: self.inputs.pop(), ..Marks::default() };
        if let Some((one, other)) = self.inputs.first().zip(marks.input.as_ref()) {
            return Err(format!(
                "`{}` and `{}` are both its input: make them the variants of one enum",
                one.name, other.name
            ));
        }
        marks.predicts_spawns = self.predicts_spawns;
        if marks.predicts_spawns && marks.input.is_none() {
            return Err("it has `predicted_spawns`, so it needs an `input`".into());
        }
        self.types.iter().try_for_each(|add| add(&mut marks, registry))?;
        (marks.keeps_time, marks.after_update) = (self.after_update.is_some(), self.after_update);
        marks.holds = self.holds_since.is_some();
        let keys = 0..marks.interpolated.len();
        marks.keys_of_bytes = keys.filter(|&key| marks.part(key).is_bytes()).collect();
        // What a client writes has moments of its own.
        marks.logged.retain(|it| marks.stamped.iter().all(|stamped| stamped.0 != it.component));
        marks.tracked.retain(|it| marks.logged.iter().all(|logged| logged.component != it.0));
        let input = marks.input.as_ref().map(|input| ("the input".into(), input.schema.clone()));
        marks.described.extend(input);
        marks.described.extend(marks.keeps_time.then(|| ("the clock".into(), "kept".into())));
        Ok(marks)
    }
}

impl Marks {
    /// Whether a call's envelope has a [`CallStamp`] in place of its tick.
    #[inline]
    pub(crate) fn stamps(&self, target: Target) -> bool {
        target == Target::Server && self.interpolates()
    }

    /// The tick at which a call was made, and what its sender was drawing.
    #[inline]
    pub(crate) fn read_stamp(&self, call: &Incoming) -> (Tick, Option<Moment>) {
        if !self.stamps(call.declaration().target) {
            return (call.tick(), None);
        }
        let stamp = CallStamp::from_bits(call.tick().get());
        (stamp.tick(), Some(stamp.seen()))
    }

    pub(crate) fn interpolates(&self) -> bool {
        !self.interpolated.is_empty()
    }

    pub(crate) fn predicts(&self) -> bool {
        !self.predicted.is_empty()
    }

    pub(crate) fn is_input<I: 'static>(&self) -> bool {
        self.input.as_ref().is_some_and(|input| input.type_id == TypeId::of::<I>())
    }

    /// Its lines of the manifest at a revision.
    pub(crate) fn describe(&self, registry: &Registry, revision: u32) -> Vec<(String, String)> {
        let by_type = self.interpolated.chunk_by(|a, b| a.component == b.component);
        let interpolated = by_type.flat_map(|all| {
            let fields = all.chunk_by(|a, b| a.field == b.field);
            let spoken = fields.filter(|parts| parts[0].since <= revision);
            let held = spoken.clone().filter(|parts| parts.iter().any(MarkedPart::is_held));
            let field = |parts: &[MarkedPart]| parts[0].field;
            describe("interpolated", registry, all[0].component, spoken.map(field))
                .into_iter()
                .chain(describe("held", registry, all[0].component, held.map(field)))
        });
        self.described.iter().cloned().chain(interpolated).collect()
    }

    /// Checks that what both ends must agree on is in the `oldest` revision that they may speak.
    pub(crate) fn check_oldest(&self, registry: &Registry, oldest: u32) -> Result<(), String> {
        let dated = |id, field: usize| (since(registry, id, field), id, field);
        let predicted = self
            .predicted
            .iter()
            .flat_map(|marked| marked.fields.iter().map(|&field| dated(marked.component, field)));
        // Calls and inputs have another form once anything is interpolated.
        let interpolated = self.interpolated.iter().map(|it| dated(it.component, it.field));
        let newest = [
            (predicted.max_by_key(|dated| dated.0), "is marked `predict`"),
            (interpolated.min_by_key(|dated| dated.0), "is the first field marked `interpolate`"),
        ];
        for (found, mark) in newest {
            if let Some((since, id, field)) = found.filter(|dated| dated.0 > oldest) {
                let (name, field) = (registry.name(id), registry.fields(id)[field].name());
                return Err(format!(
                    "`{name}.{field}` {mark}, so both ends must have it: raise `oldest_revision` to {since}"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn input_format(&self) -> InputFormat {
        let refuse = |_: &[u8]| Err(DecodeError::Invalid("input: the protocol has none"));
        let check = self.input.as_ref().map_or(refuse as _, |input| input.check);
        InputFormat::new(check).with_moments(self.interpolates())
    }

    fn add<T: Replicate, M: Mapping<Wire = T>>(
        &mut self,
        registry: &Registry,
    ) -> Result<(), String> {
        let component =
            registry.id_of::<T>().expect("a type is added to the registry and the marks together");
        let (name, fields) = (registry.name(component), registry.fields(component));
        self.described.extend(describe(
            "predicted",
            registry,
            component,
            T::PREDICTED.iter().copied(),
        ));

        if const { !T::INTERPOLATED.is_empty() } {
            let parts = Vec::from_iter(MarkedPart::all::<T, M>(component, fields));
            self.logged.extend(LoggedType::new::<T, M>(fields, &parts));
            self.interpolated.extend(parts);
            self.tracked.push((component, |column, actors| {
                let column = column.typed::<M::Stored>();
                actors.extend(column.into_iter().flat_map(|it| it.written()).map(|it| it.0));
            }));
        }

        if const { T::PREDICTED.is_empty() } {
            return Ok(());
        }
        let owner = Facts::new().owner(true).autonomous(true);
        let mut predicted = T::PREDICTED.iter().map(|&field| &fields[field]);
        if let Some(field) =
            predicted.find(|marked| !owner.admits(marked.condition()) || marked.words().is_empty())
        {
            return Err(format!(
                "`{name}.{}` is marked `predict`, so it must be of fixed size and always be sent to \
                 its owner",
                field.name()
            ));
        }
        let masks = fields.iter().enumerate().flat_map(|(at, field)| {
            field.words().iter().map(move |_| if T::PREDICTED.contains(&at) { u32::MAX } else { 0 })
        });
        self.predicted.push(PredictedType {
            type_id: TypeId::of::<T>(),
            component,
            fields: T::PREDICTED,
            masks: masks.collect(),
            spans: fields.iter().map(|field| (field.words().len(), field.condition())).collect(),
            is_within_tolerance: T::is_within_tolerance,
            find: |column, among, actors| match (column.typed::<M::Stored>(), among) {
                (Some(column), Among::All) => actors.extend(column.iter().map(|(actor, _)| actor)),
                (Some(column), Among::Written) => actors.extend(column.written().map(|it| it.0)),
                (None, _) => {}
            },
            pack: |column, actor, words, clamped| {
                let value = column.typed::<M::Stored>().and_then(|column| column.get(actor));
                let mut clamped = |field| {
                    if T::PREDICTED.contains(&field) {
                        clamped(field);
                    }
                };
                value
                    .inspect(|value| M::read(value, |value| value.pack(words, &mut clamped)))
                    .is_some()
            },
            unpack: |column, actor, words| {
                if let Some(mut value) =
                    column.typed_mut::<M::Stored>().and_then(|column| column.get_mut(actor))
                {
                    M::write(&mut value, |value| write_predicted(value, words));
                }
            },
        });
        Ok(())
    }

    /// The actor's interpolated parts, quantized, with their keys. Any of bytes is as it was last
    /// [noted](Self::note_bytes).
    pub(super) fn poses(
        &self,
        columns: &Columns,
        actor: ActorIndex,
    ) -> impl Iterator<Item = (usize, Pose)> {
        let parts = self.interpolated.iter().enumerate();
        parts.filter_map(move |(key, part)| Some((key, part.pose(columns, actor, key)?)))
    }

    /// Those of its [`poses`](Self::poses) that the authority keeps tracks of.
    pub(super) fn tracked_poses(
        &self,
        columns: &Columns,
        actor: ActorIndex,
    ) -> impl Iterator<Item = (usize, Pose)> {
        let keys = self.tracked.iter().flat_map(|&(component, _)| self.keys_of(component));
        keys.filter_map(move |key| Some((key, self.part(key).pose(columns, actor, key)?)))
    }

    /// Gives a pose to each of the actor's parts that is too long to be one, if that has changed.
    #[inline]
    pub(super) fn note_bytes(&self, columns: &mut Columns, actor: ActorIndex) {
        for &key in &self.keys_of_bytes {
            self.interpolated[key].note_bytes(columns, actor, key);
        }
    }

    /// In a copy of an actor's component, replaces the interpolated parts whose key `pose` knows. It
    /// is given the copy too.
    pub(super) fn pose<T: Replicate>(
        &self,
        value: &mut T,
        (columns, actor): (&Columns, ActorIndex),
        mut pose: impl FnMut(&T, usize) -> Option<Pose>,
    ) {
        let parts = self.interpolated.iter().enumerate();
        let mut gathered = SmallVec::<[_; 8]>::new();
        for (key, part) in parts.filter(|(_, part)| part.type_id == TypeId::of::<T>()) {
            let posed = part.posed(columns, actor, pose(value, key));
            if part.field_parts == 1 {
                T::set_drawn_parts(value, part.field, &[posed]);
                continue;
            }
            gathered.push(posed);
            if gathered.len() == part.field_parts {
                T::set_drawn_parts(value, part.field, &gathered);
                gathered.clear();
            }
        }
    }

    /// The nearest moment at which the actor's trail knows a type's fields, if that is not `moment`.
    pub(crate) fn nearest_known<T: Replicate>(
        &self,
        columns: &Columns,
        actor: ActorIndex,
        moment: Moment,
        newest: Tick,
    ) -> Option<Moment> {
        let (trail, fields) = (columns.get::<Trail>(actor)?, self.interpolated.iter().enumerate());
        let keys = fields.filter(|(_, marked)| marked.type_id == TypeId::of::<T>());
        keys.filter_map(|(key, _)| trail.nearest_known(key, moment, newest))
            .find(|&it| it != moment)
    }

    /// The types whose past the authority keeps in logs. It has tracks for the others.
    pub(super) fn logged(&self) -> &[LoggedType] {
        &self.logged
    }

    pub(super) fn part(&self, key: usize) -> &MarkedPart {
        &self.interpolated[key]
    }

    /// The keys of the parts that a change of facts withholds, or lets through.
    pub(crate) fn keys_switched(&self, old: Facts, new: Facts) -> impl Iterator<Item = usize> {
        (0..self.interpolated.len()).filter(move |&key| {
            old.admits(self.part(key).condition) != new.admits(self.part(key).condition)
        })
    }

    /// What the server has said of how an actor moves.
    pub(super) fn motion(
        &self,
        columns: &Columns,
        actor: ActorIndex,
    ) -> Option<repnet_timeline::Motion> {
        let motion = repnet_timeline::Motion::from(*columns.get::<Motion>(actor)?);
        let switch = if self.holds { columns.get::<Switch>(actor) } else { None };
        Some(motion.with_switched_at(switch.map(|switch| switch.tick)))
    }

    pub(super) fn component_of(&self, key: usize) -> ComponentId {
        self.interpolated[key].component
    }

    /// The keys of a type's interpolated parts.
    pub(crate) fn keys_of(&self, component: ComponentId) -> impl Iterator<Item = usize> {
        (0..self.interpolated.len()).filter(move |&key| self.component_of(key) == component)
    }

    /// Visits the keys that clients can write, each with when its present value is to be drawn.
    #[inline]
    pub(super) fn visit_stamps(
        &self,
        columns: &Columns,
        actor: ActorIndex,
        mut visit: impl FnMut(usize, Option<WriteStamp>),
    ) {
        for &(component, read) in &self.stamped {
            let stamp = read(columns, actor).map(WriteStamp::from_bits);
            self.keys_of(component).for_each(|key| visit(key, stamp));
        }
    }

    pub(super) fn is_predicted(&self, key: usize) -> bool {
        self.interpolated[key].is_predicted
    }

    /// The part of `value` that has this key, if it is predicted too.
    pub(super) fn predicted_pose<T: Replicate>(&self, value: &T, key: usize) -> Option<Pose> {
        self.is_predicted(key).then(|| self.part(key).pose_in(value))?
    }

    /// Appends the actors whose [tracked poses](Self::tracked_poses) may have changed in this tick.
    pub(super) fn find_tracked(&self, columns: &Columns, actors: &mut Vec<ActorIndex>) {
        for &(component, written) in &self.tracked {
            written(&columns[component.into()], actors);
        }
    }

    /// Appends the actors that have predicted fields, once for each type.
    pub(crate) fn find_predicted(
        &self,
        columns: &Columns,
        among: Among,
        actors: &mut Vec<ActorIndex>,
    ) {
        for marked in &self.predicted {
            (marked.find)(&columns[marked.component.into()], among, actors);
        }
    }

    pub(crate) fn has_predicted(&self, columns: &Columns, actor: ActorIndex) -> bool {
        self.predicted.iter().any(|marked| columns[marked.component.into()].contains(actor))
    }

    /// Quantizes the actor's predicted fields: for each type that it has, its place and its words.
    pub(super) fn save(&self, columns: &Columns, actor: ActorIndex, state: &mut Vec<u32>) {
        self.save_noting(columns, actor, state, |_, _| {});
    }

    /// Like [`save`](Self::save), and tells of each field that was out of its range or NaN.
    pub(super) fn save_noting(
        &self,
        columns: &Columns,
        actor: ActorIndex,
        state: &mut Vec<u32>,
        mut clamped: impl FnMut(ComponentId, usize),
    ) {
        state.clear();
        for (place, marked) in (0..).zip(&self.predicted) {
            let start = state.len();
            state.resize(start + 1 + marked.masks.len(), place);
            let words = &mut state[start + 1..];
            let clamped = &mut |field| clamped(marked.component, field);
            if (marked.pack)(&columns[marked.component.into()], actor, words, clamped) {
                words.iter_mut().zip(&marked.masks).for_each(|(word, mask)| *word &= mask);
            } else {
                state.truncate(start);
            }
        }
    }

    /// Writes what [`save`](Self::save) gave into those components that the actor still has.
    pub(super) fn load(&self, columns: &mut Columns, actor: ActorIndex, state: &[u32]) {
        for (marked, words) in self.split(state) {
            (marked.unpack)(&mut columns[marked.component.into()], actor, words);
        }
    }

    /// Whether two saved states differ only within their tolerances, or in fields that a client with
    /// these facts is not sent.
    pub(super) fn tolerates(&self, predicted: &[u32], actual: &[u32], facts: Facts) -> bool {
        let mut types = self.split(predicted).zip(self.split(actual));
        predicted.len() == actual.len()
            && types.all(|((marked, predicted), (other, actual))| {
                marked.component == other.component && marked.tolerates(predicted, actual, facts)
            })
    }

    /// A saved state in a form that can be read without the protocol.
    pub(super) fn by_type(&self, state: &[u32]) -> TypedWords {
        self.split(state).map(|(marked, words)| (marked.type_id, words.to_vec())).collect()
    }

    fn split<'a>(
        &'a self,
        mut state: &'a [u32],
    ) -> impl Iterator<Item = (&'a PredictedType, &'a [u32])> {
        std::iter::from_fn(move || {
            let marked = &self.predicted[*state.split_off_first()? as usize];
            Some((marked, state.split_off(..marked.masks.len())?))
        })
    }
}

fn since(registry: &Registry, component: ComponentId, field: usize) -> u32 {
    registry.since(component).max(registry.fields(component)[field].since())
}

/// The manifest's line for those of a component's fields that have a mark, if any do.
fn describe(
    mark: &str,
    registry: &Registry,
    component: ComponentId,
    marked: impl Iterator<Item = usize>,
) -> Option<(String, String)> {
    let (name, fields) = (registry.name(component), registry.fields(component));
    let names = Vec::from_iter(marked.map(|field| fields[field].name())).join(", ");
    (!names.is_empty()).then(|| (format!("{mark} in `{name}`"), format!("{{{names}}}")))
}

pub(super) fn write_predicted<T: Replicate>(value: &mut T, words: &[u32]) {
    // The words are those that a `T` packed, so they unpack.
    let _ = value.apply_words(None, words, &|field| T::PREDICTED.contains(&field), &mut |_| {});
}

pub(crate) fn decode_input<I: Value>(bytes: &[u8]) -> Result<I, DecodeError> {
    let mut reader = BitReader::new(bytes);
    let input = I::read(&Format::EXACT, &mut reader)?;
    reader.rest().is_empty().then_some(input).ok_or(DecodeError::Invalid("bytes after an input"))
}
