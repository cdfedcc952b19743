//! A dedicated server and its clients, with no goals and no kick-offs.

use crate::{Body, Bot, Drive, Game, Link, Match, Referee, Report, SharedSwitches};
use oorandom::Rand32;
use rapier2d::math::Vec2;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use std::f32::consts::TAU;

/// For the clocks to settle.
const WARM_UP_TICKS: u32 = 120;
/// For every client to hear that the bodies have been placed. That teleport is not measured.
const SETTLE_TICKS: u32 = 30;

pub(super) struct Drill {
    pub(super) net: Harness,
    pub(super) referee: Referee,
    pub(super) random: Rand32,
    server: Game,
    /// In the order of their cars.
    pub(super) clients: Vec<(ClientHandle, Game)>,
}

impl Drill {
    pub(super) fn new(seed: u64, cars: usize, switches: SharedSwitches) -> Result<Self, Error> {
        let server = crate::server(&crate::protocol()?);
        let mut net = Harness::with_server(server).network(Link::FAR.conditions(), seed);
        let referee = Referee::new(net.server(), cars)?;
        net.server().iter_mut::<Match>().for_each(|(_, mut game)| game.switches = switches);
        let clients = (0..cars).map(|_| (net.join(), Game::default())).collect();
        let (random, server) = (Rand32::new(seed), Game::default());
        let mut drill = Self { net, referee, random, server, clients };
        for _ in 0..WARM_UP_TICKS {
            drill.tick(|_, _| Drive::default())?;
        }
        Ok(drill)
    }

    /// Runs the game on each machine, and gives the clients' reports. The worlds are then as they
    /// would be drawn, until `net.tick()`.
    pub(super) fn play(
        &mut self,
        mut drive: impl FnMut(usize, &Bot) -> Drive,
    ) -> Result<Vec<Report>, Error> {
        self.play_server()?;
        let clients = self.clients.iter_mut().enumerate().map(|(car, (client, game))| {
            game.play(self.net.client(*client), |world, player| {
                Bot::of(world, player).map(|bot| drive(car, &bot)).unwrap_or_default()
            })
        });
        clients.collect()
    }

    pub(super) fn play_server(&mut self) -> Result<Report, Error> {
        self.referee.seat_players(self.net.server())?;
        self.server.play(self.net.server(), |_, _| Drive::default())
    }

    pub(super) fn tick(&mut self, drive: impl FnMut(usize, &Bot) -> Drive) -> Result<(), Error> {
        self.play(drive)?;
        self.net.tick();
        Ok(())
    }

    /// Shows `watch` so many ticks, in rounds that each start with the cars around the ball.
    pub(super) fn run(
        &mut self,
        (ticks, round_ticks): (u32, u32),
        mut drive: impl FnMut(usize, &Bot) -> Drive,
        mut watch: impl FnMut(&mut Self, Vec<Report>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for tick in 0..ticks {
            if tick % round_ticks == 0 {
                self.surround_ball()?;
                (0..SETTLE_TICKS).try_for_each(|_| self.tick(&mut drive))?;
            }
            let reports = self.play(&mut drive)?;
            watch(self, reports)?;
            self.net.tick();
        }
        Ok(())
    }

    /// Puts the ball on the spot, and the cars in a rough ring that faces it.
    pub(super) fn surround_ball(&mut self) -> Result<(), Error> {
        let (count, first) = (self.clients.len(), self.random.rand_float() * TAU);
        let mut within = |most: f32| (self.random.rand_float() * 2.0 - 1.0) * most;
        let cars = (0..count).map(|car| {
            let angle = first + TAU * car as f32 / count as f32 + within(0.05);
            Body::at(Vec2::from_angle(angle) * -(4.5 + within(0.2)), angle + within(0.02))
        });
        self.referee.place(self.net.server(), Body::default(), cars)
    }

    /// How far each car is from touching the ball, on the server.
    pub(super) fn gaps(&mut self) -> Result<Vec<f32>, Error> {
        let world = &*self.net.server();
        let ball = world.get(self.referee.ball())?;
        let gap = |&car| Ok(-crate::scene::depth(world.get(car)?, ball));
        self.referee.cars().iter().map(gap).collect()
    }
}
