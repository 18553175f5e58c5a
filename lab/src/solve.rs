//! All that `solve` says of a game in normal form.

use anyhow::Result;
use serde::Serialize;
use sinkward_agent::stage::{Agreement, LemkeHowson, Maximin, Ranks, maximin, rank};
use sinkward_coordinator::input::game_file::NormalForm;
use sinkward_protocol::JointActions;
use sinkward_settings::bad_input;

#[derive(Debug, Serialize)]
pub struct Solution {
    pub actions: Vec<Vec<String>>,
    /// A Nash equilibrium: each player's probabilities, and its expected payoff.
    pub strategies: Vec<Vec<f64>>,
    pub payoffs: Vec<f64>,
    /// Joint actions, each as every player's action from 0.
    pub pure_equilibria: Vec<Vec<u8>>,
    pub pareto_set: Vec<Vec<u8>>,
    pub maximin: Vec<Maximin>,
}

/// With two players the equilibrium is Lemke-Howson's; with more it is the first pure one.
pub fn solve(game: &NormalForm) -> Result<Solution> {
    let (joints, players) = (JointActions::new(game.counts()), 0..game.actions.len());
    let mut ranks = vec![0; players.len() * joints.len()];
    ranks
        .chunks_mut(joints.len())
        .zip(&game.payoffs)
        .for_each(|(ranks, payoffs)| _ = rank(payoffs, &mut Vec::new(), ranks));
    let ranks = Ranks { joints: &joints, ranks: &ranks };
    let those = |test: &dyn Fn(usize) -> bool| {
        (0..joints.len())
            .filter(|&joint| test(joint))
            .map(|joint| joints.actions(joint).to_vec())
            .collect::<Vec<_>>()
    };
    let pure_equilibria = those(&|joint| ranks.is_equilibrium(joint));
    let pure = pure_equilibria.first().map(|actions| Agreement::Pure(joints.index(actions) as u16));

    let too_hard = || {
        bad_input!(
            "this game needs more exact arithmetic than the limit of about ten seconds allows; round its payoffs, or use fewer actions"
        )
    };
    let equilibrium = match (&game.payoffs[..], joints.counts()) {
        ([a, b], &[m, n]) => LemkeHowson::default().solve([m, n], [a, b]).map(|both| Agreement::Mixed(both.into())).or(pure).ok_or_else(too_hard)?,
        _ => pure.ok_or_else(|| {
            bad_input!("this game of {} players has no pure equilibrium, and mixed ones are found for two players only", players.len())
        })?,
    };
    Ok(Solution {
        actions: game.actions.clone(),
        strategies: players.clone().map(|player| equilibrium.strategy(&joints, player)).collect(),
        payoffs: game.payoffs.iter().map(|payoffs| equilibrium.value(&joints, payoffs)).collect(),
        pure_equilibria,
        pareto_set: those(&|joint| ranks.is_pareto_optimal(joint)),
        maximin: players
            .map(|player| maximin(&joints, player, &game.payoffs[player]).map_err(|_| too_hard()))
            .collect::<Result<_>>()?,
    })
}
