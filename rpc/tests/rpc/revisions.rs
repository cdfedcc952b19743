//! Tables of different revisions.

use crate::support::*;

/// Its name and its lane's both sort before all the others.
#[derive(Rpc, Debug, PartialEq)]
#[rpc(server, reliable, lane = "admin", since = 2)]
struct Ban(u8);

#[derive(Rpc)]
#[rpc(server, reliable, lane = "bulk")]
struct Post(u8);

fn builds() -> [CallTable; 2] {
    let older = || CallTable::builder().rpc::<Say>().rpc::<Post>();
    [older(), older().rpc::<Ban>()].map(|table| table.build().unwrap())
}

fn encode_with(table: &CallTable, call: &impl Rpc) -> Outgoing {
    let mut encoder = CallEncoder::new(&CallConfig::default());
    encoder.encode(table, None, Tick::new(1), call).unwrap()
}

#[test]
fn a_later_call_changes_no_number_and_no_lane_of_the_earlier_ones() {
    let [older, newer] = builds().map(|table| {
        let call = encode_with(&table, &Post(7));
        let mut link = Pair::new().here;
        Outbox::new(&CallConfig::default()).push_reliable(&mut link, &call, &[]).unwrap();
        let lane = (0..table.lanes()).find(|&lane| link.pushed(link::LaneId::new(lane)) == 1);
        (call.as_bytes().to_vec(), lane.unwrap())
    });
    assert_eq!(older, newer);
}

#[test]
fn a_table_at_an_older_revision_describes_itself_as_that_build_does() {
    let [older, newer] = builds();
    assert_eq!(newer.describe_at_revision(1), older.describe());
    assert_eq!(newer.describe_at_revision(2), newer.describe());
    assert_ne!(newer.describe(), older.describe());
}

#[test]
fn a_call_that_the_receiver_lacks_says_so() {
    assert_eq!(Ban::DECLARATION.check_revision(2), Ok(()));
    assert!(matches!(
        Ban::DECLARATION.check_revision(1),
        Err(CallError::NotInRevision { name: "Ban", since: 2, revision: 1, .. })
    ));
}

#[test]
fn a_peer_may_not_send_a_call_from_after_the_revision_that_it_speaks() {
    let [_, newer] = builds();
    let call = newer.decode(encode_with(&newer, &Ban(1)).as_bytes()).unwrap();
    let screen = |revision| Admission::from_client(&[]).revision(revision).screen(&call);
    assert_eq!(screen(2), Ok(()));
    assert!(matches!(screen(1), Err(ArrivalError::NotInRevision { name: "Ban", .. })));
}
