//! The UDP socket and QUIC's timers.

use crate::Credentials;
use anyhow::{Context, Result};
use sinkward_protocol::IDLE_TIMEOUT;
use socket2::{Domain, Socket, Type};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

const KEEP_ALIVE: Duration = Duration::from_millis(500);
/// A batch of many games overflows the usual 208 KiB, and each loss stalls the round.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// Loopback carries far larger packets than a network does. Ten of these fit one system call.
const LOOPBACK_MTU: u16 = 6000;

/// Where to bind. Port 0 means any free one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listen {
    At(SocketAddr),
    /// This port on every interface, with IPv6 too where the machine has it.
    Port(u16),
}

impl Listen {
    /// A free port that only this machine can reach.
    pub const LOOPBACK: Self = Self::At(SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0));

    /// A port for a party that works with the coordinator at `HOST:PORT`. If that is a loopback
    /// address, the run is on this machine, and no other machine may reach the port.
    pub fn beside(coordinator: &str, port: u16) -> Self {
        let host = coordinator.rsplit_once(':').map_or("", |(host, _)| host);
        // A machine's own name often resolves to loopback there, so no other name counts.
        let named = host.eq_ignore_ascii_case("localhost").then_some(Ipv4Addr::LOCALHOST.into());
        let written =
            coordinator.parse().ok().map(|address: SocketAddr| address.ip().to_canonical());
        match named.or(written).filter(IpAddr::is_loopback) {
            Some(ip) => Self::At(SocketAddr::new(ip, port)),
            None => Self::Port(port),
        }
    }
}

pub(super) fn open(credentials: &Credentials, listen: Listen) -> Result<quinn::Endpoint> {
    let mut transport = quinn::TransportConfig::default();
    transport
        .max_idle_timeout(Some(IDLE_TIMEOUT.try_into()?))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .initial_rtt(Duration::from_millis(50))
        .max_concurrent_bidi_streams(1u8.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None);
    let mut config = quinn::EndpointConfig::default();
    if matches!(listen, Listen::At(address) if address.ip().is_loopback()) {
        let mut acks = quinn::AckFrequencyConfig::default();
        acks.ack_eliciting_threshold(10u8.into());
        transport
            .initial_mtu(LOOPBACK_MTU)
            .mtu_discovery_config(None)
            .ack_frequency_config(Some(acks));
        config.max_udp_payload_size(LOOPBACK_MTU)?;
    }
    let transport = Arc::new(transport);
    let (mut server, mut client) = credentials.quic_configs()?;
    server
        .transport_config(transport.clone())
        .max_incoming(1024)
        .incoming_buffer_size_total(8 << 20);
    client.transport_config(transport);

    let (socket, place) = match listen {
        Listen::At(address) => (bind(address), address.to_string()),
        Listen::Port(port) => {
            let both = bind((Ipv6Addr::UNSPECIFIED, port).into());
            (both.or_else(|_| bind((Ipv4Addr::UNSPECIFIED, port).into())), format!("port {port}"))
        }
    };
    let socket = socket.with_context(|| format!("cannot listen on UDP {place}"))?;
    let runtime = Arc::new(quinn::TokioRuntime);
    let mut endpoint = quinn::Endpoint::new(config, Some(server), socket, runtime)?;
    endpoint.set_default_client_config(client);
    Ok(endpoint)
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // Some systems refuse a size past their cap, and smaller buffers only cost speed.
    _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
    socket.bind(&address.into())?;
    Ok(socket.into())
}
