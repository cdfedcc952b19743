use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Protocol, Type};
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;

/// A bound socket that never blocks. Its calls go through mio, which on Windows must see each
/// `WouldBlock` to report readiness again.
#[derive(Debug)]
pub(crate) struct Socket {
    pub(crate) io: mio::net::UdpSocket,
    pub(crate) state: UdpSocketState,
    pub(crate) local: SocketAddr,
}

impl Socket {
    pub(crate) fn bind(address: SocketAddr, buffer_bytes: usize) -> io::Result<Self> {
        let domain = Domain::for_address(address);
        let socket = socket2::Socket::new(domain, Type::DGRAM, Some(Protocol::UDP))?;
        if address.is_ipv6() {
            // The default differs from system to system.
            socket.set_only_v6(!address.ip().is_unspecified())?;
        }
        socket.bind(&address.into())?;
        let state = UdpSocketState::new((&socket).into())?;
        ask_for(buffer_bytes, |bytes| state.set_recv_buffer_size((&socket).into(), bytes))?;
        ask_for(buffer_bytes, |bytes| state.set_send_buffer_size((&socket).into(), bytes))?;
        let io = mio::net::UdpSocket::from_std(socket.into());
        Ok(Self { local: io.local_addr()?, io, state })
    }

    pub(crate) fn send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        self.io.try_io(|| self.state.try_send((&self.io).into(), transmit))
    }

    pub(crate) fn receive(
        &self,
        slots: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> io::Result<usize> {
        self.io.try_io(|| self.state.recv((&self.io).into(), slots, metas))
    }
}

/// Linux trims a buffer that is too large, but the BSDs refuse it, so halve it until it is granted.
fn ask_for(mut bytes: usize, set: impl Fn(usize) -> io::Result<()>) -> io::Result<()> {
    loop {
        match set(bytes) {
            Err(_) if bytes > 1 << 16 => bytes /= 2,
            result => return result,
        }
    }
}
