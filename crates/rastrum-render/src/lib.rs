//! From a scene to device commands.
//!
//! | Step | Type | Job |
//! |---|---|---|
//! | planning | [`SceneRenderRequestPlanner`] | decides which cameras render, where and in what order |
//! | | [`SceneRenderer`] | validates and orders requests, and submits them as one |
//! | | [`CameraRenderer`] | records one request: its passes and its pipeline |
//! | extraction | [`RenderSceneExtractor`] | flattens the scene into what one camera sees |
//! | drawing | [`ForwardPipeline`] | draws that, through a [`RenderPassContext`] |
//! | binding | [`PassResourceBindingPlan`] | checks what a shader asks for |

mod binding;
mod cache;
mod camera_renderer;
mod error;
mod extraction;
mod forward;
mod frame;
mod lighting;
mod passes;
mod planning;
mod scene_renderer;
mod shader;
mod supersampling;

pub use binding::*;
pub use cache::CacheCounters;
pub use camera_renderer::CameraRenderer;
pub use error::*;
pub use extraction::*;
pub use forward::*;
pub use frame::*;
pub use passes::*;
pub use planning::*;
/// The WGSL of the built-in material, as a starting point for a shader of one's own.
pub use rastrum_shaders::BUILT_IN as BUILT_IN_SHADER;
pub use scene_renderer::SceneRenderer;
pub use shader::{check_shader, pass_name};
