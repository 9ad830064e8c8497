//! The built-in studio. Only the build script uses this.
//!
//! Metal shows its shape by what it reflects, so the room has a horizon, bright panels and dark flags, and no black.

use glam::Vec3A;

/// Azimuth from +Z towards +X and elevation, half the width and height, all in degrees; then the radiance.
const PANELS: [([f32; 4], [f32; 3]); 8] = [
    ([-75.0, 5.0, 16.0, 42.0], [0.07, 0.07, 0.075]),
    ([62.0, -4.0, 9.0, 38.0], [0.09, 0.09, 0.095]),
    ([185.0, 0.0, 22.0, 30.0], [0.12, 0.12, 0.13]),
    ([-24.0, 42.0, 24.0, 17.0], [3.6, 3.53, 3.42]),
    ([98.0, 16.0, 11.0, 30.0], [2.9, 2.98, 3.1]),
    ([-128.0, 20.0, 8.0, 30.0], [3.6, 3.6, 3.6]),
    ([150.0, 58.0, 24.0, 11.0], [2.2, 2.2, 2.25]),
    ([24.0, 4.0, 12.0, 16.0], [1.25, 1.24, 1.22]),
];

fn smooth(value: f32) -> f32 {
    let share = (value * 0.5 + 0.5).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub fn radiance(to: Vec3A) -> Vec3A {
    let (floor, walls) = (0.3 + 0.16 * to.y * to.y, 0.2 + 0.22 * to.y.max(0.0));
    let room = Vec3A::splat(floor + (walls - floor) * smooth((to.y + 0.12) / 0.06));
    PANELS.into_iter().fold(room, |behind, (angles, color)| {
        let [azimuth, elevation, width, height] = angles.map(f32::to_radians);
        let axis = Vec3A::new(azimuth.sin() * elevation.cos(), elevation.sin(), azimuth.cos() * elevation.cos());
        let across = Vec3A::Y.cross(axis).normalize();
        let [x, y] = [across, axis.cross(across)].map(|side| to.dot(side).atan2(to.dot(axis)).abs());
        behind.lerp(color.into(), smooth((width - x) / 0.045) * smooth((height - y) / 0.045))
    })
}
