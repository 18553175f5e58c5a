//! Formats that no reader here takes, known by how they begin, so that a refusal can name them.

const MAGIC_NUMBERS: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive or an Excel workbook"),
    (b"\xd0\xcf\x11\xe0", "an old Excel workbook"),
    (b"\x1f\x8b", "gzip, whose name must end in .gz"),
    (b"BZh9", "a bzip2 archive"),
    (b"\x00\x00\x27\x0a", "a shapefile"),
    (b"SQLite format 3", "a GeoPackage or SQLite database"),
    (b"\x89HDF", "HDF5 or NetCDF"),
    (b"CDF\x01", "NetCDF"),
    (b"CDF\x02", "NetCDF"),
    (b"PAR1", "Parquet"),
    (b"MATLAB 5", "a MATLAB file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"%PDF", "a PDF"),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
    (b"\xd4\xc3\xb2\xa1", "a packet capture"),
    (b"version https://git-lfs", "a Git LFS pointer, and not the file itself"),
];

const XML_ROOTS: &[(&str, &str)] = &[
    ("<simconf", "a Cooja simulation"),
    ("<graphml", "GraphML"),
    ("<gexf", "GEXF"),
    ("<kml", "KML"),
    ("<gpx", "GPX"),
    ("<osm", "OpenStreetMap XML"),
    ("<fcd-export", "SUMO's floating car data"),
    ("<wiseml", "WiseML"),
    ("<html", "a web page"),
    ("<!doctype html", "a web page"),
    ("<svg", "an SVG picture"),
];

/// The name of a binary format.
pub(super) fn binary(start: &[u8]) -> Option<&'static str> {
    MAGIC_NUMBERS.iter().find(|(magic, _)| start.starts_with(magic)).map(|known| known.1)
}

/// The name of a text format that is no table.
pub(super) fn text(start: &str) -> Option<&'static str> {
    let start = start.trim_start().to_lowercase();
    let first_line = start.lines().next().unwrap_or_default().trim_end();
    let opens = |words: &[&str], bracket| {
        words.iter().any(|word| first_line.starts_with(word)) && first_line.ends_with(bracket)
    };
    Some(if start.starts_with('<') {
        XML_ROOTS.iter().find(|(root, _)| start.contains(root)).map_or("XML", |known| known.1)
    } else if start.contains("node_coord_section") {
        "TSPLIB"
    } else if start.starts_with("*vertices") || start.starts_with("*network") {
        "a Pajek network"
    } else if opens(&["graph"], '[') || start.contains("\ngraph [") {
        "GML"
    } else if opens(&["graph", "digraph", "strict"], '{') {
        "Graphviz DOT"
    } else if start.starts_with("```") {
        "Markdown"
    } else if start.starts_with(['/', '#']) && start.lines().any(|line| line.starts_with('{')) {
        "JSON under a comment, which JSON does not allow"
    } else if start.contains("$node_(") {
        "an ns-2 movement file"
    } else {
        return None;
    })
}
