//! What `render` draws over a model.

use anyhow::{Result, ensure};
use clap::Args;
use rastrum::*;

#[derive(Args)]
#[command(next_help_heading = "Overlays")]
pub struct OverlayOptions {
    /// Draw a grid under the model
    #[arg(long)]
    grid: bool,
    /// Draw the rims and creases that can be seen
    #[arg(long)]
    edges: bool,
    /// Draw all the edges that can be seen
    #[arg(long)]
    wireframe: bool,
    /// Outline the objects with this name, and their descendants. It can be repeated
    #[arg(long, value_name = "NAME")]
    outline: Vec<String>,
    /// Show which way the axes point
    #[arg(long)]
    axes: bool,
    /// Write this in the top left corner
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
}

#[derive(Default)]
pub struct Overlays {
    post_scene: RenderPassSequence,
    overlay: RenderPassSequence,
    /// The overlays and the label.
    first_overlay: RenderPassSequence,
}

impl OverlayOptions {
    /// Their passes. Lines and letters grow with a large picture.
    pub fn passes(&self, scene: &Scene, size: [u32; 2]) -> Result<Overlays> {
        let (mut passes, scale) = (Overlays::default(), (size[0].min(size[1]) as f32 / 1024.0).max(1.0));
        if let Some(name) = self.outline.iter().find(|name| scene.find(name).is_none()) {
            let known = Vec::from_iter(
                scene.objects().map(|(_, object)| &object.name).filter(|name| !name.is_empty()).take(20),
            );
            ensure!(known.is_empty(), "there is no object {name:?}; the first names are {known:?}");
            anyhow::bail!("there is no object {name:?}; none has a name");
        }
        if self.grid {
            passes.post_scene.push(GridPass::under(scene));
        }
        if self.wireframe {
            passes.post_scene.push(EdgesPass::wireframe().with_width(scale));
        }
        if self.edges {
            passes.post_scene.push(EdgesPass::features().with_width(1.5 * scale));
        }
        if !self.outline.is_empty() {
            let named = scene.objects().filter(|(_, object)| self.outline.contains(&object.name));
            passes.post_scene.push(OutlinePass::around(scene, named.map(|(handle, _)| handle)).with_width(2.0 * scale));
        }
        if self.axes {
            passes.overlay.push(AxesPass::new(36.0 * scale));
        }
        passes.first_overlay = passes.overlay.clone();
        if let Some(label) = &self.label {
            passes.first_overlay.push(TextPass::new(label, Corner::TopLeft).with_height(18.0 * scale));
        }
        Ok(passes)
    }
}

impl Overlays {
    /// Gives them to the base cameras that draw the picture itself. The label goes to the first.
    pub fn attach(&self, requests: &mut [CameraRenderRequest]) {
        let is_base = |request: &&mut CameraRenderRequest| {
            request.view.camera.target.is_none() && request.view.camera.stack == CameraStack::Base
        };
        for (index, request) in requests.iter_mut().filter(is_base).enumerate() {
            request.post_scene = self.post_scene.clone();
            request.overlay = if index == 0 { &self.first_overlay } else { &self.overlay }.clone();
        }
    }
}
