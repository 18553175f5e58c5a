//! The built-in studies: every experiment of both papers, and some that neither has.

use crate::local;
use crate::report::REPORT;
use crate::report::chart::{Chart, Point};
use crate::report::page::{Figure, Page};
use crate::study::Study;
use anyhow::Result;
use sinkward_numbers::curve::Moments;
use sinkward_settings::bad_input;
use sinkward_settings::document::Document;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::{files, sheet};
use std::path::{Path, PathBuf};

/// The part of the LEWIS paper that is arithmetic and one small simulation, not a sweep.
pub const THEORY: &str = "lewis-theory";
pub const THEORY_TITLE: &str = "LEWIS Table 1 and Figures 1 and 3: what discounting does";
const INDEX_TITLE: &str = "Sinkward's built-in studies";
const QUICK_GAMES: u32 = 6;

pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! studies {
    ($($name:literal),+ $(,)?) => {
        &[$(BuiltIn { name: $name, text: include_str!(concat!("../studies/", $name, ".toml")) }),+]
    };
}

pub const STUDIES: &[BuiltIn] = studies![
    "thesis-3-size",
    "thesis-3-path-loss",
    "thesis-4-markov-size",
    "thesis-4-markov-path-loss",
    "thesis-4-size",
    "thesis-4-path-loss",
    "thesis-causes",
    "thesis-causes-path-loss",
    "lewis-power-control",
    "lewis-wban",
    "faults",
    "realism",
    "pact-self-play",
    "pact-opponents",
    "pact-faults",
    "pact-domains",
];

impl BuiltIn {
    pub fn title(&self) -> String {
        let table = self.text.parse::<toml::Table>().unwrap_or_default();
        table
            .get("study")
            .and_then(|study| study.get("title")?.as_str())
            .unwrap_or(self.name)
            .into()
    }

    fn path(&self, out: &Path) -> PathBuf {
        out.join("studies").join(format!("{}.toml", self.name))
    }

    /// The study's file and any input that it needs, each with its place in `out`.
    fn files(&self, out: &Path) -> Result<Vec<(PathBuf, String)>> {
        let (path, mut files) = (self.path(out), Vec::new());
        if self.name == "realism" {
            files.extend(
                crate::generated::inputs()?.map(|(name, text)| (path.with_file_name(name), text)),
            );
        }
        files.push((path, self.text.into()));
        Ok(files)
    }

    /// Writes the study's files into `out`, and reads it from there. Call [`check_folder`] first.
    pub fn study(&self, out: &Path, quick: bool, registry: &Registry) -> Result<Study> {
        files::create_folder(&out.join("studies"))?;
        for (path, text) in self.files(out)?.iter().filter(|(path, _)| !path.exists()) {
            files::write(path, text)?;
        }
        let games = self
            .text
            .parse::<toml::Table>()?
            .get("games")
            .and_then(toml::Value::as_integer)
            .unwrap_or(1);
        let overrides =
            (quick && games > QUICK_GAMES.into()).then(|| format!("games={QUICK_GAMES}"));
        Study::new(Document::read(&self.path(out))?, overrides.as_slice(), registry)
    }
}

/// Refuses a folder in which playing these studies would overwrite something of the user's.
pub fn check_folder(out: &Path, studies: &[&BuiltIn]) -> Result<()> {
    let (index, theory) = (out.join(REPORT), out.join(THEORY));
    let is_index = |page: String| page.contains(&format!("<h1>{INDEX_TITLE}</h1>"));
    if (!files::is_vacant(out) && !out.join("studies").exists())
        || (index.exists() && !std::fs::read_to_string(index).is_ok_and(is_index))
        || (!files::is_vacant(&theory) && !theory.join("theory.csv").exists())
    {
        return Err(bad_input!(
            "{} holds something else, which this would overwrite; choose another --out",
            out.display()
        ));
    }
    for study in studies {
        if let Some((path, _)) =
            study.files(out)?.iter().find(|(path, text)| files::differs(path, text))
        {
            return Err(bad_input!(
                "{} differs from the built-in file, and is never overwritten; play it with `sinkward sweep`, move it, or choose another --out",
                path.display()
            ));
        }
    }
    Ok(())
}

/// Theorem 1: the stage by which a share of the discounted payoff has been assigned.
pub fn stages_to_assign(share: f64, discount: f64) -> u32 {
    // The slack keeps an exact tie, such as 90% at δ = 0.1, from being rounded past.
    (libm::log(1.0 - share) / libm::log(discount) - 1.0 - 1e-9).ceil() as u32
}

/// Theorem 2: the standard deviation of the discounted payoff, for rewards whose own is 1.
pub fn payoff_deviation(discount: f64, rounds: u32) -> f64 {
    ((1.0 - discount) / (1.0 + discount) * (1.0 - libm::pow(discount, 2.0 * f64::from(rounds))))
        .sqrt()
}

/// The first agent's discounted payoff, and its average one, when both play matching pennies at random.
pub fn matching_pennies(discount: f64, games: u32, rounds: u32, seed: u64) -> Result<[Moments; 2]> {
    let agent = format!("{{ learner = 'random', discount = {discount} }}");
    let game = "{ kind = 'matrix', payoffs = [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]] }";
    let scenario = format!(
        "seed = {seed}\ngames = {games}\nmax_rounds = {rounds}\ngame = {game}\nagent = [{agent}, {agent}]"
    );
    let results =
        local::play(&RunSetup::parse(&scenario, &Registry::default())?, 0..games)?.results();
    let first = || results.iter().map(|game| &game.agents[0]);
    Ok([
        first().map(|agent| agent.discounted_payoff).collect(),
        first().map(|agent| agent.utility / f64::from(rounds)).collect(),
    ])
}

/// Writes Table 1 and Figures 1 and 3 of the LEWIS paper into `folder`. Returns the report's path.
pub fn write_theory(folder: &Path, quick: bool) -> Result<PathBuf> {
    const ROUNDS: u32 = 500;
    files::create_folder(folder)?;
    let mut page = Page::new(THEORY_TITLE);
    let tenths = || (1..10).map(|tenth| f64::from(tenth) / 10.0);
    let header: Vec<String> =
        ["δ".into()].into_iter().chain(tenths().map(|discount| discount.to_string())).collect();
    let row =
        |percent: u8| {
            [format!("{percent}%")]
                .into_iter()
                .chain(tenths().map(|discount| {
                    stages_to_assign(f64::from(percent) / 100.0, discount).to_string()
                }))
                .collect()
        };
    page.table(
        "Table 1: the stage, from 0, by which this much of the payoff is assigned.",
        &header,
        [99, 95, 90].map(row),
        1,
    );

    let mut rows = Vec::new();
    for hundredth in (1..100).step_by(if quick { 10 } else { 1 }) {
        let discount = hundredth as f64 / 100.0;
        let [discounted, average] = matching_pennies(discount, 100, ROUNDS, hundredth)?
            .map(|moments| moments.deviation().unwrap_or(0.0));
        let [t99, t95, t90] =
            [0.99, 0.95, 0.9].map(|share| f64::from(stages_to_assign(share, discount)));
        rows.push([
            discount,
            t99,
            t95,
            t90,
            payoff_deviation(discount, ROUNDS),
            discounted,
            f64::from(ROUNDS).sqrt().recip(),
            average,
        ]);
    }
    let columns = b"discount,t99,t95,t90,discounted_sd_theory,discounted_sd_played,average_sd_theory,average_sd_played\n";
    files::write(
        &folder.join("theory.csv"),
        [columns, &sheet::to_csv(&rows, false)?[..]].concat(),
    )?;
    let figure = |name: &str, caption: &str, y_label: &str, columns: &[(&str, usize)]| {
        let series = columns
            .iter()
            .map(|&(name, column)| {
                (name.into(), rows.iter().map(|row| Point::at(row[0], row[column])).collect())
            })
            .collect();
        let chart = Chart {
            x_label: "Discount δ (no unit)".into(),
            y_label: y_label.into(),
            series,
            ..Chart::default()
        };
        Figure { name: name.into(), caption: caption.into(), svg: chart.svg() }
    };
    let spreads = [
        ("discounted, theory", 4),
        ("discounted, played", 5),
        ("average, theory", 6),
        ("average, played", 7),
    ];
    page.figures([
        figure(
            "stages",
            "Figure 1: the stages that assign 99% of the payoff.",
            "Time (stages)",
            &[("", 1)],
        ),
        figure(
            "deviation",
            "Figure 3: matching pennies, 100 games of 500 stages at each δ.",
            "Standard deviation (reward units)",
            &spreads,
        ),
    ]);
    page.write(folder)
}

/// Writes a page in `out` that leads to each report that is there.
pub fn write_index(out: &Path) -> Result<PathBuf> {
    let all = [(THEORY, THEORY_TITLE.into())]
        .into_iter()
        .chain(STUDIES.iter().map(|study| (study.name, study.title())));
    let mut page = Page::new(INDEX_TITLE);
    page.links(
        all.filter(|(name, _)| out.join(name).join(REPORT).exists())
            .map(|(name, title)| (format!("{name}/{REPORT}"), title)),
    );
    page.write(out)
}
