use crate::support::*;

#[test]
fn the_derive_declares_what_its_attribute_says() {
    #[derive(Rpc)]
    #[rpc(multicast, reliable, lane = "chat", skip_lingering, wait, name = "shout")]
    struct Loud;
    #[derive(Rpc)]
    struct Plain;

    let mut loud = Declaration::new("shout", Target::Multicast);
    (loud.reliable, loud.lane) = (true, "chat");
    (loud.waits_for_references, loud.reaches_lingering) = (true, false);
    assert_eq!(Loud::DECLARATION, loud);
    assert_eq!(Plain::DECLARATION, Declaration::new("Plain", Target::Local));
}

#[test]
fn neither_the_order_of_registration_nor_a_repeat_matters() {
    let other = CallTable::<()>::builder().call::<Unlock>().call::<Flash>().call::<Say>();
    let other = other.call::<Upload>().call::<Say>().build().unwrap();
    assert!(other.describe().eq(table().describe()));
    assert_eq!(other.decode(encode(DOOR, &Say(7)).as_bytes()).unwrap().into_args(), Some(Say(7)));
}

#[test]
fn two_calls_cannot_share_a_name() {
    #[derive(Rpc)]
    #[rpc(name = "Say")]
    struct Whisper;

    let built = CallTable::<()>::builder().call::<Say>().call::<Whisper>().build();
    assert_eq!(built.unwrap_err(), TableError::DuplicateName("Say"));
}

#[test]
fn each_named_lane_takes_one_of_the_links() {
    let shared = CallTable::<()>::builder().call::<Say>().call::<Unlock>().build().unwrap();
    assert_eq!((shared.lanes(), table().lanes()), (3, 4));
}
