//! The binding contract.

use ResourceKind::{ConstantBuffer, Texture2d, TextureCube};

use crate::support::*;

const SAMPLER: ResourceKind = ResourceKind::Sampler;

fn build(list: &[(&str, ResourceKind, u32, u32)]) -> Result<PassResourceBindingPlan, BindingError> {
    let declarations: Vec<_> =
        list.iter().map(|&(name, kind, set, binding)| ResourceDeclaration::new(name, kind, set, binding)).collect();
    PassResourceBindingPlan::build(&declarations)
}

fn slot(set: u32, binding: u32) -> BindingSlot {
    BindingSlot { set, binding }
}

#[test]
fn a_plan_gives_bindings_kinds_slots_and_the_span_of_sets() {
    let plan = build(&[("LinearClampSampler", SAMPLER, 7, 2), ("per_object", ConstantBuffer, 3, 1)]).unwrap();
    assert_eq!(
        plan.bindings()[1],
        ResourceBinding { semantic: Semantic::PerObject, kind: ConstantBuffer, slot: slot(3, 1) }
    );
    assert_eq!([plan.uses_constant_buffers(), plan.uses_textures(), plan.uses_samplers()], [true, false, true]);
    assert_eq!([plan.slot(Semantic::LinearClampSampler), plan.slot(Semantic::Material)], [Some(slot(7, 2)), None]);
    assert_eq!((plan.first_set(), plan.set_count()), (3, 5));
}

#[test]
fn an_empty_list_gives_an_empty_plan() {
    let plan = build(&[]).unwrap();
    assert!(plan.bindings().is_empty() && plan.set_count() == 0 && !plan.uses_constant_buffers());
}

#[test]
fn each_semantic_takes_only_its_own_types() {
    for (name, kinds) in [
        ("per_object", &[ConstantBuffer][..]),
        ("material", &[ConstantBuffer]),
        ("lighting", &[ConstantBuffer]),
        ("shadow_receiver", &[ConstantBuffer]),
        ("base_color_texture", &[Texture2d, TextureCube]),
        ("environment_texture", &[Texture2d, TextureCube]),
        ("shadow_map", &[Texture2d]),
        ("normal_texture", &[Texture2d]),
        ("linear_clamp_sampler", &[SAMPLER]),
        ("shadow_sampler", &[SAMPLER]),
        ("emissive_sampler", &[SAMPLER]),
    ] {
        for kind in [ConstantBuffer, Texture2d, TextureCube, SAMPLER] {
            match build(&[(name, kind, 0, 0)]) {
                Ok(plan) => assert!(kinds.contains(&kind) && plan.bindings()[0].semantic.name() == name),
                Err(error) => assert!(
                    !kinds.contains(&kind) && matches!(error, BindingError::WrongType { name: n, .. } if n == name)
                ),
            }
        }
    }
}

#[test]
fn unknown_and_repeated_semantics_and_slots_are_errors_that_name_the_binding() {
    let (first, name) = (("material", ConstantBuffer, 1, 0), str::to_owned);
    assert_eq!(
        build(&[("wind", ConstantBuffer, 2, 3)]),
        Err(BindingError::UnknownSemantic { name: name("wind"), slot: slot(2, 3) })
    );
    let twice = BindingError::DuplicateSemantic { name: name("Material"), slot: slot(2, 0), first: slot(1, 0) };
    assert_eq!(build(&[first, ("Material", ConstantBuffer, 2, 0)]), Err(twice));
    let shared = BindingError::DuplicateSlot { name: name("lighting"), slot: slot(1, 0), first: Semantic::Material };
    assert_eq!(build(&[first, ("lighting", ConstantBuffer, 1, 0)]), Err(shared));
}

#[test]
fn layouts_and_not_plans_refuse_a_missing_per_object_and_a_mixed_set() {
    let without = build(&[("material", ConstantBuffer, 0, 0)]).unwrap();
    assert_eq!(PassResourceLayout::for_objects(&without), Err(BindingError::MissingPerObject));
    let mixed = build(&[("per_object", ConstantBuffer, 4, 0), ("shadow_sampler", SAMPLER, 4, 1)]).unwrap();
    assert_eq!(PassResourceLayout::for_objects(&mixed), Err(BindingError::MixedSamplerSet { set: 4 }));
}

#[test]
fn a_pass_that_declares_nothing_gets_the_default_layout() {
    let plan = PassResourceBindingPlan::build(&PassResourceLayout::default_declarations()).unwrap();
    let semantics = [Semantic::PerObject, Semantic::Material, Semantic::BaseColorTexture, Semantic::LinearClampSampler];
    assert_eq!(semantics.map(|semantic| plan.slot(semantic)), [1, 2, 3, 4].map(|set| Some(slot(set, 0))));

    let mut scene = dark_scene();
    let shader = "@fragment fn forward(in: Surface) -> @location(0) vec4f {
        return material.base_color * textureSample(base_color_texture, linear_clamp_sampler, in.uv + 5.0); }";
    let texture = scene.assets.textures.add(Texture::from_bytes([2, 1], vec![0, 0, 0, 255, 0, 255, 255, 255]).unwrap());
    let material = Material { base_color: YELLOW.to_linear(), ..shaded(&mut scene.assets, shader) };
    add_square(&mut scene, material.with_map(MapKind::BaseColor, texture), [0.0; 3], 1.0);
    on_every_device(|renderer| {
        assert_eq!(draw(renderer, &scene, &front_view(), 4).color_at(0, 0), GREEN);
        // Four for the forward pass, and four for the object-id pass made from it.
        assert_eq!(renderer.scene_renderer.camera_renderer.live().descriptor_sets, 8);
    });
}

#[test]
fn sets_may_have_holes_and_outnumber_a_devices_groups() {
    let shader = "
        struct Tint { tint: vec4f }
        @group(2) @binding(7) var<storage> per_object: array<Instance>;
        @group(9) @binding(3) var<uniform> material: Tint;
        @group(10) @binding(0) var base_color_texture: texture_2d<f32>;
        @group(11) @binding(0) var emissive_texture: texture_2d<f32>;
        @group(40) @binding(1) var base_color_sampler: sampler;
        @fragment fn forward(in: Surface) -> @location(0) vec4f {
            return material.tint * textureSample(base_color_texture, base_color_sampler, in.uv) * textureLoad(emissive_texture, vec2i(), 0);
        }";
    let mut scene = dark_scene();
    let material = shaded(&mut scene.assets, shader).with_parameter("tint", [0, 0, 1, 1]);
    add_square(&mut scene, material, [0.0; 3], 1.0);
    on_every_device(|renderer| assert_eq!(draw(renderer, &scene, &front_view(), 4).color_at(1, 1), BLUE));
}

#[test]
fn drawing_checks_a_shader_against_the_contract() {
    let uses = |declaration: &str, value: &str| {
        format!("{declaration} @fragment fn forward(in: Surface) -> @location(0) vec4f {{ return {value}; }}")
    };
    let no_objects = "@vertex fn place(@location(0) at: vec3f) -> @builtin(position) vec4f { return vec4f(at, 1.0); }
        @group(0) @binding(0) var<uniform> material: vec4f; @fragment fn forward() -> @location(0) vec4f { return material; }";
    for (source, wanted) in [
        (
            uses("@group(6) @binding(0) var<uniform> wind: vec4f;", "wind"),
            "`wind` (set 6, binding 0) is nothing that the renderer supplies",
        ),
        (
            uses("@group(6) @binding(0) var<uniform> shadow_map: vec4f;", "shadow_map"),
            "`shadow_map` (set 6, binding 0) is a ConstantBuffer",
        ),
        (
            uses(
                "@group(3) @binding(1) var shadow_sampler: sampler;",
                "textureSample(base_color_texture, shadow_sampler, in.uv)",
            ),
            "set 3 has both",
        ),
        (no_objects.to_owned(), "must use `per_object`"),
    ] {
        let mut scene = dark_scene();
        let material = shaded(&mut scene.assets, &source);
        add_square(&mut scene, material, [0.0; 3], 1.0);
        let message = renderer(1).render_view(&scene, &front_view(), [4, 4], Outputs::COLOR).unwrap_err().to_string();
        assert!(message.contains("test.wgsl") && message.contains(wanted), "{message}");
    }
}

#[test]
fn the_built_in_passes_keep_the_same_contract() {
    check_shader(&Shader::new("built-in", BUILT_IN_SHADER)).unwrap();
}
