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
        movement::read(source(format!("$node_(0) set X_ 1\n$node_(0) set Y_ 1\n{line}")), &[])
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
        let sky = sky(text, Some("Global [W/m^2]")).unwrap();
        assert_eq!(
            [60.0, 90.0, 180.0, 270.0].map(|seconds| sky.joules_until(seconds)),
            [0.0, 3000.0, 9000.0, 12_000.0],
            "{text:?}"
        );
    }
    let error = |text: &str| sky(text, Some("sun")).err().unwrap();
    assert!(error("t,sunn\n0,1").contains("did you mean \"sunn\"?"));
    assert!(error("t,sun\n0,1\n60,1\n120,1\n900,1").starts_with("file:5: a gap of 780 s"));
    assert!(error("t,sun\n43983.5,1\n43983.500694,1").contains("a spreadsheet's days"));
    assert!(error("week,sun\n0,1\n1,1").contains("another unit"));
    assert!(error("t,sun\n1577836800000,1").contains("write seconds"));
    assert!(error("t,sun (Wh/m2)\n0,1").contains("another unit"));
    assert!(error("t,sun\n0,1\n60,-500").starts_with("file:3: -500 W/m² is no reading"));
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

fn sky(text: &str, column: Option<&str>) -> Result<irradiance::Irradiance, String> {
    let options = irradiance::Options { column, ..Default::default() };
    irradiance::read(source(text), &options).map_err(|error| error.to_string())
}

#[test]
fn an_empty_channel_is_every_channel_and_an_empty_id_every_neighbour() {
    let k7 = |last: &str| {
        let rows = ["1,0,11.0,-50,1", "1,0,12.0,-50,1", "2,0,11,-50,1", "2,0,12,-50,1", "3,0,,,0"];
        let rows = rows.map(|row| format!("2018-01-11 00:00:00,{row}\n")).concat();
        format!(
            "{{\"channels\": [11, 12]}}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n{rows}2018-01-11 00:02:00,{last}"
        )
    };
    let later = |last, channel| {
        changes(&k7(last), &Options { channel, ..Options::default() })
            .unwrap()
            .into_iter()
            .filter(|line| line.starts_with("120"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        link_trace::read(source(k7("1,0,,,0")), &Options::default()).unwrap().initial,
        [1.0, 1.0, 0.0]
    );
    assert_eq!(later("1,0,,,0.0,", None), ["120 1 0 0"]);
    assert_eq!(later("1,0,,,0.0,", Some(11)), ["120 1 0 0"]);
    assert_eq!(later(",,11,-74,0.5,100", None), ["120 1 0 0.75", "120 2 0 0.75"]);
    assert_eq!(later("2,,11,-74,0.5,100", Some(11)), ["120 2 0 0.5"]);
}

#[test]
fn link_traces_and_irradiance_read_every_plain_spelling_of_a_time() {
    // Noon on the last day of February 2024, and a day and two days later.
    let spellings = [
        ("time", ["2024/02/29 12:00", "2024/03/01 12:00", "2024/03/02 12:00"]),
        ("date", ["29.02.2024", "01.03.2024", "02.03.2024"]),
        ("date", ["01.03.2024", "02.03.2024", "03.03.2024"]),
        ("date", ["29 Feb 2024", "1 Mar 2024", "2 March 2024"]),
        (
            "date",
            [
                "\"Feb 29, 2024 12:00 PM\"",
                "\"Friday, March 1st, 2024 12:00:00 PM\"",
                "2-Mar-24 12:00",
            ],
        ),
        ("date", ["20240229", "20240301", "20240302"]),
        ("time", ["2024022912", "2024030112", "2024030212"]),
        ("time", ["20240229:1200", "20240301T120000Z", "2024-03-02 13:00:00 +0100"]),
        ("date", ["2/29/24 12:00", "3/1/24 12:00", "3/2/24 12:00"]),
        ("date", ["11/03/2024", "12/03/2024", "13/03/2024"]),
        ("time,date", ["24:00,2024-02-28", "00:00,2024-03-01", "0:00,2024-03-02"]),
        ("Year,Month,Day,Hour", ["2024,2,29,12", "2024,3,1,12", "2024,3,2,12"]),
        ("Year,DOY,MST", ["2024,60,930", "2024,61,930", "2024,62,930"]),
        ("time (h)", ["0", "24", "48"]),
    ];
    for (heading, [first, second, third]) in spellings {
        let trace = format!("{heading},src,dst,pdr\r{first},1,2,1\r{second},1,2,0\r{third},1,2,1");
        assert_eq!(
            changes(&trace, &Options::default()).unwrap(),
            ["0 1 2 1", "86400 1 2 0", "172800 1 2 1"],
            "{trace}"
        );
        let sky = sky(&format!("{heading},GHI\n{first},1\n{second},0\n{third},2"), None).unwrap();
        assert_eq!(
            (sky.period(), sky.joules_until(2.5 * 86_400.0)),
            (3.0 * 86_400.0, 2.0 * 86_400.0),
            "{first}"
        );
    }
    for (dates, cause) in [
        (["01/02/2024", "02/02/2024"], "month or the day first"),
        (["24/03/01", "24/03/02"], "year first or last"),
        (["13/01/2024", "01/14/2024"], "another order"),
    ] {
        let error = sky(&format!("date,GHI\n{},1\n{},1", dates[0], dates[1]), None).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

/// The last two hours of February and the first two of March, as each source would give them. The
/// months are of different years, and the third reading is marked as missing.
#[test]
fn each_source_is_read_without_naming_its_column() {
    let surfrad = [
        "59 2 28 22 0 22.0 91 -2",
        "59 2 28 23 0 23.0 91 100",
        "60 3 1 0 0 0.0 91 -9999.9",
        "60 3 1 1 0 1.0 91 50",
    ];
    let epw = [
        "1996,2,28,23,60,?,0,0,0,0,0,0,0,0",
        "1996,2,28,24,60,?,0,0,0,0,0,0,0,100",
        "1990,3,1,1,60,?,0,0,0,0,0,0,0,9999",
        "1990,3,1,2,60,?,0,0,0,0,0,0,0,50",
    ];
    let files = [
        ("TMY3", "1,\"A TOWN\",NC,-5.0,36.1,-79.9,273\nDate (MM/DD/YYYY),Time (HH:MM),ETRN (W/m^2),GHI (W/m^2),GHI source\n\
          02/28/1996,23:00,9,0,1\n02/28/1996,24:00,9,100,1\n03/01/1990,01:00,9,-9900,?\n03/01/1990,02:00,9,50,1".into()),
        ("NSRDB", "Source,Location ID,Time Zone,GHI Units\nNSRDB,4,-7,w/m2\nYear,Month,Day,Hour,Minute,Clearsky GHI,GHI,,\n\
          2020,2,28,22,30,9,0,,\n2020,2,28,23,30,9,100,,\n2020,3,1,0,30,9,-9999,,\n2020,3,1,1,30,9,50,,".into()),
        ("PVGIS", "Latitude (decimal degrees): 45.000\nmonth,year\n2,2008\n3,2007\ntime(UTC),T2m,G(h)\n20080228:2200,2,-0.0\n\
          20080228:2300,2,100\n20070301:0000,2,\n20070301:0100,2,50\n\nG(h): Global irradiance (W/m2)\nWD10m: (0 = N, 90 = E)\nPVGIS (c) EU, 2001-2025".into()),
        ("PVGIS", r#"{"outputs": {"hourly": [{"time": "20070228:2210", "Gb(i)": 0, "Gd(i)": 0, "Gr(i)": 0}, {"time": "20070228:2310", "Gb(i)": 70, "Gd(i)": 20, "Gr(i)": 10},
          {"time": "20070301:0010"}, {"time": "20070301:0110", "Gb(i)": 0, "Gd(i)": 50, "Gr(i)": 0}]}}"#.into()),
        ("SURFRAD", format!(" A Town\n 37.70 105.92 2317 m version 1\n{}", surfrad.map(|row| format!(" 2017 {row} 0 5.5 0\n")).concat())),
        ("MIDC", "Unnamed: 0,Year,DOY,MST,Direct Normal [W/m^2],Global Horiz (platform) [W/m^2]\n0,2018,59,2200,9,-2\n\
          0,2018,59,2300,9,100\n0,2018,60,0,9,-7999\n0,2018,60,100,9,50".into()),
        ("EPW", format!("LOCATION,A Town,-,-,-,1,45,8,1,250\nDATA PERIODS,1,1,Data,Sunday,1/1,12/31\n{}", epw.join("\n"))),
        ("table", "time,sun\nh,kW/m2\n0,0\n1,0.1\n2,NaN\n3,0.05".into()),
    ];
    for (format, text) in files {
        let sky = sky(&text, None).unwrap_or_else(|error| panic!("{format}: {error}"));
        assert_eq!(
            (sky.reading.format, sky.period(), sky.reading.notes.len()),
            (format, 4.0 * 3600.0, 1)
        );
        assert_eq!(
            [1.0, 2.0, 3.0, 4.0].map(|hours| sky.joules_until(hours * 3600.0) / 3600.0),
            [0.0, 100.0, 200.0, 250.0],
            "{format}"
        );
    }
    let outage: String =
        (0..9).map(|hour| format!("{hour},{}\n", if hour % 8 == 0 { 5 } else { -9999 })).collect();
    assert!(
        sky(&format!("hours,GHI\n{outage}"), None)
            .err()
            .unwrap()
            .starts_with("file:3: readings are marked as missing for 25200 s")
    );
    assert!(
        sky("time,wind,sun\n0,1,2", None).err().unwrap().contains("name one of time, wind, sun")
    );
}

#[test]
fn each_movement_format_puts_a_node_where_it_says() {
    let start = "$node_(0) set X_ 1\n$node_(0) set Y_ 1\n";
    let cases = [
        (
            format!("{start}$ns_ at 0.0 \"$node_(0) setdest 5 1 3 1\""),
            [[1.0, 1.0, 0.0], [3.0, 1.0, 1.5], [5.0, 1.0, 3.0]],
        ),
        (
            format!("{start}$ns_ at 3 \"$node_(0) set X_ 4\"\n$ns_ at 3 \"$node_(0) set Y_ 7\""),
            [[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [4.0, 7.0, 0.0]],
        ),
        (
            "# node, seconds, x, y\n0 0.0 1 1\n1 0.0 2 2\n0 3.0 4 7".into(),
            [[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [4.0, 7.0, 0.0]],
        ),
        ("0 1 1 5 5 4\n0 9 9".into(), [[1.0, 1.0, 0.0], [3.0, 2.5, 0.0], [5.0, 4.0, 0.0]]),
        ("#3D\n0 1 1 0 5 5 1 3".into(), [[1.0, 1.0, 0.0], [3.0, 1.0, 1.5], [5.0, 1.0, 3.0]]),
    ];
    for (text, places) in cases {
        let tracks = movement::read(source(&*text), &[]).unwrap().tracks;
        assert_eq!([0.0, 2.5, 99.0].map(|seconds| tracks[0].position(seconds)), places, "{text}");
    }
    let layout = [("m1".into(), [8.0, 8.0, 2.0]), ("m2".into(), [9.0; 3])];
    let tracks = movement::read(source("0 3.0 4 7"), &layout).unwrap().tracks;
    assert_eq!(
        [tracks[0].position(1.0), tracks[0].position(3.0), tracks[1].position(3.0)],
        [[8.0, 8.0, 2.0], [4.0, 7.0, 2.0], [9.0; 3]]
    );
}

#[test]
fn only_a_quotation_mark_is_escaped_in_an_nfg_file() {
    let game = NormalForm::parse(
        "game",
        r#"NFG 1 R "" { "a" "b" } { { "$\alpha$" "\"" } { "x" } } 1 1 0 0"#,
    );
    assert_eq!(game.unwrap().actions[0], [r"$\alpha$", "\""]);
}
