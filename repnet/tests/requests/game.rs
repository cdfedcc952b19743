//! A request in each direction, and ways to wait for one and for its outcome.

pub(crate) use crate::support::*;
pub(crate) use repnet::{NoReply, Refusal, Request, RequestId, Responder, Silence};

use repnet::transport::NetworkConditions;

/// Past the time that a request waits, so that a second outcome would have come.
pub(crate) const LONG_TICKS: usize = 12 * 30;

#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) struct Receipt {
    pub(crate) number: u32,
    pub(crate) about: ActorId,
    pub(crate) padding: Vec<u8>,
}

pub(crate) fn receipt(number: u32) -> Receipt {
    Receipt { number, ..Receipt::default() }
}

/// Those that fail their checks.
pub(crate) const BAD: u32 = u32::MAX;

macro_rules! requests {
    ($($name:ident($($setting:tt)*),)*) => {
        $(
            #[derive(Rpc)]
            #[rpc($($setting)*, reliable, reply = Receipt, validate = $name::is_good)]
            pub(crate) struct $name(pub(crate) u32);

            impl $name {
                fn is_good(&self) -> bool {
                    self.0 != BAD
                }
            }
        )*

        pub(crate) fn shop(setup: Setup) -> Setup {
            setup.types(|protocol| protocol$(.rpc::<$name>())*)
        }
    };
}

requests! {
    Buy(server, on_invalid = reject),
    BuyOrElse(server),
    Confirm(client),
}

pub(crate) type Ended = (RequestId, Result<Receipt, NoReply>);

pub(crate) fn refused(why: Refusal) -> Result<Receipt, NoReply> {
    Err(NoReply::Refused(why))
}

pub(crate) fn unknown(why: Silence) -> Result<Receipt, NoReply> {
    Err(NoReply::Unknown(why))
}

pub(crate) fn ended(event: &Event) -> Option<Ended> {
    let Event::Outcome(of) = event else { return None };
    let reply = of.reply::<Buy>().or(of.reply::<BuyOrElse>()).or(of.reply::<Confirm>());
    Some((of.request(), reply.cloned().ok_or_else(|| of.no_reply().unwrap().clone())))
}

/// Polls until a request comes, and takes it.
pub(crate) fn next_request<T: Request>(world: &mut World) -> Option<(T, Responder<T>)> {
    std::iter::from_fn(|| world.poll_event()).find_map(|event| match event {
        Event::Call(call) | Event::Message(call) => call.into_request().ok(),
        _ => None,
    })
}

impl Stage {
    /// Ticks until a request comes. Other events there are discarded.
    pub(crate) fn take<T: Request>(&mut self, at: impl Into<At>) -> (T, Responder<T>) {
        let at = at.into();
        for _ in 0..LONG_TICKS {
            match next_request(self.at(at)) {
                Some(request) => return request,
                None => self.tick(),
            }
        }
        panic!("no request came");
    }

    /// All outcomes that come on a machine in twelve seconds, by request. Every machine that is
    /// named polls all the while, and lets any request go.
    pub(crate) fn outcomes(&mut self, at: impl Into<At>, others: &[At]) -> Vec<Ended> {
        self.outcomes_with(at, others, |_, _| {})
    }

    /// Like [`outcomes`](Self::outcomes), with a look at the world as each event is handled.
    pub(crate) fn outcomes_with(
        &mut self,
        at: impl Into<At>,
        others: &[At],
        mut look: impl FnMut(&World, &Event),
    ) -> Vec<Ended> {
        let (at, mut outcomes) = (at.into(), Vec::new());
        for _ in 0..LONG_TICKS {
            while let Some(event) = self.at(at).poll_event() {
                look(self.at(at), &event);
                outcomes.extend(ended(&event));
            }
            others.iter().for_each(|&other| _ = drain(self.at(other)));
            self.tick();
        }
        outcomes.sort_by_key(|&(request, _)| request);
        outcomes
    }

    /// Loses everything in both directions, or makes the network perfect.
    pub(crate) fn cut(&mut self, guest: Guest, is_cut: bool) {
        let conditions = NetworkConditions::default().loss(if is_cut { 1.0 } else { 0.0 });
        self.link(guest.client).set(conditions).unwrap();
    }

    pub(crate) fn resume(&mut self, guest: Guest) -> Outcome {
        self.cut(guest, false);
        self.client_end(guest.client).reconnect()?;
        self.run(30);
        assert!(!self.server().player(guest.player)?.is_suspended());
        Ok(())
    }
}
