use super::{Shape, SubObjects};
use crate::collections::kind_of;
use crate::entry::decode;
use crate::reconcile::replace_entries;
use crate::{Change, EntryEdit, Replicate};
use repnet_netcore::{BitReader, DecodeError, SubObjectId};

/// The sub-object that an entry belongs to, and the entry as that sub-object sees it.
fn strip<'a>(edit: &EntryEdit<'a>) -> Result<(SubObjectId, EntryEdit<'a>), DecodeError> {
    let mut key = BitReader::new(edit.key);
    let id =
        u32::try_from(key.read_varint()?).map_err(|_| DecodeError::Invalid("sub-object id"))?;
    Ok((SubObjectId::new(id), EntryEdit { key: key.rest(), ..*edit }))
}

impl<T: Replicate> SubObjects<T> {
    pub(super) fn receive_existence(
        &mut self,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let shape = self.shape.get_or_insert_with(Shape::of::<T>);
        for edit in edits {
            let (id, _) = strip(edit)?;
            let old = self.objects.remove(&id);
            if edit.new.is_some() {
                let mut object = T::default();
                // The server's items come as additions, so those of the default must go.
                for &field in &shape.tables {
                    replace_entries(&mut object, field, &[], &mut drop)?;
                }
                self.objects.insert(id, object);
            }
            changes(Change::of::<T>("", kind_of(edit)).in_sub_object(id).with_values(old, None));
        }
        Ok(())
    }

    pub(super) fn receive_field(
        &mut self,
        field: usize,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let Shape { words, fields, packed, .. } = self.shape.get_or_insert_with(Shape::of::<T>);
        let range = fields.get(field).ok_or(DecodeError::Invalid("field"))?;
        let mut rest = edits;
        while let Some(first) = rest.first() {
            // Keys are sorted and no id is the start of another, so a sub-object's edits are together.
            let (id, stripped) = strip(first)?;
            let prefix = &first.key[..first.key.len() - stripped.key.len()];
            let (own, later) =
                rest.split_at(rest.iter().take_while(|edit| edit.key.starts_with(prefix)).count());
            rest = later;
            if !self.objects.contains_key(&id) && own.iter().all(|edit| edit.new.is_none()) {
                continue;
            }
            // One that this end removed by itself comes back.
            let object = self.objects.entry(id).or_default();
            let changes = &mut |change: Change| changes(change.in_sub_object(id));
            if !range.is_empty() {
                let Some(bytes) = first.new else { continue };
                decode(first, bytes, |input| {
                    range.clone().try_for_each(|word| {
                        words[word].read(input).map(|read| packed[word] = read)
                    })
                })?;
                object.apply_words(None, packed, &|granted| granted == field, changes)?;
            } else if own.len() == 1 {
                object.apply_entries(field, &[stripped], changes)?;
            } else {
                let own =
                    own.iter().map(|edit| EntryEdit { key: &edit.key[prefix.len()..], ..*edit });
                object.apply_entries(field, &Vec::from_iter(own), changes)?;
            }
        }
        Ok(())
    }
}
