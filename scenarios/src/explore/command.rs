//! The scenario of `explore -- COMMAND`.

use std::path::Path;

use emr_sim_simulator::{DEFAULT_REGION, Time, World};

use crate::format::{Scenario, WrittenScenario, WrittenStep, variables::escape};

/// A program, and the settings that `exec` would run it with.
pub struct ExploredCommand {
    /// The program's name, and then its arguments.
    pub words: Vec<String>,
    /// What the account is like.
    pub world: World,
    /// The region that the program is given.
    pub region: String,
    /// The profiles that it gets beside the user's own.
    pub profiles: Vec<String>,
    /// Whether steps really run.
    pub runs_steps: bool,
}

impl ExploredCommand {
    /// Returns the scenario that runs it in the working folder. The error says why there is none.
    pub fn scenario(self) -> Result<Scenario, String> {
        Scenario::from_written(WrittenScenario {
            name: self.name(),
            region: (self.region != DEFAULT_REGION).then_some(self.region),
            world: self.world,
            steps: vec![WrittenStep {
                run: Some(self.words.iter().map(|word| escape(word)).collect()),
                profiles: self.profiles,
                run_steps: self.runs_steps,
                ..WrittenStep::default()
            }],
            ..WrittenScenario::default()
        })
    }

    /// Names it after its script, or else its program. Any other argument could hold a password.
    fn name(&self) -> String {
        let mut paths = self.words.iter().map(Path::new);
        let program = paths.next();
        let is_interpreted = program.is_some_and(|program| program.extension().is_none());
        let script = paths.find(|path| is_interpreted && path.is_file());
        let stem = script.or(program).and_then(Path::file_stem);
        stem.map_or("program".into(), |stem| stem.to_string_lossy().into_owned())
    }
}

impl Scenario {
    /// Turns some more findings off.
    pub fn allow(&mut self, checks: &[&str]) {
        let new = Vec::from_iter(checks.iter().filter(|check| !self.allows(check)));
        self.written
            .allow
            .extend(new.into_iter().map(|&check| check.to_owned()));
    }

    /// Sets when the scenario starts.
    pub fn start_at(&mut self, time: Time) {
        self.written.start_time = Some(time.to_string());
    }
}
