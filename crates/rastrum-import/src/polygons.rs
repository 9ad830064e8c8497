//! Polygons, which may be concave. Parsers store each as a fan, and the fans that are wrong are cut again once all
//! positions are known.

use glam::{DVec3, Vec3};

use crate::budget::LoadBudget;
use crate::error::{Result, ensure};

/// Ear clipping takes more than linear time on polygons that cross themselves.
const MOST_CONCAVE_CORNERS: usize = 20_000;

/// The polygons with more than three corners: the first triangle of each, and how many it has.
#[derive(Default)]
pub(crate) struct Polygons(Vec<(u32, u32)>);

/// The triangles between the first corner and each later edge.
#[inline]
pub(crate) fn fan<T: Copy>(corners: &[T]) -> impl Iterator<Item = [T; 3]> {
    corners.windows(2).skip(1).map(|edge| [corners[0], edge[0], edge[1]])
}

/// The triangles of a strip, all wound like the first.
pub(crate) fn strip<T: Copy>(corners: &[T]) -> impl Iterator<Item = [T; 3]> {
    corners.windows(3).enumerate().map(|(k, c)| [c[0], c[1 + k % 2], c[2 - k % 2]])
}

/// Puts the corners of a fan, or values that go with them, in the order that [`Polygons::recut`] found.
pub(crate) fn reorder<T: Copy>(values: &mut [[T; 3]], first: usize, order: &[[u32; 3]]) {
    let Some(triangles) = values.get_mut(first..first + order.len()) else { return };
    let corners = ring(triangles).collect::<Vec<_>>();
    triangles.iter_mut().zip(order).for_each(|(triangle, order)| *triangle = order.map(|k| corners[k as usize]));
}

fn ring<T: Copy>(fan: &[[T; 3]]) -> impl Iterator<Item = T> {
    [fan[0][0], fan[0][1]].into_iter().chain(fan.iter().map(|triangle| triangle[2]))
}

impl Polygons {
    /// Notes a fan that is about to be stored after `first` triangles.
    #[inline]
    pub fn add(&mut self, first: usize, corners: usize) {
        if corners > 3 {
            self.0.push((first as u32, corners as u32 - 2));
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Cuts concave polygons properly. `also` gets each one's first triangle and its corners in their new order.
    pub fn recut(
        self,
        positions: &[[f32; 3]],
        triangles: &mut [[u32; 3]],
        budget: &LoadBudget,
        mut also: impl FnMut(usize, &[[u32; 3]]),
    ) -> Result<()> {
        let (mut points, mut cutter, mut order) = (Vec::<DVec3>::new(), earcut::Earcut::new(), Vec::<u32>::new());
        let max_corner_count = self.0.iter().map(|&(_, count)| u64::from(count) + 2).max().unwrap_or(0);
        let _scratch = budget.reserve_scratch(2 * max_corner_count * size_of::<DVec3>() as u64, "a polygon")?;
        for (first, count) in self.0.into_iter().map(|(first, count)| (first as usize, count as usize)) {
            points.clear();
            points.extend(ring(&triangles[first..first + count]).map(|k| Vec3::from(positions[k as usize]).as_dvec3()));
            let areas = || fan(&points).map(|[a, b, c]| (b - a).cross(c - a));
            let normal: DVec3 = areas().sum();
            if !areas().any(|area| area.dot(normal) < 0.0) || !normal.is_finite() {
                continue;
            }
            budget.check()?;
            let corners = points.len();
            ensure!(
                corners <= MOST_CONCAVE_CORNERS,
                "a concave polygon of {corners} corners is past the limit of {MOST_CONCAVE_CORNERS}"
            );
            // Dropping an axis keeps points that were in line exactly in line.
            let axis = normal.abs().max_position();
            cutter.earcut(points.iter().map(|point| [point[(axis + 1) % 3], point[(axis + 2) % 3]]), &[], &mut order);
            // Corners in a straight line need no triangle, so the spare ones get no area.
            order.resize(count * 3, 0);
            let order = order.as_chunks_mut().0;
            for triangle in order.iter_mut() {
                let [a, b, c] = triangle.map(|k| points[k as usize]);
                if (b - a).cross(c - a)[axis] * normal[axis] < 0.0 {
                    triangle.swap(1, 2);
                }
            }
            reorder(triangles, first, order);
            also(first, order);
        }
        Ok(())
    }
}
