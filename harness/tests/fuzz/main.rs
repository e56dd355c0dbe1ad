//! Seeded fuzzing of all that reads outside input. `EVERYORDER_FUZZ=N` runs N times as many cases.
//!
//! After a crash, `--nocapture` shows the case: it is the last one printed.

mod bench;
#[path = "../support/mod.rs"]
mod support;

use std::cell::RefCell;

use bench::Bench;
use everyorder::{Ending, Limits, Schedule, Settings, Target};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use support::Project;

const SCENARIO: &str = include_str!("../formats/scenario-1.toml");
const SCHEDULE: &str = include_str!("../formats/schedule-1.json");
const REQUESTS: [&str; 3] = [
    "POST /a?b HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\nhiGET / HTTP/1.0\r\n\r\n",
    "PUT http://a:1/ HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked\r\n\r\n2;a=\"b\"\r\nhi\r\n0\r\nT: v\r\n\r\n",
    "GET * HTTP/1.1\r\nHost: a\r\nConnection: keep-alive, upgrade\r\nUpgrade: b\r\n\r\nrest",
];
const RESPONSES: [&str; 3] = [
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
    "HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\nA: b\r\n c\r\n\r\n2;a\r\nhi\r\n0\r\nT: v\r\n\r\n",
    "HTTP/1.0 404 Not Found\r\nConnection: close\r\n\r\nrest",
];
/// The type and data of a DNS record. `c0 0c` points to the name in the question.
const RECORDS: [(u16, &[u8]); 11] = [
    (1, b"\x0a\0\0\x01"),
    (2, b"\xc0\x0c"),
    (5, b"\x01b\xc0\x0c"),
    (6, b"\xc0\x0c\xc0\x0c11112222333344445555"),
    (12, b"\xc0\x0c"),
    (15, b"\0\x0a\xc0\x0c"),
    (16, b"\x03a=b\0\x01c"),
    (28, b"0123456789abcdef"),
    (33, b"112233\xc0\x0c"),
    (35, b"1122\x01s\x01t\x01r\0"),
    (257, b"\0\x05issuea"),
];
const NUMBERS: [&str; 8] = ["0", "1", "-1", "255", "65535", "4294967295", "9223372036854775807", "1e308"];
const TEXTS: [&str; 14] = [
    "",
    "0s",
    "1ns",
    "584y",
    "main",
    "db",
    "/",
    ".",
    "..",
    "main.cjs/a",
    "é\\u0000\\n",
    "0.0.0.0",
    "10.0.0.2",
    "www.example",
];

fn scale() -> u32 {
    std::env::var("EVERYORDER_FUZZ").map_or(1, |times| times.parse().expect("EVERYORDER_FUZZ is a number"))
}

fn check<S: Strategy>(cases: u32, inputs: S, test: impl FnMut(S::Value)) {
    let config = Config {
        cases: cases * scale(),
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Config::default()
    };
    let test = RefCell::new(test);
    let result = TestRunner::new(config).run(&inputs, |input| {
        test.borrow_mut()(input);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

/// A sample with up to three stretches of its bytes replaced.
fn damaged(samples: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> impl Strategy<Value = Vec<u8>> {
    let pieces =
        ["", "\r\n", "\n", " ", ":", ";", "\"", "0", "-1", "ffffffffffffffff", "99999999999999999999"];
    let piece =
        prop_oneof![select(pieces.to_vec()).prop_map(Vec::from), any::<u8>().prop_map(|byte| vec![byte])];
    let edits = prop::collection::vec((any::<Index>(), select(&[0, 1, 1, 1, 2, 9, 999][..]), piece), 1..=3);
    let samples: Vec<Vec<u8>> = samples.into_iter().map(Into::into).collect();
    (select(samples), edits).prop_map(|(mut bytes, edits)| {
        for (place, length, piece) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), piece);
        }
        bytes
    })
}

/// A TOML or JSON sample that still parses, with extremes in place of up to three numbers or strings.
fn with_extremes(sample: &'static str, separator: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((any::<Index>(), select(&NUMBERS[..]), select(&TEXTS[..])), 1..=3);
    edits.prop_map(move |edits| {
        let mut pieces: Vec<String> = sample.split(separator).map(Into::into).collect();
        for (place, number, text) in edits {
            let piece = place.get_mut(&mut pieces[1..]);
            let digits = piece.find(|letter: char| !letter.is_ascii_digit() && !"._o".contains(letter));
            match piece.strip_prefix('"').and_then(|rest| rest.find('"')) {
                Some(end) if end > 0 => piece.replace_range(1..=end, text),
                None if digits > Some(0) => piece.replace_range(..digits.unwrap(), number),
                _ => {}
            }
        }
        pieces.join(separator).into()
    })
}

/// Opens and runs the scenario, which may be refused but must not break the simulator.
fn try_scenario(project: &Project, text: &[u8]) {
    println!("{}", String::from_utf8_lossy(text));
    std::fs::write(project.path("a.toml"), text).unwrap();
    let settings =
        Settings { limits: Limits { steps: 2_000_000, ..Limits::default() }, ..Settings::default() };
    let run = Target::with_settings(project.path("a.toml"), settings)
        .and_then(|target| target.run(&Schedule::default()));
    assert!(!run.as_ref().is_err_and(|error| error.to_string().contains("bug in")), "{:?}", run.err());
}

#[test]
fn scenarios() {
    let project = Project::new(&[]);
    check(24, prop_oneof![damaged([SCENARIO]), with_extremes(SCENARIO, " = ")], |text| {
        try_scenario(&project, &text)
    });
}

#[test]
fn durations() {
    let project = Project::new(&[]);
    let durations = "( ?-?[0-9]{1,21}(\\.[0-9]{0,21})? ?(ns|µs|ms|s|min|h|d|y|é)?){0,3}";
    check(1000, durations, |duration| {
        project.write("a.toml", &format!("source = ''\nstop_at = '{duration}'"));
        let refusal = Target::open(project.path("a.toml")).err().map(|error| error.to_string());
        assert!(
            refusal.as_ref().is_none_or(|message| message.contains("line 2") && message.contains("time")),
            "{refusal:?}"
        );
    });
}

#[test]
fn schedules() {
    let project = Project::new(&[
        ("main.mjs", include_str!("../../../scenarios/lost-update/counter.mjs")),
        ("saved/a.json", ""),
    ]);
    let questions = select(&["pass", "delay", "linger", "overtake", "stall", "drift", "fault"][..]);
    check(
        60,
        (prop_oneof![damaged([SCHEDULE]), with_extremes(SCHEDULE, ": ")], questions),
        |(text, question)| {
            let text = String::from_utf8_lossy(&text).replace("pass", question);
            project.write("saved/a.json", &text);
            let output = project.run("replay saved/a.json");
            assert!(output.status <= 2, "{text}\n{}", output.stderr);
        },
    );
}

fn check_wire(receiver: &str, cases: u32, messages: impl Strategy<Value = Vec<u8>>) {
    let mut bench = Bench::new(include_str!("wire.cjs"));
    check(cases, (messages, 1..100), |(bytes, size)| {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let run = bench.run(&format!("{receiver} {size} {hex}"));
        let stderr = String::from_utf8_lossy(&run.stderr);
        assert_eq!((&run.ending, &run.stdout[..]), (&Ending::Exited(0), &b"done\n"[..]), "{stderr}");
    });
}

#[test]
fn http_requests() {
    check_wire("server", 200, damaged(REQUESTS));
}

#[test]
fn http_responses() {
    check_wire("client", 200, damaged(RESPONSES));
}

#[test]
fn dns_answers() {
    let answer = |records: &[(u16, &[u8])]| {
        let mut bytes =
            [b"\x81\x80\0\x01\0", &[records.len() as u8][..], b"\0\0\0\0\x01a\x07example\0\0\xff\0\x01"]
                .concat();
        for (kind, data) in records {
            bytes.extend(
                [b"\xc0\x0c", &kind.to_be_bytes()[..], b"\0\x01\0\0\0\x09\0", &[data.len() as u8], data]
                    .concat(),
            );
        }
        bytes
    };
    check_wire("resolver", 300, damaged(RECORDS.chunks(1).chain(RECORDS.chunks(4)).map(answer)));
}

#[test]
fn bindings() {
    let mut bench = Bench::new(include_str!("bindings.cjs"));
    let list = String::from_utf8(bench.run("list").stdout).unwrap();
    assert!(list.lines().count() > 1000, "{list}");
    for seed in 0..scale() {
        for member in list.lines() {
            bench.run(&format!("{member} {seed}"));
        }
    }
}
