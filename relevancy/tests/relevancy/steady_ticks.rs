use repnet_relevancy::*;

use crate::stage::*;

const LAP_TICKS: u32 = 40;

#[test]
fn a_steady_tick_allocates_nothing_though_actors_enter_linger_and_leave() -> Outcome {
    let mut stage = Stage::with(|config| config.linger_ticks = 3)?;
    let mut runners = Vec::new();
    for _ in 0..100 {
        let (runner, baton) = (stage.at(0.0)?, stage.nowhere()?);
        stage.world.attach_to_socket(baton, runner)?;
        runners.push(runner);
    }
    let mut run_laps = |laps: u32| -> Outcome<usize> {
        let mut leaves = 0;
        for tick in 0..laps * LAP_TICKS {
            for &runner in &runners {
                stage.put(runner, f64::from((tick + runner.get()) % LAP_TICKS) * 25.0 - 500.0)?;
            }
            let viewer = Viewer::new().target(PAWN).location([f64::from(tick % 2), 0.0]);
            stage.world.set_viewers(PLAYER, &[viewer])?;
            stage.tick();
            leaves += stage.world.left(LINK).len();
        }
        Ok(leaves)
    };
    run_laps(5)?;
    // Long enough for several of the periods after which unused memory is given back.
    let allocations = allocation_counter::measure(|| assert_eq!(run_laps(12), Ok(2400)));
    assert_eq!(allocations.count_total, 0);
    Ok(())
}

#[test]
fn an_actor_takes_about_a_hundred_bytes() -> Outcome {
    const SIDE: u32 = 128;
    let mut stage = Stage::new()?;
    let allocations = allocation_counter::measure(|| {
        for n in 2..SIDE * SIDE {
            let location = [n % SIDE, n / SIDE].map(|along| f64::from(along) * 18.0);
            let actor = stage.nowhere().expect("a free index");
            stage.world.set_location(actor, location).expect("a new actor");
        }
        stage.tick();
    });
    let bytes_each = allocations.bytes_current / i64::from(SIDE * SIDE);
    assert!((56..=120).contains(&bytes_each), "{bytes_each}");
    Ok(())
}
