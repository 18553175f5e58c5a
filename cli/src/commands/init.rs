//! `init`: the examples, built in so that no checkout is needed.

use crate::terminal::{quoted, say, table};
use anyhow::Result;
use clap::Args;
use sinkward_settings::bad_input;
use sinkward_settings::problem::find;
use sinkward_storage::files;
use std::path::PathBuf;

/// An example's name, and the files that it is written as. The first is the one to run.
type Example = (&'static str, &'static [(&'static str, &'static str)]);

macro_rules! example {
    ($name:literal: $($written:literal = $source:literal),+) => {
        ($name, &[$(($written, include_str!(concat!("../../../examples/", $source)))),+])
    };
}

const EXAMPLES: &[Example] = &[
    example!("two-domains": "scenario.toml" = "two-domains.toml"),
    example!("three-sensors": "scenario.toml" = "three-sensors.toml"),
    example!("layout": "scenario.toml" = "layout.toml", "corridor.txt" = "corridor.txt"),
    example!("faults": "scenario.toml" = "faults.toml"),
    example!("eight-domains": "scenario.toml" = "eight-domains.toml"),
    example!("outdoors": "scenario.toml" = "outdoors.toml"),
    example!("power-control": "scenario.toml" = "power-control.toml"),
    example!("wban": "scenario.toml" = "wban.toml"),
    example!("prisoners-dilemma": "scenario.toml" = "prisoners-dilemma.toml"),
    example!("study": "study.toml" = "study.toml"),
    example!("python": "scenario.toml" = "python/scenario.toml", "mine.py" = "python/mine.py", "Dockerfile" = "python/Dockerfile"),
];

#[derive(Args)]
pub struct Init {
    /// Which example; --list shows them
    #[arg(default_value = "two-domains")]
    example: String,
    /// The folder to write it into. No file there is replaced
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    #[arg(long)]
    list: bool,
}

impl Init {
    pub fn run(self) -> Result<()> {
        if self.list {
            let about = |text: &str| {
                text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned()
            };
            return say(table(
                &["example", "what it is"],
                EXAMPLES.iter().map(|(name, files)| [name.to_string(), about(files[0].1)]),
                2,
            ));
        }
        let index = find("", "example", &self.example, EXAMPLES.iter().map(|example| example.0))
            .map_err(|problem| bad_input!("{problem}"))?;
        let written: Vec<_> =
            EXAMPLES[index].1.iter().map(|(name, text)| (self.out.join(name), text)).collect();
        if let Some((path, _)) = written.iter().find(|(path, _)| path.exists()) {
            return Err(bad_input!(
                "{} exists already; move it, or choose another --out",
                path.display()
            ));
        }
        files::create_folder(&self.out)?;
        for (path, text) in &written {
            files::write(path, text)?;
            say(format_args!("Wrote {}", path.display()))?;
        }
        let command = if written[0].0.ends_with("study.toml") { "sweep" } else { "run" };
        say(format_args!("Next: sinkward {command} {}", quoted(&written[0].0)))
    }
}
