//! From a pass's list of resources to a checked plan.

use super::{ResourceKind, Semantic};

/// One resource as a shader pass declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceDeclaration {
    /// The name of its [`Semantic`].
    pub semantic: String,
    /// Its type.
    pub kind: ResourceKind,
    /// Its place.
    pub slot: BindingSlot,
}

impl ResourceDeclaration {
    /// A declaration.
    pub fn new(semantic: &str, kind: ResourceKind, set: u32, binding: u32) -> ResourceDeclaration {
        ResourceDeclaration { semantic: semantic.to_owned(), kind, slot: BindingSlot { set, binding } }
    }
}

/// The place of a resource. Sets are logical: their numbers may have holes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindingSlot {
    /// `@group` in WGSL.
    pub set: u32,
    /// `@binding` in WGSL.
    pub binding: u32,
}

impl std::fmt::Display for BindingSlot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "set {}, binding {}", self.set, self.binding)
    }
}

/// One resource of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceBinding {
    /// Its meaning.
    pub semantic: Semantic,
    /// Its type.
    pub kind: ResourceKind,
    /// Its place.
    pub slot: BindingSlot,
}

/// How a pass breaks the binding contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum BindingError {
    #[error("`{name}` ({slot}) is nothing that the renderer supplies; it has {}", Semantic::ALL.map(|s| s.1).join(", "))]
    UnknownSemantic { name: String, slot: BindingSlot },
    #[error("`{name}` ({slot}) is a {found:?}, but must be one of {:?}", semantic.kinds())]
    WrongType { name: String, slot: BindingSlot, semantic: Semantic, found: ResourceKind },
    #[error("`{name}` ({slot}) is already declared at {first}")]
    DuplicateSemantic { name: String, slot: BindingSlot, first: BindingSlot },
    #[error("`{name}` ({slot}) has the place of `{}`", first.name())]
    DuplicateSlot { name: String, slot: BindingSlot, first: Semantic },
    #[error("a pass that draws objects must use `per_object`")]
    MissingPerObject,
    #[error("set {set} has both samplers and other resources; samplers need a set of their own")]
    MixedSamplerSet { set: u32 },
}

/// A pass's resources, checked against the contract.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PassResourceBindingPlan {
    bindings: Vec<ResourceBinding>,
}

impl PassResourceBindingPlan {
    /// Checks the declarations. An empty list gives an empty plan.
    pub fn build(declarations: &[ResourceDeclaration]) -> Result<PassResourceBindingPlan, BindingError> {
        let mut plan = PassResourceBindingPlan::default();
        for ResourceDeclaration { semantic: name, kind, slot } in declarations.iter().cloned() {
            let Some(semantic) = Semantic::named(&name) else {
                return Err(BindingError::UnknownSemantic { name, slot });
            };
            if !semantic.kinds().contains(&kind) {
                return Err(BindingError::WrongType { name, slot, semantic, found: kind });
            }
            if let Some(first) = plan.slot(semantic) {
                return Err(BindingError::DuplicateSemantic { name, slot, first });
            }
            if let Some(first) = plan.bindings.iter().find(|binding| binding.slot == slot) {
                return Err(BindingError::DuplicateSlot { name, slot, first: first.semantic });
            }
            plan.bindings.push(ResourceBinding { semantic, kind, slot });
        }
        Ok(plan)
    }

    /// The bindings, in the order declared.
    pub fn bindings(&self) -> &[ResourceBinding] {
        &self.bindings
    }

    /// Where a semantic is bound, if it is.
    pub fn slot(&self, semantic: Semantic) -> Option<BindingSlot> {
        self.bindings.iter().find(|binding| binding.semantic == semantic).map(|binding| binding.slot)
    }

    fn uses(&self, kind: ResourceKind) -> bool {
        self.bindings.iter().any(|binding| binding.kind == kind)
    }

    /// Whether any binding is a constant buffer.
    pub fn uses_constant_buffers(&self) -> bool {
        self.uses(ResourceKind::ConstantBuffer)
    }

    /// Whether any binding is a texture.
    pub fn uses_textures(&self) -> bool {
        self.uses(ResourceKind::Texture2d) || self.uses(ResourceKind::TextureCube)
    }

    /// Whether any binding is a sampler.
    pub fn uses_samplers(&self) -> bool {
        self.uses(ResourceKind::Sampler)
    }

    /// The lowest set, or 0 if there is none.
    pub fn first_set(&self) -> u32 {
        self.bindings.iter().map(|binding| binding.slot.set).min().unwrap_or(0)
    }

    /// The number of sets from the lowest to the highest, holes included.
    pub fn set_count(&self) -> u64 {
        let last = self.bindings.iter().map(|binding| binding.slot.set).max();
        last.map_or(0, |last| u64::from(last - self.first_set()) + 1)
    }
}
