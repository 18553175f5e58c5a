//! The closing summary of a run.

use super::{counted, table};
use sinkward_coordinator::run::{AgentSummary, Results, Summary};
use sinkward_numbers::figures::{number, percent};
use std::path::Path;

/// Actions listed for one agent, and real failures listed for one run.
const MAX_ACTIONS: usize = 3;
const MAX_INTERRUPTIONS: usize = 5;

pub fn describe(summary: &Summary, folder: &Path) -> String {
    let Some(results) = &summary.results else {
        return format!("The run in {} is not complete.", folder.display());
    };
    let mut parts = vec![heading(summary), agents(results), outcome(summary, results)];
    parts.extend(reach(results));
    parts.extend(faults(results));
    parts.extend(interruptions(summary));
    parts.push(format!(
        "Results {}\nDigest  {}",
        folder.display(),
        summary.digest.as_deref().unwrap_or_default()
    ));
    parts.join("\n\n")
}

fn heading(summary: &Summary) -> String {
    let (games, episodes) =
        (counted(summary.games.into(), "game"), counted(summary.episodes.into(), "episode"));
    let scope = match (summary.games > 1, summary.episodes > 1) {
        (true, true) => " Below: means over the games, in the last episode.",
        (true, false) => " Below: means over the games.",
        (false, true) => " Below: the last episode.",
        (false, false) => "",
    };
    format!(
        "Played {games} of {episodes}: {} in {:.2} s.{scope}",
        counted(summary.game_rounds, "round"),
        summary.play_seconds
    )
}

fn played(agent: &AgentSummary) -> String {
    let mut actions: Vec<_> = agent.actions.iter().filter(|(_, share)| *share >= 0.005).collect();
    actions.sort_by(|one, other| other.1.total_cmp(&one.1));
    let listed = actions
        .iter()
        .take(MAX_ACTIONS)
        .map(|(name, share)| format!("{} {}", name.escape_debug(), percent(*share)));
    listed.chain((actions.len() > MAX_ACTIONS).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}

/// What all defecting is called in this game.
fn baseline(results: &Results) -> &'static str {
    if results.agents[0].sensors.is_some() { "all-DD" } else { "all-defect" }
}

fn agents(results: &Results) -> String {
    let with_baseline = format!("with {}", baseline(results));
    let has_packets = results.agents[0].sensors.is_some();
    type Figure = fn(&AgentSummary) -> Option<String>;
    let columns: [(&str, Figure); 8] = [
        ("agent", |agent| Some(agent.name.clone())),
        ("learner", |agent| Some(agent.learner.clone())),
        ("played", |agent| Some(played(agent))),
        ("utility", |agent| Some(number(agent.utility))),
        (&with_baseline, |agent| agent.all_defect_utility.map(number)),
        (
            "discounted",
            if has_packets { |_| None } else { |agent| Some(number(agent.discounted_payoff)) },
        ),
        ("delivery", |agent| agent.delivery_ratio.map(percent)),
        ("energy", |agent| agent.energy_j.map(|joules| format!("{} J", number(joules)))),
    ];
    let columns: Vec<_> =
        columns.iter().filter(|(_, figure)| figure(&results.agents[0]).is_some()).collect();
    let rows = results
        .agents
        .iter()
        .map(|agent| columns.iter().filter_map(|(_, figure)| figure(agent)).collect::<Vec<_>>());
    table(&columns.iter().map(|column| column.0).collect::<Vec<_>>(), rows, 3)
}

fn outcome(summary: &Summary, results: &Results) -> String {
    let kinds = [
        ("cooperative", results.cooperative),
        ("defective", results.defective),
        ("other", results.other),
    ];
    let kinds = kinds.iter().filter(|(_, share)| *share > 0.0);
    let kinds: Vec<_> = kinds
        .map(|(kind, share)| {
            if summary.games > 1 { format!("{kind} {}", percent(*share)) } else { kind.to_string() }
        })
        .collect();
    let (heading, length) = results.length();
    let mut text = format!("Outcome   {}\n{heading:9} {length}", kinds.join(", "));
    if results.agents[0].all_defect_utility.is_none() && results.agents[0].sensors.is_some() {
        text += "\n          All-DD is not compared: this medium or battery changes, or play goes on past a death.";
    }
    results.cuts().iter().fold(text, |text, cut| format!("{text}\n          {cut}"))
}

fn reach(results: &Results) -> Option<String> {
    let line = |agent: &AgentSummary| {
        let (sensors, alone, together) =
            (agent.sensors?, agent.reach_alone?, agent.reach_together?);
        let stranded = if together < sensors {
            format!("; {} cannot reach it at all", number(sensors - together))
        } else {
            String::new()
        };
        Some(format!(
            "{}: sensors that reach the sink: {} of {} alone, {} together{stranded}",
            agent.name,
            number(alone),
            number(sensors),
            number(together)
        ))
    };
    results.agents.iter().map(line).collect::<Option<Vec<_>>>().map(|lines| lines.join("\n"))
}

fn faults(results: &Results) -> Vec<String> {
    let lines = results.faults.iter().map(|fault| {
        let rounds = counted(fault.active_rounds, "round");
        let effect = match (fault.took_effect, fault.active_rounds) {
            (true, _) => format!("active in {rounds}"),
            (false, 0) => "NEVER TOOK EFFECT: its time never came".into(),
            (false, _) => format!("NEVER TOOK EFFECT: in its {rounds} it met no message that a learner waits for, and no route"),
        };
        format!("Fault {}  {}\n  {effect}", fault.number, fault.fault)
    });
    let mut lines: Vec<String> = lines.collect();
    let recoveries = results.recoveries;
    if recoveries.recovered + recoveries.unrecovered > 0 {
        let mean = recoveries
            .mean_rounds()
            .map(|rounds| format!(", in {} rounds on average", number(rounds)))
            .unwrap_or_default();
        lines.push(format!(
            "Play recovered after {} of {}{mean}.",
            recoveries.recovered,
            counted(recoveries.recovered + recoveries.unrecovered, "spell")
        ));
    }
    let mut parts: Vec<String> =
        (!lines.is_empty()).then(|| lines.join("\n")).into_iter().collect();
    if results.agents.iter().any(|agent| agent.diagnostics != Default::default()) {
        let rows = results.agents.iter().map(|AgentSummary { name, diagnostics: all, .. }| {
            let counts = [
                all.messages_lost,
                all.messages_late,
                all.updates_skipped,
                all.negotiations_failed,
                all.fallback_rounds,
                all.absent_rounds,
            ];
            [name.clone()].into_iter().chain(counts.map(|count| number(count as f64)))
        });
        parts.push(table(
            &[
                "in all episodes",
                "messages lost",
                "late",
                "updates skipped",
                "negotiations failed",
                "fallback rounds",
                "absent",
            ],
            rows,
            1,
        ));
    }
    parts
}

fn interruptions(summary: &Summary) -> Option<String> {
    let all = &summary.interruptions;
    let listed = all
        .iter()
        .take(MAX_INTERRUPTIONS)
        .map(|each| format!("\n  at round {}: {}", number(each.resumed_at as f64), each.cause));
    let more = if all.len() > MAX_INTERRUPTIONS { "\n  … summary.json has the rest" } else { "" };
    let (times, redone) =
        (counted(all.len() as u64, "time"), counted(summary.rounds_redone, "round"));
    (!all.is_empty()).then(|| {
        format!("Interrupted {times}, with {redone} redone:{}{more}", listed.collect::<String>())
    })
}
