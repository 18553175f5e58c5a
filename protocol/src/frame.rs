//! A frame is a little-endian `u32` length and that many bytes of bincode.

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The longest frame from a coordinator. Other parties are held to less.
pub const MAX_BYTES: usize = 64 << 20;
/// The longest frame that carries no games.
pub const SMALL_BYTES: usize = 64 << 10;
/// The bytes of the length in front of a frame.
pub const HEADER_BYTES: usize = 4;

/// A message with its length in front.
pub fn encode(message: &impl Serialize) -> Result<Bytes> {
    let mut bytes = Vec::with_capacity(128);
    bytes.extend([0; HEADER_BYTES]);
    bincode::serde::encode_into_std_write(message, &mut bytes, bincode::config::standard())?;
    let length = bytes.len() - HEADER_BYTES;
    ensure!(
        length <= MAX_BYTES,
        "a message of {length} bytes is past the limit of {} MiB; play fewer games",
        MAX_BYTES >> 20
    );
    bytes[..HEADER_BYTES].copy_from_slice(&(length as u32).to_le_bytes());
    Ok(bytes.into())
}

/// The message in a frame's body. Any other bytes are an error, never a panic.
pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let (message, used) = decode_start(body)?;
    ensure!(used == body.len(), "a malformed frame: bytes follow the message");
    Ok(message)
}

/// The value at the start of a body, and the bytes that it took.
pub fn decode_start<T: DeserializeOwned>(body: &[u8]) -> Result<(T, usize)> {
    // The limit counts decoded bytes, and a one-byte integer may decode to eight.
    let config = bincode::config::standard().with_limit::<{ 8 * MAX_BYTES }>();
    bincode::serde::borrow_decode_from_slice(body, config)
        .map_err(|error| anyhow!("a malformed frame: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Reply, ToAgent, ToCoordinator};

    #[test]
    fn a_reply_has_the_bytes_that_the_docs_give() {
        let reply = Reply { epoch: 7, step: 300, actions: vec![3, 0], ..Reply::default() };
        let message = ToCoordinator::Reply(reply);
        let frame = encode(&message).unwrap();
        assert_eq!(frame[..], [10, 0, 0, 0, 0, 7, 251, 44, 1, 2, 3, 0, 0, 0]);
        assert_eq!(decode::<ToCoordinator>(&frame[HEADER_BYTES..]).unwrap(), message);
    }

    #[test]
    fn trailing_bytes_and_huge_claims_are_errors() {
        assert!(decode::<ToAgent>(&[4, 0]).is_ok());
        assert!(decode::<ToAgent>(&[4, 0, 0]).is_err());
        let huge = [253, 255, 255, 255, 255, 255, 255, 255, 127];
        assert!(decode::<String>(&huge).is_err());
        assert!(decode::<Vec<u64>>(&huge).is_err());
    }
}
