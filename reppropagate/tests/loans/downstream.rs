//! What a loan changes in the state that the server sends.

use crate::support::*;
use std::time::Duration;

fn lent() -> (Pair<Brush>, LentFields) {
    let mut pair = Pair::new(Brush { size: 1, strokes: [1].into(), ..Brush::default() });
    let fields = LentFields::of::<Brush>(&pair.registry).unwrap();
    pair.loan = Lender::new().begin((), &fields, &mut pair.value, LoanChange::Lent).ok();
    pair.tick();
    (pair, fields)
}

fn paint(pair: &mut Pair<Brush>) {
    pair.value.at[0] += 1.0;
    pair.value.label.push('x');
    pair.value.strokes.push(2);
    pair.tick();
}

#[test]
fn a_lent_component_puts_no_bit_on_its_owners_connection() {
    let (mut pair, fields) = lent();
    let before = pair.copy.value.clone();
    pair.sender.set_metering(true);
    (0..5).for_each(|_| paint(&mut pair));
    let is_lent = |part| matches!(part, ChunkPart::Field(id, _) if id == fields.component());
    assert!(pair.sender.metered().all(|(part, bits)| !is_lent(part) || bits == 0));
    assert_eq!(pair.copy.value, before);
}

#[test]
fn the_owner_gets_all_of_it_when_it_is_taken_back_or_changes_owner() {
    let ends: [fn(&mut Pair<Brush>); 2] =
        [|pair| pair.loan = None, |pair| pair.facts = Facts::new()];
    for end in ends {
        let (mut pair, _) = lent();
        (0..3).for_each(|_| paint(&mut pair));
        // The server has changed neither of these since the client last had them.
        (pair.copy.value.size, pair.copy.value.at[1]) = (50, 50.0);
        pair.copy.value.strokes.push(50);
        end(&mut pair);
        pair.tick();
        assert_eq!(pair.copy.value, pair.value);
        paint(&mut pair);
        assert_eq!(pair.copy.value, pair.value);
    }
}

#[test]
fn the_terms_bring_the_servers_value_once_for_each_epoch() {
    let (mut pair, fields) = lent();
    let (mut borrower, loan) = (Borrower::new(), pair.copy.loan.take().unwrap());
    let mut own = Brush { size: 9, strikes: 9, strokes: [4, 5].into(), ..Brush::default() };
    for is_new in [true, false] {
        assert_eq!(
            borrower.begin((), &fields, &loan, &mut own, Duration::ZERO, &mut drop),
            Ok(is_new)
        );
        assert_eq!(own, Brush { strikes: 9, ..pair.value.clone() });
    }
}
