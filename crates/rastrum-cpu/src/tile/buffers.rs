//! A tile's samples, in blocks of 4×4 pixels. A block is one vector for each sample position.

use std::ops::Range;

use rastrum_spmd::*;

use crate::binning::Entry;

const PLANE_VECTORS: usize = 1024;

/// One word for each sample of a tile.
pub(crate) struct Plane(Box<[Lanes; PLANE_VECTORS]>);

impl Default for Plane {
    fn default() -> Self {
        Plane(bytemuck::zeroed_box())
    }
}

impl std::ops::Index<usize> for Plane {
    type Output = Lanes;

    #[inline(always)]
    fn index(&self, index: usize) -> &Lanes {
        &self.0[index % PLANE_VECTORS]
    }
}

impl std::ops::IndexMut<usize> for Plane {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut Lanes {
        &mut self.0[index % PLANE_VECTORS]
    }
}

/// The place of a pixel in a tile is `x | y << 8`. These are the places of a block's lanes, from its corner.
pub(crate) const BLOCK_PLACES: Lanes = Lanes([
    0x000, 0x001, 0x002, 0x003, 0x100, 0x101, 0x102, 0x103, 0x200, 0x201, 0x202, 0x203, 0x300, 0x301, 0x302, 0x303,
]);

/// The index in a plane of the first sample of the block at a place.
#[inline(always)]
pub(crate) fn block_index<const SAMPLES: usize>(place: u16) -> usize {
    let place = usize::from(place);
    if SAMPLES == 1 { (place >> 2 & 31) | (place >> 5 & 0x3e0) } else { (place & 0x3c) | (place >> 4 & 0x3c0) }
}

/// The samples that one triangle has in one block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    /// For each sample position, a bit for each lane.
    pub masks: [u16; 4],
    pub triangle: i32,
    pub place: u16,
}

/// The part of a tile that is drawn to, in whole runs of four blocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    start: [usize; 2],
    end: [usize; 2],
}

impl Region {
    pub fn around(first: [u16; 2], last: [u16; 2]) -> Region {
        let ([left, top], [right, bottom]) = (first.map(usize::from), last.map(usize::from));
        Region { start: [left & !15, top & !3], end: [(right | 15) + 1, (bottom | 3) + 1] }
    }

    /// The pixel columns and rows.
    pub fn spans(self) -> [Range<usize>; 2] {
        [self.start[0]..self.end[0], self.start[1]..self.end[1]]
    }
}

#[derive(Default)]
pub(crate) struct Buffers {
    /// Clip z / w, so greater is nearer and 0 is the far plane.
    pub depth: Plane,
    /// The index of the last record that passed. It is only read where a record has passed, so it is never cleared.
    pub owner: Plane,
    /// Premultiplied `color::Fractions`.
    pub color: [Plane; 2],
    pub id: Plane,
    pub normal: [Plane; 3],
    /// What depth and colour were loaded as. Where they end the same, the target keeps its exact pixel.
    pub loaded: [Plane; 3],
    /// The first `record_count` are in use.
    pub records: Vec<Record>,
    pub record_count: usize,
    /// The depths of the last records, one vector for each sample position, while their cut-outs wait to be tested.
    pub untested_depths: Vec<Lanes>,
}

impl Buffers {
    /// Whether every sample that the entry may cover is nearer than any part of it.
    #[inline(always)]
    pub fn hides<S: Simd, const SAMPLES: usize>(&self, simd: S, entry: &Entry) -> bool {
        let width = usize::from(entry.last[0] / 4 - entry.first[0] / 4 + 1) * SAMPLES;
        for row in entry.first[1] / 4..entry.last[1] / 4 + 1 {
            let start = block_index::<SAMPLES>(entry.first[0] | row << 10);
            // Depths are not negative, so their bits compare as they do, and faster.
            let mut farthest = self.depth[start].ints(simd);
            if SAMPLES > 1 && !from_bits(farthest).simd_gt(entry.nearest).all_true() {
                return false;
            }
            for index in start + 1..start + width {
                farthest = farthest.min(self.depth[index].ints(simd));
            }
            if !from_bits(farthest).simd_gt(entry.nearest).all_true() {
                return false;
            }
        }
        true
    }
}
