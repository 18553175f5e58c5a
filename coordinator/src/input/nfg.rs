//! Gambit's strategic game format, with a list of payoffs or a list of outcomes.

use super::game_file::{NormalForm, check_size, numbered};
use sinkward_protocol::{JointActions, MAX_ACTIONS, MAX_REWARD};

/// A game, or a line and what is wrong there.
pub(super) fn parse(text: &str) -> Result<NormalForm, (usize, String)> {
    let mut tokens = Tokens { rest: text };
    game(&mut tokens).map_err(|message| {
        let read = text[..text.len() - tokens.rest.len()].trim_end();
        (1 + read.matches('\n').count(), message)
    })
}

fn game(tokens: &mut Tokens) -> Result<NormalForm, String> {
    if !matches!([tokens.word(), tokens.word(), tokens.word()], ["NFG", "1", "R" | "D"]) {
        return Err("this is neither JSON nor a .nfg file, which begins `NFG 1 R`".into());
    }
    tokens.text()?;
    let players = tokens.list(Tokens::text)?.len();
    let actions = tokens.list(|tokens| match tokens.is_at('{') {
        true => tokens.list(Tokens::text),
        false => Ok(numbered(tokens.whole()?.min(MAX_ACTIONS + 1))),
    })?;
    let counts: Vec<usize> = actions.iter().map(Vec::len).collect();
    check_size(&counts)?;
    if counts.len() != players {
        return Err(format!("{players} players are named, but {} have actions", counts.len()));
    }
    if tokens.is_at('"') {
        tokens.text()?;
    }
    let payoffs_of =
        |tokens: &mut Tokens| (0..players).map(|_| tokens.payoff()).collect::<Result<Vec<_>, _>>();
    let outcome = |tokens: &mut Tokens| {
        tokens.expect('{')?;
        tokens.text()?;
        let payoffs = payoffs_of(tokens)?;
        tokens.expect('}').map(|()| payoffs)
    };
    let outcomes = tokens.is_at('{').then(|| tokens.list(outcome)).transpose()?;

    // The file's first player varies fastest; ours varies slowest.
    let joints = JointActions::new(counts.clone());
    let written = JointActions::new(counts.into_iter().rev().collect());
    let mut payoffs = vec![vec![0.0; joints.len()]; players];
    for place in 0..joints.len() {
        let here = match &outcomes {
            None => payoffs_of(tokens)?,
            Some(outcomes) => match tokens.whole()? {
                0 => continue,
                number => outcomes
                    .get(number - 1)
                    .cloned()
                    .ok_or(format!("there is no outcome {number}"))?,
            },
        };
        let joint = joints.index(&written.actions(place).iter().rev().copied().collect::<Vec<_>>());
        payoffs.iter_mut().zip(here).for_each(|(table, payoff)| table[joint] = payoff);
    }
    if !tokens.skip_space().is_empty() {
        tokens.word();
        return Err(format!(
            "more follows the last of the {} joint actions; remove it",
            joints.len()
        ));
    }
    Ok(NormalForm { actions: actions.into_iter().map(distinct).collect(), payoffs })
}

/// The names, or numbers if they do not tell the actions apart.
fn distinct(names: Vec<String>) -> Vec<String> {
    let is_usable =
        |(index, name): (usize, &String)| !name.is_empty() && !names[..index].contains(name);
    if names.iter().enumerate().all(is_usable) { names } else { numbered(names.len()) }
}

struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    fn skip_space(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        self.rest
    }

    fn is_at(&mut self, mark: char) -> bool {
        self.skip_space().starts_with(mark)
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        match self.skip_space().strip_prefix(mark) {
            Some(rest) => self.rest = rest,
            None => return Err(format!("expected {mark} before {:?}", self.word())),
        }
        Ok(())
    }

    fn word(&mut self) -> &'a str {
        let end = self.skip_space().find(|c: char| c.is_whitespace() || ",{}\"".contains(c));
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        word
    }

    fn text(&mut self) -> Result<String, String> {
        self.expect('"')?;
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        loop {
            match characters.next().ok_or("a quotation mark is never closed")? {
                '"' => break,
                // No other character is escaped, so `$\alpha$` stays as it is.
                '\\' if characters.as_str().starts_with('"') => text.extend(characters.next()),
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Ok(text)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        const MAX_ITEMS: usize = 1 << 14;
        self.expect('{')?;
        let mut items = Vec::new();
        while !self.is_at('}') {
            if items.len() == MAX_ITEMS {
                return Err(format!("this list is past the limit of {MAX_ITEMS} entries"));
            }
            items.push(item(self)?);
        }
        self.expect('}').map(|()| items)
    }

    fn whole(&mut self) -> Result<usize, String> {
        let word = self.word();
        word.parse().map_err(|_| missing("a whole number", word))
    }

    /// A decimal, or a fraction such as `1/3`.
    fn payoff(&mut self) -> Result<f64, String> {
        let word = self.word();
        let (top, bottom) = word.split_once('/').unwrap_or((word, "1"));
        let value = top
            .parse::<f64>()
            .ok()
            .zip(bottom.parse::<f64>().ok())
            .map(|(top, bottom)| top / bottom);
        value
            .filter(|value| value.abs() <= MAX_REWARD)
            .ok_or_else(|| missing("a payoff within ±1e100", word))
    }
}

fn missing(what: &str, word: &str) -> String {
    match word {
        "" => format!("{what} is missing here; every joint action needs its payoffs"),
        _ => format!("expected {what}, not {word:?}"),
    }
}
