use repnet_netcore::{BitReader, DecodeError};
use std::ops::Range;

/// Walks through the tables of a section of entries.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    next: usize,
}

impl Tables {
    /// The next table's number, and whether it is reset. Read all its entries before the next.
    #[inline]
    pub(crate) fn read(
        &mut self,
        input: &mut BitReader<'_>,
    ) -> Result<Option<(usize, bool)>, DecodeError> {
        if !input.read_bool()? {
            return Ok(None);
        }
        let table = self.next.saturating_add(input.read_gamma()? as usize);
        self.next = table.saturating_add(1);
        Ok(Some((table, input.read_bool()?)))
    }
}

/// Where an entry is among the bytes that it was read into.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) key: Range<usize>,
    /// `None` removes the entry.
    pub(crate) value: Option<Range<usize>>,
}

/// Adds a table's next entry to `bytes`, if it has another.
#[inline]
pub(crate) fn read_entry(
    input: &mut BitReader<'_>,
    bytes: &mut Vec<u8>,
) -> Result<Option<Entry>, DecodeError> {
    if !input.read_bool()? {
        return Ok(None);
    }
    let mut read_bytes = |len: u32, input: &mut BitReader<'_>| {
        let start = bytes.len();
        input.read_bytes(len as usize, bytes).map(|()| start..bytes.len())
    };
    let key = read_bytes(input.read_gamma()?, input)?;
    let value = input.read_gamma()?.checked_sub(1).map(|len| read_bytes(len, input)).transpose()?;
    Ok(Some(Entry { key, value }))
}
