//! Positions, which stay in `f64` until the scene has an origin near its contents, as survey data needs.

use glam::{DAffine3, DVec3};
use rastrum_scene::{Bounds, ObjectHandle, Scene, Transform};
use rustc_hash::FxHashMap;

use crate::coordinates::{group_pivot, locate, origin_for};

/// What an object draws: a box, around a point of the object's own space.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub origin: DVec3,
    pub bounds: Option<Bounds>,
}

pub(super) struct Place {
    pub position: DVec3,
    /// A group has none. Nothing is at its own origin, so that can move.
    pub extent: Option<Extent>,
}

/// Gives the scene its origin, and each object its position from there.
pub(super) fn recentre(scene: &mut Scene, places: &FxHashMap<ObjectHandle, Place>) {
    let (mut worlds, mut locals, mut corners) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (handle, object) in scene.objects() {
        let Some(place) = places.get(&handle) else { continue };
        let local = DAffine3 { translation: place.position, ..object.transform.matrix().as_daffine3() };
        let world: DAffine3 = scene.parent(handle).map_or(local, |parent| worlds[&parent] * local);
        if let Some(Extent { origin, bounds: Some(Bounds { min, max }) }) = place.extent {
            corners.extend([min, max].map(|corner| world.transform_point3(origin + corner.as_dvec3())));
        }
        worlds.insert(handle, world);
        locals.push((handle, object.transform, local));
    }
    let (centre, size) = locate(&corners);
    scene.origin = origin_for((centre, size));
    let mut origins = places.values().filter_map(|place| Some(place.extent?.origin)).chain([scene.origin]);
    let (is_far, mut pivots) = (origins.any(|origin| origin != DVec3::ZERO), FxHashMap::default());
    for (handle, transform, local) in locals {
        let pivot = match places[&handle].extent {
            Some(extent) => extent.origin,
            None if is_far => group_pivot(worlds[&handle], scene.origin, size),
            None => DVec3::ZERO,
        };
        let above = scene.parent(handle).map_or(scene.origin, |parent| pivots[&parent]);
        let position = (local.transform_point3(pivot) - above).as_vec3();
        scene.set_transform(handle, Transform { position, ..transform }).expect("it was just listed");
        pivots.insert(handle, pivot);
    }
}
