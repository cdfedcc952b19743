//! A connection over datagrams: acks, reliable lanes and a byte budget.
