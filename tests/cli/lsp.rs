//! The language server's life cycle and its URIs, message by message. `tests/clients` tries its features.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::command;

pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn start() -> Self {
        let mut server = command(["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Client { output: BufReader::new(server.stdout.take().unwrap()), server }
    }

    pub fn initialized() -> Self {
        let mut client = Client::start();
        let reply = client.ask("initialize", json!({ "processId": null, "rootUri": null, "capabilities": {} }));
        assert_eq!(reply["result"]["capabilities"]["hoverProvider"], true);
        client.notify("initialized", json!({}));
        client
    }

    fn write(&mut self, body: &str) {
        write!(self.server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    fn request(&mut self, id: Value, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
    }

    fn read(&mut self) -> Value {
        let mut header = String::new();
        self.output.read_line(&mut header).unwrap();
        let length: usize = header.trim().strip_prefix("Content-Length: ").expect("a message").parse().unwrap();
        let mut body = vec![0; "\r\n".len() + length];
        self.output.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    /// The response has to be the next message.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.request(json!(1), method, params);
        let response = self.read();
        assert_eq!(response["id"], 1, "{response}");
        response
    }

    fn send_open(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "orch", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn diagnostics(&mut self, uri: &str) -> Value {
        let mut published = self.read();
        assert_eq!(published["params"]["uri"], uri, "{published}");
        published["params"]["diagnostics"].take()
    }

    pub fn open(&mut self, uri: &str, text: &str) -> Value {
        self.send_open(uri, text);
        self.diagnostics(uri)
    }

    /// The input stays open, so only `exit` can end the server.
    fn exit(mut self) -> i32 {
        self.notify("exit", Value::Null);
        let _input = self.server.stdin.take();
        self.server.wait().unwrap().code().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

pub fn at(uri: &str, line: u32, character: u32) -> Value {
    json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } })
}

#[test]
fn requests_after_shutdown_are_invalid_and_the_exit_is_clean() {
    let mut client = Client::initialized();
    assert_eq!(client.ask("shutdown", Value::Null).get("result"), Some(&Value::Null));
    client.send_open("untitled:1", "nonsense");
    for method in ["textDocument/hover", "shutdown", "initialize", "unknown"] {
        assert_eq!(client.ask(method, at("untitled:1", 0, 0))["error"]["code"], -32600);
    }
    assert_eq!(client.exit(), 0);
}

#[test]
fn an_end_without_shutdown_has_the_code_1() {
    assert_eq!([Client::start().exit(), Client::initialized().exit()], [1, 1]);
    // Waiting closes the input.
    assert_eq!(Client::initialized().server.wait().unwrap().code(), Some(1));
}

#[test]
fn nothing_is_done_before_initialize_which_comes_once() {
    let mut client = Client::start();
    client.send_open("untitled:1", "const N = 1");
    assert_eq!(client.ask("shutdown", Value::Null)["error"]["code"], -32002);
    assert_eq!(client.ask("initialize", json!({ "capabilities": {} }))["result"]["serverInfo"]["name"], "downbeat");
    assert_eq!(client.ask("initialize", json!({ "capabilities": {} }))["error"]["code"], -32600);
    assert_eq!(client.ask("textDocument/documentSymbol", at("untitled:1", 0, 0)).get("result"), Some(&Value::Null));
}

#[test]
fn the_server_outlives_unknown_and_malformed_messages() {
    let mut client = Client::initialized();
    client.notify("$/unknown", json!({}));
    client.notify("$/cancelRequest", json!({ "id": [] }));
    client.write(r#"{"jsonrpc":"2.0","id":7,"result":null}"#);
    for method in ["textDocument/foldingRange", "$/unknown"] {
        assert_eq!(client.ask(method, json!({}))["error"]["code"], -32601);
    }
    let negative = json!({ "textDocument": { "uri": "untitled:1" }, "position": { "line": -1, "character": 0 } });
    for params in [Value::Null, json!([]), json!({ "textDocument": 1 }), negative] {
        assert_eq!(client.ask("textDocument/hover", params)["error"]["code"], -32602);
    }
    client.notify("textDocument/didOpen", json!({ "textDocument": {} }));
    assert_eq!(client.read()["method"], "window/logMessage");
    client.write("{ not JSON");
    let response = client.read();
    assert_eq!((response.get("id"), &response["error"]["code"]), (Some(&Value::Null), &json!(-32700)));
    assert_eq!(client.open("untitled:1", "const N = 1"), json!([]));
}

#[test]
fn a_request_that_is_cancelled_while_it_waits_says_so() {
    let mut client = Client::initialized();
    // This is more than a pipe holds. The server is held up by its response until we read that, and it has read the
    // cancellation by the time that the second copy is written.
    let long = "x".repeat(2 << 20);
    client.request(json!(1), &long, json!({}));
    client.request(json!("two"), "textDocument/hover", at("untitled:1", 0, 0));
    client.request(json!(3), "textDocument/hover", at("untitled:1", 0, 0));
    client.notify("$/cancelRequest", json!({ "id": "two" }));
    client.notify("$/cancelRequest", json!({ "id": 4 }));
    client.notify(&long, json!({}));
    client.request(json!(4), "textDocument/hover", at("untitled:1", 0, 0));
    let responses: Vec<Value> = (0..4).map(|_| client.read()).map(|r| json!([r["id"], r["error"]["code"]])).collect();
    assert_eq!(json!(responses), json!([[1, -32601], ["two", -32800], [3, null], [4, null]]));
}

#[cfg(unix)]
#[test]
fn every_spelling_of_a_file_uri_finds_its_imports_and_is_answered_in_kind() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("a b%ü#");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("types.orch"), "const N = 1").unwrap();
    let root = root.path().display();
    let usual = format!("file://{root}/a%20b%25%C3%BC%23");
    for base in [
        usual.clone(),
        format!("file:{root}/a%20b%25%C3%BC%23"),
        format!("file://localhost{root}/a%20b%25%c3%bc%23"),
        format!("FILE://{root}/%61 b%25ü%23"),
    ] {
        let mut client = Client::initialized();
        let main = format!("{base}/main.orch");
        let errors = client.open(&main, "import \"types.orch\"\nconst Many = N\nconst K = Mani");
        assert_eq!(
            (errors.as_array().unwrap().len(), &errors[0]["range"]["start"]["line"]),
            (1, &json!(2)),
            "{errors}"
        );
        let selection =
            json!({ "textDocument": { "uri": main }, "range": errors[0]["range"], "context": { "diagnostics": [] } });
        let actions = client.ask("textDocument/codeAction", selection);
        assert_eq!(actions["result"][0]["edit"]["changes"][&main][0]["newText"], "Many");

        let declared = |client: &mut Client| {
            client.ask("textDocument/definition", at(&format!("{usual}/main.orch"), 1, 13))["result"]["uri"].take()
        };
        assert_eq!(declared(&mut client), format!("{usual}/types.orch"));
        client.open(&format!("{base}/types.orch"), "const N = 1");
        assert_eq!(declared(&mut client), format!("{base}/types.orch"));

        client.notify("textDocument/didClose", json!({ "textDocument": { "uri": format!("{usual}/main.orch") } }));
        assert_eq!(client.diagnostics(&main), json!([]));
    }
}

#[test]
fn a_document_in_no_file_has_the_format_of_its_extension() {
    let mut client = Client::initialized();
    let uri = "git:/project/model.smv?ref=HEAD";
    assert_eq!(client.open(uri, "MODULE main\nVAR x: boolean;\nINVARSPEC x"), json!([]));
    client.notify("textDocument/didSave", json!({ "textDocument": { "uri": uri } }));
    assert_eq!(client.diagnostics(uri), json!([]));
    assert!(client.diagnostics(uri).to_string().contains("spec1 fails"));
}

#[test]
fn positions_count_utf_16_and_every_kind_of_line_end() {
    let mut client = Client::initialized();
    let errors = client.open("untitled:1", "const A = 1\rconst B = 2\r\nconst `🍲` = C\r\n");
    assert_eq!(errors[0]["range"]["start"], json!({ "line": 2, "character": 13 }));
    for (line, character) in [(2, 8), (2, u32::MAX), (u32::MAX, 0)] {
        assert!(client.ask("textDocument/completion", at("untitled:1", line, character))["result"].is_array());
    }
    let range = json!({ "start": { "line": 2, "character": 13 }, "end": { "line": 2, "character": 99 } });
    let document = json!({ "uri": "untitled:1", "version": 2 });
    let changes = json!([{ "range": range, "text": "B" }]);
    client.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    assert_eq!(client.diagnostics("untitled:1"), json!([]));
}

#[cfg(unix)]
#[test]
fn an_imported_service_is_found_in_its_own_file_which_is_not_quoted() {
    let folder = crate::folder_with(&[crate::imports::COMPOSE]);
    let uri = format!("file://{}/a.orch", folder.path().display());
    let mut client = Client::initialized();
    let text = "import \"compose.yaml\" as Shop topology Mine extends Shop { reachable up_at_last:\ndb is running }";
    assert_eq!(client.open(&uri, text), json!([]));
    for character in [0, 8] {
        let found = client.ask("textDocument/definition", at(&uri, 1, character))["result"].take();
        assert_eq!(found["uri"], uri.replace("a.orch", "compose.yaml"));
        assert_eq!(found["range"]["start"], json!({ "line": 2, "character": 2 }));
        let shown = client.ask("textDocument/hover", at(&uri, 1, character)).to_string();
        assert!(shown.contains("compose.yaml:3:3") && !shown.contains("hunter2"), "{shown}");
    }
}
