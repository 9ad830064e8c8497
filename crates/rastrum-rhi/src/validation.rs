//! The rules that back ends may take for granted.

use rastrum_ir::{ResourceKind, Source};

use crate::*;

type Checked = Result<(), DeviceError>;
/// The pipelines and sets that have been checked together.
pub(crate) type Bound = rustc_hash::FxHashSet<(PipelineHandle, std::ops::Range<usize>)>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(DeviceError::Invalid(format!($($message)+)));
        }
    };
}

fn missing(what: &str) -> DeviceError {
    DeviceError::Invalid(format!("a command names {what} that does not exist"))
}

fn check_size(what: &str, [width, height]: [u32; 2]) -> Checked {
    require!(width > 0 && height > 0, "a {what} of {width}x{height} pixels is empty");
    let limit = if what == "texture" { MAX_TEXTURE_SIDE } else { MAX_SIDE };
    if width.max(height) > limit {
        let message = format!("a {what} of {width}x{height} pixels is past the device's limit of {limit} a side");
        return Err(DeviceError::TooLarge(message));
    }
    Ok(())
}

pub(crate) fn check_texture(texture: &Texture) -> Checked {
    check_size("texture", texture.size)?;
    let [width, height] = texture.size.map(u64::from);
    require!(!texture.cube || width == height, "the faces of a cube texture must be square");
    let wanted = width * height * if texture.cube { 24 } else { 4 };
    let found = match &texture.pixels {
        Pixels::Srgb(bytes) | Pixels::Linear(bytes) => bytes.len() as u64,
        Pixels::Float(floats) => floats.len() as u64,
        Pixels::Copied(format) => width * height * format.pixel_bytes() as u64,
        Pixels::SharedExponent(words) => {
            let all: u64 = (0..=width.ilog2()).map(|level| (width >> level).pow(2)).sum();
            let is_whole =
                texture.mipmaps && width == height && words.len() as u64 == all * if texture.cube { 6 } else { 1 };
            require!(is_whole, "a texture with shared exponents must be square and bring all its levels");
            wanted
        }
    };
    require!(found == wanted, "a texture of {width}x{height} pixels needs {wanted} components, not {found}");
    Ok(())
}

pub(crate) fn check_mesh(mesh: &Mesh) -> Checked {
    require!(
        mesh.attributes[0].as_ref().is_some_and(|position| position.components == 3),
        "positions are three floats"
    );
    let vertices = mesh.positions().len();
    for (location, attribute) in mesh.attributes.iter().enumerate() {
        let fits = |found: &Attribute| {
            (1..=4).contains(&found.components) && found.values.len() == vertices * found.components
        };
        require!(attribute.as_ref().is_none_or(fits), "attribute {location} does not have one value for each vertex");
    }
    let corners = mesh.indices.as_chunks::<3>().0.get(mesh.triangles.clone()).ok_or_else(|| missing("a triangle"))?;
    let highest = corners.as_flattened().iter().copied().max();
    require!(
        highest.is_none_or(|index| (index as usize) < vertices),
        "an index is past the mesh's {vertices} vertices"
    );
    Ok(())
}

pub(crate) fn check_pipeline(pipeline: &Pipeline) -> Checked {
    let module = &pipeline.module;
    let exists = pipeline.vertex < module.vertex_stages.len() && pipeline.fragment < module.fragment_stages.len();
    require!(exists, "{}: a pipeline names a stage that does not exist", module.name);
    let (vertex, fragment) = pipeline.stages();
    for input in fragment.shade.inputs.iter().chain(&fragment.coverage.inputs) {
        use Source::{Flat, Linear, LinearSlope, Slope, Varying};
        if let Varying(slot) | Linear(slot) | Flat(slot) | Slope(slot, _) | LinearSlope(slot, _) = input.source {
            let (name, reader, writer, location) = (&module.name, &fragment.name, &vertex.name, slot / 4);
            require!(
                vertex.varyings.contains(&slot),
                "{name}: `{reader}` reads location {location}, which `{writer}` does not write"
            );
        }
    }
    Ok(())
}

pub(crate) fn check_submission(
    resources: &Resources,
    list: &CommandList,
    targets: &[Target],
    bound: &mut Bound,
) -> Checked {
    for target in targets {
        check_size("target", target.size)?;
        let wanted = u64::from(target.size[0]) * u64::from(target.size[1]) * target.format.pixel_bytes() as u64;
        let found = if let Memory::Host(bytes) = &target.memory { bytes.len() as u64 } else { wanted };
        require!(
            target.format == Format::Color || !matches!(target.memory, Memory::External(_)),
            "only colour can be external"
        );
        require!(found == wanted, "a target needs {wanted} bytes, not {found}");
    }
    let check_area = |target: usize, area: Rect, format: Format| {
        let target = targets.get(target).ok_or_else(|| missing("a target"))?;
        require!(target.format == format, "a {:?} target stands where a {format:?} one belongs", target.format);
        require!(!area.is_empty() && area.fits(target.size), "{area:?} is empty or reaches outside its target");
        Ok(())
    };
    for command in &list.commands {
        match *command {
            Command::Copy { target, area, texture } => match resources.textures.get(texture) {
                Some(&Texture { size, pixels: Pixels::Copied(format), .. }) if size == [area.width, area.height] => {
                    check_area(target, area, format)?;
                }
                _ => return Err(missing("a texture to copy into")),
            },
            Command::Pass(ref pass) => {
                check_size("pass", [pass.area.width, pass.area.height])?;
                require!(matches!(pass.samples, 1 | 4), "a pass has 1 or 4 samples, not {}", pass.samples);
                for (format, attachment) in Format::ALL.into_iter().zip(pass.attachments) {
                    let Some(attachment) = attachment else { continue };
                    check_area(attachment.target, pass.area, format)?;
                    let resolves = format == Format::Color || (format == Format::Depth && !attachment.store);
                    require!(pass.samples == 1 || resolves, "a multisampled pass cannot write {format:?}");
                }
                let mut sizes = pass.attachments.iter().flatten().map(|attachment| targets[attachment.target].size);
                require!(
                    sizes.next().is_none_or(|first| sizes.all(|size| size == first)),
                    "a pass's targets differ in size"
                );
                list.draws.get(pass.draws.clone()).ok_or_else(|| missing("a draw"))?;
            }
        }
    }
    bound.clear();
    for draw in &list.draws {
        let instances = list.instances.get(draw.instances.clone()).ok_or_else(|| missing("an instance"))?;
        resources.meshes.get(draw.mesh).ok_or_else(|| missing("a mesh"))?;
        if let Some(bounds) = draw.bounds {
            let words = resources.buffers.get(bounds.instances).ok_or_else(|| missing("a buffer"))?.words.len();
            let count = words * 4 / size_of::<Instance>();
            require!(
                instances.iter().copied().max().is_none_or(|last| (last as usize) < count),
                "an instance is past its buffer"
            );
        }
        if bound.insert((draw.pipeline, draw.sets.clone())) {
            let pipeline = resources.pipelines.get(draw.pipeline).ok_or_else(|| missing("a pipeline"))?;
            check_bindings(resources, pipeline, list.sets.get(draw.sets.clone()).ok_or_else(|| missing("a set"))?)?;
        }
    }
    Ok(())
}

fn check_bindings(resources: &Resources, pipeline: &Pipeline, sets: &[SetHandle]) -> Checked {
    let (vertex, fragment) = pipeline.stages();
    for &index in vertex.resources.iter().chain(&fragment.resources) {
        let resource = &pipeline.module.resources[usize::from(index)];
        let fits = match (resources.descriptor(sets, resource), resource.kind) {
            (Some(Descriptor::Buffer(buffer)), ResourceKind::ConstantBuffer) => resources.buffers.contains_key(buffer),
            (Some(Descriptor::Texture(texture)), kind @ (ResourceKind::Texture2d | ResourceKind::TextureCube)) => {
                resources.textures.get(texture).is_some_and(|found| found.cube == (kind == ResourceKind::TextureCube))
            }
            (Some(Descriptor::Sampler(_)), ResourceKind::Sampler) => true,
            _ => false,
        };
        require!(fits, "{}: no {:?} is bound to `{}`", pipeline.module.name, resource.kind, resource.name);
    }
    Ok(())
}
