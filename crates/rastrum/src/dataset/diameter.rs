//! The greatest distance between two of some points, by branch and bound over a k-d tree (Har-Peled, 2001).

use glam::Vec3;

use crate::Bounds;

/// The result may be short by this share. Without slack, every opposite pair on a sphere would be looked at.
const TOLERANCE: f32 = 1e-4;
const LEAF: usize = 16;

struct Node<'a> {
    bounds: Bounds,
    points: &'a [Vec3],
    halves: Option<Box<[Node<'a>; 2]>>,
}

pub(super) fn diameter(points: &mut [Vec3]) -> f32 {
    arrange(points);
    let mut best = 0.0;
    node(points).iter().for_each(|root| search(root, root, &mut best));
    best
}

fn arrange(points: &mut [Vec3]) {
    let Some(bounds) = Bounds::of(points.iter().copied()).filter(|_| points.len() > LEAF) else { return };
    let (axis, middle) = (bounds.half_size().max_position(), points.len() / 2);
    points.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis]));
    <[_; 2]>::from(points.split_at_mut(middle)).into_iter().for_each(arrange);
}

fn node(points: &[Vec3]) -> Option<Node<'_>> {
    let (low, high) = points.split_at(points.len() / 2);
    let halves = if points.len() > LEAF { Some(Box::new([node(low)?, node(high)?])) } else { None };
    Some(Node { bounds: Bounds::of(points.iter().copied())?, points, halves })
}

fn reach(a: &Node, b: &Node) -> f32 {
    (a.bounds.max - b.bounds.min).max(b.bounds.max - a.bounds.min).length()
}

fn search(a: &Node, b: &Node, best: &mut f32) {
    let (larger, other) = if a.points.len() >= b.points.len() { (a, b) } else { (b, a) };
    match larger.halves.as_deref() {
        _ if reach(a, b) <= *best * (1.0 + TOLERANCE) => {}
        Some([first, second]) => {
            let order = if reach(first, other) >= reach(second, other) { [first, second] } else { [second, first] };
            order.into_iter().for_each(|half| search(half, other, best));
        }
        None => {
            let squares = a.points.iter().flat_map(|&p| b.points.iter().map(move |&q| p.distance_squared(q)));
            *best = best.max(squares.fold(0.0, f32::max).sqrt());
        }
    }
}
