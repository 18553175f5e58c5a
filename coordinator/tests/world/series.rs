//! Link traces, movement files, irradiance and games in normal form.

use crate::source;
use sinkward_coordinator::input::game_file::NormalForm;
use sinkward_coordinator::input::link_trace::{self, Options};
use sinkward_coordinator::input::{Source, irradiance, movement};
use std::io::Write;

/// Each change as its time, source, destination and ratio.
fn changes(text: &str, options: &Options) -> Result<Vec<String>, String> {
    let trace = link_trace::read(source(text), options).map_err(|error| error.to_string())?;
    let line = |change: &link_trace::Change| {
        let (from, to) = trace.links[change.link as usize];
        format!(
            "{} {} {} {}",
            change.seconds, trace.ids[from as usize], trace.ids[to as usize], change.ratio
        )
    };
    Ok(trace.changes.iter().map(line).collect())
}

#[test]
fn traces_read_alike_in_any_order_and_form() {
    for text in [
        "time,src,dst,pdr\n0,1,2,0.5\n60,2,1,1\n120,1,2,0",
        "220 1 2 0\n100 1 2 0.5\n160 2 1 1",
        "Survey\nDelivery Ratio;Destination;Source;Time (s)\n1;1;2;60\n0,5;2;1;0\n\n0;2;1;120\r\n",
        "datetime\tsrc\tdst\tpdr\n2018-01-11T23:59:00.0\t1\t2\t0.5\n2018-01-12 00:00\t2\t1\t1\n2018-01-12T01:01:00+01:00\t1\t2\t0",
    ] {
        assert_eq!(
            changes(text, &Options::default()).unwrap(),
            ["0 1 2 0.5", "60 2 1 1", "120 1 2 0"],
            "{text:?}"
        );
    }
}

#[test]
fn k7_gives_the_mean_over_channels_or_one_channel() {
    let k7 = "{\"channels\": [11, 12], \"location\": \"x\"}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n\
              2018-01-11T16:00:00.0,0,1,11,-70,1.0,100\n2018-01-11T16:00:10.0,0,1,12,-80,0.5,100\n2018-01-11T16:00:20.0,0,1,11,-90,0.25,100";
    assert_eq!(
        changes(k7, &Options::default()).unwrap(),
        ["0 0 1 0.75", "10 0 1 0.75", "20 0 1 0.375"]
    );
    assert_eq!(
        changes(k7, &Options { channel: Some(11), ..Options::default() }).unwrap(),
        ["0 0 1 1", "20 0 1 0.25"]
    );
}

#[test]
fn a_bad_trace_names_its_line() {
    let ids = ["1".to_owned(), "2".to_owned()];
    let error = |rows: &str| {
        changes(
            &format!("time,src,dst,pdr\n0,1,2,1\n{rows}"),
            &Options { ids: Some(&ids), ..Options::default() },
        )
        .unwrap_err()
    };
    for (rows, expected) in [
        ("1,1,7,1", "file:3: the id \"7\" is not in the layout"),
        ("1,1,2,85", "file:3: the delivery ratio is 85"),
        ("1,1,2,-0.1", "file:3: the delivery ratio is -0.1"),
        ("1,1,2,1\n2,1,2,1\n50,1,2,1", "file:5: a gap of 48 s"),
        ("noon,1,2,1", "file:3: the time is \"noon\""),
        ("0,1,2,0.5", "file:3: line 2 gives this link another ratio"),
    ] {
        assert!(error(rows).starts_with(expected), "{}", error(rows));
    }
    assert!(
        changes(
            "0,1,2,1\n1,1,2,1\n2,1,2,1\n50,1,2,1",
            &Options { max_gap: Some(f64::INFINITY), ..Options::default() }
        )
        .is_ok()
    );
}

#[test]
fn the_limit_counts_unpacked_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bomb.csv.gz");
    let mut packed = flate2::write::GzEncoder::new(
        std::fs::File::create(&path).unwrap(),
        flate2::Compression::fast(),
    );
    packed.write_all("0,1,2,1\n".repeat(300_000).as_bytes()).unwrap();
    packed.finish().unwrap();
    let read = |limit| {
        link_trace::read(Source::open(&path, limit).unwrap(), &Options::default())
            .map(|trace| trace.changes.len())
    };
    assert_eq!(read(4 << 20).unwrap(), 300_000);
    assert!(read(1 << 20).unwrap_err().to_string().contains("past the limit of 1 MiB, unpacked"));
}

#[test]
fn a_bad_movement_file_names_its_line() {
    let error = |line: &str| {
        movement::read(source(format!("$node_(0) set X_ 1\n$node_(0) set Y_ 1\n{line}")))
            .err()
            .unwrap()
            .to_string()
    };
    assert!(
        error("$ns_ at 1 \"$node_(5) setdest 1 1 1\"").starts_with("file:3: node 5 is unknown")
    );
    assert!(
        error("$ns_ at 1 \"$node_(0) setdest 1 1 -2\"")
            .starts_with("file:3: \"-2\" is not a number")
    );
    assert!(error("0 1 2 3").starts_with("file:3: this is not"));
}

#[test]
fn irradiance_is_summed_over_time_and_nights_count_as_nothing() {
    for text in [
        "DATE (MM/DD/YYYY),MST,Global [W/m^2],Other\n10/04/2018,23:59,-7.5,1\n10/05/2018,00:00,100,1\n10/05/2018,00:01,50,1",
        "Site 4\nwhen;global [w/m^2]\n2018-10-05 00:01;50\n2018-10-04 23:59;-7,5\n2018-10-05 00:00;100",
        "day\ttime\tGlobal [W/m^2]\n30.09.2018\t23:59\t0\n01.10.2018\t0:00\t100\n01.10.2018\t0:01\t50",
        "s,Global [W/m^2]\n0,-1\n60,100\n120,50",
        "TIMESTAMP,Global [W/m^2]\n202001312359,-1\n202002010000,100\n202002010001,50",
        "Date,Time,Global [W/m^2]\n01/31/2020,23:59,0\n01/31/2020,24:00,100\n02/01/2020,00:01,50",
        "Wind,Global [W/m^2],Time\n1,-1,0\n2,100,60\n3,50,120",
    ] {
        let sky = irradiance::read(source(text), "Global [W/m^2]", None).unwrap();
        assert_eq!(
            [60.0, 90.0, 180.0, 270.0].map(|seconds| sky.joules_until(seconds)),
            [0.0, 3000.0, 9000.0, 12_000.0],
            "{text:?}"
        );
    }
    let error = |text: &str| irradiance::read(source(text), "sun", None).err().unwrap().to_string();
    assert!(error("t,sunn\n0,1").contains("did you mean \"sunn\"?"));
    assert!(error("t,sun\n0,1\n60,1\n120,1\n900,1").starts_with("file:5: a gap of 780 s"));
    assert!(error("t,sun\n43983.5,1\n43983.500694,1").contains("a spreadsheet's days"));
    assert!(error("hour,sun\n0,1\n1,1").contains("another unit"));
    assert!(error("t,sun\n1577836800000,1").contains("write seconds"));
    assert!(irradiance::read(source("t,kW/m2\n0,1"), "kW/m2", None).is_err());
    assert!(error("t,sun\n0,1\n60,-9999").starts_with("file:3: -9999 W/m² is no reading"));
    assert!(
        error("d,t,sun\n01/02/2018,23:59,1\n02/02/2018,00:00,1").contains("month or the day first")
    );
}

#[test]
fn both_nfg_syntaxes_and_json_give_the_same_game() {
    let expected = [vec![1.0, 0.5, -2.0, 0.0, 4.0, 6.0], vec![7.0, 8.0, 9.0, 0.0, 11.0, 12.0]];
    for text in [
        "NFG 1 R \"a \\\"title\\\"\" { \"p\" \"q\" } { 2 3 }\n1 7 0 0 1/2 8 4 11 -2 9 6 12",
        "NFG 1 D \"\" { \"p\" \"q\" }\n{ { \"u\" \"d\" } { \"l\" \"m\" \"r\" } }\n\"note\"\n{ { \"\" 1, 7 } { \"\" .5, 8 } { \"\" -2, 9 } { \"\" 4, 11 } { \"\" 6, 12 } }\n1 0 2 4 3 5",
        r#"{"a": [[1, 0.5, -2], [0, 4, 6]], "b": [[7, 8, 9], [0, 11, 12]], "source": "x"}"#,
    ] {
        assert_eq!(NormalForm::parse("game", text).unwrap().payoffs, expected);
    }
    for (text, expected) in [
        (
            "NFG 1 R \"\" { \"p\" \"q\" } { 2 2 }\n1 2 3",
            "game:2: a payoff within ±1e100 is missing",
        ),
        ("NFG 1 R \"\" { \"p\" \"q\" } { 1 1 }\n1 2\n3", "game:3: more follows"),
        ("NFG 1 R \"\" { \"p\" \"q\" } { 1 1 }\n1 1/0", "not \"1/0\""),
        ("NFG 1 R \"\" { \"p\" \"q\" } { 99999999999 2 }", "past the limit"),
        (r#"{"a": [[1, 2], [3]], "b": [[1, 2], [3, 4]]}"#, "a.1: give a list of 2"),
        (r#"{"a": [], "b": []}"#, "at least two players"),
    ] {
        let error = NormalForm::parse("game", text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
