//! A render that exceeds its budget fails, and leaves the renderer usable.

use std::time::Duration;

use crate::support::*;

/// Each pixel runs a loop that is just under the limit of iterations.
const SLOW_SHADER: &str = "
@fragment fn forward(in: Surface) -> @location(0) vec4f {
    var sum = in.uv.x;
    for (var step = 0; step < 1000000; step++) { sum = sin(sum) + in.uv.y; }
    return vec4f(sum);
}";

fn render_within(renderer: &mut Renderer, scene: &Scene, options: BudgetOptions) -> Option<BudgetError> {
    renderer.set_budget(Budget::new(options));
    let result = renderer.render_view(scene, &front_view(), [512, 512], Outputs::COLOR);
    renderer.set_budget(Budget::default());
    result.err().map(|error| error.budget_error().unwrap_or_else(|| panic!("{error}")))
}

#[test]
fn after_any_refused_reservation_the_next_frame_is_right() {
    let scene = busy_scene(1);
    let view = view_from([3.0, 4.0, 9.0]);
    for mut renderer in every_device(1) {
        let expected = draw(&mut renderer, &scene.clone(), &view, 64);
        // Each limit is just what the last refusal asked for, so that every reservation is refused in turn.
        let mut memory_bytes = 0;
        let mut refusal_count = 0;
        loop {
            let fresh_scene = scene.clone();
            renderer.set_budget(Budget::new(BudgetOptions {
                memory_bytes: Some(memory_bytes),
                ..BudgetOptions::default()
            }));
            let result = renderer.render_view(&fresh_scene, &view, [64, 64], Outputs::ALL);
            renderer.set_budget(Budget::default());
            assert!(
                draw(&mut renderer, &fresh_scene, &view, 64) == expected,
                "{} after a limit of {memory_bytes}",
                renderer.device_name()
            );
            match result.err().and_then(|error| error.budget_error()) {
                Some(BudgetError::Memory { required, .. }) => memory_bytes = required,
                _ => break,
            }
            refusal_count += 1;
        }
        assert!(refusal_count > 2);
    }
}

#[test]
fn a_timeout_or_a_cancellation_ends_a_frame_inside_a_shaders_loop() {
    let mut slow_scene = dark_scene();
    let material = shaded(&mut slow_scene.assets, SLOW_SHADER);
    add_square(&mut slow_scene, material, [0.0; 3], 2.0);
    let mut plain_scene = dark_scene();
    add_square(&mut plain_scene, Material::unlit(RED), [0.0; 3], 2.0);

    let mut renderer = renderer(1);
    let timeout = Duration::from_millis(300);
    let options = BudgetOptions { timeout: Some(timeout), ..BudgetOptions::default() };
    assert_eq!(render_within(&mut renderer, &slow_scene, options), Some(BudgetError::Timeout(timeout)));
    let options =
        BudgetOptions { cancellation: Some(CancellationToken::with_callback(|| true)), ..BudgetOptions::default() };
    assert_eq!(render_within(&mut renderer, &slow_scene, options), Some(BudgetError::Cancelled));
    assert_eq!(middle(&mut renderer, &plain_scene), RED);
}

#[test]
fn a_load_that_exceeds_its_budget_is_an_error_of_that_kind() {
    let load_within = |options| {
        let options = LoadOptions { budget: Budget::new(options), ..LoadOptions::default() };
        Model::from_bytes("test", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", &options).unwrap_err().kind
    };
    let kind = load_within(BudgetOptions { timeout: Some(Duration::ZERO), ..BudgetOptions::default() });
    assert_eq!(kind, ImportErrorKind::Budget(BudgetError::Timeout(Duration::ZERO)));
    let kind = load_within(BudgetOptions { memory_bytes: Some(100), ..BudgetOptions::default() });
    assert!(matches!(kind, ImportErrorKind::Budget(BudgetError::Memory { limit: 100, .. })), "{kind:?}");
}
