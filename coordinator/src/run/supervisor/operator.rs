//! Answering the operator and the watch page.

use super::pacing::Pacing;
use super::{PageRequest, Request, RoundTrips, RunSupervisor, SIDE_WORK_SPACING};
use crate::run::Health;
use crate::run::session::SessionState;
use anyhow::Result;
use sinkward_protocol::Command;
use std::sync::mpsc;
use std::time::Instant;
use tracing::info;

impl RunSupervisor<'_> {
    /// Obeys the operator, and answers in JSON.
    pub fn command(&mut self, command: Command, round_trip: RoundTrips) -> Result<String> {
        match command {
            Command::Members => Ok(serde_json::to_string(&self.coordinator.member_infos())?),
            Command::Status(game) => {
                Ok(serde_json::to_string(&self.health(game, false, round_trip))?)
            }
            Command::Heal(number) => {
                self.obey(PageRequest::Heal(number.map(|number| number as usize)), round_trip)
            }
            Command::AddFault(keys) => self.obey(
                PageRequest::Add(sinkward_settings::document::decode(
                    keys.parse::<toml::Table>()?.into(),
                )?),
                round_trip,
            ),
        }
    }

    /// Answers the page, but so seldom that even a huge field's picture costs the run little.
    pub(super) fn answer_page(&mut self, now: Instant, round_trip: RoundTrips) {
        if now < self.next_answers && self.coordinator.state != SessionState::Held {
            return;
        }
        let requests: Vec<_> =
            self.controls.requests.iter().flat_map(mpsc::Receiver::try_iter).collect();
        for Request(request, answer) in requests {
            answer(self.obey(request, round_trip).map_err(|error| format!("{error:#}")));
        }
        self.next_answers = now + ((self.clock)() - now) * SIDE_WORK_SPACING;
    }

    fn obey(&mut self, request: PageRequest, round_trip: RoundTrips) -> Result<String> {
        let mut steps = 0;
        match request {
            PageRequest::Look(game) => {
                return Ok(serde_json::to_string(&self.health(Some(game), true, round_trip))?);
            }
            PageRequest::Add(spec) => {
                let number = self.coordinator.add_fault(*spec)?;
                let fault = self.describe_fault(number);
                info!("added fault {number}: {fault}");
                return Ok(serde_json::to_string(&(number, fault))?);
            }
            PageRequest::Heal(number) => {
                let healed = self.coordinator.heal(number)?;
                for &number in &healed {
                    info!("healed fault {number}: {}", self.describe_fault(number));
                }
                return Ok(serde_json::to_string(&healed)?);
            }
            PageRequest::Pause(is_paused) => {
                self.count_time();
                self.pacing.is_paused = is_paused;
            }
            PageRequest::Step => (self.pacing.is_paused, steps) = (true, 1),
            PageRequest::Pace(pace) => {
                let is_paused = self.pacing.is_paused;
                self.pacing = Pacing::new(pace, (self.clock)())?;
                self.pacing.is_paused = is_paused;
            }
        }
        self.coordinator
            .allow(if self.pacing.is_unlimited() { u64::MAX } else { steps }, &mut self.out)?;
        Ok("null".into())
    }

    fn describe_fault(&self, number: usize) -> String {
        self.coordinator.world.faults()[number - 1].spec.describe()
    }

    fn health(&mut self, game: Option<u32>, in_full: bool, round_trip: RoundTrips) -> Health {
        let Pacing { is_paused, pace, .. } = self.pacing;
        let mut health = Health { is_paused, pace, ..self.coordinator.health(game, in_full) };
        for (index, agent) in health.agents.iter_mut().enumerate() {
            agent.round_trip_ms = round_trip(index).map(|time| time.as_secs_f64() * 1e3);
        }
        if self.coordinator.state == SessionState::Gathering
            || (!self.coordinator.waiting_for().is_empty()
                && self.deadlines.is_wait_long((self.clock)()))
        {
            health.state = self.coordinator.describe_wait();
        } else if is_paused && !health.is_over {
            health.state = "paused".into();
        }
        health
    }
}
