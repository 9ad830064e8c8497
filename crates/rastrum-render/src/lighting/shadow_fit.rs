//! Where shadow maps look: round the whole scene, round the near parts of one view, or down a spot light's cone.

use glam::{Affine3A, Mat3, Vec2, Vec3, Vec3A, Vec3Swizzles};
use rastrum_rhi::Rect;
use rastrum_scene::{Bounds, Camera, CameraView, LightKind, Projection, Transform};

use smallvec::SmallVec;

use crate::LightData;
use crate::extraction::{FlatScene, Visibility};

/// The texels at a map's edge that only the filter reads.
const BORDER: f32 = 4.0;
/// A texel may look this many pixels wide before a finer cascade takes over.
const WIDEST_TEXEL: f32 = 4.0;
const MOST_CASCADES: usize = 4;
/// The tangent of half the widest view of a spot light, which is 75 degrees from its axis.
const WIDEST_CONE: f32 = 3.73;

#[derive(Clone, Copy)]
pub(super) struct ShadowView {
    /// The map's right, down and forward axes.
    axes: Mat3,
    origin: Vec3,
    /// What there is to shadow, along the axes from the origin.
    extent: Bounds,
    shift: Vec2,
    /// A texel's width at the origin, and what each unit of distance adds to it.
    texel: [f32; 2],
    pub area: Rect,
}

fn axes(forward: Vec3) -> Mat3 {
    let (right, down) = forward.any_orthonormal_pair();
    Mat3::from_cols(right, down, forward)
}

impl ShadowView {
    /// A directional light's view of the whole scene.
    pub fn whole(flat: &FlatScene, light: &LightData, area: Rect) -> Option<ShadowView> {
        let (axes, anchor) =
            (axes(light.direction), flat.items.iter().map(|item| Vec3::from(item.centre)).find(|c| c.is_finite())?);
        let to_light = Affine3A::from_mat3(axes.transpose()) * Affine3A::from_translation(-anchor);
        let boxes = flat.items.iter().map(|item| item.bounds().transformed(&to_light));
        let bounds = Bounds::of(boxes.flat_map(|bounds| [bounds.min, bounds.max]))?;
        let (half, gap) = (bounds.half_size(), bounds.half_size().max_element() * 0.01);
        let extent = Bounds { min: (-half).with_z(0.0), max: half.with_z(2.0 * (half.z + gap)) };
        let texel = 2.0 * half.xy().max_element().max(gap) / (area.width as f32 - 2.0 * BORDER);
        let origin = anchor + axes * bounds.centre().with_z(bounds.min.z - gap);
        texel.is_normal().then_some(ShadowView { axes, origin, extent, shift: Vec2::ZERO, texel: [texel, 0.0], area })
    }

    pub fn spot(light: &LightData, area: Rect) -> ShadowView {
        let outer = if let LightKind::Spot { outer_angle, .. } = light.light.kind { outer_angle } else { 0.0 };
        let spread = 2.0 * outer.clamp(0.01, WIDEST_CONE.atan()).tan() / (area.width as f32 - 2.0 * BORDER);
        let extent = Bounds { min: Vec3::ZERO, max: Vec3::ZERO };
        ShadowView {
            axes: axes(light.direction),
            origin: light.position,
            extent,
            shift: Vec2::ZERO,
            texel: [0.0, spread],
            area,
        }
    }

    /// Ever finer views of the parts of a camera's view where this one's texels look too large. They lie in a row.
    pub fn cascades(
        &self,
        flat: &FlatScene,
        visibility: &Visibility,
        side: u32,
    ) -> SmallVec<ShadowView, MOST_CASCADES> {
        let (camera, mut nearest, mut farthest) = (&visibility.camera, f32::INFINITY, 0f32);
        let adequate = self.texel[0] / (WIDEST_TEXEL * camera.pixel_size());
        if !camera.perspective && adequate <= 1.0 {
            return SmallVec::new();
        }
        let forward = -Vec3A::from_vec4(camera.view.row(2));
        for item in visibility.order.iter().map(|&index| &flat.items[index as usize]) {
            let (away, half) = (Vec3A::from(item.centre) - Vec3A::from(camera.position), Vec3A::from(item.half_size));
            nearest = nearest.min((away.abs() - half).max(Vec3A::ZERO).length_squared());
            farthest = farthest.max(away.dot(forward) + half.dot(forward.abs()));
        }
        let end = farthest.min(if camera.perspective { adequate } else { f32::MAX });
        let span = (end / nearest.sqrt()).min(1000.0);
        let steps = |span: f32| (span.log(4.0) - 0.25).ceil();
        // All that is seen may lie at one distance, and still be too near for this view.
        let count = if camera.perspective {
            steps(span).max(steps(adequate / nearest.sqrt()).min(1.0)).min(MOST_CASCADES as f32)
        } else {
            1.0
        };
        let mut views = SmallVec::new();
        for k in 0..count as u32 {
            let corners = [0.0, end / span.powf(k as f32 / count).max(4f32.powi(k as i32))]
                .map(|distance| camera.corners_at(distance));
            let seen =
                Bounds::of(corners.as_flattened().iter().map(|&corner| self.axes.transpose() * (corner - self.origin)));
            let Some(seen) =
                seen.map(|seen| Bounds { min: seen.min.max(self.extent.min), max: seen.max.min(self.extent.max) })
            else {
                break;
            };
            // Sizes go in steps and places in whole texels, so that shadows keep still while the camera moves.
            let texel = ((2.0 * seen.half_size().xy().max_element() / (side as f32 - 2.0 * BORDER)).log2() * 2.0)
                .ceil()
                .exp2()
                .sqrt();
            if texel.is_normal() && texel < 0.6 * views.last().unwrap_or(self).texel[0] {
                let area = Rect { x: views.len() as u32 * side, y: 0, width: side, height: side };
                views.push(ShadowView {
                    shift: (seen.centre().xy() / texel).round() * texel,
                    texel: [texel, 0.0],
                    area,
                    ..*self
                });
            }
        }
        views
    }

    pub fn camera(&self, layers: u32) -> CameraView {
        let [height, spread] = self.texel.map(|texel| texel * self.area.height as f32);
        let camera = match spread {
            0.0 => Camera {
                projection: Projection::Orthographic { height },
                near: Some(0.0),
                far: Some(self.extent.max.z),
                ..Camera::default()
            },
            _ => {
                Camera { projection: Projection::Perspective { fov: 2.0 * (spread / 2.0).atan() }, ..Camera::default() }
            }
        };
        let place = Transform::at(self.origin + self.axes * self.shift.extend(0.0))
            .looking_along(self.axes.z_axis, -self.axes.y_axis);
        CameraView::new(Camera { layers, ..camera }, place)
    }

    /// `ShadowView` in WGSL.
    pub fn rows(view: Option<&ShadowView>) -> [[f32; 4]; 5] {
        let Some(&ShadowView { axes, origin, shift, texel, area, .. }) = view else {
            return [[0.0, 0.0, 0.0, 1.0], [0.0; 4], [0.0, 0.0, 0.0, -1.0], [0.0; 4], [0.0; 4]];
        };
        let half = area.width as f32 / 2.0;
        let places = glam::vec4(area.x as f32 + half, area.y as f32 + half, shift.x, shift.y);
        [
            axes.x_axis.extend(texel[0]),
            axes.y_axis.extend(texel[1]),
            axes.z_axis.extend(half - 2.0),
            origin.extend(0.0),
            places,
        ]
        .map(Into::into)
    }
}
