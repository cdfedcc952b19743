//! `Result` as a value.

use crate::support::*;
use repnet::codec::{BitWriter, Format};

#[derive(Value, Clone, Debug, PartialEq)]
struct Plan(Result<Vec<Plan>, u8>);

#[derive(Replicate)]
struct Lookup {
    #[net(step = 0.5)]
    price: Result<f32, String>,
    seller: Result<(), ActorId>,
    plan: Plan,
}

impl Default for Lookup {
    fn default() -> Self {
        Self { price: Ok(0.0), seller: Ok(()), plan: Plan(Err(0)) }
    }
}

#[test]
fn a_result_arrives_in_its_format_and_can_refer_to_an_actor() -> Outcome {
    let (mut stage, a, _) = perfect().component::<Lookup>().start()?;
    let seller = stage.unit(None)?;
    let plan = Plan(Ok(vec![Plan(Err(3)), Plan(Ok(Vec::new()))]));
    let lookup = Lookup { price: Ok(1.4), seller: Err(seller), plan: plan.clone() };
    let lookup = stage.server().spawn_everywhere(lookup)?.id();
    stage.settle();
    let seen = stage.at(a).get::<Lookup>(lookup)?;
    assert_eq!((&seen.price, seen.seller, &seen.plan), (&Ok(1.5), Err(seller), &plan));

    stage.server().get_mut::<Lookup>(lookup)?.price = Err("sold".into());
    stage.server().destroy(seller)?;
    stage.expect(a, &[Removed(seller, Removal::Destroyed), Reference(lookup, seller, false)]);
    assert_eq!(stage.at(a).get::<Lookup>(lookup)?.price, Err("sold".into()));
    Ok(())
}

#[test]
fn a_result_is_written_and_described_as_the_same_enum_derived() {
    use repnet::Value;

    #[derive(Value)]
    #[net(name = "Result")]
    enum Twin {
        Ok(u8),
        Err(String),
    }

    fn on_the_wire<T: Value>(value: T) -> (Vec<u8>, String) {
        let mut out = BitWriter::new();
        assert!(!value.write(&Format::EXACT, &mut out).is_failed());
        (out.as_bytes().into(), T::schema(&Format::EXACT).to_string())
    }

    assert_eq!(on_the_wire(Ok::<u8, String>(7)), on_the_wire(Twin::Ok(7)));
    assert_eq!(on_the_wire(Err::<u8, String>("no".into())), on_the_wire(Twin::Err("no".into())));
    assert!(Plan::schema(&Format::EXACT).to_string().contains("list<Plan^2>"));
}
