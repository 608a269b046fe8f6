//! A verification toolkit for cloud orchestration.
//!
//! [`load`] reads a spec, [`check`] decides its claims, and [`report`] words the results. Nothing here prints.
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

pub mod budget;
pub mod catalog;
pub mod certificate;
pub mod check;
pub mod crosscheck;
pub mod engine;
mod formats;
pub mod load;
pub mod matching;
pub mod model;
pub mod policy;
pub mod protocol;
pub mod prove;
pub mod report;
pub mod reuse;
pub mod simulate;
pub mod source;
mod stack;
pub mod trust;
pub mod verify;
