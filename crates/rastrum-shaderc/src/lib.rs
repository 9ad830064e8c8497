//! Compiles WGSL for the CPU device.
//!
//! naga parses and validates. Then each entry point goes through these stages:
//!
//! 1. `lower` inlines calls and splits vectors into scalars. Branches on values that all lanes share stay branches;
//!    the others become selects.
//! 2. `slice` keeps what one set of outputs needs, which makes a position-only and a discard-only program for free.
//! 3. `allocate` gives values their registers.
//!
//! The result is interpreted, or turned into Rust by [`to_rust`] in a build script.

mod allocate;
mod emit;
mod error;
mod graph;
mod lower;
mod reflect;
mod slice;

pub use emit::to_rust;
use error::{Fault, Sources};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rastrum_ir::ShaderError;
use rastrum_ir::{FragmentStage, ShaderModule, VertexStage};
use slice::Rounding;

/// Compiles `text`, followed by `library`, into one module. Messages name `name` and a place in `text`.
pub fn compile(name: &str, text: &str, library: &str) -> Result<ShaderModule, ShaderError> {
    let source = format!("{text}\n{library}");
    let sources = Sources { name, text, whole: &source };
    let module = naga::front::wgsl::parse_str(&source).map_err(|error| sources.parse_error(&error))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES | Capabilities::LINEAR_INTERPOLATION)
        .validate(&module)
        .map_err(|error| sources.validation_error(&error))?;
    let mut compiled = compile_stages(&module, &info).map_err(|fault| sources.fault(&fault))?;
    (compiled.name, compiled.source) = (name.to_owned(), source);
    Ok(compiled)
}

fn compile_stages(module: &naga::Module, info: &naga::valid::ModuleInfo) -> Result<ShaderModule, Fault> {
    let reflection = reflect::Reflection::new(module, info)?;
    let (mut vertex_stages, mut fragment_stages, mut resources) =
        (Vec::new(), Vec::new(), reflection.resources.clone());
    let mut filters = vec![false; resources.len()];
    for (index, entry) in module.entry_points.iter().enumerate() {
        let lowered = lower::entry_point(module, info, &reflection, index)?;
        for definition in &lowered.graph.values.definitions {
            if let graph::Definition::Texel(graph::Access { sampler: Some(sampler), gather, .. }, _) = *definition {
                filters[usize::from(sampler)] |= gather.is_none();
                resources[usize::from(sampler)].only_gathers = !filters[usize::from(sampler)];
            }
        }
        let program = |outputs: &[graph::Value], rounding| {
            allocate::program(slice::slice(&lowered.graph, outputs, rounding))
                .ok_or_else(|| Fault::in_function(&entry.function, "the shader has too many values at once"))
        };
        let (name, resources) = (entry.name.clone(), reflection.used_by(info.get_entry_point(index)));
        let (slots, values): (Vec<u8>, Vec<_>) = lowered.outputs.iter().copied().unzip();
        // What decides visibility is rounded exactly, so that every instruction set sees the same surfaces.
        if entry.stage == naga::ShaderStage::Vertex {
            vertex_stages.push(VertexStage {
                name,
                resources,
                position: program(&lowered.position, Rounding::Exact)?,
                full: program(&[lowered.position.clone(), values].concat(), Rounding::Exact)?,
                varyings: slots,
            });
        } else {
            fragment_stages.push(FragmentStage {
                name,
                resources,
                shade: program(&values, Rounding::Fast)?,
                targets: slots,
                coverage: program(&[lowered.discarded], Rounding::Exact)?,
                discards: lowered.discards.clone(),
            });
        }
    }

    Ok(ShaderModule { name: String::new(), source: String::new(), resources, vertex_stages, fragment_stages })
}
