//! The fields of one component of one actor.

use crate::limits::MAX_NESTING;
use crate::reflect::{
    ComponentShape, FieldShape, Form, NumberLayout, Unfit, WireInput, copy_parts,
};
use crate::replay::stored::{Content, Cursor, Flaw, Put};
use repnet_netcore::BitWriter;
use repnet_reppropagate::component::{EntrySink, Field};

#[derive(Default)]
struct Entries {
    count: usize,
    bytes: Vec<u8>,
}

/// Writes components of one type. It is the sink for each one's entries, and is then given its words.
pub(in crate::save) struct ComponentWriter<'a> {
    shape: &'a ComponentShape,
    fields: &'a [Field],
    /// By field. One that is made of entries has no layouts.
    parts: Vec<(Vec<NumberLayout>, Entries)>,
    /// The first field that had a value with no encoding since this was last taken, and why.
    pub(in crate::save) failure: Option<(&'static str, &'static str)>,
    entry: [Vec<u8>; 2],
    bits: BitWriter,
}

impl<'a> ComponentWriter<'a> {
    pub(in crate::save) fn new(shape: &'a ComponentShape, fields: &'a [Field]) -> Self {
        let layouts = |field: &FieldShape| match field.form {
            Form::Numbers => NumberLayout::all_of(&field.value[0]),
            _ => Vec::new(),
        };
        let parts = shape.fields.iter().map(|field| (layouts(field), Entries::default())).collect();
        Self {
            shape,
            fields,
            parts,
            failure: None,
            entry: Default::default(),
            bits: BitWriter::new(),
        }
    }

    #[inline]
    pub(in crate::save) fn finish(&mut self, words: &[u32], out: &mut Vec<u8>) {
        let mut words = words.iter().copied();
        for (layouts, entries) in &mut self.parts {
            if layouts.is_empty() {
                out.put_count(std::mem::take(&mut entries.count));
                out.append(&mut entries.bytes);
            }
            layouts.iter().for_each(|layout| out.put_signed(layout.take(&mut words)));
        }
    }

    fn translate(&mut self, field: usize, key: &[u8], value: &[u8]) -> Result<(), Unfit> {
        let (shape, is_flat) = (&self.shape.fields[field], self.fields[field].is_flat());
        self.entry.iter_mut().for_each(Vec::clear);
        copy_parts(&shape.key, &mut WireInput::new(key, false), &mut self.entry[0])?;
        copy_parts(&shape.value, &mut WireInput::new(value, is_flat), &mut self.entry[1])
    }
}

impl EntrySink for ComponentWriter<'_> {
    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        if self.translate(field, key, value).is_err() {
            return self.failed_because(field, "it is not what its type describes");
        }
        let entries = &mut self.parts[field].1;
        entries.count += 1;
        self.entry.iter().for_each(|half| entries.bytes.put_bytes(half));
    }

    fn replace(&mut self, _: usize) {}

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn failed(&mut self, field: usize) {
        self.failed_because(field, "its encoding failed");
    }

    fn failed_because(&mut self, field: usize, cause: &'static str) {
        self.failure.get_or_insert((self.fields[field].name(), cause));
    }

    fn max_nesting(&self) -> u32 {
        MAX_NESTING
    }

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(&mut self.bits)
    }
}

pub(in crate::save) fn read_field(
    shape: &FieldShape,
    input: &mut Cursor<'_>,
) -> Result<Content, Flaw> {
    let mut content = Content::Unknown;
    if shape.form == Form::Numbers {
        if shape.numbers > input.0.len() {
            return Err(Flaw::Damage("a field has more numbers than there are bytes"));
        }
        for number in content.numbers_mut(shape.numbers) {
            number.value = input.signed()?;
        }
    } else {
        let entries = content.entries_mut();
        for _ in 0..input.count()? {
            entries.insert(input.prefixed()?.into(), input.prefixed()?.into());
        }
    }
    Ok(content)
}
