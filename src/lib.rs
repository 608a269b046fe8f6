//! A model checker for cloud orchestration.
//!
//! [`Check`] goes from files to verdicts, each `holds`, `fails` or `unknown`, with a counterexample where a claim fails.
//! [`Validate`] holds a log of a real system against a spec.
//! Nothing here prints. Without the default feature `cli`, the command line, the language server and TLS are not built.
//!
//! ```
//! use downbeat::Check;
//! use downbeat::check::Outcome;
//!
//! let report = Check::new("specs/autoscaler.orch").set("LOW", 50).only("never_flaps").run()?;
//! assert_eq!(report.outcome(), Outcome::Unexpected);
//! assert!(report.to_string().contains("never_flaps fails"));
//! # Ok::<(), downbeat::Error>(())
//! ```
//!
//! The steps can be taken apart too. [`load`] reads a spec, [`check`] decides its claims, and [`report`] words the results.
//! [`source`] holds the texts that errors point into, and [`budget`] bounds a check. [`model`] and [`protocol`] have the data
//! that is read. The other modules are shown because their types stand in these, and may change in any release.
//!
//! ```
//! use downbeat::check::{self, Options, Verdict};
//! use downbeat::load::{self, Settings};
//! use downbeat::source::Sources;
//!
//! let text = "system Pod {
//!   var up: bool = true
//!   event crash when up { up := false }
//!   action restart when not up { up := true }
//!   settles heals: up
//! }";
//! let mut sources = Sources::default();
//! let spec = load::load_text("pod.orch".as_ref(), text.into(), &Settings::default(), &mut sources).unwrap();
//! let checked = check::system(&spec.models[0], &Options::default()).unwrap();
//! assert!(checked.results.iter().all(|result| result.verdict == Verdict::Holds));
//! ```

#![deny(missing_docs, unnameable_types)]

pub mod check;
pub mod load;
pub mod model;
pub mod protocol;
pub mod report;
pub mod run;
pub mod validate;

#[doc(inline)]
pub use downbeat_core::{budget, source};

pub use self::run::{Check, Error, Report, Validate};

pub mod catalog;
pub mod crosscheck;
#[doc(hidden)]
pub mod engine;
pub mod matching;
pub mod policy;
#[doc(hidden)]
pub mod prove;
pub mod reuse;
pub mod simulate;
pub mod trust;
#[doc(inline)]
pub use downbeat_checker as verify;
#[doc(inline)]
pub use downbeat_core::certificate;

mod formats;
mod language;
mod spec;

use downbeat_core::stack;
