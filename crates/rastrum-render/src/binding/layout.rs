//! From a plan to the sets that a pipeline binds.

use super::{BindingError, PassResourceBindingPlan, ResourceBinding, ResourceDeclaration, ResourceKind, Semantic};

/// A pass's bindings, grouped into sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassResourceLayout {
    sets: Vec<SetLayout>,
}

/// The bindings of one set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetLayout {
    /// The set's number.
    pub set: u32,
    /// What it holds.
    pub bindings: Vec<ResourceBinding>,
}

impl SetLayout {
    /// Whether it holds only samplers, and so depends on no object and outlives any material.
    pub fn is_static(&self) -> bool {
        self.bindings.iter().all(|binding| binding.kind == ResourceKind::Sampler)
    }
}

impl PassResourceLayout {
    /// What the pipeline supplies to a pass that declares nothing.
    pub fn default_declarations() -> [ResourceDeclaration; 4] {
        [
            ResourceDeclaration::new("per_object", ResourceKind::ConstantBuffer, 1, 0),
            ResourceDeclaration::new("material", ResourceKind::ConstantBuffer, 2, 0),
            ResourceDeclaration::new("base_color_texture", ResourceKind::Texture2d, 3, 0),
            ResourceDeclaration::new("linear_clamp_sampler", ResourceKind::Sampler, 4, 0),
        ]
    }

    /// The layout of a pass that draws objects, as the forward and object-id passes do. It must have `PerObject`.
    pub fn for_objects(plan: &PassResourceBindingPlan) -> Result<PassResourceLayout, BindingError> {
        plan.slot(Semantic::PerObject).ok_or(BindingError::MissingPerObject)?;
        PassResourceLayout::for_screen(plan)
    }

    /// The layout of a full-screen pass.
    pub fn for_screen(plan: &PassResourceBindingPlan) -> Result<PassResourceLayout, BindingError> {
        let mut bindings = plan.bindings().to_vec();
        bindings.sort_by_key(|binding| binding.slot.set);
        let set = |bindings: &[ResourceBinding]| {
            let set = SetLayout { set: bindings[0].slot.set, bindings: bindings.to_vec() };
            let mixed = !set.is_static() && bindings.iter().any(|binding| binding.kind == ResourceKind::Sampler);
            if mixed { Err(BindingError::MixedSamplerSet { set: set.set }) } else { Ok(set) }
        };
        Ok(PassResourceLayout {
            sets: bindings.chunk_by(|a, b| a.slot.set == b.slot.set).map(set).collect::<Result<_, _>>()?,
        })
    }

    /// The sets that have bindings, lowest first.
    pub fn sets(&self) -> &[SetLayout] {
        &self.sets
    }
}
