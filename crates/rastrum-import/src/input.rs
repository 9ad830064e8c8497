//! A file as a stream whose start can be looked at first. Meshes are parsed as they are read, and never held as text.

use std::io::{self, Cursor, Read};

use crate::Limits;
use crate::budget::LoadBudget;
use crate::error::Result;

/// Enough to tell any format.
const HEAD_BYTES: u64 = 16 << 10;
/// The budget is checked before each read, so no read is longer than this.
const MAX_READ_BYTES: usize = 4 << 20;

pub(crate) struct Input<'a> {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + 'a>,
    /// The bytes in the file, or 0 for a pipe that gives more than the head.
    pub size: u64,
    read: u64,
    limits: Limits,
    pub budget: LoadBudget,
}

pub(crate) fn unreadable(error: io::Error) -> String {
    format!("it cannot be read: {error}")
}

impl<'a> Input<'a> {
    pub fn new(mut reader: impl Read + 'a, size: u64, limits: &Limits, budget: &LoadBudget) -> Result<Input<'a>> {
        limits.check_file(size)?;
        budget.check()?;
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        let found = reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)? as u64;
        let size = if found < HEAD_BYTES { found } else { size };
        Ok(Input {
            head: Cursor::new(head),
            rest: Box::new(reader),
            size,
            read: 0,
            limits: *limits,
            budget: budget.clone(),
        })
    }

    /// The first few thousand bytes.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// Without a byte-order mark, and as UTF-8 if that said UTF-16.
    pub fn into_text(self) -> Result<Input<'a>> {
        let (size, limits) = (self.size, self.limits);
        let budget = self.budget.clone();
        Input::new(text_of(self), size, &limits, &budget)
    }

    /// Reads the whole file. Its memory stays reserved until the load ends.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // One byte more than the size finds the end of the file. A pipe has no size, so its buffer doubles.
        let mut chunk_bytes = self.size + 1;
        loop {
            self.budget.retain(chunk_bytes, "the file's contents")?;
            bytes.reserve_exact(chunk_bytes as usize);
            if (self.by_ref().take(chunk_bytes).read_to_end(&mut bytes).map_err(unreadable)? as u64) < chunk_bytes {
                return Ok(bytes);
            }
            chunk_bytes = HEAD_BYTES.max(bytes.len() as u64);
        }
    }
}

pub(crate) fn text_of(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.budget.check().map_err(io::Error::other)?;
        let length = buffer.len().min(MAX_READ_BYTES);
        let count = self.head.by_ref().chain(&mut self.rest).read(&mut buffer[..length])?;
        // A pipe has no size, so the limit is checked again on what it gives.
        self.read += count as u64;
        self.limits.check_file(self.read).map(|()| count).map_err(io::Error::other)
    }
}
