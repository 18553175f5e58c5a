//! Users' text stays text in the terminal, in charts, and in commands to paste.

use crate::harness::*;

#[test]
fn control_characters_in_action_names_do_not_reach_the_terminal() {
    let sandbox = Sandbox::with(
        r#"trace = [0]
        max_rounds = 3
        agent = [{}, {}]
        [game]
        kind = "matrix"
        actions = [["\u001b[2J", "\u009b2J"], ["C\r", "D\u0007"]]
        payoffs = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]"#,
    );
    sandbox.write("game.nfg", "NFG 1 R \"\" { \"a\" \"b\" } { { \"\x1b[2J\" } { \"y\" } } 1 1");
    let printed = [
        sandbox.run("sinkward run scenario.toml --out run"),
        sandbox.run("sinkward payoffs scenario.toml"),
        sandbox.run("sinkward explain run/agents/a --round 1"),
        sandbox.run("sinkward explain run/agents/a --table"),
        sandbox.run("sinkward solve game.nfg"),
        sandbox.fails("sinkward run scenario.toml --set agent.a.fallback=none", 2),
    ];
    for text in printed {
        assert!(!text.replace('\n', "").contains(char::is_control), "{text:?}");
    }
    assert_eq!(sandbox.json("sinkward payoffs scenario.toml --json")["actions"][0][1], "\u{9b}2J");
}

#[test]
fn charts_hold_no_character_that_xml_forbids() {
    let sandbox = Sandbox::with(r#"agent = [{ name = "x\uFFFF" }, { name = "y\uFFFE" }]"#);
    sandbox.plain_digest();
    let charts = sandbox.names_in("plain/charts");
    assert!(charts.len() > 2);
    for chart in charts {
        assert!(!sandbox.read(&format!("plain/charts/{chart}")).contains(['\u{fffe}', '\u{ffff}']));
    }
}

#[test]
fn commands_to_paste_quote_their_paths() {
    let sandbox = Sandbox::with(PAIR);
    let cases = [
        ("sweep scenario.toml --slurm 2 --out 'a $b'", "sh ", "a $b/sweep.slurm"),
        ("sweep scenario.toml --shard 1/2 --out 'c $d'", "sinkward merge ", "c $d"),
        ("init --out 'e $f'", "sinkward run ", "e $f/scenario.toml"),
        ("deploy init scenario.toml --out 'g $h'", "deploy compose ", "g $h"),
        ("deploy kubernetes 'g $h'", " -f ", "g $h/kubernetes.yaml"),
    ];
    for (arguments, before, path) in cases {
        let printed = sandbox.run(&format!("sinkward {arguments}"));
        let rest = printed.split_once(before).unwrap().1.lines().next().unwrap();
        assert_eq!(shlex::split(rest).unwrap(), [path]);
    }
}
