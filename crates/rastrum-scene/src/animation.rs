//! Keyframes, with the three interpolations of glTF 2.0.

use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::{ObjectHandle, Scene};

/// Changes to objects over time.
#[derive(Clone, Debug, Default)]
pub struct Animation {
    /// A name for people.
    pub name: String,
    /// What it changes.
    pub channels: Vec<Channel>,
}

impl Animation {
    /// The time of its last key, in seconds.
    pub fn duration(&self) -> f32 {
        self.channels.iter().filter_map(|channel| channel.times.last().copied()).fold(0.0, f32::max)
    }
}

/// The keys of one property of one object. One with too few values for its times does nothing.
#[derive(Clone, Debug)]
pub struct Channel {
    /// The object.
    pub object: ObjectHandle,
    /// What changes.
    pub property: Property,
    /// How it gets from one key to the next.
    pub interpolation: Interpolation,
    /// The time of each key in seconds, in rising order.
    pub times: Arc<[f32]>,
    /// The numbers of each key. A cubic key is three runs: its slope in, its value and its slope out.
    pub values: Arc<[f32]>,
}

/// What an animation can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Three numbers.
    Position,
    /// A quaternion: x, y, z and w.
    Rotation,
    /// Three numbers.
    Scale,
    /// A number for each morph target.
    MorphWeights,
}

/// How a value gets from one key to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// It jumps.
    Step,
    /// At a steady rate. Rotations take the shorter way round.
    Linear,
    /// Along a Hermite spline.
    Cubic,
}

impl Channel {
    /// The value at a time. Before the first key and after the last it stays still.
    fn sample(&self, time: f32) -> Option<Vec<f32>> {
        let runs = if self.interpolation == Interpolation::Cubic { 3 } else { 1 };
        let width = self.values.len().checked_div(self.times.len() * runs).filter(|&width| width > 0)?;
        let run = |key: usize, part: usize| &self.values[(key * runs + part) * width..][..width];
        let next = self.times.partition_point(|&key| key <= time);
        let key = next.saturating_sub(1);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return Some(run(key, runs / 2).to_vec());
        }
        let span = self.times[next] - self.times[key];
        let (t, from, to) = ((time - self.times[key]) / span, run(key, runs / 2), run(next, runs / 2));
        Some(match self.interpolation {
            Interpolation::Cubic => {
                let (share, leaving, arriving) =
                    (t * t * (3.0 - 2.0 * t), t * (t - 1.0) * (t - 1.0), t * t * (t - 1.0));
                let bend = |k: usize| span * (leaving * run(key, 2)[k] + arriving * run(next, 0)[k]);
                (0..width).map(|k| from[k] + (to[k] - from[k]) * share + bend(k)).collect()
            }
            _ if self.property == Property::Rotation => rotation(from)?.slerp(rotation(to)?, t).to_array().to_vec(),
            _ => from.iter().zip(to).map(|(from, to)| from + (to - from) * t).collect(),
        })
    }
}

fn rotation(numbers: &[f32]) -> Option<Quat> {
    glam::Vec4::from_array(*numbers.first_chunk()?).try_normalize().map(Quat::from_vec4)
}

impl Scene {
    /// Poses the scene as some of its [`Scene::animations`] have it after `time` seconds, and deforms its meshes.
    ///
    /// What an earlier call changed goes back first, so no animations at all give the rest pose.
    pub fn animate(&mut self, animations: impl IntoIterator<Item = usize>, time: f32) {
        while let Some((handle, transform, weights)) = self.rest_pose.pop() {
            if self.set_transform(handle, transform).is_ok() {
                *self.morph_weights_mut(handle) = weights;
            }
        }
        let channels = animations.into_iter().filter_map(|index| self.animations.get(index)).flat_map(|a| &a.channels);
        let changes: Vec<_> = channels.filter_map(|c| Some((c.object, c.property, c.sample(time)?))).collect();
        for (handle, property, value) in changes {
            let Some(object) = self.object(handle) else { continue };
            let (mut transform, vector) = (object.transform, value.first_chunk().copied().map(Vec3::from_array));
            self.rest_pose.push((handle, transform, object.morph_weights.clone()));
            match property {
                Property::Position => transform.position = vector.unwrap_or(transform.position),
                Property::Rotation => transform.rotation = rotation(&value).unwrap_or(transform.rotation),
                Property::Scale => transform.scale = vector.unwrap_or(transform.scale),
                Property::MorphWeights => *self.morph_weights_mut(handle) = value,
            }
            self.set_transform(handle, transform).expect("the object was just found");
        }
        self.deform();
    }
}
