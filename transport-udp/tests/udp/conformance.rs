use crate::support::has_ipv6;
use repnet_netcore::transport::conformance;
use repnet_transport_udp::{UdpBuilder, UdpTransport};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

fn conforms(settings: UdpBuilder, bind: &str, dial: IpAddr) {
    conformance::check(|clients| {
        let server = settings.clone().bind(bind)?;
        let address = (dial, server.local_addr().port());
        let clients = (0..clients).map(|_| settings.clone().connect(address));
        Ok((server, clients.collect::<Result<_, _>>()?))
    })
    .unwrap();
}

#[test]
fn ipv4_conforms() {
    conforms(UdpTransport::builder(), "127.0.0.1:0", Ipv4Addr::LOCALHOST.into());
}

#[test]
fn ipv6_and_both_halves_of_a_dual_stack_conform() {
    if has_ipv6() {
        conforms(UdpTransport::builder(), "[::1]:0", Ipv6Addr::LOCALHOST.into());
        conforms(UdpTransport::builder(), "[::]:0", Ipv6Addr::LOCALHOST.into());
        conforms(UdpTransport::builder(), "[::]:0", Ipv4Addr::LOCALHOST.into());
    }
}

#[test]
fn it_conforms_with_offload_and_without() {
    for is_on in [false, true] {
        let settings = UdpTransport::builder().segmentation_offload(is_on);
        conforms(settings, "127.0.0.1:0", Ipv4Addr::LOCALHOST.into());
    }
}

#[test]
fn jumbo_datagrams_and_small_socket_buffers_conform() {
    let settings = UdpTransport::builder().max_datagram_bytes(9000).socket_buffer_bytes(16 << 10);
    conforms(settings, "127.0.0.1:0", Ipv4Addr::LOCALHOST.into());
}
