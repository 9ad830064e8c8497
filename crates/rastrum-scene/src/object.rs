//! The nodes of a scene.

use crate::{Camera, Light, MaterialHandle, MeshHandle, Transform};

slotmap::new_key_type! {
    /// Names an [`Object`] in one scene.
    pub struct ObjectHandle;
}

/// A place in the scene, and whatever is there.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// A name for people. It need not be unique.
    pub name: String,
    /// Where it is within its parent.
    pub transform: Transform,
    /// Whether it and its descendants take part in rendering.
    pub active: bool,
    /// From 0 to 31. See [`Camera::layers`].
    pub layer: u8,
    /// What the id image shows for it. If it is 0 when the object is added, the scene gives it the next free id.
    pub id: u32,
    /// What it draws.
    pub renderers: Vec<MeshRenderer>,
    /// How much of each morph target its meshes take. See [`crate::Scene::deform`].
    pub morph_weights: Vec<f32>,
    /// A camera that stands here.
    pub camera: Option<Camera>,
    /// A light that stands here.
    pub light: Option<Light>,
}

/// A mesh with its materials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MeshRenderer {
    /// The mesh.
    pub mesh: MeshHandle,
    /// One for each material slot of the mesh's sections; the first for a mesh with none. Gaps get the default.
    pub materials: Vec<MaterialHandle>,
    /// Whether it is drawn.
    pub enabled: bool,
}

impl Object {
    /// An empty object.
    pub fn new(name: impl Into<String>) -> Object {
        let (name, transform) = (name.into(), Transform::IDENTITY);
        Object {
            name,
            transform,
            active: true,
            layer: 0,
            id: 0,
            renderers: Vec::new(),
            morph_weights: Vec::new(),
            camera: None,
            light: None,
        }
    }

    /// With this transform.
    pub fn with_transform(self, transform: Transform) -> Object {
        Object { transform, ..self }
    }

    /// On this layer.
    pub fn with_layer(self, layer: u8) -> Object {
        Object { layer, ..self }
    }

    /// With one more mesh, of one material.
    pub fn with_mesh(mut self, mesh: MeshHandle, material: MaterialHandle) -> Object {
        self.renderers.push(MeshRenderer { mesh, materials: vec![material], enabled: true });
        self
    }

    /// With a camera.
    pub fn with_camera(self, camera: Camera) -> Object {
        Object { camera: Some(camera), ..self }
    }

    /// With a light.
    pub fn with_light(self, light: Light) -> Object {
        Object { light: Some(light), ..self }
    }
}
