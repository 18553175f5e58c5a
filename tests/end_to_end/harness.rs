//! A folder to work in, processes that end with their test, and waiting for conditions.

use serde_json::Value;
use std::collections::HashMap;
use std::fs::{self, File};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub const SINKWARD: &str = env!("CARGO_BIN_EXE_sinkward");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Two ParetoQ agents for 1,000 rounds, with a checkpoint every 40 and delayed messages in it.
pub const PAIR: &str = "
games = 3
episodes = 5
max_rounds = 200
trace = [1]
battery.capacity = 100
end.when = 'horizon'
recovery.checkpoint_rounds = 40
agent = [
    { name = 'a', sensors = 12, learner = 'pareto-q' },
    { name = 'b', sensors = 12, learner = 'pareto-q' },
]
fault = [{ kind = 'peer-delay', rounds = 3, jitter = 2, from = 30, until = 50, every = 60 }]
";

/// A pace at which `PAIR` lasts long enough to be disturbed.
pub const SLOWLY: &str = "--pace 200";

pub fn wait_for<T>(what: impl Fn() -> String, mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {}", what());
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(|| what.into(), || holds().then_some(()));
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_has_all(text: &str, wanted: &[&str]) {
    for each in wanted {
        assert_has(text, each);
    }
}

pub fn free_port() -> u16 {
    UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn signal(process: u32, signal: libc::c_int) {
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(process as libc::pid_t, signal) }, 0);
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    logs: AtomicUsize,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), logs: AtomicUsize::new(0) }
    }

    /// With this text as scenario.toml.
    pub fn with(scenario: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("scenario.toml", scenario);
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert_has(&text, from);
        self.write(name, text.replace(from, to));
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// Starts a command line, in which the word `sinkward` is the binary under test.
    pub fn start(&self, line: &str) -> Running {
        let words = shlex::split(line).unwrap();
        let mut words = words.iter().map(|word| if word == "sinkward" { SINKWARD } else { word });
        let number = self.logs.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] = ["out", "err"].map(|end| self.path(format!(".{number}.{end}")));
        let child = Command::new(words.next().unwrap())
            .args(words)
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn();
        let child = child.unwrap_or_else(|error| panic!("{line}: {error}"));
        Running { child, line: line.into(), stdout, stderr }
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.start(line).succeeds()
    }

    /// What a command prints, if it succeeds.
    pub fn attempt(&self, line: &str) -> Option<String> {
        let mut running = self.start(line);
        (running.exit_code() == Some(0)).then(|| running.output())
    }

    /// The log of a command that must end with this exit code.
    #[track_caller]
    pub fn fails(&self, line: &str, code: i32) -> String {
        self.start(line).fails(code)
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    pub fn summary(&self, run: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{run}/summary.json"))).unwrap()
    }

    #[track_caller]
    pub fn digest(&self, run: &str) -> String {
        self.summary(run)["digest"].as_str().expect("the run is not complete").into()
    }

    /// The digest of scenario.toml in one process, whose run is in the folder `plain`.
    pub fn plain_digest(&self) -> String {
        if !self.path("plain").exists() {
            self.run("sinkward run scenario.toml --in-process --out plain");
        }
        self.digest("plain")
    }

    /// The round that a live run has reached.
    pub fn round(&self, run: &str) -> u64 {
        let progress = fs::read_to_string(self.path(run).join("progress")).unwrap_or_default();
        progress.split_whitespace().next().and_then(|round| round.parse().ok()).unwrap_or(0)
    }

    pub fn wait_for_round(&self, run: &str, round: u64) {
        wait_until(&format!("round {round}"), || self.round(run) >= round);
    }

    /// Deploys scenario.toml into `site`, on loopback. Returns the coordinator's address.
    pub fn deploy(&self) -> String {
        let address = format!("127.0.0.1:{}", free_port());
        // The seed of a local run, so that the digests can be compared.
        let seed = if self.read("scenario.toml").contains("seed") { "" } else { "--set seed=1" };
        self.run(&format!(
            "sinkward deploy init scenario.toml --coordinator {address} {seed} --out site"
        ));

        address
    }

    /// Starts the coordinator of `site`, with its results in `run`.
    pub fn coordinator(&self, flags: &str) -> Running {
        self.start(&format!("sinkward coordinator site/coordinator --out run {flags}"))
    }

    pub fn agent(&self, name: &str) -> Running {
        self.start(&format!("sinkward agent site/agents/{name} "))
    }
}

/// A process, which is killed when this is dropped.
pub struct Running {
    child: Child,
    line: String,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    pub fn wait_to_log(&self, text: &str) {
        let what = || format!("{text:?} from `{}`, which logged:\n{}", self.line, self.log());
        wait_for(what, || self.log().contains(text).then_some(()));
    }

    /// None if a signal ended it.
    pub fn exit_code(&mut self) -> Option<i32> {
        let (line, stderr) = (&self.line, &self.stderr);
        let what = || format!("`{line}` to end:\n{}", fs::read_to_string(stderr).unwrap());
        wait_for(what, || self.child.try_wait().unwrap()).code()
    }

    #[track_caller]
    pub fn succeeds(mut self) -> String {
        let code = self.exit_code();
        assert_eq!(code, Some(0), "{}\n{}{}", self.line, self.output(), self.log());
        self.output()
    }

    #[track_caller]
    pub fn finish(self) {
        self.succeeds();
    }

    #[track_caller]
    pub fn fails(mut self, code: i32) -> String {
        let actual = self.exit_code();
        assert_eq!(actual, Some(code), "{}\n{}", self.line, self.log());
        self.log()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- {}\n{}", self.line, self.log());
        }
    }
}

/// Runs a command line when it is dropped, to undo what a test set up.
pub struct Undo<'a>(pub &'a Sandbox, pub String);

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        self.0.attempt(&self.1);
    }
}

/// A field of /proc/ID/status, unless the process has ended.
#[cfg(target_os = "linux")]
pub fn process_status(process: u32, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    line.split_whitespace().next()?.parse().ok().filter(|_| !status.contains("(zombie)"))
}

#[cfg(target_os = "linux")]
pub fn children_of(parent: u32) -> Vec<u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    processes.filter(|&each| process_status(each, "PPid") == Some(parent.into())).collect()
}
