//! A camera's matrices.

use glam::{Mat3, Mat4, Vec3, Vec3A, Vec4};
use rastrum_scene::{CameraView, Projection};

/// A camera as a pipeline sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CameraData {
    /// Where it stands.
    pub position: Vec3,
    /// From world space to view space, where x is the picture's right, y its up, and what is in front has negative z.
    pub view: Mat4,
    /// From view space to clip space, where what is visible lies in [-1, 1] on all three axes.
    pub projection: Mat4,
    /// The distance of the near plane.
    pub near: f32,
    /// The distance of the far plane.
    pub far: f32,
    /// Whether clip w is the distance, or else 1.
    pub perspective: bool,
    /// Whether the picture is mirrored.
    pub mirrored: bool,
    /// The width and height of its area, in pixels.
    pub size: [u32; 2],
}

/// The scale of a scene as seen from one place, from which near and far planes follow.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// The least distance within which some item lies whole.
    pub nearest: f32,
    /// A distance within which all items lie.
    pub farthest: f32,
}

impl Reach {
    /// What lies farther than this cannot be drawn in `f32` anyway.
    pub const UNLIMITED: Reach = Reach { nearest: 1e-20, farthest: 1e30 };
}

impl CameraData {
    pub(crate) fn new(view: &CameraView, size: [u32; 2], reach: Reach) -> CameraData {
        let (camera, position) = (&view.camera, Vec3::from(view.world.translation));
        let forward = Vec3::from(view.world.z_axis).normalize();
        let right = forward.cross(Vec3::from(view.world.y_axis).normalize()).normalize();
        let rotation =
            Mat3::from_cols(if camera.mirrored { -right } else { right }, right.cross(forward), -forward).transpose();

        let aspect = size[0] as f32 / size[1] as f32;
        let ([x, y], perspective) = match camera.projection {
            Projection::Perspective { fov } => {
                ([Vec4::X / aspect, Vec4::Y].map(|row| row * (1.0 / (fov / 2.0).tan())), true)
            }
            Projection::Pinhole { focal: [fx, fy], centre: [cx, cy] } => {
                ([Vec4::new(2.0 * fx, 0.0, 1.0 - 2.0 * cx, 0.0), Vec4::new(0.0, 2.0 * fy, 2.0 * cy - 1.0, 0.0)], true)
            }
            Projection::Orthographic { height } => ([Vec4::X / aspect, Vec4::Y].map(|row| row * (2.0 / height)), false),
        };
        let (near, far) = if perspective {
            // Reversed float depth is as precise with generous planes, and these never cut what passes draw.
            let near = camera.near.unwrap_or(reach.nearest.min(camera.far.unwrap_or(f32::MAX)) * 1e-7);
            (near, camera.far.unwrap_or(reach.farthest.max(near) * 1e4))
        } else {
            let near = camera.near.unwrap_or(0.0);
            (near, camera.far.unwrap_or(2.0 * reach.farthest.max(near)))
        };
        let (z, w) = if perspective {
            let stretch = 1.0 / (1.0 - near / far);
            (Vec4::new(0.0, 0.0, 1.0 - 2.0 * stretch, -2.0 * near * stretch), Vec4::NEG_Z)
        } else {
            (Vec4::new(0.0, 0.0, 2.0, far + near) / (near - far), Vec4::W)
        };
        CameraData {
            position,
            view: Mat4::from_mat3(rotation) * Mat4::from_translation(-position),
            projection: Mat4::from_cols(x, y, z, w).transpose(),
            near,
            far,
            perspective,
            mirrored: camera.mirrored,
            size,
        }
    }

    /// The device's form: from world space centred on the eye, to clip space with z / w from 1 (near) to 0 (far).
    pub(crate) fn clip_from_offset(&self) -> Mat4 {
        let CameraData { near, far, .. } = *self;
        let mut rows = self.projection.transpose();
        rows.z_axis = match self.perspective {
            true => Vec4::new(0.0, 0.0, near / far, near) / (1.0 - near / far),
            false => Vec4::new(0.0, 0.0, 1.0, far) / (far - near),
        };
        rows.transpose() * Mat4::from_mat3(Mat3::from_mat4(self.view))
    }

    /// The corners in the world of what it sees at one distance.
    pub(crate) fn corners_at(&self, distance: f32) -> [Vec3; 4] {
        let half = if self.perspective { distance } else { 1.0 }
            / glam::vec2(self.projection.x_axis.x, self.projection.y_axis.y);
        let to_world = Mat3::from_mat4(self.view).transpose();
        let off_centre = self.projection.z_axis.truncate().truncate();
        [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]
            .map(|sign| self.position + to_world * (half * (glam::Vec2::from(sign) + off_centre)).extend(-distance))
    }

    /// The height of a pixel in the world, at a distance of 1.
    pub(crate) fn pixel_size(&self) -> f32 {
        2.0 / (self.projection.y_axis.y * self.size[1] as f32)
    }

    /// The left, right, bottom and top planes.
    pub(crate) fn sides(&self) -> Planes {
        let Mat4 { x_axis: x, y_axis: y, w_axis: w, .. } = self.clip_from_offset().transpose();
        Planes::new([w + x, w - x, w + y, w - y])
    }

    /// The near and far planes.
    pub(crate) fn ends(&self) -> Planes {
        let back = self.view.row(2).truncate();
        let (near, far) = ((-back).extend(-self.near), back.extend(self.far));
        Planes::new([near, far, near, far])
    }
}

/// Four planes around the eye, one in each lane.
pub(crate) struct Planes {
    terms: Mat4,
    magnitudes: Mat4,
}

impl Planes {
    fn new(planes: [Vec4; 4]) -> Planes {
        let terms = Mat4::from_cols(planes[0], planes[1], planes[2], planes[3]).transpose();
        Planes { terms, magnitudes: terms.abs() }
    }

    /// Whether a box, whose centre is given from the eye, is not wholly outside any plane.
    #[inline]
    pub fn touches(&self, centre: Vec3A, half_size: Vec3A) -> bool {
        let (terms, magnitudes) = (&self.terms, &self.magnitudes);
        let height = terms.x_axis * centre.x + terms.y_axis * centre.y + terms.z_axis * centre.z + terms.w_axis;
        let reach = magnitudes.x_axis * half_size.x + magnitudes.y_axis * half_size.y + magnitudes.z_axis * half_size.z;
        // A sum that overflows to NaN proves nothing.
        !(height + reach).cmplt(Vec4::ZERO).any()
    }
}
