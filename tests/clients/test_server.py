import asyncio
import os

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

SPEC = """import "größen.orch"
system Küche {
  // How many pots there are.
  var `🍲 töpfe`: Zahl = 0
  machine Koch {
    var müde: bool = false
    initial state Ruht
    state Kocht
    kocht: Ruht -> Kocht { `🍲 töpfe` := `🍲 töpfe` + 1  müde := true }
  }
  final when true
  invariant wenige: `🍲 töpfe` == 0 or not Koch.müde
}
"""


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[os.environ["DOWNBEAT"], "lsp", "--time-limit", "1"]))
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(capabilities=client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


class File:
    def __init__(self, client, folder):
        (folder / "größen.orch").write_text("type Zahl = 0..3\n")
        self.client, self.uri, self.version = client, (folder / "die küche.orch").as_uri(), 0
        self.id = types.TextDocumentIdentifier(self.uri)

    async def diagnostics(self, is_awaited=lambda found: True):
        async with asyncio.timeout(60):
            while self.uri not in self.client.diagnostics or not is_awaited(self.client.diagnostics[self.uri]):
                await asyncio.sleep(0.01)
        return list(self.client.diagnostics.pop(self.uri))

    async def type(self, text):
        self.text, self.version = text, self.version + 1
        if self.version == 1:
            item = types.TextDocumentItem(self.uri, "orch", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            versioned = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, [change]))
        return await self.diagnostics()

    async def save(self):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.id))
        return await self.diagnostics(bool)

    def after(self, words):
        lines = self.text[: self.text.index(words) + len(words)].split("\n")
        return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)

    async def completions(self, words):
        found = await self.client.text_document_completion_async(types.CompletionParams(self.id, self.after(words)))
        return [item.insert_text for item in found]


@pytest.mark.asyncio
@pytest.mark.parametrize("text", [SPEC, "\ufeff" + SPEC.replace("\n", "\r\n")])
async def test_errors_have_their_places_and_their_fixes(client, tmp_path, text):
    file = File(client, tmp_path)
    assert await file.type(text) == []
    [error] = await file.type(text.replace("  müde :=", "  müdde :="))
    assert (error.code, error.range.start, error.range.end) == ("E201", file.after("+ 1  "), file.after("müdde"))
    parameters = types.CodeActionParams(file.id, error.range, types.CodeActionContext([error]))
    [action] = await client.text_document_code_action_async(parameters)
    assert list(action.edit.changes[file.uri]) == [types.TextEdit(error.range, "müde")]


@pytest.mark.asyncio
async def test_names_lead_to_their_declarations(client, tmp_path):
    file = File(client, tmp_path)
    await file.type(SPEC)
    hover = await client.text_document_hover_async(types.HoverParams(file.id, file.after(":= `🍲 tö")))
    assert "// How many pots there are.\nvar `🍲 töpfe`: Zahl = 0" in hover.contents.value
    assert hover.contents.value.endswith("an integer")
    for use, declaration in [("Koch.müd", "var müde"), ("-> Koch", "state Kocht")]:
        found = await client.text_document_definition_async(types.DefinitionParams(file.id, file.after(use)))
        assert (found.uri, found.range.end) == (file.uri, file.after(declaration))
    found = await client.text_document_definition_async(types.DefinitionParams(file.id, file.after(": Za")))
    assert found.uri == (tmp_path / "größen.orch").as_uri()
    [system] = await client.text_document_document_symbol_async(types.DocumentSymbolParams(file.id))
    assert [child.name for child in system.children] == ["🍲 töpfe", "Koch", "wenige"]


@pytest.mark.asyncio
async def test_completion_works_in_a_line_that_is_not_finished(client, tmp_path):
    file = File(client, tmp_path)
    for line, expected in [("Koch.", ["müde", "kocht"]), ("Koch is not K", ["Ruht", "Kocht"])]:
        await file.type(SPEC.replace("final when true", f"final when {line}"))
        assert await file.completions(f"final when {line}") == expected
    await file.type(SPEC.replace("final when true", "final when all(größe in Zahl: gr"))
    found = await file.completions("Zahl: gr")
    assert {"größe", "`🍲 töpfe`", "Zahl", "count"} <= set(found) and "müde" not in found


@pytest.mark.asyncio
async def test_only_what_parses_is_formatted(client, tmp_path):
    file = File(client, tmp_path)
    parameters = types.DocumentFormattingParams(file.id, types.FormattingOptions(8, False))
    await file.type("const `🍲`=1")
    [edit] = await client.text_document_formatting_async(parameters)
    assert (edit.new_text, edit.range.end) == ("const `🍲` = 1\n", types.Position(0, 12))
    await file.type("const `🍲`=")
    assert await client.text_document_formatting_async(parameters) is None


@pytest.mark.asyncio
async def test_saving_gives_verdicts_and_typing_takes_them_away(client, tmp_path):
    file = File(client, tmp_path)
    await file.type(SPEC)
    *others, failure = await file.save()
    assert [other.message for other in others] == ["in_range holds", "no_deadlock holds"]
    assert (failure.severity, failure.range.end) == (types.DiagnosticSeverity.Error, file.after("wenige"))
    assert failure.message.startswith("wenige fails") and "Koch.kocht" in failure.message
    endless = """system S {
      var n: 0..4000000000 = 0
      action a when n < 4000000000 { n := (3 * n + 1) % 3999999979 }
      recoverable back: n == 0
    }"""
    assert await file.type(endless) == []
    assert any("the time limit was reached" in found.message for found in await file.save())
