//! A finding that is reported, and the scenario that replays it.

use std::path::{Path, PathBuf};

use emr_sim_report::checks::{
    Finding,
    kinds::{DUPLICATE, GAVE_UP, LEFT_RUNNING, WORK_DONE_TWICE},
};

use crate::{
    format::Scenario,
    run::Options,
    trial::{Family, Kind, Trial, describe_all},
};

/// One way in which the client fails, at its smallest.
#[derive(Debug)]
pub struct Discovery {
    /// The finding's id.
    pub check: &'static str,
    /// The kind of trouble, in a word or two.
    pub trouble: &'static str,
    /// What went wrong and what the client then did.
    pub story: String,
    /// How many trials had this finding under such trouble.
    pub trials: usize,
    /// Whether the defaults of an SDK or a language cause it, so that most clients have it.
    pub is_common: bool,
    /// A scenario that replays it.
    pub yaml: String,
    /// The undisturbed run has none.
    family: Option<Family>,
}

impl Discovery {
    /// `out` is the folder that the file is for.
    pub(super) fn new(
        trial: &Trial,
        finding: &Finding,
        scenario: &Scenario,
        options: &Options,
        out: &Path,
    ) -> Self {
        let troubles = &trial.disturbance.troubles;
        let check = finding.check;
        let kind = troubles.first().map(Kind::of);

        let mut written = trial.disturbance.written(scenario);
        written.name = format!("{}-{check}", scenario.name());
        written.about = Some(match kind {
            Some(_) => format!("`{check}` is found when {}.", describe_all(troubles)),
            None => format!("`{check}` is found when nothing goes wrong."),
        });
        written.basis = None;
        written.seed = options.seed.or(written.seed);
        written.clock = options
            .clock
            .map(|clock| clock.to_string())
            .or(written.clock);
        if options
            .companion
            .as_ref()
            .is_some_and(|source| !source.has_one_for_all())
        {
            written.companion = Some("moto".to_owned());
        }
        // The file is in another folder, so its programs are told where the original's is.
        for step in written.steps.iter_mut().filter(|step| step.run.is_some()) {
            let folder = resolved(&scenario.program_folder(step.dir.as_deref()));
            let dir = pathdiff::diff_paths(&folder, resolved(out)).unwrap_or(folder);
            step.dir = (!dir.as_os_str().is_empty()).then_some(dir);
        }
        Self {
            check,
            trouble: kind.map_or("undisturbed", Kind::label),
            story: trial.tell(finding),
            trials: 0,
            is_common: troubles.len() == 1 && kind.is_some_and(|kind| is_common(kind, check)),
            yaml: emr_sim_document::to_yaml(&written),
            family: kind.map(Kind::family),
        }
    }

    /// Returns whether a trial's finding is most likely this one again.
    pub(super) fn explains(&self, trial: &Trial, finding: &Finding) -> bool {
        let mut families = trial
            .disturbance
            .troubles
            .iter()
            .map(|trouble| Kind::of(trouble).family());
        self.check == finding.check
            && self
                .family
                .is_none_or(|own| families.any(|family| family == own))
    }
}

/// SDKs send a write again when its answer is lost, and fail on an id that is not known yet. A
/// program dies of SIGTERM unless it has a handler.
fn is_common(kind: Kind, check: &str) -> bool {
    match kind {
        Kind::LostAnswer => [DUPLICATE, LEFT_RUNNING, WORK_DONE_TWICE.id].contains(&check),
        Kind::StaleRead => check == GAVE_UP.id,
        Kind::Sigterm => check == LEFT_RUNNING,
        _ => false,
    }
}

/// Makes a path absolute, and follows its links if it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}
