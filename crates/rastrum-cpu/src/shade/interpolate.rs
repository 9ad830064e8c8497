//! Filling a fragment program's inputs for a batch of pixels: the weights of all lanes first, then each varying.

use rastrum_spmd::kernel::{BATCH_VECTORS, Register};
use rastrum_spmd::shuffle::Rising;
use rastrum_spmd::*;

use super::Job;
use super::planes::{Planes, Row, SLOTS};
use crate::pipeline::{Interpolation, Varying};

/// Reads each lane's slot from a row of the table.
trait Slots<S: Simd>: Copy {
    fn read(self, row: &Row, vector: usize) -> Floats<S>;
}

/// The whole batch is in one triangle.
#[derive(Clone, Copy)]
struct Single<S>(S, usize);

impl<S: Simd> Slots<S> for Single<S> {
    #[inline(always)]
    fn read(self, row: &Row, _: usize) -> Floats<S> {
        from_bits(ints(self.0, flat(row)[self.1 % SLOTS]))
    }
}

/// Slots rise by at most one from lane to lane.
#[derive(Clone, Copy)]
struct Neighbours<'a, S>(S, &'a [Rising; BATCH_VECTORS]);

impl<S: Simd> Slots<S> for Neighbours<'_, S> {
    #[inline(always)]
    fn read(self, row: &Row, vector: usize) -> Floats<S> {
        from_bits(self.1[vector].read(self.0, flat(row)))
    }
}

#[derive(Default)]
pub(super) struct Interpolator {
    slots: [Rising; BATCH_VECTORS],
    weights: Weights,
}

impl Interpolator {
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, job: &Job, planes: &Planes, keys: &[Lanes], registers: &mut [Register]) {
        let keys = &keys[..keys.len().min(BATCH_VECTORS)];
        let slot = |keys: &Lanes, lane: usize| (keys.0[lane] >> 16) as u8;
        let first = slot(&keys[0], 0);
        if first == slot(&keys[keys.len() - 1], LANES - 1) {
            return self.weights.fill(simd, job, planes, Single(simd, first.into()), keys, registers);
        }
        for (slots, keys) in self.slots.iter_mut().zip(keys) {
            *slots = Rising::new(keys.ints(simd) >> 16u32);
        }
        self.weights.fill(simd, job, planes, Neighbours(simd, &self.slots), keys, registers);
    }
}

#[derive(Default)]
struct Weights {
    /// The weights of the second and third corners, then their slopes along x, then along y.
    corners: [[Register; 2]; 3],
    /// Clip w and its slopes.
    w: [Register; 3],
}

impl Weights {
    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        job: &Job,
        planes: &Planes,
        slots: impl Slots<S>,
        keys: &[Lanes],
        registers: &mut [Register],
    ) {
        let (inputs, vectors) = (job.inputs(), keys.len());
        self.weigh(simd, job, planes, slots, keys, registers);
        for (axis, register) in inputs.position[..2].iter().enumerate() {
            let Some(register) = register else { continue };
            for (out, keys) in registers[*register].iter_mut().zip(keys) {
                *out =
                    (to_floats((keys.ints(simd) >> (8 * axis as u32)) & 255) + (job.screen.corner[axis] + 0.5)).into();
            }
        }
        if inputs.has_depth {
            self.depth(simd, job, planes, slots, vectors, registers);
        }
        for (varying, rows) in inputs.varyings.iter().zip(&planes.varyings) {
            match (varying.interpolation, varying.value) {
                (Interpolation::Linear, _) => self.linear(simd, varying, rows, slots, vectors, registers),
                (Interpolation::Flat, Some(register)) => {
                    for (vector, out) in registers[register].iter_mut().enumerate().take(vectors) {
                        *out = slots.read(&rows[0], vector).into();
                    }
                }
                (_, Some(value))
                    if let [Some(per_x), Some(per_y)] = varying.slopes
                        && let Ok(out) = registers.get_disjoint_mut([value, per_x, per_y]) =>
                {
                    apply_all(simd, &self.corners, rows, slots, vectors, out);
                }
                (_, value) => {
                    if let Some(register) = value {
                        apply::<S, 0>(simd, &self.corners, rows, slots, &mut registers[register][..vectors]);
                    }
                    if let Some(register) = varying.slopes[0] {
                        apply::<S, 1>(simd, &self.corners, rows, slots, &mut registers[register][..vectors]);
                    }
                    if let Some(register) = varying.slopes[1] {
                        apply::<S, 2>(simd, &self.corners, rows, slots, &mut registers[register][..vectors]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        &mut self,
        simd: S,
        job: &Job,
        planes: &Planes,
        slots: impl Slots<S>,
        keys: &[Lanes],
        registers: &mut [Register],
    ) {
        let (inputs, [sum, second, third]) = (job.inputs(), &planes.weights);
        let mirrored = -i32::from(job.draw.plan.pipeline.state.mirrored);
        let mut front_facing = inputs.front_facing.map(|register| &mut registers[register]);
        for (k, keys) in keys.iter().enumerate().take(BATCH_VECTORS) {
            let (keys, origin) = (keys.ints(simd), bits(slots.read(&planes.origin, k)));
            let (x, y) =
                (to_floats((keys & 255) - (origin & 255)), to_floats(((keys >> 8u32) & 255) - (origin >> 8u32)));
            let (sum, second, third) =
                (plane(slots, sum, k, x, y), plane(slots, second, k, x, y), plane(slots, third, k, x, y));
            let scale = sum[0].simd_eq(0.0).select(sum[0], floats(simd, 1.0) / sum[0]);
            let weights = [second[0] * scale, third[0] * scale];
            (self.corners[0][0][k], self.corners[0][1][k]) = (weights[0].into(), weights[1].into());
            if inputs.has_slopes {
                for axis in 1..3 {
                    self.corners[axis][0][k] = ((second[axis] - weights[0] * sum[axis]) * scale).into();
                    self.corners[axis][1][k] = ((third[axis] - weights[1] * sum[axis]) * scale).into();
                }
            }
            // Where a triangle is in front of the camera, the sum of its weights has the sign of its winding.
            if let Some(front_facing) = &mut front_facing {
                front_facing[k] = (sum[0].simd_gt(0.0).to_vector() ^ mirrored).into();
            }
        }
    }

    /// Interpolates clip w, and gives `@builtin(position)` its z and w.
    #[inline(always)]
    fn depth<S: Simd>(
        &mut self,
        simd: S,
        job: &Job,
        planes: &Planes,
        slots: impl Slots<S>,
        vectors: usize,
        registers: &mut [Register],
    ) {
        apply_all(simd, &self.corners, &planes.varyings[1], slots, vectors, self.w.each_mut());
        for (component, register) in job.inputs().position.into_iter().enumerate().skip(2) {
            let Some(register) = register else { continue };
            let out = &mut registers[register][..vectors];
            apply::<S, 0>(simd, &self.corners, &planes.varyings[0], slots, out);
            for (out, w) in out.iter_mut().zip(&self.w[0]) {
                *out = (if component == 2 { out.floats(simd) } else { floats(simd, 1.0) } / w.floats(simd)).into();
            }
        }
    }

    /// A varying that is linear on screen has planes of its value times w.
    #[inline(always)]
    fn linear<S: Simd>(
        &self,
        simd: S,
        varying: &Varying,
        rows: &[Row; 3],
        slots: impl Slots<S>,
        vectors: usize,
        registers: &mut [Register],
    ) {
        let mut scaled = <[Register; 3]>::default();
        apply_all(simd, &self.corners, rows, slots, vectors, scaled.each_mut());
        for (term, register) in [varying.value, varying.slopes[0], varying.slopes[1]].into_iter().enumerate() {
            let Some(register) = register else { continue };
            for (k, out) in registers[register].iter_mut().enumerate().take(vectors) {
                let w = self.w[0][k].floats(simd);
                let value = scaled[0][k].floats(simd) / w;
                *out = if term == 0 {
                    value
                } else {
                    (scaled[term][k].floats(simd) - value * self.w[term][k].floats(simd)) / w
                }
                .into();
            }
        }
    }
}

/// A plane's value at a pixel, and its slopes.
#[inline(always)]
fn plane<S: Simd>(slots: impl Slots<S>, rows: &[Row; 3], vector: usize, x: Floats<S>, y: Floats<S>) -> [Floats<S>; 3] {
    let (per_x, per_y) = (slots.read(&rows[1], vector), slots.read(&rows[2], vector));
    [slots.read(&rows[0], vector) + (per_x * x + per_y * y), per_x, per_y]
}

/// Term 0 of a varying is its value, and terms 1 and 2 are its slopes.
#[inline(always)]
fn apply<S: Simd, const TERM: usize>(
    simd: S,
    corners: &[[Register; 2]; 3],
    rows: &[Row; 3],
    slots: impl Slots<S>,
    out: &mut [Lanes],
) {
    let [second, third] = &corners[TERM];
    for (k, out) in out.iter_mut().enumerate().take(BATCH_VECTORS) {
        let change = slots.read(&rows[1], k) * second[k].floats(simd) + slots.read(&rows[2], k) * third[k].floats(simd);
        *out = if TERM == 0 { slots.read(&rows[0], k) + change } else { change }.into();
    }
}

#[inline(always)]
fn apply_all<S: Simd>(
    simd: S,
    corners: &[[Register; 2]; 3],
    rows: &[Row; 3],
    slots: impl Slots<S>,
    vectors: usize,
    mut out: [&mut Register; 3],
) {
    for k in 0..vectors.min(BATCH_VECTORS) {
        let (to_second, to_third) = (slots.read(&rows[1], k), slots.read(&rows[2], k));
        for (term, (out, [second, third])) in out.iter_mut().zip(corners).enumerate() {
            let change = to_second * second[k].floats(simd) + to_third * third[k].floats(simd);
            out[k] = if term == 0 { slots.read(&rows[0], k) + change } else { change }.into();
        }
    }
}
