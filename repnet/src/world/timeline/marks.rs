//! What a protocol says about time: its input, and its fields marked `interpolate` or `predict`.

use super::input::decode;
use super::pose::Pose;
use crate::Error;
use crate::world::store::{AnyColumn, Columns};
use repnet_netcore::value::__private::Curve;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorIndex, DecodeError};
use repnet_reppropagate::{ComponentId, Facts, Registry, Replicate};
use std::any::{TypeId, type_name};

#[derive(Default)]
pub(crate) struct Marks {
    /// Whether clients run a clock.
    pub(crate) keeps_time: bool,
    pub(super) input: Option<InputType>,
    /// Each field marked `interpolate`. Its place here is its *key*.
    pub(super) interpolated: Vec<InterpolatedField>,
    pub(super) predicted: Vec<PredictedType>,
    /// Its lines of the manifest.
    pub(crate) described: Vec<(String, String)>,
}

pub(super) struct InputType {
    pub(super) type_id: TypeId,
    name: &'static str,
    schema: String,
    pub(super) check: fn(&[u8]) -> Result<(), DecodeError>,
}

pub(super) struct InterpolatedField {
    pub(super) type_id: TypeId,
    pub(super) field: usize,
    pub(super) is_predicted: bool,
    component: ComponentId,
    curve: Curve,
    axes: fn(&dyn AnyColumn, ActorIndex, usize) -> Option<[f64; 4]>,
    /// Only the first field of each type has it.
    written: Option<fn(&dyn AnyColumn, &mut Vec<ActorIndex>)>,
}

pub(super) struct PredictedType {
    component: ComponentId,
    /// For each of the type's words: all ones if it is predicted, or else 0.
    masks: Vec<u32>,
    pack: Pack,
    unpack: fn(&mut dyn AnyColumn, ActorIndex, &[u32]),
}

/// Tells of each predicted field that it clamps. False if the actor has no such component.
type Pack = fn(&dyn AnyColumn, ActorIndex, &mut [u32], &mut dyn FnMut(usize)) -> bool;
type AddType = fn(&mut Marks, &Registry) -> Result<(), Error>;

#[derive(Default)]
pub(crate) struct MarksBuilder {
    pub(crate) keeps_time: bool,
    pub(crate) interpolates: bool,
    inputs: Vec<InputType>,
    types: Vec<AddType>,
}

impl MarksBuilder {
    pub(crate) fn add_component<T: Replicate>(&mut self) {
        self.interpolates |= !T::INTERPOLATED.is_empty();
        if !T::INTERPOLATED.is_empty() || !T::PREDICTED.is_empty() {
            self.types.push(Marks::add::<T>);
        }
    }

    pub(crate) fn add_input<I: Value + 'static>(&mut self) {
        self.inputs.retain(|known| known.type_id != TypeId::of::<I>());
        self.inputs.push(InputType {
            type_id: TypeId::of::<I>(),
            name: type_name::<I>(),
            schema: I::schema(&Format::EXACT).to_string(),
            check: |bytes| decode::<I>(bytes).map(drop),
        });
    }

    pub(crate) fn build(mut self, registry: &Registry) -> Result<Marks, Error> {
        let mut marks = Marks { input: self.inputs.pop(), ..Marks::default() };
        if let Some((one, other)) = self.inputs.first().zip(marks.input.as_ref()) {
            return Err(Error::protocol(format!(
                "`{}` and `{}` are both its input: make them the variants of one enum",
                one.name, other.name
            )));
        }
        self.types.iter().try_for_each(|add| add(&mut marks, registry))?;
        marks.keeps_time = self.keeps_time || marks.input.is_some() || !self.types.is_empty();
        let input = marks.input.as_ref().map(|input| ("the input".into(), input.schema.clone()));
        marks.described.extend(input);
        marks.described.extend(marks.keeps_time.then(|| ("the clock".into(), "kept".into())));
        Ok(marks)
    }
}

impl Marks {
    pub(crate) fn interpolates(&self) -> bool {
        !self.interpolated.is_empty()
    }

    fn add<T: Replicate>(&mut self, registry: &Registry) -> Result<(), Error> {
        let component =
            registry.id_of::<T>().ok_or(Error::NotRegistered { component: type_name::<T>() })?;
        let (name, fields) = (registry.name(component), registry.fields(component));
        let mut describe = |mark: &str, marked: &mut dyn Iterator<Item = usize>| {
            let names = Vec::from_iter(marked.map(|field| fields[field].name())).join(", ");
            let line = (format!("{mark} in `{name}`"), format!("{{{names}}}"));
            self.described.extend((!names.is_empty()).then_some(line));
        };
        describe("interpolated", &mut T::INTERPOLATED.iter().map(|&(field, _)| field));
        describe("predicted", &mut T::PREDICTED.iter().copied());

        self.interpolated.extend(T::INTERPOLATED.iter().enumerate().map(
            |(nth, &(field, curve))| InterpolatedField {
                type_id: TypeId::of::<T>(),
                field,
                is_predicted: T::PREDICTED.contains(&field),
                component,
                curve,
                axes: |column, actor, field| Some(column.typed::<T>()?.get(actor)?.axes(field)),
                written: (nth == 0).then_some(|column, actors| {
                    actors.extend(column.typed::<T>().into_iter().flat_map(|of| of.written()));
                }),
            },
        ));

        let owner = Facts::new().owner(true).autonomous(true);
        let mut predicted = T::PREDICTED.iter().map(|&field| &fields[field]);
        if let Some(field) =
            predicted.find(|of| !owner.admits(of.condition()) || of.words().is_empty())
        {
            return Err(Error::protocol(format!(
                "`{name}.{}` is marked `predict`, so it must be of fixed size and always be sent to \
                 its owner",
                field.name()
            )));
        }
        let masks = fields.iter().enumerate().flat_map(|(at, field)| {
            field.words().iter().map(move |_| if T::PREDICTED.contains(&at) { u32::MAX } else { 0 })
        });
        self.predicted.extend((!T::PREDICTED.is_empty()).then(|| PredictedType {
            component,
            masks: masks.collect(),
            pack: |column, actor, words, clamped| {
                let value = column.typed::<T>().and_then(|column| column.get(actor));
                let mut clamped = |field| {
                    if T::PREDICTED.contains(&field) {
                        clamped(field);
                    }
                };
                value.inspect(|value| value.pack(words, &mut clamped)).is_some()
            },
            unpack: |column, actor, words| {
                if let Some(mut value) = column.typed_mut::<T>().and_then(|of| of.get_mut(actor)) {
                    write_predicted(&mut *value, words);
                }
            },
        }));
        Ok(())
    }

    /// The actor's interpolated fields, quantized, with their keys.
    pub(super) fn poses(
        &self,
        columns: &Columns,
        actor: ActorIndex,
    ) -> impl Iterator<Item = (usize, Pose)> {
        self.interpolated.iter().enumerate().filter_map(move |(key, of)| {
            let axes = (of.axes)(&columns[of.component.into()], actor, of.field)?;
            Some((key, Pose { curve: of.curve, axes }))
        })
    }

    /// Appends the actors whose interpolated fields may have changed in this tick.
    pub(super) fn find_written(&self, columns: &Columns, actors: &mut Vec<ActorIndex>) {
        for of in &self.interpolated {
            of.written.inspect(|written| written(&columns[of.component.into()], actors));
        }
    }

    pub(super) fn has_predicted(&self, columns: &Columns, actor: ActorIndex) -> bool {
        self.predicted.iter().any(|of| columns[of.component.into()].contains(actor))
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
        for (place, of) in (0..).zip(&self.predicted) {
            let start = state.len();
            state.resize(start + 1 + of.masks.len(), place);
            let words = &mut state[start + 1..];
            let clamped = &mut |field| clamped(of.component, field);
            if (of.pack)(&columns[of.component.into()], actor, words, clamped) {
                words.iter_mut().zip(&of.masks).for_each(|(word, mask)| *word &= mask);
            } else {
                state.truncate(start);
            }
        }
    }

    /// Writes what [`save`](Self::save) gave into those components that the actor still has.
    pub(super) fn load(&self, columns: &mut Columns, actor: ActorIndex, state: &[u32]) {
        for (of, words) in self.split(state) {
            (of.unpack)(&mut columns[of.component.into()], actor, words);
        }
    }

    /// One component's words in a saved state.
    pub(super) fn words_of<'a>(&'a self, state: &'a [u32], id: ComponentId) -> Option<&'a [u32]> {
        self.split(state).find(|(of, _)| of.component == id).map(|(_, words)| words)
    }

    fn split<'a>(
        &'a self,
        mut state: &'a [u32],
    ) -> impl Iterator<Item = (&'a PredictedType, &'a [u32])> {
        std::iter::from_fn(move || {
            let of = &self.predicted[*state.split_off_first()? as usize];
            Some((of, state.split_off(..of.masks.len())?))
        })
    }
}

pub(super) fn write_predicted<T: Replicate>(value: &mut T, words: &[u32]) {
    // The words are those that a `T` packed, so they unpack.
    let _ = value.apply_words(None, words, &|field| T::PREDICTED.contains(&field), &mut |_| {});
}
