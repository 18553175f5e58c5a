//! A run while it plays: the operator's commands, and who may use the watch page.

use crate::harness::*;
use std::io::{Read, Write};
use std::net::TcpStream;

#[test]
fn faults_added_and_healed_live_are_recorded_and_play_again_from_their_text() {
    let scenario = PAIR.split("fault =").next().unwrap().replace("horizon", "first-death");
    let sandbox = Sandbox::with(&scenario);
    let run = sandbox.start("sinkward run scenario.toml --out run --pace 25");
    sandbox.wait_for_round("run", 1);
    assert_has(&sandbox.run("sinkward fault add run peer-cut between=a,b"), "Added fault 1");
    assert_has(&sandbox.fails("sinkward fault add run peer-loss rate=7", 2), "rate");
    sandbox.wait_for_round("run", sandbox.round("run") + 30);
    let status = sandbox.run("sinkward status run");
    assert_has_all(&status, &["a → b: lost", "pareto-q", " ms", "in force"]);
    assert_has(&sandbox.run("sinkward fault heal run 1"), "Healed fault 1");
    assert_has(&sandbox.run("sinkward fault list run"), "healed");
    sandbox.run("sinkward fault add run sensor-down sensor=a:3 from=100");
    assert_has(&sandbox.run("sinkward fault list run"), "to come");
    let text = sandbox.run("sinkward fault list run --toml");

    // Faults outlive the process that was told of them.
    drop(run);
    sandbox.run("sinkward resume run");
    assert_ne!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.run("sinkward replay run");
    sandbox.write("again.toml", format!("{scenario}{text}"));
    sandbox.run("sinkward run again.toml --in-process --out again");
    assert_eq!(sandbox.digest("again"), sandbox.digest("run"));
    assert_eq!(sandbox.read("again/results.csv"), sandbox.read("run/results.csv"));
    assert_has(&sandbox.fails("sinkward status run", 2), "is not playing");
}

fn request(address: &str, line: &str, headers: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let framing = format!("Connection: close\r\nContent-Length: {}", body.len());
    write!(stream, "{line} HTTP/1.1\r\n{headers}\r\n{framing}\r\n\r\n{body}").unwrap();
    let mut answer = String::new();
    _ = stream.read_to_string(&mut answer);
    answer
}

#[test]
fn the_page_needs_its_token_host_and_origin_and_never_holds_the_run_up() {
    let sandbox = Sandbox::with(PAIR);
    let run = sandbox.start("sinkward run scenario.toml --out run --watch");
    run.wait_to_log("/\n");
    let log = run.log();
    let (address, token) = log.split_once("http://").unwrap().1.split_once('/').unwrap();
    let token = token.split('/').next().unwrap();
    assert!(address.starts_with("127.0.0.1:"));

    let (host, steer) = (format!("Host: {address}"), format!("POST /{token}/steer"));
    let look = r#"{"look": 0}"#;
    assert_has(&request(address, &format!("GET /{token}/"), &host, ""), "<canvas");
    assert_has(&request(address, &steer, &host, look), r#""pace":10.0"#);
    let refused = [
        ("GET /".into(), host.clone()),
        ("POST /steer".into(), host.clone()),
        (format!("POST /{}/steer", "0".repeat(32)), host.clone()),
        (steer.clone(), "Host: elsewhere.example".into()),
        (steer.clone(), format!("{host}\r\nOrigin: http://elsewhere.example")),
        (steer.clone(), format!("{host}\r\nOrigin: null")),
    ];
    for (line, headers) in refused {
        assert_has(&request(address, &line, &headers, look), "HTTP/1.1 403");
    }
    assert_has(&request(address, &steer, &host, "{"), "HTTP/1.1 400");

    let mut stalled = TcpStream::connect(address).unwrap();
    write!(stalled, "{steer} HTTP/1.1\r\n{host}\r\nContent-Length: 9000\r\n\r\n{{").unwrap();
    request(address, &steer, &host, r#"{"pace": null}"#);
    run.succeeds();
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.fails(&format!("grep -r {token} run"), 1);
}

#[test]
fn the_page_refuses_a_huge_header_and_outlasts_idle_callers() {
    let sandbox = Sandbox::with(PAIR);
    let run = sandbox.start("sinkward run scenario.toml --out run --in-process --watch --pace 1");
    run.wait_to_log("/\n");
    let log = run.log();
    let (address, token) = log.split_once("http://").unwrap().1.split_once('/').unwrap();

    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET / HTTP/1.1\r\nHost: {address}\r\nX: ").unwrap();
    let taken = (0..64).take_while(|_| stream.write_all(&[b'x'; 1 << 20]).is_ok()).count();
    assert!(taken < 32, "the server took {taken} MiB of one header");

    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(address).unwrap()).collect();
    let page = format!("GET /{}", token.trim());
    assert_has(&request(address, &page, &format!("Host: {address}"), ""), "<canvas");
}

const STEADY_PAIR: &str =
    "max_rounds = 400\nend.when = 'horizon'\nagent = [{ learner = 'grim' }, { learner = 'grim' }]";

#[test]
fn a_fault_healed_just_after_a_resume_keeps_the_rounds_that_it_had() {
    let sandbox = Sandbox::with(&format!("recovery.checkpoint_every = '1h'\n{STEADY_PAIR}"));
    let run = sandbox.start("sinkward run scenario.toml --out run --pace 50");
    sandbox.wait_for_round("run", 40);
    sandbox.run("sinkward fault add run peer-cut");
    sandbox.wait_for_round("run", sandbox.round("run") + 20);
    drop(run);

    let run = sandbox.start("sinkward resume run --pace 1");
    wait_until("the heal", || sandbox.attempt("sinkward fault heal run 1").is_some());
    assert_has(&sandbox.run("sinkward fault list run"), "to be healed");
    drop(run);
    sandbox.run("sinkward resume run");
    let active = sandbox.summary("run")["results"]["faults"][0]["active_rounds"].as_u64();
    assert!((19..300).contains(&active.unwrap()), "{active:?}");
    sandbox.run("sinkward replay run");
}

#[test]
fn an_edit_of_the_faults_before_a_resume_counts_or_is_refused() {
    let sandbox = Sandbox::with(STEADY_PAIR);
    let run = sandbox.start("sinkward run scenario.toml --out run --pace 50");
    sandbox.wait_for_round("run", 1);
    sandbox.run("sinkward fault add run peer-loss rate=0.5");
    sandbox.wait_for_round("run", sandbox.round("run") + 10);
    signal(run.id(), libc::SIGTERM);
    run.fails(1);

    let faults = sandbox.read("run/faults.toml");
    let cut = "\n[[fault]]\nkind = 'peer-cut'\n";
    for edited in [faults.replace("0.5", "0.9"), String::new(), format!("{faults}{cut}")] {
        sandbox.write("run/faults.toml", edited);
        assert_has(&sandbox.fails("sinkward resume run", 2), "faults.toml has been edited");
    }
    sandbox.write("run/faults.toml", format!("{faults}{cut}clock = 'run'\nfrom = 390"));
    assert_has(&sandbox.run("sinkward resume run"), "active in 10 rounds");
    sandbox.run("sinkward replay run");
}
