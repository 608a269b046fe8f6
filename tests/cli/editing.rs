//! What an editor gets for data, modules, groups and refinement.

use serde_json::{Value, json};

use crate::lsp::{Client, at};
use crate::{command, finish, folder_with};

const SPEC: &str = include_str!("constructs.orch");
const URI: &str = "untitled:1";

/// A server that has one text open. The texts are ASCII, so columns count bytes.
struct Editor {
    client: Client,
    text: String,
}

impl Editor {
    fn open(text: &str) -> Self {
        let mut editor = Editor { client: Client::initialized(), text: String::new() };
        assert_eq!(editor.type_in(text), json!([]));
        editor
    }

    fn type_in(&mut self, text: &str) -> Value {
        self.text = text.into();
        self.client.open(URI, text)
    }

    fn ask_at(&mut self, method: &str, offset: usize, more: Value) -> Value {
        let before = &self.text[..offset];
        let column = offset - before.rfind('\n').map_or(0, |end| end + 1);
        let mut params = at(URI, before.matches('\n').count() as u32, column as u32);
        params
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().into_iter().flatten().map(|(k, v)| (k.clone(), v.clone())));
        self.client.ask(&format!("textDocument/{method}"), params)
    }

    /// Returns the offset just after the first occurrence of `words`.
    fn after(&self, words: &str) -> usize {
        self.text.find(words).expect(words) + words.len()
    }

    fn ask(&mut self, method: &str, words: &str, more: Value) -> Value {
        self.ask_at(method, self.after(words), more)
    }

    fn offset(&self, position: &Value) -> usize {
        let [line, column] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
        self.text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    }

    /// Returns the text after a renaming, or the reason why that is refused.
    fn renamed(&mut self, offset: usize, name: &str) -> Result<String, String> {
        let response = self.ask_at("rename", offset, json!({ "newName": name }));
        let edits = response["result"]["changes"][URI].as_array().ok_or(response["error"]["message"].to_string())?;
        let mut text = self.text.clone();
        for edit in edits.iter().rev() {
            let [start, end] = ["start", "end"].map(|key| self.offset(&edit["range"][key]));
            text.replace_range(start..end, edit["newText"].as_str().unwrap());
        }
        Ok(text)
    }

    fn completions(&mut self, words: &str) -> Vec<String> {
        let found = self.ask("completion", words, Value::Null);
        found["result"].as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().into()).collect()
    }
}

/// Returns each word of the text outside its comments, with the offset of its end.
fn words(text: &str) -> Vec<(&str, usize)> {
    let code = text.lines().map(|line| line.split("//").next().unwrap());
    let words = code.flat_map(|code| code.split(|next: char| !next.is_alphanumeric() && next != '_'));
    let with_end = |word| (word, str::as_ptr(word) as usize - text.as_ptr() as usize + word.len());
    words.filter(|word| word.starts_with(char::is_alphabetic)).map(with_end).collect()
}

#[test]
fn the_formatter_gives_the_layout_of_the_manual() {
    let squeeze = |line: &str| match line.trim() {
        "" => "\n\n".into(),
        commented if commented.contains("//") => format!("{commented}\n"),
        code => code.replace(" := ", ":=").replace(", ", " ,") + " ",
    };
    for text in [SPEC, &String::from_iter(SPEC.lines().map(squeeze))] {
        let folder = folder_with(&[("a.orch", text.as_bytes())]);
        assert_eq!(finish(command(["fmt", "a.orch"]).current_dir(folder.path())).code, 0);
        assert_eq!(std::fs::read_to_string(folder.path().join("a.orch")).unwrap(), SPEC);
    }
}

#[test]
fn a_comment_anywhere_is_kept_and_the_result_is_stable() {
    let formatted = |text: &str| downbeat::load::format(Default::default(), text).unwrap();
    let code: String = SPEC.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect();
    let without_blanks = |text: &str| String::from_iter(text.split_whitespace());
    let around_marks = code.match_indices(['(', ')', '{', '}', ',']).flat_map(|(offset, _)| [offset, offset + 1]);
    for (offset, comment) in around_marks.flat_map(|offset| [(offset, " // x\n"), (offset, "\n\n// x\n\n")]) {
        let text = format!("{}{comment}{}", &code[..offset], &code[offset..]);
        let once = formatted(&text);
        assert!(without_blanks(&once) == without_blanks(&text) && once.contains("// x\n"), "{once}");
        assert_eq!(formatted(&once), once);
    }
}

#[test]
fn the_outline_has_records_modules_and_instances() {
    fn shown(symbol: &Value) -> String {
        let children: Vec<String> = symbol["children"].as_array().unwrap().iter().map(shown).collect();
        let name = symbol["name"].as_str().unwrap();
        if children.is_empty() { name.into() } else { format!("{name}({})", children.join(" ")) }
    }
    let outline = Editor::open(SPEC).ask_at("documentSymbol", 0, Value::Null);
    let outline: String = outline["result"].as_array().unwrap().iter().map(shown).collect();
    for part in [
        "Vote(ballot yes)",
        "Message(Request(stamp sender) Promise(stamp latest) Release(stamp holders) Ack)",
        "Pool(Member LIMIT COST is_ready changed Mode(Open Closed) mode held take reset close within_limit)",
        "Cluster(disk link(z) role log last term idle net(body) leaders note ",
        "calm simple)",
    ] {
        assert!(outline.contains(part), "{part} is not in {outline}");
    }
}

#[test]
fn names_lead_to_their_declarations_and_show_their_types() {
    let mut editor = Editor::open(SPEC);
    for (used, declared, meaning) in [
        ("disk = Pool", "module Pool", "a module"),
        ("Node, LIMIT", "  LIMIT", "a parameter"),
        ("changed = note", "procedure note", "a procedure"),
        ("LIMIT = z", "link[z", "an integer"),
        ("= SPARE", "const SPARE", "an integer"),
        ("in disk", "use disk", "an instance of a module"),
        ("disk.held", "var held", "set"),
        ("disk.mode == Open", "{ Open", "Mode"),
        ("link[p].take", "procedure take", "a procedure"),
        ("[Entry", "record Entry", "a record"),
        ("net(Request", "  Request", "Message"),
        ("got.stamp", "Request(stamp", "an integer"),
        ("m.body", "net(body", "Message"),
        ("(log[0]).vote.yes", "Ballot, yes", "bool"),
        ("where got", "net(got", "Message"),
        ("e.vote.yes: e", "[e", "Entry"),
        ("fair hear", "action hear", "a step"),
        ("link.close", "event close", "a step"),
        ("simple: Abstract", "system Abstract", "a system"),
        ("Abstract { roles", "var roles", "Role"),
    ] {
        let found = editor.ask("definition", used, Value::Null);
        assert_eq!(editor.offset(&found["result"]["range"]["end"]), editor.after(declared), "{used}");
        let hover = editor.ask("hover", used, Value::Null);
        let shown = hover["result"]["contents"]["value"].as_str().unwrap();
        assert!(shown.lines().last().unwrap().contains(meaning), "{used}: {shown}");
    }
}

#[test]
fn completion_follows_instances_and_fields() {
    let mut editor = Editor::open(SPEC);
    let mut completions = |line: &str| {
        editor.type_in(&SPEC.replace("  strong fair", &format!("  {line}\n  invariant more: true\n  strong fair")));
        editor.completions(&format!("}}\n  {line}")).join(" ")
    };
    for (line, expected) in [
        ("final when link[role[0]].", "Member LIMIT COST is_ready changed Mode mode held take reset close"),
        ("final when disk.mode is ", "Open Closed"),
        ("final when disk.Mode.", "Open Closed"),
        ("final when log[0].", "author vote"),
        ("final when log[0].vote.", "ballot yes"),
        ("final when Agent[0].seen.b", "ballot yes"),
        ("final when last.", "stamp sender latest holders"),
        ("final when last is not {", "Request Promise Release Ack"),
        ("final when term.", ""),
        ("final when 0.", ""),
        ("def f(v: optional Vote) = v.", "ballot yes"),
        ("final when all(x in log: x.vote.", "ballot yes"),
    ] {
        assert_eq!(completions(line), expected, "{line}");
    }
    for (line, expected) in [
        ("final when ", "disk note Vote Pool Request Open require optional"),
        ("final when {item in Node where ", "item"),
        ("event e { receive net(taken) where ", "taken"),
        ("final when (log[0]).", "author vote"),
    ] {
        let found = completions(line);
        assert!(expected.split(' ').all(|name| found.split(' ').any(|it| it == name)), "{line}: {found}");
    }
    editor.type_in(SPEC);
    let in_module = editor.completions("require ");
    assert!(
        in_module.contains(&"LIMIT".into()) && in_module.contains(&"m".into()) && !in_module.contains(&"disk".into())
    );
    assert!(editor.completions("simple: Abstract { ").contains(&"roles".into()));
}

#[test]
fn every_declared_name_is_renamed_from_any_of_its_places() {
    let built_in = "const type enum record optional list of size set module int def bool true false procedure var require \
        and len event invariant system any use none bounded timer lossy unordered channel in where machine initial state \
        prompt when action send receive is not for choose if tail prefix strong fair all or settles unchanged despite lose \
        refines";
    let mut editor = Editor::open(SPEC);
    for (word, end) in words(SPEC) {
        let renamed = editor.renamed(end, "fresh");
        if built_in.split(' ').any(|known| known == word) {
            assert!(renamed.is_err(), "{word}");
            continue;
        }
        let renamed = renamed.unwrap_or_else(|reason| panic!("{word} at {end}: {reason}"));
        // These two are declared more than once.
        let is_left = words(&renamed).iter().any(|&(other, _)| other == word);
        assert_eq!(is_left, ["n", "m"].contains(&word), "{word} at {end}");
    }
}

#[test]
fn references_join_the_fields_that_a_module_reads_alike() {
    let mut editor = Editor::open(
        "record A { x: bool } record B { x: 0..1 } record C { x: bool }
        module M(T: type) { var v: T = any  invariant same: v.x == (v).x }
        system S { use a = M(A)  use b = M(B) }",
    );
    for (includes_declaration, expected) in
        [(true, &["A { x", "B { x", "v.x", "(v).x"][..]), (false, &["v.x", "(v).x"])]
    {
        let found =
            editor.ask("references", "A { x", json!({ "context": { "includeDeclaration": includes_declaration } }));
        let ends = found["result"].as_array().unwrap().iter().map(|place| editor.offset(&place["range"]["end"]));
        assert_eq!(Vec::from_iter(ends), Vec::from_iter(expected.iter().map(|words| editor.after(words))));
    }
    assert!(editor.ask("hover", "v.x", Value::Null).to_string().contains("a bool, or an integer"));
}

#[test]
fn an_operation_and_a_topology_are_renamed_in_claims_too() {
    let text = "protocol P { initial state Off goal state On Start: Off -> On }
        topology Shop { node db: P  invariant i on db.Start: up(Shop) }";
    let mut editor = Editor::open(text);
    for name in ["Start", "Shop"] {
        assert_eq!(editor.renamed(editor.after(name), "new name"), Ok(text.replace(name, "`new name`")));
    }
}

#[test]
fn a_renaming_that_would_change_the_meaning_is_refused() {
    let text = "import \"std:kubernetes\" const OUTER = ceil_div(1, 1)
        module M { const INNER = 2  timer t: 0..2 = 0  invariant i on tick: t <= INNER + OUTER }";
    let mut editor = Editor::open(text);
    for (words, name, reason) in [
        ("INNER", "OUTER", "would change what a name refers to"),
        ("INNER", "t", "would be an error"),
        ("INNER", "a` `b", "backquote"),
        ("INNER", "", "empty"),
        ("ceil_div", "f", "is also in std:kubernetes"),
        ("tick", "tock", "built in"),
    ] {
        let refusal = editor.renamed(editor.after(words), name).unwrap_err();
        assert!(refusal.contains(reason), "{words}: {refusal}");
    }
    editor.type_in(&format!("{text} const"));
    assert!(editor.renamed(editor.after("INNER"), "K").unwrap_err().contains("has errors"));
}
