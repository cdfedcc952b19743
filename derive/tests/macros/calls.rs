use repnet_netcore::value::Format;
use repnet_netcore::{BitReader, BitWriter, PlayerId, Tick};
use repnet_rpc::{Check, Declaration, Rpc, Target, Validate, Value};

#[derive(Rpc)]
struct Ping;

#[derive(Rpc, Debug, PartialEq)]
#[rpc(server, validate = Self::is_short)]
struct Step(#[net(step = 0.25)] f32);

impl Step {
    fn is_short(&self) -> bool {
        self.0 < 1.0
    }
}

struct Shop {
    stock: u8,
}

#[derive(Rpc)]
#[rpc(client, validate = is_in_stock, world = Shop, on_invalid = reject)]
enum Trade {
    Buy(u8),
}

fn is_in_stock(Trade::Buy(count): &Trade, check: &Check<'_, Shop>) -> bool {
    *count <= check.world().stock && check.sender().is_some()
}

#[derive(Rpc)]
#[rpc(multicast, reliable, lane = "bulk")]
#[rpc(wait, skip_lingering, name = "map")]
struct Download<T> {
    pieces: Vec<T>,
}

fn check<W>(world: &W) -> Check<'_, W> {
    Check::new(world, Some(PlayerId::new(1)), None, Tick::new(0))
}

#[test]
fn a_call_without_attributes_is_local_and_valid_in_any_world() {
    assert_eq!(Ping::DECLARATION, Declaration::new("Ping", Target::Local));
    assert!(Ping.validate(&check(&())) && Ping.validate(&check(&Shop { stock: 0 })));
}

#[test]
fn every_attribute_reaches_the_declaration() {
    let mut download = Declaration::new("map", Target::Multicast);
    (download.reliable, download.lane) = (true, "bulk");
    (download.waits_for_references, download.reaches_lingering) = (true, false);
    assert_eq!(<Download<u8>>::DECLARATION, download);
    assert_eq!(<Download<u8>>::schema(&Format::EXACT).to_string(), "map { pieces: list<u8> }");
    let mut trade = Declaration::new("Trade", Target::Client);
    trade.kicks_if_invalid = false;
    assert_eq!((Trade::DECLARATION, Step::DECLARATION.target), (trade, Target::Server));
}

#[test]
fn a_check_may_take_the_circumstances_or_only_the_arguments() {
    assert_eq!([0.5, 2.0].map(|length| Step(length).validate(&check(&()))), [true, false]);
    let shop = Shop { stock: 3 };
    assert_eq!([3, 4].map(|count| Trade::Buy(count).validate(&check(&shop))), [true, false]);
}

#[test]
fn a_calls_arguments_are_quantized_as_fields_are() {
    let mut out = BitWriter::new();
    Step(0.3).write(&Format::EXACT, &mut out);
    assert_eq!(Step::read(&Format::EXACT, &mut BitReader::new(out.as_bytes())), Ok(Step(0.25)));
}
