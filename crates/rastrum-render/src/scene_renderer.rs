//! Validating, ordering and forwarding requests.

use rastrum_scene::Scene;
use rustc_hash::FxHashMap;

use crate::passes::Needs;
use crate::planning::Arranger;
use crate::*;

/// Runs requests, planned or built by hand, through a [`CameraRenderer`].
pub struct SceneRenderer {
    /// What executes each request.
    pub camera_renderer: CameraRenderer,
    /// The most samples in one surface: its pixels, times four with MSAA.
    pub sample_limit: u64,
    /// The longest side of a surface, in pixels. No device draws more than the default of 16,384.
    pub side_limit: u32,
    arranger: Arranger,
    stacks: FxHashMap<SurfaceTarget, Stack>,
}

/// The requests that draw to one target.
struct Stack {
    first: usize,
    last: usize,
    needs: Needs,
}

impl SceneRenderer {
    /// The default for [`SceneRenderer::sample_limit`].
    pub const SAMPLE_LIMIT: u64 = 1 << 28;

    /// The default for [`SceneRenderer::side_limit`].
    pub const SIDE_LIMIT: u32 = rastrum_rhi::MAX_SIDE;

    /// A renderer that forwards to `camera_renderer`.
    pub fn new(camera_renderer: CameraRenderer) -> SceneRenderer {
        SceneRenderer {
            camera_renderer,
            sample_limit: SceneRenderer::SAMPLE_LIMIT,
            side_limit: SceneRenderer::SIDE_LIMIT,
            arranger: Arranger::default(),
            stacks: FxHashMap::default(),
        }
    }

    /// Validates all the requests, orders them as the planner does, and draws them.
    ///
    /// If a request is invalid or a pass fails, no target changes. Requests that are only lent can serve again.
    pub fn render(
        &mut self,
        scene: &Scene,
        mut requests: impl AsMut<[CameraRenderRequest]>,
        targets: &mut [RenderTarget],
    ) -> Result<(), RenderError> {
        let requests = requests.as_mut();
        requests.iter().try_for_each(|request| self.check_target(request, targets))?;
        let requests = self.arranger.arrange(scene, requests)?;
        match requests.iter().map(|request| request.surface.effects.supersampling).max() {
            Some(factor @ 2..) => supersampling::render(self, scene, requests, targets, factor),
            _ => self.render_arranged(scene, requests, targets),
        }
    }

    pub(crate) fn render_at_size(
        &mut self,
        scene: &Scene,
        requests: &mut [CameraRenderRequest],
        targets: &mut [RenderTarget],
    ) -> Result<(), RenderError> {
        let requests = self.arranger.arrange(scene, requests)?;
        self.render_arranged(scene, requests, targets)
    }

    fn render_arranged(
        &mut self,
        scene: &Scene,
        requests: &[CameraRenderRequest],
        targets: &mut [RenderTarget],
    ) -> Result<(), RenderError> {
        find_stacks(requests, &mut self.stacks);
        self.stacks.values().try_for_each(|stack| check_state(&requests[stack.first], targets))?;
        let result = self.forward(scene, requests).and_then(|()| self.camera_renderer.submit(targets));
        self.camera_renderer.end(result.is_ok());
        result?;
        for (target, stack) in &self.stacks {
            if let SurfaceTarget::Target(index) = *target {
                *targets[index].state = requests[stack.last].surface.state_after;
            }
        }
        Ok(())
    }

    /// Refuses a surface that is past the limits.
    pub fn check_size(&self, size: [u32; 2], samples: u32) -> Result<(), RenderError> {
        frame::check_size(size, self.side_limit)?;
        if u64::from(size[0]) * u64::from(size[1]) * u64::from(samples) > self.sample_limit {
            let reason =
                format!("with {samples} samples each is past the output-samples limit of {}", self.sample_limit);
            return Err(RenderError::Size { size, reason });
        }
        Ok(())
    }

    fn check_target(&self, request: &CameraRenderRequest, targets: &[RenderTarget]) -> Result<(), RenderError> {
        let surface = &request.surface;
        self.check_size(surface.size, surface.samples)?;
        let SurfaceTarget::Target(index) = surface.target else { return Ok(()) };
        match targets.get(index) {
            None => Err(request.invalid(format!("it draws to target {index}, but there are only {}", targets.len()))),
            Some(target) if target.size != surface.size => {
                Err(request.invalid("its surface and its target differ in size"))
            }
            Some(target) if !target.outputs().contains(surface.attachments) => {
                Err(request.invalid("its surface has an attachment that its target lacks"))
            }
            Some(_) => Ok(()),
        }
    }

    fn forward(&mut self, scene: &Scene, requests: &[CameraRenderRequest]) -> Result<(), RenderError> {
        let (renderer, stacks) = (&mut self.camera_renderer, &self.stacks);
        for (index, (request, visibility)) in requests.iter().zip(renderer.begin(scene, requests)?).enumerate() {
            let (surface, stack) = (&request.surface, &stacks[&request.surface.target]);
            if index == stack.first && surface.state_before == TargetState::Undefined && !request.clear().color {
                renderer.forget(surface);
            }
            renderer.execute(scene, request, visibility, stack.needs)?;
            match surface.target {
                _ if index != stack.last => {}
                SurfaceTarget::Texture(texture)
                    if surface.automatic_transitions || surface.state_after == TargetState::Sampled =>
                {
                    renderer.publish(scene, surface, texture)?;
                }
                _ if surface.state_after == TargetState::Undefined => renderer.discard_color(surface),
                _ => {}
            }
        }
        Ok(())
    }
}

fn find_stacks(requests: &[CameraRenderRequest], stacks: &mut FxHashMap<SurfaceTarget, Stack>) {
    stacks.clear();
    for (index, request) in requests.iter().enumerate() {
        let stack = stacks.entry(request.surface.target).or_insert(Stack {
            first: index,
            last: index,
            needs: Needs::default(),
        });
        let has_later_passes = !request.post_scene.is_empty() || !request.overlay.is_empty();
        stack.last = index;
        stack.needs.ids |= has_later_passes;
        stack.needs.depth |= has_later_passes || (index > stack.first && !request.clear().depth);
    }
}

fn check_state(request: &CameraRenderRequest, targets: &[RenderTarget]) -> Result<(), RenderError> {
    let surface = &request.surface;
    let wrong = |needed, found| Err(RenderError::WrongState { camera: request.view.name.to_string(), needed, found });
    match (surface.state_before, surface.target) {
        _ if surface.automatic_transitions => Ok(()),
        (TargetState::Undefined, _) => Ok(()),
        (before, SurfaceTarget::Target(index)) if before != *targets[index].state => {
            wrong(before, *targets[index].state)
        }
        (TargetState::DrawnTo, _) => Ok(()),
        (before, _) => wrong(TargetState::DrawnTo, before),
    }
}
