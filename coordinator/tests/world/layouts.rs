use crate::source;
use sinkward_coordinator::input::layout::{Layout, Mote, Options, read};

fn layout(bytes: impl Into<Vec<u8>>) -> Result<Layout, String> {
    let options = Options { agents: &["a".into(), "b".into()], capacity: 50.0 };
    read(source(bytes), &options).map_err(|error| error.to_string())
}

fn motes(bytes: impl Into<Vec<u8>>) -> Result<Vec<Mote>, String> {
    layout(bytes).map(|layout| layout.motes)
}

#[test]
fn every_usual_form_reads_alike() {
    let clean = motes("1 21.5 23\n2 -4 20.25\n3 19.5 19\n").unwrap();
    assert_eq!((&*clean[1].id.0, clean[1].x, clean[1].y, clean[1].z), ("2", -4.0, 20.25, None));
    let utf16: Vec<u8> = "\u{feff}id\tx\ty\r\n1\t21.5\t23\r\n2\t-4\t20.25\r\n3\t19.5\t19\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(motes(utf16).unwrap(), clean);
    for text in [
        "moteid x_location y_location\n1 21.5 23\n2 -4 20.25\n3 19.5 19",
        "\u{feff}ID,X,Y\r\n1,21.5,23\r\n2,-4,20.25\r\n3,19.5,19\r\n",
        "\u{feff}1, 21.5, 23\n2, -4, 20.25\n3, 19.5, 19",
        "id;x;y\n1;21,5;23\n2;-4;20,25\n3;19,5;19",
        "1 21,5 23\n2 −4 20,25\n3 19,5 19",
        "Intel Berkeley motes\n\n1\t21.5\t23\n\n2\t-4\t20.25\n3\t19.5\t19\n\n",
        "Survey of 2004,,\n,,\nnode,y (m),x (m)\n1,23,21.5\n,,\n2,20.25,-4\n3,19,19.5,",
        "# a comment\n# id y x\n1 23 21.5\n# 9 9 9\n2 20.25 -4  # by the door\n3 19 19.5",
        "  1   21.5\t23\n  2\t\t-4  20.25\n  3   19.5  19",
        "\"id\",\"x\",\"y\"\n\"1\",\"21,5\",\"23\"\n\"2\",\"-4\",\"20,25\"\n\"3\",\"19,5\",\"19\"",
        "sep=;\n;Id;X;Y;Room\n;1;21.5;23;hall\n;2;-4;20.25;lab\n;3;19.5;19;",
        "id,x,y\r1,21.5,23\r2,-4,20.25\r3,19.5,19\r",
        "id,x,y\n,m,m\n1,21.5,23\n2,-4,20.25\n3,19.5,19",
        "id x y\n[cm] [cm]\n1 2150 2300\n2 -400 2025\n3 1950 1900",
        r#"[{"id": 1, "x": 21.5, "y": 23}, {"id": 2, "x": "-4", "y": 20.25}, {"id": 3, "x": 19.5, "y": 19}]"#,
        "x y\n21.5 23\n-4 20.25\n19.5 19",
        "id x (m) y (m)\n1 2.15e1 23\n2 -4 +20.25\n3 19.5 19",
    ] {
        assert_eq!(motes(text).as_ref(), Ok(&clean), "{text:?}");
    }
}

#[test]
fn heights_agents_and_text_ids_are_read() {
    for text in
        ["14-15-b2 1 2 2.5 b\nn-2 3 4 0 a", "Agent,MAC,Height,X,Y\nb,14-15-b2,2.5,1,2\na,n-2,0,3,4"]
    {
        let first = &motes(text).unwrap()[0];
        assert_eq!(
            (&*first.id.0, first.x, first.y, first.z, &*first.agent.as_ref().unwrap().0),
            ("14-15-b2", 1.0, 2.0, Some(2.5), "b")
        );
    }
    assert_eq!(motes("1 1 2 2.5\n2 3 4 0").unwrap()[0].z, Some(2.5));
    assert!(motes("1 1 2 b\n2 3 4 a").unwrap()[0].agent.is_some());
}

#[test]
fn what_is_ambiguous_or_wrong_names_its_line_and_cause() {
    for (text, expected) in [
        ("1.5 2 3\n4.5 5 6", "file:1: the first column may be an id or x"),
        (
            "id;x;y\n1;1,250;2\n2;3;4",
            "file:2: the comma in \"1,250\" may mark decimals or thousands",
        ),
        ("1 2 3\n2 4 5\n1 6 7", "file:3: the id \"1\" is also on line 1"),
        ("id,x,y\n1,2,3\n2,,5", "file:3: x is missing"),
        ("id,x,y\n1,2,3\n2,NaN,5", "file:3: x is \"NaN\""),
        ("id,x,y\n1,2,3\n2,4,5,6", "file:3: this row has 4 cells"),
        ("1 2 3\n2 4\n3 5 6", "file:2: y is missing"),
        ("m1 2x.5 23\nm2 4 5\nm3 6 7", "file:1: this is neither a sensor nor clearly a title"),
        ("m1 2\nm2 4 5\nm3 6 7", "file:1: this is neither a sensor nor clearly a title"),
        ("id,x,y\n1,4.3517,50.8466\n2,4.3521,50.8469", "file:2: these positions look like degrees"),
        ("id,lat,lon\n1,148.1,11.5", "file:2: \"1\" is at longitude 11.5 and latitude 148.1"),
        ("id,lat,lon\n1,48.1,11.5\n2,0,0\n3,48.2,11.5", "file:3: \"2\" lies 5"),
        ("id,x,y,battery (mAh)\n1,2,3,4", "\"battery (mAh)\" is in another unit"),
        ("id,x,y,battery\n,m,m,V\n1,2,3,4", "\"battery [V]\" is in another unit"),
        ("<?xml version='1.0'?>\n<graphml></graphml>", "this looks like GraphML"),
        ("PK\u{3}\u{4}", "this looks like a zip archive or an Excel workbook"),
        (r#"{"nodes": [], "links": []}"#, "this looks like a node-link graph"),
        (r#"{"type": "Point", "crs": {"properties": {"name": "EPSG:2056"}}}"#, "are in EPSG:2056"),
        ("<!DOCTYPE x [<!ENTITY a '1'>]>\n<simconf/>", "entities are not expanded"),
        ("<simconf><simulation><mote>", "the file ends in the middle"),
        ("id,east,up\n1,2,3", "file:1: this header names no x and y"),
        ("id,x (leagues),y\n1,2,3", "file:1: the column \"x (leagues)\" is in another unit"),
        ("id,x,y,agnet\n1,2,3,a", "did you mean \"agent\"?"),
        ("id,x,y,agent\n1,2,3,c", "file:2: there is no agent \"c\""),
        ("id,x,y\n", "it has no sensors"),
        ("", "it has no sensors"),
    ] {
        let error = motes(text).unwrap_err();
        assert!(error.contains(expected), "{text:?} gave {error}");
    }
    let either = read(
        source("7 1 2 1\n8 3 4 2"),
        &Options { agents: &["1".into(), "2".into()], capacity: 1.0 },
    )
    .unwrap_err()
    .to_string();
    assert!(either.contains("may be z or the agent"), "{either}");
}

#[test]
fn known_units_are_converted_and_agents_have_any_case() {
    for (text, x, battery) in [
        ("id,x (miles),y (miles),battery (%),agent\n1,2,3,80,B", 3218.688, 40.0),
        ("id,x_km,y_km,battery_pct,agent\n1,2,3,80,b", 2000.0, 40.0),
        ("id,x,y,battery,agent\n1,2,3,80%,b", 2.0, 40.0),
        ("id,x [ft],y [ft],battery [Wh],agent\n1,10,3,2,b", 3.048, 7200.0),
    ] {
        let mote = motes(text).unwrap().remove(0);
        assert_eq!(
            (mote.x, mote.battery, &*mote.agent.unwrap().0),
            (x, Some(battery), "b"),
            "{text}"
        );
    }
}

#[test]
fn both_of_coojas_dialects_give_motes_and_the_range() {
    let mote = |position: &str| {
        format!("<mote><interface_config>org.contikios.cooja.interfaces.Position{position}</interface_config>
            <interface_config>org.contikios.cooja.mspmote.interfaces.MspMoteID<id>7</id></interface_config></mote>")
    };
    let older = format!("<motetype>sky</motetype>{}", mote("<x>1.5</x><y>-2.0E1</y><z>3</z>"));
    let newer = format!("<motetype>sky{}</motetype>", mote(r#"<pos x="1.5" y="-2.0E1" z="3" />"#));
    for motes in [older, newer] {
        let medium = "<radiomedium>UDGM<transmitting_range>45.0</transmitting_range></radiomedium>";
        let plugin = "<plugin><plugin_config><mote>0</mote><script>a &lt; b</script></plugin_config></plugin>";
        let read = layout(format!("<?xml version=\"1.0\"?>\n<simconf><simulation>{medium}{motes}</simulation>{plugin}</simconf>")).unwrap();
        let [Mote { id, x, y, z, .. }] = &read.motes[..] else { panic!("{read:?}") };
        assert_eq!((&*id.0, *x, *y, *z, read.range), ("7", 1.5, -20.0, Some(3.0), Some(45.0)));
    }
}

#[test]
fn iot_lab_nodes_without_a_position_are_left_out_with_a_note() {
    let node = |name, x| {
        format!(
            r#"{{"network_address": "{name}.lille.iot-lab.info", "site": "lille", "uid": " ", "x": "{x}", "y": "2", "z": "0.5"}}"#
        )
    };
    let read = layout(format!(r#"{{"items": [{}, {}]}}"#, node("m3-1", " "), node("m3-2", "1.25")))
        .unwrap();
    assert_eq!(read.motes, motes("m3-2 1.25 2 0.5").unwrap());
    assert!(read.reading.notes[0].starts_with("1 of its entries"));
}

#[test]
fn degrees_become_metres_alike_in_every_form_and_across_the_date_line() {
    let feature = |id, lon, lat| {
        format!(
            r#"{{"type": "Feature", "properties": {{"name": "{id}"}}, "geometry": {{"type": "Point", "coordinates": [{lon}, {lat}]}}}}"#
        )
    };
    let features =
        [feature("p", 179.95, 0.0), feature("q", -179.95, 0.0), feature("r", 179.95, 0.1)]
            .join(",");
    let clean =
        motes(format!(r#"{{"type": "FeatureCollection", "features": [{features}]}}"#)).unwrap();
    let distance = |to: usize| (clean[0].x - clean[to].x).hypot(clean[0].y - clean[to].y);
    // A tenth of a degree at the equator: a·π/1800 to the east, and a(1 − e²)·π/1800 to the north.
    assert!((distance(1) - 11_131.949).abs() < 0.01 && (distance(2) - 11_057.428).abs() < 0.01);
    assert!(clean[1].x > 0.0 && clean[2].y > 0.0);
    for text in [
        "name,Latitude,Longitude,alt\np,0,179.95,NA\nq,0,-179.95,400\nr,0.1,179.95,\ns,NA,NA,3",
        "id;x (deg);y (deg)\np;179,95;0\nq;-179,95;0\nr;179,95;0,1",
    ] {
        assert_eq!(motes(text).unwrap(), clean, "{text}");
    }
}
