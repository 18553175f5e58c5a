//! The live page. It shows every agent's rewards, so every request needs the token in its address.
//!
//! The server's threads only pass requests to the run, which answers between rounds. So a browser
//! that stalls holds up one of those threads, and never the run.

use anyhow::{Result, anyhow};
use sinkward_base::{bad_input, random};
use sinkward_coordinator::run::{Request, Steer};
use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::sync::mpsc::{Receiver, Sender, channel};
use tiny_http::{Header, Method, Response, Server};

const MAX_BODY_BYTES: u64 = 16 << 10;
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
    let server = Server::http(address).map_err(|error| {
        bad_input!("--watch cannot listen on {address}: {error}; choose another address")
    })?;
    let bound = server.server_addr().to_ip().ok_or_else(|| anyhow!("the page has no address"))?;
    let ((run, requests), token) =
        (channel(), format!("{:016x}{:016x}", random::unique()?, random::unique()?));
    if !bound.ip().is_loopback() {
        tracing::warn!(
            "the page is open to the network without encryption; `ssh -L` to a loopback port is safer"
        );
    }
    let (page, gate) = (format!("http://{bound}/{token}/"), Gate { bound, token, run });
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let gate = gate.clone();
            _ = std::thread::Builder::new().spawn(move || gate.answer(request));
        }
    });
    Ok((page, requests))
}

impl Gate {
    fn answer(&self, mut request: tiny_http::Request) {
        let (status, kind, body) = match self.content(&mut request) {
            Ok((kind, body)) => (200, kind, body),
            Err((status, reason)) => (status, "text/plain; charset=utf-8", reason),
        };
        let headers = HEADERS
            .iter()
            .copied()
            .chain([("Content-Type", kind)])
            .flat_map(|(name, value)| Header::from_bytes(name, value));
        _ = request.respond(
            headers
                .fold(Response::from_string(body).with_status_code(status), Response::with_header),
        );
    }

    fn content(
        &self,
        request: &mut tiny_http::Request,
    ) -> Result<(&'static str, String), (u16, String)> {
        let header = |name: &'static str| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        let host = header("Host")
            .filter(|host| self.is_own_host(host))
            .ok_or((403, "this is not the page's host".into()))?;
        if header("Origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((403, "another site may not use this page".into()));
        }
        let path = request.url().strip_prefix('/').and_then(|path| path.split_once('/'));
        let (_, name) = path
            .filter(|(token, _)| self.is_token(token))
            .ok_or((403, "use the whole address that Sinkward printed".into()))?;
        match (request.method(), FILES.iter().find(|file| file.0 == name)) {
            (Method::Get, Some(&(_, kind, text))) => Ok((kind, text.into())),
            (Method::Post, None) if name == "steer" => {
                let steer: Steer =
                    serde_json::from_reader(request.as_reader().take(MAX_BODY_BYTES))
                        .map_err(|error| (400, error.to_string()))?;
                let (answer, answered) = channel();
                _ = self.run.send(Request(steer, answer));
                let answer = answered.recv().map_err(|_| (410, "the run is over".into()))?;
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
