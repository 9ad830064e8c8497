//! Users' shaders: their `//! pass` lines, their outline and the compiler.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    rastrum_render::check_shader(&rastrum_scene::Shader::new("fuzz", text)).ok();
});
