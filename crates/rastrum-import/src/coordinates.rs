//! From a file's `f64` coordinates to `f32` ones around a nearby origin, so that survey data keeps its detail.

use glam::{DAffine3, DVec3};

/// A model this many of its own sizes from the origin has lost ten of the 24 bits of an `f32`.
const FAR: f64 = 1024.0;

/// Where some points are, and how far they spread. Medians keep a stray vertex at zero from hiding that.
pub(crate) fn locate(points: &[DVec3]) -> (DVec3, f64) {
    let sample: Vec<DVec3> =
        points.iter().step_by(points.len() / 1024 + 1).copied().filter(|p| p.is_finite()).collect();
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    };
    let centre = DVec3::from_array([0, 1, 2].map(|axis| median(sample.iter().map(|point| point[axis]).collect())));
    let distances = sample.iter().map(|point| (point - centre).abs().max_element());
    (centre, median(distances.filter(|&distance| distance > 0.0).collect()))
}

/// The origin for something of this size at this place: zero unless it is far away.
pub(crate) fn origin_for((centre, size): (DVec3, f64)) -> DVec3 {
    if size > 0.0 && centre.abs().max_element() > FAR * size { centre } else { DVec3::ZERO }
}

/// The point of a group's own space to make its origin, so that what it holds has small positions.
pub(crate) fn group_pivot(world: DAffine3, origin: DVec3, size: f64) -> DVec3 {
    let pivot = world.inverse().transform_point3(origin);
    if world.translation.distance(origin) > FAR * size && pivot.is_finite() { pivot } else { DVec3::ZERO }
}

/// The points as `f32` around an origin, and that origin. It is zero unless they lie too far from there for `f32`.
pub fn recentre(points: Vec<DVec3>) -> (Vec<[f32; 3]>, DVec3) {
    let origin = origin_for(locate(&points));
    (points.iter().map(|point| (point - origin).as_vec3().into()).collect(), origin)
}
