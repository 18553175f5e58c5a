//! What earlier releases stored still opens. tests/stored/README.md says how it was made.

use crate::harness::*;

fn copy_of(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("cp -R '{ROOT}/tests/stored/format-1/{name}' stored"));
    sandbox
}

#[test]
fn stopped_runs_of_every_learner_resume_to_the_digest_that_their_release_gave() {
    let sandbox = copy_of("stopped");
    let digests = sandbox.read("stored/digests.txt");
    assert_eq!(digests.lines().count(), 4);
    for (run, digest) in digests.lines().map(|line| line.split_once(' ').unwrap()) {
        let run = format!("stored/{run}");
        sandbox.run(&format!("sinkward resume {run} --in-process"));
        assert_eq!(sandbox.digest(&run), digest);
        assert!(sandbox.summary(&run)["interruptions"][0]["resumed_at"].as_u64() > Some(0));
    }
}

#[test]
fn a_finished_run_replays_reports_explains_and_teaches() {
    let sandbox = copy_of("finished");
    sandbox.run("sinkward replay stored");
    sandbox.run("sinkward report stored");
    assert_has(&sandbox.run("sinkward explain stored/agents/a --round 3"), "Believed");
    sandbox
        .run("sinkward run stored/scenario.toml --set agent.a.start_from=agents/a/learned.state");
}

#[test]
fn a_sweeps_shards_merge() {
    let sandbox = copy_of("sweep");
    assert_has(&sandbox.run("sinkward merge stored"), "To correct the results");
    assert_eq!(sandbox.rows("stored/games.csv").len(), 8);
}

#[test]
fn a_deployments_settings_play() {
    let sandbox = copy_of("deployment");
    sandbox.run("cp stored/coordinator/scenario.toml .");
    let learners = sandbox.read("scenario.toml").replacen("remote", "pareto-q", 1);
    sandbox.write("scenario.toml", learners.replace("remote", "nash-q"));
    // Keys are plain PEM, and none is kept in the repository.
    let address = sandbox.deploy();
    sandbox.run("cp -R stored/. site");
    sandbox.run("sinkward deploy reissue site a");
    let agent = |name| {
        sandbox.start(&format!(
            "sinkward agent site/agents/{name} --set coordinator={address} --set listen=127.0.0.1:0"
        ))
    };
    [sandbox.coordinator(&format!("--listen {address}")), agent("a"), agent("b")]
        .into_iter()
        .for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
fn an_unfinished_sweep_goes_on_and_keeps_the_parts_that_still_hold() {
    let sandbox = copy_of("unfinished-sweep");
    assert_has(&sandbox.run("sinkward sweep stored/study.toml --out stored/out"), "Kept 1 part ");
    sandbox.run("sinkward sweep stored/study.toml --out fresh");
    for file in ["games.csv", "summary.csv"] {
        assert_eq!(
            sandbox.read(&format!("stored/out/{file}")),
            sandbox.read(&format!("fresh/{file}"))
        );
    }
}

#[test]
fn a_run_keeps_the_meaning_of_its_scenario_although_today_it_would_be_refused() {
    let sandbox = copy_of("since-refused");
    sandbox.run("sinkward resume stored");
    assert_eq!(sandbox.digest("stored"), "e9d03bbbb3972f1e3abb86850c4a8df6");
    sandbox.run("sinkward replay stored");
}
