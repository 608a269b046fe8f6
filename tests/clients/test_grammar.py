"""Runs the TextMate grammar through babi's engine, which matches with Oniguruma as VS Code does."""

import json
import shutil
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line

EXTENSION = Path(__file__).parents[2] / "editors/vscode"


@pytest.fixture
def scopes(tmp_path):
    """Gives `text:scope` for each token of a line that has a scope, by the grammar that the extension declares."""
    [grammar] = json.loads((EXTENSION / "package.json").read_text())["contributes"]["grammars"]
    shutil.copy(EXTENSION / grammar["path"], tmp_path / f"{grammar['scopeName']}.json")
    compiler = Grammars(str(tmp_path)).compiler_for_scope(grammar["scopeName"])

    def tokenize(line):
        _, regions = highlight_line(compiler, compiler.root_state, line + "\n", first_line=True)
        scoped = [region for region in regions if len(region.scope) > 1]
        return " ".join(f"{line[region.start : region.end]}:{region.scope[1].split('.')[0]}" for region in scoped)

    return tokenize


def test_a_word_is_a_keyword_only_where_the_language_makes_it_one(scopes):
    assert scopes("action größe when state == 1..2 and `if` { send c(state) } // AG") == (
        "action:storage größe:entity when:keyword ==:keyword 1:constant ..:keyword 2:constant and:keyword "
        "`if`:variable send:keyword // AG:comment"
    )


def test_strings_functions_and_temporal_operators(scopes):
    assert scopes('import "a // b"') == 'import:keyword "a // b":string'
    assert scopes("property p: AG count(count)") == "property:storage p:entity AG:keyword count:support"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("record Vote { to: optional Pod }", "record:storage Vote:entity optional:support"),
        (
            "type T = list of set of Pod size N",
            "type:storage T:entity =:keyword list of:support set of:support size:keyword",
        ),
        ("module Pool(Member: type, N: int)", "module:storage Pool:entity type:support int:support"),
        ("use disk = Pool(none)", "use:keyword =:keyword none:constant"),
        ("procedure take() { require not full }", "procedure:storage take:entity require:keyword not:keyword"),
        ("tail(prefix(log, n))", "tail:support prefix:support"),
        ("strong fair move fair(p in Pod: go(p))", "strong:keyword fair:keyword fair:keyword in:keyword"),
        ("refines commits: Commit {}", "refines:storage commits:entity"),
        ("warning refines commits: Commit {}", "warning:storage refines:storage commits:entity"),
        ("  Member: type // who", "type:support // who:comment"),
        ("require [a] != l require(ok)", "require:keyword !=:keyword require:keyword"),
        ("{x in s where ok}", "in:keyword where:keyword"),
        ("record not in s or state not in s", "not:keyword in:keyword or:keyword not:keyword in:keyword"),
        ("prompt action expire", "prompt:keyword action:storage expire:entity"),
        ("bounded var term unordered channel net", "bounded:keyword var:keyword unordered:keyword channel:keyword"),
    ],
)
def test_data_modules_and_fairness(scopes, line, expected):
    assert scopes(line) == expected


@pytest.mark.parametrize(
    "word",
    "record module use procedure require fair refines prompt bounded unordered optional set list tail prefix".split(),
)
def test_their_words_are_still_names(scopes, word):
    assert scopes(f"{word} and {word} == x.{word}") == "and:keyword ==:keyword"
