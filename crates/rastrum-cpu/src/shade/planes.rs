//! What interpolation needs for each visible triangle, one triangle in each slot of a table.
//!
//! Weights come from edge functions in homogeneous screen space (Olano and Greer, 1997), which are right for
//! triangles that cross the near plane too. They are measured from a block where the triangle is visible, which keeps
//! them precise for tiny triangles and huge ones.

use rastrum_spmd::kernel::Register;
use rastrum_spmd::shuffle::Table;
use rastrum_spmd::*;

use super::Job;
use crate::pipeline::{Inputs, Interpolation, Varying};
use crate::raster::{SUBPIXELS, at_corners};

/// The triangles that can wait for shading at once.
pub(super) const SLOTS: usize = 256;

/// One number for each slot, and room for a load or store that starts at the last.
pub(super) type Row = [Lanes; SLOTS / LANES + 1];

#[derive(Default)]
pub(super) struct Planes {
    /// The place from which the planes are measured.
    pub origin: Row,
    /// The sum of the three weights, and those of the second and third corners: each at the origin, per x and per y.
    pub weights: [[Row; 3]; 3],
    /// Each varying at the first corner, and its change to the second and third.
    pub varyings: Vec<[Row; 3]>,
    /// One cluster's vertices: clip x, y and w, then the varyings.
    vertices: Vec<Table>,
}

impl Planes {
    pub fn reserve(&mut self, inputs: &Inputs) {
        self.varyings.resize_with(self.varyings.len().max(inputs.varyings.len()), Default::default);
        self.vertices.resize_with(self.vertices.len().max((3 + inputs.varyings.len()).div_ceil(4)), Default::default);
    }

    /// Takes a cluster from the vertex stage's registers.
    #[inline(always)]
    pub fn take_vertices<S: Simd>(
        &mut self,
        simd: S,
        job: &Job,
        registers: &[Register],
        clip: [usize; 4],
        vectors: usize,
    ) {
        let varyings = &job.inputs().varyings;
        let register = |word: usize| {
            &registers[if word < 3 { clip[[0, 1, 3][word]] } else { varyings.get(word - 3).map_or(0, |it| it.from) }]
        };
        for (first, table) in (0..3 + varyings.len()).step_by(4).zip(&mut self.vertices) {
            let [a, b, c, d] = [register(first), register(first + 1), register(first + 2), register(first + 3)];
            for k in 0..vectors.min(4) {
                table.set(k, [a[k].ints(simd), b[k].ints(simd), c[k].ints(simd), d[k].ints(simd)]);
            }
        }
    }

    /// Fills 16 slots with triangles of that cluster.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, job: &Job, corners: Ints<S>, places: Ints<S>, slot: usize) {
        let (simd, screen) = (corners.simd, job.screen);
        let [x, y, w, first_varying] = floats_at(&self.vertices[0], corners);
        let origin = [
            to_floats(((places & 255) << 8u32) + (128 - screen.middle[0])),
            to_floats((places & !255) + (128 - screen.middle[1])),
        ];
        let unit = floats(simd, 1.0) / w[0].abs().max(w[1].abs()).max(w[2].abs());
        let mut points = [[unit; 3]; 3];
        for (k, point) in points.iter_mut().enumerate() {
            // Corners are snapped as they were for coverage, or a sliver's weights could be far outside [0, 1].
            let (snapped, usable) = screen.project([x[k], y[k], floats(simd, 0.0), w[k]]);
            point[2] = w[k] * unit;
            for (axis, clip) in [x[k], y[k]].into_iter().enumerate() {
                let unsnapped = clip * unit * screen.scale[axis] - origin[axis] * point[2];
                point[axis] = usable.select((snapped[axis] - origin[axis]) * point[2], unsnapped) * (1.0 / SUBPIXELS);
            }
        }
        let [first, second, third] =
            [edge(points[1], points[2]), edge(points[2], points[0]), edge(points[0], points[1])];
        store_at(flat_mut(&mut self.origin), slot, places);
        for term in 0..3 {
            for (rows, value) in
                self.weights.iter_mut().zip([first[term] + second[term] + third[term], second[term], third[term]])
            {
                store_at(flat_mut(&mut rows[term]), slot, bits(value));
            }
        }

        let mut varyings = job.inputs().varyings.iter().zip(&mut self.varyings);
        if let Some((varying, rows)) = varyings.next() {
            store_varying(varying, first_varying, w, rows, slot);
        }
        for table in &self.vertices[1..(3 + job.inputs().varyings.len()).div_ceil(4)] {
            for values in floats_at(table, corners) {
                let Some((varying, rows)) = varyings.next() else { break };
                store_varying(varying, values, w, rows, slot);
            }
        }
    }
}

#[inline(always)]
fn store_varying<S: Simd>(
    varying: &Varying,
    [mut a, mut b, mut c]: [Floats<S>; 3],
    w: [Floats<S>; 3],
    rows: &mut [Row; 3],
    slot: usize,
) {
    if varying.interpolation == Interpolation::Linear {
        (a, b, c) = (a * w[0], b * w[1], c * w[2]);
    }
    for (row, value) in rows.iter_mut().zip([a, b - a, c - a]) {
        store_at(flat_mut(row), slot, bits(value));
    }
}

#[inline(always)]
fn floats_at<S: Simd>(table: &Table, corners: Ints<S>) -> [[Floats<S>; 3]; 4] {
    let mut words = [[from_bits(corners); 3]; 4];
    for (word, [a, b, c]) in words.iter_mut().zip(at_corners(table, corners)) {
        *word = [from_bits(a), from_bits(b), from_bits(c)];
    }
    words
}

/// The function that is zero along an edge: at the origin, per x and per y.
#[inline(always)]
fn edge<S: Simd>([ax, ay, aw]: [Floats<S>; 3], [bx, by, bw]: [Floats<S>; 3]) -> [Floats<S>; 3] {
    [ax * by - bx * ay, ay * bw - by * aw, bx * aw - ax * bw]
}
