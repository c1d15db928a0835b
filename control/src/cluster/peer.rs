//! A leader's end of the link to one below it.

use std::collections::HashMap;

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::link::{Outbox, SILENCE};
use super::wire::{Answer, Finding, Question, Topic};

/// A leader admits this many peers beyond those that its policy names.
pub const MOST_STRANGERS: usize = 4096;
const MOST_QUESTIONS: usize = 32;

pub struct Peer<Out> {
    outbox: Outbox<Out>,
    asked: u64,
    unanswered: HashMap<u64, oneshot::Sender<Result<Finding, String>>>,
}

impl<Out: From<Question>> Peer<Out> {
    pub fn new(outbox: Outbox<Out>) -> Self {
        Self { outbox, asked: 0, unanswered: HashMap::new() }
    }

    pub fn post(&mut self, message: Out) {
        self.outbox.post(message);
    }

    /// Sends a question now. The future borrows nothing, so no lock is held while it waits.
    pub fn ask(
        &mut self,
        topic: Topic,
    ) -> impl Future<Output = Result<Finding, String>> + use<Out> {
        let (sender, answer) = oneshot::channel();
        self.unanswered.retain(|_, sender| !sender.is_closed());
        if self.unanswered.len() < MOST_QUESTIONS {
            self.asked += 1;
            self.unanswered.insert(self.asked, sender);
            self.post(Question { number: self.asked, topic }.into());
        }
        async {
            let answer = timeout(SILENCE, answer).await.ok().and_then(Result::ok);
            answer.unwrap_or_else(|| Err("no answer has come: try again".into()))
        }
    }

    pub fn hear(&mut self, Answer { number, finding }: Answer) {
        if let Some(asker) = self.unanswered.remove(&number) {
            // It may have given up.
            let _ = asker.send(finding);
        }
    }
}
