//! Triangle set-up, one triangle in each lane: exact edge functions and a depth plane.

use rastrum_spmd::*;

use super::{SUBPIXELS, Screen};
use crate::pipeline::Plan;

/// The standard 4× pattern, in steps from a pixel's centre.
const PATTERN: [[i32; 2]; 4] = [[-32, -96], [96, -32], [-96, 32], [32, 96]];
/// An edge function changes by less than this across a tile, so beyond it only its sign matters.
const FAR: i32 = (1 << 30) - (1 << 20);

#[inline(always)]
fn sample_offset<const SAMPLES: usize>(sample: usize) -> [i32; 2] {
    if SAMPLES == 1 { [0, 0] } else { PATTERN[sample] }
}

#[derive(Default)]
pub(super) struct Triangles {
    /// Each triangle's word in its cluster.
    pub words: Lanes,
    /// Snapped x, snapped y and depth, of each corner.
    pub corners: [[Lanes; 3]; 3],
    /// For the pieces of one clipped triangle, its `Setup::depth`. Their own corners are too far apart to give it well.
    pub depth: Option<[f32; 3]>,
}

/// What can be told from the corners' x and y alone.
pub(super) struct Outline<S: Simd> {
    /// The first and last column and row of the tile that have a sample in the bounding box.
    pub first: [Ints<S>; 2],
    pub last: [Ints<S>; 2],
    /// Twice the area in square steps; positive if clockwise.
    pub area: Floats<S>,
    pub drawn: Mask<S>,
}

impl<S: Simd> Outline<S> {
    #[inline(always)]
    pub fn new<const SAMPLES: usize>(screen: &Screen, plan: &Plan, x: [Ints<S>; 3], y: [Ints<S>; 3]) -> Self {
        let simd = x[0].simd;
        let reach = if SAMPLES == 1 { 0 } else { 96 };
        let (mut first, mut last) = ([x[0]; 2], [x[0]; 2]);
        for (axis, [a, b, c]) in [x, y].into_iter().enumerate() {
            first[axis] = ((a.min(b).min(c) + (127 - reach)) >> 8u32).max(0);
            last[axis] = ((a.max(b).max(c) + (reach - 128)) >> 8u32).min(screen.last[axis]);
        }
        let (area, estimate) = cross(x[1] - x[0], y[1] - y[0], x[2] - x[0], y[2] - y[0]);
        let area = estimate.abs().simd_lt(FAR as f32).select(to_floats(area), estimate);
        let [clockwise, counter_clockwise] = plan.draws_winding;
        let facing = area.simd_gt(if clockwise { 0.0 } else { f32::INFINITY })
            | area.simd_lt(floats(simd, if counter_clockwise { 0.0 } else { f32::NEG_INFINITY }));
        Outline { first, last, area, drawn: facing & first[0].simd_le(last[0]) & first[1].simd_le(last[1]) }
    }
}

/// `ax × by - ay × bx`, wrapped to 32 bits and as a float. The first is exact wherever the second says that it fits.
#[inline(always)]
fn cross<S: Simd>(ax: Ints<S>, ay: Ints<S>, bx: Ints<S>, by: Ints<S>) -> (Ints<S>, Floats<S>) {
    (ax * by - ay * bx, to_floats(ax) * to_floats(by) - to_floats(ay) * to_floats(bx))
}

/// A sample of the pixel in column `x` and row `y` is inside where `per_x × x + per_y × y + start` is not negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub per_x: Lanes,
    pub per_y: Lanes,
    /// For each sample position.
    pub start: [Lanes; 4],
    /// The greatest start over all the samples of a block.
    pub block_start: Lanes,
}

#[derive(Default)]
pub(super) struct Setup {
    pub edges: [Edge; 3],
    /// The depth at the centre of the tile's first pixel, and its change per column and per row.
    pub depth: [Lanes; 3],
    /// The depth of the nearest corner. Rounding must not carry a sliver past it, or culling would show.
    pub nearest: Lanes,
    /// The places of the first and last blocks of the bounding box.
    pub first: Lanes,
    pub last: Lanes,
    /// If the box spans at most 2×2 blocks, a bit for each that is not wholly outside an edge. Else -1.
    pub few_blocks: Lanes,
    /// The change in depth from a pixel's centre to each sample position.
    pub sample_depths: [Lanes; 4],
}

impl Setup {
    /// Sets up the triangles, and returns the lanes that may cover a sample.
    #[inline(always)]
    pub fn fill<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        screen: &Screen,
        plan: &Plan,
        triangles: &Triangles,
    ) -> u16 {
        let [x, y, z] = &triangles.corners;
        let x = [x[0].ints(simd), x[1].ints(simd), x[2].ints(simd)];
        let y = [y[0].ints(simd), y[1].ints(simd), y[2].ints(simd)];
        let Outline { first, last, area, mut drawn } = Outline::new::<SAMPLES>(screen, plan, x, y);
        self.first = ((first[0] | (first[1] << 8u32)) & 0xfcfc).into();
        self.last = ((last[0] | (last[1] << 8u32)) & 0xfcfc).into();

        let (clockwise, zero) = (area.simd_gt(0.0), ints(simd, 0));
        let more = [(last[0] >> 2u32) - (first[0] >> 2u32), (last[1] >> 2u32) - (first[1] >> 2u32)];
        let mut signs = [zero, more[0] - 1, more[1] - 1, (more[0] - 1) | (more[1] - 1)];
        for (from, edge) in self.edges.iter_mut().enumerate() {
            let to = (from + 1) % 3;
            let per_x = clockwise.select(y[from] - y[to], y[to] - y[from]);
            let per_y = clockwise.select(x[to] - x[from], x[from] - x[to]);
            // The top-left rule: a sample exactly on any other edge is outside.
            let bias = per_x.simd_eq(0).select(per_y, per_x) >> 31u32;
            let (dx, dy) = (ints(simd, 128) - x[from], ints(simd, 128) - y[from]);
            // Samples are whole pixels apart, so the function can be divided by a pixel, rounding down, with no
            // change of sign. Splitting the distance keeps that within 32 bits.
            let (whole, estimate) = cross(per_x, -per_y, dy >> 8u32, dx >> 8u32);
            let part = per_x * (dx & 255) + per_y * (dy & 255) + bias;
            let centre =
                estimate.abs().simd_lt(FAR as f32).select(whole + (part >> 8u32), (bits(estimate) >> 31u32) ^ FAR);
            let mut greatest = ints(simd, i32::MIN);
            for (sample, sample_start) in edge.start[..SAMPLES].iter_mut().enumerate() {
                let [offset_x, offset_y] = sample_offset::<SAMPLES>(sample);
                let start = centre + (((part & 255) + per_x * offset_x + per_y * offset_y) >> 8u32);
                *sample_start = start.into();
                greatest = greatest.max(start);
            }
            (edge.per_x, edge.per_y) = (per_x.into(), per_y.into());
            let block_start = greatest + (per_x.max(zero) + per_y.max(zero)) * 3;
            edge.block_start = block_start.into();
            let in_first = block_start + per_x * (first[0] & !3) + per_y * (first[1] & !3);
            signs[0] |= in_first;
            signs[1] |= in_first + (per_x << 2u32);
            signs[2] |= in_first + (per_y << 2u32);
            signs[3] |= in_first + ((per_x + per_y) << 2u32);
            // The best corner of the box decides most triangles that are smaller than a pixel.
            let best = (per_x * first[0]).max(per_x * last[0]) + (per_y * first[1]).max(per_y * last[1]);
            drawn &= (best + greatest).simd_ge(0);
        }

        let missed =
            (signs[0] >> 31u32) & 1 | (signs[1] >> 31u32) & 2 | (signs[2] >> 31u32) & 4 | (signs[3] >> 31u32) & 8;
        self.few_blocks = ((missed ^ 15) | ((ints(simd, 1) - (more[0] | more[1])) >> 31u32)).into();

        let z = [z[0].floats(simd), z[1].floats(simd), z[2].floats(simd)];
        let (rise_1, rise_2, scale) = (z[1] - z[0], z[2] - z[0], floats(simd, SUBPIXELS) / area);
        let per_x = (rise_1 * to_floats(y[2] - y[0]) - rise_2 * to_floats(y[1] - y[0])) * scale;
        let per_y = (rise_2 * to_floats(x[1] - x[0]) - rise_1 * to_floats(x[2] - x[0])) * scale;
        let start = z[0] - (per_x * to_floats(x[0] - 128) + per_y * to_floats(y[0] - 128)) * (1.0 / SUBPIXELS);
        self.depth = match triangles.depth {
            Some([start, per_x, per_y]) => {
                [floats(simd, start).into(), floats(simd, per_x).into(), floats(simd, per_y).into()]
            }
            None => [start.into(), per_x.into(), per_y.into()],
        };
        for (sample, depth) in self.sample_depths.iter_mut().enumerate().filter(|_| SAMPLES > 1) {
            let [dx, dy] = sample_offset::<SAMPLES>(sample);
            *depth =
                ((self.depth[1].floats(simd) * dx as f32 + self.depth[2].floats(simd) * dy as f32) / SUBPIXELS).into();
        }
        self.nearest = z[0].max(z[1]).max(z[2]).into();
        mask_bits(drawn)
    }
}
