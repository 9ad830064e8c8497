//! The meshes, materials, textures and shaders that objects share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use slotmap::{Key, SlotMap, new_key_type};

use crate::{Material, Mesh, Shader, Texture};

new_key_type! {
    /// Names a [`Mesh`] in one [`Assets`].
    pub struct MeshHandle;
    /// Names a [`Material`] in one [`Assets`].
    pub struct MaterialHandle;
    /// Names a [`Texture`] in one [`Assets`].
    pub struct TextureHandle;
    /// Names a [`Shader`] in one [`Assets`].
    pub struct ShaderHandle;
}

/// Stands for one state of something. No two edits in a process share one, so caches compare these and not contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision(usize);

impl Default for Revision {
    /// A new one.
    fn default() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Revision(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Tells one value from every other, its clones included, and tells caches when it is gone.
#[derive(Debug, Default)]
pub struct Identity(Arc<Revision>);

impl Clone for Identity {
    fn clone(&self) -> Self {
        Identity::default()
    }
}

impl Identity {
    /// A key that no other identity has.
    pub fn key(&self) -> Revision {
        *self.0
    }

    /// A reference that dies with this identity.
    pub fn watch(&self) -> Weak<Revision> {
        Arc::downgrade(&self.0)
    }
}

/// Assets of one kind. The handle of a removed asset is never valid again.
#[derive(Clone, Debug)]
pub struct Arena<H: Key, T> {
    slots: SlotMap<H, (T, Revision)>,
    revision: Revision,
}

impl<H: Key, T> Default for Arena<H, T> {
    fn default() -> Self {
        Arena { slots: SlotMap::with_key(), revision: Revision::default() }
    }
}

impl<H: Key, T> Arena<H, T> {
    /// Adds an asset.
    pub fn add(&mut self, asset: T) -> H {
        self.revision = Revision::default();
        self.slots.insert((asset, self.revision))
    }

    /// Removes an asset. Whatever still names it draws as if it named none.
    pub fn remove(&mut self, handle: H) -> Option<T> {
        self.revision = Revision::default();
        self.slots.remove(handle).map(|(asset, _)| asset)
    }

    /// Removes the assets whose handles `keeps` refuses.
    pub fn retain(&mut self, mut keeps: impl FnMut(H) -> bool) {
        self.revision = Revision::default();
        self.slots.retain(|handle, _| keeps(handle));
    }

    /// An asset.
    pub fn get(&self, handle: H) -> Option<&T> {
        self.slots.get(handle).map(|(asset, _)| asset)
    }

    /// An asset, to change. Renderers prepare it again.
    pub fn get_mut(&mut self, handle: H) -> Option<&mut T> {
        let (asset, revision) = self.slots.get_mut(handle)?;
        self.revision = Revision::default();
        *revision = self.revision;
        Some(asset)
    }

    /// Every asset.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (H, &T)> {
        self.slots.iter().map(|(handle, (asset, _))| (handle, asset))
    }

    /// The state of one asset.
    pub fn revision_of(&self, handle: H) -> Option<Revision> {
        self.slots.get(handle).map(|&(_, revision)| revision)
    }
}

/// A scene's assets, or those that a render pass keeps for itself.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are the kinds of asset")]
pub struct Assets {
    pub meshes: Arena<MeshHandle, Mesh>,
    pub materials: Arena<MaterialHandle, Material>,
    pub textures: Arena<TextureHandle, Texture>,
    pub shaders: Arena<ShaderHandle, Shader>,
    identity: Identity,
}

impl Assets {
    /// What caches know it by.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The state of all its assets.
    pub fn revision(&self) -> [Revision; 4] {
        [self.meshes.revision, self.materials.revision, self.textures.revision, self.shaders.revision]
    }
}
