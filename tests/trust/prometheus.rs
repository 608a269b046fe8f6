//! Against a mock of Prometheus, and with `DOWNBEAT_TEST_PROMETHEUS` set against the real one. Both are on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use downbeat::trust::prometheus::is_selector;

use crate::{HEADER, Ran, command, run};

pub const ONE: &str = "orchestrator O { window 10  qos cpu within 20..80  cluster a nodes 1 of 2  task x on a }";

/// Answers each request with the next of these texts. The result has the requests.
pub fn raw_mock(replies: Vec<String>) -> (String, std::thread::JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |reply: String| {
        let mut stream = listener.accept().unwrap().0;
        let request = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        stream.write_all(reply.as_bytes()).unwrap();
        request
    };
    (url, std::thread::spawn(move || replies.into_iter().map(answer).collect()))
}

/// The same, with a status and a body for each reply.
pub fn mock(replies: Vec<(u16, String)>) -> (String, std::thread::JoinHandle<Vec<String>>) {
    let reply = |(status, body): (u16, String)| {
        format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
    };
    raw_mock(replies.into_iter().map(reply).collect())
}

pub fn matrix(series: &str) -> (u16, String) {
    reply_with("", series)
}

fn reply_with(fields: &str, series: &str) -> (u16, String) {
    (200, format!(r#"{{"status":"success",{fields}"data":{{"resultType":"matrix","result":[{series}]}}}}"#))
}

fn ask(spec: &str, url: &str, range: [&str; 2]) -> Ran {
    let (mut command, _folder) = command(spec, b"");
    command
        .args(["--prometheus", url, "--start", range[0], "--end", range[1]])
        .env("DOWNBEAT_PROMETHEUS_TOKEN", "hunter2");
    command.output().unwrap().into()
}

#[test]
fn only_a_name_with_labels_is_a_selector() {
    assert!(["up", "a:b {x='}'} ", r#"{__name__=~"a\"}"}"#].into_iter().all(is_selector));
    assert!(!["rate(a[1m])", "a{x='y'} / b{x='y'}", "a * 100", "a offset 1m"].into_iter().any(is_selector));
}

#[test]
fn an_outage_is_retried_and_a_piece_that_is_too_much_is_halved() {
    let series = r#"{"metric":{"node":"1","task":"x"},"values":[[99,"1"],[100,"40"],[105,"NaN"],[112,"50"]]}"#;
    let too_much = (422, r#"{"status":"error","error":"the query exceeded the maximum number of chunks"}"#.into());
    let (url, server) = mock(vec![(503, String::new()), too_much, matrix(series), matrix(series), matrix(series)]);
    let ran = ask(ONE, &url, ["100", "120"]);
    assert_eq!(
        (ran.code, &ran.windows),
        (0, &run(ONE, format!("{HEADER}100,a,1,x,cpu,40\n112,a,1,x,cpu,50"), &[]).windows),
        "{}",
        ran.err
    );
    assert!(
        ["does not answer", "answers again", "are not numbers"].iter().all(|said| ran.err.matches(said).count() == 1),
        "{}",
        ran.err
    );
    drop(server);
}

#[test]
fn a_refusal_is_reported_without_the_token() {
    let (url, server) = mock(vec![(401, r#"{"status":"error","error":"hunter2 has expired"}"#.into())]);
    let ran = ask(ONE, &url, ["100", "120"]);
    assert!(ran.code == 2 && ran.err.contains("(token) has expired"), "{}", ran.err);
    assert!(server.join().unwrap()[0].contains("Bearer hunter2"));
}

#[test]
fn an_expression_is_asked_for_in_pieces() {
    let (url, server) = mock(vec![matrix(""), matrix("")]);
    let ran = ask(&ONE.replace("20..80", r#"20..80 query "cpu * 100" step 0.1"#), &url, ["0", "1500"]);
    assert!(ran.windows.is_empty() && ran.err.contains("every 0.1 s"), "{}", ran.err);
    assert!(
        server.join().unwrap()[1].contains("query_range?query=cpu%20*%20100&start=1000.000&end=1500.001&step=0.100")
    );
}

#[test]
fn a_query_that_no_shorter_piece_mends_is_refused_in_the_servers_words() {
    let (url, _server) = mock(vec![(422, r#"{"status":"error","error":"found duplicate series"}"#.into()); 6]);
    let ran = ask(ONE, &url, ["100", "120"]);
    assert!(ran.code == 2 && ran.err.contains("for `cpu`, found duplicate series"), "{}", ran.err);
}

#[test]
fn a_tenant_is_sent_and_a_plain_error_is_shown() {
    let (url, server) = mock(vec![(401, "no org id team-one for key Zk3v9Qw7xLm2\n".into())]);
    let (mut command, _folder) = command(ONE, b"");
    command.args(["--prometheus", &url, "--start", "100", "--end", "120"]);
    command.args(["--header", "X-Scope-OrgID: team-one", "--header", "X-Api-Key:Zk3v9Qw7xLm2"]);
    let ran = Ran::from(command.output().unwrap());
    assert!(ran.err.contains("401 Unauthorized: no org id team-one for key (header)"), "{}", ran.err);
    let request = &server.join().unwrap()[0];
    assert!(request.contains("x-scope-orgid: team-one") && request.contains("x-api-key: Zk3v9Qw7xLm2"), "{request}");
    let ran = Ran::from(command.args(["--header", "Zk3v9Qw7xLm2"]).output().unwrap());
    assert!(ran.code == 2 && ran.err.contains("`Name: value`") && !ran.err.contains("Zk3v"), "{}", ran.err);
}

const SHRINKING: &str = "orchestrator O { window 10  qos cpu within 20..80 priority high  qos memory within 20..80
  cluster a nodes 2 of 2  task x on a  policy { when node_underloaded then remove_node } }";

/// A series on a node of `a`, with a sample every two seconds.
fn series(labels: &str, times: std::ops::Range<u32>, value: impl Fn(u32) -> u32) -> String {
    let points = Vec::from_iter(times.step_by(2).map(|time| format!(r#"[{time},"{}"]"#, value(time))));
    format!(r#"{{"metric":{{{labels}}},"values":[{}]}}"#, points.join(","))
}

/// Both nodes and the task on the first, at one steady value.
fn steady(value: u32) -> String {
    let places = [r#""node":"1""#, r#""node":"2""#, r#""node":"1","task":"x""#];
    places.map(|labels| series(labels, 100..110, |_| value)).join(",")
}

#[test]
fn nothing_is_taken_away_on_data_that_is_not_whole() {
    let histogram = r#"{"metric":{"node":"2","pod":"p"},"histograms":[[104,{"count":"1","sum":"95"}]]}"#;
    let new_pod = series(r#""node":"2","pod":"new""#, 104..110, |_| 95);
    for (memory, reason) in [
        (matrix(&steady(10)), None),
        (matrix(""), Some("`memory` has never been seen")),
        (reply_with(r#""warnings":["a store is down"],"#, &steady(10)), Some("`memory` is known only in part")),
        (reply_with(r#""isPartial":true,"#, &steady(10)), Some("`memory` is known only in part")),
        (matrix(&format!("{},{histogram}", steady(10))), Some("`memory` is known only in part")),
        (matrix(&format!("{},{new_pod}", steady(10))), Some("is overloaded")),
    ] {
        let ran = ask(SHRINKING, &mock(vec![matrix(&steady(10)), memory]).0, ["100", "109"]);
        let [window] = &ran.windows[..] else { panic!("{}", ran.err) };
        match reason {
            None => assert_eq!(window["actions"][0]["action"], "remove_node"),
            Some(reason) => assert!(window["withheld"][0]["reason"].as_str().unwrap().contains(reason), "{window}"),
        }
        let has_gap = window["gaps"].as_array().unwrap().contains(&serde_json::json!({ "metric": "memory" }));
        assert_eq!(has_gap, reason.is_some_and(|reason| reason.contains("in part")));
    }
}

#[test]
fn scores_do_not_depend_on_how_a_range_is_cut() {
    let pod = |name: &str, times, value: fn(u32) -> u32| {
        series(&format!(r#""node":"1","task":"x","pod":"{name}""#), times, value)
    };
    let cpu = [pod("old", 100..126, |time| 60 + time % 40), pod("new", 117..164, |time| time % 30)].join(",");
    let memory = [pod("late", 141..164, |_| 95), series(r#""node":"1""#, 150..164, |_| 50)].join(",");
    let windows = |halvings: u32| {
        // The client keeps only the samples that it asked for, so every piece can get the same reply.
        let refusals = vec![(422, String::new()); halvings as usize];
        let pieces = (0..1 << halvings).flat_map(|_| [matrix(&cpu), matrix(&memory)]);
        let ran = ask(SHRINKING, &mock(refusals.into_iter().chain(pieces).collect()).0, ["100", "163.999"]);
        assert_eq!((ran.code, ran.windows.len()), (0, 7), "{}", ran.err);
        ran.windows
    };
    let whole = windows(0);
    assert_eq!(whole[1]["violations"][0]["value"], 94.0, "the new pod does not hide the old one's load");
    for halvings in 1..=5 {
        assert_eq!(windows(halvings), whole, "{halvings}");
    }
}

const LIVE: &str = r#"orchestrator O { window 2
  qos cpu within 20..80 query "load{job='app'}" label node "instance"  qos memory within 20..80
  cluster a nodes 2 of 2  task x on a  policy { } }"#;

struct Server {
    folder: tempfile::TempDir,
    address: String,
    process: Option<Child>,
}

impl Server {
    /// Filled with a sample about every second, but for a gap. Also gives them as CSV.
    fn filled(seconds: std::ops::Range<u64>) -> (Server, String) {
        let (rng, mut rows, mut text) = (&mut fastrand::Rng::with_seed(1), Vec::new(), String::new());
        for (metric, name, label) in [("cpu", "load", "instance"), ("memory", "memory", "node")] {
            // On the first node, a second pod overlaps with the lasting one now and then.
            for (node, pod) in [("n1", "lasting"), ("n1", "brief"), ("n2", "lasting")] {
                let has_sample = |second: &u64| match (second - seconds.start) % 50 {
                    9..16 => false,
                    place => pod == "lasting" || (20..23).contains(&place),
                };
                for second in seconds.clone().filter(has_sample) {
                    let (time, value) = (format!("{second}.{}", ["000", "250", "500"][rng.usize(..3)]), rng.u8(10..95));
                    text += &format!(
                        "{name}{{job=\"app\",cluster=\"a\",task=\"x\",pod=\"{pod}\",{label}=\"{node}\"}} {value} {time}\n"
                    );
                    rows.push(format!("{time},a,{node},x,{metric},{value},{pod}\n"));
                }
            }
        }
        rows.sort();
        let (folder, address) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string());
        std::fs::write(folder.path().join("samples"), text + "# EOF\n").unwrap();
        std::fs::write(folder.path().join("prometheus.yml"), "").unwrap();
        let filling = Command::new("promtool")
            .args(["tsdb", "create-blocks-from", "openmetrics", "samples", "data"])
            .current_dir(folder.path())
            .output();
        assert!(filling.unwrap().status.success());
        (Server { folder, address, process: None }, HEADER.replace('\n', ",replica\n") + &rows.concat())
    }

    fn start(&mut self) -> String {
        let options =
            ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &self.address];
        let mut process = Command::new("prometheus")
            .args(options)
            .current_dir(self.folder.path())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        self.process = Some(process);
        assert!(log.any(|line| line.contains("Server is ready")));
        std::thread::spawn(move || log.count());
        format!("http://{}", self.address)
    }

    fn stop(&mut self) {
        self.process.take().into_iter().for_each(|mut process| drop((process.kill(), process.wait())));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

#[test]
fn the_real_one_gives_the_scores_of_the_same_data_as_csv() {
    if std::env::var_os("DOWNBEAT_TEST_PROMETHEUS").is_some() {
        let (start, end) = (now() - 9000, now() - 1000);
        let (mut server, csv) = Server::filled(start..end);
        let (url, range) = (server.start(), [start, end].map(|time| time.to_string()));
        let ran = ask(LIVE, &url, [&range[0], &range[1]]);
        assert!(ran.code == 0 && ran.windows.len() > 3900 && ran.windows == run(LIVE, csv, &[]).windows, "{}", ran.err);
        assert!(ran.windows.iter().any(|window| window["workflow"].is_null()));
        assert!(
            ask(&LIVE.replace("load{", "2 * load{"), &url, [&range[0], &range[1]])
                .windows
                .iter()
                .all(|window| window["workflow"].is_number())
        );
        assert!(ask(&LIVE.replace("load{", "load(("), &url, [&range[0], &range[1]]).err.contains("parse error"));
    }
}

#[test]
fn following_loses_no_window_when_the_real_one_is_stopped_and_started() {
    if std::env::var_os("DOWNBEAT_TEST_PROMETHEUS").is_some() {
        let (start, end) = (now() - 20, now() + 12);
        let ((mut server, csv), (mut command, _folder)) = (Server::filled(start..end), command(LIVE, b""));
        command.args([
            "--follow",
            "--lag",
            "0",
            "--prometheus",
            &server.start(),
            "--start",
            &start.to_string(),
            "--end",
            &end.to_string(),
        ]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut out, mut err) =
            (BufReader::new(process.stdout.take().unwrap()), BufReader::new(process.stderr.take().unwrap()));
        let (mut windows, mut said) = (String::new(), String::new());
        out.read_line(&mut windows).unwrap();
        server.stop();
        err.read_line(&mut said).unwrap();
        std::thread::sleep(Duration::from_secs(4));
        server.start();
        out.read_to_string(&mut windows).and(err.read_to_string(&mut said)).unwrap();
        assert!(
            process.wait().unwrap().success() && said.contains("does not answer") && said.contains("answers again"),
            "{said}"
        );
        assert_eq!(
            windows.lines().map(|line| line.parse().unwrap()).collect::<Vec<serde_json::Value>>(),
            run(LIVE, csv, &[]).windows
        );
    }
}
