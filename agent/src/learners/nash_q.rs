use super::joint_q::{DISCLOSES, JointQ, PARAMETERS, Selection};
use crate::About;
use crate::stage::Rule;
use sinkward_settings::Problem;
use sinkward_settings::problem::require;

/// Nash Q-learning, with rewards kept private.
pub type NashQ = JointQ<Nash>;

pub struct Nash;

impl Selection for Nash {
    const ABOUT: About = About {
        name: "nash-q",
        summary: "Learns the value of each joint action in each battery state, and plays a Nash \
                  equilibrium of those values.",
        source: "Hu and Wellman, 2003, as in chapter 3 of Singsanga's thesis, 2010",
        parameters: PARAMETERS.split_at(PARAMETERS.len() - 1).0,
        discloses: DISCLOSES,
    };

    fn rule(literal: bool) -> Result<Rule, Problem> {
        require("literal", !literal, || "only pareto-q takes this; remove it".into())?;
        Ok(Rule::Nash)
    }
}
