//! GeoJSON points (RFC 7946), and lists of nodes as IoT-LAB's command line prints them.

use super::{Found, Layout, Mote, Options, Source};
use crate::input::rows::{is_missing, number};
use anyhow::Result;
use rustc_hash::FxHashSet;
use serde_json::Value;
use sinkward_settings::document::Label;

/// The keys that may hold a node's id, best first.
const ID_KEYS: [&str; 8] =
    ["network_address", "id", "node_id", "device_id", "uid", "mac", "name", "label"];

/// A node before its id is chosen: the object with its keys, any id beside that, and its position.
struct Entry<'a> {
    keys: &'a Value,
    id: Option<String>,
    position: (f64, f64, Option<f64>),
}

pub(super) fn read(mut source: Source, options: &Options) -> Result<Layout> {
    let json: Value = serde_json::from_str(&source.rest()?).map_err(|error| {
        source.error(error.line(), format_args!("this is not valid JSON: {error}"))
    })?;
    let remedy = "give GeoJSON points, IoT-LAB's list of nodes, or a CSV table";
    let (mut found, entries) =
        match (json["type"].as_str(), json["items"].as_array().or(json.as_array())) {
            (Some("Topology"), _) => return Err(source.foreign("TopoJSON", remedy)),
            (Some(_), _) => geojson(&json),
            (None, Some(nodes)) if nodes.iter().any(|node| node.get("x").is_some()) => list(nodes),
            _ if json.get("nodes").is_some() => {
                return Err(source.foreign("a node-link graph in JSON", remedy));
            }
            _ => return Err(source.foreign("JSON of another kind", remedy)),
        }
        .map_err(|message| source.error(0, message))?;

    for (Entry { keys, position: (x, y, z), .. }, id) in entries.iter().zip(ids(&entries)) {
        let mote = || {
            let agent = text_at(keys, "agent").map(|name| options.agent(&name)).transpose()?;
            Ok(Mote {
                id: Label(id),
                x: *x,
                y: *y,
                z: *z,
                agent,
                battery: number_at(keys, "battery")?,
            })
        };
        mote()
            .and_then(|mote| found.add(mote, 0))
            .map_err(|message: String| source.error(0, message))?;
    }
    found.finish(&source)
}

fn text_at(object: &Value, key: &str) -> Option<String> {
    let (_, value) = object.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    (!is_missing(&text)).then_some(text)
}

fn number_at(object: &Value, key: &str) -> Result<Option<f64>, String> {
    text_at(object, key)
        .map(|text| {
            number(&text)
                .ok_or_else(|| format!("{key} is {text:?}; write a plain number such as 1.5"))
        })
        .transpose()
}

/// The first kind of id that tells all entries apart, or else numbers from 1.
fn ids(entries: &[Entry]) -> Vec<String> {
    let by_key = ID_KEYS.iter().map(|&key| {
        // IoT-LAB's users know the node m3-12.lille.iot-lab.info as m3-12.
        let short = |id: String| {
            if key == ID_KEYS[0] { id.split('.').next().unwrap_or_default().into() } else { id }
        };
        entries.iter().map(|entry| text_at(entry.keys, key).map(short)).collect()
    });
    let own: Option<Vec<String>> = entries.iter().map(|entry| entry.id.clone()).collect();
    let distinct = [own]
        .into_iter()
        .chain(by_key)
        .flatten()
        .find(|ids| ids.iter().collect::<FxHashSet<_>>().len() == ids.len());
    distinct.unwrap_or_else(|| (1..=entries.len()).map(|number| number.to_string()).collect())
}

fn list(nodes: &[Value]) -> Result<(Found, Vec<Entry<'_>>), String> {
    let is_iot_lab = nodes.iter().any(|node| node.get(ID_KEYS[0]).is_some());
    let (mut found, mut entries) =
        (Found::new(if is_iot_lab { "IoT-LAB" } else { "JSON list" }), Vec::new());
    let mut sites: Vec<String> = nodes
        .iter()
        .filter_map(|node| Some(text_at(node, "site")?.to_lowercase()))
        .filter(|_| is_iot_lab)
        .collect();
    sites.dedup();
    if let [one, other, ..] = &sites[..] {
        return Err(format!(
            "it has nodes of {one} and of {other}, and each site has coordinates of its own; list one site"
        ));
    }
    for keys in nodes {
        if let Some((x, y)) = number_at(keys, "x")?.zip(number_at(keys, "y")?) {
            entries.push(Entry { keys, id: None, position: (x, y, number_at(keys, "z")?) });
        }
    }
    found.note_unplaced(nodes.len() - entries.len());
    Ok((found, entries))
}

fn geojson(json: &Value) -> Result<(Found, Vec<Entry<'_>>), String> {
    let system = json["crs"]["properties"]["name"].as_str().unwrap_or("CRS84");
    // The longitudes and latitudes of WGS 84, ETRS89 and NAD83.
    if !["CRS84", ":4326", ":4979", ":4258", ":4269"].iter().any(|name| system.ends_with(name)) {
        return Err(format!(
            "its coordinates are in {system}; save it in longitude and latitude (WGS 84), as RFC 7946 has it"
        ));
    }
    let (mut found, mut entries, mut others) = (Found::new("GeoJSON"), Vec::new(), 0);
    found.is_in_degrees = true;
    for feature in json["features"].as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
        let points = points_of(feature.get("geometry").unwrap_or(feature));
        others += usize::from(points.is_empty());
        for point in points {
            let coordinate =
                |axis: usize| point[axis].as_f64().or_else(|| number(point[axis].as_str()?));
            let (x, y) = coordinate(0)
                .zip(coordinate(1))
                .ok_or_else(|| format!("a point is at {point}; write [longitude, latitude]"))?;
            entries.push(Entry {
                keys: &feature["properties"],
                id: text_at(feature, "id"),
                position: (x, y, coordinate(2)),
            });
        }
    }
    found.note_unplaced(others);
    Ok((found, entries))
}

fn points_of(geometry: &Value) -> Vec<&Value> {
    let all = |key: &str| geometry[key].as_array().into_iter().flatten();
    match geometry["type"].as_str() {
        Some("Point") if all("coordinates").next().is_some() => vec![&geometry["coordinates"]],
        Some("MultiPoint") => all("coordinates").collect(),
        Some("GeometryCollection") => all("geometries").flat_map(points_of).collect(),
        _ => Vec::new(),
    }
}
