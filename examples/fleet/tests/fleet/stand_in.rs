//! A sidecar that records what it is told. gRPC is HTTP/2 with five bytes before each message.

use crate::soon;
use bytes::{Buf, Bytes, BytesMut};
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use prost::Message;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;
use yaml_rust2::YamlLoader;

/// An annotation shows only after so many looks, since a real sidecar queues it.
const STALE_LOOKS: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Told {
    Capacity(String, i64),
    Count(String, i64),
    /// As it begins to show.
    Annotation(String, String),
    Ready,
    Allocated,
    Health,
    Shutdown,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// As `--local` with this GameServer file for `-f`. With none, it has no `players` counter.
    Local(Option<&'static str>),
    /// It takes connections, and says nothing.
    Mute,
}

/// What it keeps of the GameServer.
#[derive(Default)]
struct Record {
    counters: Vec<String>,
    annotations: HashMap<String, String>,
    /// With how often it has been looked for.
    queued: Option<(KeyValue, usize)>,
}

impl Record {
    fn of(manner: Manner) -> Self {
        let Manner::Local(Some(file)) = manner else { return Self::default() };
        let file = YamlLoader::load_from_str(file).unwrap();
        let counters = file[0]["status"]["counters"].as_hash().into_iter().flat_map(|it| it.keys());
        Self {
            counters: counters.map(|name| name.as_str().unwrap().into()).collect(),
            ..Self::default()
        }
    }

    /// Takes one message. An error is gRPC's status message.
    fn hear(&mut self, path: &str, message: BytesMut) -> Result<Option<Told>, String> {
        Ok(Some(match path {
            "/agones.dev.sdk.SDK/Ready" => Told::Ready,
            "/agones.dev.sdk.SDK/Allocate" => Told::Allocated,
            "/agones.dev.sdk.SDK/Health" => Told::Health,
            "/agones.dev.sdk.SDK/Shutdown" => Told::Shutdown,
            "/agones.dev.sdk.SDK/GetGameServer" => return Ok(self.look()),
            "/agones.dev.sdk.SDK/SetAnnotation" => {
                self.queued = Some((KeyValue::decode(message).unwrap(), 0));
                return Ok(None);
            }
            "/agones.dev.sdk.beta.SDK/UpdateCounter" => {
                match Update::decode(message).unwrap().counter.unwrap() {
                    Counter { name, .. } if !self.counters.contains(&name) => {
                        return Err(format!("no counter {name}"));
                    }
                    Counter { name, count: Some(count), .. } => Told::Count(name, count),
                    Counter { name, capacity, .. } => Told::Capacity(name, capacity.unwrap()),
                }
            }
            _ => panic!("the stand-in has no {path}"),
        }))
    }

    fn look(&mut self) -> Option<Told> {
        self.queued.as_mut()?.1 += 1;
        let (KeyValue { key, value }, _) =
            self.queued.take_if(|(_, looks)| *looks > STALE_LOOKS)?;
        let name = format!("agones.dev/sdk-{key}");
        self.annotations.insert(name.clone(), value.clone());
        Some(Told::Annotation(name, value))
    }
}

type Shared = (Arc<Mutex<Record>>, UnboundedSender<Told>);

pub(crate) struct StandIn {
    pub(crate) port: u16,
    told: UnboundedReceiver<Told>,
    restarts: watch::Sender<()>,
}

impl StandIn {
    pub(crate) async fn start(manner: Manner) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, told) = mpsc::unbounded_channel();
        let record = (Arc::new(Mutex::new(Record::of(manner))), sender);
        let restarts = watch::Sender::new(());
        let restarted = restarts.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (record, mut restarted) = (record.clone(), restarted.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        _ = serve(socket, manner, record) => {}
                        _ = restarted.changed() => {}
                    }
                });
            }
        });
        Self { port, told, restarts }
    }

    pub(crate) async fn next(&mut self) -> Told {
        soon(self.told.recv()).await.unwrap()
    }

    /// Passes over health pings and counts, and nothing else, until it is told this.
    pub(crate) async fn expect(&mut self, wanted: Told) {
        soon(async {
            loop {
                match self.next().await {
                    told if told == wanted => return,
                    told => assert!(matches!(told, Told::Health | Told::Count(..)), "{told:?}"),
                }
            }
        })
        .await;
    }

    /// All that it has been told and that was not yet looked at.
    pub(crate) fn rest(&mut self) -> Vec<Told> {
        std::iter::from_fn(|| self.told.try_recv().ok()).collect()
    }

    /// Drops its connections.
    pub(crate) fn restart(&self) {
        self.restarts.send_replace(());
    }
}

async fn serve(socket: TcpStream, manner: Manner, record: Shared) -> Option<()> {
    if manner == Manner::Mute {
        return std::future::pending().await;
    }
    let mut connection = h2::server::handshake(socket).await.ok()?;
    loop {
        let (request, respond) = connection.accept().await?.ok()?;
        tokio::spawn(answer(request, respond, record.clone()));
    }
}

async fn answer(
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    (record, told): Shared,
) -> Option<()> {
    let (head, mut body) = request.into_parts();
    let (mut bytes, mut trailers) = (BytesMut::new(), HeaderMap::new());
    trailers.insert("grpc-status", 0.into());
    while let Some(data) = body.data().await {
        bytes.extend_from_slice(&data.ok()?);
        while let Some(message) = split_message(&mut bytes) {
            match record.lock().unwrap().hear(head.uri.path(), message) {
                Ok(heard) => heard.into_iter().try_for_each(|it| told.send(it)).ok()?,
                Err(error) => {
                    trailers.insert("grpc-status", 2.into());
                    trailers.insert("grpc-message", error.parse().unwrap());
                }
            }
        }
    }

    // An empty message is a valid one of any type.
    let meta = || Meta { annotations: record.lock().unwrap().annotations.clone() };
    let reply =
        GameServer { meta: head.uri.path().ends_with("GetGameServer").then(meta) }.encode_to_vec();
    let response = Response::builder().header("content-type", "application/grpc").body(()).unwrap();
    let mut stream = respond.send_response(response, false).ok()?;
    stream
        .send_data([&[0][..], &(reply.len() as u32).to_be_bytes(), &reply].concat().into(), false)
        .ok()?;
    stream.send_trailers(trailers).ok()
}

fn split_message(bytes: &mut BytesMut) -> Option<BytesMut> {
    let end = 5 + bytes.get(1..5)?.get_u32() as usize;
    (bytes.len() >= end).then(|| bytes.split_to(end).split_off(5))
}

// The fields that the server uses, by their numbers in the `agones` crate's `.proto` files.

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Update {
    #[prost(message, optional, tag = "1")]
    counter: Option<Counter>,
}

#[derive(Message)]
struct Counter {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    count: Option<i64>,
    #[prost(message, optional, tag = "3")]
    capacity: Option<i64>,
}

#[derive(Message)]
struct GameServer {
    #[prost(message, optional, tag = "1")]
    meta: Option<Meta>,
}

#[derive(Message)]
struct Meta {
    #[prost(map = "string, string", tag = "8")]
    annotations: HashMap<String, String>,
}
