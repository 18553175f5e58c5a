//! Made-up inputs for the `realism` study, so that it needs nobody's data.

use anyhow::Result;
use sinkward_numbers::Stream;
use std::fmt::Write;

const NODES: usize = 61;
const HOUR: u32 = 3600;

/// The names and texts of a layout, a link trace over it, an ns-2 movement file, and a day of sunlight.
pub(crate) fn inputs() -> Result<[(&'static str, String); 4]> {
    let mut random = Stream::new(1, "generated inputs", 0);
    let mut anywhere = || [40.0 * random.unit(), 20.0 * random.unit()];
    // Node 0 is the sink.
    let nodes: Vec<[f64; 2]> =
        (0..NODES).map(|node| if node == 0 { [20.0, 10.0] } else { anywhere() }).collect();
    let (mut layout, mut movement) = (String::from("id,x,y\n"), String::new());
    for (node, [x, y]) in nodes.iter().enumerate() {
        writeln!(layout, "{node},{x:.2},{y:.2}")?;
        writeln!(movement, "$node_({node}) set X_ {x:.2}\n$node_({node}) set Y_ {y:.2}")?;
        // Each sensor is carried somewhere else once an hour, at a walk.
        for hour in (0..24).filter(|_| node > 0) {
            let [x, y] = anywhere();
            writeln!(
                movement,
                "$ns_ at {} \"$node_({node}) setdest {x:.2} {y:.2} 1\"",
                (hour + 1) * HOUR
            )?;
        }
    }

    // Links are good to 5 m and fade out by 8 m. Each direction has its own reach, which drifts.
    let mut links = String::from("time,src,dst,pdr\n");
    for (from, to) in (0..NODES)
        .flat_map(|from| (0..NODES).map(move |to| (from, to)))
        .filter(|(from, to)| from != to)
    {
        let distance = libm::hypot(nodes[from][0] - nodes[to][0], nodes[from][1] - nodes[to][1]);
        let reach = 7.0 + 2.0 * random.unit();
        for hour in (0..24).filter(|_| distance < reach) {
            writeln!(
                links,
                "{},{from},{to},{:.2}",
                hour * HOUR,
                ((reach - distance + random.unit() - 0.5) / 3.0).clamp(0.0, 1.0)
            )?;
        }
    }

    let mut sky = String::from("seconds,irradiance\n");
    for seconds in (0..24 * HOUR).step_by(600) {
        let sun = -libm::cos(std::f64::consts::TAU * f64::from(seconds) / f64::from(24 * HOUR));
        writeln!(sky, "{seconds},{:.0}", 800.0 * sun.max(0.0) * (0.4 + 0.6 * random.unit()))?;
    }
    Ok([
        ("layout.csv", layout),
        ("movement.scen", movement),
        ("links.csv", links),
        ("sky.csv", sky),
    ])
}
