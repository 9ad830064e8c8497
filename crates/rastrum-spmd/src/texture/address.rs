//! From texture coordinates to texel addresses and filter weights.

use rastrum_ir::{Level, Mipmaps, Sample, Sampler, Wrap};

use super::{ROW_STEP, STRIP_SHIFT, STRIP_WIDTH, Shape, Texture};
use crate::color::both_halves;
use crate::kernel::{BATCH_VECTORS, Register};
use crate::shuffle::{permute, prefetch};
use crate::*;

/// The 2×2 texels that each lane reads from one level. Weights are in both halves of a lane, out of 32768.
#[derive(Clone, Copy, Default)]
pub(super) struct Quad {
    /// The index of the top left texel.
    pub texel: Lanes,
    pub right_weight: Lanes,
    pub lower_weight: Lanes,
}

/// What one vector of lanes reads.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    pub levels: [Quad; 2],
    pub second_weight: Lanes,
    pub needs_second: bool,
}

impl Footprint {
    /// Starts loading the texels of a few lanes. Their cache lines hold most of the rest.
    #[inline(always)]
    pub fn prefetch(&self, texture: &Texture) {
        let shift = texture.storage.shift();
        for quad in [&self.levels[0], &self.levels[usize::from(self.needs_second)]] {
            for (lane, row) in [(0, 0), (3, 1), (5, 0), (10, 1), (12, 1), (15, 0)] {
                prefetch(&texture.words, (quad.texel.0[lane] as u32 as usize + row * ROW_STEP) << shift);
            }
        }
    }
}

/// The footprints of the last access. A material's maps mostly have one size and one set of coordinates.
#[derive(Default)]
pub(crate) struct Footprints {
    made_for: (u32, Shape, Sampler),
    vectors: [Footprint; BATCH_VECTORS],
}

impl Footprints {
    #[inline(always)]
    pub(crate) fn forget(&mut self) {
        self.made_for.0 = 0;
    }

    pub(super) fn locate(
        &mut self,
        isa: Isa,
        texture: &Texture,
        sampler: Sampler,
        sample: &Sample,
        registers: &[Register],
        vectors: usize,
    ) -> &[Footprint] {
        let footprints = &mut self.vectors[..vectors];
        let wanted = (sample.key, texture.shape, sampler);
        if sample.key == 0 || self.made_for != wanted {
            self.made_for = wanted;
            let access = Access { texture, sample, registers };
            dispatch!(isa, simd => access.filtered(simd, sampler, footprints));
        }
        footprints
    }
}

/// Where each lane samples, whatever the level.
struct Place<S: Simd> {
    uv: [Floats<S>; 2],
    /// The first texel of its face.
    face: Ints<S>,
    magnified: Mask<S>,
}

struct Access<'a> {
    texture: &'a Texture,
    sample: &'a Sample,
    registers: &'a [Register],
}

impl Access<'_> {
    #[inline(always)]
    fn floats<S: Simd>(&self, simd: S, register: u16, vector: usize) -> Floats<S> {
        self.registers[usize::from(register)][vector].floats(simd)
    }

    #[inline(always)]
    fn filtered<S: Simd>(&self, simd: S, sampler: Sampler, footprints: &mut [Footprint]) {
        // The commonest cases get copies of the code with no branches on their settings.
        let (Shape { cube, levels, .. }, clamped) =
            (self.texture.shape, Sampler { wrap: [Wrap::Clamp; 2], ..Sampler::default() });
        if sampler == Sampler::default() && !cube {
            self.footprints(simd, Sampler::default(), false, footprints);
        } else if sampler == clamped && !cube && (levels == 1 || matches!(self.sample.level, Level::Zero)) {
            self.top_footprints(simd, clamped, footprints);
        } else {
            self.footprints(simd, sampler, cube, footprints);
        }
    }

    /// For images of the renderer's own, which are read in order.
    #[inline(always)]
    fn top_footprints<S: Simd>(&self, simd: S, sampler: Sampler, footprints: &mut [Footprint]) {
        let ([u, v], zero) = (self.sample.coordinates, ints(simd, 0));
        for (vector, footprint) in footprints.iter_mut().enumerate() {
            let uv = [
                wrap(self.floats(simd, u, vector), sampler.wrap[0], false),
                wrap(self.floats(simd, v, vector), sampler.wrap[1], false),
            ];
            footprint.levels[0] =
                self.filtered_quad(&Place { uv, face: zero, magnified: Mask::splat(simd, true) }, sampler, false, zero);
            (footprint.second_weight, footprint.needs_second) = (zero.into(), false);
        }
    }

    #[inline(always)]
    fn footprints<S: Simd>(&self, simd: S, sampler: Sampler, cube: bool, footprints: &mut [Footprint]) {
        let last_level = if sampler.mipmaps == Mipmaps::None { 0 } else { self.texture.shape.levels as i32 - 1 };
        // Levels come first, in a loop of their own: two short chains of work overlap better than one long one.
        for (vector, footprint) in footprints.iter_mut().enumerate() {
            footprint.second_weight = self.level_of_detail(simd, vector).into();
        }
        for (vector, footprint) in footprints.iter_mut().enumerate() {
            let detail = footprint.second_weight.ints(simd);
            let mut level = detail.max(0).min(last_level << 8);
            if sampler.mipmaps == Mipmaps::Nearest {
                level = (level + 127) & !255;
            }
            footprint.second_weight = both_halves((level & 255) << 7u32).into();
            footprint.needs_second = (level & 255).simd_gt(0).any_true();

            let [u, v] = self.sample.coordinates;
            let place = Place {
                uv: [
                    wrap(self.floats(simd, u, vector), sampler.wrap[0], cube),
                    wrap(self.floats(simd, v, vector), sampler.wrap[1], cube),
                ],
                face: match self.sample.face {
                    Some(face) if cube => bits(self.floats(simd, face, vector)) * self.texture.table.face_step,
                    _ => ints(simd, 0),
                },
                magnified: detail.simd_le(0),
            };
            footprint.levels[0] = self.filtered_quad(&place, sampler, cube, level >> 8u32);
            if footprint.needs_second {
                footprint.levels[1] = self.filtered_quad(&place, sampler, cube, ((level >> 8u32) + 1).min(last_level));
            }
            // Cubes are environments, whose few small levels stay in the cache.
            if !cube {
                footprint.prefetch(self.texture);
            }
        }
    }

    #[inline(always)]
    fn filtered_quad<S: Simd>(&self, place: &Place<S>, sampler: Sampler, cube: bool, level: Ints<S>) -> Quad {
        let position = [self.position(place, sampler, cube, level, 0), self.position(place, sampler, cube, level, 1)];
        self.quad(position, level, place.face)
    }

    /// A coordinate in 256ths of a texel, from the centre of the border texel.
    #[inline(always)]
    fn position<S: Simd>(
        &self,
        place: &Place<S>,
        sampler: Sampler,
        cube: bool,
        level: Ints<S>,
        axis: usize,
    ) -> Ints<S> {
        let simd = level.simd;
        let scale = self.texture.shape.side(level, axis) << 8u32;
        let mut position = truncate(place.uv[axis] * to_floats(scale)) + 128;
        if sampler.nearest_magnified | sampler.nearest_minified {
            let nearest = (place.magnified & Mask::splat(simd, sampler.nearest_magnified))
                | (!place.magnified & Mask::splat(simd, sampler.nearest_minified));
            position = nearest.select((position + 128) & !255, position);
        }
        if sampler.wrap[axis] != Wrap::Repeat && !cube { position.max(256).min(scale) } else { position }
    }

    /// The mip level × 256, before it is limited to the levels that exist.
    #[inline(always)]
    fn level_of_detail<S: Simd>(&self, simd: S, vector: usize) -> Ints<S> {
        match self.sample.level {
            Level::Zero => ints(simd, 0),
            Level::Exact(level) => truncate(limit(self.floats(simd, level, vector), -1.0, 16.0) * 256.0 + 0.5),
            Level::Gradient([du_dx, dv_dx, du_dy, dv_dy]) => {
                let [width, height] = self.texture.shape.size;
                let du_dx = self.floats(simd, du_dx, vector) * width as f32;
                let dv_dx = self.floats(simd, dv_dx, vector) * height as f32;
                let du_dy = self.floats(simd, du_dy, vector) * width as f32;
                let dv_dy = self.floats(simd, dv_dy, vector) * height as f32;
                let squared = bits((du_dx * du_dx + dv_dx * dv_dx).max(du_dy * du_dy + dv_dy * dv_dy));
                // A float's bits are its logarithm with straight lines between powers of two. A cubic bends them
                // to within a thousandth.
                let t = from_bits((squared & 0x7f_ffff) | 0x3f80_0000) - 1.0;
                let bend = (t - t * t) * (t * (-0.159_220_1 * 8_388_608.0) + 0.422_865_3 * 8_388_608.0);
                ((squared & i32::MAX) + (0x8000 - 0x3f80_0000) + truncate(bend)) >> 16u32
            }
        }
    }

    #[inline(always)]
    fn quad<S: Simd>(&self, [x, y]: [Ints<S>; 2], level: Ints<S>, face: Ints<S>) -> Quad {
        let (simd, table) = (level.simd, &self.texture.table);
        let within = texel_index([x >> 8u32, y >> 8u32], self.texture.shape.side(level, 1));
        Quad {
            texel: (permute(table.start.ints(simd), level) + face + within).into(),
            right_weight: both_halves((x & 255) << 7u32).into(),
            lower_weight: both_halves((y & 255) << 7u32).into(),
        }
    }
}

impl Shape {
    /// The width or the height of each lane's level.
    #[inline(always)]
    pub(super) fn side<S: Simd>(self, level: Ints<S>, axis: usize) -> Ints<S> {
        (ints(level.simd, self.size[axis] as i32) >> level).max(1)
    }
}

/// Where the texel at a place, counted from the border, lies in a level of this height.
#[inline(always)]
pub(super) fn texel_index<S: Simd>([x, y]: [Ints<S>; 2], height: Ints<S>) -> Ints<S> {
    ((x >> STRIP_SHIFT) * (height + 2) + y) * ROW_STEP as i32 + (x & (STRIP_WIDTH as i32 - 1))
}

/// Brings a coordinate into [0, 1].
#[inline(always)]
pub(super) fn wrap<S: Simd>(coordinate: Floats<S>, mode: Wrap, cube: bool) -> Floats<S> {
    let wrapped = match mode {
        Wrap::Repeat if !cube => coordinate - coordinate.floor(),
        Wrap::Mirror if !cube => (coordinate - (coordinate * 0.5).round_ties_even() * 2.0).abs(),
        _ => coordinate,
    };
    limit(wrapped, 0.0, 1.0)
}
