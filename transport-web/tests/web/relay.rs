//! A network that passes TCP and swallows UDP.

use crate::support::*;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;

pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    /// Nothing passes while this is locked for writing.
    pub(crate) valve: Arc<RwLock<()>>,
    streams: Arc<Mutex<Vec<TcpStream>>>,
    _silence: UdpSocket,
}

impl Relay {
    pub(crate) fn to(server: SocketAddr) -> Self {
        let bind = |_| {
            let listener = TcpListener::bind(ANY_PORT).unwrap();
            Some((UdpSocket::bind(listener.local_addr().unwrap()).ok()?, listener))
        };
        let (silence, listener) = (0..100).find_map(bind).unwrap();
        let (address, (valve, streams)) = (listener.local_addr().unwrap(), Default::default());
        let relay = Self { address, valve, streams, _silence: silence };
        let (valve, streams) = (relay.valve.clone(), relay.streams.clone());
        thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let far = TcpStream::connect(server).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, valve) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), valve.clone());
                    thread::spawn(move || pass(from, to, &valve));
                }
                streams.lock().unwrap().push(near);
            }
        });
        relay
    }

    pub(crate) fn cut(&self) {
        self.streams.lock().unwrap().drain(..).for_each(|it| _ = it.shutdown(Shutdown::Both));
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, valve: &RwLock<()>) {
    let mut buffer = [0; 4096];
    to.set_nodelay(true).unwrap();
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && valve.read().is_ok()
        && to.write_all(&buffer[..count]).is_ok()
    {}
    let _ = to.shutdown(Shutdown::Both);
}
