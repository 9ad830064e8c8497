//! The tree of objects. It may be of any depth: nothing here recurses.

use std::sync::OnceLock;

use glam::{Affine3A, DVec3, Mat3A, Vec3, Vec3A};
use slotmap::SlotMap;

use crate::*;

/// Objects, their assets and their surroundings.
#[derive(Clone, Debug)]
pub struct Scene {
    /// What the objects draw with.
    pub assets: Assets,
    /// The light from all around.
    pub environment: Environment,
    /// Turns the environment about the up axis, in radians, counter-clockwise as seen from above.
    pub environment_rotation: f32,
    /// Multiplies the environment's light.
    pub environment_intensity: f32,
    /// The axis that points up.
    pub up: UpAxis,
    /// Where the scene's origin is in the coordinates of its file. It is zero unless the file's were too large for
    /// `f32`, as survey coordinates are.
    pub origin: DVec3,
    /// What [`Scene::animate`] can play.
    pub animations: Vec<Animation>,
    /// The meshes that follow joints or morph weights. See [`Scene::deform`].
    pub deformers: Vec<Deformer>,
    /// How the objects that the last animation changed were before it.
    pub(crate) rest_pose: Vec<(ObjectHandle, Transform, Vec<f32>)>,
    nodes: SlotMap<ObjectHandle, Node>,
    /// The hidden parent of the objects that have none.
    root: ObjectHandle,
    last_id: u32,
    identity: Identity,
    structure: Revision,
    /// The objects whose transforms were set, less the `forgotten_moves` oldest.
    moves: Vec<(ObjectHandle, Transform)>,
    forgotten_moves: u64,
    cameras: OnceLock<Vec<ObjectHandle>>,
}

#[derive(Clone, Debug)]
struct Node {
    object: Object,
    parent: Option<ObjectHandle>,
    /// The first and last child.
    children: [Option<ObjectHandle>; 2],
    /// The sibling before and the sibling after.
    siblings: [Option<ObjectHandle>; 2],
}

/// Why the tree cannot be changed that way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum HierarchyError {
    #[error("the object is not in the scene")]
    NoSuchObject,
    #[error("an object cannot be its own ancestor")]
    Cycle,
}

/// One state of a scene's objects. See [`Scene::moved_since`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SceneState {
    identity: Revision,
    structure: Revision,
    moves: u64,
}

impl Default for Scene {
    fn default() -> Self {
        let mut nodes = SlotMap::with_key();
        let root = nodes.insert(Node::new(Object::new("")));
        Scene {
            assets: Assets::default(),
            environment: Environment::default(),
            environment_rotation: 0.0,
            environment_intensity: 1.0,
            up: UpAxis::default(),
            origin: DVec3::ZERO,
            animations: Vec::new(),
            deformers: Vec::new(),
            rest_pose: Vec::new(),
            nodes,
            root,
            last_id: 0,
            identity: Identity::default(),
            structure: Revision::default(),
            moves: Vec::new(),
            forgotten_moves: 0,
            cameras: OnceLock::new(),
        }
    }
}

impl Node {
    fn new(object: Object) -> Node {
        Node { object, parent: None, children: [None; 2], siblings: [None; 2] }
    }
}

impl Scene {
    /// An empty scene.
    pub fn new() -> Scene {
        Scene::default()
    }

    /// Adds an object with no parent.
    pub fn add(&mut self, object: Object) -> ObjectHandle {
        self.add_child(self.root, object).expect("the root is always there")
    }

    /// Adds an object as the last child of another.
    pub fn add_child(&mut self, parent: ObjectHandle, mut object: Object) -> Result<ObjectHandle, HierarchyError> {
        self.nodes.get(parent).ok_or(HierarchyError::NoSuchObject)?;
        if object.id == 0 {
            object.id = self.last_id.wrapping_add(1).max(1);
        }
        self.last_id = self.last_id.max(object.id);
        let handle = self.nodes.insert(Node::new(object));
        self.link(handle, parent);
        Ok(handle)
    }

    /// Adds a mesh, a material and an object that draws them.
    pub fn add_mesh(&mut self, name: &str, mesh: Mesh, material: Material, transform: Transform) -> ObjectHandle {
        let (mesh, material) = (self.assets.meshes.add(mesh), self.assets.materials.add(material));
        self.add(Object::new(name).with_mesh(mesh, material).with_transform(transform))
    }

    /// Removes an object with its descendants, and returns it. Their assets stay.
    pub fn remove(&mut self, handle: ObjectHandle) -> Option<Object> {
        self.object(handle)?;
        let descendants: Vec<_> = self.descendants(handle).collect();
        self.unlink(handle);
        descendants.into_iter().for_each(|descendant| drop(self.nodes.remove(descendant)));
        self.nodes.remove(handle).map(|node| node.object)
    }

    /// Makes an object the last child of another, or of none. It keeps its local transform.
    pub fn set_parent(&mut self, handle: ObjectHandle, parent: Option<ObjectHandle>) -> Result<(), HierarchyError> {
        let parent = parent.unwrap_or(self.root);
        self.object(handle).and(self.nodes.get(parent)).ok_or(HierarchyError::NoSuchObject)?;
        // An object with no children is nobody's ancestor, which keeps building a deep tree linear.
        let depth = if self.nodes[handle].children[0].is_some() { usize::MAX } else { 1 };
        if self.lineage(parent).take(depth).any(|(ancestor, _)| ancestor == handle) {
            return Err(HierarchyError::Cycle);
        }
        self.unlink(handle);
        self.link(handle, parent);
        Ok(())
    }

    fn link(&mut self, handle: ObjectHandle, parent: ObjectHandle) {
        let before = self.nodes[parent].children[1].replace(handle);
        match before {
            Some(before) => self.nodes[before].siblings[1] = Some(handle),
            None => self.nodes[parent].children[0] = Some(handle),
        }
        (self.nodes[handle].parent, self.nodes[handle].siblings) = (Some(parent), [before, None]);
        self.restructured();
    }

    fn unlink(&mut self, handle: ObjectHandle) {
        let Node { parent, siblings, .. } = self.nodes[handle];
        for side in 0..2 {
            match siblings[side] {
                Some(sibling) => self.nodes[sibling].siblings[1 - side] = siblings[1 - side],
                None => self.nodes[parent.unwrap_or(self.root)].children[side] = siblings[1 - side],
            }
        }
        self.restructured();
    }

    fn restructured(&mut self) {
        self.structure = Revision::default();
        self.cameras.take();
    }

    /// An object.
    pub fn object(&self, handle: ObjectHandle) -> Option<&Object> {
        self.nodes.get(handle).filter(|_| handle != self.root).map(|node| &node.object)
    }

    /// An object, to change in any way. Renderers then read the whole scene again; [`Scene::set_transform`] is cheaper.
    pub fn object_mut(&mut self, handle: ObjectHandle) -> Option<&mut Object> {
        self.object(handle)?;
        self.restructured();
        Some(&mut self.nodes[handle].object)
    }

    /// Gives an object an id, which no later object will be given by the scene.
    pub fn set_id(&mut self, handle: ObjectHandle, id: u32) -> Result<(), HierarchyError> {
        self.object_mut(handle).ok_or(HierarchyError::NoSuchObject)?.id = id;
        self.last_id = self.last_id.max(id);
        Ok(())
    }

    /// Moves an object. Renderers update only it and its descendants.
    pub fn set_transform(&mut self, handle: ObjectHandle, transform: Transform) -> Result<(), HierarchyError> {
        self.object(handle).ok_or(HierarchyError::NoSuchObject)?;
        self.nodes[handle].object.transform = transform;
        if self.moves.len() >= 2 * self.nodes.len() {
            self.forgotten_moves += self.moves.drain(..self.moves.len() / 2).len() as u64;
        }
        self.moves.push((handle, transform));
        Ok(())
    }

    /// Renderers do not read these, so changing them is no change of state.
    pub(crate) fn morph_weights_mut(&mut self, handle: ObjectHandle) -> &mut Vec<f32> {
        &mut self.nodes[handle].object.morph_weights
    }

    /// The number of objects.
    pub fn object_count(&self) -> usize {
        self.nodes.len() - 1
    }

    /// An object's parent.
    pub fn parent(&self, handle: ObjectHandle) -> Option<ObjectHandle> {
        self.nodes.get(handle)?.parent.filter(|&parent| parent != self.root)
    }

    /// Every object, depth first: each before its children, and siblings in the order that they were added.
    pub fn objects(&self) -> impl Iterator<Item = (ObjectHandle, &Object)> {
        self.walk(self.root, |_| true)
    }

    /// The descendants of an object, depth first.
    pub fn descendants(&self, top: ObjectHandle) -> impl Iterator<Item = ObjectHandle> {
        self.object(top).into_iter().flat_map(move |_| self.walk(top, |_| true)).map(|(handle, _)| handle)
    }

    /// The objects that are active along with all their ancestors, depth first, with their world matrices.
    pub fn active_objects(&self) -> impl Iterator<Item = (ObjectHandle, &Object, Affine3A)> {
        let mut ancestors: Vec<(ObjectHandle, Affine3A)> = Vec::new();
        self.walk(self.root, |object| object.active).filter(|(_, object)| object.active).map(move |(handle, object)| {
            while ancestors.pop_if(|(ancestor, _)| Some(*ancestor) != self.nodes[handle].parent).is_some() {}
            let local = object.transform.matrix();
            let world = ancestors.last().map_or(local, |(_, parent)| *parent * local);
            ancestors.push((handle, world));
            (handle, object, world)
        })
    }

    /// The descendants of `top`, depth first, without the descendants of those that `enters` refuses.
    fn walk(
        &self,
        top: ObjectHandle,
        enters: impl Fn(&Object) -> bool,
    ) -> impl Iterator<Item = (ObjectHandle, &Object)> {
        let next = move |&handle: &ObjectHandle| {
            let child = self.nodes[handle].children[0].filter(|_| enters(&self.nodes[handle].object));
            let mut below_top = self.lineage(handle).take_while(|&(ancestor, _)| ancestor != top);
            child.or_else(|| below_top.find_map(|(_, node)| node.siblings[1]))
        };
        std::iter::successors(self.nodes[top].children[0], next).map(|handle| (handle, &self.nodes[handle].object))
    }

    /// A node and its ancestors, the root included.
    fn lineage(&self, handle: ObjectHandle) -> impl Iterator<Item = (ObjectHandle, &Node)> {
        let with_node = |handle| Some((handle, self.nodes.get(handle)?));
        std::iter::successors(with_node(handle), move |(_, node)| node.parent.and_then(with_node))
    }

    /// The first object with this name.
    pub fn find(&self, name: &str) -> Option<ObjectHandle> {
        self.objects().find(|(_, object)| object.name == name).map(|(handle, _)| handle)
    }

    /// The first object with this id, as read from an id image.
    pub fn find_id(&self, id: u32) -> Option<ObjectHandle> {
        self.objects().find(|(_, object)| object.id == id).map(|(handle, _)| handle)
    }

    /// The name for each id that an id image may show.
    pub fn id_names(&self) -> std::collections::BTreeMap<u32, &str> {
        let drawn = self.objects().filter(|(_, object)| !object.renderers.is_empty());
        drawn.map(|(_, object)| (object.id, object.name.as_str())).collect()
    }

    /// Whether an object exists and is active along with all its ancestors.
    pub fn is_active(&self, handle: ObjectHandle) -> bool {
        self.object(handle).is_some() && self.lineage(handle).all(|(_, node)| node.object.active)
    }

    /// The matrix from an object's space to the world's.
    pub fn world_matrix(&self, handle: ObjectHandle) -> Option<Affine3A> {
        self.lineage(handle).map(|(_, node)| node.object.transform.matrix()).reduce(|local, parent| parent * local)
    }

    /// The objects that have a camera, depth first.
    pub fn cameras(&self) -> &[ObjectHandle] {
        let with_camera = || self.objects().filter(|(_, object)| object.camera.is_some()).map(|(handle, _)| handle);
        self.cameras.get_or_init(|| with_camera().collect())
    }

    /// An object's camera as it stands in the world.
    pub fn camera_view(&self, handle: ObjectHandle) -> Option<CameraView> {
        let object = self.object(handle)?;
        Some(CameraView {
            name: object.name.as_str().into(),
            camera: object.camera.clone()?,
            world: self.world_matrix(handle)?,
        })
    }

    /// Calls `visit` with the world position of each finite vertex that is drawn.
    pub fn for_each_point(&self, mut visit: impl FnMut(Vec3)) {
        self.placed_meshes().for_each(|(mesh, world)| placed_points(mesh, world).for_each(|point| visit(point.into())));
    }

    /// Each mesh that is drawn, with its matrix. Exporters hide parts by scaling them to nothing.
    pub(crate) fn placed_meshes(&self) -> impl Iterator<Item = (&Mesh, Affine3A)> {
        self.active_objects().filter(|(_, _, world)| world.matrix3 != Mat3A::ZERO).flat_map(
            move |(_, object, world)| {
                let enabled = object.renderers.iter().filter(|renderer| renderer.enabled);
                enabled.filter_map(move |renderer| Some((self.assets.meshes.get(renderer.mesh)?, world)))
            },
        )
    }

    /// The box around every vertex that is drawn, if there is one.
    pub fn bounds(&self) -> Option<Bounds> {
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for (mesh, world) in self.placed_meshes() {
            // A mesh whose whole box is inside adds nothing, as most in a large scene do.
            let widens = |around: Bounds| !(min.cmple(around.min.into()) & max.cmpge(around.max.into())).all();
            if mesh.bounds().is_some_and(|bounds| widens(bounds.transformed(&world))) {
                (min, max) =
                    placed_points(mesh, world).fold((min, max), |(min, max), point| (min.min(point), max.max(point)));
            }
        }
        Bounds::of([min.into(), max.into()])
    }

    /// A box around the meshes of an object and its descendants, if they have any.
    pub fn bounds_of(&self, top: ObjectHandle) -> Option<Bounds> {
        let placed = std::iter::once(top)
            .chain(self.descendants(top))
            .filter_map(|handle| self.object(handle).zip(self.world_matrix(handle)));
        let boxes = placed.flat_map(|(object, world)| {
            object
                .renderers
                .iter()
                .filter_map(move |renderer| Some(self.assets.meshes.get(renderer.mesh)?.bounds()?.transformed(&world)))
        });
        Bounds::of(boxes.flat_map(|bounds| [bounds.min, bounds.max]))
    }

    /// The present state of the objects.
    pub fn state(&self) -> SceneState {
        let moves = self.forgotten_moves + self.moves.len() as u64;
        SceneState { identity: self.identity.key(), structure: self.structure, moves }
    }

    /// The transforms that were set since an earlier state, in order, or `None` if more than that may have changed.
    pub fn moved_since(&self, earlier: SceneState) -> Option<&[(ObjectHandle, Transform)]> {
        let same = (earlier.identity, earlier.structure) == (self.identity.key(), self.structure);
        self.moves.get(earlier.moves.checked_sub(self.forgotten_moves).filter(|_| same)? as usize..)
    }
}

/// The world position of each finite vertex that is drawn.
pub(crate) fn placed_points(mesh: &Mesh, world: Affine3A) -> impl Iterator<Item = Vec3A> {
    mesh.points().map(move |point| world.transform_point3a(point.into())).filter(|point| point.is_finite())
}
