//! A ground grid.

use glam::{Affine3A, Vec3, Vec3Swizzles};
use rastrum_render::{PassError, RenderPass, RenderPassContext};
use rastrum_scene::{Color, Scene, UpAxis};

use crate::kit::{AXIS_COLORS, Kit};

/// A level disc of lines that fades towards its rim. Every tenth line is stronger, and the axes have their colours.
///
/// In `post_scene` it is hidden only by what is nearer. In `pre_scene` it costs less and the scene always covers it.
pub struct GridPass {
    kit: Kit,
    place: Affine3A,
    spacing: f32,
}

impl GridPass {
    /// A grid through `centre`, with lines at multiples of `spacing` in the coordinates of the scene's file.
    pub fn new(scene: &Scene, centre: Vec3, radius: f32, spacing: f32) -> GridPass {
        let (mut kit, upright) = (Kit::new(Color([128, 128, 128, 230])), scene.up.rotation());
        let in_file = centre.as_dvec3() + scene.origin;
        let level = if scene.up == UpAxis::Y { in_file.xz() } else { in_file.xy() * glam::dvec2(1.0, -1.0) };
        let cells = f64::from(2.0 * radius / spacing);
        // Far from the origin only the pattern matters, and it repeats every ten cells.
        let reach = (cells / 10.0).ceil() * 10.0;
        let middle =
            (level / f64::from(spacing)).map(|at| if at.abs() > reach { at.rem_euclid(10.0) + reach } else { at });
        kit.set("cells", [cells]);
        kit.set("middle", middle.to_array());
        kit.set("first_axis", AXIS_COLORS[0].to_linear().to_array());
        kit.set("second_axis", AXIS_COLORS[if scene.up == UpAxis::Y { 2 } else { 1 }].to_linear().to_array());
        GridPass {
            kit,
            place: Affine3A::from_scale_rotation_translation(Vec3::splat(2.0 * radius), upright, centre),
            spacing,
        }
    }

    /// A grid just under the scene, whose spacing is a power of ten that suits its size.
    pub fn under(scene: &Scene) -> GridPass {
        let (centre, half_size) =
            scene.bounds().map_or_else(Default::default, |bounds| (bounds.centre(), bounds.half_size()));
        let (size, up) =
            (Some(half_size.length()).filter(|size| size.is_normal()).unwrap_or(1.0), scene.up.rotation() * Vec3::Y);
        let foot = centre - up * (half_size.dot(up) + size * 1e-3);
        GridPass::new(scene, foot, 3.0 * size, 10f32.powf((size / 2.5).log10().floor()))
    }

    /// With lines of this colour.
    pub fn with_color(mut self, color: Color) -> GridPass {
        self.kit.material().base_color = color.to_linear();
        self
    }

    /// The distance between its finest lines.
    pub fn spacing(&self) -> f32 {
        self.spacing
    }
}

impl RenderPass for GridPass {
    fn name(&self) -> &str {
        "grid"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(context.draw_instances(&self.kit.assets, self.kit.square, self.kit.material, "grid", [self.place])?)
    }
}
