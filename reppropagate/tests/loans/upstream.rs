//! A borrower's writes on their way to a lender.

use crate::support::*;
use oorandom::Rand32;
use std::time::Duration;

const ROOM: usize = 1100;

struct Ends<T> {
    fields: LentFields,
    lender: Lender<u8>,
    borrower: Borrower<u8>,
    server: T,
    client: T,
    packets: u64,
}

impl<T: Replicate> Ends<T> {
    fn new() -> Self {
        let fields = LentFields::of::<T>(&registry::<T>()).unwrap();
        let (lender, borrower, server, client) = Default::default();
        let mut ends = Self { fields, lender, borrower, server, client, packets: 0 };
        ends.begin(0);
        ends
    }

    fn begin(&mut self, key: u8) {
        let loan =
            self.lender.begin(key, &self.fields, &mut self.server, LoanChange::Lent).unwrap();
        let (fields, value) = (&self.fields, &mut self.client);
        self.borrower.begin(key, fields, &loan, value, Duration::ZERO, &mut drop).unwrap();
    }

    fn capture(&mut self) -> Result<(), LoanError> {
        self.borrower.capture(0, &mut self.client, Duration::from_millis(self.packets), drop)
    }

    fn send(&mut self) -> Option<(PacketNumber, Vec<u8>)> {
        self.capture().unwrap();
        let section = self.borrower.next_section(ROOM, usize::MAX)?.to_vec();
        self.packets += 1;
        self.borrower.sent(PacketNumber::new(self.packets));
        Some((PacketNumber::new(self.packets), section))
    }

    /// Accepts whatever is newest.
    fn read(&mut self, tick: u64, section: &[u8]) -> Result<Intake, DecodeError> {
        let intake = self.lender.read(Tick::new(tick), section, drop)?;
        if let Some(write) = self.lender.write(0) {
            write.apply(&mut self.server).unwrap();
            self.lender.accept(0, &mut self.server).unwrap();
        }
        Ok(intake)
    }

    /// Returns the bytes that it took.
    fn exchange(&mut self) -> usize {
        let Some((packet, section)) = self.send() else { return 0 };
        assert_eq!(self.read(self.packets, &section), Ok(Intake::Taken));
        self.borrower.verdict(packet, Verdict::Delivered);
        section.len()
    }
}

#[test]
fn the_latest_value_always_arrives_and_no_older_one_after_it() {
    for seed in 0..40 {
        let (mut ends, dice) = (Ends::<Brush>::new(), &mut Rand32::new(seed));
        let (mut packets, mut verdicts, mut written) =
            (Vec::new(), Vec::new(), vec![Brush::default()]);
        let (loss, longest) =
            ([0.0, 0.2, 0.6][seed as usize % 3], [2, 8, 50, 5][seed as usize % 4]);
        let mut held = 0;
        for now in 0..2500 {
            if now < 300 && dice.rand_float() < 0.9 {
                ends.client.at = [now as f32, dice.rand_range(0..50) as f32];
                match dice.rand_range(0..20) {
                    0 => ends.client.label = "x".repeat(dice.rand_range(0..30) as usize),
                    1 => _ = ends.client.strokes.push_front(now as u16),
                    2 => _ = ends.client.strokes.pop(),
                    _ => {}
                }
                written.push(ends.client.clone());
            }
            let later = |dice: &mut Rand32| now + u64::from(dice.rand_range(0..longest));
            match ends.send() {
                Some((packet, _)) if dice.rand_float() < loss => {
                    verdicts.push((later(dice), packet, Verdict::Lost))
                }
                Some((packet, section)) => packets.push((later(dice), packet, section)),
                None => {}
            }
            for (_, packet, section) in packets.extract_if(.., |packet| packet.0 <= now) {
                // A verdict of `Lost` may be wrong.
                let is_acked =
                    ends.read(now, &section).unwrap() == Intake::Taken && dice.rand_float() >= loss;
                verdicts.push((
                    later(dice),
                    packet,
                    if is_acked { Verdict::Delivered } else { Verdict::Lost },
                ));
                held += written[held..]
                    .iter()
                    .position(|value| *value == ends.server)
                    .expect("a later value");
            }
            for (_, packet, verdict) in verdicts.extract_if(.., |verdict| verdict.0 <= now) {
                ends.borrower.verdict(packet, verdict);
            }
        }
        assert_eq!((&ends.server, ends.borrower.waiting()), (&ends.client, 0), "seed {seed}");
    }
}

#[test]
fn a_write_is_a_quantized_delta_and_no_change_is_nothing() {
    let mut ends = Ends::<Brush>::new();
    (ends.client.label, ends.client.at) = ("x".repeat(200), [900.0, -900.0]);
    assert!(ends.exchange() > 200);
    ends.client.at[0] += 0.2;
    assert_eq!(ends.exchange(), 0);
    ends.client.at[0] += 0.2;
    assert_eq!((ends.exchange(), ends.server.at), (8, [900.5, -900.0]));
}

#[test]
fn a_steady_run_of_writes_allocates_nothing() {
    #[derive(Replicate, Default)]
    struct Tagged(u32, String);

    let mut ends = Ends::<Tagged>::new();
    ends.client.1 = "unchanged".into();
    let mut run = |writes: std::ops::Range<u64>| {
        for write in writes {
            ends.client.0 += 1;
            ends.capture().unwrap();
            let section = ends.borrower.next_section(ROOM, usize::MAX).unwrap();
            assert_eq!(ends.lender.read(Tick::new(write), section, drop), Ok(Intake::Taken));
            ends.borrower.sent(PacketNumber::new(write));
            ends.borrower.verdict(PacketNumber::new(write), Verdict::Delivered);
            ends.lender.write(0).unwrap().apply(&mut ends.server).unwrap();
            ends.lender.accept(0, &mut ends.server).unwrap();
        }
    };
    run(0..200);
    // That takes the number of a write round its 16 bits too.
    assert_eq!(allocation_counter::measure(|| run(200..70_000)).count_total, 0);
    assert_eq!(ends.server.0, 70_000);
}

#[test]
fn writes_from_an_earlier_epoch_are_dropped_and_those_from_none_are_an_error() {
    let mut ends = Ends::<Brush>::new();
    ends.client.size = 5;
    let (_, mut section) = ends.send().unwrap();
    ends.begin(0);
    assert_eq!(ends.read(0, &section), Ok(Intake::Taken));
    assert_eq!((ends.server.size, ends.client.size, ends.lender.stale_writes()), (0, 0, 1));
    for epoch in [0, 3] {
        section[0] = epoch;
        assert!(ends.read(0, &section).unwrap_err().to_string().contains("never lent"));
    }
}

#[test]
fn only_a_change_to_a_lent_field_overwrites_a_loan() {
    let mut ends = Ends::<Brush>::new();
    (ends.server.strikes, ends.server.at[0]) = (1, 0.1);
    assert!(!ends.lender.is_overwritten(0, &mut ends.server));
    (ends.client.strikes, ends.client.size) = (0, 4);
    ends.exchange();
    assert_eq!((ends.server.strikes, ends.server.size), (1, 4));
    ends.server.strokes.push(1);
    assert!(ends.lender.is_overwritten(0, &mut ends.server));
}

#[test]
fn a_whole_kibibyte_goes_in_one_section_and_no_more_goes_at_all() {
    /// Its lengths take the other six bytes.
    #[derive(Replicate)]
    struct Page([u8; MAX_BYTES - 6]);

    impl Default for Page {
        fn default() -> Self {
            Self([0; MAX_BYTES - 6])
        }
    }

    let (mut ends, mut dice) = (Ends::<Page>::new(), Rand32::new(1));
    ends.client.0.fill_with(|| dice.rand_u32() as u8);
    assert!((MAX_BYTES..MAX_BYTES + 24).contains(&ends.exchange()));
    assert_eq!(ends.server.0, ends.client.0);

    let mut ends = Ends::<Brush>::new();
    ends.client.label = "x".repeat(MAX_BYTES);
    assert!(matches!(ends.capture(), Err(LoanError::TooLarge { limit_bytes: MAX_BYTES, .. })));
    assert!(ends.lender.begin(1, &ends.fields, &mut ends.client, LoanChange::Lent).is_err());
    ends.client.label.truncate(500);
    ends.borrower.set_room(400);
    assert!(matches!(ends.capture(), Err(LoanError::TooLarge { limit_bytes: 376, .. })));
    assert_eq!(ends.borrower.waiting(), 0);
}

#[test]
fn loans_take_turns_when_the_allowance_is_short() {
    let (mut ends, mut order) = (Ends::<Brush>::new(), Vec::new());
    (1..3).for_each(|key| ends.begin(key));
    for size in 1..=6 {
        ends.client.size = size;
        (0..3).for_each(|key| {
            ends.borrower.capture(key, &mut ends.client, Duration::ZERO, drop).unwrap()
        });
        assert_eq!(ends.borrower.next_section(ROOM, 0), None);
        let section = ends.borrower.next_section(ROOM, 1).unwrap();
        assert_eq!(
            ends.lender.read(Tick::new(0), section, |key| order.push(key)),
            Ok(Intake::Taken)
        );
    }
    assert_eq!(order, [0, 1, 2, 0, 1, 2]);
}

/// A borrower that takes `Brush` for a type with the same layout and fewer scruples.
fn forge(write: impl FnOnce(&mut Forged)) -> Result<Intake, DecodeError> {
    let mut forger = Ends::<Forged>::new();
    write(&mut forger.client);
    Ends::<Brush>::new().read(0, &forger.send().unwrap().1)
}

#[derive(Replicate, Default)]
struct Forged {
    #[net(step = 0.5, range = -1000..=1000)]
    at: [f32; 2],
    #[net(range = 0..=127)]
    size: u8,
    label: Vec<u8>,
    strokes: NetList<u16>,
    target: Option<u64>,
}

#[test]
fn what_is_no_value_of_the_type_is_an_error() {
    assert_eq!(forge(|brush| (brush.size, brush.label) = (100, b"fine".into())), Ok(Intake::Taken));
    assert!(forge(|brush| brush.size = 101).is_err());
    assert!(forge(|brush| brush.label = vec![0xff]).is_err());
}

#[test]
fn a_reference_to_a_clients_own_actor_is_neither_sent_nor_taken() {
    let mut ends = Ends::<Brush>::new();
    ends.client.target = Some(ActorId::local(1));
    assert_eq!(ends.capture(), Err(LoanError::LocalReference));
    assert_eq!(forge(|brush| brush.target = Some(ID.to_bits())), Ok(Intake::Taken));
    let error = forge(|brush| brush.target = Some(ActorId::local(1).to_bits())).unwrap_err();
    assert!(error.to_string().contains("of the client's own"), "{error}");
}

#[test]
fn a_flood_of_writes_is_refused_until_the_next_tick() {
    let mut ends = Ends::<Brush>::new();
    let intakes = Vec::from_iter((1..=40).map(|size| {
        ends.client.size = size;
        let (_, section) = ends.send().unwrap();
        ends.read(u64::from(size == 40), &section).unwrap()
    }));
    assert_eq!(intakes.iter().filter(|&&intake| intake == Intake::Refused).count(), 7);
    assert_eq!(ends.server.size, 40);
}

#[test]
fn no_bytes_make_a_lender_panic_or_leave_it_a_value_that_others_cannot_read() {
    let (mut dice, mut taken) = (Rand32::new(7), 0);
    for _ in 0..3000 {
        let mut ends = Ends::<Brush>::new();
        ends.client =
            Brush { size: 3, label: "ab".into(), strokes: [1, 2].into(), ..Brush::default() };
        let (_, mut section) = ends.send().unwrap();
        for _ in 0..dice.rand_range(1..4) {
            let at = dice.rand_range(0..section.len() as u32) as usize;
            section[at] ^= 1 << dice.rand_range(0..8);
        }
        if ends.read(0, &section).is_ok() {
            taken += 1;
            ends.server.strokes.push(3);
            Pair::new(ends.server);
        }
    }
    assert!((100..2900).contains(&taken), "{taken}");
}
