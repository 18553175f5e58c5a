//! Measured links: rows of time, source, destination and delivery ratio, as CSV or in k7.

use super::Source;
use super::rows::{Row, Rows, header_words};
use super::{layout::MAX_SENSORS, times};
use anyhow::Result;
use rustc_hash::FxHashMap;

pub const MAX_BYTES: u64 = 1 << 30;
const MAX_ROWS: usize = 16_000_000;
const MAX_LINKS: usize = 2_000_000;
const MAX_CHANNELS: usize = 32;

/// Directed links, and how their delivery ratios change. After `period` seconds it repeats.
pub struct LinkTrace {
    /// Every node's id: the given ones, or else those of the file in natural order.
    pub ids: Vec<String>,
    /// Source and destination, as indices into `ids`.
    pub links: Vec<(u32, u32)>,
    /// Each link's ratio before any change.
    pub initial: Vec<f64>,
    /// In order of time, from 0.
    pub changes: Vec<Change>,
    pub period: f64,
}

#[derive(Clone, Copy)]
pub struct Change {
    pub seconds: f64,
    pub ratio: f64,
    pub link: u32,
    /// The line, shifted past the channel's index.
    origin: u32,
}

impl Change {
    fn line(&self) -> usize {
        self.origin as usize / MAX_CHANNELS
    }

    fn channel(&self) -> usize {
        self.origin as usize % MAX_CHANNELS
    }
}

/// How a trace is to be read.
#[derive(Default)]
pub struct Options<'a> {
    /// The nodes of a layout. With these, any other id is an error.
    pub ids: Option<&'a [String]>,
    /// One channel, instead of the mean of all.
    pub channel: Option<u32>,
    pub max_gap: Option<f64>,
}

const TIME: &[&str] = &["time", "datetime", "timestamp", "seconds", "t"];
const FROM: &[&str] = &["src", "source", "from", "sender", "transmitter"];
const TO: &[&str] = &["dst", "dest", "destination", "to", "receiver"];
const RATIO: &[&str] = &["pdr", "prr", "ratio", "delivery"];

fn column(header: &Row, names: &[&str]) -> Option<usize> {
    header.cells().position(|cell| header_words(cell).0.iter().any(|word| names.contains(&&**word)))
}

/// Gives each new key the next index, up to a limit.
struct Numbering<K> {
    keys: Vec<K>,
    indices: FxHashMap<K, u32>,
}

impl<K: Clone + Eq + std::hash::Hash> Numbering<K> {
    fn of(keys: Vec<K>) -> Self {
        Self { indices: keys.iter().cloned().zip(0..).collect(), keys }
    }

    fn index<Q>(&mut self, key: &Q, limit: usize) -> Option<u32>
    where
        K: std::borrow::Borrow<Q>,
        Q: ToOwned<Owned = K> + Eq + std::hash::Hash + ?Sized,
    {
        if let Some(&index) = self.indices.get(key) {
            return Some(index);
        }
        let index = (self.keys.len() < limit).then_some(self.keys.len() as u32)?;
        self.keys.push(key.to_owned());
        self.indices.insert(key.to_owned(), index);
        Some(index)
    }
}

pub fn read(source: Source, options: &Options) -> Result<LinkTrace> {
    let mut rows = Rows::new(source)?;
    let is_k7 = rows.first_line.starts_with('{');
    let columns_of = |row: &Row| [TIME, FROM, TO, RATIO].map(|names| column(row, names));
    let header = rows.take_header(|row| columns_of(row).iter().all(Option::is_some));
    let [time, from, to, ratio] =
        header.as_ref().map_or([0, 1, 2, 3], |row| columns_of(row).map(Option::unwrap_or_default));
    let channel = header.as_ref().and_then(|row| column(row, &["channel"]));
    header.iter().try_for_each(|header| times::check_unit(&rows.source, header, time))?;

    let mut ids = Numbering::of(options.ids.unwrap_or_default().to_vec());
    let id_limit = options.ids.map_or(MAX_SENSORS, <[String]>::len);
    let (mut links, mut channels) =
        (Numbering::<(u32, u32)>::of(Vec::new()), Numbering::<String>::of(Vec::new()));
    let wanted = options.channel.map(|channel| channel.to_string());
    let (mut changes, mut row, mut last_time) = (Vec::new(), Row::default(), (String::new(), None));
    while rows.next(&mut row)? {
        let refuse = |message: &str| rows.source.error(row.line, message);
        rows.check_width(&row, header.as_ref().map_or(4, Row::len))?;
        if last_time.0 != row.cell(time) {
            row.cell(time).clone_into(&mut last_time.0);
            last_time.1 = times::seconds(&last_time.0);
        }
        let seconds = last_time.1.ok_or_else(|| {
            refuse(&format!("the time is {:?}; write seconds or 2018-01-11T16:32:22, under a header `time,src,dst,pdr`", row.cell(time)))
        })?;
        let ratio = rows.number(&row, ratio, "the delivery ratio")?;
        if !(0.0..=1.0).contains(&ratio) {
            return Err(refuse(&format!(
                "the delivery ratio is {ratio}; give a share from 0 to 1, not a percentage"
            )));
        }
        let mut node = |column| match row.id(column) {
            "" => Err(refuse("an id is missing; fill it in or remove the row")),
            id => ids.index(id, id_limit).ok_or_else(|| match options.ids {
                Some(_) => refuse(&format!(
                    "the id {id:?} is not in the layout; add it there, or correct it"
                )),
                None => refuse(&format!("this is past the limit of {MAX_SENSORS} nodes")),
            }),
        };
        let ends = (node(from)?, node(to)?);
        let channel = channel.map_or("", |column| row.cell(column));
        if wanted.as_ref().is_some_and(|wanted| wanted != channel) || ends.0 == ends.1 {
            continue;
        }
        let link = links
            .index(&ends, MAX_LINKS)
            .ok_or_else(|| refuse(&format!("this is past the limit of {MAX_LINKS} links")))?;
        let channel = channels
            .index(channel, MAX_CHANNELS)
            .ok_or_else(|| refuse(&format!("this is past the limit of {MAX_CHANNELS} channels")))?;
        let origin =
            u32::try_from(row.line * MAX_CHANNELS).ok().filter(|_| changes.len() < MAX_ROWS);
        let origin = origin.ok_or_else(|| {
            refuse(&format!("this is past the limit of {MAX_ROWS} rows; use a part of the trace"))
        })?;
        changes.push(Change { seconds, ratio, link, origin: origin + channel });
    }
    if changes.is_empty() {
        let on_channel = wanted.map(|channel| format!(" on channel {channel}")).unwrap_or_default();
        return Err(rows.source.error(0, format_args!("it has no links{on_channel}")));
    }

    sort(&mut changes);
    // A survey is on other channels for most of its time.
    let of_channel = (is_k7 && wanted.is_some()).then_some(f64::INFINITY);
    let period = times::period(
        &rows.source,
        changes.iter().map(|change| (change.seconds, change.line())),
        options.max_gap.or(of_channel),
    )?;
    let mut trace = LinkTrace {
        ids: ids.keys,
        initial: vec![0.0; links.keys.len()],
        links: links.keys,
        changes,
        period,
    };
    trace.merge_channels(channels.keys.len(), is_k7, &rows.source)?;
    if options.ids.is_none() {
        trace.sort_ids();
    }
    Ok(trace)
}

fn sort(changes: &mut [Change]) {
    if !changes.is_sorted_by(|one, next| one.seconds <= next.seconds) {
        changes.sort_unstable_by(|one, other| {
            one.seconds.total_cmp(&other.seconds).then(one.origin.cmp(&other.origin))
        });
    }
}

impl LinkTrace {
    /// Turns each change of one channel into a change of the mean over channels, as a node that
    /// hops between them would see it. A k7 survey visits the links in turn, so there a link's
    /// first measurement also stands for the time before it.
    fn merge_channels(&mut self, channels: usize, is_survey: bool, source: &Source) -> Result<()> {
        let slot = |change: &Change| change.link as usize * channels + change.channel();
        let mean = |ratios: &[f64]| ratios.iter().sum::<f64>() / channels as f64;
        let mut ratios = vec![0.0; self.links.len() * channels];
        if is_survey {
            self.changes.iter().rev().for_each(|change| ratios[slot(change)] = change.ratio);
            self.initial = ratios.chunks(channels).map(mean).collect();
        }
        let start = self.changes[0].seconds;
        let mut last_set = vec![u32::MAX; ratios.len()];
        for index in 0..self.changes.len() {
            let mut change = self.changes[index];
            change.seconds -= start;
            let earlier = self
                .changes
                .get(std::mem::replace(&mut last_set[slot(&change)], index as u32) as usize);
            if let Some(earlier) = earlier
                .filter(|e| e.seconds == change.seconds && ratios[slot(&change)] != change.ratio)
            {
                let message = format!(
                    "line {} gives this link another ratio at the same time; keep one",
                    earlier.line()
                );
                return Err(source.error(change.line(), message));
            }
            ratios[slot(&change)] = change.ratio;
            change.ratio = mean(&ratios[change.link as usize * channels..][..channels]);
            self.changes[index] = change;
        }
        Ok(())
    }

    /// Makes the order of ids, and so who owns which, independent of the order of rows.
    fn sort_ids(&mut self) {
        let unsorted = self.ids.clone();
        self.ids.sort_unstable_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        let sorted = Numbering::of(self.ids.clone());
        let moved = |node: u32| sorted.indices[&unsorted[node as usize]];
        self.links.iter_mut().for_each(|link| *link = (moved(link.0), moved(link.1)));
    }
}
