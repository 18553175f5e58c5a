//! Measured links: rows of time, source, destination and delivery ratio, as CSV or in k7.

use super::Reading;
use super::Source;
use super::clock::Clock;
use super::rows::{Row, Rows, is_missing};
use super::units;
use super::{layout::MAX_SENSORS, times};
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

pub const MAX_BYTES: u64 = 1 << 30;
const MAX_ROWS: usize = 16_000_000;
const MAX_LINKS: usize = 2_000_000;
const MAX_CHANNELS: usize = 32;
/// In place of a channel's index, for a row that names none.
const EVERY_CHANNEL: usize = MAX_CHANNELS;
const CHANNEL_CODES: usize = MAX_CHANNELS + 1;

/// The link of a row that is read only for its time.
const NO_LINK: u32 = u32::MAX;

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
    pub channels: usize,
    pub reading: Reading,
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
        self.origin as usize / CHANNEL_CODES
    }

    fn channel(&self) -> usize {
        self.origin as usize % CHANNEL_CODES
    }

    /// Its link's places in a table by link and channel.
    fn slots(&self, channels: usize) -> std::ops::Range<usize> {
        let first = self.link as usize * channels;
        match self.channel() {
            EVERY_CHANNEL => first..first + channels,
            channel => first + channel..first + channel + 1,
        }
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
    /// Read it as release 0.1 did, for that release's runs: an empty channel is one more channel,
    /// and `20180101` is seconds.
    pub as_first_release: bool,
}
const FROM: &[&str] = &["src", "source", "from", "sender", "transmitter"];
const TO: &[&str] = &["dst", "dest", "destination", "to", "receiver"];
const RATIO: &[&str] = &["pdr", "prr", "ratio", "delivery"];

/// The columns of the time, the source, the destination and the ratio.
fn columns_of(header: &Row) -> Option<[usize; 4]> {
    Some([
        Clock::column_in(header)?,
        header.column(FROM)?,
        header.column(TO)?,
        header.column(RATIO)?,
    ])
}

/// A k7 row with an empty id, which was measured over all neighbours.
struct Sweeping {
    ends: [Option<u32>; 2],
    /// Its place among the changes, where it has no link yet.
    index: usize,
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
    let mut rows = Rows::new(source, |row| columns_of(row).is_some())?;
    let is_k7 = rows.first_line.trim_start_matches('"').starts_with('{');
    let header = rows.take_header(|row| columns_of(row).is_some());
    if header.is_none() && rows.first_line.starts_with(['{', '[']) {
        return Err(rows.source.foreign("JSON", "give a k7 file, or a table `time,src,dst,pdr`"));
    }
    if let Some(first) = rows.data().next().filter(|first| header.is_none() && first.numbers() == 0)
    {
        return Err(rows.source.error(
            first.line,
            "a header needs a time, src, dst and pdr; add or rename the one that is missing",
        ));
    }
    let header = header.unwrap_or_else(|| Row::of(0, ["time", "src", "dst", "pdr"]));
    let [time, from, to, ratio] = columns_of(&header).unwrap_or_default();
    let channel = header.column(&["channel"]);
    let mut clock = Clock::new(&rows, &header, time, !options.as_first_release)?;
    let unit = units::PERCENT
        .of(header.cell(ratio))
        .map_err(|refusal| rows.source.error(header.line, refusal))?;

    let mut ids = Numbering::of(options.ids.unwrap_or_default().to_vec());
    let id_limit = options.ids.map_or(MAX_SENSORS, <[String]>::len);
    let (mut links, mut channels) =
        (Numbering::<(u32, u32)>::of(Vec::new()), Numbering::<String>::of(Vec::new()));
    let (mut changes, mut sweeping, mut row) = (Vec::new(), Vec::new(), Row::default());
    while rows.next(&mut row)? {
        let seconds = clock.read(&mut row).map_err(|cause| rows.source.error(row.line, cause))?;
        let refuse = |message: &str| rows.source.error(row.line, message);
        rows.check_width(&row, header.len())?;
        let ratio = rows.share(&row, ratio, unit.unwrap_or(1.0), "the delivery ratio")?;
        if !(0.0..=1.0).contains(&ratio) {
            return Err(refuse(&format!(
                "the delivery ratio is {ratio}; give a share from 0 to 1, or percentages under the heading `pdr (%)`"
            )));
        }
        let mut node = |column| match row.id(column) {
            id if is_k7 && is_missing(id) => Ok(None),
            "" => Err(refuse("an id is missing; fill it in or remove the row")),
            id => ids.index(id, id_limit).map(Some).ok_or_else(|| match options.ids {
                Some(_) => refuse(&format!(
                    "the id {id:?} is not in the layout; add it there, or correct it"
                )),
                None => refuse(&format!("this is past the limit of {MAX_SENSORS} nodes")),
            }),
        };
        let ends = [node(from)?, node(to)?];
        let name = channel.map_or("", |column| row.id(column));
        let is_of_all = is_missing(name) && !options.as_first_release;
        let is_wanted =
            is_of_all || options.channel.is_none_or(|wanted| name.parse() == Ok(wanted));
        let (mut link, mut channel) = (NO_LINK, EVERY_CHANNEL as u32);
        match ends {
            _ if !is_wanted => {}
            [Some(from), Some(to)] if from == to => {}
            [Some(from), Some(to)] => {
                link = links.index(&(from, to), MAX_LINKS).ok_or_else(|| {
                    refuse(&format!("this is past the limit of {MAX_LINKS} links"))
                })?
            }
            _ => sweeping.push(Sweeping { ends, index: changes.len() }),
        }
        if is_wanted && !is_of_all && (link != NO_LINK || ends.contains(&None)) {
            channel = channels.index(name, MAX_CHANNELS).ok_or_else(|| {
                refuse(&format!("this is past the limit of {MAX_CHANNELS} channels"))
            })?;
        }
        let origin =
            u32::try_from(row.line * CHANNEL_CODES).ok().filter(|_| changes.len() < MAX_ROWS);
        let origin = origin.ok_or_else(|| {
            refuse(&format!("this is past the limit of {MAX_ROWS} rows; use a part of the trace"))
        })?;
        changes.push(Change { seconds, ratio, link, origin: origin + channel });
    }
    clock.finish(&rows, changes.iter_mut().map(|change| &mut change.seconds))?;
    spread(&sweeping, &links.keys, &mut changes, &rows.source)?;
    changes.retain(|change| change.link != NO_LINK);
    let has_wanted_channel = options.channel.is_none() || !channels.keys.is_empty();
    if changes.is_empty() || !has_wanted_channel {
        let on_channel =
            options.channel.map(|channel| format!(" on channel {channel}")).unwrap_or_default();
        return Err(rows.source.error(0, format_args!("it has no links{on_channel}")));
    }

    sort(&mut changes);
    // A survey visits links and channels in turn, at no fixed pace.
    let of_survey = is_k7.then_some(f64::INFINITY);
    let period = times::period(
        &rows.source,
        changes.iter().map(|change| (change.seconds, change.line())),
        options.max_gap.or(of_survey),
    )?;
    let mut trace = LinkTrace {
        ids: ids.keys,
        initial: vec![0.0; links.keys.len()],
        links: links.keys,
        changes,
        period,
        channels: channels.keys.len().max(1),
        reading: Reading::of(if is_k7 { "k7" } else { "table" }),
    };
    trace.merge_channels(is_k7, &rows.source)?;
    if options.ids.is_none() {
        trace.sort_ids();
    }
    Ok(trace)
}

/// Repeats each row with an empty id for the links that it covers: those between neighbours that
/// the file names elsewhere, and that have no measurement of their own at that time.
fn spread(
    sweeping: &[Sweeping],
    links: &[(u32, u32)],
    changes: &mut Vec<Change>,
    source: &Source,
) -> Result<()> {
    if sweeping.is_empty() {
        return Ok(());
    }
    let (mut covered, mut measured) =
        (FxHashMap::<[Option<u32>; 2], Vec<u32>>::default(), FxHashSet::default());
    let mut are_neighbours = vec![false; links.len()];
    for change in changes.iter().filter(|change| change.link != NO_LINK) {
        measured.insert((change.link, change.seconds.to_bits(), change.channel()));
        if change.ratio > 0.0 && !std::mem::replace(&mut are_neighbours[change.link as usize], true)
        {
            let (from, to) = links[change.link as usize];
            for ends in [[Some(from), None], [None, Some(to)], [None, None]] {
                covered.entry(ends).or_default().push(change.link);
            }
        }
    }
    let mut room = MAX_ROWS - changes.len();
    for Sweeping { ends, index } in sweeping {
        let (row, links) = (changes[*index], covered.get(ends).map_or(&[][..], Vec::as_slice));
        room = room.checked_sub(links.len()).ok_or_else(|| {
            source.error(
                row.line(),
                format_args!(
                    "with its rows for all neighbours, this is past the limit of {MAX_ROWS} rows"
                ),
            )
        })?;
        let unmeasured = links
            .iter()
            .filter(|&&link| measured.insert((link, row.seconds.to_bits(), row.channel())));
        changes.extend(unmeasured.map(|&link| Change { link, ..row }));
    }
    Ok(())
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
    fn merge_channels(&mut self, is_survey: bool, source: &Source) -> Result<()> {
        let channels = self.channels;
        let mean = |ratios: &[f64]| ratios.iter().sum::<f64>() / channels as f64;
        let mut ratios = vec![0.0; self.links.len() * channels];
        if is_survey {
            self.changes
                .iter()
                .rev()
                .for_each(|change| ratios[change.slots(channels)].fill(change.ratio));
            self.initial = ratios.chunks(channels).map(mean).collect();
        }
        let start = self.changes[0].seconds;
        let mut last_set = vec![u32::MAX; ratios.len()];
        for index in 0..self.changes.len() {
            let mut change = self.changes[index];
            change.seconds -= start;
            for slot in change.slots(channels) {
                let earlier =
                    self.changes.get(std::mem::replace(&mut last_set[slot], index as u32) as usize);
                match earlier.filter(|earlier| {
                    earlier.seconds == change.seconds && ratios[slot] != change.ratio
                }) {
                    Some(earlier) if earlier.channel() == change.channel() => {
                        let message = format!(
                            "line {} gives this link another ratio at the same time; keep one",
                            earlier.line()
                        );
                        return Err(source.error(change.line(), message));
                    }
                    // A channel's own measurement counts before one of every channel.
                    Some(_) if change.channel() == EVERY_CHANNEL => {}
                    _ => ratios[slot] = change.ratio,
                }
            }
            change.ratio = mean(&ratios[change.link as usize * channels..][..channels]);
            self.changes[index] = change;
        }
        Ok(())
    }

    /// The delivery ratio, as a mean over the links and the period.
    pub fn mean_ratio(&self) -> f64 {
        let mut ratios = self.initial.clone();
        let mut sum: f64 = ratios.iter().sum();
        for change in &self.changes {
            let step =
                change.ratio - std::mem::replace(&mut ratios[change.link as usize], change.ratio);
            sum += step * (1.0 - change.seconds / self.period);
        }
        sum / ratios.len() as f64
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
