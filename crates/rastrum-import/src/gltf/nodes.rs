//! Objects for the nodes, with their cameras and lights.

use std::f32::consts::{FRAC_PI_4, PI};

use glam::{DVec3, Vec3};
use rastrum_scene::{
    Attribute, Camera, Light, LightKind, MeshRenderer, Object, ObjectHandle, Projection, Transform, VertexSources,
};
use rustc_hash::FxHashMap;

use super::mesh::Meshes;
use super::schema::{self, Root};
use super::tree::Placed;
use crate::budget::{LoadBudget, MESH_BYTES, count_object_bytes};
use crate::error::{Result, item};
use crate::{Model, ModelCamera};

/// Adds the placed nodes to the model's scene, and returns their objects. Each has its index plus one as its id.
pub(super) fn build(
    root: &Root,
    placed: &[Placed],
    meshes: &Meshes,
    model: &mut Model,
    budget: &LoadBudget,
) -> Result<Vec<ObjectHandle>> {
    let scene = &mut model.scene;
    let (mut objects, mut handles) = (Vec::<ObjectHandle>::with_capacity(placed.len()), FxHashMap::default());
    for placed in placed {
        let node = &root.nodes[placed.node];
        let mut object = Object::new(node.name.clone()).with_transform(placed.transform);
        (object.id, object.active) = (placed.node as u32 + 1, node.extensions.visibility.visible != Some(false));
        if let Some(index) = placed.mesh {
            object.morph_weights = node.weights.as_ref().unwrap_or(&root.meshes[index].weights).clone();
            if object.name.is_empty() {
                object.name.clone_from(&root.meshes[index].name);
            }
        }
        for &(shape, material) in placed.mesh.iter().flat_map(|&index| &meshes.parts[index]) {
            let key = (shape, placed.pivot.to_array().map(f64::to_bits));
            if !handles.contains_key(&key) {
                let mesh = &meshes.shapes[shape].mesh;
                let copied_count = if placed.pivot == DVec3::ZERO { 0 } else { mesh.positions().len() };
                budget.retain(MESH_BYTES + (copied_count * size_of::<([f32; 3], u32)>()) as u64, "the meshes")?;
            }
            let mesh = *handles
                .entry(key)
                .or_insert_with(|| scene.assets.meshes.add(around(&meshes.shapes[shape].mesh, placed.pivot)));
            object.renderers.push(MeshRenderer { mesh, materials: vec![material], enabled: true });
        }
        budget.retain(count_object_bytes(&object), "the objects")?;
        objects.push(match placed.parent {
            Some(parent) => scene.add_child(objects[parent], object).expect("parents come first"),
            None => scene.add(object),
        });
    }
    for (placed, &parent) in placed.iter().zip(&objects).filter(|(placed, _)| !placed.is_instance) {
        let node = &root.nodes[placed.node];
        // glTF's cameras and lights look down -Z, so they go on a child that is turned round.
        let mut turned = Object::new("").with_transform(Transform::IDENTITY.rotated([0.0, PI, 0.0]));
        turned.camera = node.camera.map(|index| camera(item(&root.cameras, index, "camera")?)).transpose()?;
        let lights = &root.extensions.lights.lights;
        turned.light =
            node.extensions.light.as_ref().map(|entry| light(item(lights, entry.light, "light")?)).transpose()?;
        if turned.camera.is_some() || turned.light.is_some() {
            turned.name = node.name.clone();
            let camera_name_bytes = node.camera.map_or(0, |index| root.cameras[index].name.len());
            budget.retain(count_object_bytes(&turned) + camera_name_bytes as u64, "the objects")?;
            let object = scene.add_child(parent, turned).expect("the parent was just added");
            model.cameras.extend(node.camera.map(|index| ModelCamera {
                index,
                name: root.cameras[index].name.clone(),
                object,
            }));
        }
    }
    model.cameras.sort_by_key(|camera| camera.index);
    Ok(objects)
}

/// The mesh with `pivot` as its origin.
fn around(mesh: &rastrum_scene::Mesh, pivot: DVec3) -> rastrum_scene::Mesh {
    if pivot == DVec3::ZERO {
        return mesh.clone();
    }
    let positions =
        mesh.positions().iter().map(|&position| (Vec3::from(position).as_dvec3() - pivot).as_vec3().to_array());
    let sources =
        mesh.sources().cloned().unwrap_or(VertexSources { count: mesh.positions().len(), ..VertexSources::default() });
    let moved = mesh.clone().with(Attribute::Position, positions.collect());
    moved
        .and_then(|moved| moved.with_sources(VertexSources { origin: pivot, ..sources }))
        .expect("there are as many as before")
}

fn camera(from: &schema::Camera) -> Result<Camera> {
    let (projection, near, far) = match (&from.perspective, &from.orthographic) {
        (Some(lens), _) => (
            Projection::Perspective { fov: lens.yfov },
            Some(lens.znear).filter(|&near| near > 0.0),
            lens.zfar.or(Some(f32::INFINITY)),
        ),
        (_, Some(lens)) => (Projection::Orthographic { height: 2.0 * lens.ymag.abs() }, Some(lens.znear), lens.zfar),
        _ => return Err(format!("camera {:?} is neither perspective nor orthographic", from.name)),
    };
    Ok(Camera { projection, near, far, ..Camera::default() })
}

fn light(from: &schema::Light) -> Result<Light> {
    let kind = match from.kind.as_str() {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => LightKind::Spot {
            inner_angle: from.spot.inner_cone_angle,
            outer_angle: from.spot.outer_cone_angle.unwrap_or(FRAC_PI_4),
        },
        unknown => return Err(format!("a light has the unknown type {unknown:?}")),
    };
    let (color, range) = (from.color.map_or(Vec3::ONE, Vec3::from), from.range.filter(|&range| range > 0.0));
    Ok(Light { color, range, ..Light::new(kind, from.intensity.unwrap_or(1.0)) })
}
