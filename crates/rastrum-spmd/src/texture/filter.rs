//! Fetching texels and blending them.

use rastrum_ir::Sample;

use super::address::{Footprint, Quad};
use super::{ROW_STEP, Storage, Texture};
use crate::color::Fractions;
use crate::kernel::Register;
use crate::shuffle::Runs;
use crate::*;

/// Meanwhile it prefetches the same places of `next`.
pub(super) fn filter(
    isa: Isa,
    texture: &Texture,
    next: Option<&Texture>,
    sample: &Sample,
    footprints: &[Footprint],
    out: &mut [Register],
) {
    match texture.storage {
        Storage::Bytes => dispatch!(isa, simd => fixed::<_, false>(simd, texture, next, sample, footprints, out)),
        Storage::Fractions => dispatch!(isa, simd => fixed::<_, true>(simd, texture, next, sample, footprints, out)),
        Storage::SharedExponent => dispatch!(isa, simd => shared_exponent(simd, texture, sample, footprints, out)),
        Storage::Word | Storage::Floats => dispatch!(isa, simd => floating(simd, texture, sample, footprints, out)),
    }
}

/// Filters in 16-bit fixed point, two channels in each lane.
#[inline(always)]
fn fixed<S: Simd, const WIDE: bool>(
    simd: S,
    texture: &Texture,
    next: Option<&Texture>,
    sample: &Sample,
    footprints: &[Footprint],
    registers: &mut [Register],
) {
    for (vector, footprint) in footprints.iter().enumerate() {
        next.inspect(|next| footprint.prefetch(next));
        let mut color = bilinear_fixed::<S, WIDE>(simd, texture, &footprint.levels[0]);
        if footprint.needs_second {
            let second = bilinear_fixed::<S, WIDE>(simd, texture, &footprint.levels[1]);
            color = color.mix(second, footprint.second_weight.ints(simd));
        }
        for (channel, result) in sample.results.iter().enumerate() {
            if let Some(result) = *result {
                registers[usize::from(result)][vector] = color.channel(channel).into();
            }
        }
    }
}

#[inline(always)]
fn bilinear_fixed<S: Simd, const WIDE: bool>(simd: S, texture: &Texture, quad: &Quad) -> Fractions<S> {
    let shift = u32::from(WIDE);
    let [upper, lower] = Runs::new(&texture.words, quad.texel.ints(simd) << shift, ROW_STEP << shift).read(simd);
    let right_weight = quad.right_weight.ints(simd);
    blend_row::<S, WIDE>(upper, right_weight)
        .mix(blend_row::<S, WIDE>(lower, right_weight), quad.lower_weight.ints(simd))
}

#[inline(always)]
fn blend_row<S: Simd, const WIDE: bool>([a, b, c, d]: [Ints<S>; 4], weight: Ints<S>) -> Fractions<S> {
    if WIDE {
        Fractions { red_blue: a, green_alpha: b }.mix(Fractions { red_blue: c, green_alpha: d }, weight)
    } else {
        Fractions::from_bytes(a).mix(Fractions::from_bytes(b), weight)
    }
}

/// Each texel's exponent scales its weight, so the mantissas need only be converted and added up.
#[inline(always)]
fn shared_exponent<S: Simd>(
    simd: S,
    texture: &Texture,
    sample: &Sample,
    footprints: &[Footprint],
    out: &mut [Register],
) {
    let one = floats(simd, 1.0);
    for (vector, footprint) in footprints.iter().enumerate() {
        let (second, mut sums) = (share(simd, &footprint.second_weight), [floats(simd, 0.0); 3]);
        for (quad, weight) in
            footprint.levels[..1 + usize::from(footprint.needs_second)].iter().zip([one - second, second])
        {
            let (right, lower) = (share(simd, &quad.right_weight), share(simd, &quad.lower_weight) * weight);
            let rows = Runs::new(&texture.words, quad.texel.ints(simd), ROW_STEP).read(simd);
            for (row, weight) in rows.into_iter().zip([weight - lower, lower]) {
                for (texel, weight) in [(row[0], weight - weight * right), (row[1], weight * right)] {
                    let weight = weight * from_bits(((texel >> 4u32) & 0x0f80_0000) + (103 << 23));
                    for (k, sum) in sums.iter_mut().enumerate() {
                        *sum = to_floats(texel & (511 << (9 * k))).mul_add(weight, *sum);
                    }
                }
            }
        }
        let color = [sums[0], sums[1] * (1.0 / 512.0), sums[2] * (1.0 / 262_144.0), one];
        for (result, channel) in sample.results.iter().zip(color) {
            if let Some(result) = result {
                out[usize::from(*result)][vector] = channel.into();
            }
        }
    }
}

#[inline(always)]
fn share<S: Simd>(simd: S, weight: &Lanes) -> Floats<S> {
    to_floats(weight.ints(simd) >> 16u32) * (1.0 / 32768.0)
}

#[inline(always)]
fn floating<S: Simd>(simd: S, texture: &Texture, sample: &Sample, footprints: &[Footprint], out: &mut [Register]) {
    for (vector, footprint) in footprints.iter().enumerate() {
        let mut color = [ints(simd, 0); 4];
        for (level, quad) in footprint.levels[..1 + usize::from(footprint.needs_second)].iter().enumerate() {
            let texel = bilinear_floats(simd, texture, quad);
            color = if level == 0 { texel } else { mix(color, texel, &footprint.second_weight) };
        }
        for (result, channel) in sample.results.iter().zip(color) {
            if let Some(result) = result {
                out[usize::from(*result)][vector] = channel.into();
            }
        }
    }
}

#[inline(always)]
fn bilinear_floats<S: Simd>(simd: S, texture: &Texture, quad: &Quad) -> [Ints<S>; 4] {
    let shift = texture.storage.shift();
    let first = quad.texel.ints(simd) << shift;
    let mut left = Runs::new(&texture.words, first, ROW_STEP << shift).read(simd);
    let mut right = left;
    if texture.storage == Storage::Floats {
        right = Runs::new(&texture.words, first + 4, ROW_STEP << shift).read(simd);
    } else {
        let (zero, one) = (ints(simd, 0), bits(floats(simd, 1.0)));
        for (left, right) in left.iter_mut().zip(&mut right) {
            (*left, *right) = ([left[0], zero, zero, one], [left[1], zero, zero, one]);
        }
    }
    mix(mix(left[0], right[0], &quad.right_weight), mix(left[1], right[1], &quad.right_weight), &quad.lower_weight)
}

/// A weight of zero keeps the bits of `from`, which may be infinite.
#[inline(always)]
fn mix<S: Simd>(mut from: [Ints<S>; 4], to: [Ints<S>; 4], weight: &Lanes) -> [Ints<S>; 4] {
    let simd = from[0].simd;
    let weight = share(simd, weight);
    for (from, to) in from.iter_mut().zip(to) {
        let mixed = from_bits(*from) * (floats(simd, 1.0) - weight) + from_bits(to) * weight;
        *from = weight.simd_gt(0.0).select(bits(mixed), *from);
    }
    from
}
