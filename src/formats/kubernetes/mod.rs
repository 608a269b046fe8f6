//! Checks Kubernetes manifests. Each workload is a subject, whose system is made of the modules in `std:kubernetes/`.
//!
//! `objects` reads the documents, and `application` puts together those that are applied together. For one workload,
//! `scene` works out the numbers that matter, `system` builds its instances from those, and `models` compiles them.
//! `story` tells a failure in the words of Kubernetes, and finds an edit that cures it.

mod admission;
mod application;
mod claims;
mod cluster;
mod helm;
mod member;
mod models;
mod objects;
mod reader;
mod scene;
mod story;
mod subjects;
mod system;

pub use self::application::{Application, ManifestFiles};
pub use self::models::Compiler;
pub use self::objects::{Header, flattened};
pub use self::reader::{FileSet, Reader};
pub use self::subjects::{modules, unit};
pub use self::system::LIBRARIES;
