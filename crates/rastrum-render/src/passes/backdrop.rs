//! When, and how much of, the picture is copied for transmissive surfaces to show.

use std::ops::Range;

use glam::{UVec2, Vec2, Vec3Swizzles};
use rastrum_rhi::Rect;
use smallvec::SmallVec;

use crate::RenderSceneData;

/// Glass that lies over other glass takes a new copy, up to this many for a camera.
const MOST_COPIES: usize = 3;
/// Copies come in few sizes, so that their textures serve many frames.
const GRAIN: u32 = 32;

#[derive(Default)]
pub(super) struct Backdrop {
    copies: usize,
    /// What the last copy holds, and where things were drawn after it.
    held: Rect,
    drawn_since: SmallVec<Rect, 16>,
}

impl Backdrop {
    /// Whether a surface in `place` needs a new copy.
    pub fn is_stale(&self, place: Rect) -> bool {
        let is_covered = self.drawn_since.iter().any(|&drawn| !overlap(drawn, place).is_empty());
        self.copies == 0 || overlap(self.held, place) != place || (is_covered && self.copies < MOST_COPIES)
    }

    pub fn renew(&mut self, held: Rect) {
        *self = Backdrop { copies: self.copies + 1, held, drawn_since: SmallVec::new() };
    }

    pub fn note_draw(&mut self, place: impl FnOnce() -> Rect) {
        self.drawn_since.extend((1..MOST_COPIES).contains(&self.copies).then(place));
    }
}

fn overlap(a: Rect, b: Rect) -> Rect {
    let (x, y) = (a.x.max(b.x), a.y.max(b.y));
    let (right, bottom) = ((a.x + a.width).min(b.x + b.width), (a.y + a.height).min(b.y + b.height));
    Rect { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
}

/// The pixels that stretches of the visible items may cover, and a margin in pixels around them. It is never empty.
pub(super) fn place_of(data: &RenderSceneData, items: impl Iterator<Item = Range<usize>>, margin: Option<f32>) -> Rect {
    let (matrix, size) = (data.camera.clip_from_offset(), UVec2::from(data.camera.size));
    let (mut low, mut high) = (Vec2::INFINITY, Vec2::NEG_INFINITY);
    for corner in items.flat_map(|range| data.visible_items.bounds(range)).flat_map(|bounds| bounds.corners()) {
        let clip = matrix * (corner - data.camera.position).extend(1.0);
        let pixel = (clip.truncate().xy() / clip.w * Vec2::new(0.5, -0.5) + 0.5) * size.as_vec2();
        if clip.w <= 0.0 || !pixel.is_finite() {
            return Rect::of_size(size.into());
        }
        (low, high) = (low.min(pixel), high.max(pixel));
    }
    let (reach, grain) = margin.map_or((0.0, 1), |margin| (margin + 0.1 * (high - low).max_element(), GRAIN));
    let low = (low - reach).as_uvec2().min(size - 1) / grain * grain;
    let high = ((high + reach).as_uvec2().min(size) / grain * grain + grain).clamp(low + 1, size);
    Rect { x: low.x, y: low.y, width: high.x - low.x, height: high.y - low.y }
}
