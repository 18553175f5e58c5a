//! Who is refused a link, with the cause on both sides and the run undisturbed.

use crate::harness::*;
use quinn::crypto::rustls::QuicClientConfig;
use quinn::rustls::pki_types::{CertificateDer, pem::PemObject};
use sinkward_deploy::authority::Authority;
use sinkward_deploy::credentials::read_credentials;
use sinkward_protocol::{Party, frame};
use sinkward_transport::net::{Greeting, Purpose};
use std::sync::Arc;
use time::{Duration, OffsetDateTime};

/// Makes `attempts` connections that each send `greeting`. Returns why the last one ended.
fn call(
    address: &str,
    config: quinn::ClientConfig,
    greeting: &Greeting,
    attempts: usize,
) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let endpoint = quinn::Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut calls = tokio::task::JoinSet::new();
        for _ in 0..attempts {
            let name = sinkward_transport::certified_name(&Party::Coordinator);
            let connecting = endpoint.connect_with(config.clone(), address.parse().unwrap(), &name);
            let greeting = frame::encode(greeting).unwrap();
            calls.spawn(async move {
                let connection = match connecting.unwrap().await {
                    Ok(connection) => connection,
                    Err(error) => return error.to_string(),
                };
                let mut streams = connection.open_bi().await;
                if let Ok((send, _)) = &mut streams {
                    _ = send.write_chunk(greeting).await;
                }
                connection.closed().await.to_string()
            });
        }
        calls.join_all().await.pop().unwrap()
    })
}

fn without_certificate(authority: &str) -> quinn::ClientConfig {
    let mut roots = quinn::rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority.as_bytes()).unwrap()).unwrap();
    #[allow(deprecated)]
    let builder = quinn::rustls::ClientConfig::builder();
    let mut tls = builder.with_root_certificates(roots).with_no_client_auth();
    tls.alpn_protocols = vec![b"sinkward".into()];
    quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()))
}

/// A copy of a party's folder with the key and certificate of another folder.
fn disguise(sandbox: &Sandbox, copy: &str, party: &str, keys: &str) {
    sandbox.run(&format!("cp -r site/{party} {copy}"));
    sandbox.run(&format!("cp {keys}/key.pem {keys}/certificate.pem {copy}"));
}

#[test]
fn wrong_certificates_and_versions_are_refused_and_the_run_is_undisturbed() {
    let sandbox = Sandbox::with(PAIR);
    let address = sandbox.deploy();
    sandbox.run("sinkward deploy init scenario.toml --out other");
    disguise(&sandbox, "foreign", "agents/a", "other/agents/a");
    disguise(&sandbox, "a-as-b", "agents/b", "site/agents/a");
    disguise(&sandbox, "a-as-operator", "operator", "site/agents/a");
    sandbox.run("cp -r site/agents/a expired");
    let (a, now) = (Party::Agent("a".into()), OffsetDateTime::now_utc());
    let authority = Authority::read(&sandbox.path("site/authority")).unwrap();
    let expired = authority.issue(&a, now - Duration::days(2)..now - Duration::days(1)).unwrap();
    sandbox.write("expired/key.pem", expired.key);
    sandbox.write("expired/certificate.pem", expired.certificate);

    let parties = [sandbox.coordinator("--pace 40"), sandbox.agent("a"), sandbox.agent("b")];
    sandbox.wait_for_round("run", 1);
    let causes = [
        ("foreign", "another deployment"),
        ("expired", "has expired"),
        ("a-as-b", "not to agent b"),
    ];
    for (folder, cause) in causes {
        sandbox
            .start(&format!("sinkward agent {folder} --set listen=127.0.0.1:0"))
            .wait_to_log(cause);
        parties[0].wait_to_log(cause);
    }
    let log = sandbox.fails("sinkward fault add a-as-operator peer-cut", 1);
    assert_has(&log, "not to the operator");
    parties[0].wait_to_log("not to the operator");

    let credentials = read_credentials(&sandbox.path("site/agents/a")).unwrap();
    let greeting = Greeting::new(a, Purpose::Coordinate);
    let newer = Greeting { version: 999, ..greeting.clone() };
    assert_has(&call(&address, credentials.quic_configs().unwrap().1, &newer, 1), "version 999");
    parties[0].wait_to_log("version 999");
    let anonymous = without_certificate(&credentials.authority);
    assert_has(&call(&address, anonymous.clone(), &greeting, 1), "no certificates");
    parties[0].wait_to_log("certificate is missing");
    call(&address, anonymous, &greeting, 1000);

    let [log, ..] = parties.map(|party| party.fails(0));
    assert!(log.lines().count() < 50, "{log}");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    assert_eq!(sandbox.summary("run")["interruptions"], serde_json::json!([]));
    let mut doctor = sandbox.start("sinkward doctor expired");
    assert_eq!(doctor.exit_code(), Some(1));
    assert_has(&doctor.output(), "it expired on");
}

#[test]
fn an_agents_certificate_makes_no_coordinator() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.deploy();
    disguise(&sandbox, "impostor", "coordinator", "site/agents/a");
    let (impostor, b) = (sandbox.start("sinkward coordinator impostor"), sandbox.agent("b"));
    [b, impostor].into_iter().for_each(|party| party.wait_to_log("belongs to another party"));
}
