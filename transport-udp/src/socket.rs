use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Protocol, Type};
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;

/// A bound socket that never blocks. Its calls go through mio, which on Windows must see each
/// `WouldBlock` to report readiness again.
#[derive(Debug)]
pub(crate) struct Socket {
    pub(crate) io: mio::net::UdpSocket,
    /// `None` where the system lacks something that quinn-udp asks for, as Wine does. Datagrams then go one
    /// by one, and the system chooses their source address.
    state: Option<UdpSocketState>,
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
        socket.set_nonblocking(true)?;
        let state = UdpSocketState::new((&socket).into()).ok();
        ask_for(buffer_bytes, |bytes| socket.set_recv_buffer_size(bytes))?;
        ask_for(buffer_bytes, |bytes| socket.set_send_buffer_size(bytes))?;
        let io = mio::net::UdpSocket::from_std(socket.into());
        Ok(Self { local: io.local_addr()?, io, state })
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.state.is_none()
    }

    /// How many datagrams the system can split one send into.
    pub(crate) fn max_segments(&self) -> usize {
        self.state.as_ref().map_or(1, UdpSocketState::max_gso_segments)
    }

    /// Whether a read that leaves slots empty has emptied the socket, which saves asking again.
    pub(crate) fn short_read_drains(&self) -> bool {
        cfg!(any(target_os = "linux", target_os = "android")) && !self.is_plain()
    }

    pub(crate) fn send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        match &self.state {
            Some(state) => self.io.try_io(|| state.try_send((&self.io).into(), transmit)),
            None => self.io.send_to(transmit.contents, transmit.destination).map(drop),
        }
    }

    pub(crate) fn receive(
        &self,
        slots: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> io::Result<usize> {
        if let Some(state) = &self.state {
            return self.io.try_io(|| state.recv((&self.io).into(), slots, metas));
        }
        let ((len, from), meta) = (self.io.recv_from(&mut slots[0])?, &mut metas[0]);
        (meta.addr, meta.len, meta.stride) = (from, len, len);
        Ok(1)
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
