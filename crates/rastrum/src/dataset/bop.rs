//! The BOP layout. Lengths are millimetres, and a model stands with Z up and the middle of its box at the origin.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use glam::{DAffine3, DQuat, DVec3, Vec3};
use image::DynamicImage;
use image::codecs::png::PngDecoder;
use serde_json::{Map, Value, json};

use super::diameter::diameter;
use super::layout::ViewFiles;
use super::manifest::ModelRecord;
use super::views::Rig;
use super::{Dataset, DatasetEntry, DatasetError, read_json, save_json};
use crate::{Attribute, Bounds, Budget, Format, ImageFiles, Mesh, Model, UpAxis, WritePolicy, remove_stale_files};

pub(super) const SCENES_DIRECTORY: &str = "train";
pub(super) const MESHES_DIRECTORY: &str = "models";
pub(super) const CAMERA_NAME: &str = "camera.json";
pub(super) const SILHOUETTES_NAME: &str = "scene_gt_info.json";
const CAMERAS_NAME: &str = "scene_camera.json";
const POSES_NAME: &str = "scene_gt.json";
/// A model's part of `models_info.json`, which is put together at the end.
const MODEL_INFO_NAME: &str = "model_info.json";
pub(super) const METADATA_NAMES: [&str; 4] = [SILHOUETTES_NAME, CAMERAS_NAME, POSES_NAME, MODEL_INFO_NAME];

/// The memory that exporting takes for each vertex and each triangle of each instance, in growing arrays.
const EXPORT_BYTES_PER_VERTEX: u64 = 120;
const EXPORT_BYTES_PER_TRIANGLE: u64 = 60;

pub(super) fn get_view_files(view: usize) -> ViewFiles {
    let [color, depth, normals] =
        ["rgb", "depth", "normal"].map(|directory| format!("{directory}/{view:06}.png").into());
    let masks = ["mask", "mask_visib"].map(|directory| format!("{directory}/{view:06}_000000.png").into());
    ViewFiles { color, depth, normals, masks: masks.into() }
}

pub(super) fn get_mesh_path(dataset: &Dataset, entry: &DatasetEntry) -> PathBuf {
    dataset.output_directory.join(MESHES_DIRECTORY).join(format!("obj_{:06}.ply", entry.number))
}

/// Returns one entry of `scene_gt_info.json`. The model is alone and wholly in view, so all of it is visible.
pub(super) fn describe_silhouette(mask: &[u8], width: usize) -> Value {
    let mut pixel_count = 0;
    let mut min = [i64::MAX; 2];
    let mut max = [0; 2];
    for (index, _) in mask.iter().enumerate().filter(|(_, level)| **level != 0) {
        let pixel = [index % width, index / width].map(|coordinate| coordinate as i64);
        pixel_count += 1;
        min = [0, 1].map(|axis| min[axis].min(pixel[axis]));
        max = [0, 1].map(|axis| max[axis].max(pixel[axis]));
    }
    // bop_toolkit's `calc_2d_bbox` measures from the first pixel to the last, so a single pixel has a size of 0.
    let bbox = if pixel_count == 0 { [-1; 4] } else { [min[0], min[1], max[0] - min[0], max[1] - min[1]] };
    json!([{
        "bbox_obj": bbox,
        "bbox_visib": bbox,
        "px_count_all": pixel_count,
        "px_count_valid": pixel_count,
        "px_count_visib": pixel_count,
        "visib_fract": f64::from(pixel_count.min(1)),
    }])
}

/// Describes the silhouette of a view that was written earlier into the model's `directory`.
pub(super) fn read_silhouette(directory: &Path, view: usize) -> Result<Value, DatasetError> {
    let path = directory.join(&get_view_files(view).masks[0]);
    let decode_mask = || DynamicImage::from_decoder(PngDecoder::new(BufReader::new(File::open(&path)?))?);
    let mask = decode_mask().map_err(|error| DatasetError::Read { path, error: io::Error::other(error) })?.into_luma8();
    Ok(describe_silhouette(&mask, mask.width() as usize))
}

pub(super) fn index_by_view(values: Vec<Value>) -> Map<String, Value> {
    values.into_iter().enumerate().map(|(view, value)| (view.to_string(), value)).collect()
}

/// One model with its cameras.
pub(super) struct BopScene<'a> {
    pub dataset: &'a Dataset,
    pub entry: &'a DatasetEntry,
    pub model: &'a Model,
    pub rig: &'a Rig,
}

impl BopScene<'_> {
    /// Adds the model's JSON files and its mesh to `files`.
    pub fn add_metadata(
        &self,
        files: &ImageFiles,
        silhouettes: Vec<Value>,
        budget: &Budget,
    ) -> Result<(), DatasetError> {
        let BopScene { dataset, entry, model, rig } = *self;
        let scale = dataset.millimetres_per_unit.unwrap_or(if model.format == Format::Stl { 1.0 } else { 1000.0 });
        let rotation = match model.scene.up {
            UpAxis::Y => DQuat::from_rotation_x(-std::f64::consts::FRAC_PI_2),
            UpAxis::Z => DQuat::IDENTITY,
        };
        let to_world = DAffine3::from_rotation_translation(rotation, rig.centre);
        let from_scene = DAffine3::from_scale(DVec3::splat(scale))
            * to_world.inverse()
            * DAffine3::from_translation(model.scene.origin);
        let directory = dataset.get_model_directory(entry);
        files.add_json(&directory.join(MODEL_INFO_NAME), &self.add_mesh(files, from_scene, budget)?)?;

        let split_pose =
            |pose: DAffine3| (pose.matrix3.transpose().to_cols_array(), (pose.translation * scale).to_array());
        let mut cameras = Vec::new();
        let mut poses = Vec::new();
        for camera in &rig.cameras {
            let (rotation, translation) = split_pose(camera.world_to_camera());
            cameras.push(json!({
                "cam_K": camera.intrinsics().as_flattened(),
                "depth_scale": rig.depth_step * scale,
                "cam_R_w2c": rotation,
                "cam_t_w2c": translation,
            }));
            let (rotation, translation) = split_pose(camera.world_to_camera() * to_world);
            poses.push(json!([{ "cam_R_m2c": rotation, "cam_t_m2c": translation, "obj_id": entry.number }]));
        }
        for (name, values) in [(CAMERAS_NAME, cameras), (POSES_NAME, poses), (SILHOUETTES_NAME, silhouettes)] {
            files.add_json(&directory.join(name), &index_by_view(values))?;
        }
        Ok(())
    }

    /// Adds the posed model as one text PLY with normals, and returns its entry of `models_info.json`.
    fn add_mesh(&self, files: &ImageFiles, from_scene: DAffine3, budget: &Budget) -> Result<Value, DatasetError> {
        let scene = &self.model.scene;
        let mut merged = MergedMesh::default();
        let mut reservation = budget.create_reservation();
        for (_, object, world) in scene.active_objects() {
            let enabled = object.renderers.iter().filter(|renderer| renderer.enabled);
            for mesh in enabled.filter_map(|renderer| scene.assets.meshes.get(renderer.mesh)) {
                let bytes = mesh.positions().len() as u64 * EXPORT_BYTES_PER_VERTEX
                    + mesh.triangles().len() as u64 * EXPORT_BYTES_PER_TRIANGLE;
                reservation.grow(bytes, "the exported mesh")?;
                merged.append_mesh(mesh, from_scene * world.as_daffine3());
            }
        }
        files.add_with(&get_mesh_path(self.dataset, self.entry), |out| Ok(merged.write_ply(out)?))?;
        let bounds = Bounds::of(merged.used_points.iter().copied());
        let (min, size) = bounds.map(|bounds| (bounds.min, bounds.max - bounds.min)).unwrap_or_default();
        Ok(json!({
            "diameter": diameter(&mut merged.used_points),
            "min_x": min.x,
            "min_y": min.y,
            "min_z": min.z,
            "size_x": size.x,
            "size_y": size.y,
            "size_z": size.z,
        }))
    }
}

/// All of a model's instances in one space, without the vertices that are not finite or the faces that use them.
#[derive(Default)]
struct MergedMesh {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    /// Counter-clockwise.
    faces: Vec<[usize; 3]>,
    /// The positions that are drawn.
    used_points: Vec<Vec3>,
}

impl MergedMesh {
    fn append_mesh(&mut self, mesh: &Mesh, matrix: DAffine3) {
        let add_normals = || {
            let blank = mesh.clone().with(Attribute::Normal, vec![[0.0; 3]; mesh.positions().len()]).ok()?;
            crate::reshaped(&blank, mesh.positions().to_vec()).ok()
        };
        let with_normals = mesh.attribute(Attribute::Normal).is_none().then(add_normals).flatten();
        let normals = with_normals.as_ref().unwrap_or(mesh).attribute(Attribute::Normal);
        let normals: &[[f32; 3]] = normals.map_or(&[], |(values, _)| values.as_chunks().0);
        let normal_matrix = matrix.matrix3.inverse().transpose();
        let transform_point = |point: Vec3| matrix.transform_point3(point.as_dvec3()).as_vec3();

        let append_vertex = |(&position, &normal): (&[f32; 3], &[f32; 3])| {
            let position = Some(transform_point(position.into())).filter(|position| position.is_finite())?;
            self.positions.push(position);
            self.normals.push((normal_matrix * Vec3::from(normal).as_dvec3()).normalize_or_zero().as_vec3());
            Some(self.positions.len() - 1)
        };
        let merged_indices: Vec<Option<usize>> = mesh.positions().iter().zip(normals).map(append_vertex).collect();
        let is_mirrored = matrix.matrix3.determinant() < 0.0;
        for triangle in mesh.triangles() {
            if let [Some(a), Some(b), Some(c)] = triangle.map(|index| merged_indices[index as usize]) {
                self.faces.push(if is_mirrored { [a, b, c] } else { [a, c, b] });
            }
        }
        self.used_points.extend(mesh.points().map(transform_point).filter(|point| point.is_finite()));
    }

    fn write_ply(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "ply\nformat ascii 1.0\nelement vertex {}", self.positions.len())?;
        ["x", "y", "z", "nx", "ny", "nz"].iter().try_for_each(|name| writeln!(out, "property float {name}"))?;
        writeln!(out, "element face {}\nproperty list uchar int vertex_indices\nend_header", self.faces.len())?;
        for (position, normal) in self.positions.iter().zip(&self.normals) {
            writeln!(
                out,
                "{} {} {} {:.5} {:.5} {:.5}",
                position.x, position.y, position.z, normal.x, normal.y, normal.z
            )?;
        }
        self.faces.iter().try_for_each(|[a, b, c]| writeln!(out, "3 {a} {b} {c}"))
    }
}

/// Writes `models_info.json` and `camera.json` for the models that are finished.
pub(super) fn write_summary(
    dataset: &Dataset,
    records: &[ModelRecord],
    policy: &WritePolicy,
) -> Result<(), DatasetError> {
    let mut models_info = Map::new();
    let mut first_cameras: Vec<Value> = Vec::new();
    for ModelRecord { entry, .. } in records {
        if dataset.has_metadata(entry)? {
            let directory = dataset.get_model_directory(entry);
            models_info.insert(entry.number.to_string(), read_json(&directory.join(MODEL_INFO_NAME))?);
            first_cameras.push(read_json::<FirstCamera>(&directory.join(CAMERAS_NAME))?.camera);
        }
    }
    let Some(first) = first_cameras.first() else { return Ok(()) };
    let meshes_directory = dataset.output_directory.join(MESHES_DIRECTORY);
    remove_stale_files(&meshes_directory);
    save_json(policy, &meshes_directory.join("models_info.json"), &models_info)?;

    let intrinsics = &first["cam_K"];
    let [width, height] = dataset.size;
    let mut camera = json!({
        "fx": intrinsics[0],
        "fy": intrinsics[4],
        "cx": intrinsics[2],
        "cy": intrinsics[5],
        "width": width,
        "height": height,
    });
    // Each scene's scale suits its model's size. bop_toolkit takes it from `scene_camera.json`, and this key is optional.
    if first_cameras.iter().all(|other| other["depth_scale"] == first["depth_scale"]) {
        camera["depth_scale"] = first["depth_scale"].clone();
    }
    Ok(save_json(policy, &dataset.output_directory.join(CAMERA_NAME), &camera)?)
}

/// The part of `scene_camera.json` that is the same for all of a model's views.
#[derive(serde::Deserialize)]
struct FirstCamera {
    #[serde(rename = "0")]
    camera: Value,
}
