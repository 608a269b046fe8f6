//! A service for the tests on a real swarm. It serves as Prometheus metrics the load that the tests give it.
//!
//! `replica report SOURCE FIRST LAST` takes the first free port of that range, so that replicas can share a node's
//! network. `replica burn MEGABYTES` keeps a core busy and holds that much memory. It ignores further arguments, so
//! that it can stand in for any image. `replica idle` does nothing. `replica homesick HOME MILLISECONDS` does the same on
//! the node of that name, and on any other fails after that long. `replica exit CODE MILLISECONDS` ends with that code
//! after that long, as a broken revision or a health check does.

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{env, process, thread};

const USAGE: &str =
    "report SOURCE FIRST LAST | burn MEGABYTES | idle | homesick HOME MILLISECONDS | exit CODE MILLISECONDS";
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(1));

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["report", source, first, last] => report(source, first.parse().unwrap(), last.parse().unwrap()),
        ["burn", megabytes, ..] => burn(megabytes.parse().unwrap()),
        ["homesick", home, delay] if env::var("NODE").expect("NODE holds the name of this node") != home => {
            exit(7, delay.parse().unwrap())
        }
        ["exit", code, delay] => exit(code.parse().unwrap(), delay.parse().unwrap()),
        ["idle"] | ["homesick", _, _] => thread::sleep(Duration::MAX),
        _ => panic!("usage: replica {USAGE}"),
    }
}

fn exit(code: i32, milliseconds: u64) -> ! {
    thread::sleep(Duration::from_millis(milliseconds));
    process::exit(code)
}

fn report(source: &str, first: u16, last: u16) {
    let task = env::var("TASK").expect("TASK holds the id of this task");
    let listener = (first..=last).find_map(|port| TcpListener::bind(("0.0.0.0", port)).ok()).expect("a port is free");
    for scrape in listener.incoming() {
        if let Err(error) = scrape.and_then(|scrape| answer(scrape, source, &task)) {
            eprintln!("a scrape failed: {error}");
        }
    }
}

fn answer(mut scrape: TcpStream, source: &str, task: &str) -> io::Result<()> {
    scrape.set_read_timeout(TIMEOUT)?;
    // To close a connection with unread input would reset it.
    for line in BufReader::new(&scrape).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let metrics = ask(source, task)?;
    let head =
        format!("HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: {}", metrics.len());
    scrape.write_all(format!("{head}\r\n\r\n{metrics}").as_bytes())
}

fn ask(source: &str, task: &str) -> io::Result<String> {
    let mut source = TcpStream::connect(source)?;
    source.set_read_timeout(TIMEOUT)?;
    source.write_all(format!("{task}\n").as_bytes())?;
    let mut metrics = String::new();
    source.read_to_string(&mut metrics)?;
    Ok(metrics)
}

fn burn(megabytes: usize) {
    let memory = vec![1u8; megabytes << 20];
    loop {
        black_box(&memory);
    }
}
