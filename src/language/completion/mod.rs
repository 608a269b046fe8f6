//! Code completion for an editor. The item that is being typed seldom parses, so this works from its tokens and from
//! the outline of the rest.

mod members;

use indexmap::IndexMap;

use self::members::{Resolver, base};
use super::outline::{Symbol, SymbolKind};
use super::syntax::{Kind, RESERVED, Token, lex};
use crate::source::FileId;

const KEYWORDS: &str = "import const type enum def system var timer channel lossy size machine initial state action event \
    strong when initially final assume often let if then else for in choose where minimizing send receive call and or not \
    is true false any all some count sum min max abs len enabled before unchanged never despite bool invariant reachable \
    recoverable settles property expect fail warning always eventually next until AG AF AX EG EF EX protocol requires \
    provides operations goal needs offers keeps exact plugin flexible match topology node on open plan parallel drives extends \
    orchestrator window qos cluster task policy failures record module use procedure require fair refines prompt \
    bounded unordered optional set list of none tail prefix int";

/// Maps each suggestion to its kind. A keyword has none.
pub type Completions = IndexMap<String, Option<SymbolKind>>;

/// Returns the name as it has to be typed: in backquotes, unless it is a word that is not reserved.
pub fn written(name: &str) -> String {
    let is_word = matches!(lex(FileId::default(), name, &mut Vec::new())[..], [Token { kind: Kind::Word, text, .. }, _] if text == name);
    if is_word && !RESERVED.contains(&name) { name.to_owned() } else { format!("`{name}`") }
}

/// Returns the names of the path that these tokens end with, without their indices and arguments. It is empty if they
/// end with some other expression in brackets, and `None` if they end with nothing that has members.
fn path_before<'t>(tokens: &[Token<'t>]) -> Option<Vec<&'t str>> {
    let mut names = Vec::new();
    let mut depth = 0usize;
    let mut tokens = tokens.iter().rev().peekable();
    let is_bracketed = matches!(tokens.peek()?.text, ")" | "]");
    while let Some(token) = tokens.next() {
        match (token.kind, token.text) {
            (Kind::Symbol, ")" | "]") => depth += 1,
            (Kind::Symbol, "(" | "[") if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            (Kind::Word | Kind::Quoted, name) => {
                names.push(name);
                if tokens.next_if(|dot| dot.text == ".").is_none() {
                    break;
                }
            }
            _ => break,
        }
    }
    names.reverse();
    (is_bracketed || !names.is_empty()).then_some(names)
}

/// Guesses which local names the tokens bind, from the tokens around each. Each comes with the name of its type, if its
/// domain may be one.
fn locals<'t>(tokens: &[Token<'t>]) -> IndexMap<&'t str, Option<&'t str>> {
    let mut locals = IndexMap::new();
    let mut is_receiving = false;
    for (index, three) in tokens.windows(3).enumerate() {
        let mut domain = tokens[index + 3..].iter().map(|token| token.text);
        let type_name = domain.find(|word| !matches!(*word, "optional" | "set" | "list" | "of"));
        is_receiving = three[0].text == "receive" || (is_receiving && three[0].text != ")");
        match [three[0].text, three[2].text] {
            _ if !matches!(three[1].kind, Kind::Word | Kind::Quoted) => {}
            ["let", _] => _ = locals.insert(three[1].text, None),
            ["(" | ",", "," | ")"] if is_receiving => _ = locals.insert(three[1].text, None),
            ["(" | "," | "[" | "{" | "for" | "choose", ":" | "in"] => {
                _ = locals.entry(three[1].text).or_insert(type_name)
            }
            _ => {}
        }
    }
    locals
}

/// Returns the suggestions at the byte `offset` of `text`. `symbols` are those of the file and its imports.
pub fn at(symbols: &[Symbol], file: FileId, text: &str, offset: usize) -> Completions {
    let mut tokens = lex(file, &text[..offset], &mut Vec::new());
    tokens.pop();
    // Nothing is suggested inside a comment.
    if text[tokens.last().map_or(0, |last| last.span.end)..offset].rsplit('\n').take(1).any(|line| line.contains("//"))
    {
        return Completions::new();
    }
    // Ignore the word that is being typed.
    tokens.pop_if(|last| last.span.end == offset && last.kind == Kind::Word);
    let mut in_scope: Vec<&Symbol> = Vec::new();
    let mut level = symbols;
    let mut item_start = 0;
    // Descend through the declarations around the cursor. Collect the symbols in scope, and find the earliest offset at
    // which the current item can start.
    loop {
        in_scope.extend(level);
        let in_this_file = || level.iter().filter(|symbol| symbol.extent.file == file);
        item_start =
            in_this_file().map(|symbol| symbol.extent.end).filter(|&end| end < offset).fold(item_start, usize::max);
        let Some(enclosing) = in_this_file().find(|symbol| (symbol.extent.start..=symbol.extent.end).contains(&offset))
        else {
            break;
        };
        // `take` ends a cycle of `extends`.
        let bases = std::iter::successors(base(symbols, enclosing), |symbol| base(symbols, symbol)).take(symbols.len());
        in_scope.extend(bases.flat_map(|base| &base.children));
        (level, item_start) = (&enclosing.children, enclosing.extent.start);
    }
    in_scope.retain(|symbol| symbol.kind != SymbolKind::Field);
    let locals = locals(&tokens[tokens.partition_point(|token| token.span.start < item_start)..]);
    let local_type = |path: &[&str]| *locals.get(path.first()?)?;
    let resolver = Resolver { top: symbols, in_scope };
    let entry = |symbol: &Symbol| (symbol.name.clone(), Some(symbol.kind));
    // Suggest members after a dot, states after `is`, and otherwise everything that is in scope.
    let members = match &tokens[..] {
        [before @ .., Token { text: ".", .. }] => {
            path_before(before).map(|path| resolver.after_dot(&path, local_type(&path)))
        }
        [before @ .., Token { text: "is", .. }]
        | [before @ .., Token { text: "is", .. }, Token { text: "not" | "{", .. }]
        | [before @ .., Token { text: "is", .. }, Token { text: "not", .. }, Token { text: "{", .. }] => {
            path_before(before).map(|path| resolver.after_is(&path, local_type(&path)))
        }
        _ => {
            let declared = resolver.in_scope.iter().copied().filter(|symbol| symbol.kind != SymbolKind::Claim);
            let keywords = KEYWORDS.split_whitespace().map(|word| (word.to_owned(), None));
            return keywords
                .chain(declared.chain(resolver.visible(SymbolKind::Value)).map(entry))
                .chain(locals.keys().map(|&name| (name.into(), Some(SymbolKind::Index))))
                .collect();
        }
    };
    members.into_iter().flatten().map(entry).collect()
}
