//! The table of directed links: all that routing and batteries know of the radio.

use super::impairment::Impairment;
use super::neighbours::Strips;
use super::sections::Reach;
use super::{Field, Picojoules, Point, Site, picojoules, squared_distance};
use crate::input::link_trace::LinkTrace;
use anyhow::Result;
use sinkward_settings::bad_input;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Directed links in one field.
pub(super) const MAX_LINKS: usize = 20_000_000;
/// Shadowing is cut off at this many standard deviations, which bounds how far a link can reach.
const SHADOW_CUTOFF: f64 = 3.0;

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: u32,
    /// The sender's energy for one attempt.
    pub send: Picojoules,
    /// The chance that one attempt arrives. Above 0.
    pub chance: f64,
}

/// Links by the place that they lead to. Sinks never send.
pub(super) struct Links {
    links: Vec<Link>,
    spans: Vec<Range<u32>>,
}

impl Links {
    #[inline]
    pub fn to(&self, place: usize) -> &[Link] {
        let span = &self.spans[place];
        &self.links[span.start as usize..span.end as usize]
    }

    pub fn places(&self) -> usize {
        self.spans.len()
    }

    /// A link wherever the distance, stretched or shrunk by shadowing, is within range.
    pub fn by_distance(
        site: &Site,
        radio: Reach,
        field: &Field,
        positions: &[Point],
        impairment: &Impairment,
    ) -> Result<Self> {
        // Decimal positions exactly one range apart must not lose their link to rounding.
        let squared_range = radio.range * radio.range * (1.0 + 1e-12);
        let stretch_per_deviation =
            radio.shadowing * std::f64::consts::LN_10 / (5.0 * radio.path_loss);
        let farthest = squared_range * libm::exp(SHADOW_CUTOFF * stretch_per_deviation);
        let mut table = Self {
            links: Vec::with_capacity(16 * positions.len()),
            spans: vec![0..0; positions.len()],
        };
        let (sensors, mut looked_at) = (site.sensor_count() as u32, 0);
        Strips::new(positions, farthest.sqrt()).for_each(|(here, to), runs| {
            let start = table.links.len() as u32;
            for run in runs {
                looked_at += run.len();
                for &(there, from) in run {
                    let mut squared = squared_distance(here, there);
                    if squared > farthest || from == to || from >= sensors {
                        continue;
                    }
                    if radio.shadowing > 0.0 {
                        squared *= libm::exp(stretch_per_deviation * shadow(field.shadow_seed, from, to));
                    }
                    let chance = impairment.chance(from, to);
                    if squared <= squared_range && chance > 0.0 {
                        table.links.push(Link { from, send: send_cost(site, squared, impairment.path_loss), chance });
                    }
                }
            }
            table.spans[to as usize] = start..table.links.len() as u32;
            if table.links.len() > MAX_LINKS || looked_at > 25 * MAX_LINKS {
                return Err(bad_input!("the field is past the limit of {MAX_LINKS} links; shorten radio.range or use fewer sensors"));
            }
            Ok(())
        })?;
        Ok(table)
    }

    /// The links of a trace at their present `ratios`.
    pub fn by_trace(
        site: &Site,
        field: &Field,
        trace: &LinkTrace,
        ratios: &[f64],
        impairment: &Impairment,
    ) -> Self {
        let mut places = vec![None; site.nodes.len()];
        (0..field.positions.len()).for_each(|place| {
            field.node(place).into_iter().for_each(|node| places[node] = Some(place as u32))
        });
        let links = trace.links.iter().zip(ratios).filter_map(|(&(from, to), ratio)| {
            let (from, to) = (places[from as usize]?, places[to as usize]?);
            let chance = ratio * impairment.chance(from, to);
            let squared = match site.has_positions {
                true => {
                    squared_distance(field.positions[from as usize], field.positions[to as usize])
                }
                false => site.radio.range * site.radio.range,
            };
            let link = Link { from, send: send_cost(site, squared, impairment.path_loss), chance };
            (chance > 0.0 && (from as usize) < site.sensor_count()).then_some((to, link))
        });
        let mut links: Vec<(u32, Link)> = links.collect();
        links.sort_by_key(|(to, _)| *to);
        let first_to = |place| links.partition_point(|(to, _)| *to < place) as u32;
        let spans = (0..field.positions.len() as u32)
            .map(|place| first_to(place)..first_to(place + 1))
            .collect();
        Self { links: links.into_iter().map(|(_, link)| link).collect(), spans }
    }
}

#[inline]
fn send_cost(site: &Site, squared_distance: f64, path_loss: f64) -> Picojoules {
    let loss = if path_loss == 2.0 {
        squared_distance
    } else {
        libm::pow(squared_distance, path_loss / 2.0)
    };
    picojoules(
        f64::from(site.radio.packet_bits) * (site.radio.transmit + site.radio.amplifier * loss),
    )
}

/// A standard normal draw that belongs to a pair of places, the same both ways.
fn shadow(seed: u64, one: u32, other: u32) -> f64 {
    let pair = u64::from(one.min(other)) << 32 | u64::from(one.max(other));
    let bits = xxh3_128_with_seed(&pair.to_le_bytes(), seed);
    let [radius, angle] = [bits as u64, (bits >> 64) as u64]
        .map(|half| ((half >> 11) + 1) as f64 / (1u64 << 53) as f64);
    let normal = (-2.0 * libm::log(radius)).sqrt() * libm::cos(std::f64::consts::TAU * angle);
    normal.clamp(-SHADOW_CUTOFF, SHADOW_CUTOFF)
}
