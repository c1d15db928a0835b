//! Chooses each frame's way: by the host port, by the fabric port, or round the card.

use std::mem;
use std::net::IpAddr;

use heddle_abi::{Gid, PortId};

use super::batch::{Loader, Stopped};
use super::fit::{Unfit, fit};
use super::report::Report;
use crate::capture::Frame;

/// The most memory that frames take while they wait for the first RoCEv2 frame.
const MOST_WAITING_BYTES: usize = 32 << 20;

/// An address behind the host port.
struct Local {
    address: Gid,
    has_sent: bool,
}

pub(super) struct Session {
    card: Loader,
    locals: Vec<Local>,
    /// Frames whose port is not known until the local address is.
    waiting: Vec<Frame<'static>>,
    waiting_bytes: usize,
    scratch: Vec<u8>,
    report: Report,
}

impl Session {
    pub fn new(local: &[IpAddr], card: Loader) -> Self {
        let mut locals = Vec::<Local>::new();
        for address in local.iter().map(|&address| Gid::from(address)) {
            if locals.iter().all(|local| local.address != address) {
                locals.push(Local { address, has_sent: false });
            }
        }
        Self {
            card,
            locals,
            waiting: Vec::new(),
            waiting_bytes: 0,
            scratch: Vec::new(),
            report: Report::default(),
        }
    }

    /// Takes the capture's next frame.
    pub fn add(&mut self, frame: &Frame<'_>) -> Result<(), Stopped> {
        if self.locals.is_empty() {
            let fields = fit(frame, &mut self.scratch).map(|fitted| fitted.parsed.fields);
            if let Some(roce) = fields.ok().filter(|fields| fields.has_bth) {
                self.locals.push(Local { address: roce.src, has_sent: true });
            } else if self.waiting_bytes < MOST_WAITING_BYTES {
                let outer = frame.wrapped.as_ref().map_or(0, |outer| outer.bytes.len());
                self.waiting_bytes += size_of_val(frame) + frame.bytes.len() + outer;
                self.waiting.push(frame.to_owned());
                return Ok(());
            }
            self.release()?;
        }
        self.send(frame)
    }

    /// Returns the part of the report that does not come from the card.
    pub fn finish(mut self) -> Result<Report, Stopped> {
        self.release()?;
        self.card.finish()?;
        let silent = self.locals.iter().filter(|local| !local.has_sent);
        Ok(Report {
            local: self.locals.iter().map(|local| local.address.into()).collect(),
            silent_local: silent.map(|local| local.address.into()).collect(),
            ..self.report
        })
    }

    fn release(&mut self) -> Result<(), Stopped> {
        mem::take(&mut self.waiting).into_iter().try_for_each(|frame| self.send(&frame))
    }

    fn send(&mut self, frame: &Frame<'_>) -> Result<(), Stopped> {
        let report = &mut self.report;
        report.truncated += u64::from(frame.is_truncated());
        report.mirrored += u64::from(frame.wrapped.is_some());
        report.fcs_errors += u64::from(frame.fcs_damage.is_some_and(|damage| damage != 0));
        let fitted = match fit(frame, &mut self.scratch) {
            Ok(fitted) => fitted,
            Err(unfit) => {
                report.oversize += u64::from(unfit == Unfit::Oversize);
                report.unclassified += u64::from(unfit == Unfit::Headless);
                return self.card.bypass(frame);
            }
        };
        report.icrc_unchecked += u64::from(fitted.hides_icrc);
        let sender = fitted.sender();
        let local = self.locals.iter_mut().find(|local| Some(local.address) == sender);
        let port = local.map_or(PortId::Fabric, |local| {
            local.has_sent = true;
            PortId::Host
        });
        self.card.send(port, frame, &fitted)
    }
}
