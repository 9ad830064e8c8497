//! A table's place in the scene, and its camera or light.

use glam::{DVec3, Vec3};
use rastrum_scene::{Camera, CameraStack, ClearMode, Light, LightKind, Object, Projection, Transform, Viewport};

use super::table::{Entry, Table};
use crate::error::Result;

pub(super) const CAMERA_KEYS: &[&str] = &[
    "fov",
    "ortho_height",
    "near",
    "far",
    "mirrored",
    "enabled",
    "stack",
    "depth",
    "clear",
    "viewport",
    "background",
    "layers",
    "texture_size",
];
pub(super) const LIGHT_KEYS: &[&str] =
    &["kind", "color", "intensity", "range", "inner_degrees", "outer_degrees", "enabled"];

pub(super) fn position(table: &Table) -> Result<DVec3> {
    Ok(table.get("position", Entry::point)?.unwrap_or_default())
}

/// The object, but for its position. Something that `aims`, and has no parent or direction, looks at the origin.
pub(super) fn object(table: &Table, aims: bool) -> Result<Object> {
    table.either("rotation_degrees", "look_at")?;
    let scale = |entry: Entry| entry.number().map(|scale| Vec3::splat(scale as f32)).or_else(|_| entry.vector());
    let (position, placed) =
        (position(table)?, Transform::IDENTITY.scaled(table.get("scale", scale)?.unwrap_or(Vec3::ONE)));
    let target = |entry: Entry| {
        Some(entry.point()?).filter(|&target| target != position).ok_or_else(|| entry.expected("away from `position`"))
    };
    let facing = |target: DVec3| placed.looking_at((target - position).as_vec3());
    let transform = match (table.get("rotation_degrees", Entry::vector)?, table.get("look_at", target)?) {
        (Some(degrees), _) => placed.rotated(degrees.map(f32::to_radians)),
        (_, Some(target)) => facing(target),
        _ if aims && table.entry("parent").is_none() => facing(DVec3::ZERO),
        _ => placed,
    };
    Ok(Object {
        transform,
        active: table.get("active", Entry::boolean)?.unwrap_or(true),
        layer: table.get("layer", |entry| entry.whole(0, 31))?.unwrap_or(0) as u8,
        ..Object::new(table.get("name", Entry::string)?.unwrap_or_default())
    })
}

pub(super) fn camera(table: &Table) -> Result<Camera> {
    table.either("fov", "ortho_height")?;
    let default = Camera::default();
    let fov =
        table.get("fov", |entry| entry.number_if("more than 0 and less than 180", |fov| fov > 0.0 && fov < 180.0))?;
    let perspective = fov.map(|fov| Projection::Perspective { fov: fov.to_radians() });
    let orthographic = table.get("ortho_height", Entry::positive)?.map(|height| Projection::Orthographic { height });
    let near = table.get("near", Entry::positive)?;
    let clears = [
        ("auto", ClearMode::Auto),
        ("color-and-depth", ClearMode::ColorAndDepth),
        ("depth-only", ClearMode::DepthOnly),
        ("none", ClearMode::None),
    ];
    let stacks = [("base", CameraStack::Base), ("overlay", CameraStack::Overlay)];
    let viewport = |entry: Entry| {
        let [x, y, width, height] = entry.array(Entry::number)?.map(|number| number as f32);
        Ok(Viewport::new(x, y, width, height))
    };
    let layers =
        |entry: Entry| entry.items().into_iter().try_fold(0, |mask, layer| Ok(mask | 1 << layer.whole(0, 31)?));
    Ok(Camera {
        enabled: table.get("enabled", Entry::boolean)?.unwrap_or(true),
        projection: perspective.or(orthographic).unwrap_or(default.projection),
        near,
        far: table.get("far", |entry| entry.number_if("beyond `near`", |far| far > near.unwrap_or(0.0).into()))?,
        mirrored: table.get("mirrored", Entry::boolean)?.unwrap_or(false),
        stack: table.get("stack", |entry| entry.choice(&stacks))?.unwrap_or(default.stack),
        depth: table.get("depth", Entry::number)?.unwrap_or(0.0) as f32,
        clear: table.get("clear", |entry| entry.choice(&clears))?.unwrap_or(default.clear),
        background: table.get("background", Entry::color)?.unwrap_or(default.background),
        viewport: table.get("viewport", viewport)?.unwrap_or(default.viewport),
        layers: table.get("layers", layers)?.unwrap_or(default.layers),
        target: None,
    })
}

pub(super) fn light(table: &Table) -> Result<Light> {
    let angle = |entry: Entry| entry.number_if("from 0 to 90", |degrees| (0.0..=90.0).contains(&degrees));
    let outer = table.get("outer_degrees", angle)?.unwrap_or(45.0);
    let inner = table.get("inner_degrees", angle)?.unwrap_or(0.0);
    let spot = LightKind::Spot { inner_angle: inner.to_radians(), outer_angle: outer.to_radians() };
    let kinds = [("directional", LightKind::Directional), ("point", LightKind::Point), ("spot", spot)];
    Ok(Light {
        enabled: table.get("enabled", Entry::boolean)?.unwrap_or(true),
        kind: table.get("kind", |entry| entry.choice(&kinds))?.unwrap_or(LightKind::Directional),
        color: table.get("color", Entry::color)?.map_or(Vec3::ONE, |color| color.to_linear().truncate()),
        intensity: table
            .get("intensity", |entry| entry.number_if("zero or more", |intensity| intensity >= 0.0))?
            .unwrap_or(3.0),
        range: table.get("range", Entry::positive)?,
    })
}
