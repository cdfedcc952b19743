//! From a request to its response.

use super::{Hosts, Patience};
use crate::label::parse_actor;
use crate::question::{Answer, Question, Request};
use crate::search::{Filter, MOST_WORDS, Search, Words};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use repnet::{ActorId, PlayerId};
use std::borrow::Cow;
use std::net::SocketAddr;
use std::sync::mpsc::SyncSender;
use tokio::sync::oneshot;

const TEXT: &str = "text/plain; charset=utf-8";
const JSON: &str = "application/json";

/// Nothing is loaded from elsewhere, and no string can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::ALLOW, "GET, HEAD"),
];

macro_rules! files {
    ($($kind:literal: $($name:literal)*;)*) => {
        &[$($(($name, $kind, include_str!(concat!("../../page/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8": "actor.js" "api.js" "camera.js" "chart.js" "charts.js"
        "columns.js" "dom.js" "find.js" "links.js" "main.js" "map.js" "marks.js" "paint.js"
        "player.js" "players.js" "profile.js" "scene.js" "slider.js" "state.js" "status.js";
};

type Content = (&'static str, Bytes);
type Refusal = (StatusCode, Cow<'static, str>);

pub(super) struct Routes {
    pub(super) hosts: Hosts,
    pub(super) questions: SyncSender<Request>,
    pub(super) patience: Patience,
}

struct Query<'a>(&'a str);

impl Routes {
    pub(super) async fn respond(&self, request: Parts, own: SocketAddr) -> Response<Full<Bytes>> {
        let (status, (kind, body)) = match self.content(&request, own).await {
            Ok(content) => (StatusCode::OK, content),
            Err((status, why)) => (status, (TEXT, format!("{why}\n").into())),
        };
        let mut response = Response::new(Full::new(body));
        *response.status_mut() = status;
        let headers = HEADERS.into_iter().chain([(header::CONTENT_TYPE, kind)]);
        let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(headers);
        response
    }

    async fn content(&self, request: &Parts, own: SocketAddr) -> Result<Content, Refusal> {
        self.admit(request, own)?;
        let (path, query) = (request.uri.path(), Query(request.uri.query().unwrap_or_default()));
        let search = (path == "/api/find").then(|| query.search()).transpose()?;
        let question = match path {
            "/api/overview" => Question::Overview(query.number("from")?.unwrap_or(0)),
            "/api/players" => Question::Players,
            _ if let Some(search) = &search => Question::Map(search.words.clone()),
            "/api/map" => Question::Map(Words::default()),
            "/api/actor" => Question::Actor(query.actor()?),
            "/api/profile" => Question::Profile,
            "/metrics" => Question::Metrics,
            _ => return file(path),
        };
        // Another site could not read the answer, but it could make the server work for it.
        let site = request.headers.get("sec-fetch-site");
        if path != "/metrics" && site.is_some_and(|site| site != "same-origin" && site != "none") {
            return Err((StatusCode::FORBIDDEN, "only the inspector's own page may ask".into()));
        }
        let (kind, body) = match self.ask(question, &query).await? {
            Answer::Json(encode) => (JSON, encode()),
            Answer::Map(map) => match search {
                Some(search) => (JSON, serde_json::to_vec(&search.run(&map))),
                None => ("application/octet-stream", map.encode()),
            },
            Answer::Failure(why) => return Err((StatusCode::UNPROCESSABLE_ENTITY, why.into())),
            Answer::Metrics(metrics) => {
                ("text/plain; version=0.0.4; charset=utf-8", Ok(metrics.to_string().into()))
            }
        };
        let failed =
            |why: serde_json::Error| (StatusCode::INTERNAL_SERVER_ERROR, why.to_string().into());
        Ok((kind, body.map_err(failed)?.into()))
    }

    fn admit(&self, request: &Parts, own: SocketAddr) -> Result<(), Refusal> {
        let is_ours = |host: &str| self.hosts.has(host, own);
        let mut hosts = request.headers.get_all(header::HOST).iter();
        let host = hosts.next().filter(|_| hosts.next().is_none());
        let target = request.uri.authority();
        if !host.is_some_and(|host| host.to_str().is_ok_and(is_ours))
            || target.is_some_and(|target| !is_ours(target.as_str()))
        {
            let why = "that Host is not this inspector's: use its address, or allow the name with \
                `Inspector::allow_host` or --inspect-host";
            return Err((StatusCode::FORBIDDEN, why.into()));
        }
        match request.method {
            Method::GET | Method::HEAD => Ok(()),
            _ => Err((StatusCode::METHOD_NOT_ALLOWED, "the inspector is read-only".into())),
        }
    }

    async fn ask(&self, question: Question, query: &Query<'_>) -> Result<Answer, Refusal> {
        let (reply, answer) = oneshot::channel();
        let (player, tick) = (query.number("player")?.map(PlayerId::new), query.number("tick")?);
        let unanswered = || (StatusCode::SERVICE_UNAVAILABLE, self.patience.complaint.into());
        self.questions
            .try_send(Request { question, player, tick, reply })
            .map_err(|_| unanswered())?;
        let answer = tokio::time::timeout(self.patience.time, answer).await;
        answer.ok().and_then(Result::ok).ok_or_else(unanswered)
    }
}

fn file(path: &str) -> Result<Content, Refusal> {
    let name = path.strip_prefix('/').map(|name| if name.is_empty() { "index.html" } else { name });
    let found = FILES.iter().find(|file| Some(file.0) == name);
    let (_, kind, text) = found.ok_or((StatusCode::NOT_FOUND, "there is no such page".into()))?;
    Ok((kind, Bytes::from_static(text.as_bytes())))
}

impl Query<'_> {
    fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        form_urlencoded::parse(self.0.as_bytes()).find(|pair| pair.0 == key).map(|pair| pair.1)
    }

    fn number(&self, key: &str) -> Result<Option<u64>, Refusal> {
        self.text(key).map(|text| text.parse().map_err(|_| not_a_number(key))).transpose()
    }

    fn actor(&self) -> Result<ActorId, Refusal> {
        let why = "`id` must be a whole number, or an id as the page shows it, such as 12v1";
        self.text("id").and_then(|text| parse_actor(&text)).ok_or_else(|| bad_request(why))
    }

    fn search(&self) -> Result<Search, Refusal> {
        let too_long = || bad_request(format!("a search has {MOST_WORDS} words at most"));
        let unknown = || bad_request("`only` must be held, waiting or predicted");
        Ok(Search {
            words: Words::new(&self.text("text").unwrap_or_default()).ok_or_else(too_long)?,
            player: self.number("player")?.map(PlayerId::new),
            only: self.text("only").map(|of| Filter::named(&of).ok_or_else(unknown)).transpose()?,
            skip: self.number("skip")?.unwrap_or(0).try_into().unwrap_or(usize::MAX),
        })
    }
}

fn bad_request(why: impl Into<Cow<'static, str>>) -> Refusal {
    (StatusCode::BAD_REQUEST, why.into())
}

fn not_a_number(key: &str) -> Refusal {
    bad_request(format!("`{key}` must be a whole number"))
}
