//! Parses an ISPL file into its agents, propositions and formulas.

use crate::formats::relational::Read;
use crate::formats::relational::formulas::Logic;
use crate::formats::relational::tokens::{Cursor, Kind, Token};
use crate::formats::relational::tree::{Grammar, Tree};
use crate::source::{Diagnostic, FileId, Span};

static GRAMMAR: Grammar = Grammar {
    keywords: "Semantics MultiAssignment SingleAssignment MA SA Agent RedStates GreenStates Actions Action Protocol Evolution
        Evaluation InitStates Groups Fairness Formulae end Environment Obsvars Lobsvars Vars boolean true false Other if and or
        LTL AG EG AX EX AF EF X F G A E U K GK GCK DK O",
    in_names: "",
    levels: &[
        ("->", ""),
        ("or", ""),
        ("and", ""),
        ("", "!"),
        ("U", ""),
        ("", "AG EG AX EX AF EF X F G"),
        ("= <> != < <= > >=", ""),
        ("| ^", ""),
        ("&", ""),
        ("", "~"),
        ("..", ""),
        ("+ -", ""),
        ("* /", ""),
        ("", "-"),
    ],
    atoms: "true false Action Environment RedStates GreenStates K GK GCK DK O",
    until: ["(", ")"],
    has_modalities: true,
};

/// An interpreted system as it is written.
#[derive(Default)]
pub struct System<'t> {
    /// Whether one evolution line fires for each variable, instead of one for each agent.
    pub is_single_assignment: bool,
    pub agents: Vec<Agent<'t>>,
    pub propositions: Vec<(Token<'t>, Tree<'t>)>,
    pub initially: Vec<Tree<'t>>,
    /// The name and the members of each group.
    pub groups: Vec<(Token<'t>, Vec<Token<'t>>)>,
    pub fairness: Vec<Formula<'t>>,
    pub formulas: Vec<Formula<'t>>,
}

pub struct Agent<'t> {
    pub name: Token<'t>,
    /// The `Lobsvars`: variables of the environment that this agent sees, besides those that all see.
    pub observed: Vec<Token<'t>>,
    pub variables: Vec<Variable<'t>>,
    pub red: Vec<Tree<'t>>,
    pub actions: Vec<Token<'t>>,
    /// Each protocol line's condition, which is `None` for `Other`, and the actions that it enables.
    pub protocol: Vec<(Option<Tree<'t>>, Vec<Token<'t>>)>,
    /// Each evolution line's assignments and condition.
    pub evolution: Vec<[Tree<'t>; 2]>,
}

pub struct Variable<'t> {
    pub name: Token<'t>,
    /// The type: a range or a set of names, or `None` for `boolean`.
    pub of: Option<Tree<'t>>,
    /// Whether it is declared under `Obsvars`.
    pub is_observable: bool,
}

pub struct Formula<'t> {
    pub span: Span,
    pub logic: Logic,
    pub tree: Tree<'t>,
}

/// Parses a text that is one formula.
pub fn parse_formula(file: FileId, text: &str) -> Read<Formula<'_>> {
    let cursor = &mut Cursor::new(file, text, &GRAMMAR);
    formula(cursor).and_then(|formula| cursor.expect_end().map(|()| formula))
}

/// Parses a file, and reports all the syntax errors that it can recover from.
pub fn parse(file: FileId, text: &str) -> Result<System<'_>, Vec<Diagnostic>> {
    let mut cursor = Cursor::new(file, text, &GRAMMAR);
    match system(&mut cursor) {
        Ok(system) if cursor.errors.is_empty() => Ok(system),
        parsed => Err(cursor.errors.into_iter().chain(parsed.err()).collect()),
    }
}

/// Parses `name ... end name`, calling `line` for each entry up to its semicolon. After an error it resumes at the next
/// entry.
fn section<'t, T>(
    cursor: &mut Cursor<'t>,
    name: &str,
    is_required: bool,
    mut line: impl FnMut(&mut Cursor<'t>) -> Read<T>,
) -> Read<Vec<T>> {
    let mut lines = Vec::new();
    if !is_required && cursor.symbol() != name {
        return Ok(lines);
    }
    cursor.expect(name)?;
    cursor.take(":");
    while cursor.symbol() != "end" && cursor.peek().kind != Kind::End {
        match line(cursor).and_then(|line| cursor.expect(";").map(|()| line)) {
            Ok(line) => lines.push(line),
            Err(error) => {
                cursor.errors.push(error);
                cursor.skip_until(|symbol| matches!(symbol, ";" | "end"));
                cursor.take(";");
            }
        }
    }
    cursor.expect(&format!("end {name}")).map(|()| lines)
}

fn names<'t>(cursor: &mut Cursor<'t>) -> Read<Vec<Token<'t>>> {
    cursor.expect("{")?;
    cursor.list("}", |cursor| if cursor.symbol() == "Environment" { Ok(cursor.advance()) } else { cursor.name() })
}

fn system<'t>(cursor: &mut Cursor<'t>) -> Read<System<'t>> {
    let mut system = System::default();
    if cursor.take("Semantics") {
        cursor.expect("=")?;
        system.is_single_assignment = cursor.take("SA") || cursor.take("SingleAssignment");
        if !system.is_single_assignment && !cursor.take("MA") {
            cursor.expect("MultiAssignment")?;
        }
        cursor.expect(";")?;
    }
    while system.agents.is_empty() || cursor.symbol() == "Agent" {
        system.agents.push(agent(cursor)?);
    }
    system.propositions = section(cursor, "Evaluation", true, |cursor| {
        Ok((cursor.name()?, cursor.expect("if").and_then(|()| cursor.expression())?))
    })?;
    system.initially = section(cursor, "InitStates", true, Cursor::expression)?;
    system.groups = section(cursor, "Groups", false, |cursor| {
        Ok((cursor.name()?, cursor.expect("=").and_then(|()| names(cursor))?))
    })?;
    system.fairness = section(cursor, "Fairness", false, formula)?;
    system.formulas = section(cursor, "Formulae", cursor.peek().kind != Kind::End, formula)?;
    if cursor.peek().kind == Kind::End { Ok(system) } else { Err(cursor.unexpected("the end of the file")) }
}

fn agent<'t>(cursor: &mut Cursor<'t>) -> Read<Agent<'t>> {
    cursor.expect("Agent")?;
    let name = if cursor.symbol() == "Environment" { cursor.advance() } else { cursor.name()? };
    let listed = |cursor: &mut Cursor<'t>, keyword: &str| {
        cursor
            .expect(&format!("{keyword} ="))
            .and_then(|()| names(cursor))
            .and_then(|names| cursor.expect(";").map(|()| names))
    };
    let observed = if cursor.symbol() == "Lobsvars" { listed(cursor, "Lobsvars")? } else { Vec::new() };
    let mut variables = Vec::new();
    for (keyword, is_observable) in [("Obsvars", true), ("Vars", false)] {
        variables.extend(section(cursor, keyword, false, |cursor| {
            let name = cursor.name().and_then(|name| cursor.expect(":").map(|()| name))?;
            Ok(Variable {
                name,
                of: (!cursor.take("boolean")).then(|| cursor.expression()).transpose()?,
                is_observable,
            })
        })?);
    }
    let red = section(cursor, "RedStates", false, Cursor::expression)?;
    let actions = listed(cursor, "Actions")?;
    let protocol = section(cursor, "Protocol", true, |cursor| {
        Ok((
            (!cursor.take("Other")).then(|| cursor.expression()).transpose()?,
            cursor.expect(":").and_then(|()| names(cursor))?,
        ))
    })?;
    let evolution = section(cursor, "Evolution", true, |cursor| {
        Ok([cursor.expression()?, cursor.expect("if").and_then(|()| cursor.expression())?])
    })?;
    cursor.expect("end Agent").map(|()| Agent { name, observed, variables, red, actions, protocol, evolution })
}

/// Parses a formula, after the prefix that names its logic.
fn formula<'t>(cursor: &mut Cursor<'t>) -> Read<Formula<'t>> {
    let start = cursor.peek().span;
    let logic = match cursor.ahead() {
        [Token { text: "CTL", .. }, Token { text: "*", .. }, ..] => {
            cursor.advance();
            cursor.expect("*").map(|()| Logic::CtlStar)?
        }
        [Token { text: "LTL", .. }, ..] => cursor.expect("LTL").map(|()| Logic::Ltl)?,
        _ => Logic::Ctl,
    };
    cursor.is_linear = logic != Logic::Ctl;
    let tree = cursor.expression()?;
    Ok(Formula { span: cursor.since(start), logic, tree })
}
