//! Code completion for an editor. The item that is being typed seldom parses, so this works from its tokens and from
//! the outline of the rest.

use indexmap::IndexMap;

use super::outline::{Symbol, SymbolKind};
use super::syntax::{Kind, RESERVED, Token, lex};
use crate::source::FileId;

const KEYWORDS: &str = "import const type enum def system var timer channel lossy size machine initial state action event \
    strong when initially final assume often let if then else for in choose where minimizing send receive call and or not \
    is true false any all some count sum min max abs len enabled before unchanged never despite bool invariant reachable \
    recoverable settles property expect fail warning always eventually next until AG AF AX EG EF EX protocol requires \
    provides operations goal needs offers keeps exact plugin flexible match topology node on open plan parallel drives extends \
    orchestrator window qos cluster task policy record module use procedure require fair refines prompt bounded \
    unordered optional set list of none tail prefix";

/// Maps each suggestion to its kind. A keyword has none.
pub type Completions = IndexMap<String, Option<SymbolKind>>;

/// Returns the name as it has to be typed: in backquotes, unless it is a word that is not reserved.
pub fn written(name: &str) -> String {
    let is_word = matches!(lex(FileId::default(), name, &mut Vec::new())[..], [Token { kind: Kind::Word, text, .. }, _] if text == name);
    if is_word && !RESERVED.contains(&name) { name.to_owned() } else { format!("`{name}`") }
}

/// Finds the protocol of a node, or the topology that a system drives or a topology extends.
fn base<'s>(symbols: &'s [Symbol], symbol: &Symbol) -> Option<&'s Symbol> {
    let kind = if symbol.kind == SymbolKind::Node { SymbolKind::Protocol } else { SymbolKind::System };
    symbols.iter().find(|candidate| Some(&candidate.name) == symbol.base.as_ref() && candidate.kind == kind)
}

/// Returns the name that these tokens end with, skipping its indices.
fn owner<'t>(tokens: &[Token<'t>]) -> Option<&'t str> {
    let mut depth = 0;
    let is_outside = |token: &&Token| {
        depth += i32::from(token.text == "]") - i32::from(token.text == "[");
        depth == 0 && token.text != "["
    };
    tokens.iter().rev().find(is_outside).map(|token| token.text)
}

/// Guesses which local names the tokens bind, from the tokens on either side of each.
fn locals<'t>(tokens: &[Token<'t>]) -> impl Iterator<Item = &'t str> {
    tokens.windows(3).filter_map(|three| match [three[0].text, three[2].text] {
        ["let", _] | ["(" | "," | "[" | "for" | "choose", ":" | "in"] => Some(three[1].text),
        _ => None,
    })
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
    let members = |before: &[Token]| {
        let found = owner(before).and_then(|name| in_scope.iter().rfind(|symbol| symbol.name == name));
        found.into_iter().flat_map(|&symbol| &base(symbols, symbol).unwrap_or(symbol).children)
    };
    let is_state = |symbol: &&Symbol| symbol.kind == SymbolKind::State;
    let entry = |symbol: &Symbol| (symbol.name.clone(), Some(symbol.kind));
    // Suggest members after a dot, states after `is`, and otherwise everything that is in scope.
    match &tokens[..] {
        [before @ .., Token { text: ".", .. }] => {
            members(before).filter(|symbol| !is_state(symbol) && symbol.kind != SymbolKind::Index).map(entry).collect()
        }
        [before @ .., Token { text: "is", .. }]
        | [before @ .., Token { text: "is", .. }, Token { text: "not" | "{", .. }] => {
            members(before).filter(is_state).map(entry).collect()
        }
        _ => {
            let values =
                in_scope.iter().filter(|symbol| symbol.kind == SymbolKind::Type).flat_map(|symbol| &symbol.children);
            let declared = in_scope.iter().copied().filter(|symbol| symbol.kind != SymbolKind::Claim).chain(values);
            let item = &tokens[tokens.partition_point(|token| token.span.start < item_start)..];
            let keywords = KEYWORDS.split_whitespace().map(|word| (word.to_owned(), None));
            keywords
                .chain(declared.map(entry))
                .chain(locals(item).map(|name| (name.into(), Some(SymbolKind::Index))))
                .collect()
        }
    }
}
