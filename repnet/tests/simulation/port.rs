//! The server's end of the network, which outlives its process.

use repnet::transport::{Address, BadNetwork, Datagrams, MemTransport, Transport};
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Port(Arc<Mutex<BadNetwork<MemTransport>>>);

impl Port {
    pub(crate) fn new(transport: BadNetwork<MemTransport>) -> Self {
        Self(Arc::new(Mutex::new(transport)))
    }

    fn lock(&self) -> MutexGuard<'_, BadNetwork<MemTransport>> {
        self.0.lock().expect("a panic ends the seed")
    }
}

impl Transport for Port {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.lock().send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.lock().receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        self.lock().server()
    }

    fn max_datagram_bytes(&self, peer: Address) -> usize {
        self.lock().max_datagram_bytes(peer)
    }

    fn send_errors(&self) -> u64 {
        self.lock().send_errors()
    }

    fn poll_gone(&mut self) -> Option<Address> {
        self.lock().poll_gone()
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        self.lock().ip(peer)
    }
}
