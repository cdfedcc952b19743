use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use repnet::{Replicate, Surrogate};

/// How a `Transform` travels unless the game [says otherwise](crate::NetApp::replicate_as): to a
/// thousandth of a unit, within two million units of the origin. It is interpolated and predicted,
/// and is the entity's location for relevancy.
#[derive(Replicate, Clone, Debug, PartialEq)]
#[net(name = "bevy::Transform")]
pub struct NetTransform {
    #[net(location, step = 0.001, interpolate, predict)]
    translation: Vec3,
    #[net(quaternion, bits = 16, interpolate, predict)]
    rotation: Quat,
    #[net(step = 0.001, interpolate, predict)]
    scale: Vec3,
}

impl Default for NetTransform {
    fn default() -> Self {
        Self::from_foreign(&Transform::IDENTITY)
    }
}

impl Surrogate for NetTransform {
    type Foreign = Transform;

    fn from_foreign(&Transform { translation, rotation, scale }: &Transform) -> Self {
        Self { translation, rotation, scale }
    }

    fn write_to(&self, transform: &mut Transform) {
        let Self { translation, rotation, scale } = *self;
        *transform = Transform { translation, rotation, scale };
    }
}
