//! Where an actor's path stands on a client's screen.

use super::marks::{Motion, Trail};
use crate::store::Columns;
use repnet_netcore::ActorIndex;
use repnet_timeline::Moment;

/// The moment of an actor that is drawn at a render time. `None` if it has no interpolated field.
pub(crate) fn drawn_moment(
    columns: &Columns,
    actor: ActorIndex,
    render_time: Moment,
) -> Option<Moment> {
    columns.get::<Trail>(actor)?.drawn_moment(render_time)
}

/// Whether it moved in the tick of its last update.
pub(crate) fn is_moving(columns: &Columns, actor: ActorIndex) -> bool {
    columns.get::<Motion>(actor).is_some_and(|&it| repnet_timeline::Motion::from(it).is_moving())
}
