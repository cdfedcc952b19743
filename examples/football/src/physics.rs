//! rapier, and how to save and restore it. The README gives the reasons.

use crate::pitch::{self, BALL_RADIUS, CAR_HALF_SIZE};
use crate::{Body, Car, TICKS_PER_SECOND};
use rapier2d::prelude::*;
use repnet::prelude::{ActorId, Error, World};
use std::collections::BTreeMap;

const WALL_THICKNESS: f32 = 2.0;
/// In metres a second squared, and radians a second squared.
const ACCELERATION: f32 = 18.0;
const TURNING: f32 = 24.0;
/// How fast the tyres take away a sideways slide, in each second.
const GRIP: f32 = 5.0;

/// All that rapier carries from one step to the next.
///
/// The parts refer to each other by index, so they are saved and restored only as a whole.
#[derive(Clone, Default)]
pub struct Snapshot {
    bodies: RigidBodySet,
    colliders: ColliderSet,
    islands: IslandManager,
    broad_phase: DefaultBroadPhase,
    /// The contacts, with the impulses that the solver starts from.
    narrow_phase: NarrowPhase,
    impulse_joints: ImpulseJointSet,
    multibody_joints: MultibodyJointSet,
    soft_bodies: SoftBodySet,
    ccd_solver: CCDSolver,
    /// A handle means something only beside the `bodies` that gave it out.
    handles: BTreeMap<ActorId, RigidBodyHandle>,
}

/// One machine's physics world.
pub struct Physics {
    state: Snapshot,
    pipeline: PhysicsPipeline,
    parameters: IntegrationParameters,
}

impl Default for Physics {
    /// An empty pitch.
    fn default() -> Self {
        let mut state = Snapshot::default();
        for [from, to] in pitch::walls() {
            let outward = -(to - from).normalize().perp() * WALL_THICKNESS / 2.0;
            let wall = ColliderBuilder::cuboid(from.distance(to) / 2.0, WALL_THICKNESS / 2.0)
                .position(Pose::new(from.midpoint(to) + outward, (to - from).to_angle()));
            state.colliders.insert(wall.friction(0.0).restitution(0.6));
        }
        let parameters = IntegrationParameters {
            dt: (TICKS_PER_SECOND as f32).recip(),
            // It keeps old contact points for bodies that have hardly moved. After a correction, a
            // client's are not the server's, and would stay so for as long as the contact lasts.
            contact_recycling: false,
            // Cars close by up to 40 cm in a tick. Seen any later, a contact is deep already.
            normalized_prediction_distance: 0.4,
            ..Default::default()
        };
        Self { state, pipeline: PhysicsPipeline::new(), parameters }
    }
}

impl Physics {
    /// What to clone for a save.
    pub fn snapshot(&self) -> &Snapshot {
        &self.state
    }

    /// Goes back to a save.
    pub fn restore(&mut self, saved: &Snapshot) {
        self.state.clone_from(saved);
        // It holds no state of the world, but does cache the layout of joints, by counters that have
        // just gone back.
        self.pipeline = PhysicsPipeline::new();
    }

    /// Adds, removes and sets bodies to match the components of a world step's actors.
    ///
    /// Those are sorted, which matters: the order of insertion is the order in which contacts are solved.
    pub fn load(&mut self, world: &World, actors: &[ActorId]) -> Result<(), Error> {
        self.state.keep_only(actors);
        for &actor in actors {
            let entry = world.actor(actor)?;
            let (Some(body), car) = (entry.get::<Body>(), entry.get::<Car>()) else { continue };
            let rigid = self.state.find_or_add(actor, car.is_some());
            rigid.set_position(body.pose(), true);
            rigid.set_linvel(body.velocity, true);
            rigid.set_angvel(body.spin, true);
            if let Some(car) = car {
                drive(rigid, body, car.controls);
            }
        }
        Ok(())
    }

    /// Runs one tick.
    pub fn step(&mut self) {
        let state = &mut self.state;
        self.pipeline.step(
            Vector::ZERO,
            &self.parameters,
            &mut state.islands,
            &mut state.broad_phase,
            &mut state.narrow_phase,
            &mut state.bodies,
            &mut state.colliders,
            &mut state.impulse_joints,
            &mut state.multibody_joints,
            &mut state.soft_bodies,
            &mut state.ccd_solver,
            &(),
            &(),
        );
    }

    /// Writes the bodies back to their components.
    pub fn store(&self, world: &mut World) -> Result<(), Error> {
        for (actor, body) in self.bodies() {
            *world.get_mut(actor)? = body;
        }
        Ok(())
    }

    /// Each body as rapier has it, in the order of the actors.
    pub fn bodies(&self) -> impl Iterator<Item = (ActorId, Body)> {
        let Snapshot { handles, bodies, .. } = &self.state;
        handles.iter().map(|(&actor, &handle)| (actor, body_of(&bodies[handle])))
    }

    /// How far a ray goes before it hits anything but `ignored`, if less than `reach`. Ask after a
    /// [`step`](Self::step), since only that moves the colliders to where their bodies were set.
    pub fn cast_ray(&self, ray: &Ray, reach: f32, ignored: Option<ActorId>) -> Option<f32> {
        let Snapshot { broad_phase, narrow_phase, bodies, colliders, handles, .. } = &self.state;
        let exclude_rigid_body = ignored.and_then(|actor| handles.get(&actor).copied());
        let filter = QueryFilter { exclude_rigid_body, ..Default::default() };
        broad_phase
            .as_query_pipeline(narrow_phase.query_dispatcher(), bodies, colliders, filter)
            .cast_ray(ray, reach, true)
            .map(|(_, distance)| distance)
    }
}

impl Snapshot {
    fn keep_only(&mut self, sorted: &[ActorId]) {
        let gone = self.handles.extract_if(.., |actor, _| sorted.binary_search(actor).is_err());
        for (_, handle) in gone {
            self.bodies.remove(
                handle,
                &mut self.islands,
                &mut self.colliders,
                &mut self.impulse_joints,
                &mut self.multibody_joints,
                &mut self.soft_bodies,
                true,
            );
        }
    }

    fn find_or_add(&mut self, actor: ActorId, is_car: bool) -> &mut RigidBody {
        let handle = *self.handles.entry(actor).or_insert_with(|| {
            // The time to sleep is state that the server cannot correct.
            let rigid = RigidBodyBuilder::dynamic().can_sleep(false);
            let (rigid, collider) = if is_car {
                let shape = ColliderBuilder::cuboid(CAR_HALF_SIZE.x, CAR_HALF_SIZE.y);
                (rigid.linear_damping(1.5).angular_damping(8.0), shape.mass(3.0))
            } else {
                let shape = ColliderBuilder::ball(BALL_RADIUS).restitution(0.6);
                (rigid.linear_damping(0.8).angular_damping(1.0), shape.mass(1.0))
            };
            let handle = self.bodies.insert(rigid);
            self.colliders.insert_with_parent(collider.friction(0.3), handle, &mut self.bodies);
            handle
        });
        &mut self.bodies[handle]
    }
}

/// Sets a car's forces, which rapier would otherwise keep from the last step.
fn drive(rigid: &mut RigidBody, body: &Body, [throttle, steer]: [f32; 2]) {
    let forward = body.forward();
    let slide = body.velocity.reject_from_normalized(forward);
    let inertia = rigid.mass_properties().local_mprops.principal_inertia();
    rigid.reset_forces(true);
    rigid.reset_torques(true);
    rigid.add_force((forward * throttle * ACCELERATION - slide * GRIP) * rigid.mass(), true);
    rigid.add_torque(steer * TURNING * inertia, true);
}

fn body_of(rigid: &RigidBody) -> Body {
    Body {
        position: rigid.translation(),
        angle: rigid.rotation().angle(),
        velocity: rigid.linvel(),
        spin: rigid.angvel(),
    }
}
