//! The axes gizmo.

use glam::Vec2;
use rastrum_render::{PassError, RenderPass, RenderPassContext};
use rastrum_scene::{Color, MapKind};

use crate::kit::{self, AXIS_COLORS, Kit};
use crate::lettering::Lettering;

/// Three lettered arms in the bottom left corner, which show the way that the world's axes point.
pub struct AxesPass {
    arms: [Kit; 3],
    length: f32,
    /// The length that the tips were made for.
    made_for: f32,
}

impl AxesPass {
    /// Arms of this many pixels.
    pub fn new(length: f32) -> AxesPass {
        AxesPass { arms: AXIS_COLORS.map(Kit::new), length, made_for: f32::NAN }
    }

    fn make_tips(&mut self, length: f32) {
        let side = (length * 0.5).clamp(4.0, 1024.0).round();
        let (lettering, width) = (Lettering::new(side * 0.8), side as usize);
        for ((arm, Color([red, green, blue, _])), letter) in self.arms.iter_mut().zip(AXIS_COLORS).zip(['X', 'Y', 'Z'])
        {
            let inside =
                |k: usize| side / 2.0 - (Vec2::new((k % width) as f32, (k / width) as f32) + 0.5 - side / 2.0).length();
            let mut disc = Vec::from_iter((0..width * width).map(|k| [red, green, blue, (inside(k) * 255.0) as u8]));
            lettering.paint(letter, (side - lettering.cell) / 2.0, Color::WHITE.0, &mut disc, width);
            arm.set_map(MapKind::BaseColor, [width as u32; 2], disc);
        }
        self.made_for = length;
    }
}

impl Default for AxesPass {
    fn default() -> Self {
        AxesPass::new(36.0)
    }
}

impl RenderPass for AxesPass {
    fn name(&self) -> &str {
        "axes"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        let (area, scale) = kit::area(context);
        let (length, view) = (self.length * scale, context.scene_data().camera.view);
        if self.made_for != length {
            self.make_tips(length);
        }
        let (hub, mut far_first) = (Vec2::new(1.45 * length, area.y - 1.45 * length), [0, 1, 2]);
        far_first.sort_unstable_by(|&a, &b| view.col(a).z.total_cmp(&view.col(b).z));
        for axis in far_first {
            let (arm, reach) = (&self.arms[axis], Vec2::new(view.col(axis).x, -view.col(axis).y) * length);
            let width = reach.perp().normalize_or_zero() * (1.0 + length / 16.0);
            arm.draw_flat(context, "bar", hub - width / 2.0, [reach, width])?;
            arm.draw_sprite(context, hub + reach - arm.sprite_size() / 2.0)?;
        }
        Ok(())
    }
}
