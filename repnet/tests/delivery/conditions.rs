//! Who receives which field.

use crate::support::*;

/// What holds between the actor and the connection.
#[derive(Clone, Copy, Debug, Default)]
struct Case {
    initial: bool,
    owner: bool,
    simulated: bool,
    physics: bool,
    custom: bool,
    group: bool,
    viewed: bool,
}

/// No live connection is a replay recorder.
const REPLAY: bool = false;
const TEAM: Group = Group::new(1);

macro_rules! table {
    ($($field:ident: $($condition:ident)|+ => $is_sent:expr,)*) => {
        #[derive(Replicate, Default)]
        struct Fields {
            $(#[net(when = $($condition)|+)] $field: u8,)*
        }

        impl Fields {
            fn all(value: u8) -> Self {
                Self { $($field: value,)* }
            }

            fn rows(&self) -> Vec<(&'static str, u8, fn(Case) -> bool)> {
                vec![$((stringify!($field), self.$field, $is_sent),)*]
            }
        }
    };
}

table! {
    none: Always => |_| true,
    initial_only: InitialOnly => |c| c.initial,
    owner_only: OwnerOnly => |c| c.owner,
    skip_owner: SkipOwner => |c| !c.owner,
    simulated_only: SimulatedOnly => |c| c.simulated,
    autonomous_only: AutonomousOnly => |c| !c.simulated,
    simulated_or_physics: SimulatedOrPhysics => |c| c.simulated || c.physics,
    viewed: Viewed => |c| c.viewed,
    initial_or_owner: InitialOrOwner => |c| c.initial || c.owner,
    custom: Custom => |c| c.custom,
    group: Group => |c| c.group,
    replay_only: ReplayOnly => |_| REPLAY,
    replay_or_owner: ReplayOrOwner => |c| REPLAY || c.owner,
    skip_replay: SkipReplay => |_| !REPLAY,
    never: Never => |_| false,
    owner_or_team: OwnerOnly | Group => |c| c.owner || c.group,
}

/// Every case that can be. Only an owner's copy can be autonomous.
fn cases() -> impl Iterator<Item = Case> {
    let all = (0..64).map(|bits: u8| {
        let [owner, simulated, physics, custom, group, viewed] =
            std::array::from_fn(|at| bits >> at & 1 == 1);
        Case { initial: false, owner, simulated, physics, custom, group, viewed }
    });
    all.filter(|case| case.owner || case.simulated)
}

/// Makes each case hold for its actor on `guest`'s connection.
fn arrange(world: &mut World, guest: Guest, actors: &[(ActorId, Case)]) -> Outcome {
    world.join_group(guest.player, TEAM)?;
    for &(actor, case) in actors {
        let mut actor = world.actor_mut(actor)?;
        actor.set_owner(case.owner.then_some(guest.controller))?.set_autonomous(!case.simulated)?;
        actor.set_replicates_physics(case.physics)?.set_custom(case.custom)?;
        actor.set_field_groups(&[Group::new(7), Group::new(if case.group { 1 } else { 2 })])?;
    }
    let viewed = actors.iter().filter(|(_, case)| case.viewed);
    world.set_viewers(guest.player, &Vec::from_iter(viewed.map(|&(actor, _)| Viewer::of(actor))))
}

#[test]
fn each_condition_sends_when_the_table_says() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.component::<Fields>().start()?;
        let spawn = |case| Ok((s.server().spawn_everywhere(Fields::all(1))?.id(), case));
        let mut actors = cases().map(spawn).collect::<Outcome<Vec<_>>>()?;
        let mut held = vec![[0; 16]; actors.len()];

        // The first state, a write, new facts with no write, and a write together with new facts.
        for (step, (value, shift)) in [(1, 0), (2, 0), (2, 17), (3, 7)].into_iter().enumerate() {
            let mut cases: Vec<_> = actors.iter().map(|&(_, case)| case).collect();
            cases.rotate_left(shift);
            for ((actor, case), next) in actors.iter_mut().zip(cases) {
                *case = Case { initial: step == 0, ..next };
                *s.server().get_mut(*actor)? = Fields::all(value);
            }
            arrange(s.server(), a, &actors)?;
            s.settle();
            for (&(actor, case), held) in actors.iter().zip(&mut held) {
                let rows = s.at(a).get::<Fields>(actor)?.rows();
                for ((field, actual, is_sent), held) in rows.into_iter().zip(held) {
                    *held = if is_sent(case) { value } else { *held };
                    assert_eq!(actual, *held, "`{field}` in step {step} of {case:?}");
                    let is_withheld = s.at(a).actor(actor)?.is_withheld::<Fields>(field)?;
                    assert_eq!(is_withheld, !is_sent(Case { initial: false, ..case }), "{field}");
                }
            }
        }
        Ok(())
    })
}

#[test]
fn viewed_and_group_follow_the_players_viewers_pawn_and_groups() -> Outcome {
    let (mut s, a, b) = perfect().component::<Fields>().start()?;
    let pawn = s.unit(None)?;
    let rifle = s.server().spawn_everywhere(Fields::all(1))?.set_owner(pawn)?.id();
    s.server().actor_mut(rifle)?.set_field_groups(&[TEAM])?;
    let read = |s: &mut Stage, guest: Guest| {
        s.tick();
        s.at(guest).get::<Fields>(rifle).map(|of| (of.viewed, of.group))
    };
    assert_eq!(read(&mut s, a)?, (0, 0));
    s.server().possess(a.player, pawn)?;
    s.server().join_group(b.player, TEAM)?;
    assert_eq!((read(&mut s, a)?, read(&mut s, b)?), ((1, 0), (0, 1)));
    s.server().set_viewers(b.player, &[Viewer::of(pawn).spectator()])?;
    s.server().leave_group(b.player, TEAM)?;
    s.server().unpossess(a.player)?;
    *s.server().get_mut(rifle)? = Fields::all(2);
    assert_eq!((read(&mut s, a)?, read(&mut s, b)?), ((1, 0), (2, 1)));
    Ok(())
}

#[test]
fn a_new_owner_has_its_fields_when_it_learns_that_it_is_the_owner() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.component::<Fields>().start()?;
        let actor = s.server().spawn_everywhere(Fields::all(1))?.set_owner(a.controller)?.id();
        s.settle();
        s.server().actor_mut(actor)?.set_owner(b.controller)?;
        s.run_until(|net| {
            net.client(b.client).actor(actor).is_ok_and(|of| of.owner() == Some(b.controller))
        });
        assert_eq!(s.at(b).get::<Fields>(actor)?.owner_only, 1);
        *s.server().get_mut(actor)? = Fields::all(2);
        s.expect(b, &[]);
        assert_eq!(s.at(a).get::<Fields>(actor)?.owner_only, 1);
        assert_eq!(s.at(b).get::<Fields>(actor)?.owner_only, 2);
        Ok(())
    })
}

#[test]
fn initial_fields_are_taken_from_the_first_update_that_arrives_and_again_on_a_return() -> Outcome {
    let (mut s, a, _) = perfect().component::<Fields>().start()?;
    let actor = s.server().spawn_everywhere(Fields::all(1))?.id();
    s.deafen(a, true);
    s.tick();
    s.deafen(a, false);
    for value in 2..=9 {
        *s.server().get_mut(actor)? = Fields::all(value);
        s.tick();
    }
    s.expect(a, &[Spawned(actor)]);
    assert_eq!(s.at(a).get::<Fields>(actor).map(|of| (of.initial_only, of.none))?, (2, 9));

    s.server().set_override(a.player, actor, false)?;
    s.tick();
    s.server().set_override(a.player, actor, None)?;
    s.expect(a, &[Removed(actor, Removal::OutOfRelevancy), Spawned(actor)]);
    assert_eq!(s.at(a).get::<Fields>(actor)?.initial_only, 9);
    Ok(())
}

#[test]
fn a_withheld_value_puts_no_bit_on_the_connection() -> Outcome {
    #[derive(Replicate, Default)]
    struct Diary {
        day: u32,
        #[net(when = OwnerOnly)]
        text: String,
        #[net(when = OwnerOnly)]
        pages: NetList<u32>,
    }

    let bytes_to_a_stranger = |writes: bool| -> Outcome<_> {
        let (mut s, a, b) = perfect().component::<Diary>().start()?;
        let actor = s.server().spawn_everywhere(Diary::default())?.set_owner(a.controller)?.id();
        for day in 0..60 {
            let mut diary = s.server().get_mut::<Diary>(actor)?;
            diary.day = day / 10;
            if writes {
                diary.text.push_str("dear diary");
                diary.pages.push(day);
            }
            s.tick();
        }
        Ok(s.sent(b).bytes_sent)
    };
    assert_eq!(bytes_to_a_stranger(true)?, bytes_to_a_stranger(false)?);
    Ok(())
}

#[derive(Replicate, Default)]
struct Orders(#[net(when = OwnerOnly | Group)] u8);

#[test]
fn joined_conditions_send_on_either_and_a_client_keeps_what_it_had_when_both_are_false() -> Outcome
{
    on_every_network(|setup| {
        let (mut s, a, b) = setup.component::<Orders>().start()?;
        let (unit, team) = (s.spawn(a)?, Group::new(1));
        s.server().actor_mut(unit)?.insert(Orders(1))?.set_field_groups(&[team])?;
        let seen = |s: &mut Stage, at: Guest| -> Outcome<_> {
            s.settle();
            let world = s.at(at);
            Ok((world.get::<Orders>(unit)?.0, world.actor(unit)?.is_withheld::<Orders>("0")?))
        };
        assert_eq!([seen(&mut s, a)?, seen(&mut s, b)?], [(1, false), (0, true)]);
        s.server().join_group(b.player, team)?;
        assert_eq!(seen(&mut s, b)?, (1, false));
        s.server().leave_group(b.player, team)?;
        s.server().get_mut::<Orders>(unit)?.0 = 2;
        assert_eq!([seen(&mut s, a)?, seen(&mut s, b)?], [(2, false), (1, true)]);
        Ok(())
    })
}

#[test]
fn a_string_that_is_granted_just_after_the_spawn_arrives_though_its_first_update_is_lost() -> Outcome
{
    #[derive(Replicate, Default)]
    struct Badge(#[net(when = SkipOwner)] String);

    let (mut s, a, _) = perfect().component::<Badge>().start()?;
    let badge = s.server().spawn_everywhere(Badge("sheriff".into()))?.set_owner(a.controller)?.id();
    s.tick();
    s.server().actor_mut(badge)?.set_owner(None)?;
    s.link(a.client).drop_next(Incoming, 1);
    s.settle();
    assert_eq!(s.at(a).get::<Badge>(badge)?.0, "sheriff");
    Ok(())
}
