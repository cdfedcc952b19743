use repnet_netcore::PlayerId;
use repnet_timeline::Moment;

/// What a player had on screen as it made a call or gave an input. See [`World::rewind`](crate::World::rewind).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seen {
    pub(crate) player: Option<PlayerId>,
    pub(crate) moment: Option<Moment>,
}

impl Seen {
    /// The [render time](crate::World::render_time) at which that player's game last read an
    /// [interpolated](crate::World::interpolated) actor, by its own word. `None` for a call of the server's,
    /// for a missing input, and if no field is marked `interpolate`.
    pub fn moment(self) -> Option<Moment> {
        self.moment
    }
}
