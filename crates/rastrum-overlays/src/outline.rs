//! A line round selected objects.

use rastrum_render::{PassError, RenderPass, RenderPassContext};
use rastrum_scene::{Color, MapKind, ObjectHandle, Scene};

use crate::kit::Kit;

/// The width of the shader's list of ids.
const ROW: usize = 1024;

/// An orange line round what is seen of some objects. It is found from the id image, so it follows any shape.
pub struct OutlinePass {
    kit: Kit,
    is_empty: bool,
}

impl OutlinePass {
    /// Outlines the objects that have these ids.
    pub fn new(ids: impl IntoIterator<Item = u32>) -> OutlinePass {
        let (mut kit, mut ids) = (Kit::new(Color::rgb(255, 150, 20)), Vec::from_iter(ids));
        ids.sort_unstable();
        ids.dedup();
        if let Some((&lowest, &highest)) = ids.first().zip(ids.last()) {
            kit.set("id_range", [lowest, highest]);
            kit.set("id_count", [ids.len() as u32]);
            ids.resize(ids.len().next_multiple_of(ROW), 0);
            let size = [ROW, ids.len() / ROW].map(|side| side as u32);
            kit.set_map(MapKind::MetallicRoughness, size, ids.iter().map(|id| id.to_le_bytes()).collect());
        }
        OutlinePass { kit, is_empty: ids.is_empty() }.with_width(2.0)
    }

    /// Outlines objects along with their descendants.
    pub fn around(scene: &Scene, objects: impl IntoIterator<Item = ObjectHandle>) -> OutlinePass {
        let all = objects.into_iter().flat_map(|top| scene.descendants(top).chain([top]));
        OutlinePass::new(all.filter_map(|handle| Some(scene.object(handle)?.id)))
    }

    /// With a line of this colour.
    pub fn with_color(mut self, color: Color) -> OutlinePass {
        self.kit.material().base_color = color.to_linear();
        self
    }

    /// With a line this many pixels wide. The default is 2.
    pub fn with_width(mut self, pixels: f32) -> OutlinePass {
        self.kit.set("width", [pixels]);
        self
    }
}

impl RenderPass for OutlinePass {
    fn name(&self) -> &str {
        "outline"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        if !self.is_empty {
            context.draw_full_screen(&self.kit.assets, self.kit.material, "outline")?;
        }
        Ok(())
    }
}
