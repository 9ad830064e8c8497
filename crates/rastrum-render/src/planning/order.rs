//! The order of requests, and the clears that follow from it.

use rastrum_scene::{CameraStack, ClearMode, Scene, TextureHandle};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::extraction::sees_textures;
use crate::{CameraRenderRequest, Rect, RenderError, ResolvedClear, SurfaceTarget, TargetState};

/// Puts requests in order. It keeps its memory from one frame to the next.
#[derive(Default)]
pub(crate) struct Arranger {
    histories: FxHashMap<SurfaceTarget, History>,
}

/// What earlier requests did to one target.
struct History {
    has_base: bool,
    has_any: bool,
    uncovered: SmallVec<Rect, 8>,
}

impl Arranger {
    /// Validates all the requests, orders them and resolves their clears. Returns those that are not empty, which go first.
    pub fn arrange<'a>(
        &mut self,
        scene: &Scene,
        requests: &'a mut [CameraRenderRequest],
    ) -> Result<&'a [CameraRenderRequest], RenderError> {
        requests.iter().try_for_each(|request| request.validate(scene))?;
        let is_empty = |request: &CameraRenderRequest| request.surface.render_area.is_empty();
        requests.sort_by_key(is_empty);
        let requests = requests.split_at_mut(requests.partition_point(|request| !is_empty(request))).0;
        requests.sort_by(|a, b| {
            let (a, b) = (&a.view.camera, &b.view.camera);
            a.stack.cmp(&b.stack).then(a.depth.partial_cmp(&b.depth).expect("validation rejects NaN"))
        });
        let textures = texture_order(scene, requests)?;
        if !textures.is_empty() {
            requests.sort_by_cached_key(|request| {
                textures.iter().position(|&t| Some(t) == texture_of(request)).unwrap_or(usize::MAX)
            });
            check_textures_are_ready(scene, requests)?;
        }
        resolve_clears(requests, &mut self.histories);
        Ok(requests)
    }
}

fn texture_of(request: &CameraRenderRequest) -> Option<TextureHandle> {
    if let SurfaceTarget::Texture(texture) = request.surface.target { Some(texture) } else { None }
}

/// The textures that requests draw, each after those that its cameras see.
fn texture_order(scene: &Scene, requests: &[CameraRenderRequest]) -> Result<Vec<TextureHandle>, RenderError> {
    let producer = |request| Some((request, texture_of(request)?, sees_textures(scene, request)));
    let mut waiting: Vec<(&CameraRenderRequest, TextureHandle, FxHashSet<TextureHandle>)> =
        requests.iter().filter_map(producer).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let undrawn: FxHashSet<TextureHandle> = waiting.iter().map(|&(_, texture, _)| texture).collect();
        let blocked = waiting.iter().filter(|(_, _, seen)| !seen.is_disjoint(&undrawn));
        let blocked: FxHashSet<TextureHandle> = blocked.map(|&(_, texture, _)| texture).collect();
        let Some(&(_, next, _)) = waiting.iter().find(|(_, texture, _)| !blocked.contains(texture)) else {
            // Cameras that only wait behind the cycle are no part of it.
            while let Some(index) =
                waiting.iter().position(|(_, texture, _)| !waiting.iter().any(|w| w.2.contains(texture)))
            {
                waiting.remove(index);
            }
            return Err(RenderError::TextureCycle {
                cameras: waiting.iter().map(|w| w.0.view.name.to_string()).collect(),
            });
        };
        order.push(next);
        waiting.retain(|&(_, texture, _)| texture != next);
    }
    Ok(order)
}

/// Without automatic transitions, a texture that is seen must be left ready for sampling.
fn check_textures_are_ready(scene: &Scene, requests: &[CameraRenderRequest]) -> Result<(), RenderError> {
    let last_producers: FxHashMap<_, _> = requests.iter().filter_map(|r| Some((texture_of(r)?, &r.surface))).collect();
    for (texture, surface) in last_producers {
        if !surface.automatic_transitions
            && surface.state_after != TargetState::Sampled
            && let Some(consumer) = requests.iter().find(|request| sees_textures(scene, request).contains(&texture))
        {
            let camera = consumer.view.name.to_string();
            return Err(RenderError::WrongState { camera, needed: TargetState::Sampled, found: surface.state_after });
        }
    }
    Ok(())
}

fn resolve_clears(requests: &mut [CameraRenderRequest], histories: &mut FxHashMap<SurfaceTarget, History>) {
    histories.clear();
    for request in requests {
        let (camera, surface) = (&request.view.camera, &request.surface);
        let untouched =
            || History { has_base: false, has_any: false, uncovered: SmallVec::from([Rect::of_size(surface.size)]) };
        let history = histories.entry(surface.target).or_insert_with(untouched);
        let is_base = camera.stack == CameraStack::Base;
        let (color, depth) = match camera.clear {
            ClearMode::ColorAndDepth => (true, true),
            ClearMode::DepthOnly => (false, true),
            ClearMode::None => (false, false),
            ClearMode::Auto => (if is_base { !history.has_base } else { !history.has_any }, true),
        };
        let (mut uncovered, mut remaining) = (std::mem::take(&mut request.clear.uncovered), SmallVec::new());
        uncovered.clear();
        for &rect in &history.uncovered {
            let [inside, outside @ ..] = cut(rect, surface.render_area);
            uncovered.extend((!inside.is_empty() && camera.clear == ClearMode::Auto && !color).then_some(inside));
            remaining.extend(outside.into_iter().filter(|rest| !rest.is_empty()));
        }
        *history = History { has_base: history.has_base || is_base, has_any: true, uncovered: remaining };
        request.clear = ResolvedClear { color, depth, uncovered };
    }
}

/// The part of `rect` inside `knife`, then its parts above, below, left and right of that. Any may be empty.
fn cut(rect: Rect, knife: Rect) -> [Rect; 5] {
    let (right, bottom) = (rect.x + rect.width, rect.y + rect.height);
    let [x0, x1] = [knife.x, knife.x + knife.width].map(|x| x.clamp(rect.x, right));
    let [y0, y1] = [knife.y, knife.y + knife.height].map(|y| y.clamp(rect.y, bottom));
    let between = |x: u32, y: u32, right: u32, bottom: u32| Rect { x, y, width: right - x, height: bottom - y };
    if x0 == x1 || y0 == y1 {
        return [Rect::default(), rect, Rect::default(), Rect::default(), Rect::default()];
    }
    [
        between(x0, y0, x1, y1),
        between(rect.x, rect.y, right, y0),
        between(rect.x, y1, right, bottom),
        between(rect.x, y0, x0, y1),
        between(x1, y0, right, y1),
    ]
}
