//! What one camera sees, in drawing order.

use std::ops::Range;

use glam::{Affine3A, Mat4, Vec3A};
use rastrum_scene::{MaterialHandle, MeshHandle, ObjectHandle, RenderQueue};

use super::culling::{Lists, Spare};
use super::{Batch, CameraData, FlatScene, LightingData, Visibility};

/// All that a pipeline knows of the scene.
pub struct RenderSceneData<'a> {
    /// The camera.
    pub camera: CameraData,
    /// The lights.
    pub lighting: &'a LightingData,
    /// What the camera sees.
    pub visible_items: VisibleItems<'a>,
}

impl<'a> RenderSceneData<'a> {
    pub(super) fn new(flat: &'a FlatScene, spare: &'a Spare<Lists>, visibility: Visibility) -> Self {
        let Visibility { camera, order, runs } = visibility;
        let visible_items = VisibleItems { flat, spare, eye: camera.position.into(), order, runs };
        RenderSceneData { camera, lighting: &flat.lighting, visible_items }
    }
}

/// One mesh, or one section of it, that is in view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VisibleRenderItem {
    /// The mesh.
    pub mesh: MeshHandle,
    /// The index of the section, or `None` for the whole mesh.
    pub section: Option<usize>,
    /// From the mesh's space to the world's.
    pub world: Affine3A,
    /// The material, or `None` for the default.
    pub material: Option<MaterialHandle>,
    /// The material's index among its renderer's.
    pub material_slot: usize,
    /// When it draws.
    pub queue: RenderQueue,
    /// The squared distance from the camera to the centre of its bounds.
    pub distance_squared: f32,
    /// Its object.
    pub object: ObjectHandle,
    /// Its object's id.
    pub object_id: u32,
}

/// Items in drawing order: by queue, then solid ones as instances from front to back and others from back to front.
pub struct VisibleItems<'a> {
    flat: &'a FlatScene,
    spare: &'a Spare<Lists>,
    eye: Vec3A,
    pub(crate) order: Vec<u32>,
    runs: Vec<(u32, Range<usize>)>,
}

impl VisibleItems<'_> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The items.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = VisibleRenderItem> {
        self.order.iter().map(|&index| self.item(index))
    }

    pub(crate) fn item(&self, index: u32) -> VisibleRenderItem {
        let (item, instance) = (&self.flat.items[index as usize], &self.flat.instances[index as usize]);
        let Batch { mesh, section, material, material_slot, queue, .. } = self.flat.batches[item.batch as usize];
        let [x, y, z] = instance.rows;
        VisibleRenderItem {
            mesh,
            section,
            world: Affine3A::from_mat4(Mat4::from_cols_array_2d(&[x, y, z, [0.0, 0.0, 0.0, 1.0]]).transpose()),
            material,
            material_slot,
            queue,
            distance_squared: self.eye.distance_squared(item.centre.into()),
            object: self.flat.objects[index as usize],
            object_id: instance.data[0],
        }
    }

    /// The boxes in the world of a stretch of `order`.
    pub(crate) fn bounds(&self, range: Range<usize>) -> impl Iterator<Item = rastrum_scene::Bounds> {
        self.order[range].iter().map(|&index| self.flat.items[index as usize].bounds())
    }

    /// The stretches of `order` that are each one draw.
    pub(crate) fn runs(&self) -> impl ExactSizeIterator<Item = (&Batch, Range<usize>)> {
        self.runs.iter().map(|(batch, range)| (&self.flat.batches[*batch as usize], range.clone()))
    }
}

impl Drop for VisibleItems<'_> {
    fn drop(&mut self) {
        self.spare.put((std::mem::take(&mut self.order), std::mem::take(&mut self.runs)));
    }
}
