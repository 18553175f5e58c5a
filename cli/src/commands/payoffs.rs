//! `payoffs`.

use super::solve::mixture;
use crate::scenario_file::ScenarioFile;
use crate::terminal::{is_output_closed, say, table};
use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use sinkward_coordinator::Plan;
use sinkward_coordinator::input::game_file::nested;
use sinkward_coordinator::scenario::spelled;
use sinkward_lab::yardsticks::{Episode, WholeGame, Yardstick};
use sinkward_numbers::figures::number;
use sinkward_settings::bad_input;

#[derive(Args)]
pub struct Payoffs {
    #[command(flatten)]
    scenario: ScenarioFile,
    /// Only this game [default: the first in tables, all in JSON]
    #[arg(long)]
    game: Option<u32>,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
}

impl Payoffs {
    pub fn run(self, registry: &sinkward_setup::Registry) -> Result<()> {
        let plan = Plan::new(&self.scenario.read()?, &registry.games)?;
        let (games, first) = (plan.scenario.games, self.game.unwrap_or(0));
        if first >= games {
            return Err(bad_input!("--game {first}: the games are 0 to {}", games - 1));
        }
        let whole = WholeGame::new(&plan, first)?;
        if !self.json {
            if games > 1 {
                say(format_args!("Game {first} of 0 to {}; --game shows another.\n", games - 1))?;
            }
            return say(as_tables(&plan, &whole)?);
        }
        // A game a line, so that memory stays flat however many there are.
        let actions: Vec<_> = plan.roles.iter().map(|role| &role.actions).collect();
        say(format_args!(
            r#"{{"agents":{},"actions":{},"games":["#,
            json!(plan.names().collect::<Vec<_>>()),
            json!(actions)
        ))?;
        let last = self.game.unwrap_or(games - 1);
        for game in (first..=last).take_while(|_| !is_output_closed()) {
            say(format_args!(
                "{}{}",
                as_json(game, &WholeGame::new(&plan, game)?)?,
                if game < last { "," } else { "" }
            ))?;
        }
        say("]}")
    }
}

fn as_json(game: u32, whole: &WholeGame) -> Result<Value> {
    let by_joint = |values: Vec<Value>| nested(&values, whole.joints.counts());
    let of_numbers = |values: &[f64]| by_joint(values.iter().map(|&value| value.into()).collect());
    let rewards: Vec<_> =
        (0..whole.roles.len()).map(|agent| of_numbers(&whole.rewards(agent))).collect();
    let mut entry = json!({ "game": game, "reward": rewards });
    if let Some(episodes) = whole.episodes() {
        let lifetime = |episode: &Episode| (!episode.is_cut_short).then(|| episode.rounds()).into();
        entry["lifetime"] = by_joint(episodes.iter().map(lifetime).collect());
        entry["cut_short"] =
            by_joint(episodes.iter().map(|episode| episode.is_cut_short.into()).collect());
    }
    for (index, key) in ["sensors", "reach_alone", "reach_together"]
        .into_iter()
        .enumerate()
        .filter(|_| !whole.sensors.is_empty())
    {
        entry[key] = whole.sensors.iter().map(|counts| counts[index]).collect();
    }
    for (yardstick, choice) in Yardstick::ALL
        .into_iter()
        .filter_map(|yardstick| Some((yardstick, whole.offline(yardstick)?)))
    {
        entry[spelled(yardstick).replace('-', "_")] = json!(choice);
    }
    if let Some(optimum) = whole.optimum()? {
        let total: f64 = optimum.utility.iter().sum();
        entry["optimum"] = json!({ "rounds": of_numbers(&optimum.rounds), "utility": optimum.utility, "total": total, "cut_short": optimum.cut_short, "all_defect_utility": optimum.all_defect_utility });
    }
    Ok(entry)
}

fn length(rounds: f64, is_cut_short: bool) -> String {
    if is_cut_short { format!("cut short at {}", number(rounds)) } else { number(rounds) }
}

fn as_tables(plan: &Plan, whole: &WholeGame) -> Result<String> {
    let (lifetimes, joint_name) =
        (whole.episodes(), |joint| plan.joint_name(whole.joints.actions(joint)));
    let headings = |before: &[&str], each: &str, after: &[&str]| -> Vec<String> {
        let own = plan.names().map(|name| format!("{each} {name}"));
        before
            .iter()
            .map(|&text| text.into())
            .chain(own)
            .chain(after.iter().map(|&text| text.into()))
            .collect()
    };
    let show = |header: Vec<String>, rows: Vec<Vec<String>>, text_columns| {
        table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows, text_columns)
    };
    let rows = whole.costs.iter().enumerate().map(|(joint, cost)| {
        let lifetime = lifetimes
            .as_ref()
            .map(|all| length(all[joint].rounds().into(), all[joint].is_cut_short));
        [joint_name(joint)]
            .into_iter()
            .chain(cost.shares.iter().map(|share| number(share.reward)))
            .chain(lifetime)
            .collect()
    });
    let names = plan.names().collect::<Vec<_>>().join("/");
    let mut parts = vec![show(
        headings(&[&names], "reward", if lifetimes.is_some() { &["rounds"] } else { &[] }),
        rows.collect(),
        1,
    )];
    let reach = plan.names().zip(&whole.sensors).map(|(name, [all, alone, together])| {
        format!("{name}: sensors that reach the sink: {alone} of {all} alone, {together} together")
    });
    parts.extend(Some(reach.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty()));

    let Some(optimum) = whole.optimum()? else {
        parts.push("These are mean rewards in the first round, without faults. Lifetimes and yardsticks are left out:\nthey assume an unchanging medium, and an end at the first empty battery.".into());
        return Ok(parts.join("\n\n"));
    };
    let row = |name: String, plays: String, utility: &[f64], rounds: String| {
        [name, plays]
            .into_iter()
            .chain(utility.iter().map(|&value| number(value)))
            .chain([rounds])
            .collect()
    };
    let offline = Yardstick::ALL.into_iter().filter_map(|yardstick| {
        let choice = whole.offline(yardstick)?;
        let plays: Vec<_> = choice
            .strategies
            .iter()
            .map(|strategy| mixture(strategy.iter().map(|(name, probability)| (name, probability))))
            .collect();
        Some(row(
            spelled(yardstick),
            plays.join(" / "),
            &choice.utility,
            length(choice.rounds, choice.cut_short),
        ))
    });
    let schedule = optimum
        .rounds
        .iter()
        .enumerate()
        .filter(|(_, rounds)| **rounds >= 0.5)
        .map(|(joint, &rounds)| format!("{} × {rounds:.0}", joint_name(joint)));
    let best = row(
        "optimum".into(),
        schedule.collect::<Vec<_>>().join(", "),
        &optimum.utility,
        length(optimum.rounds.iter().sum(), optimum.cut_short),
    );
    parts.push(show(
        headings(&["yardstick", "plays"], "utility", &["rounds"]),
        offline.chain([best]).collect(),
        2,
    ));
    Ok(parts.join("\n\n"))
}
