//! State that a client writes: the server *lends* a component to its actor's owner.
//!
//! A loan is a run of *epochs*. Each starts from a value of the server's, and only writes that were
//! made in the current one count.
//!
//! ```text
//!  server   Lender::begin ─► Loan<T> ══ as state ══► Borrower::begin   client
//!                                                       │ the game assigns
//!           Lender::write ◄── Lender::read ◄── deltas ── Borrower::capture, next_section
//!             ├─ accept: an ordinary write, for everyone but the owner
//!             └─ refuse, amend or overwrite: `begin` again
//! ```
//!
//! Register [`Loan<T>`] beside `T`. While an actor has one, a [`Sender`](crate::Sender) keeps the
//! fields of `T` from the owning connection, which gets the loan's terms in their place. Remove it
//! to take the component back, and the owner is sent all of `T` again.
//!
//! ```
//! use repnet_reppropagate::loan::{Borrower, Lender, LentFields, Loan, LoanChange};
//! use repnet_reppropagate::{PacketNumber, Registry, Replicate, Tick, Verdict};
//! use std::time::Duration;
//!
//! #[derive(Replicate, Default)]
//! struct Cursor(#[net(step = 0.5)] [f32; 2]);
//!
//! let registry = Registry::builder().component::<Cursor>().component::<Loan<Cursor>>().build()?;
//! let fields = LentFields::of::<Cursor>(&registry).expect("it was just added");
//! let (mut lender, mut borrower) = (Lender::new(), Borrower::new());
//! let (mut on_server, mut on_client) = (Cursor([1.0, 1.0]), Cursor::default());
//!
//! // Capture the loan as a component of the actor. It reaches the client as any state does.
//! let loan = lender.begin("cursor", &fields, &mut on_server, LoanChange::Lent)?;
//! borrower.begin("cursor", &fields, &loan, &mut on_client, Duration::ZERO, &mut drop)?;
//!
//! on_client.0[0] += 2.0;
//! borrower.capture("cursor", &mut on_client, Duration::from_millis(16), |_clamped_field| {})?;
//! let section = borrower.next_section(1100, usize::MAX).expect("a write is due").to_vec();
//! borrower.sent(PacketNumber::new(0));
//!
//! let mut written = Vec::new();
//! let _ = lender.read(Tick::new(1), &section, |key| written.push(key))?;
//! borrower.verdict(PacketNumber::new(0), Verdict::Delivered);
//! lender.write(written[0]).expect("it has just come").apply(&mut on_server)?;
//! lender.accept("cursor", &mut on_server)?;
//! assert_eq!(on_server.0, [3.0, 1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod borrower;
mod fields;
mod lender;
mod snapshot;
mod terms;
mod write;

pub use borrower::Borrower;
pub use fields::LentFields;
pub use lender::Lender;
pub use snapshot::LoanError;
pub(crate) use terms::EPOCH_FIELD;
pub use terms::{Loan, LoanChange};
pub use write::Write;

/// The most that a lent component may take: its words at their full width, and its entries.
pub const MAX_BYTES: usize = 1024;
