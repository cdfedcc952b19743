//! A limited number of places, of which no one network can take all.

use parking_lot::Mutex;
use repnet_netcore::transport::network_of;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

#[derive(Debug, Default)]
struct Taken {
    all: usize,
    by_network: HashMap<IpAddr, usize>,
}

#[derive(Debug)]
pub(super) struct Places {
    most: usize,
    taken: Arc<Mutex<Taken>>,
}

/// It is free again when this is dropped.
#[derive(Debug)]
pub(super) struct Place {
    network: IpAddr,
    taken: Arc<Mutex<Taken>>,
}

impl Places {
    pub(super) fn new(most: usize) -> Self {
        Self { most, taken: Arc::default() }
    }

    pub(super) fn taken(&self) -> usize {
        self.taken.lock().all
    }

    /// A network gets another while it has fewer than are free. Loopback is this host, or a proxy for many.
    pub(super) fn take(&self, ip: IpAddr) -> Option<Place> {
        let network = network_of(ip);
        let mut taken = self.taken.lock();
        let own = taken.by_network.get(&network).filter(|_| !ip.to_canonical().is_loopback());
        (own.unwrap_or(&0) + taken.all < self.most).then(|| {
            taken.all += 1;
            *taken.by_network.entry(network).or_default() += 1;
            Place { network, taken: self.taken.clone() }
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        taken.all -= 1;
        if let Some(others @ 1..) = taken.by_network.remove(&self.network).map(|own| own - 1) {
            taken.by_network.insert(self.network, others);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_network_gets_half_of_what_is_left_and_gives_it_back() {
        let places = Places::new(64);
        let fill =
            |ip: &str| Vec::from_iter(std::iter::from_fn(|| places.take(ip.parse().unwrap())));
        let ips =
            ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "2001:db8::2", "192.0.2.2", "::1"];
        let held = ips.map(fill);
        assert_eq!(held.each_ref().map(Vec::len), [32, 0, 16, 0, 8, 8]);
        drop(held);
        assert_eq!((places.taken(), places.taken.lock().by_network.len()), (0, 0));
    }
}
