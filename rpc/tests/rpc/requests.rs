use crate::support::*;

#[derive(Rpc, Debug, PartialEq)]
#[rpc(server, reliable, reply = Tool, validate = Buy::is_sold, on_invalid = reject)]
struct Buy(u32);

impl Buy {
    fn is_sold(&self) -> bool {
        self.0 < 1000
    }
}

/// Its reply is a call too.
#[derive(Rpc, Debug, PartialEq)]
#[rpc(client, reliable, reply = Echo)]
struct Echo(String);

const ADA: u8 = 1;
const BOB: u8 = 2;
const SERVER: u8 = 0;

fn table() -> CallTable {
    CallTable::builder().rpc::<Buy>().rpc::<Echo>().rpc::<Say>().build().unwrap()
}

fn ends() -> [Requests<u8>; 2] {
    [(); 2].map(|()| Requests::new(&CallConfig::default()))
}

fn hand(to: &mut Requests<u8>, from: u8, call: &Outgoing) -> Result<Option<Incoming>, DecodeError> {
    to.receive(from, table().decode(call.as_bytes())?)
}

/// Ada asks, and the server receives it.
fn buy([ada, server]: &mut [Requests<u8>; 2], item: u32) -> (RequestId, Option<Incoming>) {
    let (asked, sent) = ada.ask(&table(), SERVER, Some(DOOR), TICK, &Buy(item)).unwrap();
    (asked, hand(server, ADA, &sent).unwrap())
}

fn responder(call: Option<Incoming>) -> Responder<Buy> {
    call.unwrap().into_request().unwrap().1
}

/// Passes the server's notices on, and gives Ada's outcomes.
fn settle([ada, server]: &mut [Requests<u8>; 2]) -> Vec<(RequestId, Result<Tool, NoReply>)> {
    server.pass_time(Duration::ZERO);
    while let Some((to, notice)) = server.poll_notice(&table(), TICK) {
        assert!(to == ADA && hand(ada, SERVER, &notice).unwrap().is_none());
    }
    let outcomes = std::iter::from_fn(|| ada.poll_outcome());
    outcomes.map(|outcome| (outcome.request(), outcome.into_result::<Buy>().unwrap())).collect()
}

fn refused(why: Refusal) -> Result<Tool, NoReply> {
    Err(NoReply::Refused(why))
}

fn unknown(why: Silence) -> Result<Tool, NoReply> {
    Err(NoReply::Unknown(why))
}

#[test]
fn a_reply_crosses_a_lossy_link_once_and_behind_the_actors_that_it_needs() {
    let (mut ends, mut pair, table) = (ends(), Pair::new(), table());
    let (asked, call) = buy(&mut ends, 1);
    let (_, reply) =
        ends[1].reply(&table, TICK, responder(call), &Tool::Key(KEY)).unwrap().unwrap();
    pair.push(&reply);
    (0..40).for_each(|round| pair.exchange(round < 3));

    let mut take = |held: &[ActorId]| {
        let Pair { inbox, there, drops, now, .. } = &mut pair;
        inbox.next_reliable(*now, there, &table, drops, |actor, _| held.contains(&actor)).unwrap()
    };
    assert!(take(&[KEY]).is_none() && take(&[DOOR]).is_none());
    assert!(ends[0].receive(SERVER, take(&[DOOR, KEY]).unwrap()).unwrap().is_none());
    assert!(take(&[DOOR, KEY]).is_none());
    assert_eq!(settle(&mut ends), [(asked, Ok(Tool::Key(KEY)))]);
    assert_eq!(ends.map(|end| end.open_count()), [0, 0]);
}

#[test]
fn a_reply_without_its_actor_keeps_all_else() {
    let mut ends = ends();
    let (asked, call) = buy(&mut ends, 1);
    let reply = ends[1].reply(&table(), TICK, responder(call), &Tool::Key(KEY)).unwrap().unwrap().1;
    let reply = reply.without_actor();
    assert_eq!((reply.actor(), Vec::from_iter(reply.awaits())), (None, vec![KEY]));
    hand(&mut ends[0], SERVER, &reply).unwrap();
    assert_eq!(settle(&mut ends), [(asked, Ok(Tool::Key(KEY)))]);
}

#[test]
fn a_request_that_fails_its_admission_is_refused_with_the_reason() {
    let (mut ends, player) = (ends(), PlayerId::new(1));
    let mut admit = |item, owner, is_accepted: bool| {
        let (asked, call) = buy(&mut ends, item);
        let admitted = table().admit_with(
            call.unwrap(),
            Admission::from_client(&[player]),
            &(),
            |_| owner,
            |call, _| is_accepted.then_some(call),
        );
        assert!(admitted.is_err());
        let [(request, result)] = settle(&mut ends).try_into().unwrap();
        assert_eq!(request, asked);
        result
    };
    assert_eq!(admit(1000, Owner::Player(player), true), refused(Refusal::Invalid));
    assert_eq!(admit(1, Owner::Player(player), false), refused(Refusal::Invalid));
    assert_eq!(admit(1, Owner::NoPlayer, true), refused(Refusal::Dropped(DropReason::NotOwner)));
}

#[test]
fn every_reason_for_a_drop_reaches_the_asker() {
    let mut ends = ends();
    for (reason, _) in DropCounts::default().iter() {
        let (asked, call) = buy(&mut ends, 1);
        call.unwrap().reject(reason);
        assert_eq!(settle(&mut ends), [(asked, refused(reason.into()))]);
    }
}

#[test]
fn a_request_that_is_let_go_in_any_way_is_unknown() {
    let mut ends = ends();
    let ways: &[fn(Incoming)] = &[
        drop,
        |call| _ = call.into_args::<Buy>(),
        #[cfg(not(target_arch = "wasm32"))]
        |call| std::thread::spawn(|| drop(responder(Some(call)))).join().unwrap(),
    ];
    for let_go in ways {
        let (asked, call) = buy(&mut ends, 1);
        let_go(call.unwrap());
        assert_eq!(settle(&mut ends), [(asked, unknown(Silence::Unanswered))]);
    }
}

#[test]
fn a_long_reason_is_cut_between_characters_and_passes_any_limit_on_calls() {
    let mut config = CallConfig::default();
    config.max_call_bytes = 8;
    let mut ends = [(); 2].map(|()| Requests::new(&config));
    let (asked, call) = buy(&mut ends, 1);
    responder(call).refuse("€".repeat(1000));
    assert_eq!(settle(&mut ends), [(asked, refused(Refusal::ByGame("€".repeat(341))))]);
}

#[test]
fn a_reply_that_is_too_large_or_is_not_sent_leaves_the_request_unanswered() {
    let mut ends = ends();
    let (first, call) = buy(&mut ends, 1);
    let mut deep = Tool::Hands;
    for _ in 0..40 {
        deep = Tool::Kit(vec![deep]);
    }
    assert!(ends[1].reply(&table(), TICK, responder(call), &deep).is_err());
    assert_eq!(settle(&mut ends), [(first, unknown(Silence::Unanswered))]);

    let (second, call) = buy(&mut ends, 1);
    let (to, reply) =
        ends[1].reply(&table(), TICK, responder(call), &Tool::Hands).unwrap().unwrap();
    ends[1].not_sent(to, &reply, DropReason::QueueFull);
    assert_eq!(settle(&mut ends), [(second, unknown(Silence::Unanswered))]);
}

#[test]
fn time_counts_from_the_next_reading_of_the_clock_and_a_late_reply_is_ignored() {
    let mut ends = ends();
    let (asked, call) = buy(&mut ends, 1);
    let start = Duration::from_secs(1_000_000);
    ends[0].pass_time(start);
    ends[0].pass_time(start + ms(9_999));
    assert_eq!(settle(&mut ends), []);
    ends[0].pass_time(start + ms(10_000));
    assert_eq!(settle(&mut ends), [(asked, unknown(Silence::TimedOut))]);

    let (_, late) = ends[1].reply(&table(), TICK, responder(call), &Tool::Hands).unwrap().unwrap();
    assert!(hand(&mut ends[0], SERVER, &late).unwrap().is_none());
    assert_eq!(settle(&mut ends), []);
}

#[test]
fn each_peer_has_256_in_each_direction_and_one_that_asks_for_more_is_refused() {
    let mut ends = ends();
    let held = Vec::from_iter((0..256).map(|item| buy(&mut ends, item)));
    let ask = |end: &mut Requests<u8>, peer| end.ask(&table(), peer, None, TICK, &Buy(1));
    assert!(matches!(
        ask(&mut ends[0], SERVER),
        Err(CallError::TooManyRequests { limit: 256, .. })
    ));
    assert!(ask(&mut ends[0], BOB).is_ok() && ask(&mut ends[1], ADA).is_ok());

    ends[0].withdraw(held[0].0);
    let (asked, call) = buy(&mut ends, 1);
    assert!(call.is_none());
    assert_eq!(settle(&mut ends), [(asked, refused(Refusal::TooMany))]);
    assert_eq!((ends[0].asked_of(SERVER), ends[1].owed_to(ADA)), (255, 256));
}

#[test]
fn a_handler_that_never_lets_go_takes_no_place_for_good() {
    let mut ends = ends();
    let (_, call) = buy(&mut ends, 1);
    [0, 10_000].into_iter().for_each(|millis| ends[1].pass_time(ms(millis)));
    assert_eq!(ends[1].owed_to(ADA), 0);
    assert!(ends[1].reply(&table(), TICK, responder(call), &Tool::Hands).unwrap().is_none());
}

#[test]
fn no_answer_outlives_its_link_and_other_peers_keep_theirs() {
    let mut ends = ends();
    let ((first, kept), (second, refusing)) = (buy(&mut ends, 1), buy(&mut ends, 2));
    ends[0].ask(&table(), BOB, None, TICK, &Buy(3)).unwrap();
    responder(refusing).refuse("no");
    ends[1].pass_time(Duration::ZERO);
    ends[0].close(SERVER);
    ends[1].close(ADA);
    assert!(ends[1].poll_notice(&table(), TICK).is_none());
    assert!(ends[1].reply(&table(), TICK, responder(kept), &Tool::Hands).unwrap().is_none());
    assert_eq!(settle(&mut ends), [first, second].map(|id| (id, unknown(Silence::LinkLost))));
    assert_eq!(ends[0].asked_of(BOB), 1);
}

#[test]
fn an_answer_to_what_was_not_asked_of_that_peer_is_an_error_and_ends_nothing() {
    let (mut ends, [mut other, mut fresh]) = (ends(), ends());
    let (_, call) = buy(&mut ends, 1);
    let (_, reply) = ends[1].reply(&table(), TICK, responder(call), &Tool::Hands).unwrap().unwrap();
    other.ask(&table(), SERVER, None, TICK, &Echo("same number".into())).unwrap();
    assert!(hand(&mut ends[0], BOB, &reply).is_err(), "from another peer");
    assert!(hand(&mut other, SERVER, &reply).is_err(), "of another type");
    assert!(hand(&mut fresh, SERVER, &reply).is_err(), "never asked");
    assert_eq!((ends[0].open_count(), other.open_count()), (1, 1));
}

#[test]
fn a_reply_goes_against_its_call_and_never_runs_as_one() {
    let ([mut server, mut ada], table) = (ends(), table());
    let (_, sent) = server.ask(&table, ADA, Some(DOOR), TICK, &Echo("hi".into())).unwrap();
    let (echo, responder) = hand(&mut ada, SERVER, &sent).unwrap().unwrap().into_request().unwrap();
    let (_, reply) = ada.reply::<Echo, _>(&table, TICK, responder, &echo).unwrap().unwrap();
    assert!(is_answer(reply.as_bytes()) && !is_answer(sent.as_bytes()));

    let reply = table.decode(reply.as_bytes()).unwrap();
    assert!(Admission::from_client(&[]).screen(&reply).is_ok());
    assert!(Admission::from_server().screen(&reply).is_err());
    assert!(reply.args::<Echo>().is_none());
    assert!(table.admit(&reply, PlayerId::new(1), &(), |_| Owner::NoPlayer).is_err());
}

#[test]
fn a_responder_works_only_where_its_request_arrived() {
    let (mut ends, mut others) = (ends(), ends());
    let ((asked, call), _other) = (buy(&mut ends, 1), buy(&mut others, 1));
    let wrong = others[1].reply(&table(), TICK, responder(call), &Tool::Hands);
    assert!(matches!(wrong, Err(CallError::WrongResponder { name: "Buy", .. })));
    assert_eq!(settle(&mut ends), [(asked, unknown(Silence::Unanswered))]);
    assert_eq!(others[1].owed_to(ADA), 1);
}

#[test]
fn the_type_of_a_reply_is_part_of_a_tables_description() {
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = T, name = "Ask")]
    struct Ask<T>(std::marker::PhantomData<T>);

    let [narrow, wide] = [
        CallTable::<()>::builder().rpc::<Ask<u8>>().build().unwrap().describe(),
        CallTable::<()>::builder().rpc::<Ask<u16>>().build().unwrap().describe(),
    ];
    assert!(narrow.ends_with("reply u8\n") && wide.ends_with("reply u16\n"), "{narrow}{wide}");
}

#[test]
fn a_steady_stream_of_requests_allocates_nothing() {
    let ([mut ada, mut server], table) = (ends(), table());
    let mut run = |ticks: std::ops::Range<u64>| {
        for tick in ticks {
            for item in 0..8 {
                let (_, sent) = ada.ask(&table, SERVER, Some(DOOR), TICK, &Buy(item)).unwrap();
                let call = server.receive(ADA, table.decode(sent.as_bytes()).unwrap()).unwrap();
                let responder = Some(responder(call)).filter(|_| item % 2 == 0);
                let reply = responder.map(|to| server.reply(&table, TICK, to, &Tool::Hands));
                server.pass_time(ms(30 * tick));
                let answer = reply.and_then(Result::unwrap).or(server.poll_notice(&table, TICK));
                ada.receive(SERVER, table.decode(answer.unwrap().1.as_bytes()).unwrap()).unwrap();
                assert!(ada.poll_outcome().is_some());
            }
            ada.pass_time(ms(30 * tick));
        }
    };
    run(0..10);
    assert_eq!(allocation_counter::measure(|| run(10..1000)).count_total, 0);
}
