//! Compiling a shader at run time, with the library and the defaults that it does not declare.

use std::sync::Arc;

use rastrum_scene::Shader;
use rastrum_shaders::{DEFAULTS, LIBRARY, SHADOWS};

use super::description::SCREEN_VERTEX;
use super::{CompiledShader, ShaderDescription, identify, outline, pass_name, text_of};
use crate::RenderError;

pub(super) fn compile(shader: &Shader) -> Result<CompiledShader, RenderError> {
    let (text, mut description) = (text_of(shader), ShaderDescription::of(shader)?);
    let declared: Vec<String> = outline::declarations(text).into_iter().map(|declaration| declaration.name).collect();
    let library = Library::new(text, &declared, &description);
    let compile = |extra: &str| rastrum_shaderc::compile(&shader.name, text, &format!("{}{extra}", library.text));

    let forward = description.find(pass_name::FORWARD).map(|pass| description.passes[pass].clone());
    let forward =
        forward.filter(|pass| pass.vertex != SCREEN_VERTEX && description.find(pass_name::OBJECT_ID).is_none());
    let source = format!("{text}\n{}", library.text);
    let write = |forward| identify::write(&source, &outline::declarations(&source), forward, |name| library.name(name));
    let id_pass = forward.as_ref().and_then(write);
    // A fault in the user's own text is reported there, and not in its copy.
    let module = compile(id_pass.as_deref().unwrap_or_default()).map_err(|error| compile("").err().unwrap_or(error))?;
    if let (Some(mut pass), Some(_)) = (forward, id_pass) {
        pass.adopt(pass_name::OBJECT_ID, identify::VERTEX, identify::FRAGMENT);
        description.passes.push(pass);
    }
    Ok(CompiledShader { module: Arc::new(module), description, declared })
}

/// What follows a loaded shader's own text.
struct Library<'a> {
    text: String,
    declared: &'a [String],
}

impl<'a> Library<'a> {
    fn new(text: &str, declared: &'a [String], description: &ShaderDescription) -> Library<'a> {
        let is_wanted = |default: &outline::Declaration| match default.keyword.as_str() {
            "var" => !declared.contains(&default.name),
            "fn" => {
                !declared.contains(&default.name) && description.passes.iter().any(|pass| pass.vertex == default.name)
            }
            _ => true,
        };
        let defaults =
            outline::declarations(DEFAULTS).into_iter().filter(is_wanted).map(|default| &DEFAULTS[default.whole]);
        let is_borrowed = |name: &&str| text.contains(name) && !declared.iter().any(|own| own == name);
        let shadows = ["main_light_shadow", "spot_light_shadow"].iter().any(is_borrowed).then_some(SHADOWS);
        let source = [LIBRARY].into_iter().chain(shadows).chain(defaults).collect::<Vec<_>>().join("\n");

        // The file may use any name for its own purposes: the library's thing of that name steps aside.
        let own: Vec<String> = outline::declarations(&source).into_iter().map(|declaration| declaration.name).collect();
        let (mut library, mut copied) = (Library { text: String::new(), declared }, 0);
        for token in outline::tokens(&source).into_iter().filter(|token| own.iter().any(|name| name == token.text)) {
            library.text += &(source[copied..token.start].to_owned() + &library.name(token.text));
            copied = token.start + token.text.len();
        }
        library.text += &source[copied..];
        library
    }

    fn name(&self, name: &str) -> String {
        if self.declared.iter().any(|declared| declared == name) { format!("library_{name}") } else { name.to_owned() }
    }
}
