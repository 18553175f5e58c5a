use super::joint_q::{DISCLOSES, JointQ, PARAMETERS, Selection};
use crate::About;
use crate::stage::Rule;
use sinkward_settings::Problem;

/// Pareto Q-learning, with rewards kept private.
pub type ParetoQ = JointQ<Pareto>;

pub struct Pareto;

impl Selection for Pareto {
    const ABOUT: About = About {
        name: "pareto-q",
        summary: "Learns the value of each joint action in each battery state, and plays a Pareto \
                  optimum that every agent values at least as much as a Nash equilibrium.",
        source: "Song and others, 2007, as in chapter 4 of Singsanga's thesis, 2010",
        parameters: PARAMETERS,
        discloses: DISCLOSES,
    };

    fn rule(literal: bool) -> Result<Rule, Problem> {
        Ok(if literal { Rule::LiteralPareto } else { Rule::Pareto })
    }
}
