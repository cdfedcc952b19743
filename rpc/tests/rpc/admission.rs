use crate::support::*;

const SENDER: PlayerId = PlayerId::new(1);
const OWN: Owner = Owner::Player(SENDER);

/// The world of these checks.
struct Purse(u32);

#[derive(Rpc)]
#[rpc(server, validate = Self::is_affordable, world = Purse)]
struct Buy(u32);

impl Buy {
    fn is_affordable(&self, check: &Check<'_, Purse>) -> bool {
        assert_eq!((check.sender(), check.tick()), (Some(SENDER), TICK));
        self.0 <= check.world().0
    }
}

#[derive(Rpc)]
#[rpc(server, validate = Self::is_polite, world = Purse, on_invalid = reject)]
struct Haggle(bool);

impl Haggle {
    fn is_polite(&self) -> bool {
        self.0
    }
}

/// The reason for a rejection, and whether it disconnects. A call with no owner is a message.
fn verdict(call: &impl Rpc, owner: Option<Owner>) -> Option<(DropReason, bool)> {
    let table = CallTable::builder().rpc::<Buy>().rpc::<Haggle>().rpc::<Flash>().build().unwrap();
    let sent = encoder(100).encode(&table, owner.map(|_| DOOR), TICK, call).unwrap();
    let call = table.decode(sent.as_bytes()).unwrap();
    let rejection = table.admit(&call, SENDER, &Purse(10), |_| owner.unwrap()).err()?;
    Some((rejection.reason(), rejection.disconnects()))
}

#[test]
fn an_owners_valid_call_and_a_valid_message_are_admitted() {
    assert_eq!([verdict(&Buy(10), Some(OWN)), verdict(&Buy(10), None)], [None, None]);
}

#[test]
fn a_failed_check_disconnects_unless_the_call_says_otherwise() {
    assert_eq!(verdict(&Buy(11), Some(OWN)), Some((DropReason::Invalid, true)));
    assert_eq!(verdict(&Buy(11), None), Some((DropReason::Invalid, true)));
    assert_eq!(verdict(&Haggle(false), Some(OWN)), Some((DropReason::Invalid, false)));
}

#[test]
fn a_call_that_may_have_lost_a_race_is_dropped_unchecked_and_without_penalty() {
    for (owner, reason) in [
        (Owner::Player(PlayerId::new(2)), DropReason::NotOwner),
        (Owner::NoPlayer, DropReason::NotOwner),
        (Owner::NoSuchActor, DropReason::NoSuchActor),
    ] {
        assert_eq!(verdict(&Buy(11), Some(owner)), Some((reason, false)));
    }
}

#[test]
fn a_client_cannot_send_what_only_a_server_does() {
    assert_eq!(verdict(&Flash(vec![]), Some(OWN)), Some((DropReason::Invalid, true)));
}

#[test]
fn a_client_checks_the_servers_call_against_its_own_world() {
    #[derive(Rpc)]
    #[rpc(client, validate = Self::is_covered, world = Purse)]
    struct Charge(u32);

    impl Charge {
        fn is_covered(&self, check: &Check<'_, Purse>) -> bool {
            assert_eq!((check.sender(), check.actor(), check.tick()), (None, Some(DOOR), TICK));
            self.0 <= check.world().0
        }
    }

    let table = CallTable::builder().rpc::<Charge>().build().unwrap();
    let sent = encoder(100).encode(&table, Some(DOOR), TICK, &Charge(10)).unwrap();
    let call = table.decode(sent.as_bytes()).unwrap();
    assert_eq!([10, 9].map(|coins| table.validate(&call, &Purse(coins))), [true, false]);
}

const OTHER: PlayerId = PlayerId::new(2);

/// What the game's own check was shown, or what came of the rejection.
type Outcome = Result<(Option<PlayerId>, Tick), (DropReason, Option<PlayerId>, bool)>;

fn outcome(
    call: &impl Rpc,
    admission: Admission<'_>,
    owner: Option<Owner>,
    allows: bool,
) -> Outcome {
    let table = CallTable::builder().rpc::<Say>().rpc::<Haggle>().rpc::<Flash>().build().unwrap();
    let sent = encoder(100).encode(&table, owner.map(|_| DOOR), TICK, call).unwrap();
    let call = table.decode(sent.as_bytes()).unwrap();
    let accept = |_, check: &Check<'_, Purse>| allows.then(|| (check.sender(), check.tick()));
    let admitted = table.admit_with(call, admission, &Purse(0), |_| owner.unwrap(), accept);
    admitted.map_err(|rejection| (rejection.reason(), rejection.sender(), rejection.disconnects()))
}

#[test]
fn on_a_split_screen_the_sender_is_the_actors_owner_or_else_the_first_player() {
    let both = Admission::from_client(&[SENDER, OTHER]);
    let say = |admission, owner| outcome(&Say(1), admission, owner, true);
    assert_eq!(say(both, Some(Owner::Player(OTHER))), Ok((Some(OTHER), TICK)));
    assert_eq!(say(both, None), Ok((Some(SENDER), TICK)));
    let stranger = Some(Owner::Player(PlayerId::new(3)));
    assert_eq!(say(both, stranger), Err((DropReason::NotOwner, None, false)));
    for owner in [None, Some(OWN)] {
        assert_eq!(
            say(Admission::from_client(&[]), owner),
            Err((DropReason::NotJoined, None, false))
        );
    }
}

#[test]
fn the_servers_calls_and_local_ones_need_an_actor_but_no_owner() {
    for (admission, sender) in
        [(Admission::from_server(), None), (Admission::local(Some(OTHER)), Some(OTHER))]
    {
        let flash = |owner, allows| outcome(&Flash(vec![]), admission, Some(owner), allows);
        assert_eq!(flash(Owner::NoPlayer, true), Ok((sender, TICK)));
        assert_eq!(flash(Owner::NoSuchActor, true), Err((DropReason::NoSuchActor, None, false)));
        assert_eq!(flash(OWN, false), Err((DropReason::Invalid, sender, false)));
    }
    assert_eq!(outcome(&Say(1), Admission::local(None), None, true), Ok((None, TICK)));
}

#[test]
fn checks_see_the_tick_that_the_receiver_supplies() {
    let admission = Admission::from_client(&[SENDER]).tick(Tick::new(7));
    assert_eq!(outcome(&Say(1), admission, None, true), Ok((Some(SENDER), Tick::new(7))));
}

#[test]
fn the_games_check_comes_after_the_calls_own_and_has_the_same_penalty() {
    let (both, owner) = (Admission::from_client(&[SENDER, OTHER]), Some(Owner::Player(OTHER)));
    let invalid = |disconnects| Err((DropReason::Invalid, Some(OTHER), disconnects));
    assert_eq!(outcome(&Say(1), both, owner, false), invalid(true));
    assert_eq!(outcome(&Haggle(true), both, owner, false), invalid(false));
    assert_eq!(outcome(&Haggle(false), both, owner, true), invalid(false));
}

#[test]
fn a_wrong_direction_or_size_is_named_on_arrival_and_never_admitted() {
    let arrived = |sent: Outgoing| table().decode(sent.as_bytes()).unwrap();
    let (say, flash) = (arrived(encode(None, &Say(1))), arrived(encode(None, &Flash(vec![0; 9]))));
    let (client, server) = (Admission::from_client(&[SENDER]), Admission::from_server());
    assert_eq!([client.screen(&say), server.max_call_bytes(10).screen(&flash)], [Ok(()), Ok(())]);
    assert!(matches!(
        client.screen(&flash),
        Err(ArrivalError::WrongDirection { name: "Flash", .. })
    ));
    assert!(matches!(server.screen(&say), Err(ArrivalError::WrongDirection { name: "Say", .. })));
    assert_eq!(
        server.max_call_bytes(9).screen(&flash).unwrap_err().to_string(),
        "the size of the call `Flash` is 10 B, over the receiver's limit of 9 B"
    );
    for admission in [server, client.max_call_bytes(0)] {
        assert_eq!(outcome(&Say(1), admission, None, true), Err((DropReason::Invalid, None, true)));
    }
}
