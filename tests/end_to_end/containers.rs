//! The image under Docker Compose.

use crate::harness::*;
use std::time::Duration;

/// .ci/run builds it.
const IMAGE: &str = "sinkward:test";

struct Project<'a> {
    sandbox: &'a Sandbox,
    name: String,
    _down: Undo<'a>,
}

const COMPOSE: &str = "env -C site docker-compose -f compose.yaml -f ../slowly.yaml";

impl<'a> Project<'a> {
    fn up(sandbox: &'a Sandbox, pace: u32) -> Self {
        sandbox.run("sinkward deploy init scenario.toml --set seed=1 --out site");
        sandbox.run(&format!("sinkward deploy compose site --image {IMAGE}"));
        Self::start(sandbox, pace)
    }

    fn start(sandbox: &'a Sandbox, pace: u32) -> Self {
        let command = format!("coordinator /party --out /state/run --listen 7400 --pace {pace}");
        sandbox.write(
            "slowly.yaml",
            format!("services: {{ coordinator: {{ command: '{command}' }} }}"),
        );
        let _down = Undo(sandbox, format!("{COMPOSE} down --volumes --timeout 0"));
        sandbox.run(&format!("{COMPOSE} up --detach"));
        let name = sandbox.read("site/.env").trim().split_once('=').unwrap().1.into();
        Self { sandbox, name, _down }
    }

    /// The containers of the services whose names begin so.
    fn container(&self, service: &str) -> String {
        let filter = format!("name={}.{service}", self.name);
        self.sandbox.run(&format!("docker ps --all --quiet --filter {filter}")).trim().into()
    }

    fn inspect(&self, service: &str, template: &str) -> String {
        let container = self.container(service);
        self.sandbox.run(&format!("docker inspect --format '{template}' {container}")).trim().into()
    }

    fn wait_for_round(&self, round: u64) {
        let state = self.inspect(
            "coordinator",
            r#"{{range .Mounts}}{{if eq .Type "volume"}}{{.Source}}{{end}}{{end}}"#,
        );
        self.sandbox.wait_for_round(&format!("{state}/run"), round);
    }

    /// Waits for every container to end well by itself, and checks the digest.
    fn finish(self) -> serde_json::Value {
        let all = self.container("").replace('\n', " ");
        let codes = self.sandbox.run(&format!("docker wait {all}"));
        assert!(
            codes.lines().all(|code| code == "0"),
            "{}",
            self.sandbox.run(&format!("{COMPOSE} logs"))
        );
        self.sandbox.run(&format!("docker cp {}:/state/run .", self.container("coordinator")));
        assert_eq!(self.sandbox.digest("run"), self.sandbox.plain_digest());
        self.sandbox.summary("run")
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Docker, and the image"]
fn a_small_locked_down_image_plays_a_scenario() {
    let sandbox = Sandbox::with(&PAIR.replace("games = 3", "games = 1").replace("[1]", "[]"));
    let size = sandbox.run(&format!("docker image inspect --format '{{{{.Size}}}}' {IMAGE}"));
    assert!(size.trim().parse::<u64>().unwrap() < 25_000_000, "{size}");
    let project = Project::up(&sandbox, 35);
    project.wait_for_round(10);
    let agent = project.inspect("agent-a", "{{.State.Pid}}").parse().unwrap();
    let resident = process_status(agent, "VmRSS").unwrap();
    println!("the image has {} bytes, and an agent {resident} kB resident", size.trim());
    assert!(resident < 15_000_000 / 1024);
    assert_ne!(process_status(agent, "Uid"), Some(0));
    assert_eq!(
        project.inspect("agent-a", "{{.HostConfig.ReadonlyRootfs}} {{len .Mounts}}"),
        "true 2"
    );
    assert_has(&sandbox.run(&format!("{COMPOSE} run --rm -T operator status /party")), "pareto-q");
    assert_eq!(project.finish()["rounds_redone"], 0);
}

/// Plays scenario.toml, of 1,000 rounds, while one agent is killed twice and another is unplugged.
fn survive(sandbox: &Sandbox, killed: &str, unplugged: &str) {
    let project = Project::up(sandbox, 35);
    let (a, b) = (project.container(killed), project.container(unplugged));
    project.wait_for_round(50);
    // Docker takes its own `kill` for a wish that the container stay down.
    sandbox.run(&format!("docker kill {a}"));
    sandbox.run(&format!("docker start {a}"));
    project.wait_for_round(250);
    signal(project.inspect(killed, "{{.State.Pid}}").parse().unwrap(), libc::SIGKILL);
    project.wait_for_round(450);
    let network = project.inspect(unplugged, "{{.HostConfig.NetworkMode}}");
    sandbox.run(&format!("docker network disconnect {network} {b}"));
    std::thread::sleep(Duration::from_secs(10));
    sandbox.run(&format!("docker network connect {network} {b}"));
    assert!(project.finish()["interruptions"].as_array().unwrap().len() >= 3);
}

#[test]
#[ignore = "needs Docker, and the image"]
fn a_run_survives_a_killed_container_and_a_pulled_cable() {
    survive(&Sandbox::with(PAIR), "agent-a", "agent-b");
}

#[test]
#[ignore = "needs Docker, and the image"]
fn so_do_sixteen_agents_with_awkward_names() {
    let names = ["$HOME", "a b", "a_b", "no", "é", "x: {y}", "#1", "${Z}"].map(String::from);
    let names = names.into_iter().chain((0..8).map(|number| format!("n{number}")));
    let agent = |(index, name): (usize, String)| {
        let learner = ["random", "tit-for-tat"][index % 2];
        format!("[[agent]]\nname = '{name}'\nsensors = 5\nlearner = '{learner}'\n")
    };
    let agents: String = names.enumerate().map(agent).collect();
    let sandbox = Sandbox::with(&format!("max_rounds = 1000\nend.when = 'horizon'\n{agents}"));
    survive(&sandbox, "agent-n1", "agent-n2");
}

#[test]
#[ignore = "needs Docker, and the image"]
fn parties_read_their_keys_as_rootless_docker_shows_them() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.run("sinkward deploy init scenario.toml --set seed=1 --out site");
    sandbox.run("chown -R 1000:1000 site");
    sandbox.run(&format!("sinkward deploy compose site --image {IMAGE}"));
    sandbox.run("sinkward deploy reissue site a");
    assert_eq!(sandbox.run("stat -c %a site").trim(), "700");
    // The user and group who started a rootless daemon are 0 in its containers.
    sandbox.run("chown -R 0:0 site");
    Project::start(&sandbox, 1000).finish();
}
