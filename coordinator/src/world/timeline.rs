//! One episode of one game over time, at a resolution that keeps it small.

use serde::{Deserialize, Serialize};
use sinkward_protocol::Role;

const MAX_SPANS: usize = 256;

/// Spans of equal length, but for the last. Neighbours merge when there are too many.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timeline {
    pub spans: Vec<Span>,
    pub(super) halvings: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub first_round: u32,
    pub rounds: u32,
    /// Those in which a fault was active.
    pub faulty_rounds: u32,
    pub agents: Vec<AgentSpan>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentSpan {
    /// Rounds of each action.
    pub actions: Vec<u32>,
    /// At the span's end: its utility so far, and its lowest battery's share.
    pub utility: f64,
    pub charge: Option<f64>,
}

impl Timeline {
    /// Counts a round, and returns whether it completes a span.
    #[inline]
    pub(super) fn add(
        &mut self,
        round: u32,
        actions: &[u8],
        is_faulty: bool,
        roles: &[Role],
    ) -> bool {
        if self.spans.last().is_none_or(|span| span.rounds >> self.halvings > 0) {
            self.open(round, roles);
        }
        self.spans.last_mut().is_some_and(|span| {
            span.rounds += 1;
            span.faulty_rounds += u32::from(is_faulty);
            for (agent, &action) in span.agents.iter_mut().zip(actions) {
                agent
                    .actions
                    .get_mut(usize::from(action))
                    .into_iter()
                    .for_each(|rounds| *rounds += 1);
            }
            span.rounds >> self.halvings > 0
        })
    }

    /// Sets the last span's utility and charge for each agent.
    pub(super) fn read(&mut self, mut reading: impl FnMut(usize) -> (f64, Option<f64>)) {
        for (index, agent) in
            self.spans.last_mut().into_iter().flat_map(|span| span.agents.iter_mut().enumerate())
        {
            (agent.utility, agent.charge) = reading(index);
        }
    }

    fn open(&mut self, first_round: u32, roles: &[Role]) {
        if self.spans.len() == MAX_SPANS {
            let mut spans = std::mem::take(&mut self.spans).into_iter();
            while let Some((one, mut next)) = spans.next().zip(spans.next()) {
                (next.first_round, next.rounds) = (one.first_round, one.rounds + next.rounds);
                next.faulty_rounds += one.faulty_rounds;
                for (into, earlier) in next.agents.iter_mut().zip(one.agents) {
                    into.actions
                        .iter_mut()
                        .zip(earlier.actions)
                        .for_each(|(rounds, more)| *rounds += more);
                }
                self.spans.push(next);
            }
            self.halvings += 1;
        }
        let blank = |role: &Role| AgentSpan {
            actions: vec![0; role.actions.len()],
            utility: 0.0,
            charge: None,
        };
        self.spans.push(Span {
            first_round,
            rounds: 0,
            faulty_rounds: 0,
            agents: roles.iter().map(blank).collect(),
        });
    }
}
