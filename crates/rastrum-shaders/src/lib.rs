//! Rastrum's built-in shaders: the WGSL, and the SIMD kernels that the build script makes from it.

mod sources;

use std::sync::{Arc, LazyLock};

use rastrum_ir::ShaderModule;
pub use sources::*;

macro_rules! compiled {
    ($($(#[$doc:meta])* $function:ident $source:ident $file:literal,)*) => {$(
        #[allow(unused, clippy::all, reason = "generated code")]
        mod $function {
            include!(concat!(env!("OUT_DIR"), "/", $file));
        }

        $(#[$doc])*
        pub fn $function() -> Arc<ShaderModule> {
            static MODULE: LazyLock<Arc<ShaderModule>> = LazyLock::new(|| Arc::new($function::module([$source, LIBRARY].join("\n"))));
            MODULE.clone()
        }
    )*};
}

compiled! {
    /// [`BUILT_IN`], compiled.
    built_in BUILT_IN "built-in.rs",
    /// [`EFFECTS`], compiled.
    effects EFFECTS "effects.rs",
    /// [`OVERLAYS`], compiled.
    overlays OVERLAYS "overlays.rs",
}

/// The bits of `FEATURES`, as [`LIBRARY`] declares them.
pub mod feature {
    macro_rules! features {
        ($($name:ident = $bit:literal,)*) => {
            $(
                #[doc = concat!("`", stringify!($name), "` in WGSL.")]
                pub const $name: u32 = 1 << $bit;
            )*

            #[test]
            fn bits_match_the_wgsl() {
                $(assert!(crate::LIBRARY.contains(&format!("const {} = {}u;", stringify!($name), $name)));)*
            }
        };
    }

    features! {
        HAS_NORMALS = 0,
        HAS_TANGENTS = 1,
        HAS_COLORS = 2,
        CUT_OUT = 3,
        BLENDED = 4,
        DOUBLE_SIDED = 5,
        WRITES_ID = 6,
        WRITES_NORMAL = 7,
        MAPPED_UVS = 8,
        BASE_COLOR_MAP = 9,
        METALLIC_ROUGHNESS_MAP = 10,
        NORMAL_MAP = 11,
        OCCLUSION_MAP = 12,
        EMISSIVE_MAP = 13,
        HAS_ENVIRONMENT = 14,
        HAS_NEARBY_LIGHTS = 15,
        TONE_MAPPED = 16,
        STROKES = 17,
        LINES = 18,
        SHADOWED = 19,
        AMBIENT_OCCLUSION = 20,
        SOLID_PART = 21,
        SHEER_PART = 22,
    }
}
