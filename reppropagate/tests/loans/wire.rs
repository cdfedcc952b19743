//! The example in docs/wire/writes.md.

use repnet_reppropagate::loan::{Borrower, Lender, LentFields, Loan, LoanChange};
use repnet_reppropagate::{Registry, Replicate};
use std::time::Duration;

const PAGE: &str = include_str!("../../../docs/wire/writes.md");

#[derive(Replicate, Default)]
struct Cursor(#[net(range = 0..=1023)] [u16; 2]);

#[test]
fn a_write_is_as_the_manual_says() -> Result<(), Box<dyn std::error::Error>> {
    let registry = Registry::builder().component::<Cursor>().component::<Loan<Cursor>>().build()?;
    let fields = LentFields::of::<Cursor>(&registry).unwrap();
    let (mut cursor, mut borrower) = (Cursor([100, 100]), Borrower::new());
    let loan = Lender::new().begin((), &fields, &mut cursor, LoanChange::Lent)?;
    borrower.begin((), &fields, &loan, &mut cursor, Duration::ZERO, &mut drop)?;
    borrower.capture((), &mut Cursor([103, 99]), Duration::from_millis(33), drop)?;
    let section = borrower.next_section(100, 100).unwrap();

    let mut lines = PAGE.lines().skip_while(|&line| line != "# write").skip(1);
    let hex = String::from_iter(section.iter().map(|byte| format!("{byte:02x}")));
    assert_eq!(lines.next(), Some(&*hex));
    let cells = lines.filter_map(|line| line.split('|').nth(1));
    let explained = String::from_iter(cells.flat_map(|cell| cell.matches(['0', '1'])));
    let bits = section.iter().map(|byte| format!("{:08b}", byte.reverse_bits()));
    assert_eq!(explained, String::from_iter(bits));
    Ok(())
}
