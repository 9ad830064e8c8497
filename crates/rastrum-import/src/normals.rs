//! Normals for meshes that have none: smooth across gentle edges, and sharp across the rest.
//!
//! A face counts by its area and its angle at the vertex. The area keeps a machined part's flat sides flat beside its
//! fillets, and the angle makes the result the same however a polygon was cut into triangles.

use std::f32::consts::FRAC_PI_2;

use glam::Vec3A;
use rastrum_workers::Workers;

use crate::budget::LoadBudget;
use crate::error::Result;

/// The smoothing group of faces that go by the crease angle. Faces of any other are smooth with that group alone.
pub(crate) const BY_ANGLE: u32 = u32::MAX;
/// The smoothing group of faces that are flat.
pub(crate) const FLAT: u32 = 0;
/// At a vertex with more faces, each is compared with only this many, so that the work stays linear.
const MOST_NEIGHBOURS: usize = 64;
/// Threads share out the vertices and each looks through all faces, so more of them, or smaller shares, gain nothing.
const MOST_SHARES: usize = 8;
const SMALLEST_SHARE: usize = 1 << 15;

/// The budget is checked once in this many vertices with sharp edges.
const BUDGET_CHECK_INTERVAL: usize = 4096;
const PURPOSE: &str = "computing normals";

/// One face at one vertex.
#[derive(Clone, Copy)]
struct Corner {
    normal: Vec3A,
    weight: f32,
    group: u32,
}

struct Faces<'a> {
    positions: &'a [[f32; 3]],
    groups: &'a [u32],
    /// Brings edges near unit length, so that the areas of tiny and huge models fit in `f32`.
    scale: f32,
}

impl<'a> Faces<'a> {
    fn new(positions: &'a [[f32; 3]], triangles: &[[u32; 3]], groups: &'a [u32]) -> Faces<'a> {
        let edge = |[a, b, _]: &[u32; 3]| Vec3A::from(positions[*a as usize]) - Vec3A::from(positions[*b as usize]);
        let lengths = triangles.iter().step_by(triangles.len() / 64 + 1).map(|t| edge(t).abs().max_element());
        Faces {
            positions,
            groups,
            scale: 1.0 / lengths.filter(|length| length.is_normal()).reduce(f32::max).unwrap_or(1.0),
        }
    }

    /// Sets the mean normals of the vertices from `first` on. Each adds its faces in order, however they are shared out.
    fn find_means(&self, triangles: &[[u32; 3]], first: usize, normals: &mut [[f32; 3]]) {
        for (face, places) in touching(triangles, first, normals.len()) {
            for (place, corner) in places.into_iter().zip(self.corners(face, triangles[face])) {
                if let Some(sum) = normals.get_mut(place) {
                    *sum = (Vec3A::from(*sum) + corner.normal * corner.weight).into();
                }
            }
        }
        normals.iter_mut().for_each(|sum| *sum = unit(Vec3A::from(*sum)));
    }

    /// Marks the vertices from `first` on that have a face in a group, or one whose cosine to the mean is under `least`.
    fn find_creases(&self, triangles: &[[u32; 3]], first: usize, means: &[[f32; 3]], least: f32, marks: &mut [bool]) {
        for (face, places) in touching(triangles, first, means.len()) {
            let edges = self.edges(triangles[face]);
            let cross = edges[0].cross(edges[1]);
            let (least, is_grouped) = (least * cross.length(), self.group(face) != BY_ANGLE);
            for place in places {
                if let Some(mark) = marks.get_mut(place) {
                    *mark |= is_grouped | (cross.dot(means[place].into()) < least);
                }
            }
        }
    }

    #[inline(always)]
    fn edges(&self, [a, b, c]: [u32; 3]) -> [Vec3A; 3] {
        let position = |index: u32| Vec3A::from(self.positions[index as usize]);
        let (a, b, c) = (position(a), position(b), position(c));
        [(b - a) * self.scale, (c - b) * self.scale, (a - c) * self.scale]
    }

    #[inline(always)]
    fn group(&self, face: usize) -> u32 {
        self.groups.get(face).copied().unwrap_or(BY_ANGLE)
    }

    #[inline(always)]
    fn corners(&self, face: usize, triangle: [u32; 3]) -> [Corner; 3] {
        let edges = self.edges(triangle);
        let cross = edges[0].cross(edges[1]);
        let (area, group) = (cross.length(), self.group(face));
        if !area.is_normal() {
            return [Corner { normal: Vec3A::ZERO, weight: 0.0, group }; 3];
        }
        // The angle, to within 4 degrees and exactly at each eighth of a turn.
        let dots = -Vec3A::new(edges[0].dot(edges[2]), edges[1].dot(edges[0]), edges[2].dot(edges[1]));
        let weights = (1.0 - dots / (dots.abs() + area)) * (area * FRAC_PI_2);
        weights.to_array().map(|weight| Corner { normal: cross / area, weight, group })
    }
}

/// The faces that use one of `count` vertices from `first` on, with their corners counted from there.
fn touching(triangles: &[[u32; 3]], first: usize, count: usize) -> impl Iterator<Item = (usize, [usize; 3])> {
    let places = triangles.iter().map(move |triangle| triangle.map(|vertex| (vertex as usize).wrapping_sub(first)));
    places.enumerate().filter(move |&(_, [a, b, c])| a.min(b).min(c) < count)
}

/// A normal for each vertex, with no edge kept sharp.
pub(crate) fn shared(positions: &[[f32; 3]], triangles: &[[u32; 3]]) -> Vec<[f32; 3]> {
    let mut normals = vec![[0.0; 3]; positions.len()];
    Faces::new(positions, triangles, &[]).find_means(triangles, 0, &mut normals);
    normals
}

/// Splits vertices along sharp edges. Returns the normal of every vertex, and the origin of each new one.
///
/// `groups` has each triangle's smoothing group, or is empty.
pub(crate) fn smooth(
    positions: &[[f32; 3]],
    triangles: &mut [[u32; 3]],
    groups: &[u32],
    crease_angle: f32,
    workers: &Workers,
    budget: &LoadBudget,
) -> Result<(Vec<[f32; 3]>, Vec<u32>)> {
    budget.retain(size_of_val(positions) as u64, PURPOSE)?;
    let _scratch = budget.reserve_scratch(positions.len() as u64, PURPOSE)?;
    let faces = Faces::new(positions, triangles, groups);
    let (mut normals, mut is_creased) = (vec![[0.0; 3]; positions.len()], vec![false; positions.len()]);
    let share = positions.len().div_ceil(workers.threads().min(MOST_SHARES)).max(SMALLEST_SHARE);
    let shares = normals.chunks_mut(share).zip(is_creased.chunks_mut(share)).enumerate();
    workers.for_each(&mut [(); MOST_SHARES], shares, |(), (index, (means, marks))| {
        faces.find_means(triangles, index * share, means);
        if workers.budget.check().is_err() {
            return;
        }
        // Faces that all lie within half the angle of their mean are within the angle of each other, as most are.
        faces.find_creases(triangles, index * share, means, (crease_angle / 2.0).cos(), marks);
    });
    budget.check()?;
    if !is_creased.contains(&true) {
        return Ok((normals, Vec::new()));
    }
    let origins = split_creases(&faces, triangles, &is_creased, crease_angle.cos(), &mut normals, budget)?;
    normals.shrink_to_fit();
    budget.retain((origins.len() * (size_of::<[f32; 3]>() + size_of::<u32>())) as u64, PURPOSE)?;
    Ok((normals, origins))
}

fn unit(sum: Vec3A) -> [f32; 3] {
    (sum / sum.abs().max_element()).normalize_or(Vec3A::Z).into()
}

fn split_creases(
    faces: &Faces,
    triangles: &mut [[u32; 3]],
    is_creased: &[bool],
    least: f32,
    normals: &mut Vec<[f32; 3]>,
    budget: &LoadBudget,
) -> Result<Vec<u32>> {
    let creased = triangles.as_flattened().iter().zip(0..).filter(|(vertex, _)| is_creased[**vertex as usize]);
    let corner_count = creased.clone().count();
    // The corners are sorted through a second array.
    let sort_bytes = 2 * corner_count * size_of::<(u32, u32)>();
    let mut scratch = budget.reserve_scratch(sort_bytes as u64, PURPOSE)?;
    let mut places: Vec<(u32, u32)> = Vec::with_capacity(corner_count);
    places.extend(creased.map(|(&vertex, place)| (vertex, place)));
    radsort::sort_by_key(&mut places, |&(vertex, _)| vertex);

    let (mut origins, mut corners, mut made) = (Vec::new(), Vec::new(), Vec::<u32>::new());
    for (index, places) in places.chunk_by(|a, b| a.0 == b.0).enumerate() {
        if index.is_multiple_of(BUDGET_CHECK_INTERVAL) {
            budget.check()?;
        }
        if normals.len() + places.len() > normals.capacity() || places.len() > corners.capacity() {
            // Each corner may become a vertex, and the arrays double as they grow.
            let added_count = origins.len() + places.len();
            let array_bytes = (is_creased.len() + 2 * added_count) * size_of::<([f32; 3], u32)>()
                + 2 * places.len() * size_of::<(Corner, u32)>();
            scratch.ensure_capacity((sort_bytes / 2 + array_bytes) as u64)?;
        }
        let original = |index: u32| (index as usize).checked_sub(is_creased.len()).map_or(index, |new| origins[new]);
        let corner = |place: usize| faces.corners(place / 3, triangles[place / 3].map(original))[place % 3];
        corners.clear();
        corners.extend(places.iter().map(|&(_, place)| corner(place as usize)));
        made.clear();
        for (&(vertex, place), own) in places.iter().zip(&corners).filter(|(_, own)| own.weight > 0.0) {
            let joins = |other: &&Corner| match own.group {
                FLAT => false,
                BY_ANGLE => other.group == BY_ANGLE && other.normal.dot(own.normal) >= least,
                group => other.group == group,
            };
            let neighbours = corners.iter().step_by(corners.len().div_ceil(MOST_NEIGHBOURS)).filter(joins);
            let sum: Vec3A = neighbours.map(|other| other.normal * other.weight).sum();
            let normal = unit(if sum == Vec3A::ZERO { own.normal } else { sum });
            let known = made.iter().rev().take(8).copied().find(|&index| normals[index as usize] == normal);
            triangles.as_flattened_mut()[place as usize] = known.unwrap_or_else(|| {
                if made.is_empty() {
                    normals[vertex as usize] = normal;
                    made.push(vertex);
                } else {
                    made.push(normals.len() as u32);
                    normals.push(normal);
                    origins.push(vertex);
                }
                made[made.len() - 1]
            });
        }
    }
    Ok(origins)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use super::*;

    #[test]
    fn normals_are_the_same_for_any_number_of_threads() {
        // A long strip, folded at every thousandth rung.
        let rungs = 2 * SMALLEST_SHARE as u32;
        let point = |k: u32| [(k / 2) as f32, (k % 2) as f32, (k / 2 % 2000).abs_diff(1000) as f32];
        let positions: Vec<_> = (0..2 * rungs).map(point).collect();
        let [one, three] = [1, 3].map(|threads| {
            let mut triangles: Vec<_> = crate::polygons::strip(&Vec::from_iter(0..2 * rungs)).collect();
            (
                smooth(
                    &positions,
                    &mut triangles,
                    &[],
                    0.7,
                    &Workers::new(NonZeroUsize::new(threads)),
                    &LoadBudget::new(&Default::default()),
                )
                .unwrap(),
                triangles,
            )
        });
        assert!(one == three);
        assert_eq!(one.0.1.len() as u32, 2 * (rungs / 1000));
    }
}
