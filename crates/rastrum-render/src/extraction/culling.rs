//! Finding the items that a camera sees, and their order.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use glam::Vec3A;
use rastrum_scene::{CameraView, RenderQueue};

use super::sorter::Sorter;
use super::{CameraData, FlatScene, Reach};

/// Memory that has been used, for any thread to use again.
#[derive(Default)]
pub(super) struct Spare<T>(Mutex<Vec<T>>);

impl<T: Default> Spare<T> {
    pub fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub fn put(&self, used: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(used);
    }
}

/// The memory of a [`Visibility`].
pub(super) type Lists = (Vec<u32>, Vec<(u32, Range<usize>)>);

/// The result of culling and sorting, which borrows nothing.
pub(crate) struct Visibility {
    pub camera: CameraData,
    pub order: Vec<u32>,
    /// The stretches of `order` that share a batch.
    pub(super) runs: Vec<(u32, Range<usize>)>,
}

/// One batch's part of `Culler::seen`.
struct Shelf {
    batch: u32,
    filled: Range<usize>,
    /// Added to the size of its items' boxes.
    margin: f32,
}

#[derive(Default)]
pub(super) struct Culler {
    /// The bits of a squared distance, which sort like the float, and an item.
    seen: Vec<(u32, u32)>,
    shelves: Vec<Shelf>,
    /// The queue, the distance reversed, the item and the batch.
    blended: Vec<(RenderQueue, u32, u32, u32)>,
    sorter: Sorter,
}

impl Culler {
    pub fn look(
        &mut self,
        flat: &FlatScene,
        view: &CameraView,
        size: [u32; 2],
        (mut order, mut runs): Lists,
    ) -> Visibility {
        let camera = CameraData::new(view, size, self.cull(flat, view, size));
        let Culler { seen, shelves, blended, sorter } = self;
        let queue = |batch: u32| flat.batches[batch as usize].queue;
        blended.clear();
        // Each solid batch is sorted by itself, which keeps the sort in the cache. They go by their nearest items.
        shelves.retain(|&Shelf { batch, ref filled, .. }| {
            let (items, is_solid) = (&mut seen[filled.clone()], queue(batch) <= RenderQueue::LAST_SOLID);
            match is_solid {
                true => sorter.sort(items),
                false => blended.extend(items.iter().map(|&(distance, item)| (queue(batch), !distance, item, batch))),
            }
            is_solid && !items.is_empty()
        });
        shelves.sort_unstable_by_key(|shelf| (queue(shelf.batch), seen[shelf.filled.start]));
        blended.sort_unstable();
        order.clear();
        runs.clear();
        for Shelf { batch, filled, .. } in shelves.drain(..) {
            runs.push((batch, order.len()..order.len() + filled.len()));
            order.extend(seen[filled].iter().map(|&(_, item)| item));
        }
        for run in blended.chunk_by(|a, b| a.3 == b.3) {
            runs.push((run[0].3, order.len()..order.len() + run.len()));
            order.extend(run.iter().map(|&(_, _, item, _)| item));
        }
        Visibility { camera, order, runs }
    }

    /// Shelves the items in view, and returns the scene's reach.
    fn cull(&mut self, flat: &FlatScene, view: &CameraView, size: [u32; 2]) -> Reach {
        // Planes that follow from the reach leave nothing out, so culling need not wait for it.
        let camera = CameraData::new(view, size, Reach::UNLIMITED);
        let (sides, ends, eye, layers) =
            (camera.sides(), camera.ends(), Vec3A::from(camera.position), view.camera.layers);
        let mut end = 0;
        for (index, batch) in (0..).zip(&flat.batches) {
            let margin = if batch.margin.is_some() { 0.0 } else { Reach::UNLIMITED.farthest };
            self.shelves.push(Shelf { batch: index, filled: end..end, margin });
            // There is room for all its items, and one more for the write that is not kept.
            end += batch.items + 1;
        }
        self.seen.resize(end, (0, 0));
        let (seen, shelves) = (&mut self.seen[..], &mut self.shelves[..]);
        let (mut nearest, mut farthest) = (Reach::UNLIMITED.farthest, 0.0);
        for (index, item) in (0..).zip(&flat.items) {
            let (centre, half_size) = (Vec3A::from(item.centre) - eye, Vec3A::from(item.half_size));
            let span = (centre.abs() + half_size).element_sum();
            if span > 0.0 && span < Reach::UNLIMITED.farthest {
                (nearest, farthest) =
                    (if span < nearest { span } else { nearest }, if span > farthest { span } else { farthest });
            }
            let Shelf { filled, margin, .. } = &mut shelves[item.batch as usize];
            seen[filled.end] = (centre.length_squared().to_bits(), index);
            let half_size = half_size + *margin;
            filled.end += usize::from(
                sides.touches(centre, half_size) & ends.touches(centre, half_size) & (item.layer_bit & layers != 0),
            );
        }
        if farthest > 0.0 { Reach { nearest, farthest } } else { Reach { nearest: 1.0, farthest: 1e3 } }
    }
}
