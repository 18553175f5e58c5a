use super::NOTHING;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::ActionSet;
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::require;

/// One action, or one mixed strategy, for ever.
pub struct Fixed {
    strategy: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Params {
    action: Option<Label>,
    strategy: Option<Vec<f64>>,
}

impl Learner for Fixed {
    const ABOUT: About = About {
        name: "fixed",
        summary: "Always plays one action, or draws from one mixed strategy.",
        source: "a baseline",
        parameters: &[
            ("action", "the action's name, such as \"AF\""),
            ("strategy", "instead: a probability for each action"),
        ],
        discloses: NOTHING,
    };
    const OBEYS_MASKS: bool = true;
    type Params = Params;
    type Memory = ();

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let actions = context.actions();
        let strategy = match params {
            Params { action: Some(name), strategy: None } => {
                let chosen = context.action_named("action", context.setting.me(), name)?;
                (0..actions).map(|action| f64::from(action == chosen)).collect()
            }
            Params { action: None, strategy: Some(strategy) } => strategy.clone(),
            _ => {
                let role = context.setting.role();
                let example = &role.actions[usize::from(role.cooperate)];
                let remedy = format!("such as {{ kind = \"fixed\", action = {example:?} }}");
                return Err(Problem::at(
                    "",
                    format!("give either an action or a strategy, {remedy}"),
                ));
            }
        };
        let is_distribution = strategy.len() == actions
            && strategy.iter().all(|&probability| probability >= 0.0)
            && (strategy.iter().sum::<f64>() - 1.0).abs() < 1e-6;
        require("strategy", is_distribution, || {
            format!("give {actions} probabilities that sum to 1")
        })?;
        Ok(Self { strategy })
    }

    fn memory(&self) {}

    fn observe(&self, (): &mut (), _: &Observation, _: &mut Stream) {}

    fn act(&self, (): &mut (), _: &Clock, random: &mut Stream) -> Decision {
        Decision::new(random.pick(&self.strategy), Reason::Chosen)
    }

    fn act_among(&self, (): &mut (), _: &Clock, legal: ActionSet, random: &mut Stream) -> Decision {
        let action = random.pick(&self.strategy);
        Decision::new(
            legal.or_first(action),
            if legal.contains(action) { Reason::Chosen } else { Reason::Fallback },
        )
    }
}
