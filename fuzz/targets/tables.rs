//! Layouts, link traces, irradiance and movement files.
#![no_main]

use sinkward_coordinator::input::{Source, irradiance, layout, link_trace, movement};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = || Source::new("file", std::io::Cursor::new(bytes.to_vec()), 1 << 20);
    _ = layout::read(source(), &["a".into(), "b".into()]);
    _ = link_trace::read(
        source(),
        &link_trace::Options { ids: None, channel: None, max_gap: None },
    );
    _ = irradiance::read(source(), "ghi", None).map(|sky| sky.joules_until(1e5));
    for track in movement::read(source()).into_iter().flatten() {
        track.position(5.0);
    }
});
