//! Renders the page of `check`: tables of all verdicts, and then the evidence for them.

use maud::{Markup, html};

use super::{claim_badge, figure, lines, matches, page, prose, strip_styles, trace};
use crate::check::{Checked, Evidence, Outcome};
use crate::model::MarkedChart;
use crate::report::drawing::Foot;
use crate::report::text::{self, Summary};
use crate::report::{Finding, counted, findings};
use crate::source::{Diagnostic, Skipped, Sources, Span};

/// The size of evidence after which no more is added, since a browser would be slow to open the page.
const MAX_BYTES: usize = 30 << 20;

/// Collects the results of a run of `check`, subject by subject, and renders them as a page.
#[derive(Default)]
pub struct Verdicts {
    tables: Vec<(String, Vec<Markup>)>,
    evidence: Vec<(Outcome, Markup)>,
    bytes: usize,
}

fn marked_figure(MarkedChart { chart, is_marked }: &MarkedChart) -> Markup {
    let feet =
        Vec::from_iter(is_marked.iter().map(|&is_marked| if is_marked { ("faulty", "to change") } else { ("", "") }));
    html! { div.figures { (figure(chart, &chart.name, Foot::Fixed(&feet))) } }
}

impl Verdicts {
    /// Renders the whole page for a single subject.
    pub fn of(checked: &Checked, sources: &Sources) -> String {
        let mut verdicts = Verdicts::default();
        let mut summary = Summary::default();
        verdicts.add(checked, sources, "", false);
        summary.add(checked);
        verdicts.finish(&summary.line(false), &[], sources)
    }

    /// Adds a section with a finding's evidence and returns its id, or returns `None` if there is no evidence.
    fn add_evidence(&mut self, heading: &str, subject: Span, finding: &Finding, sources: &Sources) -> Option<String> {
        let Finding { result, outcome, headline, details, .. } = finding;
        // Half of the page is reserved for the claims that did not come out as expected.
        let byte_limit = if *outcome == Outcome::AsExpected { MAX_BYTES / 2 } else { MAX_BYTES };
        let body = match result.evidence.as_ref()? {
            _ if self.bytes > byte_limit => {
                html! { p.faint { (prose("This page is full. `--only` gives one for this claim.")) } }
            }
            Evidence::Trace(shown) => trace::stepper(shown, "step", sources),
            Evidence::Reasons(_) => {
                html! { (lines(details)) @if let Some(graph) = &result.graph { (marked_figure(graph)) } }
            }
            Evidence::Match(decided) => matches::pair(&decided.want, &decided.have, details),
        };
        let id = format!("evidence-{}", self.evidence.len() + 1);
        let section = html! {
            section.evidence id=(id) tabindex="-1" {
                h2 { (claim_badge(finding)) " " (prose(headline)) }
                p.faint { (prose(heading)) }
                @if result.span != subject || matches!(result.evidence, Some(Evidence::Match(_))) { (trace::quotation(result.span, sources)) }
                (body)
            }
        };
        self.bytes += section.0.len();
        self.evidence.push((*outcome, section));
        Some(id)
    }

    /// Adds a subject's verdicts and evidence. In a parameter sweep, `label` gives this run's constants; otherwise it
    /// is empty. With `strict`, warnings and notes are failures.
    pub fn add(&mut self, checked: &Checked, sources: &Sources, label: &str, strict: bool) {
        let heading = strip_styles(&text::heading(checked, sources, label));
        let mut rows = Vec::new();
        for finding in findings(checked, sources, strict) {
            let link = self.add_evidence(&heading, checked.span, &finding, sources);
            let shown = match &finding.result.evidence {
                Some(Evidence::Trace(shown)) => counted(shown.steps.len(), "step"),
                Some(Evidence::Match(decided)) if decided.holds() => "adapter".into(),
                _ => "reason".into(),
            };
            rows.push(html! {
                tr {
                    td { (claim_badge(&finding)) }
                    td { (prose(&finding.headline)) }
                    td { @if let Some(id) = link { a href={ "#" (id) } { (shown) } } }
                }
            });
        }
        let notes = checked.notes.iter().map(|note| ("note", note.with_claim()));
        let open = (!checked.open.is_empty()).then(|| ("open", format!("taken to hold: {}", checked.open.join(", "))));
        rows.extend(
            notes.chain(open).map(
                |(kind, text)| html! { tr { td { span.badge.warn { (kind) } } td colspan="2" { (prose(&text)) } } },
            ),
        );
        match self.tables.last_mut().filter(|(last, _)| *last == heading) {
            Some((_, earlier)) => earlier.extend(rows),
            None => self.tables.push((heading, rows)),
        }
    }

    /// Lists the files that were not checked, after the verdicts so far.
    pub fn add_skipped(&mut self, skipped: &[Skipped]) {
        let row = |Skipped { file, reason }: &Skipped| {
            html! { tr { td { span.badge.warn { "skip" } } td colspan="2" { code { (file.display()) } ": " (prose(reason)) } } }
        };
        if !skipped.is_empty() {
            self.tables.push(("skipped".into(), skipped.iter().map(row).collect()));
        }
    }

    /// Renders the page, with the worst outcomes first among the evidence. `summary`, from [`Summary::line`], is its
    /// title.
    pub fn finish(mut self, summary: &str, errors: &[Diagnostic], sources: &Sources) -> String {
        self.evidence.sort_by_key(|(outcome, _)| std::cmp::Reverse(*outcome));
        let body = html! {
            (super::errors(errors, sources))
            @for (heading, rows) in &self.tables {
                table.verdicts { caption { (prose(heading)) } tbody { @for row in rows { (row) } } }
            }
            @for (_, section) in &self.evidence { (section) }
        };
        page(strip_styles(summary).trim_end_matches(':'), body)
    }
}
