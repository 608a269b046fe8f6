//! Parses an SMV file into modules and their declarations.

use crate::formats::relational::Read;
use crate::formats::relational::formulas::{Logic, is_branching, is_temporal};
use crate::formats::relational::tokens::{Cursor, Kind, Token};
use crate::formats::relational::tree::{Grammar, Tree, is_among};
use crate::model::Extreme;
use crate::source::{Code, Diagnostic, FileId, Span};

/// The keywords that start a section. The parser resumes at one of them after an error.
const SECTIONS: &str = "MODULE VAR IVAR FROZENVAR DEFINE MDEFINE CONSTANTS ASSIGN INIT INVAR TRANS ISA FAIRNESS JUSTICE
    COMPASSION SPEC CTLSPEC LTLSPEC INVARSPEC PSLSPEC COMPUTE";

/// NuSMV's keywords and operator precedence.
pub static GRAMMAR: Grammar = Grammar {
    keywords: "MODULE VAR IVAR FROZENVAR DEFINE MDEFINE CONSTANTS ASSIGN INIT INVAR TRANS ISA FAIRNESS JUSTICE COMPASSION
        SPEC CTLSPEC LTLSPEC INVARSPEC PSLSPEC COMPUTE NAME IN process array of boolean word unsigned signed case esac mod
        next init self union in xor xnor TRUE FALSE abs min max count toint bool
        EX AX EF AF EG AG E A BU EBF ABF EBG ABG X F G U V Y Z O H S T",
    in_names: "$#-",
    levels: &[
        ("->", ""),
        ("<->", ""),
        ("?", ""),
        ("| xor xnor", ""),
        ("&", ""),
        ("U V S T", ""),
        ("", "EX AX EF AF EG AG EBF ABF EBG ABG X F G Y Z O H"),
        ("= != < <= > >=", ""),
        ("in", ""),
        ("union", ""),
        ("..", ""),
        ("<< >>", ""),
        ("+ -", ""),
        ("* / mod", ""),
        ("::", ""),
        ("", "! - +"),
    ],
    atoms: "TRUE FALSE self next init abs min max count toint bool signed unsigned",
    until: ["[", "]"],
    has_modalities: false,
};

pub struct Module<'t> {
    pub name: Token<'t>,
    pub parameters: Vec<Token<'t>>,
    pub declarations: Vec<Declaration<'t>>,
}

/// One entry in a section of a module.
pub enum Declaration<'t> {
    /// A variable or instance: the keyword of its section, its name and its type.
    Variable(&'t str, Tree<'t>, Type<'t>),
    Define(Tree<'t>, Tree<'t>),
    Constants(Vec<Token<'t>>),
    Assign(Tree<'t>, Tree<'t>),
    /// A condition, with its keyword: `INIT`, `INVAR`, `TRANS`, `FAIRNESS` or `JUSTICE`.
    Constraint(&'t str, Tree<'t>),
    Compassion([Tree<'t>; 2]),
    /// The inclusion of another module's declarations.
    Isa(Token<'t>),
    Spec(Spec<'t>),
}

/// A property to check.
pub struct Spec<'t> {
    pub name: Option<Token<'t>>,
    pub span: Span,
    pub question: Question<'t>,
    /// The instance after `IN`, in whose scope the formula is read.
    pub context: Option<Tree<'t>>,
}

/// What a [`Spec`] asks.
pub enum Question<'t> {
    Formula(Logic, Tree<'t>),
    /// A `COMPUTE`, with the formulas for the first and the last state.
    Delay(Extreme, [Tree<'t>; 2]),
    /// Something in a logic that we lack, with the reason to give.
    Unsupported(&'static str),
}

/// A type as it is written.
pub enum Type<'t> {
    Boolean,
    /// A word: whether it is signed, and its width.
    Word(bool, Tree<'t>),
    /// A range, a set of constants, or a module with its arguments.
    Written(Tree<'t>),
    /// A module with its arguments, instantiated as an asynchronous process.
    Process(Tree<'t>),
    /// An array's index ranges, the outermost first, and the type of its elements.
    Array(Vec<Tree<'t>>, Box<Type<'t>>),
}

/// Parses a file, reporting at most one syntax error for each section.
pub fn parse(file: FileId, text: &str) -> Result<Vec<Module<'_>>, Vec<Diagnostic>> {
    let mut cursor = Cursor::new(file, text, &GRAMMAR);
    let mut modules = Vec::new();
    while cursor.peek().kind != Kind::End {
        if let Err(error) = section(&mut cursor, &mut modules) {
            cursor.errors.push(error);
            cursor
                .skip_until(|symbol| if modules.is_empty() { symbol == "MODULE" } else { is_among(symbol, SECTIONS) });
        }
    }
    if cursor.errors.is_empty() { Ok(modules) } else { Err(cursor.errors) }
}

/// Parses a module's header, or one section of the current module.
fn section<'t>(cursor: &mut Cursor<'t>, modules: &mut Vec<Module<'t>>) -> Read<()> {
    if cursor.take("MODULE") {
        let name = cursor.name()?;
        let parameters = if cursor.take("(") { cursor.list(")", Cursor::name)? } else { Vec::new() };
        modules.push(Module { name, parameters, declarations: Vec::new() });
        return Ok(());
    }
    let Some(Module { declarations, .. }) = modules.last_mut() else { return Err(cursor.unexpected("`MODULE`")) };
    if !is_among(cursor.symbol(), SECTIONS) {
        return Err(cursor.unexpected("an operator, or a section such as `VAR` or `SPEC`"));
    }
    let keyword = cursor.advance();
    cursor.is_linear = false;
    let declaration = match keyword.text {
        "VAR" | "IVAR" | "FROZENVAR" | "DEFINE" | "MDEFINE" | "ASSIGN" => {
            while cursor.peek().kind != Kind::End && !is_among(cursor.symbol(), SECTIONS) {
                declarations.push(entry(cursor, keyword.text)?);
            }
            return Ok(());
        }
        "CONSTANTS" => Declaration::Constants(cursor.list(";", Cursor::name)?),
        "ISA" => Declaration::Isa(cursor.name()?),
        "COMPASSION" => {
            let first = cursor.expect("(").and_then(|()| cursor.expression())?;
            let second = cursor.expect(",").and_then(|()| cursor.expression())?;
            cursor.expect(")").map(|()| Declaration::Compassion([first, second]))?
        }
        "INIT" | "INVAR" | "TRANS" | "FAIRNESS" | "JUSTICE" => {
            Declaration::Constraint(keyword.text, cursor.expression()?)
        }
        _ => Declaration::Spec(spec(cursor, keyword.text, keyword.span)?),
    };
    declarations.push(declaration);
    cursor.take(";");
    Ok(())
}

/// Parses one variable declaration, definition or assignment, with its semicolon.
fn entry<'t>(cursor: &mut Cursor<'t>, section: &'t str) -> Read<Declaration<'t>> {
    let target = cursor.as_strong_as("*")?;
    let declaration = match section {
        "ASSIGN" => {
            cursor.expect(":=").and_then(|()| cursor.expression()).map(|value| Declaration::Assign(target, value))
        }
        "DEFINE" | "MDEFINE" => {
            cursor.expect(":=").and_then(|()| cursor.expression()).map(|value| Declaration::Define(target, value))
        }
        _ => cursor.expect(":").and_then(|()| type_of(cursor)).map(|of| Declaration::Variable(section, target, of)),
    }?;
    cursor.expect(";").map(|()| declaration)
}

fn type_of<'t>(cursor: &mut Cursor<'t>) -> Read<Type<'t>> {
    let mut ranges = Vec::new();
    while cursor.take("array") {
        if is_among(cursor.symbol(), "word unsigned signed") {
            let error = Diagnostic::at(Code::Unsupported, cursor.peek().span, "an array over a word is not supported");
            return Err(error.help("give it a range, such as 0..15, and a word can still be its index"));
        }
        ranges.push(cursor.as_strong_as("..")?);
        cursor.expect("of")?;
    }
    let element = match cursor.symbol() {
        "word" | "unsigned" | "signed" => {
            let is_signed = !cursor.take("unsigned") && cursor.take("signed");
            let width = cursor.expect("word [").and_then(|()| cursor.expression())?;
            cursor.expect("]").map(|()| Type::Word(is_signed, width))?
        }
        _ if cursor.take("boolean") => Type::Boolean,
        _ if cursor.take("process") => Type::Process(cursor.as_strong_as("..")?),
        _ => Type::Written(cursor.as_strong_as("..")?),
    };
    Ok(if ranges.is_empty() { element } else { Type::Array(ranges, Box::new(element)) })
}

/// Parses a text that is one property. A formula with a temporal operator needs no keyword.
pub fn parse_spec(file: FileId, text: &str) -> Read<Spec<'_>> {
    let cursor = &mut Cursor::new(file, text, &GRAMMAR);
    let start = cursor.peek().span;
    let has = |is_wanted: &dyn Fn(&str) -> bool| cursor.ahead().iter().any(|token| is_wanted(token.text));
    let keyword = match cursor.symbol() {
        "SPEC" | "CTLSPEC" | "LTLSPEC" | "INVARSPEC" | "PSLSPEC" | "COMPUTE" => cursor.advance().text,
        _ if has(&is_branching) => "CTLSPEC",
        _ if has(&is_temporal) => "LTLSPEC",
        _ => {
            let error = Diagnostic::at(Code::Syntax, start, "this does not say when it has to be true");
            return Err(
                error.help("put `INVARSPEC` before it for every reachable state, or `SPEC` for the initial ones")
            );
        }
    };
    spec(cursor, keyword, start).and_then(|spec| cursor.expect_end().map(|()| spec))
}

/// Parses a property after its keyword. An unsupported one is skipped, so that the others can still be checked.
fn spec<'t>(cursor: &mut Cursor<'t>, keyword: &str, start: Span) -> Read<Spec<'t>> {
    let name =
        cursor.take("NAME").then(|| cursor.name().and_then(|name| cursor.expect(":=").map(|()| name))).transpose()?;
    cursor.is_linear = keyword == "LTLSPEC";
    let question = match keyword {
        "PSLSPEC" => {
            cursor.skip_until(|symbol| is_among(symbol, SECTIONS));
            Question::Unsupported("PSL is not supported")
        }
        "COMPUTE" => delay(cursor)?,
        "LTLSPEC" => Question::Formula(Logic::Ltl, cursor.expression()?),
        "INVARSPEC" => Question::Formula(Logic::Invariant, cursor.expression()?),
        _ => Question::Formula(Logic::Ctl, cursor.expression()?),
    };
    let context = cursor.take("IN").then(|| cursor.as_strong_as("*")).transpose()?;
    Ok(Spec { name, span: cursor.since(start), question, context })
}

/// Parses `MIN [from, to]` or `MAX [from, to]`.
fn delay<'t>(cursor: &mut Cursor<'t>) -> Read<Question<'t>> {
    let extreme = match cursor.peek().text {
        "MIN" => Extreme::Least,
        "MAX" => Extreme::Greatest,
        _ => return Err(cursor.unexpected("`MIN` or `MAX`")),
    };
    cursor.advance();
    let from = cursor.expect("[").and_then(|()| cursor.expression())?;
    let to = cursor.expect(",").and_then(|()| cursor.expression())?;
    cursor.expect("]").map(|()| Question::Delay(extreme, [from, to]))
}
