//! State reaches clients whole, and ends up current.

use crate::support::*;
use repnet::Warning;

#[derive(Replicate, Default)]
struct Shield(u32);

#[test]
fn state_flows_from_the_server_to_clients_only() -> Outcome {
    let (mut s, a, b) = perfect().start()?;
    let unit = s.unit(a)?;
    s.at(a).get_mut::<Unit>(unit)?.health = 99;
    s.expect(At::Server, &[]);
    assert_eq!((s.edit(unit)?.health, s.at(b).get::<Unit>(unit)?.health), (0, 0));
    Ok(())
}

#[test]
fn components_can_be_added_replaced_and_removed_while_an_actor_lives() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.component::<Shield>().start()?;
        let unit = s.unit(None)?;
        s.server().actor_mut(unit)?.insert(Shield(1))?.insert(Shield(2))?;
        s.expect(a, &[ComponentAdded(unit)]);
        assert_eq!(s.at(a).get::<Shield>(unit)?.0, 2);

        s.server().actor_mut(unit)?.remove::<Shield>()?;
        s.server().actor_mut(unit)?.insert(Shield(3))?;
        s.settle();
        assert_eq!(s.at(a).get::<Shield>(unit)?.0, 3);

        s.server().actor_mut(unit)?.remove::<Shield>()?;
        s.expect(a, &[ComponentRemoved(unit)]);
        assert!(s.at(a).get::<Shield>(unit).is_err());
        Ok(())
    })
}

#[test]
fn a_component_that_is_not_replicated_stays_on_its_machine() -> Outcome {
    let (mut s, a, b) = perfect().start()?;
    let unit = s.unit(None)?;
    s.server().actor_mut(unit)?.insert_local("the server's")?;
    s.at(a).actor_mut(unit)?.insert_local("a mesh")?;
    s.edit(unit)?.health = 1;
    s.expect(b, &[]);
    assert_eq!(*s.at(a).get::<&str>(unit)?, "a mesh");
    assert!(s.at(b).get::<&str>(unit).is_err());
    Ok(())
}

#[test]
fn the_latest_value_arrives_with_no_further_write_whatever_was_lost() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(None)?;
        s.deafen(a, true);
        s.edit(unit)?.health = 5;
        s.run(30);
        s.deafen(a, false);
        s.expect(a, &[]);
        assert_eq!(s.at(a).get::<Unit>(unit)?.health, 5);

        let late = s.admit()?;
        s.settle();
        assert_eq!(s.at(late).get::<Unit>(unit)?.health, 5);
        Ok(())
    })
}

#[test]
fn an_actor_is_always_what_the_server_held_at_one_tick_and_that_never_goes_back() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.component::<Shield>().start()?;
        let unit = s.unit(None)?;
        let picture = |world: &World| -> Outcome<_> {
            let (actor, state) = (world.actor(unit)?, world.get::<Unit>(unit)?);
            let shield = actor.get::<Shield>().map(|shield| shield.0);
            Ok((actor.state_tick(), (state.health, state.cargo.clone(), shield, actor.owner())))
        };
        let (mut history, mut last) = (vec![picture(s.at(a))?], None);
        for step in 0..400u32 {
            match step % 7 {
                _ if step >= 300 => {}
                0 | 3 => s.edit(unit)?.health = step % 2,
                1 => s.edit(unit)?.cargo = vec![step as u8; if step % 5 == 0 { 4000 } else { 9 }],
                2 | 4 => _ = s.server().actor_mut(unit)?.insert(Shield(step))?,
                5 => _ = s.server().actor_mut(unit)?.remove::<Shield>()?,
                _ => {
                    _ = s
                        .server()
                        .actor_mut(unit)?
                        .set_owner([a, b][step as usize % 2].controller)?
                }
            }
            history.push(picture(s.server())?);
            s.tick();
            let held = picture(s.at(a))?;
            assert!(history.contains(&held) && held.0 >= last, "in step {step}");
            last = held.0;
        }
        s.settle();
        assert_eq!(picture(s.at(a))?.1, picture(s.server())?.1);
        Ok(())
    })
}

#[test]
fn an_actor_past_the_size_limit_keeps_its_last_legal_state_and_the_game_is_told() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|limits| limits.actor_bytes = 5000).start()?;
        let unit = s.spawn(None)?;
        let read = |s: &mut Stage| s.at(a).get::<Unit>(unit).map(|of| (of.health, of.cargo.len()));
        *s.edit(unit)? = Unit { health: 1, cargo: vec![1; 4000], ..Unit::default() };
        s.tick();
        *s.edit(unit)? = Unit { health: 2, cargo: vec![1; 6000], ..Unit::default() };
        s.expect(a, &[Spawned(unit)]);
        assert_eq!(read(&mut s)?, (1, 4000));
        let told = drain(s.server());
        assert!(
            matches!(told[..], [Warned(Warning::ActorTooLarge { actor, .. })] if actor == unit)
        );

        s.edit(unit)?.cargo.clear();
        s.expect(a, &[]);
        assert_eq!(read(&mut s)?, (2, 0));
        Ok(())
    })
}

#[test]
fn a_write_that_leaves_the_quantized_value_the_same_sends_nothing() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(None)?;
    let before = s.at(a).actor(unit)?.state_tick();
    *s.edit(unit)? = Unit { position: [0.004; 3], ..Unit::default() };
    s.tick();
    assert_eq!(s.at(a).actor(unit)?.state_tick(), before);
    s.edit(unit)?.position[0] = 0.006;
    s.tick();
    assert!(s.at(a).actor(unit)?.state_tick() > before);
    Ok(())
}

#[test]
fn a_late_joiner_gets_current_state() -> Outcome {
    on_every_network(|setup| {
        let (mut s, ..) = setup.start()?;
        let unit = s.unit(None)?;
        s.edit(unit)?.health = 7;
        s.settle();
        let late = s.admit()?;
        s.settle();
        assert_eq!(s.at(late).get::<Unit>(unit)?.health, 7);
        Ok(())
    })
}

#[test]
fn a_component_that_is_used_as_a_sub_object_is_an_error_that_names_both_uses() -> Outcome {
    let (mut s, ..) = perfect().component::<Shield>().start()?;
    let unit = s.spawn(None)?;
    let error = s.server().actor_mut(unit)?.add_sub_object(Shield(1)).expect_err("it is not one");
    let text = error.to_string();
    assert!(text.contains("Shield") && text.contains("`component`, `sub_object`"), "{text}");
    Ok(())
}
