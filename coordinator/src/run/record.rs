//! record.bin: every joint action of a run, and who was absent.
//!
//! After the header come blocks: a little-endian `u32` length and that many bytes of zlib.
//! Unpacked and joined, they hold for each step the byte 0, or the byte 1 and the set of absent
//! agents as a little-endian `u64`; then a byte for each agent of each game that played.

use anyhow::{Result, ensure};
use flate2::Compression;
use std::io::{BufRead, Read, Write};

pub(super) const HEADER: &[u8] = b"sinkward record 1\n";
/// Steps are packed into a block once they take this much.
pub(super) const BLOCK_BYTES: usize = 1 << 18;
/// A block ends with a whole step, and the largest step is of 100,000 games of 64 agents.
const MAX_BLOCK_BYTES: u64 = 8 << 20;

pub(super) fn begin_step(steps: &mut Vec<u8>, absent: u64) {
    steps.push((absent != 0).into());
    if absent != 0 {
        steps.extend(absent.to_le_bytes());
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
            file.read_exact(&mut header).is_ok() && header == HEADER,
            "it is not a record of format 1"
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
    pub fn begin_step(&mut self) -> Result<u64> {
        ensure!(!self.is_at_end()?, "it ends before the run does");
        let (mut flag, mut absent) = ([0], [0; 8]);
        self.fill(&mut flag)?;
        ensure!(flag[0] <= 1, "a step is malformed");
        self.fill(&mut absent[..8 * usize::from(flag[0])])?;
        Ok(u64::from_le_bytes(absent))
    }

    /// The next bytes of the current step.
    pub fn fill(&mut self, into: &mut [u8]) -> Result<()> {
        let bytes = self.block.get(self.position..self.position + into.len());
        into.copy_from_slice(bytes.ok_or_else(|| anyhow::anyhow!("a step is cut short"))?);
        self.position += into.len();
        Ok(())
    }
}
