use http_body_util::Full;
use hyper::body::Bytes;
use hyper::server::conn::http1;
use hyper::{Response, StatusCode, Uri, header, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::collections::HashMap;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};
use walkdir::WalkDir;

type Answer = Box<dyn Fn(&str) -> String + Send + Sync>;

/// Files that are read once, and texts that are made for each request.
#[derive(Default)]
pub struct Site {
    files: HashMap<String, Bytes>,
    answers: HashMap<&'static str, Answer>,
}

impl Site {
    /// Adds all that is in a folder.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> io::Result<Self> {
        for entry in WalkDir::new(&folder) {
            let path = entry?.into_path();
            if let Some(name) = path.strip_prefix(&folder).ok().filter(|_| path.is_file()) {
                let name = name.iter().map(|part| format!("/{}", part.display()));
                self.files.insert(name.collect(), fs::read(&path)?.into());
            }
        }
        Ok(self)
    }

    /// Answers at a path with what a function makes of the query.
    pub fn text(
        mut self,
        path: &'static str,
        answer: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Self {
        self.answers.insert(path, Box::new(answer));
        self
    }

    /// Serves on another thread, until the program ends.
    pub fn serve(self, listener: TcpListener) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        thread::Builder::new()
            .spawn(move || runtime.block_on(Arc::new(self).accept(listener)))
            .map(drop)
    }

    async fn accept(self: Arc<Self>, listener: tokio::net::TcpListener) {
        loop {
            let (Ok((stream, _)), site) = (listener.accept().await, self.clone()) else {
                // Most likely there is no file descriptor to spare.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let service =
                service_fn(move |request| std::future::ready(site.respond(request.uri())));
            let mut http = http1::Builder::new();
            tokio::spawn(
                http.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
            );
        }
    }

    fn respond(&self, uri: &Uri) -> hyper::http::Result<Response<Full<Bytes>>> {
        let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
        let made =
            self.answers.get(path).map(|answer| answer(uri.query().unwrap_or_default()).into());
        let body = made.or_else(|| self.files.get(path).cloned());
        let kind = match path.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("js") => "text/javascript",
            Some("wasm") => "application/wasm",
            _ => "text/plain; charset=utf-8",
        };
        let status = if body.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
        let response = Response::builder().status(status).header(header::CONTENT_TYPE, kind);
        response.header(header::CACHE_CONTROL, "no-store").body(body.unwrap_or_default().into())
    }
}
