//! Clipping to the near plane and the guard band (Sutherland and Hodgman, 1974), in `f64`.
//!
//! Only coverage and depth use the clipped polygon. Attributes are interpolated from the whole triangle.

use glam::{DVec3, DVec4};
use rastrum_spmd::kernel::Register;
use rastrum_spmd::*;

use super::setup::Triangles;
use super::{GUARD_BAND, SUBPIXELS, Screen};
use crate::geometry::{CLUSTER_VERTICES, CORNER_BITS};

/// A triangle is unseen if its corners share one of these bits: the tile's four sides, and the near plane.
pub(super) const OUTSIDE: i32 = 31;
pub(super) const NEEDS_CLIPPING: i32 = 32;
pub(super) const NOT_FINITE: i32 = 64;

/// Each of the five planes can add a corner, and rounding a few more.
const MOST_CORNERS: usize = 16;

#[inline(always)]
pub(super) fn outcodes<S: Simd>(screen: &Screen, position: [Floats<S>; 4]) -> Ints<S> {
    let [x, y, z, w] = position;
    let finite = x.is_finite() & y.is_finite() & z.is_finite() & w.is_finite();
    let mut codes = (z.simd_gt(w).to_vector() & 16)
        | (!screen.project(position).1.to_vector() & NEEDS_CLIPPING)
        | (!finite.to_vector() & NOT_FINITE);
    for (axis, value) in [x, y].into_iter().enumerate() {
        let (steps, middle) = (value * screen.scale[axis], screen.middle[axis] as f32);
        let (start, end) = (-SUBPIXELS - middle, (screen.last[axis] + 2) as f32 * SUBPIXELS - middle);
        codes |=
            (steps.simd_lt(w * start).to_vector() & (1 << axis)) | (steps.simd_gt(w * end).to_vector() & (4 << axis));
    }
    codes
}

/// A corner in clip space, and as it was snapped if it is one of the triangle's own and needs no clipping.
type Corner = (DVec4, Option<[i32; 3]>);

/// Clips one triangle of a cluster to a fan of triangles in `out`, and returns how many there are.
///
/// `entry` gives what a vertex was projected to, and its outcodes.
pub(super) fn clip(
    screen: &Screen,
    clip: [&Register; 4],
    entry: &dyn Fn(usize) -> [i32; 4],
    triangle: i32,
    out: &mut Triangles,
) -> usize {
    let mut polygon = [(DVec4::ZERO, None); MOST_CORNERS];
    for (corner, place) in (0..3).zip(&mut polygon) {
        let vertex = (triangle >> (corner * CORNER_BITS)) as usize % CLUSTER_VERTICES;
        let position = DVec4::from_array(clip.map(|register| register[vertex / LANES].float(vertex % LANES).into()));
        let [x, y, depth, codes] = entry(vertex);
        *place = (position, (codes & NEEDS_CLIPPING == 0).then_some([x, y, depth]));
    }
    out.depth = depth_plane(screen, [0, 1, 2].map(|corner| polygon[corner].0));
    let [guard_x, guard_y] = screen.scale.map(|scale| f64::from(GUARD_BAND) / f64::from(scale).abs());
    let planes = [
        DVec4::new(0.0, 0.0, -1.0, 1.0),
        DVec4::new(1.0, 0.0, 0.0, guard_x),
        DVec4::new(-1.0, 0.0, 0.0, guard_x),
        DVec4::new(0.0, 1.0, 0.0, guard_y),
        DVec4::new(0.0, -1.0, 0.0, guard_y),
    ];
    let count = planes.into_iter().fold(3, |count, plane| cut(&mut polygon, count, plane));
    if count < 3 || polygon[..count].iter().any(|(position, _)| position.w <= 0.0) {
        return 0;
    }

    let snap = |&(position, own): &Corner| {
        own.unwrap_or_else(|| {
            let [x, y] = [0, 1].map(|axis| {
                let steps = (position[axis] / position.w * f64::from(screen.scale[axis])).round_ties_even();
                steps.clamp(-f64::from(GUARD_BAND), f64::from(GUARD_BAND)) as i32 + screen.middle[axis]
            });
            [x, y, ((position.z / position.w).min(1.0) as f32).to_bits() as i32]
        })
    };
    let (first, mut previous) = (snap(&polygon[0]), snap(&polygon[1]));
    for (lane, next) in polygon[2..count].iter().map(snap).enumerate() {
        for (component, corners) in out.corners.iter_mut().enumerate() {
            corners
                .iter_mut()
                .zip([first, previous, next])
                .for_each(|(lanes, corner)| lanes.0[lane] = corner[component]);
        }
        previous = next;
    }
    out.words = Lanes([triangle; LANES]);
    count - 2
}

/// The depth at the centre of the tile's first pixel, and its change per column and per row.
fn depth_plane(screen: &Screen, corners: [DVec4; 3]) -> Option<[f32; 3]> {
    // Clip z is a linear function of clip x, y and w, so z / w is the same function of x / w, y / w and 1.
    let [a, b, c] = corners.map(|corner| DVec3::new(corner.x, corner.y, corner.w));
    let terms = (b.cross(c) * corners[0].z + c.cross(a) * corners[1].z + a.cross(b) * corners[2].z) / a.dot(b.cross(c));
    let [per_x, per_y] = [0, 1].map(|axis| terms[axis] / f64::from(screen.scale[axis]));
    let start = terms.z + per_x * f64::from(128 - screen.middle[0]) + per_y * f64::from(128 - screen.middle[1]);
    let plane = [start as f32, per_x as f32 * SUBPIXELS, per_y as f32 * SUBPIXELS];
    plane.iter().all(|term| term.is_finite()).then_some(plane)
}

/// Keeps the part of a polygon on the positive side of a plane, and returns its number of corners.
fn cut(polygon: &mut [Corner; MOST_CORNERS], count: usize, plane: DVec4) -> usize {
    // A corner that needs no clipping is shared with unclipped triangles, so it stays whatever rounding says here.
    let height =
        |&(position, own): &Corner| if own.is_some() { plane.dot(position).max(0.0) } else { plane.dot(position) };
    if polygon[..count].iter().all(|corner| height(corner) >= 0.0) {
        return count;
    }
    let before = *polygon;
    let edges = (0..count).map(|k| (before[k], before[(k + 1) % count]));
    let kept = edges.flat_map(|(from, to)| {
        // Always from the inner end, so that two triangles cut their shared edge at the same point.
        let (inner, outer) = if height(&from) >= 0.0 { (from, to) } else { (to, from) };
        let (above, below) = (height(&inner), height(&outer));
        let crossing =
            (above > 0.0 && below < 0.0).then(|| (inner.0 + (outer.0 - inner.0) * (above / (above - below)), None));
        [(height(&from) >= 0.0).then_some(from), crossing]
    });
    polygon.iter_mut().zip(kept.flatten()).map(|(place, corner)| *place = corner).count()
}
