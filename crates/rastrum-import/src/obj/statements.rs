//! Reading an OBJ file's statements into flat lists.

use glam::DVec3;
use rustc_hash::FxHashMap;

use crate::budget::{LoadBudget, ScratchReservation};
use crate::error::{Result, ensure};
use crate::normals::{BY_ANGLE, FLAT};
use crate::polygons::{Polygons, fan};
use crate::scanner::{Scanner, Words, expected};
use crate::source::Source;

/// In place of the index of a texture coordinate or normal.
pub(super) const ABSENT: u32 = u32::MAX;

/// A line of this length is searched for zero bytes, and its memory is reserved before it is parsed.
const LONG_LINE_BYTES: usize = 512;
/// Fewer zero bytes at the end of a file are the terminator of a C string, or alignment.
const MIN_TRAILING_ZEROS: usize = 4;
/// The most memory that one byte of a line turns into: a corner in two bytes is a triangle in three growing lists.
const MAX_LINE_EXPANSION: u64 = 48;
/// The bytes of a name in a growing hash table, besides its text.
const NAME_OVERHEAD_BYTES: usize = 128;
/// The reservation is updated each time that this much text has been parsed.
const RESERVATION_INTERVAL_BYTES: usize = 16 << 10;

/// Calls `read` with each statement's keyword and the rest of it. A backslash at the end of a line joins the next.
///
/// Returns a description of the damage if the text looks like an incomplete download or copy.
#[inline]
pub(crate) fn for_each_statement(
    scanner: &mut Scanner,
    mut read: impl FnMut(&[u8], Words) -> Result<()>,
) -> Result<Option<String>> {
    let mut joined = Vec::new();
    let mut joined_reservation = scanner.budget.reserve_scratch(0, "a line of text")?;
    let mut damage = None;
    let mut ends_in_zeros = false;
    while scanner.advance()? {
        let mut words = scanner.words();
        let line = words.0.trim_ascii_end();
        if let Some(start) = line.strip_suffix(b"\\").filter(|start| !start.contains(&b'#')) {
            joined_reservation.ensure_capacity(2 * (joined.len() + start.len()) as u64)?;
            joined.extend(start.iter().chain(b" "));
            continue;
        }
        ends_in_zeros = line.ends_with(&[0; MIN_TRAILING_ZEROS]) || (ends_in_zeros && line.is_empty());
        if line.len() >= LONG_LINE_BYTES && memchr::memmem::find(line, &[0; LONG_LINE_BYTES]).is_some() {
            damage.get_or_insert_with(|| {
                format!("the file is damaged: line {} has a block of zero bytes", scanner.line_number)
            });
        }
        if !joined.is_empty() {
            joined.extend(words.0);
            words = Words(&joined);
        }
        let keyword = words.word();
        if keyword.starts_with(b"<") {
            damage.get_or_insert_with(|| {
                format!("the file is damaged: a web page (HTML) or XML starts at line {}", scanner.line_number)
            });
        }
        read(keyword, words).map_err(|cause| scanner.at_line(&cause))?;
        joined.clear();
    }
    Ok(damage.or_else(|| ends_in_zeros.then(|| "the file is truncated: it ends in zero bytes".to_owned())).or_else(
        || (!joined.is_empty()).then(|| "the file is truncated: its last line ends in a backslash".to_owned()),
    ))
}

/// Names, numbered in the order that they first appear. Number 0 is no name.
#[derive(Default)]
pub(super) struct Names(pub FxHashMap<Vec<u8>, u32>);

impl Names {
    fn number(&mut self, name: &[u8]) -> u32 {
        let next = self.0.len() as u32 + 1;
        if name.is_empty() {
            0
        } else {
            self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.to_vec()).or_insert(next))
        }
    }

    pub fn list(&self) -> Vec<&[u8]> {
        let mut list = vec![&[][..]; self.0.len() + 1];
        self.0.iter().for_each(|(name, &number)| list[number as usize] = name);
        list
    }
}

/// What applies to the elements from some place on.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub object: u32,
    pub group: u32,
    pub material: u32,
    /// Its first triangle, segment and point.
    pub starts: [usize; 3],
}

#[derive(Default)]
pub(super) struct Statements {
    pub positions: Vec<DVec3>,
    /// sRGB, and NaN where a vertex has none. It is empty or, at the end, as long as the positions.
    pub colors: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub normals: Vec<[f32; 3]>,
    /// Each triangle's positions, coordinates and normals. The last two are empty if no face has any.
    pub triangles: [Vec<[u32; 3]>; 3],
    /// Each triangle's smoothing group, if the file has any.
    pub smoothing: Vec<u32>,
    pub polygons: Polygons,
    pub segments: Vec<[u32; 2]>,
    pub points: Vec<u32>,
    pub runs: Vec<Run>,
    pub objects: Names,
    pub groups: Names,
    pub materials: Names,
    pub libraries: Vec<String>,
    smoothing_group: Option<u32>,
    corners: Vec<[u32; 3]>,
    has_curves: bool,
    /// Whether the last statement was a face with too few corners.
    ends_in_a_face: bool,
    /// Whether the last statement's keyword was one that no variant of the format could have.
    ends_in_foreign_text: bool,
    /// The bytes of the names of objects, groups, materials and libraries.
    name_bytes: usize,
}

impl Statements {
    /// Reads a file. The reservation covers the lists.
    pub fn read(mut scanner: Scanner, source: &mut Source) -> Result<(Statements, ScratchReservation)> {
        let mut all = Statements { runs: vec![Run::default()], ..Statements::default() };
        let limits = source.options.limits;
        let budget: &LoadBudget = &source.budget;
        let mut reservation = budget.reserve_scratch(0, "the file's vertices and faces")?;
        let mut unreserved_bytes = 0;
        let damage = for_each_statement(&mut scanner, |keyword, words| {
            unreserved_bytes += keyword.len() + words.0.len();
            if unreserved_bytes >= RESERVATION_INTERVAL_BYTES {
                let line_bytes = if keyword.starts_with(b"#") { 0 } else { words.0.len() as u64 * MAX_LINE_EXPANSION };
                reservation.ensure_capacity(all.estimate_bytes() + line_bytes)?;
                unreserved_bytes = 0;
            }
            all.add(keyword, words)?;
            limits.check_triangles(all.triangles[0].len() as u64)
        })?;
        damage.map_or(Ok(()), Err)?;
        if all.ends_in_foreign_text {
            source.warn("the file ends in text that is not OBJ, so it may be truncated".to_owned())?;
        }
        ensure!(!(all.ends_in_a_face && scanner.is_unterminated), "{}", scanner.at_line("a face has too few corners"));
        if all.has_curves {
            source.warn("it has free-form curves or surfaces, which are not drawn".to_owned())?;
        }
        all.start_run();
        pad(&mut all.colors, all.positions.len(), [f32::NAN; 3]);
        Ok((all, reservation))
    }

    /// Returns the bytes that the lists may take before the reservation is next updated.
    fn estimate_bytes(&self) -> u64 {
        fn count_list_bytes<T>(list: &Vec<T>, min_length: usize) -> u64 {
            let length = list.len().max(min_length) + RESERVATION_INTERVAL_BYTES / 2;
            (if length > list.capacity() { 2 * length } else { list.capacity() } * size_of::<T>()) as u64
        }
        // The first face with coordinates or normals pads their list to the length of the positions' list.
        let triangle_count = self.triangles[0].len();
        let pad_length = |length: usize, is_used: bool| if is_used { length } else { 0 };
        let [positions, uvs, normals] = &self.triangles;
        count_list_bytes(&self.positions, 0)
            + count_list_bytes(&self.colors, 0)
            + count_list_bytes(&self.uvs, 0)
            + count_list_bytes(&self.normals, 0)
            + count_list_bytes(positions, 0)
            + count_list_bytes(uvs, pad_length(triangle_count, !self.uvs.is_empty()))
            + count_list_bytes(normals, pad_length(triangle_count, !self.normals.is_empty()))
            + count_list_bytes(&self.smoothing, 0)
            + count_list_bytes(&self.segments, 0)
            + count_list_bytes(&self.points, 0)
            + count_list_bytes(&self.runs, 0)
            + (2 * self.polygons.len() * size_of::<[u32; 2]>() + self.name_bytes) as u64
    }

    fn start_run(&mut self) -> &mut Run {
        let starts = [self.triangles[0].len(), self.segments.len(), self.points.len()];
        let last = self.runs[self.runs.len() - 1];
        if last.starts != starts {
            self.runs.push(Run { starts, ..last });
        }
        self.runs.last_mut().expect("there is always one")
    }

    #[inline]
    fn add(&mut self, keyword: &[u8], mut words: Words) -> Result<()> {
        self.ends_in_a_face = false;
        if matches!(keyword, [] | [b'#', ..]) {
            return Ok(());
        }
        self.ends_in_foreign_text = !keyword[0].is_ascii_lowercase();
        if matches!(keyword, b"o" | b"g" | b"usemtl" | b"mtllib") {
            self.name_bytes += words.0.len() + NAME_OVERHEAD_BYTES;
        }
        match keyword {
            b"v" => self.vertex(words)?,
            b"vt" => {
                let (u, v) = (words.number()?, if words.is_done() { 0.0 } else { words.number()? });
                self.uvs.push([u as f32, 1.0 - v as f32]);
            }
            b"vn" => self.normals.push([words.number()? as f32, words.number()? as f32, words.number()? as f32]),
            b"f" | b"fo" => self.face(words)?,
            b"l" => {
                self.read_corners(words)?;
                self.segments.extend(self.corners.windows(2).map(|ends| [ends[0][0], ends[1][0]]));
            }
            b"p" => {
                self.read_corners(words)?;
                self.points.extend(self.corners.iter().map(|corner| corner[0]));
            }
            b"o" => self.start_run().object = self.objects.number(words.name()),
            b"g" => self.start_run().group = self.groups.number(words.name()),
            b"usemtl" => self.start_run().material = self.materials.number(words.name()),
            b"s" => {
                let word = words.word();
                let number = str::from_utf8(word).ok().and_then(|text| text.parse().ok());
                self.smoothing_group = Some(number.unwrap_or(if word == b"on" { 1 } else { FLAT }));
            }
            b"mtllib" => self.libraries.push(String::from_utf8_lossy(words.name()).into()),
            b"curv" | b"surf" => self.has_curves = true,
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn vertex(&mut self, mut words: Words) -> Result<()> {
        self.positions.push(DVec3::new(words.number()?, words.number()?, words.number()?));
        // One more number is a weight, which only curves use.
        let mut color = [0.0; 3];
        for channel in &mut color {
            if words.is_done() {
                return Ok(());
            }
            *channel = words.number()? as f32;
        }
        self.colors.resize(self.positions.len() - 1, [f32::NAN; 3]);
        self.colors.push(color);
        Ok(())
    }

    #[inline]
    fn face(&mut self, words: Words) -> Result<()> {
        self.read_corners(words)?;
        let first = self.triangles[0].len();
        self.ends_in_a_face = self.corners.len() < 3;
        self.polygons.add(first, self.corners.len());
        for (slot, triangles) in self.triangles.iter_mut().enumerate() {
            if !triangles.is_empty() || self.corners.iter().any(|corner| corner[slot] != ABSENT) {
                triangles.resize(first, [ABSENT; 3]);
                triangles.extend(fan(&self.corners).map(|[a, b, c]| [a[slot], b[slot], c[slot]]));
            }
        }
        if let Some(group) = self.smoothing_group {
            self.smoothing.resize(first, BY_ANGLE);
            self.smoothing.resize(self.triangles[0].len(), group);
        }
        Ok(())
    }

    /// Reads corners of the forms `1`, `1/2`, `1//3` and `1/2/3`. A negative index counts back from the latest.
    #[inline]
    fn read_corners(&mut self, mut words: Words) -> Result<()> {
        let counts = [self.positions.len(), self.uvs.len(), self.normals.len()];
        self.corners.clear();
        while !words.is_done() {
            let (mut corner, mut rest) = ([ABSENT; 3], words.0);
            for (index, count) in corner.iter_mut().zip(counts) {
                let number = integer(&mut rest);
                let found = if number < 0 { count as i64 + number } else { number - 1 };
                if number != 0 && (number > 0 || count > 0) {
                    *index = u32::try_from(found).map_err(|_| format!("index {number} is out of range"))?;
                }
                let Some(more) = rest.strip_prefix(b"/") else { break };
                rest = more;
            }
            if corner[0] == ABSENT || rest.first().is_some_and(|&next| next > b' ' && next != b'#') {
                return Err(expected("the index of a vertex, counted from 1", words.word()));
            }
            self.corners.push(corner);
            words.0 = rest;
        }
        Ok(())
    }
}

/// Takes an integer from the front of some text. None at all is zero.
#[inline]
fn integer(text: &mut &[u8]) -> i64 {
    let sign = if text.first() == Some(&b'-') { -1 } else { 1 };
    if let [b'-' | b'+', rest @ ..] = *text {
        *text = rest;
    }
    let mut number: i64 = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        (number, *text) = ((number * 10 + i64::from(digit - b'0')).min(1 << 40), rest);
    }
    sign * number
}

fn pad<T: Copy>(values: &mut Vec<T>, length: usize, value: T) {
    if !values.is_empty() {
        values.resize(length, value);
    }
}
