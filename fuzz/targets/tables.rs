//! Layouts, link traces, irradiance and movement files, as tables and in ns-2's format.
#![no_main]

use sinkward_coordinator::input::{Source, irradiance, layout, link_trace, movement};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = || Source::new("file", std::io::Cursor::new(bytes.to_vec()), 1 << 20);
    _ = layout::read(
        source(),
        &layout::Options { agents: &["a".into(), "b".into()], capacity: 1.0 },
    );
    _ = link_trace::read(source(), &link_trace::Options::default()).map(|trace| trace.mean_ratio());
    for column in [None, Some("ghi")] {
        let options = irradiance::Options { column, ..Default::default() };
        _ = irradiance::read(source(), &options).map(|sky| (sky.joules_until(1e5), sky.mean()));
    }
    for placed in [&[][..], &[("m".into(), [0.0; 3])]] {
        for track in movement::read(source(), placed).into_iter().flat_map(|read| read.tracks) {
            track.position(5.0);
        }
    }
});
