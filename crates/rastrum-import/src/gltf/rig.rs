//! Skins, morph targets and animations.

use std::sync::Arc;

use glam::{Affine3A, DVec3, Mat4};
use rastrum_scene::{Animation, Channel, Deformer, Interpolation, ObjectHandle, Property, Scene, Skin};
use rustc_hash::FxHashMap;

use super::buffers::Buffers;
use super::mesh::Meshes;
use super::schema;
use super::tree::Placed;
use crate::budget::{MESH_BYTES, count_vertex_bytes};
use crate::error::{Result, ensure, item};

/// About what a deformed copy of a vertex takes.
const VERTEX_BYTES: usize = 40;

pub(super) struct Rig<'a> {
    buffers: &'a Buffers<'a>,
    placed: &'a [Placed],
    objects: &'a [ObjectHandle],
    /// Where each node is among `placed`.
    places: Vec<Option<usize>>,
}

impl<'a> Rig<'a> {
    pub fn new(buffers: &'a Buffers<'a>, placed: &'a [Placed], objects: &'a [ObjectHandle]) -> Rig<'a> {
        let mut places = vec![None; buffers.root.nodes.len()];
        placed.iter().enumerate().filter(|(_, p)| !p.is_instance).for_each(|(index, p)| places[p.node] = Some(index));
        Rig { buffers, placed, objects, places }
    }

    /// Gives each object that deforms a mesh its own copy, in the rest pose.
    pub fn add_deformers(&self, meshes: &Meshes, scene: &mut Scene) -> Result<()> {
        let mut skins = FxHashMap::default();
        for (placed, &object) in self.placed.iter().zip(self.objects) {
            let skin = self.buffers.root.nodes[placed.node].skin;
            for (slot, &(shape, _)) in placed.mesh.iter().flat_map(|&mesh| &meshes.parts[mesh]).enumerate() {
                let shape = &meshes.shapes[shape];
                let skin = skin.filter(|_| !shape.influences.is_empty());
                if skin.is_none() && shape.targets.is_empty() {
                    continue;
                }
                if let Some(index) = skin.filter(|index| !skins.contains_key(index)) {
                    skins.insert(index, self.joints(index).map_err(|cause| format!("skin {index}: {cause}"))?);
                }
                let skin =
                    skin.map(|index| Skin { joints: skins[&index].clone(), influences: shape.influences.clone() });
                let work = shape.mesh.positions().len() + skin.as_ref().map_or(0, |skin| skin.joints.len());
                self.buffers.spend(work, VERTEX_BYTES)?;
                let extra_bytes = count_vertex_bytes(&shape.mesh).saturating_sub((work * VERTEX_BYTES) as u64);
                self.buffers.budget.retain(2 * MESH_BYTES + extra_bytes, "the deformed meshes")?;
                let mesh = scene.assets.meshes.add(shape.mesh.clone());
                scene.object_mut(object).expect("it was just added").renderers[slot].mesh = mesh;
                scene.deformers.push(Deformer {
                    object,
                    mesh,
                    rest: shape.mesh.clone(),
                    targets: shape.targets.clone(),
                    skin,
                });
            }
        }
        scene.deform();
        Ok(())
    }

    fn joints(&self, index: usize) -> Result<Arc<[(ObjectHandle, Affine3A)]>> {
        let skin = item(&self.buffers.root.skins, index, "skin")?;
        let matrices = skin.inverse_bind_matrices.map(|accessor| self.buffers.read::<f32, 16>(accessor)).transpose()?;
        ensure!(
            matrices.as_ref().is_none_or(|all| all.len() >= skin.joints.len()),
            "it has fewer matrices than joints"
        );
        let joint = |(k, &node): (usize, &usize)| {
            let matrix =
                matrices.as_ref().map_or(Affine3A::IDENTITY, |all| Affine3A::from_mat4(Mat4::from_cols_array(&all[k])));
            Ok((item(&self.places, node, "node")?.map(|place| self.objects[place]).unwrap_or_default(), matrix))
        };
        skin.joints.iter().enumerate().map(joint).collect()
    }

    pub fn animations(&self, origin: DVec3) -> Result<Vec<Animation>> {
        let mut times = FxHashMap::default();
        let mut animation = |(index, from): (usize, &schema::Animation)| {
            let channels =
                from.channels.iter().filter_map(|channel| self.channel(from, channel, origin, &mut times).transpose());
            let channels = channels
                .collect::<Result<_>>()
                .map_err(|cause| format!("animation {index} {:?}: {cause}", from.name))?;
            Ok(Animation { name: from.name.clone(), channels })
        };
        self.buffers.root.animations.iter().enumerate().map(&mut animation).collect()
    }

    /// `None` if it moves nothing that is shown. `known` has the times that channels share.
    fn channel(
        &self,
        animation: &schema::Animation,
        channel: &schema::Channel,
        origin: DVec3,
        known: &mut FxHashMap<usize, Arc<[f32]>>,
    ) -> Result<Option<Channel>> {
        let Some(&Some(place)) = channel.target.node.and_then(|node| self.places.get(node)) else { return Ok(None) };
        let (keys, buffers) = (item(&animation.samplers, channel.sampler, "sampler")?, self.buffers);
        let (property, mut values) = match channel.target.path.as_str() {
            "translation" => (Property::Position, buffers.read::<f32, 3>(keys.output)?.into_flattened()),
            "rotation" => (Property::Rotation, buffers.read::<f32, 4>(keys.output)?.into_flattened()),
            "scale" => (Property::Scale, buffers.read::<f32, 3>(keys.output)?.into_flattened()),
            "weights" => (Property::MorphWeights, buffers.read::<f32, 1>(keys.output)?.into_flattened()),
            _ => return Ok(None),
        };
        let (interpolation, runs) = match keys.interpolation.as_str() {
            "STEP" => (Interpolation::Step, 1),
            "CUBICSPLINE" => (Interpolation::Cubic, 3),
            _ => (Interpolation::Linear, 1),
        };
        if property == Property::Position {
            let above = self.placed[place].parent.map_or(origin, |parent| self.placed[parent].pivot);
            for value in values.as_chunks_mut::<3>().0.iter_mut().skip(runs / 2).step_by(runs) {
                *value = (DVec3::from(value.map(f64::from)) - above).as_vec3().into();
            }
        }
        if let std::collections::hash_map::Entry::Vacant(slot) = known.entry(keys.input) {
            let times = buffers.read::<f32, 1>(keys.input)?.into_flattened();
            ensure!(times.iter().all(|time| time.is_finite()), "a key's time is not a number");
            slot.insert(times.into());
        }
        Ok(Some(Channel {
            object: self.objects[place],
            property,
            interpolation,
            times: known[&keys.input].clone(),
            values: values.into(),
        }))
    }
}
