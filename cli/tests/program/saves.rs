//! `serve --save`, as a process that is killed and started again. Its clients are in this one.

use crate::support::{Served, assert_refused, repnet};
use repnet::prelude::*;
use repnet::save::Save;
use repnet::{Encoding, Limits};
use repnet_workloads::Workload;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

/// Far more frames than a loaded machine needs.
const PATIENCE: usize = 6000;
const FRAME: Duration = Duration::from_millis(10);

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("world.save")
    }

    fn serve(&self, arguments: &str) -> Command {
        let mut command = repnet(&format!("serve --json --key key --save world.save {arguments}"));
        command.current_dir(self.0.path());
        command
    }

    fn restore(&self, workload: Workload) -> Server {
        let save = Save::read_file(self.file()).unwrap().unwrap();
        let start = save.start() + 1;
        Server::builder(&protocol(workload)).restore(save, start).build().unwrap()
    }
}

fn protocol(workload: Workload) -> Protocol {
    workload.rules().protocol(Encoding::default()).unwrap()
}

struct Crowd {
    clients: Vec<Client>,
    now: Duration,
    resumes: usize,
    restarts_heard: usize,
}

impl Crowd {
    fn connect(address: &str, count: usize) -> Self {
        let mut limits = Limits::default();
        limits.timeout = Duration::from_secs(2);
        let builder =
            || Client::builder(&protocol(Workload::Royale)).limits(limits.clone()).retry();
        let dial = |_| builder().connect(UdpTransport::connect(address).unwrap()).unwrap();
        Self {
            clients: (0..count).map(dial).collect(),
            now: Duration::ZERO,
            resumes: 0,
            restarts_heard: 0,
        }
    }

    #[track_caller]
    fn play_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        for _ in 0..PATIENCE {
            if is_done(self) {
                return;
            }
            std::thread::sleep(FRAME);
            self.now += FRAME;
            for client in &mut self.clients {
                client.receive(self.now).unwrap();
                while let Some(event) = client.world_mut().poll_event() {
                    match event {
                        Event::Resumed(_) => self.resumes += 1,
                        Event::Suspended(it) => self.restarts_heard += usize::from(it.is_restart()),
                        Event::Left(left) => panic!("a client has left: {}", left.reason()),
                        _ => {}
                    }
                }
                client.send(self.now).unwrap();
            }
        }
        panic!("it never happened");
    }

    fn seats(&self) -> Vec<Option<(PlayerId, ActorId)>> {
        self.clients
            .iter()
            .map(|it| it.world().local_player().zip(it.world().local_pawn()))
            .collect()
    }
}

#[cfg(unix)]
#[test]
fn clients_outlast_a_kill_and_a_sigterm_as_the_same_players_and_hold_the_servers_state() {
    const CLIENTS: usize = 8;
    let (folder, game) =
        (Folder::new(), format!("--clients {CLIENTS} --actors 3000 --save-every 0.2"));
    let mut served = Served::start(&mut folder.serve(&format!("{game} --listen 127.0.0.1:0")));
    let address = served.address.trim().to_owned();
    let mut crowd = Crowd::connect(&address, CLIENTS);
    let saved_pawns =
        || folder.restore(Workload::Royale).world().players().filter_map(|it| it.pawn()).count();
    crowd.play_until(|crowd| crowd.seats().iter().all(Option::is_some) && saved_pawns() == CLIENTS);
    let seats = crowd.seats();

    let terminate = |served: &Served| {
        let kill = Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", served.process.id())])
            .status();
        assert!(kill.unwrap().success());
    };
    for (round, is_planned) in [(1, false), (2, true)] {
        if is_planned {
            terminate(&served);
            crowd.play_until(|_| served.process.try_wait().unwrap().is_some());
            assert_eq!(crowd.restarts_heard, CLIENTS);
            let report = served.report();
            assert_eq!(
                [&report["joined"], &report["resumed"], &report["dropped"]],
                [0, CLIENTS, 0]
            );
        } else {
            drop(served);
        }
        served = Served::start(&mut folder.serve(&format!("{game} --listen {address}")));
        crowd.play_until(|crowd| crowd.resumes == round * CLIENTS);
        assert_eq!(crowd.seats(), seats);
    }

    let settled = crowd.now + Duration::from_secs(1);
    crowd.play_until(|crowd| crowd.now >= settled);
    terminate(&served);
    crowd.play_until(|_| served.process.try_wait().unwrap().is_some());
    let mut server = folder.restore(Workload::Royale);
    for client in &mut crowd.clients {
        let held = Vec::from_iter(client.world().actors().map(|actor| actor.id()));
        assert!(held.len() > CLIENTS + 2);
        for actor in held {
            let [ours, theirs] =
                [client.world_mut(), server.world_mut()].map(|it| it.reflect(actor).unwrap());
            assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
        }
    }
}

#[test]
fn every_workload_goes_on_from_where_it_was() {
    for workload in Workload::ALL {
        let folder = Folder::new();
        let game = format!(
            "--workload {} --clients 2 --actors 20 --movers 10 --listen 127.0.0.1:0",
            workload.name()
        );
        let places = |seconds, seed| {
            let output = folder
                .serve(&format!("{game} --seconds {seconds} --seed {seed}"))
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            let server = folder.restore(workload);
            Vec::from_iter(server.world().actors().filter_map(|it| Some((it.id(), it.location()?))))
        };
        // Another seed would put them elsewhere.
        let (before, after) = (places(0.01, 1), places(0.01, 2));
        assert_eq!((before.len(), after.len()), (20, 20));
        for (before, after) in before.into_iter().zip(after) {
            assert!(
                before.0 == after.0 && before.1.distance_squared(after.1) < 4.0,
                "{workload:?}"
            );
        }
    }
}

#[test]
fn a_file_that_will_not_do_is_refused_and_left_as_it_is() {
    let (folder, game) =
        (Folder::new(), "--clients 2 --actors 20 --listen 127.0.0.1:0 --seconds 0.01");
    assert!(folder.serve(game).output().unwrap().status.success());
    let good = fs::read(folder.file()).unwrap();
    let mut flipped = good.clone();
    flipped[100] ^= 1;
    let other = Server::builder(&Protocol::builder("pong").build().unwrap())
        .build()
        .unwrap()
        .save()
        .unwrap();
    let files = [
        (&flipped[..], "", "damaged"),
        (&good[..good.len() - 1], "", "cut short"),
        (&[], "", "cut short"),
        (b"a shopping list", "", "not a repnet save"),
        (other.as_bytes(), "", "\"pong\""),
        (&good, "--movers 3", "made with --workload royale --clients 2 --actors 20 --movers 20"),
    ];
    for (bytes, more, cause) in files {
        fs::write(folder.file(), bytes).unwrap();
        assert_refused(&mut folder.serve(&format!("{game} {more}")), &["--save world.save", cause]);
        assert_eq!(fs::read(folder.file()).unwrap(), bytes);
    }
}

#[test]
fn it_needs_a_key_and_a_file_that_can_be_written() {
    let folder = Folder::new();
    let in_folder = |arguments| {
        let mut command =
            repnet(&format!("serve --listen 127.0.0.1:0 --clients 1 --actors 1 {arguments}"));
        command.current_dir(folder.0.path());
        command
    };
    assert_refused(&mut in_folder("--save world.save"), &["--key"]);
    assert_refused(&mut in_folder("--key key --save-every 1"), &["--save"]);
    assert_refused(
        &mut in_folder("--key key --save nowhere/world.save"),
        &["--save: cannot write the save: nowhere/world.save"],
    );
    fs::create_dir(folder.file()).unwrap();
    assert_refused(
        &mut in_folder("--key key --save world.save"),
        &["--save: cannot read the save: world.save"],
    );
}
