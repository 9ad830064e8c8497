//! Which nodes are shown, and where.

use glam::{DAffine3, DMat4, DQuat, DVec3, Vec3, Vec4};
use rastrum_scene::Transform;

use super::buffers::Buffers;
use super::mesh::Meshes;
use super::schema::{Node, Root};
use crate::LoadOptions;
use crate::coordinates::{group_pivot, locate, origin_for};
use crate::error::{Result, ensure, item};

/// The working memory for a node or instance: its `Placed` in a growing list, its world matrix and two corners.
pub(super) const BYTES_PER_NODE: usize = 2 * size_of::<Placed>() + size_of::<DAffine3>() + 4 * size_of::<DVec3>();

/// A node of the scene that is shown, or one instance of its mesh. Parents come before their children.
pub(super) struct Placed {
    pub node: usize,
    /// An index into the list of placed nodes.
    pub parent: Option<usize>,
    pub mesh: Option<usize>,
    pub is_instance: bool,
    pub transform: Transform,
    /// The point of the node's own space that is its object's origin. See [`recentre`].
    pub pivot: DVec3,
    local: DAffine3,
}

impl Placed {
    fn new(index: usize, node: &Node, parent: Option<usize>) -> Placed {
        let mut placed = Placed::posed(
            index,
            parent,
            node.translation.into(),
            node.rotation,
            node.scale.map_or(DVec3::ONE, DVec3::from),
        );
        if let Some(matrix) = node.matrix {
            placed.local = DAffine3::from_mat4(DMat4::from_cols_array(&matrix));
            placed.transform = Transform::from_matrix(placed.local.as_affine3a());
        }
        Placed { mesh: node.mesh, ..placed }
    }

    fn posed(node: usize, parent: Option<usize>, position: DVec3, rotation: Option<[f64; 4]>, scale: DVec3) -> Placed {
        let rotation =
            rotation.map(DQuat::from_array).map(DQuat::normalize).filter(|r| r.is_finite()).unwrap_or_default();
        let transform =
            Transform { rotation: rotation.as_quat(), ..Transform::at(position.as_vec3()).scaled(scale.as_vec3()) };
        let local = DAffine3::from_scale_rotation_translation(scale, rotation, position);
        Placed { node, parent, mesh: None, is_instance: false, transform, pivot: DVec3::ZERO, local }
    }
}

/// The nodes of the chosen scene, or of the default or first one, depth first.
pub(super) fn walk(root: &Root, options: &LoadOptions, is_part: bool) -> Result<Vec<Placed>> {
    options.limits.check_objects(root.nodes.len() as u64)?;
    let mut is_child = vec![false; root.nodes.len()];
    for &child in root.nodes.iter().flat_map(|node| &node.children) {
        item(&root.nodes, child, "node")?;
        ensure!(
            !std::mem::replace(&mut is_child[child], true),
            "node {child} has two parents, so the nodes are not a tree"
        );
    }
    let chosen = options.scene.filter(|_| !is_part);
    ensure!(
        chosen.is_none_or(|index| index < root.scenes.len()),
        "it has only {} scenes, counted from 0",
        root.scenes.len()
    );
    let tops: Vec<usize> = match root.scenes.is_empty() {
        true => (0..root.nodes.len()).filter(|&node| !is_child[node]).collect(),
        false => item(&root.scenes, chosen.or(root.scene).unwrap_or(0), "scene")?.nodes.clone(),
    };
    let (mut placed, mut seen) = (Vec::new(), vec![false; root.nodes.len()]);
    let mut pending: Vec<_> = tops.into_iter().rev().map(|node| (node, None)).collect();
    while let Some((index, parent)) = pending.pop() {
        let node = item(&root.nodes, index, "node")?;
        ensure!(
            !std::mem::replace(&mut seen[index], true),
            "node {index} is its own ancestor, or is in the tree twice"
        );
        pending.extend(node.children.iter().rev().map(|&child| (child, Some(placed.len()))));
        placed.push(Placed::new(index, node, parent));
    }
    Ok(placed)
}

impl Node {
    /// How many times EXT_mesh_gpu_instancing draws its mesh, if it does.
    pub fn instances(&self, root: &Root) -> Option<usize> {
        let accessors = self.extensions.instancing.attributes.values().filter_map(|&index| root.accessors.get(index));
        accessors.map(|accessor| accessor.count).min().filter(|_| self.mesh.is_some())
    }
}

/// Moves each instanced mesh from its node to one child for each instance.
pub(super) fn add_instances(buffers: &Buffers, placed: &mut Vec<Placed>) -> Result<()> {
    for parent in 0..placed.len() {
        let (index, node) = (placed[parent].node, &buffers.root.nodes[placed[parent].node]);
        let Some(count) = node.instances(buffers.root) else { continue };
        buffers.spend(count, size_of::<Placed>())?;
        buffers.budget.retain((count * (BYTES_PER_NODE - size_of::<Placed>())) as u64, "the objects")?;
        let attributes = &node.extensions.instancing.attributes;
        let vectors = |name| attributes.get(name).map_or(Ok(Vec::new()), |&accessor| buffers.read::<f32, 3>(accessor));
        let (positions, scales) = (vectors("TRANSLATION")?, vectors("SCALE")?);
        let rotations =
            attributes.get("ROTATION").map_or(Ok(Vec::new()), |&accessor| buffers.read::<f32, 4>(accessor))?;
        let mesh = placed[parent].mesh.take();
        placed.extend((0..count).map(|k| {
            let vector =
                |values: &[[f32; 3]], absent| values.get(k).map_or(absent, |&value| Vec3::from(value).as_dvec3());
            let rotation = rotations.get(k).map(|&rotation| Vec4::from(rotation).as_dvec4().to_array());
            let posed = Placed::posed(
                index,
                Some(parent),
                vector(&positions, DVec3::ZERO),
                rotation,
                vector(&scales, DVec3::ONE),
            );
            Placed { mesh, is_instance: true, ..posed }
        }));
    }
    Ok(())
}

/// Returns the scene's origin. If that is not zero, each node whose own origin is far from it gets a pivot close by,
/// so that no `f32` on the way from a vertex to the world is large.
pub(super) fn recentre(root: &Root, placed: &mut [Placed], meshes: &Meshes) -> DVec3 {
    let bounds_of = |parts: &Vec<(usize, _)>| {
        let corners =
            parts.iter().filter_map(|&(shape, _)| meshes.shapes[shape].mesh.bounds()).flat_map(|b| [b.min, b.max]);
        rastrum_scene::Bounds::of(corners)
    };
    let bounds: Vec<_> = meshes.parts.iter().map(bounds_of).collect();
    let (mut worlds, mut corners) = (Vec::<DAffine3>::with_capacity(placed.len()), Vec::new());
    for placed in placed.iter() {
        let world = placed.parent.map_or(placed.local, |parent| worlds[parent] * placed.local);
        let bounds = placed.mesh.filter(|_| root.nodes[placed.node].skin.is_none()).and_then(|mesh| bounds[mesh]);
        corners
            .extend(bounds.iter().flat_map(|b| [b.min, b.max]).map(|corner| world.transform_point3(corner.as_dvec3())));
        worlds.push(world);
    }
    let (centre, size) = locate(&corners);
    let origin = origin_for((centre, size));
    if origin == DVec3::ZERO {
        return origin;
    }

    // What turns, or is aimed, must keep its own origin.
    let mut is_pinned: Vec<bool> =
        root.nodes.iter().map(|n| n.camera.is_some() || n.extensions.light.is_some() || n.skin.is_some()).collect();
    let animated =
        root.animations.iter().flat_map(|animation| &animation.channels).filter_map(|channel| channel.target.node);
    for node in animated.chain(root.skins.iter().flat_map(|skin| skin.joints.iter().copied())) {
        is_pinned.get_mut(node).into_iter().for_each(|is_pinned| *is_pinned = true);
    }
    for index in 0..placed.len() {
        let (own, world) = (&placed[index], worlds[index]);
        let morphs = own
            .mesh
            .is_some_and(|mesh| meshes.parts[mesh].iter().any(|part| !meshes.shapes[part.0].targets.is_empty()));
        let pivot = match own.mesh.and_then(|mesh| bounds[mesh]) {
            _ if morphs || (is_pinned[own.node] && !own.is_instance) => DVec3::ZERO,
            Some(bounds) => origin_for((bounds.centre().as_dvec3(), bounds.half_size().max_element().into())),
            None => group_pivot(world, origin, size),
        };
        let above = own.parent.map_or(origin, |parent| placed[parent].pivot);
        placed[index].transform.position = (own.local.transform_point3(pivot) - above).as_vec3();
        placed[index].pivot = pivot;
    }
    origin
}
