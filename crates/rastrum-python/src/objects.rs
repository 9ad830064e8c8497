//! A scene whose objects are known by their ids and names.

use std::collections::{HashMap, HashSet};

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use rastrum::glam::{DAffine3, DVec3};
use rastrum::*;
use slotmap::{Key as _, KeyData};

use crate::{Rows, affine, invalid, material};

/// How the caller names an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Id(u32),
    Name(String),
    /// Exactly one object, with the id that messages call it by. In Python it is a tuple of two integers.
    Handle(ObjectHandle, u32),
}

impl<'py> FromPyObject<'_, 'py> for Key {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Key> {
        if value.is_instance_of::<PyString>() {
            return value.extract().map(Key::Name);
        }
        if value.is_instance_of::<PyTuple>() {
            return value.extract().map(|(handle, id)| Key::Handle(KeyData::from_ffi(handle).into(), id));
        }
        value.extract().map(Key::Id)
    }
}

impl Key {
    fn fits(&self, object: &Object) -> bool {
        match self {
            Key::Id(id) => object.id == *id,
            Key::Name(name) => object.name == *name,
            Key::Handle(..) => true,
        }
    }
}

/// An object that was just added. In Python it is its id and its handle.
#[derive(Clone, Copy)]
pub struct AddedObject {
    pub id: u32,
    pub handle: ObjectHandle,
}

impl<'py> IntoPyObject<'py> for AddedObject {
    type Target = pyo3::types::PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        (self.id, self.handle.data().as_ffi()).into_pyobject(py)
    }
}

/// What every new object is given: its name, pose, parent, id and layer.
pub type Placement = (String, Rows, Option<Key>, u32, u8);

#[derive(Default)]
pub struct Objects {
    pub scene: Scene,
    /// Checked on each use, and made again when it is wrong.
    handles: HashMap<Key, ObjectHandle>,
    /// For objects whose vertices were too far out for `f32`: the point of their own space that became their origin.
    pivots: HashMap<ObjectHandle, DVec3>,
    /// `Scene::skeletons`, and how many deformers there were then.
    skeletons: (HashSet<ObjectHandle>, usize),
    materials: HashMap<Revision, MaterialHandle>,
    textures: HashMap<Revision, TextureHandle>,
    shaders: HashMap<Revision, ShaderHandle>,
}

impl Objects {
    pub fn new(scene: Scene) -> Objects {
        Objects { scene, ..Objects::default() }
    }

    /// The object with this handle, or the first with this id or name.
    pub fn find(&mut self, key: &Key) -> PyResult<ObjectHandle> {
        if let Key::Handle(handle, id) = *key {
            let removed =
                || PyKeyError::new_err(format!("the object with the id {id} has been removed from the scene"));
            return self.scene.object(handle).map(|_| handle).ok_or_else(removed);
        }
        if self.handles.get(key).and_then(|&handle| self.scene.object(handle)).is_none_or(|object| !key.fits(object)) {
            self.handles.clear();
            for (handle, object) in self.scene.objects() {
                let name = matches!(key, Key::Name(_)).then(|| Key::Name(object.name.clone()));
                name.into_iter()
                    .chain([Key::Id(object.id)])
                    .for_each(|key| _ = self.handles.entry(key).or_insert(handle));
            }
        }
        self.handles.get(key).copied().ok_or_else(|| match key {
            Key::Id(id) => PyKeyError::new_err(format!("the scene has no object with the id {id}")),
            Key::Name(name) => PyKeyError::new_err(format!("the scene has no object named {name:?}")),
            Key::Handle(..) => unreachable!("a handle needs no search"),
        })
    }

    pub fn object(&mut self, key: &Key) -> PyResult<(ObjectHandle, &Object)> {
        self.find(key).map(|handle| (handle, self.scene.object(handle).expect("it was just found")))
    }

    /// Where the caller's coordinates have the origin of an object, or of the scene.
    pub fn pivot(&self, handle: Option<ObjectHandle>) -> DVec3 {
        handle.map_or(self.scene.origin, |handle| self.pivots.get(&handle).copied().unwrap_or_default())
    }

    fn transform(&self, parent: Option<ObjectHandle>, pose: DAffine3, pivot: DVec3) -> Transform {
        let translation = pose.transform_point3(pivot) - self.pivot(parent);
        Transform::from_matrix(DAffine3 { translation, ..pose }.as_affine3a())
    }

    pub fn pose(&mut self, key: &Key) -> PyResult<DAffine3> {
        let (handle, local) = self.object(key).map(|(handle, object)| (handle, object.transform.matrix()))?;
        let [above, own] = [self.scene.parent(handle), Some(handle)].map(|handle| self.pivot(handle));
        Ok(DAffine3::from_translation(above) * local.as_daffine3() * DAffine3::from_translation(-own))
    }

    pub fn set_poses(&mut self, keys: &[Key], poses: &[Rows]) -> PyResult<()> {
        let handles: Vec<ObjectHandle> = keys.iter().map(|key| self.find(key)).collect::<PyResult<_>>()?;
        for (&handle, pose) in handles.iter().zip(poses) {
            let transform = self.transform(self.scene.parent(handle), affine(pose), self.pivot(Some(handle)));
            self.scene.set_transform(handle, transform).map_err(invalid)?;
        }
        if self.skeletons.1 != self.scene.deformers.len() {
            self.skeletons = (self.scene.skeletons(), self.scene.deformers.len());
        }
        if handles.iter().any(|handle| self.skeletons.0.contains(handle)) {
            self.scene.deform();
        }
        Ok(())
    }

    fn draws_anything(&self) -> bool {
        self.scene.objects().any(|(_, object)| !object.renderers.is_empty())
    }

    /// Objects stay where they are in the caller's coordinates.
    fn move_origin(&mut self, origin: DVec3) {
        let shift = std::mem::replace(&mut self.scene.origin, origin) - origin;
        let tops = self.scene.objects().filter(|&(handle, _)| self.scene.parent(handle).is_none());
        for (handle, transform) in tops.map(|(handle, object)| (handle, object.transform)).collect::<Vec<_>>() {
            let position = (transform.position.as_dvec3() + shift).as_vec3();
            self.scene.set_transform(handle, Transform { position, ..transform }).expect("it was just listed");
        }
    }

    /// Adds an object whose contents lie around `pivot`.
    pub fn add(
        &mut self,
        (name, pose, parent, id, layer): Placement,
        object: Object,
        pivot: DVec3,
    ) -> PyResult<AddedObject> {
        let (parent, pose) = (parent.map(|parent| self.find(&parent)).transpose()?, affine(&pose));
        if pivot != DVec3::ZERO && parent.is_none() && !self.draws_anything() {
            self.move_origin(pose.transform_point3(pivot));
        }
        let object = Object { name, id, layer, transform: self.transform(parent, pose, pivot), ..object };
        let handle = match parent {
            Some(parent) => self.scene.add_child(parent, object).map_err(invalid)?,
            None => self.scene.add(object),
        };
        self.pivots.extend((pivot != DVec3::ZERO).then_some((handle, pivot)));
        let Object { id, .. } = self.scene.object(handle).expect("it was just added");
        self.handles.entry(Key::Id(*id)).or_insert(handle);
        Ok(AddedObject { id: *id, handle })
    }

    pub fn material(&mut self, from: &material::Material) -> MaterialHandle {
        let assets = &mut self.scene.assets;
        *self.materials.entry(from.plain.key).or_insert_with(|| {
            let mut material = from.plain.value.clone();
            for (kind, texture, sampler) in &from.maps {
                let handle =
                    *self.textures.entry(texture.key).or_insert_with(|| assets.textures.add(texture.value.clone()));
                material.maps.insert(*kind, TextureMap { sampler: *sampler, ..handle.into() });
            }
            let shader = from.shader.as_ref();
            material.shader = shader.map(|shader| {
                *self.shaders.entry(shader.key).or_insert_with(|| assets.shaders.add(shader.value.clone()))
            });
            assets.materials.add(material)
        })
    }

    /// Changes an object and its descendants.
    pub fn change_all(&mut self, top: ObjectHandle, mut change: impl FnMut(&mut Object)) {
        let handles: Vec<ObjectHandle> = std::iter::once(top).chain(self.scene.descendants(top)).collect();
        handles.into_iter().for_each(|handle| self.scene.object_mut(handle).into_iter().for_each(&mut change));
    }

    pub fn set_material(&mut self, top: ObjectHandle, material: &material::Material) {
        let material = self.material(material);
        self.change_all(top, |object| {
            object.renderers.iter_mut().for_each(|renderer| renderer.materials.fill(material))
        });
        self.remove_unused();
    }

    pub fn remove_unused(&mut self) {
        self.scene.remove_unused();
        let (scene, assets) = (&self.scene, &self.scene.assets);
        self.handles.retain(|_, &mut handle| scene.object(handle).is_some());
        self.pivots.retain(|&handle, _| scene.object(handle).is_some());
        self.skeletons = Default::default();
        self.materials.retain(|_, &mut handle| assets.materials.get(handle).is_some());
        self.textures.retain(|_, &mut handle| assets.textures.get(handle).is_some());
        self.shaders.retain(|_, &mut handle| assets.shaders.get(handle).is_some());
    }
}
