//! Placing a camera so that it sees a whole scene.

use glam::{Mat3A, Quat, Vec2, Vec3, Vec3A};

use crate::scene::placed_points;
use crate::{Bounds, Camera, CameraView, Projection, Scene, Transform};

/// Views of one point from one distance, which grows until everything that it is shown fits. It keeps the camera
/// steady through a turntable or an animation.
///
/// Angles are radians about the scene's up axis. At zero the camera faces the model's front; a positive azimuth moves
/// it towards +X, and a positive elevation up.
#[derive(Clone, Debug)]
pub struct Framing {
    /// The share of the picture, from its middle to its edge, that the scene reaches. It starts at 0.9.
    pub fill: f32,
    camera: Camera,
    aspect: f32,
    up: Quat,
    centre: Vec3,
    extent: f32,
    /// Half the height of an orthographic view, and the distance.
    needed: Vec2,
}

impl Framing {
    /// Looks at the middle of `bounds`, for pictures of `size`.
    pub fn new(scene: &Scene, bounds: Option<Bounds>, camera: Camera, size: [u32; 2]) -> Framing {
        let extent =
            bounds.map(|bounds| bounds.half_size().max_element()).filter(|&extent| extent > 0.0).unwrap_or(1.0);
        Framing {
            fill: 0.9,
            camera,
            aspect: size[0] as f32 / size[1] as f32,
            up: scene.up.rotation(),
            centre: bounds.map_or(Vec3::ZERO, |bounds| bounds.centre()),
            extent,
            needed: Vec2::splat(extent * 1e-3),
        }
    }

    /// The camera's backward and upward axes.
    fn axes(&self, azimuth: f32, elevation: f32) -> [Vec3; 2] {
        let (level, (sine, cosine)) = (Vec3::new(azimuth.sin(), 0.0, azimuth.cos()), elevation.sin_cos());
        [self.up * (level * cosine + Vec3::Y * sine), self.up * (Vec3::Y * cosine - level * sine)]
    }

    /// Backs away until the scene, as it is now, fits when seen from there.
    pub fn fit(&mut self, scene: &Scene, azimuth: f32, elevation: f32) {
        let [back, up] = self.axes(azimuth, elevation);
        let (right, &Framing { centre, extent, mut needed, .. }) = (up.cross(back) / self.aspect, &*self);
        // How far back the eye must be for each unit that a point lies off the axis.
        let retreat = match self.camera.projection {
            Projection::Perspective { fov } => 1.0 / (fov / 2.0).tan(),
            Projection::Pinhole { focal: [x, y], .. } => 2.0 * y.max(x * self.aspect),
            Projection::Orthographic { .. } => 0.0,
        };
        let axes = Mat3A::from_cols(right.into(), up.into(), back.into()).transpose();
        let (centre, widen) = (Vec3A::from(centre), 1.0 / self.fill);
        let include = |needed: Vec2, point: Vec3A| {
            let offset = axes * (point - centre);
            let half_height = offset.x.abs().max(offset.y.abs()) * widen;
            needed.max(Vec2::new(half_height, offset.z + (half_height * retreat).max(extent * 0.5)))
        };
        for (mesh, world) in scene.placed_meshes() {
            // If the corners of its box fit, so does the mesh.
            let corners = mesh.bounds().into_iter().flat_map(|bounds| bounds.corners());
            if corners.map(|corner| world.transform_point3a(corner.into())).fold(needed, include) != needed {
                needed = placed_points(mesh, world).fold(needed, include);
            }
        }
        self.needed = needed;
    }

    /// The view from there. An orthographic camera gets the height that fits.
    pub fn view(&self, azimuth: f32, elevation: f32) -> CameraView {
        let ([back, up], mut camera) = (self.axes(azimuth, elevation), self.camera.clone());
        if let Projection::Orthographic { height } = &mut camera.projection {
            *height = 2.0 * self.needed.x;
        }
        CameraView::new(camera, Transform::at(self.centre + back * self.needed.y).looking_along(-back, up))
    }
}

impl CameraView {
    /// A view of the middle of the scene from just far enough that all of it fits a picture of `size`. See [`Framing`].
    pub fn orbit(scene: &Scene, camera: Camera, azimuth: f32, elevation: f32, size: [u32; 2]) -> CameraView {
        let mut framing = Framing::new(scene, scene.bounds(), camera, size);
        framing.fit(scene, azimuth, elevation);
        framing.view(azimuth, elevation)
    }
}
