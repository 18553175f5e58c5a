//! The live page. It shows every agent's rewards, so every request needs the token in its address.
//!
//! The server only passes requests to the run, which answers between rounds. So a browser that
//! stalls never holds the run up.

mod server;

use anyhow::Result;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{Method, Response, StatusCode};
use sinkward_coordinator::run::{PageRequest, Request};
use sinkward_numbers::random;
use sinkward_settings::bad_input;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::mpsc::{Receiver, Sender, channel};

const MAX_BODY_BYTES: usize = 16 << 10;
const HEADERS: [(&str, &str); 4] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];
const FILES: [(&str, &str, &str); 5] = [
    ("", "text/html; charset=utf-8", include_str!("page.html")),
    ("page.css", "text/css", include_str!("page.css")),
    ("page.js", "text/javascript", include_str!("page.js")),
    ("faults.js", "text/javascript", include_str!("faults.js")),
    ("draw.js", "text/javascript", include_str!("draw.js")),
];

#[derive(Clone)]
struct Gate {
    bound: SocketAddr,
    token: String,
    run: Sender<Request>,
}

/// Serves the page at `address` until the process ends. Returns the page's full address, and the
/// requests that the run must answer.
pub fn serve(address: SocketAddr) -> Result<(String, Receiver<Request>)> {
    let listener = TcpListener::bind(address).map_err(|error| {
        bad_input!("--watch cannot listen on {address}: {error}; choose another address")
    })?;
    let bound = listener.local_addr()?;
    let ((run, requests), token) =
        (channel(), format!("{:016x}{:016x}", random::unique()?, random::unique()?));
    if !bound.ip().is_loopback() {
        tracing::warn!(
            "the page is open to the network without encryption; `ssh -L` to a loopback port is safer"
        );
    }
    let (page, gate) = (format!("http://{bound}/{token}/"), Gate { bound, token, run });
    server::spawn(listener, move |request| gate.clone().answer(request))?;
    Ok((page, requests))
}

impl Gate {
    async fn answer(self, request: hyper::Request<Incoming>) -> Response<String> {
        let (status, kind, body) = match self.content(request).await {
            Ok((kind, body)) => (200, kind, body),
            Err((status, reason)) => (status, "text/plain; charset=utf-8", reason),
        };
        let mut response = Response::new(body);
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn content(
        &self,
        request: hyper::Request<Incoming>,
    ) -> Result<(&'static str, String), (u16, String)> {
        let (request, body) = request.into_parts();
        let header = |name: &str| Some(request.headers.get(name)?.to_str().unwrap_or_default());
        let host = header("Host")
            .filter(|host| self.is_own_host(host))
            .ok_or((403, "this is not the page's host".into()))?;
        if header("Origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((403, "another site may not use this page".into()));
        }
        let path = request.uri.path().strip_prefix('/').and_then(|path| path.split_once('/'));
        let (_, name) = path
            .filter(|(token, _)| self.is_token(token))
            .ok_or((403, "use the whole address that Sinkward printed".into()))?;
        match (request.method, FILES.iter().find(|file| file.0 == name)) {
            (Method::GET, Some(&(_, kind, text))) => Ok((kind, text.into())),
            (Method::POST, None) if name == "steer" => {
                let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
                let body = body.map_err(|error| (413, error.to_string()))?.to_bytes();
                let steer: PageRequest =
                    serde_json::from_slice(&body).map_err(|error| (400, error.to_string()))?;
                let (answer, answered) = tokio::sync::oneshot::channel();
                _ = self.run.send(Request(steer, Box::new(|json| _ = answer.send(json))));
                let answer = answered.await.map_err(|_| (410, "the run is over".into()))?;
                answer.map(|json| ("application/json", json)).map_err(|refusal| (400, refusal))
            }
            _ => Err((404, "there is no such page".into())),
        }
    }

    /// A name other than localhost could be made to point here by any site. The port is not
    /// checked, since `ssh -L` may use another.
    fn is_own_host(&self, host: &str) -> bool {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        let ip = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name == "localhost"
            || ip.is_ok_and(|ip| {
                ip.is_loopback() || ip == self.bound.ip() || self.bound.ip().is_unspecified()
            })
    }

    /// Takes as long wherever the first wrong character is.
    fn is_token(&self, given: &str) -> bool {
        given.len() == self.token.len()
            && given
                .bytes()
                .zip(self.token.bytes())
                .fold(0, |wrong, (one, other)| wrong | (one ^ other))
                == 0
    }
}
