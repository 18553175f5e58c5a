//! Signals and closed terminals lose no work.

use crate::harness::*;
use crate::own_learner::{STEADY, with_script};
use std::process::{Command, Stdio};

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let sandbox = Sandbox::with(PAIR);
    let run = sandbox.start(&format!("nohup sinkward run scenario.toml --out run {SLOWLY}"));
    sandbox.wait_for_round("run", 20);
    signal(run.id(), libc::SIGHUP);
    run.finish();
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
fn a_closed_stdout_loses_no_file() {
    let sandbox = Sandbox::with(PAIR);
    let cases = [
        ("run scenario.toml --out run", "run/report.html"),
        ("sweep scenario.toml --out sweep", "sweep/report.html"),
        ("reproduce lewis --quick --out all", "all/report.html"),
        ("init python --out mine", "mine/mine.py"),
    ];
    for (arguments, file) in cases {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(SINKWARD);
        command
            .args(arguments.split(' '))
            .current_dir(sandbox.path(""))
            .stdout(Stdio::from(writer));
        assert!(command.status().unwrap().success());
        assert!(sandbox.path(file).exists(), "{file}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_in_one_process_leaves_a_checkpoint_of_an_exec_learner() {
    let sandbox = with_script(STEADY);
    let run = sandbox.start("setsid sinkward run scenario.toml --out run --in-process --pace 5");
    sandbox.wait_for_round("run", 2);
    // A terminal signals the whole process group.
    assert_eq!(unsafe { libc::killpg(run.id() as libc::pid_t, libc::SIGINT) }, 0);
    assert_has(&run.fails(1), "stopped at round");
    assert!(sandbox.path("run/checkpoint").exists());
    sandbox.run("sinkward resume run");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[cfg(target_os = "linux")]
#[test]
fn sigterm_is_obeyed_while_fields_are_laid_out() {
    // Connected fields are so rare here that these would take many minutes.
    let sandbox = Sandbox::with("games = 100000\nagent = [{ sensors = 10 }, { sensors = 10 }]");
    let run = sandbox.start("sinkward run scenario.toml --out run");
    wait_until("the layout", || process_status(run.id(), "Threads") > Some(1));
    signal(run.id(), libc::SIGTERM);
    assert_has(&run.fails(1), "stopped while the fields were laid out");
    assert!(!sandbox.path("run").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn time_spent_suspended_counts_towards_no_deadline() {
    // It holds its first answer back until the test lets it go.
    let script = format!("touch asked\nuntil [ -e go ]; do sleep 0.05; done\n{STEADY}");
    for flags in ["--in-process", ""] {
        let sandbox = with_script(&script);
        let run = sandbox
            .start(&format!("sinkward run scenario.toml --set recovery.patience=2s {flags}"));
        wait_until("the question", || sandbox.path("asked").exists());
        let all = [children_of(run.id()), vec![run.id()]].concat();
        all.iter().for_each(|&process| signal(process, libc::SIGSTOP));
        std::thread::sleep(std::time::Duration::from_millis(2500));
        all.iter().for_each(|&process| signal(process, libc::SIGCONT));
        sandbox.write("go", "");
        run.finish();
    }
}
