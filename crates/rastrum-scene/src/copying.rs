//! Putting one scene inside another, and dropping what is left behind when objects go.

use std::collections::HashSet;

use slotmap::SecondaryMap;

use crate::{Animation, Channel, Deformer, Object, ObjectHandle, Scene};

/// Another scene's objects, ready to be added to the scene that adopted their assets. See [`Scene::adopt`].
#[derive(Clone, Debug)]
pub struct Prefab {
    /// The objects, parents first, each after the index of its parent. They have no ids and no cameras.
    pub objects: Vec<(Option<usize>, Object)>,
    /// These name objects as the other scene did.
    animations: Vec<Animation>,
    deformers: Vec<Deformer>,
    index_of: SecondaryMap<ObjectHandle, usize>,
}

impl Scene {
    /// Frees the assets, deformers and animation channels that no object uses any more.
    pub fn remove_unused(&mut self) {
        let (mut deformers, mut animations) =
            (std::mem::take(&mut self.deformers), std::mem::take(&mut self.animations));
        deformers.retain(|deformer| self.object(deformer.object).is_some());
        animations
            .iter_mut()
            .for_each(|animation| animation.channels.retain(|channel| self.object(channel.object).is_some()));
        animations.retain(|animation| !animation.channels.is_empty());
        (self.deformers, self.animations) = (deformers, animations);

        let renderers = || self.objects().flat_map(|(_, object)| &object.renderers);
        let meshes: HashSet<_> = renderers().map(|renderer| renderer.mesh).collect();
        let materials: HashSet<_> = renderers().flat_map(|renderer| renderer.materials.iter().copied()).collect();
        let used = || materials.iter().filter_map(|&handle| self.assets.materials.get(handle));
        let targets = self.objects().filter_map(|(_, object)| object.camera.as_ref()?.target);
        let textures: HashSet<_> =
            used().flat_map(|material| material.maps.values().map(|map| map.texture)).chain(targets).collect();
        let shaders: HashSet<_> = used().filter_map(|material| material.shader).collect();
        self.assets.meshes.retain(|handle| meshes.contains(&handle));
        self.assets.materials.retain(|handle| materials.contains(&handle));
        self.assets.textures.retain(|handle| textures.contains(&handle));
        self.assets.shaders.retain(|handle| shaders.contains(&handle));
    }

    /// Copies another scene's assets into this one, and returns its objects in terms of the copies.
    pub fn adopt(&mut self, other: &Scene) -> Prefab {
        let (from, to) = (&other.assets, &mut self.assets);
        let meshes: SecondaryMap<_, _> =
            from.meshes.iter().map(|(old, mesh)| (old, to.meshes.add(mesh.clone()))).collect();
        let shaders: SecondaryMap<_, _> =
            from.shaders.iter().map(|(old, text)| (old, to.shaders.add(text.clone()))).collect();
        let textures: SecondaryMap<_, _> =
            from.textures.iter().map(|(old, image)| (old, to.textures.add(image.clone()))).collect();
        // A handle that named nothing there becomes the null handle, which names nothing here.
        let mut materials = SecondaryMap::new();
        for (old, material) in from.materials.iter() {
            let mut material = material.clone();
            material.shader = material.shader.and_then(|shader| shaders.get(shader).copied());
            material
                .maps
                .values_mut()
                .for_each(|map| map.texture = textures.get(map.texture).copied().unwrap_or_default());
            materials.insert(old, to.materials.add(material));
        }
        let (mut objects, mut index_of) = (Vec::new(), SecondaryMap::new());
        for (handle, object) in other.objects() {
            let mut object = Object { id: 0, camera: None, ..object.clone() };
            for renderer in &mut object.renderers {
                renderer.mesh = meshes.get(renderer.mesh).copied().unwrap_or_default();
                renderer
                    .materials
                    .iter_mut()
                    .for_each(|slot| *slot = materials.get(*slot).copied().unwrap_or_default());
            }
            index_of.insert(handle, objects.len());
            objects.push((other.parent(handle).map(|parent| index_of[parent]), object));
        }
        let copy = |deformer: &Deformer| Some(Deformer { mesh: *meshes.get(deformer.mesh)?, ..deformer.clone() });
        let deformers = other.deformers.iter().filter_map(copy).collect();
        Prefab { objects, animations: other.animations.clone(), deformers, index_of }
    }

    /// Adds a prefab's objects under `parent`. All its instances share their materials, and the meshes that
    /// are not deformed. Its animations join those of the same name.
    pub fn instantiate(&mut self, prefab: &Prefab, parent: ObjectHandle) -> Result<(), crate::HierarchyError> {
        let mut handles: Vec<ObjectHandle> = Vec::with_capacity(prefab.objects.len());
        for (above, object) in &prefab.objects {
            let above = above.map_or(Some(parent), |index| handles.get(index).copied());
            handles.push(self.add_child(above.unwrap_or_default(), object.clone())?);
        }
        let here =
            |there| prefab.index_of.get(there).and_then(|&index| handles.get(index)).copied().unwrap_or_default();
        for mut deformer in prefab.deformers.iter().cloned() {
            let posed = self.assets.meshes.get(deformer.mesh).unwrap_or(&deformer.rest).clone();
            let shared = std::mem::replace(&mut deformer.mesh, self.assets.meshes.add(posed));
            deformer.object = here(deformer.object);
            let renderers = self.object_mut(deformer.object).into_iter().flat_map(|object| &mut object.renderers);
            renderers.filter(|renderer| renderer.mesh == shared).for_each(|renderer| renderer.mesh = deformer.mesh);
            if let Some(skin) = &mut deformer.skin {
                skin.joints = skin.joints.iter().map(|&(joint, matrix)| (here(joint), matrix)).collect();
            }
            self.deformers.push(deformer);
        }
        let earlier = self.animations.len();
        for Animation { name, channels } in &prefab.animations {
            let channels = channels.iter().map(|channel| Channel { object: here(channel.object), ..channel.clone() });
            match self.animations[..earlier].iter_mut().find(|known| known.name == *name) {
                Some(known) => known.channels.extend(channels),
                None => self.animations.push(Animation { name: name.clone(), channels: channels.collect() }),
            }
        }
        Ok(())
    }
}
