use repnet_rpc::Rpc;

#[derive(Rpc)]
#[rpc(server, lane = "bulk")]
struct Lane;

#[derive(Rpc)]
#[rpc(client, wait)]
struct Wait;

#[derive(Rpc)]
#[rpc(server, client)]
struct TwoTargets;

#[derive(Rpc)]
#[rpc(server, reliable, skip_lingering)]
struct Lingering;

#[derive(Rpc)]
#[rpc(server, on_invalid = reject)]
struct Unchecked;

#[derive(Rpc)]
#[rpc(sever)]
struct Unknown;

#[derive(Rpc)]
#[rpc(server, reliable = true)]
struct Flag;

#[derive(Rpc)]
#[net(name = "fire")]
struct NamedAsAValue;

#[derive(Rpc)]
#[rpc(server, reply = u8)]
struct UnreliableRequest;

#[derive(Rpc)]
#[rpc(multicast, reliable, reply = u8)]
struct RequestToMany;

fn main() {}
