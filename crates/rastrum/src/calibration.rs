//! Cameras as computer vision describes them.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use crate::{Camera, CameraView, Projection, Scene};

/// From OpenGL's camera axes, with y up and z back, to OpenCV's, with y down and z forward; and back again.
const FLIP: DAffine3 =
    DAffine3 { matrix3: DMat3::from_diagonal(DVec3::new(1.0, -1.0, -1.0)), translation: DVec3::ZERO };

/// A pinhole camera and its pose, in the coordinates of the scene's file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CalibratedCamera {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The focal lengths in pixels.
    pub focal: DVec2,
    /// The principal point. As in OpenCV, whole numbers are the centres of pixels.
    pub centre: DVec2,
    /// The pose as in OpenGL and NeRF: the camera looks down its -z, with y up.
    pub camera_to_world: DAffine3,
}

impl CalibratedCamera {
    /// With square pixels, a central axis and a vertical field of view in radians.
    pub fn from_opengl(camera_to_world: DAffine3, size: [u32; 2], fov: f64) -> CalibratedCamera {
        let pixels = DVec2::from(size.map(f64::from));
        CalibratedCamera {
            size,
            focal: DVec2::splat(pixels.y / 2.0 / (fov / 2.0).tan()),
            centre: (pixels - 1.0) / 2.0,
            camera_to_world,
        }
    }

    /// From OpenCV's intrinsics and extrinsics.
    pub fn from_opencv(focal: DVec2, centre: DVec2, world_to_camera: DAffine3, size: [u32; 2]) -> CalibratedCamera {
        CalibratedCamera { size, focal, centre, camera_to_world: world_to_camera.inverse() * FLIP }
    }

    /// The pose of a camera at `eye` that looks along `direction`.
    pub fn pose(eye: DVec3, direction: DVec3, up: DVec3) -> DAffine3 {
        let (back, up) = (-direction.normalize(), up.normalize());
        // Straight along `up`, the same turn as any other camera's.
        let usual = || crate::Transform::IDENTITY.looking_along(-back.as_vec3(), up.as_vec3()).left().as_dvec3();
        let right = Some(up.cross(back))
            .filter(|side| side.length() > 1e-6)
            .unwrap_or_else(usual)
            .reject_from(back)
            .normalize();
        DAffine3::from_cols(right, back.cross(right), back, eye)
    }

    /// The calibration of one of a scene's views, unless it is orthographic.
    pub fn of(scene: &Scene, view: &CameraView, size: [u32; 2]) -> Option<CalibratedCamera> {
        let [up, forward, eye] =
            [view.world.y_axis, view.world.z_axis, view.world.translation].map(|axis| axis.as_dvec3());
        let (camera_to_world, pixels) = (Self::pose(eye + scene.origin, forward, up), DVec2::from(size.map(f64::from)));
        match view.camera.projection {
            Projection::Perspective { fov } => Some(Self::from_opengl(camera_to_world, size, fov.into())),
            Projection::Pinhole { focal, centre } => {
                let [focal, centre] = [focal, centre].map(|share| DVec2::from(share.map(f64::from)) * pixels);
                Some(CalibratedCamera { size, focal, centre: centre - 0.5, camera_to_world })
            }
            Projection::Orthographic { .. } => None,
        }
    }

    /// OpenCV's K, row by row.
    pub fn intrinsics(&self) -> [[f64; 3]; 3] {
        [[self.focal.x, 0.0, self.centre.x], [0.0, self.focal.y, self.centre.y], [0.0, 0.0, 1.0]]
    }

    /// OpenCV's extrinsics: the camera looks along its +z, with y down.
    pub fn world_to_camera(&self) -> DAffine3 {
        FLIP * self.camera_to_world.inverse()
    }

    /// The view to render. All but the lens is as `camera` says.
    pub fn view(&self, scene: &Scene, camera: Camera) -> CameraView {
        let pixels = DVec2::from(self.size.map(f64::from));
        let [focal, centre] = [self.focal, self.centre + 0.5].map(|value| (value / pixels).as_vec2().to_array());
        let DAffine3 { matrix3: axes, translation } = self.camera_to_world;
        let world =
            DAffine3::from_cols(-axes.x_axis, axes.y_axis, -axes.z_axis, translation - scene.origin).as_affine3a();
        CameraView {
            name: "camera".into(),
            camera: Camera { projection: Projection::Pinhole { focal, centre }, ..camera },
            world,
        }
    }

    /// The place in the world of each pixel of a depth image whose depth is finite and positive, in row order.
    ///
    /// With `ortho_height`, the image is that of an orthographic camera of this pose and size.
    pub fn points(&self, depth: &[f32], ortho_height: Option<f64>) -> impl Iterator<Item = DVec3> {
        let (to_world, width, pixels) =
            (self.camera_to_world * FLIP, self.size[0] as usize, DVec2::from(self.size.map(f64::from)));
        depth.iter().enumerate().filter(|(_, depth)| depth.is_finite() && **depth > 0.0).map(move |(index, &depth)| {
            let (pixel, depth) = (DVec2::new((index % width) as f64, (index / width) as f64), f64::from(depth));
            let aside = match ortho_height {
                Some(height) => (pixel + 0.5 - pixels / 2.0) * (height / pixels.y),
                None => (pixel - self.centre) / self.focal * depth,
            };
            to_world.transform_point3(aside.extend(depth))
        })
    }
}
