//! A round's turns as one string of fixed records. They are nearly all of a large frame, and
//! this is several times as fast as encoding each field.

use crate::{Outcome, Phase, Status, Turn};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

const BYTES: usize = 32;
const PHASES: [Phase; 3] = [Phase::Training, Phase::Reported, Phase::Over];
const STATUSES: [Status; 5] =
    [Status::Clear, Status::Disturbed, Status::CutOff, Status::Crashed, Status::Wiped];

fn pack(turn: &Turn) -> [u8; BYTES] {
    let Outcome { action, reward, delivered, made } = turn.outcome.unwrap_or_default();
    let mut record = [0; BYTES];
    for (index, count) in [turn.game, turn.episode, turn.round, delivered, made].iter().enumerate()
    {
        record[4 * index..][..4].copy_from_slice(&count.to_le_bytes());
    }
    record[20..22].copy_from_slice(&turn.level.to_le_bytes());
    record[22] =
        turn.phase as u8 | (turn.status as u8) << 2 | u8::from(turn.outcome.is_some()) << 7;
    record[23] = action;
    record[24..].copy_from_slice(&reward.to_le_bytes());
    record
}

fn unpack(record: &[u8; BYTES]) -> Option<Turn> {
    let count = |index: usize| u32::from_le_bytes(record.as_chunks().0[index]);
    let (flags, reward) = (usize::from(record[22]), f64::from_le_bytes(*record.last_chunk()?));
    let outcome = Outcome { action: record[23], reward, delivered: count(3), made: count(4) };
    Some(Turn {
        game: count(0),
        episode: count(1),
        round: count(2),
        phase: *PHASES.get(flags & 3)?,
        status: *STATUSES.get(flags >> 2 & 31)?,
        level: u16::from_le_bytes([record[20], record[21]]),
        outcome: (flags >> 7 == 1).then_some(outcome),
    })
}

pub fn serialize<S: Serializer>(turns: &[Turn], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(turns.iter().map(pack).collect::<Vec<_>>().as_flattened())
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Turn>, D::Error> {
    let (records, rest) = <&[u8]>::deserialize(from)?.as_chunks();
    let mut turns = Vec::with_capacity(records.len());
    turns.extend(records.iter().map_while(unpack));
    let is_whole = rest.is_empty() && turns.len() == records.len();
    is_whole.then_some(turns).ok_or_else(|| D::Error::custom("a turn is malformed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_turn_comes_back_and_unknown_flags_do_not() {
        let outcome = Outcome { action: 3, reward: -0.25, delivered: 70_000, made: 80_000 };
        for (phase, status) in
            PHASES.into_iter().flat_map(|phase| STATUSES.map(|status| (phase, status)))
        {
            for outcome in [None, Some(outcome)] {
                let turn = Turn {
                    game: 1,
                    episode: 2,
                    round: 1 << 30,
                    phase,
                    status,
                    level: 999,
                    outcome,
                };
                assert_eq!(unpack(&pack(&turn)), Some(turn));
            }
        }
        assert_eq!(unpack(&[255; BYTES]), None);
    }
}
