//! record.bin: every joint action of a run, and who was absent.
//!
//! After the header come blocks: a little-endian `u32` length and that many bytes of zlib.
//! Unpacked and joined, they hold for each step the byte 0, or the byte 2, the number of absent agents
//! and their ids, each a little-endian `u16`; then a byte for each decider of each game that played.
//! Format 1 had the byte 1 and the absent agents as the bits of a little-endian `u64`. A run of
//! format 1 that is resumed keeps its header, so either kind of step is read under either header.

use anyhow::{Result, ensure};
use flate2::Compression;
use sinkward_protocol::AgentSet;
use std::io::{BufRead, Read, Write};

pub(super) const HEADER: &[u8] = b"sinkward record 2\n";
const HEADER_1: &[u8] = b"sinkward record 1\n";
/// Steps are packed into a block once they take this much.
pub(super) const BLOCK_BYTES: usize = 1 << 18;
/// A block ends with a whole step, and the limit on a run's memory keeps a step below this.
const MAX_BLOCK_BYTES: u64 = 260 << 20;

#[inline]
pub(super) fn begin_step(steps: &mut Vec<u8>, absent: &AgentSet) {
    steps.push(if absent.is_empty() { 0 } else { 2 });
    if !absent.is_empty() {
        steps.extend(
            [absent.len()]
                .into_iter()
                .chain(absent.iter())
                .flat_map(|number| (number as u16).to_le_bytes()),
        );
    }
}

pub(super) fn pack(steps: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::ZlibEncoder::new(vec![0; 4], Compression::fast());
    encoder.write_all(steps)?;
    let mut block = encoder.finish()?;
    let length = block.len() as u32 - 4;
    block[..4].copy_from_slice(&length.to_le_bytes());
    Ok(block)
}

pub(super) struct Reader<R> {
    file: R,
    block: Vec<u8>,
    position: usize,
}

impl<R: BufRead> Reader<R> {
    pub fn new(mut file: R) -> Result<Self> {
        let mut header = [0; HEADER.len()];
        ensure!(
            file.read_exact(&mut header).is_ok() && [HEADER, HEADER_1].contains(&&header[..]),
            "it is not a record of format 1 or 2"
        );
        Ok(Self { file, block: Vec::new(), position: 0 })
    }

    pub fn is_at_end(&mut self) -> Result<bool> {
        while self.position == self.block.len() && !self.file.fill_buf()?.is_empty() {
            let mut length = [0; 4];
            self.file.read_exact(&mut length)?;
            let mut packed = self.file.by_ref().take(u32::from_le_bytes(length).into());
            self.block.clear();
            self.position = 0;
            flate2::bufread::ZlibDecoder::new(&mut packed)
                .take(MAX_BLOCK_BYTES)
                .read_to_end(&mut self.block)?;
            ensure!(packed.limit() == 0, "a block has the wrong length");
        }
        Ok(self.position == self.block.len())
    }

    /// The set of agents absent in the next step.
    pub fn begin_step(&mut self) -> Result<AgentSet> {
        ensure!(!self.is_at_end()?, "it ends before the run does");
        match self.next()? {
            [0] => Ok(AgentSet::default()),
            [1] => Ok(AgentSet::from_bits(u64::from_le_bytes(self.next()?))),
            [2] => (0..u16::from_le_bytes(self.next()?))
                .map(|_| Ok(usize::from(u16::from_le_bytes(self.next()?))))
                .collect(),
            _ => anyhow::bail!("a step is malformed"),
        }
    }

    fn next<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    /// The next bytes of the current step.
    pub fn fill(&mut self, into: &mut [u8]) -> Result<()> {
        let bytes = self.block.get(self.position..self.position + into.len());
        into.copy_from_slice(bytes.ok_or_else(|| anyhow::anyhow!("a step is cut short"))?);
        self.position += into.len();
        Ok(())
    }
}
