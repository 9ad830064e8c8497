//! What can go wrong in rendering.

pub use rastrum_ir::ShaderError;
use rastrum_rhi::{BudgetError, DeviceError};

use crate::{BindingError, TargetState};

/// Any error that a pass returns.
pub type PassError = Box<dyn std::error::Error + Send + Sync>;

/// Why nothing was rendered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum RenderError {
    #[error("camera {camera:?}: {reason}")]
    InvalidRequest { camera: String, reason: String },
    #[error("these cameras each draw a texture that one of them sees, so none can go first: {cameras:?}")]
    TextureCycle { cameras: Vec<String> },
    #[error("camera {camera:?} needs a target that is {needed:?}, but it is {found:?}")]
    WrongState { camera: String, needed: TargetState, found: TargetState },
    #[error("an image of {}x{} pixels {reason}", size[0], size[1])]
    Size { size: [u32; 2], reason: String },
    #[error("{found} lights is past the limit of {limit}")]
    TooManyLights { found: usize, limit: usize },
    #[error("pass {pass:?} failed: {error}")]
    Pass { pass: String, error: PassError },
    #[error(transparent)]
    Shader(#[from] ShaderError),
    #[error("{shader}, pass {pass:?}: {error}")]
    Binding { shader: String, pass: String, error: BindingError },
    #[error("{}{reason}", if material.is_empty() { String::new() } else { format!("material {material:?}: ") })]
    Material { material: String, reason: String },
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl From<BudgetError> for RenderError {
    fn from(error: BudgetError) -> RenderError {
        RenderError::Device(error.into())
    }
}

impl RenderError {
    /// Returns the cause if the job ran out of time or memory or was cancelled, in a pass or on the device.
    pub fn budget_error(&self) -> Option<BudgetError> {
        match self {
            RenderError::Device(DeviceError::Budget(error)) => Some(*error),
            RenderError::Pass { error, .. } => {
                error.downcast_ref().copied().or_else(|| error.downcast_ref::<RenderError>()?.budget_error())
            }
            _ => None,
        }
    }
}
