//! Scenes. Renders share one; a change waits for them, and lets other Python threads run meanwhile.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use numpy::{Element, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rastrum::glam::DVec3;
use rastrum::*;

use crate::camera::{Calibration, calibration};
use crate::forking::between_forks;
use crate::limits::{Limits, convert_import_error, reserve_default_memory, run_interruptibly};
use crate::objects::{AddedObject, Key, Objects, Placement};
use crate::{Rows, choice, invalid, material, rows};

#[pyclass(frozen, module = "rastrum._native")]
pub struct Scene {
    objects: RwLock<Objects>,
    cameras: Vec<ModelCamera>,
}

#[derive(FromPyObject)]
pub enum ModelSource {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

/// The keywords of `rastrum.load`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct LoadArguments {
    strict: bool,
    asset_root: Option<PathBuf>,
    no_external_files: bool,
    allow_empty: bool,
    variant: Option<String>,
    crease_degrees: f32,
}

/// A mesh is built from up to this many copies of each of the caller's arrays.
const ARRAY_COPY_COUNT: usize = 2;

type Floats<'py> = PyReadonlyArray2<'py, f32>;
type Points<'py> = PyReadonlyArray2<'py, f64>;
/// The orthographic height, near and far, the background and the layers.
type Lens = ([Option<f32>; 3], [u8; 4], u32);

fn points(array: Points) -> PyResult<Vec<DVec3>> {
    reserve_default_memory(ARRAY_COPY_COUNT * array.len() * size_of::<f64>(), "the vertices")?;
    Ok(array.as_slice()?.as_chunks().0.iter().copied().map(DVec3::from_array).collect())
}

fn list<T: Element + Copy, const N: usize>(array: Option<PyReadonlyArray2<T>>) -> PyResult<Vec<[T; N]>> {
    let Some(array) = array else { return Ok(Vec::new()) };
    reserve_default_memory(ARRAY_COPY_COUNT * array.len() * size_of::<T>(), "the mesh")?;
    Ok(array.as_slice()?.as_chunks().0.to_vec())
}

impl Scene {
    fn edit<R: Send>(&self, py: Python, change: impl FnOnce(&mut Objects) -> PyResult<R> + Send) -> PyResult<R> {
        between_forks(py, || change(&mut self.objects.write().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn look<R: Send>(&self, py: Python, look: impl FnOnce(&rastrum::Scene) -> PyResult<R> + Send) -> PyResult<R> {
        between_forks(py, || look(&self.objects.read().unwrap_or_else(PoisonError::into_inner).scene))
    }

    fn add_drawn(
        &self,
        py: Python,
        place: Placement,
        (mesh, pivot): (Mesh, DVec3),
        material: &material::Material,
    ) -> PyResult<AddedObject> {
        self.edit(py, |all| {
            let mesh = all.scene.assets.meshes.add(mesh);
            let object = Object::new("").with_mesh(mesh, all.material(material));
            all.add(place, object, pivot)
        })
    }
}

#[pymethods]
impl Scene {
    #[new]
    fn new() -> Scene {
        Scene { objects: RwLock::default(), cameras: Vec::new() }
    }

    #[staticmethod]
    fn load(
        py: Python,
        source: ModelSource,
        arguments: LoadArguments,
        limits: &Limits,
    ) -> PyResult<(Scene, Vec<String>)> {
        let LoadArguments { strict, asset_root, no_external_files, allow_empty, variant, crease_degrees } = arguments;
        let Model { scene, cameras, warnings, .. } = run_interruptibly(|cancellation| {
            let options = LoadOptions {
                strict,
                asset_root,
                no_external_files,
                allow_empty,
                variant,
                crease_angle: Some(crease_degrees.to_radians()),
                limits: limits.get_overrides().get_import_limits(),
                budget: limits.create_budget(cancellation),
                ..LoadOptions::default()
            };
            let model = py.detach(|| match source {
                ModelSource::Bytes(bytes) => Model::from_bytes("the bytes", &bytes, &options),
                ModelSource::Path(path) => Model::load(path, &options),
            });
            model.map_err(convert_import_error)
        })?;
        Ok((Scene { objects: RwLock::new(Objects::new(scene)), cameras }, warnings))
    }

    fn add_scene(
        &self,
        py: Python,
        place: Placement,
        other: &Scene,
        material: Option<&material::Material>,
    ) -> PyResult<AddedObject> {
        let (other, layer) = (other.look(py, |scene| Ok(scene.clone()))?, place.4);
        self.edit(py, |all| {
            let added @ AddedObject { id, handle } = all.add(place, Object::new(""), other.origin)?;
            let mut prefab = all.scene.adopt(&other);
            prefab.objects.iter_mut().for_each(|(_, object)| (object.id, object.layer) = (id, layer));
            all.scene.instantiate(&prefab, handle).map_err(invalid)?;
            material.into_iter().for_each(|material| all.set_material(handle, material));
            Ok(added)
        })
    }

    fn add_mesh(
        &self,
        py: Python,
        place: Placement,
        shape: (Points, PyReadonlyArray2<u32>),
        attributes: [Option<Floats>; 3],
        crease_degrees: f32,
        material: &material::Material,
    ) -> PyResult<AddedObject> {
        let ((vertices, faces), [normals, uvs, colors]) = (shape, attributes);
        let (positions, pivot) = recentre(points(vertices)?);
        let arrays = MeshArrays {
            positions,
            triangles: list(Some(faces))?,
            normals: list(normals)?,
            uvs: list(uvs)?,
            colors: list(colors)?,
        };
        let tangents = material.plain.value.anisotropy > 0.0
            || material.maps.iter().any(|map| matches!(map.0, MapKind::Normal | MapKind::ClearcoatNormal));
        let built = py.detach(|| arrays.into_mesh(crease_degrees.to_radians(), tangents, Budget::default()));
        self.add_drawn(py, place, (built.map_err(convert_import_error)?, pivot), material)
    }

    fn add_strokes(
        &self,
        py: Python,
        place: Placement,
        vertices: Points,
        segments: Option<PyReadonlyArray2<u32>>,
        colors: Option<Floats>,
        material: &material::Material,
    ) -> PyResult<AddedObject> {
        let (positions, pivot) = recentre(points(vertices)?);
        let mut mesh = if segments.is_some() {
            Mesh::lines(positions, list(segments)?).map_err(invalid)?
        } else {
            Mesh::point_cloud(positions)
        };
        if colors.is_some() {
            mesh = mesh.with(Attribute::Color, list::<_, 4>(colors)?).map_err(invalid)?;
        }
        self.add_drawn(py, place, (mesh, pivot), material)
    }

    fn add_shape(
        &self,
        py: Python,
        place: Placement,
        shape: &str,
        material: &material::Material,
    ) -> PyResult<AddedObject> {
        let make: fn() -> Mesh = choice(
            "shape",
            shape,
            &[("cube", Mesh::cube as _), ("sphere", Mesh::sphere as _), ("plane", Mesh::plane as _)],
        )?;
        self.add_drawn(py, place, (make(), DVec3::ZERO), material)
    }

    fn add_copy(&self, py: Python, place: Placement, of: Option<Key>) -> PyResult<AddedObject> {
        self.edit(py, |all| {
            let Some(of) = of else { return all.add(place, Object::new(""), DVec3::ZERO) };
            let (original, renderers) = all.object(&of).map(|(handle, object)| (handle, object.renderers.clone()))?;
            if renderers.is_empty() {
                return Err(invalid("of has no mesh of its own; add a model again with add_model"));
            }
            all.add(place, Object { renderers, ..Object::new("") }, all.pivot(Some(original)))
        })
    }

    fn add_light(
        &self,
        py: Python,
        place: Placement,
        kind: &str,
        emission: ([f32; 3], f32, Option<f32>),
        cone_degrees: [f32; 2],
    ) -> PyResult<AddedObject> {
        let ((color, intensity, range), [inner, outer]) = (emission, cone_degrees);
        let spot = LightKind::Spot { inner_angle: inner.to_radians(), outer_angle: outer.to_radians() };
        let kind = choice(
            "kind",
            kind,
            &[("directional", LightKind::Directional), ("point", LightKind::Point), ("spot", spot)],
        )?;
        let light = Light { color: color.into(), range, ..Light::new(kind, intensity) };
        // As in glTF and OpenGL it shines down the pose's -z, so it goes on a child that is turned round.
        let turned = Object::new("").with_light(light).with_transform(Transform::IDENTITY.rotated([
            0.0,
            std::f32::consts::PI,
            0.0,
        ]));
        self.edit(py, |all| {
            let added @ AddedObject { id, handle } = all.add(place, Object::new(""), DVec3::ZERO)?;
            all.scene.add_child(handle, Object { id, ..turned }).map(|_| added).map_err(invalid)
        })
    }

    fn set_poses(&self, py: Python, objects: Vec<Key>, poses: PyReadonlyArray3<f64>) -> PyResult<()> {
        let poses = bytemuck::cast_slice(poses.as_slice()?);
        self.edit(py, |all| all.set_poses(&objects, poses))
    }

    fn pose(&self, py: Python, object: Key) -> PyResult<Rows> {
        self.edit(py, |all| all.pose(&object).map(rows))
    }

    fn update_vertices(&self, py: Python, object: Key, vertices: Points) -> PyResult<()> {
        let mut points = points(vertices)?;
        self.edit(py, |all| {
            let pivot = all.find(&object).map(|handle| all.pivot(Some(handle)))?;
            points.iter_mut().for_each(|point| *point -= pivot);
            let [MeshRenderer { mesh: handle, .. }] = all.object(&object)?.1.renderers[..] else {
                return Err(invalid("object must have exactly one mesh"));
            };
            let mesh = all.scene.assets.meshes.get(handle).ok_or_else(|| invalid("object has no mesh"))?;
            let mesh = replace_source_positions(mesh, &points).map_err(invalid)?;
            *all.scene.assets.meshes.get_mut(handle).expect("it was just found") = mesh;
            Ok(())
        })
    }

    fn set_material(&self, py: Python, object: Key, material: &material::Material) -> PyResult<()> {
        self.edit(py, |all| all.find(&object).map(|handle| all.set_material(handle, material)))
    }

    fn set_visible(&self, py: Python, object: Key, visible: bool) -> PyResult<()> {
        self.edit(py, |all| {
            let handle = all.find(&object)?;
            all.scene.object_mut(handle).expect("it was just found").active = visible;
            Ok(())
        })
    }

    fn set_id(&self, py: Python, object: Key, id: u32) -> PyResult<()> {
        self.edit(py, |all| {
            let handle = all.find(&object)?;
            all.change_all(handle, |object| object.id = id);
            all.scene.set_id(handle, id).map_err(invalid)
        })
    }

    fn remove(&self, py: Python, objects: Vec<Key>) -> PyResult<()> {
        self.edit(py, |all| {
            let handles: Vec<ObjectHandle> = objects.iter().map(|key| all.find(key)).collect::<PyResult<_>>()?;
            handles.into_iter().for_each(|handle| drop(all.scene.remove(handle)));
            all.remove_unused();
            Ok(())
        })
    }

    fn names(&self, py: Python) -> PyResult<BTreeMap<u32, String>> {
        self.look(py, |scene| {
            let mut names = BTreeMap::new();
            scene.objects().for_each(|(_, object)| _ = names.entry(object.id).or_insert_with(|| object.name.clone()));
            Ok(names)
        })
    }

    fn bounds(&self, py: Python) -> PyResult<Option<[[f64; 3]; 2]>> {
        self.look(py, |scene| {
            Ok(scene
                .bounds()
                .map(|bounds| [bounds.min, bounds.max].map(|corner| (corner.as_dvec3() + scene.origin).into())))
        })
    }

    fn animations(&self, py: Python) -> PyResult<Vec<(String, f32)>> {
        self.look(py, |scene| {
            Ok(scene.animations.iter().map(|animation| (animation.name.clone(), animation.duration())).collect())
        })
    }

    fn animate(&self, py: Python, animations: Vec<usize>, time: f32) -> PyResult<()> {
        self.edit(py, |all| {
            all.scene.animate(animations, time);
            Ok(())
        })
    }

    fn set_environment(
        &self,
        py: Python,
        map: Option<&material::Environment>,
        studio: bool,
        degrees: f32,
        intensity: f32,
    ) -> PyResult<()> {
        let built_in = if studio { Environment::Studio } else { Environment::None };
        self.edit(py, |Objects { scene, .. }| {
            scene.environment = map.map_or(built_in, |map| Environment::Map(map.0.clone()));
            (scene.environment_rotation, scene.environment_intensity) = (degrees.to_radians(), intensity);
            Ok(())
        })
    }

    fn up(&self, py: Python, axis: Option<&str>) -> PyResult<&'static str> {
        let axis = axis.map(|axis| choice("up", axis, &[("y", UpAxis::Y), ("z", UpAxis::Z)])).transpose()?;
        self.edit(py, |Objects { scene, .. }| {
            scene.up = axis.unwrap_or(scene.up);
            Ok(if scene.up == UpAxis::Y { "y" } else { "z" })
        })
    }

    fn orbit(&self, py: Python, degrees: [f32; 3], size: [u32; 2]) -> PyResult<Option<Calibration>> {
        let [azimuth, elevation, fov] = degrees.map(f32::to_radians);
        let camera = Camera { projection: Projection::Perspective { fov }, ..Camera::default() };
        self.look(py, |scene| {
            let view = CameraView::orbit(scene, camera, azimuth, elevation, size);
            Ok(CalibratedCamera::of(scene, &view, size).map(calibration))
        })
    }

    /// The file's cameras, with their names.
    fn cameras(&self, py: Python, size: [u32; 2]) -> PyResult<Vec<(String, Calibration, Lens)>> {
        self.look(py, |scene| {
            let describe = |camera: &ModelCamera| {
                let mut view = scene.camera_view(camera.object)?;
                let height =
                    if let Projection::Orthographic { height } = view.camera.projection { Some(height) } else { None };
                view.camera.projection = height.map_or(view.camera.projection, |_| Camera::default().projection);
                let name = if camera.name.is_empty() { &*view.name } else { &camera.name };
                let Camera { near, far, background, layers, .. } = view.camera;
                let calibrated = CalibratedCamera::of(scene, &view, size)?;
                Some((name.to_owned(), calibration(calibrated), ([height, near, far], background.0, layers)))
            };
            Ok(self.cameras.iter().filter_map(describe).collect())
        })
    }
}
