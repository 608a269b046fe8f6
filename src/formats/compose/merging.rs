//! Merges the files of a Compose project in the way that Compose does, and follows `extends` and `include`.
//!
//! Each document is first made whole by itself, with what it includes and extends. Only then is it laid over the
//! earlier ones, to which its own `!reset` and `!override` apply, and not those of the files that it draws on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::environment::{Environment, Value};
use super::likeness::refuse_stray_keys;
use super::setting::{Origin, Setting, is_reset, replaces};
use crate::budget::Budget;
use crate::formats::yaml::{self, Entry, Read, Yaml, malformed};
use crate::formats::{Extent, Files, Settings, normalized};
use crate::source::{Code, Diagnostic, Span};

const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };
const PROJECT_NAME: &str = "COMPOSE_PROJECT_NAME";
const MAX_DEPTH: usize = 100;
/// The maximum number of times that files are read, counting each `include` of a file and each `extends` from one.
const MAX_READINGS: usize = 100_000;
const SERVICES_PER_POLL: usize = 256;

/// A path, and the form in which messages show it. That form is not interpolated, since variables may hold secrets.
#[derive(Clone)]
struct Location {
    path: PathBuf,
    shown: PathBuf,
    wanted_at: Option<Span>,
}

impl Location {
    fn of(path: &Path) -> Location {
        Location { path: path.to_owned(), shown: path.to_owned(), wanted_at: None }
    }

    /// Returns the files in this folder that a variable lists. Its value is not shown.
    fn listed(&self, environment: &Environment, variable: &str, separator: &str) -> Vec<Location> {
        let place = |(name, number): (&str, u32)| {
            let shown = self.shown.join(format!("file {number} of ${variable}"));
            Location { path: self.path.join(name), shown, wanted_at: None }
        };
        environment.setting(variable).into_iter().flat_map(|names| names.split(separator)).zip(1..).map(place).collect()
    }

    fn folder(&self) -> Location {
        let [path, shown] = [&self.path, &self.shown].map(|path| path.parent().unwrap_or(Path::new("")).to_owned());
        Location { path, shown, wanted_at: None }
    }

    fn join(&self, name: &Value) -> Location {
        Location { path: self.path.join(&name.text), shown: self.shown.join(&name.written), wanted_at: Some(name.span) }
    }
}

type Services = IndexMap<String, Setting>;

/// What some files define, once they are merged.
#[derive(Clone)]
pub struct Definitions {
    pub services: Services,
    /// All keys at the top but `services`, such as `networks`.
    pub top: Setting,
    /// Each document that was merged, for the rules that are about single files.
    pub documents: Vec<Yaml>,
}

impl Default for Definitions {
    fn default() -> Self {
        Definitions { services: Services::new(), top: Setting::map(Span::default(), []), documents: Vec::new() }
    }
}

/// Whose rules the files are read by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loader {
    Compose,
    /// `docker stack deploy` reads no file of variables, and merges a little differently.
    Stack,
}

struct Reader<'r, 'a> {
    files: &'r mut Files<'a>,
    budget: &'r Budget,
    documents: HashMap<OsString, Vec<Yaml>>,
    /// The files being included, each by the one before.
    including: Vec<OsString>,
    readings: usize,
    services_read: usize,
    is_stack: bool,
    /// By file, the services that have been extended from it.
    extended: HashMap<PathBuf, HashSet<String>>,
}

/// A project, with all its files merged.
pub struct Merged {
    pub definitions: Definitions,
    /// The profiles that `COMPOSE_PROFILES` enables.
    pub profiles: Vec<String>,
    /// The `services` of the first file, or its start, unless it is empty.
    pub first: Option<Span>,
}

/// The services that `extends` can name: those that some documents define, and those that they include.
#[derive(Clone, Copy)]
struct Scope<'s> {
    documents: &'s [Yaml],
    included: &'s Services,
    /// The folder at which relative paths start.
    folder: &'s Location,
    environment: &'s Rc<Environment>,
    is_stack: bool,
}

impl Scope<'_> {
    fn setting(&self, entry: &Entry) -> Setting {
        let origin =
            Origin { environment: self.environment.clone(), folder: self.folder.path.clone(), is_stack: self.is_stack };
        Setting::written(entry.span, &entry.value, &Rc::new(origin))
    }

    /// Merges one file's definition into a service.
    fn merge(&self, service: &mut Setting, entry: &Entry) {
        service.apply_tags(&entry.value);
        service.absorb(self.setting(entry));
    }
}

/// Returns the files that `COMPOSE_FILE` names for the folder of `path`.
pub fn listed_files(files: &mut Files, settings: &Settings, path: &Path) -> Read<Vec<PathBuf>> {
    let folder = Location::of(path).folder();
    let environment = Reader::new(files, settings).first_environment(settings, &folder)?;
    Ok(listed_places(&folder, &environment).into_iter().map(|place| place.path).collect())
}

fn listed_places(folder: &Location, environment: &Environment) -> Vec<Location> {
    folder.listed(environment, "COMPOSE_FILE", environment.setting("COMPOSE_PATH_SEPARATOR").unwrap_or(PATH_SEPARATOR))
}

/// Merges the files, or if they were found by their default names those of `COMPOSE_FILE`.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf], is_found: bool, loader: Loader) -> Read<Merged> {
    let mut reader = Reader::new(files, settings);
    let mut places = Vec::from_iter(paths.iter().map(|path| Location::of(path)));
    let mut environment = reader.first_environment(settings, &places[0].folder())?;
    let listed = listed_places(&places[0].folder(), &environment);
    if is_found && !listed.is_empty() {
        places = listed;
    }
    if loader == Loader::Stack {
        reader.is_stack = true;
        environment = Environment(settings.environment.clone());
    }
    let name = reader.project_name(&places, &environment)?;
    environment.0.insert(PROJECT_NAME.into(), name);
    let profiles = environment.setting("COMPOSE_PROFILES").into_iter().flat_map(|listed| listed.split(','));
    let profiles = profiles.map(|name| name.trim().to_owned()).collect();
    let definitions = reader.project(&places, &places[0].folder(), &Rc::new(environment))?;
    let documents = reader.documents(&places[0])?;
    let first = documents.first().map(|document| document.entry("services").map_or(document.span, |entry| entry.span));
    Ok(Merged { definitions, profiles, first })
}

/// Docker refuses a key that stands twice, wherever it is.
fn refuse_repeated_keys(node: &yaml::Node) -> Read<()> {
    match node.repeated_merge_key {
        Some(span) => {
            Err(Diagnostic::at(Code::Duplicate, span, "the key `<<` stands twice").help("write `<<: [*one, *other]`"))
        }
        None if node.is_map() => node.entries("").map(drop),
        None => Ok(()),
    }
}

/// Rejects a URL or a git address. The message omits the address, which may contain a password.
fn refuse_remote(path: &Value) -> Read<()> {
    match path.text.contains("://") || path.text.starts_with("git@") {
        true => Err(Diagnostic::at(Code::Unreadable, path.span, "downbeat fetches nothing").help("use a local copy")),
        false => Ok(()),
    }
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(files: &'r mut Files<'a>, settings: &'r Settings) -> Self {
        Reader {
            files,
            budget: &settings.budget,
            documents: HashMap::new(),
            including: Vec::new(),
            readings: 0,
            services_read: 0,
            is_stack: false,
            extended: HashMap::new(),
        }
    }

    /// Returns the variables with which Compose starts in this folder.
    fn first_environment(&mut self, settings: &Settings, folder: &Location) -> Read<Environment> {
        let outer = Environment(settings.environment.clone());
        let named = folder.listed(&outer, "COMPOSE_ENV_FILES", ",");
        let is_disabled =
            matches!(outer.setting("COMPOSE_DISABLE_ENV_FILE"), Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
        if is_disabled && named.is_empty() { Ok(outer) } else { self.environment(&outer, folder, &named) }
    }

    /// Returns the project's name: that of the environment, or else the last `name` in its files, or else its folder's.
    fn project_name(&mut self, places: &[Location], environment: &Environment) -> Read<String> {
        if let Some(name) = environment.setting(PROJECT_NAME) {
            return Ok(name.to_owned());
        }
        let path = std::path::absolute(&places[0].path).map(|path| normalized(&path)).unwrap_or_default();
        let mut name = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        for place in places {
            for document in self.documents(place)? {
                name = environment.value_at(&document, "name")?.map_or(name, |written| written.text);
            }
        }
        let kept = name.to_lowercase().replace(|next: char| !next.is_ascii_alphanumeric() && !"_-".contains(next), "");
        Ok(kept.trim_start_matches(['_', '-']).to_owned())
    }

    /// Returns the documents of a file from which `service` is extended. The file counts as wholly used once all its
    /// services have been extended.
    fn documents_to_extend(&mut self, place: &Location, service: &str) -> Read<Vec<Yaml>> {
        let documents = self.documents(place)?;
        let extended = self.extended.entry(place.path.clone()).or_default();
        if extended.insert(service.to_owned()) {
            let mut services =
                documents.iter().filter_map(|document| document.get("services")).flat_map(|all| all.keys());
            let is_whole = services.all(|name| extended.contains(name));
            self.files.note_use(&place.path, if is_whole { Extent::Whole } else { Extent::Excerpt });
        }
        Ok(documents)
    }

    /// Returns a file's documents, parsing it only the first time.
    fn documents(&mut self, place: &Location) -> Read<Vec<Yaml>> {
        self.readings += 1;
        if self.readings > MAX_READINGS {
            let error =
                Diagnostic::new(Code::Limit, format!("a project includes and extends at most {MAX_READINGS} times"));
            return Err(Diagnostic { span: place.wanted_at, ..error });
        }
        let identity = self.files.identity(&place.path);
        if !self.documents.contains_key(&identity) {
            let file = self.files.open_as(&place.path, &place.shown, place.wanted_at)?;
            let documents = yaml::parse(file, self.files.sources.text(file))?;
            documents.iter().try_for_each(|document| document.walk(&mut HashSet::new(), &mut refuse_repeated_keys))?;
            self.documents.insert(identity.clone(), documents);
        }
        Ok(self.documents[&identity].clone())
    }

    /// Extends `outer` with the variables of the `named` files or, if there are none, of the folder's `.env`.
    fn environment(&mut self, outer: &Environment, folder: &Location, named: &[Location]) -> Read<Environment> {
        let usual = Location { path: folder.path.join(".env"), shown: folder.shown.join(".env"), wanted_at: None };
        let mut environment = outer.clone();
        let has_usual = named.is_empty() && self.files.exists(&usual.path);
        for place in named.iter().chain(has_usual.then_some(&usual)) {
            environment.add_file(outer, &place.shown, &self.files.read(&place.path, &place.shown, place.wanted_at)?)?;
        }
        Ok(environment)
    }

    /// Merges the files, in order. Relative paths in them start at `folder`.
    fn project(&mut self, places: &[Location], folder: &Location, environment: &Rc<Environment>) -> Read<Definitions> {
        let mut definitions = Definitions::default();
        for place in places {
            let identity = self.files.identity(&place.path);
            if self.including.contains(&identity) || self.including.len() == MAX_DEPTH {
                let error = Diagnostic::new(
                    Code::Import,
                    format!(
                        "`{}` ends up including itself, or includes go more than {MAX_DEPTH} deep",
                        place.shown.display()
                    ),
                );
                return Err(Diagnostic { span: place.wanted_at, ..error });
            }
            self.including.push(identity);
            self.files.note_use(&place.path, Extent::Whole);
            for document in self.documents(place)? {
                self.lay_over(&mut definitions, &document, folder, environment)?;
            }
            self.including.pop();
        }
        Ok(definitions)
    }

    /// Merges one document into what the earlier ones define.
    fn lay_over(
        &mut self,
        Definitions { services, top, documents }: &mut Definitions,
        document: &Yaml,
        folder: &Location,
        environment: &Rc<Environment>,
    ) -> Read<()> {
        refuse_stray_keys(&document.entries("a Compose file")?)?;
        documents.push(document.clone());
        top.apply_tags(document);
        let mut included = Services::new();
        for include in document.items_at("include") {
            let part = self.include(include, folder, environment)?;
            top.absorb(part.top);
            // Where two includes have a service, the earlier one wins.
            for (name, service) in part.services {
                let known = included.entry(name).or_insert_with(|| Setting::map(service.span, []));
                let earlier = std::mem::replace(known, service.with_defaults_stated());
                known.absorb(earlier);
            }
        }
        if document.entry("services").is_some_and(|entry| replaces(&entry.value)) {
            services.clear();
        }
        let scope = Scope {
            documents: std::slice::from_ref(document),
            included: &included,
            folder,
            environment,
            is_stack: self.is_stack,
        };
        let others = document.unchecked_entries().filter(|entry| entry.key != "services" && !is_reset(&entry.value));
        top.absorb(Setting::map(document.span, others.map(|entry| (entry.key.clone(), scope.setting(entry)))));
        let entries = document.entries_at("services")?;
        for entry in &entries {
            match services.get_mut(&entry.key) {
                Some(_) if replaces(&entry.value) => _ = services.shift_remove(&entry.key),
                // Its values are laid over below, with those that it extends.
                Some(earlier) => earlier.apply_tags(&entry.value),
                None => {}
            }
        }
        let kept_names = entries.iter().filter(|entry| !is_reset(&entry.value)).map(|entry| &entry.key);
        for name in IndexSet::<&String>::from_iter(included.keys().chain(kept_names)) {
            self.services_read += 1;
            if self.services_read.is_multiple_of(SERVICES_PER_POLL) {
                self.budget.poll()?;
            }
            let Some(service) = self.service(name, scope, 0)? else { continue };
            services.entry(name.clone()).or_insert_with(|| Setting::map(service.span, [])).absorb(service);
        }
        Ok(())
    }

    /// Reads one item of `include`, which has its own project folder and environment.
    fn include(&mut self, include: &Yaml, folder: &Location, environment: &Environment) -> Read<Definitions> {
        let paths = if include.is_map() {
            environment.values_at(include, "path")?
        } else {
            vec![environment.value(include, "an include")?]
        };
        paths.iter().try_for_each(refuse_remote)?;
        let places: Vec<Location> = paths.iter().map(|path| folder.join(path)).collect();
        let first = places.first().ok_or_else(|| malformed(include.span, "this include has no `path`"))?;
        let project_folder =
            environment.value_at(include, "project_directory")?.map_or(first.folder(), |name| folder.join(&name));
        let named: Vec<Location> =
            environment.values_at(include, "env_file")?.iter().map(|name| folder.join(name)).collect();
        let environment = self.environment(environment, &project_folder, &named)?;
        self.project(&places, &project_folder, &Rc::new(environment))
    }

    /// Returns the service of this name, if the scope has one: what it extends, then what is included of it, and then
    /// its own keys.
    fn service(&mut self, name: &str, scope: Scope, depth: usize) -> Read<Option<Setting>> {
        let mut entries = Vec::new();
        for entry in scope.documents.iter().filter_map(|document| document.get("services")?.entry(name)) {
            entry.value.entries("a service")?;
            entry.value.refuse_misspelt(&["depends_on", "healthcheck", "extends", "profiles", "restart"])?;
            entries.retain(|_| !replaces(&entry.value));
            entries.extend((!is_reset(&entry.value)).then_some(entry));
        }
        let included = scope.included.get(name);
        let Some(span) = included.map(|service| service.span).or(entries.first().map(|entry| entry.span)) else {
            return Ok(None);
        };
        let mut service = Setting::map(span, []);
        if let Some(extends) = entries.iter().rev().find_map(|entry| entry.value.get("extends")) {
            if depth == MAX_DEPTH {
                let message = format!("`{name}` ends up extending itself, or more than {MAX_DEPTH} others");
                return Err(Diagnostic::at(Code::Cycle, extends.span, message));
            }
            service.absorb(self.base(extends, scope, depth + 1)?);
        }
        included.into_iter().for_each(|included| service.absorb(included.clone()));
        // Of a file with several documents, only the last one's tags reach what is extended.
        let last = scope.documents.last().and_then(|document| document.get("services")?.entry(name));
        if let Some(entry) = last.filter(|entry| !is_reset(&entry.value)) {
            scope.merge(&mut service, entry);
        }
        if scope.documents.len() > 1 {
            let mut unextended = Setting::map(span, []);
            entries.iter().for_each(|entry| scope.merge(&mut unextended, entry));
            service.absorb(unextended);
        }
        Ok(Some(service))
    }

    /// Returns the service that `extends` names. Of another file, all documents count and no `include` does.
    fn base(&mut self, extends: &Yaml, scope: Scope, depth: usize) -> Read<Setting> {
        let name = scope.environment.value(extends.get("service").unwrap_or(extends), "the service to extend")?;
        let file = scope.environment.value_at(extends, "file")?;
        file.iter().try_for_each(refuse_remote)?;
        let found = match file.map(|file| scope.folder.join(&file)) {
            None => self.service(&name.text, scope, depth)?,
            Some(place) => {
                let documents = &self.documents_to_extend(&place, &name.text)?;
                let scope = Scope { documents, included: &Services::new(), folder: &place.folder(), ..scope };
                self.service(&name.text, scope, depth)?.map(Setting::with_defaults_stated)
            }
        };
        let message = || format!("there is no service `{}` to extend", name.written);
        found.ok_or_else(|| Diagnostic::at(Code::UnknownName, name.span, message()))
    }
}
