//! What a type of call says about its reply.

use crate::Rpc;
use crate::incoming::Arguments;
use repnet_netcore::value::{Format, Schema, Value};
use repnet_netcore::{BitReader, DecodeError};
use smallbox::smallbox;

/// A call that can be answered. Deriving [`Rpc`] with `reply = Type` implements it.
///
/// ```
/// # use repnet_rpc::Rpc;
/// #[derive(Rpc)]
/// #[rpc(server, reliable, reply = u32)]
/// struct AskPrice {
///     item: u16,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a request",
    note = "name the type of its reply: `#[rpc(reliable, reply = MyReply)]`"
)]
pub trait Request: Rpc {
    /// What its handler answers with.
    type Reply: Value + Send + 'static;
}

/// A reply as it is stored. The wrapper keeps one whose type is also a call from passing for that.
pub(crate) struct ReplyTo<T: Request>(pub(crate) T::Reply);

/// What a table keeps of [`Request::Reply`], which it cannot name for a type that is any [`Rpc`].
#[derive(Clone, Copy, Debug)]
pub struct ReplyType {
    pub(crate) schema: fn(&Format) -> Schema,
    pub(crate) read: fn(&mut BitReader<'_>) -> Result<Arguments, DecodeError>,
}

impl ReplyType {
    /// That of the request `T`.
    pub const fn of<T: Request>() -> Self {
        Self {
            schema: T::Reply::schema,
            read: |input| Ok(smallbox!(ReplyTo::<T>(T::Reply::read(&Format::EXACT, input)?))),
        }
    }
}
