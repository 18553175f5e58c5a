//! `exec` learners, and `check-learner`.

use crate::harness::*;

pub fn with_script(script: &str) -> Sandbox {
    let learner = "{ kind = 'exec', command = ['sh', 'mine.sh'], timeout = '2s' }";
    let sandbox =
        Sandbox::with(&format!("max_rounds = 20\nagent = [{{ learner = {learner} }}, {{}}]"));
    sandbox.write("mine.sh", script);
    sandbox
}

/// Always AF, in one game.
pub const STEADY: &str = r#"touch ran
while read -r line; do
  case $line in
    *'"type":"round"'*) echo '{"action": [3]}' ;;
    *'"type":"save"'*) echo '{"state": [0]}' ;;
    *) echo '{}' ;;
  esac
done"#;

#[test]
fn a_child_that_exits_hangs_or_talks_nonsense_is_reported_with_its_stderr() {
    let cases = [
        ("exit 3".into(), "exit status: 3"),
        ("exec sleep 600".into(), "timeout"),
        ("while read -r line; do echo hello; done".into(), "hello"),
        (STEADY.replace("[3]", "[4]"), "action 4"),
        (STEADY.replace("[3]", "[3, 3]"), "wrong length"),
    ];
    for (script, cause) in cases {
        let sandbox = with_script(&format!("echo 'my own words' >&2\n{script}"));
        for flags in ["", "--in-process"] {
            let log = sandbox.fails(&format!("sinkward run scenario.toml {flags}"), 1);
            assert_has_all(&log, &[cause, "my own words"]);
        }
    }
}

#[test]
fn reading_a_run_starts_no_command() {
    let sandbox = with_script(STEADY);
    sandbox.run("sinkward run scenario.toml --out run");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.run("rm ran");
    sandbox.run("sinkward report run");
    sandbox.run("sinkward replay run");
    sandbox.attempt("sinkward explain run/agents/a --table");
    assert_eq!(sandbox.run("find . -name ran"), "");
}

#[test]
fn check_learner_passes_a_built_in_learner() {
    assert_has(&Sandbox::new().run("sinkward check-learner pareto-q"), "ok ");
}

#[test]
#[ignore = "needs Python"]
fn the_python_template_plays_everywhere_and_check_learner_catches_its_mistakes() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward init python");
    assert!(sandbox.read("mine.py").lines().count() < 40);
    sandbox.run("sinkward check-learner scenario.toml");
    let run = sandbox.start(
        "sinkward run scenario.toml --out run --pace 500 --set recovery.checkpoint_rounds=50",
    );
    sandbox.wait_for_round("run", 120);
    drop(run);
    sandbox.run("sinkward resume run");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.run("sinkward sweep scenario.toml --out sweep");
    assert_eq!(
        sandbox.rows("sweep/games.csv")[0]["utility"],
        sandbox.rows("run/results.csv")[0]["utility"]
    );

    sandbox.deploy();
    sandbox.run("mv run earlier");
    [sandbox.agent("mine"), sandbox.agent("rival"), sandbox.coordinator("")]
        .into_iter()
        .for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());

    let sound = sandbox.read("mine.py");
    let mistakes = [
        ("draw < explore", "__import__('random').random() < explore and draw < explore", "seed"),
        ("values = dict(zip(told[\"game\"], told[\"state\"]))", "pass", "restore"),
    ];
    for (right, wrong, check) in mistakes {
        sandbox.edit("mine.py", right, wrong);
        let mut checking = sandbox.start("sinkward check-learner scenario.toml");
        assert_eq!(checking.exit_code(), Some(1));
        let report = checking.output();
        assert!(
            report.lines().any(|line| line.starts_with("FAILED") && line.contains(check)),
            "{report}"
        );
        sandbox.write("mine.py", &sound);
    }
}

#[test]
fn a_negotiation_without_end_is_an_error() {
    let talkative = STEADY
        .replace("[3]", r#"[3], "say": ["more"]"#)
        .replace("round\"'*", "round\"'* | *remarks*");
    let flags = "--set agent.a.learner.dialect=chat --set 'agent.b.learner={ kind = \"exec\", command = [\"sh\", \"mine.sh\"], dialect = \"chat\" }'";
    assert_has(
        &with_script(&talkative)
            .fails(&format!("sinkward run scenario.toml --in-process {flags}"), 1),
        "`say`",
    );
}

#[test]
fn a_learners_stderr_is_shown_with_vv_on_both_transports() {
    let sandbox = with_script(&format!("echo 'my own words' >&2\n{STEADY}"));
    for flags in ["", "--in-process"] {
        let run = sandbox.start(&format!("sinkward run scenario.toml -vv --pace 2 {flags}"));
        run.wait_to_log("my own words");
    }
}
