//! A shader's passes: its fragment stages, and what its `//! pass` lines say about them.

use rastrum_rhi::{Blend, Cull};
use rastrum_scene::{AlphaMode, Material, RenderQueue, Shader};
use rastrum_shaders::feature;

use super::outline::{Declaration, declarations};
use super::pass_name;
use crate::ShaderError;

pub(super) const STANDARD_VERTEX: &str = "standard_vertex";
pub(super) const SCREEN_VERTEX: &str = "screen_vertex";

#[derive(Clone, Default)]
pub(crate) struct PassDescription {
    pub name: String,
    pub vertex: String,
    pub fragment: String,
    /// What the pass says of its state. The material decides the rest.
    pub blend: Option<Blend>,
    pub cull: Option<Cull>,
    pub depth_test: Option<bool>,
    pub depth_write: Option<bool>,
    /// Whether its alpha is the base colour's, and it discards as `SOLID_PART` and `SHEER_PART` ask.
    pub has_parts: bool,
    /// How far its vertex stage moves vertices, if it says.
    bounds: Option<f32>,
}

impl PassDescription {
    /// How far a vertex may be from where its mesh has it, or `None` if it may be anywhere.
    pub fn margin(&self) -> Option<f32> {
        if self.vertex == STANDARD_VERTEX { Some(0.0) } else { self.bounds }
    }

    pub fn blend_for(&self, alpha_mode: AlphaMode) -> Blend {
        self.blend.unwrap_or(if alpha_mode == AlphaMode::Blend { Blend::Alpha } else { Blend::Replace })
    }

    /// Turns this into another pass whose stages place vertices as this one's do.
    #[cfg(feature = "wgsl")]
    pub(super) fn adopt(&mut self, name: &str, vertex: &str, fragment: &str) {
        self.bounds = self.margin();
        (self.name, self.vertex, self.fragment) = (name.to_owned(), vertex.to_owned(), fragment.to_owned());
    }

    fn set(&mut self, setting: &str, stages: &[Declaration]) -> Result<(), String> {
        fn choose<T: Copy>(key: &str, value: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
            let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
            let choice = choices.iter().find(|choice| choice.0 == value);
            choice.map(|choice| Some(choice.1)).ok_or_else(|| format!("`{key}` is one of {}, not `{value}`", names()))
        }
        let (key, value) =
            setting.split_once('=').ok_or_else(|| format!("`{setting}` is not of the form key=value"))?;
        let stage = || match stages.iter().any(|stage| stage.name == value && stage.is_stage(&format!("@{key}"))) {
            true => Ok(value.to_owned()),
            false => Err(format!("there is no @{key} function called `{value}`")),
        };
        let switch = [("true", true), ("false", false)];
        match key {
            "vertex" => self.vertex = stage()?,
            "fragment" => self.fragment = stage()?,
            "blend" => {
                let modes = [
                    ("replace", Blend::Replace),
                    ("alpha", Blend::Alpha),
                    ("premultiplied", Blend::Premultiplied),
                    ("add", Blend::Add),
                ];
                self.blend = choose(key, value, &modes)?;
            }
            "cull" => {
                self.cull = choose(key, value, &[("none", Cull::None), ("back", Cull::Back), ("front", Cull::Front)])?
            }
            "depth_test" => self.depth_test = choose(key, value, &switch)?,
            "depth_write" => self.depth_write = choose(key, value, &switch)?,
            "parts" => self.has_parts = choose(key, value, &switch)? == Some(true),
            "bounds" => {
                let distance = value.parse().ok().filter(|distance: &f32| distance.is_finite() && *distance >= 0.0);
                self.bounds = Some(distance.ok_or_else(|| format!("`bounds` is a distance, not `{value}`"))?);
            }
            _ => {
                return Err(format!(
                    "`{key}` is not one of vertex, fragment, blend, cull, depth_test, depth_write, bounds, parts"
                ));
            }
        }
        Ok(())
    }
}

pub(crate) struct ShaderDescription {
    pub passes: Vec<PassDescription>,
}

impl ShaderDescription {
    pub fn of(shader: &Shader) -> Result<ShaderDescription, ShaderError> {
        let text = super::text_of(shader);
        let stages = declarations(text);
        let fragments: Vec<&Declaration> = stages.iter().filter(|stage| stage.is_stage("@fragment")).collect();
        if fragments.is_empty() {
            return Err(ShaderError::at(&shader.name, text, 0, "it has no @fragment function".to_owned()));
        }
        let named =
            |name: &str| PassDescription { name: name.to_owned(), fragment: name.to_owned(), ..Default::default() };
        let mut passes: Vec<PassDescription> = fragments.iter().map(|stage| named(&stage.name)).collect();

        let mut line_start = 0;
        for line in text.split_inclusive('\n') {
            let error = |word: &str, message| {
                ShaderError::at(&shader.name, text, line_start + line.find(word).unwrap_or(0), message)
            };
            let mut words = line.trim_start().strip_prefix("//!").unwrap_or_default().split_whitespace();
            if words.next() == Some("pass") {
                let name = words.next().ok_or_else(|| error("pass", "`pass` needs a name".to_owned()))?;

                if name != "*" && !passes.iter().any(|pass| pass.name == name) {
                    // With one fragment stage, there is no doubt which is meant. Any other name may be a misspelt one.
                    let fragment = match fragments[..] {
                        [only] if pass_name::ALL.contains(&name) => &only.name,
                        _ => name,
                    };
                    passes.push(PassDescription { name: name.to_owned(), ..named(fragment) });
                }
                for pass in passes.iter_mut().filter(|pass| name == "*" || pass.name == name) {
                    words.clone().try_for_each(|setting| {
                        pass.set(setting, &stages).map_err(|message| error(setting, message))
                    })?;
                    if !fragments.iter().any(|stage| stage.name == pass.fragment) {
                        return Err(error(
                            name,
                            format!("there is no @fragment function called `{name}`; name one with fragment="),
                        ));
                    }
                }
            }
            line_start += line.len();
        }

        if let [only] = passes.as_slice()
            && !pass_name::ALL.contains(&only.name.as_str())
        {
            passes.push(PassDescription { name: pass_name::FORWARD.to_owned(), ..only.clone() });
        }
        for pass in passes.iter_mut().filter(|pass| pass.vertex.is_empty()) {
            pass.vertex = default_vertex(&pass.fragment, &fragments, &stages);
        }
        Ok(ShaderDescription { passes })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.passes.iter().position(|pass| pass.name == name)
    }

    /// The index of the pass that draws a material when `name` is asked for.
    pub fn find_for(&self, name: &str, material: &Material, mesh_features: u32) -> Option<usize> {
        let has_normals = mesh_features & feature::HAS_NORMALS != 0;
        let can_be_lit = has_normals || mesh_features & feature::STROKES == 0;
        let (first, last) = match name {
            pass_name::FORWARD if material.unlit || !can_be_lit => (pass_name::UNLIT, name),
            pass_name::FORWARD if material.vertex_lit && has_normals => (pass_name::VERTEX_LIT, name),
            pass_name::FORWARD if material.is_extended() => (pass_name::EXTENDED, name),
            // The object-id pass displaces and discards as the forward pass does.
            pass_name::DEPTH_ONLY | pass_name::SHADOW_CASTER => (name, pass_name::OBJECT_ID),
            _ => (name, name),
        };
        self.find(first).or_else(|| self.find(last))
    }
}

/// The screen's for a stage that takes a `Screen`; else `NAME_vertex`; else the one that belongs to no other pass.
fn default_vertex(fragment: &str, fragments: &[&Declaration], stages: &[Declaration]) -> String {
    let takes_screen =
        |stage: &&Declaration| stage.name == fragment && stage.members.iter().any(|member| member.ty == "Screen");
    let vertices = || stages.iter().filter(|stage| stage.is_stage("@vertex")).map(|stage| stage.name.as_str());
    let belongs_to = |vertex: &str, fragment: &str| vertex.strip_suffix("_vertex") == Some(fragment);
    let shared: Vec<&str> =
        vertices().filter(|vertex| !fragments.iter().any(|f| belongs_to(vertex, &f.name))).collect();
    let name = match (vertices().find(|vertex| belongs_to(vertex, fragment)), shared.as_slice()) {
        (Some(own), _) => own,
        _ if fragments.iter().any(takes_screen) => SCREEN_VERTEX,
        (None, [only]) => only,
        _ => STANDARD_VERTEX,
    };
    name.to_owned()
}

/// What extraction must know of a material.
pub(crate) struct Placement {
    pub queue: RenderQueue,
    pub margin: Option<f32>,
}

impl Placement {
    pub fn of(material: Option<&Material>, shader: Option<&ShaderDescription>) -> Placement {
        let Some(material) = material else { return Placement { queue: RenderQueue::OPAQUE, margin: Some(0.0) } };
        let forward = shader.and_then(|shader| {
            Some(&shader.passes[shader.find_for(pass_name::FORWARD, material, feature::HAS_NORMALS)?])
        });
        let blend = forward.unwrap_or(&PassDescription::default()).blend_for(material.alpha_mode);
        let queue = match material.alpha_mode {
            _ if blend != Blend::Replace || material.is_transmissive() => RenderQueue::BLENDED,
            AlphaMode::CutOut(_) => RenderQueue::CUT_OUT,
            _ => RenderQueue::OPAQUE,
        };
        let mut passes = shader.iter().flat_map(|shader| &shader.passes).filter(|pass| pass.vertex != SCREEN_VERTEX);
        let margin = passes.try_fold(0.0, |widest: f32, pass| Some(widest.max(pass.margin()?)));
        Placement { queue: material.queue.unwrap_or(queue), margin }
    }
}
