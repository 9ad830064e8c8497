//! Pipelines: what draws the scene itself, between a request's pre-scene passes and its object-id pass.

use std::ops::Bound;

use rastrum_scene::RenderQueue;

use crate::{PassError, RenderError, RenderPass, RenderPassContext, RenderPassSequence, pass_name};

/// Draws what a camera sees.
pub trait RenderPipeline: Send {
    /// Draws one request.
    fn render(&mut self, context: &mut RenderPassContext) -> Result<(), RenderError>;
}

/// Makes the pipeline that a renderer uses.
pub trait RenderPipelineAsset {
    /// Makes the pipeline.
    fn create_pipeline(&self) -> Box<dyn RenderPipeline>;
}

/// The default asset, which makes a [`ForwardPipeline`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ForwardPipelineAsset;

impl RenderPipelineAsset for ForwardPipelineAsset {
    fn create_pipeline(&self) -> Box<dyn RenderPipeline> {
        Box::new(ForwardPipeline::default())
    }
}

/// Draws each visible item once, with its material's `forward` pass: opaque ones, then cut-outs, then the ground, then blended and
/// transmissive ones.
pub struct ForwardPipeline {
    /// Its passes.
    pub passes: RenderPassSequence,
}

impl Default for ForwardPipeline {
    fn default() -> Self {
        let (cut_out, last_solid) = (RenderQueue::CUT_OUT, RenderQueue::LAST_SOLID);
        let passes = RenderPassSequence::default()
            .with(QueuePass { name: "opaque", queues: (Bound::Unbounded, Bound::Excluded(cut_out)) })
            .with(QueuePass { name: "cut-out", queues: (Bound::Included(cut_out), Bound::Included(last_solid)) })
            .with(GroundPass)
            .with(QueuePass { name: "blended", queues: (Bound::Excluded(last_solid), Bound::Unbounded) });
        ForwardPipeline { passes }
    }
}

impl RenderPipeline for ForwardPipeline {
    fn render(&mut self, context: &mut RenderPassContext) -> Result<(), RenderError> {
        self.passes.execute(context)
    }
}

struct QueuePass {
    name: &'static str,
    queues: (Bound<RenderQueue>, Bound<RenderQueue>),
}

impl RenderPass for QueuePass {
    fn name(&self) -> &str {
        self.name
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(context.draw_items(pass_name::FORWARD, self.queues)?)
    }
}

struct GroundPass;

impl RenderPass for GroundPass {
    fn name(&self) -> &str {
        "ground"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(context.draw_ground()?)
    }
}
