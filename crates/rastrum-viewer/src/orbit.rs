//! A camera that turns about a point.

use std::f32::consts::FRAC_PI_2;

use rastrum::glam::{EulerRot, Quat, Vec2, Vec3};
use rastrum::{Bounds, Camera, CameraView, Projection, Scene, Transform};

/// The field of view of an orthographic camera, from which its height follows.
const FLAT_FOV: f32 = 0.5;

#[derive(Clone, Copy)]
pub(crate) struct Orbit {
    target: Vec3,
    /// Azimuth and elevation, as in [`rastrum::Framing`].
    angles: Vec2,
    distance: f32,
    fov: f32,
    is_flat: bool,
    upright: Quat,
}

impl Orbit {
    /// Stands where a view does, and turns about the point ahead that is level with the middle of `bounds`.
    pub fn from_view(scene: &Scene, view: &CameraView, bounds: Bounds) -> Orbit {
        let (eye, forward) = (Vec3::from(view.world.translation), Vec3::from(view.world.z_axis).normalize_or(Vec3::Z));
        let (upright, ahead) = (scene.up.rotation(), (bounds.centre() - eye).dot(forward).max(radius(bounds) * 0.25));
        let (fov, distance, is_flat) = match view.camera.projection {
            Projection::Perspective { fov } => (fov, ahead, false),
            Projection::Pinhole { focal, .. } => (2.0 * (0.5 / focal[1]).atan(), ahead, false),
            Projection::Orthographic { height } => (FLAT_FOV, height / 2.0 / (FLAT_FOV / 2.0).tan(), true),
        };
        let back = upright.inverse() * -forward;
        let angles = Vec2::new(back.x.atan2(back.z), back.y.clamp(-1.0, 1.0).asin());
        Orbit { target: eye + forward * ahead, angles, distance, fov, is_flat, upright }
    }

    /// An orthographic view of the same place from other angles.
    pub fn flattened(self, angles: Vec2) -> Orbit {
        Orbit { angles, is_flat: true, ..self }
    }

    /// Its right, up and back are this rotation's x, y and z.
    fn rotation(&self) -> Quat {
        self.upright * Quat::from_euler(EulerRot::YXZ, self.angles.x, -self.angles.y, 0.0)
    }

    fn height(&self) -> f32 {
        2.0 * self.distance * (self.fov / 2.0).tan()
    }

    /// An orthographic camera stands clear of `bounds`, however far it is zoomed in.
    pub fn view(&self, bounds: Bounds) -> CameraView {
        let (back, up) = (self.rotation() * Vec3::Z, self.rotation() * Vec3::Y);
        let clear = self.target.distance(bounds.centre()) + 4.0 * radius(bounds);
        let (projection, distance) = match self.is_flat {
            true => (Projection::Orthographic { height: self.height() }, clear),
            false => (Projection::Perspective { fov: self.fov }, self.distance),
        };
        CameraView::new(
            Camera { projection, ..Camera::default() },
            Transform::at(self.target + back * distance).looking_along(-back, up),
        )
    }

    /// Goes round the target by an azimuth and an elevation.
    pub fn turn(&mut self, angles: Vec2) {
        self.angles += angles;
        self.angles.y = self.angles.y.clamp(-FRAC_PI_2, FRAC_PI_2);
    }

    /// Turns where it stands.
    pub fn look(&mut self, angles: Vec2) {
        let before = self.rotation() * Vec3::Z;
        self.turn(angles);
        self.target += (before - self.rotation() * Vec3::Z) * self.distance;
    }

    /// Moves right, up and back, in heights of its view at the target.
    pub fn shift(&mut self, by: Vec3) {
        self.target += self.rotation() * by * self.height();
    }

    /// Multiplies its distance, within what `f32` can show of `bounds`.
    pub fn zoom(&mut self, factor: f32, bounds: Bounds) {
        self.distance = (self.distance * factor).clamp(radius(bounds) * 1e-5, radius(bounds) * 1e4);
    }

    /// Looks at the middle of a box, from just far enough to see all of it.
    pub fn frame(&mut self, bounds: Bounds, aspect: f32) {
        let (inverse, retreat) = (self.rotation().inverse(), 1.1 / (self.fov / 2.0).tan());
        let needed = |corner: Vec3| {
            let offset = inverse * (corner - bounds.centre());
            (offset.x.abs() / aspect).max(offset.y.abs()) * retreat + if self.is_flat { 0.0 } else { offset.z }
        };
        (self.target, self.distance) =
            (bounds.centre(), bounds.corners().map(needed).into_iter().fold(radius(bounds) * 1e-3, f32::max));
    }
}

fn radius(bounds: Bounds) -> f32 {
    Some(bounds.half_size().length()).filter(|radius| radius.is_normal()).unwrap_or(1.0)
}
