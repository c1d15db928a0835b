//! How a pair starts and ends its stream without losing or reordering a frame.

use heddle_abi::Counter;
use heddle_abi::spray::life::{FIRST_BACKOFF, MOST_BACKOFFS, PROBES};
use heddle_abi::spray::{Kind, Phase, Trailer};

use super::receiver::Receiver;
use super::sender::Sender;
use super::{Addresses, Context, Effect, Message, Tick};
use crate::NEVER;

pub struct Life {
    phase: Phase,
    /// Of its stream, or of the one that its probes offer.
    epoch: u16,
    /// Of the last stream that the peer offered.
    peer_epoch: Option<u16>,
    /// The pair is to be given up.
    is_retiring: bool,
    /// When a frame last passed as it was. Once it is retiring and plain, when that began. It is
    /// a time of [`Context::unpaused`].
    last_plain: Tick,
    /// When it next probes, or asks to leave.
    due: Tick,
    /// Its probes in this phase.
    tries: u8,
}

impl Life {
    pub fn new(last_plain: Tick, context: &mut Context) -> Self {
        let mut life = Self {
            phase: Phase::Plain,
            epoch: context.draw() as u16,
            peer_epoch: None,
            is_retiring: false,
            last_plain,
            due: context.now,
            tries: 0,
        };
        life.woo(context);
        life
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn epoch(&self) -> u16 {
        self.epoch
    }

    pub fn retire(&mut self, context: &Context) {
        if !self.is_retiring {
            (self.is_retiring, self.last_plain, self.due) = (true, context.unpaused(), context.now);
        }
    }

    fn settled_at(&self, context: &Context) -> Tick {
        self.last_plain + context.paused + Tick::from(context.settings.settle)
    }

    /// Probes at the next chance. Frames wait for the answer, unless they would have to wait for
    /// earlier ones too.
    fn woo(&mut self, context: &Context) {
        (self.due, self.tries) = (context.now, 0);
        if context.now >= self.settled_at(context) {
            self.phase = Phase::Probing;
        }
    }

    /// Whatever still belongs to the old epoch can start nothing.
    fn end_stream(&mut self, context: &Context) {
        self.epoch = self.epoch.wrapping_add(1);
        self.go_plain(context);
    }

    fn go_plain(&mut self, context: &Context) {
        let now = context.now;
        (self.phase, self.tries, self.due) = (Phase::Plain, 0, now + Tick::from(FIRST_BACKOFF));
        if self.is_retiring {
            (self.last_plain, self.due) = (context.unpaused(), now);
        }
    }

    pub fn hear(
        &mut self,
        message: &Message,
        sender: &mut Sender,
        receiver: &mut Receiver,
        addresses: &Addresses,
        context: &mut Context,
    ) {
        let Trailer { kind, epoch, .. } = message.trailer;
        let (is_ours, was_ours) = (epoch == self.epoch, epoch == self.epoch.wrapping_sub(1));
        match (kind, self.phase) {
            (Kind::Probe, _) if !self.is_retiring => {
                receiver.open(&message.trailer, context);
                // The NIC is about to answer the peer's, so this end starts as well.
                if self.peer_epoch.replace(epoch) != Some(epoch) && self.phase == Phase::Plain {
                    self.woo(context);
                }
            }
            (Kind::Feedback, Phase::Spraying | Phase::Ending) if is_ours => {
                sender.learn(message, context);
            }
            (Kind::Feedback, _) if is_ours && !self.is_retiring => {
                self.phase = Phase::Settling;
                sender.start(&message.feedback, context);
            }
            (Kind::Leave, Phase::Plain) if is_ours || was_ours => {
                self.epoch = epoch.wrapping_add(1);
                self.peer_epoch = None;
                tell(Kind::Left, epoch, addresses, context);
            }
            (Kind::Leave, _) if is_ours => self.phase = Phase::Ending,
            (Kind::Left, _) if self.peer_epoch == Some(epoch) => self.peer_epoch = None,
            _ => context.count(Counter::RxSprayStrays),
        }
    }

    /// Takes every step that is due, and returns when the next may be.
    pub fn review(
        &mut self,
        sender: &mut Sender,
        addresses: &Addresses,
        context: &mut Context,
    ) -> Tick {
        let (now, settings) = (context.now, context.settings);
        loop {
            match self.phase {
                Phase::Probing | Phase::Settling | Phase::Spraying if self.is_retiring => {
                    self.phase = Phase::Ending;
                }
                Phase::Probing if now < self.due => return self.due,
                Phase::Probing if self.tries == PROBES => self.go_plain(context),
                Phase::Probing => self.probe(settings.retry.into(), addresses, context),
                Phase::Settling if now < self.settled_at(context) => {
                    return self.settled_at(context);
                }
                Phase::Settling => {
                    self.phase = Phase::Spraying;
                    sender.begin(now);
                }
                Phase::Ending if !sender.keeps_any() => self.end_stream(context),
                Phase::Spraying | Phase::Ending => {
                    if let Some(due) = sender.review(context) {
                        return due;
                    }
                    context.count(Counter::TxSprayFallbacks);
                    self.end_stream(context);
                }
                Phase::Plain if self.is_retiring => {
                    sender.pass_all(context);
                    return self.leave(addresses, context);
                }
                Phase::Plain => {
                    if sender.pass_all(context) {
                        self.last_plain = context.unpaused();
                        if now >= self.due {
                            let backoff = FIRST_BACKOFF << self.tries.min(MOST_BACKOFFS);
                            self.probe(backoff.into(), addresses, context);
                        }
                    }
                    return NEVER;
                }
                Phase::Vacant => return NEVER,
            }
        }
    }

    fn probe(&mut self, wait: Tick, addresses: &Addresses, context: &mut Context) {
        (self.due, self.tries) = (context.now + wait, (self.tries + 1).min(MOST_BACKOFFS));
        tell(Kind::Probe, self.epoch, addresses, context);
    }

    /// The pair lasts while the peer may still spray.
    fn leave(&mut self, addresses: &Addresses, context: &mut Context) -> Tick {
        let is_patient =
            context.unpaused() < self.last_plain + Tick::from(context.settings.silence);
        match self.peer_epoch.filter(|_| is_patient) {
            None => self.phase = Phase::Vacant,
            Some(_) if context.now < self.due => {}
            Some(epoch) => {
                self.due = context.now + Tick::from(context.settings.retry.max(1));
                tell(Kind::Leave, epoch, addresses, context);
            }
        }
        self.due
    }
}

/// Each message takes a path of its own, so no dead one stops them all.
fn tell(kind: Kind, epoch: u16, addresses: &Addresses, context: &mut Context) {
    let trailer = Trailer { kind, epoch, time: context.now as u16, ..Trailer::default() };
    let message = Message { port: context.draw_port(), trailer, ..Message::default() };
    context.cause(Effect::Send(*addresses, message));
}
