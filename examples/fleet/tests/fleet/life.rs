//! What the sidecar and the clients are told, from a server's start to its exit.

use crate::player::{Heard, Player};
use crate::program::{Fleet, Program};
use crate::soon;
use crate::stand_in::{Manner, StandIn, Told};
use repnet::LeaveReason;
use repnet::security::PublicKey;
use std::process::Stdio;
use std::rc::Rc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::Command;

const SHUTDOWN: Heard = Heard::Left(LeaveReason::Shutdown);
const WITH_FILE: Manner = Manner::Local(Some(include_str!("../../gameserver.yaml")));

struct Pod {
    fleet: Rc<Fleet>,
    sidecar: StandIn,
    server: Program,
    key: PublicKey,
}

impl Pod {
    async fn ready() -> Self {
        Self::start(Fleet::new().await.into(), "", Told::Ready).await
    }

    /// It takes its `state` only once its key can be seen.
    async fn start(fleet: Rc<Fleet>, arguments: &str, state: Told) -> Self {
        let mut sidecar = StandIn::start(WITH_FILE).await;
        let server = fleet.start(sidecar.port, arguments).await;
        assert_eq!(sidecar.next().await, Told::Capacity("players".into(), 8));
        let Told::Annotation(name, key) = sidecar.next().await else { panic!("no annotation") };
        assert_eq!((name.as_str(), sidecar.next().await), ("agones.dev/sdk-public-key", state));
        Self { fleet, sidecar, server, key: key.parse().unwrap() }
    }

    async fn join<const N: usize>(&mut self) -> [Player; N] {
        let mut players = Vec::new();
        for user in 0..N {
            let token = self.fleet.token(user, self.server.address, self.key).await;
            players.push(Player::join(self.server.address, Some(&token)));
        }
        self.expect_players(N as i64).await;
        players.try_into().ok().unwrap()
    }

    async fn metrics(&mut self) -> String {
        let address = self.server.metrics_address().await;
        let (mut socket, mut response) =
            (TcpStream::connect(address).await.unwrap(), String::new());
        let request =
            format!("GET /metrics HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        soon(socket.read_to_string(&mut response)).await.unwrap();
        response.split_once("\r\n\r\n").unwrap().1.into()
    }

    async fn expect_players(&mut self, count: i64) {
        self.sidecar.expect(Told::Count("players".into(), count)).await;
    }

    /// Returns the server's warnings.
    async fn expect_clean_end(mut self) -> String {
        self.sidecar.expect(Told::Shutdown).await;
        let (code, warnings) = self.server.exit().await;
        assert_eq!((code, self.sidecar.rest()), (Some(0), vec![]), "{warnings}");
        warnings
    }
}

#[tokio::test]
async fn an_idle_server_keeps_reporting_its_health_until_sigterm() {
    let mut pod = Pod::ready().await;
    pod.expect_players(0).await;
    for _ in 0..3 {
        assert_eq!(pod.sidecar.next().await, Told::Health);
    }
    pod.server.send_sigterm();
    assert_eq!(pod.expect_clean_end().await, "");
}

#[tokio::test]
async fn a_win_is_told_to_everyone_and_ends_the_server() {
    let mut pod = Pod::ready().await;
    let [ada, bob] = pod.join().await;
    (0..race::STEPS_TO_WIN).for_each(|_| ada.advance());
    assert_eq!(pod.expect_clean_end().await, "");
    assert_eq!(ada.heard().await, [Heard::IWon, SHUTDOWN]);
    assert_eq!(bob.heard().await, [Heard::AnotherWon, SHUTDOWN]);
}

#[tokio::test]
async fn the_count_follows_the_players_and_the_last_to_leave_ends_the_server() {
    let mut pod = Pod::ready().await;
    let [ada, bob] = pod.join().await;
    ada.quit();
    pod.expect_players(1).await;
    bob.quit();
    assert_eq!(pod.expect_clean_end().await, "");
}

#[tokio::test]
async fn sigterm_in_a_match_is_told_to_clients_and_a_dead_one_holds_nothing_up() {
    let mut pod = Pod::ready().await;
    let [ada, bob] = pod.join().await;
    bob.crash();
    pod.server.send_sigterm();
    assert_eq!(pod.expect_clean_end().await, "");
    assert_eq!(ada.heard().await, [SHUTDOWN]);
}

#[tokio::test]
async fn a_match_outlives_a_restart_of_the_sidecar() {
    let mut pod = Pod::ready().await;
    let [ada] = pod.join().await;
    pod.sidecar.restart();
    pod.sidecar.rest();
    // One may have been under way.
    pod.sidecar.expect(Told::Health).await;
    pod.sidecar.expect(Told::Health).await;
    pod.server.send_sigterm();
    assert!(pod.expect_clean_end().await.contains("the health stream broke"));
    assert_eq!(ada.heard().await, [SHUTDOWN]);
}

#[tokio::test]
async fn a_missing_or_mute_sidecar_is_an_error_that_names_the_port() {
    // Bound but not listening, so the port refuses connections and nothing else can take it.
    let missing = TcpSocket::new_v4().unwrap();
    missing.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mute = StandIn::start(Manner::Mute).await;

    for port in [missing.local_addr().unwrap().port(), mute.port] {
        let (code, error) =
            Fleet::new().await.start(port, "--sidecar-wait-seconds 1").await.exit().await;
        assert_eq!(code, Some(1));
        let cause = format!("error: no Agones sidecar answered on 127.0.0.1:{port} within 1s");
        assert!(error.starts_with(&cause), "{error}");
    }
}

#[tokio::test]
async fn sigterm_ends_the_wait_for_a_sidecar() {
    let sidecar = StandIn::start(Manner::Mute).await;
    let server = Fleet::new().await.start(sidecar.port, "").await;
    server.send_sigterm();
    assert_eq!(server.exit().await, (Some(0), String::new()));
}

#[tokio::test]
async fn a_sidecar_without_the_counter_is_an_error_before_ready_that_names_the_file() {
    let mut sidecar = StandIn::start(Manner::Local(None)).await;
    let (code, error) = Fleet::new().await.start(sidecar.port, "").await.exit().await;
    assert_eq!(code, Some(1));
    for words in
        ["the Fleet must declare", "-f examples/fleet/gameserver.yaml", "no counter players"]
    {
        assert!(error.contains(words), "{error}");
    }
    assert!(!sidecar.rest().contains(&Told::Ready));
}

#[tokio::test]
async fn a_client_with_no_token_is_refused() {
    let pod = Pod::ready().await;
    let heard = Player::join(pod.server.address, None).heard().await;
    assert!(matches!(heard[..], [Heard::Left(LeaveReason::BadToken(_))]), "{heard:?}");
}

#[tokio::test]
async fn sigterm_leaves_the_match_and_its_key_for_the_next_server_and_no_old_token_works_there() {
    let fleet = Rc::new(Fleet::new().await);
    let mut first = Pod::start(fleet.clone(), "--matches .", Told::Ready).await;
    let ([mut ada], address, key) = (first.join().await, first.server.address, first.key);
    let old_token = fleet.token(7, address, key).await;
    (1..race::STEPS_TO_WIN).for_each(|_| ada.advance());
    ada.reach(race::STEPS_TO_WIN - 1).await;
    first.server.send_sigterm();
    assert_eq!(first.expect_clean_end().await, "");

    let arguments = format!("--matches . --address {address}");
    let second = Pod::start(fleet.clone(), &arguments, Told::Allocated).await;
    assert_eq!(second.key, key);
    let heard = Player::join(address, Some(&old_token)).heard().await;
    assert!(matches!(heard[..], [Heard::Left(LeaveReason::BadToken(_))]), "{heard:?}");
    ada.advance();
    assert_eq!(second.expect_clean_end().await, "");
    assert_eq!(ada.heard().await, [Heard::Restart, Heard::IWon, SHUTDOWN]);
    assert_eq!(fleet.folder().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn its_metrics_count_its_players() {
    let mut pod = Pod::ready().await;
    let _players = pod.join::<2>().await;
    assert!(pod.metrics().await.lines().any(|line| line == "repnet_players 2"));
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn its_metrics_pass_promtool() {
    let mut pod = Pod::ready().await;
    let _players = pod.join::<2>().await;
    let mut promtool =
        Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(pod.metrics().await.as_bytes()).await.unwrap();
    assert!(soon(promtool.wait()).await.unwrap().success());
}
