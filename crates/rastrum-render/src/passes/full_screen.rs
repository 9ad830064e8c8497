//! A ready-made pass for post effects.

use rastrum_scene::{Assets, Material, MaterialHandle, Shader};

use crate::{PassError, RenderPass, RenderPassContext, pass_name};

/// Runs a shader whose one fragment stage takes a `Screen`. See [`RenderPassContext::draw_full_screen`].
pub struct FullScreenPass {
    name: String,
    assets: Assets,
    material: MaterialHandle,
}

impl FullScreenPass {
    /// A pass with the shader's name.
    pub fn new(shader: Shader) -> FullScreenPass {
        let (name, mut assets) = (shader.name.clone(), Assets::default());
        let material = Material { name: name.clone(), ..Material::shaded(assets.shaders.add(shader)) };
        FullScreenPass { name, material: assets.materials.add(material), assets }
    }

    /// With a value for a member of the shader's `material` struct.
    pub fn with_parameter(mut self, name: &str, values: impl IntoIterator<Item: Into<f64>>) -> FullScreenPass {
        let material = self.assets.materials.get_mut(self.material).expect("it is never removed");
        *material = std::mem::take(material).with_parameter(name, values);
        self
    }
}

impl RenderPass for FullScreenPass {
    fn name(&self) -> &str {
        &self.name
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(context.draw_full_screen(&self.assets, self.material, pass_name::FORWARD)?)
    }
}
