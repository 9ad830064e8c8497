//! The resources that a module uses, and how its types lie in memory.

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, ArraySize, GlobalVariable, Handle, ImageClass, ImageDimension, Module, TypeInner};
use rastrum_ir::{Field, Resource, ResourceKind, ScalarKind};

use crate::error::Fault;

/// The most scalars in one value.
pub(crate) const VALUE_LIMIT: usize = 4096;

pub(crate) struct Reflection {
    pub resources: Vec<Resource>,
    globals: Vec<Handle<GlobalVariable>>,
}

impl Reflection {
    pub fn new(module: &Module, info: &ModuleInfo) -> Result<Reflection, Fault> {
        let mut reflection = Reflection { resources: Vec::new(), globals: Vec::new() };
        for (handle, global) in module.global_variables.iter() {
            let used = (0..module.entry_points.len()).any(|entry| !info.get_entry_point(entry)[handle].is_empty());
            let Some(binding) = global.binding.filter(|_| used) else { continue };
            let inner = &module.types[global.ty].inner;
            let span = module.global_variables.get_span(handle);
            let kind = kind(global.space, inner).map_err(|what| Fault::unsupported(span, what))?;
            reflection.globals.push(handle);
            reflection.resources.push(Resource {
                name: global.name.clone().unwrap_or_default(),
                set: binding.group,
                binding: binding.binding,
                kind,
                words: if kind == ResourceKind::ConstantBuffer { inner.size(module.to_ctx()) / 4 } else { 0 },
                fields: fields(module, inner),
                only_gathers: false,
            });
        }
        Ok(reflection)
    }

    /// The index of a resource. Globals that are not resources get `u16::MAX`, which stands for the immediates.
    pub fn index(&self, global: Handle<GlobalVariable>) -> u16 {
        self.globals.iter().position(|&known| known == global).map_or(u16::MAX, |index| index as u16)
    }

    pub fn used_by(&self, entry: &FunctionInfo) -> Vec<u16> {
        self.globals.iter().filter(|&&global| !entry[global].is_empty()).map(|&global| self.index(global)).collect()
    }
}

fn kind(space: AddressSpace, inner: &TypeInner) -> Result<ResourceKind, &'static str> {
    match (space, inner) {
        (AddressSpace::Storage { access }, _) if access != naga::StorageAccess::LOAD => Err("a writable buffer"),
        (AddressSpace::Uniform | AddressSpace::Storage { .. }, _) => Ok(ResourceKind::ConstantBuffer),
        (_, TypeInner::Sampler { comparison: true }) => Err("a comparison sampler"),
        (_, TypeInner::Sampler { .. }) => Ok(ResourceKind::Sampler),
        (_, TypeInner::Image { dim, arrayed: false, class }) => match (dim, class) {
            (_, ImageClass::Storage { .. } | ImageClass::External) => Err("a storage or external texture"),
            (_, ImageClass::Depth { .. }) => Err("a depth texture (depth is a texture_2d<f32>)"),
            _ if class.is_multisampled() => Err("a multisampled texture"),
            (ImageDimension::D2, _) => Ok(ResourceKind::Texture2d),
            (ImageDimension::Cube, _) => Ok(ResourceKind::TextureCube),
            _ => Err("a 1D or 3D texture"),
        },
        _ => Err("an array of textures"),
    }
}

fn fields(module: &Module, inner: &TypeInner) -> Vec<Field> {
    let TypeInner::Struct { members, .. } = inner else { return Vec::new() };
    let field = |member: &naga::StructMember| {
        let inner = &module.types[member.ty].inner;
        let element = if let TypeInner::Array { base, .. } = *inner { &module.types[base].inner } else { inner };
        let scalar = match element.scalar_kind()? {
            naga::ScalarKind::Sint => ScalarKind::Signed,
            naga::ScalarKind::Uint => ScalarKind::Unsigned,
            _ => ScalarKind::Float,
        };
        let offsets = word_offsets(module, inner, member.offset / 4)?;
        Some(Field { name: member.name.clone()?, scalar, offsets })
    };
    members.iter().filter_map(field).collect()
}

/// How a vector, matrix or array divides into its elements.
pub(crate) struct Elements {
    /// `None` for an array whose length the buffer decides.
    pub count: Option<u32>,
    /// The scalars in one element.
    pub scalars: usize,
    /// The words from one element to the next in a buffer.
    pub stride: u32,
}

pub(crate) fn elements(module: &Module, inner: &TypeInner) -> Option<Elements> {
    Some(match *inner {
        TypeInner::Vector { size, .. } => Elements { count: Some(size as u32), scalars: 1, stride: 1 },
        TypeInner::Matrix { columns, rows, .. } => {
            Elements { count: Some(columns as u32), scalars: rows as usize, stride: (rows as u32).next_power_of_two() }
        }
        TypeInner::Array { base, size, stride } => Elements {
            count: if let ArraySize::Constant(count) = size { Some(count.get()) } else { None },
            scalars: scalar_count(module, &module.types[base].inner),
            stride: stride / 4,
        },
        _ => return None,
    })
}

pub(crate) fn scalar_count(module: &Module, inner: &TypeInner) -> usize {
    match inner {
        TypeInner::Struct { members, .. } => members
            .iter()
            .fold(0, |sum, member| sum.saturating_add(scalar_count(module, &module.types[member.ty].inner))),
        _ => elements(module, inner).map_or(1, |elements| {
            elements.count.map_or(usize::MAX, |count| elements.scalars.saturating_mul(count as usize))
        }),
    }
}

/// The word of each scalar of a value that starts at word `start`, or `None` if it has too many.
pub(crate) fn word_offsets(module: &Module, inner: &TypeInner, start: u32) -> Option<Vec<u32>> {
    if scalar_count(module, inner) > VALUE_LIMIT {
        return None;
    }
    let of = |ty: Handle<naga::Type>, start| word_offsets(module, &module.types[ty].inner, start);
    let parts: Option<Vec<Vec<u32>>> = match (inner, elements(module, inner)) {
        (TypeInner::Struct { members, .. }, _) => members.iter().map(|m| of(m.ty, start + m.offset / 4)).collect(),
        (_, None) => return Some(vec![start]),
        (_, Some(elements)) => (0..elements.count?)
            .map(|index| start + index * elements.stride)
            .map(|start| match *inner {
                TypeInner::Array { base, .. } => of(base, start),
                _ => Some((start..start + elements.scalars as u32).collect()),
            })
            .collect(),
    };
    Some(parts?.concat())
}
