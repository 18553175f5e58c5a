//! Inputs in XML and JSON: Cooja, IoT-LAB, GeoJSON and PVGIS.
#![no_main]

use sinkward_coordinator::input::{Source, irradiance, layout};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"<") || bytes.starts_with(b"{") || bytes.starts_with(b"[") {
        let source = || Source::new("file", std::io::Cursor::new(bytes.to_vec()), 1 << 20);
        _ = layout::read(
            source(),
            &layout::Options { agents: &["a".into(), "b".into()], capacity: 1.0 },
        );
        _ = irradiance::read(source(), &irradiance::Options::default());
    }
});
