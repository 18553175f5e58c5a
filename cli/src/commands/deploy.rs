//! `deploy`.

use crate::scenario_file::ScenarioFile;
use crate::terminal::{quoted, say, table};
use anyhow::Result;
use clap::{Args, Subcommand};
use sinkward_deploy::authority::MAX_DAYS;
use sinkward_deploy::{ContainerOptions, deployment, write_compose, write_kubernetes};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Deploy {
    /// Write a folder for each party, with only its own key and settings
    Init {
        #[command(flatten)]
        scenario: ScenarioFile,
        /// Where the agents will find the coordinator. Containers use only the port
        #[arg(long, value_name = "HOST:PORT", default_value = "localhost:7400")]
        coordinator: String,
        /// The folder for the deployment, which must hold nothing
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        validity: Validity,
    },
    /// Write a Compose project into a deployment
    Compose(Containers),
    /// Write Kubernetes manifests into a deployment
    Kubernetes(Containers),
    /// Give one party a new key and certificate, leaving the others as they are
    Reissue {
        /// The deployment
        dir: PathBuf,
        /// An agent's name, coordinator or operator
        party: String,
        #[command(flatten)]
        validity: Validity,
    },
    /// Replace a folder's key with one made here, and write a request to have it certified
    Request {
        /// The party's folder
        folder: PathBuf,
    },
    /// Certify the key of a request
    Sign {
        /// The deployment
        dir: PathBuf,
        /// The agent's name, coordinator or operator, whose key it is
        party: String,
        /// The request.pem that its owner sent
        request: PathBuf,
        #[command(flatten)]
        validity: Validity,
    },
}

#[derive(Args)]
pub struct Validity {
    /// How long a certificate lasts
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
    days: u32,
}

#[derive(Args)]
pub struct Containers {
    /// The deployment, from `sinkward deploy init`
    dir: PathBuf,
    /// The image of every party that names none of its own
    #[arg(long, default_value = "sinkward:latest")]
    image: String,
    /// The project's name, which begins the names of its containers [default: sinkward-ID]
    #[arg(long)]
    name: Option<String>,
}

impl Containers {
    fn options(&self) -> Result<ContainerOptions> {
        let name = self.name.clone().map_or_else(|| deployment::default_name(&self.dir), Ok)?;
        Ok(ContainerOptions { image: self.image.clone(), name })
    }
}

impl Deploy {
    pub fn run(self, registry: &Registry) -> Result<()> {
        match self {
            Self::Init { scenario, coordinator, out, validity } => {
                let mut document = scenario.read()?;
                let secret = deployment::draw_secret_seed(&mut document)?;
                let setup = RunSetup::for_deployment(&document, registry)?;
                sinkward_deploy::address::check_agents(&setup.plan.scenario.agents)
                    .map_err(|problem| document.locate(&problem))?;
                let folders = deployment::init(&setup, &coordinator, &out, validity.days)?;
                let command = |index| {
                    if index == 0 {
                        "coordinator"
                    } else if index + 1 < folders.len() {
                        "agent"
                    } else {
                        "status"
                    }
                };
                let rows = folders.iter().enumerate().map(|(index, folder)| {
                    [folder.display().to_string(), format!("sinkward {} FOLDER", command(index))]
                });
                say(table(
                    &["copy this folder to its machine", "and run there, in any order"],
                    rows,
                    2,
                ))?;
                say(format_args!(
                    "\nKeep {} to yourself: its key signs the others.",
                    out.join("authority").display()
                ))?;
                match secret {
                    Some(seed) => say(format_args!(
                        "The scenario sets no seed, so this run has a secret one. Keep it from the agents' owners.\nTo play the same run here: sinkward run {} --set seed={seed}",
                        scenario.as_arguments()
                    ))?,
                    None if setup.plan.scenario.seed < deployment::GUESSABLE_SEEDS => {
                        tracing::warn!(
                            "this seed can be guessed from any agent's folder, and gives away every rival's draws, positions and payoffs; remove `seed` to get a secret one"
                        )
                    }
                    None => {}
                }
                say(format_args!(
                    "For containers instead: sinkward deploy compose {}",
                    quoted(&out)
                ))
            }
            Self::Compose(containers) => {
                let path = write_compose(&containers.dir, &containers.options()?)?;
                say(format_args!(
                    "Wrote {}. In its folder, with docker compose or docker-compose:\n  docker compose up\n  docker cp \"$(docker compose ps -aq coordinator)\":/state/run .",
                    path.display()
                ))
            }
            Self::Kubernetes(containers) => {
                let options = containers.options()?;
                let (path, name) = (write_kubernetes(&containers.dir, &options)?, options.name);
                say(format_args!(
                    "Wrote {}, which holds the parties' keys. Then:\n  kubectl apply --server-side -f {}\n  kubectl logs -f job/{name}-coordinator",
                    path.display(),
                    quoted(&path)
                ))
            }
            Self::Reissue { dir, party, validity } => {
                let folder = deployment::reissue(&dir, &party, validity.days)?;
                say(format_args!(
                    "Wrote a new key.pem and certificate.pem in {}. Copy both to the party, and restart it.",
                    folder.display()
                ))
            }
            Self::Request { folder } => {
                let request = deployment::request(&folder)?;
                say(format_args!(
                    "Made a new key. Send {} to the deployment's owner, who runs `sinkward deploy sign`, and put the certificate.pem that comes back beside it.",
                    request.display()
                ))
            }
            Self::Sign { dir, party, request, validity } => say(format_args!(
                "Wrote {}. Send it to the party's owner.",
                deployment::sign(&dir, &request, &party, validity.days)?.display()
            )),
        }
    }
}
