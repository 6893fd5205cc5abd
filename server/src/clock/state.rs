//! What the clock's server knows, and what it does about each piece of news.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use emr_sim_report::checks::CheckedSimulator;
use emr_sim_simulator::{Activity, CommonTime, Input, Reply, Request, Time};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{
    file::ClockFile,
    message::{CallKind, Message, SleepRequest, Standing},
    purpose::{Drive, Purposes},
    sleepers::{Elapsed, LinkId, Sleep, SleepId, Sleepers},
    unhooked::{self, UnhookedWatch},
};

/// Simulated time is in whole milliseconds, and a jump must never be short.
const ROUNDING: Duration = Duration::from_nanos(999_999);
/// A connection that would start one sleep more is closed, so its sleeps are real.
const MAX_SLEEPS: usize = 100_000;

/// A hook's connection.
struct Link {
    /// This takes the number of each sleep that is over.
    waker: UnboundedSender<u64>,
    /// Whether it lasts as long as its sleepers. That of a `sleep` command does not.
    is_process: bool,
}

pub(super) struct ClockState {
    file: ClockFile,
    started: Instant,
    purposes: Purposes,
    sleepers: Sleepers,
    links: HashMap<LinkId, Link>,
    links_opened: u64,
    /// Only the `shared` clock needs this, since no poll moves it.
    watch: Option<UnhookedWatch>,
    has_poll_moved_time: bool,
}

impl ClockState {
    pub(super) fn new(file: ClockFile, is_strict: bool) -> Self {
        Self {
            file,
            started: Instant::now(),
            purposes: Purposes::new(is_strict),
            sleepers: Sleepers::default(),
            links: HashMap::new(),
            links_opened: 0,
            watch: is_strict.then(UnhookedWatch::default),
            has_poll_moved_time: false,
        }
    }

    fn elapsed(&self, time: CommonTime) -> Elapsed {
        Elapsed {
            real: self.started.elapsed(),
            skipped: self.file.skipped(time),
        }
    }

    pub(super) fn program_time(&self, time: CommonTime) -> Time {
        self.file.program_time(time)
    }

    pub(super) fn has_poll_moved_time(&self) -> bool {
        self.has_poll_moved_time
    }

    pub(super) fn note_answer(&mut self, request: &Request, reply: &Reply) {
        let kind = match request.operation {
            Some(operation) if operation.is_read() => CallKind::EmrRead,
            Some(_) => CallKind::EmrWrite,
            None => CallKind::OtherService,
        };
        let is_refused = reply.rule.is_some() || reply.is_dropped();
        self.purposes.note_call(kind, is_refused);
        self.has_poll_moved_time |= !reply.skipped.is_zero();
        if let Some(watch) = &mut self.watch {
            watch.note_call(request, self.started.elapsed());
        }
    }

    pub(super) fn note_forwarded_call(&mut self, has_met_fault: bool) {
        self.purposes
            .note_call(CallKind::OtherService, has_met_fault);
    }

    pub(super) fn note_poll_of_workflow(&mut self) {
        self.has_poll_moved_time = true;
    }

    /// Returns a new connection's id, and the numbers of its sleeps as they end.
    pub(super) fn open_link(&mut self) -> (LinkId, UnboundedReceiver<u64>) {
        self.links_opened += 1;
        let id = LinkId(self.links_opened);
        let (waker, woken) = unbounded_channel();
        let is_process = false;
        self.links.insert(id, Link { waker, is_process });
        (id, woken)
    }

    /// Cancels a connection's sleeps, and ends the stream of their numbers.
    pub(super) fn close_link(&mut self, id: LinkId) {
        if let Some(link) = self.links.remove(&id) {
            self.sleepers.close(id, link.is_process);
        }
    }

    pub(super) fn take(
        &mut self,
        link: LinkId,
        message: Message,
        is_in_trial: bool,
        simulator: &mut CheckedSimulator,
    ) {
        let id = |number| SleepId { link, number };
        match message {
            Message::Process => {
                if let Some(link) = self.links.get_mut(&link) {
                    link.is_process = true;
                }
            }
            Message::Sleep(..) if self.sleepers.count() >= MAX_SLEEPS => self.close_link(link),
            Message::Sleep(number, request) => {
                self.start_sleep(id(number), request, is_in_trial, simulator);
            }
            Message::Foreground(number) => self.bring_to_foreground(id(number), simulator),
            Message::Cancel(number) => self.sleepers.cancel(id(number)),
            Message::Done(sleeper) => self.sleepers.note_done(&sleeper),
            Message::Pause => self.sleepers.set_paused(link, true),
            Message::Resume => self.sleepers.set_paused(link, false),
        }
    }

    fn start_sleep(
        &mut self,
        id: SleepId,
        request: SleepRequest,
        is_in_trial: bool,
        simulator: &mut CheckedSimulator,
    ) {
        let Some(link) = self.links.get(&id.link) else {
            return;
        };
        let mut activity = simulator.activity();
        // Nothing outside a trial takes part in it, so a program that is alone can wait only for AWS.
        if is_in_trial && request.standing == Standing::Alone {
            activity = activity.max(Activity::Due);
        }
        let sleep = Sleep {
            purpose: self.purposes.judge(&request, activity),
            started: self.elapsed(simulator.time()),
            // A script cannot say that it is done, and the next command may well poll too.
            is_waited_for: link.is_process || request.standing != Standing::Alone,
            request,
        };
        if let Some(watch) = &mut self.watch
            && !matches!(sleep.purpose.drive, Drive::Never | Drive::Real)
        {
            watch.note_sleep();
        }
        self.sleepers.start(id, sleep);
    }

    fn bring_to_foreground(&mut self, id: SleepId, simulator: &mut CheckedSimulator) {
        if let Some(sleep) = self.sleepers.get_mut(id)
            && sleep.purpose.drive == Drive::Never
        {
            sleep.purpose = self
                .purposes
                .judge_awaited(&sleep.request, simulator.activity());
            self.watch.iter_mut().for_each(UnhookedWatch::note_sleep);
        }
    }

    pub(super) fn publish(&mut self, time: CommonTime) {
        // The bytes are overwritten in place, so not even a full disk should fail this.
        let _ = self.file.update(time);
    }

    /// Jumps if it may, and wakes whoever is due. Returns how long it is until there may be more to
    /// do, or `None` if only news can bring that about.
    pub(super) fn move_on(&mut self, simulator: &mut CheckedSimulator) -> Option<Duration> {
        let present = simulator.time().now();
        let time_left = (present + Duration::MAX).since(present);
        // At the end of simulated time, as beside a real step, sleeps are real.
        let longest_jump = simulator
            .limit_jump(time_left)
            .filter(|_| !time_left.is_zero());
        self.sleepers.is_exact = !simulator.time().follows_wall_clock && longest_jump.is_some();
        let mut now = self.elapsed(simulator.time());
        self.wake_due(now);
        if let Some(longest) = longest_jump
            && let Some(wanted) = self.sleepers.jump(now)
        {
            simulator.apply(Input::Jump(longest.min(wanted + ROUNDING)));
            self.publish(simulator.time());
            now = self.elapsed(simulator.time());
            self.wake_due(now);
        }

        let watch = self.watch.as_ref();
        let mut until_warning = watch.and_then(|watch| watch.time_to_warning(now.real));
        if until_warning.take_if(|wait| wait.is_zero()).is_some() {
            unhooked::warn_once();
        }
        let until_jump = longest_jump.and(self.sleepers.time_to_next_jump(now));
        let until_waking = self.sleepers.time_to_next_waking(now);
        let waits = [until_warning, until_jump, until_waking];
        waits.into_iter().flatten().min()
    }

    fn wake_due(&mut self, now: Elapsed) {
        for id in self.sleepers.wake_due(now) {
            if let Some(link) = self.links.get(&id.link) {
                // The connection may have just closed.
                let _ = link.waker.send(id.number);
            }
        }
    }
}
