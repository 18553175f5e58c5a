//! The last lines that a child process wrote to its standard error, for saying why it failed.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const LINES: usize = 20;
const LINE_BYTES: u64 = 4096;

pub struct Tail {
    lines: Arc<Mutex<VecDeque<String>>>,
    ended: Receiver<()>,
}

impl Tail {
    /// Reads `stream` to its end on another thread, showing each line to `see`.
    pub fn follow(stream: impl Read + Send + 'static, see: impl Fn(&str) + Send + 'static) -> Self {
        let (lines, (ends, ended)) = (Arc::new(Mutex::new(VecDeque::new())), channel::<()>());
        let kept = lines.clone();
        std::thread::spawn(move || {
            let (mut reader, mut bytes) = (BufReader::new(stream), Vec::new());
            while reader
                .by_ref()
                .take(LINE_BYTES)
                .read_until(b'\n', &mut bytes)
                .is_ok_and(|read| read > 0)
            {
                let line =
                    String::from_utf8_lossy(&std::mem::take(&mut bytes)).trim_end().to_owned();
                see(&line);
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                if kept.len() == LINES {
                    kept.pop_front();
                }
                kept.push_back(line);
            }
            drop(ends);
        });
        Self { lines, ended }
    }

    /// The lines, each indented on a line of its own. Call it once the child has ended.
    pub fn text(&self) -> String {
        // A grandchild may hold the stream open, so the wait for its end is bounded.
        _ = self.ended.recv_timeout(Duration::from_millis(500));
        self.lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .map(|line| format!("\n  {line}"))
            .collect()
    }
}
