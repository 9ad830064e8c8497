//! Shaders with named passes: the built-in one, and those that are loaded at run time.

mod description;
#[cfg(feature = "wgsl")]
mod identify;
#[cfg(feature = "wgsl")]
mod loading;
#[cfg_attr(not(feature = "wgsl"), expect(dead_code, reason = "only the compiler needs all of it"))]
mod outline;

use std::sync::Arc;

use description::SCREEN_VERTEX;
pub(crate) use description::{Placement, ShaderDescription};
use rastrum_ir::ShaderModule;
use rastrum_scene::Shader;
use rastrum_shaders::{BUILT_IN, EFFECTS, OVERLAYS};

use crate::{BindingError, PassResourceBindingPlan, PassResourceLayout, RenderError, ResourceDeclaration};

/// The passes that the renderer asks shaders for.
pub mod pass_name {
    /// Draws a surface's colour.
    pub const FORWARD: &str = "forward";
    /// Takes the place of `forward` for unlit materials.
    pub const UNLIT: &str = "unlit";
    /// Takes the place of `forward` for materials that use more than metallic-roughness.
    pub const EXTENDED: &str = "extended";
    /// Takes the place of `forward` for materials that are lit once a vertex.
    pub const VERTEX_LIT: &str = "vertex_lit";
    /// Draws depth, ids and normals.
    pub const OBJECT_ID: &str = "object_id";
    /// Draws depth alone.
    pub const DEPTH_ONLY: &str = "depth_only";
    /// Draws depth as a light sees it.
    pub const SHADOW_CASTER: &str = "shadow_caster";
    pub(crate) const ALL: [&str; 7] = [FORWARD, UNLIT, VERTEX_LIT, EXTENDED, OBJECT_ID, DEPTH_ONLY, SHADOW_CASTER];
}

/// Compiles a shader and checks all its passes against the binding contract, as drawing with them would.
pub fn check_shader(shader: &Shader) -> Result<(), RenderError> {
    let compiled = CompiledShader::load(shader)?;
    (0..compiled.description.passes.len()).try_for_each(|pass| compiled.layout(pass).map(drop))
}

fn text_of(shader: &Shader) -> &str {
    shader.source.trim_start_matches('\u{feff}')
}

pub(crate) struct CompiledShader {
    pub module: Arc<ShaderModule>,
    pub description: ShaderDescription,
    /// The names that the file itself declares.
    declared: Vec<String>,
}

impl CompiledShader {
    pub fn built_in() -> CompiledShader {
        CompiledShader::native(BUILT_IN, rastrum_shaders::built_in())
    }

    fn native(source: &str, module: Arc<ShaderModule>) -> CompiledShader {
        let description = ShaderDescription::of(&Shader::new(&module.name, source)).expect("it was compiled");
        CompiledShader {
            declared: module.resources.iter().map(|resource| resource.name.clone()).collect(),
            module,
            description,
        }
    }

    pub fn load(shader: &Shader) -> Result<CompiledShader, RenderError> {
        if shader.source == EFFECTS {
            return Ok(CompiledShader::native(EFFECTS, rastrum_shaders::effects()));
        }
        if shader.source == OVERLAYS {
            return Ok(CompiledShader::native(OVERLAYS, rastrum_shaders::overlays()));
        }
        #[cfg(feature = "wgsl")]
        return loading::compile(shader);
        #[cfg(not(feature = "wgsl"))]
        Err(crate::ShaderError::at(
            &shader.name,
            "",
            0,
            "this build has no shader compiler; it needs the `wgsl` feature".to_owned(),
        )
        .into())
    }

    /// The indices of a pass's vertex and fragment stages in the module.
    pub fn stages(&self, pass: usize) -> (usize, usize) {
        let pass = &self.description.passes[pass];
        let vertex = self.module.vertex_stages.iter().position(|stage| stage.name == pass.vertex);
        let fragment = self.module.fragment_stages.iter().position(|stage| stage.name == pass.fragment);
        vertex.zip(fragment).expect("descriptions only name stages that exist")
    }

    /// Whether a pass has outputs for the id and the normal.
    pub fn identifies(&self, pass: usize) -> bool {
        let targets = &self.module.fragment_stages[self.stages(pass).1].targets;
        targets.contains(&4) && targets.contains(&8)
    }

    pub fn is_full_screen(&self, pass: usize) -> bool {
        self.description.passes[pass].vertex == SCREEN_VERTEX
    }

    pub fn layout(&self, pass: usize) -> Result<PassResourceLayout, RenderError> {
        let (vertex, fragment) = self.stages(pass);
        let mut used =
            [&self.module.vertex_stages[vertex].resources[..], &self.module.fragment_stages[fragment].resources]
                .concat();
        used.sort_unstable();
        used.dedup();
        let used = used.into_iter().map(|index| &self.module.resources[usize::from(index)]);
        let mut declarations: Vec<_> =
            used.map(|r| ResourceDeclaration::new(&r.name, r.kind, r.set, r.binding)).collect();
        let defaults = PassResourceLayout::default_declarations();
        if declarations.iter().all(|used| defaults.contains(used) && !self.declared.contains(&used.semantic)) {
            declarations = defaults.to_vec();
        }
        let layout =
            if self.is_full_screen(pass) { PassResourceLayout::for_screen } else { PassResourceLayout::for_objects };
        PassResourceBindingPlan::build(&declarations).and_then(|plan| layout(&plan)).map_err(|error: BindingError| {
            RenderError::Binding {
                shader: self.module.name.clone(),
                pass: self.description.passes[pass].name.clone(),
                error,
            }
        })
    }
}
