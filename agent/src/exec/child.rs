//! The child process: one line out and one line back, within a deadline.

use super::Exec;
use crate::tail::Tail;
use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sinkward_settings::bad_input;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

const MAX_LINE_BYTES: u64 = 256 << 20;
const MAX_WAIT_SLICE: Duration = Duration::from_millis(100);

pub(super) struct Child {
    name: String,
    timeout: Duration,
    process: std::process::Child,
    stderr: Tail,
    /// To and from the thread that does the blocking reads and writes.
    questions: Sender<Vec<u8>>,
    answers: Receiver<io::Result<Vec<u8>>>,
}

impl Child {
    pub fn spawn(exec: &Exec) -> Result<Self> {
        let (name, folder) = (exec.command.join(" "), exec.folder.clone().unwrap_or_default());
        let program = &exec.command[0];
        // Whether a relative program is found from the new folder differs between systems.
        let mut command = Command::new(if program.contains('/') {
            std::path::absolute(folder.join(program))?
        } else {
            program.into()
        });
        command
            .args(&exec.command[1..])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // Ctrl-C then reaches only the agent, which still needs the child for a last checkpoint.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        end_with_this_thread(&mut command);

        let ((questions, asked), (answer, answers), (spawned, born)) =
            (channel::<Vec<u8>>(), channel(), channel());
        std::thread::spawn(move || {
            let mut process = command.spawn();
            let pipes = process
                .as_mut()
                .ok()
                .and_then(|process| process.stdin.take().zip(process.stdout.take()));
            _ = spawned.send(process);
            let Some((mut stdin, stdout)) = pipes else { return };
            let mut stdout = BufReader::with_capacity(1 << 16, stdout);
            for mut line in asked {
                let written = stdin.write_all(&line);
                line.clear();
                _ = answer.send(
                    written
                        .and_then(|()| {
                            stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)
                        })
                        .map(|_| line),
                );
            }
        });
        let mut process = born.recv()?.map_err(|error| {
            bad_input!(
                "cannot start the learner `{name}` in {}: {error}; check its command",
                folder.display()
            )
        })?;
        let (stream, label) =
            (process.stderr.take().ok_or_else(|| anyhow!("no standard error"))?, name.clone());
        let stderr = Tail::follow(stream, move |line| tracing::debug!("{label}: {line}"));
        Ok(Self { name, timeout: exec.timeout, process, stderr, questions, answers })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        let mut line = serde_json::to_vec(question)?;
        line.push(b'\n');
        _ = self.questions.send(line);
        match self.next_answer() {
            Ok(Ok(line)) if !line.is_empty() => serde_json::from_slice(&line).map_err(|error| {
                let start: String = String::from_utf8_lossy(&line[..line.len().min(200)]).trim_end().into();
                self.fail(&format!("printed {start:?}, which is not the answer expected ({error}); print anything else to stderr"))
            }),
            Err(RecvTimeoutError::Timeout) => {
                Err(self.fail(&format!("gave no answer in {:?}; flush its output after each line, or raise its `timeout`: `resume` and `sweep` go on with --set agent.NAME.learner.timeout=5m", self.timeout)))
            }
            _ => {
                let status = self.exit_status().map_or("it closed its output".into(), |status| status.to_string());
                Err(self.fail(&format!("ended without answering ({status})")))
            }
        }
    }

    /// Waits in slices, so that time in which this process was suspended counts as one slice.
    fn next_answer(&self) -> Result<io::Result<Vec<u8>>, RecvTimeoutError> {
        let mut left = self.timeout;
        loop {
            let slice = left.min(self.timeout / 10).min(MAX_WAIT_SLICE);
            left -= slice;
            match self.answers.recv_timeout(slice) {
                Err(RecvTimeoutError::Timeout) if !left.is_zero() => {}
                answer => return answer,
            }
        }
    }

    /// A process closes its output a moment before it has ended.
    fn exit_status(&mut self) -> Option<ExitStatus> {
        (0..100).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            self.process.try_wait().ok().flatten()
        })
    }

    /// Ends the child and whatever it has started, which no Ctrl-C reaches.
    fn kill(&mut self) {
        // Once the child has been waited for, its id may belong to another process.
        #[cfg(unix)]
        if let Ok(None) = self.process.try_wait() {
            // SAFETY: `killpg` takes no pointers, and the child leads a group of its own.
            unsafe { libc::killpg(self.process.id() as libc::pid_t, libc::SIGKILL) };
        }
        _ = self.process.kill();
    }

    /// Ends the child, and says what it did wrong and what it wrote to its standard error.
    pub fn fail(&mut self, what: &str) -> anyhow::Error {
        self.kill();
        let stderr = self.stderr.text();
        let stderr = if stderr.is_empty() {
            "It wrote nothing to stderr.".into()
        } else {
            format!("Its stderr ends:{stderr}")
        };
        anyhow!("the learner `{}` {what}. {stderr}", self.name)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        _ = self.process.wait();
    }
}

/// A child that reads its input ends with the agent anyway. This also ends one that has hung.
#[cfg(target_os = "linux")]
fn end_with_this_thread(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    let die_with_parent = || {
        // SAFETY: this option of prctl takes a signal number and touches no memory.
        let failed = unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) } != 0;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(die_with_parent) };
}

#[cfg(not(target_os = "linux"))]
fn end_with_this_thread(_: &mut Command) {}
