use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_mem::MemTransport;
use std::time::Duration;

/// Every wait is endless, so one missed wake-up would hang.
#[test]
fn waiting_ends_on_other_threads_are_always_woken() {
    let mut server = MemTransport::listen();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let connector = server.connector();
            scope.spawn(move || {
                let mut client = connector.connect();
                let server = client.server().unwrap();
                for number in 0..200 {
                    send(&mut client, server, number);
                    let echo = loop {
                        client.wait(Duration::MAX).unwrap();
                        if let Some(&echo) = drain(&mut client).first() {
                            break echo;
                        }
                    };
                    assert_eq!(echo, (server, number));
                }
            });
        }
        let mut echoed = 0;
        while echoed < 4 * 200 {
            server.wait(Duration::MAX).unwrap();
            for (peer, number) in drain(&mut server) {
                echoed += send(&mut server, peer, number);
            }
        }
    });
}
