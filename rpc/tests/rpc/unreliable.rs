use crate::support::*;

fn flash(bytes: usize) -> Outgoing {
    encode(DOOR, &Flash(vec![0; bytes]))
}

fn counts(pair: &Pair) -> Vec<(DropReason, u64)> {
    pair.drops.iter().filter(|&(_, count)| count > 0).collect()
}

#[test]
fn calls_leave_oldest_first_unless_they_have_waited_too_long() {
    let mut pair = Pair::new();
    for (at, bytes) in [(0, 1), (1, 2), (50, 3)] {
        pair.outbox.push_unreliable(ms(at), flash(bytes), &mut pair.drops);
    }
    pair.outbox.tidy(ms(101), &pair.here, &mut pair.drops);
    for bytes in [2, 3] {
        assert_eq!(pair.outbox.pop_unreliable().unwrap().as_bytes(), flash(bytes).as_bytes());
    }
    assert!(pair.outbox.pop_unreliable().is_none() && pair.outbox.unreliable_bytes() == 0);
    assert_eq!(counts(&pair), [(DropReason::Expired, 1)]);
}

#[test]
fn a_full_outbox_and_a_closed_link_count_what_they_drop() {
    let mut pair = Pair::new();
    (0..4).for_each(|_| pair.outbox.push_unreliable(ms(0), flash(30_000), &mut pair.drops));
    pair.here.close(ms(0), b"");
    pair.outbox.tidy(ms(0), &pair.here, &mut pair.drops);
    assert_eq!(counts(&pair), [(DropReason::QueueFull, 1), (DropReason::NotJoined, 3)]);
}

#[test]
fn a_call_larger_than_a_packet_passes_a_transfer_but_not_a_backlog_of_its_own_kind() {
    let mut pair = Pair::new();
    pair.push(&encode(None, &Upload(vec![0; 30_000])));
    let mut push = || pair.outbox.push_overflow(&mut pair.here, &flash(6000), &mut pair.drops);
    assert_eq!([push(), push(), push()], [true, true, false]);
    assert_eq!(counts(&pair), [(DropReason::Expired, 1)]);
    assert_eq!(Outbox::unconfirmed(&pair.here, table().lanes()), 1);

    let mut heard = Vec::new();
    for _ in 0..60 {
        pair.exchange(false);
        heard.extend(pair.take_names(&[DOOR]));
    }
    assert_eq!(heard, ["Flash", "Flash", "Upload"]);
}

#[test]
fn calls_in_a_lane_wait_only_briefly_for_their_actor() {
    let mut pair = Pair::new();
    for call in [flash(1), flash(2), encode(KEY, &Flash(vec![]))] {
        assert!(pair.outbox.push_overflow(&mut pair.here, &call, &mut pair.drops));
    }
    pair.exchange(false);
    for (wait, ran) in [(0, 0), (100, 0), (1, 1)] {
        pair.now += ms(wait);
        assert_eq!(pair.take(&[KEY]).len(), ran);
    }
    assert_eq!(counts(&pair), [(DropReason::Expired, 2)]);
}
