use crate::source;
use sinkward_coordinator::input::layout::{Mote, read};

fn motes(bytes: impl Into<Vec<u8>>) -> Result<Vec<Mote>, String> {
    read(source(bytes), &["a".into(), "b".into()]).map_err(|error| error.to_string())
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
        ("id,lat,lon\n1,48.1,11.5", "file:1: positions are in degrees"),
        ("id,east,up\n1,2,3", "file:1: this header names no x and y"),
        ("id,x (cm),y (cm)\n1,2,3", "file:1: the column \"x (cm)\" is in another unit"),
        ("id,x,y,agnet\n1,2,3,a", "did you mean \"agent\"?"),
        ("id,x,y,agent\n1,2,3,c", "file:2: there is no agent \"c\""),
        ("id,x,y\n", "it has no sensors"),
        ("", "it has no sensors"),
    ] {
        let error = motes(text).unwrap_err();
        assert!(error.contains(expected), "{text:?} gave {error}");
    }
    let either =
        read(source("7 1 2 1\n8 3 4 2"), &["1".into(), "2".into()]).unwrap_err().to_string();
    assert!(either.contains("may be z or the agent"), "{either}");
}
