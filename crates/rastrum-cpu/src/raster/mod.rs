//! Visibility: from a cluster's clip positions to depth, and to records of where its triangles passed.
//!
//! Triangles go one to a lane. Most are dropped at once, as they face away or miss every sample; the rest are packed
//! into full vectors for set-up. Nothing here uses fused or estimated arithmetic, so coverage and depth are the same
//! on every instruction set.

mod blocks;
mod clip;
mod setup;

use rastrum_rhi::Rect;
use rastrum_spmd::kernel::Register;
use rastrum_spmd::shuffle::{Table, store_packed};
use rastrum_spmd::*;
use setup::Triangles;

use crate::geometry::{CLUSTER_TRIANGLES, CORNER_BITS, Cluster};
use crate::pipeline::Plan;
use crate::tile::buffers::Buffers;

/// Positions are snapped to this many steps in a pixel.
pub(crate) const SUBPIXELS: f32 = 256.0;
/// Triangles are clipped this many steps from the middle of the area, which keeps edge functions within 32 bits.
const GUARD_BAND: f32 = 8192.0 * SUBPIXELS;

/// How clip space maps to a tile.
pub(crate) struct Screen {
    /// Steps for each unit of normalised x and y. The second is negative, as y grows downward.
    pub scale: [f32; 2],
    /// Where the middle of the area is, in steps from the tile's corner.
    pub middle: [i32; 2],
    /// The tile's last column and row.
    pub last: [i32; 2],
    /// The tile's corner in the pass's area.
    pub corner: [f32; 2],
}

impl Screen {
    pub fn new(area: Rect, tile: Rect) -> Screen {
        Screen {
            scale: [area.width as f32 * SUBPIXELS / 2.0, area.height as f32 * -SUBPIXELS / 2.0],
            middle: [area.width as i32 * 128 - tile.x as i32 * 256, area.height as i32 * 128 - tile.y as i32 * 256],
            last: [tile.width as i32 - 1, tile.height as i32 - 1],
            corner: [tile.x as f32, tile.y as f32],
        }
    }

    /// Snapped x and y in steps from the middle, the depth, and whether those can be used without clipping.
    #[inline(always)]
    pub fn project<S: Simd>(&self, [x, y, z, w]: [Floats<S>; 4]) -> ([Floats<S>; 3], Mask<S>) {
        let inverse_w = floats(w.simd, 1.0) / w;
        let (x, y) =
            ((x * inverse_w * self.scale[0]).round_ties_even(), (y * inverse_w * self.scale[1]).round_ties_even());
        let depth = z * inverse_w;
        let inside = x.abs().simd_le(GUARD_BAND) & y.abs().simd_le(GUARD_BAND) & w.simd_gt(0.0) & z.simd_le(w);
        ([x, y, depth], inside & depth.simd_gt(f32::NEG_INFINITY))
    }

    /// The entries of `Rasterizer::vertices`, with no outcodes.
    #[inline(always)]
    fn vertices<S: Simd>(&self, clip: [Floats<S>; 4]) -> ([Ints<S>; 4], Mask<S>) {
        let ([x, y, depth], inside) = self.project(clip);
        ([truncate(x) + self.middle[0], truncate(y) + self.middle[1], bits(depth), bits(depth)], inside)
    }
}

/// The word of `Rasterizer::vertices` that holds outcodes.
const CODES: usize = 3;

#[derive(Default)]
pub(crate) struct Rasterizer {
    /// Snapped x and y, depth, and in a cluster that needs clipping the outcodes.
    vertices: Table,
    /// Triangles that may cover a sample, waiting for set-up.
    queue: [Lanes; CLUSTER_TRIANGLES / LANES + 1],
    queued: usize,
    triangles: Triangles,
    blocks: blocks::Blocks,
}

impl Rasterizer {
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "they are the inputs of one inlined step")]
    pub fn cluster<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        screen: &Screen,
        plan: &Plan,
        clip: [&Register; 4],
        triangles: &[Lanes],
        cluster: Cluster,
        buffers: &mut Buffers,
    ) {
        let mut all_inside = Mask::splat(simd, true);
        for vector in 0..usize::from(cluster.vectors).min(4) {
            let (words, inside) = screen.vertices(clip_position(simd, clip, vector));
            self.vertices.set(vector, words);
            all_inside &= inside;
        }
        if all_inside.all_true() {
            // Spare lanes hold a triangle with no area.
            for corners in triangles {
                self.enqueue::<S, SAMPLES>(screen, plan, corners.ints(simd), Mask::splat(simd, true));
            }
        } else {
            outlined!(simd, self.enqueue_clipped::<S, SAMPLES>(simd, screen, plan, clip, triangles, buffers));
        }
        self.drain::<S, SAMPLES>(simd, screen, plan, buffers);
    }

    #[inline(always)]
    fn enqueue<S: Simd, const SAMPLES: usize>(
        &mut self,
        screen: &Screen,
        plan: &Plan,
        corners: Ints<S>,
        lanes: Mask<S>,
    ) {
        let [x, y, ..] = at_corners(&self.vertices, corners);
        let keep = mask_bits(lanes & setup::Outline::new::<SAMPLES>(screen, plan, x, y).drawn);
        store_packed(flat_mut(&mut self.queue), self.queued, keep, corners);
        self.queued += keep.count_ones() as usize;
    }

    /// The slow way, for clusters that cross the near plane or the guard band. It keeps the triangles' order.
    #[inline(always)]
    fn enqueue_clipped<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        screen: &Screen,
        plan: &Plan,
        clip: [&Register; 4],
        triangles: &[Lanes],
        buffers: &mut Buffers,
    ) {
        for vector in 0..4 {
            let position = clip_position(simd, clip, vector);
            let mut words = screen.vertices(position).0;
            words[CODES] = clip::outcodes(screen, position);
            self.vertices.set(vector, words);
        }
        for words in triangles {
            let corners = words.ints(simd);
            let [a, b, c] = at_corners(&self.vertices, corners)[CODES];
            let possible =
                ((a & b & c & clip::OUTSIDE) | ((a | b | c) & clip::NOT_FINITE)).simd_eq(0) & !corners.simd_eq(0);
            let to_clip = mask_bits(possible & !((a | b | c) & clip::NEEDS_CLIPPING).simd_eq(0));
            let mut whole = mask_bits(possible) & !to_clip;
            for lane in set_bits(to_clip).chain([LANES]) {
                self.enqueue::<S, SAMPLES>(screen, plan, corners, mask_of(simd, whole & first_lanes(lane)));
                whole &= !first_lanes(lane);
                let Some(&triangle) = words.0.get(lane) else { break };
                self.drain::<S, SAMPLES>(simd, screen, plan, buffers);
                let entry = |vertex| std::array::from_fn(|word| self.vertices.word(simd, vertex, word));
                let count = clip::clip(screen, clip, &entry, triangle, &mut self.triangles);
                self.blocks.draw::<S, SAMPLES>(simd, screen, plan, &self.triangles, first_lanes(count), buffers);
            }
        }
    }

    #[inline(always)]
    fn drain<S: Simd, const SAMPLES: usize>(&mut self, simd: S, screen: &Screen, plan: &Plan, buffers: &mut Buffers) {
        let queued = std::mem::take(&mut self.queued);
        for (vector, words) in self.queue[..queued.div_ceil(LANES)].iter().enumerate() {
            (self.triangles.words, self.triangles.depth) = (*words, None);
            for ([a, b, c], corners) in
                at_corners(&self.vertices, words.ints(simd)).into_iter().zip(&mut self.triangles.corners)
            {
                *corners = [a.into(), b.into(), c.into()];
            }
            self.blocks.draw::<S, SAMPLES>(
                simd,
                screen,
                plan,
                &self.triangles,
                first_lanes(queued - vector * LANES),
                buffers,
            );
        }
    }
}

#[inline(always)]
fn clip_position<S: Simd>(simd: S, [x, y, z, w]: [&Register; 4], vector: usize) -> [Floats<S>; 4] {
    [x[vector].floats(simd), y[vector].floats(simd), z[vector].floats(simd), w[vector].floats(simd)]
}

/// Each word of a table's entries, for the three corners of 16 triangles.
#[inline(always)]
pub(crate) fn at_corners<S: Simd>(table: &Table, corners: Ints<S>) -> [[Ints<S>; 3]; 4] {
    let (a, b, c) =
        (table.look_up(corners), table.look_up(corners >> CORNER_BITS), table.look_up(corners >> (2 * CORNER_BITS)));
    [[a[0], b[0], c[0]], [a[1], b[1], c[1]], [a[2], b[2], c[2]], [a[3], b[3], c[3]]]
}
