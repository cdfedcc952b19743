//! Builds that differ.

use crate::support::*;
use repnet::ProtocolBuilder;

#[derive(Replicate, Default)]
#[net(name = "Score")]
struct Narrow(u8);

#[derive(Replicate, Default)]
#[net(name = "Score")]
struct Wide(u16);

#[derive(Replicate, Default)]
#[net(name = "Score")]
struct Guarded(#[net(when = OwnerOnly | Custom(3))] u8);

fn base() -> ProtocolBuilder {
    Protocol::builder("game").component::<Pair>().rpc::<Ask>()
}

/// What the client is told, which the server must be told too.
fn refusal(ours: ProtocolBuilder) -> String {
    let mut net = Harness::new(&base().component::<Narrow>().build().unwrap());
    let client = net.connect(Client::builder(&ours.build().unwrap()));
    let seen = net.watch(client, SECOND);
    let [Seen::Left(LeaveReason::ProtocolMismatch(told))] = &seen[..] else { panic!("{seen:?}") };
    let heard = drain(net.server());
    assert!(matches!(&heard[..],
        [Seen::Warning(Warning::ProtocolMismatch { differences, .. })] if differences == told));
    assert_eq!(net.server_end().connection_count(), 0);
    told.clone()
}

#[test]
fn a_build_with_one_more_call_is_refused_by_its_name() {
    let told = refusal(base().component::<Narrow>().rpc::<Tell>());
    assert_eq!(told, "call `Tell` is only on the client");
}

#[test]
fn a_build_with_another_type_of_field_is_refused_by_its_name() {
    assert_eq!(
        refusal(base().component::<Wide>()),
        "field `Score.0` is u16 sent Always on the client and u8 sent Always on the server"
    );
}

#[test]
fn a_build_with_another_condition_is_refused_by_its_name() {
    let told = refusal(base().component::<Guarded>());
    assert!(told.contains("u8 sent OwnerOnly | Custom(3) on the client"), "{told}");
}

#[test]
fn builds_that_differ_only_in_the_order_of_registration_work_together() {
    let theirs = base().component::<Blob>().rpc::<Tell>().rpc::<DeepAsk>();
    let ours = Protocol::builder("game").rpc::<DeepAsk>().rpc::<Tell>().rpc::<Ask>();
    let ours = ours.component::<Blob>().component::<Pair>().build().unwrap();
    let mut net = Harness::new(&theirs.build().unwrap());
    let client = net.admit(Client::builder(&ours));
    let actor = net.spawn(Pair { p: 1, q: 2 });
    net.give(actor, client);
    net.server().call(actor, Tell(9, text(3))).unwrap();
    assert_eq!(net.watch(client, 3), [Seen::Spawned(actor), Seen::Call(9, 3, Some(1))]);
}
