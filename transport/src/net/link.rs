//! One authenticated link: a QUIC connection with a single stream of frames each way.

use super::{Event, Greeting, Inbound, Shared, explain};
use anyhow::{Result, ensure};
use bytes::Bytes;
use quinn::{Connection, RecvStream, SendStream};
use sinkward_protocol::{Party, frame};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::sync::mpsc;

/// Play is in lock step, so this many unsent frames mean that the other side has stopped reading.
const MAX_QUEUED_FRAMES: usize = 64;

/// Names a link within one party. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(u64);

pub(super) struct Link {
    pub id: LinkId,
    connection: Connection,
    outbox: mpsc::Sender<Bytes>,
}

impl Link {
    pub fn address(&self) -> SocketAddr {
        plain_address(self.connection.remote_address())
    }

    pub fn round_trip(&self) -> Duration {
        self.connection.rtt()
    }

    /// Returns false if the queue is full.
    pub fn queue(&self, frame: Bytes) -> bool {
        !matches!(self.outbox.try_send(frame), Err(mpsc::error::TrySendError::Full(_)))
    }

    pub fn close(&self, reason: &str) {
        close(&self.connection, reason);
    }
}

/// An IPv4 address as itself, not in the form in which an IPv6 socket reports it.
pub(super) fn plain_address(mut address: SocketAddr) -> SocketAddr {
    if address.ip().to_canonical().is_ipv4() {
        address.set_ip(address.ip().to_canonical());
    }
    address
}

pub(super) fn close(connection: &Connection, reason: &str) {
    connection.close(0u8.into(), reason.as_bytes());
}

/// Hands a greeted connection to the party, and starts moving its frames.
pub(super) async fn start(
    shared: Arc<Shared>,
    connection: Connection,
    (mut send, mut receive): (SendStream, RecvStream),
    greeting: Greeting,
) {
    let id = LinkId(shared.links_made.fetch_add(1, Ordering::Relaxed));
    let (outbox, mut queued) = mpsc::channel::<Bytes>(MAX_QUEUED_FRAMES);
    let from = greeting.from.clone();
    let link = Link { id, connection: connection.clone(), outbox };
    if shared.inbox.send(Inbound::Link(Box::new((link, greeting)))).await.is_err() {
        return;
    }
    tokio::spawn(async move {
        while let Some(frame) = queued.recv().await {
            if send.write_chunk(frame).await.is_err() {
                break;
            }
        }
    });
    tokio::spawn(async move {
        let limit = || match from {
            Party::Coordinator => frame::MAX_BYTES,
            Party::Operator => frame::SMALL_BYTES,
            Party::Agent(_) => shared.agent_frame_limit.load(Ordering::Relaxed),
        };
        let error = loop {
            match read_frame(&mut receive, limit).await {
                Ok(body) => _ = shared.inbox.send(Inbound::Event(Event::Frame(id, body))).await,
                Err(error) => break error,
            }
        };
        let reason = explain::failure(&connection, &error);
        close(&connection, &reason);
        _ = shared.inbox.send(Inbound::Event(Event::Down(id, reason))).await;
    });
}

/// Reads one frame's body. The limit is asked for once the length is known, and before allocating.
pub(super) async fn read_frame(
    stream: &mut RecvStream,
    limit: impl Fn() -> usize,
) -> Result<Vec<u8>> {
    let mut header = [0; frame::HEADER_BYTES];
    stream.read_exact(&mut header).await?;
    let (length, limit) = (u32::from_le_bytes(header) as usize, limit());
    ensure!(length <= limit, "a frame of {length} bytes is past the limit of {limit}");
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok(body)
}
