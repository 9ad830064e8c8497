//! `transforms.json`, as instant-ngp and nerfstudio read it.

use glam::{DMat4, DVec3};
use serde_json::{Value, json};

use super::Dataset;
use super::layout::ViewFiles;
use super::views::Rig;

pub(super) const TRANSFORMS_NAME: &str = "transforms.json";
/// Not `mask_path`: nerfstudio ignores every pixel outside that mask, and so would never learn the empty space.
const SILHOUETTE_KEY: &str = "silhouette_path";

pub(super) fn get_view_files(view: usize) -> ViewFiles {
    let [color, depth, normals, mask] =
        ["images", "depth", "normals", "masks"].map(|directory| format!("{directory}/{view:04}.png").into());
    ViewFiles { color, depth, normals, masks: vec![mask] }
}

pub(super) fn describe_cameras(rig: &Rig) -> Value {
    let describe_frame = |(view, camera): (usize, &crate::CalibratedCamera)| {
        let ViewFiles { color, depth, normals, masks } = get_view_files(view);
        let rows = DMat4::from(camera.camera_to_world).transpose().to_cols_array_2d();
        json!({
            "file_path": color,
            "depth_path": depth,
            "depth_file_path": depth,
            "normal_file_path": normals,
            SILHOUETTE_KEY: masks[0],
            "transform_matrix": rows,
        })
    };
    let crate::CalibratedCamera { size: [width, height], focal, centre, .. } = rig.cameras[0];
    let compute_angle = |pixels: u32, focal: f64| 2.0 * (f64::from(pixels) / 2.0 / focal).atan();
    // Here whole numbers are the corners of pixels.
    let mut transforms = json!({
        "camera_model": "OPENCV",
        "camera_angle_x": compute_angle(width, focal.x),
        "camera_angle_y": compute_angle(height, focal.y),
        "w": width,
        "h": height,
        "fl_x": focal.x,
        "fl_y": focal.y,
        "cx": centre.x + 0.5,
        "cy": centre.y + 0.5,
        "integer_depth_scale": rig.depth_step,
        "frames": rig.cameras.iter().enumerate().map(describe_frame).collect::<Value>(),
    });
    set_unit_cube(&mut transforms, rig.centre, rig.radius);
    transforms
}

/// Adds the mapping `position * scale + offset`, with which instant-ngp takes the model's bounding sphere into the unit
/// cube that it trains in.
fn set_unit_cube(transforms: &mut Value, centre: DVec3, radius: f64) {
    let scale = 0.5 / radius;
    transforms["scale"] = json!(scale);
    transforms["offset"] = json!((0.5 - centre * scale).to_array());
    transforms["aabb_scale"] = json!(1);
}

/// Upgrades the contents of a `transforms.json` from version 1 of the format.
pub(super) fn upgrade_transforms(dataset: &Dataset, transforms: &mut Value) {
    let Some(frames) = transforms.get_mut("frames").and_then(Value::as_array_mut) else { return };
    for frame in frames.iter_mut().filter_map(Value::as_object_mut) {
        if let Some(path) = frame.remove("mask_path") {
            frame.insert(SILHOUETTE_KEY.to_owned(), path);
        }
    }
    // Every camera is at `centre + back * distance`, so any two give the bounding sphere.
    let read_pose = |frame: &Value| {
        let rows = serde_json::from_value(frame["transform_matrix"].clone()).ok()?;
        Some(DMat4::from_cols_array_2d(&rows).transpose())
    };
    if let [first, second, ..] = &frames[..]
        && let Some((first, second)) = read_pose(first).zip(read_pose(second))
    {
        let distance = first.w_axis.distance(second.w_axis) / first.z_axis.distance(second.z_axis);
        let centre = (first.w_axis - first.z_axis * distance).truncate();
        set_unit_cube(transforms, centre, distance * Rig::compute_radius_over_distance(dataset));
    }
}
