//! Lines, words, numbers and raw bytes from a stream, through one buffer that stays in the cache.

use std::io::Read;
use std::ops::Range;

use crate::budget::{LoadBudget, ScratchReservation};
use crate::error::Result;
use crate::input::unreadable;

const BLOCK_BYTES: usize = 64 << 10;

pub(crate) struct Scanner<'a> {
    reader: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The number of the line that was read last.
    pub line_number: u64,
    /// Whether that line ran into the end of the file.
    pub is_unterminated: bool,
    /// What is left of that line.
    line: Range<usize>,
    pub budget: LoadBudget,
    buffer_reservation: ScratchReservation,
}

impl<'a> Scanner<'a> {
    pub fn new(reader: impl Read + 'a, budget: &LoadBudget) -> Result<Scanner<'a>> {
        Ok(Scanner {
            reader: Box::new(reader),
            buffer: Vec::new(),
            unread: 0..0,
            line_number: 0,
            is_unterminated: false,
            line: 0..0,
            budget: budget.clone(),
            buffer_reservation: budget.reserve_scratch(0, "a line of text")?,
        })
    }

    /// Reads at least as much again as is unread, and returns whether there was more.
    #[cold]
    pub fn refill(&mut self) -> Result<bool> {
        self.buffer.drain(..self.unread.start);
        let wanted = self.buffer.len().max(BLOCK_BYTES);
        self.buffer_reservation.ensure_capacity((self.buffer.len() + wanted) as u64)?;
        self.buffer.reserve_exact(wanted);
        let found = self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer).map_err(unreadable)?;
        (self.unread, self.line) = (0..self.buffer.len(), 0..0);
        Ok(found > 0)
    }

    /// Moves to the next line, which may end in LF, CRLF or CR. Returns whether there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        let mut has_more = true;
        let (length, ending) = loop {
            let rest = &self.buffer[self.unread.clone()];
            match memchr::memchr2(b'\n', b'\r', rest) {
                Some(at) if rest[at] == b'\n' || at + 1 < rest.len() || !has_more => {
                    break (at, 1 + usize::from(rest[at..].starts_with(b"\r\n")));
                }
                None if !has_more => break (rest.len(), 0),
                _ => has_more = self.refill()?,
            }
        };
        self.line = self.unread.start..self.unread.start + length;
        self.unread.start += length + ending;
        if length + ending > 0 {
            (self.line_number, self.is_unterminated) = (self.line_number + 1, ending == 0);
        }
        Ok(length + ending > 0)
    }

    /// What is left of the present line.
    #[inline]
    pub fn words(&self) -> Words<'_> {
        Words(&self.buffer[self.line.clone()])
    }

    pub fn skip_line(&mut self) {
        self.line.start = self.line.end;
    }

    /// Takes something from the front of the next words, on whatever line they are. `None` is the end of the file.
    #[inline]
    pub fn take<T>(&mut self, read: impl FnOnce(&mut Words) -> Result<T>) -> Result<Option<T>> {
        while self.words().is_empty() {
            if !self.advance()? {
                return Ok(None);
            }
        }
        let mut words = self.words();
        let value = read(&mut words).map_err(|cause| self.at_line(&cause))?;
        self.line.start = self.line.end - words.0.len();
        Ok(Some(value))
    }

    /// The next bytes, or `None` if the file has too few.
    #[inline]
    pub fn bytes<const N: usize>(&mut self) -> Result<Option<[u8; N]>> {
        while self.unread.len() < N {
            if !self.refill()? {
                return Ok(None);
            }
        }
        self.unread.start += N;
        Ok(self.buffer[self.unread.start - N..].first_chunk().copied())
    }

    /// The bytes that are at hand, which may be none.
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    pub fn skip(&mut self, bytes: usize) {
        self.unread.start += bytes;
    }

    pub fn at_line(&self, cause: &str) -> String {
        let hint = if self.is_unterminated { "; the file ends there, so it may be truncated" } else { "" };
        format!("line {}: {cause}{hint}", self.line_number)
    }
}

/// The rest of a line.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub &'a [u8]);

/// Control characters count too: old tools pad with zeros or end with Ctrl-Z.
#[inline]
fn is_space(byte: u8) -> bool {
    byte <= b' '
}

impl<'a> Words<'a> {
    #[inline]
    fn skip_space(&mut self) {
        while let [first, rest @ ..] = self.0
            && is_space(*first)
        {
            self.0 = rest;
        }
    }

    #[inline]
    pub fn is_empty(mut self) -> bool {
        self.skip_space();
        self.0.is_empty()
    }

    /// Whether nothing but a comment is left.
    #[inline]
    pub fn is_done(&mut self) -> bool {
        self.skip_space();
        matches!(self.0, [] | [b'#', ..])
    }

    /// The next word, which is empty at the end.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_space();
        let word;
        (word, self.0) = self.0.split_at(self.0.iter().position(|&byte| is_space(byte)).unwrap_or(self.0.len()));
        word
    }

    /// All that is left, without a comment that stands apart from it or space around it.
    pub fn name(mut self) -> &'a [u8] {
        self.skip_space();
        let comment = (1..self.0.len()).find(|&at| {
            self.0[at] == b'#' && is_space(self.0[at - 1]) && self.0.get(at + 1).is_none_or(|&next| is_space(next))
        });
        self.0[..comment.unwrap_or(self.0.len())].trim_ascii_end()
    }

    #[inline]
    pub fn number(&mut self) -> Result<f64> {
        self.skip_space();
        match fast_float2::parse_partial(self.0) {
            Ok((number, length)) if self.0.get(length).is_none_or(|&next| is_space(next)) => {
                self.0 = &self.0[length..];
                Ok(number)
            }
            _ => self.odd_number(),
        }
    }

    /// What the C libraries of other locales and of Windows print, and a number that a comment touches.
    #[cold]
    fn odd_number(&mut self) -> Result<f64> {
        let word = String::from_utf8_lossy(self.word());
        if ["#IND", "#QNAN", "#INF", "nan("].iter().any(|mark| word.contains(mark)) {
            return Ok(f64::NAN);
        }
        let number = word.split_once('#').inspect(|_| self.0 = &[]).map_or(&*word, |(number, _)| number);
        let parsed =
            Some(number).filter(|number| !number.ends_with(',')).and_then(|n| n.replace(',', ".").parse().ok());
        parsed.ok_or_else(|| expected("a number", word.as_bytes()))
    }
}

pub(crate) fn expected(what: &str, found: &[u8]) -> String {
    match found {
        [] => format!("expected {what}, but the line is too short"),
        _ => format!("expected {what}, not {:?}", String::from_utf8_lossy(&found[..found.len().min(40)])),
    }
}
