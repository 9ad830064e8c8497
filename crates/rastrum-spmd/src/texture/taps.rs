//! Accesses that are not one filtered sample: `textureLoad`, `textureGather`, and anisotropic filtering.

use rastrum_ir::{Level, Sample, Sampler, Wrap};

use super::address::{Footprint, Quad, texel_index, wrap};
use super::filter::filter;
use super::{ROW_STEP, Storage, Texture};
use crate::color::Fractions;
use crate::kernel::{BATCH_VECTORS, Machine, Register};
use crate::shuffle::{Runs, permute};
use crate::*;

/// The column and row of each result of `textureGather`.
const CORNERS: [[usize; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// Single texels at integer coordinates, which are limited to the level.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, texture: &Texture, sample: &Sample, vectors: usize, registers: &mut [Register]) {
    let (shape, zero) = (texture.shape, ints(simd, 0));
    let (mut start, mut size) = (zero, [shape.side(zero, 0), shape.side(zero, 1)]);
    for vector in 0..vectors.min(BATCH_VECTORS) {
        if let (Level::Exact(level), 2..) = (sample.level, shape.levels) {
            let level = registers[usize::from(level)][vector].ints(simd).max(0).min(shape.levels as i32 - 1);
            (start, size) =
                (permute(texture.table.start.ints(simd), level), [shape.side(level, 0), shape.side(level, 1)]);
        }
        let mut place = size;
        for (place, coordinate) in place.iter_mut().zip(sample.coordinates) {
            *place = registers[usize::from(coordinate)][vector].ints(simd).max(0).min(*place - 1) + 1;
        }
        let runs = Runs::new(&texture.words, (start + texel_index(place, size[1])) << texture.storage.shift(), 0);
        let channels = match texture.storage {
            Storage::Word | Storage::SharedExponent => [runs.read_first(simd)[0], zero, zero, bits(floats(simd, 1.0))],
            Storage::Floats => runs.read_first(simd),
            Storage::Bytes | Storage::Fractions => {
                let [red_blue, green_alpha, ..] = runs.read_first(simd);
                let color = if texture.storage == Storage::Bytes {
                    Fractions::from_bytes(red_blue)
                } else {
                    Fractions { red_blue, green_alpha }
                };
                [bits(color.channel(0)), bits(color.channel(1)), bits(color.channel(2)), bits(color.channel(3))]
            }
        };
        for (result, channel) in sample.results.into_iter().zip(channels) {
            if let Some(result) = result {
                registers[usize::from(result)][vector] = channel.into();
            }
        }
    }
}

pub(super) fn gather(
    isa: Isa,
    machine: &mut Machine,
    (texture, sampler): (&Texture, Sampler),
    sample: &Sample,
    channel: u8,
    vectors: usize,
) {
    if texture.storage == Storage::Word && channel == 0 && !texture.shape.cube {
        return dispatch!(isa, simd => gather_words(simd, texture, sampler, sample, vectors, &mut machine.registers));
    }
    let linear = Sampler { wrap: sampler.wrap, ..Sampler::default() };
    let footprints = machine.footprints.locate(isa, texture, linear, sample, &machine.registers, vectors);
    for (result, [column, row]) in sample.results.into_iter().zip(CORNERS) {
        let corner = |footprint: &Footprint| {
            let Quad { texel, right_weight, lower_weight } = &footprint.levels[0];
            let step = |weights: &Lanes, lane: usize, step: usize| if weights.0[lane] == 0 { 0 } else { step as i32 };
            let moved = |k| texel.0[k] + step(right_weight, k, column) + step(lower_weight, k, row * ROW_STEP);
            Footprint {
                levels: [Quad { texel: Lanes(std::array::from_fn(moved)), ..Quad::default() }; 2],
                ..Footprint::default()
            }
        };
        let results = [0, 1, 2, 3].map(|k| result.filter(|_| k == channel));
        let corners: Vec<Footprint> = footprints.iter().map(corner).collect();
        filter(isa, texture, None, &Sample { results, ..*sample }, &corners, &mut machine.registers);
    }
}

/// What shadow filters spend their time on. It needs no weights, so it finds its own texels.
#[inline(always)]
fn gather_words<S: Simd>(
    simd: S,
    texture: &Texture,
    sampler: Sampler,
    sample: &Sample,
    vectors: usize,
    registers: &mut [Register],
) {
    let [width, height] = texture.shape.size.map(|side| side as i32);
    for vector in 0..vectors.min(BATCH_VECTORS) {
        // The first texel's place, counted from the border, and whether it has no neighbour as it is past a clamped edge.
        let (mut place, mut alone) = ([ints(simd, 0); 2], [Mask::splat(simd, false); 2]);
        for (axis, size) in [width, height].into_iter().enumerate() {
            let coordinate = registers[usize::from(sample.coordinates[axis])][vector].floats(simd);
            place[axis] = truncate(wrap(coordinate, sampler.wrap[axis], false) * size as f32 + 0.5);
            if sampler.wrap[axis] != Wrap::Repeat {
                alone[axis] = place[axis].simd_eq(0) | place[axis].simd_eq(size);
                place[axis] = place[axis].max(1);
            }
        }
        let [upper, mut lower] = Runs::new(&texture.words, texel_index(place, ints(simd, height)), ROW_STEP).read(simd);
        let mut upper = [upper[0], upper[1]];
        if (alone[0] | alone[1]).any_true() {
            upper[1] = alone[0].select(upper[0], upper[1]);
            (lower[0], lower[1]) =
                (alone[1].select(upper[0], lower[0]), alone[1].select(upper[1], alone[0].select(lower[0], lower[1])));
        }
        for (result, [column, row]) in sample.results.into_iter().zip(CORNERS) {
            if let Some(result) = result {
                registers[usize::from(result)][vector] = [upper, [lower[0], lower[1]]][row][column].into();
            }
        }
    }
}

/// The mean of trilinear samples along the longer axis of the pixel's footprint, at the level of the shorter one.
#[inline(always)]
pub(super) fn anisotropic<S: Simd>(
    simd: S,
    isa: Isa,
    machine: &mut Machine,
    (texture, sampler): (&Texture, Sampler),
    sample: &Sample,
    gradients: [u16; 4],
    vectors: usize,
) {
    // The scratch registers: a tap's u, v, level and face, its four results, then the rest.
    const CENTRE: usize = 8;
    const AXIS: usize = 10;
    const TAPS: usize = 12;
    const SUM: usize = 13;
    let Machine { registers, scratch, footprints, .. } = machine;
    scratch.resize(SUM + 4, Register::default());
    for (to, from) in [CENTRE, CENTRE + 1, 3].into_iter().zip(sample.coordinates.into_iter().chain(sample.face)) {
        scratch[to] = registers[usize::from(from)];
    }
    let ([width, height], mut most) = (texture.size().map(|side| side as f32), 1f32);
    for vector in 0..vectors {
        let [a, b, c, d] = gradients.map(|register| registers[usize::from(register)][vector]);
        let (x, y) = ([a.floats(simd), b.floats(simd)], [c.floats(simd), d.floats(simd)]);
        let along_x = (x[0] * x[0] * (width * width) + x[1] * x[1] * (height * height)).sqrt();
        let along_y = (y[0] * y[0] * (width * width) + y[1] * y[1] * (height * height)).sqrt();
        let longer = along_x.max(along_y);
        let ratio = limit(longer / along_x.min(along_y).max(1.0), 1.0, sampler.most_taps().into());
        scratch[2][vector] = ops::log2(bits(longer / ratio)).into();
        scratch[TAPS][vector] = ratio.ceil().into();
        for k in 0..2 {
            scratch[AXIS + k][vector] = along_x.simd_gt(along_y).select(x[k], y[k]).into();
        }
        most = most.max(ratio.ceil().reduce_max());
    }
    let results = [0, 1, 2, 3].map(|k| sample.results[k].map(|_| 4 + k as u16));
    let one = Sample {
        coordinates: [0, 1],
        level: Level::Exact(2),
        face: sample.face.map(|_| 3),
        results,
        key: 0,
        ..*sample
    };
    scratch[SUM..].fill(Register::default());
    for tap in 0..most as usize {
        for vector in 0..vectors {
            let along = (floats(simd, tap as f32 + 0.5) / scratch[TAPS][vector].floats(simd)).min(1.0) - 0.5;
            for k in 0..2 {
                let (centre, axis) = (scratch[CENTRE + k][vector].floats(simd), scratch[AXIS + k][vector].floats(simd));
                scratch[k][vector] = (centre + axis * along).into();
            }
        }
        filter(isa, texture, None, &one, footprints.locate(isa, texture, sampler, &one, scratch, vectors), scratch);
        for vector in 0..vectors {
            let taps = scratch[TAPS][vector].floats(simd);
            let weight = taps.simd_gt(tap as f32).select(floats(simd, 1.0) / taps, floats(simd, 0.0));
            for k in 0..4 {
                let sum = scratch[SUM + k][vector].floats(simd) + scratch[4 + k][vector].floats(simd) * weight;
                scratch[SUM + k][vector] = sum.into();
            }
        }
    }
    for (result, sum) in sample.results.into_iter().zip(&scratch[SUM..]) {
        result.into_iter().for_each(|result| registers[usize::from(result)] = *sum);
    }
}
