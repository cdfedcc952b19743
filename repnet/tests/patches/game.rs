//! One game as it was built at three revisions. What each patch adds sorts before what was there.

use crate::support::*;
use repnet::testing::Harness;
use repnet::{ProtocolBuilder, ServerBuilder};

/// One revision's own types, behind what all have in common.
#[derive(Clone, Copy)]
pub(crate) struct Build {
    pub(crate) revision: u32,
    pub(crate) types: fn() -> ProtocolBuilder,
    pub(crate) spawn: fn(&mut World) -> Outcome<ActorId>,
    pub(crate) place: fn(&mut World, &str) -> Outcome<ActorId>,
    pub(crate) write: fn(&mut World, ActorId, &Sheet) -> Outcome,
    /// Only what is in its `Soldier`.
    pub(crate) write_own: fn(&mut World, ActorId, &Sheet) -> Outcome,
    pub(crate) lend: fn(&mut repnet::ActorMut<'_>) -> Outcome,
    pub(crate) read: fn(&World, ActorId) -> Outcome<Sheet>,
}

pub(crate) const BUILDS: [Build; 3] = [first::BUILD, second::BUILD, third::BUILD];

impl Build {
    pub(crate) fn protocol(self) -> Protocol {
        (self.types)().build().unwrap()
    }

    pub(crate) fn client(self) -> ClientBuilder {
        Client::builder(&self.protocol())
    }

    pub(crate) fn server(self) -> ServerBuilder {
        Server::builder(&self.protocol())
    }
}

/// All of a soldier's state, with the defaults for what a build lacks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sheet {
    pub(crate) health: u16,
    pub(crate) items: Vec<u8>,
    pub(crate) gem_colour: u8,
    // The second revision's.
    pub(crate) stamina: u8,
    pub(crate) shield: Option<u8>,
    pub(crate) gem_carats: u8,
    // The third's.
    pub(crate) title: String,
    pub(crate) badges: Vec<u8>,
    pub(crate) shield_hue: u8,
}

const FULL_STAMINA: u8 = 100;

impl Sheet {
    /// Each part changes at a pace of its own, and the shield comes and goes.
    pub(crate) fn number(n: u8) -> Self {
        let has_shield = n % 16 < 11;
        Self {
            health: 1 + u16::from(n / 2),
            items: (n / 5..n / 5 + 3).collect(),
            gem_colour: 1 + n / 7,
            stamina: n / 3,
            shield: has_shield.then_some(n),
            gem_carats: 1 + n / 4,
            title: format!("rank {}", n / 6),
            badges: (0..=n % 4).collect(),
            shield_hue: if has_shield { 1 + n / 2 } else { 0 },
        }
    }

    pub(crate) fn at(mut self, revision: u32) -> Self {
        if revision < 3 {
            (self.title, self.badges, self.shield_hue) = Default::default();
        }
        if revision < 2 {
            (self.stamina, self.shield, self.gem_carats) = (FULL_STAMINA, None, 0);
        }
        self
    }
}

/// A kind of actor that the second revision adds.
#[derive(Replicate, Default)]
#[net(since = 2)]
pub(crate) struct Drone(pub(crate) u8);

macro_rules! calls {
    ($add:ident $(since $since:literal in $lane:literal)?: $up:ident $down:ident $out:ident $ask:ident $poll:ident) => {
        #[derive(Rpc)]
        #[rpc(server, reliable $(, since = $since, lane = $lane)?)]
        pub(crate) struct $up;

        #[derive(Rpc)]
        #[rpc(client, reliable $(, since = $since, lane = $lane)?)]
        pub(crate) struct $down;

        #[derive(Rpc)]
        #[rpc(multicast, reliable $(, since = $since)?)]
        pub(crate) struct $out;

        #[derive(Rpc)]
        #[rpc(server, reliable, reply = u8 $(, since = $since)?)]
        pub(crate) struct $ask(pub(crate) u8);

        #[derive(Rpc)]
        #[rpc(client, reliable, reply = u8 $(, since = $since)?)]
        pub(crate) struct $poll(pub(crate) u8);

        fn $add(types: ProtocolBuilder) -> ProtocolBuilder {
            types.rpc::<$up>().rpc::<$down>().rpc::<$out>().rpc::<$ask>().rpc::<$poll>()
        }
    };
}

calls!(first_calls: Walk Tell Shout Trade Vote);
calls!(second_calls since 2 in "moves": Jump Hint Glow Mend Poll);
calls!(third_calls since 3 in "aims": Aim Brief Boom Craft Dare);

#[derive(Rpc)]
#[rpc(multicast, since = 2)]
pub(crate) struct Flicker;

macro_rules! build {
    ($module:ident, $revision:literal, $has_second:tt, $has_third:tt) => {
        pub(crate) mod $module {
            use super::*;

            #[derive(Replicate)]
            pub(crate) struct Soldier {
                #[cfg($has_third)]
                #[net(since = 3)]
                pub(crate) badges: NetList<u8>,
                #[cfg($has_second)]
                #[net(since = 2, notify)]
                pub(crate) stamina: u8,
                #[net(notify)]
                pub(crate) health: u16,
                #[cfg($has_third)]
                #[net(since = 3)]
                pub(crate) title: String,
                pub(crate) items: NetList<u8>,
            }

            impl Default for Soldier {
                fn default() -> Self {
                    Self {
                        #[cfg($has_third)]
                        badges: NetList::new(),
                        #[cfg($has_second)]
                        stamina: FULL_STAMINA,
                        health: 0,
                        #[cfg($has_third)]
                        title: String::new(),
                        items: NetList::new(),
                    }
                }
            }

            #[cfg($has_second)]
            #[derive(Replicate, Default)]
            #[net(since = 2)]
            pub(crate) struct Shield {
                #[cfg($has_third)]
                #[net(since = 3)]
                hue: u8,
                charge: u8,
            }

            #[derive(Replicate, Default)]
            pub(crate) struct Gem {
                #[cfg($has_second)]
                #[net(since = 2)]
                carats: u8,
                colour: u8,
            }

            pub(crate) const BUILD: Build = Build {
                revision: $revision,
                types,
                spawn: |world| {
                    let mut soldier = world.spawn_everywhere(Soldier::default())?;
                    soldier.add_sub_object(Gem::default()).map(|gem| gem.actor())
                },
                place: |world, name| {
                    let is_authority = world.is_authority();
                    let mut soldier = world.place(name, Soldier::default())?;
                    if is_authority {
                        soldier.set_scope(Scope::Always)?.add_sub_object(Gem::default())?;
                    }
                    Ok(soldier.id())
                },
                write,
                write_own,
                lend: |soldier| soldier.lend::<Soldier>().map(drop),
                read,
            };

            fn types() -> ProtocolBuilder {
                let types = Protocol::builder("soldiers").version("1.0").revision($revision);
                let types = types.lendable::<Soldier>().component::<Unit>().sub_object::<Gem>();
                #[cfg($has_second)]
                let types =
                    second_calls(types.component::<Shield>().lendable::<Drone>().rpc::<Flicker>());
                #[cfg($has_third)]
                let types = third_calls(types);
                first_calls(types)
            }

            fn write_own(world: &mut World, actor: ActorId, sheet: &Sheet) -> Outcome {
                let mut soldier = world.get_mut::<Soldier>(actor)?;
                soldier.health = sheet.health;
                set(&mut soldier.items, &sheet.items);
                #[cfg($has_second)]
                {
                    soldier.stamina = sheet.stamina;
                }
                #[cfg($has_third)]
                {
                    soldier.title.clone_from(&sheet.title);
                    set(&mut soldier.badges, &sheet.badges);
                }
                Ok(())
            }

            fn write(world: &mut World, actor: ActorId, sheet: &Sheet) -> Outcome {
                write_own(world, actor, sheet)?;
                #[cfg($has_second)]
                match sheet.shield {
                    Some(charge) => {
                        let shield = Shield {
                            charge,
                            #[cfg($has_third)]
                            hue: sheet.shield_hue,
                        };
                        world.actor_mut(actor)?.insert(shield)?;
                    }
                    None => _ = world.actor_mut(actor)?.remove::<Shield>(),
                }
                let (gem, _) = world.actor(actor)?.sub_objects::<Gem>().next().unwrap();
                *world.sub_object_mut(gem)? = Gem {
                    colour: sheet.gem_colour,
                    #[cfg($has_second)]
                    carats: sheet.gem_carats,
                };
                Ok(())
            }

            fn read(world: &World, actor: ActorId) -> Outcome<Sheet> {
                let soldier = world.get::<Soldier>(actor)?;
                let (_, gem) = world.actor(actor)?.sub_objects::<Gem>().next().unwrap();
                let mut sheet = Sheet::number(0).at(1);
                (sheet.health, sheet.gem_colour) = (soldier.health, gem.colour);
                sheet.items = soldier.items.iter().copied().collect();
                #[cfg($has_second)]
                {
                    (sheet.stamina, sheet.gem_carats) = (soldier.stamina, gem.carats);
                    sheet.shield = world.get::<Shield>(actor).ok().map(|shield| shield.charge);
                }
                #[cfg($has_third)]
                {
                    sheet.title.clone_from(&soldier.title);
                    sheet.badges = soldier.badges.iter().copied().collect();
                    sheet.shield_hue = world.get::<Shield>(actor).map_or(0, |shield| shield.hue);
                }
                Ok(sheet)
            }
        }
    };
}

build!(first, 1, false, false);
build!(second, 2, true, false);
build!(third, 3, true, true);

fn set(list: &mut NetList<u8>, items: &[u8]) {
    if !list.iter().eq(items) {
        *list = items.to_vec().into();
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Player {
    pub(crate) client: ClientHandle,
    pub(crate) id: PlayerId,
    pub(crate) build: Build,
    /// The revision that it speaks with the server.
    pub(crate) spoken: u32,
}

/// One server, with a client of each build.
pub(crate) struct Match {
    pub(crate) net: Harness,
    pub(crate) build: Build,
    pub(crate) players: Vec<Player>,
}

impl Match {
    pub(crate) fn new(build: Build) -> Self {
        Self::on(Harness::with_server(build.server()), build)
    }

    pub(crate) fn on(net: Harness, build: Build) -> Self {
        let mut game = Self { net, build, players: Vec::new() };
        BUILDS.into_iter().for_each(|build| _ = game.admit(build, build.client().retry()));
        game.settle();
        game
    }

    pub(crate) fn admit(&mut self, build: Build, client: ClientBuilder) -> Player {
        let client = self.net.connect(client);
        self.net.run_until(|net| net.client(client).local_player().is_some());
        let (id, spoken) = (self.net.player(client), build.revision.min(self.build.revision));
        self.players.push(Player { client, id, build, spoken });
        Player { client, id, build, spoken }
    }

    pub(crate) fn soldier(&mut self, number: u8) -> Outcome<ActorId> {
        let soldier = (self.build.spawn)(self.net.server())?;
        self.write(soldier, number).map(|()| soldier)
    }

    pub(crate) fn write(&mut self, soldier: ActorId, number: u8) -> Outcome {
        (self.build.write)(self.net.server(), soldier, &Sheet::number(number))
    }

    pub(crate) fn read(&mut self, at: Player, soldier: ActorId) -> Outcome<Sheet> {
        (at.build.read)(self.net.client(at.client), soldier)
    }

    /// One tick, whose events are discarded.
    pub(crate) fn tick(&mut self) {
        self.net.tick();
        self.net.server_events();
        self.players.iter().for_each(|player| _ = self.net.client_events(player.client));
    }

    pub(crate) fn settle(&mut self) {
        (0..150).for_each(|_| self.tick());
    }

    /// Asserts that each client has as much of this sheet as it speaks.
    #[track_caller]
    pub(crate) fn assert_all_have(&mut self, soldier: ActorId, number: u8) {
        for player in self.players.clone() {
            let (has, own) = (self.read(player, soldier).unwrap(), player.build.revision);
            assert_eq!(has, Sheet::number(number).at(player.spoken), "on the client of {own}");
        }
    }
}

/// Runs a test with a server of each build, on every network.
pub(crate) fn with_each_server(test: impl Fn(Match) -> Outcome) -> Outcome {
    BUILDS.into_iter().try_for_each(|build| {
        println!("with the server of revision {}", build.revision);
        on_every_network(|setup| test(Match::on(setup.network_for(build.server()), build)))
    })
}
