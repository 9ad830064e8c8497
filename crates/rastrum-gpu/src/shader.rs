//! Wraps a shader's two stages for the GPU.
//!
//! The vertex wrapper fetches attributes from storage, so that one index can name an instance and a vertex. The fragment
//! wrapper clamps colour and widens outputs to what the attachments need. Both translate between the pass's area and
//! the cell being drawn. They are written as text around stand-in functions, whose bodies are then swapped for the
//! real entry points'.

use naga::{AddressSpace, Binding, BuiltIn, Function, Handle, Module, ResourceBinding, Type, TypeInner};
use rastrum_ir::{INSTANCE_LOCATION, ShaderModule};
use rastrum_rhi::{DeviceError, Pipeline};
use wgpu::BindingType;

use crate::context::{storage, uniform};

/// The group that holds all of a shader's own resources, each at its index in the module.
pub(crate) const RESOURCE_GROUP: u32 = 2;
pub(crate) const STAGES: [&str; 2] = ["gpu_vertex", "gpu_fragment"];

pub(crate) struct Wrapped {
    pub module: Module,
    /// The binding and type of each resource that the stages use.
    pub resources: Vec<(u32, BindingType)>,
}

/// On a software adapter `lighting` becomes a storage buffer: lavapipe before Mesa 23 crashes when it tries to inline
/// its values. `material` must not, because there a quad's helper pixels read zeros from storage, which spoils mip levels.
pub(crate) fn wrap(pipeline: &Pipeline, is_software: bool) -> Result<Wrapped, DeviceError> {
    let failed = |error: &dyn std::fmt::Display| DeviceError::Invalid(format!("{}: {error}", pipeline.module.name));
    let parse = |source: &str| naga::front::wgsl::parse_str(source).map_err(|error| failed(&error));
    let (original, (vertex, fragment)) = (parse(&pipeline.module.source)?, pipeline.stages());
    let entry = |module: &Module, name: &str| {
        let entry =
            module.entry_points.iter().find(|entry| entry.name == name).expect("the stages come from this source");
        entry.function.clone()
    };
    let writer = Writer(&original);
    let wrappers =
        [writer.vertex(&entry(&original, &vertex.name)), writer.fragment(&entry(&original, &fragment.name))].concat();
    let parts =
        [&pipeline.module.source, include_str!("../wgsl/cell.wgsl"), include_str!("../wgsl/wrapper.wgsl"), &wrappers];
    let mut module = parse(&parts.join("\n"))?;

    for (stand_in, real) in [("gpu_inner_vertex", &vertex.name), ("gpu_inner_fragment", &fragment.name)] {
        let mut function = entry(&module, real);
        function.arguments.iter_mut().for_each(|argument| argument.binding = None);
        function.result.iter_mut().for_each(|result| result.binding = None);
        let place = module.functions.iter_mut().find(|(_, function)| function.name.as_deref() == Some(stand_in));
        *place.expect("it was just written").1 = function;
    }
    module.entry_points.retain(|entry| STAGES.contains(&entry.name.as_str()));
    renumber(&mut module, &pipeline.module, is_software);
    let resources = binding_types(&module, pipeline).map_err(|error| failed(&error))?;
    Ok(Wrapped { module, resources })
}

fn renumber(module: &mut Module, compiled: &ShaderModule, is_software: bool) {
    for (_, global) in module.global_variables.iter_mut() {
        let index = compiled.resources.iter().position(|resource| Some(&resource.name) == global.name.as_ref());
        if global.space == AddressSpace::Immediate {
            (global.space, global.binding) = (AddressSpace::Uniform, Some(ResourceBinding { group: 0, binding: 0 }));
        } else if let Some(index) = index {
            global.binding = Some(ResourceBinding { group: RESOURCE_GROUP, binding: index as u32 });
            if is_software && global.name.as_deref() == Some("lighting") {
                global.space = AddressSpace::Storage { access: naga::StorageAccess::LOAD };
            }
        }
    }
}

fn binding_types(
    module: &Module,
    pipeline: &Pipeline,
) -> Result<Vec<(u32, BindingType)>, Box<naga::WithSpan<naga::valid::ValidationError>>> {
    let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all())
        .validate(module)?;
    let (vertex, fragment) = pipeline.stages();
    let only_gathers = |sampler: Handle<naga::GlobalVariable>| {
        let name = module.global_variables[sampler].name.as_ref();
        pipeline.module.resources.iter().any(|resource| resource.only_gathers && Some(&resource.name) == name)
    };
    let pairs = || (0..2).flat_map(|stage| &info.get_entry_point(stage).sampling_set);
    let is_filtered = |image| pairs().any(|pair| pair.image == image && !only_gathers(pair.sampler));
    let describe = |(handle, global): (_, &naga::GlobalVariable)| {
        let name = global.name.as_ref()?;
        let index = vertex
            .resources
            .iter()
            .chain(&fragment.resources)
            .find(|&&k| pipeline.module.resources[usize::from(k)].name == *name)?;
        let ty = match (global.space, &module.types[global.ty].inner) {
            (AddressSpace::Uniform, _) => uniform(false),
            (_, TypeInner::Sampler { .. }) if only_gathers(handle) => {
                BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering)
            }
            (_, TypeInner::Sampler { .. }) => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
            (_, &TypeInner::Image { dim, class, .. }) => BindingType::Texture {
                sample_type: match class {
                    naga::ImageClass::Sampled { kind: naga::ScalarKind::Uint, .. } => wgpu::TextureSampleType::Uint,
                    _ => wgpu::TextureSampleType::Float { filterable: is_filtered(handle) },
                },
                view_dimension: if dim == naga::ImageDimension::Cube {
                    wgpu::TextureViewDimension::Cube
                } else {
                    wgpu::TextureViewDimension::D2
                },
                multisampled: false,
            },
            _ => storage(true),
        };
        Some((u32::from(*index), ty))
    };
    Ok(module.global_variables.iter().filter_map(describe).collect())
}

struct Writer<'a>(&'a Module);

/// One bound value of a parameter or result.
struct Part<'a> {
    binding: &'a Binding,
    ty: Handle<Type>,
    /// How to reach it from the whole.
    path: String,
}

impl<'a> Writer<'a> {
    fn parts(&self, ty: Handle<Type>, binding: &'a Option<Binding>) -> Vec<Part<'a>> {
        match (&self.0.types[ty].inner, binding) {
            (TypeInner::Struct { members, .. }, _) => {
                let part = |m: &'a naga::StructMember| {
                    Some(Part { binding: m.binding.as_ref()?, ty: m.ty, path: format!(".{}", m.name.as_ref()?) })
                };
                members.iter().filter_map(part).collect()
            }
            (_, binding) => binding.iter().map(|binding| Part { binding, ty, path: String::new() }).collect(),
        }
    }

    fn results(&self, function: &'a Function) -> Vec<Part<'a>> {
        function.result.iter().flat_map(|result| self.parts(result.ty, &result.binding)).collect()
    }

    fn components(&self, ty: Handle<Type>) -> usize {
        if let TypeInner::Vector { size, .. } = self.0.types[ty].inner { size as usize } else { 1 }
    }

    fn type_name(&self, ty: Handle<Type>) -> String {
        let scalar = match self.0.types[ty].inner.scalar_kind() {
            Some(naga::ScalarKind::Float) => "f32",
            Some(naga::ScalarKind::Sint) => "i32",
            Some(naga::ScalarKind::Bool) => "bool",
            Some(_) => "u32",
            None => return self.0.types[ty].name.clone().unwrap_or_default(),
        };
        if self.components(ty) == 1 { scalar.to_owned() } else { format!("vec{}<{scalar}>", self.components(ty)) }
    }

    /// A function with an entry point's signature, and a call to it with `value` for each bound input.
    fn stand_in(&self, name: &str, function: &'a Function, mut value: impl FnMut(&Part) -> String) -> (String, String) {
        let parameters: Vec<_> =
            function.arguments.iter().enumerate().map(|(k, a)| format!("a{k}: {}", self.type_name(a.ty))).collect();
        let result = function.result.as_ref().map(|result| self.type_name(result.ty));
        let rest = result.map_or("{}".to_owned(), |ty| format!("-> {ty} {{ return {ty}(); }}"));
        let argument = |whole: &'a naga::FunctionArgument| {
            format!(
                "{}({})",
                self.type_name(whole.ty),
                self.parts(whole.ty, &whole.binding).iter().map(&mut value).collect::<Vec<_>>().join(", ")
            )
        };
        let arguments: Vec<String> = function.arguments.iter().map(argument).collect();
        (format!("fn {name}({}) {rest}\n", parameters.join(", ")), format!("{name}({})", arguments.join(", ")))
    }

    /// A declaration of a stage's input or output.
    fn declare(&self, part: &Part, name: &str) -> String {
        let attributes = match *part.binding {
            Binding::BuiltIn(BuiltIn::FrontFacing) => "@builtin(front_facing)".to_owned(),
            Binding::BuiltIn(_) => "@builtin(position) @invariant".to_owned(),
            Binding::Location { location, interpolation, .. } => match interpolation {
                Some(naga::Interpolation::Flat) => format!("@location({location}) @interpolate(flat)"),
                Some(naga::Interpolation::Linear) => format!("@location({location}) @interpolate(linear)"),
                _ => format!("@location({location})"),
            },
        };
        format!("{attributes} {name}: {},\n", self.type_name(part.ty))
    }

    fn vertex(&self, function: &'a Function) -> String {
        let (stand_in, call) = self.stand_in("gpu_inner_vertex", function, |part| match *part.binding {
            Binding::Location { location, .. } if location != INSTANCE_LOCATION => {
                format!("gpu_attribute(gpu_index, {location}u).{}", &"xyzw"[..self.components(part.ty)])
            }
            _ => format!("{}(gpu_instance(gpu_index, gpu_first))", self.type_name(part.ty)),
        });
        let results = self.results(function);
        let fields: String = results.iter().enumerate().map(|(k, part)| self.declare(part, &format!("v{k}"))).collect();
        let value = |part: &Part| {
            if is_position(part) { format!("gpu_clip(out{}), ", part.path) } else { format!("out{}, ", part.path) }
        };
        let values: String = results.iter().map(value).collect();
        format!(
            "{stand_in} struct GpuVaryings {{ {fields} }}
            @vertex fn gpu_vertex(@builtin(vertex_index) gpu_index: u32, @builtin(instance_index) gpu_first: u32) -> GpuVaryings {{
                let out = {call};
                return GpuVaryings({values});
            }}\n"
        )
    }

    fn fragment(&self, function: &'a Function) -> String {
        let mut inputs = Vec::new();
        let (stand_in, call) = self.stand_in("gpu_inner_fragment", function, |part| {
            let name = format!("gpu_in{}", inputs.len());
            inputs.push(self.declare(part, &name));
            if is_position(part) { format!("gpu_position({name})") } else { name }
        });
        let results = self.results(function);
        // Outputs with too few components are filled up from (0, 0, 0, 1).
        let output = |wanted: u32| {
            let part = results
                .iter()
                .find(|part| matches!(*part.binding, Binding::Location { location, .. } if location == wanted))?;
            Some((format!("out{}", part.path), self.components(part.ty)))
        };
        let widened = |wanted| match output(wanted) {
            Some((value, count)) => format!("vec4f({value}{})", [", 0.0", ", 0.0", ", 1.0"][count - 1..].concat()),
            None => "vec4f()".to_owned(),
        };
        let id = output(1).map_or("0u".to_owned(), |(value, count)| {
            format!("bitcast<u32>({value}{})", if count > 1 { ".x" } else { "" })
        });
        let (run, inputs) = (if results.is_empty() { call } else { format!("let out = {call}") }, inputs.concat());
        format!(
            "{stand_in} struct GpuOutputs {{ @location(0) color: vec4f, @location(1) id: u32, @location(2) normal: vec4f }}
            @fragment fn gpu_fragment({inputs}) -> GpuOutputs {{
                {run};
                return GpuOutputs(max(saturate({}), vec4f(0.0, 0.0, 0.0, GPU_LEAST_ALPHA)), {id}, {});
            }}\n",
            widened(0),
            widened(2)
        )
    }
}

fn is_position(part: &Part) -> bool {
    matches!(part.binding, Binding::BuiltIn(BuiltIn::Position { .. }))
}
