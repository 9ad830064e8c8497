//! Making mip levels and laying them out in strips.

use bytemuck::Pod;
use rastrum_workers::{Budget, BudgetError, Workers};

use super::{LevelTable, ROW_STEP, STRIP_WIDTH, Shape, Storage, Texture};
use crate::allocate_zeroed;
use crate::color::SRGB_TO_FRACTION;

/// The pixels of a texture, rows top first. A cube's faces follow each other in the order +X, -X, +Y, -Y, +Z, -Z.
#[derive(Clone, Copy)]
pub enum Texels<'a> {
    /// Linear RGBA bytes.
    Bytes(&'a [[u8; 4]]),
    /// sRGB bytes with linear alpha.
    Srgb(&'a [[u8; 4]]),
    /// The bits of one float or integer.
    Words(&'a [[u8; 4]]),
    /// Linear RGBA floats.
    Floats(&'a [[f32; 4]]),
    /// RGB9E5, with all its mip levels one after another.
    SharedExponent(&'a [u32]),
}

/// Fewer texels than this are laid out faster than another thread wakes.
const SMALL_JOB: usize = 1 << 15;
/// A thread takes this many strips at once and fills them in bands of rows, so that it reads and writes whole lines.
const GROUP: usize = 16;
const BAND: usize = 16;

impl Texture {
    /// A black texture for texels of this kind, with mip levels if `mipmaps` is set. `None` if it is too large to address.
    ///
    /// # Errors
    /// If it does not fit in `budget`.
    pub fn blank(
        size: [u32; 2],
        cube: bool,
        mipmaps: bool,
        kind: Texels,
        budget: &Budget,
    ) -> Result<Option<Texture>, BudgetError> {
        let shape = Shape { size, levels: if mipmaps { size[0].max(size[1]).ilog2() + 1 } else { 1 }, cube };
        let storage = match kind {
            Texels::Bytes(_) => Storage::Bytes,
            Texels::Srgb(_) => Storage::Fractions,
            Texels::Words(_) => Storage::Word,
            Texels::Floats(_) => Storage::Floats,
            Texels::SharedExponent(_) => Storage::SharedExponent,
        };
        let (table, face_texels) = shape.lay_out();
        // The spare rows keep reads from the last row of the last strip in bounds.
        let length = (face_texels * shape.faces() as u64 + 2 * ROW_STEP as u64) << storage.shift();
        let Ok(length) = i32::try_from(length) else { return Ok(None) };
        let mut reservation = budget.create_reservation();
        let words = allocate_zeroed(length as usize, &mut reservation, "a texture's mip levels")?;
        Ok(Some(Texture { shape, storage, table, words, _reservation: reservation }))
    }

    /// Replaces all its levels with texels of its own kind, whose rows start `stride` apart.
    ///
    /// # Errors
    /// If the check of the workers' budget fails. The texels are then incomplete.
    pub fn fill(&mut self, texels: Texels, stride: usize, workers: &Workers) -> Result<(), BudgetError> {
        let (strips, words) = (Strips { shape: self.shape, table: &self.table, workers }, &mut self.words[..]);
        match texels {
            Texels::Bytes(texels) => strips.fill(words, (texels, stride), |texel| texel),
            Texels::Srgb(texels) => {
                let table = &*SRGB_TO_FRACTION;
                let linear = |byte: u8| table[usize::from(byte)] as u16;
                strips
                    .fill(words, (texels, stride), |[r, g, b, a]| [linear(r), linear(b), linear(g), u16::from(a) << 7]);
            }
            Texels::Words(texels) => strips.fill(words, (texels, stride), |bytes| [f32::from_ne_bytes(bytes)]),
            Texels::Floats(texels) => strips.fill(words, (texels, stride), |texel| texel),
            Texels::SharedExponent(mut rest) => {
                for level in 0..self.shape.levels as usize {
                    let [width, height] = self.shape.level_size(level);
                    strips.store(words, level, (rest, width), |word| word);
                    rest = &rest[self.shape.faces() * width * height..];
                }
            }
        }
        workers.budget.check()
    }
}

trait Channel: Pod + Into<f32> + Send + Sync {
    fn nearest(value: f32) -> Self;
    fn mean(values: [Self; 4]) -> Self;
}

macro_rules! integer_channel {
    ($($type:ty)*) => {$(
        impl Channel for $type {
            fn nearest(value: f32) -> Self {
                (value + 0.5) as Self
            }

            fn mean(values: [Self; 4]) -> Self {
                // Ties go to the even value, or each level would be a little brighter than the last.
                let sum: u32 = values.into_iter().map(u32::from).sum();
                ((sum + 1 + (sum >> 2 & 1)) >> 2) as Self
            }
        }
    )*};
}
integer_channel!(u8 u16);

impl Channel for f32 {
    fn nearest(value: f32) -> f32 {
        value
    }

    fn mean(values: [f32; 4]) -> f32 {
        values.into_iter().sum::<f32>() / 4.0
    }
}

impl Shape {
    fn faces(self) -> usize {
        if self.cube { 6 } else { 1 }
    }

    fn level_size(self, level: usize) -> [usize; 2] {
        self.size.map(|side| (side as usize >> level).max(1))
    }

    /// The table of levels, and the texels in one face.
    fn lay_out(self) -> (LevelTable, u64) {
        let (mut table, mut end) = (LevelTable::default(), 0);
        for (level, start) in table.start.0[..self.levels as usize].iter_mut().enumerate() {
            let [width, height] = self.level_size(level);
            let strip_step = (height + 2) * ROW_STEP;
            *start = end as i32;
            end += (width + 2).div_ceil(STRIP_WIDTH) as u64 * strip_step as u64;
        }
        table.face_step = end as i32;
        (table, end)
    }
}

/// Places in a level count from the corner of its border.
#[derive(Clone, Copy)]
struct Strips<'a> {
    shape: Shape,
    table: &'a LevelTable,
    workers: &'a Workers,
}

impl Strips<'_> {
    fn fill<T: Copy + Sync, C: Channel, const N: usize>(
        self,
        words: &mut [u32],
        source: (&[T], usize),
        convert: impl Fn(T) -> [C; N] + Sync,
    ) {
        let texels = bytemuck::cast_slice_mut(words);
        self.store(texels, 0, source, convert);
        (1..self.shape.levels as usize).for_each(|level| self.halve(texels, level));
    }

    /// The index of the texel at a place. The next in its row follows it.
    fn index(self, face: usize, level: usize, [x, y]: [usize; 2]) -> usize {
        let start = face * self.table.face_step as usize + self.table.start.0[level] as usize;
        start + (x / STRIP_WIDTH * (self.shape.level_size(level)[1] + 2) + y) * ROW_STEP + x % STRIP_WIDTH
    }

    /// Shares out the strips of a level, which `texels` starts with. `work` gets the first column of some, and their rows.
    fn share<U: Send>(self, texels: &mut [U], level: usize, work: impl Fn(usize, &mut [[U; ROW_STEP]]) + Sync) {
        let [width, height] = self.shape.level_size(level);
        let rows = &mut texels.as_chunks_mut().0[..(width + 2).div_ceil(STRIP_WIDTH) * (height + 2)];
        let (threads, groups) = (&mut vec![(); 1 + width * height / SMALL_JOB], rows.chunks_mut(GROUP * (height + 2)));
        self.workers.for_each(threads, groups.enumerate(), |(), (group, rows)| {
            if self.workers.budget.check().is_ok() {
                work(group * GROUP * STRIP_WIDTH, rows);
            }
        });
    }

    fn store<T: Copy + Sync, U: Copy + Send>(
        self,
        texels: &mut [U],
        level: usize,
        (source, stride): (&[T], usize),
        convert: impl Fn(T) -> U + Sync,
    ) {
        let [width, height] = self.shape.level_size(level);
        for face in 0..self.shape.faces() {
            self.share(&mut texels[self.index(face, level, [0, 0])..], level, |left, strips| {
                for top in (0..height + 2).step_by(BAND) {
                    for (x, strip) in (left..).step_by(STRIP_WIDTH).zip(strips.chunks_exact_mut(height + 2)) {
                        for (y, row) in (top..top + BAND).zip(&mut strip[top..]) {
                            let line = &source[(face * height + wrapped(y, height)) * stride..][..width];
                            match line.get(x.wrapping_sub(1)..).and_then(<[T]>::first_chunk::<ROW_STEP>) {
                                Some(inside) => (0..ROW_STEP).for_each(|k| row[k] = convert(inside[k])),
                                None => (0..ROW_STEP).for_each(|k| row[k] = convert(line[wrapped(x + k, width)])),
                            }
                        }
                    }
                }
            });
        }
        self.stitch(texels, level);
    }

    /// Makes a level from the one before. Each new texel is a bilinear sample at its centre, as GPUs make mip levels.
    fn halve<C: Channel, const N: usize>(self, texels: &mut [[C; N]], level: usize) {
        let (size, larger) = (self.shape.level_size(level), self.shape.level_size(level - 1));
        let is_even = larger == size.map(|side| 2 * side);
        let tap = |axis: usize, place: usize| {
            let (place, ratio) = (wrapped(place, size[axis]), larger[axis] as f32 / size[axis] as f32);
            let centre = (place as f32 + 0.5) * ratio - 0.5;
            (centre as usize + 1, centre - (centre as usize) as f32)
        };
        for face in 0..self.shape.faces() {
            let (earlier, rest) = texels.split_at_mut(self.index(face, level, [0, 0]));
            self.share(rest, level, |left, strips| {
                for (x, strip) in (left..).step_by(STRIP_WIDTH).zip(strips.chunks_exact_mut(size[1] + 2)) {
                    let columns: [_; ROW_STEP] = std::array::from_fn(|k| tap(0, x + k));
                    let columns = columns.map(|(x, across)| (self.index(face, level - 1, [x, 0]), across));
                    for (y, row) in strip.iter_mut().enumerate() {
                        let (top, down) = if is_even { (2 * wrapped(y, size[1]) + 1, 0.5) } else { tap(1, y) };
                        // Whole rows of each neighbour, so that the compiler makes vector code of the means.
                        let mut near = [[[C::zeroed(); N]; ROW_STEP]; 4];
                        for (k, (column, _)) in columns.into_iter().enumerate() {
                            let texels = &earlier[column + top * ROW_STEP..][..ROW_STEP + 2];
                            [near[0][k], near[1][k], near[2][k], near[3][k]] =
                                [texels[0], texels[1], texels[ROW_STEP], texels[ROW_STEP + 1]];
                        }
                        let ([a, b, c, d], row) =
                            (near.each_ref().map(|row| row.as_flattened()), row.as_flattened_mut());
                        if is_even {
                            (0..N * ROW_STEP).for_each(|k| row[k] = C::mean([a[k], b[k], c[k], d[k]]));
                            continue;
                        }
                        for k in 0..N * ROW_STEP {
                            let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
                            let across = |left: C, right: C| mix(left.into(), right.into(), columns[k / N].1);
                            row[k] = C::nearest(mix(across(a[k], b[k]), across(c[k], d[k]), down));
                        }
                    }
                }
            });
        }
        self.stitch(texels, level);
    }

    /// Gives each face of a cube the texels of its neighbours for a border.
    fn stitch<U: Copy>(self, texels: &mut [U], level: usize) {
        let side = self.shape.level_size(level)[0];
        for face in (0..6).filter(|_| self.shape.cube) {
            for [x, y] in (0..side + 2).flat_map(|k| [[k, 0], [k, side + 1], [0, k], [side + 1, k]]) {
                let (neighbour, place) = across_edge(face, [x, y], side);
                let texel = texels[self.index(neighbour, level, place)];
                texels[self.index(face, level, [x, y])] = texel;
                if x > 0 {
                    texels[self.index(face, level, [x - 1, y]) + 1] = texel;
                }
            }
        }
    }
}

/// The texel that repeating shows at a place. Past the border it is any.
fn wrapped(place: usize, size: usize) -> usize {
    if place > size { 0 } else { place.checked_sub(1).unwrap_or(size - 1) }
}

/// The face and the place that lie in the same direction as a place in a face's border.
fn across_edge(face: usize, place: [usize; 2], side: usize) -> (usize, [usize; 2]) {
    let [s, t] = place.map(|place| (place as f32 - 0.5) / side as f32 * 2.0 - 1.0);
    let [x, y, z] = [[1., -t, -s], [-1., -t, s], [s, 1., t], [s, -1., -t], [s, -t, 1.], [-s, -t, -1.]][face];
    let faces = [(x, -z, -y), (-x, z, -y), (y, x, z), (-y, x, -z), (z, x, -y), (-z, -x, -y)];
    let face = (0..6).max_by(|&a, &b| faces[a].0.total_cmp(&faces[b].0)).unwrap_or(face);
    let (major, s, t) = faces[face];
    (face, [s, t].map(|along| (((along / major + 1.0) / 2.0 * side as f32) as usize).min(side - 1) + 1))
}
