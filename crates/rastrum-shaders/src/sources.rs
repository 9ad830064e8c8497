//! The WGSL text.

/// The types and functions that every shader can use.
pub const LIBRARY: &str = concat!(include_str!("../wgsl/library.wgsl"), include_str!("../wgsl/tone_mapping.wgsl"));

/// The built-in material and its passes. It is a shader like any user's.
pub const BUILT_IN: &str = concat!(
    include_str!("../wgsl/material.wgsl"),
    include_str!("../wgsl/brdf.wgsl"),
    include_str!("../wgsl/environment.wgsl"),
    include_str!("../wgsl/shadows.wgsl"),
    include_str!("../wgsl/layers.wgsl"),
    include_str!("../wgsl/lights.wgsl"),
    include_str!("../wgsl/glass.wgsl"),
    include_str!("../wgsl/passes.wgsl"),
    include_str!("../wgsl/vertex_lit.wgsl"),
);

/// The renderer's own full-screen passes and its ground.
pub const EFFECTS: &str = concat!(include_str!("../wgsl/environment.wgsl"), include_str!("../wgsl/effects.wgsl"));

/// The grid, edges, outline and flat shapes that an editor draws over a scene.
pub const OVERLAYS: &str = include_str!("../wgsl/overlays.wgsl");

/// What a loaded shader gets if it calls `main_light_shadow` or `spot_light_shadow`.
#[allow(dead_code, reason = "the build script shares this file")]
pub const SHADOWS: &str = include_str!("../wgsl/shadows.wgsl");

/// The resources and vertex stages that a loaded shader need not declare.
#[allow(dead_code, reason = "the build script shares this file")]
pub const DEFAULTS: &str = include_str!("../wgsl/defaults.wgsl");
