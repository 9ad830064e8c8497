//! Position, rotation and scale.

use glam::{Affine3A, EulerRot, Mat3, Mat3A, Mat4, Quat, Vec3};

/// Where an object is within its parent. Its matrix is translation × rotation × scale, applied to column vectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// The translation.
    pub position: Vec3,
    /// The rotation.
    pub rotation: Quat,
    /// The scale along each of its own axes. An odd number of negative ones mirrors.
    pub scale: Vec3,
    /// The xy, xz and yz entries beside the scale. They are zero unless it was made from a matrix that shears.
    pub shear: Vec3,
}

impl Default for Transform {
    fn default() -> Self {
        Transform::IDENTITY
    }
}

impl Transform {
    /// No change.
    pub const IDENTITY: Transform =
        Transform { position: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE, shear: Vec3::ZERO };

    /// A translation.
    pub fn at(position: impl Into<Vec3>) -> Transform {
        Transform { position: position.into(), ..Transform::IDENTITY }
    }

    /// With this scale.
    pub fn scaled(self, scale: impl Into<Vec3>) -> Transform {
        Transform { scale: scale.into(), ..self }
    }

    /// With the rotation Rz × Ry × Rx of these angles about x, y and z, in radians.
    pub fn rotated(self, angles: impl Into<Vec3>) -> Transform {
        let Vec3 { x, y, z } = angles.into();
        Transform { rotation: Quat::from_euler(EulerRot::ZYX, z, y, x), ..self }
    }

    /// Turned so that `forward` points to `target`, with `up` as near to +Y as it can be.
    pub fn looking_at(self, target: impl Into<Vec3>) -> Transform {
        self.looking_along(target.into() - self.position, Vec3::Y)
    }

    /// Turned so that `forward` is `direction`, with `up` as near to `up` as it can be.
    ///
    /// Looking straight along `up`, it turns as if it had tilted there from facing the front of a model.
    pub fn looking_along(self, direction: Vec3, up: Vec3) -> Transform {
        let (forward, up) = (unit(direction).unwrap_or(Vec3::Z), unit(up).unwrap_or(Vec3::Y));
        let side = up.cross(forward);
        let right = if side.length() > 1e-6 { side } else { Quat::from_rotation_arc(Vec3::Y, up) * Vec3::NEG_X };
        let up = forward.cross(right).normalize();
        Transform { rotation: Quat::from_mat3(&Mat3::from_cols(up.cross(forward), up, forward)).normalize(), ..self }
    }

    /// Its rotated +X.
    pub fn right(&self) -> Vec3 {
        self.rotation * Vec3::X
    }

    /// Its rotated +Y.
    pub fn up(&self) -> Vec3 {
        self.rotation * Vec3::Y
    }

    /// Its rotated +Z.
    pub fn forward(&self) -> Vec3 {
        self.rotation * Vec3::Z
    }

    /// Its rotated -X.
    pub fn left(&self) -> Vec3 {
        -self.right()
    }

    /// Its rotated -Y.
    pub fn down(&self) -> Vec3 {
        -self.up()
    }

    /// Its rotated -Z.
    pub fn back(&self) -> Vec3 {
        -self.forward()
    }

    /// Its matrix.
    pub fn matrix(&self) -> Affine3A {
        let (Mat3A { x_axis: x, y_axis: y, z_axis: z }, scale, shear) =
            (Mat3A::from_quat(self.rotation), self.scale, self.shear);
        Affine3A::from_cols(
            x * scale.x,
            y * scale.y + x * shear.x,
            z * scale.z + x * shear.y + y * shear.z,
            self.position.into(),
        )
    }

    /// The transform that has this matrix.
    pub fn from_matrix(matrix: Affine3A) -> Transform {
        let Mat3 { x_axis: x, y_axis: y, z_axis: z } = matrix.matrix3.into();
        // Gram-Schmidt. Where an axis has collapsed, any direction that completes the frame will do.
        let across = |a: Vec3, b: Vec3| unit(a).zip(unit(b)).map(|(a, b)| a.cross(b)).filter(|c| c.length() > 1e-6);
        let mut first = unit(x).or_else(|| across(y, z)).unwrap_or(Vec3::X).normalize();
        if across(y, z).is_some_and(|normal| normal.dot(first) < 0.0) {
            first = -first;
        }
        let third = across(first, y).or_else(|| across(z, first).map(|second| first.cross(second)));
        let second = third.unwrap_or_else(|| first.any_orthonormal_vector()).cross(first).normalize();
        let third = first.cross(second);
        Transform {
            position: matrix.translation.into(),
            rotation: Quat::from_mat3(&Mat3::from_cols(first, second, third)).normalize(),
            scale: Vec3::new(first.dot(x), second.dot(y), third.dot(z)),
            shear: Vec3::new(first.dot(y), first.dot(z), second.dot(z)),
        }
    }

    /// Its matrix as `m[row][column]`, with the translation in the last column.
    pub fn to_rows(&self) -> [[f32; 4]; 4] {
        Mat4::from(self.matrix()).transpose().to_cols_array_2d()
    }

    /// The reverse of [`Transform::to_rows`]. The last row is not read.
    pub fn from_rows(rows: [[f32; 4]; 4]) -> Transform {
        Transform::from_matrix(Affine3A::from_mat4(Mat4::from_cols_array_2d(&rows).transpose()))
    }
}

/// The direction of a vector of any size.
fn unit(vector: Vec3) -> Option<Vec3> {
    (vector / vector.abs().max_element()).try_normalize()
}
