//! Inputs, prediction and interpolation between revisions.

use crate::support::*;
use repnet::ProtocolBuilder;
use repnet::testing::Harness;

#[derive(Replicate, Clone, Default)]
struct Tank {
    #[net(predict)]
    fuel: u32,
    #[net(interpolate, step = 0.25)]
    x: f32,
}

#[derive(Replicate, Clone, Default)]
#[net(name = "Tank")]
struct Patched {
    #[net(since = 2, interpolate, step = 0.25)]
    turret: f32,
    #[net(predict)]
    fuel: u32,
    #[net(interpolate, step = 0.25)]
    x: f32,
}

#[derive(Replicate, Clone, Default)]
struct Dasher(#[net(since = 2, predict)] u8);

#[derive(Replicate, Clone, Default)]
#[net(since = 2)]
struct Glider(#[net(interpolate)] f32);

fn tanks(revision: u32) -> ProtocolBuilder {
    Protocol::builder("tanks").revision(revision).input::<u8>()
}

#[test]
fn inputs_must_be_the_same_at_both_ends() -> Outcome {
    let wider = Protocol::builder("tanks").revision(2).input::<u16>().build()?;
    let error = wider.check_against(&tanks(1).build()?.to_text()).unwrap_err();
    assert!(error.to_string().contains("the input is"), "{error}");
    Ok(())
}

#[test]
fn a_predicted_field_and_the_first_interpolated_one_must_be_in_the_oldest_revision() {
    let patches: [(fn(_) -> _, _); 2] = [
        (ProtocolBuilder::component::<Dasher>, "`Dasher.0` is marked `predict`"),
        (
            ProtocolBuilder::component::<Glider>,
            "`Glider.0` is the first field marked `interpolate`",
        ),
    ];
    for (add, named) in patches {
        let error = add(tanks(2)).build().unwrap_err().to_string();
        assert!(
            error.contains(named) && error.ends_with("raise `oldest_revision` to 2"),
            "{error}"
        );
        assert!(add(tanks(2).oldest_revision(2)).build().is_ok());
    }
}

/// Either end's part of a tick. Returns how many corrections it had.
fn drive(world: &mut World) -> Outcome<usize> {
    drain(world);
    world.give_input(|_, _| 1_u8)?;
    let corrections = world.simulate(|world, step: &Step<u8>| {
        let (Some(pawn), Some(&input)) = (step.pawn(), step.input()) else { return Ok(()) };
        match world.get::<Tank>(pawn).is_ok() {
            true => world.get_mut::<Tank>(pawn)?.fuel += u32::from(input),
            false => world.get_mut::<Patched>(pawn)?.fuel += u32::from(input),
        }
        Ok(())
    });
    Ok(corrections?.len())
}

#[test]
fn prediction_and_interpolation_work_beside_a_new_interpolated_field_whichever_end_is_older()
-> Outcome {
    let old = tanks(1).component::<Tank>().build()?;
    let new = tanks(2).component::<Patched>().component::<Glider>().build()?;
    for is_server_old in [true, false] {
        let (server, client) = if is_server_old { (&old, &new) } else { (&new, &old) };
        let mut net = Harness::new(server);
        let ada = net.connect(Client::builder(client));
        net.run_until(|net| net.client(ada).local_player().is_some());
        let [own, other] = [(); 2].map(|()| match is_server_old {
            true => net.server().spawn_everywhere(Tank::default()).unwrap().id(),
            false => net.server().spawn_everywhere(Patched::default()).unwrap().id(),
        });
        let player = net.player(ada);
        net.server().possess(player, own)?;
        let mut drawn = Vec::new();
        for tick in 0..200 {
            let x = tick as f32;
            match is_server_old {
                true => net.server().get_mut::<Tank>(other)?.x = x,
                false => *net.server().get_mut(other)? = Patched { turret: -x, fuel: 0, x },
            }
            drive(net.server())?;
            let corrections = drive(net.client(ada))?;
            net.tick();
            if tick >= 100 {
                assert_eq!(corrections, 0);
                let world = net.client(ada);
                drawn.push(match is_server_old {
                    true => world.interpolated::<Patched>(other).map(|it| it.x + it.turret)?,
                    false => world.interpolated::<Tank>(other)?.x,
                });
            }
        }
        assert!(drawn.array_windows().all(|[a, b]| (0.5..1.5).contains(&(b - a))), "{drawn:?}");
        let world = net.server();
        let fuel = world
            .get::<Tank>(own)
            .map(|it| it.fuel)
            .or(world.get::<Patched>(own).map(|it| it.fuel))?;
        assert!(fuel > 150, "{fuel}");
    }
    Ok(())
}
