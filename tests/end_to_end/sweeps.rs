//! Studies: the same bytes however the work is divided.

use crate::harness::*;

pub const STUDY: &str = "
games = 120
episodes = 3
max_rounds = 150
agent = [{ name = 'a', sensors = 10 }, { name = 'b', sensors = 10 }]
fault = [{ kind = 'peer-loss', rate = 0 }]

[[axis]]
name = 'loss'
key = 'fault.0.rate'
values = [0, 0.5]

[[axis]]
name = 'line_up'
case = [{ label = 'LEWIS', learners = ['lewis'] }, { label = 'ParetoQ', learners = ['pareto-q'] }]
";

/// Checks a sweep's files against those of scenario.toml on one thread, in the folder `plain`.
pub fn assert_same_as_plain(sandbox: &Sandbox, out: &str) {
    sandbox.run("sinkward sweep scenario.toml --threads 1 --out plain");
    for file in ["games.csv", "summary.csv", "differences.csv", "curves.csv", "report.html"] {
        let [plain, other] =
            ["plain", out].map(|folder| sandbox.bytes(&format!("{folder}/{file}")));
        assert!(plain == other, "{out}/{file}");
    }
}

#[test]
fn results_are_the_same_on_any_threads_over_quic_and_after_a_kill() {
    let sandbox = Sandbox::with(STUDY);
    sandbox.run("sinkward sweep scenario.toml --threads 5 --out threads");
    assert_same_as_plain(&sandbox, "threads");
    assert_eq!(sandbox.rows("plain/games.csv").len(), 4 * 120 * 2);

    let sweep = sandbox.start("sinkward sweep scenario.toml --quic --threads 1 --out killed");
    let finished =
        || sandbox.names_in("killed/parts").iter().filter(|name| !name.starts_with('.')).count();
    wait_until("two parts", || finished() >= 2);
    drop(sweep);
    assert!(finished() < 12);
    let kept = format!("Kept {} parts", finished());
    assert_has(&sandbox.run("sinkward sweep scenario.toml --quic --out killed"), &kept);
    assert_same_as_plain(&sandbox, "killed");
    assert_has(
        &sandbox.fails("sinkward sweep scenario.toml --out killed --set seed=2", 2),
        "another study",
    );
}

#[test]
fn shards_merge_and_missing_or_mismatched_ones_are_named() {
    let sandbox = Sandbox::with(STUDY);
    let shard = |flags: &str| sandbox.run(&format!("sinkward sweep scenario.toml {flags}"));
    shard("--shard 1/3 --out merged");
    shard("--shard 3/3 --out merged");
    assert_has(&sandbox.fails("sinkward merge merged", 2), "2/3 is missing");
    shard("--shard 2/3 --out stray --set seed=2");
    assert_has(&sandbox.fails("sinkward merge merged stray", 2), "do not match");
    shard("--shard 2/3 --out far");
    sandbox.run("sinkward merge merged far");
    assert_same_as_plain(&sandbox, "merged");
}

#[test]
fn cells_play_the_same_fields_so_differences_are_paired() {
    let sandbox = Sandbox::with(STUDY);
    sandbox.run("sinkward sweep scenario.toml --out plain");
    let games = sandbox.rows("plain/games.csv");
    let utilities = |setup: &str, loss: &str| -> Vec<&String> {
        let rows = games.iter().filter(|row| row["line_up"] == setup && row["loss"] == loss);
        rows.map(|row| &row["utility"]).collect()
    };
    assert_eq!(utilities("LEWIS", "0").len(), 240);
    assert_eq!(utilities("LEWIS", "0"), utilities("LEWIS", "0.5"));
    assert_ne!(utilities("ParetoQ", "0"), utilities("ParetoQ", "0.5"));
}

#[test]
#[ignore = "takes a minute"]
fn reproduce_plays_every_built_in_study() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward reproduce --quick --out all");
    let listing = sandbox.run("sinkward reproduce --list");
    for name in listing.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
        assert_has(&sandbox.read(&format!("all/{name}/report.html")), "image/svg+xml");
        assert_has(&sandbox.read("all/report.html"), name);
    }
}

#[test]
fn more_shards_than_slurms_default_array_holds_are_refused() {
    let sandbox = Sandbox::with(STUDY);
    assert_has(&sandbox.fails("sinkward sweep scenario.toml --slurm 1001 --out big", 2), "1000");
    sandbox.run("sinkward sweep scenario.toml --slurm 1000 --out big");
}

/// Makes `flock` fail in this thread and in all that it starts, as on Lustre without locks.
#[cfg(target_os = "linux")]
fn take_flock_away() {
    use libc::*;
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock as u32, 1),
        step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS as u32, 0),
        step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0),
    ];
    let filter = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the filter, which lives until the call returns.
    unsafe {
        assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_locks_takes_sweeps_and_still_keeps_two_runs_apart() {
    let without_locks = || {
        take_flock_away();
        let sandbox = Sandbox::with(PAIR);
        sandbox.run("sinkward sweep scenario.toml --shard 1/1 --out sweep");
        sandbox.run("sinkward merge sweep");
        let run = sandbox.start("sinkward run scenario.toml --out run --in-process --pace 5");
        sandbox.wait_for_round("run", 1);
        assert_has(&sandbox.fails("sinkward resume run", 1), "another Sinkward process");
        drop(run);
        sandbox.run("sinkward resume run");
    };
    std::thread::spawn(without_locks).join().unwrap();
}

#[test]
fn reproduce_overwrites_no_file_of_the_users() {
    let sandbox = Sandbox::new();
    let reproduce = "sinkward reproduce lewis-wban --quick --out all";
    sandbox.run(reproduce);
    assert_has(&sandbox.run(reproduce), "Kept");
    for file in ["all/report.html", "all/studies/lewis-wban.toml"] {
        let original = sandbox.read(file);
        sandbox.write(file, "# mine");
        assert_has(&sandbox.fails(reproduce, 2), "overwrit");
        assert_eq!(sandbox.read(file), "# mine");
        sandbox.write(file, original);
    }
}

#[test]
fn an_edited_generated_file_is_set_aside() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.deploy();
    let cases = [
        ("sweep scenario.toml --slurm 2 --out sweep", "sweep/sweep.slurm"),
        ("deploy compose site", "site/compose.yaml"),
        ("deploy kubernetes site", "site/kubernetes.yaml"),
    ];
    for (command, file) in cases {
        let write = || sandbox.run(&format!("sinkward {command}"));
        write();
        write();
        sandbox.write(file, "# mine");
        write();
        assert_eq!(sandbox.read(&format!("{file}.old-1")), "# mine");
    }
}
