//! Morph targets and skins. They make ordinary meshes, so bounds, culling, shadows and users' shaders all see the pose.

use std::collections::HashSet;
use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3A};
use slotmap::SecondaryMap;

use crate::{Attribute, Mesh, MeshHandle, ObjectHandle, Scene};

/// Makes one object's mesh from a mesh at rest.
#[derive(Clone, Debug)]
pub struct Deformer {
    /// The object that draws the mesh. Its `morph_weights` weigh the targets.
    pub object: ObjectHandle,
    /// The mesh that is replaced. No other object should draw it.
    pub mesh: MeshHandle,
    /// The mesh at rest.
    pub rest: Mesh,
    /// The morph targets, which apply before the skin.
    pub targets: Arc<[MorphTarget]>,
    /// The skin.
    pub skin: Option<Skin>,
}

/// What to add to some attributes at full weight: for each, the same number of components for every vertex.
pub type MorphTarget = Vec<(Attribute, Vec<f32>)>;

/// The joints that a mesh's vertices follow. Where the mesh's own object stands then has no effect.
#[derive(Clone, Debug)]
pub struct Skin {
    /// Each joint, and the matrix from the mesh at rest to its space.
    pub joints: Arc<[(ObjectHandle, Affine3A)]>,
    /// The same number for each vertex: an index into `joints`, and its weight. Weights need not add up to one.
    pub influences: Arc<[(u16, f32)]>,
}

impl Scene {
    /// The objects that bend a skin when they move, so that [`Scene::deform`] must follow: its joints, and those of
    /// their ancestors that do not carry the mesh too.
    pub fn skeletons(&self) -> HashSet<ObjectHandle> {
        let (lineage, mut all) =
            (|handle| std::iter::successors(Some(handle), |&child| self.parent(child)), HashSet::new());
        for (deformer, skin) in self.deformers.iter().filter_map(|deformer| Some((deformer, deformer.skin.as_ref()?))) {
            let mut seen: HashSet<_> = lineage(deformer.object).collect();
            for &(joint, _) in skin.joints.iter() {
                all.extend(lineage(joint).take_while(|&handle| seen.insert(handle)));
            }
        }
        all
    }

    /// Brings the meshes of [`Scene::deformers`] up to date with the joints and morph weights.
    pub fn deform(&mut self) {
        let mut worlds = SecondaryMap::new();
        if self.deformers.iter().any(|deformer| deformer.skin.is_some()) {
            for (handle, object) in self.objects() {
                let parent = self.parent(handle).map_or(Affine3A::IDENTITY, |parent| worlds[parent]);
                worlds.insert(handle, parent * object.transform.matrix());
            }
        }
        for deformer in &self.deformers {
            let Some(object) = self.object(deformer.object) else { continue };
            let mut mesh = deformer.rest.clone();
            morph(&mut mesh, &deformer.targets, &object.morph_weights);
            if let Some(skin) = &deformer.skin {
                let from_world = worlds[deformer.object].inverse();
                let matrix = |&(joint, from_rest): &(ObjectHandle, Affine3A)| {
                    worlds.get(joint).map_or(Affine3A::IDENTITY, |&world| from_world * world * from_rest)
                };
                follow(&mut mesh, &skin.joints.iter().map(matrix).collect::<Vec<_>>(), &skin.influences);
            }
            mesh.measure();
            if let Some(drawn) = self.assets.meshes.get_mut(deformer.mesh) {
                *drawn = mesh;
            }
        }
    }
}

fn morph(mesh: &mut Mesh, targets: &[MorphTarget], weights: &[f32]) {
    let vertices = mesh.positions().len().max(1);
    for (target, &weight) in targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        for (attribute, changes) in target.iter().filter(|(_, changes)| changes.len() >= vertices) {
            for (value, change) in mesh.values_mut(*attribute).zip(changes.chunks_exact(changes.len() / vertices)) {
                value.iter_mut().zip(change).for_each(|(value, change)| *value += change * weight);
            }
        }
    }
}

fn follow(mesh: &mut Mesh, joints: &[Affine3A], influences: &[(u16, f32)]) {
    let blend = |influences: &[(u16, f32)]| {
        let (mut linear, mut translation, mut total) = (Mat3A::ZERO, Vec3A::ZERO, 0.0);
        for &(joint, weight) in influences.iter().filter(|(_, weight)| *weight > 0.0) {
            let Some(matrix) = joints.get(usize::from(joint)) else { continue };
            (linear, translation, total) =
                (linear + matrix.matrix3 * weight, translation + matrix.translation * weight, total + weight);
        }
        if total > 0.0 {
            Affine3A { matrix3: linear / total, translation: translation / total }
        } else {
            Affine3A::IDENTITY
        }
    };
    let each = (influences.len() / mesh.positions().len().max(1)).max(1);
    let matrices: Vec<Affine3A> = influences.chunks_exact(each).map(blend).collect();
    let mut apply = |attribute, transform: fn(&Affine3A, Vec3A) -> Vec3A| {
        for (value, matrix) in mesh.values_mut(attribute).zip(&matrices) {
            transform(matrix, Vec3A::from_slice(value)).write_to_slice(value);
        }
    };
    apply(Attribute::Position, Affine3A::transform_point3a);
    apply(Attribute::Tangent, Affine3A::transform_vector3a);
    apply(Attribute::Normal, |matrix, normal| {
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = matrix.matrix3;
        (Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y)) * normal).normalize_or_zero()
    });
}
