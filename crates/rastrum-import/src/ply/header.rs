//! A PLY file's header, and reading the values that it describes.

use crate::budget::ScratchReservation;
use crate::error::{Result, ensure};
use crate::scanner::{Scanner, Words, expected};

/// The bytes that one line of the header takes, besides its text.
const HEADER_LINE_BYTES: u64 = 160;
/// The memory of a list is reserved each time that it has grown by this many values.
const LIST_BLOCK_LENGTH: usize = 1024;
/// The most bytes that one value of a list turns into: itself, and a triangle with coordinates, in growing arrays.
const BYTES_PER_LIST_VALUE: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

pub(super) struct Property {
    /// In lower case.
    pub name: String,
    pub scalar: Scalar,
    /// The type of its length, if it is a list.
    pub length: Option<Scalar>,
}

pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// From `comment TextureFile` lines.
    pub textures: Vec<String>,
}

fn lower_case(word: &[u8]) -> String {
    String::from_utf8_lossy(word).to_lowercase()
}

fn scalar(word: &[u8]) -> Result<Scalar> {
    Ok(match lower_case(word).as_str() {
        "char" | "int8" => Scalar::I8,
        "uchar" | "uint8" => Scalar::U8,
        "short" | "int16" => Scalar::I16,
        "ushort" | "uint16" => Scalar::U16,
        "int" | "int32" => Scalar::I32,
        "uint" | "uint32" => Scalar::U32,
        "int64" => Scalar::I64,
        "uint64" => Scalar::U64,
        "float" | "float32" => Scalar::F32,
        "double" | "float64" => Scalar::F64,
        _ => return Err(expected("a type", word)),
    })
}

impl Header {
    pub fn read(scanner: &mut Scanner) -> Result<Header> {
        let mut header = Header { encoding: Encoding::Text, elements: Vec::new(), textures: Vec::new() };
        loop {
            ensure!(scanner.advance()?, "the file is truncated: it ends inside its header");
            scanner.budget.retain(HEADER_LINE_BYTES + 3 * scanner.words().0.len() as u64, "the header")?;
            if header.read_line(scanner.words()).map_err(|cause| scanner.at_line(&cause))? {
                scanner.skip_line();
                return Ok(header);
            }
        }
    }

    /// Returns whether it is the last line.
    fn read_line(&mut self, mut words: Words) -> Result<bool> {
        match lower_case(words.word()).as_str() {
            "format" => {
                let word = words.word();
                self.encoding = match lower_case(word).as_str() {
                    "ascii" => Encoding::Text,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    _ => return Err(expected("a PLY format", word)),
                };
            }
            "element" => {
                let (name, count) = (lower_case(words.word()), words.word());
                let count = lower_case(count).parse().map_err(|_| expected("a count", count))?;
                self.elements.push(Element { name, count, properties: Vec::new() });
            }
            "property" => {
                let element = self.elements.last_mut().ok_or("a property comes before any element")?;
                let (length, kind) = match words.word() {
                    list if list.eq_ignore_ascii_case(b"list") => (Some(scalar(words.word())?), words.word()),
                    kind => (None, kind),
                };
                element.properties.push(Property { scalar: scalar(kind)?, length, name: lower_case(words.word()) });
            }
            "comment" => self.textures.extend(parse_texture_comment(words)),
            keyword => return Ok(keyword == "end_header"),
        }
        Ok(false)
    }
}

/// Returns the name in a `TextureFile` comment. `words` is what follows the keyword `comment`.
pub(crate) fn parse_texture_comment(mut words: Words) -> Option<String> {
    words.word().eq_ignore_ascii_case(b"TextureFile").then(|| String::from_utf8_lossy(words.name()).into())
}

/// The values after the header.
pub(super) struct Values<'a> {
    pub scanner: Scanner<'a>,
    pub encoding: Encoding,
    /// Covers the longest list so far.
    pub list_reservation: ScratchReservation,
}

impl Values<'_> {
    /// Checks what follows the last element. Returns a warning if that is text other than values.
    pub fn check_end(&mut self) -> Result<Option<String>> {
        const EXCESS: &str = "the file holds more data than its header declares, so an element count is too low";
        let scanner = &mut self.scanner;
        if self.encoding != Encoding::Text {
            // Writers pad with zeros, or end with a line break.
            loop {
                ensure!(
                    scanner.buffered().iter().all(|&byte| matches!(byte, 0 | 0x1a) || byte.is_ascii_whitespace()),
                    "{EXCESS}"
                );
                scanner.skip(scanner.buffered().len());
                if !scanner.refill()? {
                    return Ok(None);
                }
            }
        }
        let mut warning = None;
        loop {
            let mut words = scanner.words();
            if !words.is_done() {
                ensure!(words.number().is_err(), "line {}: {EXCESS}", scanner.line_number);
                warning.get_or_insert_with(|| {
                    format!("line {}: text that is not PLY follows the last element", scanner.line_number)
                });
            }
            if !scanner.advance()? {
                return Ok(warning);
            }
        }
    }

    #[inline]
    pub fn next(&mut self, scalar: Scalar) -> Result<f64> {
        macro_rules! read {
            ($type:ty) => {
                self.scanner.bytes()?.map(|bytes| match self.encoding {
                    Encoding::BigEndian => <$type>::from_be_bytes(bytes) as f64,
                    _ => <$type>::from_le_bytes(bytes) as f64,
                })
            };
        }
        let value = match scalar {
            _ if self.encoding == Encoding::Text => self.scanner.take(|words| words.number())?,
            Scalar::I8 => read!(i8),
            Scalar::U8 => read!(u8),
            Scalar::I16 => read!(i16),
            Scalar::U16 => read!(u16),
            Scalar::I32 => read!(i32),
            Scalar::U32 => read!(u32),
            Scalar::I64 => read!(i64),
            Scalar::U64 => read!(u64),
            Scalar::F32 => read!(f32),
            Scalar::F64 => read!(f64),
        };
        value.ok_or_else(|| "the file is truncated: it ends before all that its header declares".to_owned())
    }

    /// The next run of up to `most` faces that are the byte 3 and three little-endian words, as most are.
    pub fn triangles(&mut self, most: u64) -> Result<Option<Vec<[u32; 3]>>> {
        if self.encoding != Encoding::LittleEndian || (self.scanner.buffered().len() < 13 && !self.scanner.refill()?) {
            return Ok(None);
        }
        let faces = self.scanner.buffered().as_chunks::<13>().0.iter().take(most.try_into().unwrap_or(usize::MAX));
        let corners = |face: &[u8; 13]| [0, 1, 2].map(|k| u32::from_le_bytes(face[1..].as_chunks().0[k]));
        let run: Vec<[u32; 3]> = faces.take_while(|face| face[0] == 3).map(corners).collect();
        self.scanner.skip(13 * run.len());
        Ok(Some(run).filter(|run| !run.is_empty()))
    }

    /// Reads one item of an element. Each property's value goes to its place in `scalars` or `lists`.
    #[inline]
    pub fn item(&mut self, element: &Element, scalars: &mut [f64], lists: &mut [Vec<f64>]) -> Result<()> {
        for ((property, scalar), list) in element.properties.iter().zip(scalars).zip(lists) {
            *scalar = self.next(property.length.unwrap_or(property.scalar))?;
            if property.length.is_some() {
                list.clear();
                for _ in 0..*scalar as u64 {
                    list.push(self.next(property.scalar)?);
                    if list.len().is_multiple_of(LIST_BLOCK_LENGTH) {
                        self.list_reservation
                            .ensure_capacity((list.len() + LIST_BLOCK_LENGTH) as u64 * BYTES_PER_LIST_VALUE)?;
                    }
                }
            }
        }
        Ok(())
    }
}
