//! Reuse and written adapters, through the library.

mod adapters;
mod generate;
mod literal;
mod written;

use std::path::PathBuf;

use downbeat::budget::Budget;
use downbeat::load::{Given, Settings, repository};
use downbeat::reuse::{self, Election, Implementation, ImplementationError, Operator, Rating, Request, Wanted};
use downbeat::source::Sources;

/// The first file has the wanted type, which is called `Wanted`. Each elected fragment is written and read back.
fn elect(
    files: &[(String, String)],
    operator: Operator,
    rating: Rating,
    top: usize,
) -> (Election, Vec<Implementation>) {
    let (folder, settings, sources) = (tempfile::tempdir().unwrap(), Settings::default(), &mut Sources::default());
    let paths: Vec<PathBuf> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    paths.iter().zip(files).for_each(|(path, (_, text))| std::fs::write(path, text).unwrap());
    let given = Given::new(paths.clone());
    let document = repository::document(&paths[0], None, &given, &settings, sources).unwrap();
    let wanted = &Wanted::new(&document, Some("Wanted")).unwrap();
    let request = Request { wanted, operator, rating, top, budget: Budget::default() };
    let election = reuse::search(&request, &given, &settings);
    assert!(election.unreadable.is_empty() && election.doubts.is_empty(), "{:?} {files:#?}", election.doubts);
    let implement = |elected: &reuse::Elected| {
        let source = repository::document(&elected.path, None, &given, &settings, sources).unwrap();
        let part = (&source.templates[elected.template], &elected.fragment);
        match reuse::implement(&request, [&document, &source], part, Some("out"), sources) {
            Ok(made) => made,
            Err(ImplementationError::Input(error)) => panic!("{}\n{files:#?}", error.message),
            Err(ImplementationError::Match(error)) => panic!("{error}\n{files:#?}"),
        }
    };
    let made = election.elected.iter().map(implement).collect();
    (election, made)
}

fn best(files: &[(&str, &str)]) -> (Election, Vec<Implementation>) {
    let files: Vec<_> = files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
    elect(&files, Operator::Plugin, Rating::Fewest, 1)
}

/// OpenStack's parser has to accept the text, where `DOWNBEAT_TEST_TOSCA_PARSER` names that program.
fn assert_accepted(text: &str) {
    let Some(program) = std::env::var_os("DOWNBEAT_TEST_TOSCA_PARSER") else { return };
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(file.path(), text).unwrap();
    let output = std::process::Command::new(program).arg("--template-file").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
}
