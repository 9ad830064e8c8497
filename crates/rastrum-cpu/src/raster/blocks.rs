//! Coverage and the depth test, one block of one triangle at a time.
//!
//! The blocks of 16 triangles are listed first and then tested in one flat loop with no branches. Loops over each
//! triangle's own blocks would be mispredicted about once a triangle.

use rastrum_spmd::shuffle::{store_masked, store_packed};
use rastrum_spmd::*;

use super::Screen;
use super::setup::{Edge, Setup, Triangles};
use crate::pipeline::Plan;
use crate::tile::buffers::{BLOCK_PLACES, Buffers, Record, block_index};

/// Sixteen triangles that each fill a tile, and room for the last store.
const MOST_BLOCKS: usize = (1024 + 1) * LANES;

/// For each value of `Setup::few_blocks`, the places of those blocks from the first.
const FEW_BLOCKS: [[i32; 4]; 16] = {
    let (mut places, mut k) = ([[0; 4]; 16], 0usize);
    while k < 16 * 4 {
        let (bits, block) = (k / 4, k % 4);
        places[bits][(bits & ((1 << block) - 1)).count_ones() as usize] = [0, 4, 0x400, 0x404][block];
        k += 1;
    }
    places
};

pub(super) struct Blocks {
    setup: Setup,
    /// The place of each block, with its triangle's lane in the high half.
    list: Box<[i32; MOST_BLOCKS]>,
}

impl Default for Blocks {
    fn default() -> Self {
        Blocks { setup: Setup::default(), list: bytemuck::zeroed_box() }
    }
}

impl Blocks {
    #[inline(always)]
    pub fn draw<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        screen: &Screen,
        plan: &Plan,
        triangles: &Triangles,
        lanes: u16,
        buffers: &mut Buffers,
    ) {
        // One copy of this serves every caller.
        outlined!(simd, {
            let lanes = lanes & self.setup.fill::<S, SAMPLES>(simd, screen, plan, triangles);
            let count = self.list_blocks(simd, lanes);
            let needed = buffers.record_count + count;
            if buffers.records.len() < needed {
                buffers.records.resize(needed, Record::default());
            }
            if plan.coverage.is_some() {
                self.test::<S, SAMPLES, true>(simd, plan, &triangles.words, count, buffers);
            } else {
                self.test::<S, SAMPLES, false>(simd, plan, &triangles.words, count, buffers);
            }
        });
    }

    /// Lists the blocks that are not wholly outside an edge, testing 4×4 blocks at a time.
    #[inline(always)]
    fn list_blocks<S: Simd>(&mut self, simd: S, lanes: u16) -> usize {
        let Setup { edges, first, last, few_blocks, .. } = &self.setup;
        let mut count = 0;
        for lane in set_bits(lanes) {
            let (first, last) = (first.0[lane], last.0[lane]);
            if let Some(places) = FEW_BLOCKS.get(few_blocks.0[lane] as usize) {
                self.list[count..count + 4].copy_from_slice(&places.map(|place| place + (first | (lane as i32) << 16)));
                count += few_blocks.0[lane].count_ones() as usize;
                continue;
            }
            let mut corner = first;
            loop {
                let (steps, places) = (BLOCK_PLACES.ints(simd) << 2u32, (BLOCK_PLACES.ints(simd) << 2u32) + corner);
                let (x, y) = ((steps & 255) + (corner & 255), (steps >> 8u32) + (corner >> 8));
                let mut signs = (ints(simd, last & 255) - x) | (ints(simd, last >> 8) - y);
                for edge in edges {
                    signs |= edge.change(lane, x, y) + edge.block_start.0[lane];
                }
                let touched = !mask_bits(signs.simd_lt(0));
                store_packed(&mut self.list[..], count, touched, places | (lane as i32) << 16);
                count += touched.count_ones() as usize;

                let row_ends = (corner & 255) + 16 > last & 255;
                corner = if row_ends { (corner & !255) + (16 << 8) + (first & 255) } else { corner + 16 };
                if corner > last {
                    break;
                }
            }
        }
        count
    }

    /// A `DEFERRED` test writes nothing and keeps the depths, as the shader may yet discard the samples.
    #[inline(always)]
    fn test<S: Simd, const SAMPLES: usize, const DEFERRED: bool>(
        &self,
        simd: S,
        plan: &Plan,
        words: &Lanes,
        count: usize,
        buffers: &mut Buffers,
    ) {
        let Buffers { depth, owner, records, record_count, untested_depths, .. } = buffers;
        let (setup, state) = (&self.setup, plan.pipeline.state);
        let (tested, written) = (-i32::from(state.depth_test), Mask::splat(simd, state.depth_write));
        let (records, mut next) = (records.as_mut_slice(), *record_count);
        for &item in &self.list[..count] {
            let (place, lane) = (item as u16, (item >> 16) as usize % LANES);
            let (x, y) =
                ((BLOCK_PLACES.ints(simd) & 255) + (item & 255), (BLOCK_PLACES.ints(simd) >> 8u32) + (item >> 8 & 255));
            let [a, b, c] = &setup.edges;
            let changes = [a.change(lane, x, y), b.change(lane, x, y), c.change(lane, x, y)];
            let (per_x, per_y) = (setup.depth[1].float(lane), setup.depth[2].float(lane));
            let centre = to_floats(x) * per_x + to_floats(y) * per_y + setup.depth[0].float(lane);

            let mut masks = [0; 4];
            let mut depths = [Lanes::default(); SAMPLES];
            for sample in 0..SAMPLES {
                let signs = (changes[0] + a.start[sample].0[lane])
                    | (changes[1] + b.start[sample].0[lane])
                    | (changes[2] + c.start[sample].0[lane]);
                let z = if SAMPLES == 1 { centre } else { centre + setup.sample_depths[sample].float(lane) };
                let z = z.min(setup.nearest.float(lane));
                let index = block_index::<SAMPLES>(place) + sample;
                // Without the depth test this compares with zero, which is the far plane.
                let passed = signs.simd_ge(0) & z.simd_ge(from_bits(depth[index].ints(simd) & tested));
                masks[sample] = mask_bits(passed);
                if DEFERRED {
                    depths[sample] = z.into();
                } else {
                    store_masked(&mut depth[index], passed & written, bits(z));
                    store_masked(&mut owner[index], passed, ints(simd, next as i32));
                }
            }
            let passed = (masks[0] | masks[1] | masks[2] | masks[3]) != 0;
            if DEFERRED && passed {
                untested_depths.extend(depths);
            }
            records[next] = Record { masks, triangle: words.0[lane], place };
            next += usize::from(passed);
        }
        *record_count = next;
    }
}

impl Edge {
    #[inline(always)]
    fn change<S: Simd>(&self, lane: usize, x: Ints<S>, y: Ints<S>) -> Ints<S> {
        x * self.per_x.0[lane] + y * self.per_y.0[lane]
    }
}
