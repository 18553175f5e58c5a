//! A run or sweep goes on after a change that does not matter, and never after one that does.

use crate::harness::*;
use crate::own_learner::STEADY;

/// A project whose learner takes its action from a file beside it.
fn project(command: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("mkdir -p project/parts");
    let learner = format!("{{ kind = 'exec', command = {command}, timeout = '1s' }}");
    let recovery = "recovery.checkpoint_rounds = 2";
    sandbox.write(
        "project/s.toml",
        format!("max_rounds = 20\n{recovery}\nagent = [{{ learner = {learner} }}, {{}}]"),
    );
    let script = STEADY.replace("'{\"action\": [3]}'", "\"{\\\"action\\\": [$action]}\"");
    let script = script.replace("case $line", "[ -e slow ] && sleep 1.2 && rm slow; case $line");
    sandbox.write("project/mine.sh", format!(". ./parts/choice.sh\n{script}"));
    sandbox.write("project/parts/choice.sh", "action=3");
    sandbox
}

const NAMED: &str = "['sh', 'mine.sh']";

fn start_and_reach_a_checkpoint(sandbox: &Sandbox) -> Running {
    let run = sandbox.start("sinkward run project/s.toml --out project/runs/one --pace 5");
    sandbox.wait_for_round("project/runs/one", 3);
    run
}

#[test]
fn a_run_is_not_resumed_with_an_edited_program() {
    let sandbox = project(NAMED);
    drop(start_and_reach_a_checkpoint(&sandbox));
    sandbox.write("project/parts/choice.sh", "action=0");
    for flags in ["", "--in-process"] {
        let log = sandbox.fails(&format!("sinkward resume project/runs/one {flags}"), 2);
        assert_has(&log, "parts/choice.sh has changed");
    }
    sandbox.write("project/parts/choice.sh", "action=3");
    sandbox.write("project/plot.py", "");
    assert_has(&sandbox.fails("sinkward resume project/runs/one", 2), "plot.py is new");
    sandbox.run("sinkward resume project/runs/one --set 'agent.a.learner.unchecked=[\"plot.py\"]'");
}

#[test]
fn a_run_is_resumed_with_a_longer_timeout_and_after_a_move() {
    let sandbox = project(NAMED);
    sandbox.run("sinkward run project/s.toml --out whole");
    let run = start_and_reach_a_checkpoint(&sandbox);
    sandbox.write("project/slow", "");
    assert_has(&run.fails(1), "raise its `timeout`");
    sandbox.write("project/slow", "");
    sandbox.edit("project/runs/one/scenario.toml", "\"1s\"", "\"60s\"");
    sandbox.run("mv project moved");
    assert_has(&sandbox.fails("sinkward resume moved/runs/one --set seed=2", 2), "would change");
    sandbox.run("sinkward resume moved/runs/one");
    assert_eq!(sandbox.digest("moved/runs/one"), sandbox.digest("whole"));
    sandbox.run("sinkward replay moved/runs/one");
}

#[test]
fn a_sweep_keeps_and_merges_no_part_of_an_edited_program() {
    let sandbox = project(NAMED);
    sandbox.run("sinkward sweep project/s.toml --out sweep");
    sandbox.run("sinkward sweep project/s.toml --shard 1/2 --out shards");
    assert_has(
        &sandbox.run("sinkward sweep project/s.toml --out sweep --set agent.a.learner.timeout=9s"),
        "Kept",
    );
    sandbox.write("project/parts/choice.sh", "action=0");
    assert_has(
        &sandbox.fails("sinkward sweep project/s.toml --out sweep", 2),
        "parts/choice.sh has changed",
    );
    sandbox.run("sinkward sweep project/s.toml --shard 2/2 --out shards");
    assert_has(&sandbox.fails("sinkward merge shards", 2), "parts/choice.sh has changed");

    sandbox.write("project/parts/choice.sh", "action=0; echo '# edited' >> parts/choice.sh");
    assert_has(&sandbox.fails("sinkward sweep project/s.toml", 2), "while the sweep was playing");
}

#[test]
fn a_program_that_cannot_be_checked_is_played_again() {
    let sandbox = project("['sh', '-c', '. ./$0.txt', 'mine']");
    sandbox.run("mv project/mine.sh project/mine.txt");
    let joint_action = || {
        assert!(!sandbox.run("sinkward sweep project/s.toml --out sweep").contains("Kept"));
        sandbox.rows("sweep/games.csv")[0]["joint_action"][..2].to_owned()
    };
    assert_eq!(joint_action(), "AF");
    sandbox.edit("project/mine.txt", "$action", "0");
    assert_eq!(joint_action(), "DD");
}

#[test]
fn an_edit_is_noticed_behind_a_wrapper_or_link_and_in_settings_or_a_model() {
    let cases = [
        ("['sh', 'wrapper.sh']", "library/helper.sh"),
        ("['sh', 'link.sh']", "library/helper.sh"),
        ("['sh', 'wrapper.sh']", "project/settings.json"),
        ("['sh', 'mine.sh', '--model=model']", "project/model/weights"),
    ];
    for (command, edited) in cases {
        let sandbox = project(command);
        sandbox.run("mkdir library project/model");
        sandbox.write("library/main.sh", STEADY);
        sandbox.run("ln -s ../library/main.sh project/link.sh");
        sandbox.write("project/wrapper.sh", "exec sh ../library/main.sh settings.json");
        sandbox.write(edited, "1");
        sandbox.run("sinkward sweep project/s.toml --out sweep");
        sandbox.write(edited, "2");
        assert_has(&sandbox.fails("sinkward sweep project/s.toml --out sweep", 2), "has changed");
    }
}

#[test]
fn a_copied_project_resumes_with_its_own_learner() {
    let sandbox = project(NAMED);
    drop(start_and_reach_a_checkpoint(&sandbox));
    sandbox.run("cp -r project copy");
    sandbox.write("project/parts/choice.sh", "action=0");
    sandbox.run("sinkward resume copy/runs/one");
}
