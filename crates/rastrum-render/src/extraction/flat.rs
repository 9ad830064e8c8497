//! The scene as flat arrays: all of extraction that does not depend on a camera.

use std::ops::Range;

use glam::{Affine3A, Vec3A};
use rastrum_rhi::Instance;
use rastrum_scene::{
    Bounds, MaterialHandle, MeshHandle, Object, ObjectHandle, RenderQueue, Revision, Scene, SceneState, ShaderHandle,
    Topology, Transform,
};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use super::sorter::Sorter;
use super::{LightData, LightingData, instance_record, stroke};
use crate::shader::{Placement, ShaderDescription};

/// An active object.
struct Node {
    handle: ObjectHandle,
    parent: Option<u32>,
    /// Its descendants follow it, up to here.
    end: u32,
    items: Range<u32>,
    local: Affine3A,
    world: Affine3A,
}

/// What items must share to be drawn as instances. Each comes as a pair: as it is, then mirrored.
#[derive(Clone)]
pub(crate) struct Batch {
    pub mesh: MeshHandle,
    pub section: Option<usize>,
    pub material: Option<MaterialHandle>,
    pub material_slot: usize,
    pub queue: RenderQueue,
    pub mirrored: bool,
    /// How far its vertex stage may move a vertex, or `None` for anywhere.
    pub margin: Option<f32>,
    /// How many items it has.
    pub items: usize,
    /// Whether its material takes light, and so shadows.
    pub is_lit: bool,
    pub is_transmissive: bool,
    bounds: Bounds,
    stroke: [u32; 2],
}

/// One section of one mesh of one object. Its index is also that of its instance.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub centre: [f32; 3],
    pub batch: u32,
    pub half_size: [f32; 3],
    pub layer_bit: u32,
}

impl Item {
    pub fn bounds(&self) -> Bounds {
        let (centre, half_size) = (glam::Vec3::from(self.centre), glam::Vec3::from(self.half_size));
        Bounds { min: centre - half_size, max: centre + half_size }
    }
}

#[derive(Default)]
pub(crate) struct FlatScene {
    pub items: Vec<Item>,
    pub instances: Vec<Instance>,
    pub objects: Vec<ObjectHandle>,
    pub batches: Vec<Batch>,
    pub lighting: LightingData,
    /// The instances that changed since the device last got them, or `None` for all.
    pub changed: Option<Vec<u32>>,
    /// A bit for each layer that has items.
    pub layers: u32,
    nodes: Vec<Node>,
    node_of: SecondaryMap<ObjectHandle, u32>,
    lights: Vec<u32>,
    /// The node and the number of each move that is being followed.
    steps: Vec<(u32, u32)>,
    sorter: Sorter,
    pub made_from: Option<(SceneState, [Revision; 4])>,
}

pub(super) fn layer_bit(object: &Object) -> u32 {
    1u32.checked_shl(object.layer.into()).unwrap_or(0)
}

impl FlatScene {
    /// Returns the moves since the last update, or `None` if more than transforms has changed.
    fn get_moves<'a>(&self, scene: &'a Scene) -> Option<&'a [(ObjectHandle, Transform)]> {
        let (state, _) = self.made_from.filter(|(_, assets)| *assets == scene.assets.revision())?;
        scene.moved_since(state)
    }

    pub fn needs_rebuild(&self, scene: &Scene) -> bool {
        self.get_moves(scene).is_none()
    }

    pub fn update(&mut self, scene: &Scene) {
        let moved = self.get_moves(scene);
        self.made_from = Some((scene.state(), scene.assets.revision()));
        match moved {
            None => self.rebuild(scene),
            Some(moved) => self.follow(moved),
        }
        let light = |node: &Node| Some(LightData::new(scene.object(node.handle)?.light.as_ref()?, &node.world));
        let lights = self.lights.iter().filter_map(|&index| light(&self.nodes[index as usize]));
        let mut list = std::mem::take(&mut self.lighting.other_lights);
        list.clear();
        list.extend(lights);
        self.lighting = LightingData::new(list, scene);
    }

    fn rebuild(&mut self, scene: &Scene) {
        *self = FlatScene { made_from: self.made_from, ..FlatScene::default() };
        let mut batches = Batches::default();
        for (handle, object, world) in scene.active_objects() {
            let (index, first_item) = (self.nodes.len() as u32, self.items.len() as u32);
            for renderer in object.renderers.iter().filter(|renderer| renderer.enabled) {
                let Some(mesh) = scene.assets.meshes.get(renderer.mesh) else { continue };
                let sections = mesh
                    .sections()
                    .iter()
                    .enumerate()
                    .map(|(k, (section, bounds))| (Some(k), section.material_slot, *bounds));
                for (section, slot, bounds) in
                    sections.chain(mesh.sections().is_empty().then(|| (None, 0, mesh.bounds())))
                {
                    let Some(bounds) = bounds else { continue };
                    let batch = batches.find(
                        scene,
                        (renderer.mesh, section, renderer.materials.get(slot).copied()),
                        slot,
                        bounds,
                    );
                    batches.list[batch as usize].items += 1;
                    self.items.push(Item {
                        centre: [0.0; 3],
                        batch,
                        half_size: [0.0; 3],
                        layer_bit: layer_bit(object),
                    });
                    self.instances.push(Instance { rows: Default::default(), data: [object.id, 0, 0, 0] });
                    self.objects.push(handle);
                    self.layers |= layer_bit(object);
                }
            }
            self.lights.extend(object.light.iter().filter(|light| light.enabled).map(|_| index));
            let parent = scene.parent(handle).map(|parent| self.node_of[parent]);
            self.nodes.push(Node {
                handle,
                parent,
                end: index + 1,
                items: first_item..self.items.len() as u32,
                local: object.transform.matrix(),
                world,
            });
            self.node_of.insert(handle, index);
        }
        self.batches = batches.list;
        for index in (0..self.nodes.len()).rev() {
            let Node { parent, end, .. } = self.nodes[index];
            if let Some(parent) = parent.map(|parent| &mut self.nodes[parent as usize]) {
                parent.end = parent.end.max(end);
            }
            self.place_items(index);
        }
    }

    fn follow(&mut self, moves: &[(ObjectHandle, Transform)]) {
        let mut steps = std::mem::take(&mut self.steps);
        steps.clear();
        steps.extend((0..).zip(moves).filter_map(|(step, (handle, _))| Some((*self.node_of.get(*handle)?, step))));
        self.sorter.sort(&mut steps);
        let mut stale = 0..0;
        for steps in steps.chunks(64) {
            self.warm(steps, moves);
            for &(node, step) in steps {
                (stale.start..stale.end.min(node)).for_each(|index| self.refresh(index as usize));
                self.nodes[node as usize].local = moves[step as usize].1.matrix();
                stale = node..stale.end.max(self.nodes[node as usize].end);
            }
        }
        stale.for_each(|index| self.refresh(index as usize));
        self.steps = steps;
        self.changed.take_if(|changed| changed.len() > self.items.len());
    }

    /// Reads a word from each cache line that some moves will need. In loops this short, the misses overlap.
    fn warm(&self, steps: &[(u32, u32)], moves: &[(ObjectHandle, Transform)]) {
        let mut sum = 0.0;
        for &(node, step) in steps {
            let (Node { local, world, end, .. }, moved) = (&self.nodes[node as usize], &moves[step as usize].1);
            sum += local.x_axis.x + world.x_axis.x + *end as f32 + moved.rotation.x + moved.shear.z;
        }
        for item in steps.iter().flat_map(|&(node, _)| self.nodes[node as usize].items.clone().next()) {
            let (item, rows) = (&self.items[item as usize], &self.instances[item as usize].rows);
            sum += item.centre[0] + rows[0][0] + rows[2][3];
        }
        std::hint::black_box(sum);
    }

    fn refresh(&mut self, node: usize) {
        let Node { local, parent, .. } = self.nodes[node];
        self.nodes[node].world = parent.map_or(local, |parent| self.nodes[parent as usize].world * local);
        self.place_items(node);
    }

    fn place_items(&mut self, node: usize) {
        let Node { ref items, ref world, .. } = self.nodes[node];
        for index in items.clone() {
            let (item, instance) = (&mut self.items[index as usize], &mut self.instances[index as usize]);
            let mirrored;
            (*instance, mirrored) = instance_record(world, instance.data[0], self.batches[item.batch as usize].stroke);
            if mirrored != self.batches[item.batch as usize].mirrored {
                self.batches[item.batch as usize].items -= 1;
                item.batch ^= 1;
                self.batches[item.batch as usize].items += 1;
            }
            let Batch { bounds, margin, .. } = self.batches[item.batch as usize];
            let centre = world.transform_point3a(bounds.centre().into());
            let half_size = world.matrix3.abs() * Vec3A::from(bounds.half_size() + margin.unwrap_or(0.0));
            (item.centre, item.half_size) = (centre.into(), (half_size + (centre.abs() + half_size) * 1e-6).into());
            if let Some(changed) = &mut self.changed {
                changed.push(index);
            }
        }
    }
}

type BatchKey = (MeshHandle, Option<usize>, Option<MaterialHandle>);

#[derive(Default)]
struct Batches {
    list: Vec<Batch>,
    known: FxHashMap<BatchKey, u32>,
    shaders: FxHashMap<ShaderHandle, Option<ShaderDescription>>,
}

impl Batches {
    fn find(&mut self, scene: &Scene, key: BatchKey, material_slot: usize, bounds: Bounds) -> u32 {
        *self.known.entry(key).or_insert_with(|| {
            let (mesh, section, handle) = key;
            let material = handle.and_then(|handle| scene.assets.materials.get(handle));
            // A shader that cannot be read is reported when it is drawn with.
            let shader = material.and_then(|material| material.shader).and_then(|shader| {
                let describe = || ShaderDescription::of(scene.assets.shaders.get(shader)?).ok();
                self.shaders.entry(shader).or_insert_with(describe).as_ref()
            });
            let Placement { queue, margin } = Placement::of(material, shader);
            let shape = scene.assets.meshes.get(mesh).expect("its bounds were found");
            // Points and lines reach some pixels past their vertices, however far that is.
            let margin = margin.filter(|_| shape.topology() == Topology::Triangles);
            let batch = Batch {
                stroke: stroke(shape, material),
                is_lit: material.is_none_or(|material| !material.unlit && !material.vertex_lit),
                is_transmissive: material.is_some_and(|material| material.is_transmissive()),
                mesh,
                section,
                material: material.and(handle),
                material_slot,
                queue,
                mirrored: false,
                margin,
                items: 0,
                bounds,
            };
            self.list.extend([batch.clone(), Batch { mirrored: true, ..batch }]);
            self.list.len() as u32 - 2
        })
    }
}
